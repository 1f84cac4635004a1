//! Made-up runs with known answers, for tests and benchmarks. No command produces one.

use std::time::Duration;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use statrs::distribution::{ContinuousCDF, Normal};

use crate::histogram::Histogram;
use crate::quantity::MIB;
use crate::record::{
    Container, ContainerUsage, Environment, FORMAT, Header, HopProof, LoadSlice, MachineUsage,
    Node, Phase, PointRecord, ProofUnit, Role, Run, Slice, Trial, Usage,
};
use crate::scenario::{self, Arm, Context, HttpLoad, Scenario};

const SLICE_US: u64 = 500_000;

/// The truth behind a simulated run. CPU grows with the square root of the rate, and is given
/// at 1,000 requests/s.
#[derive(Debug, Clone, Copy)]
pub struct Model {
    pub seed: u64,
    pub baseline_p50_ms: f64,
    pub added_p50_ms: f64,
    pub app_mcpu: f64,
    pub proxy_mcpu: f64,
    pub proxy_mib: f64,
    /// The standard deviation between trials, as a share of each figure.
    pub noise: f64,
    /// The chance that a slice is stolen. Its requests then take up to 50 ms longer.
    pub steal_chance: f64,
}

impl Default for Model {
    fn default() -> Self {
        Self {
            seed: 1,
            baseline_p50_ms: 0.4,
            added_p50_ms: 0.6,
            app_mcpu: 80.0,
            proxy_mcpu: 250.0,
            proxy_mib: 4.0,
            noise: 0.03,
            steal_chance: 0.0,
        }
    }
}

/// Reads a scenario that names only built-in profiles, as for a cluster.
pub fn scenario(text: &str) -> Result<Scenario, crate::input::InputError> {
    let context = Context {
        file: "scenario.yaml",
        default_name: "simulated",
        local: false,
        rounds: None,
        meshes: Vec::new(),
        read_profile: &|_| Ok(None),
    };
    scenario::parse(text, &context)
}

/// A draw from the standard normal distribution.
pub fn normal(random: &mut impl Rng) -> f64 {
    Normal::standard().inverse_cdf(random.random_range(1e-12..1.0))
}

#[expect(
    clippy::cast_possible_truncation,
    clippy::cast_sign_loss,
    reason = "small, positive values"
)]
fn whole(value: f64) -> u64 {
    value.round() as u64
}

impl Model {
    pub fn run(&self, scenario: Scenario) -> Run {
        let mut random = ChaCha8Rng::seed_from_u64(self.seed);
        let mut trials = Vec::new();
        for round in 0..scenario.rounds {
            for (test, spec) in scenario.tests.iter().enumerate() {
                for (index, arm) in scenario.arms.iter().enumerate() {
                    let containers = containers(&scenario, arm);
                    let idle = vec![self.usage(&containers, arm, 0.0, 1.0, false)];
                    let points = spec
                        .points
                        .iter()
                        .map(|p| self.point(&p.http, arm, &containers, &mut random));
                    let points = points.collect();
                    let startup_ms = if arm.mesh().is_some() { 4000.0 } else { 2000.0 }
                        * self.jitter(&mut random);
                    trials.push(Trial {
                        round,
                        test,
                        attempt: 0,
                        arm: index,
                        startup_ms,
                        containers,
                        idle,
                        points,
                    });
                }
            }
        }
        let node = |machine: usize| Node {
            name: format!("node{machine}"),
            machine,
            kernel: "simulated".into(),
            runtime: None,
            cpu_mcpu: 4000.0,
            memory_bytes: 16 << 30,
        };
        let environment = Environment {
            context: Some("simulated".into()),
            kubernetes_version: Some("simulated".into()),
            nodes: vec![node(0), node(1)],
            placement: scenario.placement,
            services: Some(3),
            usage_source: "a simulation".into(),
            ..Environment::default()
        };
        let header = Header {
            format: FORMAT,
            meshcost_version: "simulated".into(),
            debug_build: false,
            id: "simulated".into(),
            started: "2026-01-01T00:00:00Z".into(),
            seed: self.seed,
            labels: [].into(),
            scenario,
            environment,
            voids: Vec::new(),
            stopped: None,
        };
        Run { header, trials }
    }

    fn jitter(&self, random: &mut ChaCha8Rng) -> f64 {
        (1.0 + self.noise * normal(random)).max(0.1)
    }

