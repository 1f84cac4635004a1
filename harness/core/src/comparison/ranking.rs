//! The meshes in order, where there are several, and which of them cannot be told apart.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Change, Comparison, PointSummary, Row, RowKey};
use crate::budget::shortfall;
use crate::diagnosis::Flag;
use crate::figures::{PointFigures, mean_of};
use crate::metric::Metric;

/// At the heaviest point of one test.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Ranking {
    pub test: String,
    pub rate: Option<f64>,
    /// One for each headline metric that two meshes have.
    pub orders: Vec<Order>,
    pub unranked: Vec<Unranked>,
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Order {
    pub metric: Metric,
    /// The best comes first.
    pub places: Vec<Place>,
    /// The pairs whose own difference has no 95% interval, or one that holds zero.
    pub unclear: Vec<[String; 2]>,
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Place {
    pub arm: String,
    pub value: f64,
}

/// A mesh whose figures are not like the others': one that sheds load, say, would look cheap.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Unranked {
    pub arm: String,
    pub reason: String,
}

pub(super) fn all(comparison: &Comparison, figures: &[PointFigures]) -> Vec<Ranking> {
    let arms = comparison.arms.iter().enumerate().skip(1);
    let meshes: Vec<usize> = arms.filter(|(_, a)| !a.second_baseline).map(|(i, _)| i).collect();
    if meshes.len() < 2 {
        return Vec::new();
    }
    let ranking = |(point, figures): (&PointSummary, &PointFigures)| {
        let (mut ranked, mut unranked) = (Vec::new(), Vec::new());
        for index in &meshes {
            let arm = comparison.arms[*index].name.clone();
            match handicap(comparison, point, &arm) {
                Some(reason) => unranked.push(Unranked { arm, reason }),
                None => ranked.push(*index),
            }
        }
        let orders = point.headline.iter().filter_map(|m| order(comparison, figures, *m, &ranked));
        Ranking { test: point.test.clone(), rate: point.rate, orders: orders.collect(), unranked }
    };
    let points = comparison.points.iter().zip(figures);
    points.filter(|(point, _)| comparison.is_heaviest(point)).map(ranking).collect()
}

fn handicap(comparison: &Comparison, point: &PointSummary, arm: &str) -> Option<String> {
    let reason = |flag| match flag {
        Flag::BypassesMesh => Some("the load went around it"),
        Flag::OutOfPorts => Some("its client ran out of ports"),
        Flag::CapacityBound => Some("the search did not find its limit"),
        _ => None,
    };
    if let Some(reason) = comparison.flags_of(point, arm).into_iter().find_map(reason) {
        return Some(reason.into());
    }
    let mut blocks = comparison.blocks().into_iter().filter(|block| block.point == point);
    shortfall(blocks.find(|block| block.arm == arm || comparison.against == arm)?, arm)
}

fn order(
    comparison: &Comparison,
    figures: &PointFigures,
    metric: Metric,
    arms: &[usize],
) -> Option<Order> {
    let level = |arm: &usize| Some((*arm, mean_of(&figures.arms[*arm], |f| f.get(metric))?));
    let mut levels: Vec<(usize, f64)> = arms.iter().filter_map(level).collect();
    let sign = if metric.higher_is_better() { -1.0 } else { 1.0 };
    levels.sort_by(|a, b| (a.1 * sign).total_cmp(&(b.1 * sign)));
    let name = |arm: usize| comparison.arms[arm].name.clone();
    let compare = if comparison.imported { Row::unpaired } else { Row::paired };
    let key = RowKey { test: "", rate: None, arm: "", against: "" };
    let clear = if metric.higher_is_better() { Change::Lower } else { Change::Higher };
    let mut unclear = Vec::new();
    for (place, (better, _)) in levels.iter().enumerate() {
        for (worse, _) in &levels[place + 1..] {
            if compare(key, metric, &figures.arms[*better], &figures.arms[*worse]).change != clear {
                unclear.push([name(*better), name(*worse)]);
            }
        }
    }
    let places = levels.iter().map(|(arm, value)| Place { arm: name(*arm), value: *value });
    (levels.len() > 1).then(|| Order { metric, places: places.collect(), unclear })
}
