//! What an estimate takes for granted, and where it should not be trusted.

use schemars::JsonSchema;
use serde::Serialize;

use super::round::Round;
use super::{Cost, Fleet};
use crate::comparison::Comparison;
use crate::diagnosis::{Caveat, Flag};
use crate::record::{Role, Run};
use crate::report::number::{counted, plain, rounded};
use crate::scenario::{Client, Test};

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema, strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum WarningKind {
    Reference,
    BeyondRange,
    BelowRange,
    ExceedsNodes,
    SingleRate,
    OneRound,
    NoControlPlane,
    LeftOut,
    Flagged,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Warning {
    pub kind: WarningKind,
    pub text: String,
}

impl Warning {
    pub(super) fn new(kind: WarningKind, text: impl Into<String>) -> Self {
        Self { kind, text: text.into() }
    }
}

/// `rounds` is not empty.
pub(super) fn about_the_curve(rounds: &[Round], fleet: &Fleet) -> Vec<Warning> {
    let round = &rounds[0];
    let (bff, backend) = (round.range("bff"), round.range("backend"));
    let (lowest, highest) =
        if fleet.calls > 0.0 { (bff.0.max(backend.0), bff.1.min(backend.1)) } else { backend };
    let rate = fleet.rate_per_pod();
    let taken = format!("Each pod would take {} requests/s", rounded(rate));
    let was_idle = !round.trial().idle.is_empty();
    let mut warnings = Vec::new();
    let mut warn = |kind, text: String| warnings.push(Warning::new(kind, text));
    if rate > highest * (1.0 + 1e-9) {
        let text = format!(
            "{taken}, beyond the highest measured, {}. The curve's last slope is continued, \
             and a real proxy may saturate first. Add that rate to the sweep.",
            plain(highest)
        );
        warn(WarningKind::BeyondRange, text);
    }
    if rate < lowest * (1.0 - 1e-9) && (rate > 0.0 || !was_idle) {
        let end = if was_idle { "the idle cost" } else { "zero, as the test has no idle window" };
        let text = format!(
            "{taken}, below the lowest measured, {}. CPU follows a straight line down to {end}, \
             which tends to understate it. Add that rate to the sweep.",
            plain(lowest)
        );
        warn(WarningKind::BelowRange, text);
    }
    if round.0.len() == 1 {
        let text = "The curve rests on one rate, and cost is far from linear in the rate. \
                    Use a run of the `sweep` scenario.";
        warn(WarningKind::SingleRate, text.into());
    }
    if rounds.len() == 1 {
        warn(WarningKind::OneRound, "One round gives no intervals. Run more.".into());
    }
    if !round.trial().containers.iter().any(|c| c.role == Role::Control) {
        let text = "The run read no control plane, so there is no total. Run on a cluster.";
        warn(WarningKind::NoControlPlane, text.into());
    }
    warnings
}

pub(super) fn about_the_nodes(costs: &[Cost]) -> Option<Warning> {
    let mut shares =
        costs.iter().flat_map(|cost| [cost.node_cpu_pct, cost.node_memory_pct]).flatten();
    let text = "The mesh alone needs more than the nodes have. Check --nodes and their size.";
    shares.any(|share| share.value > 100.0).then(|| Warning::new(WarningKind::ExceedsNodes, text))
}

/// One warning for each flag that concerns the mesh arm at the rates that were used.
pub(super) fn about_the_run(
    comparison: &Comparison,
    arm: &str,
    test: &str,
    rates: &[f64],
) -> Vec<Warning> {
    let concerns = |caveat: &&Caveat| {
        caveat.metric.is_none()
            && caveat.arm.as_ref().is_none_or(|own| own == arm)
            && caveat.test.as_ref().is_none_or(|own| own == test)
            && caveat.rate.is_none_or(|rate| rates.contains(&rate))
    };
    let caveats: Vec<&Caveat> = comparison.caveats.iter().filter(concerns).collect();
    let warning = |same: &[&Caveat]| {
        let Caveat { flag, finding, remedy, .. } = same[same.len() - 1];
        let rates: Vec<_> = same.iter().filter_map(|caveat| caveat.rate.map(plain)).collect();
        let scope = if rates.is_empty() {
            String::new()
        } else {
            format!(" at {} requests/s", rates.join("; "))
        };
        match flag {
            Flag::Reference => {
                Some(Warning::new(WarningKind::Reference, format!("{finding} {remedy}")))
            }
            Flag::Repeated => None,
            _ => Some(Warning::new(
                WarningKind::Flagged,
                format!("{flag}{scope}: {finding} {remedy}"),
            )),
        }
    };
    caveats.chunk_by(|a, b| a.flag == b.flag).filter_map(warning).collect()
}

pub(super) fn assumptions(run: &Run, test: &Test, fleet: &Fleet) -> Vec<String> {
    let services = match run.header.environment.services {
        Some(services) => format!("about {}, as was measured", counted(services, "Service")),
        None => "about as many Services as where it was measured".into(),
    };
    let client = match run.header.scenario.client {
        Client::Unmeshed => "Requests come from outside the mesh.",
        Client::Meshed => {
            "Requests come from meshed clients. Their proxies are counted on top of the pods, \
             as many as keep each within the measured rates."
        }
    };
    vec![
        format!(
            "The load is spread evenly, so each pod takes {} requests/s. Requests, replies and \
             connections are like those of the test `{}`.",
            rounded(fleet.rate_per_pod()),
            test.name
        ),
        client.into(),
        format!(
            "It holds for a cluster with {services}, and for the same processors and proxy \
             settings. Proxies and control plane can both grow with the number of Services."
        ),
        "The control plane stays as large as it was measured, though more pods will enlarge it."
            .into(),
        "Only proxies and control plane count: no change in the apps' own usage, no monitoring, \
         and nobody's time."
            .into(),
        "The 95% intervals hold the noise between rounds, and no error of these assumptions."
            .into(),
    ]
}
