//! The addresses by which a test's load comes in.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use k8s_openapi::api::core::v1::{Pod, Service};
use k8s_openapi::api::networking::v1::Ingress;
use kube::ResourceExt;
use meshcost_apps::protocol::APP_PORT;
use meshcost_core::scenario::{Origin, Via};
use tokio::time::sleep;

use super::pods::{POLL, node_of, workload_of};
use super::scene::Scene;
use super::site::{cluster_address, ipv4};
use super::{Kubernetes, api};
use crate::failure::{Failure, Result};
use crate::output;
use crate::target::Door;

/// Some controllers write an Ingress's status only once a minute.
const INGRESS_PATIENCE: Duration = Duration::from_secs(90);

pub fn pod_address(pod: &Pod, port: u16) -> Result<SocketAddr> {
    ipv4("a pod", pod.status.as_ref().and_then(|status| status.pod_ip.as_deref()), port)
}

impl Kubernetes {
    /// Those of the built-in apps. `services` are [`Scene::services`], as they were made.
    pub(super) async fn doors(
        &self,
        scene: Scene<'_>,
        servers: &[Pod],
        services: &[Service],
    ) -> Result<Vec<Door>> {
        let (entry, is_iperf3) = (&scene.apps()[0], scene.test.streams().is_some());
        let entries = servers.iter().filter(|pod| workload_of(pod) == entry);
        let mut doors = Vec::new();
        for (place, pod) in entries.take(if is_iperf3 { usize::MAX } else { 1 }).enumerate() {
            let address = match scene.test.traffic.via {
                Via::Service if is_iperf3 => cluster_address(&services[place], APP_PORT)?,
                Via::Service => self.addresses[&scene.arm][entry],
                Via::PodIp => pod_address(pod, APP_PORT)?,
                Via::NodePort => {
                    let mut ports =
                        services[place].spec.iter().flat_map(|spec| spec.ports.iter().flatten());
                    self.node_address(scene, pod, ports.find_map(|port| port.node_port))?
                }
                Via::HostPort => {
                    let containers = pod.spec.iter().flat_map(|spec| &spec.containers);
                    let mut ports =
                        containers.flat_map(|container| container.ports.iter().flatten());
                    self.node_address(scene, pod, ports.find_map(|port| port.host_port))?
                }
                Via::Ingress => self.ingress_address(scene).await?,
            };
            let door = doors.push_mut(Door::at(address, &node_of(pod)));
            if scene.test.traffic.via == Via::Ingress {
                door.host = scene.ingress_host();
            }
        }
        Ok(doors)
    }

    /// A port of the pod's own node, so that no further hop is measured.
    fn node_address(&self, scene: Scene, pod: &Pod, port: Option<i32>) -> Result<SocketAddr> {
        let external = self.choice.external_addresses.get(&node_of(pod));
        let address = external.filter(|_| scene.test.traffic.from == Origin::Here);
        let address = address.or(pod.status.as_ref().and_then(|status| status.host_ip.as_ref()));
        let port = port.and_then(|port| port.try_into().ok());
        let port =
            port.ok_or_else(|| Failure::measurement("admission took away the port on the node"))?;
        ipv4("a node", address.map(String::as_str), port)
    }

    async fn ingress_address(&self, scene: Scene<'_>) -> Result<SocketAddr> {
        let place = match &scene.test.traffic.ingress.address {
            Some(given) => given.clone(),
            None => self.await_ingress(scene).await?,
        };
        let place = if place.contains(':') { place } else { place + ":80" };
        let found =
            tokio::net::lookup_host(&place).await.map(|mut all| all.find(SocketAddr::is_ipv4));
        found.ok().flatten().ok_or_else(|| {
            Failure::measurement(format!("the Ingress's address, {place}, has no IPv4 address"))
                .remedy("give `ingress: {address: HOST:PORT}`")
        })
    }

    async fn await_ingress(&self, scene: Scene<'_>) -> Result<String> {
        let (api, began) = (self.site.api::<Ingress>(scene.room()), Instant::now());
        let name = scene.ingress().map(|ingress| ingress.name_any()).unwrap_or_default();
        while began.elapsed() < INGRESS_PATIENCE {
            let found = api::call(async || api.get(&name).await).await;
            let status = found.map_err(|error| error.failure("read the Ingress"))?.status;
            let mut points =
                status.and_then(|status| status.load_balancer?.ingress).into_iter().flatten();
            if let Some(address) = points.find_map(|point| point.ip.or(point.hostname)) {
                return Ok(address);
            }
            sleep(POLL * 2).await;
        }
        Err(Failure::measurement(format!("no controller gave the Ingress an address in {}", output::time(INGRESS_PATIENCE)))
            .remedy("name its class and, if need be, its address: `ingress: {class: NAME, address: HOST:PORT}`"))
    }
}
