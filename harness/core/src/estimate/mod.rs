//! What a mesh would cost a fleet, from the measured curve of each proxy's cost against its rate.

mod cost;
mod curve;
mod fleet;
mod round;
mod warnings;

use schemars::JsonSchema;
use serde::Serialize;

pub use self::cost::{Basis, BreakEven, Cost, Figure, Part};
pub use self::fleet::Fleet;
use self::round::{Round, meshed_client, proxies_of};
pub use self::warnings::{Warning, WarningKind};
use crate::budget::shortfall;
use crate::comparison::{self, Comparison, Error};
use crate::figures::{self, PointFigures};
use crate::input::{InputError, suggestion};
use crate::record::{Role, Run, Trial};
use crate::report::number::{list, plain};
use crate::scenario::{Point, Test};

#[derive(Debug, Clone, Default)]
pub struct Options {
    /// The test that gives the curve; by default the one with the most rates.
    pub test: Option<String>,
    /// Use stolen slices too.
    pub all_slices: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Estimate {
    pub scenario: String,
    pub id: String,
    pub test: String,
    pub fleet: Fleet,
    pub meshes: Vec<MeshEstimate>,
    pub assumptions: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct MeshEstimate {
    pub arm: String,
    /// The offered rates that the curve rests on.
    pub rates: Vec<f64>,
    pub costs: Vec<Cost>,
    pub break_even: Vec<BreakEven>,
    pub warnings: Vec<Warning>,
}

fn refusal(cause: impl Into<String>) -> InputError {
    InputError::new("estimate", cause).remedy("use a result of `meshcost run sweep`")
}

impl Estimate {
    pub fn new(run: &Run, fleet: Fleet, options: &Options) -> Result<Self, Error> {
        fleet.check()?;
        let scenario = &run.header.scenario;
        let all_slices = options.all_slices;
        let comparison = Comparison::new(run, &comparison::Options { against: None, all_slices })?;
        if comparison.imported {
            return Err(refusal("an imported run has no readings of CPU or memory").into());
        }
        if scenario.arms.iter().all(|arm| arm.mesh().is_none()) {
            return Err(refusal("the run has no mesh arm").into());
        }
        if scenario.workload.own.is_some() || scenario.workload.chain().len() != 2 {
            return Err(refusal(
                "it models a fleet on the built-in pair, and this run has another workload",
            )
            .into());
        }
        let test = chosen_test(&scenario.tests, options.test.as_deref())?;
        let mut points = figures::of_run(run, all_slices);
        points.retain(|point| point.test.name == test.name);
        let meshes = scenario.arms.iter().enumerate().filter(|(_, arm)| arm.mesh().is_some());
        let (shared, sidecars): (Vec<_>, Vec<_>) = meshes
            .partition(|(_, arm)| arm.mesh().is_some_and(|mesh| !mesh.shared_proxies.is_empty()));
        let shared: Vec<&str> = shared.iter().map(|(_, arm)| arm.name.as_str()).collect();
        let cause = format!(
            "the proxies of {} are shared, and do not multiply with the pods",
            list(&shared)
        );
        if sidecars.is_empty() {
            let remedy = "measure it at your own size, with `workload.manifests`";
            return Err(InputError::new("estimate", cause).remedy(remedy).into());
        }
        let mut assumptions = warnings::assumptions(run, test, &fleet);
        assumptions
            .extend((!shared.is_empty()).then(|| format!("Only sidecars are estimated: {cause}.")));
        let meshes = sidecars
            .iter()
            .map(|(index, _)| MeshEstimate::new(&comparison, &points, *index, &fleet));
        Ok(Self {
            scenario: scenario.name.clone(),
            id: run.header.id.clone(),
            test: test.name.clone(),
            meshes: meshes.collect::<Result<_, _>>()?,
            assumptions,
            fleet,
        })
    }
}

/// A test that sweeps the payload or the connections has no single curve over the rate.
fn chosen_test<'a>(tests: &'a [Test], name: Option<&str>) -> Result<&'a Test, InputError> {
    let is_plain = |test: &&Test| {
        !test.points.is_empty()
            && test.points.iter().all(|p: &Point| p.series == test.name && p.http.rate().is_some())
    };
    let plain: Vec<&Test> = tests.iter().filter(is_plain).collect();
    let widest = plain.iter().rev().max_by_key(|test| test.points.len()).ok_or_else(|| {
        refusal("the run has no test with a fixed rate, or a sweep over the rate alone")
    })?;
    let Some(name) = name else { return Ok(widest) };
    let names: Vec<&str> = plain.iter().map(|test| test.name.as_str()).collect();
    plain.iter().find(|test| test.name == name).copied().ok_or_else(|| {
        InputError::new("--test", format!("no test `{name}` varies the rate alone"))
            .remedy(suggestion(name, &names))
    })
}

