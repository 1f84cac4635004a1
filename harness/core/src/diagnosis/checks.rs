//! The checks on one arm at one point, each over all its rounds.

use std::collections::BTreeMap;

use super::{Caveat, Flag, OUT_OF_PORTS};
use crate::figures::{Figures, PointFigures, mean_of};
use crate::histogram::Histogram;
use crate::metric::Metric;
use crate::quiet::quiet_slices;
use crate::record::{Container, Role, Slice};
use crate::report::number::{plain, rounded};
use crate::scenario::{Arm, Shape, Test};
use crate::stats;

pub(super) fn all(arm: &Arm, index: usize, point: &PointFigures) -> Vec<Caveat> {
    let rounds = &point.arms[index];
    let mut findings = vec![
        disturbed(index, point),
        throttled(rounds),
        restarted(rounds),
        busy_nodes(rounds),
        drift(point.test, rounds),
        meter_mismatch(rounds),
        unmetered(rounds),
    ];
    // A search is meant to end at the limit, and judges its own steps.
    if !matches!(point.point.http.shape, Shape::Capacity(_)) {
        findings.extend([
            saturated(arm, point.test, rounds),
            errors(rounds),
            proxy_limit(rounds),
            generator_behind(rounds),
            unsettled(rounds),
        ]);
    }
    findings.into_iter().flatten().collect()
}

/// Says how the generator was starved in quiet slices, if it was. That voids a round, because
/// its lateness would pass for the arm's latency.
pub fn starved_generator(slices: &[Slice]) -> Option<String> {
    let lag = Histogram::merged(quiet_slices(slices).iter().map(|slice| &slice.load.send_lag));
    let late_ms = lag.quantile_ms(0.95).filter(|late_ms| *late_ms > 20.0)?;
    Some(format!(
        "the generator was starved: 5% of its sends were over {} ms late",
        rounded(late_ms)
    ))
}

fn percent(share: f64) -> String {
    format!("{:.0}%", share * 100.0)
}

fn named(container: &Container) -> String {
    format!("{} in {}", container.name, container.workload)
}

/// The container and round with the highest score.
fn worst<'a>(
    rounds: &'a [Figures],
    score: impl Fn(&Figures, usize, &Container) -> Option<f64>,
) -> Option<(&'a Container, f64)> {
    let scores = rounds.iter().flat_map(|figures| {
        let containers = figures.trial.containers.iter().enumerate();
        containers.filter_map(|(index, c)| Some((c, score(figures, index, c)?))).collect::<Vec<_>>()
    });
    scores.max_by(|a, b| a.1.total_cmp(&b.1))
}

fn node_capacity_mcpu(figures: &Figures) -> Option<f64> {
    let machines = &figures.selection.slices.first()?.usage.machines;
    Some(machines.iter().map(|machine| machine.cpus as f64 * 1000.0).sum())
}

fn busiest_machine_share(figures: &Figures) -> Option<f64> {
    let share = |slice: &&Slice| {
        let machines = slice.usage.machines.iter();
        machines.map(|m| m.busy_us() / (m.cpus * m.elapsed_us).max(1) as f64).fold(0.0, f64::max)
    };
    stats::mean(&figures.selection.slices.iter().map(share).collect::<Vec<_>>())
}

fn saturated(arm: &Arm, test: &Test, rounds: &[Figures]) -> Option<Caveat> {
    let least_sent = rounds.iter().filter_map(Figures::sent_share).fold(1.0, f64::min);
    let busy = mean_of(rounds, busiest_machine_share)?;
    let (symptom, remedy) = if least_sent < 0.99 {
        (
            format!("only {}% of the offered rate went out", rounded(least_sent * 100.0)),
            "Lower the rate, or raise max_connections or the replicas.",
        )
    } else if busy > 0.9 {
        (format!("a node's CPU was {} busy", percent(busy)), "Lower the load, or use larger nodes.")
    } else {
        return None;
    };
    let subject = if arm.mesh().is_some() { "This arm" } else { "The baseline itself" };
    let effect = match test.streams() {
        Some(_) => "the CPU may set its bandwidth, and not the network",
        None => "its latency is mostly queueing",
    };
    let finding = format!("{subject} is saturated: {symptom}, so {effect}.");
    Some(Caveat::new(Flag::Saturated, finding, remedy))
}

