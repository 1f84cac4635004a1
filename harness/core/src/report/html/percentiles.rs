//! Latency by percentile. As in the tables, a percentile is the mean of the rounds' own.

use super::chart::{Axis, Key, Mark, Xy};
use super::page::{Figure, Part};
use super::view::{ArmView, PointView};
use crate::metric::Metric;
use crate::stats::{self, Interval};

const QUANTILES: [f64; 15] =
    [0.1, 0.25, 0.5, 0.65, 0.75, 0.85, 0.9, 0.95, 0.975, 0.99, 0.995, 0.998, 0.999, 0.9995, 0.9999];

const TICKS: [(f64, &str); 5] =
    [(0.5, "p50"), (0.9, "p90"), (0.99, "p99"), (0.999, "p99.9"), (0.9999, "p99.99")];

/// One place on a curve, and the band around it.
struct Step {
    quantile: f64,
    value: f64,
    band: Option<Interval>,
}

/// Each quantile that every round has enough samples for, with the rounds' values.
type Samples = Vec<(f64, Vec<f64>)>;

pub fn part(view: &PointView) -> Part {
    let mut part = Part::new("Latency by percentile", "");
    let samples: Vec<Samples> = view.arms.iter().map(samples).collect();
    let arms = || view.arms.iter().zip(&samples);
    let levels = arms().map(|(arm, samples)| (arm, levels(view, arm, samples)));
    part.figures.extend(figure(view, "Latency (ms)", "the range of the trials", levels));
    if let Some((_, base)) = arms().find(|(arm, _)| arm.block.is_none()) {
        let compared = arms().filter(|(arm, _)| arm.block.is_some());
        let added = compared.map(|(arm, samples)| (arm, added(base, samples)));
        let title = format!("Added latency (ms), over {}", view.against_in_brief());
        part.figures.extend(figure(view, &title, "the 95% interval", added));
    }
    if samples.iter().any(|samples| !samples.is_empty()) {
        part.lead = "Each curve is the mean over the rounds. It ends where a round has fewer than \
                     ten slower requests."
            .into();
    }
    part
}

fn samples(arm: &ArmView) -> Samples {
    let of_rounds = |quantile: f64| {
        let values = arm.rounds.iter().map(|round| round.latency.quantile_ms(quantile));
        Some((quantile, values.collect::<Option<Vec<_>>>().filter(|all| !all.is_empty())?))
    };
    QUANTILES.into_iter().map_while(of_rounds).collect()
}

/// Without histograms, the percentiles of the table are all there is.
fn levels<'a>(view: &PointView<'a>, arm: &ArmView<'a>, samples: &Samples) -> Vec<Step> {
    let step = |(quantile, values): &(f64, Vec<f64>)| {
        let band = super::chart::extent(values.iter().copied()).filter(|_| values.len() > 1);
        Some(Step { quantile: *quantile, value: stats::mean(values)?, band })
    };
    if !samples.is_empty() {
        return samples.iter().filter_map(step).collect();
    }
    let values = |metric| view.per_round(arm, metric).into_iter().map(|(_, y)| y).collect();
    Metric::QUANTILES.into_iter().filter_map(|(metric, q)| step(&(q, values(metric)))).collect()
}

fn added(base: &Samples, arm: &Samples) -> Vec<Step> {
    let steps = base.iter().zip(arm).filter_map(|((quantile, base), (_, arm))| {
        let deltas: Vec<f64> = arm.iter().zip(base).map(|(arm, base)| arm - base).collect();
        let band = stats::t_interval(&deltas);
        Some(Step { quantile: *quantile, value: stats::mean(&deltas)?, band })
    });
    steps.collect()
}

/// Spreads the tail out: each further nine takes the same width.
fn nines(quantile: f64) -> f64 {
    -(1.0 - quantile).log10()
}

fn figure<'a>(
    view: &PointView,
    title: &str,
    band_means: &str,
    curves: impl Iterator<Item = (&'a ArmView<'a>, Vec<Step>)>,
) -> Option<Figure> {
    let mut plot = view.plot(title);
    let mut x_title = "percentile".to_owned();
    for (arm, steps) in curves.filter(|(_, steps)| steps.len() > 1) {
        let at = |step: &Step| -> Xy { (nines(step.quantile), step.value) };
        let band: Vec<_> = steps.iter().filter_map(|s| Some((at(s).0, s.band?))).collect();
        if !band.is_empty() {
            x_title = format!("percentile; a band is {band_means}");
            plot.add(arm.key, Mark::Band(band));
        }
        plot.add(arm.key, Mark::Line(steps.iter().map(at).collect()));
        let in_table = |step: &&Step| Metric::QUANTILES.map(|(_, q)| q).contains(&step.quantile);
        for step in steps.iter().filter(in_table) {
            plot.add(arm.key, Mark::Point(at(step)));
        }
        plot.name(arm.key, arm.name);
    }
    let ticks = TICKS.map(|(quantile, label)| (nines(quantile), label.to_owned()));
    let x = Axis::marked(plot.xs(), ticks, false)?.titled(x_title);
    let y = Axis::fitting(plot.ys())?;
    if plot.ys().iter().any(|y| *y < 0.0) {
        plot.add(Key::INK, Mark::Rule(x.across(0.0)));
    }
    Some(plot.draw(&x, &y))
}
