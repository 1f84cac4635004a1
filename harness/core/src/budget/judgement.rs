//! Holds one row's interval against one limit.

use super::health::Objection;
use super::{Budget, Finding, Limit, Outcome};
use crate::comparison::{PointSummary, Row};
use crate::diagnosis::Flag;
use crate::metric::Metric;
use crate::report::number::{counted, decimals, fixed, signed};
use crate::scenario::MAX_ROUNDS;
use crate::stats::{self, Interval};

const FEWEST_ROUNDS: usize = 3;

/// A row's figure in the limit's terms.
struct Reading {
    figure: Option<f64>,
    interval: Option<Interval>,
    rounds: usize,
    is_level: bool,
}

impl Reading {
    fn of(row: &Row, limit: Limit) -> Self {
        let values: Vec<f64> = row.per_round.iter().filter_map(|round| round.value).collect();
        let bases = row.per_round.iter().filter_map(|round| round.baseline).count();
        // Between two runs, even the control plane has a difference.
        let is_level = row.metric.is_level() && row.delta.is_none() && !limit.is_relative();
        let (figure, interval) = match limit {
            _ if is_level => (row.value, stats::t_interval(&values)),
            Limit::Amount(_) => (row.delta, row.interval()),
            Limit::Percent(_) => (row.delta_pct, row.pct_interval()),
        };
        let rounds = if is_level { values.len() } else { values.len().min(bases) };
        Self { figure, interval, rounds, is_level }
    }

    /// The rounds at which the interval would clear `bound`, if figure and spread stayed the same.
    fn rounds_to_clear(&self, bound: f64) -> Option<usize> {
        let (figure, interval) = self.figure.zip(self.interval)?;
        let reach = if bound > figure { interval.high - figure } else { figure - interval.low };
        let width = |n: usize| stats::t_quantile(0.975, n as f64 - 1.0) / (n as f64).sqrt();
        let allowed = width(self.rounds) * (bound - figure).abs() / reach;
        let counts: Vec<usize> = (self.rounds + 1..=MAX_ROUNDS.into()).collect();
        counts.get(counts.partition_point(|rounds| width(*rounds) >= allowed)).copied()
    }

    fn describe(&self, subject: &str, unit: &str, bound: f64) -> String {
        let Some(figure) = self.figure else { return format!("{subject} has no figure") };
        // Rounding must not hide on which side of the limit an end lies.
        let ends = self.interval.map_or([figure; 2], |interval| [interval.low, interval.high]);
        let hidden = |places: &usize| {
            let near = |end: &f64| (end - bound).abs() > 1e-9;
            ends.iter().any(|end| near(end) && fixed(*end, *places) == fixed(bound, *places))
        };
        let places = (decimals(figure)..6).find(|places| !hidden(places)).unwrap_or(6);
        let number =
            |value| if self.is_level { fixed(value, places) } else { signed(value, places) };
        let interval = self.interval.map_or_else(String::new, |interval| {
            format!(" (95% interval {} to {})", number(interval.low), number(interval.high))
        });
        let verb = if self.is_level { "is" } else { "changes by" };
        format!("{subject} {verb} {}{unit}{interval}", number(figure))
    }
}

fn suffers_from_stolen_time(metric: Metric) -> bool {
    metric.higher_is_better() || (metric.unit() == "ms" && metric != Metric::PodStartup)
}

/// The outcome, the reason for it, and the rounds that would settle it.
fn decide(row: &Row, reading: &Reading, bound: f64) -> (Outcome, String, Option<usize>) {
    let open = |reason: &str, rounds| (Outcome::Inconclusive, reason.to_owned(), rounds);
    if row.baseline.or(row.value).is_none() || (row.delta.is_none() && !reading.is_level) {
        return open("the figure is missing", None);
    }
    if row.flags.contains(&Flag::Disturbed) && suffers_from_stolen_time(row.metric) {
        return open("stolen time disturbed the run, so run it again", None);
    }
    if row.flags.contains(&Flag::Mismatched) {
        return open("the files differ in their tool or load", None);
    }
    if reading.rounds < FEWEST_ROUNDS {
        let rounds = counted(reading.rounds, "round");
        let reason = format!("it rests on {rounds}, and a budget needs {FEWEST_ROUNDS}");
        return open(&reason, Some(FEWEST_ROUNDS));
    }
    let Some(Interval { low, high }) = reading.interval else {
        let reason = match row.interval() {
            Some(_) => "the baseline is too near zero for a percentage, so give an amount",
            None => "the figures are too coarse to give an interval",
        };
        return open(reason, None);
    };
    let (within, beyond) = if row.metric.higher_is_better() {
        (low >= bound, high < bound)
    } else {
        (high <= bound, low > bound)
    };
    if beyond {
        (Outcome::Fail, "the whole interval is beyond it".into(), None)
    } else if !within {
        let needed = reading.rounds_to_clear(bound);
        let advice = needed.map_or_else(
            || format!("even {} would not settle it", counted(MAX_ROUNDS.into(), "round")),
            |rounds| format!("about {rounds} rounds would settle it"),
        );
        open(&format!("the interval holds the limit, and {advice}"), needed)
    } else if row.flags.contains(&Flag::Incomplete) {
        open("the run is incomplete, so it cannot pass", None)
    } else {
        (Outcome::Pass, "the whole interval is within it".into(), None)
    }
}

impl Finding {
    /// An inconclusive finding with no figure.
    pub(super) fn open(budget: &Budget, point: &PointSummary, arm: &str, reason: &str) -> Self {
        let Budget { metric, limit, .. } = *budget;
        Self {
            budget: budget.to_string(),
            test: point.test.clone(),
            rate: point.rate,
            arm: arm.into(),
            metric,
            unit: if limit.is_relative() { "%" } else { metric.unit() },
            // Subtracting from zero avoids -0.
            limit: if metric.higher_is_better() { 0.0 - limit.size() } else { limit.size() },
            figure: None,
            interval: None,
            outcome: Outcome::Inconclusive,
            rounds_needed: None,
            text: format!("{arm} in {}, {}: {metric} {reason}.", point.test, point.load),
        }
    }

    pub(super) fn judged(
        budget: &Budget,
        point: &PointSummary,
        row: &Row,
        subject: &str,
        objection: Option<Objection>,
    ) -> Self {
        let blank = Self::open(budget, point, &row.arm, "");
        let reading = Reading::of(row, budget.limit);
        let (outcome, reason, rounds_needed) = match objection {
            Some((outcome, reason)) => (outcome, reason, None),
            None => decide(row, &reading, blank.limit),
        };
        let unit = match (budget.limit, row.unit) {
            (Limit::Percent(_), _) => "%".to_owned(),
            (_, "%") => " points".to_owned(),
            (_, "count" | "") => String::new(),
            (_, unit) => format!(" {unit}"),
        };
        let limit = fixed(blank.limit, 6);
        let text = format!(
            "{} in {}, {}: {}. The limit is {}{unit}; {reason}.",
            row.arm,
            point.test,
            point.load,
            reading.describe(subject, &unit, blank.limit),
            limit.trim_end_matches('0').trim_end_matches('.'),
        );
        let Reading { figure, interval, .. } = reading;
        Self { metric: row.metric, figure, interval, outcome, rounds_needed, text, ..blank }
    }
}
