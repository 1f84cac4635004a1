//! A mesh's own pods: its control plane, and the proxies that are no sidecars.

use std::collections::BTreeSet;
use std::time::Instant;

use k8s_openapi::api::core::v1::Pod;
use kube::api::ListParams;
use kube::{Api, ResourceExt};
use meshcost_core::profile::{Profile, Reach, SharedProxy};
use tokio::time::sleep;

use super::api;
use super::blueprint::{RUN_LABEL, Room};
use super::pods::{LONGEST_START, POLL, is_ready, node_of};
use super::site::Site;
use crate::failure::{Failure, Result};

/// A shared proxy, and its pods on a trial's path.
pub type Shared<'a> = (&'a SharedProxy, Vec<Pod>);

async fn running(api: &Api<Pod>, selector: &str) -> Result<Vec<Pod>, api::Error> {
    let running = ListParams::default().labels(selector).fields("status.phase=Running");
    let list = api::call(async || api.list(&running).await).await?;
    Ok(list.into_iter().filter(|pod| pod.metadata.deletion_timestamp.is_none()).collect())
}

pub fn is_on_every_node(pod: &Pod) -> bool {
    pod.owner_references().iter().any(|owner| owner.kind == "DaemonSet")
}

impl Site {
    /// A mesh's running control plane; none if we may not look.
    pub async fn control_plane(&self, mesh: &Profile) -> Result<Option<Vec<Pod>>> {
        let Some(selector) = &mesh.control_plane else { return Ok(None) };
        let found = match self.blueprint.injector_room().filter(|_| mesh.bundled) {
            Some(room) => {
                running(&self.api(room), &format!("{selector},{RUN_LABEL}={}", self.blueprint.run))
                    .await
            }
            None => running(&Api::all(self.client.clone()), selector).await,
        };
        match found {
            Ok(pods) => Ok(Some(pods)),
            Err(error) if error.is(403) => Ok(None),
            Err(error) => {
                Err(error.failure(&format!("look for the control plane of {}", mesh.name)))
            }
        }
    }

    /// Waits for the proxies that a mesh starts in an arm's namespace.
    pub async fn namespace_proxies<'a>(
        &self,
        room: Room,
        mesh: Option<&'a Profile>,
    ) -> Result<Vec<Shared<'a>>> {
        let (began, mut shared) = (Instant::now(), Vec::new());
        for proxy in
            mesh.iter().flat_map(|mesh| &mesh.shared_proxies).filter(|p| p.per == Reach::Namespace)
        {
            loop {
                let pods = running(&self.api(room), &proxy.selector).await;
                let pods =
                    pods.map_err(|error| error.failure(&format!("look for {}", proxy.name)))?;
                if !pods.is_empty() && pods.iter().all(is_ready) {
                    shared.push((proxy, pods));
                    break;
                } else if began.elapsed() > LONGEST_START {
                    return Err(absent(
                        proxy,
                        &format!("in {}", self.blueprint.namespace_name(room)),
                    ));
                }
                sleep(POLL * 5).await;
            }
        }
        Ok(shared)
    }

    /// The node proxies of these nodes. Without one of them the mesh would look cheaper than it is.
    pub async fn node_proxies<'a>(
        &self,
        mesh: Option<&'a Profile>,
        nodes: &BTreeSet<String>,
    ) -> Result<Vec<Shared<'a>>> {
        let mut shared = Vec::new();
        for proxy in
            mesh.iter().flat_map(|mesh| &mesh.shared_proxies).filter(|p| p.per == Reach::Node)
        {
            let pods = running(&Api::all(self.client.clone()), &proxy.selector).await;
            let mut pods =
                pods.map_err(|error| error.failure(&format!("look for {}", proxy.name)))?;
            pods.retain(|pod| nodes.contains(&node_of(pod)));
            if let Some(bare) =
                nodes.iter().find(|node| pods.iter().all(|pod| node_of(pod) != **node))
            {
                return Err(absent(proxy, &format!("on {bare}")));
            }
            shared.push((proxy, pods));
        }
        Ok(shared)
    }
}

fn absent(SharedProxy { name, selector, .. }: &SharedProxy, place: &str) -> Failure {
    Failure::measurement(format!("the mesh was not in the path: {name} is not running {place}"))
        .remedy(format!("check the mesh, and that `{selector}` matches its pods"))
}
