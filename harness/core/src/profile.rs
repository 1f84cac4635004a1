//! A mesh profile: how to enrol a pod, what the mesh consists of, and which counters prove it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::input::{InputError, parse_yaml};
use crate::quantity::Span;
use crate::scenario::Transport;

pub type Labels = BTreeMap<String, String>;

const BUILT_IN: &[(&str, &str)] = &[
    ("linkerd", include_str!("../profiles/linkerd.yaml")),
    ("istio", include_str!("../profiles/istio.yaml")),
    ("istio-ambient", include_str!("../profiles/istio-ambient.yaml")),
    ("istio-waypoint", include_str!("../profiles/istio-waypoint.yaml")),
    ("consul", include_str!("../profiles/consul.yaml")),
    ("kuma", include_str!("../profiles/kuma.yaml")),
    ("cilium", include_str!("../profiles/cilium.yaml")),
    ("reference", include_str!("../profiles/reference.yaml")),
    ("none", include_str!("../profiles/none.yaml")),
];

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(clippy::struct_excessive_bools, reason = "they are the file's keys")]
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
    /// `$workload` in a pod's marks is the name of what it is a replica of.
    #[serde(default)]
    pub enrol: Marks,
    #[serde(default)]
    pub opt_out: Marks,
    /// The annotations that the mesh itself puts on a pod that it has taken in.
    #[serde(default)]
    pub enrolled: Labels,
    /// Made in the arm's namespace.
    #[serde(default)]
    pub objects: Vec<serde_json::Value>,
    #[serde(default)]
    pub sidecar: Option<Sidecar>,
    #[serde(default)]
    pub shared_proxies: Vec<SharedProxy>,
    /// A label selector for the control plane's pods, in any namespace.
    #[serde(default)]
    pub control_plane: Option<String>,
    #[serde(default)]
    pub ports: Ports,
    #[serde(default)]
    pub carries_udp: bool,
    /// It encrypts nothing, so no hop is asked for mTLS.
    #[serde(default)]
    pub plaintext: bool,
    /// Only a meshed client can reach a meshed pod.
    #[serde(default)]
    pub refuses_plaintext: bool,
    /// A pod that only calls others needs a Service too.
    #[serde(default)]
    pub needs_services: bool,
    /// Counts requests.
    #[serde(default)]
    pub proof: Option<ProofRule>,
    /// Counts the bytes that clients sent.
    #[serde(default)]
    pub tcp_proof: Option<ProofRule>,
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

/// A proxy on the timed path that has pods of its own.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SharedProxy {
    pub name: String,
    pub selector: String,
    pub per: Reach,
    /// Variables that may hold the number of workers; the first that is set counts.
    #[serde(default)]
    pub workers_env: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Reach {
    Node,
    Namespace,
}

/// Where a proxy counts what it received.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProofRule {
    /// One of the shared proxies; the sidecar if absent.
    #[serde(default)]
    pub proxy: Option<String>,
    pub port: u16,
    pub path: String,
    pub counter: String,
    /// Labels of the application's inbound series. A final `*` is any text but "", and `$port`,
    /// `$namespace`, `$workload` and `$pod` are the application's.
    #[serde(default)]
    pub inbound: Labels,
    /// Further labels of the series that arrived under mutual TLS.
    #[serde(default)]
    pub mtls: Labels,
    /// For a proxy that has no such labels: a counter of its mTLS handshakes.
    #[serde(default)]
    pub handshakes: Option<String>,
    /// Labels of the series that the application sent under mutual TLS.
    #[serde(default)]
    pub outbound: Labels,
    /// How long the counter may trail the traffic.
    #[serde(default)]
    pub lag: Span,
}

impl Profile {
    pub fn parse(file: &str, text: &str) -> Result<Self, InputError> {
        let profile: Self = parse_yaml(file, text)?;
        match profile.fault() {
            None => Ok(profile),
            Some(fault) => Err(InputError::new(file, fault)
                .remedy("a mesh counts only when it is proven; see docs/meshes.md")),
        }
    }

    fn fault(&self) -> Option<String> {
        if !self.is_mesh() {
            let enrols = self.enrol != Marks::default() || !self.objects.is_empty();
            return match self {
                Self { sidecar: Some(_), .. } => Some("the profile has a `sidecar` but no `proof`"),
                _ if !self.shared_proxies.is_empty() => {
                    Some("the profile has proxies but no `proof`")
                }
                _ if enrols => Some("the profile enrols pods but has no `sidecar` or `proof`"),
                _ => None,
            }
            .map(String::from);
        }
        let is_object = |object: &serde_json::Value| {
            let fields = [&object["apiVersion"], &object["kind"], &object["metadata"]["name"]];
            fields.iter().all(|field| field.is_string())
        };
        if !self.objects.iter().all(is_object) {
            return Some("each of `objects` needs an `apiVersion`, a `kind` and a name".into());
        }
        let rules = [("proof", &self.proof), ("tcp_proof", &self.tcp_proof)];
        rules.into_iter().find_map(|(key, rule)| self.rule_fault(key, rule.as_ref()?))
    }

    fn rule_fault(&self, key: &str, rule: &ProofRule) -> Option<String> {
        let mentions = |name: &str| rule.inbound.values().any(|value| value.contains(name));
        let is_narrowed = mentions("$pod") || (mentions("$namespace") && mentions("$workload"));
        Some(match &rule.proxy {
            None if self.sidecar.is_none() => format!("the profile has a `{key}` but no `sidecar`"),
            Some(name) if self.shared_proxy(rule).is_none() => {
                format!("`{key}.proxy` is `{name}`, which is not among `shared_proxies`")
            }
            Some(_) if !is_narrowed => format!(
                "a shared proxy counts others' traffic too, so `{key}.inbound` needs $pod, or \
                 $namespace and $workload"
            ),
            _ if rule.mtls.is_empty() && rule.handshakes.is_none() && !self.plaintext => {
                format!("`{key}.mtls` names no label")
            }
            _ => return None,
        })
    }

    pub fn built_in(name: &str) -> Option<Self> {
        let (_, text) = BUILT_IN.iter().find(|(known, _)| *known == name)?;
        Some(Self::parse(name, text).expect("built-in profiles are valid"))
    }

    pub fn built_in_names() -> Vec<&'static str> {
        BUILT_IN.iter().map(|(name, _)| *name).collect()
    }

    pub fn is_mesh(&self) -> bool {
        self.proof.is_some() || self.tcp_proof.is_some()
    }

    pub fn carries(&self, transport: Transport) -> bool {
        transport == Transport::Tcp || self.carries_udp
    }

    /// The proxy whose page a rule reads, unless that is the sidecar.
    pub fn shared_proxy(&self, rule: &ProofRule) -> Option<&SharedProxy> {
        self.shared_proxies.iter().find(|proxy| Some(&proxy.name) == rule.proxy.as_ref())
    }
}
