//! k6's summary as JSON, from `--summary-export` or from `handleSummary`. Its times are in ms.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::repeat::{Fault, Latency, Repeat, Requests, several};
use super::text::number;
use crate::record::Imported;

const SUCCESSFUL: &str = "http_req_duration{expected_response:true}";
const RESOLUTION: &str =
    "k6 keeps every sample, and rounds nothing; its latency leaves out the time to connect.";

#[derive(Deserialize)]
pub(super) struct Report {
    metrics: BTreeMap<String, Value>,
}

pub(super) fn read(Report { metrics }: Report) -> Result<Repeat, Fault> {
    // `handleSummary` has the figures one level further down.
    let values = |metric: &str| metrics.get(metric).map(|m| m.get("values").unwrap_or(m));
    let figure = |metric: &str, name: &str| values(metric)?.get(name)?.as_f64();
    let (count, rate) = (figure("http_reqs", "count").zip(figure("http_reqs", "rate")))
        .ok_or_else(|| Fault::failed_run("k6", "it made no HTTP request"))?;
    // This metric is true of a failure, so its "passes" are the failed requests.
    let failed = figure("http_req_failed", "passes").ok_or_else(|| {
        Fault::new(
            "k6's summary has no `http_req_failed`, so failures cannot be told from successes",
            "use k6 0.31 or later, and do not turn its response callback off",
        )
    })?;
    let ok = count - failed;
    let only_successes = metrics.contains_key(SUCCESSFUL);
    let trend = if only_successes { SUCCESSFUL } else { "http_req_duration" };
    let percentile = |(name, value): (&String, &Value)| {
        let rank = match name.as_str() {
            "med" => 50.0,
            name => number(name.strip_prefix("p(")?.strip_suffix(')')?)?,
        };
        Some((rank, value.as_f64()?))
    };
    let statistics = values(trend).and_then(Value::as_object).into_iter().flatten();
    Requests {
        ok,
        failed,
        seconds: count / rate,
        latency: Latency {
            mean: figure(trend, "avg"),
            percentiles: statistics.filter_map(percentile).collect(),
            samples: if only_successes { ok } else { count },
            range: figure(trend, "min").zip(figure(trend, "max")),
        },
        record: Imported {
            tool: "k6".into(),
            load: figure("vus_max", "max").map(|users| several(users, "user")),
            latency_includes_failures: !only_successes,
            resolution: vec![RESOLUTION.into()],
            ..Imported::default()
        },
    }
    .finish()
}
