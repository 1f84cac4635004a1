//! Chooses the nodes.

use k8s_openapi::api::core::v1::Node;
use kube::api::ListParams;
use kube::{Api, Client, ResourceExt};
use meshcost_core::record;
use meshcost_core::scenario::{ClusterSettings, Placement, Scenario};

use super::{api, containers};
use crate::failure::{Failure, Result};

const ZONE: &str = "topology.kubernetes.io/zone";

/// The node of the generator and the backend, and that of the BFF.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Seats {
    pub client: String,
    pub bff: String,
}

#[derive(Default)]
pub struct Choice {
    pub seats: Seats,
    pub placement: Placement,
    pub nodes: Vec<record::Node>,
    /// The nodes that a meter can be put on, where the control plane might be.
    pub tolerated: Vec<String>,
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
    let zones =
        |other: &Node| first.labels().get(ZONE).zip(other.labels().get(ZONE)).map(|(a, b)| a == b);
    let is_far = |other: &Node| zones(other) == Some(false);
    let fitting =
        others.iter().find(|other| is_far(other) == (scenario.placement == Placement::CrossZone));
    let second =
        fitting.or(others.first()).copied().filter(|_| scenario.placement != Placement::SameNode);
    let boot = |node: &Node| {
        Some(node.status.as_ref()?.node_info.as_ref()?.boot_id.clone()).filter(|id| !id.is_empty())
    };
    let other_machine =
        |node: &Node| usize::from(boot(node).is_none() || boot(node) != boot(first));
    Ok(Choice {
        seats: Seats { client: first.name_any(), bff: second.unwrap_or(first).name_any() },
        placement: match second {
            Some(second) if is_far(second) => Placement::CrossZone,
            Some(_) => Placement::CrossNode,
            None => Placement::SameNode,
        },
        nodes: [describe(first, 0)]
            .into_iter()
            .chain(second.map(|node| describe(node, other_machine(node))))
            .collect(),
        tolerated: all
            .iter()
            .filter(|node| obstacle(node, settings).is_none())
            .map(Node::name_any)
            .collect(),
    })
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
}
