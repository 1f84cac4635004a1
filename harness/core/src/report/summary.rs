//! What Markdown and LaTeX say about a run, and every format for people about two runs.

use super::cells::Cells;
use super::document::{Document, Table};
use super::layout::clipped;
use super::number::{counted, plain, rounded};
use super::phrases;
use crate::budget::Gate;
use crate::compare::{Growth, RunSummary};
use crate::comparison::{Block, Change, Comparison};
use crate::metric::Metric;

/// Beyond this many blocks, each shrinks to one line.
const MOST_FULL_BLOCKS: usize = 3;
const NAME_WIDTH: usize = 14;
/// GitHub refuses a comment of over 65,536 characters.
const MOST_FINDINGS: usize = 50;
const UNCLEAR: &str = "~ marks a difference whose interval holds zero.";

pub fn of_run(comparison: &Comparison, gate: Option<&Gate>) -> Document {
    let mut document = Document::new(phrases::title(comparison));
    opening(&mut document, comparison, gate);
    tables(&mut document, comparison, None);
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
        for block in blocks {
            document.table(full(block, sides));
        }
        return;
    }
    for arm in &comparison.arms {
        let caption =
            format!("{} against {}: differences, with 95% intervals", arm.name, comparison.against);
        let mut table =
            Table::new(caption, 1, &["", "p50, ms", "p99, ms", "CPU, mCPU", "memory, MiB"]);
        table.rows.extend(blocks.iter().filter(|block| block.arm == arm.name).map(|b| line(*b)));
        document.table(table);
    }
}

fn line(block: Block) -> Vec<String> {
    let rate = block.point.rate.map(|rate| format!(", {}/s", plain(rate))).unwrap_or_default();
    let cell = |metric| block.row(metric).map(|row| Cells::of(row).delta_with_error);
    let cells = Metric::HEADLINE.map(|metric| cell(metric).unwrap_or_default());
    [format!("{}{rate}", block.point.test)].into_iter().chain(cells).collect()
}

fn full(block: Block, sides: Option<[&str; 2]>) -> Table {
    let names = [&block.rows[0].against, block.arm].map(|name| clipped(name, NAME_WIDTH));
    let [against, arm] = sides.unwrap_or([&names[0], &names[1]]);
    let subject = if sides.is_some() { "The overhead of " } else { "" };
    let caption = format!("{subject}{} in {}", block.arm, phrases::point(block.point));
    let mut table =
        Table::new(caption, 2, &["", "", against, arm, "difference", "95% interval", ""]);
    let known = block.rows.iter().filter(|row| row.baseline.or(row.value).is_some());
    table.rows.extend(known.map(|row| {
        let cells = Cells::of(row);
        let words = [row.metric.label(), row.unit].map(String::from);
        let numbers = [cells.baseline, cells.value, cells.delta, cells.interval, cells.percent];
        words.into_iter().chain(numbers).collect()
    }));
    if block.rows[0].against.is_empty() {
        for line in table.rows.iter_mut().chain([&mut table.head]) {
            *line = [0, 1, 3].map(|column| line[column].clone()).into();
        }
    }
    table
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
