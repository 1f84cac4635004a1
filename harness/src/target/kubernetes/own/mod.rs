//! The user's own workload: its manifests, read and checked before anything is made.

mod adapt;
mod launch;
mod objects;
mod shapes;
mod ways;

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use kube::Client;
use kube::api::{ApiResource, GroupVersionKind, TypeMeta};
use kube::discovery::{Scope, pinned_kind};
use meshcost_core::input::suggestion;
use meshcost_core::scenario::{ClusterScoped, FixedNamespace, OwnWorkload, Scenario};

pub use self::objects::Object;
use self::shapes::{ServiceShape, Workload};
use super::api;
use crate::failure::{Failure, Result};
use crate::files;
use crate::target::apps::GENERATOR;

/// Known without a cluster. The cluster is asked about all other kinds.
const CLUSTER_KINDS: [&str; 10] = [
    "APIService",
    "ClusterRole",
    "ClusterRoleBinding",
    "CustomResourceDefinition",
    "MutatingWebhookConfiguration",
    "Namespace",
    "PersistentVolume",
    "PriorityClass",
    "StorageClass",
    "ValidatingWebhookConfiguration",
];

#[derive(Clone)]
pub struct Manifests {
    settings: OwnWorkload,
    objects: Vec<Object>,
    workloads: Vec<Workload>,
    services: Vec<ServiceShape>,
    /// Those that the objects name, for which each arm's stands in.
    namespaces: BTreeSet<String>,
    /// By version and kind, once the cluster has been asked.
    resources: BTreeMap<(String, String), ApiResource>,
}

/// Why an object would do harm, or spoil the figures, if it were copied into each arm.
fn objection(object: &Object) -> Option<&'static str> {
    let mut parents = object.value["spec"]["parentRefs"].as_array().into_iter().flatten();
    match object.kind.as_str() {
        "Ingress" | "Gateway" | "Route" | "IngressRoute" => Some("could take real traffic"),
        _ if parents.any(|parent| parent["kind"] != "Service") => Some("could take real traffic"),
        "HorizontalPodAutoscaler" | "ScaledObject" => Some("would change the pods during a trial"),
        "CronJob" => Some("would start pods during some trials only"),
        _ => None,
    }
}

fn cluster_scoped(object: &Object) -> Failure {
    object.fault("belongs to no namespace").remedy(
        "apply it yourself if the workload needs it, and set `cluster_scoped: skip` under `workload`",
    )
}

/// Whether an object is deployed.
fn is_kept(object: &Object, settings: &OwnWorkload) -> Result<bool> {
    let replaces = settings.fixed_namespace == FixedNamespace::Replace;
    if settings.skip.iter().any(|rule| object.is_named(rule))
        || (replaces && object.kind == "Namespace")
    {
        Ok(false)
    } else if CLUSTER_KINDS.contains(&object.kind.as_str()) {
        if settings.cluster_scoped == ClusterScoped::Skip {
            Ok(false)
        } else {
            Err(cluster_scoped(object))
        }
    } else if let Some(objection) = objection(object) {
        Err(object
            .fault(objection)
            .remedy(format!("leave it out with `skip: [{}]` under `workload`", object.kind)))
    } else if let Some(namespace) = object.namespace().filter(|_| !replaces) {
        Err(object.fault(&format!("names the namespace `{namespace}`")).remedy(
            "remove that, or set `fixed_namespace: replace` under `workload` to put it in each arm's",
        ))
    } else {
        Ok(true)
    }
}

