//! The summary table for Prometheus: a gauge for each column of numbers, with the others as labels.
//!
//! Samples carry the run's start, so that `promtool tsdb create-blocks-from openmetrics` puts them
//! where they belong in time.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::layout::printable;
use crate::budget::Gate;
use crate::comparison::{Comparison, Row};

type Column = (&'static str, &'static str, fn(&Row) -> Option<f64>);

const COLUMNS: [Column; 13] = [
    ("baseline", "The mean of the arm that is compared with", |row| row.baseline),
    ("baseline_low", "The lower end of its 95% interval", |row| row.baseline_low),
    ("baseline_high", "The upper end of its 95% interval", |row| row.baseline_high),
    ("value", "The mean of the arm", |row| row.value),
    ("value_low", "The lower end of its 95% interval", |row| row.value_low),
    ("value_high", "The upper end of its 95% interval", |row| row.value_high),
    ("delta", "The difference", |row| row.delta),
    ("delta_low", "The lower end of its 95% interval", |row| row.delta_low),
    ("delta_high", "The upper end of its 95% interval", |row| row.delta_high),
    ("delta_pct", "The difference in percent of the baseline", |row| row.delta_pct),
    ("pct_low", "The lower end of its 95% interval", |row| row.pct_low),
    ("pct_high", "The upper end of its 95% interval", |row| row.pct_high),
    ("rounds", "The rounds behind the figure", |row| Some(row.rounds as f64)),
];

struct Page {
    text: String,
    /// The labels of every sample.
    run: String,
    timestamp: String,
}

/// An empty label is the same as none.
fn labels(pairs: &[(&str, &str)]) -> String {
    let label = |(name, value): &(&str, &str)| {
        format!("{name}=\"{}\"", printable(value).replace('\\', r"\\").replace('"', "\\\""))
    };
    pairs.iter().filter(|(_, value)| !value.is_empty()).map(label).collect::<Vec<_>>().join(",")
}

fn rate(rate: Option<f64>) -> String {
    rate.map(|rate| rate.to_string()).unwrap_or_default()
}

fn of_row(row: &Row) -> String {
    let flags: Vec<_> = row.flags.iter().map(ToString::to_string).collect();
    labels(&[
        ("test", &row.test),
        ("rate", &rate(row.rate)),
        ("part", &row.part.as_ref().map(ToString::to_string).unwrap_or_default()),
        ("arm", &row.arm),
        ("against", &row.against),
        ("metric", &row.metric.to_string()),
        ("unit", row.unit),
        ("flags", &flags.join(";")),
    ])
}

impl Page {
    fn family<L: AsRef<str> + Ord>(
        &mut self,
        name: &str,
        help: &str,
        samples: impl Iterator<Item = (L, f64)>,
    ) {
        // A series may appear only once, and a budget can be given twice.
        let samples: BTreeMap<L, f64> = samples.collect();
        let Self { text, run, timestamp } = self;
        if !samples.is_empty() {
            let _ = writeln!(text, "# HELP meshcost_{name} {help}.\n# TYPE meshcost_{name} gauge");
        }
        for (labels, value) in samples {
            let _ =
                writeln!(text, "meshcost_{name}{{{run},{}}} {value}{timestamp}", labels.as_ref());
        }
    }
}

pub fn render(comparison: &Comparison, gate: Option<&Gate>) -> String {
    let started = comparison.started.parse::<jiff::Timestamp>();
    let mut page = Page {
        text: String::new(),
        run: labels(&[("scenario", &comparison.scenario), ("run", &comparison.id)]),
        timestamp: started.map(|time| format!(" {}", time.as_second())).unwrap_or_default(),
    };
    let rows: Vec<_> = comparison.comparisons.iter().map(|row| (of_row(row), row)).collect();
    for (name, help, figure) in COLUMNS {
        page.family(
            name,
            help,
            rows.iter().filter_map(|(labels, row)| Some((labels, figure(row)?))),
        );
    }
    let own = comparison.labels.iter().map(|(k, v)| (labels(&[("key", k), ("value", v)]), 1.0));
    page.family(
        "label",
        "One for each label of the run",
        own.filter(|(labels, _)| !labels.is_empty()),
    );
    let findings = gate.iter().flat_map(|gate| &gate.findings).map(|finding| {
        let labels = labels(&[
            ("test", &finding.test),
            ("rate", &rate(finding.rate)),
            ("arm", &finding.arm),
            ("metric", &finding.metric.to_string()),
            ("budget", &finding.budget),
            ("outcome", &finding.outcome.to_string()),
        ]);
        (labels, 1.0)
    });
    page.family("budget", "One for each check of a budget, with its outcome", findings);
    page.text + "# EOF\n"
}
