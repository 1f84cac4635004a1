//! The load of one point of a test.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::quantity::{Bytes, Span};
use crate::record::slices_in;
use crate::report::number::plain;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Point {
    /// The test's name, followed by whatever is swept besides the rate: `steady/payload=16Ki`.
    pub series: String,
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
            Shape::Requests { .. } | Shape::Imported { .. } => None,
        }
    }

    pub(super) fn planned_time(&self) -> Duration {
        match self.shape {
            Shape::Rate { duration, .. } | Shape::Users { duration, .. } => {
                self.warmup.0 + duration.0
            }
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
            Shape::Imported { ref description, .. } => description.clone(),
        }
    }
}