/// A proxy that serves a whole node does not multiply with the pods.
fn has_only_sidecars(trial: &Trial) -> bool {
    let workloads = ["bff", "backend"].into_iter().chain(meshed_client(trial));
    let counts: Vec<usize> = workloads.map(|workload| proxies_of(trial, workload).len()).collect();
    let all = trial.containers.iter().filter(|container| container.role == Role::Proxy).count();
    !counts.contains(&0) && counts.iter().sum::<usize>() == all
}

impl MeshEstimate {
    fn new(
        comparison: &Comparison,
        points: &[PointFigures],
        index: usize,
        fleet: &Fleet,
    ) -> Result<Self, Error> {
        let (arm, test) = (&comparison.arms[index].name, &points[0].test.name);
        let (mut carried, mut warnings) = (Vec::new(), Vec::new());
        let blocks = comparison.blocks().into_iter();
        for (block, point) in blocks.filter(|b| b.arm == arm && b.point.name == *test).zip(points) {
            let rate = block.point.rate.expect("every point of the test has a rate");
            match shortfall(block, arm) {
                None => carried.push((rate, &point.arms[index])),
                Some(reason) => warnings.push(Warning::new(
                    WarningKind::LeftOut,
                    format!("The point at {} requests/s is left out: {reason}.", plain(rate)),
                )),
            }
        }
        let count = carried.first().map_or(0, |(_, rounds)| rounds.len());
        let round = |round| Round(carried.iter().map(|(rate, all)| (*rate, &all[round])).collect());
        let rounds: Vec<Round> = (0..count).map(round).collect();
        if rounds.is_empty() {
            let reason =
                format!("in `{test}`, {arm} finished no round at a rate that it could carry");
            return Err(Error::NothingMeasured(reason));
        }
        if !rounds.iter().all(|round| has_only_sidecars(round.trial())) {
            return Err(refusal(format!("{arm} does not have one sidecar in each pod")).into());
        }
        let rates: Vec<f64> = carried.iter().map(|(rate, _)| *rate).collect();
        warnings.extend(warnings::about_the_curve(&rounds, fleet));
        warnings.extend(warnings::about_the_run(comparison, arm, test, &rates));
        let bases = [Basis::Used, Basis::Requested];
        let parts = [Part::Proxies, Part::ControlPlane, Part::Total];
        let costs =
            bases.map(|basis| parts.map(|part| Cost::new(&rounds, fleet, basis, part))).concat();
        warnings.extend(warnings::about_the_nodes(&costs));
        warnings.sort_by_key(|warning| warning.kind);
        Ok(Self {
            arm: arm.clone(),
            rates,
            costs,
            break_even: bases.map(|basis| BreakEven::new(&rounds, fleet, basis)).into(),
            warnings,
        })
    }

    pub fn cost(&self, basis: Basis, part: Part) -> &Cost {
        let mut costs = self.costs.iter();
        costs.find(|cost| (cost.basis, cost.part) == (basis, part)).expect("every cost is given")
    }
}
