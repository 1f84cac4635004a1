//! The parts of the user's workloads and Services that meshcost must understand.

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use meshcost_core::profile::Labels;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Object;
use crate::failure::Result;

#[derive(Clone)]
pub struct Workload {
    pub name: String,
    /// For a Job, the pods that must succeed.
    pub replicas: usize,
    pub is_job: bool,
    pub labels: Labels,
    pub containers: Vec<Container>,
}

#[derive(Clone, Deserialize)]
pub struct Container {
    pub name: String,
    ports: Option<Vec<ContainerPort>>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
struct ContainerPort {
    name: Option<String>,
    container_port: u16,
}

#[derive(Clone)]
pub struct ServiceShape {
    pub name: String,
    pub is_headless: bool,
    pub selector: Labels,
    /// Those of TCP.
    pub ports: Vec<ServicePort>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ServicePort {
    pub name: Option<String>,
    pub port: u16,
    protocol: Option<String>,
    target_port: Option<IntOrString>,
}

/// Where an object that runs pods has their `metadata` and `spec`, as a JSON pointer.
pub fn template_pointer(object: &Object) -> Option<&'static str> {
    match (object.api_version.as_str(), object.kind.as_str()) {
        ("v1", "Pod") => Some(""),
        ("apps/v1", "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet")
        | ("v1", "ReplicationController")
        | ("batch/v1", "Job") => Some("/spec/template"),
        _ => None,
    }
}

fn field<T: DeserializeOwned>(object: &Object, pointer: &str) -> Result<Option<T>> {
    Option::deserialize(object.value.pointer(pointer).unwrap_or(&Value::Null)).map_err(|error| {
        object
            .fault(&format!("has a wrong `{}`: {error}", pointer[1..].replace('/', ".")))
            .remedy("check it with `kubectl apply --dry-run=server -f`")
    })
}

impl Workload {
    /// A `DaemonSet` has a pod on each of `nodes`.
    pub fn of(object: &Object, nodes: usize) -> Result<Option<Self>> {
        let Some(template) = template_pointer(object) else { return Ok(None) };
        let list = |key: &str| field::<Vec<Container>>(object, &format!("{template}/spec/{key}"));
        let Some(containers) = list("containers")?.filter(|containers| !containers.is_empty())
        else {
            return Err(object.fault("has no containers").remedy("check its indentation"));
        };
        let is_job = object.kind == "Job";
        let count = field(object, if is_job { "/spec/completions" } else { "/spec/replicas" })?;
        Ok(Some(Self {
            name: object.name.clone(),
            replicas: if object.kind == "DaemonSet" { nodes } else { count.unwrap_or(1) },
            is_job,
            labels: field(object, &format!("{template}/metadata/labels"))?.unwrap_or_default(),
            containers: [containers, list("initContainers")?.unwrap_or_default()].concat(),
        }))
    }

    /// The port of its pods to which a Service's port leads, if it leads to them.
    pub fn behind(&self, service: &ServiceShape, port: &ServicePort) -> Option<u16> {
        let is_selected =
            service.selector.iter().all(|(key, value)| self.labels.get(key) == Some(value));
        let mut own = self.containers.iter().flat_map(|container| container.ports.iter().flatten());
        match &port.target_port {
            _ if service.selector.is_empty() || !is_selected => None,
            None => Some(port.port),
            Some(IntOrString::Int(number)) => (*number).try_into().ok(),
            Some(IntOrString::String(name)) => {
                own.find(|own| own.name.as_ref() == Some(name)).map(|own| own.container_port)
            }
        }
    }
}

impl ServiceShape {
    pub fn of(object: &Object) -> Result<Option<Self>> {
        if (object.api_version.as_str(), object.kind.as_str()) != ("v1", "Service") {
            return Ok(None);
        }
        let mut ports: Vec<ServicePort> = field(object, "/spec/ports")?.unwrap_or_default();
        ports.retain(|port| port.protocol.as_deref().is_none_or(|protocol| protocol == "TCP"));
        Ok(Some(Self {
            name: object.name.clone(),
            is_headless: object.value["spec"]["clusterIP"] == "None",
            selector: field(object, "/spec/selector")?.unwrap_or_default(),
            ports,
        }))
    }
}
