//! An `iperf3` test.

use serde::{Deserialize, Serialize};

use super::resolve::{Fault, at_most, fault};
use super::{HttpLoad, Shape};
use crate::quantity::{Bitrate, Bytes, Count, Span};
use crate::record::SLICE;
use crate::report::number::{counted, plain};

const MAX_PAIRS: u64 = 64;
/// iperf3's own limit.
const MAX_STREAMS: u64 = 128;
/// A longer report would not fit in one reply.
const MAX_STREAM_SECONDS: f64 = 30_000.0;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Streams {
    pub transport: Transport,
    pub pairs: usize,
    /// For each pair.
    pub streams: usize,
    /// Bits a second for each stream, as iperf3 takes it.
    pub bitrate: Option<f64>,
    pub duration: Span,
    pub cooldown: Span,
    /// Every ordered pair of nodes is measured in turn, in place of `pairs` at once.
    pub matrix: bool,
    pub client_node: Option<String>,
    pub server_node: Option<String>,
    pub image: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "UPPERCASE")]
pub enum Transport {
    #[default]
    #[serde(alias = "TCP")]
    Tcp,
    #[serde(alias = "UDP")]
    Udp,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Iperf3Entry {
    protocol: Transport,
    pairs: Option<Count>,
    streams: Option<Count>,
    bitrate: Option<Bitrate>,
    warmup: Option<Span>,
    duration: Option<Span>,
    cooldown: Option<Span>,
    matrix: bool,
    client_node: Option<String>,
    server_node: Option<String>,
    image: Option<String>,
}

impl Iperf3Entry {
    pub(super) fn load(&self, local: bool) -> Result<HttpLoad, Fault> {
        let names_a_node = self.client_node.is_some() || self.server_node.is_some();
        if self.matrix && (names_a_node || self.pairs.is_some()) {
            return fault(
                "a matrix has one pair on each link between nodes",
                "remove `pairs` and the nodes; `cluster: node_selector:` narrows it",
            );
        } else if local && (self.matrix || names_a_node) {
            return fault("--local has no nodes", "use a cluster");
        } else if self.protocol == Transport::Udp && self.bitrate.is_none() {
            return fault("UDP has no rate of its own", "add one, such as `bitrate: 1Gbit/s`");
        }
        let streams = Streams {
            transport: self.protocol,
            pairs: at_most(self.pairs.unwrap_or(Count(1)), MAX_PAIRS, "pairs")?,
            streams: at_most(self.streams.unwrap_or(Count(1)), MAX_STREAMS, "streams")?,
            bitrate: self.bitrate.map(|rate| rate.0),
            duration: self.duration.unwrap_or(Span::from_millis(10_000)),
            cooldown: self.cooldown.unwrap_or(Span::from_millis(1000)),
            matrix: self.matrix,
            client_node: self.client_node.clone(),
            server_node: self.server_node.clone(),
            image: self.image.clone(),
        };
        let warmup = self.warmup.unwrap_or(Span::from_millis(2000));
        let (seconds, is_short) = (streams.seconds(warmup), streams.duration.0 < SLICE * 2);
        if is_short || (seconds * streams.streams as u64) as f64 > MAX_STREAM_SECONDS {
            return fault(
                "`duration` is out of range",
                format!(
                    "use at least 1s, and at most {} s over all the streams of a pair",
                    plain(MAX_STREAM_SECONDS)
                ),
            );
        }
        Ok(HttpLoad { shape: Shape::Streams(streams), payload: Bytes(0), warmup })
    }
}

impl Streams {
    /// How long iperf3 runs. It counts in whole seconds.
    pub fn seconds(&self, warmup: Span) -> u64 {
        let time = warmup.0 + self.duration.0 + self.cooldown.0;
        time.as_secs() + u64::from(time.subsec_nanos() > 0)
    }

    pub(super) fn describe(&self) -> String {
        let streams = counted(self.streams, &format!("{} stream", self.transport));
        let rate = self.bitrate.map(|rate| format!(" of {}", Bitrate(rate))).unwrap_or_default();
        match self.pairs {
            _ if self.matrix => format!("{streams}{rate} on each link"),
            1 => format!("{streams}{rate}"),
            pairs => format!("{pairs} pairs, each with {streams}{rate}"),
        }
    }
}
