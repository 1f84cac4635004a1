//! A Kubernetes cluster: a namespace for each arm, one for the meters, and new pods for each trial.

mod access;
mod admission;
mod api;
mod blueprint;
mod clusters;
mod containers;
mod deployment;
mod doors;
mod forward;
mod helpers;
mod hops;
mod lease;
mod leaving;
mod mesh_pods;
mod metrics_api;
mod nodes;
mod own;
mod pod_specs;
mod pods;
mod preview;
mod removal;
mod scene;
mod seats;
mod site;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use futures::future::{join_all, try_join_all};
use k8s_openapi::api::core::v1::Service;
use kube::Api;
use kube::api::ListParams;
use meshcost_core::record::{Container, Environment, OUTSIDE, Role};
use meshcost_core::report::number::list;
use meshcost_core::scenario::{Origin, Shape, Test};

pub use self::access::Lack;
pub use self::blueprint::Blueprint;
use self::blueprint::Room;
pub use self::clusters::Clusters;
use self::deployment::Current;
pub use self::own::Manifests;
pub use self::removal::clean;
use self::site::{Addresses, Site};
use super::processes::Processes;
use super::{Average, Deployment, Target};
use crate::failure::{Failure, Result, Trouble};
use crate::output;

/// How long a run waits for a drained node to come back, if no other can take its place.
const NODE_PATIENCE: Duration = Duration::from_mins(2);

pub struct Kubernetes {
    connection: api::Connection,
    site: Site,
    keep: bool,
    environment: Environment,
    choice: nodes::Choice,
    /// By arm.
    addresses: BTreeMap<usize, Addresses>,
    helpers: helpers::Helpers,
    heartbeat: Option<lease::Heartbeat>,
    /// Settled once, so that a run never changes its source of usage.
    reads_cgroups: bool,
    /// The number that have been deployed.
    trials: usize,
    current: Option<Current>,
    /// The clients of a test `from: here`.
    outside: Processes,
}

impl Kubernetes {
    fn new(connection: api::Connection, blueprint: Blueprint, keep: bool) -> Self {
        Self {
            outside: Processes::new(OUTSIDE, &blueprint.token),
            site: Site::new(connection.client.clone(), blueprint),
            connection,
            keep,
            environment: Environment::default(),
            choice: nodes::Choice::default(),
            addresses: BTreeMap::new(),
            helpers: helpers::Helpers::default(),
            heartbeat: None,
            reads_cgroups: true,
            trials: 0,
            current: None,
        }
    }

    /// Those of the scenario's that run here.
    pub fn arms(&self) -> Vec<usize> {
        self.site.blueprint.arms.clone()
    }

    pub async fn missing_rights(&self) -> Result<Option<Lack>> {
        self.connection.version().await?;
        self.site.missing_rights().await
    }

    /// Makes the namespaces and what is in them from the start, and claims the nodes.
    pub async fn move_in(&mut self) -> Result<()> {
        let rooms = self.site.blueprint.rooms();
        // The heartbeat's lease comes first, so that `clean` never sees a live run without it.
        self.site.open(Room::Meter).await?;
        self.heartbeat = Some(lease::Heartbeat::start(&self.site));
        lease::claim(&self.site, &self.choice.names()).await?;
        for room in rooms.iter().filter(|room| **room != Room::Meter) {
            self.site.open(*room).await?;
        }
        let furnished = try_join_all(rooms.iter().map(|room| self.site.furnish(*room))).await?;
        self.addresses = furnished.into_iter().flatten().collect();
        Ok(())
    }

