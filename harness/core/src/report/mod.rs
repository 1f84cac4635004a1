//! Reports. Each format is one file that turns a [`Comparison`] into text.

mod cells;
mod csv;
pub mod html;
mod layout;
pub mod number;
mod phrases;
mod table;

use crate::comparison::Comparison;

#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
    strum::VariantNames,
)]
#[strum(serialize_all = "kebab-case")]
pub enum Format {
    #[default]
    Table,
    Csv,
    Json,
}

pub fn render(comparison: &Comparison, format: Format) -> String {
    match format {
        Format::Table => table::render(comparison),
        Format::Csv => csv::render(comparison),
        Format::Json => {
            serde_json::to_string_pretty(comparison).expect("every key is a string") + "\n"
        }
    }
}
