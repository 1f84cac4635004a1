//! What wrk and wrk2 print.

use super::repeat::{Fault, Latency, Repeat, Requests, commonest, several};
use super::text::{after, listed, missing, number, optional, required};
use crate::quantity::Span;
use crate::record::Imported;

const STALLS: &str = "wrk2's time-outs count stalled connections, not requests, and are left out \
                      of the errors.";

pub(super) fn recognises(text: &str) -> bool {
    starts(text) > 0 || after(text, "Thread Stats").next().is_some() || own_error(text).is_some()
}

pub(super) fn read(text: &str) -> Result<Repeat, Fault> {
    // Only wrk2 calibrates; before it has, it prints its rate as not a number.
    let is_wrk2 = ["HdrHistogram", "Thread calibration", "nan "].iter().any(|m| text.contains(m));
    let tool = if is_wrk2 { "wrk2" } else { "wrk" };
    if starts(text) > 1 || after(text, "Requests/sec:").count() > 1 {
        return Err(Fault::several_runs());
    }
    if let Some(error) = own_error(text) {
        return Err(Fault::failed_run(tool, error));
    }
    let complete = before(text, " requests in ").ok_or_else(|| missing("N requests in T"))?;
    let status = optional(text, "Non-2xx or 3xx responses:")?.unwrap_or(0.0);
    let socket = after(text, "Socket errors:").next().unwrap_or_default();
    let broken = listed(socket, "connect") + listed(socket, "read") + listed(socket, "write");
    // wrk counts a reply that came too late both as complete and as a time-out.
    let timeouts = listed(socket, "timeout");
    let late = if is_wrk2 { 0.0 } else { timeouts };
    let ok = (complete - status - late).max(0.0);

    let mut resolution = vec![format!(
        "{tool} prints latency to two decimals of its unit: 0.01 ms from 1 ms, and 10 ms from 1 s."
    )];
    resolution.extend((is_wrk2 && timeouts > 0.0).then(|| STALLS.to_owned()));
    let socket_errors = format!("socket errors ({socket})");
    let causes = [("non-2xx or 3xx responses", status), (socket_errors.as_str(), broken + late)];
    Requests {
        ok,
        failed: complete - ok + broken,
        seconds: complete / required(text, "Requests/sec:")?,
        latency: latency(text, complete),
        record: Imported {
            tool: tool.into(),
            load: before(text, " connections").map(|count| several(count, "connection")),
            commonest_error: commonest(causes),
            latency_includes_failures: true,
            resolution,
            ..Imported::default()
        },
    }
    .finish()
}

fn starts(text: &str) -> usize {
    after(text, "Running ").filter(|rest| rest.contains(" test @ ")).count()
}

fn own_error(text: &str) -> Option<&str> {
    let openings = ["unable to connect to ", "unable to resolve ", "unable to create thread"];
    text.lines().find(|line| openings.iter().any(|opening| line.starts_with(opening)))
}

/// The number just before `words`.
fn before(text: &str, words: &str) -> Option<f64> {
    text.lines().find_map(|line| number(line.split_once(words)?.0.split_whitespace().last()?))
}

fn millis(word: &str) -> Option<f64> {
    word.parse().ok().map(|Span(time)| time.as_nanos() as f64 / 1e6)
}

fn latency(text: &str, complete: f64) -> Latency {
    // wrk2 can add a second distribution, which hides the delays that it exists to show.
    let text = text.split("Uncorrected Latency").next().unwrap_or(text);
    let summary = after(text, "Latency").next().unwrap_or_default();
    let summary = |column| summary.split_whitespace().nth(column).and_then(millis);
    let percentile = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [rank, time] => Some((number(rank.strip_suffix('%')?)?, millis(time)?)),
        // Only wrk2's detailed spectrum has this one.
        [time, "0.950000", _, _] => Some((95.0, number(time)?)),
        _ => None,
    };
    // wrk2 drops the samples of its first ten seconds.
    let kept = after(text, "#[Max").find_map(|rest| rest.split_whitespace().last());
    Latency {
        mean: summary(0),
        percentiles: text.lines().filter_map(percentile).collect(),
        samples: kept.and_then(|count| number(count.trim_end_matches(']'))).unwrap_or(complete),
        range: summary(2).map(|slowest| (0.0, slowest)),
    }
}
