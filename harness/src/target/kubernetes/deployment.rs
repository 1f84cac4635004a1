//! One trial's pods, from their creation to a [`Deployment`].

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use futures::future::try_join_all;
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::api::core::v1::{Pod, Service};
use kube::ResourceExt;
use meshcost_apps::protocol::{CONTROL_PORT, Subject};
use meshcost_core::record::Role;
use meshcost_core::scenario::{Origin, Test};

use super::blueprint::Room;
use super::containers::{self, Found};
use super::mesh_pods::{Shared, is_on_every_node};
use super::pods::{node_of, workload_of};
use super::scene::Scene;
use super::site::{Object, as_owner};
use super::{Kubernetes, forward, hops};
use crate::failure::{Failure, Result, Trouble};
use crate::target::apps::GENERATOR;
use crate::target::{Deployment, Door, Meter, Sender};

/// The pods that are, or were last, being measured.
pub struct Current {
    pub room: Room,
    pub number: usize,
    /// The owner of the trial's objects, if it has any besides meshcost's own pods.
    pub lease: Option<Lease>,
    pub is_users: bool,
    pub containers: Vec<Found>,
}

/// A trial's pods, all ready.
struct Started {
    startup: Duration,
    servers: Vec<Pod>,
    senders: Vec<Pod>,
    doors: Vec<Door>,
}

fn owned<K: Object>(mut object: K, lease: Option<&Lease>) -> K {
    object.meta_mut().owner_references = lease.map(|lease| vec![as_owner(lease)]);
    object
}

impl Kubernetes {
    fn scene<'a>(&'a self, arm: usize, test: &'a Test) -> Scene<'a> {
        Scene {
            blueprint: &self.site.blueprint,
            arm,
            number: self.trials,
            test,
            seats: &self.choice.seats,
        }
    }

    fn servers(&self, scene: Scene) -> Vec<Pod> {
        scene.servers(&|app| self.addresses[&scene.arm][app].to_string())
    }

    /// Dry-runs an arm's pods, for each test that has others than the one before it.
    pub(super) async fn rehearse_arm(&self, arm: usize) -> Result<()> {
        let mut before = Vec::new();
        for test in &self.site.blueprint.scenario.tests {
            let scene = self.scene(arm, test);
            let pods =
                [self.servers(scene), scene.stand_in().into_iter().collect(), scene.senders()]
                    .concat();
            if pods != before {
                self.site.rehearse(arm, &pods).await?;
            }
            before = pods;
        }
        Ok(())
    }

    /// The old pods go while the new ones start, and the load waits for both.
    pub(super) async fn replace_workload(
        &mut self,
        arm: usize,
        test: &Test,
    ) -> Result<Deployment, Trouble> {
        self.outside.stop().await;
        self.trials += 1;
        let (room, is_users) = (Room::Arm(arm), self.scene(arm, test).own().is_some());
        if is_users || self.current.as_ref().is_some_and(|current| current.is_users) {
            // The user's objects have the same names in every trial, and may fill a quota.
            self.vacate().await?;
        }
        let mesh = self.site.blueprint.scenario.arms[arm].mesh().cloned();
        let mesh = mesh.as_ref();
        if mesh.is_some_and(|mesh| mesh.bundled)
            && self.helpers.ensure_injector(&mut self.site, &self.choice.nodes[0].name).await?
        {
            self.rehearse_arm(arm).await?;
        }
        let mut shared = self.site.namespace_proxies(room, mesh).await?;
        let mut control = match mesh {
            Some(mesh) => self.site.control_plane(mesh).await?.unwrap_or_default(),
            None => Vec::new(),
        };
        let mut nodes: BTreeSet<String> = self.choice.names().into_iter().collect();
        control.retain(|pod| !is_on_every_node(pod) || nodes.contains(&node_of(pod)));
        let others = control.iter().chain(shared.iter().flat_map(|(_, pods)| pods)).map(node_of);
        nodes.extend(others.filter(|node| self.choice.tolerated.contains(node)));
        let meters = self.helpers.start_meters(&self.site, &nodes, self.reads_cgroups).await?;

        let lease = self.lease_for(self.scene(arm, test)).await?;
        let current = Current {
            room,
            number: self.trials,
            lease: lease.clone(),
            is_users,
            containers: Vec::new(),
        };
        let previous = self.current.replace(current);
        let scene = self.scene(arm, test);
        let ((), started, meters) = tokio::try_join!(
            self.site.remove_trial(previous.as_ref()),
            self.start(scene, lease.as_ref()),
            self.site.await_ready(Room::Meter, &meters)
        )?;
        let pods = || started.servers.iter().chain(&started.senders);
        pods().try_for_each(|pod| self.site.check_running(arm, pod)).map_err(Trouble::Void)?;
        let meshed = pods().filter(|pod| self.site.mesh_of(arm, pod).is_some());
        shared.extend(self.site.node_proxies(mesh, &meshed.map(node_of).collect()).await?);

        let found = cast(scene, pods(), &shared, &control, &meters);
        let sender = |pod| Sender {
            node: node_of(pod),
            endpoint: forward::endpoint(&self.site.client, pod, CONTROL_PORT),
        };
        let mut deployment = Deployment {
            startup: started.startup,
            namespace: self.site.blueprint.namespace_name(room),
            senders: started.senders.iter().map(sender).collect(),
            containers: found.iter().map(|found| found.record.clone()).collect(),
            meters: meters.iter().map(|pod| self.meter(pod, &found)).collect(),
            hops: hops::of(scene, &self.site.client, &started.servers, &shared)?,
            doors: started.doors,
            averaged: !self.reads_cgroups,
        };
        self.current.as_mut().expect("it was just set").containers = found;
        if test.traffic.from == Origin::Here {
            let failure =
                |e| Failure::measurement(format!("cannot start the client on this machine: {e:#}"));
            deployment.senders = self.outside.senders(test).await.map_err(failure)?;
            deployment
                .meters
                .push(self.outside.meter(&mut deployment.containers).await.map_err(failure)?);
        }
        Ok(deployment)
    }

