//! The heartbeat by which a live run is told from a dead one, and its claim on its nodes.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use k8s_openapi::jiff::Timestamp;
use kube::api::{ListParams, Patch, PatchParams};
use kube::{Api, Client, ResourceExt};
use serde_json::{Value, json};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use super::api;
use super::blueprint::{MANAGED, RUN_LABEL, Room, run_name};
use super::site::Site;
use crate::failure::{Failure, Result};

const BEAT: Duration = Duration::from_secs(4);
/// Longer than a cut that a run survives.
pub const EXPIRY: Duration = Duration::from_secs(30);
const NODES: &str = "meshcost/nodes";

pub struct Heartbeat(JoinHandle<()>);

async fn patch(api: &Api<Lease>, run: &str, change: &Value) -> kube::Result<Lease> {
    api.patch(&run_name(run), &PatchParams::default(), &Patch::Merge(change)).await
}

impl Heartbeat {
    pub fn start(site: &Site) -> Self {
        let (api, run) = (site.api(Room::Meter), site.blueprint.run.clone());
        Self(tokio::spawn(async move {
            loop {
                sleep(BEAT).await;
                let change = json!({"spec": {"renewTime": MicroTime(Timestamp::now())}});
                // A missed beat is made up for by the next.
                let _ = timeout(BEAT, patch(&api, &run, &change)).await;
            }
        }))
    }
}

impl Drop for Heartbeat {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// Says that the run is over, so that nobody need wait for its heartbeat.
pub async fn release(site: &Site) {
    for room in site.blueprint.rooms() {
        let change = json!({"spec": {"holderIdentity": null}});
        let _ = api::once(patch(&site.api(room), &site.blueprint.run, &change)).await;
    }
}

pub fn of_any_run() -> ListParams {
    ListParams::default().labels(&format!("{}={},{RUN_LABEL}", MANAGED.0, MANAGED.1))
}

pub fn is_held(lease: &Lease) -> bool {
    lease.spec.as_ref().is_some_and(|spec| spec.holder_identity.is_some())
        && lease.metadata.deletion_timestamp.is_none()
}

/// The runs whose leases are renewed within `patience`. Watching for a change needs no two
/// clocks to agree.
pub async fn live_runs(
    client: &Client,
    mut silent: Vec<Lease>,
    patience: Duration,
) -> Result<BTreeSet<String>> {
    let renewed = |lease: &Lease| lease.spec.as_ref().and_then(|spec| spec.renew_time.clone());
    let (began, mut live) = (Instant::now(), BTreeSet::new());
    silent.retain(is_held);
    while !silent.is_empty() && began.elapsed() < patience {
        sleep(Duration::from_secs(1)).await;
        for before in std::mem::take(&mut silent) {
            // Listing is the one right that a run has on other runs' leases.
            let api =
                Api::<Lease>::namespaced(client.clone(), &before.namespace().unwrap_or_default());
            let list = api::call(async || api.list(&of_any_run()).await)
                .await
                .map_err(|e| e.failure("read a run's lease"))?;
            match list.items.iter().find(|now| now.uid() == before.uid() && is_held(now)) {
                Some(now) if renewed(now) != renewed(&before) => {
                    live.extend(now.labels().get(RUN_LABEL).cloned());
                }
                Some(_) => silent.push(before),
                None => {}
            }
        }
        silent.retain(|lease| !live.contains(&lease.labels()[RUN_LABEL]));
    }
    Ok(live)
}

/// Records the run's nodes, and gives way to any live run on one of them. Recording comes first,
/// so of two runs at least one sees the other.
pub async fn claim(site: &Site, own_nodes: &[String]) -> Result<()> {
    let (own, run) = (site.api::<Lease>(Room::Meter), &site.blueprint.run);
    let change = json!({"metadata": {"annotations": {NODES: own_nodes.join(",")}}});
    api::call(async || patch(&own, run, &change).await)
        .await
        .map_err(|e| e.failure("renew the run's lease"))?;
    let everywhere = Api::<Lease>::all(site.client.clone());
    let leases = match api::call(async || everywhere.list(&of_any_run()).await).await {
        Err(error) if error.is(403) => api::call(async || own.list(&of_any_run()).await).await,
        result => result,
    };
    let mut rivals = leases.map_err(|error| error.failure("look for other runs"))?.items;
    let shared_node = |lease: &Lease| {
        let mut nodes = lease.annotations().get(NODES)?.split(',');
        nodes.find(|node| own_nodes.iter().any(|own| own == node)).map(String::from)
    };
    rivals.retain(|lease| lease.labels()[RUN_LABEL] != *run && shared_node(lease).is_some());
    let live = live_runs(&site.client, rivals.clone(), BEAT * 3).await?;
    let Some(rival) = rivals.iter().find(|lease| live.contains(&lease.labels()[RUN_LABEL])) else {
        return Ok(());
    };
    Err(Failure::measurement(format!(
        "the run {} in {} is using {}, and two runs would spoil each other's figures",
        rival.labels()[RUN_LABEL],
        rival.namespace().unwrap_or_default(),
        shared_node(rival).unwrap_or_default(),
    ))
    .remedy("wait for it to end, or choose other nodes with `cluster: node_selector:`"))
}
