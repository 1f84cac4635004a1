//! The user's own workload, and proxies that are no sidecars.

use meshcost_core::record::{ProofUnit, Role};

use crate::manifests::NGINX;
use crate::support::{BRIEF, Desk, is_flagged, number, repository};

const SHOP: &str = "
workload: {manifests: nginx.yaml}
tests:
  - name: t
    idle: 0s
    http: {rate: 100, warmup: 0s, duration: 2s}
    requests:
      - {name: home, target: front, weight: 3}
      - name: stock
        target: front
        method: PUT
        path: /stock
        body: hello
        headers: {authorization: {secret: login, key: token, prefix: 'Bearer '}}";

#[test]
#[ignore = "needs the test cluster"]
fn nginx_is_measured_from_its_manifests_alone() {
    let desk = Desk::on_testbed();
    desk.write("nginx.yaml", NGINX);
    let run = desk.measure(SHOP, "--mesh reference --rounds 2 --format csv").finish().exits(0);
    desk.assert_nothing_remains();
    assert_eq!(run.row("t", "errors")["value"], "0");
    for part in ["t/workload=front", "t/workload=stock"] {
        assert!(number(&run.row(part, "memory_mesh"), "delta") > 0.0);
    }
    assert!(number(&run.row("t/request=home", "latency_p50"), "value") > 0.0);
    let trial = desk.trial(1, 1);
    let count = |role| trial.containers.iter().filter(|container| container.role == role).count();
    assert_eq!([Role::App, Role::Proxy].map(count), [4, 3]);
    let proof: Vec<_> = trial.points[0]
        .proof
        .iter()
        .map(|hop| (hop.workload.as_str(), hop.unit, hop.needs_mtls))
        .collect();
    assert_eq!(proof, [("front", ProofUnit::Requests, false), ("stock", ProofUnit::Traffic, true)]);
    assert!(!desk.contents("out").contains("open-sesame"));
}

#[test]
#[ignore = "needs the test cluster"]
fn a_workload_that_never_becomes_ready_gives_its_own_reason() {
    let desk = Desk::on_testbed();
    let scenario = SHOP.replace("nginx.yaml", "nginx.yaml, ready_timeout: 12s");
    for (right, wrong, exit, words) in [
        (
            "httpGet: {port: web}",
            "httpGet: {port: web, path: /stock}",
            4,
            "Readiness probe failed: HTTP probe failed with statuscode: 401",
        ),
        ("listen 8000", "lisen 8000", 4, "unknown directive \"lisen\""),
        (
            "runAsUser: 65534}",
            "runAsUser: 65534}\n      serviceAccountName: absent",
            4,
            "serviceaccount \"absent\" not found",
        ),
        (
            "kind: Job",
            "kind: Jab",
            2,
            "the Jab `migrate` is of a kind that the cluster's batch/v1 lacks",
        ),
        ("restartPolicy: Never", "restartPolicy: Seldom", 2, "the Job `migrate` is not valid"),
    ] {
        desk.write("nginx.yaml", NGINX.replace(right, wrong));
        desk.measure(&scenario, "--no-mesh").finish().exits(exit).says(words).prints_no_result();
    }
    desk.assert_nothing_remains();
}

#[test]
#[ignore = "needs the test cluster"]
fn a_node_proxy_is_charged_to_the_mesh_and_called_shared() {
    let desk = Desk::on_testbed();
    let reference =
        std::fs::read_to_string(repository("manifests/profiles/reference.yaml")).unwrap();
    desk.write(
        "mesh.yaml",
        reference + "shared_proxies: [{name: tunnel, selector: app=tunnel, per: node}]",
    );
    desk.measure(BRIEF, "--mesh mesh.yaml")
        .finish()
        .exits(4)
        .says("tunnel is not running on node1");
    let _tunnel = desk.apply("tunnel.yaml", "
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: tunnel, namespace: default}
spec:
  selector: {matchLabels: {app: tunnel}}
  template:
    metadata: {labels: {app: tunnel}}
    spec:
      terminationGracePeriodSeconds: 0
      containers: [{name: c, image: 'localhost/nginx:test', command: [sleep, '600'], resources: {requests: {cpu: 7m}}}]");
    desk.kubectl("rollout status -n default daemonset/tunnel");
    desk.measure(BRIEF, "--mesh mesh.yaml --rounds 1").finish().exits(0).says("shared");
    assert!(is_flagged(&desk.row("out", "reference", "memory_mesh"), "shared_proxy"));
    assert_eq!(desk.row("out", "reference", "cpu_requested")["delta"], "34");
}
