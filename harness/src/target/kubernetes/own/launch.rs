//! Makes the user's objects, and waits for their pods.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::api::core::v1::{Pod, Service};
use kube::api::{DynamicObject, ListParams};
use kube::{Api, ResourceExt};
use serde_json::{Value, json};
use tokio::time::sleep;

use super::shapes::Workload;
use super::ways::Way;
use super::{Manifests, Object};
use crate::failure::{Failure, Result, Trouble};
use crate::output;
use crate::target::Door;
use crate::target::kubernetes::api;
use crate::target::kubernetes::blueprint::{RUN_LABEL, Room};
use crate::target::kubernetes::doors::pod_address;
use crate::target::kubernetes::pods::{self, POLL, node_of, workload_of};
use crate::target::kubernetes::scene::Scene;
use crate::target::kubernetes::site::{Site, as_owner, cluster_address};

/// An application may crash a few times before its database is up.
const RESTARTS: i32 = 4;
/// A controller tries again by itself when a pod is refused, or finds no node.
const RETRYING: Duration = Duration::from_secs(20);

fn is_done(workload: &Workload, pod: &Pod) -> bool {
    let phase = pod.status.as_ref().and_then(|status| status.phase.as_deref());
    if workload.is_job { phase == Some("Succeeded") } else { pods::is_ready(pod) }
}

impl Site {
    /// Gives the pods that last, all ready, and the ways in.
    pub async fn launch(
        &self,
        scene: Scene<'_>,
        own: &Manifests,
        lease: &Lease,
    ) -> Result<(Vec<Pod>, Vec<Door>), Trouble> {
        let mut services = BTreeMap::new();
        for (object, value) in scene.own_objects() {
            let made = self.make(own, object, value, lease).await?;
            if object.kind == "Service" {
                services.insert(&object.name, made.try_parse::<Service>().unwrap_or_default());
            }
        }
        let pods = self.await_workloads(scene, own).await?;
        self.check_no_strangers(scene.room(), lease).await?;
        let door = |Way { target, service, port, is_to_pod, ends }: Way| {
            let (workload, pod_port) = ends[0];
            let pod = pods
                .iter()
                .find(|pod| workload_of(pod) == workload.name)
                .expect("each workload has a pod");
            let address = if is_to_pod {
                pod_address(pod, pod_port)
            } else {
                cluster_address(&services[&service.name], port)
            };
            let host =
                if port == 80 { service.name.clone() } else { format!("{}:{port}", service.name) };
            Ok(Door { target, address: address?, host, node: node_of(pod) })
        };
        let doors = own.ways(scene.test)?.into_iter().map(door).collect::<Result<_>>()?;
        Ok((pods, doors))
    }

    async fn make(
        &self,
        own: &Manifests,
        object: &Object,
        mut value: Value,
        lease: &Lease,
    ) -> Result<DynamicObject> {
        let check = "check it with `kubectl apply --dry-run=server -f`";
        value["metadata"]["ownerReferences"] = json!([as_owner(lease)]);
        let made: DynamicObject = serde_json::from_value(value).map_err(|_| {
            object.fault("has a label or an annotation that is not text").remedy("put it in quotes")
        })?;
        let resource = &own.resources[&(object.api_version.clone(), object.kind.clone())];
        let api = Api::namespaced_with(
            self.client.clone(),
            &lease.namespace().unwrap_or_default(),
            resource,
        );
        self.create_with(&api, made, false).await.map_err(|error| {
            let failure = error.failure(&format!("make the {} {}", object.kind, object.name));
            if error.is(400) || error.is(422) {
                object.fault(&format!("is not valid: {error}")).remedy(check)
            } else if error.is_permission() {
                failure.remedy("you need `create` and `get` on each kind in the manifests")
            } else {
                failure
            }
        })
    }

