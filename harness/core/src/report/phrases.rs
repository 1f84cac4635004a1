//! The sentences that every format for people shares. They hold users' text, unescaped.

use super::number::{counted, fixed, list, plain, rounded};
use crate::calibration::Resolution;
use crate::comparison::{ArmSummary, Comparison, NodeShare, PointSummary};
use crate::diagnosis::Caveat;
use crate::metric::Metric;
use crate::quantity::MIB;
use crate::record::{Environment, HopProof};

pub fn title(comparison: &Comparison) -> String {
    let others =
        comparison.arms.iter().map(|arm| &arm.name).filter(|name| **name != comparison.against);
    let arms = match others.collect::<Vec<_>>().as_slice() {
        [] => comparison.against.clone(),
        others => format!("{} against {}", list(others), comparison.against),
    };
    let most = comparison.arms.iter().map(|arm| arm.files.len()).max().unwrap_or(0);
    let rounds = if !comparison.imported {
        counted(comparison.rounds, "paired round")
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
    format!("{what} {} → {}", percent(share.baseline), percent(share.value))
}

/// What shows that the mesh was in the path; none for an arm without one.
pub fn proof(arm: &ArmSummary) -> Option<String> {
    let hop = |hop: &HopProof| {
        let security = if hop.needs_mtls { " under mTLS" } else { "" };
        format!("{} at {}{security}", plain(hop.proven() as f64), hop.workload)
    };
    let proxy = arm.proxy.as_ref()?;
    let details: Vec<String> = [
        proxy.version.clone(),
        proxy.workers.map(|workers| counted(workers as usize, "worker")),
        proxy.cpu_limit_mcpu.map(|limit| format!("limited to {} mCPU", plain(limit))),
    ]
    .into_iter()
    .flatten()
    .collect();
    let details =
        if details.is_empty() { String::new() } else { format!(" ({})", details.join(", ")) };
    Some(format!(
        "Of {} successful requests, the proxies of {}{details} counted {}.",
        plain(arm.proof.first()?.expected as f64),
        arm.name,
        list(&arm.proof.iter().map(hop).collect::<Vec<_>>())
    ))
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
