//! A scenario with every default filled in and every profile read. Result folders hold this form.

mod cluster;
mod file;
mod load;
mod points;
mod resolve;

use std::str::FromStr;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

pub use self::cluster::{ClusterSettings, METER, Resources, Toleration};
pub use self::load::{HttpLoad, Point, Shape};
pub use self::resolve::{Context, MAX_ROUNDS, parse};
use crate::budget::Budget;
use crate::profile::{Labels, Profile};
use crate::quantity::{Bytes, Cpu, Span, from_scalar};

pub const BASELINE: &str = "baseline";

/// The commented scenario that `meshcost init` writes.
pub const TEMPLATE: &str = include_str!("../../scenarios/template.yaml");

pub const BUILT_IN: &[(&str, &str)] = &[
    ("quick", include_str!("../../scenarios/quick.yaml")),
    ("to-mesh-or-not", include_str!("../../scenarios/to-mesh-or-not.yaml")),
    ("sweep", include_str!("../../scenarios/sweep.yaml")),
    ("calibrate", include_str!("../../scenarios/calibrate.yaml")),
    ("ci", include_str!("../../scenarios/ci.yaml")),
];

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Scenario {
    pub name: String,
    pub rounds: usize,
    /// The baseline comes first.
    pub arms: Vec<Arm>,
    pub workload: Workload,
    pub client: Client,
    pub placement: Placement,
    pub cluster: ClusterSettings,
    pub tests: Vec<Test>,
    #[serde(default)]
    pub budget: Vec<Budget>,
}

/// One way to deploy the workload.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Arm {
    pub name: String,
    /// The baseline has none.
    pub profile: Option<Profile>,
    pub annotations: Labels,
    pub add: KnownCost,
}

impl Arm {
    /// An arm with no profile.
    pub fn plain(name: &str) -> Self {
        Self {
            name: name.into(),
            profile: None,
            annotations: Labels::new(),
            add: KnownCost::default(),
        }
    }

    /// The profile, if it puts a mesh in the path.
    pub fn mesh(&self) -> Option<&Profile> {
        self.profile.as_ref().filter(|profile| profile.is_mesh())
    }

    pub fn is_second_baseline(&self) -> bool {
        self.profile.is_some() && self.mesh().is_none()
    }
}

/// Costs that the reference sidecar adds on purpose, once on each request's path.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct KnownCost {
    pub delay: Span,
    pub cpu: Cpu,
    pub memory: Bytes,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Workload {
    pub backend_version: Version,
    pub backend_delay: Span,
    pub backend_replicas: usize,
    pub bff_replicas: usize,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, strum::Display)]
pub enum Version {
    #[default]
    #[serde(rename = "1.0")]
    #[strum(serialize = "1.0")]
    One,
    #[serde(rename = "2.0")]
    #[strum(serialize = "2.0")]
    Two,
}

impl FromStr for Version {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text {
            "1" | "1.0" => Ok(Self::One),
            "2" | "2.0" => Ok(Self::Two),
            _ => Err(format!("the backend has no version `{text}`; use 1.0 or 2.0")),
        }
    }
}

impl<'de> Deserialize<'de> for Version {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        from_scalar(deserializer)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Client {
    #[default]
    Unmeshed,
    Meshed,
}

#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Placement {
    #[default]
    CrossNode,
    SameNode,
    CrossZone,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Test {
    pub name: String,
    /// How long usage is read before any load.
    pub idle: Span,
    /// More than one makes a sweep, which runs in this order on the same pods.
    pub points: Vec<Point>,
}

impl Test {
    /// The time that one trial spends measuring, where that is known beforehand.
    pub fn planned_time(&self) -> Duration {
        self.idle.0 + self.points.iter().map(|point| point.http.planned_time()).sum::<Duration>()
    }
}
