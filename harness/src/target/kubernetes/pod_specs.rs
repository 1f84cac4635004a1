//! What all of meshcost's own pods have in common, and the pods that outlast a trial.

use std::time::Duration;

use k8s_openapi::api::core::v1::Pod;
use meshcost_apps::protocol::{CONTROL_PORT, READY_PORT, TOKEN_VARIABLE, WEBHOOK_PORT};
use meshcost_core::quantity::{Bytes, Cpu};
use meshcost_core::quiet::MAX_STRETCH;
use meshcost_core::scenario::Test;
use serde_json::{Value, json};

use super::blueprint::{Blueprint, Room, run_name, template, typed};

pub struct Order<'a> {
    pub room: Room,
    pub workload: &'a str,
    pub suffix: String,
    /// Any one of these.
    pub nodes: &'a [String],
    /// The arm whose mesh it joins.
    pub enrolled: Option<usize>,
    /// The app's subcommand comes first.
    pub arguments: Vec<String>,
    pub deadline: Duration,
}

/// A condition on a node's fields, which can name only one.
pub fn is_node(node: &str) -> Value {
    json!({"key": "metadata.name", "operator": "In", "values": [node]})
}

/// The longest that a trial's pods may live if the harness dies.
fn lifetime(test: &Test) -> Duration {
    let point_slack = |timed| if timed { Duration::from_mins(5) } else { Duration::from_hours(24) };
    let slack: Duration =
        test.points.iter().map(|point| point_slack(point.http.wanted_slices().is_some())).sum();
    test.planned_time().mul_f64(MAX_STRETCH as f64) + slack + Duration::from_mins(10)
}

pub fn control_port() -> String {
    format!("--control-port={CONTROL_PORT}")
}

impl Blueprint {
    pub(super) fn trial_deadline(&self) -> Duration {
        let start =
            self.scenario.workload.own.as_ref().map_or(Duration::ZERO, |own| own.ready_timeout.0);
        self.scenario.tests.iter().map(lifetime).max().unwrap_or_default().saturating_add(start)
    }

    /// Meters and the injector are replaced between trials when they near this.
    pub fn helper_deadline(&self) -> Duration {
        self.trial_deadline().saturating_mul(3)
    }

    /// The age beyond which one of those might not last through another trial.
    pub fn helper_retirement(&self) -> Duration {
        self.trial_deadline().saturating_mul(2)
    }

    pub(super) fn pod(&self, order: Order) -> Value {
        let settings = &self.scenario.cluster;
        let mut pod = template(include_str!("../../../manifests/pod.yaml"));
        let name = format!("{}-{}-{}", order.workload, self.run, order.suffix);
        let mut metadata = self.metadata(Some(order.room), name);
        let [labels, annotations] = self.pod_marks(order.enrolled, order.workload);
        metadata.labels.get_or_insert_default().extend(labels);
        metadata.annotations = Some(annotations);
        pod["metadata"] = json!(metadata);

        let spec = &mut pod["spec"];
        spec["serviceAccountName"] = run_name(&self.run).into();
        spec["activeDeadlineSeconds"] = order.deadline.as_secs().min(i32::MAX as u64).into();
        let terms: Value =
            order.nodes.iter().map(|node| json!({"matchFields": [is_node(node)]})).collect();
        // Not `nodeName`, which would pass by the scheduler and its checks.
        spec["affinity"] = json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {
            "nodeSelectorTerms": terms,
        }}});
        spec["tolerations"] = json!(settings.tolerations);
        if order.room != Room::Meter {
            spec["nodeSelector"] = json!(settings.node_selector);
        }
        let secrets =
            settings.pull_secrets.iter().map(|secret| json!({"name": self.secret_name(secret)}));
        spec["imagePullSecrets"] = secrets.collect();

        let container = &mut spec["containers"][0];
        container["name"] = order.workload.into();
        container["image"] = self.image.as_str().into();
        if order.arguments.contains(&control_port()) {
            container["env"] = json!([{"name": TOKEN_VARIABLE, "value": self.token}]);
        }
        let ready = format!("--ready=0.0.0.0:{READY_PORT}");
        container["args"] =
            ["app".into()].into_iter().chain(order.arguments).chain([ready]).collect();
        let (cpu, memory) = settings.requested();
        let amounts = |cpu: Option<Cpu>, memory: Option<Bytes>| -> serde_json::Map<_, _> {
            let both = [
                ("cpu", cpu.map(|cpu| cpu.to_string())),
                ("memory", memory.map(|m| m.to_string())),
            ];
            both.into_iter()
                .filter_map(|(name, amount)| Some((name.into(), amount?.into())))
                .collect()
        };
        container["resources"] = json!({
            "requests": amounts(Some(cpu), Some(memory)),
            "limits": amounts(settings.limits.cpu, settings.limits.memory),
        });
        pod
    }

    /// Without `cgroups` it has no host path, and reads only its machine's idle and stolen time.
    pub fn meter(&self, node: &str, number: usize, cgroups: bool) -> Pod {
        let mut pod = self.pod(Order {
            room: Room::Meter,
            workload: "meter",
            suffix: number.to_string(),
            nodes: &[node.into()],
            enrolled: None,
            arguments: vec!["meter".into(), control_port(), "--cgroups=/cgroups".into()],
            deadline: self.helper_deadline(),
        });
        let spec = &mut pod["spec"];
        if cgroups {
            let mount = template(include_str!("../../../manifests/meter.yaml"));
            spec["volumes"] = mount["volumes"].clone();
            spec["containers"][0]["volumeMounts"] = mount["containers"][0]["volumeMounts"].clone();
        }
        // Each probe would cost it more than its readings do.
        spec["containers"][0]["readinessProbe"] = Value::Null;
        typed(pod)
    }

    pub fn injector(&self, room: Room, number: usize, node: &str) -> Pod {
        let host = format!("--host=injector-{}.{}.svc", self.run, self.namespace_name(room));
        typed(self.pod(Order {
            room,
            workload: "injector",
            suffix: number.to_string(),
            nodes: &[node.into()],
            enrolled: None,
            arguments: vec![
                "injector".into(),
                control_port(),
                format!("--listen=0.0.0.0:{WEBHOOK_PORT}"),
                host,
                format!("--image={}", self.image),
            ],
            deadline: self.helper_deadline(),
        }))
    }
}
