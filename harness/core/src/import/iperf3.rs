//! The report of `iperf3 --json`.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::repeat::{Fault, Repeat, Traffic, UNEDITED, several};
use crate::metric::Metric;
use crate::record::Imported;
use crate::report::number::plain;

const RESOLUTION: &str = "iperf3 counts every byte; bandwidth is what the receiver got.";
const RETRANSMITS: &str = "Behind a sidecar, retransmits describe only the hop to that proxy.";
const ESTIMATE: &str = "Before 3.11 iperf3 gives only the rate of UDP sent, so bandwidth is an \
                        estimate: that rate less the share of packets lost.";

#[derive(Deserialize)]
pub(super) struct Report {
    start: Start,
    end: End,
}

#[derive(Deserialize)]
struct Start {
    version: String,
    test_start: Settings,
}

#[derive(Deserialize)]
struct Settings {
    protocol: String,
    num_streams: u32,
    #[serde(default)]
    duration: f64,
    #[serde(default)]
    reverse: u8,
    /// For each stream.
    #[serde(default)]
    target_bitrate: f64,
}

#[derive(Deserialize)]
struct End {
    #[serde(default)]
    streams: Vec<IgnoredAny>,
    /// For UDP. Its rate is the sender's, but its loss and jitter are the receiver's.
    sum: Option<Sum>,
    sum_sent: Option<Sum>,
    sum_received: Option<Sum>,
}

#[derive(Deserialize)]
struct Sum {
    bits_per_second: f64,
    retransmits: Option<f64>,
    jitter_ms: Option<f64>,
    lost_percent: Option<f64>,
}

/// An interrupted run has totals as well as an error, so this comes before reading them.
pub(super) fn failure(document: &Value) -> Option<Fault> {
    Some(Fault::failed_run("iperf3", document.get("error")?.as_str()?))
}

pub(super) fn read(Report { start, end }: Report) -> Result<Repeat, Fault> {
    let settings = &start.test_start;
    let traffic = match settings.protocol.as_str() {
        "TCP" => Traffic::Tcp,
        "UDP" => Traffic::Udp,
        other => return Err(Fault::new(format!("{other:?} is not imported"), "use TCP or UDP")),
    };
    if end.streams.len() > settings.num_streams as usize {
        let remedy = "run each direction on its own, the second with --reverse";
        return Err(Fault::new("a --bidir test has two bandwidths", remedy));
    }
    let mut resolution = vec![RESOLUTION.to_owned()];
    let (received, bits_per_second) = match (&end.sum_received, &end.sum) {
        (Some(received), _) => (received, received.bits_per_second),
        (None, Some(sum @ Sum { lost_percent: Some(lost), .. })) => {
            if settings.reverse != 0 {
                return Err(Fault::new(
                    "before 3.11, iperf3 does not say whose rate a reversed UDP test gives",
                    "run it without --reverse, or with a later iperf3",
                ));
            }
            resolution.push(ESTIMATE.into());
            (sum, sum.bits_per_second * (1.0 - lost / 100.0))
        }
        _ => return Err(Fault::new("iperf3's report has no totals", UNEDITED)),
    };
    if bits_per_second <= 0.0 {
        let remedy = "import the client's report, and check that the server could be reached";
        return Err(Fault::new("iperf3 reports that no data was received", remedy));
    }
    let retransmits = end.sum_sent.as_ref().and_then(|sent| sent.retransmits);
    resolution.extend(retransmits.map(|_| RETRANSMITS.to_owned()));
    let figures = [
        (Metric::Bandwidth, Some(bits_per_second / 1e6)),
        (Metric::Loss, received.lost_percent),
        (Metric::Jitter, received.jitter_ms),
        (Metric::Retransmits, retransmits),
    ];
    let metrics: BTreeMap<_, _> =
        figures.into_iter().filter_map(|(metric, value)| Some((metric, value?))).collect();
    let record = Imported {
        tool: start.version,
        load: Some(settings.describe(traffic)),
        metrics,
        resolution,
        ..Imported::default()
    };
    Ok(Repeat { traffic: Some(traffic), record })
}

impl Settings {
    /// `2 TCP streams of 50 Mbit/s for 10 s`.
    fn describe(&self, traffic: Traffic) -> String {
        let parts = [
            Some(several(self.num_streams.into(), &traffic.to_string())),
            (self.target_bitrate > 0.0)
                .then(|| format!("of {} Mbit/s", plain(self.target_bitrate / 1e6))),
            (self.reverse != 0).then(|| "from the server".to_owned()),
            (self.duration > 0.0).then(|| format!("for {} s", plain(self.duration))),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }
}
