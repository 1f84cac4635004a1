//! One number per trial and metric. Requests are not independent samples; trials are.

mod parts;
mod streams;

use std::collections::BTreeMap;

pub use self::parts::{Part, PartFigures};
use crate::capacity;
use crate::histogram::Histogram;
use crate::metric::Metric;
use crate::quantity::MIB;
use crate::quiet::{self, Selection};
use crate::record::{Container, LoadSlice, OUTSIDE, PointRecord, Role, Run, Trial, Usage};
use crate::scenario::{HttpLoad, Point, Test};
use crate::stats::mean;

/// A figure that could not be had is absent.
pub type Metrics = BTreeMap<Metric, f64>;

/// One point of one trial, worked out.
#[derive(Debug)]
pub struct Figures<'a> {
    pub trial: &'a Trial,
    pub record: &'a PointRecord,
    pub selection: Selection<'a>,
    pub latency: Histogram,
    pub send_lag: Histogram,
    /// In the order of [`Trial::containers`].
    pub containers: Vec<ContainerFigures>,
    pub metrics: Metrics,
    /// Of a matrix, in the order of [`PointRecord::pairs`].
    pub links: Vec<Metrics>,
}

#[derive(Debug, Clone, Copy)]
pub struct ContainerFigures {
    pub cpu_mcpu: Option<f64>,
    pub memory_mib: Option<f64>,
}

/// One point of one test, with each arm's figures round by round.
#[derive(Debug)]
pub struct PointFigures<'a> {
    pub test: &'a Test,
    pub point: &'a Point,
    /// In the scenario's order. Every arm has the same rounds, unless the run is imported.
    pub arms: Vec<Vec<Figures<'a>>>,
}

/// Works out every trial that counts.
pub fn of_run(run: &Run, all_slices: bool) -> Vec<PointFigures<'_>> {
    let scenario = &run.header.scenario;
    let trials = run.valid_trials();
    let mut points = Vec::new();
    for (test_index, test) in scenario.tests.iter().enumerate() {
        for (point_index, point) in test.points.iter().enumerate() {
            let of_arm = |arm: usize| {
                let is_bypassed = test.bypasses(&scenario.arms[arm]);
                let figures = |trial| {
                    let mut figures = Figures::new(trial, point_index, &point.http, all_slices);
                    // Proxies that the load went around would pass for cheap ones.
                    figures.metrics.retain(|metric, _| !(is_bypassed && metric.counts_proxies()));
                    figures
                };
                let own =
                    trials.iter().filter(|trial| trial.test == test_index && trial.arm == arm);
                own.copied().map(figures).collect()
            };
            points.push(PointFigures {
                test,
                point,
                arms: (0..scenario.arms.len()).map(of_arm).collect(),
            });
        }
    }
    points
}

/// Usage over some whole slices.
struct Window<'a>(Vec<&'a Usage>);

impl Window<'_> {
    /// A container that went unread in any slice has no figures.
    fn container(&self, index: usize) -> ContainerFigures {
        let readings: Option<Vec<_>> = self.0.iter().map(|usage| usage.containers[index]).collect();
        let readings = readings.unwrap_or_default();
        let cpu_us: f64 = readings.iter().map(|usage| usage.cpu_us as f64).sum();
        let elapsed_us: f64 = readings.iter().map(|usage| usage.elapsed_us as f64).sum();
        let memory: Vec<f64> =
            readings.iter().map(|usage| usage.memory_bytes as f64 / MIB).collect();
        ContainerFigures { cpu_mcpu: ratio(cpu_us * 1000.0, elapsed_us), memory_mib: mean(&memory) }
    }

    fn containers(&self, trial: &Trial) -> Vec<ContainerFigures> {
        (0..trial.containers.len()).map(|index| self.container(index)).collect()
    }

    fn machines_mcpu(&self) -> Option<f64> {
        let one_machine = |index: usize| {
            let (mut busy_us, mut elapsed_us) = (0.0, 0.0);
            for usage in &self.0 {
                let machine = usage.machines.get(index)?;
                busy_us += machine.busy_us();
                elapsed_us += machine.elapsed_us as f64;
            }
            ratio(busy_us.max(0.0) * 1000.0, elapsed_us)
        };
        (0..self.0.first()?.machines.len().max(1)).map(one_machine).sum()
    }
}

