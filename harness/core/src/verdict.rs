//! The closing sentences of a report.

use crate::comparison::{Block, Change, Comparison, Row};
use crate::diagnosis::Flag;
use crate::metric::Metric;
use crate::report::number::{list, rounded};

/// One or two sentences for each mesh, about the heaviest point of the first test.
pub(crate) fn sentences(comparison: &Comparison) -> Vec<String> {
    let blocks = comparison.blocks();
    let Some(first) = comparison.points.first() else { return Vec::new() };
    let heaviest =
        comparison.points.iter().rfind(|point| point.name == first.name).unwrap_or(first);
    let subject = |block: &Block| {
        let bundled = block.rows[0].flags.contains(&Flag::Reference) && block.arm == "reference";
        if bundled { "the reference sidecar".to_owned() } else { block.arm.to_owned() }
    };
    let against_baseline = comparison.arms[0].name == comparison.against;
    let opening = if against_baseline {
        format!("At {}", heaviest.load)
    } else {
        format!("At {} and against {}", heaviest.load, comparison.against)
    };
    let chosen = blocks.iter().filter(|block| block.point == heaviest);
    let headline = comparison.headline();
    let sentence = |block: &Block| {
        let rows: Vec<&Row> = headline.iter().filter_map(|metric| block.row(*metric)).collect();
        let (finding, mut doubts) = if comparison.arms.len() == 1 {
            let levels: Vec<_> = rows.iter().filter_map(|r| Some(amount(r, r.value?))).collect();
            (format!("has {}", list(&levels)), vec!["there is no other arm to compare".to_owned()])
        } else {
            (finding(&rows), noise(&rows, comparison.imported).into_iter().collect())
        };
        let flags = block.rows[0].flags.iter().filter(|flag| flag.undermines_figures());
        let flags: Vec<_> = flags.map(ToString::to_string).collect();
        if !flags.is_empty() {
            doubts.push(format!("these figures are flagged {}", list(&flags)));
        }
        let claim = format!("{opening}, {} {finding}.", subject(block));
        match doubts.join(", and ").split_at_checked(1) {
            Some((initial, rest)) => format!("{claim} {}{rest}.", initial.to_uppercase()),
            None => claim,
        }
    };
    chosen.map(sentence).collect()
}

fn name(metric: Metric) -> String {
    match metric {
        Metric::LatencyMean => "mean latency".into(),
        Metric::LatencyP50 => "median latency".into(),
        Metric::LatencyP99 => "p99 latency".into(),
        Metric::CpuTotal => "CPU".into(),
        Metric::MemoryTotal => "memory".into(),
        other => other.to_string(),
    }
}

fn amount(row: &Row, size: f64) -> String {
    let (size, name) = (rounded(size), name(row.metric));
    match row.unit {
        _ if row.metric == Metric::CpuTotal => format!("{size} {}", row.unit),
        "%" => format!("{size}% {name}"),
        "count" => format!("{size} {name}"),
        unit => format!("{size} {unit} of {name}"),
    }
}

fn has_intervals(rows: &[&Row]) -> bool {
    rows.iter().any(|row| row.change != Change::Unknown)
}

fn finding(rows: &[&Row]) -> String {
    let counts =
        |row: &Row| !has_intervals(rows) || matches!(row.change, Change::Higher | Change::Lower);
    let clause = |(verb, higher_is_better, sign): (&str, bool, f64)| {
        let alike = rows.iter().filter(|row| row.metric.higher_is_better() == higher_is_better);
        let moved = |row: &&Row| {
            let size = row.delta? * sign;
            (counts(row) && size > 0.0).then(|| amount(row, size))
        };
        let amounts: Vec<_> = alike.filter_map(moved).collect();
        (!amounts.is_empty()).then(|| format!("{verb} {}", list(&amounts)))
    };
    let verbs =
        [("loses", true, -1.0), ("adds", false, 1.0), ("gains", true, 1.0), ("saves", false, -1.0)];
    let clauses: Vec<_> = verbs.into_iter().filter_map(clause).collect();
    if clauses.is_empty() { "shows no clear difference".into() } else { clauses.join(", and ") }
}

/// What cannot be told from noise, if anything.
fn noise(rows: &[&Row], imported: bool) -> Option<String> {
    if !has_intervals(rows) {
        let doubt = match rows.iter().map(|row| row.rounds).max() {
            _ if !imported => "one round cannot tell this from noise",
            Some(2..) => "the tool's rounding hides the noise",
            _ => "one repeat cannot tell this from noise",
        };
        return Some(doubt.into());
    }
    let is_unclear = |row: &Row| match row.change {
        Change::Unknown => imported && row.delta.is_some(),
        change => change == Change::Unclear,
    };
    let unclear: Vec<_> = rows.iter().filter(|r| is_unclear(r)).map(|r| name(r.metric)).collect();
    let extent = if imported { "cannot be told" } else { "is too small to tell" };
    (!unclear.is_empty()).then(|| format!("any change in {} {extent} from noise", list(&unclear)))
}
