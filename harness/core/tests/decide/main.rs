//! Budgets, `compare`, `estimate` and the formats, on simulated runs with known answers.

mod budgets;
mod compare;
mod estimate;
mod formats;

use meshcost_core::budget::{Budget, Gate};
use meshcost_core::comparison::{Comparison, Options};
use meshcost_core::import::{self, ImportedFile};
use meshcost_core::input::InputError;
use meshcost_core::record::{Run, Slice};
use meshcost_core::simulation::{Model, scenario};

const STEADY: &str = "tests: [{name: steady, http: {rate: 250, warmup: 0s, duration: 1s}}]\n";

fn simulate(text: &str) -> Run {
    Model::default().run(scenario(text).unwrap())
}

/// A plain CSV for each arm.
fn imported(files: &[&str]) -> Run {
    let arm = |(name, text): (&str, &&str)| {
        (name.into(), vec![ImportedFile { name: format!("{name}.csv"), text: (*text).into() }])
    };
    let arms: Vec<_> = ["plain", "meshed"].into_iter().zip(files).map(arm).collect();
    import::run(&arms, "imported", "2026-01-01T00:00:00Z", [].into()).unwrap()
}

fn compared(run: &Run) -> Comparison {
    Comparison::new(run, &Options::default()).unwrap()
}

fn budgets(texts: &[&str]) -> Vec<Budget> {
    texts.iter().map(|text| text.parse().unwrap()).collect()
}

fn gate(run: &Run, texts: &[&str]) -> Result<Gate, InputError> {
    Gate::new(&compared(run), &budgets(texts)).map(Option::unwrap)
}

fn slices(run: &mut Run, arm: usize) -> impl Iterator<Item = &mut Slice> {
    let trials = run.trials.iter_mut().filter(move |trial| trial.arm == arm);
    trials.flat_map(|trial| &mut trial.points).flat_map(|point| &mut point.slices)
}
