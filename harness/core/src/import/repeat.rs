//! What every reader makes of a file, and the rules that all load generators' figures share.

use std::collections::BTreeMap;

use crate::input::InputError;
use crate::metric::Metric;
use crate::record::Imported;
use crate::report::number::{plain, rounded};

pub(super) const UNEDITED: &str = "import the file as the tool wrote it";
const RUN_AGAIN: &str = "fix that and run the tool again, or leave this file out";

/// As in meshcost's own tests, a percentile needs this many samples beyond it.
const SAMPLES_BEYOND: f64 = 10.0;

/// One run of a tool.
pub(super) struct Repeat {
    /// None if the figures could belong to any kind.
    pub traffic: Option<Traffic>,
    pub record: Imported,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
pub(super) enum Traffic {
    #[strum(serialize = "HTTP requests")]
    Requests,
    #[strum(serialize = "TCP stream")]
    Tcp,
    #[strum(serialize = "UDP stream")]
    Udp,
}

impl Traffic {
    pub fn test_name(self) -> &'static str {
        match self {
            Self::Requests => "http",
            Self::Tcp => "tcp",
            Self::Udp => "udp",
        }
    }
}

/// What is wrong with a file, yet to be given the file's name.
#[derive(Debug)]
pub(super) struct Fault {
    line: Option<u64>,
    cause: String,
    remedy: String,
}

impl Fault {
    pub fn new(cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { line: None, cause: cause.into(), remedy: remedy.into() }
    }

    /// The file records a run that failed, with the tool's own words for why.
    pub fn failed_run(tool: &str, error: &str) -> Self {
        Self::new(format!("{tool} failed: {}", error.replace(char::is_control, " ")), RUN_AGAIN)
    }

    pub fn several_runs() -> Self {
        Self::new("the file holds more than one run", "give each run a file of its own")
    }

    pub fn on_line(self, line: u64) -> Self {
        Self { line: Some(line), ..self }
    }

    pub fn in_file(self, file: &str) -> InputError {
        let place = self.line.map_or_else(|| file.to_owned(), |line| format!("{file}:{line}"));
        InputError::new(place, self.cause).remedy(self.remedy)
    }
}

/// A load generator's summary.
#[derive(Default)]
pub(super) struct Requests {
    pub ok: f64,
    pub failed: f64,
    pub seconds: f64,
    pub latency: Latency,
    /// The tool's account of itself; the metrics are filled in from the fields above.
    pub record: Imported,
}

/// In milliseconds.
#[derive(Default)]
pub(super) struct Latency {
    pub mean: Option<f64>,
    /// Each with its rank in percent.
    pub percentiles: Vec<(f64, f64)>,
    pub samples: f64,
    /// The fastest and the slowest, widened by whatever the tool rounds away.
    pub range: Option<(f64, f64)>,
}

impl Latency {
    pub fn metrics(&self) -> Result<BTreeMap<Metric, f64>, Fault> {
        let mut metrics: BTreeMap<_, _> =
            self.mean.map(|mean| (Metric::LatencyMean, mean)).into_iter().collect();
        for (metric, quantile) in Metric::QUANTILES {
            let enough = self.samples * (1.0 - quantile) > SAMPLES_BEYOND - 1e-6;
            let wanted = |(rank, _): &&(f64, f64)| (rank - quantile * 100.0).abs() < 1e-6;
            let found = self.percentiles.iter().find(wanted).filter(|_| enough);
            metrics.extend(found.map(|(_, value)| (metric, *value)));
        }
        let Some((least, most)) = self.range else { return Ok(metrics) };
        match metrics.iter().find(|(_, value)| !(least * 0.99..=most * 1.01).contains(*value)) {
            Some((metric, value)) => Err(Fault::new(
                format!(
                    "{metric} is {} ms, outside the file's own minimum and maximum",
                    rounded(*value)
                ),
                UNEDITED,
            )),
            None => Ok(metrics),
        }
    }
}

impl Requests {
    /// Refuses a run in which nothing succeeded. Only successes count as throughput.
    pub fn finish(self) -> Result<Repeat, Fault> {
        let Self { ok, failed, seconds, latency, mut record } = self;
        if ok <= 0.0 {
            let error = match &record.commonest_error {
                _ if failed <= 0.0 => "no request was completed".to_owned(),
                Some(error) => format!("none of {} requests succeeded: {error}", plain(failed)),
                None => format!("none of {} requests succeeded", plain(failed)),
            };
            return Err(Fault::failed_run(&record.tool, &error));
        }
        record.metrics = latency.metrics()?;
        record.metrics.insert(Metric::Errors, failed / (ok + failed) * 100.0);
        if seconds > 0.0 && seconds.is_finite() {
            record.metrics.insert(Metric::Throughput, ok / seconds);
            record.metrics.insert(Metric::RequestRate, (ok + failed) / seconds);
        }
        Ok(Repeat { traffic: Some(Traffic::Requests), record })
    }
}

/// The cause with the highest count above zero.
pub(super) fn commonest<T: Into<String>>(
    causes: impl IntoIterator<Item = (T, f64)>,
) -> Option<String> {
    let causes = causes.into_iter().filter(|(_, count)| *count > 0.0);
    causes.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(cause, _)| cause.into())
}

pub(super) fn is_2xx(status: &str) -> bool {
    status.parse().is_ok_and(|status: u16| (200..300).contains(&status))
}

/// `1 connection`, `32 connections`.
pub(super) fn several(count: f64, noun: &str) -> String {
    format!("{} {noun}{}", plain(count), if count > 1.0 { "s" } else { "" })
}
