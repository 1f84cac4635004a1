//! A load's requests, ready for the wire, and the order in which they are sent.

use std::net::SocketAddr;
use std::sync::atomic::{AtomicU32, Ordering};

use bytes::Bytes;
use http_body_util::Full;
use meshcost_core::scenario::Protocol;

use crate::grpc;
use crate::http2::Ending;
use crate::protocol::Prepared;

/// 2³² over the golden ratio. Its multiples spread evenly, and fall into step with nothing.
const STRIDE: u32 = 0x9e37_79b9;

pub enum Form {
    Http1(Vec<u8>),
    Http2 { request: Box<hyper::Request<Full<Bytes>>>, is_grpc: bool },
}

pub struct Entry {
    pub form: Form,
    /// Its place in [`Mix::addresses`].
    pub address: usize,
    /// Its weight, and that of all before it.
    weight_so_far: u64,
}

pub struct Mix {
    pub entries: Vec<Entry>,
    pub addresses: Vec<SocketAddr>,
    position: AtomicU32,
}

pub fn http_failure(status: u16) -> Option<String> {
    (!(200..300).contains(&status)).then(|| format!("HTTP {status}"))
}

pub fn failure_of(ending: &Ending, is_grpc: bool) -> Option<String> {
    if is_grpc { ending.grpc_failure() } else { http_failure(ending.status) }
}

impl Form {
    pub fn new(request: &Prepared, keepalive: bool) -> anyhow::Result<Self> {
        let Prepared { method, host, path, headers, body, protocol, .. } = request;
        if *protocol == Protocol::Http1 {
            let mut lines = vec![format!("{method} {path} HTTP/1.1"), format!("Host: {host}")];
            lines.extend(headers.iter().map(|(name, value)| format!("{name}: {value}")));
            if !body.is_empty() || matches!(method.as_str(), "POST" | "PUT" | "PATCH") {
                lines.push(format!("Content-Length: {}", body.len()));
            }
            lines.extend((!keepalive).then(|| "Connection: close".into()));
            return Ok(Self::Http1([lines.join("\r\n").as_bytes(), b"\r\n\r\n", body].concat()));
        }
        let is_grpc = *protocol == Protocol::Grpc;
        let mut whole = hyper::Request::builder()
            .method(method.as_str())
            .uri(format!("http://{host}{path}"))
            .body(Full::new(if is_grpc { grpc::frame(body) } else { body.clone().into() }))?;
        let usual = [("content-type", grpc::CONTENT), ("te", "trailers")];
        let given = headers.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        for (name, value) in usual.into_iter().filter(|_| is_grpc).chain(given) {
            whole.headers_mut().insert(name.parse::<hyper::header::HeaderName>()?, value.parse()?);
        }
        Ok(Self::Http2 { request: Box::new(whole), is_grpc })
    }
}

impl Mix {
    pub fn new(requests: &[Prepared], keepalive: bool) -> anyhow::Result<Self> {
        anyhow::ensure!(!requests.is_empty(), "the load has no request");
        let mut addresses: Vec<_> = requests.iter().map(|request| request.address).collect();
        addresses.sort();
        addresses.dedup();
        let mut weight_so_far = 0;
        let entry = |request: &Prepared| {
            weight_so_far += u64::from(request.weight);
            let address = addresses.partition_point(|other| *other < request.address);
            Ok(Entry { form: Form::new(request, keepalive)?, address, weight_so_far })
        };
        let entries = requests.iter().map(entry).collect::<anyhow::Result<_>>()?;
        Ok(Self { entries, addresses, position: AtomicU32::new(0) })
    }

    /// The place of the request to send next.
    pub fn next(&self) -> usize {
        let [_, .., last] = &self.entries[..] else { return 0 };
        let position = u64::from(self.position.fetch_add(STRIDE, Ordering::Relaxed));
        let point = (position * last.weight_so_far) >> 32;
        self.entries.partition_point(|entry| entry.weight_so_far <= point)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn even_a_short_stretch_keeps_to_the_weights() {
        let get = Prepared::get(([127, 0, 0, 1], 1).into(), "/");
        let mix = Mix::new(&[7, 1, 2].map(|weight| Prepared { weight, ..get.clone() }), true);
        let mix = mix.unwrap();
        for _ in 0..50 {
            let mut counts = [0_u32; 3];
            (0..100).for_each(|_| counts[mix.next()] += 1);
            let is_near = |(count, wanted): (&u32, u32)| count.abs_diff(wanted) <= 2;
            assert!(counts.iter().zip([70, 10, 20]).all(is_near), "{counts:?}");
        }
    }
}
