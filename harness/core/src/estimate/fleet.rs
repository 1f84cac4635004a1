//! The deployment that an estimate is for.

use schemars::JsonSchema;
use serde::Serialize;

use crate::input::InputError;

const PODS_PER_NODE: u64 = 30;
const LARGEST: f64 = 1e12;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
pub struct Fleet {
    /// Meshed pods.
    pub pods: u64,
    /// Requests a second that come in from outside.
    pub rps: f64,
    /// Calls from pod to pod for each of those.
    pub calls: f64,
    pub nodes: u64,
    pub node_cores: f64,
    pub node_gib: f64,
    /// For a month, in any one currency.
    pub core_price: f64,
    pub gib_price: f64,
}

impl Fleet {
    /// With one call for each request, a node of 4 cores and 16 GiB for every 30 pods, and
    /// monthly prices of 25 a core and 3.5 a GiB. The prices are round figures, not a quotation.
    pub fn new(pods: u64, rps: f64) -> Self {
        Self {
            pods,
            rps,
            calls: 1.0,
            nodes: pods.div_ceil(PODS_PER_NODE),
            node_cores: 4.0,
            node_gib: 16.0,
            core_price: 25.0,
            gib_price: 3.5,
        }
    }

    /// The requests a second that each pod receives, from outside and from other pods.
    pub fn rate_per_pod(&self) -> f64 {
        self.rps * (1.0 + self.calls) / self.pods as f64
    }

    pub(super) fn check(&self) -> Result<(), InputError> {
        let fields = [
            ("--pods", self.pods as f64, 1.0),
            ("--rps", self.rps, 0.0),
            ("--calls", self.calls, 0.0),
            ("--nodes", self.nodes as f64, 1.0),
            ("--node-cores", self.node_cores, 0.001),
            ("--node-gib", self.node_gib, 0.001),
            ("--core-price", self.core_price, 0.0),
            ("--gib-price", self.gib_price, 0.0),
        ];
        match fields.into_iter().find(|(_, value, least)| !(*least..=LARGEST).contains(value)) {
            Some((name, value, least)) => {
                Err(InputError::new(name, format!("{value} is out of range"))
                    .remedy(format!("use {least} to {LARGEST:e}")))
            }
            None => Ok(()),
        }
    }
}
