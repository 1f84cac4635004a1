//! One row of the summary table: one metric of one arm at one point of a test.

use schemars::JsonSchema;
use serde::Serialize;

use crate::diagnosis::Flag;
use crate::figures::Figures;
use crate::metric::Metric;
use crate::stats::{self, Interval};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Change {
    Higher,
    Lower,
    /// The interval holds zero.
    Unclear,
    /// There is no interval.
    Unknown,
}

impl Change {
    pub fn of(interval: Option<Interval>) -> Self {
        match interval {
            None => Self::Unknown,
            Some(interval) if interval.low > 0.0 => Self::Higher,
            Some(interval) if interval.high < 0.0 => Self::Lower,
            Some(_) => Self::Unclear,
        }
    }
}

/// The fields up to `flags` are the summary table's columns, which are a contract.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Row {
    pub test: String,
    pub rate: Option<f64>,
    pub arm: String,
    pub against: String,
    pub metric: Metric,
    pub unit: &'static str,
    pub baseline: Option<f64>,
    pub value: Option<f64>,
    pub delta: Option<f64>,
    pub delta_low: Option<f64>,
    pub delta_high: Option<f64>,
    pub delta_pct: Option<f64>,
    pub pct_low: Option<f64>,
    pub pct_high: Option<f64>,
    pub rounds: usize,
    pub change: Change,
    pub flags: Vec<Flag>,
    /// The numbers behind the row. Those of an `unpaired` row share a line only by position.
    pub per_round: Vec<RoundValues>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
pub struct RoundValues {
    /// Counts from 1.
    pub round: usize,
    pub baseline: Option<f64>,
    pub value: Option<f64>,
}

/// Says which row of the table is meant, short of its metric.
#[derive(Debug, Clone, Copy)]
pub struct RowKey<'a> {
    pub test: &'a str,
    pub rate: Option<f64>,
    pub arm: &'a str,
    pub against: &'a str,
}

#[derive(Clone, Copy)]
struct Difference {
    delta: Option<f64>,
    interval: Option<Interval>,
    /// The interval as a share of the baseline.
    share: Option<Interval>,
}

impl Row {
    /// Compares two arms round by round. Rounds in which either lacks the figure are left out.
    pub fn paired(key: RowKey, metric: Metric, baseline: &[Figures], arm: &[Figures]) -> Self {
        let per_round: Vec<_> = (baseline.iter().zip(arm))
            .map(|(baseline, arm)| RoundValues {
                round: arm.trial.round + 1,
                baseline: baseline.get(metric),
                value: arm.get(metric),
            })
            .collect();
        let pairs = per_round.iter().filter(|_| !metric.is_level());
        let (mut bases, mut values): (Vec<f64>, Vec<f64>) =
            pairs.filter_map(|r| r.baseline.zip(r.value)).unzip();
        let deltas: Vec<f64> =
            bases.iter().zip(&values).map(|(base, value)| value - base).collect();
        if deltas.is_empty() {
            bases = per_round.iter().filter_map(|round| round.baseline).collect();
            values = per_round.iter().filter_map(|round| round.value).collect();
        }
        let interval = stats::t_interval(&deltas);
        let share = interval.and_then(|_| stats::ratio_interval(&deltas, &bases));
        let difference = Difference { delta: stats::mean(&deltas), interval, share };
        Self { per_round, ..Self::new(key, metric, &bases, &values, difference) }
    }

    /// Compares two arms whose repeats are independent, and may differ in number. `rounds` is the
    /// smaller number. With no baseline, the row holds the arm's own figure alone.
    pub fn unpaired(key: RowKey, metric: Metric, baseline: &[Figures], arm: &[Figures]) -> Self {
        let all = |repeats: &[Figures]| -> Vec<f64> {
            repeats.iter().filter_map(|figures| figures.get(metric)).collect()
        };
        let (bases, values) = (all(baseline), all(arm));
        let means = stats::mean(&bases).zip(stats::mean(&values)).filter(|_| !metric.is_level());
        // Times that never vary show the tool's rounding, not an absence of noise.
        let constant = |times: &[f64]| times.windows(2).all(|t| t[0].total_cmp(&t[1]).is_eq());
        let only_rounding = metric.unit() == "ms" && constant(&bases) && constant(&values);
        let interval = means.and(stats::welch_interval(&bases, &values)).filter(|_| !only_rounding);
        let difference = Difference {
            delta: means.map(|(base, value)| value - base),
            interval,
            share: interval.and_then(|_| stats::unpaired_ratio_interval(&bases, &values)),
        };
        let repeat = |index: usize| RoundValues {
            round: index + 1,
            baseline: baseline.get(index).and_then(|figures| figures.get(metric)),
            value: arm.get(index).and_then(|figures| figures.get(metric)),
        };
        Self {
            rounds: if means.is_some() { values.len().min(bases.len()) } else { values.len() },
            flags: vec![Flag::Unpaired],
            per_round: (0..baseline.len().max(arm.len())).map(repeat).collect(),
            ..Self::new(key, metric, &bases, &values, difference)
        }
    }

    fn new(key: RowKey, metric: Metric, bases: &[f64], values: &[f64], change: Difference) -> Self {
        let Difference { delta, interval, share } = change;
        let baseline = stats::mean(bases);
        Self {
            test: key.test.into(),
            rate: key.rate,
            arm: key.arm.into(),
            against: key.against.into(),
            metric,
            unit: metric.unit(),
            baseline,
            value: stats::mean(values),
            delta,
            delta_low: interval.map(|interval| interval.low),
            delta_high: interval.map(|interval| interval.high),
            delta_pct: delta
                .zip(baseline.filter(|base| *base > 0.0))
                .map(|(d, base)| d / base * 100.0),
            pct_low: share.map(|share| share.low * 100.0),
            pct_high: share.map(|share| share.high * 100.0),
            rounds: values.len(),
            change: Change::of(interval),
            flags: Vec::new(),
            per_round: Vec::new(),
        }
    }

    pub fn interval(&self) -> Option<Interval> {
        Some(Interval { low: self.delta_low?, high: self.delta_high? })
    }

    pub fn pct_interval(&self) -> Option<Interval> {
        Some(Interval { low: self.pct_low?, high: self.pct_high? })
    }

    /// The difference in each round that has both figures. An unpaired row has none.
    pub fn deltas(&self) -> Vec<f64> {
        let rounds = self.per_round.iter().filter(|_| !self.flags.contains(&Flag::Unpaired));
        rounds.filter_map(|round| Some(round.value? - round.baseline?)).collect()
    }
}
