//! The pods that outlast a trial: a meter on each node, and the reference mesh's injector.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use k8s_openapi::api::admissionregistration::v1::MutatingWebhookConfiguration as Webhook;
use k8s_openapi::api::core::v1::Pod;
use kube::api::{DeleteParams, ListParams};
use kube::{Api, ResourceExt};
use meshcost_apps::protocol::{CONTROL_PORT, GetAuthority};

use super::blueprint::{RUN_LABEL, Room, run_name};
use super::removal::Belonging;
use super::site::Site;
use super::{api, forward, pods};
use crate::driver::link::Link;
use crate::failure::{Result, Trouble};

#[derive(Default)]
pub struct Helpers {
    /// By node.
    meters: BTreeMap<String, Helper>,
    injector: Option<Helper>,
    made: usize,
}

struct Helper {
    name: String,
    born: Instant,
}

impl Helper {
    async fn start(site: &Site, room: Room, pod: &Pod) -> Result<Self> {
        Ok(Self { name: site.admit(room, pod, false).await?.name_any(), born: Instant::now() })
    }

    /// Whether it will last through another trial. If not, it is removed.
    async fn lasts(&self, site: &Site, room: Room, pods: &[Pod]) -> Result<bool> {
        if pods::loss(pods, &self.name).is_none()
            && self.born.elapsed() < site.blueprint.helper_retirement()
        {
            return Ok(true);
        }
        let itself = ListParams::default()
            .labels(&format!("{RUN_LABEL}={}", site.blueprint.run))
            .fields(&format!("metadata.name={}", self.name));
        let deleted = api::call(async || {
            site.api::<Pod>(room).delete_collection(&DeleteParams::default(), &itself).await
        })
        .await;
        deleted.map(|_| false).map_err(|error| error.failure("delete a pod"))
    }
}

impl Helpers {
    /// Starts whatever meters these nodes lack, and gives their names without waiting for them.
    pub async fn start_meters(
        &mut self,
        site: &Site,
        nodes: &BTreeSet<String>,
        cgroups: bool,
    ) -> Result<Vec<String>> {
        let present = site.pods(Room::Meter).await?;
        for node in nodes {
            match self.meters.get(node) {
                Some(meter) if meter.lasts(site, Room::Meter, &present).await? => {}
                _ => {
                    self.made += 1;
                    let pod = site.blueprint.meter(node, self.made, cgroups);
                    self.meters.insert(node.clone(), Helper::start(site, Room::Meter, &pod).await?);
                }
            }
        }
        Ok(nodes.iter().map(|node| self.meters[node].name.clone()).collect())
    }

    /// Starts the injector if it is needed and not running, and says whether it did.
    pub async fn ensure_injector(&mut self, site: &mut Site, node: &str) -> Result<bool, Trouble> {
        let blueprint = &site.blueprint;
        let Some(room) = blueprint.injector_room() else { return Ok(false) };
        let webhooks = Api::<Webhook>::all(site.client.clone());
        if let Some(injector) = &self.injector {
            if injector.lasts(site, room, &site.pods(room).await?).await? {
                return Ok(false);
            }
            let _ = api::call(async || {
                webhooks.delete(&run_name(&blueprint.run), &DeleteParams::default()).await
            })
            .await;
        }
        self.made += 1;
        site.create(room, blueprint.service(room, "injector")).await?;
        let injector =
            Helper::start(site, room, &blueprint.injector(room, self.made, node)).await?;
        let name = self.injector.insert(injector).name.clone();
        let ready = site.await_ready(room, &[name]).await?;
        let mut link = Link::new(
            &forward::endpoint(&site.client, &ready[0], CONTROL_PORT),
            Some(&blueprint.token),
        );
        link.greet().await?;
        let webhook = blueprint.webhook(room, &link.call(&GetAuthority).await?);
        site.acquire(Belonging::Webhook, &webhooks, webhook)
            .await
            .map_err(|error| error.failure("register the reference mesh's injector"))?;
        Ok(true)
    }
}
