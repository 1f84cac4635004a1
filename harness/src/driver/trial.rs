//! One trial: checks the path, proves the mesh, runs each point, and proves the mesh again.

use std::time::{Duration, Instant};

use meshcost_apps::protocol::{Probe, greeting};
use meshcost_core::diagnosis::starved_generator;
use meshcost_core::record::{Container, PointRecord, Usage};
use meshcost_core::scenario::{Scenario, Test};
use tokio::time::sleep;

use super::proof::{self, Prover};
use super::sampling::{self, Sampler};
use crate::failure::{Failure, Result, Trouble};
use crate::target::{Deployment, Target};

/// kube-proxy and the mesh learn of new pods a little after those are ready.
const ROUTING_TIME: Duration = Duration::from_secs(15);

pub struct Session<'a, T> {
    target: &'a mut T,
    deployment: Deployment,
    containers: Vec<Container>,
    scenario: &'a Scenario,
    arm: usize,
    token: &'a str,
}

impl<'a, T: Target> Session<'a, T> {
    pub fn new(
        target: &'a mut T,
        deployment: Deployment,
        scenario: &'a Scenario,
        arm: usize,
        token: &'a str,
    ) -> Self {
        Self { target, containers: deployment.containers.clone(), deployment, scenario, arm, token }
    }

    pub fn into_containers(self) -> Vec<Container> {
        self.containers
    }

    /// Gives the idle window and the points. A test without points only checks the path.
    pub async fn run(&mut self, test: &Test) -> Result<(Vec<Usage>, Vec<PointRecord>), Trouble> {
        let result = self.measure(test).await;
        if result.is_err() {
            // A lost pod explains whatever else went wrong.
            self.target.inspect(&mut self.containers).await?;
        }
        result
    }

    async fn measure(&mut self, test: &Test) -> Result<(Vec<Usage>, Vec<PointRecord>), Trouble> {
        let Self { target, deployment, containers, scenario, .. } = self;
        let rule = scenario.arms[self.arm].mesh().and_then(|profile| profile.proof.as_ref());
        let mut prover = rule.map(|rule| Prover::new(rule, scenario.client, &deployment.proxies));
        let mut sampler = Sampler::connect(deployment, self.token).await?;
        let answered = await_path(&mut sampler, scenario).await?.map_err(|cause| {
            let failure = Failure::measurement(format!(
                "the generator gets no reply through the BFF: {cause}"
            ));
            target.explain_blocked(failure)
        })?;
        // A restart under load resets a proxy's counters, so the mesh is proven beforehand too.
        if let Some(prover) = &mut prover {
            proof::require(&prover.hops(answered).await?)?;
        }
        let (mut idle, mut points) = (Vec::new(), Vec::new());
        for (index, point) in test.points.iter().enumerate() {
            let wait = if index == 0 { test.idle.0 } else { Duration::ZERO };
            let is_last = index + 1 == test.points.len();
            let (usage, mut record) = sampler.measure(*target, &point.http, wait, is_last).await?;
            idle.extend(usage);
            target.inspect(containers).await?;
            judge(&mut record, prover.as_mut(), *target, containers).await?;
            points.push(record);
        }
        Ok((idle, points))
    }
}

/// Adds the proof to a point, and voids it if it cannot be trusted.
async fn judge(
    record: &mut PointRecord,
    prover: Option<&mut Prover<'_>>,
    target: &mut impl Target,
    containers: &mut [Container],
) -> Result<(), Trouble> {
    let restarted = |containers: &[Container]| containers.iter().any(|c| c.restarted.is_some());
    let succeeded = record.slices.iter().map(|slice| slice.load.ok).sum();
    if restarted(containers) {
        return Ok(());
    }
    if let Some(starved) = starved_generator(&record.slices) {
        return Err(Trouble::Void(
            Failure::measurement(starved).remedy("lower the rate, or free a core on its node"),
        ));
    }
    if succeeded == 0 {
        let commonest = record.errors.iter().max_by_key(|(_, count)| **count);
        let cause = commonest.map_or("none was sent", |(cause, _)| cause);
        return Err(Trouble::void(format!("no request succeeded: {cause}")));
    }
    let Some(prover) = prover else { return Ok(()) };
    let proven = prover.hops(succeeded).await.and_then(|hops| proof::require(&hops).map(|()| hops));
    match proven {
        Ok(hops) => record.proof = hops,
        Err(trouble) => {
            // The kubelet takes a moment to report a restart.
            sleep(Duration::from_secs(2)).await;
            target.inspect(containers).await?;
            if !restarted(containers) {
                return Err(trouble);
            }
        }
    }
    Ok(())
}

/// Waits until the real path gives the right reply, and counts the replies. The inner error is
/// why it never did.
async fn await_path(
    sampler: &mut Sampler<'_>,
    scenario: &Scenario,
) -> Result<Result<u64, String>, Trouble> {
    let workload = &scenario.workload;
    let probe = Probe {
        address: sampler.entry(),
        path: sampling::PATH.into(),
        expect: greeting(&workload.backend_version.to_string()),
    };
    let began = Instant::now();
    let (mut answered, mut in_a_row, mut first_answer) = (0, 0, None);
    // A mesh that drops requests is a result, so a path that stays unsteady is accepted in the end.
    while in_a_row < 2
        && first_answer.is_none_or(|first: Instant| first.elapsed() < ROUTING_TIME / 5)
    {
        match sampler.generator.call(&probe).await? {
            Ok(()) => {
                (answered, in_a_row) = (answered + 1, in_a_row + 1);
                first_answer.get_or_insert_with(Instant::now);
            }
            Err(cause) if answered == 0 && began.elapsed() > ROUTING_TIME => return Ok(Err(cause)),
            Err(_) => {
                in_a_row = 0;
                sleep(Duration::from_millis(30)).await;
            }
        }
    }
    if workload.bff_replicas.max(workload.backend_replicas) > 1 {
        // One reply does not show that every replica is routed to; kube-proxy syncs once a second.
        sleep(Duration::from_millis(1500)).await;
    }
    Ok(Ok(answered))
}
