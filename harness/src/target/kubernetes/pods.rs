//! Waits for pods, and says in the cluster's words why one will not start.

use std::time::{Duration, Instant};

use k8s_openapi::api::core::v1::{ContainerStatus, Event, Pod};
use kube::ResourceExt;
use kube::api::ListParams;
use tokio::time::sleep;

use super::api;
use super::blueprint::{CONTAINERS_ANNOTATION, RUN_LABEL, Room, WORKLOAD_LABEL};
use super::site::Site;
use crate::failure::{Failure, Result, Trouble};
use crate::output;

pub const LONGEST_START: Duration = Duration::from_mins(3);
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

pub fn workload_of(pod: &Pod) -> &str {
    pod.labels().get(WORKLOAD_LABEL).map_or("", String::as_str)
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

/// Why a pod will not come up, if that is already plain. A container that has been restarted
/// `restarts` times is not waited for.
pub fn stuck(pod: &Pod, restarts: i32) -> Option<Failure> {
    statuses(pod).find_map(|status| stuck_container(pod, status, restarts))
}

fn stuck_container(pod: &Pod, status: &ContainerStatus, restarts: i32) -> Option<Failure> {
    let is_users = pod.annotations().contains_key(CONTAINERS_ANNOTATION);
    let place = format!("{} in the pod {}", status.name, pod.name_any());
    let waiting = status.state.as_ref().and_then(|state| state.waiting.clone()).unwrap_or_default();
    let (reason, message) =
        (waiting.reason.unwrap_or_default(), waiting.message.unwrap_or_default());
    let is_foreign = |words: &str| {
        let signs = ["exec format error", "no match for platform", "no matching manifest"];
        signs.iter().any(|sign| words.contains(sign))
    };
    if reason.contains("Image") && !is_foreign(&message) {
        let how = if is_users {
            "check that the nodes can reach it"
        } else {
            "put it on the cluster with `meshcost image --archive` or `--push`, and name it with --image"
        };
        let cause =
            format!("cannot pull the image {} for {place}: {reason}: {message}", status.image);
        return Some(
            Failure::measurement(cause)
                .remedy(format!("{how}; a private registry needs `cluster: pull_secrets:`")),
        );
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
    if words.contains("cannot run iperf3") {
        Some(Failure::measurement(format!("the image {} has no iperf3", status.image)).remedy(
            "build it with `meshcost image --iperf3`, or name one that has it with --iperf3-image",
        ))
    } else if !is_users && is_foreign(&words) {
        let cause = format!(
            "the image is built for another architecture than that of {}: {words}",
            node_of(pod)
        );
        Some(
            Failure::measurement(cause)
                .remedy("add one with `meshcost image --push REF --binary PLATFORM=PATH`"),
        )
    } else if !is_users
        && (words.contains("unexpected argument") || words.contains("unrecognized subcommand"))
    {
        Some(
            Failure::measurement(format!("the image is the wrong version: {place}: {words}"))
                .remedy(rebuild),
        )
    } else {
        let is_final = reason.starts_with("CreateContainer")
            || (end.is_some() && status.restart_count >= restarts);
        is_final.then(|| {
            Failure::measurement(format!("{place} does not start: {words}"))
                .remedy("rerun with --keep, and read its log")
        })
    }
}

pub fn unschedulable(pod: &Pod) -> Option<Failure> {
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
            // A proxy may fail once while its control plane learns of the pod.
            if let Some(failure) = waiting.iter().find_map(|pod| stuck(pod, 1)) {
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
                return Err(self.never_ready(room, first, LONGEST_START).await.into());
            }
            sleep(POLL + began.elapsed() / 50).await;
        }
    }

    /// The events of a room that match a field selector.
    pub async fn events(&self, room: Room, fields: &str) -> Vec<Event> {
        let list =
            api::once(self.api::<Event>(room).list(&ListParams::default().fields(fields))).await;
        list.map(|list| list.items).unwrap_or_default()
    }

    pub async fn never_ready(&self, room: Room, pod: &Pod, time: Duration) -> Failure {
        let events = self
            .events(room, &format!("involvedObject.uid={}", pod.uid().unwrap_or_default()))
            .await;
        let last = events.into_iter().max_by_key(|event| {
            (event.type_.as_deref() == Some("Warning"), event.last_timestamp.clone())
        });
        let words =
            last.and_then(|event| event.message).unwrap_or_else(|| "it has no events".into());
        Failure::measurement(format!("the pod {} was not ready in {}: {words}", pod.name_any(), output::time(time)))
            .remedy("rerun with --keep, and describe it; `meshcost doctor` prints the network policy that a mesh needs")
    }
}
