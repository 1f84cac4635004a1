//! Reports: a run, the change between two runs, or an estimate, as text in some format.

mod breakdown;
mod cells;
mod csv;
mod document;
mod estimate;
mod grids;
pub mod html;
mod json;
mod junit;
mod layout;
pub mod number;
mod openmetrics;
mod phrases;
mod summary;
mod table;

use strum::{Display, EnumString, VariantArray, VariantNames};

use self::json::Json;
pub use self::json::schema;
use crate::budget::Gate;
use crate::compare::Growth;
use crate::comparison::Comparison;
use crate::estimate::Estimate;
use crate::record::Run;

#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, Display, EnumString, VariantArray, VariantNames,
)]
#[strum(serialize_all = "kebab-case")]
pub enum Format {
    #[default]
    Table,
    Markdown,
    Csv,
    RoundsCsv,
    Json,
    Html,
    Latex,
    Junit,
    #[strum(serialize = "openmetrics")]
    OpenMetrics,
}

#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, Display, EnumString, VariantArray, VariantNames,
)]
#[strum(serialize_all = "kebab-case")]
pub enum EstimateFormat {
    #[default]
    Table,
    Markdown,
    Csv,
    Json,
    Latex,
    Html,
}

#[derive(Debug, Clone, Copy)]
pub struct Report<'a> {
    pub run: &'a Run,
    pub comparison: &'a Comparison,
    pub gate: Option<&'a Gate>,
}

pub fn render(report: &Report, format: Format) -> String {
    let Report { run, comparison, gate } = *report;
    match format {
        Format::Table => {
            let budget = gate.map(|gate| format!("\n{}", summary::of_gate(gate).text()));
            table::render(comparison) + &budget.unwrap_or_default()
        }
        Format::Markdown => summary::of_run(comparison, gate).markdown(),
        Format::Csv => csv::render(comparison),
        Format::RoundsCsv => csv::rounds(comparison),
        Format::Json => json::pretty(&Json { comparison, budget: gate, runs: None }),
        Format::Html => html::render(run, comparison, gate),
        Format::Latex => summary::of_run(comparison, gate).latex(),
        Format::Junit => junit::render(comparison, gate, Vec::new()),
        Format::OpenMetrics => openmetrics::render(comparison, gate),
    }
}

pub fn render_growth(growth: &Growth, gate: Option<&Gate>, format: Format) -> String {
    let Growth { comparison, runs, .. } = growth;
    match format {
        Format::Table => summary::of_growth(growth, gate).text(),
        Format::Markdown => summary::of_growth(growth, gate).markdown(),
        Format::Csv => csv::render(comparison),
        Format::RoundsCsv => csv::rounds(comparison),
        Format::Json => json::pretty(&Json { comparison, budget: gate, runs: Some(runs) }),
        // The figures of one run's page would not describe the change.
        Format::Html => summary::of_growth(growth, gate).html(),
        Format::Latex => summary::of_growth(growth, gate).latex(),
        Format::OpenMetrics => openmetrics::render(comparison, gate),
        Format::Junit => {
            let notes = runs.differences.iter().map(|d| format!("{}: {}", d.what, d.change()));
            junit::render(comparison, gate, notes.collect())
        }
    }
}

pub fn render_estimate(estimate: &Estimate, format: EstimateFormat) -> String {
    match format {
        EstimateFormat::Table => estimate::document(estimate).text(),
        EstimateFormat::Markdown => estimate::document(estimate).markdown(),
        EstimateFormat::Csv => csv::estimate(estimate),
        EstimateFormat::Json => json::pretty(estimate),
        EstimateFormat::Latex => estimate::document(estimate).latex(),
        EstimateFormat::Html => estimate::document(estimate).html(),
    }
}
