//! The load of one point of a test.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Search, Streams};
use crate::quantity::{Bytes, Span};
use crate::record::slices_in;
use crate::report::number::plain;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Point {
    /// The test's name, followed by whatever is swept besides the rate: `steady/payload=16Ki`.
    pub series: String,
    /// Whatever the kind of test; result folders know the load by this name.
    pub http: HttpLoad,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct HttpLoad {
    pub shape: Shape,
    pub payload: Bytes,
    pub warmup: Span,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shape {
    /// Open loop. `connections` are used in turn; more are opened only while all are busy.
    Rate { rate: f64, connections: usize, max_connections: usize, duration: Span },
    /// Closed loop, as in Locust: `duration` includes the ramp.
    Users { users: usize, spawn_rate: f64, think: Span, duration: Span },
    /// Closed loop, as in `ab -k`.
    Requests { connections: usize, requests: u64 },
    /// A search, each step of which is a `Rate`.
    Capacity(Search),
    /// iperf3.
    Streams(Streams),
    /// Another tool's load, which cannot be run. `repeats` has a count for each arm.
    Imported { description: String, rate: Option<f64>, repeats: Vec<usize> },
}

impl HttpLoad {
    pub fn rate(&self) -> Option<f64> {
        match self.shape {
            Shape::Rate { rate, .. } => Some(rate),
            Shape::Imported { rate, .. } => rate,
            _ => None,
        }
    }

    pub fn is_imported(&self) -> bool {
        matches!(self.shape, Shape::Imported { .. })
    }

    pub fn streams(&self) -> Option<&Streams> {
        match &self.shape {
            Shape::Streams(streams) => Some(streams),
            _ => None,
        }
    }

    /// The load of so many clients that each send this one.
    pub(super) fn times(&self, clients: usize) -> Self {
        self.scaled(|count| count * clients, |rate| rate * clients as f64)
    }

    /// What each of so many clients sends.
    #[must_use]
    pub fn share(&self, clients: usize) -> Self {
        self.scaled(|count| count / clients, |rate| rate / clients as f64)
    }

    fn scaled(&self, count: impl Fn(usize) -> usize, pace: impl Fn(f64) -> f64) -> Self {
        let mut load = self.clone();
        match &mut load.shape {
            Shape::Rate { rate, connections, max_connections, .. } => {
                *rate = pace(*rate);
                (*connections, *max_connections) = (count(*connections), count(*max_connections));
            }
            Shape::Users { users, spawn_rate, .. } => {
                (*users, *spawn_rate) = (count(*users), pace(*spawn_rate));
            }
            Shape::Requests { connections, requests } => {
                *connections = count(*connections);
                *requests = usize::try_from(*requests).map_or(*requests, |n| count(n) as u64);
            }
            Shape::Capacity(Search {
                min_rate, max_rate, connections, max_connections, ..
            }) => {
                (*min_rate, *max_rate) = (pace(*min_rate), pace(*max_rate));
                (*connections, *max_connections) = (count(*connections), count(*max_connections));
            }
            Shape::Streams(_) | Shape::Imported { .. } => {}
        }
        load
    }

    pub(super) fn ramp(&self) -> Duration {
        match self.shape {
            Shape::Users { users, spawn_rate, .. } => {
                Duration::try_from_secs_f64(users as f64 / spawn_rate).unwrap_or(Duration::MAX)
            }
            _ => Duration::ZERO,
        }
    }

    /// The slices at the start that are left out of the figures: the ramp and the warm-up.
    pub fn warmup_slices(&self) -> usize {
        slices_in(self.ramp() + self.warmup.0)
    }

    /// The quiet slices that a timed test wants.
    pub fn wanted_slices(&self) -> Option<usize> {
        match self.shape {
            Shape::Rate { duration, .. } | Shape::Users { duration, .. } => {
                Some(slices_in(duration.0.saturating_sub(self.ramp())))
            }
            Shape::Streams(Streams { duration, matrix: false, .. }) => Some(slices_in(duration.0)),
            _ => None,
        }
    }

    pub(super) fn planned_time(&self) -> Duration {
        match self.shape {
            Shape::Rate { duration, .. } | Shape::Users { duration, .. } => {
                self.warmup.0 + duration.0
            }
            Shape::Streams(ref streams) => Duration::from_secs(streams.seconds(self.warmup)),
            Shape::Capacity(Search { duration, .. }) => self.warmup.0 + duration.0,
            Shape::Requests { .. } | Shape::Imported { .. } => self.warmup.0,
        }
    }

    /// The load in a few words: `1,000 requests/s`.
    pub fn describe(&self) -> String {
        match self.shape {
            Shape::Rate { rate, .. } => format!("{} requests/s", plain(rate)),
            Shape::Users { users, .. } => format!("{} closed-loop users", plain(users as f64)),
            Shape::Requests { connections, requests } => format!(
                "{} closed-loop requests on {} connections",
                plain(requests as f64),
                plain(connections as f64)
            ),
            Shape::Capacity(ref search) => search.describe(),
            Shape::Streams(ref streams) => streams.describe(),
            Shape::Imported { ref description, .. } => description.clone(),
        }
    }
}
