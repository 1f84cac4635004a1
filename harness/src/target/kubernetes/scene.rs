//! The pods and the ways in that one trial gets, as values.

use std::slice::from_ref;

use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::api::core::v1::{Pod, Service};
use k8s_openapi::api::networking::v1::Ingress;
use kube::api::ObjectMeta;
use meshcost_apps::protocol::{ADD_ANNOTATION, AGENT_COMMAND, AGENT_FOLDER, APP_PORT, READY_PORT};
use meshcost_core::profile::Profile;
use meshcost_core::quantity::{Bytes, Cpu};
use meshcost_core::scenario::{KnownCost, Origin, Streams, Test, Transport, Via};
use serde_json::{Value, json};

use super::blueprint::{
    Blueprint, MANAGED, RUN_LABEL, Room, TRIAL_LABEL, WORKLOAD_LABEL, template, typed,
};
use super::own::Manifests;
use super::pod_specs::{Order, control_port};
use super::seats::Seats;
use crate::target::apps::{self, CLIENT, GENERATOR, SERVER};

const REPLICA_LABEL: &str = "meshcost/replica";
/// Below the usual ranges of node ports and of ports that the kernel hands out.
const HOST_PORTS: std::ops::Range<usize> = 20_000..30_000;

#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub blueprint: &'a Blueprint,
    pub arm: usize,
    /// Of the trial, among those on this cluster.
    pub number: usize,
    pub test: &'a Test,
    pub seats: &'a Seats,
}

fn listen() -> String {
    format!("--listen=0.0.0.0:{APP_PORT}")
}

impl<'a> Scene<'a> {
    pub fn room(self) -> Room {
        Room::Arm(self.arm)
    }

