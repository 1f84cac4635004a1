//! One trial: checks the path, proves the mesh, runs each point, and proves the mesh again.

use std::time::Duration;

use meshcost_core::record::{Container, PointRecord, Role, Usage};
use meshcost_core::scenario::{Point, Scenario, Test};
use tokio::time::sleep;

use super::http::Http;
use super::load::Load;
use super::prometheus::Oracle;
use super::proof::Prover;
use super::requests::Requests;
use super::sampling::{Measured, Sampler};
use super::supplies::Supplies;
use super::transfers::Transfers;
use crate::failure::{Failure, Result, Trouble};
use crate::target::{Deployment, Target};

/// What all trials of a run share.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub scenario: &'a Scenario,
    pub supplies: &'a Supplies,
    pub token: &'a str,
}

pub struct Session<'a, T> {
    target: &'a mut T,
    setting: Setting<'a>,
    deployment: &'a Deployment,
    arm: usize,
    test: &'a Test,
    pub containers: Vec<Container>,
    pub idle: Vec<Usage>,
    pub points: Vec<PointRecord>,
}

impl<'a, T: Target> Session<'a, T> {
    pub fn new(
        target: &'a mut T,
        setting: Setting<'a>,
        deployment: &'a Deployment,
        arm: usize,
        test: &'a Test,
    ) -> Self {
        let (containers, idle, points) = (deployment.containers.clone(), Vec::new(), Vec::new());
        Self { target, setting, deployment, arm, test, containers, idle, points }
    }

    /// Runs these points of the test. Without any, it only checks the path.
    pub async fn run(&mut self, points: &[Point]) -> Result<(), Trouble> {
        let Err(mut trouble) = self.connect_and_measure(points).await else { return Ok(()) };
        // A lost pod explains whatever else went wrong, and a crash may.
        self.target.inspect(&mut self.containers).await?;
        let (Trouble::Void(failure) | Trouble::Fatal(failure)) = &mut trouble;
        if let Some((stopped, cause)) =
            self.containers.iter().find_map(|c| Some((c, c.restarted.as_ref()?)))
        {
            let message = format!(
                "{}; {} in {} has stopped: {cause}",
                failure.message, stopped.name, stopped.pod
            );
            // The first remedy was for the symptom.
            *failure = Failure::new(failure.exit, message)
                .remedy("rerun with --keep, and read its log with `kubectl logs --previous`");
        }
        Err(trouble)
    }

    async fn connect_and_measure(&mut self, points: &[Point]) -> Result<(), Trouble> {
        let Self { deployment, test, setting: Setting { scenario, supplies, token }, .. } = *self;
        if let Some(streams) = test.streams() {
            return self
                .measure(Transfers::connect(deployment, streams, token).await?, points)
                .await;
        }
        let what = (&test.traffic, &scenario.workload);
        let requests =
            Requests::new(what, &deployment.doors, supplies, (&*self.target, self.arm)).await?;
        let sampler = Sampler::connect(deployment, token, test.traffic.keepalive).await?;
        let apps = || deployment.containers.iter().filter(|container| container.role == Role::App);
        let has_replicas =
            apps().any(|a| apps().any(|b| a.workload == b.workload && a.pod != b.pod));
        self.measure(Http::new(sampler, requests, has_replicas), points).await
    }

    async fn measure(&mut self, mut load: impl Load, points: &[Point]) -> Result<(), Trouble> {
        let Self { deployment, test, arm, setting: Setting { scenario, .. }, .. } = *self;
        let mesh = scenario.arms[arm].mesh();
        let mesh = mesh.filter(|mesh| test.streams().is_none_or(|s| mesh.carries(s.transport)));
        let is_meshed = test.has_meshed_client(scenario.client) && test.traffic.via.is_direct();
        let mut prover = match mesh {
            Some(mesh) => Some(Prover::start(mesh, &deployment.hops, is_meshed).await?),
            None => None,
        };
        load.await_path().await?.map_err(|failure| self.target.explain_blocked(failure))?;
        // A restart under load resets a proxy's counters, so the mesh is proven beforehand too.
        if let Some(prover) = &mut prover {
            prover.prove(&load.sent(&deployment.hops)).await?;
        }
        for (index, point) in points.iter().enumerate() {
            let idle = if index == 0 { test.idle.0 } else { Duration::ZERO };
            let is_last = index + 1 == points.len();
            let mut measured = load.measure(self.target, &point.http, idle, is_last).await?;
            self.judge(&mut measured, &load, prover.as_mut()).await?;
            measured.record.verified = load.verify().await?.map_err(|cause| {
                let arm = &scenario.arms[arm].name;
                Failure::measurement(format!("`verify` failed after the load on {arm}: {cause}"))
                    .remedy("rerun with --keep, and look at the workload")
            })?;
            if let Some((prometheus, window)) = scenario.prometheus.as_ref().zip(measured.window) {
                let oracle = Oracle { prometheus, target: &*self.target, arm };
                measured.record.answers = oracle.answers(&deployment.namespace, &window).await;
            }
            self.idle.extend(measured.idle);
            self.points.push(measured.record);
        }
        Ok(())
    }

    async fn has_restarts(&mut self) -> Result<bool, Trouble> {
        self.target.inspect(&mut self.containers).await?;
        Ok(self.containers.iter().any(|container| container.restarted.is_some()))
    }

    /// Adds the proof to a point, and voids it if it cannot be trusted.
    async fn judge(
        &mut self,
        measured: &mut Measured,
        load: &impl Load,
        prover: Option<&mut Prover<'_>>,
    ) -> Result<(), Trouble> {
        if self.has_restarts().await? {
            return Ok(());
        }
        load.judge(measured)?;
        let Some(prover) = prover else { return Ok(()) };
        match prover.prove(&load.sent(&self.deployment.hops)).await {
            Ok(hops) => measured.record.proof = hops,
            Err(trouble) => {
                // The kubelet takes a moment to report a restart.
                sleep(Duration::from_secs(2)).await;
                if !self.has_restarts().await? {
                    return Err(trouble);
                }
            }
        }
        Ok(())
    }
}