    async fn await_workloads(&self, scene: Scene<'_>, own: &Manifests) -> Result<Vec<Pod>> {
        let (room, began, longest) = (scene.room(), Instant::now(), own.settings.ready_timeout.0);
        let of_trial = self.of_trial(scene.number);
        let mut last_change = (0, began);
        loop {
            let list = api::call(async || self.api::<Pod>(room).list(&of_trial).await).await;
            let mut all = list.map_err(|error| error.failure("list the run's pods"))?.items;
            all.retain(|pod| pod.metadata.deletion_timestamp.is_none());
            let of = |workload: &Workload| {
                all.iter().filter(|pod| workload_of(pod) == workload.name).collect::<Vec<_>>()
            };
            let done = |workload: &Workload| {
                of(workload).into_iter().filter(|pod| is_done(workload, pod)).collect::<Vec<_>>()
            };
            let waiting: Vec<&Workload> =
                own.workloads.iter().filter(|w| done(w).len() < w.replicas).collect();
            if waiting.is_empty() {
                return Ok(own.lasting().flat_map(done).cloned().collect());
            }
            let late: Vec<&Pod> = waiting
                .iter()
                .flat_map(|w| of(w).into_iter().filter(|pod| !is_done(w, pod)))
                .collect();
            let state = all.len() + all.iter().filter(|pod| pods::is_ready(pod)).count();
            if state != last_change.0 {
                last_change = (state, Instant::now());
            }
            let is_over = began.elapsed() > longest;
            let mut failure =
                late.iter().find_map(|pod| pods::stuck(pod, if is_over { 0 } else { RESTARTS }));
            if failure.is_none() && (is_over || last_change.1.elapsed() > RETRYING) {
                // A volume may still be on its way.
                let unplaced = late.iter().filter_map(|pod| pods::unschedulable(pod));
                failure = unplaced.into_iter().find(|failure| is_over || !failure.message.contains("Volume")).map(|failure| {
                    failure.remedy("give the workload more nodes, with `nodes` under `workload`, or lower its requests")
                });
                let podless = waiting.iter().filter(|w| of(w).len() == done(w).len());
                failure = failure.or(self.refused(room, podless.copied()).await);
            }
            match (failure, late.first()) {
                (Some(failure), _) => return Err(failure),
                (None, Some(pod)) if is_over => {
                    return Err(self.never_ready(room, pod, longest).await.remedy(LOOK));
                }
                (None, None) if is_over => {
                    let (name, time) = (&waiting[0].name, output::time(longest));
                    return Err(Failure::measurement(format!(
                        "{name} did not get its pods in {time}"
                    ))
                    .remedy(LOOK));
                }
                _ => sleep(POLL + began.elapsed() / 50).await,
            }
        }
    }

    /// Why one of these workloads' controllers cannot make a pod, if it has said.
    async fn refused(
        &self,
        room: Room,
        mut workloads: impl Iterator<Item = &Workload>,
    ) -> Option<Failure> {
        let mut events = self.events(room, "reason=FailedCreate").await;
        events.sort_by_key(|event| std::cmp::Reverse(event.last_timestamp.clone()));
        workloads.find_map(|Workload { name, .. }| {
            let event = events.iter().find(|event| {
                event.involved_object.name.as_ref().is_some_and(|own| own.starts_with(name))
            })?;
            Some(
                Failure::measurement(format!(
                    "{name} cannot make its pods: {}",
                    event.message.as_ref()?
                ))
                .remedy(
                    "change the manifests, or meet the policy with `cluster: namespace_labels:`",
                ),
            )
        })
    }

    /// Refuses pods that something else has made for the workload, since no figure would hold them.
    pub async fn check_no_strangers(&self, room: Room, lease: &Lease) -> Result<()> {
        let others = ListParams::default().labels(&format!("!{RUN_LABEL}"));
        let list = api::call(async || self.api::<Pod>(room).list(&others).await).await;
        let pods = list.map_err(|error| error.failure("list the namespace's pods"))?;
        match pods.iter().find(|pod| pod.creation_timestamp() >= lease.creation_timestamp()) {
            None => Ok(()),
            Some(pod) => Err(Failure::measurement(format!(
                "the pod {} came with the workload but is not in its manifests, so it cannot be measured",
                pod.name_any()
            ))
            .remedy("run what an operator manages outside the arms' namespaces, and `skip` it")),
        }
    }
}

const LOOK: &str = "rerun with --keep and describe it, or raise `ready_timeout` under `workload`";
