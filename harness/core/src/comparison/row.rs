//! One row of the summary table: one metric of one arm at one point of a test.

use schemars::JsonSchema;
use serde::Serialize;

use crate::capacity::PRECISION;
use crate::diagnosis::Flag;
use crate::figures::{Figures, Part};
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

/// The fields up to `part` are the summary table's columns, which are a contract.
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
    /// The 95% interval of `baseline` on its own.
    pub baseline_low: Option<f64>,
    pub baseline_high: Option<f64>,
    /// The 95% interval of `value` on its own.
    pub value_low: Option<f64>,
    pub value_high: Option<f64>,
    /// Null if the row is about the whole test. Otherwise `test` ends in `/` and this.
    #[schemars(with = "Option<String>")]
    pub part: Option<Part>,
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

/// Student's, cut off at zero, below which only a query's answer can be.
fn own_interval(metric: Metric, values: &[f64]) -> Option<Interval> {
    let least = if metric.query_name().is_some() { f64::MIN } else { 0.0 };
    stats::t_interval(values).map(|own| Interval { low: own.low.max(least), ..own })
}

impl Row {
    /// Compares two arms round by round. Rounds in which either lacks the figure are left out.
    pub fn paired(key: RowKey, metric: Metric, baseline: &[Figures], arm: &[Figures]) -> Self {
        let round = |(index, own): (usize, &Figures)| RoundValues {
            round: own.trial.round + 1,
            baseline: baseline.get(index).and_then(|figures| figures.get(metric)),
            value: own.get(metric),
        };
        Self::of_rounds(key, metric, arm.iter().enumerate().map(round).collect(), true)
    }

    /// Unless `compared`, the row holds each side's figure and no difference.
    pub(super) fn of_rounds(
        key: RowKey,
        metric: Metric,
        per_round: Vec<RoundValues>,
        compared: bool,
    ) -> Self {
        let pairs = per_round.iter().filter(|_| compared && !metric.is_level());
        let (mut bases, mut values): (Vec<f64>, Vec<f64>) =
            pairs.filter_map(|r| r.baseline.zip(r.value)).unzip();
        let deltas: Vec<f64> =
            bases.iter().zip(&values).map(|(base, value)| value - base).collect();
        if deltas.is_empty() {
            bases = per_round.iter().filter_map(|round| round.baseline).collect();
            values = per_round.iter().filter_map(|round| round.value).collect();
        }
        let interval = stats::t_interval(&deltas);
        // A query's answer can be negative, and a percentage of that would have the wrong sign.
        let has_share = interval.is_some() && stats::mean(&bases) > Some(0.0);
        let share = has_share.then(|| stats::ratio_interval(&deltas, &bases)).flatten();
        let difference = Difference { delta: stats::mean(&deltas), interval, share };
        let mut row = Self { per_round, ..Self::new(key, metric, &bases, &values, difference) };
        if metric == Metric::Capacity {
            let [baseline, value] = [row.baseline, row.value].map(|rate| rate.unwrap_or(0.0));
            row.allow_for_search(baseline, value);
            row.baseline_high = row.baseline_high.map(|high| high + baseline * (PRECISION - 1.0));
            row.value_high = row.value_high.map(|high| high + value * (PRECISION - 1.0));
        }
        row
    }

    /// A search gives the last rate that held, and the truth is up to one step above it. Rounds
    /// that end on the same step hide that, so the interval is widened by a step of the rates that
    /// the difference subtracts, and of those that it adds.
    pub(crate) fn allow_for_search(&mut self, subtracted: f64, added: f64) {
        let (below, above) = (subtracted * (PRECISION - 1.0), added * (PRECISION - 1.0));
        let percent = 100.0 / self.baseline.unwrap_or(0.0).abs();
        self.delta_low = self.delta_low.map(|low| low - below);
        self.delta_high = self.delta_high.map(|high| high + above);
        self.pct_low = self.pct_low.map(|low| low - below * percent);
        self.pct_high = self.pct_high.map(|high| high + above * percent);
        self.change = Change::of(self.interval());
    }

    /// Gives each side the interval of its own values.
    pub(crate) fn set_own_intervals(&mut self, intervals: [Option<Interval>; 2]) {
        let ends = |interval: Option<Interval>| interval.map(|i| (i.low, i.high)).unzip();
        (self.baseline_low, self.baseline_high) = ends(intervals[0]);
        (self.value_low, self.value_high) = ends(intervals[1]);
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
        let is_rounded = |times: &[f64]| metric.unit() == "ms" && constant(times);
        let only_rounding = is_rounded(&bases) && is_rounded(&values);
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
        let mut row = Self {
            rounds: if means.is_some() { values.len().min(bases.len()) } else { values.len() },
            flags: vec![Flag::Unpaired],
            per_round: (0..baseline.len().max(arm.len())).map(repeat).collect(),
            ..Self::new(key, metric, &bases, &values, difference)
        };
        let own = |times: &[f64]| own_interval(metric, times).filter(|_| !is_rounded(times));
        row.set_own_intervals([own(&bases), own(&values)]);
        row
    }

    fn new(key: RowKey, metric: Metric, bases: &[f64], values: &[f64], change: Difference) -> Self {
        let Difference { delta, interval, share } = change;
        let baseline = stats::mean(bases);
        let mut row = Self {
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
            baseline_low: None,
            baseline_high: None,
            value_low: None,
            value_high: None,
            part: None,
            per_round: Vec::new(),
        };
        row.set_own_intervals([bases, values].map(|side| own_interval(metric, side)));
        row
    }

    /// There is no other arm.
    pub fn is_lone(&self) -> bool {
        self.against.is_empty()
    }

    pub fn baseline_interval(&self) -> Option<Interval> {
        Some(Interval { low: self.baseline_low?, high: self.baseline_high? })
    }

    pub fn value_interval(&self) -> Option<Interval> {
        Some(Interval { low: self.value_low?, high: self.value_high? })
    }

    pub fn interval(&self) -> Option<Interval> {
        Some(Interval { low: self.delta_low?, high: self.delta_high? })
    }

    pub fn pct_interval(&self) -> Option<Interval> {
        Some(Interval { low: self.pct_low?, high: self.pct_high? })
    }

    /// The difference in each round that has both figures. An unpaired row has none, nor has one
    /// without a difference.
    pub fn deltas(&self) -> Vec<f64> {
        let is_paired = self.delta.is_some() && !self.flags.contains(&Flag::Unpaired);
        let rounds = self.per_round.iter().filter(|_| is_paired);
        rounds.filter_map(|round| Some(round.value? - round.baseline?)).collect()
    }
}
