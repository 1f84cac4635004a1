//! Removes what a run made, at its end or afterwards with `meshcost clean`.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use futures::future::join_all;
use k8s_openapi::api::admissionregistration::v1::MutatingWebhookConfiguration as Webhook;
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::api::core::v1::{Namespace, Pod};
use kube::api::{DeleteParams, ListParams};
use kube::{Api, Client, ResourceExt};
use meshcost_core::report::number::counted;
use tokio::time::{sleep, timeout};

use super::blueprint::{RUN_LABEL, run_name};
use super::site::Object;
use super::{api, lease};
use crate::failure::{Failure, Result};
use crate::{cli, output};

const LONGEST_WAIT: Duration = Duration::from_secs(40);

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Belonging {
    Namespace(String),
    /// The lease, and all that it owns, in a namespace that was made beforehand.
    Contents(String),
    Webhook,
}

impl Belonging {
    pub fn describe(&self, run: &str) -> String {
        match self {
            Self::Namespace(name) => format!("the namespace {name}"),
            Self::Contents(name) => format!("the objects labelled {RUN_LABEL}={run} in {name}"),
            Self::Webhook => format!("the MutatingWebhookConfiguration {}", run_name(run)),
        }
    }

    /// Takes removal one step on. Gives what holds it up, or none once it is gone.
    async fn step(&self, client: &Client, run: &str) -> Result<Option<String>, api::Error> {
        let namespace = match self {
            Self::Webhook => {
                let found = delete(
                    &Api::<Webhook>::all(client.clone()),
                    &run_name(run),
                    run,
                    DeleteParams::default(),
                )
                .await?;
                return Ok(found.map(|_| "it is being deleted".into()));
            }
            Self::Namespace(name) | Self::Contents(name) => name,
        };
        // A namespace's controller would begin on its pods only after five seconds.
        let pods = Api::<Pod>::namespaced(client.clone(), namespace);
        let own = ListParams::default().labels(&format!("{RUN_LABEL}={run}"));
        let _ =
            timeout(Duration::from_secs(2), pods.delete_collection(&DeleteParams::default(), &own))
                .await;
        if let Self::Contents(_) = self {
            let leases = Api::<Lease>::namespaced(client.clone(), namespace);
            let found = delete(&leases, &run_name(run), run, DeleteParams::foreground()).await?;
            return Ok(found.map(|_| "some are still being deleted".into()));
        }
        let found =
            delete(&Api::<Namespace>::all(client.clone()), namespace, run, DeleteParams::default())
                .await?;
        Ok(found.map(|namespace| {
            let conditions =
                namespace.status.and_then(|status| status.conditions).unwrap_or_default();
            let causes =
                conditions.into_iter().filter(|c| c.status == "True").filter_map(|c| c.message);
            ["it is Terminating".to_owned()]
                .into_iter()
                .chain(causes)
                .collect::<Vec<_>>()
                .join("; ")
        }))
    }
}

/// Asks for an object's deletion if it carries the run's label. Gives it while it lasts.
pub async fn delete<K: Object>(
    api: &Api<K>,
    name: &str,
    run: &str,
    options: DeleteParams,
) -> Result<Option<K>, api::Error> {
    let found = api::once(api.get_opt(name)).await?;
    let own =
        found.filter(|object| object.labels().get(RUN_LABEL).is_some_and(|label| label == run));
    if own.as_ref().is_some_and(|object| object.meta().deletion_timestamp.is_none()) {
        api::once(api.delete(name, &options)).await?;
    }
    Ok(own)
}

/// Removes all at once, waits a bounded time, and says what is left and why. Finalizers are
/// left alone.
pub async fn remove(client: &Client, run: &str, belongings: &[Belonging]) -> Vec<String> {
    let began = Instant::now();
    let remove_one = async |belonging: &Belonging| loop {
        let obstacle = match belonging.step(client, run).await {
            Ok(obstacle) => obstacle?,
            Err(error) if error.is(403) => {
                return Some(format!("{}: {error}", belonging.describe(run)));
            }
            Err(error) => error.to_string(),
        };
        if began.elapsed() > LONGEST_WAIT {
            return Some(format!("{}: {obstacle}", belonging.describe(run)));
        }
        sleep(Duration::from_millis(250)).await;
    };
    join_all(belongings.iter().map(remove_one)).await.into_iter().flatten().collect()
}

