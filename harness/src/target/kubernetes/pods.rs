//! Waits for pods, and says in the cluster's words why one will not start.

use std::time::{Duration, Instant};

use k8s_openapi::api::core::v1::{ContainerStatus, Event, Pod};
use kube::ResourceExt;
use kube::api::ListParams;
use tokio::time::sleep;

use super::api;
use super::blueprint::{RUN_LABEL, Room};
use super::site::Site;
use crate::failure::{Failure, Result, Trouble};

const LONGEST_START: Duration = Duration::from_mins(3);
/// Time for the previous trial's pods to free their place.
const LONGEST_UNSCHEDULED: Duration = Duration::from_secs(12);
pub const POLL: Duration = Duration::from_millis(100);

pub fn statuses(pod: &Pod) -> impl Iterator<Item = &ContainerStatus> {
    let lists = pod.status.iter().flat_map(|s| [&s.init_container_statuses, &s.container_statuses]);
    lists.flatten().flatten()
}

pub fn node_of(pod: &Pod) -> String {
    pod.spec.as_ref().and_then(|spec| spec.node_name.clone()).unwrap_or_default()
}

pub fn is_ready(pod: &Pod) -> bool {
    let mut conditions = pod.status.iter().flat_map(|status| status.conditions.iter().flatten());
    conditions.any(|condition| condition.type_ == "Ready" && condition.status == "True")
}

/// Says how a pod was lost, if it is not among these or is on its way out.
pub fn loss(pods: &[Pod], name: &str) -> Option<String> {
    let pod = pods.iter().find(|pod| pod.name_any() == name);
    let status = pod.and_then(|pod| pod.status.clone()).unwrap_or_default();
    if matches!(status.phase.as_deref(), Some("Failed" | "Succeeded")) && status.message.is_some() {
        return Some(format!("the pod {name} was ended: {}", status.message.unwrap_or_default()));
    }
    let is_over = |pod: &Pod| {
        pod.metadata.deletion_timestamp.is_some() || status.phase.as_deref() == Some("Failed")
    };
    pod.is_none_or(is_over).then(|| format!("the pod {name} was evicted or deleted"))
}

/// Why a container will not come up, if that is already plain.
fn stuck(pod: &Pod, status: &ContainerStatus) -> Option<Failure> {
    let place = format!("{} in the pod {}", status.name, pod.name_any());
    let waiting = status.state.as_ref().and_then(|state| state.waiting.clone()).unwrap_or_default();
    let (reason, message) =
        (waiting.reason.unwrap_or_default(), waiting.message.unwrap_or_default());
    let is_foreign = |words: &str| {
        let signs = ["exec format error", "no match for platform", "no matching manifest"];
        signs.iter().any(|sign| words.contains(sign))
    };
    if reason.contains("Image") && !is_foreign(&message) {
        return Some(Failure::measurement(format!("cannot pull the image {} for {place}: {reason}: {message}", status.image)).remedy(
            "put it on the cluster with `meshcost image --archive` or `--push`, and name it with --image; \
             a private registry needs `cluster: pull_secrets:`",
        ));
    }
    let ends = [&status.state, &status.last_state]
        .into_iter()
        .flatten()
        .filter_map(|state| state.terminated.as_ref());
    let end = ends.into_iter().find(|end| end.exit_code != 0);
    let words = end.map_or(message, |end| {
        let (reason, log) =
            (end.reason.as_deref().unwrap_or_default(), end.message.as_deref().unwrap_or_default());
        format!("{reason}, exit code {}: {}", end.exit_code, log.trim())
    });
    let rebuild = "build the image with this meshcost, under a new tag";
    if is_foreign(&words) {
        let cause = format!(
            "the image is built for another architecture than that of {}: {words}",
            node_of(pod)
        );
        Some(
            Failure::measurement(cause)
                .remedy("add one with `meshcost image --push REF --binary PLATFORM=PATH`"),
        )
    } else if words.contains("unexpected argument") || words.contains("unrecognized subcommand") {
        Some(
            Failure::measurement(format!("the image is the wrong version: {place}: {words}"))
                .remedy(rebuild),
        )
    } else {
        // A proxy may fail once while its control plane learns of the pod.
        let is_final =
            reason.starts_with("CreateContainer") || (end.is_some() && status.restart_count > 0);
        is_final.then(|| {
            Failure::measurement(format!("{place} does not start: {words}"))
                .remedy("rerun with --keep, and read its log")
        })
    }
}

fn unschedulable(pod: &Pod) -> Option<Failure> {
    let mut conditions = pod.status.iter().flat_map(|status| status.conditions.iter().flatten());
    let message =
        conditions.find(|c| c.type_ == "PodScheduled" && c.status == "False")?.message.as_ref()?;
    let failure =
        Failure::measurement(format!("the pod {} cannot be placed: {message}", pod.name_any()));
    Some(
        failure
            .remedy("lower `requests`, or set `node_selector`, under `cluster:` in the scenario"),
    )
}

impl Site {
    /// The run's pods in a room.
    pub async fn pods(&self, room: Room) -> Result<Vec<Pod>> {
        let own = ListParams::default().labels(&format!("{RUN_LABEL}={}", self.blueprint.run));
        let list = api::call(async || self.api::<Pod>(room).list(&own).await).await;
        Ok(list.map_err(|error| error.failure("list the run's pods"))?.items)
    }

    /// Waits until the pods of these names are ready, and gives them in that order.
    pub async fn await_ready(&self, room: Room, names: &[String]) -> Result<Vec<Pod>, Trouble> {
        let began = Instant::now();
        loop {
            let all = self.pods(room).await?;
            if let Some(loss) = names.iter().find_map(|name| loss(&all, name)) {
                return Err(Trouble::void(loss));
            }
            let pods: Vec<&Pod> = names
                .iter()
                .filter_map(|name| all.iter().find(|pod| pod.name_any() == *name))
                .collect();
            let waiting: Vec<&&Pod> = pods.iter().filter(|pod| !is_ready(pod)).collect();
            let Some(first) = waiting.first() else {
                return Ok(pods.into_iter().cloned().collect());
            };
            if let Some(failure) =
                waiting.iter().find_map(|pod| statuses(pod).find_map(|s| stuck(pod, s)))
            {
                return Err(failure.into());
            }
            if let Some(failure) = waiting
                .iter()
                .find_map(|pod| unschedulable(pod))
                .filter(|_| began.elapsed() > LONGEST_UNSCHEDULED)
            {
                return Err(Trouble::Void(failure));
            }
            if began.elapsed() > LONGEST_START {
                return Err(self.never_ready(room, &first.name_any()).await.into());
            }
            sleep(POLL + began.elapsed() / 50).await;
        }
    }

    async fn never_ready(&self, room: Room, name: &str) -> Failure {
        let about = ListParams::default().fields(&format!("involvedObject.name={name}"));
        let events = api::once(self.api::<Event>(room).list(&about))
            .await
            .map(|list| list.items)
            .unwrap_or_default();
        let last = events.into_iter().max_by_key(|event| {
            (event.type_.as_deref() == Some("Warning"), event.last_timestamp.clone())
        });
        let words =
            last.and_then(|event| event.message).unwrap_or_else(|| "it has no events".into());
        Failure::measurement(format!("the pod {name} was not ready in 3 minutes: {words}"))
            .remedy("rerun with --keep, and describe it; `meshcost doctor` prints the network policy that a mesh needs")
    }
}
