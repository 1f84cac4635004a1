//! Proof that the mesh was in the path: the proxies' own counters against the generator's.

use crate::exposition;
use crate::profile::{Labels, ProofRule};
use crate::record::{HopProof, ProofUnit};

/// What proxies have counted for the application.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Counters {
    pub all: u64,
    pub mtls: u64,
}

/// Whose series are wanted from a page, which may hold those of many pods.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Scope {
    pub namespace: String,
    pub workload: String,
    pub pods: Vec<String>,
    /// Without any, the workload serves nothing, and what it sent is counted.
    pub ports: Vec<u16>,
}

impl Scope {
    fn fits(&self, pattern: &str, value: &str) -> bool {
        let pattern =
            pattern.replace("$namespace", &self.namespace).replace("$workload", &self.workload);
        if pattern.contains("$port") {
            self.ports.iter().any(|port| pattern.replace("$port", &port.to_string()) == value)
        } else if pattern.contains("$pod") {
            self.pods.iter().any(|pod| pattern.replace("$pod", pod) == value)
        } else if let Some(start) = pattern.strip_suffix('*') {
            value.strip_prefix(start).is_some_and(|rest| !rest.is_empty())
        } else {
            pattern == value
        }
    }

    fn matches(&self, wanted: &Labels, labels: &Labels) -> bool {
        let value = |name| labels.get(name).map_or("", String::as_str);
        wanted.iter().all(|(name, pattern)| self.fits(pattern, value(name)))
    }
}

impl Counters {
    /// Adds one sidecar's metrics page. An absent series counts as zero.
    pub fn add_page(&mut self, page: &str, rule: &ProofRule, app_port: u16) -> Result<(), String> {
        self.add_within(page, rule, &Scope { ports: vec![app_port], ..Scope::default() })
    }

    /// Adds the part of any proxy's page that is about `scope`.
    #[expect(
        clippy::cast_possible_truncation,
        clippy::cast_sign_loss,
        reason = "counters are whole"
    )]
    pub fn add_within(
        &mut self,
        page: &str,
        rule: &ProofRule,
        scope: &Scope,
    ) -> Result<(), String> {
        let has_shaken_hands = match &rule.handshakes {
            Some(counter) => exposition::series(page, counter)?.iter().any(|(_, n)| *n > 0.0),
            None => true,
        };
        let only_sends = scope.ports.is_empty();
        let wanted = if only_sends { &rule.outbound } else { &rule.inbound };
        for (labels, value) in exposition::series(page, &rule.counter)? {
            if scope.matches(wanted, &labels) && !(only_sends && wanted.is_empty()) {
                self.all += value as u64;
                if only_sends || (has_shaken_hands && scope.matches(&rule.mtls, &labels)) {
                    self.mtls += value as u64;
                }
            }
        }
        Ok(())
    }
}

impl ProofUnit {
    pub fn noun(self) -> &'static str {
        if self == Self::Requests { "requests" } else { "bytes" }
    }
}

impl HopProof {
    /// In requests.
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
            unit: ProofUnit::Requests,
        }
    }

    /// What counts towards the proof.
    pub fn proven(&self) -> u64 {
        if self.needs_mtls { self.seen_mtls } else { self.seen }
    }

    /// Says why the proof fails, if it does: it needs 99% of what was expected, which is not zero.
    pub fn failure(&self) -> Option<String> {
        let Self { workload, expected, seen, seen_mtls, unit, .. } = self;
        let enough = |count: u64| u128::from(count) * 100 >= u128::from(*expected) * 99;
        let noun = unit.noun();
        if *expected == 0 {
            Some("no request succeeded".into())
        } else if enough(self.proven()) {
            None
        } else if *unit == ProofUnit::Traffic {
            let security = if *seen > 0 { " under mTLS" } else { "" };
            Some(format!("the proxy of {workload} saw no traffic{security}"))
        } else if !enough(*seen) {
            Some(format!("the proxy of {workload} saw {seen} of {expected} {noun}"))
        } else {
            Some(format!("{seen_mtls} of {expected} {noun} reached {workload} under mTLS"))
        }
    }
}
