//! Every way in, through a real Traefik too; iperf3 in pods; and a Prometheus behind a Service.

use crate::support::cluster::{testbed, testbed_root};
use crate::support::{BRIEF, Desk, PROGRAM, eventually, is_flagged, number, repository};

/// The address of the tests themselves, as the nodes see it.
const HERE: &str = "10.200.0.1";
const SHORT: &str = "bitrate: 20Mbit/s, warmup: 500ms, duration: 1s, cooldown: 500ms";

fn load_image(desk: &Desk, tag: &str, files: &[&str]) {
    let script = |name: &str, words: &[&str]| {
        desk.spawn(repository(name).to_str().unwrap(), words).finish().exits(0)
    };
    script("testbed/pack", &[&[tag, "image.tar", "--"], files].concat());
    script("testbed/cluster", &["load", &testbed(), "image.tar"]);
}

/// Whether the second node has carried a connection with all these words, since it forgot them.
fn connections(desk: &Desk) -> impl Fn(&[&str]) -> bool {
    let conntrack = |verb| {
        let network = format!("--net={}/run/netns/node2", testbed_root());
        desk.spawn("nsenter", &[&network, "conntrack", verb]).finish().exits(0).stdout
    };
    conntrack("-F");
    move |words| {
        conntrack("-L").lines().any(|line| {
            words.iter().all(|word| line.split(" src=").nth(1).unwrap_or("").contains(word))
        })
    }
}

#[test]
#[ignore = "needs the test cluster"]
fn requests_come_in_by_every_way() {
    let desk = Desk::on_testbed();
    let test = |name, way| {
        format!(
            "\n  - {{name: {name}, {way}, idle: 0s, http: {{rate: 200, warmup: 0s, duration: 1s}}}}"
        )
    };
    let ways = [
        ("pod", "via: pod-ip, clients: 2"),
        ("node", "via: node-port"),
        ("host", "via: host-port"),
        ("here", "from: here"),
    ];
    let carried = connections(&desk);
    let run = desk.measure(
        &format!("tests:{}", ways.map(|(name, way)| test(name, way)).concat()),
        "--mesh reference --rounds 1 --format csv",
    );
    let run = run.finish().exits(0);
    for (name, _) in ways {
        let errors = run.row(name, "errors");
        assert!(
            errors["value"] == "0" && is_flagged(&errors, "outside") == (name == "here"),
            "{errors:?}"
        );
    }
    assert!(carried(&["10.244.1.", "dst=10.200.0.12 ", "dport=3"]), "no node port");
    assert!(carried(&["10.244.1.", "dst=10.200.0.12 ", "dport=2"]), "no host port");
    assert!(carried(&[&format!("{HERE} dst=10.200.0.12 "), "dport=3"]), "nothing from here");
    desk.run("report out")
        .exits(0)
        .says("the network between it and the cluster is in the figures");
    desk.assert_nothing_remains();
}

