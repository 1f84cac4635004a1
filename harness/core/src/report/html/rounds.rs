//! Each round as a point, so that the reader sees the spread behind every interval.

use super::chart::{Axis, Mark, extent};
use super::page::{Figure, Part};
use super::view::{PointView, with_unit};
use crate::metric::Metric;
use crate::stats::mean;

/// Beyond this many, points would hide each other, so neighbouring rounds share one.
const MOST_POINTS: usize = 50;

pub fn part(view: &PointView) -> Part {
    let lead = "The numbers behind the intervals, none dropped for being slow. A line is the mean.";
    let mut part = Part::new(format!("Each {}", noun(view)), lead);
    part.figures.extend(view.leading_metrics().into_iter().filter_map(|m| figure(view, m)));
    part
}

/// Trials without slices were not run in rounds, but by another tool.
fn noun(view: &PointView) -> &'static str {
    let mut trials = view.arms.iter().flat_map(|arm| arm.rounds);
    if trials.any(|trial| !trial.record.slices.is_empty()) { "round" } else { "repeat" }
}

fn figure(view: &PointView, metric: Metric) -> Option<Figure> {
    let series: Vec<_> = view.arms.iter().map(|arm| view.per_round(arm, metric)).collect();
    let most = series.iter().map(Vec::len).max().filter(|most| *most > 1)?;
    let together = most.div_ceil(MOST_POINTS);
    let x = Axis::counting(series.iter().flatten().map(|(round, _)| *round))?;
    let mut plot = view.plot(with_unit(metric));
    for (index, (arm, rounds)) in view.arms.iter().zip(&series).enumerate() {
        let Some(level) = view.level(arm, metric) else { continue };
        plot.add(arm.key, Mark::Rule(x.across(level)));
        // Side by side, so that equal values do not hide each other.
        let shift = ((index as f64 + 0.5) / view.arms.len() as f64 - 0.5) * 0.5;
        for group in rounds.chunks(together) {
            let (numbers, values): (Vec<f64>, Vec<f64>) = group.iter().copied().unzip();
            let at = mean(&numbers)? + shift * together as f64;
            if let Some(range) = extent(values.iter().copied()).filter(|_| together > 1) {
                plot.add(arm.key, Mark::Rule(vec![(at, range.low), (at, range.high)]));
            }
            plot.add(arm.key, Mark::Point((at, mean(&values)?)));
        }
        plot.name(arm.key, arm.name);
    }
    let x = x.titled(match together {
        1 => noun(view).to_owned(),
        _ => format!("{}; a point is the mean of {together}, with their range", noun(view)),
    });
    Some(plot.draw(&x, &Axis::fitting(plot.ys())?))
}
