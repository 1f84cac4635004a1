//! Budgets, `compare`, `estimate` and the formats, on simulated runs with known answers.

mod budgets;
mod compare;
mod estimate;
mod formats;
mod meshes;
mod network;
mod queries;
mod runs;
mod workloads;

use meshcost_core::budget::{Budget, Gate, Outcome};
use meshcost_core::comparison::{Comparison, Options, Row};
use meshcost_core::import::{self, ImportedFile};
use meshcost_core::input::InputError;
use meshcost_core::record::{Run, Slice};
use meshcost_core::report::{self, Format, Report};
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

fn outcome(run: &Run, budget: &str) -> Outcome {
    gate(run, &[budget]).unwrap().outcome
}

/// The last arm's.
fn row(run: &Run, test: &str, metric: &str) -> Row {
    let mut rows = compared(run).comparisons.into_iter();
    rows.rfind(|row| row.test == test && row.metric.to_string() == metric).expect(metric)
}

fn render(run: &Run, budgets: &[&str], format: Format) -> String {
    let gate = (!budgets.is_empty()).then(|| gate(run, budgets).unwrap());
    report::render(&Report { run, comparison: &compared(run), gate: gate.as_ref() }, format)
}

/// Wrapping and alignment aside.
#[track_caller]
fn assert_says(run: &Run, formats: &[Format], words: &str) {
    for format in formats {
        let text = render(run, &[], *format);
        assert!(text.split_whitespace().collect::<Vec<_>>().join(" ").contains(words), "{text}");
    }
}

const FOR_PEOPLE: &[Format] = &[Format::Table, Format::Markdown, Format::Html, Format::Junit];

#[track_caller]
fn assert_near(figure: Option<f64>, expected: f64) {
    assert!(
        figure.is_some_and(|x| (x / expected - 1.0).abs() < 1e-3),
        "{figure:?} is not {expected}"
    );
}