#[test]
#[ignore = "needs the test cluster"]
fn traefik_carries_the_load_and_a_prometheus_in_the_cluster_counts_it() {
    let desk = Desk::on_testbed();
    let job = format!("{{job_name: traefik, static_configs: [targets: ['{HERE}:9100']]}}");
    desk.write(
        "prometheus.yml",
        format!("global: {{scrape_interval: 200ms}}\nscrape_configs: [{job}]"),
    );
    let files = ["/usr/bin/prometheus", "prometheus.yml:/prometheus.yml"];
    load_image(&desk, "localhost/prometheus:test", &files);
    let _objects = desk.apply("objects.yaml", "
{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: edge}, spec: {controller: traefik.io/ingress-controller}}
---
{apiVersion: v1, kind: Service, metadata: {name: prometheus, namespace: default}, spec: {selector: {app: prometheus}, ports: [port: 9090]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: prometheus, namespace: default}
spec:
  selector: {matchLabels: {app: prometheus}}
  template:
    metadata: {labels: {app: prometheus}}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: prometheus
          image: localhost/prometheus:test
          command: [/usr/bin/prometheus, --config.file=/prometheus.yml, --storage.tsdb.path=/tmp/data]
          readinessProbe: {httpGet: {port: 9090, path: /-/ready}, periodSeconds: 1}");
    let flags = format!(
        "--entrypoints.web.address={HERE}:80 --entrypoints.metrics.address={HERE}:9100 --global.checknewversion=false \
         --metrics.prometheus.entrypoint=metrics --providers.kubernetesingress.ingressendpoint.ip={HERE}"
    );
    let _traefik = desk.spawn("traefik", &flags.split_whitespace().collect::<Vec<_>>());
    desk.kubectl("rollout status -n default deployment/prometheus");
    let scraped = "get --raw /api/v1/namespaces/default/services/prometheus:9090/proxy/api/v1/query?query=up==1";
    eventually("a scrape", || desk.try_kubectl(scraped).has("traefik").then_some(()));

    let scenario = r#"
prometheus:
  service: default/prometheus
  queries: {carried: 'sum(rate(traefik_service_requests_total{service=~"$namespace-.*", code="200"}[$window]))'}
tests:
  - {name: t, via: ingress, ingress: {class: edge}, idle: 0s, http: {rate: 200, warmup: 1s, duration: 2s}}"#;
    let run = desk.measure(scenario, "--mesh reference --rounds 1 --format csv").finish().exits(0);
    let row = run.row("t", "query_carried");
    assert!(
        ["baseline", "value"].iter().all(|arm| (100.0..300.0).contains(&number(&row, arm))),
        "{row:?}"
    );
    assert_eq!(desk.kubectl("get ingresses -A -o name"), "");
    desk.assert_nothing_remains();
}

#[test]
#[ignore = "needs the test cluster"]
fn streams_come_in_by_every_way() {
    let desk = Desk::on_testbed();
    let ways = [
        ("service", "via: service", "pairs: 2", 40.0),
        ("pod", "via: pod-ip", "client_node: node2, server_node: node1", 20.0),
        ("node", "via: node-port", "protocol: udp", 20.0),
        ("host", "via: host-port", "streams: 2", 40.0),
        ("here", "from: here", "pairs: 1", 20.0),
    ];
    let tests = ways.map(|(name, way, keys, _)| {
        format!("\n  - {{name: {name}, {way}, idle: 0s, iperf3: {{{keys}, {SHORT}}}}}")
    });
    let run = desk
        .measure(&format!("tests:{}", tests.concat()), "--mesh reference --rounds 1 --format csv")
        .finish()
        .exits(0);
    for (name, _, _, set) in ways {
        let row = run.row(name, "bandwidth");
        assert!(
            ["baseline", "value"].iter().all(|arm| (number(&row, arm) / set - 1.0).abs() < 0.3),
            "{row:?}"
        );
        assert_eq!(is_flagged(&row, "bypasses_mesh"), name == "node");
    }
    let pair = desk.trial(2, 1).points.remove(0).pairs.remove(0);
    assert_eq!([pair.from, pair.to], ["node2", "node1"]);
    desk.assert_nothing_remains();
}

#[test]
#[ignore = "needs the test cluster"]
fn a_matrix_has_every_link_and_a_wrong_node_or_image_is_named() {
    let desk = Desk::on_testbed();
    let scenario =
        |keys| format!("meshes: []\ntests: [{{name: t, idle: 0s, iperf3: {{{keys}, {SHORT}}}}}]");
    let run = desk.measure(&scenario("matrix: true"), "--rounds 1 --format csv").finish().exits(0);
    for link in ["t/link=node1>node2", "t/link=node2>node1"] {
        assert!(number(&run.row(link, "bandwidth"), "value") > 10.0);
    }
    desk.measure(&scenario("server_node: node9"), "")
        .finish()
        .exits(2)
        .says("its nodes are node1 and node2");
    let bare = desk.measure(&scenario("image: 'localhost/nginx:test'"), "").finish();
    bare.exits(4).says("localhost/nginx:test has no iperf3");
    desk.assert_nothing_remains();
}

#[test]
#[ignore = "needs the test cluster"]
fn a_server_that_crashes_is_not_blamed_on_network_policies() {
    let desk = Desk::on_testbed();
    // It outlives the check that it listens, and ends at its first client.
    let server = "nc -l -p 8080; nc -l -p 8080 -e true; exit 1";
    desk.script("iperf3", &format!("case $* in *--server*) {server};; esac; exec /real \"$@\""));
    let files = ["/bin/busybox", "/usr/bin/iperf3:/real", "iperf3:/usr/bin/iperf3"];
    load_image(&desk, "localhost/crashing:test", &files);
    let scenario = format!("meshes: []\ntests: [iperf3: {{{SHORT}}}]");
    desk.measure(&scenario, "--iperf3-image localhost/crashing:test")
        .finish()
        .exits(4)
        .says("has stopped: Error")
        .says("read its log")
        .never_says("NetworkPolicy");
    desk.assert_nothing_remains();
}

#[test]
#[ignore = "needs the test cluster"]
fn an_arm_runs_in_another_context_only_when_that_is_confirmed() {
    let mut desk = Desk::on_testbed();
    // Through kubectl's proxy, the cluster passes for another.
    let mut proxy = desk.start_kubectl("proxy --port=0 --reject-paths=^$");
    let address = proxy.until("its address", |proxy| {
        Some(proxy.printed("stdout").split_once("serve on ")?.1.trim().to_owned())
    });
    desk.kubeconfig("other", Some(&format!("http://{address}")), &serde_json::json!({}));
    let both = format!("{}:{}", desk.environment["KUBECONFIG"], desk.path("other").display());
    desk.environment.insert("KUBECONFIG", both);
    let scenario = format!("meshes: [{{name: there, profile: none, context: test}}]\n{BRIEF}");
    desk.measure(&scenario, "").finish().exits(2).says("--allow-context test");
    desk.measure(&scenario, "--rounds 1 --allow-context test")
        .finish()
        .exits(0)
        .says(&format!("Cluster test at {address}"));
    assert!(is_flagged(&desk.row("out", "there", "latency_p50"), "different_clusters"));
    desk.assert_nothing_remains();
}

#[test]
#[ignore = "needs root"]
fn running_out_of_ports_is_not_blamed_on_the_mesh() {
    let desk = Desk::new();
    let tests =
        "tests: [{name: t, idle: 0s, http: {keepalive: false, connections: 300, requests: 3000}}]";
    desk.write(
        "scenario.yaml",
        format!("workload: {{hops: 1, backend: {{delay: 50ms}}}}\n{tests}"),
    );
    let narrow = "ip link set lo up && echo 40000 40200 >/proc/sys/net/ipv4/ip_local_port_range && exec \"$0\" \"$@\"";
    let run = desk.spawn(
        "unshare",
        &[
            "--net",
            "sh",
            "-c",
            narrow,
            PROGRAM,
            "run",
            "scenario.yaml",
            "--local",
            "--rounds=1",
            "--out=out",
        ],
    );
    run.finish().exits(0).says("ports");
    assert!(is_flagged(&desk.row("out", "reference", "errors"), "out_of_ports"));
}
