//! The commands that work from result folders alone.

use std::path::{Path, PathBuf};

use meshcost_core::budget::{Budget, Gate, Outcome};
use meshcost_core::compare::Growth;
use meshcost_core::comparison::{self, Comparison};
use meshcost_core::estimate::{self, Estimate, Fleet};
use meshcost_core::record::Run;
use meshcost_core::report::{self, Report};

use crate::cli::{self, Budgets, View};
use crate::failure::{Exit, Failure, Result};
use crate::folder::Folder;
use crate::{files, output};

/// It shows the scenario's budget, but does not fail for it.
pub fn report(dir: &Path, view: &View) -> Result<Exit> {
    check_destinations(&view.emit, None)?;
    let run = Folder::open(dir)?.run;
    let scenario = &run.header.scenario;
    let mut budgets = scenario.budget.clone();
    budgets.retain(|budget| budget.check(scenario, view.against.as_deref()).is_ok());
    show(&run, &budgets, view).map(|_| Exit::Done)
}

pub fn check(dir: &Path, budgets: &Budgets, view: &View) -> Result<Exit> {
    check_destinations(&view.emit, None)?;
    let run = Folder::open(dir)?.run;
    let given = budgets.parsed()?;
    let limits = if given.is_empty() { &run.header.scenario.budget } else { &given };
    if limits.is_empty() {
        return Err(Failure::input("there is no budget to check")
            .remedy("give one, like --budget latency_p99=5ms"));
    }
    Ok(budgets.exit(show(&run, limits, view)?.as_ref()))
}

pub fn compare(old: &Path, new: &Path, budgets: &Budgets, view: &View) -> Result<Exit> {
    check_destinations(&view.emit, None)?;
    let growth = Growth::new(&Folder::open(old)?.run, &Folder::open(new)?.run, &view.options())?;
    let gate = Gate::of_growth(&growth, &budgets.parsed()?)?;
    publish(view.format, &view.emit, |format| {
        report::render_growth(&growth, gate.as_ref(), format)
    })?;
    Ok(budgets.exit(gate.as_ref()))
}

pub fn estimate(arguments: &cli::Estimate) -> Result<()> {
    check_destinations(&arguments.emit, None)?;
    let usual = Fleet::new(arguments.pods, arguments.rps);
    let fleet = Fleet {
        calls: arguments.calls.unwrap_or(usual.calls),
        nodes: arguments.nodes.unwrap_or(usual.nodes),
        node_cores: arguments.node_cores.unwrap_or(usual.node_cores),
        node_gib: arguments.node_gib.unwrap_or(usual.node_gib),
        core_price: arguments.core_price.unwrap_or(usual.core_price),
        gib_price: arguments.gib_price.unwrap_or(usual.gib_price),
        ..usual
    };
    let options =
        estimate::Options { test: arguments.test.clone(), all_slices: arguments.all_slices };
    let estimate = Estimate::new(&Folder::open(&arguments.dir)?.run, fleet, &options)?;
    publish(arguments.format, &arguments.emit, |format| report::render_estimate(&estimate, format))
}

/// Prints and writes a run's reports.
pub fn show(run: &Run, budgets: &[Budget], view: &View) -> Result<Option<Gate>> {
    let comparison = Comparison::new(run, &view.options())?;
    let gate = Gate::new(&comparison, budgets)?;
    let report = Report { run, comparison: &comparison, gate: gate.as_ref() };
    publish(view.format, &view.emit, |format| report::render(&report, format))?;
    Ok(gate)
}

/// Refuses a file that could not be written, before any time is spent. `out` is yet to be made.
pub fn check_destinations<F>(emit: &[(F, PathBuf)], out: Option<&Path>) -> Result<()> {
    for (index, (_, path)) in emit.iter().enumerate() {
        let folder = files::folder_of(path);
        let cause = if path.as_os_str().is_empty() || path.is_dir() {
            "it does not name a file"
        } else if !folder.is_dir() && !out.is_some_and(|out| out.starts_with(folder)) {
            "its folder does not exist"
        } else if emit[..index].iter().any(|(_, earlier)| earlier == path) {
            "it is named twice"
        } else if Folder::owns(path, out) {
            "it is part of a result folder"
        } else {
            continue;
        };
        return Err(Failure::input(format!("--emit {}: {cause}", path.display()))
            .remedy("name another file"));
    }
    Ok(())
}

/// One report that cannot be written does not cost the others.
fn publish<F: Copy>(format: F, emit: &[(F, PathBuf)], render: impl Fn(F) -> String) -> Result<()> {
    let mut results = vec![output::result(&render(format))];
    results
        .extend(emit.iter().map(|(format, path)| files::write(path, render(*format).as_bytes())));
    results.into_iter().collect()
}

impl View {
    pub fn options(&self) -> comparison::Options {
        comparison::Options { against: self.against.clone(), all_slices: self.all_slices }
    }
}

impl Budgets {
    pub fn parsed(&self) -> Result<Vec<Budget>> {
        Ok(self.limits.iter().map(|text| text.parse()).collect::<Result<_, _>>()?)
    }

    /// Also says why on standard error, since a format such as CSV does not show the budget.
    pub fn exit(&self, gate: Option<&Gate>) -> Exit {
        let Some(gate) = gate.filter(|gate| gate.outcome != Outcome::Pass) else {
            return Exit::Done;
        };
        for finding in gate.findings.iter().filter(|finding| finding.outcome == gate.outcome) {
            output::progress(&output::wrapped(&format!("{}: ", finding.outcome), &finding.text));
        }
        match gate.outcome {
            Outcome::Inconclusive if !self.allow_inconclusive => Exit::Inconclusive,
            Outcome::Pass | Outcome::Inconclusive => Exit::Done,
            Outcome::Fail => Exit::OverBudget,
            Outcome::Invalid => Exit::NoMeasurement,
        }
    }
}
