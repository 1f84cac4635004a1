//! A sweep as curves: each arm's level, and its difference, over whatever was swept.

use std::collections::BTreeSet;

use super::chart::{Axis, Key, Mark, Plot};
use super::differences;
use super::page::{Figure, Part};
use super::view::{PointView, doubts, warnings, with_unit};
use crate::comparison::{Block, PointSummary};
use crate::metric::Metric;
use crate::quantity::Bytes;
use crate::report::number::plain;

const RATE: &str = "requests/s";

/// Where a point lies in one of the sweep's dimensions.
#[derive(PartialEq)]
struct Coordinate {
    dimension: String,
    label: String,
    value: f64,
}

/// Points that differ in one dimension only, in ascending order.
struct Curve<'a> {
    dimension: &'a str,
    /// The test and the coordinates that the points share.
    subject: String,
    stops: Vec<(&'a Coordinate, &'a PointView<'a>)>,
}

/// The rate, and what the series' name holds after the test's: `/connections=4/payload=1Ki`.
fn coordinates(point: &PointSummary) -> Vec<Coordinate> {
    let named = point.test.strip_prefix(&point.name).unwrap_or_default().split('/');
    let named = named.filter_map(|part| {
        let (dimension, label) = part.split_once('=')?;
        let value = label.parse().ok().or_else(|| Some(label.parse::<Bytes>().ok()?.0 as f64))?;
        Some(Coordinate { dimension: dimension.into(), label: label.into(), value })
    });
    let rate = |value| Coordinate { dimension: RATE.into(), label: plain(value), value };
    named.chain(point.rate.map(rate)).collect()
}

fn describe<'a>(coordinates: impl IntoIterator<Item = &'a Coordinate>) -> Vec<String> {
    coordinates.into_iter().map(|c| format!("{} {}", c.label, c.dimension)).collect()
}

pub fn parts(views: &[PointView]) -> Vec<Part> {
    let all: Vec<&PointView> = views.iter().collect();
    let mut overview = Part::new("", differences::lead(&all));
    let name = |view: &PointView, block: Block| {
        let arm = if view.arms.len() > 2 { block.arm } else { "" };
        (describe(&coordinates(view.point)).join(", "), arm.to_owned())
    };
    overview.tables.extend(differences::overview(&all, name));
    if views.iter().any(|view| view.leading_metrics() != views[0].leading_metrics()) {
        let note = "An empty cell could not be measured. A percentile needs ten slower requests \
                    in a trial.";
        overview.notes.push(note.into());
    }
    let places: Vec<_> = views.iter().map(|view| coordinates(view.point)).collect();
    let curves = curves(views, &places);
    let mut parts = vec![overview];
    for curve in &curves {
        let mut part = Part::new(if curves.len() > 1 { &curve.subject } else { "" }, "");
        let metrics = curve.stops.iter().map(|(_, view)| view.leading_metrics());
        let mut metrics = metrics.max_by_key(Vec::len).unwrap_or_default();
        // A closed loop has no set rate, so its cost shows as lost throughput.
        if views[0].point.rate.is_none() && !metrics.contains(&Metric::Throughput) {
            metrics.push(Metric::Throughput);
        }
        for metric in metrics {
            part.figures.extend(curve.levels(metric).into_iter().chain(curve.added(metric)));
        }
        parts.push(part);
    }
    parts.retain(Part::has_data);
    parts
}

/// The curves along the dimension with the most values; the rate wins a tie.
fn curves<'a>(views: &'a [PointView], places: &'a [Vec<Coordinate>]) -> Vec<Curve<'a>> {
    let values = |axis: &usize| {
        let labels = places.iter().filter_map(|place| Some(&place.get(*axis)?.label));
        labels.collect::<BTreeSet<_>>().len()
    };
    let Some(axis) = (0..places[0].len()).max_by_key(values) else { return Vec::new() };
    let mut curves: Vec<Curve> = Vec::new();
    for (view, place) in views.iter().zip(places) {
        let Some(stop) = place.get(axis) else { continue };
        let mut subject = describe(place.iter().filter(|other| *other != stop));
        subject.insert(0, view.point.name.clone());
        let subject = subject.join(", ");
        match curves.iter_mut().find(|curve| curve.subject == subject) {
            Some(curve) => curve.stops.push((stop, view)),
            None => {
                curves.push(Curve {
                    dimension: &stop.dimension,
                    subject,
                    stops: vec![(stop, view)],
                });
            }
        }
    }
    for curve in &mut curves {
        curve.stops.sort_by(|(a, _), (b, _)| a.value.total_cmp(&b.value));
    }
    curves
}

impl Curve<'_> {
    fn plot(&self, title: String) -> Plot {
        let views: Vec<&PointView> = self.stops.iter().map(|(_, view)| *view).collect();
        Plot::new(title, self.subject.clone(), warnings(&views))
    }

    fn axis(&self, remark: &str) -> Option<Axis> {
        let values: Vec<f64> = self.stops.iter().map(|(stop, _)| stop.value).collect();
        let (least, most) = (*values.first()?, *values.last()?);
        let logarithmic = least > 0.0 && most / least > 30.0;
        let ticks = self.stops.iter().map(|(stop, _)| (stop.value, stop.label.clone()));
        let scale = if logarithmic { ", log scale" } else { "" };
        let title = format!("{}{scale}{remark}", self.dimension);
        Some(Axis::marked(values, ticks, logarithmic)?.titled(title))
    }

    fn levels(&self, metric: Metric) -> Option<Figure> {
        let mut plot = self.plot(with_unit(metric));
        for (index, arm) in self.stops[0].1.arms.iter().enumerate() {
            let points = (self.stops.iter())
                .filter_map(|(at, view)| Some((at.value, view.level(&view.arms[index], metric)?)));
            plot.curve(arm.key, arm.name, points.collect());
        }
        Some(plot.draw(&self.axis("")?, &Axis::fitting(plot.ys())?))
    }

    fn added(&self, metric: Metric) -> Option<Figure> {
        let first = self.stops[0].1;
        let mut plot =
            self.plot(format!("{}, over {}", with_unit(metric), first.against_in_brief()));
        let (mut remark, mut any_flagged) = ("; no intervals", false);
        for (index, arm) in first.arms.iter().enumerate() {
            let mut points = Vec::new();
            for (stop, view) in &self.stops {
                let Some(row) = view.arms[index].block.and_then(|b| b.row(metric)) else {
                    continue;
                };
                let Some(delta) = row.delta else { continue };
                let x = stop.value;
                points.push((x, delta));
                if let Some(interval) = row.interval() {
                    remark = "; bars are 95% intervals";
                    plot.add(arm.key, Mark::Whisker((x, interval.low), (x, interval.high)));
                }
                if !doubts(row).is_empty() {
                    any_flagged = true;
                    plot.add(Key::FLAGGED, Mark::Point((x, delta)));
                }
            }
            plot.curve(arm.key, arm.name, points);
        }
        if any_flagged {
            plot.name(Key::FLAGGED, "flagged");
        }
        let (x, y) = (self.axis(remark)?, Axis::linear(plot.ys())?);
        plot.add(Key::INK, Mark::Rule(x.across(0.0)));
        Some(plot.draw(&x, &y))
    }
}
