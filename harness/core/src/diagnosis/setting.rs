//! The caveats that follow from how and where a run was made, whatever its figures are.

use std::collections::BTreeSet;

use super::{Caveat, Flag};
use crate::figures::PointFigures;
use crate::record::Run;
use crate::report::number::{counted, list};
use crate::scenario::{Arm, Origin};

pub(super) fn all(run: &Run, points: &[PointFigures]) -> Vec<Caveat> {
    let header = &run.header;
    let scenario = &header.scenario;
    let mut caveats = Vec::new();
    let finished = points.iter().map(|point| point.arms[0].len()).min().unwrap_or(0);
    if finished < scenario.rounds {
        let reason =
            header.stopped.as_deref().unwrap_or("it was killed, or trial files are missing");
        let finding = format!(
            "The run has {finished} of its {}: {reason}.",
            counted(scenario.rounds, "round")
        );
        caveats.push(Caveat::new(Flag::Incomplete, finding, "Run it again."));
    }
    if header.debug_build {
        let finding = "meshcost was built without optimisation, which slows its apps.";
        caveats.push(Caveat::new(Flag::DebugBuild, finding, "Build it with --release."));
    }
    for void in &header.voids {
        let finding = format!("An attempt at round {} was void: {}.", void.round + 1, void.reason);
        caveats.push(Caveat::new(Flag::Repeated, finding, "None of its trials is in the figures."));
    }
    if header.environment.context.is_some() && header.environment.placement != scenario.placement {
        let finding = format!(
            "The cluster cannot give {} placement, so this run is {}.",
            scenario.placement, header.environment.placement
        );
        caveats.push(Caveat::new(Flag::Placement, finding, "Add a node to include that network."));
    }
    caveats.extend(points.iter().filter_map(outside));
    for (index, arm) in scenario.arms.iter().enumerate() {
        let own = [profile(arm), elsewhere(run, arm), shared_proxies(index, points)];
        let named = |caveat| Caveat { arm: Some(arm.name.clone()), ..caveat };
        caveats.extend(own.into_iter().flatten().map(named));
    }
    caveats
}

fn outside(figures: &PointFigures) -> Option<Caveat> {
    (figures.test.traffic.from == Origin::Here).then(|| Caveat {
        test: Some(figures.point.series.clone()),
        rate: figures.point.http.rate(),
        ..Caveat::new(
            Flag::Outside,
            "The load came from the machine that ran meshcost, so the network between it and the \
             cluster is in the figures.",
            "Remove `from: here` to measure the cluster alone.",
        )
    })
}

fn profile(arm: &Arm) -> Option<Caveat> {
    match arm.profile.as_ref()? {
        profile if profile.experimental => Some(Caveat::new(
            Flag::Experimental,
            format!("The {} profile has not been run against the real mesh.", profile.name),
            "Check that it names every proxy.",
        )),
        profile if profile.bundled => Some(Caveat::new(
            Flag::Reference,
            "This is meshcost's own small mTLS sidecar, not a real mesh.",
            "To measure one, run on a cluster that has it.",
        )),
        _ => None,
    }
}

fn elsewhere(run: &Run, arm: &Arm) -> Option<Caveat> {
    let here = &run.header.environment;
    let (context, there) = (arm.context.as_ref()?, here.elsewhere(&arm.name));
    // Two contexts can name one cluster.
    if there.is_some_and(|there| there.cluster_id.is_some() && there.cluster_id == here.cluster_id)
    {
        return None;
    }
    Some(Caveat::new(
        Flag::DifferentClusters,
        format!(
            "This arm ran on the cluster of the context {context}, so whatever else differs between the clusters passes for a difference."
        ),
        "Use the same kind of nodes in both.",
    ))
}

fn shared_proxies(arm: usize, points: &[PointFigures]) -> Option<Caveat> {
    let trials = points.iter().flat_map(|point| &point.arms[arm]);
    let shared = trials.flat_map(|figures| &figures.trial.containers).filter(|c| c.shared);
    let names = Vec::from_iter(shared.map(|proxy| &proxy.workload).collect::<BTreeSet<_>>());
    let finding = format!(
        "{} {} shared: all that it uses counts as the mesh's, though it may serve other pods too.",
        list(&names),
        if names.len() == 1 { "is" } else { "are each" },
    );
    let remedy = "Do not multiply it by your pods, as you would a sidecar's.";
    (!names.is_empty()).then(|| Caveat::new(Flag::SharedProxy, finding, remedy))
}
