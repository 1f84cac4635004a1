//! Reads the proxies' own counters, and holds them against what was sent.

use std::time::{Duration, Instant};

use futures::future::try_join_all;
use meshcost_apps::protocol::APP_PORT;
use meshcost_core::profile::{Profile, ProofRule};
use meshcost_core::proof::Counters;
use meshcost_core::record::{HopProof, ProofUnit};

use super::link::Link;
use crate::failure::{Failure, Trouble};
use crate::target::{Endpoint, Hop};

/// What has been sent to each hop since the trial began.
pub struct Sent {
    pub amounts: Vec<u64>,
    /// The amounts are requests of at least this size; without it, they are bytes.
    pub least_bytes: Option<u64>,
    /// There has been load, so whatever is behind the way in must have had some.
    pub is_load: bool,
}

/// One of a profile's counters, on the pages of each hop.
struct Counter<'a> {
    rule: &'a ProofRule,
    pages: Vec<Vec<Link>>,
    before: Vec<Counters>,
    now: Vec<Counters>,
}

pub struct Prover<'a> {
    hops: &'a [Hop],
    encrypts: bool,
    /// The clients are meshed, and call an address whose pod the mesh knows.
    encrypts_entry: bool,
    requests: Option<Counter<'a>>,
    bytes: Option<Counter<'a>>,
    proven: Vec<u64>,
}

impl<'a> Counter<'a> {
    async fn new(
        rule: Option<&'a ProofRule>,
        hops: &[Hop],
        pages: fn(&Hop) -> &[Endpoint],
    ) -> Result<Option<Self>, Trouble> {
        let Some(rule) = rule else { return Ok(None) };
        let links = |hop| pages(hop).iter().map(|page| Link::new(page, None)).collect();
        let zeros = vec![Counters::default(); hops.len()];
        let mut counter = Self {
            rule,
            pages: hops.iter().map(links).collect(),
            before: zeros.clone(),
            now: zeros,
        };
        // A new sidecar has counted nothing, but a shared proxy remembers earlier trials.
        if rule.proxy.is_some() {
            counter.read(hops).await?;
            counter.before.clone_from(&counter.now);
        }
        Ok(Some(counter))
    }

    async fn read(&mut self, hops: &[Hop]) -> Result<(), Trouble> {
        let rule = self.rule;
        let read = async |(links, hop): (&mut Vec<Link>, &Hop)| {
            let pages = try_join_all(links.iter_mut().map(|link| link.page(&rule.path))).await;
            let mut counters = Counters::default();
            for page in pages.map_err(|trouble| Failure::from(trouble).message)? {
                counters.add_within(&page, rule, &hop.scope)?;
            }
            Ok::<_, String>(counters)
        };
        self.now =
            try_join_all(self.pages.iter_mut().zip(hops).map(read)).await.map_err(|cause| {
                Trouble::Void(
                    Failure::measurement(format!("could not read the proof: {cause}")).remedy(
                        "check the profile's `proof`, and that the proxy serves its metrics",
                    ),
                )
            })?;
        Ok(())
    }
}

impl<'a> Prover<'a> {
    pub async fn start(
        mesh: &'a Profile,
        hops: &'a [Hop],
        is_direct_and_meshed: bool,
    ) -> Result<Self, Trouble> {
        Ok(Self {
            hops,
            encrypts: !mesh.plaintext,
            encrypts_entry: is_direct_and_meshed,
            requests: Counter::new(mesh.proof.as_ref(), hops, |hop| &hop.request_pages).await?,
            bytes: Counter::new(mesh.tcp_proof.as_ref(), hops, |hop| &hop.byte_pages).await?,
            proven: vec![0; hops.len()],
        })
    }

    fn counters(&mut self) -> impl Iterator<Item = &mut Counter<'a>> {
        self.requests.iter_mut().chain(&mut self.bytes)
    }

    /// Proves what was sent since the last call, or says why the trial is void.
    pub async fn prove(&mut self, sent: &Sent) -> Result<Vec<HopProof>, Trouble> {
        let lag = self.counters().map(|counter| counter.rule.lag.0).max().unwrap_or_default();
        let (began, hops) = (Instant::now(), self.hops);
        loop {
            try_join_all(self.counters().map(|counter| counter.read(hops))).await?;
            let proofs: Vec<_> = (0..hops.len()).filter_map(|hop| self.hop(hop, sent)).collect();
            match proofs.iter().find_map(|proof| Some((proof, proof.failure()?))) {
                Some(_) if began.elapsed() < lag => {
                    tokio::time::sleep(Duration::from_millis(500)).await;
                }
                Some((proof, cause)) => return Err(unproven(proof, &cause)),
                None => {
                    self.counters().for_each(|counter| counter.before.clone_from(&counter.now));
                    self.proven.clone_from(&sent.amounts);
                    return Ok(proofs);
                }
            }
        }
    }

    fn hop(&self, index: usize, sent: &Sent) -> Option<HopProof> {
        let hop = &self.hops[index];
        let needs_mtls = self.encrypts && (self.encrypts_entry || !hop.is_entry);
        let count = |counter: &Option<Counter>, unit, expected| {
            let Counter { before, now, .. } = counter.as_ref()?;
            let proof =
                HopProof::new(&hop.scope.workload, needs_mtls, expected, before[index], now[index]);
            Some(HopProof { unit, ..proof })
        };
        let amount = sent.amounts[index] - self.proven[index];
        if hop.targets.is_empty() {
            let counter = if self.bytes.is_some() { &self.bytes } else { &self.requests };
            return count(counter, ProofUnit::Traffic, 1).filter(|_| sent.is_load);
        }
        let Some(least_bytes) = sent.least_bytes else {
            return count(&self.bytes, ProofUnit::Bytes, amount);
        };
        let in_bytes = count(&self.bytes, ProofUnit::Bytes, amount * least_bytes);
        let Some(in_requests) = count(&self.requests, ProofUnit::Requests, amount) else {
            return in_bytes;
        };
        // A proxy counts no requests on an opaque port. Another proxy's bytes would not show that
        // this one was in the path, but an unmeshed client is not meant to pass through it.
        let [of_requests, of_bytes] =
            [&self.requests, &self.bytes].map(|c| c.as_ref().map(|c| &c.rule.proxy));
        let is_opaque = in_requests.seen * 100 < amount && (of_requests == of_bytes || !needs_mtls);
        in_bytes.filter(|proof| is_opaque && proof.failure().is_none()).or(Some(in_requests))
    }
}

fn unproven(proof: &HopProof, cause: &str) -> Trouble {
    let remedy = match proof.unit {
        ProofUnit::Traffic => {
            format!(
                "if the load is not meant to reach it, name `{}` under `workload.idle`",
                proof.workload
            )
        }
        _ => format!(
            "check that no annotation or setting lets its port, {APP_PORT} for the built-in apps, \
             skip the proxy, and that mTLS is on"
        ),
    };
    Trouble::Void(
        Failure::measurement(format!("the mesh was not in the path: {cause}")).remedy(remedy),
    )
}
