//! Puts the reports of iperf3's pairs on the one grid of slices that the meters use.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::quantity::Span;
use crate::record::{Phase, SLICE, Slice};
use crate::scenario::Streams;

/// The nodes of a client and its server.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pair {
    pub from: String,
    pub to: String,
    /// As the client's iperf3 names itself.
    pub version: String,
}

/// What one pair did in one slice. All but `retransmits` is by the receiver's count.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Flow {
    /// Its place in [`crate::record::PointRecord::pairs`].
    pub pair: usize,
    pub bytes: u64,
    pub retransmits: Option<u64>,
    /// Lost ones too.
    pub packets: Option<u64>,
    /// A late packet takes back a loss that was counted earlier.
    pub lost: Option<i64>,
    pub jitter_ns: Option<u64>,
}

/// One run of an iperf3 client, timed by its own pod from the moment at which all were to start.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Transfer {
    pub began: Duration,
    pub ended: Duration,
    /// Its JSON, with the server's inside.
    pub report: String,
}

#[derive(Deserialize)]
struct Report {
    start: Start,
    intervals: Vec<Entry>,
    server_output_json: Option<Box<Report>>,
}

#[derive(Deserialize)]
struct Start {
    #[serde(default)]
    version: String,
}

#[derive(Deserialize)]
struct Entry {
    sum: Interval,
}

#[derive(Deserialize)]
struct Interval {
    start: f64,
    end: f64,
    bytes: f64,
    retransmits: Option<f64>,
    packets: Option<f64>,
    lost_packets: Option<f64>,
    jitter_ms: Option<f64>,
}

/// One pair's intervals, in seconds from its beginning.
pub struct Timeline {
    pub version: String,
    /// iperf3 does not say how long it took to connect, so its beginning lies between these.
    earliest: f64,
    latest: f64,
    sent: Vec<Entry>,
    received: Vec<Entry>,
}

/// What iperf3 says went wrong. Some versions exit 0 all the same, and some give totals too.
pub fn error(report: &str) -> Option<String> {
    #[derive(Deserialize)]
    struct Failed {
        error: String,
    }
    // 3.12 prints a second document after a failure.
    let first = serde_json::Deserializer::from_str(report).into_iter::<Failed>().next()?;
    Some(first.ok()?.error)
}

fn length(entries: &[Entry]) -> f64 {
    entries.last().map_or(0.0, |entry| entry.sum.end)
}

impl Timeline {
    pub fn read(transfer: &Transfer) -> Result<Self, String> {
        if let Some(error) = error(&transfer.report) {
            return Err(error);
        }
        let report: Report = serde_json::from_str(&transfer.report)
            .map_err(|error| format!("its report cannot be read: {error}"))?;
        let server = report.server_output_json.ok_or("its report lacks the server's")?;
        let earliest = transfer.began.as_secs_f64();
        let timeline = Self {
            version: report.start.version,
            earliest,
            latest: (transfer.ended.as_secs_f64() - length(&report.intervals)).max(earliest),
            sent: report.intervals,
            received: server.intervals,
        };
        if timeline.bytes() == 0 { Err("no data arrived".into()) } else { Ok(timeline) }
    }

    /// All that arrived.
    #[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "a count")]
    pub fn bytes(&self) -> u64 {
        self.received.iter().map(|entry| entry.sum.bytes as u64).sum()
    }

    /// The part of a count that falls in a slice, taking each interval's as even.
    fn within(
        &self,
        entries: &[Entry],
        slice: usize,
        count: fn(&Interval) -> Option<f64>,
    ) -> Option<f64> {
        let until = |slice: usize| {
            let time = slice as f64 * SLICE.as_secs_f64() - self.earliest;
            let part = |Entry { sum }: &Entry| {
                let share = (time - sum.start) / (sum.end - sum.start).max(1e-9);
                Some(count(sum)? * share.clamp(0.0, 1.0))
            };
            // Rounding the running total, and not each slice, loses no rare event.
            entries.iter().map(part).sum::<Option<f64>>().map(f64::round)
        };
        Some(until(slice + 1)? - until(slice)?)
    }

