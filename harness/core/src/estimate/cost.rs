//! The rounds' predictions, as means with intervals.

use schemars::JsonSchema;
use serde::Serialize;

use super::Fleet;
use super::round::{Resource, Round};
use crate::stats::{self, Interval};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Basis {
    Used,
    Requested,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Part {
    Proxies,
    ControlPlane,
    Total,
}

/// A mean over rounds. Its 95% interval holds their noise, and no error of the assumptions.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
pub struct Figure {
    pub value: f64,
    pub interval: Option<Interval>,
    pub rounds: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Cost {
    pub basis: Basis,
    pub part: Part,
    pub cores: Option<Figure>,
    pub memory_gib: Option<Figure>,
    pub node_cpu_pct: Option<Figure>,
    pub node_memory_pct: Option<Figure>,
    pub price_per_month: Option<Figure>,
}

/// The number of pods, each as busy as the fleet's, above which the proxies are the larger part.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct BreakEven {
    pub basis: Basis,
    pub pods_by_cpu: Option<Figure>,
    pub pods_by_memory: Option<Figure>,
    pub pods_by_price: Option<Figure>,
}

/// One round's cores, GiB and price.
fn amounts(round: &Round, fleet: &Fleet, basis: Basis, part: Part) -> [Option<f64>; 3] {
    let amount = |resource| match part {
        Part::Proxies => round.proxies(fleet, basis, resource),
        Part::ControlPlane => round.control_plane(basis, resource),
        Part::Total => {
            Some(round.proxies(fleet, basis, resource)? + round.control_plane(basis, resource)?)
        }
    };
    let cores = amount(Resource::Cpu).map(|mcpu| mcpu / 1000.0);
    let gib = amount(Resource::Memory).map(|mib| mib / 1024.0);
    [
        cores,
        gib,
        cores.zip(gib).map(|(cores, gib)| cores * fleet.core_price + gib * fleet.gib_price),
    ]
}

impl Figure {
    /// No cost is below zero, so the interval is cut there.
    fn new(value: f64, interval: Option<Interval>, rounds: usize) -> Self {
        Self { value, interval: interval.map(|i| Interval { low: i.low.max(0.0), ..i }), rounds }
    }
}

impl Cost {
    pub(super) fn new(rounds: &[Round], fleet: &Fleet, basis: Basis, part: Part) -> Self {
        let amounts: Vec<_> =
            rounds.iter().map(|round| amounts(round, fleet, basis, part)).collect();
        let figure = |index: usize, scale: f64| {
            let values: Vec<f64> = amounts.iter().filter_map(|a| Some(a[index]? * scale)).collect();
            Some(Figure::new(stats::mean(&values)?, stats::t_interval(&values), values.len()))
        };
        let percent_of = |size: f64| 100.0 / (fleet.nodes as f64 * size);
        Self {
            basis,
            part,
            cores: figure(0, 1.0),
            memory_gib: figure(1, 1.0),
            node_cpu_pct: figure(0, percent_of(fleet.node_cores)),
            node_memory_pct: figure(1, percent_of(fleet.node_gib)),
            price_per_month: figure(2, 1.0),
        }
    }

    pub fn quantities(&self) -> [(&'static str, Option<Figure>); 5] {
        [
            ("cores", self.cores),
            ("memory_gib", self.memory_gib),
            ("node_cpu_pct", self.node_cpu_pct),
            ("node_memory_pct", self.node_memory_pct),
            ("price_per_month", self.price_per_month),
        ]
    }
}

impl BreakEven {
    pub(super) fn new(rounds: &[Round], fleet: &Fleet, basis: Basis) -> Self {
        let [pods_by_cpu, pods_by_memory, pods_by_price] = [0, 1, 2].map(|index| {
            let pair = |round| {
                let of = |part| amounts(round, fleet, basis, part)[index];
                Some((of(Part::ControlPlane)?, of(Part::Proxies)? / fleet.pods as f64))
            };
            let (control, per_pod): (Vec<f64>, Vec<f64>) = rounds.iter().filter_map(pair).unzip();
            let pods = stats::mean(&control)? / stats::mean(&per_pod).filter(|cost| *cost > 0.0)?;
            Some(Figure::new(pods, stats::ratio_interval(&control, &per_pod), control.len()))
        });
        Self { basis, pods_by_cpu, pods_by_memory, pods_by_price }
    }

    pub fn quantities(&self) -> [(&'static str, Option<Figure>); 3] {
        [
            ("pods_by_cpu", self.pods_by_cpu),
            ("pods_by_memory", self.pods_by_memory),
            ("pods_by_price", self.pods_by_price),
        ]
    }
}
