//! What must be proven of a trial, and which proxies' pages can prove it.

use k8s_openapi::api::core::v1::Pod;
use kube::{Client, ResourceExt};
use meshcost_apps::protocol::APP_PORT;
use meshcost_core::profile::{ProofRule, Reach};
use meshcost_core::proof::Scope;

use super::forward;
use super::mesh_pods::Shared;
use super::pods::{node_of, workload_of};
use super::scene::Scene;
use crate::failure::Result;
use crate::target::Hop;

/// A hop, before there are pods.
pub struct Claim {
    pub workload: String,
    pub ports: Vec<u16>,
    pub is_entry: bool,
    pub targets: Vec<Option<String>>,
}

pub fn of(scene: Scene, client: &Client, servers: &[Pod], shared: &[Shared]) -> Result<Vec<Hop>> {
    let Some(mesh) = scene.mesh() else { return Ok(Vec::new()) };
    let built_in = |(place, workload)| Claim {
        workload,
        ports: vec![APP_PORT],
        is_entry: place == 0,
        targets: vec![None],
    };
    let claims = match scene.own() {
        Some(own) => own.claims(scene.test)?,
        None => scene.apps().into_iter().enumerate().map(built_in).collect(),
    };
    let hop = |Claim { workload, ports, is_entry, targets }| {
        let pods: Vec<&Pod> = servers.iter().filter(|pod| workload_of(pod) == workload).collect();
        let pages = |rule: &Option<ProofRule>| {
            let Some(rule) = rule else { return Vec::new() };
            let page = |pod| forward::endpoint(client, pod, rule.port);
            match shared.iter().find(|(proxy, _)| Some(&proxy.name) == rule.proxy.as_ref()) {
                None => pods.iter().copied().map(page).collect(),
                Some((proxy, own)) => {
                    let is_near = |near: &&Pod| {
                        proxy.per == Reach::Namespace
                            || pods.iter().any(|pod| node_of(pod) == node_of(near))
                    };
                    own.iter().filter(is_near).map(page).collect()
                }
            }
        };
        let (request_pages, byte_pages) = (pages(&mesh.proof), pages(&mesh.tcp_proof));
        let namespace = scene.blueprint.namespace_name(scene.room());
        let scope = Scope {
            namespace,
            workload,
            pods: pods.iter().map(|pod| pod.name_any()).collect(),
            ports,
        };
        Hop { scope, is_entry, targets, request_pages, byte_pages }
    };
    Ok(claims.into_iter().map(hop).collect())
}