async fn labelled<K: Object>(api: Api<K>, what: &str, optional: bool) -> Result<Vec<K>> {
    match api::call(async || api.list(&lease::of_any_run()).await).await {
        Ok(list) => Ok(list.items),
        Err(error) if optional && error.is(403) => Ok(Vec::new()),
        Err(error) => Err(error.failure(&format!("list {what}"))),
    }
}

/// What each run has on the cluster, and the leases. A label alone is not enough: the name must
/// be the run's too.
async fn find(
    client: &Client,
    only: &[String],
) -> Result<(BTreeMap<String, Vec<Belonging>>, Vec<Lease>)> {
    fn run_of(object: &impl ResourceExt) -> Option<String> {
        let run = object.labels()[RUN_LABEL].clone();
        (object.name_any() + "-").starts_with(&(run_name(&run) + "-")).then_some(run)
    }
    let mut runs: BTreeMap<String, Vec<Belonging>> = BTreeMap::new();
    let mut leases: Vec<Lease> = Vec::new();
    for namespace in only {
        leases.extend(labelled(Api::namespaced(client.clone(), namespace), "leases", false).await?);
    }
    if only.is_empty() {
        leases = labelled(Api::all(client.clone()), "leases", false).await?;
        for namespace in labelled(Api::<Namespace>::all(client.clone()), "namespaces", true).await?
        {
            let Some(run) = run_of(&namespace) else { continue };
            runs.entry(run).or_default().push(Belonging::Namespace(namespace.name_any()));
        }
    }
    leases.retain(|lease| run_of(lease).is_some());
    for lease in &leases {
        let namespace = lease.namespace().unwrap_or_default();
        let own = runs.entry(lease.labels()[RUN_LABEL].clone()).or_default();
        if !own.contains(&Belonging::Namespace(namespace.clone())) {
            own.push(Belonging::Contents(namespace));
        }
    }
    for webhook in labelled(Api::<Webhook>::all(client.clone()), "webhooks", true).await? {
        let Some(run) = run_of(&webhook).filter(|run| only.is_empty() || runs.contains_key(run))
        else {
            continue;
        };
        runs.entry(run).or_default().push(Belonging::Webhook);
    }
    Ok((runs, leases))
}

pub async fn clean(arguments: &cli::Clean) -> Result<()> {
    let connection = api::connect(&arguments.cluster).await?;
    output::progress(&connection.describe());
    let client = &connection.client;
    connection.version().await?;
    let (runs, leases) = find(client, &arguments.namespaces).await?;
    if leases.iter().any(lease::is_held) {
        output::progress(&format!(
            "Found {}; listening up to {} s for heartbeats",
            counted(runs.len(), "run"),
            lease::EXPIRY.as_secs()
        ));
    }
    let live = lease::live_runs(client, leases, lease::EXPIRY).await?;
    let mut left = Vec::new();
    for (run, belongings) in &runs {
        if live.contains(run) {
            output::result(&format!("The run {run} is alive, and is left alone\n"))?;
            continue;
        }
        let stuck = remove(client, run, belongings).await;
        for thing in belongings.iter().map(|belonging| belonging.describe(run)) {
            if !stuck.iter().any(|line| line.starts_with(&format!("{thing}:"))) {
                output::result(&format!("Removed {thing}\n"))?;
            }
        }
        left.extend(stuck);
    }
    if runs.is_empty() {
        output::result("Nothing to remove\n")?;
    }
    if left.is_empty() {
        return Ok(());
    }
    Err(Failure::measurement(format!("not yet removed: {}", left.join("\n  ")))
        .remedy("settle the cause, and the cluster will finish by itself"))
}
