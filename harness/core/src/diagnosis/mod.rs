//! Finds what could make a figure mislead, and says what to do about it.

mod checks;
mod imported;

use schemars::JsonSchema;
use serde::Serialize;

pub use self::checks::starved_generator;
use crate::comparison::RowKey;
use crate::figures::PointFigures;
use crate::record::Run;
use crate::report::number::counted;

/// The cause under which requests are counted that found no free port to connect from.
pub const OUT_OF_PORTS: &str = "out of ports";

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema, strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Flag {
    Saturated,
    Errors,
    Disturbed,
    Throttled,
    ProxyLimit,
    Restarted,
    GeneratorBehind,
    BusyNodes,
    Unsettled,
    Drift,
    MeterMismatch,
    Unmetered,
    Incomplete,
    DebugBuild,
    Repeated,
    Placement,
    Experimental,
    Reference,
    /// Imported files differ in their tool or load.
    Mismatched,
    Unpaired,
    Unproven,
    /// How finely an imported file's tool measures. It is a caveat only, and marks no row.
    Resolution,
}

impl Flag {
    /// The figures may be off, as opposed to needing context.
    pub fn undermines_figures(self) -> bool {
        use Flag::{Experimental, Placement, Reference, Repeated, Resolution};
        !matches!(self, Repeated | Placement | Experimental | Reference | Resolution)
    }
}

/// A finding and its remedy. Without `test` it concerns every test; without `arm`, every arm.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Caveat {
    pub flag: Flag,
    pub test: Option<String>,
    pub rate: Option<f64>,
    pub arm: Option<String>,
    pub finding: String,
    pub remedy: String,
}

impl Caveat {
    pub fn new(flag: Flag, finding: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self {
            flag,
            test: None,
            rate: None,
            arm: None,
            finding: finding.into(),
            remedy: remedy.into(),
        }
    }

    pub(crate) fn concerns(&self, row: RowKey) -> bool {
        self.flag != Flag::Resolution
            && self.test.as_ref().is_none_or(|test| test == row.test && self.rate == row.rate)
            && self.arm.as_ref().is_none_or(|arm| arm == row.arm || arm == row.against)
    }
}

pub(crate) fn diagnose(run: &Run, points: &[PointFigures]) -> Vec<Caveat> {
    if run.is_imported() {
        let arms = &run.header.scenario.arms;
        return points.iter().flat_map(|point| imported::caveats(arms, point)).collect();
    }
    let mut caveats = Vec::new();
    for figures in points {
        for (index, arm) in run.header.scenario.arms.iter().enumerate() {
            caveats.extend(checks::all(arm, index, figures).into_iter().map(|caveat| Caveat {
                test: Some(figures.point.series.clone()),
                rate: figures.point.http.rate(),
                arm: Some(arm.name.clone()),
                ..caveat
            }));
        }
    }
    caveats.extend(about_the_run(run, points));
    caveats.sort_by_key(|caveat| caveat.flag);
    caveats
}

fn about_the_run(run: &Run, points: &[PointFigures]) -> Vec<Caveat> {
    let header = &run.header;
    let scenario = &header.scenario;
    let mut caveats = Vec::new();
    let finished = points.iter().map(|point| point.arms[0].len()).min().unwrap_or(0);
    if finished < scenario.rounds {
        let reason =
            header.stopped.as_deref().unwrap_or("it was killed, or trial files are missing");
        let finding = format!(
            "The run has {finished} of its {}: {reason}.",
            counted(scenario.rounds, "round")
        );
        caveats.push(Caveat::new(Flag::Incomplete, finding, "Run it again."));
    }
    if header.debug_build {
        let finding = "meshcost was built without optimisation, which slows its apps.";
        caveats.push(Caveat::new(Flag::DebugBuild, finding, "Build it with --release."));
    }
    for void in &header.voids {
        let finding = format!("An attempt at round {} was void: {}.", void.round + 1, void.reason);
        caveats.push(Caveat::new(Flag::Repeated, finding, "None of its trials is in the figures."));
    }
    if header.environment.context.is_some() && header.environment.placement != scenario.placement {
        let finding = format!(
            "The cluster cannot give {} placement, so this run is {}.",
            scenario.placement, header.environment.placement
        );
        caveats.push(Caveat::new(Flag::Placement, finding, "Add a node to include that network."));
    }
    for arm in &scenario.arms {
        let caveat = match &arm.profile {
            Some(profile) if profile.experimental => Caveat::new(
                Flag::Experimental,
                format!("The {} profile has not been run against the real mesh.", profile.name),
                "Check that it names every proxy.",
            ),
            Some(profile) if profile.bundled => Caveat::new(
                Flag::Reference,
                "This is meshcost's own small mTLS sidecar, not a real mesh.",
                "To measure one, run on a cluster that has it.",
            ),
            _ => continue,
        };
        caveats.push(Caveat { arm: Some(arm.name.clone()), ..caveat });
    }
    caveats
}
