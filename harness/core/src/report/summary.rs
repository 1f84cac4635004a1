//! What Markdown and LaTeX say about a run, and every format for people about two runs.

use super::document::Document;
use super::grids::{self, MOST_FULL_BLOCKS};
use super::number::{counted, rounded};
use super::{breakdown, phrases};
use crate::budget::Gate;
use crate::compare::{Growth, RunSummary};
use crate::comparison::{Block, Change, Comparison};

/// GitHub refuses a comment of over 65,536 characters.
const MOST_FINDINGS: usize = 50;
const UNCLEAR: &str = "~ marks a difference whose interval holds zero.";

pub fn of_run(comparison: &Comparison, gate: Option<&Gate>) -> Document {
    let mut document = Document::new(phrases::title(comparison));
    opening(&mut document, comparison, gate);
    tables(&mut document, comparison, None);
    document.tables(breakdown::tables(comparison));
    for ranking in &comparison.rankings {
        document.list(&phrases::ranking_title(ranking), phrases::ranking(comparison, ranking));
    }
    document.list("Calibration", calibration(comparison));
    document.list("Caveats", phrases::caveats(comparison));
    let mut notes = vec![phrases::environment(&comparison.environment) + "."];
    notes.extend(comparison.labels.iter().map(|(key, value)| format!("{key}: {value}")));
    if let [block] = comparison.blocks()[..] {
        let shares: Vec<_> =
            comparison.node_shares(block).iter().map(phrases::node_share).collect();
        notes.extend((!shares.is_empty()).then(|| format!("Of the nodes: {}.", shares.join(", "))));
    }
    notes.extend(comparison.arms.iter().filter_map(phrases::proof));
    if comparison.arms.iter().any(|arm| arm.quiet_share.is_some()) {
        notes.push(phrases::quiet_shares(comparison));
    }
    notes.extend(phrases::generator(comparison));
    notes.extend(comparison.notes.iter().cloned());
    notes.extend(unclear(comparison));
    document.list("Notes", notes);
    document
}

pub fn of_growth(growth: &Growth, gate: Option<&Gate>) -> Document {
    let (comparison, runs) = (&growth.comparison, &growth.runs);
    let mut document = Document::new(format!("{}: the change in overhead", comparison.scenario));
    opening(&mut document, comparison, gate);
    let differences = runs.differences.iter().map(|d| format!("{}: {}", d.what, d.change()));
    document.list("What differs between the runs", differences);
    if runs.differences.is_empty() {
        document.paragraph("The runs' recorded environments and scenarios are the same.");
    }
    let left_out = (runs.left_out.iter())
        .map(|left| format!("{} in {}: {}.", left.arm, phrases::point(&left.point), left.reason));
    document.list("Not compared", left_out);
    tables(&mut document, comparison, Some(["old", "new"]));
    document.list("Caveats", phrases::caveats(comparison));
    let about = |side: &str, run: &RunSummary| {
        format!("{side}: {}, started {}, {}.", run.id, run.started, counted(run.rounds, "round"))
    };
    let welch = "The intervals are Welch's, on each round's overhead. They hold the noise within \
                 each run, and not that between two machines or two days.";
    let notes = [about("Old", &runs.old), about("New", &runs.new), welch.into()];
    document.list("Notes", notes.into_iter().chain(unclear(comparison)));
    document
}

/// What follows the terminal table.
pub fn of_gate(gate: &Gate) -> Document {
    let mut document = Document::default();
    document.list("Budget", findings(gate));
    document.strong(gate.summary());
    document
}

fn findings(gate: &Gate) -> Vec<String> {
    let shown = gate.findings.iter().take(MOST_FINDINGS);
    let mut lines: Vec<_> =
        shown.map(|f| format!("{}: {}", f.outcome.to_string().to_uppercase(), f.text)).collect();
    let rest = gate.findings.len() - lines.len();
    lines.extend(
        (rest > 0).then(|| format!("{rest} more, none worse, are in the JSON and JUnit reports.")),
    );
    lines
}

fn opening(document: &mut Document, comparison: &Comparison, gate: Option<&Gate>) {
    if let Some(gate) = gate {
        document.strong(gate.summary());
    }
    comparison.verdict.iter().for_each(|verdict| document.paragraph(verdict));
    document.list("Budget", gate.into_iter().flat_map(findings));
}

fn unclear(comparison: &Comparison) -> Option<String> {
    comparison.comparisons.iter().any(|row| row.change == Change::Unclear).then(|| UNCLEAR.into())
}

fn tables(document: &mut Document, comparison: &Comparison, sides: Option<[&str; 2]>) {
    let blocks = comparison.blocks();
    if blocks.len() <= MOST_FULL_BLOCKS || comparison.imported {
        let subject = if sides.is_some() { "The overhead of " } else { "" };
        for block in blocks {
            let caption = format!("{subject}{} in {}", block.arm, phrases::point(block.point));
            document.tables(grids::of_block(&caption, block, sides, block.rows.iter()));
        }
        return;
    }
    for arm in &comparison.arms {
        let own: Vec<Block> =
            blocks.iter().copied().filter(|block| block.arm == arm.name).collect();
        let against = match comparison.arms.len() {
            1 => String::new(),
            _ => format!(" against {}", comparison.against),
        };
        let caption = format!("{}{against}: {}", arm.name, grids::legend(comparison));
        document.tables(grids::in_brief(&caption, &own, grids::by_point));
    }
}

fn calibration(comparison: &Comparison) -> Vec<String> {
    let found = &comparison.calibration;
    let recovered = found.recovered.iter().map(|cost| {
        let interval =
            cost.interval.map(|i| format!(" ({} to {})", rounded(i.low), rounded(i.high)));
        format!(
            "In {}, {} adds a known {} {} of {} to {}; measured: {}{}.",
            cost.test,
            cost.arm,
            rounded(cost.known),
            cost.metric.unit(),
            cost.metric,
            cost.against,
            rounded(cost.measured),
            interval.unwrap_or_default()
        )
    });
    let by_point = found.resolution.chunk_by(|a, b| (&a.test, a.rate) == (&b.test, b.rate));
    recovered.chain(by_point.map(phrases::resolution)).collect()
}
