//! Which of the usable nodes each pod goes on.

use meshcost_core::scenario::{Origin, Placement, Scenario, Streams, Test};

use crate::failure::{Failure, Result};

const MAX_MATRIX_NODES: usize = 64;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Seats {
    /// Of the first generator and the backend.
    pub client: String,
    /// Of whatever the clients call.
    pub bff: String,
    /// Where generators may go, from `client` on.
    pool: Vec<String>,
    /// Where the user's own pods may go, from `bff` on.
    pub hosts: Vec<String>,
    /// Every usable node, by name.
    all: Vec<String>,
}

impl Seats {
    /// `usable` is in the order of preference.
    pub fn new(client: &str, bff: &str, usable: &[String], scenario: &Scenario) -> Result<Self> {
        let mut others = usable.iter().filter(|node| *node != client && *node != bff).cloned();
        let wanted = scenario.workload.own.as_ref().map_or(1, |own| own.nodes);
        let mut hosts: Vec<String> =
            [bff.into()].into_iter().chain(others.by_ref().take(wanted - 1)).collect();
        if hosts.len() < wanted && client != bff {
            hosts.push(client.into());
        }
        let has_matrix =
            scenario.tests.iter().filter_map(Test::streams).any(|streams| streams.matrix);
        let needs = if hosts.len() < wanted {
            Some(format!("`workload.nodes` asks for {wanted} nodes"))
        } else {
            (has_matrix && !(2..=MAX_MATRIX_NODES).contains(&usable.len()))
                .then(|| format!("a matrix takes 2 to {MAX_MATRIX_NODES} nodes"))
        };
        if let Some(needs) = needs {
            return Err(Failure::input(format!(
                "{needs}, and the pods can go on {}",
                usable.len()
            ))
            .remedy("change that, or `node_selector` and `tolerations` under `cluster:`"));
        }
        let spread = others.filter(|_| scenario.placement != Placement::SameNode);
        let mut all = usable.to_vec();
        all.sort();
        let pool = [client.into()].into_iter().chain(spread).collect();
        Ok(Self { client: client.into(), bff: bff.into(), pool, hosts, all })
    }

    pub fn stand_ins() -> Self {
        let [client, bff] = ["first-node", "second-node"].map(String::from);
        let all = vec![client.clone(), bff.clone()];
        Self { pool: vec![client.clone()], hosts: vec![bff.clone()], client, bff, all }
    }

    pub fn of_generators(&self, count: usize) -> &[String] {
        &self.pool[..count.min(self.pool.len())]
    }

    /// The node of each iperf3 client, and of the server with the same number.
    pub fn ends(&self, streams: &Streams) -> Vec<(String, String)> {
        if streams.matrix {
            return self.all.iter().map(|node| (node.clone(), node.clone())).collect();
        }
        let seat = |named: &Option<String>,
                    other: &Option<String>,
                    [usual, spare]: [&String; 2]| match (named, other) {
            (Some(named), _) => named.clone(),
            (None, Some(other)) if usual == spare => other.clone(),
            (None, Some(other)) if usual == other => spare.clone(),
            _ => usual.clone(),
        };
        let client = seat(&streams.client_node, &streams.server_node, [&self.client, &self.bff]);
        let server = seat(&streams.server_node, &streams.client_node, [&self.bff, &self.client]);
        vec![(client, server); streams.pairs]
    }

    /// Each node that some test uses, once. The first two are those of the first test's ends.
    pub fn in_use(&self, scenario: &Scenario) -> Vec<String> {
        let of_test = |test: &Test| -> Vec<String> {
            let is_inside = test.traffic.from == Origin::Cluster;
            match test.streams() {
                Some(streams) => (self.ends(streams).into_iter())
                    .flat_map(|(client, server)| {
                        is_inside.then_some(client).into_iter().chain([server])
                    })
                    .collect(),
                None => ([&self.client].into_iter().chain(&self.hosts))
                    .chain(self.of_generators(if is_inside { test.traffic.clients } else { 0 }))
                    .cloned()
                    .collect(),
            }
        };
        let mut nodes = Vec::new();
        for node in scenario.tests.iter().flat_map(of_test) {
            if !nodes.contains(&node) {
                nodes.push(node);
            }
        }
        nodes
    }
}
