//! What a report says about one arm besides its differences: its proxy, proof and conditions.

use schemars::JsonSchema;
use serde::Serialize;

use crate::figures::{Figures, mean_of};
use crate::record::{HopProof, Phase, Role};
use crate::scenario::Arm;

/// An arm over the whole run.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct ArmSummary {
    pub name: String,
    pub profile: Option<String>,
    /// The profile is `none`, so any difference is noise.
    pub second_baseline: bool,
    pub app_image_digest: Option<String>,
    pub proxy: Option<Proxy>,
    /// Summed over all trials; empty for an arm with no mesh.
    pub proof: Vec<HopProof>,
    /// The share of its measured slices that were quiet.
    pub quiet_share: Option<f64>,
    /// The file behind each repeat; empty unless the run is imported.
    pub files: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Proxy {
    pub version: Option<String>,
    pub image: Option<String>,
    pub image_digest: Option<String>,
    pub workers: Option<u32>,
    pub cpu_limit_mcpu: Option<f64>,
    pub memory_limit_bytes: Option<u64>,
    /// It has pods of its own, and may serve others too.
    pub shared: bool,
}

/// The conditions of one arm at one point, as means over the rounds.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Conditions {
    pub arm: String,
    /// The share of the requests that fell due which went out.
    pub sent_share: Option<f64>,
    pub steal_share: Option<f64>,
    /// A container that restarted under load, in any round.
    pub restarted: Option<String>,
    pub connections_opened: Option<f64>,
    pub send_lag_p50_ms: Option<f64>,
    /// All generators together.
    pub generator_cpu_mcpu: Option<f64>,
    pub generator_memory_mib: Option<f64>,
    /// All meters together.
    pub meter_cpu_mcpu: Option<f64>,
    pub meter_memory_mib: Option<f64>,
}

impl ArmSummary {
    pub(super) fn new(arm: &Arm, figures: &[&Figures]) -> Self {
        let with_role = |role| {
            let containers = figures.iter().flat_map(|figures| &figures.trial.containers);
            containers.filter(|container| container.role == role).min_by_key(|c| c.shared)
        };
        let mut proof: Vec<HopProof> = Vec::new();
        for hop in figures.iter().flat_map(|figures| &figures.record.proof) {
            let is_alike = |sum: &&mut HopProof| {
                (&sum.workload, sum.unit, sum.needs_mtls)
                    == (&hop.workload, hop.unit, hop.needs_mtls)
            };
            match proof.iter_mut().find(is_alike) {
                Some(sum) => {
                    sum.expected += hop.expected;
                    sum.seen += hop.seen;
                    sum.seen_mtls += hop.seen_mtls;
                }
                None => proof.push(hop.clone()),
            }
        }
        let quiet: usize = figures.iter().map(|figures| figures.selection.quiet).sum();
        let measured: usize = figures.iter().map(|figures| figures.selection.measured).sum();
        Self {
            name: arm.name.clone(),
            profile: arm.profile.as_ref().map(|profile| profile.name.clone()),
            second_baseline: arm.is_second_baseline(),
            app_image_digest: with_role(Role::App).and_then(|app| app.image_digest.clone()),
            proxy: with_role(Role::Proxy).map(|proxy| Proxy {
                version: proxy.version.clone(),
                image: proxy.image.clone(),
                image_digest: proxy.image_digest.clone(),
                workers: proxy.workers,
                cpu_limit_mcpu: proxy.cpu_limit_mcpu,
                memory_limit_bytes: proxy.memory_limit_bytes,
                shared: proxy.shared,
            }),
            proof,
            quiet_share: (measured > 0).then(|| quiet as f64 / measured as f64),
            files: figures
                .iter()
                .filter_map(|figures| Some(figures.record.imported.as_ref()?.file.clone()))
                .collect(),
        }
    }
}

impl Conditions {
    pub(super) fn new(arm: &Arm, rounds: &[Figures]) -> Self {
        let steal = |figures: &Figures| {
            let measured = figures.record.slices.iter().filter(|s| s.phase == Phase::Measured);
            let shares: Vec<_> = measured.map(|slice| slice.usage.steal_share()).collect();
            crate::stats::mean(&shares)
        };
        // iperf3 is its own generator, and counts as an app.
        let has_generator = (rounds.iter().flat_map(|figures| &figures.trial.containers))
            .any(|container| container.role == Role::Generator);
        Self {
            arm: arm.name.clone(),
            sent_share: mean_of(rounds, Figures::sent_share),
            steal_share: mean_of(rounds, steal),
            restarted: (rounds.iter().flat_map(|figures| &figures.trial.containers))
                .find(|container| container.restarted.is_some())
                .map(|container| format!("{} in {}", container.name, container.workload)),
            connections_opened: mean_of(rounds, |f| f.record.connections_opened.map(|n| n as f64)),
            send_lag_p50_ms: mean_of(rounds, |f| f.send_lag.quantile_ms(0.5)),
            generator_cpu_mcpu: mean_of(rounds, |f| f.cpu_mcpu(&[Role::Generator]))
                .filter(|_| has_generator),
            generator_memory_mib: mean_of(rounds, |f| f.memory_mib(&[Role::Generator]))
                .filter(|_| has_generator),
            meter_cpu_mcpu: mean_of(rounds, |f| f.cpu_mcpu(&[Role::Meter])),
            meter_memory_mib: mean_of(rounds, |f| f.memory_mib(&[Role::Meter])),
        }
    }
}
