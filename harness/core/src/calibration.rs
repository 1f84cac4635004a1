//! Known costs beside measured ones, and the smallest overhead that a run could have seen.

use schemars::JsonSchema;
use serde::Serialize;

use crate::comparison::{Row, RowKey};
use crate::figures::PointFigures;
use crate::metric::Metric;
use crate::quantity::MIB;
use crate::scenario::{Arm, KnownCost};
use crate::stats::{self, Interval};

/// Empty unless the scenario has arms with `add`, or a `none` arm.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
pub struct Calibration {
    pub recovered: Vec<Recovered>,
    pub resolution: Vec<Resolution>,
}

/// An added cost, measured against the same profile without it.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Recovered {
    pub test: String,
    pub rate: Option<f64>,
    pub arm: String,
    pub against: String,
    pub metric: Metric,
    pub known: f64,
    pub measured: f64,
    pub interval: Option<Interval>,
    pub error_pct: f64,
}

/// The smallest overhead that is detected four times in five, given the noise between baselines.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Resolution {
    pub test: String,
    pub rate: Option<f64>,
    pub metric: Metric,
    pub smallest: f64,
}

pub(crate) fn of(arms: &[Arm], points: &[PointFigures]) -> Calibration {
    let mut calibration = Calibration::default();
    for figures in points {
        let row = |metric, against: usize, arm: usize| {
            let key = RowKey {
                test: &figures.point.series,
                rate: figures.point.http.rate(),
                arm: &arms[arm].name,
                against: &arms[against].name,
            };
            Row::paired(key, metric, &figures.arms[against], &figures.arms[arm])
        };
        if let Some(none) = arms.iter().position(Arm::is_second_baseline) {
            // A search's steps would pass for an absence of noise.
            let metrics = figures.test.headline().into_iter().filter(|m| *m != Metric::Capacity);
            calibration.resolution.extend(metrics.filter_map(|m| resolution(row(m, 0, none))));
        }
        for (index, arm) in arms.iter().enumerate() {
            let is_plain =
                |other: &Arm| other.profile == arm.profile && other.add == KnownCost::default();
            let Some(plain) = arms.iter().position(is_plain) else { continue };
            let known = [
                (Metric::LatencyP50, arm.add.delay.0.as_secs_f64() * 1000.0),
                (Metric::CpuMesh, arm.add.cpu.millicores),
                (Metric::MemoryMesh, arm.add.memory.0 as f64 / MIB),
            ];
            let metrics = figures.test.metrics();
            let added = known.into_iter().filter(|(m, known)| *known > 0.0 && metrics.contains(m));
            let results =
                added.filter_map(|(metric, known)| recovered(row(metric, plain, index), known));
            calibration.recovered.extend(results);
        }
    }
    calibration
}

fn resolution(row: Row) -> Option<Resolution> {
    let smallest = stats::detectable_difference(&row.deltas())?;
    Some(Resolution { test: row.test, rate: row.rate, metric: row.metric, smallest })
}

fn recovered(row: Row, known: f64) -> Option<Recovered> {
    let measured = row.delta?;
    Some(Recovered {
        interval: row.interval(),
        test: row.test,
        rate: row.rate,
        arm: row.arm,
        against: row.against,
        metric: row.metric,
        known,
        measured,
        error_pct: (measured / known - 1.0) * 100.0,
    })
}
