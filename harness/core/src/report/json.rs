//! The JSON report and its schema.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Serialize;

use crate::budget::Gate;
use crate::compare::Runs;
use crate::comparison::Comparison;

/// What `--format json` prints for one run, or for the change between two.
#[derive(Serialize, JsonSchema)]
#[schemars(title = "meshcost report")]
pub(super) struct Json<'a> {
    #[serde(flatten)]
    pub comparison: &'a Comparison,
    /// Null without a budget.
    pub budget: Option<&'a Gate>,
    /// Null but for `compare`, where each row's `baseline` is the old overhead and its `value`
    /// the new one.
    pub runs: Option<&'a Runs>,
}

pub(super) fn pretty(value: &impl Serialize) -> String {
    serde_json::to_string_pretty(value).expect("every key is a string") + "\n"
}

/// The text of `schemas/report.schema.json`.
pub fn schema() -> String {
    let generator = SchemaSettings::draft2020_12().for_serialize().into_generator();
    let mut schema = generator.into_root_schema_for::<Json>().to_value();
    // The order must not depend on which features of serde_json a build has.
    schema.sort_all_objects();
    pretty(&schema)
}
