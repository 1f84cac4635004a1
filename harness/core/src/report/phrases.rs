//! The sentences that every format for people shares. They hold users' text, unescaped.

use super::number::{counted, fixed, list, plain, rounded};
use crate::calibration::Resolution;
use crate::comparison::{ArmSummary, Comparison, NodeShare, Order, PointSummary, Ranking};
use crate::diagnosis::{Caveat, Flag};
use crate::metric::Metric;
use crate::quantity::MIB;
use crate::record::{Environment, HopProof, ProofUnit};

pub fn title(comparison: &Comparison) -> String {
    let others =
        comparison.arms.iter().map(|arm| &arm.name).filter(|name| **name != comparison.against);
    let arms = match others.collect::<Vec<_>>().as_slice() {
        [] => comparison.against.clone(),
        others => format!("{} against {}", list(others), comparison.against),
    };
    let most = comparison.arms.iter().map(|arm| arm.files.len()).max().unwrap_or(0);
    let rounds = if !comparison.imported {
        counted(
            comparison.rounds,
            if comparison.arms.len() == 1 { "round" } else { "paired round" },
        )
    } else if most == comparison.rounds {
        counted(most, "unpaired repeat")
    } else {
        format!("{} to {}", comparison.rounds, counted(most, "unpaired repeat"))
    };
    format!("{}: {arms}, {rounds}", comparison.scenario)
}

pub fn environment(environment: &Environment) -> String {
    if environment.nodes.is_empty() {
        return format!("Figures from {}; the machines are not recorded", environment.usage_source);
    }
    let machines = environment.machines();
    let cores = plain(machines.iter().map(|node| node.cpu_mcpu).sum::<f64>() / 1000.0);
    let memory =
        rounded(machines.iter().map(|node| node.memory_bytes as f64).sum::<f64>() / MIB / 1024.0);
    let place = match &environment.kubernetes_version {
        Some(version) => {
            let shared =
                if machines.len() < environment.nodes.len() { " on one machine" } else { "" };
            let nodes = counted(environment.nodes.len(), "node");
            format!("Kubernetes {version}, {nodes}{shared}, {}", environment.placement)
        }
        None => "Local processes".to_owned(),
    };
    format!("{place}; {cores} cores, {memory} GiB; usage from {}", environment.usage_source)
}

pub fn point(point: &PointSummary) -> String {
    format!("{}, {}", point.test, point.load)
}

pub fn node_share(share: &NodeShare) -> String {
    let percent = |value: Option<f64>| value.map_or("?".into(), |value| rounded(value) + "%");
    let what = match share.metric {
        Metric::CpuTotal => "CPU used",
        Metric::CpuRequested => "CPU requested",
        Metric::MemoryTotal => "memory used",
        _ => "memory requested",
    };
    match share.baseline {
        Some(_) => format!("{what} {} → {}", percent(share.baseline), percent(share.value)),
        None => format!("{what} {}", percent(share.value)),
    }
}

/// What shows that the mesh was in the path; none for an arm without one.
pub fn proof(arm: &ArmSummary) -> Option<String> {
    let first = arm.proof.first()?;
    let is_uniform = (arm.proof.iter())
        .all(|hop| hop.unit == ProofUnit::Requests && hop.expected == first.expected);
    let hop = |hop: &HopProof| {
        let security = if hop.needs_mtls { " under mTLS" } else { "" };
        let [proven, expected] = [hop.proven(), hop.expected].map(|count| plain(count as f64));
        let place = format!("at {}{security}", hop.workload);
        match hop.unit {
            _ if is_uniform => format!("{proven} {place}"),
            ProofUnit::Requests => format!("{proven} requests {place} (of {expected} successful)"),
            ProofUnit::Bytes => format!("{proven} bytes {place} (of at least {expected} sent)"),
            ProofUnit::Traffic => format!("traffic {place}"),
        }
    };
    let proxy = arm.proxy.as_ref()?;
    let details: Vec<String> = [
        proxy.shared.then(|| "shared".into()),
        proxy.version.clone(),
        proxy.workers.map(|workers| counted(workers as usize, "worker")),
        proxy.cpu_limit_mcpu.map(|limit| format!("limited to {} mCPU", plain(limit))),
    ]
    .into_iter()
    .flatten()
    .collect();
    let details =
        if details.is_empty() { String::new() } else { format!(" ({})", details.join(", ")) };
    let opening = if is_uniform {
        format!("Of {} successful requests, the", plain(first.expected as f64))
    } else {
        "The".to_owned()
    };
    let hops = list(&arm.proof.iter().map(hop).collect::<Vec<_>>());
    Some(format!("{opening} proxies of {}{details} counted {hops}.", arm.name))
}