fn errors(rounds: &[Figures]) -> Option<Caveat> {
    let mut causes: BTreeMap<&str, u64> = BTreeMap::new();
    for (cause, count) in rounds.iter().flat_map(|figures| &figures.record.errors) {
        *causes.entry(cause).or_default() += count;
    }
    causes.remove(OUT_OF_PORTS);
    let (commonest, _) = causes.iter().max_by_key(|(_, count)| **count)?;
    let failed = plain(causes.values().sum::<u64>() as f64);
    Some(Caveat::new(
        Flag::Errors,
        format!(
            "Requests failed, {failed} in all, most often with: {commonest}. Latency leaves them out."
        ),
        "Lower the load, or rerun with --keep and read the pods' logs.",
    ))
}

fn disturbed(index: usize, point: &PointFigures) -> Option<Caveat> {
    let count = |rounds: &Vec<Figures>| rounds.iter().filter(|f| f.selection.disturbed).count();
    let own = count(&point.arms[index]);
    let alone = own >= 3 && point.arms.iter().map(count).sum::<usize>() == own;
    let finding = format!(
        "In {own} of {} rounds the hypervisor stole too much time to set aside.",
        point.arms[index].len()
    );
    let remedy = if alone {
        "Only this arm suffered, as when burstable nodes run out of credit: use fixed-size ones."
    } else {
        "Run again later, or on nodes with dedicated cores."
    };
    (own > 0).then(|| Caveat::new(Flag::Disturbed, finding, remedy))
}

fn throttled(rounds: &[Figures]) -> Option<Caveat> {
    let (container, share) = worst(rounds, |figures, index, container| {
        let readings = figures.selection.slices.iter().filter_map(|s| s.usage.containers[index]);
        let (periods, hit) =
            readings.fold((0, 0), |sum, r| (sum.0 + r.periods, sum.1 + r.throttled_periods));
        let on_path = !matches!(container.role, Role::Control | Role::Meter);
        on_path.then(|| hit as f64 / periods.max(1) as f64)
    })?;
    let finding =
        format!("{} was throttled in {} of its CPU periods.", named(container), percent(share));
    (share > 0.01).then(|| Caveat::new(Flag::Throttled, finding, "Raise or remove its CPU limit."))
}

fn proxy_limit(rounds: &[Figures]) -> Option<Caveat> {
    let by_workers =
        |proxy: &Container| proxy.workers.map_or(f64::INFINITY, |n| f64::from(n) * 1000.0);
    let by_limit = |proxy: &Container| proxy.cpu_limit_mcpu.unwrap_or(f64::INFINITY);
    let (proxy, share) = worst(rounds, |figures, index, container| {
        let used = figures.containers[index].cpu_mcpu.filter(|_| container.role == Role::Proxy)?;
        Some(used / by_workers(container).min(by_limit(container)))
    })?;
    let (ceiling, remedy) = if by_limit(proxy) < by_workers(proxy) {
        ("CPU limit", "Raise the limit, or add replicas.")
    } else {
        ("workers' time", "Give the proxy more workers, or add replicas.")
    };
    let finding = format!("{} used {} of its {ceiling}.", named(proxy), percent(share));
    (share > 0.85).then(|| Caveat::new(Flag::ProxyLimit, finding, remedy))
}

fn restarted(rounds: &[Figures]) -> Option<Caveat> {
    let mut containers = rounds.iter().flat_map(|figures| &figures.trial.containers);
    let (container, reason) = containers.find_map(|c| Some((c, c.restarted.as_ref()?)))?;
    Some(Caveat::new(
        Flag::Restarted,
        format!(
            "{} restarted under load ({reason}), so its usage and counters are incomplete.",
            named(container)
        ),
        "Raise its memory limit if it ran out, or rerun with --keep and read its log.",
    ))
}

fn generator_behind(rounds: &[Figures]) -> Option<Caveat> {
    let busiest = |figures: &Figures| {
        let containers = figures.trial.containers.iter().zip(&figures.containers);
        let generators = containers.filter(|(container, _)| container.role == Role::Generator);
        generators.filter_map(|(_, used)| used.cpu_mcpu).reduce(f64::max)
    };
    let cpu = mean_of(rounds, busiest).unwrap_or(0.0);
    let late = |(metric, quantile, floor_ms): (Metric, f64, f64)| {
        let lag = mean_of(rounds, |figures| figures.send_lag.quantile_ms(quantile))?;
        let latency = mean_of(rounds, |figures| figures.get(metric))?;
        (lag > floor_ms && lag > latency / 2.0).then(|| {
            let (lag, latency) = (rounded(lag), rounded(latency));
            format!("The generator's own lateness is {lag} ms of the {latency} ms in {metric}.")
        })
    };
    let finding = if cpu > 900.0 {
        format!(
            "The generator used {} mCPU, nearly its whole core, and may have set the pace.",
            rounded(cpu)
        )
    } else {
        [(Metric::LatencyP50, 0.5, 0.2), (Metric::LatencyP99, 0.99, 2.0)]
            .into_iter()
            .find_map(late)?
    };
    Some(Caveat::new(
        Flag::GeneratorBehind,
        finding,
        "Lower the load, or use a node with a free core.",
    ))
}

