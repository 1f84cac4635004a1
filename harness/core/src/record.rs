//! What a run leaves behind: raw readings only, from which every report is made.
//!
//! Folders written by any release must open in every later one. A new field needs
//! `#[serde(default)]`; any other change needs a migration. [`FORMAT`] rises whenever an older
//! release would misread a newer folder.

use std::collections::BTreeMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::capacity::Step;
use crate::flows::{Flow, Pair};
use crate::histogram::{Histogram, Packed};
use crate::metric::Metric;
use crate::profile::Labels;
use crate::query::Answer;
use crate::scenario::{Placement, Point, Scenario};

pub const FORMAT: u32 = 2;
/// The node of a process that ran on the machine of the harness, outside the cluster.
pub const OUTSIDE: &str = "(outside)";
pub const SLICE: Duration = Duration::from_millis(500);
pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);

/// The number of slices that cover a time.
pub fn slices_in(time: Duration) -> usize {
    usize::try_from(time.as_nanos().div_ceil(SLICE.as_nanos())).unwrap_or(usize::MAX)
}

/// The time that a number of slices take.
pub fn time_of(slices: usize) -> Duration {
    SLICE * u32::try_from(slices).unwrap_or(u32::MAX)
}

#[derive(Debug, Clone, PartialEq)]
pub struct Run {
    pub header: Header,
    pub trials: Vec<Trial>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub format: u32,
    pub meshcost_version: String,
    pub debug_build: bool,
    pub id: String,
    /// RFC 3339, in UTC.
    pub started: String,
    pub seed: u64,
    pub labels: Labels,
    pub scenario: Scenario,
    pub environment: Environment,
    pub voids: Vec<Void>,
    /// Why the run ended early, if it did and could say so.
    pub stopped: Option<String>,
}

