//! The figures of a part of a trial: one request of a mix, one workload, one hop or one link.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Serialize, Serializer};

use super::{Figures, Metrics, PointFigures, known, ratio};
use crate::histogram::Histogram;
use crate::metric::Metric;
use crate::record::{Container, RequestSlice, Role};
use crate::scenario::{Shape, Workload};

const OF_REQUESTS: [Metric; 5] = [
    Metric::LatencyMean,
    Metric::LatencyP50,
    Metric::LatencyP99,
    Metric::Throughput,
    Metric::Errors,
];
const OF_WORKLOADS: [Metric; 6] = [
    Metric::CpuApp,
    Metric::CpuMesh,
    Metric::CpuTotal,
    Metric::MemoryApp,
    Metric::MemoryMesh,
    Metric::MemoryTotal,
];
const OF_HOPS: [Metric; 4] =
    [Metric::LatencyMean, Metric::LatencyP50, Metric::CpuTotal, Metric::MemoryTotal];
const OF_LINKS: [Metric; 4] =
    [Metric::Bandwidth, Metric::Loss, Metric::Jitter, Metric::Retransmits];

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Request(String),
    /// Its pods, with their sidecars.
    Workload(String),
    /// A proxy with pods of its own, which belongs to no one workload.
    Shared(String),
    /// The whole chain, divided by its length.
    Hop,
    Link {
        from: String,
        to: String,
    },
}

/// One part at one point, with each arm's figures round by round.
pub struct PartFigures {
    pub part: Part,
    pub metrics: Vec<Metric>,
    pub arms: Vec<Vec<Metrics>>,
}

impl PartFigures {
    /// An arm has none of another mesh's shared proxies, and none of another cluster's links.
    pub fn is_in(&self, arm: usize) -> bool {
        let mut rounds = self.arms[arm].iter();
        match self.part {
            Part::Shared(_) => rounds.any(|own| own.get(&Metric::MemoryTotal) != Some(&0.0)),
            Part::Link { .. } => rounds.any(|own| !own.is_empty()),
            _ => true,
        }
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Request(name) => write!(f, "request={name}"),
            Self::Workload(name) => write!(f, "workload={name}"),
            Self::Shared(name) => write!(f, "shared={name}"),
            Self::Hop => f.write_str("per-hop"),
            Self::Link { from, to } => write!(f, "link={from}>{to}"),
        }
    }
}

impl Serialize for Part {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl Part {
    /// The part whose cost a container is in, if it is in the totals.
    fn owning(container: &Container) -> Option<Self> {
        let name = container.workload.clone();
        match container.role {
            Role::Proxy if container.shared => Some(Self::Shared(name)),
            Role::App | Role::Proxy => Some(Self::Workload(name)),
            _ => None,
        }
    }
}

impl PointFigures<'_> {
    pub fn parts(&self, workload: &Workload) -> Vec<PartFigures> {
        match &self.point.http.shape {
            Shape::Streams(streams) if streams.matrix => return self.links(),
            // The arms of a search end at different rates.
            Shape::Streams(_) | Shape::Capacity(_) | Shape::Imported { .. } => return Vec::new(),
            _ => {}
        }
        let mut parts = Vec::new();
        let mix = &self.test.traffic.mix;
        for (index, request) in mix.iter().enumerate().filter(|_| mix.len() > 1) {
            let part = Part::Request(request.name.clone());
            parts.push(self.part(part, &OF_REQUESTS, |figures| of_request(figures, index)));
        }
        let hops = workload.hops.filter(|hops| *hops > 1);
        if workload.own.is_some() || hops.is_some() {
            for owner in self.owners() {
                parts.push(self.part(owner.clone(), &OF_WORKLOADS, |f| of_owner(f, &owner)));
            }
        }
        if let Some(hops) = hops {
            let divided =
                |f: &Figures| known(OF_HOPS.map(|m| (m, f.get(m).map(|x| x / hops as f64))));
            parts.push(self.part(Part::Hop, &OF_HOPS, divided));
        }
        parts
    }

