//! One trial's pods, from their creation to a [`Deployment`].

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use futures::future::try_join_all;
use k8s_openapi::api::core::v1::Pod;
use kube::api::{DeleteParams, ListParams};
use kube::{Api, ResourceExt};
use meshcost_apps::protocol::{CONTROL_PORT, Subject};
use meshcost_core::profile::Profile;
use meshcost_core::record::Role;
use tokio::time::sleep;

use super::blueprint::{RUN_LABEL, Room, TRIAL_LABEL, WORKLOAD_LABEL};
use super::containers::{self, Found};
use super::{Kubernetes, api, forward, pods};
use crate::failure::{Result, Trouble};
use crate::target::{Deployment, Meter};

/// The pods that are, or were last, being measured.
pub struct Current {
    pub room: Room,
    pub number: usize,
    pub containers: Vec<Found>,
}

impl Kubernetes {
    pub(super) fn workload(&self, arm: usize, number: usize) -> Vec<Pod> {
        self.site.blueprint.workload(
            arm,
            number,
            &self.choice.seats,
            &self.addresses[arm].backend.to_string(),
        )
    }

    /// A mesh's running control plane; none if we may not look.
    pub(super) async fn control_plane(&self, mesh: &Profile) -> Result<Option<Vec<Pod>>> {
        let Some(selector) = &mesh.control_plane else { return Ok(None) };
        let (api, selector): (Api<Pod>, _) =
            match self.site.blueprint.injector_room().filter(|_| mesh.bundled) {
                Some(room) => (
                    self.site.api(room),
                    format!("{selector},{RUN_LABEL}={}", self.site.blueprint.run),
                ),
                None => (Api::all(self.site.client.clone()), selector.clone()),
            };
        let running = ListParams::default().labels(&selector).fields("status.phase=Running");
        match api::call(async || api.list(&running).await).await {
            Ok(list) => Ok(Some(
                list.into_iter().filter(|pod| pod.metadata.deletion_timestamp.is_none()).collect(),
            )),
            Err(error) if error.is(403) => Ok(None),
            Err(error) => {
                Err(error.failure(&format!("look for the control plane of {}", mesh.name)))
            }
        }
    }

    /// The old pods go while the new ones start, and the load waits for both.
    pub(super) async fn replace_workload(&mut self, arm: usize) -> Result<Deployment, Trouble> {
        let room = Room::Arm(arm);
        let number = self.current.as_ref().map_or(1, |current| current.number + 1);
        let previous = self.current.replace(Current { room, number, containers: Vec::new() });
        let wanted = self.workload(arm, number);
        let mesh = self.site.blueprint.scenario.arms[arm].mesh().cloned();
        let mut control = Vec::new();
        if let Some(mesh) = &mesh {
            if mesh.bundled
                && self.helpers.ensure_injector(&mut self.site, &self.choice.seats.client).await?
            {
                self.site.rehearse(arm, &wanted).await?;
            }
            control = self.control_plane(mesh).await?.unwrap_or_default();
        }
        let mut nodes: BTreeSet<String> = control.iter().map(pods::node_of).collect();
        nodes.retain(|node| self.choice.tolerated.contains(node));
        nodes.extend(self.choice.nodes.iter().map(|node| node.name.clone()));
        let meters = self.helpers.start_meters(&self.site, &nodes, self.reads_cgroups).await?;

        let leaving = async {
            match &previous {
                Some(previous) => self.remove_trial(previous).await,
                None => Ok(()),
            }
        };
        let ((), (startup, ready), meters) = tokio::try_join!(
            leaving,
            self.start(arm, &wanted),
            self.site.await_ready(Room::Meter, &meters)
        )?;
        let role = |pod: &Pod| {
            if pod.labels()[WORKLOAD_LABEL] == "generator" { Role::Generator } else { Role::App }
        };
        let cast = (ready.iter().map(|pod| (pod, role(pod))))
            .chain(control.iter().map(|pod| (pod, Role::Control)))
            .chain(meters.iter().map(|pod| (pod, Role::Meter)));
        let found: Vec<Found> =
            cast.flat_map(|(pod, role)| containers::of(pod, role, mesh.as_ref())).collect();

        let client = &self.site.client;
        let (generator, apps) = ready.split_last().expect("the generator comes last");
        let page = |pod: &Pod| {
            let port = mesh.as_ref()?.proof.as_ref()?.port;
            Some((pod.labels()[WORKLOAD_LABEL].clone(), forward::endpoint(client, pod, port)))
        };
        let deployment = Deployment {
            startup,
            entry: self.addresses[arm].bff,
            generator: forward::endpoint(client, generator, CONTROL_PORT),
            containers: found.iter().map(|found| found.record.clone()).collect(),
            meters: meters.iter().map(|pod| self.meter(pod, &found)).collect(),
            proxies: apps.iter().filter_map(page).collect(),
            averaged: !self.reads_cgroups,
        };
        self.current = Some(Current { room, number, containers: found });
        Ok(deployment)
    }

    /// Gives the time that the apps took, and all the pods.
    async fn start(&self, arm: usize, wanted: &[Pod]) -> Result<(Duration, Vec<Pod>), Trouble> {
        let (room, began) = (Room::Arm(arm), Instant::now());
        let admitted =
            try_join_all(wanted.iter().map(|pod| self.site.admit(room, pod, false))).await?;
        admitted
            .iter()
            .try_for_each(|pod| self.site.check_enrolment(arm, pod))
            .map_err(Trouble::Void)?;
        let names: Vec<String> = wanted.iter().map(Pod::name_any).collect();
        self.site.await_ready(room, &names[..names.len() - 1]).await?;
        let startup = began.elapsed();
        Ok((startup, self.site.await_ready(room, &names).await?))
    }

    async fn remove_trial(&self, trial: &Current) -> Result<(), Trouble> {
        let api = self.site.api::<Pod>(trial.room);
        let selector =
            format!("{RUN_LABEL}={},{TRIAL_LABEL}={}", self.site.blueprint.run, trial.number);
        let own = ListParams::default().labels(&selector);
        let failure = |error: api::Error| error.failure("delete the last trial's pods");
        api::call(async || api.delete_collection(&DeleteParams::default(), &own).await)
            .await
            .map_err(failure)?;
        let is_running = |pod: &Pod| {
            pods::statuses(pod)
                .any(|s| s.state.as_ref().is_some_and(|state| state.running.is_some()))
        };
        let began = Instant::now();
        // Pods on a lost node never go, and take nothing from the nodes in use.
        while began.elapsed() < Duration::from_secs(30) {
            if !api::call(async || api.list(&own).await)
                .await
                .map_err(failure)?
                .iter()
                .any(is_running)
            {
                break;
            }
            sleep(pods::POLL * 2).await;
        }
        Ok(())
    }

    fn meter(&self, pod: &Pod, containers: &[Found]) -> Meter {
        let node = pods::node_of(pod);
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
