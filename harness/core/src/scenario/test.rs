//! One test of a scenario: its load, its traffic, and what it can tell.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_saphyr::Spanned;
use strum::VariantArray;

use super::file::TestEntry;
use super::points::points;
use super::resolve::{Context, Fault, at_most, checked_name, fault};
use super::{
    Arm, Client, HttpLoad, Ingress, Origin, Point, Protocol, Scenario, Shape, Streams, Traffic,
    Transport, Via,
};
use crate::input::InputError;
use crate::metric::Metric;
use crate::quantity::{Bytes, Count, Span};

const MAX_CLIENTS: u64 = 64;
const MAX_TEST_TIME: Span = Span::from_millis(24 * 3_600_000);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Test {
    pub name: String,
    /// How long usage is read before any load.
    pub idle: Span,
    /// More than one makes a sweep, which runs in this order on the same pods.
    pub points: Vec<Point>,
    #[serde(default)]
    pub traffic: Traffic,
}

impl Test {
    /// The time that one trial spends measuring, where that is known beforehand.
    pub fn planned_time(&self) -> Duration {
        self.idle.0 + self.points.iter().map(|point| point.http.planned_time()).sum::<Duration>()
    }

    pub fn streams(&self) -> Option<&Streams> {
        self.points.first()?.http.streams()
    }

    /// The load of one of its points, in a few words.
    pub fn describe(&self, point: &Point) -> String {
        point.http.describe() + &self.traffic.describe()
    }

    /// Whether the pods that send the load join the mesh. Both ends of a stream do.
    pub fn has_meshed_client(&self, client: Client) -> bool {
        self.traffic.from == Origin::Cluster
            && (client == Client::Meshed || self.streams().is_some())
    }

    /// The arm has a mesh, and that does not carry this load.
    pub fn bypasses(&self, arm: &Arm) -> bool {
        arm.mesh().zip(self.streams()).is_some_and(|(mesh, own)| !mesh.carries(own.transport))
    }

    /// The metrics that it has rows for, besides queries.
    pub fn metrics(&self) -> Vec<Metric> {
        use Metric::{Bandwidth, Capacity, CpuMeshPerGbit, CpuPerRequest, Jitter, Loss};
        let shape = self.points.first().map(|point| &point.http.shape);
        let has = |metric: &Metric| match shape {
            // Each arm ends at a rate of its own, where little else can be compared.
            Some(Shape::Capacity(_)) => {
                matches!(metric, Capacity | CpuPerRequest | Metric::PodStartup)
            }
            Some(Shape::Streams(streams)) => match metric {
                Loss | Jitter => streams.transport == Transport::Udp,
                Metric::Retransmits => streams.transport == Transport::Tcp,
                Bandwidth | CpuMeshPerGbit | Metric::PodStartup => true,
                other => matches!(other.unit(), "mCPU" | "MiB"),
            },
            _ => metric.is_measured(),
        };
        Metric::VARIANTS.iter().copied().filter(has).collect()
    }

    /// Those that its verdict rests on.
    pub fn headline(&self) -> Vec<Metric> {
        use Metric::{Bandwidth, CpuTotal, Jitter, Loss, MemoryTotal};
        match self.points.first().map(|point| &point.http.shape) {
            Some(Shape::Capacity(_)) => vec![Metric::Capacity],
            // At full speed, an arm that uses less CPU may only have done less.
            Some(Shape::Requests { .. }) => {
                vec![Metric::Throughput, Metric::LatencyP99, CpuTotal, MemoryTotal]
            }
            Some(Shape::Streams(Streams { matrix: true, .. })) => vec![Bandwidth],
            Some(Shape::Streams(Streams { transport: Transport::Udp, .. })) => {
                vec![Bandwidth, Loss, Jitter]
            }
            // Each arm moves what it can, so the slowest would seem the lightest.
            Some(Shape::Streams(Streams { bitrate: None, .. })) => {
                vec![Bandwidth, Metric::CpuMeshPerGbit, MemoryTotal]
            }
            Some(Shape::Streams(_)) => vec![Bandwidth, CpuTotal, MemoryTotal],
            _ => Metric::HEADLINE.into(),
        }
    }
}

/// `scenario` has everything but this test and those after it.
pub(super) fn resolve(
    typed: &Spanned<TestEntry>,
    scenario: &Scenario,
    payload: Bytes,
    context: &Context,
) -> Result<Test, InputError> {
    let (entry, place) = (&typed.value, typed.referenced);
    let name = entry.name.clone().unwrap_or_else(|| format!("test-{}", scenario.tests.len() + 1));
    let name = context.at(place, checked_name(&name))?;
    let only = |http: HttpLoad| vec![Point { series: name.clone(), http }];
    let (points, protocol, keepalive) = match (&entry.http, &entry.iperf3, &entry.capacity) {
        (Some(Spanned { value: http, referenced, .. }), None, None) => {
            (context.at(*referenced, points(&name, http, payload))?, http.protocol, http.keepalive)
        }
        (None, Some(Spanned { value: iperf3, referenced, .. }), None) => {
            (only(context.at(*referenced, iperf3.load(context.local))?), Protocol::Http1, None)
        }
        (None, None, Some(Spanned { value: search, referenced, .. })) => (
            only(context.at(*referenced, search.load(payload))?),
            search.protocol,
            search.keepalive,
        ),
        _ => {
            let cause = "a test needs exactly one of `http`, `iperf3` and `capacity`";
            return context.at(place, fault(cause, "for example `http: {rate: 100}`"));
        }
    };
    let is_outside = entry.from == Origin::Here && !context.local;
    let clients = at_most(entry.clients.unwrap_or(Count(1)), MAX_CLIENTS, "clients");
    let mut traffic = Traffic {
        via: entry.via.unwrap_or(if is_outside { Via::NodePort } else { Via::Service }),
        from: entry.from,
        ingress: entry.ingress.clone(),
        clients: context.at(place, clients)?,
        protocol,
        keepalive: keepalive.unwrap_or(true),
        mix: Vec::new(),
        verify: entry.verify.as_ref().map(|request| request.value.clone()),
    };
    for request in &entry.requests {
        context.at(request.referenced, traffic.add(request.value.clone()))?;
    }
    if let Some(request) = &entry.verify {
        context.at(request.referenced, request.value.check(protocol))?;
    }
    let together = |point: Point| Point { http: point.http.times(traffic.clients), ..point };
    let test = Test {
        name,
        idle: entry.idle.unwrap_or(Span::from_millis(1000)),
        points: points.into_iter().map(together).collect(),
        traffic,
    };
    let checks = [check_size, check_route, check_requests, check_arms];
    for check in checks {
        context.at(place, check(&test, scenario))?;
    }
    let is_routed = test.traffic.via != Via::Service || test.traffic.from != Origin::Cluster;
    if context.local && is_routed {
        let remedy = "use a cluster, or remove `via` and `from`";
        return context.at(place, fault("--local has only loopback", remedy));
    }
    Ok(test)
}

