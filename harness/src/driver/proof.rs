//! Reads the proxies' own counters.

use std::collections::BTreeMap;

use futures::future::try_join_all;
use meshcost_apps::protocol::APP_PORT;
use meshcost_core::profile::ProofRule;
use meshcost_core::proof::Counters;
use meshcost_core::record::HopProof;
use meshcost_core::scenario::Client;

use super::link::Link;
use crate::failure::{Failure, Trouble};
use crate::target::Endpoint;

pub struct Prover<'a> {
    rule: &'a ProofRule,
    client: Client,
    proxies: Vec<(String, Link)>,
    /// By workload. New proxies have counted nothing.
    counted: BTreeMap<String, Counters>,
}

impl<'a> Prover<'a> {
    pub fn new(rule: &'a ProofRule, client: Client, proxies: &[(String, Endpoint)]) -> Self {
        let link = |(workload, endpoint): &(String, Endpoint)| {
            (workload.clone(), Link::new(endpoint, None))
        };
        Self { rule, client, proxies: proxies.iter().map(link).collect(), counted: BTreeMap::new() }
    }

    /// What the proxies have counted since the last call, against the requests that succeeded.
    pub async fn hops(&mut self, expected: u64) -> Result<Vec<HopProof>, Trouble> {
        let unread = |cause: String| {
            Trouble::Void(
                Failure::measurement(format!("could not read the proof: {cause}"))
                    .remedy("check the profile's `proof`, and that the proxy serves its metrics"),
            )
        };
        let reads = self.proxies.iter_mut().map(|(_, link)| link.page(&self.rule.path));
        let pages =
            try_join_all(reads).await.map_err(|trouble| unread(Failure::from(trouble).message))?;
        let mut now: BTreeMap<String, Counters> = BTreeMap::new();
        for ((workload, _), page) in self.proxies.iter().zip(&pages) {
            now.entry(workload.clone())
                .or_default()
                .add_page(page, self.rule, APP_PORT)
                .map_err(unread)?;
        }
        let hop = |(workload, needs_mtls): (&str, bool)| {
            let [before, after] =
                [&self.counted, &now].map(|all| all.get(workload).copied().unwrap_or_default());
            HopProof::new(workload, needs_mtls, expected, before, after)
        };
        let hops = [("bff", self.client == Client::Meshed), ("backend", true)].map(hop).into();
        self.counted = now;
        Ok(hops)
    }
}

pub fn require(hops: &[HopProof]) -> Result<(), Trouble> {
    let Some(cause) = hops.iter().find_map(HopProof::failure) else { return Ok(()) };
    Err(Trouble::Void(
        Failure::measurement(format!("the mesh was not in the path: {cause}")).remedy(format!(
            "check that no annotation or setting lets port {APP_PORT} skip the proxy, and that mTLS is on"
        )),
    ))
}
