//! The search for the highest rate that an arm keeps: double it until it fails, then bisect.

use serde::{Deserialize, Serialize};

use crate::diagnosis::{OUT_OF_PORTS, starved_generator};
use crate::histogram::Histogram;
use crate::quiet;
use crate::record::{LoadSlice, PointRecord};
use crate::scenario::{HttpLoad, Search};

/// The search ends when the rate that failed is within this factor of the one that held.
pub(crate) const PRECISION: f64 = 1.03;
/// Below this share of the offered rate a queue is growing, whatever the p99 is so far.
const LEAST_KEPT_UP: f64 = 0.98;
/// A rate at which only the p99 was missed gets this many tries, since one stall can cause that.
const TRIES: usize = 2;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub rate: f64,
    pub p99_ms: Option<f64>,
    pub errors_pct: f64,
    pub outcome: Outcome,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Held,
    Slow,
    Errors,
    FellBehind,
    /// The generator gave out before the arm did.
    GeneratorLimit,
}

impl Step {
    /// `load` is the search's at this rate.
    pub fn judge(search: &Search, rate: f64, load: &HttpLoad, record: &PointRecord) -> Self {
        let chosen = quiet::select(&record.slices, load, false).slices;
        let sum =
            |of: fn(&LoadSlice) -> u64| chosen.iter().map(|s| of(&s.load) as f64).sum::<f64>();
        let (ok, failed) = (record.slices.iter())
            .fold((0, 0), |(ok, failed), slice| (ok + slice.load.ok, failed + slice.load.failed));
        let errors_pct = failed as f64 * 100.0 / (ok + failed).max(1) as f64;
        let p99_ms =
            Histogram::merged(chosen.iter().map(|s| &s.load.latency)).rough_quantile_ms(0.99);
        let outcome = if errors_pct > search.errors_pct {
            Outcome::Errors
        } else if sum(|load| load.ok + load.failed) + 1.0 < sum(|load| load.due) * LEAST_KEPT_UP {
            Outcome::FellBehind
        } else if p99_ms.is_none_or(|p99| p99 > search.p99.0.as_secs_f64() * 1e3) {
            Outcome::Slow
        } else {
            Outcome::Held
        };
        let gave_out =
            starved_generator(&record.slices).is_some() || record.errors.contains_key(OUT_OF_PORTS);
        let outcome =
            if outcome != Outcome::Held && gave_out { Outcome::GeneratorLimit } else { outcome };
        Self { rate, p99_ms, errors_pct, outcome }
    }
}

/// The highest rate that held.
pub fn found(steps: &[Step]) -> Option<f64> {
    steps.iter().filter(|step| step.outcome == Outcome::Held).map(|s| s.rate).reduce(f64::max)
}

/// The last try at the lowest rate above [`found`].
pub fn limit(steps: &[Step]) -> Option<&Step> {
    let held = found(steps).unwrap_or(0.0);
    steps.iter().rev().filter(|step| step.rate > held).min_by(|a, b| a.rate.total_cmp(&b.rate))
}

/// The rate to try after these steps; none when the search is over.
pub fn next_rate(search: &Search, steps: &[Step]) -> Option<f64> {
    let Some(last) = steps.last() else { return Some(search.min_rate) };
    let tries = steps.iter().filter(|step| step.rate.total_cmp(&last.rate).is_eq()).count();
    if last.outcome == Outcome::Slow && tries < TRIES {
        return Some(last.rate);
    }
    let held = found(steps)?;
    match limit(steps) {
        None => (held < search.max_rate).then(|| (held * 2.0).min(search.max_rate)),
        Some(failed) => (failed.rate > held * PRECISION).then(|| (held * failed.rate).sqrt()),
    }
}