pub fn ranking_title(ranking: &Ranking) -> String {
    let rate = ranking.rate.map(|rate| format!(" at {}/s", plain(rate))).unwrap_or_default();
    format!("Ranking in {}{rate}, best first", ranking.test)
}

/// A line for each metric, and then what makes the meshes unlike.
pub fn ranking(comparison: &Comparison, ranking: &Ranking) -> Vec<String> {
    let line = |order: &Order| {
        let places = order.places.iter().map(|p| format!("{} {}", p.arm, rounded(p.value)));
        let unclear: Vec<_> = order.unclear.iter().map(|pair| pair.join(" or ")).collect();
        let count = order.places.len();
        let doubt = match unclear.len() {
            0 => "The order is clear.".to_owned(),
            all if all == count * (count - 1) / 2 => "No difference is clear.".to_owned(),
            _ => format!("Unclear which is better: {}.", unclear.join("; ")),
        };
        let (label, unit) = (order.metric.label(), order.metric.unit());
        format!("{label} ({unit}): {}. {doubt}", places.collect::<Vec<_>>().join(", "))
    };
    let mut lines: Vec<String> = ranking.orders.iter().map(line).collect();
    lines
        .extend(ranking.unranked.iter().map(|u| format!("{} is not ranked: {}.", u.arm, u.reason)));
    let point =
        comparison.points.iter().find(|p| (&p.test, p.rate) == (&ranking.test, ranking.rate));
    let flagged = |arm: &ArmSummary| {
        ranking.orders.first()?.places.iter().find(|place| place.arm == arm.name)?;
        let flags: Vec<_> =
            comparison.flags_of(point?, &arm.name).iter().map(Flag::to_string).collect();
        (!flags.is_empty()).then(|| format!("{} ({})", arm.name, flags.join(", ")))
    };
    let flagged: Vec<_> = comparison.arms.iter().filter_map(flagged).collect();
    lines.extend((!flagged.is_empty()).then(|| format!("See the caveats on {}.", list(&flagged))));
    lines
}

pub fn quiet_shares(comparison: &Comparison) -> String {
    let share =
        |arm: &ArmSummary| Some(format!("{} {}%", arm.name, fixed(arm.quiet_share? * 100.0, 0)));
    let shares: Vec<_> = comparison.arms.iter().filter_map(share).collect();
    if shares.is_empty() {
        return "Stolen time is not recorded.".into();
    }
    let used = if comparison.all_slices { "; the figures use all slices" } else { "" };
    format!("Slices free of stolen time: {}{used}.", shares.join(", "))
}

/// The generator's cost, which no other figure includes, where it was highest.
pub fn generator(comparison: &Comparison) -> Option<String> {
    let conditions = || comparison.points.iter().flat_map(|point| &point.conditions);
    let cpu = conditions().filter_map(|c| c.generator_cpu_mcpu).reduce(f64::max)?;
    let memory = conditions().filter_map(|c| c.generator_memory_mib).reduce(f64::max)?;
    Some(format!(
        "The generator, counted apart, used up to {} mCPU and {} MiB.",
        rounded(cpu),
        rounded(memory)
    ))
}

pub fn resolution(resolution: &[Resolution]) -> String {
    let amount =
        |r: &Resolution| format!("{} {} in {}", rounded(r.smallest), r.metric.unit(), r.metric);
    format!(
        "The smallest overhead that such a run can resolve here, four times in five: {}.",
        list(&resolution.iter().map(amount).collect::<Vec<_>>())
    )
}

/// One paragraph for each caveat; those that differ only in their arm share one.
pub fn caveats(comparison: &Comparison) -> Vec<String> {
    let paragraph = |same: &[Caveat]| {
        let Caveat { flag, test, rate, finding, remedy, .. } = &same[0];
        let mut scope: Vec<String> = same.iter().filter_map(|caveat| caveat.arm.clone()).collect();
        if comparison.points.len() > 1 {
            scope.extend(test.clone());
            scope.extend(rate.map(|rate| format!("{}/s", plain(rate))));
        }
        let scope =
            if scope.is_empty() { String::new() } else { format!(" ({})", scope.join(", ")) };
        format!("{flag}{scope}: {finding} {remedy}")
    };
    let alike =
        |a: &Caveat, b: &Caveat| (&a.test, a.rate, &a.finding) == (&b.test, b.rate, &b.finding);
    comparison.caveats.chunk_by(alike).map(paragraph).collect()
}