fn busy_nodes(rounds: &[Figures]) -> Option<Caveat> {
    let share = mean_of(rounds, |figures| {
        let others = figures.get(Metric::CpuNode)? - figures.get(Metric::CpuTotal)?;
        Some(others / node_capacity_mcpu(figures)?)
    })?;
    let finding = format!("Other work took {} of the nodes' CPU.", percent(share));
    (share > 0.25)
        .then(|| Caveat::new(Flag::BusyNodes, finding, "Use idle nodes, or a calmer hour."))
}

fn unsettled(rounds: &[Figures]) -> Option<Caveat> {
    let median = |slices: &[&Slice]| {
        Histogram::merged(slices.iter().map(|s| &s.load.latency)).quantile_ms(0.5)
    };
    let early_over_late = |figures: &Figures| {
        let slices = &figures.selection.slices;
        let third = slices.len() / 3;
        Some(median(&slices[..third])? / median(&slices[slices.len() - third..])?)
    };
    let ratios: Vec<f64> = rounds.iter().filter_map(early_over_late).collect();
    let ratio = stats::mean(&ratios)?;
    let finding = format!(
        "Median latency was {} higher in a trial's first third than in its last.",
        percent(ratio - 1.0)
    );
    let consistent = ratios.iter().all(|ratio| *ratio > 1.1);
    (ratio > 1.25 && consistent)
        .then(|| Caveat::new(Flag::Unsettled, finding, "Lengthen the warmup."))
}

fn drift(test: &Test, rounds: &[Figures]) -> Option<Caveat> {
    use Metric::{Bandwidth, Capacity, CpuTotal, LatencyP50, Throughput};
    let is_steady = |metric: &Metric| {
        matches!(metric, LatencyP50 | Throughput | Bandwidth | Capacity | CpuTotal)
    };
    test.headline().into_iter().filter(is_steady).find_map(|metric| {
        let values: Vec<f64> = rounds.iter().filter_map(|figures| figures.get(metric)).collect();
        let change =
            stats::clear_trend(&values)? * (values.len() - 1) as f64 / stats::mean(&values)?;
        let direction = if change > 0.0 { "rose" } else { "fell" };
        let finding =
            format!("{metric} {direction} steadily over the rounds, by {}.", percent(change.abs()));
        let remedy =
            "Pairing cancels most of that; look for what changed on the nodes, and run again.";
        (change.abs() > 0.25).then(|| Caveat::new(Flag::Drift, finding, remedy))
    })
}

fn meter_mismatch(rounds: &[Figures]) -> Option<Caveat> {
    let metered = mean_of(rounds, |figures| figures.cpu_mcpu(&[Role::Generator]))?;
    let own = mean_of(rounds, |figures| figures.per_second(|load| load.own_cpu_us))? / 1000.0;
    let finding = format!(
        "The meter read {} mCPU for the generator, which itself counted {}.",
        rounded(metered),
        rounded(own)
    );
    let remedy = "Distrust the CPU figures; a sandboxed container runtime can cause this.";
    ((metered - own).abs() > 5.0 + own * 0.1)
        .then(|| Caveat::new(Flag::MeterMismatch, finding, remedy))
}

fn unmetered(rounds: &[Figures]) -> Option<Caveat> {
    let too_short = |figures: &Figures| !figures.selection.slices.iter().any(|s| s.load.is_whole());
    if rounds.iter().any(too_short) {
        let finding = "The load ended within half a second, too soon to read CPU and memory.";
        return Some(Caveat::new(Flag::Unmetered, finding, "Send more requests."));
    }
    let (container, _) = worst(rounds, |figures, index, container| {
        let unexplained =
            figures.containers[index].cpu_mcpu.is_none() && container.restarted.is_none();
        (unexplained && container.role != Role::Meter).then_some(1.0)
    })?;
    Some(Caveat::new(
        Flag::Unmetered,
        format!(
            "{} could not be read on {}, so sums that need it are left out.",
            named(container),
            container.node
        ),
        if container.role == Role::Control {
            "If that node is tainted, add a toleration under `cluster:` so that it gets a meter."
        } else {
            "Check that the node keeps its containers under /sys/fs/cgroup."
        },
    ))
}