fn check_size(test: &Test, scenario: &Scenario) -> Result<(), Fault> {
    let series = |test: &Test| test.points.iter().map(|p| p.series.clone()).collect::<Vec<_>>();
    let own = series(test);
    let clashes = |e: &Test| e.name == test.name || series(e).iter().any(|s| own.contains(s));
    if scenario.tests.iter().any(clashes) {
        return fault(format!("two tests are named `{}`", test.name), "rename one");
    }
    if test.planned_time() > MAX_TEST_TIME.0 {
        return fault("one trial of this test would take over 24 hours", "shorten it");
    }
    Ok(())
}

fn check_route(test: &Test, scenario: &Scenario) -> Result<(), Fault> {
    let (Traffic { via, from, .. }, workload) = (&test.traffic, &scenario.workload);
    if *via != Via::Ingress && test.traffic.ingress != Ingress::default() {
        return fault("`ingress` has no meaning without `via: ingress`", "add that, or remove it");
    } else if *via == Via::Ingress && test.traffic.protocol != Protocol::Http1 {
        return fault("an Ingress has no standard way to carry HTTP/2", "use another `via`");
    }
    if let Some(streams) = test.streams() {
        return if *via == Via::Ingress {
            fault("an Ingress carries only HTTP", "use `via: node-port`")
        } else if streams.matrix && *from == Origin::Here {
            fault("a matrix is sent from the nodes", "remove `from`")
        } else if streams.client_node.is_some() && *from == Origin::Here {
            fault("`from: here` has no client node", "remove one of the two")
        } else {
            Ok(())
        };
    }
    if *from == Origin::Here && scenario.client == Client::Meshed {
        fault("a client outside the cluster cannot be meshed", "remove `client: meshed`")
    } else if workload.own.is_some() && !via.is_direct() {
        fault(
            format!("`via: {via}` would expose your own workload outside the cluster"),
            "use `via: service` or `via: pod-ip`",
        )
    } else if matches!(via, Via::PodIp | Via::HostPort)
        && workload.replicas(&workload.chain()[0]) > 1
    {
        fault(format!("`via: {via}` reaches only one replica"), "use `replicas: 1`, or a Service")
    } else {
        Ok(())
    }
}

fn check_requests(test: &Test, scenario: &Scenario) -> Result<(), Fault> {
    let (traffic, is_own) = (&test.traffic, scenario.workload.own.is_some());
    if test.streams().is_some() {
        return if traffic.requests().next().is_some() {
            fault("iperf3 sends no requests", "remove `requests` and `verify`")
        } else if traffic.clients > 1 {
            fault("iperf3 has no `clients`", "use `pairs`")
        } else {
            Ok(())
        };
    }
    let has_payload = test.points.iter().any(|point| point.http.payload.0 > 0);
    let lacks_method = traffic.mix.is_empty() || traffic.requests().any(|r| r.path.is_none());
    if has_payload && (is_own || !traffic.mix.is_empty()) {
        fault("`payload` is for the built-in request", "remove it, and give a `body` or a `path`")
    } else if !is_own && traffic.requests().any(|request| request.target.is_some()) {
        fault("the built-in apps have one way in", "remove `target`, or give `workload.manifests`")
    } else if is_own && traffic.protocol == Protocol::Grpc && lacks_method {
        fault("gRPC needs a method", "give each of `requests` a `path: /package.Service/Method`")
    } else if !traffic.keepalive && traffic.protocol != Protocol::Http1 {
        fault("`keepalive: false` is for HTTP/1.1", "remove it, or `protocol`")
    } else {
        Ok(())
    }
}

fn check_arms(test: &Test, scenario: &Scenario) -> Result<(), Fault> {
    let is_meshed = test.has_meshed_client(scenario.client) && test.traffic.via.is_direct();
    for mesh in scenario.arms.iter().filter_map(|arm| arm.mesh()) {
        if test.streams().is_some() && mesh.tcp_proof.is_none() {
            return fault(
                format!("the profile `{}` has no `tcp_proof`, which iperf3 needs", mesh.name),
                "add one, or leave that mesh out",
            );
        } else if mesh.refuses_plaintext && !is_meshed {
            return fault(
                format!("{} lets no unmeshed client in", mesh.name),
                "set `client: meshed`, with `via: service`",
            );
        }
    }
    Ok(())
}
