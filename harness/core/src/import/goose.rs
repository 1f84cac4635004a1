//! The JSON report of goose 0.19. Its tables are in whole milliseconds, so the figures come from
//! the raw timings, which are in microseconds.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::repeat::{Fault, Latency, Repeat, Requests, commonest, several};
use crate::metric::Metric;
use crate::record::Imported;

const RESOLUTION: &str = "goose keeps percentiles to within 0.8%, and rounds the duration behind \
                          its rates to 1 s.";

#[derive(Deserialize)]
pub(super) struct Report {
    goose_version: String,
    #[serde(default)]
    in_progress: bool,
    ended_by: Option<String>,
    canceled_reason: Option<String>,
    raw_metrics: RawMetrics,
}

#[derive(Deserialize)]
struct RawMetrics {
    duration: f64,
    maximum_users: f64,
    requests: BTreeMap<String, Endpoint>,
    errors: BTreeMap<String, Failure>,
}

#[derive(Deserialize)]
struct Endpoint {
    /// Requests that were really made, without those that goose adds for coordinated omission.
    raw_data: Timings,
    fail_count: f64,
}

#[derive(Deserialize)]
struct Timings {
    counter: f64,
    total_time_us: f64,
    /// Counts by each bucket's lowest time.
    times_us: BTreeMap<u64, f64>,
}

#[derive(Deserialize)]
struct Failure {
    error: String,
    occurrences: f64,
}

pub(super) fn read(report: Report) -> Result<Repeat, Fault> {
    if report.in_progress {
        let remedy = "import the report that goose writes when the test ends";
        return Err(Fault::new("goose saved this report during the test", remedy));
    }
    if report.ended_by.as_deref() == Some("canceled") {
        let reason = report.canceled_reason.as_deref().unwrap_or("the test was canceled");
        return Err(Fault::failed_run("goose", reason));
    }
    let raw = report.raw_metrics;
    let (mut count, mut failed, mut total_us) = (0.0, 0.0, 0.0);
    let mut buckets: BTreeMap<u64, f64> = BTreeMap::new();
    for Endpoint { raw_data, fail_count } in raw.requests.into_values() {
        count += raw_data.counter;
        failed += fail_count.min(raw_data.counter);
        total_us += raw_data.total_time_us;
        for (lowest_us, samples) in raw_data.times_us {
            *buckets.entry(lowest_us).or_default() += samples;
        }
    }
    let percentile = |(_, quantile): (Metric, f64)| {
        let mut seen = 0.0;
        let (lowest_us, _) = buckets.iter().find(|(_, samples)| {
            seen += **samples;
            seen >= (quantile * count).round()
        })?;
        Some((quantile * 100.0, middle_us(*lowest_us) / 1000.0))
    };
    Requests {
        ok: count - failed,
        failed,
        seconds: raw.duration,
        latency: Latency {
            mean: Some(total_us / count / 1000.0),
            percentiles: Metric::QUANTILES.into_iter().filter_map(percentile).collect(),
            samples: count,
            range: None,
        },
        record: Imported {
            tool: format!("goose {}", report.goose_version),
            load: Some(several(raw.maximum_users, "user")),
            commonest_error: commonest(raw.errors.into_values().map(|e| (e.error, e.occurrences))),
            latency_includes_failures: true,
            resolution: vec![RESOLUTION.into()],
            ..Imported::default()
        },
    }
    .finish()
}

/// goose splits each power of two into 64 buckets.
fn middle_us(lowest_us: u64) -> f64 {
    let width = 1_u64 << lowest_us.max(1).ilog2().saturating_sub(6);
    lowest_us as f64 + (width / 2) as f64
}
