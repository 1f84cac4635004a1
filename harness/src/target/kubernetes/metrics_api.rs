//! `metrics.k8s.io`, the source of usage where the meter may not mount the node's cgroups.

use std::collections::BTreeSet;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::api::{ApiResource, GroupVersionKind, ListParams, ObjectMeta};
use kube::core::Request;
use kube::{Client, Resource};
use meshcost_core::quantity::Span;
use serde::Deserialize;

use super::api;
use super::containers::{self, Found};
use crate::target::Average;

pub const NAME: &str = "metrics.k8s.io";

#[derive(Deserialize)]
struct List {
    items: Vec<PodMetrics>,
}

#[derive(Deserialize)]
struct PodMetrics {
    metadata: ObjectMeta,
    timestamp: Time,
    window: Span,
    containers: Vec<ContainerMetrics>,
}

#[derive(Deserialize)]
struct ContainerMetrics {
    name: String,
    usage: meshcost_core::profile::Labels,
}

fn request(namespace: &str) -> hyper::Request<Vec<u8>> {
    let kind = ApiResource::from_gvk_with_plural(
        &GroupVersionKind::gvk(NAME, "v1beta1", "PodMetrics"),
        "pods",
    );
    let path = kube::api::DynamicObject::url_path(&kind, Some(namespace));
    Request::new(path).list(&ListParams::default()).expect("a namespace's name fits in a path")
}

pub async fn check(client: &Client, namespace: &str) -> Result<(), api::Error> {
    api::once(client.request::<List>(request(namespace))).await.map(|_| ())
}

/// The latest average of each container. One that cannot be had now is none.
pub async fn latest(client: &Client, containers: &[Found]) -> Vec<Option<Average>> {
    let mut pods = Vec::new();
    for namespace in containers.iter().map(|found| &found.namespace).collect::<BTreeSet<_>>() {
        // The generator's heartbeat is waiting, so this may not take long.
        let list = tokio::time::timeout(
            std::time::Duration::from_secs(3),
            client.request::<List>(request(namespace)),
        );
        pods.extend(list.await.into_iter().flatten().flat_map(|list| list.items));
    }
    let average = |found: &Found| {
        let is_it = |pod: &&PodMetrics| {
            (pod.metadata.namespace.as_ref(), pod.metadata.name.as_ref())
                == (Some(&found.namespace), Some(&found.record.pod))
        };
        let pod = pods.iter().find(is_it)?;
        let usage =
            &pod.containers.iter().find(|container| container.name == found.record.name)?.usage;
        Some(Average {
            end: pod.timestamp.0.into(),
            window: pod.window.0,
            cpu_mcpu: containers::millicores(usage.get("cpu")?)?,
            memory_bytes: containers::bytes(usage.get("memory")?)?,
        })
    };
    containers.iter().map(average).collect()
}
