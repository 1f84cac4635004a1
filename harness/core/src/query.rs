//! Reads Prometheus's replies. A reply that holds no one number says why, and is never a zero.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::profile::Labels;
use crate::scenario::Query;

const MAX_SERIES: usize = 100;
/// Intervals take the fourth power, so a larger number is as good as infinite.
const LARGEST: f64 = 1e60;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    /// By the values of the query's `by` labels, each after a `/`. None stands for NaN or infinity.
    Series(BTreeMap<String, Option<f64>>),
    Empty,
    /// So many series came, which `by` does not tell apart or which are too many.
    Many(usize),
    Error(String),
}

#[derive(Deserialize)]
#[serde(tag = "status", rename_all = "lowercase")]
enum Reply {
    Success { data: Data },
    Error { error: String },
}

#[derive(Deserialize)]
#[serde(tag = "resultType", content = "result", rename_all = "lowercase")]
enum Data {
    Vector(Vec<Sample>),
    Scalar((f64, String)),
    Matrix(serde::de::IgnoredAny),
    String(serde::de::IgnoredAny),
}

#[derive(Deserialize)]
struct Sample {
    metric: Labels,
    /// A native histogram has none.
    value: Option<(f64, String)>,
}

impl Query {
    /// The query for one trial.
    pub fn text(&self, namespace: &str, window: Duration) -> String {
        let window = format!("{}s", window.as_secs().max(1));
        self.query.replace("$namespace", namespace).replace("$window", &window)
    }
}

impl Answer {
    /// `by` names the labels that tell the series apart.
    pub fn read(status: u16, body: &str, by: &[String]) -> Self {
        let samples = match serde_json::from_str(body) {
            Ok(Reply::Success { data: Data::Vector(samples) }) => samples,
            Ok(Reply::Success { data: Data::Scalar(value) }) => {
                vec![Sample { metric: Labels::new(), value: Some(value) }]
            }
            Ok(Reply::Success { .. }) => {
                return Self::Error("the query gives a range or text, not a number".into());
            }
            Ok(Reply::Error { error }) => return Self::Error(error),
            Err(_) => {
                let words: String = body.trim().chars().take(200).collect();
                return Self::Error(format!("HTTP {status}, not from Prometheus: {words}"));
            }
        };
        let entry = |sample: &Sample| {
            let label = |name| "/".to_owned() + sample.metric.get(name).map_or("", String::as_str);
            let number = sample.value.as_ref().and_then(|(_, text)| text.parse::<f64>().ok());
            (by.iter().map(label).collect(), number.filter(|number| number.abs() < LARGEST))
        };
        let series: BTreeMap<String, _> = samples.iter().map(entry).collect();
        match samples.len() {
            0 => Self::Empty,
            count if count > series.len().min(MAX_SERIES) => Self::Many(count),
            _ => Self::Series(series),
        }
    }

    /// The numbers that it holds, by what follows the query's name.
    pub fn numbers(&self) -> Vec<(&str, f64)> {
        let Self::Series(series) = self else { return Vec::new() };
        series.iter().filter_map(|(labels, value)| Some((labels.as_str(), (*value)?))).collect()
    }
}