fn known(figures: impl IntoIterator<Item = (Metric, Option<f64>)>) -> Metrics {
    figures.into_iter().filter_map(|(metric, value)| Some((metric, value?))).collect()
}

fn ratio(numerator: f64, denominator: f64) -> Option<f64> {
    (denominator > 0.0).then(|| numerator / denominator)
}

/// A sum over the containers with these roles; none if any part is missing.
fn total<T>(
    trial: &Trial,
    parts: &[T],
    roles: &[Role],
    part: impl Fn(&T) -> Option<f64>,
) -> Option<f64> {
    let mut chosen = trial.containers.iter().zip(parts).filter(|(c, _)| roles.contains(&c.role));
    chosen.try_fold(0.0, |sum, (_, figures)| Some(sum + part(figures)?))
}

impl<'a> Figures<'a> {
    pub fn new(trial: &'a Trial, point: usize, load: &HttpLoad, all_slices: bool) -> Self {
        let record = &trial.points[point];
        let selection = quiet::select(&record.slices, load, all_slices);
        // The rest of a last, partial slice holds the load's shutdown.
        let whole = selection.slices.iter().filter(|slice| slice.load.is_whole());
        let window = Window(whole.map(|slice| &slice.usage).collect());
        let mut figures = Self {
            trial,
            record,
            latency: Histogram::merged(selection.slices.iter().map(|s| &s.load.latency)),
            send_lag: Histogram::merged(selection.slices.iter().map(|s| &s.load.send_lag)),
            containers: window.containers(trial),
            selection,
            metrics: Metrics::new(),
            links: Vec::new(),
        };
        if let Some(imported) = &record.imported {
            figures.metrics.clone_from(&imported.metrics);
            return figures;
        }
        figures.metrics = match load.streams() {
            Some(streams) => figures.stream_metrics(streams.matrix),
            None => known(figures.request_metrics()),
        };
        figures.metrics.extend(known(figures.usage_metrics(&window)));
        for (name, answer) in &record.answers {
            let series = |(labels, value)| (Metric::query(&format!("{name}{labels}")), value);
            figures.metrics.extend(answer.numbers().into_iter().map(series));
        }
        figures
    }

    pub fn get(&self, metric: Metric) -> Option<f64> {
        self.metrics.get(&metric).copied()
    }

    /// A sum over the chosen slices.
    pub fn sum(&self, field: impl Fn(&LoadSlice) -> u64) -> f64 {
        self.selection.slices.iter().map(|slice| field(&slice.load) as f64).sum()
    }

    /// A count over the chosen slices, per second.
    pub fn per_second(&self, field: impl Fn(&LoadSlice) -> u64) -> Option<f64> {
        ratio(self.sum(field) * 1e6, self.sum(|load| load.elapsed_us))
    }

    /// The share of the requests that fell due which went out.
    pub fn sent_share(&self) -> Option<f64> {
        match &self.record.imported {
            Some(imported) => imported.sent_share,
            None => ratio(self.sum(|load| load.sent), self.sum(|load| load.due)),
        }
    }

    pub fn cpu_mcpu(&self, roles: &[Role]) -> Option<f64> {
        self.metered(roles, |container| container.cpu_mcpu)
    }

    pub fn memory_mib(&self, roles: &[Role]) -> Option<f64> {
        self.metered(roles, |container| container.memory_mib)
    }

    /// An imported trial has no containers, which must not read as using nothing.
    fn metered(&self, roles: &[Role], part: fn(&ContainerFigures) -> Option<f64>) -> Option<f64> {
        total(self.trial, &self.containers, roles, part).filter(|_| self.record.imported.is_none())
    }

    fn request_metrics(&self) -> Vec<(Metric, Option<f64>)> {
        let everywhere = |field: fn(&LoadSlice) -> u64| -> f64 {
            self.record.slices.iter().map(|slice| field(&slice.load) as f64).sum()
        };
        let failed = everywhere(|load| load.failed);
        let mut metrics = vec![
            (Metric::LatencyMean, ratio(self.sum(|l| l.latency_sum_ns) / 1e6, self.sum(|l| l.ok))),
            (Metric::Throughput, self.per_second(|load| load.ok)),
            (Metric::Errors, ratio(failed * 100.0, failed + everywhere(|load| load.ok))),
            (Metric::Capacity, capacity::found(&self.record.search)),
        ];
        metrics.extend(Metric::QUANTILES.map(|(metric, q)| (metric, self.latency.quantile_ms(q))));
        metrics
    }

