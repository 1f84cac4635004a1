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
    chosen.map(|block| about(*block, &format!("{opening}, {}", subject(block)))).collect()
}

fn name(metric: Metric) -> &'static str {
    match metric {
        Metric::LatencyP50 => "median latency",
        Metric::LatencyP99 => "p99 latency",
        Metric::CpuTotal => "CPU",
        _ => "memory",
    }
}

fn amount(row: &Row) -> Option<String> {
    let size = format!("{} {}", rounded(row.delta?.abs()), row.unit);
    Some(if row.metric == Metric::CpuTotal {
        size
    } else {
        format!("{size} of {}", name(row.metric))
    })
}

fn about(block: Block, subject: &str) -> String {
    let rows: Vec<&Row> = Metric::HEADLINE.iter().filter_map(|metric| block.row(*metric)).collect();
    let amounts = |wanted: &dyn Fn(&Row) -> bool| -> Vec<String> {
        rows.iter().filter(|row| wanted(row)).filter_map(|row| amount(row)).collect()
    };
    let has_intervals = rows.iter().any(|row| row.change != Change::Unknown);
    let counts = |row: &Row| !has_intervals || matches!(row.change, Change::Higher | Change::Lower);
    let higher = amounts(&|row| counts(row) && row.delta > Some(0.0));
    let lower = amounts(&|row| counts(row) && row.delta < Some(0.0));
    let finding = match (higher.is_empty(), lower.is_empty()) {
        (true, true) => "shows no clear difference".to_owned(),
        (false, true) => format!("adds {}", list(&higher)),
        (true, false) => format!("saves {}", list(&lower)),
        (false, false) => format!("adds {}, and saves {}", list(&higher), list(&lower)),
    };

    let mut doubts = Vec::new();
    let unclear: Vec<_> =
        rows.iter().filter(|r| r.change == Change::Unclear).map(|r| name(r.metric)).collect();
    if !has_intervals {
        doubts.push("one round cannot tell this from noise".to_owned());
    } else if !unclear.is_empty() {
        doubts.push(format!("any change in {} is too small to tell from noise", list(&unclear)));
    }
    let flags = block.rows[0].flags.iter().filter(|flag| flag.undermines_figures());
    let flags: Vec<_> = flags.map(ToString::to_string).collect();
    if !flags.is_empty() {
        doubts.push(format!("these figures are flagged {}", list(&flags)));
    }
    let doubts = doubts.join(", and ");
    match doubts.split_at_checked(1) {
        Some((initial, rest)) => format!("{subject} {finding}. {}{rest}.", initial.to_uppercase()),
        None => format!("{subject} {finding}."),
    }
}
