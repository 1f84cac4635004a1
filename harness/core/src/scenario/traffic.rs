//! Who sends a test's load, by which way, and what each request holds.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};

use super::file::TextOr;
use super::resolve::{Fault, checked_name, fault};
use crate::report::number::counted;

const MAX_REQUESTS: usize = 100;
const MAX_WEIGHT: u32 = 1000;
const CREDENTIAL_HEADERS: [&str; 4] =
    ["authorization", "cookie", "proxy-authorization", "x-api-key"];
const FRAMING_HEADERS: [&str; 4] = ["connection", "content-length", "transfer-encoding", "upgrade"];

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Traffic {
    pub via: Via,
    pub from: Origin,
    pub ingress: Ingress,
    /// The test's load is that of all of them together.
    pub clients: usize,
    pub protocol: Protocol,
    pub keepalive: bool,
    /// Without any, the workload's usual request is sent.
    pub mix: Vec<Request>,
    /// It must succeed once the load is over.
    pub verify: Option<Request>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Via {
    #[default]
    Service,
    PodIp,
    NodePort,
    HostPort,
    Ingress,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    #[default]
    Cluster,
    /// The machine that runs meshcost.
    Here,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Ingress {
    pub class: Option<String>,
    pub host: Option<String>,
    /// The controller's `HOST[:PORT]`, where the Ingress's status does not give it.
    pub address: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Protocol {
    #[default]
    Http1,
    H2c,
    Grpc,
}

/// One kind of request. It names its secrets and files, and never holds them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Request {
    pub name: String,
    /// `SERVICE[:PORT]` of the user's own workload.
    pub target: Option<String>,
    pub method: Option<String>,
    pub path: Option<String>,
    pub headers: BTreeMap<String, TextOr<Credential>>,
    /// For gRPC, the encoded message.
    pub body: Option<TextOr<Binary>>,
    pub weight: u32,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Credential {
    pub env: Option<String>,
    /// `NAME` in the arm's namespace, or `NAMESPACE/NAME`.
    pub secret: Option<String>,
    pub key: Option<String>,
    pub prefix: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Binary {
    pub base64: Option<String>,
    pub file: Option<String>,
}

impl Default for Traffic {
    fn default() -> Self {
        let (via, from, ingress, protocol, mix, verify) = Default::default();
        Self { via, from, ingress, clients: 1, protocol, keepalive: true, mix, verify }
    }
}

impl Default for Request {
    fn default() -> Self {
        let (name, target, method, path, headers, body) = Default::default();
        Self { name, target, method, path, headers, body, weight: 1 }
    }
}

impl Via {
    /// A mesh knows the pod behind such an address, and so can use mTLS.
    pub fn is_direct(self) -> bool {
        matches!(self, Self::Service | Self::PodIp)
    }
}

impl Traffic {
    /// What follows the load in its description; nothing if all is as usual.
    pub fn describe(&self) -> String {
        let parts = [
            (self.protocol == Protocol::Grpc).then(|| "over gRPC".to_owned()),
            (self.protocol == Protocol::H2c).then(|| "over HTTP/2".to_owned()),
            (!self.keepalive).then(|| "without keep-alive".to_owned()),
            (self.clients > 1).then(|| format!("from {}", counted(self.clients, "client"))),
            (self.from == Origin::Here).then(|| "from outside".to_owned()),
            (self.via != Via::Service).then(|| format!("via {}", self.via)),
        ];
        parts.into_iter().flatten().map(|part| " ".to_owned() + &part).collect()
    }

    /// Every request that the test can send.
    pub fn requests(&self) -> impl Iterator<Item = &Request> {
        self.mix.iter().chain(&self.verify)
    }

    /// Adds a request to the mix, and names it if it has no name.
    pub(super) fn add(&mut self, mut request: Request) -> Result<(), Fault> {
        if request.name.is_empty() {
            request.name = format!("request-{}", self.mix.len() + 1);
        }
        let name = checked_name(&request.name)?;
        if self.mix.iter().any(|earlier| earlier.name == name) {
            return fault(format!("two requests are named `{name}`"), "rename one");
        } else if self.mix.len() == MAX_REQUESTS {
            return fault(format!("the test has over {MAX_REQUESTS} requests"), "leave some out");
        }
        request.check(self.protocol)?;
        self.mix.push(request);
        Ok(())
    }
}

fn is_token(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b))
}

impl Request {
    pub(super) fn check(&self, protocol: Protocol) -> Result<(), Fault> {
        if !(1..=MAX_WEIGHT).contains(&self.weight) {
            return fault("the weight is out of range", format!("use 1 to {MAX_WEIGHT}"));
        }
        match self.method.as_deref() {
            Some(_) if protocol == Protocol::Grpc => {
                return fault(
                    "a gRPC request has no `method`",
                    "write `path: /package.Service/Method`",
                );
            }
            Some(method) if !is_token(method) || method.eq_ignore_ascii_case("connect") => {
                return fault(
                    format!("`{method}` cannot be a method"),
                    "use GET, POST or the like",
                );
            }
            _ => {}
        }
        let is_plain = |byte: u8| byte.is_ascii_graphic() && !b"\"#<>`".contains(&byte);
        let is_path = |path: &&String| path.starts_with('/') && path.bytes().all(is_plain);
        if let Some(path) = self.path.as_ref().filter(|path| !is_path(path)) {
            return fault(
                format!("{path:?} cannot be a path"),
                "start it with /, and percent-encode spaces, quotes and what is not ASCII",
            );
        }
        if let Some(TextOr::Other(binary)) = &self.body {
            binary.check()?;
        }
        self.headers.iter().try_for_each(|(name, value)| check_header(name, value))
    }
}

fn check_header(name: &str, value: &TextOr<Credential>) -> Result<(), Fault> {
    let lower = name.to_lowercase();
    if !is_token(name) || FRAMING_HEADERS.contains(&lower.as_str()) {
        return fault(format!("a request cannot set the header `{name}`"), "remove it");
    }
    match value {
        TextOr::Text(_) if CREDENTIAL_HEADERS.contains(&lower.as_str()) => fault(
            format!("the value of `{name}` would be kept in the result folder"),
            "write `{env: NAME}` or `{secret: NAME, key: KEY}` in its place",
        ),
        TextOr::Text(text) if text.contains(char::is_control) => {
            fault(format!("the value of `{name}` is not one line"), "remove the line break")
        }
        TextOr::Text(_) => Ok(()),
        TextOr::Other(credential) => credential.check(),
    }
}

impl Credential {
    pub(super) fn check(&self) -> Result<(), Fault> {
        match (&self.env, &self.secret, &self.key) {
            (Some(_), None, None) => Ok(()),
            (None, Some(secret), Some(_)) => super::cluster::check_secret_name(secret),
            _ => fault(
                "this names no one source for the value",
                "write `{env: NAME}` or `{secret: NAME, key: KEY}`",
            ),
        }
    }
}

impl Binary {
    /// The bytes, unless they are in a file.
    pub fn inline(&self) -> Option<Vec<u8>> {
        STANDARD.decode(self.base64.as_ref()?.replace(char::is_whitespace, "")).ok()
    }

    fn check(&self) -> Result<(), Fault> {
        match (&self.base64, &self.file) {
            (Some(_), None) if self.inline().is_none() => {
                fault("the body is not base64", "encode it with `base64`, padding included")
            }
            (Some(_), None) | (None, Some(_)) => Ok(()),
            _ => fault("`body` needs exactly one of `base64` and `file`", "or give it as text"),
        }
    }
}