    /// Removes the last trial's workload.
    pub(super) async fn vacate(&mut self) -> Result<(), Trouble> {
        self.outside.stop().await;
        self.site.remove_trial(self.current.as_ref()).await?;
        self.current = None;
        Ok(())
    }

    async fn lease_for(&self, scene: Scene<'_>) -> Result<Option<Lease>> {
        if scene.own().is_none() && scene.services().is_empty() && scene.ingress().is_none() {
            return Ok(None);
        }
        self.site.create(scene.room(), scene.lease()).await.map(Some)
    }

    async fn start(&self, scene: Scene<'_>, lease: Option<&Lease>) -> Result<Started, Trouble> {
        let (site, room) = (&self.site, scene.room());
        let services =
            scene.services().into_iter().map(|service| site.create(room, owned(service, lease)));
        let services: Vec<Service> = try_join_all(services).await?;
        if let Some(ingress) = scene.ingress() {
            site.create(room, owned(ingress, lease)).await?;
        }
        let (began, servers, senders) = (Instant::now(), self.servers(scene), scene.senders());
        let admitted =
            try_join_all(servers.iter().chain(&senders).map(|pod| site.admit(room, pod, false)))
                .await?;
        admitted
            .iter()
            .try_for_each(|pod| site.check_enrolment(scene.arm, pod))
            .map_err(Trouble::Void)?;
        let names = |pods: &[Pod]| pods.iter().map(Pod::name_any).collect::<Vec<_>>();
        let (servers, doors, startup);
        if let Some((own, lease)) = scene.own().zip(lease) {
            (servers, doors) = site.launch(scene, own, lease).await?;
            startup = began.elapsed();
        } else {
            servers =
                site.await_ready(room, &names(&admitted[..admitted.len() - senders.len()])).await?;
            startup = began.elapsed();
            doors = self.doors(scene, &servers, &services).await?;
        }
        Ok(Started {
            startup,
            servers,
            senders: site.await_ready(room, &names(&senders)).await?,
            doors,
        })
    }

    fn meter(&self, pod: &Pod, containers: &[Found]) -> Meter {
        let node = node_of(pod);
        let nodes = &self.choice.nodes;
        let speaker =
            |machine| nodes.iter().find(|other| other.machine == machine).map(|other| &other.name);
        let here = containers
            .iter()
            .enumerate()
            .filter(|(_, found)| self.reads_cgroups && found.record.node == node);
        Meter {
            endpoint: forward::endpoint(&self.site.client, pod, CONTROL_PORT),
            reads_machine: nodes.iter().any(|own| speaker(own.machine) == Some(&node)),
            subjects: here
                .map(|(index, found)| (index, Subject::Container(found.id.clone())))
                .collect(),
            node,
        }
    }
}

/// Every container that is metered, each once.
fn cast<'a>(
    scene: Scene,
    own: impl Iterator<Item = &'a Pod>,
    shared: &[Shared],
    control: &[Pod],
    meters: &[Pod],
) -> Vec<Found> {
    let of = |pod, role| containers::of(pod, role, scene.mesh());
    let role = |pod| if workload_of(pod) == GENERATOR { Role::Generator } else { Role::App };
    let proxies =
        || shared.iter().flat_map(|(proxy, pods)| pods.iter().map(move |pod| (pod, *proxy)));
    let control = control.iter().filter(|pod| proxies().all(|(proxy, _)| proxy.uid() != pod.uid()));
    (own.flat_map(|pod| containers::of(pod, role(pod), scene.mesh())))
        .chain(proxies().flat_map(|(pod, proxy)| containers::of_shared(pod, proxy)))
        .chain(control.flat_map(|pod| of(pod, Role::Control)))
        .chain(meters.iter().flat_map(|pod| of(pod, Role::Meter)))
        .collect()
}