impl Manifests {
    pub fn read(scenario: &Scenario, home: &Path) -> Result<Option<Self>> {
        let Some(settings) = scenario.workload.own.clone() else { return Ok(None) };
        let all = objects::read(settings.manifests.iter().map(|path| home.join(path)))?;
        if let Some(rule) =
            settings.skip.iter().find(|rule| !all.iter().any(|object| object.is_named(rule)))
        {
            return Err(Failure::input(format!("`workload.skip`: the manifests have no `{rule}`"))
                .remedy("write KIND or KIND/NAME"));
        }
        let (mut objects, mut workloads, mut services) =
            (Vec::<Object>::new(), Vec::new(), Vec::new());
        for object in all {
            if !is_kept(&object, &settings)? {
                continue;
            }
            if let Some(twin) =
                objects.iter().find(|o| (&o.kind, &o.name) == (&object.kind, &object.name))
            {
                return Err(object
                    .fault(&format!("is in {} already", twin.file))
                    .remedy("keep one"));
            }
            workloads.extend(Workload::of(&object, settings.nodes)?);
            services.extend(ServiceShape::of(&object)?);
            objects.push(object);
        }
        let namespaces = objects.iter().filter_map(Object::namespace).map(String::from).collect();
        let manifests =
            Self { settings, objects, workloads, services, namespaces, resources: BTreeMap::new() };
        manifests.check_names()?;
        for test in scenario.tests.iter().filter(|test| test.streams().is_none()) {
            manifests.ways(test)?;
        }
        Ok(Some(manifests))
    }

    /// Those whose pods last through a trial.
    fn lasting(&self) -> impl Iterator<Item = &Workload> {
        self.workloads.iter().filter(|workload| !workload.is_job && workload.replicas > 0)
    }

    fn check_names(&self) -> Result<()> {
        let names: Vec<&str> = self.lasting().map(|workload| workload.name.as_str()).collect();
        let mut every = self.workloads.iter().map(|workload| workload.name.as_str()).enumerate();
        let is_taken = |(place, name): &(usize, &str)| {
            [GENERATOR, "injector"].contains(name)
                || self.workloads[..*place].iter().any(|w| w.name == *name)
        };
        if names.is_empty() {
            Err(Failure::input(format!(
                "{}: nothing here runs a pod",
                self.settings.manifests.join(", ")
            ))
            .remedy("give a Deployment, a StatefulSet, a DaemonSet or a Pod"))
        } else if let Some((_, name)) = every.find(is_taken) {
            Err(Failure::input(format!(
                "the name `{name}` is that of another workload, yours or meshcost's"
            ))
            .remedy("rename it, since the report goes by these names"))
        } else if let Some(name) =
            self.settings.idle.iter().find(|name| !names.contains(&name.as_str()))
        {
            Err(Failure::input(format!("`workload.idle`: the manifests have no workload `{name}`"))
                .remedy(suggestion(name, &names)))
        } else {
            Ok(())
        }
    }

    /// Secrets are left out, since a short one could be guessed from it.
    pub fn digest(&self) -> String {
        let plain = self.objects.iter().filter(|object| !object.is_secret());
        files::sha256(plain.map(|object| object.value.to_string()).collect::<String>())
    }

    /// Asks the cluster about each kind, and changes nothing there.
    pub async fn discover(&mut self, client: &Client) -> Result<()> {
        let mut kept = Vec::new();
        for object in std::mem::take(&mut self.objects) {
            if let Entry::Vacant(entry) =
                self.resources.entry((object.api_version.clone(), object.kind.clone()))
            {
                match resource_of(&object, client).await? {
                    Some(resource) => entry.insert(resource),
                    None if self.settings.cluster_scoped == ClusterScoped::Skip => continue,
                    None => return Err(cluster_scoped(&object)),
                };
            }
            kept.push(object);
        }
        self.objects = kept;
        Ok(())
    }
}

/// None if objects of its kind belong to no namespace.
async fn resource_of(object: &Object, client: &Client) -> Result<Option<ApiResource>> {
    let unknown = || {
        object
            .fault(&format!("is of a kind that the cluster's {} lacks", object.api_version))
            .remedy("install its definition, or leave it out with `skip` under `workload`")
    };
    let types = TypeMeta { api_version: object.api_version.clone(), kind: object.kind.clone() };
    let kind = GroupVersionKind::try_from(&types).map_err(|_| unknown())?;
    let found = api::call(async || match pinned_kind(client, &kind).await {
        Err(kube::Error::Discovery(_)) => Ok(None),
        result => result.map(Some),
    });
    match found.await {
        Ok(Some((resource, abilities))) => {
            Ok((abilities.scope == Scope::Namespaced).then_some(resource))
        }
        Err(error) if !error.is(404) => Err(error.failure("ask about the manifests' kinds")),
        _ => Err(unknown()),
    }
}