    fn stream_metrics(&mut self, is_matrix: bool) -> Metrics {
        let (all, chosen) = (&self.record.slices, &self.selection.slices);
        let mut metrics = streams::together(all, chosen);
        // The proxies serve all the links of a step, so this takes their sum even in a matrix.
        let both = self.cpu_mcpu(&[Role::Proxy]).zip(metrics.get(&Metric::Bandwidth));
        let per_gbit = both.and_then(|(mcpu, mbit)| ratio(mcpu * 1000.0, *mbit));
        if is_matrix {
            self.links = streams::apart(all, chosen, self.record.pairs.len());
            metrics = streams::average(&self.links);
        }
        metrics.extend(per_gbit.map(|mcpu| (Metric::CpuMeshPerGbit, mcpu)));
        metrics
    }

    /// What the generators took of the nodes. One outside the cluster took nothing.
    fn generators_on_nodes_mcpu(&self) -> Option<f64> {
        let containers = self.trial.containers.iter().zip(&self.containers);
        let mut own = containers.filter(|(c, _)| c.role == Role::Generator && c.node != OUTSIDE);
        own.try_fold(0.0, |sum, (_, figures)| Some(sum + figures.cpu_mcpu?))
    }

    fn usage_metrics(&self, window: &Window) -> Vec<(Metric, Option<f64>)> {
        const BOTH: &[Role] = &[Role::App, Role::Proxy];
        let trial = self.trial;
        let idle = Window(trial.idle.iter().collect()).containers(trial);
        let was_idle = !trial.idle.is_empty();
        let has_control = trial.containers.iter().any(|container| container.role == Role::Control);
        let requested =
            |part: fn(&Container) -> Option<f64>| total(trial, &trial.containers, BOTH, part);
        let per_request = self.cpu_mcpu(BOTH).zip(self.per_second(|load| load.ok));
        let nodes = window.machines_mcpu().zip(self.generators_on_nodes_mcpu());
        vec![
            (Metric::PodStartup, Some(trial.startup_ms)),
            (Metric::CpuApp, self.cpu_mcpu(&[Role::App])),
            (Metric::CpuMesh, self.cpu_mcpu(&[Role::Proxy])),
            (Metric::CpuTotal, self.cpu_mcpu(BOTH)),
            (Metric::CpuControl, self.cpu_mcpu(&[Role::Control]).filter(|_| has_control)),
            (Metric::CpuNode, nodes.map(|(whole, generator)| (whole - generator).max(0.0))),
            (Metric::CpuRequested, requested(|c| c.cpu_request_mcpu)),
            (Metric::CpuPerRequest, per_request.and_then(|(mcpu, rps)| ratio(mcpu * 1000.0, rps))),
            (
                Metric::CpuMeshIdle,
                total(trial, &idle, &[Role::Proxy], |c| c.cpu_mcpu).filter(|_| was_idle),
            ),
            (Metric::MemoryApp, self.memory_mib(&[Role::App])),
            (Metric::MemoryMesh, self.memory_mib(&[Role::Proxy])),
            (Metric::MemoryTotal, self.memory_mib(BOTH)),
            (Metric::MemoryControl, self.memory_mib(&[Role::Control]).filter(|_| has_control)),
            (Metric::MemoryRequested, requested(|c| Some(c.memory_request_bytes? as f64 / MIB))),
            (
                Metric::MemoryMeshIdle,
                total(trial, &idle, &[Role::Proxy], |c| c.memory_mib).filter(|_| was_idle),
            ),
        ]
    }
}

/// The mean over rounds of the figures that exist.
pub fn mean_of<'a>(
    rounds: &[Figures<'a>],
    figure: impl Fn(&Figures<'a>) -> Option<f64>,
) -> Option<f64> {
    mean(&rounds.iter().filter_map(figure).collect::<Vec<_>>())
}
