//! A `capacity` test.

use serde::{Deserialize, Serialize};

use super::points::{MAX_CONNECTIONS, MAX_PAYLOAD, MAX_RATE};
use super::resolve::{Fault, at_most, fault};
use super::{HttpLoad, Protocol, Shape};
use crate::quantity::{Bytes, Count, Percent, Rate, Span};
use crate::record::{REQUEST_TIMEOUT, SLICE};
use crate::report::number::plain;

/// What an arm must keep to, and the rates among which its highest is sought.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Search {
    pub p99: Span,
    pub errors_pct: f64,
    pub min_rate: f64,
    pub max_rate: f64,
    pub connections: usize,
    pub max_connections: usize,
    /// Of each step.
    pub duration: Span,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CapacityEntry {
    p99: Span,
    errors: Option<Percent>,
    min_rate: Option<Rate>,
    max_rate: Option<Rate>,
    connections: Option<Count>,
    max_connections: Option<Count>,
    payload: Option<Bytes>,
    warmup: Option<Span>,
    duration: Option<Span>,
    #[serde(default)]
    pub protocol: Protocol,
    pub keepalive: Option<bool>,
}

impl CapacityEntry {
    pub(super) fn load(&self, default_payload: Bytes) -> Result<HttpLoad, Fault> {
        let limited = |count| at_most(count, MAX_CONNECTIONS, "connections");
        let most = self.max_connections.or(self.connections.max(Some(Count(1024))));
        let most = most.expect("there is a default");
        let search = Search {
            p99: self.p99,
            errors_pct: self.errors.map_or(1.0, |errors| errors.0),
            min_rate: self.min_rate.map_or(100.0, |rate| rate.0),
            max_rate: self.max_rate.map_or(100_000.0, |rate| rate.0),
            connections: limited(self.connections.unwrap_or(most.min(Count(16))))?,
            max_connections: limited(most)?,
            duration: self.duration.unwrap_or(Span::from_millis(3000)),
        };
        let payload = self.payload.unwrap_or(default_payload);
        if search.p99.0.is_zero() || search.p99.0 >= REQUEST_TIMEOUT {
            fault("`p99` is out of range", "use more than 0 and less than 10s")
        } else if search.min_rate < 1.0
            || search.min_rate >= search.max_rate
            || search.max_rate > MAX_RATE
        {
            fault("the rates are out of range", format!("use 1 ≤ min_rate < max_rate ≤ {MAX_RATE}"))
        } else if search.connections > search.max_connections {
            fault("`connections` is above `max_connections`", "raise `max_connections`")
        } else if search.duration.0 < SLICE * 2 {
            fault("`duration` is too short to judge a rate", "use at least 1s")
        } else if payload > MAX_PAYLOAD {
            fault("the payload is more than the limit", format!("use at most {MAX_PAYLOAD}"))
        } else {
            let warmup = self.warmup.unwrap_or(Span::from_millis(1000));
            Ok(HttpLoad { shape: Shape::Capacity(search), payload, warmup })
        }
    }
}

impl Search {
    /// The load of one step.
    pub fn at(&self, rate: f64) -> Shape {
        let Self { connections, max_connections, duration, .. } = *self;
        Shape::Rate { rate, connections, max_connections, duration }
    }

    pub(super) fn describe(&self) -> String {
        let errors = plain(self.errors_pct);
        format!("the highest rate with a p99 within {} and errors within {errors}%", self.p99)
    }
}