    #[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "counts")]
    fn flow(&self, pair: usize, slice: usize) -> Flow {
        let received = |count| self.within(&self.received, slice, count);
        let middle = (slice as f64 + 0.5) * SLICE.as_secs_f64() - self.earliest;
        let current = self.received.iter().find(|entry| entry.sum.end > middle);
        Flow {
            pair,
            bytes: received(|sum| Some(sum.bytes)).unwrap_or(0.0) as u64,
            retransmits: self.within(&self.sent, slice, |sum| sum.retransmits).map(|n| n as u64),
            packets: received(|sum| sum.packets).map(|packets| packets as u64),
            lost: received(|sum| sum.lost_packets).map(|lost| lost as i64),
            jitter_ns: current.and_then(|entry| entry.sum.jitter_ms).map(|ms| (ms * 1e6) as u64),
        }
    }
}

/// The flows of each slice, up to the last that is measured. A slice is measured only if every
/// pair ran throughout it, past its warm-up and short of its cool-down. The pairs are numbered
/// from `first`.
#[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "small counts")]
pub fn align(
    timelines: &[Timeline],
    first: usize,
    warmup: Span,
    streams: &Streams,
) -> Result<Vec<(Phase, Vec<Flow>)>, String> {
    let slices = |seconds: f64| seconds / SLICE.as_secs_f64();
    let all = |of: fn(&Timeline) -> f64| timelines.iter().map(of);
    let begun = all(|pair| pair.earliest).fold(0.0, f64::max);
    let surely_begun = all(|pair| pair.latest).fold(0.0, f64::max);
    let ends = all(|pair| pair.earliest + length(&pair.sent)).fold(f64::INFINITY, f64::min);
    let counted = all(|pair| pair.earliest + length(&pair.received)).fold(ends, f64::min);
    let from = slices(begun + warmup.0.as_secs_f64()).round().max(slices(surely_begun).ceil());
    let cooled = slices(ends - streams.cooldown.0.as_secs_f64()).round();
    let wanted = slices(streams.duration.0.as_secs_f64()).ceil();
    let to = cooled.min(slices(counted).floor()).min(from + wanted);
    if to <= from {
        return Err("the pairs did not run at the same time for half a second".into());
    }
    let slice = |index: usize| {
        let flows = timelines.iter().enumerate().map(|(n, pair)| pair.flow(first + n, index));
        (if index < from as usize { Phase::Warmup } else { Phase::Measured }, flows.collect())
    };
    let aligned: Vec<(Phase, Vec<Flow>)> = (0..to as usize).map(slice).collect();
    let is_silent = |pair: &usize| aligned[from as usize..].iter().all(|s| s.1[*pair].bytes == 0);
    match (0..timelines.len()).find(is_silent) {
        Some(pair) => Err(format!("no data of pair {} arrived while it was measured", pair + 1)),
        None => Ok(aligned),
    }
}

/// The steps in which every ordered pair of `nodes` is measured, with no node twice in a step.
/// It is a round-robin tournament, played once in each direction.
pub fn tournament(nodes: usize) -> Vec<Vec<(usize, usize)>> {
    let turning = nodes.next_multiple_of(2).saturating_sub(1);
    let round = |round: usize| {
        let others = (1..=turning / 2)
            .map(move |k| ((round + k) % turning, (round + turning - k) % turning));
        let pairs = others.chain((turning < nodes).then_some((round, turning)));
        let (there, back) = pairs.map(|(a, b)| ((a, b), (b, a))).unzip();
        [there, back]
    };
    (0..turning).flat_map(round).filter(|step: &Vec<_>| !step.is_empty()).collect()
}

/// The slices of each step of a matrix, or of the one step of any other test.
pub(crate) fn steps(slices: &[Slice]) -> impl Iterator<Item = &[Slice]> {
    let first_pair = |slice: &Slice| slice.load.flows.first().map(|flow| flow.pair);
    slices.chunk_by(move |a, b| first_pair(a) == first_pair(b))
}
