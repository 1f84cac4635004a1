//! On any cluster that has Linkerd. One test stops its injector for a few seconds.

use crate::support::cluster::PRIVILEGED;
use crate::support::{BRIEF, Desk, eventually, number};

#[test]
#[ignore = "needs Linkerd"]
fn linkerd_is_proven_and_metered_with_either_kind_of_sidecar() {
    let desk = Desk::on_cluster();
    let classic = "{name: classic, profile: linkerd, annotations: {config.linkerd.io/proxy-enable-native-sidecar: 'false'}}";
    let scenario = format!("{PRIVILEGED}client: meshed\nmeshes: [linkerd, {classic}]\n{BRIEF}");
    let run = desk.measure(&scenario, "--rounds 1").finish().exits(0);
    run.says("at bff under mTLS")
        .says("at backend under mTLS")
        .says("1 worker")
        .never_says("unmetered")
        .never_says("Requests failed");
    for arm in ["linkerd", "classic"] {
        for metric in ["cpu_mesh", "memory_mesh", "memory_control"] {
            assert!(number(&desk.row("out", arm, metric), "value") > 0.0);
        }
    }
    desk.assert_nothing_remains();
}

#[test]
#[ignore = "needs Linkerd"]
fn a_skipped_port_gives_no_overhead() {
    let desk = Desk::on_cluster();
    let mesh = "{name: linkerd, annotations: {config.linkerd.io/skip-inbound-ports: '8080'}}";
    let run = desk.measure(&format!("{PRIVILEGED}meshes: [{mesh}]\n{BRIEF}"), "").finish();
    run.exits(4).says("the mesh was not in the path").prints_no_result();
    desk.assert_nothing_remains();
}

#[test]
#[ignore = "needs Linkerd"]
fn a_stopped_injector_gives_no_overhead() {
    let desk = Desk::on_cluster();
    let injector = "-n linkerd deployment/linkerd-proxy-injector";
    let replicas = desk.kubectl(&format!("get {injector} -o jsonpath={{.spec.replicas}}"));
    let _ready = desk.afterwards(&format!("rollout status {injector}"));
    let _restore = desk.afterwards(&format!("scale {injector} --replicas={replicas}"));
    desk.kubectl(&format!("scale {injector} --replicas=0"));
    eventually("the injector to stop", || {
        desk.kubectl(
            "get pods -n linkerd -l linkerd.io/control-plane-component=proxy-injector -o name",
        )
        .is_empty()
        .then_some(())
    });
    let run = desk.measure(&format!("{PRIVILEGED}{BRIEF}"), "").finish();
    run.exits(4).says("the mesh was not in the path").prints_no_result();
    desk.assert_nothing_remains();
}

#[test]
#[ignore = "needs Linkerd"]
fn streams_are_proven_in_bytes_unless_their_port_is_skipped() {
    let desk = Desk::on_cluster();
    let tests = "tests: [{idle: 0s, iperf3: {bitrate: 50Mbit/s, warmup: 1s, duration: 1s}}]";
    desk.measure(&format!("{PRIVILEGED}{tests}"), "--rounds 1")
        .finish()
        .exits(0)
        .says("at server under mTLS");
    let mesh = "{name: linkerd, annotations: {config.linkerd.io/skip-outbound-ports: '8080'}}";
    let run = desk.measure(&format!("{PRIVILEGED}meshes: [{mesh}]\n{tests}"), "").finish();
    run.exits(4).says("bytes reached server under mTLS").prints_no_result();
    desk.assert_nothing_remains();
}