    /// Takes the meter if it is admitted, or else the metrics API. Gives why the meter was not.
    pub async fn choose_source(&mut self) -> Result<Option<Failure>> {
        let (site, node) = (&self.site, &self.choice.nodes[0].name);
        let Err(refusal) =
            site.admit(Room::Meter, &site.blueprint.meter(node, 0, true), true).await
        else {
            self.environment.usage_source = "cgroups".into();
            return Ok(None);
        };
        site.admit(Room::Meter, &site.blueprint.meter(node, 0, false), true).await?;
        if let Err(error) = metrics_api::check(
            &site.client,
            &site.blueprint.namespace_name(Room::Arm(site.blueprint.arms[0])),
        )
        .await
        {
            let message = format!(
                "{}; and {} cannot stand in for it: {error}",
                refusal.message,
                metrics_api::NAME
            );
            return Err(Failure { message, ..refusal });
        }
        let unfit = |test: &Test| match test.points[0].http.shape {
            Shape::Requests { .. } => Some("is too slow for a `requests` test"),
            Shape::Capacity(_) => Some("is too slow for a `capacity` test"),
            Shape::Streams(_) => Some("is too slow for an `iperf3` test"),
            _ => (test.traffic.from == Origin::Here).then_some("cannot serve a test `from: here`"),
        };
        if let Some(cause) = site.blueprint.scenario.tests.iter().find_map(unfit) {
            let message = format!("{}; and {} {cause}", refusal.message, metrics_api::NAME);
            return Err(Failure { message, ..refusal });
        }
        self.reads_cgroups = false;
        self.environment.usage_source = metrics_api::NAME.into();
        let message = format!(
            "usage comes from {}, so each point takes about a minute, because meshcost {}",
            metrics_api::NAME,
            refusal.message
        );
        Ok(Some(Failure { message, ..refusal }))
    }

    /// Dry-runs every arm's pods, and gives what is wrong with any.
    pub async fn rehearse(&mut self) -> Result<Vec<Failure>> {
        self.helpers.ensure_injector(&mut self.site, &self.choice.nodes[0].name).await?;
        let rehearse = async |arm| self.rehearse_arm(arm).await.err();
        Ok(join_all(self.arms().into_iter().map(rehearse)).await.into_iter().flatten().collect())
    }

    /// A warning if the arms' namespaces have network policies.
    pub async fn network_policies(&self) -> Option<Failure> {
        let found =
            join_all(self.arms().into_iter().map(|arm| self.site.policies(Room::Arm(arm)))).await;
        let names: std::collections::BTreeSet<_> = found.into_iter().flatten().collect();
        let warning = Failure::measurement(format!(
            "network policies apply to the pods: {}",
            list(&Vec::from_iter(&names))
        ));
        (!names.is_empty() && !names.contains("meshcost")).then(|| self.explain_blocked(warning))
    }

    async fn services(&self) -> Option<usize> {
        let all = Api::<Service>::all(self.site.client.clone());
        let page = api::once(all.list_metadata(&ListParams::default().limit(1))).await.ok()?;
        Some(
            page.items.len()
                + usize::try_from(page.metadata.remaining_item_count.unwrap_or(0)).ok()?,
        )
    }
}

impl Target for Kubernetes {
    fn describe(&self) -> String {
        let blueprint = &self.site.blueprint;
        let namespaces = if blueprint.makes_namespaces() {
            format!("new namespaces {}-*", blueprint::run_name(&blueprint.run))
        } else {
            list(
                &blueprint
                    .rooms()
                    .into_iter()
                    .map(|room| blueprint.namespace_name(room))
                    .collect::<Vec<_>>(),
            )
        };
        format!("{}, in {namespaces}", self.connection.describe())
    }

    fn overhead(&self, trials: usize) -> Duration {
        Duration::from_secs(4).mul_f64(trials as f64) + Duration::from_secs(10)
    }

    async fn survey(&mut self) -> Result<Environment> {
        let version = self.connection.version().await?;
        if let Some(own) = &mut self.site.blueprint.own {
            own.discover(&self.site.client).await?;
        }
        let blueprint = &self.site.blueprint;
        self.choice =
            nodes::choose(&self.site.client, &blueprint.scenario, &self.choice.seats).await?;
        for mesh in blueprint.meshes().filter(|mesh| !mesh.bundled) {
            if self.site.control_plane(mesh).await?.is_some_and(|pods| pods.is_empty()) {
                let selector = mesh.control_plane.as_deref().unwrap_or_default();
                let cause =
                    format!("{} is not installed: no running pod matches `{selector}`", mesh.name);
                return Err(Failure {
                    remedy: mesh.install_hint.clone(),
                    ..Failure::measurement(cause)
                });
            }
        }
        self.environment = Environment {
            context: Some(self.connection.context.clone()),
            cluster_id: Some(self.connection.cluster_id.clone()),
            kubernetes_version: Some(version),
            image: Some(blueprint.image.clone()),
            nodes: self.choice.nodes.clone(),
            placement: self.choice.placement,
            services: self.services().await,
            ..Environment::default()
        };
        Ok(self.environment.clone())
    }