    fn point(
        &self,
        load: &HttpLoad,
        arm: &Arm,
        containers: &[Container],
        random: &mut ChaCha8Rng,
    ) -> PointRecord {
        let rate = load.rate().unwrap_or(500.0);
        let added = arm.mesh().map_or(0.0, |_| self.added_p50_ms);
        let p50_ms = (self.baseline_p50_ms + added) * self.jitter(random)
            + arm.add.delay.0.as_secs_f64() * 1e3;
        let usage_factor = self.jitter(random);
        let requests = whole(rate / 2.0);
        let mut slice = |phase| {
            let stolen = random.random_bool(self.steal_chance);
            let (mut latency, mut sum) = (Histogram::default(), Duration::ZERO);
            for _ in 0..requests {
                let pause_ms = if stolen { random.random_range(0.0..50.0) } else { 0.0 };
                let taken = Duration::from_secs_f64(
                    (p50_ms * (0.3 * normal(random)).exp() + pause_ms) / 1e3,
                );
                latency.record(taken);
                sum += taken;
            }
            let usage = self.usage(containers, arm, rate, usage_factor, stolen);
            let load = LoadSlice {
                elapsed_us: SLICE_US,
                due: requests,
                sent: requests,
                ok: requests,
                latency_sum_ns: whole(sum.as_secs_f64() * 1e9),
                latency: latency.take(),
                own_cpu_us: usage.containers[0].map_or(0, |generator| generator.cpu_us),
                ..LoadSlice::default()
            };
            Slice { phase, load, usage }
        };
        let mut slices: Vec<Slice> =
            (0..load.warmup_slices()).map(|_| slice(Phase::Warmup)).collect();
        slices.extend((0..load.wanted_slices().unwrap_or(4)).map(|_| slice(Phase::Measured)));
        let expected = requests * slices.len() as u64;
        let hop = |(workload, needs_mtls): (&str, bool)| HopProof {
            workload: workload.into(),
            needs_mtls,
            expected,
            seen: expected,
            seen_mtls: if needs_mtls { expected } else { 0 },
            unit: ProofUnit::Requests,
        };
        let proof = arm.mesh().map(|_| [("bff", false), ("backend", true)].map(hop).into());
        PointRecord { slices, proof: proof.unwrap_or_default(), ..PointRecord::default() }
    }

    fn usage(
        &self,
        containers: &[Container],
        arm: &Arm,
        rate: f64,
        factor: f64,
        stolen: bool,
    ) -> Usage {
        let reading = |container: &Container| {
            let replicas = containers
                .iter()
                .filter(|c| (&c.workload, c.role) == (&container.workload, container.role));
            let replicas = replicas.count() as f64;
            let load = (rate / replicas / 1000.0).sqrt();
            let (mcpu, mib) = match container.role {
                Role::App | Role::Generator => (self.app_mcpu * load, 2.0),
                Role::Proxy => (1.0 + self.proxy_mcpu * load, self.proxy_mib),
                Role::Control => (5.0, 100.0),
                Role::Meter => (1.0, 1.0),
            };
            let adds = container.role == Role::Proxy && container.workload == "backend";
            let share = if adds { 1.0 / replicas } else { 0.0 };
            ContainerUsage {
                elapsed_us: SLICE_US,
                cpu_us: whole((mcpu * factor + arm.add.cpu.millicores * share) * 500.0),
                memory_bytes: whole(mib * factor * MIB + arm.add.memory.0 as f64 * share),
                ..ContainerUsage::default()
            }
        };
        let readings: Vec<_> = containers.iter().map(reading).collect();
        let busy_us = readings.iter().map(|reading| reading.cpu_us).sum::<u64>() / 2;
        let steal_us = if stolen { 200_000 } else { 0 };
        let idle_us = (4 * SLICE_US).saturating_sub(busy_us + steal_us);
        let machine = MachineUsage { cpus: 4, elapsed_us: SLICE_US, idle_us, steal_us };
        Usage { machines: vec![machine; 2], containers: readings.into_iter().map(Some).collect() }
    }
}

fn containers(scenario: &Scenario, arm: &Arm) -> Vec<Container> {
    let container = |role, workload: &str, replica: usize| Container {
        role,
        workload: workload.into(),
        pod: format!("{workload}-{replica}"),
        name: if role == Role::Proxy { "proxy" } else { workload }.into(),
        node: "node0".into(),
        version: (role == Role::Proxy).then(|| "simulated".into()),
        workers: (role == Role::Proxy).then_some(1),
        cpu_request_mcpu: Some(100.0),
        memory_request_bytes: Some(32 << 20),
        ..Container::default()
    };
    let mut containers = vec![container(Role::Generator, "generator", 0)];
    let workload = &scenario.workload;
    let has_sidecars = arm.mesh().is_some_and(|mesh| mesh.sidecar.is_some());
    for name in &workload.chain() {
        for replica in 0..workload.replicas(name) {
            containers.push(container(Role::App, name, replica));
            containers.extend(has_sidecars.then(|| container(Role::Proxy, name, replica)));
        }
    }
    let shared = arm.mesh().into_iter().flat_map(|mesh| &mesh.shared_proxies);
    containers
        .extend(shared.map(|p| Container { shared: true, ..container(Role::Proxy, &p.name, 0) }));
    containers.extend(arm.mesh().map(|_| container(Role::Control, "control", 0)));
    containers
}
