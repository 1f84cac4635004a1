//! Chooses the nodes.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::Node;
use kube::api::ListParams;
use kube::{Api, Client, ResourceExt};
use meshcost_core::record;
use meshcost_core::report::number::list;
use meshcost_core::scenario::{ClusterSettings, Placement, Scenario, Test};

use super::seats::Seats;
use super::{api, containers};
use crate::failure::{Failure, Result};

const ZONE: &str = "topology.kubernetes.io/zone";

#[derive(Default)]
pub struct Choice {
    pub seats: Seats,
    pub placement: Placement,
    pub nodes: Vec<record::Node>,
    /// The nodes that a meter can be put on, where the control plane might be.
    pub tolerated: Vec<String>,
    /// By node, for those that have one.
    pub external_addresses: BTreeMap<String, String>,
}

impl Choice {
    pub fn names(&self) -> Vec<String> {
        self.nodes.iter().map(|node| node.name.clone()).collect()
    }
}

/// Why no pod of ours can go on a node, if that is so.
fn obstacle(node: &Node, settings: &ClusterSettings) -> Option<String> {
    let conditions = node.status.iter().flat_map(|status| status.conditions.iter().flatten());
    let mut taints = node.spec.iter().flat_map(|spec| spec.taints.iter().flatten());
    if node.spec.as_ref().is_some_and(|spec| spec.unschedulable == Some(true)) {
        return Some("is cordoned".into());
    } else if !conditions.into_iter().any(|c| c.type_ == "Ready" && c.status == "True") {
        return Some("is not ready".into());
    } else if node.labels().get("kubernetes.io/os").is_some_and(|os| os != "linux") {
        return Some("does not run Linux".into());
    }
    let taint = taints.find(|taint| {
        taint.effect != "PreferNoSchedule"
            && !settings
                .tolerations
                .iter()
                .any(|t| t.tolerates(&taint.key, taint.value.as_deref(), &taint.effect))
    })?;
    Some(format!("has the taint {}", taint.key))
}

/// Keeps to the `current` seats where it can.
pub async fn choose(client: &Client, scenario: &Scenario, current: &Seats) -> Result<Choice> {
    let api = Api::<Node>::all(client.clone());
    let (mut nodes, mut page) = (Vec::new(), ListParams::default().limit(100));
    loop {
        let list = api::call(async || api.list(&page).await)
            .await
            .map_err(|e| e.failure("list the nodes"))?;
        nodes.extend(list.items.into_iter().map(slim));
        page.continue_token = list.metadata.continue_.filter(|token| !token.is_empty());
        if page.continue_token.is_none() {
            return among(&nodes, scenario, current);
        }
    }
}

/// A large cluster's nodes would not fit in a small harness otherwise.
fn slim(mut node: Node) -> Node {
    (node.metadata.managed_fields, node.metadata.annotations) = (None, None);
    node.status.get_or_insert_default().images = None;
    node
}

fn among(all: &[Node], scenario: &Scenario, current: &Seats) -> Result<Choice> {
    let settings = &scenario.cluster;
    let objection = |node: &Node| {
        let is_selected =
            settings.node_selector.iter().all(|(key, value)| node.labels().get(key) == Some(value));
        obstacle(node, settings)
            .or((!is_selected).then(|| "does not match the node selector".into()))
    };
    check_named(all, scenario, objection)?;
    let mut usable: Vec<&Node> = all.iter().filter(|node| objection(node).is_none()).collect();
    usable.sort_by_key(|node| {
        let (name, labels) = (node.name_any(), node.labels());
        let is_foreign =
            labels.get("kubernetes.io/arch").is_some_and(|arch| arch != crate::image::ARCHITECTURE);
        let is_control = labels.contains_key("node-role.kubernetes.io/control-plane");
        (name != current.client, name != current.bff, is_foreign, is_control, name)
    });
    let Some((&first, others)) = usable.split_first() else {
        let reasons = all
            .iter()
            .take(5)
            .map(|node| format!("{} {}", node.name_any(), objection(node).unwrap_or_default()));
        return Err(Failure::measurement(format!(
            "no node can take the pods: {}",
            reasons.collect::<Vec<_>>().join("; ")
        ))
        .remedy("set `node_selector` and `tolerations` under `cluster:` in the scenario"));
    };
    let is_far = |a: &Node, b: &Node| {
        a.labels().get(ZONE).zip(b.labels().get(ZONE)).is_some_and(|(a, b)| a != b)
    };
    let fitting = others
        .iter()
        .find(|other| is_far(first, other) == (scenario.placement == Placement::CrossZone));
    let second =
        fitting.or(others.first()).copied().filter(|_| scenario.placement != Placement::SameNode);
    let names: Vec<String> = usable.iter().map(|node| node.name_any()).collect();
    let seats =
        Seats::new(&first.name_any(), &second.unwrap_or(first).name_any(), &names, scenario)?;
    let find = |name: &String| usable.iter().copied().find(|node| node.name_any() == *name);
    let in_use: Vec<&Node> = seats.in_use(scenario).iter().filter_map(find).collect();
    let boot = |node: &Node| {
        Some(node.status.as_ref()?.node_info.as_ref()?.boot_id.clone()).filter(|id| !id.is_empty())
    };
    let machine = |place: usize| {
        let own = boot(in_use[place]);
        in_use.iter().position(|node| own.is_some() && boot(node) == own).unwrap_or(place)
    };
    let external = |node: &&Node| {
        let mut addresses = node.status.as_ref()?.addresses.iter().flatten();
        let found = addresses.find(|a| a.type_ == "ExternalIP" && !a.address.contains(':'))?;
        Some((node.name_any(), found.address.clone()))
    };
    Ok(Choice {
        seats,
        placement: match in_use[..] {
            [first, second, ..] if is_far(first, second) => Placement::CrossZone,
            [_, _, ..] => Placement::CrossNode,
            _ => Placement::SameNode,
        },
        nodes: in_use
            .iter()
            .enumerate()
            .map(|(place, node)| describe(node, machine(place)))
            .collect(),
        external_addresses: in_use.iter().filter_map(external).collect(),
        tolerated: all
            .iter()
            .filter(|node| obstacle(node, settings).is_none())
            .map(Node::name_any)
            .collect(),
    })
}

