//! Everything that is known about one point of a test, arranged by arm.

use super::chart::{Key, Plot};
use crate::comparison::{Block, Comparison, PointSummary, Row};
use crate::figures::{Figures, PointFigures};
use crate::metric::Metric;
use crate::record::Run;
use crate::report::layout::shortened;
use crate::report::number::list;
use crate::report::phrases;

pub struct PointView<'a> {
    pub comparison: &'a Comparison,
    pub point: &'a PointSummary,
    pub arms: Vec<ArmView<'a>>,
}

pub struct ArmView<'a> {
    pub name: &'a str,
    pub key: Key,
    /// None for the arm that the others are compared with.
    pub block: Option<Block<'a>>,
    pub rounds: &'a [Figures<'a>],
    bundled: bool,
}

/// The arms that run meshcost's own sidecar, whatever they are called.
pub fn bundled_arms(run: &Run) -> Vec<&str> {
    let arms = run.header.scenario.arms.iter();
    let bundled = arms.filter(|arm| arm.profile.as_ref().is_some_and(|profile| profile.bundled));
    bundled.map(|arm| arm.name.as_str()).collect()
}

/// The flags of a row that put its figures in doubt.
pub fn doubts(row: &Row) -> Vec<String> {
    row.flags.iter().filter(|flag| flag.undermines_figures()).map(ToString::to_string).collect()
}

/// `CPU, total (mCPU)`.
pub fn with_unit(metric: Metric) -> String {
    format!("{} ({})", metric.label(), metric.unit())
}

impl<'a> PointView<'a> {
    pub fn all(run: &Run, comparison: &'a Comparison, figures: &'a [PointFigures]) -> Vec<Self> {
        let (blocks, bundled) = (comparison.blocks(), bundled_arms(run));
        let view = |(index, point): (usize, &'a PointSummary)| {
            let rounds = |arm: usize| Some(figures.get(index)?.arms.get(arm)?.as_slice());
            let arms = comparison.arms.iter().enumerate().map(|(number, arm)| ArmView {
                name: &arm.name,
                key: Key::of_arm(number),
                block: blocks.iter().find(|b| b.arm == arm.name && b.point == point).copied(),
                rounds: rounds(number).unwrap_or_default(),
                bundled: bundled.contains(&arm.name.as_str()),
            });
            Self { comparison, point, arms: arms.collect() }
        };
        comparison.points.iter().enumerate().map(view).collect()
    }

    pub fn blocks(&self) -> impl Iterator<Item = Block<'a>> {
        self.arms.iter().filter_map(|arm| arm.block)
    }

    /// The row that holds an arm's figures, and whether they are on its baseline side.
    fn side(&self, arm: &ArmView<'a>, metric: Metric) -> Option<(&'a Row, bool)> {
        let block = arm.block.or_else(|| self.blocks().next())?;
        Some((block.row(metric)?, arm.block.is_none()))
    }

    /// An arm's mean, as the tables give it.
    pub fn level(&self, arm: &ArmView<'a>, metric: Metric) -> Option<f64> {
        let (row, is_baseline) = self.side(arm, metric)?;
        if is_baseline { row.baseline } else { row.value }
    }

    /// The number of each round in which an arm has the figure, and the figure.
    pub fn per_round(&self, arm: &ArmView<'a>, metric: Metric) -> Vec<(f64, f64)> {
        let Some((row, is_baseline)) = self.side(arm, metric) else { return Vec::new() };
        let rounds = row.per_round.iter();
        rounds
            .filter_map(|r| Some((r.round as f64, if is_baseline { r.baseline } else { r.value }?)))
            .collect()
    }

    /// The headline metrics that were measured. Where most were not, as in another tool's
    /// output, others stand in.
    pub fn leading_metrics(&self) -> Vec<Metric> {
        let figure = |row: &Row| if self.arms.len() == 1 { row.value } else { row.delta };
        let rows = || self.blocks().flat_map(|b| b.rows).filter(|row| figure(row).is_some());
        let measured = |metric: &Metric| rows().any(|row| row.metric == *metric);
        let usual =
            if self.comparison.imported { &Metric::HEADLINE[..] } else { &self.point.headline };
        let mut metrics: Vec<Metric> = usual.iter().copied().filter(measured).collect();
        if metrics.len() <= 2 && usual == Metric::HEADLINE {
            let is_quantile = |row: &Row| Metric::QUANTILES.iter().any(|(m, _)| *m == row.metric);
            let ours = rows().filter(|row| row.metric.query_name().is_none());
            for row in ours.filter(|row| !is_quantile(row) && figure(row) != Some(0.0)) {
                if metrics.len() < Metric::HEADLINE.len() && !metrics.contains(&row.metric) {
                    metrics.push(row.metric);
                }
            }
        }
        metrics
    }

    /// The name of the arm that the others are compared with, short enough for an axis.
    pub fn against_in_brief(&self) -> String {
        shortened(&self.comparison.against, 16)
    }

    /// An empty plot that says what it is about, so that it can be shown away from the page.
    pub fn plot(&self, title: impl Into<String>) -> Plot {
        Plot::new(title.into(), phrases::point(self.point), warnings(&[self]))
    }
}

/// What must travel with any figure of these points.
pub fn warnings(views: &[&PointView]) -> Vec<String> {
    let mut warnings = Vec::new();
    let bundled = views.iter().take(1).flat_map(|view| &view.arms).filter(|arm| arm.bundled);
    let bundled: Vec<&str> = bundled.map(|arm| arm.name).collect();
    if !bundled.is_empty() {
        let names = shortened(&bundled.join(", "), 50);
        warnings.push(format!("Not a real mesh, but meshcost's sidecar: {names}"));
    }
    let blocks = views.iter().flat_map(|view| view.blocks());
    let mut flags: Vec<String> = blocks.flat_map(|block| doubts(&block.rows[0])).collect();
    flags.sort_unstable();
    flags.dedup();
    if !flags.is_empty() {
        warnings.push(format!("Flagged {}", list(&flags)));
    }
    warnings
}
