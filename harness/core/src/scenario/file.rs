//! A scenario as it is typed, with the place of everything that a later check may refuse.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, IntoDeserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_saphyr::Spanned;

use super::capacity::CapacityEntry;
use super::prometheus::PrometheusEntry;
use super::streams::Iperf3Entry;
use super::{
    Client, ClusterScoped, ClusterSettings, FixedNamespace, Ingress, KnownCost, Origin, Placement,
    Protocol, Request, Version, Via,
};
use crate::profile::Labels;
use crate::quantity::{Bytes, Count, Rate, Span};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ScenarioFile {
    pub name: Option<Spanned<String>>,
    pub rounds: Option<Spanned<Count>>,
    pub meshes: Option<Vec<Spanned<TextOr<Variant>>>>,
    pub workload: Option<Spanned<WorkloadEntry>>,
    #[serde(default)]
    pub client: Client,
    #[serde(default)]
    pub placement: Placement,
    pub cluster: Option<Spanned<ClusterSettings>>,
    pub prometheus: Option<Spanned<PrometheusEntry>>,
    pub tests: Spanned<Vec<Spanned<TestEntry>>>,
    /// From `[TEST:]METRIC` to its limit.
    #[serde(default)]
    pub budget: BTreeMap<String, Spanned<String>>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Variant {
    pub name: Option<String>,
    pub profile: Option<String>,
    pub annotations: Labels,
    pub add: KnownCost,
    pub context: Option<String>,
}

/// A value that is written as text, or as a map.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum TextOr<T> {
    Text(String),
    Other(T),
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WorkloadEntry {
    pub backend: Option<BackendEntry>,
    pub bff: Option<BffEntry>,
    pub hops: Option<Count>,
    pub manifests: Option<Paths>,
    pub fixed_namespace: Option<FixedNamespace>,
    pub cluster_scoped: Option<ClusterScoped>,
    pub skip: Vec<String>,
    pub idle: Vec<String>,
    pub nodes: Option<Count>,
    pub ready_timeout: Option<Span>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BackendEntry {
    pub version: Version,
    pub delay: Option<Spanned<Span>>,
    pub payload: Bytes,
    pub ceiling: Option<Count>,
    pub replicas: Option<Spanned<Count>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BffEntry {
    pub replicas: Option<Spanned<Count>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TestEntry {
    pub name: Option<String>,
    pub idle: Option<Span>,
    pub http: Option<Spanned<HttpEntry>>,
    pub iperf3: Option<Spanned<Iperf3Entry>>,
    pub capacity: Option<Spanned<CapacityEntry>>,
    pub via: Option<Via>,
    #[serde(default)]
    pub from: Origin,
    #[serde(default)]
    pub ingress: Ingress,
    pub clients: Option<Count>,
    #[serde(default)]
    pub requests: Vec<Spanned<Request>>,
    pub verify: Option<Spanned<Request>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HttpEntry {
    pub rate: Option<Sweep<Rate>>,
    pub users: Option<Count>,
    pub requests: Option<Count>,
    pub connections: Option<Sweep<Count>>,
    pub max_connections: Option<Count>,
    pub spawn_rate: Option<Rate>,
    pub think: Option<Span>,
    pub payload: Option<Sweep<Bytes>>,
    pub warmup: Option<Span>,
    pub duration: Option<Span>,
    #[serde(default)]
    pub protocol: Protocol,
    pub keepalive: Option<bool>,
}

/// One path, or a list of them.
pub struct Paths(pub Vec<String>);

/// One value, or a list of them in ascending order.
pub struct Sweep<T>(pub Vec<T>);

struct TextOrMap<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for TextOrMap<T> {
    type Value = TextOr<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text or a map; put a number, `true` or `false` in quotes")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<TextOr<T>, E> {
        Ok(TextOr::Text(text.into()))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<TextOr<T>, A::Error> {
        T::deserialize(MapAccessDeserializer::new(map)).map(TextOr::Other)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for TextOr<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TextOrMap(PhantomData))
    }
}

impl<'de> Deserialize<'de> for Paths {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(OneOrList(PhantomData)).map(Self)
    }
}

struct OneOrList<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for OneOrList<T> {
    type Value = Vec<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value, or a list of values")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Vec<T>, E> {
        Ok(vec![T::deserialize(text.into_deserializer())?])
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Vec<T>, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Vec<T>, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Vec<T>, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Vec<T>, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(list))
    }
}

impl<'de, T: Deserialize<'de> + PartialOrd> Deserialize<'de> for Sweep<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut values: Vec<T> = deserializer.deserialize_any(OneOrList(PhantomData))?;
        values.sort_by(|a, b| a.partial_cmp(b).expect("quantities are never NaN"));
        if values.is_empty() {
            Err(de::Error::custom("the list is empty; give at least one value"))
        } else if values.windows(2).any(|pair| pair[0] == pair[1]) {
            Err(de::Error::custom("the list holds a value twice; remove one"))
        } else {
            Ok(Self(values))
        }
    }
}
