//! What `ab` prints.

use super::repeat::{Fault, Latency, Repeat, Requests, commonest, several};
use super::text::{after, listed, number, optional, required};
use crate::record::Imported;

const RESOLUTION: &str = "ab rounds percentiles to 1 ms. Its mean is worked out from the rate, \
                          and so includes ab's own time between requests.";
const LENGTHS: &str = "Replies that only differed in length from the first count as successful, \
                       although ab lists them as failed.";

pub(super) fn recognises(text: &str) -> bool {
    let openings = ["This is ApacheBench", "Concurrency Level:", "apr_"];
    openings.iter().any(|opening| after(text, opening).next().is_some())
}

pub(super) fn read(text: &str) -> Result<Repeat, Fault> {
    let reports = after(text, "Complete requests:").count();
    if reports > 1 || after(text, "This is ApacheBench").count() > 1 {
        return Err(Fault::several_runs());
    } else if reports == 0 {
        return Err(Fault::failed_run("ab", own_error(text)));
    }
    let complete = required(text, "Complete requests:")?;
    let connections = several(required(text, "Concurrency Level:")?, "connection");
    let kept = if optional(text, "Keep-Alive requests:")?.is_some() { "with" } else { "without" };
    let failures = Failures::read(text, complete)?;
    let failed = (failures.status + failures.broken).min(complete);
    let mut resolution = vec![RESOLUTION.to_owned()];
    resolution.extend(failures.lengths_vary.then(|| LENGTHS.to_owned()));
    let causes = [("non-2xx responses", failures.status), ("no reply", failures.broken)];
    Requests {
        ok: complete - failed,
        failed,
        seconds: complete / required(text, "Requests per second:")?,
        latency: Latency {
            mean: Some(required(text, "Time per request:")?),
            percentiles: text.lines().filter_map(percentile).collect(),
            samples: complete,
            range: None,
        },
        record: Imported {
            tool: "ab".into(),
            load: Some(format!("{connections} {kept} keep-alive")),
            commonest_error: commonest(causes),
            latency_includes_failures: true,
            resolution,
            ..Imported::default()
        },
    }
    .finish()
}

/// ab's "Failed requests" leaves out error statuses, and takes in any reply whose length differs
/// from the first. So it is taken apart here.
struct Failures {
    status: f64,
    broken: f64,
    lengths_vary: bool,
}

impl Failures {
    fn read(text: &str, complete: f64) -> Result<Self, Fault> {
        let status = optional(text, "Non-2xx responses:")?.unwrap_or(0.0);
        let details = text.lines().find(|line| line.contains("(Connect:")).unwrap_or_default();
        let length = listed(details, "Length");
        let socket = (required(text, "Failed requests:")? - length).max(0.0);
        let same = |a: f64, b: f64| (a - b).abs() < 0.5;
        // The first reply may itself have been an error, which makes every good one differ.
        let explained = length == 0.0 || same(length, status) || same(length, complete - status);
        // A dropped connection shows only as a reply with no bytes.
        let first = after(text, "Document Length:").next().and_then(|rest| rest.split(' ').next());
        let bodies = required(text, "HTML transferred:")?;
        let others_empty =
            first.and_then(number).is_some_and(|first| same(bodies, first * (complete - length)));
        let broken = if required(text, "Total transferred:")? == 0.0 {
            complete
        } else if others_empty && !explained {
            socket.max(length - status)
        } else {
            socket
        };
        Ok(Self { status, broken, lengths_vary: !explained && !others_empty })
    }
}

/// A line such as `  99%     19`.
fn percentile(line: &str) -> Option<(f64, f64)> {
    let mut words = line.split_whitespace();
    Some((number(words.next()?.strip_suffix('%')?)?, number(words.next()?)?))
}

fn own_error(text: &str) -> &str {
    let marks = ["apr_", "Test aborted", "SSL ", "socket: ", "ab: "];
    let from_mark = |mark: &&str| text[text.find(mark)?..].lines().next();
    marks.iter().find_map(from_mark).unwrap_or("it stopped before it printed its results")
}
