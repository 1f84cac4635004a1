//! What a pod's containers are, for the record and for the meter.

use k8s_openapi::api::core::v1::{self as core, Pod};
use kube::ResourceExt;
use meshcost_core::profile::{Profile, SharedProxy};
use meshcost_core::quantity::{Bytes, Cpu};
use meshcost_core::record::{Container, Role};

use super::blueprint::{CONTAINERS_ANNOTATION, WORKLOAD_LABEL};
use super::pods::{node_of, statuses};

/// A container as it was when its trial began.
pub struct Found {
    pub record: Container,
    pub namespace: String,
    /// As its runtime knows it.
    pub id: String,
    pub restarts: i32,
}

/// Those that run for as long as the pod does: a native sidecar is an init container.
pub fn lasting(pod: &Pod) -> impl Iterator<Item = &core::Container> {
    pod.spec.iter().flat_map(|spec| {
        let native = spec
            .init_containers
            .iter()
            .flatten()
            .filter(|c| c.restart_policy.as_deref() == Some("Always"));
        spec.containers.iter().chain(native)
    })
}

/// Whether admission added a container to one of the run's pods.
fn is_added(pod: &Pod, container: &str) -> bool {
    let own = pod.annotations().get(CONTAINERS_ANNOTATION).or(pod.labels().get(WORKLOAD_LABEL));
    own.is_some_and(|own| own.split(',').all(|name| name != container))
}

/// The first such container.
pub fn stranger(pod: &Pod) -> Option<&str> {
    lasting(pod).map(|container| container.name.as_str()).find(|name| is_added(pod, name))
}

/// Those of a proxy that has a pod of its own. Its image's tag stands for its version.
pub fn of_shared(pod: &Pod, proxy: &SharedProxy) -> Vec<Found> {
    let mut all = of(pod, Role::Control, None);
    for (Found { record, .. }, container) in all.iter_mut().zip(lasting(pod)) {
        let image =
            container.image.as_ref().and_then(|image| image.parse::<oci_client::Reference>().ok());
        (record.role, record.shared, record.workload) = (Role::Proxy, true, proxy.name.clone());
        record.version = image.and_then(|image| image.tag().map(String::from));
        record.workers = workers(&proxy.workers_env, container);
    }
    all
}

/// The pod's own containers have `role`. Whatever a mesh added beside them is that mesh's cost.
pub fn of(pod: &Pod, role: Role, mesh: Option<&Profile>) -> Vec<Found> {
    let own = pod.labels().get(WORKLOAD_LABEL).filter(|_| role != Role::Control);
    let found = |container: &core::Container| {
        let status =
            statuses(pod).find(|status| status.name == container.name).cloned().unwrap_or_default();
        let is_added =
            matches!(role, Role::App | Role::Generator) && is_added(pod, &container.name);
        let sidecar = mesh
            .and_then(|mesh| mesh.sidecar.as_ref())
            .filter(|sidecar| sidecar.container == container.name);
        let resources = container.resources.clone().unwrap_or_default();
        let (requests, limits) =
            (resources.requests.unwrap_or_default(), resources.limits.unwrap_or_default());
        let record = Container {
            role: if is_added { Role::Proxy } else { role },
            workload: own.map_or("the control plane", String::as_str).into(),
            pod: pod.name_any(),
            name: container.name.clone(),
            node: node_of(pod),
            image: container.image.clone(),
            image_digest: status
                .image_id
                .rsplit('@')
                .next()
                .filter(|id| !id.is_empty())
                .map(String::from),
            version: sidecar.and_then(|sidecar| {
                pod.annotations().get(sidecar.version_annotation.as_ref()?).cloned()
            }),
            workers: sidecar.and_then(|sidecar| workers(&sidecar.workers_env, container)),
            cpu_request_mcpu: requests.get("cpu").map_or(Some(0.0), |amount| millicores(&amount.0)),
            memory_request_bytes: requests.get("memory").map_or(Some(0), |amount| bytes(&amount.0)),
            cpu_limit_mcpu: limits.get("cpu").and_then(|amount| millicores(&amount.0)),
            memory_limit_bytes: limits.get("memory").and_then(|amount| bytes(&amount.0)),
            restarted: None,
            shared: false,
        };
        let id = status
            .container_id
            .unwrap_or_default()
            .rsplit('/')
            .next()
            .unwrap_or_default()
            .to_owned();
        Found {
            record,
            namespace: pod.namespace().unwrap_or_default(),
            id,
            restarts: status.restart_count,
        }
    };
    lasting(pod).map(found).collect()
}

pub fn millicores(quantity: &str) -> Option<f64> {
    Some(quantity.parse::<Cpu>().ok()?.millicores)
}

pub fn bytes(quantity: &str) -> Option<u64> {
    Some(quantity.parse::<Bytes>().ok()?.0)
}

fn workers(variables: &[String], container: &core::Container) -> Option<u32> {
    let value = |name: &String| {
        container.env.iter().flatten().find(|set| set.name == *name)?.value.as_ref()?.parse().ok()
    };
    variables.iter().find_map(value)
}

impl Found {
    /// Why it has stopped since, if it has.
    pub fn restart(&self, pods: &[Pod]) -> Option<String> {
        let pod = pods.iter().find(|pod| pod.name_any() == self.record.pod)?;
        let status = statuses(pod).find(|status| status.name == self.record.name)?;
        let is_running = status.state.as_ref().is_some_and(|state| state.running.is_some());
        let mut states = [&status.state, &status.last_state].into_iter().flatten();
        let reason = states.find_map(|state| state.terminated.as_ref()?.reason.clone());
        (status.restart_count > self.restarts || !is_running)
            .then(|| reason.unwrap_or_else(|| "cause unknown".into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_a_native_sidecar_in_a_pod_that_linkerd_injected() {
        let pod =
            serde_json::from_str(include_str!("../../../tests/fixtures/linkerd-pod.json")).unwrap();
        let [app, proxy] = &of(&pod, Role::App, Profile::built_in("linkerd").as_ref())[..] else {
            panic!("linkerd-init has ended, and is not counted");
        };
        assert_eq!((app.record.role, app.record.cpu_request_mcpu), (Role::App, Some(100.0)));
        assert_eq!((proxy.record.role, proxy.record.workers), (Role::Proxy, Some(1)));
        assert_eq!(proxy.record.version.as_deref(), Some("edge-26.8.3-src"));
        assert_eq!((proxy.id.len(), stranger(&pod)), (64, Some("linkerd-proxy")));
    }
}
