//! JUnit XML: a case for each budget's finding, and one that holds the figures of each point.

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::cells::Cells;
use super::layout::printable;
use super::number::plain;
use super::phrases;
use crate::budget::{Finding, Gate, Outcome};
use crate::comparison::{Block, Comparison, Row};

/// `notes` say what the comparison itself does not.
pub fn render(comparison: &Comparison, gate: Option<&Gate>, notes: Vec<String>) -> String {
    let mut report = Report::new(printable(&format!("meshcost {}", comparison.scenario)));
    if let Some(gate) = gate {
        let mut suite = TestSuite::new("budget");
        suite.add_test_cases(gate.findings.iter().map(check));
        report.add_test_suite(suite);
    }
    let mut suite = TestSuite::new("figures");
    let labels = comparison.labels.iter();
    suite.add_properties(labels.map(|(key, value)| (printable(key), printable(value))));
    suite.add_test_cases(comparison.blocks().into_iter().chain(comparison.parts()).map(figures));
    let ranking =
        |own| [vec![phrases::ranking_title(own)], phrases::ranking(comparison, own)].concat();
    let rankings = comparison.rankings.iter().flat_map(ranking).collect();
    suite.set_system_out(lines(
        [
            comparison.verdict.clone(),
            rankings,
            comparison.notes.clone(),
            notes,
            phrases::caveats(comparison),
        ]
        .concat(),
    ));
    report.add_test_suite(suite);
    report.to_string().expect("writing to memory works")
}

fn lines(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().map(|line| printable(&line)).collect::<Vec<_>>().join("\n")
}

/// The name holds no figure, so that a CI server can follow a case from run to run.
fn case(what: &str, test: &str, rate: Option<f64>, arm: &str, status: TestCaseStatus) -> TestCase {
    let rate = rate.map(|rate| format!(" at {}/s", plain(rate))).unwrap_or_default();
    let mut case = TestCase::new(printable(&format!("{what} in {test}{rate}")), status);
    case.set_classname(printable(&format!("meshcost.{arm}")));
    case
}

fn check(finding: &Finding) -> TestCase {
    let text = printable(&finding.text);
    let mut status = match finding.outcome {
        Outcome::Pass => TestCaseStatus::success(),
        Outcome::Inconclusive => TestCaseStatus::skipped(),
        Outcome::Fail => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Outcome::Invalid => TestCaseStatus::non_success(NonSuccessKind::Error),
    };
    status.set_message(&text).set_description(&text);
    let mut case = case(&finding.budget, &finding.test, finding.rate, &finding.arm, status);
    case.set_system_out(text);
    case
}

fn figures(block: Block) -> TestCase {
    let line = |row: &Row| {
        let Cells { baseline, value, brief, .. } = Cells::of(row);
        let (value, difference) =
            if row.is_lone() { (brief, String::new()) } else { (value, brief) };
        let parts = [(&*row.against, baseline), (&*row.arm, value), ("difference", difference)];
        let known = parts.iter().filter(|(_, figure)| !figure.is_empty());
        let parts: Vec<_> = known.map(|(name, figure)| format!("{name} {figure}")).collect();
        let unit = if row.unit.is_empty() { String::new() } else { format!(", {}", row.unit) };
        (!parts.is_empty()).then(|| format!("{}{unit}: {}", row.metric, parts.join("; ")))
    };
    let Row { test, rate, .. } = &block.rows[0];
    let mut case = case("figures", test, *rate, block.arm, TestCaseStatus::success());
    case.set_system_out(lines(block.rows.iter().filter_map(line)));
    case
}
