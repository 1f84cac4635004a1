//! A test's requests with every value filled in, and how many of each have succeeded.

use meshcost_apps::demo::{BACKEND_METHOD, BACKEND_PATH, BFF_METHOD, BFF_PATH, Question};
use meshcost_apps::protocol::{Prepared, greeting};
use meshcost_core::quantity::Bytes;
use meshcost_core::record::PointRecord;
use meshcost_core::scenario::{Protocol, Request, TextOr, Traffic, Workload};

use super::supplies::{self, Supplies};
use crate::failure::{Failure, Result};
use crate::target::{Door, Target};

const ID: &str = "mytest";
const SUCCEEDED: &str = "$succeeded";

pub struct Requests<'a> {
    traffic: &'a Traffic,
    workload: &'a Workload,
    /// The mix or else the usual request, and then the test's `verify`.
    prepared: Vec<Prepared>,
    secrets: Vec<String>,
    /// In the order of the mix, since the trial began.
    succeeded: Vec<u64>,
}

fn with_counts(text: &str, traffic: &Traffic, succeeded: &[u64]) -> Result<String> {
    let named =
        traffic.mix.iter().zip(succeeded).fold(text.to_owned(), |text, (request, count)| {
            text.replace(&format!("{SUCCEEDED}[{}]", request.name), &count.to_string())
        });
    if named.contains(&format!("{SUCCEEDED}[")) {
        return Err(Failure::input(format!(
            "`verify` counts a request that the test lacks: {text}"
        ))
        .remedy(format!("write {SUCCEEDED}[NAME] with the name of one of its `requests`")));
    }
    Ok(named.replace(SUCCEEDED, &succeeded.iter().sum::<u64>().to_string()))
}

fn text_body(request: &Request) -> Option<&String> {
    if let Some(TextOr::Text(text)) = &request.body { Some(text) } else { None }
}

pub fn check_counts(traffic: &Traffic) -> Result<()> {
    let mut texts =
        traffic.verify.iter().flat_map(|verify| verify.path.iter().chain(text_body(verify)));
    texts.try_for_each(|text| with_counts(text, traffic, &vec![0; traffic.mix.len()]).map(|_| ()))
}

/// The path and the body of a request that gives neither.
fn usual(workload: &Workload, protocol: Protocol, Bytes(payload): Bytes) -> (String, Vec<u8>) {
    let is_alone = workload.hops == Some(1);
    if workload.own.is_some() {
        ("/".into(), Vec::new())
    } else if protocol == Protocol::Grpc {
        let payload = payload.try_into().expect("payloads are limited");
        let method = if is_alone { BACKEND_METHOD } else { BFF_METHOD };
        (method.into(), Question { id: ID.into(), payload }.encoded())
    } else {
        let path = if is_alone { BACKEND_PATH.into() } else { format!("{BFF_PATH}{ID}") };
        (if payload == 0 { path } else { format!("{path}?payload={payload}") }, Vec::new())
    }
}

impl<'a> Requests<'a> {
    pub async fn new(
        (traffic, workload): (&'a Traffic, &'a Workload),
        doors: &[Door],
        supplies: &Supplies,
        (target, arm): (&impl Target, usize),
    ) -> Result<Self> {
        let (mut prepared, mut secrets) = (Vec::new(), Vec::new());
        let plain = traffic.mix.is_empty().then(Request::default);
        for request in plain.iter().chain(traffic.requests()) {
            let door = doors.iter().find(|door| door.target == request.target);
            let door = door.expect("each target has a door");
            let (mut host, mut headers) = (door.host.clone(), Vec::new());
            for (name, value) in &request.headers {
                let value = match value {
                    TextOr::Text(text) => text.clone(),
                    TextOr::Other(credential) => {
                        let secret = supplies::reveal(credential, target, arm).await?;
                        credential.prefix.clone() + secrets.push_mut(secret).as_str()
                    }
                };
                if name.eq_ignore_ascii_case("host") {
                    host = value;
                } else {
                    headers.push((name.clone(), value));
                }
            }
            let (path, body) = usual(workload, traffic.protocol, Bytes(0));
            let is_post = traffic.protocol == Protocol::Grpc || request.body.is_some();
            let method = request.method.as_deref().unwrap_or(if is_post { "POST" } else { "GET" });
            prepared.push(Prepared {
                address: door.address,
                protocol: traffic.protocol,
                method: method.to_uppercase(),
                host,
                path: request.path.clone().unwrap_or(path),
                headers,
                body: supplies.body(request).unwrap_or(body),
                weight: request.weight,
            });
        }
        let succeeded = vec![0; traffic.mix.len().max(1)];
        Ok(Self { traffic, workload, prepared, secrets, succeeded })
    }

