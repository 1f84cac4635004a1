//! Rounds are averaged, so all of them must measure the same thing in the same place.

use meshcost_core::record::{Container, Environment, Role, Trial};

use crate::failure::{Failure, Result};

pub fn of_cluster(recorded: &Environment, found: &Environment) -> Result<()> {
    let hardware = |environment: &Environment| -> Vec<_> {
        environment
            .nodes
            .iter()
            .map(|node| (node.cpu_mcpu, node.kernel.clone(), node.runtime.clone()))
            .collect()
    };
    let change = if recorded.cluster_id != found.cluster_id {
        "the cluster has changed"
    } else if recorded.kubernetes_version != found.kubernetes_version {
        "the cluster's version has changed"
    } else if recorded.placement != found.placement || hardware(recorded) != hardware(found) {
        "the nodes have changed"
    } else if recorded.image != found.image {
        "the image has changed"
    } else if recorded.other_clusters.len() != found.other_clusters.len() {
        "the cluster has changed"
    } else {
        let mut others = recorded.other_clusters.iter().zip(&found.other_clusters);
        return others.try_for_each(|(old, new)| of_cluster(&old.environment, &new.environment));
    };
    Err(Failure::cannot_resume(change))
}

pub fn of_source(recorded: &Environment, found: &Environment) -> Result<()> {
    let (before, now) = (&recorded.usage_source, &found.usage_source);
    if before == now {
        return Ok(());
    }
    Err(Failure::cannot_resume(&format!("usage came from {before}, and would now come from {now}")))
}

/// The first `inherited` trials are from before a resume.
pub fn of_images(
    trials: &[Trial],
    inherited: usize,
    (arm, test): (usize, usize),
    containers: &[Container],
) -> Result<()> {
    let is_alike = |trial: &Trial| (trial.arm, trial.test) == (arm, test);
    let Some(first) = trials.iter().position(is_alike) else { return Ok(()) };
    let build = |c: &Container| {
        (
            c.image_digest.clone(),
            c.version.clone(),
            c.workers,
            c.cpu_limit_mcpu,
            c.memory_limit_bytes,
        )
    };
    let has_changed = |now: &&Container| {
        let is_same = |old: &&Container| (&old.workload, &old.name) == (&now.workload, &now.name);
        matches!(now.role, Role::App | Role::Proxy)
            && trials[first]
                .containers
                .iter()
                .find(is_same)
                .is_none_or(|old| build(old) != build(now))
    };
    let Some(changed) = containers.iter().find(has_changed) else { return Ok(()) };
    let what = if changed.role == Role::Proxy { "mesh" } else { "image" };
    let change = format!(
        "the {what} has changed: {} in {} is not what earlier rounds measured",
        changed.name, changed.workload
    );
    let is_first_since_resume = first < inherited && !trials[inherited..].iter().any(is_alike);
    Err(if is_first_since_resume {
        Failure::cannot_resume(&change)
    } else {
        Failure::measurement(change).remedy("start a new run")
    })
}
