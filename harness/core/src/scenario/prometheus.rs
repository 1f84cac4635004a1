//! Where a Prometheus is, and what to ask it after each trial.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::cluster::is_namespace_name;
use super::file::TextOr;
use super::resolve::{Fault, fault};
use super::traffic::Credential;
use crate::input::{parse_yaml, suggestion};

const MAX_QUERIES: usize = 50;
const SHIPPED: &[(&str, &str)] = &[("hubble", include_str!("../../queries/hubble.yaml"))];

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Prometheus {
    pub source: Source,
    /// A bearer token.
    pub token: Option<Credential>,
    pub queries: BTreeMap<String, Query>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Url(String),
    /// In the cluster of the arm that is being measured.
    Service {
        namespace: String,
        name: String,
        port: String,
    },
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Query {
    pub query: String,
    /// The labels that tell its series apart. Without any, it must give one series.
    #[serde(default)]
    pub by: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PrometheusEntry {
    url: Option<String>,
    service: Option<String>,
    token: Option<Credential>,
    include: Vec<String>,
    queries: BTreeMap<String, TextOr<Query>>,
}

impl PrometheusEntry {
    pub(super) fn resolve(&self, local: bool) -> Result<Prometheus, Fault> {
        let mut queries = BTreeMap::new();
        for name in &self.include {
            let Some((_, text)) = SHIPPED.iter().find(|(known, _)| known == name) else {
                let names: Vec<&str> = SHIPPED.iter().map(|(name, _)| *name).collect();
                return fault(format!("no queries are named `{name}`"), suggestion(name, &names));
            };
            queries.append(&mut parse_yaml(name, text).expect("the shipped queries are valid"));
        }
        for (name, query) in &self.queries {
            let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
            if !(1..=63).contains(&name.len()) || !name.bytes().all(is_plain) {
                return fault(format!("`{name}` cannot name a query"), "use letters, digits and _");
            }
            let query = match query {
                TextOr::Text(text) => Query { query: text.clone(), by: Vec::new() },
                TextOr::Other(query) => query.clone(),
            };
            queries.insert(name.clone(), query);
        }
        if !(1..=MAX_QUERIES).contains(&queries.len()) {
            return fault(
                format!("`prometheus` has {} queries", queries.len()),
                format!("give 1 to {MAX_QUERIES}, under `queries` or as `include: [hubble]`"),
            );
        }
        self.token.iter().try_for_each(Credential::check)?;
        Ok(Prometheus { source: self.source(local)?, token: self.token.clone(), queries })
    }

    fn source(&self, local: bool) -> Result<Source, Fault> {
        match (&self.url, &self.service) {
            (Some(url), None) if url.contains(['@', '?']) => fault(
                "the URL is kept in the result folder, so it cannot hold a login or parameters",
                "give `token: {env: NAME}` for a bearer token",
            ),
            (Some(url), None) if url.starts_with("http://") || url.starts_with("https://") => {
                Ok(Source::Url(url.trim_end_matches('/').into()))
            }
            (Some(url), None) => fault(format!("`{url}` is not a URL"), "start it with http://"),
            (None, Some(_)) if local => fault("--local has no Services", "give `url`"),
            (None, Some(_)) if self.token.is_some() => {
                fault("the API server passes no token on to a Service", "give `url`")
            }
            (None, Some(service)) => {
                let (place, port) = service.split_once(':').unwrap_or((service, "9090"));
                let (namespace, name) = place.split_once('/').unwrap_or_default();
                if ![namespace, name, port].into_iter().all(is_namespace_name) {
                    let cause = format!("`{service}` cannot name a Service");
                    return fault(cause, "write NAMESPACE/NAME or NAMESPACE/NAME:PORT");
                }
                let [namespace, name, port] = [namespace, name, port].map(String::from);
                Ok(Source::Service { namespace, name, port })
            }
            _ => fault(
                "`prometheus` needs exactly one of `url` and `service`",
                "for example `service: monitoring/prometheus:9090`",
            ),
        }
    }
}
