//! Finds what could make a figure mislead, and says what to do about it.

mod checks;
mod imported;
mod queries;
mod reach;
mod setting;

use schemars::JsonSchema;
use serde::Serialize;

pub use self::checks::starved_generator;
use crate::comparison::RowKey;
use crate::figures::PointFigures;
use crate::metric::Metric;
use crate::record::Run;

/// The cause under which requests are counted that found no free port to connect from.
pub const OUT_OF_PORTS: &str = "out of ports";

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema, strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Flag {
    /// The mesh does not carry this load, so no difference is given.
    BypassesMesh,
    OutOfPorts,
    /// A search ended at a limit that is not the arm's.
    CapacityBound,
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
    QueryEmpty,
    QueryNan,
    QueryMany,
    QueryError,
    /// Retransmits are counted only as far as the client's own proxy.
    FirstLeg,
    DifferentClusters,
    Incomplete,
    DebugBuild,
    Repeated,
    Placement,
    /// The load came from outside the cluster.
    Outside,
    SharedProxy,
    Unencrypted,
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
        use Flag::{
            Experimental, Outside, Placement, Reference, Repeated, Resolution, SharedProxy,
            Unencrypted,
        };
        let is_of_mesh = matches!(self, Experimental | Reference | SharedProxy | Unencrypted);
        !is_of_mesh && !matches!(self, Repeated | Placement | Outside | Resolution)
    }
}

/// A finding and its remedy. Without `test` it concerns every test; without `arm`, every arm.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Caveat {
    pub flag: Flag,
    pub test: Option<String>,
    pub rate: Option<f64>,
    pub arm: Option<String>,
    /// Null if it concerns every metric. A query stands for all its series.
    pub metric: Option<Metric>,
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
            metric: None,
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
            let found = [
                checks::all(arm, index, figures),
                reach::all(arm, index, figures),
                queries::all(&run.header.scenario, &figures.arms, index),
            ];
            caveats.extend(found.into_iter().flatten().map(|caveat| Caveat {
                test: Some(figures.point.series.clone()),
                rate: figures.point.http.rate(),
                arm: Some(arm.name.clone()),
                ..caveat
            }));
        }
    }
    caveats.extend(setting::all(run, points));
    caveats.sort_by_key(|caveat| caveat.flag);
    caveats
}
