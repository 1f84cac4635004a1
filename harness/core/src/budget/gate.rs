//! Every budget against every row that it covers, and the one outcome of them all.

use schemars::JsonSchema;
use serde::Serialize;

use super::Budget;
use super::health::{self, Objection};
use crate::compare::Growth;
use crate::comparison::{Block, Comparison};
use crate::input::InputError;
use crate::metric::Metric;
use crate::report::number::{counted, list};
use crate::stats::Interval;

/// In the order in which one overrides another.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema, strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    Pass,
    Inconclusive,
    Fail,
    /// No valid measurement: the baseline did not carry the load either.
    Invalid,
}

/// One budget, held against one arm at one point.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Finding {
    /// As written: `[TEST:]METRIC=LIMIT`.
    pub budget: String,
    pub test: String,
    pub rate: Option<f64>,
    pub arm: String,
    pub metric: Metric,
    /// Of `limit`, `figure` and `interval`.
    pub unit: &'static str,
    /// Negative where lower is worse.
    pub limit: f64,
    /// The difference; for the control plane of one run, its level.
    pub figure: Option<f64>,
    pub interval: Option<Interval>,
    pub outcome: Outcome,
    /// About how many rounds in all would settle an inconclusive finding, if more would.
    pub rounds_needed: Option<usize>,
    /// All of the above but the outcome, for people.
    pub text: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Gate {
    /// The gravest of the findings' outcomes.
    pub outcome: Outcome,
    /// The gravest come first.
    pub findings: Vec<Finding>,
}

impl Gate {
    /// Holds every mesh arm of a run to the budgets; `None` if there are none.
    pub fn new(comparison: &Comparison, budgets: &[Budget]) -> Result<Option<Self>, InputError> {
        let mut blocks = comparison.blocks();
        let meshes = || comparison.arms.iter().skip(1).filter(|arm| !arm.second_baseline);
        blocks.retain(|block| meshes().any(|arm| arm.name == block.arm));
        let mut findings = Vec::new();
        for budget in budgets {
            let names = comparison.points.iter().flat_map(|p| [p.name.as_str(), &p.test]);
            budget.check_test(names.collect())?;
            if budget.metric.is_level() && budget.limit.is_relative() {
                return Err(budget.of_zero());
            }
            let found = judge(budget, &blocks, "", health::objection)?;
            if found.is_empty() {
                return Err(if blocks.is_empty() {
                    budget.without_mesh()
                } else {
                    budget.unmeasured()
                });
            }
            findings.extend(found);
        }
        Ok(Self::of(findings))
    }

    /// Holds the growth of the overhead to the budgets. A percentage is one of the old overhead,
    /// and what could not be compared is inconclusive.
    pub fn of_growth(growth: &Growth, budgets: &[Budget]) -> Result<Option<Self>, InputError> {
        let blocks = growth.comparison.blocks();
        let left_out = &growth.runs.left_out;
        let mut findings = Vec::new();
        for budget in budgets {
            let points = growth.comparison.points.iter().chain(left_out.iter().map(|l| &l.point));
            budget.check_test(points.flat_map(|p| [p.name.as_str(), &p.test]).collect())?;
            let objection = |block: Block, metric| {
                let [old, new] = growth.sources(block)?;
                let old = health::objection(old, metric).map(|(outcome, reason)| {
                    let outcome = if outcome == Outcome::Fail { Outcome::Invalid } else { outcome };
                    (outcome, format!("in the old run, {reason}"))
                });
                let new = health::objection(new, metric)
                    .map(|(outcome, reason)| (outcome, format!("in the new run, {reason}")));
                old.max(new)
            };
            let mut found = judge(budget, &blocks, "the overhead in ", objection)?;
            found.extend(left_out.iter().filter(|left| budget.covers(&left.point)).map(|left| {
                let reason = format!("was not compared, because {}", left.reason);
                Finding::open(budget, &left.point, &left.arm, &reason)
            }));
            if found.is_empty() {
                return Err(budget.unmeasured());
            }
            findings.extend(found);
        }
        Ok(Self::of(findings))
    }

    fn of(mut findings: Vec<Finding>) -> Option<Self> {
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.outcome));
        Some(Self { outcome: findings.first()?.outcome, findings })
    }

    /// The outcome in one sentence.
    pub fn summary(&self) -> String {
        let opening = match self.outcome {
            Outcome::Pass => "Within budget",
            Outcome::Inconclusive => "Inconclusive",
            Outcome::Fail => "Over budget",
            Outcome::Invalid => "No valid measurement",
        };
        let groups = self.findings.chunk_by(|a, b| a.outcome == b.outcome);
        let count = |same: &[Finding]| {
            let word = match same[0].outcome {
                Outcome::Pass => "passed",
                Outcome::Inconclusive => "inconclusive",
                Outcome::Fail => "failed",
                Outcome::Invalid => "invalid",
            };
            format!("{} {word}", counted(same.len(), "check"))
        };
        format!("{opening}: {}.", list(&groups.map(count).collect::<Vec<_>>()))
    }
}

/// `lead` comes before the metric's name in each finding.
fn judge(
    budget: &Budget,
    blocks: &[Block],
    lead: &str,
    objection: impl Fn(Block, Metric) -> Option<Objection>,
) -> Result<Vec<Finding>, InputError> {
    let mut findings = Vec::new();
    for block in blocks.iter().filter(|block| budget.covers(block.point)) {
        for row in block.rows.iter().filter(|row| row.metric.falls_under(budget.metric)) {
            let objection = objection(*block, row.metric);
            // A baseline that served nothing has a throughput of zero, which is no fault of the budget.
            let sound = objection.as_ref().is_none_or(|(outcome, _)| *outcome != Outcome::Invalid);
            if budget.limit.is_relative() && row.baseline == Some(0.0) && sound {
                return Err(budget.of_zero());
            }
            let subject = format!("{lead}{}", row.metric);
            findings.push(Finding::judged(budget, block.point, row, &subject, objection));
        }
    }
    Ok(findings)
}
