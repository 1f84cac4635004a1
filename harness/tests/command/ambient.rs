//! On any cluster that has Istio in ambient mode.

use crate::support::cluster::PRIVILEGED;
use crate::support::{BRIEF, Desk, is_flagged, number, repository};

#[test]
#[ignore = "needs Istio ambient"]
fn ztunnel_is_proven_and_charged_as_a_shared_proxy() {
    let desk = Desk::on_cluster();
    let tests = BRIEF
        .replace("}}]", "}}, {name: tcp, idle: 0s, iperf3: {bitrate: 50Mbit/s, duration: 1s}}]");
    let run =
        desk.measure(&format!("{PRIVILEGED}{tests}"), "--mesh istio-ambient --rounds 1").finish();
    run.exits(0).says("at backend under mTLS").says("at server under mTLS").never_says("unmetered");
    let cpu = desk.row("out", "istio-ambient", "cpu_mesh");
    assert!(number(&cpu, "value") > 0.0 && is_flagged(&cpu, "shared_proxy"), "{cpu:?}");
    desk.assert_nothing_remains();
}

#[test]
#[ignore = "needs Istio ambient"]
fn pods_that_ztunnel_did_not_take_in_give_no_overhead() {
    let desk = Desk::on_cluster();
    let profile =
        std::fs::read_to_string(repository("manifests/profiles/istio-ambient.yaml")).unwrap();
    let unenrolled = profile.replace("dataplane-mode: ambient", "dataplane-mode: none");
    // With and without the check of its annotation, so that the counters are tried too.
    for profile in [unenrolled.replace("\nenrolled:", "\n#"), unenrolled] {
        desk.write("mesh.yaml", profile);
        let run = desk.measure(&format!("{PRIVILEGED}{BRIEF}"), "--mesh mesh.yaml").finish();
        run.exits(4).says("the mesh was not in the path").prints_no_result();
    }
    desk.assert_nothing_remains();
}
