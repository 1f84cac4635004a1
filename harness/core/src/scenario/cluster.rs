//! How a run fits into a cluster that has rules of its own.

use serde::{Deserialize, Serialize};

use super::Arm;
use super::resolve::{Fault, fault};
use crate::input::suggestion;
use crate::profile::Labels;
use crate::quantity::{Bytes, Cpu};

/// The key of the meter's namespace in [`ClusterSettings::namespaces`].
pub const METER: &str = "meter";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ClusterSettings {
    /// Namespaces made beforehand, by arm and for [`METER`]. Without them the run makes its own.
    pub namespaces: Labels,
    /// Labels for each arm's namespace.
    pub namespace_labels: Labels,
    pub meter_namespace_labels: Labels,
    pub node_selector: Labels,
    pub tolerations: Vec<Toleration>,
    /// For each of meshcost's own containers.
    pub requests: Resources,
    pub limits: Resources,
    /// `NAME` is a Secret in the pod's namespace; `NAMESPACE/NAME` is copied there.
    pub pull_secrets: Vec<String>,
    /// Files of objects for every namespace. Only their names are recorded.
    pub manifests: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Resources {
    pub cpu: Option<Cpu>,
    pub memory: Option<Bytes>,
}

/// As in a pod's `spec`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Toleration {
    pub key: Option<String>,
    pub operator: Operator,
    pub value: Option<String>,
    pub effect: Option<Effect>,
    pub toleration_seconds: Option<i64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
pub enum Operator {
    #[default]
    Equal,
    Exists,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
pub enum Effect {
    NoSchedule,
    PreferNoSchedule,
    NoExecute,
}

impl Toleration {
    pub fn tolerates(&self, key: &str, value: Option<&str>, effect: &str) -> bool {
        let same_value = self.value.as_deref().unwrap_or("") == value.unwrap_or("");
        self.key.as_deref().is_none_or(|own| own == key)
            && self.effect.is_none_or(|own| own.to_string() == effect)
            && (self.operator == Operator::Exists || same_value)
    }
}

pub(super) fn is_namespace_name(name: &str) -> bool {
    (1..=63).contains(&name.len())
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
}

pub(super) fn check_secret_name(secret: &str) -> Result<(), Fault> {
    let (namespace, name) = secret.split_once('/').unwrap_or(("own", secret));
    if is_namespace_name(namespace) && name.split('.').all(is_namespace_name) {
        return Ok(());
    }
    fault(format!("`{secret}` cannot name a Secret"), "write NAME or NAMESPACE/NAME")
}

impl ClusterSettings {
    /// What the containers request: as set, or else a little, within any limit.
    pub fn requested(&self) -> (Cpu, Bytes) {
        let millicores = self.limits.cpu.map_or(100.0, |limit| limit.millicores.min(100.0));
        let bytes = self.limits.memory.map_or(32 << 20, |limit| limit.0.min(32 << 20));
        (
            self.requests.cpu.unwrap_or(Cpu { millicores }),
            self.requests.memory.unwrap_or(Bytes(bytes)),
        )
    }

    pub(super) fn check(&self, arms: &[Arm]) -> Result<(), Fault> {
        let (cpu, memory) = self.requested();
        if self.limits.cpu.is_some_and(|limit| cpu > limit)
            || self.limits.memory.is_some_and(|limit| memory > limit)
        {
            return fault("a request is above its limit", "lower `requests`, or raise `limits`");
        }
        self.pull_secrets.iter().try_for_each(|secret| check_secret_name(secret))?;
        if self.namespaces.is_empty() { Ok(()) } else { self.check_namespaces(arms) }
    }

    fn check_namespaces(&self, arms: &[Arm]) -> Result<(), Fault> {
        if !(self.namespace_labels.is_empty() && self.meter_namespace_labels.is_empty()) {
            return fault(
                "meshcost does not label a namespace that it did not make",
                "label them yourself, and remove the labels here",
            );
        }
        if arms.iter().any(|arm| arm.name == METER) {
            return fault("an arm named `meter` cannot have a namespace", "rename the arm");
        }
        let keys: Vec<&str> = arms.iter().map(|arm| arm.name.as_str()).chain([METER]).collect();
        let mut taken = Vec::new();
        for key in &keys {
            let Some(name) = self.namespaces.get(*key) else {
                let unknown = self.namespaces.keys().find(|typed| !keys.contains(&typed.as_str()));
                let remedy = unknown.map_or(format!("add `{key}: NAMESPACE`"), |typed| {
                    format!("`{typed}` is no arm of this run; {}", suggestion(typed, &keys))
                });
                return fault(format!("`namespaces` has none for `{key}`"), remedy);
            };
            if !is_namespace_name(name) {
                return fault(format!("`{name}` cannot name a namespace"), "use a-z, 0-9 and -");
            }
            if taken.contains(&name) {
                return fault(format!("`{name}` is named twice"), "give each its own namespace");
            }
            taken.push(name);
        }
        Ok(())
    }
}
