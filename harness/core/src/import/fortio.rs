//! The report of `fortio load -json`. Its times are in seconds.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::repeat::{Fault, Latency, Repeat, Requests, commonest, is_2xx, several};
use super::text::number;
use crate::metric::Metric;
use crate::record::Imported;
use crate::report::number::{list, plain};

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Report {
    #[serde(default)]
    version: String,
    run_type: Option<String>,
    #[serde(rename = "RequestedQPS")]
    requested_qps: String,
    /// In nanoseconds.
    actual_duration: f64,
    num_threads: f64,
    /// Holds failed requests too.
    duration_histogram: Histogram,
    errors_duration_histogram: Option<Histogram>,
    ret_codes: BTreeMap<String, f64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Histogram {
    count: f64,
    min: f64,
    sum: f64,
    data: Option<Vec<Bucket>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Bucket {
    start: f64,
    end: f64,
    count: f64,
}

/// If its first request fails, fortio prints one line and writes no report.
pub(super) fn abort(text: &str) -> Option<Fault> {
    let error = text.lines().find_map(|line| line.strip_prefix("Aborting because "))?;
    Some(Fault::failed_run("fortio", error.trim_start_matches("of ")))
}

pub(super) fn read(report: Report) -> Result<Repeat, Fault> {
    // The gRPC and echo tests have words for codes.
    let is_success = |code: &str| is_2xx(code) || matches!(code, "SERVING" | "OK");
    let (successes, failures): (Vec<_>, Vec<_>) =
        report.ret_codes.into_iter().partition(|(code, _)| is_success(code));
    let failed: f64 = failures.iter().fold(0.0, |sum, (_, count)| sum + count);
    let mut histogram = report.duration_histogram;
    let (sent, seconds) = (histogram.count, report.actual_duration / 1e9);
    let errors = report.errors_duration_histogram.filter(|e| (e.count - failed).abs() < 0.5);
    if let Some(errors) = &errors {
        histogram.remove(errors);
    }
    let (latency, resolution) = histogram.latency();
    let offered_rps = number(&report.requested_qps).filter(|rate| *rate > 0.0);
    // Each connection loses up to one turn at either end, which is much of a short run.
    let kept_pace = |due: f64| due - sent <= 2.0 * report.num_threads;
    let due = offered_rps.map(|rate| rate * seconds);
    let pace = offered_rps.map_or("full speed".into(), |r| format!("{} requests/s", plain(r)));
    let kind = report.run_type.filter(|kind| kind != "HTTP").map(|kind| format!(" ({kind})"));
    let connections = several(report.num_threads, "connection");
    let cause = |code: String| {
        if code == "-1" { "socket error (code -1)".into() } else { format!("code {code}") }
    };
    Requests {
        ok: successes.iter().map(|(_, count)| count).sum(),
        failed,
        seconds,
        latency,
        record: Imported {
            tool: format!("fortio {}", report.version).trim().into(),
            load: Some(format!("{pace} on {connections}{}", kind.unwrap_or_default())),
            offered_rps,
            sent_share: due.map(|due| if kept_pace(due) { 1.0 } else { sent / due }),
            commonest_error: commonest(failures).map(cause),
            latency_includes_failures: errors.is_none(),
            resolution,
            ..Imported::default()
        },
    }
    .finish()
}

impl Histogram {
    /// Takes out some of its own samples. Both have the same buckets, but for their outer ends.
    fn remove(&mut self, part: &Self) {
        self.count -= part.count;
        self.sum -= part.sum;
        for taken in part.data.iter().flatten() {
            let middle = f64::midpoint(taken.start, taken.end);
            if let Some(bucket) = self.data.iter_mut().flatten().find(|b| middle <= b.end) {
                bucket.count -= taken.count;
            }
        }
    }

    /// The bucket that holds a quantile, and the time at its place in that bucket.
    fn locate(&self, quantile: f64) -> Option<(&Bucket, f64)> {
        let mut rank = quantile * self.count;
        for bucket in self.data.iter().flatten().filter(|bucket| bucket.count > 0.0) {
            if rank <= bucket.count {
                let width = bucket.end - bucket.start;
                return Some((bucket, bucket.start + width * rank / bucket.count));
            }
            rank -= bucket.count;
        }
        None
    }

    /// Percentiles come from the buckets, since fortio lists only those that it was asked for.
    fn latency(&self) -> (Latency, Vec<String>) {
        let (mut percentiles, mut lost) = (Vec::new(), Vec::new());
        for (metric, quantile) in Metric::QUANTILES {
            let Some((bucket, seconds)) = self.locate(quantile) else { continue };
            // No ordinary bucket spans more than a doubling. The first and the overflow bucket
            // can, and the latter can even start below the fastest request.
            if bucket.end > bucket.start * 2.001 || bucket.start < self.min * 0.999 {
                lost.push(metric.to_string());
            } else {
                percentiles.push((quantile * 100.0, seconds * 1000.0));
            }
        }
        let mut resolution =
            vec!["fortio's mean is exact, and its percentiles are interpolated in buckets.".into()];
        if !lost.is_empty() {
            resolution.push(format!(
                "Buckets too wide to place {} leave that empty: set -r to about a tenth of the \
                 median, in seconds.",
                list(&lost)
            ));
        } else if let Some((median, _)) = self.locate(0.5) {
            let width = plain((median.end - median.start) * 1000.0);
            resolution.push(format!("A median's bucket is {width} ms wide."));
        }
        let mean = Some(self.sum / self.count * 1000.0);
        (Latency { mean, percentiles, samples: self.count, range: None }, resolution)
    }
}
