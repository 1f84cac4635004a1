//! The plain CSV, for any other tool: a column for each metric, and a row for each repeat.

use std::collections::BTreeMap;

use strum::VariantNames;

use super::repeat::{Fault, Repeat, Traffic};
use super::sheet::{Line, Sheet};
use crate::input::suggestion;
use crate::metric::Metric;
use crate::record::Imported;

/// Columns for the author's own use.
const IGNORED: [&str; 2] = ["repeat", "note"];
const RESOLUTION: &str = "A plain CSV's figures are taken as written; their resolution is unknown.";

fn metric(name: &str) -> Option<Metric> {
    name.replace([' ', '-'], "_").parse().ok()
}

pub(super) fn is_header(names: &[String]) -> bool {
    names.iter().any(|name| metric(name).is_some())
}

pub(super) fn read(sheet: &Sheet) -> Result<Vec<Repeat>, Fault> {
    let mut columns = BTreeMap::new();
    for (column, name) in sheet.names().iter().enumerate() {
        let fault = |cause, remedy| Err(Fault::new(cause, remedy).on_line(sheet.header_line()));
        if name.is_empty() || IGNORED.contains(&name.as_str()) {
            continue;
        }
        let Some(metric) = metric(name) else {
            let cause = format!("the column {name:?} is not a metric, `repeat` or `note`");
            return fault(cause, suggestion(name, Metric::VARIANTS));
        };
        if columns.insert(metric, column).is_some() {
            return fault(format!("two columns are named `{metric}`"), "remove one".into());
        }
    }
    if sheet.lines().is_empty() {
        return Err(Fault::new("there is no row below the header", "add one for each repeat"));
    }
    sheet.lines().iter().map(|line| repeat(sheet, sheet.whole(line)?, &columns)).collect()
}

fn repeat(sheet: &Sheet, line: &Line, columns: &BTreeMap<Metric, usize>) -> Result<Repeat, Fault> {
    let fault = |cause: &str, remedy: &str| Err(Fault::new(cause, remedy).on_line(line.number));
    // A spreadsheet's row of totals or averages would pass for one more repeat.
    let label = sheet.column(&["repeat"]).map_or("", |column| line.cell(column));
    if !label.chars().all(|c| c.is_ascii_digit() || ".,".contains(c)) {
        let cause = format!("{label:?} is not the number of a repeat");
        return fault(&cause, "remove any row of totals; put words under `note`");
    }
    let mut metrics = BTreeMap::new();
    for (metric, column) in columns {
        metrics.extend(sheet.amount(line, *column, metric.unit())?.map(|value| (*metric, value)));
    }
    if metrics.is_empty() {
        return fault("this row has no figure", "fill it in, or remove it");
    }
    if metrics.get(&Metric::Errors).is_some_and(|share| (share - 100.0).abs() < 1e-9) {
        return fault("every request of this repeat failed", "remove the row");
    }
    let traffic = metrics.keys().find_map(|metric| match metric {
        Metric::Throughput | Metric::RequestRate | Metric::Errors => Some(Traffic::Requests),
        Metric::Retransmits => Some(Traffic::Tcp),
        Metric::Loss | Metric::Jitter => Some(Traffic::Udp),
        _ => None,
    });
    let record = Imported {
        tool: "plain CSV".into(),
        metrics,
        latency_includes_failures: true,
        resolution: vec![RESOLUTION.into()],
        ..Imported::default()
    };
    Ok(Repeat { traffic, record })
}
