//! A scenario with every default filled in and every profile read. Result folders hold this form.

mod capacity;
mod cluster;
mod file;
mod load;
mod points;
mod prometheus;
mod resolve;
mod streams;
mod test;
mod traffic;
mod workload;

use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

pub use self::capacity::Search;
pub use self::cluster::{ClusterSettings, METER, Resources, Toleration};
pub use self::file::TextOr;
pub use self::load::{HttpLoad, Point, Shape};
pub use self::prometheus::{Prometheus, Query, Source};
pub use self::resolve::{Context, MAX_ROUNDS, parse, parse_alone};
pub use self::streams::{Streams, Transport};
pub use self::test::Test;
pub use self::traffic::{Binary, Credential, Ingress, Origin, Protocol, Request, Traffic, Via};
pub use self::workload::{ClusterScoped, FixedNamespace, OwnWorkload, Workload};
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
    ("bandwidth", include_str!("../../scenarios/bandwidth.yaml")),
    ("parallel-bandwidth", include_str!("../../scenarios/parallel-bandwidth.yaml")),
    ("node-matrix", include_str!("../../scenarios/node-matrix.yaml")),
    ("ab", include_str!("../../scenarios/ab.yaml")),
    ("grpc", include_str!("../../scenarios/grpc.yaml")),
    ("capacity", include_str!("../../scenarios/capacity.yaml")),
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
    #[serde(default)]
    pub prometheus: Option<Prometheus>,
}

/// One way to deploy the workload.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Arm {
    pub name: String,
    /// The baseline has none.
    pub profile: Option<Profile>,
    pub annotations: Labels,
    pub add: KnownCost,
    /// A kubeconfig context of its own, in place of the run's.
    #[serde(default)]
    pub context: Option<String>,
}

impl Arm {
    /// An arm with no profile.
    pub fn plain(name: &str) -> Self {
        Self {
            name: name.into(),
            profile: None,
            annotations: Labels::new(),
            add: KnownCost::default(),
            context: None,
        }
    }

    /// The profile, if it puts a mesh in the path.
    pub fn mesh(&self) -> Option<&Profile> {
        self.profile.as_ref().filter(|profile| profile.is_mesh())
    }

    pub fn is_second_baseline(&self) -> bool {
        self.profile.is_some() && self.mesh().is_none() && self.context.is_none()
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