fn check_named(
    all: &[Node],
    scenario: &Scenario,
    objection: impl Fn(&Node) -> Option<String>,
) -> Result<()> {
    const MOST_LISTED: usize = 50;
    let streams = scenario.tests.iter().filter_map(Test::streams);
    for name in streams.flat_map(|streams| [&streams.client_node, &streams.server_node]).flatten() {
        let Some(node) = all.iter().find(|node| node.name_any() == *name) else {
            let mut names: Vec<String> = all.iter().take(MOST_LISTED).map(Node::name_any).collect();
            names.extend(
                (all.len() > MOST_LISTED).then(|| format!("{} more", all.len() - MOST_LISTED)),
            );
            return Err(Failure::input(format!("the cluster has no node `{name}`"))
                .remedy(format!("its nodes are {}", list(&names))));
        };
        if let Some(objection) = objection(node) {
            return Err(Failure::measurement(format!("the node {name} {objection}")).remedy(
                "name another, or set `node_selector` and `tolerations` under `cluster:`",
            ));
        }
    }
    Ok(())
}

fn describe(node: &Node, machine: usize) -> record::Node {
    let status = node.status.clone().unwrap_or_default();
    let (info, capacity) =
        (status.node_info.unwrap_or_default(), status.capacity.unwrap_or_default());
    let amount = |name: &str| capacity.get(name).map_or("", |quantity| &quantity.0);
    record::Node {
        name: node.name_any(),
        machine,
        kernel: info.kernel_version,
        runtime: Some(info.container_runtime_version),
        cpu_mcpu: containers::millicores(amount("cpu")).unwrap_or_default(),
        memory_bytes: containers::bytes(amount("memory")).unwrap_or_default(),
    }
}

#[cfg(test)]
mod tests {
    use meshcost_core::simulation;
    use serde_json::json;

    use super::*;

    fn node(name: &str, zone: &str) -> Node {
        let status = json!({"conditions": [{"type": "Ready", "status": "True"}]});
        serde_json::from_value(
            json!({"metadata": {"name": name, "labels": {ZONE: zone}}, "status": status}),
        )
        .unwrap()
    }

    #[test]
    fn records_the_placement_that_it_got_and_not_the_one_that_was_asked_for() {
        let three = [node("a", "east"), node("b", "west"), node("c", "east")];
        for (nodes, asked, bff, got) in [
            (&three[..], "cross-node", "c", Placement::CrossNode),
            (&three[..], "cross-zone", "b", Placement::CrossZone),
            (&three[..], "same-node", "a", Placement::SameNode),
            (&three[..2], "cross-node", "b", Placement::CrossZone),
            (&three[..1], "cross-zone", "a", Placement::SameNode),
        ] {
            let scenario =
                simulation::scenario(&format!("placement: {asked}\ntests: [http: {{rate: 1}}]"))
                    .unwrap();
            let choice = among(nodes, &scenario, &Seats::default()).unwrap();
            assert_eq!((choice.seats.bff.as_str(), choice.placement), (bff, got), "{asked}");
        }
    }

    #[test]
    fn uses_only_the_nodes_that_the_tests_need() {
        let nodes = ["a", "b", "c", "d"].map(|name| node(name, "east"));
        for (test, used) in [
            ("{http: {rate: 1}}", "ab"),
            ("{http: {rate: 1}, clients: 2}", "abc"),
            ("{http: {rate: 1}, clients: 9}", "abcd"),
            ("{iperf3: {client_node: d, server_node: c}}", "dc"),
            ("{iperf3: {client_node: b}}", "ba"),
            ("{iperf3: {client_node: c, server_node: c}}", "c"),
            ("{iperf3: {matrix: true}}", "abcd"),
        ] {
            let scenario = simulation::scenario(&format!("tests: [{test}]")).unwrap();
            let choice = among(&nodes, &scenario, &Seats::default()).unwrap();
            assert_eq!(choice.names().concat(), used, "{test}");
            assert_eq!(choice.placement == Placement::SameNode, used == "c");
        }
    }
}
