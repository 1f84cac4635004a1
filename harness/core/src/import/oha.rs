//! The report of `oha --output-format json`. Its times are in seconds.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::repeat::{Fault, Latency, Repeat, Requests, commonest, is_2xx};
use super::text::number;
use crate::record::Imported;

/// Requests still under way when `-z` ends the test. The server did not fail them.
const DEADLINE: &str = "aborted due to deadline";

/// By names such as `p99.9`; null where there was no reply.
type Percentiles = BTreeMap<String, Option<f64>>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Report {
    summary: Summary,
    latency_percentiles: Percentiles,
    /// Only with `--stats-success-breakdown`.
    latency_percentiles_successful: Option<Percentiles>,
    status_code_distribution: BTreeMap<String, f64>,
    error_distribution: BTreeMap<String, f64>,
}

/// Its `successRate` and `requestsPerSec` are not read: both take a 503 for a success.
#[derive(Deserialize)]
struct Summary {
    total: f64,
    average: Option<f64>,
    fastest: Option<f64>,
    slowest: Option<f64>,
}

pub(super) fn read(report: Report) -> Result<Repeat, Fault> {
    let (mut ok, mut replies) = (0.0, 0.0);
    let mut failures = report.error_distribution;
    failures.remove(DEADLINE);
    for (status, count) in report.status_code_distribution {
        replies += count;
        if is_2xx(&status) {
            ok += count;
        } else {
            failures.insert(format!("status {status}"), count);
        }
    }
    let Summary { total, average, fastest, slowest } = report.summary;
    let (percentiles, samples) = match report.latency_percentiles_successful {
        Some(successful) => (successful, ok),
        None => (report.latency_percentiles, replies),
    };
    let in_millis = |(name, seconds): (String, Option<f64>)| {
        Some((number(name.strip_prefix('p')?)?, seconds? * 1000.0))
    };
    Requests {
        ok,
        failed: failures.values().fold(0.0, |sum, count| sum + count),
        seconds: total,
        latency: Latency {
            mean: average.map(|seconds| seconds * 1000.0),
            percentiles: percentiles.into_iter().filter_map(in_millis).collect(),
            samples,
            range: fastest.zip(slowest).map(|(least, most)| (least * 1000.0, most * 1000.0)),
        },
        record: Imported {
            tool: "oha".into(),
            commonest_error: commonest(failures),
            latency_includes_failures: replies > ok,
            resolution: vec!["oha keeps every sample, and rounds nothing.".into()],
            ..Imported::default()
        },
    }
    .finish()
}
