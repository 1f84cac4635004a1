//! A mesh profile: how to enrol a pod, what the mesh consists of, and which counter proves it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::input::{InputError, parse_yaml};

pub type Labels = BTreeMap<String, String>;

const BUILT_IN: &[(&str, &str)] = &[
    ("linkerd", include_str!("../profiles/linkerd.yaml")),
    ("reference", include_str!("../profiles/reference.yaml")),
    ("none", include_str!("../profiles/none.yaml")),
];

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Profile {
    pub name: String,
    /// The profile has not been run against the real mesh.
    #[serde(default)]
    pub experimental: bool,
    /// This is meshcost's own sidecar, which it deploys itself.
    #[serde(default)]
    pub bundled: bool,
    /// What to tell someone whose cluster lacks the mesh.
    #[serde(default)]
    pub install_hint: Option<String>,
    #[serde(default)]
    pub enrol: Marks,
    #[serde(default)]
    pub opt_out: Marks,
    #[serde(default)]
    pub sidecar: Option<Sidecar>,
    /// A label selector for the control plane's pods, in any namespace.
    #[serde(default)]
    pub control_plane: Option<String>,
    #[serde(default)]
    pub ports: Ports,
    #[serde(default)]
    pub proof: Option<ProofRule>,
}

/// The TCP ports that a network policy must leave open, besides the application's.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Ports {
    pub proxy: Vec<u16>,
    pub control_plane: Vec<u16>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Marks {
    pub namespace_labels: Labels,
    pub namespace_annotations: Labels,
    pub pod_labels: Labels,
    pub pod_annotations: Labels,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sidecar {
    pub container: String,
    /// The pod annotation that holds the proxy's version.
    #[serde(default)]
    pub version_annotation: Option<String>,
    /// Variables that may hold the number of workers; the first that is set counts.
    #[serde(default)]
    pub workers_env: Vec<String>,
}

/// Where a proxy counts the requests that it received.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProofRule {
    pub port: u16,
    pub path: String,
    pub counter: String,
    /// Labels of the application's inbound series. `$port` is its port; `*` is any value but "".
    #[serde(default)]
    pub inbound: Labels,
    /// Further labels of the series that arrived under mutual TLS.
    pub mtls: Labels,
}

impl Profile {
    pub fn parse(file: &str, text: &str) -> Result<Self, InputError> {
        let profile: Self = parse_yaml(file, text)?;
        let fault = match (&profile.sidecar, &profile.proof) {
            (Some(_), Some(proof)) if proof.mtls.is_empty() => "`proof.mtls` names no label",
            (Some(_), None) => "the profile has a `sidecar` but no `proof`",
            (None, Some(_)) => "the profile has a `proof` but no `sidecar`",
            (None, None) if profile.enrol != Marks::default() => {
                "the profile enrols pods but has no `sidecar` or `proof`"
            }
            _ => return Ok(profile),
        };
        Err(InputError::new(file, fault)
            .remedy("a mesh counts only when it is proven; see manifests/profiles/linkerd.yaml"))
    }

    pub fn built_in(name: &str) -> Option<Self> {
        let (_, text) = BUILT_IN.iter().find(|(known, _)| *known == name)?;
        Some(Self::parse(name, text).expect("built-in profiles are valid"))
    }

    pub fn built_in_names() -> Vec<&'static str> {
        BUILT_IN.iter().map(|(name, _)| *name).collect()
    }

    pub fn is_mesh(&self) -> bool {
        self.proof.is_some()
    }
}
