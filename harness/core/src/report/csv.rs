//! The summary table as CSV. Its columns are a contract.

use crate::comparison::{Comparison, Row};

const COLUMNS: &str = "test,rate,arm,against,metric,unit,baseline,value,delta,delta_low,delta_high,\
                       delta_pct,pct_low,pct_high,rounds,change,flags";

pub fn render(comparison: &Comparison) -> String {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(COLUMNS.split(',')).expect("writing to memory works");
    for row in &comparison.comparisons {
        writer.write_record(record(row)).expect("writing to memory works");
    }
    let bytes = writer.into_inner().expect("writing to memory works");
    String::from_utf8(bytes).expect("every field is a string")
}

fn record(row: &Row) -> [String; 17] {
    [
        text(&row.test),
        number(row.rate),
        text(&row.arm),
        text(&row.against),
        row.metric.to_string(),
        row.unit.to_owned(),
        number(row.baseline),
        number(row.value),
        number(row.delta),
        number(row.delta_low),
        number(row.delta_high),
        number(row.delta_pct),
        number(row.pct_low),
        number(row.pct_high),
        row.rounds.to_string(),
        row.change.to_string(),
        row.flags.iter().map(ToString::to_string).collect::<Vec<_>>().join(";"),
    ]
}

/// A spreadsheet would run a cell that starts like a formula.
fn text(name: &str) -> String {
    let formula = name.trim_start().starts_with(['=', '+', '-', '@']);
    if formula { format!("'{name}") } else { name.to_owned() }
}

fn number(value: Option<f64>) -> String {
    // Adding zero turns -0 into 0.
    value.map_or_else(String::new, |value| ((value * 1e6).round() / 1e6 + 0.0).to_string())
}