    pub fn mesh(self) -> Option<&'a Profile> {
        self.blueprint.scenario.arms[self.arm].mesh()
    }

    /// The user's workload, if that is what this test calls.
    pub fn own(self) -> Option<&'a Manifests> {
        self.blueprint.own.as_ref().filter(|_| self.test.streams().is_none())
    }

    /// The built-in apps, from the one that the clients call.
    pub fn apps(self) -> Vec<String> {
        if self.test.streams().is_some() { vec![SERVER.into()] } else { self.blueprint.chain() }
    }

    fn metadata(self, name: &str) -> ObjectMeta {
        let name = format!("{name}-{}-{}", self.blueprint.run, self.number);
        self.blueprint.metadata(Some(self.room()), name)
    }

    /// It owns what the trial makes besides meshcost's own pods, and is no heartbeat.
    pub fn lease(self) -> Lease {
        let mut metadata = self.metadata("trial");
        metadata.labels.get_or_insert_default().remove(MANAGED.0);
        Lease { metadata, spec: None }
    }

    fn pod(
        self,
        workload: &str,
        replica: usize,
        nodes: &[String],
        arguments: Vec<String>,
    ) -> Value {
        let blueprint = self.blueprint;
        let is_meshed =
            workload != GENERATOR || self.test.has_meshed_client(blueprint.scenario.client);
        let mut pod = blueprint.pod(Order {
            room: self.room(),
            workload,
            suffix: format!("{}-{replica}", self.number),
            nodes,
            enrolled: is_meshed.then_some(self.arm),
            arguments,
            deadline: blueprint.trial_deadline(),
        });
        pod["metadata"]["labels"][TRIAL_LABEL] = self.number.to_string().into();
        pod["metadata"]["labels"][REPLICA_LABEL] = replica.to_string().into();
        pod
    }

    /// The application's port, for each protocol that the test uses. iperf3 always needs TCP.
    fn ports(self, key: &str) -> Vec<Value> {
        let is_udp = self.test.streams().is_some_and(|streams| streams.transport == Transport::Udp);
        let protocols = ["TCP"].into_iter().chain(is_udp.then_some("UDP"));
        let port = |protocol: &str| {
            // Meshes read a port's name, and should not take HTTP for plain TCP.
            let name = self.test.streams().map(|_| protocol.to_lowercase());
            json!({key: APP_PORT, "protocol": protocol, "name": name})
        };
        protocols.map(port).collect()
    }

    fn serving(self, mut pod: Value, is_entry: bool, replica: usize) -> Value {
        let mut ports = self.ports("containerPort");
        if is_entry && self.test.traffic.via == Via::HostPort {
            // The last trial's pods still hold theirs.
            let seed: usize = self.blueprint.run.bytes().map(usize::from).sum();
            let host_port =
                HOST_PORTS.start + (seed * 97 + self.number * 64 + replica) % HOST_PORTS.len();
            for port in &mut ports {
                port["hostPort"] = host_port.into();
            }
        }
        pod["spec"]["containers"][0]["ports"] = ports.into();
        pod
    }

    /// The known costs of the reference sidecar are shared among the pods at the path's end.
    fn burdened(self, mut pod: Value, replicas: usize) -> Value {
        let add = self.blueprint.scenario.arms[self.arm].add;
        if add != KnownCost::default() {
            let cpu = Cpu { millicores: add.cpu.millicores / replicas as f64 };
            let share = KnownCost { cpu, memory: Bytes(add.memory.0 / replicas as u64), ..add };
            pod["metadata"]["annotations"][ADD_ANNOTATION] = json!(share).to_string().into();
        }
        pod
    }

    fn iperf3(self, streams: &Streams, workload: &str, replica: usize, node: &String) -> Value {
        let arguments =
            ["iperf3".into(), control_port()].into_iter().chain((workload == SERVER).then(listen));
        let mut pod = self.pod(workload, replica, from_ref(node), arguments.collect());
        let (spec, extra) =
            (&mut pod["spec"], template(include_str!("../../../manifests/iperf3.yaml")));
        spec["volumes"] = extra["volumes"].clone();
        spec["containers"][0]["volumeMounts"] = extra["volumeMounts"].clone();
        let mut install = spec["containers"][0].clone();
        (install["name"], install["args"]) =
            ("install".into(), json!(["app", "install", AGENT_FOLDER]));
        (install["readinessProbe"], install["env"]) = (Value::Null, Value::Null);
        spec["initContainers"] = json!([install]);
        spec["containers"][0]["command"] = json!(AGENT_COMMAND);
        spec["containers"][0]["image"] =
            json!(streams.image.as_ref().unwrap_or(&self.blueprint.image));
        pod
    }

    /// The built-in apps' pods, from the last that a request meets. Every hop crosses between the
    /// two seats. `address_of` gives the address of an app's Service.
    pub fn servers(self, address_of: &dyn Fn(&str) -> String) -> Vec<Pod> {
        if let Some(streams) = self.test.streams() {
            let ends = self.seats.ends(streams);
            let server = |(replica, (_, node)): (usize, &(String, String))| {
                let pod = self.serving(self.iperf3(streams, SERVER, replica, node), true, replica);
                typed(self.burdened(pod, ends.len()))
            };
            return ends.iter().enumerate().map(server).collect();
        }
        let (workload, chain, mut pods) =
            (&self.blueprint.scenario.workload, self.apps(), Vec::new());
        for (place, app) in chain.iter().enumerate().rev() {
            let node = if place % 2 == 0 { &self.seats.bff } else { &self.seats.client };
            let next = chain.get(place + 1).map(|next| address_of(next));
            let (is_last, replicas) = (next.is_none(), workload.replicas(app));
            let arguments =
                apps::of_chain(workload, self.test, app, &format!("0.0.0.0:{APP_PORT}"), next);
            pods.extend((0..replicas).map(|replica| {
                let pod = self.serving(
                    self.pod(app, replica, from_ref(node), arguments.clone()),
                    place == 0,
                    replica,
                );
                typed::<Pod>(if is_last { self.burdened(pod, replicas) } else { pod })
            }));
        }
        pods
    }

    /// The generators or iperf3's clients, unless they run outside the cluster.
    pub fn senders(self) -> Vec<Pod> {
        if self.test.traffic.from == Origin::Here {
            return Vec::new();
        } else if let Some(streams) = self.test.streams() {
            let client = |(replica, (node, _))| typed(self.iperf3(streams, CLIENT, replica, &node));
            return self.seats.ends(streams).into_iter().enumerate().map(client).collect();
        }
        let nodes = self.seats.of_generators(self.test.traffic.clients);
        let generator = |replica| {
            let mut pod =
                self.pod(GENERATOR, replica, nodes, vec![GENERATOR.into(), control_port()]);
            if nodes.len() > 1 {
                pod["spec"]["topologySpreadConstraints"] = json!([{
                    "maxSkew": 1,
                    "topologyKey": "kubernetes.io/hostname",
                    "whenUnsatisfiable": "DoNotSchedule",
                    "labelSelector": {"matchLabels": self.selector(GENERATOR)},
                }]);
            }
            typed(pod)
        };
        (0..self.test.traffic.clients).map(generator).collect()
    }

    /// A meshed pod with which admission can be tried, when the real ones are the user's.
    pub fn stand_in(self) -> Option<Pod> {
        self.own().map(|_| {
            typed(self.pod("backend", 0, from_ref(&self.seats.bff), vec!["backend".into()]))
        })
    }

    fn selector(self, workload: &str) -> Value {
        json!({RUN_LABEL: self.blueprint.run, TRIAL_LABEL: self.number.to_string(), WORKLOAD_LABEL: workload})
    }

    /// The trial's own Services: first the ways in, in the order of the servers.
    pub fn services(self) -> Vec<Service> {
        let via = self.test.traffic.via;
        let needs_services = self.mesh().is_some_and(|mesh| mesh.needs_services);
        let kind = if via == Via::NodePort { "NodePort" } else { "ClusterIP" };
        let service = |name: &str, selector: Value, ports: Vec<Value>| -> Service {
            typed(
                json!({"metadata": self.metadata(name), "spec": {"type": kind, "selector": selector, "ports": ports}}),
            )
        };
        let mut services = Vec::new();
        match self.test.streams() {
            Some(streams) if matches!(via, Via::Service | Via::NodePort) || needs_services => {
                services.extend((0..self.seats.ends(streams).len()).map(|replica| {
                    let mut selector = self.selector(SERVER);
                    selector[REPLICA_LABEL] = replica.to_string().into();
                    service(&format!("{SERVER}-{replica}"), selector, self.ports("port"))
                }));
            }
            None if via == Via::NodePort => {
                services.push(service("entry", self.selector(&self.apps()[0]), self.ports("port")));
            }
            _ => {}
        }
        if needs_services {
            let sender = if self.test.streams().is_some() { CLIENT } else { GENERATOR };
            services.push(service(
                sender,
                self.selector(sender),
                vec![json!({"port": READY_PORT})],
            ));
        }
        services
    }

    pub fn ingress_host(self) -> String {
        let own = || format!("{}-{}.meshcost.invalid", self.blueprint.run, self.arm);
        self.test.traffic.ingress.host.clone().unwrap_or_else(own)
    }

    pub fn ingress(self) -> Option<Ingress> {
        (self.test.traffic.via == Via::Ingress).then(|| {
            let service = self.blueprint.service(self.room(), &self.apps()[0]).metadata.name;
            let backend = json!({"service": {"name": service, "port": {"number": APP_PORT}}});
            typed(json!({"metadata": self.metadata("entry"), "spec": {
                "ingressClassName": self.test.traffic.ingress.class,
                "rules": [{
                    "host": self.ingress_host(),
                    "http": {"paths": [{"path": "/", "pathType": "Prefix", "backend": backend}]},
                }],
            }}))
        })
    }
}
