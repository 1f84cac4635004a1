//! The rights and the network paths that a run needs, as manifests to apply.

use futures::future::try_join_all;
use k8s_openapi::api::authentication::v1::SelfSubjectReview;
use k8s_openapi::api::authorization::v1::SelfSubjectAccessReview;
use k8s_openapi::api::networking::v1::NetworkPolicy;
use k8s_openapi::api::rbac::v1::ClusterRole;
use kube::api::{ListParams, PostParams};
use kube::{Api, ResourceExt};
use meshcost_apps::protocol::APP_PORT;
use meshcost_apps::protocol::WEBHOOK_PORT;
use meshcost_core::report::number::list;
use meshcost_core::scenario::{Origin, Source, Test, Transport, Via};
use serde_json::{Value, json};

use super::api;
use super::blueprint::{MANAGED, Room, WORKLOAD_LABEL, document, typed};
use super::site::Site;
use crate::failure::{Failure, Result};

/// A role that a run needs, in one namespace or everywhere.
struct Grant {
    role: ClusterRole,
    namespace: Option<String>,
}

/// Rights that are missing, and whether a run can do without them.
pub struct Lack {
    pub failure: Failure,
    pub is_required: bool,
}

impl Site {
    fn grants(&self) -> Vec<Grant> {
        let roles: Vec<ClusterRole> =
            serde_saphyr::from_multiple(include_str!("../../../manifests/rbac.yaml"))
                .expect("the roles are valid");
        let blueprint = &self.blueprint;
        let scenario = &blueprint.scenario;
        let has_ingress = scenario.tests.iter().any(|test| test.traffic.via == Via::Ingress);
        let grants = |role: ClusterRole| {
            let places = match role.name_any().as_str() {
                "meshcost-namespaces" if !blueprint.makes_namespaces() => Vec::new(),
                "meshcost-reference" if blueprint.injector_room().is_none() => Vec::new(),
                "meshcost-ingress" if !has_ingress => Vec::new(),
                "meshcost-prometheus" => match scenario.prometheus.as_ref().map(|p| &p.source) {
                    Some(Source::Service { namespace, .. }) => vec![Some(namespace.clone())],
                    _ => Vec::new(),
                },
                "meshcost-work" | "meshcost-ingress" if !blueprint.makes_namespaces() => blueprint
                    .rooms()
                    .into_iter()
                    .map(|room| Some(blueprint.namespace_name(room)))
                    .collect(),
                _ => vec![None],
            };
            places.into_iter().map(move |namespace| Grant { role: role.clone(), namespace })
        };
        roles.into_iter().flat_map(grants).collect()
    }

    /// The resources on which a grant's rules are not all allowed.
    async fn denied(&self, grant: &Grant) -> Result<Vec<String>> {
        let mut questions = Vec::new();
        for rule in grant.role.rules.iter().flatten() {
            for resource in rule.resources.iter().flatten() {
                questions.extend(
                    rule.verbs
                        .iter()
                        .map(|verb| (rule.api_groups.iter().flatten().next(), resource, verb)),
                );
            }
        }
        let reviews = Api::<SelfSubjectAccessReview>::all(self.client.clone());
        let ask = async |(group, name, verb): (Option<&String>, &String, &String)| {
            let (resource, subresource) = name.split_once('/').unwrap_or((name, ""));
            let review = typed(json!({"spec": {"resourceAttributes": {
                "group": group, "resource": resource, "subresource": subresource, "verb": verb, "namespace": grant.namespace,
            }}}));
            let answer =
                api::call(async || reviews.create(&PostParams::default(), &review).await).await;
            let status = answer.map_err(|error| error.failure("ask for your rights"))?.status;
            Ok::<_, Failure>((!status.is_some_and(|status| status.allowed)).then(|| name.clone()))
        };
        let mut denied: Vec<String> =
            try_join_all(questions.into_iter().map(ask)).await?.into_iter().flatten().collect();
        denied.dedup();
        Ok(denied)
    }