    fn part(
        &self,
        part: Part,
        metrics: &[Metric],
        of: impl Fn(&Figures) -> Metrics,
    ) -> PartFigures {
        let arms = self.arms.iter().map(|rounds| rounds.iter().map(&of).collect()).collect();
        PartFigures { part, metrics: metrics.into(), arms }
    }

    /// Those of any arm, so that a proxy which the baseline lacks is there. Shared ones come last.
    fn owners(&self) -> Vec<Part> {
        let containers = self.arms.iter().flatten().flat_map(|figures| &figures.trial.containers);
        let mut owners = Vec::new();
        for owner in containers.filter_map(Part::owning) {
            if !owners.contains(&owner) {
                owners.push(owner);
            }
        }
        owners.sort_by_key(|owner| matches!(owner, Part::Shared(_)));
        owners
    }

    /// A link is known by its nodes, whose order may differ from trial to trial.
    fn links(&self) -> Vec<PartFigures> {
        let mut metrics = self.test.metrics();
        metrics.retain(|metric| OF_LINKS.contains(metric));
        let blank = || self.arms.iter().map(|rounds| vec![Metrics::new(); rounds.len()]).collect();
        let mut links = BTreeMap::<Part, Vec<Vec<Metrics>>>::new();
        for (arm, rounds) in self.arms.iter().enumerate() {
            for (round, figures) in rounds.iter().enumerate() {
                for (pair, own) in figures.record.pairs.iter().zip(&figures.links) {
                    let link = Part::Link { from: pair.from.clone(), to: pair.to.clone() };
                    links.entry(link).or_insert_with(blank)[arm][round].clone_from(own);
                }
            }
        }
        let figures = |(part, arms)| PartFigures { part, metrics: metrics.clone(), arms };
        links.into_iter().map(figures).collect()
    }
}

fn of_request(figures: &Figures, index: usize) -> Metrics {
    let slices = figures.selection.slices.iter();
    let quiet: Vec<_> = slices.filter_map(|slice| slice.load.by_request.get(index)).collect();
    let slices = figures.record.slices.iter();
    let all: Vec<_> = slices.filter_map(|slice| slice.load.by_request.get(index)).collect();
    let sum = |slices: &[&RequestSlice], count: fn(&RequestSlice) -> u64| -> f64 {
        slices.iter().map(|slice| count(slice) as f64).sum()
    };
    let (ok, failed) = (sum(&quiet, |own| own.ok), sum(&all, |own| own.failed));
    let latency = Histogram::merged(quiet.iter().map(|own| &own.latency));
    known([
        (Metric::LatencyMean, ratio(sum(&quiet, |own| own.latency_sum_ns) / 1e6, ok)),
        (Metric::LatencyP50, latency.quantile_ms(0.5)),
        (Metric::LatencyP99, latency.quantile_ms(0.99)),
        (Metric::Throughput, ratio(ok * 1e6, figures.sum(|load| load.elapsed_us))),
        (Metric::Errors, ratio(failed * 100.0, failed + sum(&all, |own| own.ok))),
    ])
}

fn of_owner(figures: &Figures, owner: &Part) -> Metrics {
    let containers = figures.trial.containers.iter().zip(&figures.containers);
    let own: Vec<_> = containers.filter(|(c, _)| Part::owning(c).as_ref() == Some(owner)).collect();
    let roles: [&[Role]; 3] = [&[Role::App], &[Role::Proxy], &[Role::App, Role::Proxy]];
    let with = |roles: &'static [Role]| own.iter().filter(|(c, _)| roles.contains(&c.role));
    let cpu = roles.map(|roles| with(roles).try_fold(0.0, |sum, (_, f)| Some(sum + f.cpu_mcpu?)));
    let memory =
        roles.map(|roles| with(roles).try_fold(0.0, |sum, (_, f)| Some(sum + f.memory_mib?)));
    known(OF_WORKLOADS.into_iter().zip(cpu.into_iter().chain(memory)))
}
