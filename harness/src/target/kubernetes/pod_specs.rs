//! The blueprint's pods.

use std::time::Duration;

use k8s_openapi::api::core::v1::Pod;
use meshcost_apps::protocol::{ADD_ANNOTATION, WEBHOOK_PORT};
use meshcost_apps::protocol::{APP_PORT, CONTROL_PORT, READY_PORT, TOKEN_VARIABLE};
use meshcost_core::quantity::{Bytes, Cpu};
use meshcost_core::quiet::MAX_STRETCH;
use meshcost_core::scenario::{Client, KnownCost, Test};
use serde_json::{Value, json};

use super::blueprint::{Blueprint, Room, TRIAL_LABEL, WORKLOAD_LABEL, run_name, template, typed};
use super::nodes::Seats;

struct Order<'a> {
    room: Room,
    workload: &'a str,
    suffix: String,
    node: &'a str,
    /// The arm whose mesh it joins.
    enrolled: Option<usize>,
    arguments: Vec<String>,
    deadline: Duration,
}

/// The longest that a trial's pods may live if the harness dies.
fn lifetime(test: &Test) -> Duration {
    let point_slack = |timed| if timed { Duration::from_mins(5) } else { Duration::from_hours(24) };
    let slack: Duration =
        test.points.iter().map(|point| point_slack(point.http.wanted_slices().is_some())).sum();
    test.planned_time().mul_f64(MAX_STRETCH as f64) + slack + Duration::from_mins(10)
}

fn control_port() -> String {
    format!("--control-port={CONTROL_PORT}")
}

impl Blueprint {
    fn trial_deadline(&self) -> Duration {
        self.scenario.tests.iter().map(lifetime).max().unwrap_or_default()
    }

    /// Meters and the injector are replaced between trials when they near this.
    pub fn helper_deadline(&self) -> Duration {
        self.trial_deadline() * 3
    }

    /// The age beyond which one of those might not last through another trial.
    pub fn helper_retirement(&self) -> Duration {
        self.trial_deadline() * 2
    }

    fn pod(&self, order: Order) -> Value {
        let settings = &self.scenario.cluster;
        let mut pod = template(include_str!("../../../manifests/pod.yaml"));
        let name = format!("{}-{}-{}", order.workload, self.run, order.suffix);
        let mut metadata = self.metadata(Some(order.room), name);
        let labels = metadata.labels.get_or_insert_default();
        labels.extend(self.marks(order.enrolled, |marks| &marks.pod_labels));
        labels.insert(WORKLOAD_LABEL.into(), order.workload.into());
        let mut annotations = self.marks(order.enrolled, |marks| &marks.pod_annotations);
        annotations.extend(
            order.enrolled.iter().flat_map(|arm| self.scenario.arms[*arm].annotations.clone()),
        );
        metadata.annotations = Some(annotations);
        pod["metadata"] = json!(metadata);

        let spec = &mut pod["spec"];
        spec["serviceAccountName"] = run_name(&self.run).into();
        spec["activeDeadlineSeconds"] = order.deadline.as_secs().min(i32::MAX as u64).into();
        // Not `nodeName`, which would pass by the scheduler and its checks.
        spec["affinity"] = json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {
            "nodeSelectorTerms": [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": [order.node]}]}],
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
        let common = ["app".into(), order.workload.into(), format!("--ready=0.0.0.0:{READY_PORT}")];
        container["args"] = common.into_iter().chain(order.arguments).collect();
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

    /// One trial's pods. The generator and the backend share a node, so both hops cross to the BFF.
    pub fn workload(&self, arm: usize, trial: usize, seats: &Seats, backend: &str) -> Vec<Pod> {
        let shape = &self.scenario.workload;
        let listen = format!("--listen=0.0.0.0:{APP_PORT}");
        let pod = |workload, replica: usize, node, arguments| {
            let is_meshed = workload != "generator" || self.scenario.client == Client::Meshed;
            let mut pod = self.pod(Order {
                room: Room::Arm(arm),
                workload,
                suffix: format!("{trial}-{replica}"),
                node,
                enrolled: is_meshed.then_some(arm),
                arguments,
                deadline: self.trial_deadline(),
            });
            pod["metadata"]["labels"][TRIAL_LABEL] = trial.to_string().into();
            if workload != "generator" {
                pod["spec"]["containers"][0]["ports"] = json!([{"containerPort": APP_PORT}]);
            }
            pod
        };
        let add = self.scenario.arms[arm].add;
        let replicas = shape.backend_replicas;
        let share = KnownCost {
            cpu: Cpu { millicores: add.cpu.millicores / replicas as f64 },
            memory: Bytes(add.memory.0 / replicas as u64),
            ..add
        };
        let backends = (0..replicas).map(|replica| {
            let version = format!("--app-version={}", shape.backend_version);
            let arguments =
                vec![listen.clone(), version, format!("--delay={}", shape.backend_delay)];
            let mut pod = pod("backend", replica, &seats.client, arguments);
            if add != KnownCost::default() {
                pod["metadata"]["annotations"][ADD_ANNOTATION] = json!(share).to_string().into();
            }
            pod
        });
        let bffs = (0..shape.bff_replicas).map(|replica| {
            pod("bff", replica, &seats.bff, vec![listen.clone(), format!("--backend={backend}")])
        });
        backends
            .chain(bffs)
            .chain([pod("generator", 0, &seats.client, vec![control_port()])])
            .map(typed)
            .collect()
    }

    /// Without `cgroups` it has no host path, and reads only its machine's idle and stolen time.
    pub fn meter(&self, node: &str, number: usize, cgroups: bool) -> Pod {
        let mut pod = self.pod(Order {
            room: Room::Meter,
            workload: "meter",
            suffix: number.to_string(),
            node,
            enrolled: None,
            arguments: vec![control_port(), "--cgroups=/cgroups".into()],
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
            node,
            enrolled: None,
            arguments: vec![control_port(), format!("--listen=0.0.0.0:{WEBHOOK_PORT}"), host],
            deadline: self.helper_deadline(),
        }))
    }
}
