//! The summary table, its rounds and the estimate as CSV. The columns are a contract.

use std::collections::BTreeSet;

use super::layout::printable;
use crate::comparison::{Comparison, RoundValues, Row};
use crate::diagnosis::Flag;
use crate::estimate::{Basis, Estimate, Figure};

const COLUMNS: &str = "test,rate,arm,against,metric,unit,baseline,value,delta,delta_low,delta_high,\
                       delta_pct,pct_low,pct_high,rounds,change,flags,baseline_low,baseline_high,\
                       value_low,value_high,part";
const ROUND_COLUMNS: &str = "test,rate,arm,against,metric,unit,round,baseline,value,delta,flags";
const ESTIMATE_COLUMNS: &str = "arm,basis,part,quantity,value,low,high,rounds,flags";

pub fn render(comparison: &Comparison) -> String {
    write(COLUMNS, comparison.comparisons.iter().map(record))
}

/// The numbers behind each row. `delta` is empty where the two sides are not a pair.
pub fn rounds(comparison: &Comparison) -> String {
    let of_row = |row: &Row| {
        let [test, rate, arm, against, metric, unit, ..] = record(row);
        let flags = joined(&row.flags);
        let key = [test, rate, arm, against, metric, unit];
        let paired = row.delta.is_some() && !row.flags.contains(&Flag::Unpaired);
        let line = |round: &RoundValues| {
            let delta = round.value.zip(round.baseline).filter(|_| paired).map(|(v, b)| v - b);
            let figures = [round.baseline, round.value, delta].map(|value| figure(row, value));
            [&key[..], &[round.round.to_string()], &figures, std::slice::from_ref(&flags)].concat()
        };
        row.per_round.iter().map(line).collect::<Vec<_>>()
    };
    write(ROUND_COLUMNS, comparison.comparisons.iter().flat_map(of_row))
}

pub fn estimate(estimate: &Estimate) -> String {
    let mut records = Vec::new();
    for mesh in &estimate.meshes {
        let flags =
            joined(mesh.warnings.iter().map(|warning| warning.kind).collect::<BTreeSet<_>>());
        let mut add = |basis: Basis, part: &str, quantity: &str, figure: Option<Figure>| {
            let interval = figure.and_then(|figure| figure.interval);
            records.push([
                text(&mesh.arm),
                basis.to_string(),
                part.to_owned(),
                quantity.to_owned(),
                number(figure.map(|figure| figure.value)),
                number(interval.map(|interval| interval.low)),
                number(interval.map(|interval| interval.high)),
                figure.map_or(0, |figure| figure.rounds).to_string(),
                flags.clone(),
            ]);
        };
        for cost in &mesh.costs {
            for (quantity, figure) in cost.quantities() {
                add(cost.basis, &cost.part.to_string(), quantity, figure);
            }
        }
        for size in &mesh.break_even {
            for (quantity, figure) in size.quantities() {
                add(size.basis, "break_even", quantity, figure);
            }
        }
    }
    write(ESTIMATE_COLUMNS, records)
}

fn write<R: IntoIterator<Item = String>>(
    columns: &str,
    records: impl IntoIterator<Item = R>,
) -> String {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(columns.split(',')).expect("writing to memory works");
    for record in records {
        writer.write_record(record).expect("writing to memory works");
    }
    let bytes = writer.into_inner().expect("writing to memory works");
    String::from_utf8(bytes).expect("every field is a string")
}

fn joined(flags: impl IntoIterator<Item = impl ToString>) -> String {
    flags.into_iter().map(|flag| flag.to_string()).collect::<Vec<_>>().join(";")
}

fn record(row: &Row) -> [String; 22] {
    let figure = |value| figure(row, value);
    [
        text(&row.test),
        number(row.rate),
        text(&row.arm),
        text(&row.against),
        printable(&row.metric.to_string()),
        row.unit.to_owned(),
        figure(row.baseline),
        figure(row.value),
        figure(row.delta),
        figure(row.delta_low),
        figure(row.delta_high),
        number(row.delta_pct),
        number(row.pct_low),
        number(row.pct_high),
        row.rounds.to_string(),
        row.change.to_string(),
        joined(&row.flags),
        figure(row.baseline_low),
        figure(row.baseline_high),
        figure(row.value_low),
        figure(row.value_high),
        row.part.as_ref().map(|part| printable(&part.to_string())).unwrap_or_default(),
    ]
}

/// Six decimals suit every unit of ours, but could make a query's answer a zero.
fn figure(row: &Row, value: Option<f64>) -> String {
    match value {
        Some(exact) if row.metric.query_name().is_some() => (exact + 0.0).to_string(),
        _ => number(value),
    }
}

/// A spreadsheet would run a cell that starts like a formula.
fn text(name: &str) -> String {
    let formula = name.trim_start().starts_with(['=', '+', '-', '@']);
    printable(&if formula { format!("'{name}") } else { name.to_owned() })
}

fn number(value: Option<f64>) -> String {
    // Adding zero turns -0 into 0.
    value.map_or_else(String::new, |value| ((value * 1e6).round() / 1e6 + 0.0).to_string())
}