/// An attempt at one test in one round that does not count.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Void {
    pub round: usize,
    pub test: usize,
    pub attempt: usize,
    pub arm: usize,
    pub reason: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Environment {
    /// The kubeconfig context; none for local processes.
    pub context: Option<String>,
    /// A digest of the API server's certificate authority or address, which tells clusters apart.
    pub cluster_id: Option<String>,
    pub kubernetes_version: Option<String>,
    /// The workload's image, as it was named.
    pub image: Option<String>,
    /// The nodes that the workload ran on.
    pub nodes: Vec<Node>,
    pub placement: Placement,
    /// Sidecars' memory can grow with the number of Services in the cluster.
    pub services: Option<usize>,
    /// Where CPU and memory were read. An imported run has no nodes, and names its tools here.
    pub usage_source: String,
    /// The clusters of arms that have a `context` of their own.
    #[serde(default)]
    pub other_clusters: Vec<OtherCluster>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OtherCluster {
    pub arms: Vec<String>,
    pub environment: Environment,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Node {
    pub name: String,
    /// Nodes with the same number share one kernel, as those of kind do.
    pub machine: usize,
    pub kernel: String,
    pub runtime: Option<String>,
    pub cpu_mcpu: f64,
    pub memory_bytes: u64,
}

impl Environment {
    /// Where an arm ran, if that was not here.
    pub fn elsewhere(&self, arm: &str) -> Option<&Self> {
        let mut others = self.other_clusters.iter();
        others.find(|other| other.arms.iter().any(|own| own == arm)).map(|other| &other.environment)
    }

    /// One node of each machine, so that shared cores are not counted twice.
    pub fn machines(&self) -> Vec<&Node> {
        let by_machine: BTreeMap<_, _> = self.nodes.iter().map(|n| (n.machine, n)).collect();
        by_machine.into_values().collect()
    }
}

/// One test of one arm, on new pods. `round`, `test`, `attempt` and `arm` count from 0.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    pub round: usize,
    pub test: usize,
    pub attempt: usize,
    pub arm: usize,
    /// From creating the application's pods until all were ready.
    pub startup_ms: f64,
    pub containers: Vec<Container>,
    pub idle: Vec<Usage>,
    pub points: Vec<PointRecord>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    #[default]
    App,
    /// A proxy on the timed path.
    Proxy,
    Control,
    Generator,
    Meter,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Container {
    pub role: Role,
    /// What its pod is a replica of, such as `bff`.
    pub workload: String,
    pub pod: String,
    pub name: String,
    pub node: String,
    pub image: Option<String>,
    pub image_digest: Option<String>,
    pub version: Option<String>,
    pub workers: Option<u32>,
    /// Zero if the container requests nothing; none where requests do not exist.
    pub cpu_request_mcpu: Option<f64>,
    pub memory_request_bytes: Option<u64>,
    pub cpu_limit_mcpu: Option<f64>,
    pub memory_limit_bytes: Option<u64>,
    /// Why it restarted during the trial, if it did.
    pub restarted: Option<String>,
    /// A proxy with a pod of its own, which outlasts the trial and may serve other pods too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub shared: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct PointRecord {
    pub slices: Vec<Slice>,
    /// Failed requests by cause.
    pub errors: BTreeMap<String, u64>,
    /// None in `users` tests, where reqwest keeps the connections.
    pub connections_opened: Option<u64>,
    pub proof: Vec<HopProof>,
    /// goose's own request metrics, for `users` tests.
    pub goose: Option<serde_json::Value>,
    /// Stands in for the slices in an imported run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub imported: Option<Imported>,
    /// The ends of an `iperf3` test's flows.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pairs: Vec<Pair>,
    /// The steps of a `capacity` test. The slices are those of the best.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub search: Vec<Step>,
    /// By the name of the Prometheus query.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub answers: BTreeMap<String, Answer>,
    /// The start of the reply to the test's `verify`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verified: Option<String>,
}

/// One repeat, as another tool reported it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Imported {
    pub file: String,
    /// With its version, if the file gives one.
    pub tool: String,
    /// The load in a few words, if the file says.
    pub load: Option<String>,
    /// The rate that the tool was asked for.
    pub offered_rps: Option<f64>,
    /// The share of the requests due at that rate which went out.
    pub sent_share: Option<f64>,
    pub metrics: BTreeMap<Metric, f64>,
    /// The tool's words for its commonest failure.
    pub commonest_error: Option<String>,
    pub latency_includes_failures: bool,
    /// Sentences on how finely the tool measures, and on what was estimated or left out.
    pub resolution: Vec<String>,
}

impl Imported {
    /// A figure that no measurement could give, if there is one.
    pub fn impossible_figure(&self) -> Option<(Metric, f64)> {
        let most = |metric: Metric| if metric.unit() == "%" { 100.0 } else { 1e12 };
        let mut figures = self.metrics.iter().map(|(metric, value)| (*metric, *value));
        figures.find(|(metric, value)| !(0.0..=most(*metric)).contains(value))
    }
}

/// What the proxies in front of one workload counted while the load ran.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct HopProof {
    pub workload: String,
    /// Both ends of the hop are meshed.
    pub needs_mtls: bool,
    /// The generator's successful requests, or the least that its load can have amounted to.
    pub expected: u64,
    pub seen: u64,
    pub seen_mtls: u64,
    #[serde(default)]
    pub unit: ProofUnit,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ProofUnit {
    #[default]
    Requests,
    Bytes,
    /// Bytes, behind the way into the user's own workload, where any amount will do.
    Traffic,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Warmup,
    Measured,
    /// The load was stopping, and the last replies were coming in.
    Drain,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Slice {
    pub phase: Phase,
    pub load: LoadSlice,
    pub usage: Usage,
}

/// What the generator saw in one slice. A request belongs to the slice in which it ended.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LoadSlice {
    /// Only the last slice is shorter than [`SLICE`].
    pub elapsed_us: u64,
    /// Requests that fell due.
    pub due: u64,
    pub sent: u64,
    pub ok: u64,
    pub failed: u64,
    /// Requests that were due but unanswered when the slice began.
    pub carried: u64,
    pub latency_sum_ns: u64,
    /// Successful requests, to the last byte: from when they were due, in a `rate` test.
    pub latency: Packed,
    /// The same requests from the send, in a `rate` test.
    pub service_time: Packed,
    /// How late the generator itself was, without any wait for a free connection.
    pub send_lag: Packed,
    /// The generator's CPU time by its own count, as a check on the meter.
    pub own_cpu_us: u64,
    /// In the order of the test's mix, if that has several requests.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub by_request: Vec<RequestSlice>,
    /// In an `iperf3` test, these stand in for all the above.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flows: Vec<Flow>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RequestSlice {
    pub ok: u64,
    pub failed: u64,
    pub latency_sum_ns: u64,
    pub latency: Packed,
}

/// What the meters read in one slice.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// One for each machine that the workload ran on.
    pub machines: Vec<MachineUsage>,
    /// In the order of [`Trial::containers`]; none where one could not be read.
    pub containers: Vec<Option<ContainerUsage>>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct MachineUsage {
    pub cpus: u64,
    pub elapsed_us: u64,
    /// Summed over the CPUs, as is `steal_us`.
    pub idle_us: u64,
    pub steal_us: u64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ContainerUsage {
    pub elapsed_us: u64,
    pub cpu_us: u64,
    pub memory_bytes: u64,
    /// Scheduler periods in which it ran under a CPU limit, and those in which it hit the limit.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub periods: u64,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub throttled_periods: u64,
}

#[expect(clippy::trivially_copy_pass_by_ref, reason = "serde passes a reference")]
fn is_zero(number: &u64) -> bool {
    *number == 0
}

impl LoadSlice {
    /// What several generators saw in the same slice, as one.
    pub fn pooled(parts: &[Self]) -> Self {
        if let [only] = parts {
            return only.clone();
        }
        let sum = |field: fn(&Self) -> u64| parts.iter().map(field).sum();
        let merge = |field: fn(&Self) -> &Packed| Histogram::merged(parts.iter().map(field)).take();
        let request = |index: usize| {
            let parts = || parts.iter().filter_map(|part| part.by_request.get(index));
            RequestSlice {
                ok: parts().map(|part| part.ok).sum(),
                failed: parts().map(|part| part.failed).sum(),
                latency_sum_ns: parts().map(|part| part.latency_sum_ns).sum(),
                latency: Histogram::merged(parts().map(|part| &part.latency)).take(),
            }
        };
        Self {
            elapsed_us: parts.iter().map(|part| part.elapsed_us).max().unwrap_or(0),
            due: sum(|part| part.due),
            sent: sum(|part| part.sent),
            ok: sum(|part| part.ok),
            failed: sum(|part| part.failed),
            carried: sum(|part| part.carried),
            latency_sum_ns: sum(|part| part.latency_sum_ns),
            latency: merge(|part| &part.latency),
            service_time: merge(|part| &part.service_time),
            send_lag: merge(|part| &part.send_lag),
            own_cpu_us: sum(|part| part.own_cpu_us),
            by_request: (0..parts.first().map_or(0, |p| p.by_request.len())).map(request).collect(),
            flows: Vec::new(),
        }
    }

    pub fn is_whole(&self) -> bool {
        u128::from(self.elapsed_us) == SLICE.as_micros()
    }
}

impl MachineUsage {
    pub fn steal_share(&self) -> f64 {
        self.steal_us as f64 / (self.cpus * self.elapsed_us).max(1) as f64
    }

    /// Time that was neither idle nor stolen. Most kernels time idleness exactly, but only sample
    /// user and system time.
    pub fn busy_us(&self) -> f64 {
        (self.cpus * self.elapsed_us) as f64 - (self.idle_us + self.steal_us) as f64
    }
}

impl Usage {
    /// The largest share of its time that any machine lost to the hypervisor.
    pub fn steal_share(&self) -> f64 {
        self.machines.iter().map(MachineUsage::steal_share).fold(0.0, f64::max)
    }
}

impl Run {
    /// It was made from other tools' files, so its trials are unpaired repeats.
    pub fn is_imported(&self) -> bool {
        let mut points = self.header.scenario.tests.iter().flat_map(|test| &test.points);
        points.any(|point| point.http.is_imported())
    }

    /// The trials that count: those of every attempt that all arms finished and none voided,
    /// in the order of test, arm and round. Imported repeats count whatever other arms have.
    pub fn valid_trials(&self) -> Vec<&Trial> {
        let mut attempts: BTreeMap<_, Vec<&Trial>> = BTreeMap::new();
        for trial in &self.trials {
            attempts.entry((trial.round, trial.test, trial.attempt)).or_default().push(trial);
        }
        for void in &self.header.voids {
            attempts.remove(&(void.round, void.test, void.attempt));
        }
        let (imported, arms) = (self.is_imported(), self.header.scenario.arms.len());
        let whole = |trials: &Vec<&Trial>| imported || trials.len() == arms;
        let mut valid: Vec<_> = attempts.into_values().filter(whole).flatten().collect();
        valid.sort_by_key(|trial| (trial.test, trial.arm, trial.round));
        valid
    }
}

impl Trial {
    /// Says how a trial that was read from a file contradicts its run, if it does.
    pub fn contradiction(&self, scenario: &Scenario) -> Option<&'static str> {
        let slices = self.points.iter().flat_map(|point| &point.slices);
        let mut usages = self.idle.iter().chain(slices.map(|slice| &slice.usage));
        let Some(test) = scenario.tests.get(self.test) else {
            return Some("its test is not in the scenario");
        };
        let fits = |(record, point): (&PointRecord, &Point)| {
            record.imported.is_some() == point.http.is_imported()
                && record.imported.as_ref().and_then(Imported::impossible_figure).is_none()
        };
        if self.arm >= scenario.arms.len() || self.round >= scenario.rounds {
            Some("its arm or round is not in the scenario")
        } else if self.points.len() != test.points.len() {
            Some("it does not have the points of its test")
        } else if usages.any(|usage| usage.containers.len() != self.containers.len()) {
            Some("its readings do not match its containers")
        } else if !self.points.iter().zip(&test.points).all(fits) {
            Some("its imported figures do not fit its test")
        } else {
            None
        }
    }
}
