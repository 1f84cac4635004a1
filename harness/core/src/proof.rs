//! Proof that the mesh was in the path: the proxies' own counters against the generator's.

use crate::exposition;
use crate::profile::{Labels, ProofRule};
use crate::record::HopProof;

/// Requests that proxies have received for the application.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Counters {
    pub all: u64,
    pub mtls: u64,
}

impl Counters {
    /// Adds one proxy's metrics page. An absent series counts as zero.
    #[expect(
        clippy::cast_possible_truncation,
        clippy::cast_sign_loss,
        reason = "counters are whole"
    )]
    pub fn add_page(&mut self, page: &str, rule: &ProofRule, app_port: u16) -> Result<(), String> {
        let port = app_port.to_string();
        let matches = |wanted: &Labels, labels: &Labels| {
            wanted.iter().all(|(name, pattern)| {
                let value = labels.get(name).map_or("", String::as_str);
                if pattern == "*" {
                    !value.is_empty()
                } else {
                    pattern.replace("$port", &port) == value
                }
            })
        };
        for (labels, value) in exposition::series(page, &rule.counter)? {
            if matches(&rule.inbound, &labels) {
                self.all += value as u64;
                if matches(&rule.mtls, &labels) {
                    self.mtls += value as u64;
                }
            }
        }
        Ok(())
    }
}

impl HopProof {
    pub fn new(
        workload: &str,
        needs_mtls: bool,
        expected: u64,
        before: Counters,
        after: Counters,
    ) -> Self {
        Self {
            workload: workload.into(),
            needs_mtls,
            expected,
            seen: after.all.saturating_sub(before.all),
            seen_mtls: after.mtls.saturating_sub(before.mtls),
        }
    }

    /// The requests that count towards the proof.
    pub fn proven(&self) -> u64 {
        if self.needs_mtls { self.seen_mtls } else { self.seen }
    }

    /// Says why the proof fails, if it does: it needs 99% of at least one request.
    pub fn failure(&self) -> Option<String> {
        let Self { workload, expected, seen, seen_mtls, .. } = self;
        let enough = |count: u64| count * 100 >= expected * 99;
        if *expected == 0 {
            Some("no request succeeded".into())
        } else if !enough(*seen) {
            Some(format!("the proxy of {workload} saw {seen} of {expected} requests"))
        } else if !enough(self.proven()) {
            Some(format!("{seen_mtls} of {expected} requests reached {workload} under mTLS"))
        } else {
            None
        }
    }
}
