//! The closing sentences of a report.

use crate::comparison::{Block, Change, Comparison, Matrix, PointSummary, Row};
use crate::diagnosis::Flag;
use crate::metric::Metric;
use crate::report::number::{counted, list, rounded};
use crate::stats::Interval;

const MOST_LINKS: usize = 4;

/// One or two sentences for each mesh, about the heaviest point of the first test of each kind.
pub(crate) fn sentences(comparison: &Comparison) -> Vec<String> {
    let blocks = comparison.blocks();
    let about = |point: &PointSummary| {
        let own = blocks.iter().filter(|block| block.point == point);
        let matrices = comparison.matrices(point);
        let links = matrices.iter().map(|matrix| slow_links(comparison, matrix));
        own.map(|block| sentence(comparison, *block)).chain(links).collect::<Vec<_>>()
    };
    comparison.leading_points().into_iter().flat_map(about).collect()
}

fn sentence(comparison: &Comparison, block: Block) -> String {
    let (flags, load) = (&block.rows[0].flags, &block.point.load);
    let is_bundled = flags.contains(&Flag::Reference) && block.arm == "reference";
    let subject = if is_bundled { "the reference sidecar" } else { block.arm };
    let opening = if comparison.arms[0].name == comparison.against {
        format!("At {load}")
    } else {
        format!("At {load} and against {}", comparison.against)
    };
    let rows: Vec<&Row> = block.point.headline.iter().filter_map(|m| block.row(*m)).collect();
    let (finding, mut doubts) = if comparison.arms.len() == 1 {
        let alone = comparison.imported.then(|| "there is no other arm to compare".to_owned());
        (levels(&rows), Vec::from_iter(alone))
    } else if flags.contains(&Flag::BypassesMesh) {
        return format!("{opening}, {subject} has no cost to give: UDP bypasses the mesh.");
    } else if flags.contains(&Flag::OutOfPorts) {
        return format!("{opening}, {subject} has no cost to give: the client ran out of ports.");
    } else if rows.iter().all(|row| row.delta.is_none()) {
        ("has no figures to compare".to_owned(), Vec::new())
    } else {
        let rates = block.row(Metric::Capacity).and_then(both_capacities).unwrap_or_default();
        (finding(&rows) + &rates, Vec::from_iter(noise(&rows, comparison.imported)))
    };
    let flags = flags.iter().filter(|flag| flag.undermines_figures());
    let flags: Vec<_> = flags.map(ToString::to_string).collect();
    if !flags.is_empty() {
        doubts.push(format!("these figures are flagged {}", list(&flags)));
    }
    let claim = format!("{opening}, {subject} {finding}.");
    match doubts.join(", and ").split_at_checked(1) {
        Some((initial, rest)) => format!("{claim} {}{rest}.", initial.to_uppercase()),
        None => claim,
    }
}

fn range(interval: Option<Interval>) -> String {
    let interval = interval.filter(|interval| interval.half_width() > 0.0);
    interval.map(|i| format!(" ({} to {})", rounded(i.low), rounded(i.high))).unwrap_or_default()
}

fn levels(rows: &[&Row]) -> String {
    let level = |row: &&Row| Some(amount(row, row.value?) + &range(row.value_interval()));
    let levels: Vec<_> = rows.iter().filter_map(level).collect();
    format!("has {}", if levels.is_empty() { "no figures".into() } else { list(&levels) })
}

fn both_capacities(row: &Row) -> Option<String> {
    let own = rounded(row.value?) + " rps" + &range(row.value_interval());
    let other = rounded(row.baseline?) + " rps" + &range(row.baseline_interval());
    Some(format!(": it keeps {own}, and {} keeps {other}", row.against))
}

fn slow_links(comparison: &Comparison, matrix: &Matrix) -> String {
    let place =
        if comparison.arms.len() > 1 { format!(" in {}", matrix.arm) } else { String::new() };
    let (slow, good) = (matrix.slow_links(), rounded(matrix.good_mbit));
    let links = counted(matrix.links.len(), "link");
    if slow.is_empty() {
        return format!(
            "Of {links}{place}, none stands out as slow; a good one has {good} Mbit/s."
        );
    }
    let named = slow.iter().take(MOST_LINKS);
    let mut named: Vec<_> =
        named.map(|l| format!("{} → {} ({} Mbit/s)", l.from, l.to, rounded(l.mbit))).collect();
    named.extend((slow.len() > MOST_LINKS).then(|| format!("{} more", slow.len() - MOST_LINKS)));
    let verb = if slow.len() == 1 { "is" } else { "are" };
    format!(
        "Of {links}{place}, {} {verb} slow: {}. A good one has {good} Mbit/s.",
        slow.len(),
        list(&named)
    )
}

fn name(metric: Metric) -> String {
    match metric {
        Metric::LatencyMean => "mean latency".into(),
        Metric::LatencyP50 => "median latency".into(),
        Metric::LatencyP99 => "p99 latency".into(),
        Metric::CpuTotal => "CPU".into(),
        Metric::CpuMeshPerGbit => "proxy CPU per Gbit/s".into(),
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
