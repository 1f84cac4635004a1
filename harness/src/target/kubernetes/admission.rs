//! What admission makes of our pods: whether it lets them in, and whether it meshes them.

use std::time::{Duration, Instant};

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use meshcost_core::profile::Profile;
use meshcost_core::scenario::Client;
use tokio::time::sleep;

use super::api;
use super::blueprint::Room;
use super::containers::{lasting, stranger};
use super::pods::workload_of;
use super::site::{CATCHING_UP, Site};
use crate::failure::{Failure, Result};
use crate::target::apps::GENERATOR;

impl Site {
    /// Makes a pod, or with `dry_run` only sees what admission would make of it.
    pub async fn admit(&self, room: Room, pod: &Pod, dry_run: bool) -> Result<Pod> {
        let admitted = self.create_with(&self.api(room), pod.clone(), dry_run).await;
        admitted.map_err(|error| self.refusal(room, pod, &error))
    }

    fn refusal(&self, room: Room, pod: &Pod, error: &api::Error) -> Failure {
        let namespace = self.blueprint.namespace_name(room);
        let failure = error.failure(&format!("start the {} in {namespace}", workload_of(pod)));
        let words = error.to_string();
        let level = "pod-security.kubernetes.io/enforce";
        let key = if room == Room::Meter { "meter_namespace_labels" } else { "namespace_labels" };
        if failure.remedy.is_some() {
            failure
        } else if words.contains("violates PodSecurity") && self.blueprint.makes_namespaces() {
            let remedy = "add this to the scenario, or use a mesh's CNI plugin where its init container is the cause";
            failure.remedy(remedy).manifest(format!("cluster:\n  {key}: {{{level}: privileged}}\n"))
        } else if words.contains("violates PodSecurity") {
            failure.remedy(format!(
                "kubectl label --overwrite namespace {namespace} {level}=privileged"
            ))
        } else if ["quota", " usage per ", "limit to request ratio"]
            .iter()
            .any(|cause| words.contains(cause))
        {
            failure.remedy("set `requests` and `limits` under `cluster:`, and the proxy's in the mesh's `annotations`")
        } else {
            failure.remedy("meet the policy under `cluster:`, or have the namespace exempted; `run --dry-run` prints the pods")
        }
    }

    /// The mesh that one of an arm's pods should be in.
    pub fn mesh_of(&self, arm: usize, pod: &Pod) -> Option<&Profile> {
        let scenario = &self.blueprint.scenario;
        let is_enrolled = workload_of(pod) != GENERATOR || scenario.client == Client::Meshed;
        scenario.arms[arm].mesh().filter(|_| is_enrolled)
    }

    fn place(&self, arm: usize, pod: &Pod) -> String {
        format!("the {} pod in {}", workload_of(pod), self.blueprint.namespace_name(Room::Arm(arm)))
    }

    /// As [`Self::check_enrolment`], for a running pod, which a mesh without sidecars has marked.
    pub fn check_running(&self, arm: usize, pod: &Pod) -> Result<()> {
        self.check_enrolment(arm, pod)?;
        let wanted = self.mesh_of(arm, pod).map(|mesh| &mesh.enrolled);
        let marks = self
            .blueprint
            .scenario
            .arms
            .iter()
            .filter_map(|arm| arm.mesh())
            .flat_map(|mesh| &mesh.enrolled);
        for (key, value) in marks {
            let is_wanted = wanted.is_some_and(|wanted| wanted.get(key) == Some(value));
            let (place, is_marked) =
                (self.place(arm, pod), pod.annotations().get(key) == Some(value));
            if is_wanted && !is_marked {
                return Err(Failure::measurement(format!(
                    "the mesh was not in the path: {place} did not get the annotation {key}"
                ))
                .remedy(
                    "check that the mesh runs on its node, and that it covers this namespace",
                ));
            } else if is_marked && !is_wanted {
                return Err(Failure::measurement(format!(
                    "{place} was taken into a mesh: it has the annotation {key}"
                ))
                .remedy("opt the namespace out of that mesh, with `cluster: namespace_labels:`"));
            }
        }
        Ok(())
    }

    /// Checks that a pod is meshed if and only if its arm wants it to be.
    pub fn check_enrolment(&self, arm: usize, pod: &Pod) -> Result<()> {
        let sidecar = self.mesh_of(arm, pod).and_then(|mesh| mesh.sidecar.as_ref());
        let place = self.place(arm, pod);
        match (sidecar, stranger(pod)) {
            (Some(sidecar), _)
                if !lasting(pod).any(|container| container.name == sidecar.container) =>
            {
                Err(Failure::measurement(format!(
                    "the mesh was not in the path: {place} got no {} container",
                    sidecar.container
                ))
                .remedy(
                    "check that the mesh's injector is running, and that it covers this namespace",
                ))
            }
            (None, Some(added)) => Err(Failure::measurement(format!(
                "{place} must have no sidecar, but got the container {added}"
            ))
            .remedy("opt the namespace out of that injection, with `cluster: namespace_labels:`")),
            _ => Ok(()),
        }
    }

    /// Dry-runs one pod of each workload, until admission treats it as the arm needs.
    pub async fn rehearse(&self, arm: usize, pods: &[Pod]) -> Result<()> {
        let began = Instant::now();
        for replicas in pods.chunk_by(|a, b| workload_of(a) == workload_of(b)) {
            while let Err(failure) =
                self.check_enrolment(arm, &self.admit(Room::Arm(arm), &replicas[0], true).await?)
            {
                if began.elapsed() > CATCHING_UP {
                    return Err(failure);
                }
                sleep(Duration::from_millis(150)).await;
            }
        }
        Ok(())
    }
}