    pub async fn missing_rights(&self) -> Result<Option<Lack>> {
        let reviews = Api::<SelfSubjectReview>::all(self.client.clone());
        let review =
            api::once(reviews.create(&PostParams::default(), &SelfSubjectReview::default())).await;
        let user = review
            .ok()
            .and_then(|review| review.status?.user_info?.username)
            .unwrap_or_else(|| "YOUR-USER".into());
        let (mut resources, mut documents, mut is_required) = (Vec::new(), Vec::new(), false);
        for grant in self.grants() {
            let denied = self.denied(&grant).await?;
            if denied.is_empty() {
                continue;
            }
            is_required |=
                grant.role.name_any() != "meshcost-read" || denied.contains(&"nodes".into());
            resources.extend(denied);
            let role = document(&grant.role);
            if !documents.contains(&role) {
                documents.push(role);
            }
            documents.push(document(&binding(&grant, &user)));
        }
        resources.sort();
        resources.dedup();
        let failure = Failure::measurement(format!("{user} lacks rights on {}", list(&resources)))
            .remedy("have an administrator apply the RBAC below")
            .manifest(documents.concat());
        Ok((!resources.is_empty()).then_some(Lack { failure, is_required }))
    }

    /// The names of the network policies in a room.
    pub async fn policies(&self, room: Room) -> Vec<String> {
        let list = api::once(self.api::<NetworkPolicy>(room).list(&ListParams::default())).await;
        list.into_iter().flatten().map(|policy| policy.name_any()).collect()
    }

    /// Policies that let every arm work where all else is denied. They name no namespace.
    pub fn network_policies(&self) -> String {
        let (meshes, tests) = (|| self.blueprint.meshes(), &self.blueprint.scenario.tests);
        let tcp = |ports: std::collections::BTreeSet<u16>| -> Vec<Value> {
            ports.into_iter().map(|port| json!({"port": port})).collect()
        };
        let mut between =
            tcp(meshes().flat_map(|mesh| mesh.ports.proxy.clone()).chain([APP_PORT]).collect());
        if tests.iter().filter_map(Test::streams).any(|streams| streams.transport == Transport::Udp)
        {
            between.push(json!({"port": APP_PORT, "protocol": "UDP"}));
        }
        let mut outward =
            tcp(meshes().flat_map(|mesh| mesh.ports.control_plane.clone()).chain([53]).collect());
        outward.push(json!({"port": 53, "protocol": "UDP"}));
        let ours = json!({"matchLabels": {MANAGED.0: MANAGED.1}});
        // Other ways in hide the client behind a node's or a proxy's address.
        let is_direct = tests
            .iter()
            .all(|test| test.traffic.via.is_direct() && test.traffic.from == Origin::Cluster);
        let peers = is_direct.then(|| json!([{"podSelector": ours}]));
        let policy = |name: &str, spec: Value| {
            document(&typed::<NetworkPolicy>(json!({"metadata": {"name": name}, "spec": spec})))
        };
        let workload = policy(
            "meshcost",
            json!({
                "podSelector": ours,
                "policyTypes": ["Ingress", "Egress"],
                "ingress": [{"from": peers, "ports": between}],
                "egress": [{"to": [{"podSelector": ours}], "ports": between}, {"ports": outward}],
            }),
        );
        let injector = self.blueprint.injector_room().map(|_| {
            policy(
                "meshcost-injector",
                json!({
                    "podSelector": {"matchLabels": {WORKLOAD_LABEL: "injector"}},
                    "ingress": [{"ports": [{"port": WEBHOOK_PORT}]}],
                }),
            )
        });
        workload + &injector.unwrap_or_default()
    }
}

fn binding(Grant { role, namespace }: &Grant, user: &str) -> Value {
    let group = "rbac.authorization.k8s.io";
    // A name of the user's own, so that applying it takes nobody else's rights away.
    let mut metadata =
        json!({"name": format!("{}-{}", role.name_any(), &crate::files::sha256(user)[..8])});
    if let Some(namespace) = namespace {
        metadata["namespace"] = namespace.as_str().into();
    }
    json!({
        "apiVersion": format!("{group}/v1"),
        "kind": if namespace.is_some() { "RoleBinding" } else { "ClusterRoleBinding" },
        "metadata": metadata,
        "roleRef": {"apiGroup": group, "kind": "ClusterRole", "name": role.name_any()},
        "subjects": [{"apiGroup": group, "kind": "User", "name": user}],
    })
}