    async fn prepare(&mut self) -> Result<Environment> {
        self.move_in().await?;
        if let Some(refusal) = self.choose_source().await? {
            output::warning(&refusal.message);
        }
        match self.rehearse().await?.into_iter().next() {
            Some(failure) => Err(failure),
            None => Ok(self.environment.clone()),
        }
    }

    async fn deploy(&mut self, arm: usize, test: &Test) -> Result<Deployment, Trouble> {
        Box::pin(self.replace_workload(arm, test)).await
    }

    async fn inspect(&mut self, containers: &mut [Container]) -> Result<(), Trouble> {
        let Some(current) = &self.current else { return Ok(()) };
        self.outside.inspect()?;
        if let Some(lease) = current.lease.as_ref().filter(|_| current.is_users) {
            self.site.check_no_strangers(current.room, lease).await?;
        }
        let pods = self.site.pods(current.room).await?;
        for (found, container) in current.containers.iter().zip(containers) {
            // The restart of a shared proxy resets its counters, and so fails the proof.
            if matches!(container.role, Role::App | Role::Proxy | Role::Generator)
                && !container.shared
            {
                if let Some(loss) = pods::loss(&pods, &container.pod) {
                    return Err(Trouble::void(loss));
                }
                container.restarted = found.restart(&pods);
            }
        }
        Ok(())
    }

    async fn recover(&mut self) -> Result<Environment> {
        let began = Instant::now();
        let size = |choice: &nodes::Choice| -> Vec<_> {
            choice.nodes.iter().map(|node| (node.machine, node.cpu_mcpu)).collect()
        };
        for tries in 0.. {
            let found =
                nodes::choose(&self.site.client, &self.site.blueprint.scenario, &self.choice.seats)
                    .await;
            if let Some(choice) = found.ok().filter(|new| {
                new.placement == self.choice.placement && size(new) == size(&self.choice)
            }) {
                self.choice = choice;
                break;
            } else if began.elapsed() > NODE_PATIENCE {
                return Err(Failure::measurement("a node was lost, and none like it is free")
                    .remedy("bring it back, and use --resume"));
            } else if tries == 0 {
                output::progress(&format!(
                    "  a node is out of service; waiting up to {} for it or one like it",
                    output::time(NODE_PATIENCE)
                ));
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        lease::claim(&self.site, &self.choice.names()).await?;
        self.environment.nodes.clone_from(&self.choice.nodes);
        Ok(self.environment.clone())
    }

    async fn averages(&mut self) -> Vec<Option<Average>> {
        metrics_api::latest(
            &self.site.client,
            self.current.as_ref().map_or(&[], |current| &current.containers),
        )
        .await
    }

    async fn secret(&self, arm: usize, name: &str, key: &str) -> Result<String> {
        self.site.secret(arm, name, key).await
    }

    async fn get(&self, _: usize, path: &str) -> Result<(u16, String), String> {
        self.connection.get(path).await
    }

    fn explain_blocked(&self, failure: Failure) -> Failure {
        let remedy = "if network policies deny this, apply those below in each arm's namespace, or name \
                      a file of them under `cluster: manifests:`";
        failure.remedy(remedy).manifest(self.site.network_policies())
    }

    async fn tear_down(&mut self) -> Vec<String> {
        let was_cut_short = self.addresses.is_empty();
        self.heartbeat = None;
        self.outside.stop().await;
        if self.site.belongings.is_empty() {
            return Vec::new();
        } else if self.keep {
            lease::release(&self.site).await;
            output::progress(&format!(
                "Kept {}. `meshcost clean` removes them.",
                list(&self.belongings())
            ));
            return Vec::new();
        } else if was_cut_short {
            // A request to make something may still be on its way.
            tokio::time::sleep(Duration::from_millis(500)).await;
        }
        removal::remove(&self.site.client, &self.site.blueprint.run, &self.site.belongings).await
    }

    fn belongings(&self) -> Vec<String> {
        let blueprint = &self.site.blueprint;
        self.site.belongings.iter().map(|belonging| belonging.describe(&blueprint.run)).collect()
    }
}