    /// Those of a load.
    pub fn mix(&self, payload: Bytes) -> Vec<Prepared> {
        let mut mix = self.prepared[..self.succeeded.len()].to_vec();
        if self.traffic.mix.is_empty() {
            (mix[0].path, mix[0].body) = usual(self.workload, self.traffic.protocol, payload);
        }
        mix
    }

    /// The test's `verify`, with the counts so far.
    pub fn verification(&self) -> Result<Option<Prepared>> {
        let Some(verify) = &self.traffic.verify else { return Ok(None) };
        let fill = |text: &str| with_counts(text, self.traffic, &self.succeeded);
        let mut prepared = self.prepared[self.succeeded.len()].clone();
        prepared.path = fill(&prepared.path)?;
        if let Some(text) = text_body(verify) {
            prepared.body = fill(text)?.into_bytes();
        }
        Ok(Some(prepared))
    }

    /// What a message calls one of the mix.
    pub fn describe(&self, kind: usize) -> String {
        match self.traffic.mix.get(kind) {
            Some(request) => format!("to the request `{}`", request.name),
            None if self.workload.own.is_some() => "to GET /".into(),
            None if self.workload.hops == Some(1) => "from the backend".into(),
            None => "through the BFF".into(),
        }
    }

    /// Whether a reply is what the built-in apps should give. The user's may give anything.
    pub fn is_right(&self, reply: &str) -> bool {
        let version = self.workload.backend_version.to_string();
        !self.traffic.mix.is_empty()
            || self.workload.own.is_some()
            || reply.contains(&if self.workload.hops == Some(1) {
                version
            } else {
                greeting(&version)
            })
    }

    /// The start of a reply, without any secret that it echoes.
    pub fn quotable(&self, reply: &str) -> String {
        let hidden =
            self.secrets.iter().fold(reply.to_owned(), |text, s| text.replace(s, "(hidden)"));
        let plain = hidden.replace(char::is_control, " ");
        plain.split_whitespace().collect::<Vec<_>>().join(" ").chars().take(200).collect()
    }

    pub fn count_one(&mut self, kind: usize) {
        self.succeeded[kind] += 1;
    }

    pub fn count(&mut self, record: &PointRecord) {
        for load in record.slices.iter().map(|slice| &slice.load) {
            if let [only] = &mut self.succeeded[..] {
                *only += load.ok;
            }
            self.succeeded.iter_mut().zip(&load.by_request).for_each(|(sum, own)| *sum += own.ok);
        }
    }

    /// The successes since the trial began, of the requests with one of these targets.
    pub fn succeeded(&self, targets: &[Option<String>]) -> u64 {
        let target =
            |kind: usize| self.traffic.mix.get(kind).and_then(|request| request.target.clone());
        let own =
            self.succeeded.iter().enumerate().filter(|(kind, _)| targets.contains(&target(*kind)));
        own.map(|(_, count)| count).sum()
    }

    /// The fewest bytes that a request can have been, anywhere on its way.
    pub fn least_bytes(&self) -> u64 {
        let shortest = match self.traffic.protocol {
            Protocol::Http1 if self.workload.own.is_some() => "GET / HTTP/1.1\r\nhost: a\r\n\r\n",
            Protocol::Http1 => "GET /version HTTP/1.1\r\nhost: 1.1.1.1:8080\r\n\r\n",
            // A frame's head, and four fields from the table.
            Protocol::H2c | Protocol::Grpc => return 13,
        };
        shortest.len() as u64
    }
}
