//! Runs with the reference mesh: real injection, redirection and mTLS.

use serde_json::Value;

use crate::support::cluster::PRIVILEGED;
use crate::support::{BRIEF, CLOSED_LOOP, Desk, is_flagged, number};

fn variant(annotations: &str, add: &str, tests: &str) -> String {
    format!(
        "{PRIVILEGED}meshes: [{{name: m, profile: reference, annotations: {{{annotations}}}, add: {{{add}}}}}]\n{tests}"
    )
}

#[test]
#[ignore = "needs a cluster"]
fn a_whole_run_is_proven_and_metered_and_leaves_nothing() {
    let desk = Desk::on_cluster();
    let scenario =
        variant("", "memory: 64Mi", BRIEF) + "\nclient: meshed\nworkload: {backend: {replicas: 2}}";
    let run = desk.measure(&scenario, "--rounds 2 --emit json=report.json").finish().exits(0);
    let run = run.says("in new namespaces").says("at bff under mTLS").says("usage from cgroups");
    let run = run.never_says("unmetered").never_says("Requests failed");
    assert!(!run.has("meter_mismatch") || run.has("slices stolen"), "{}", run.stdout);
    desk.assert_nothing_remains();
    assert_eq!(desk.run("report out").stdout, run.stdout);
    let memory = number(&desk.row("out", "m", "memory_mesh"), "delta");
    assert!((64.0..128.0).contains(&memory), "{memory}");
    assert!(number(&desk.row("out", "m", "memory_control"), "value") > 0.0);
    assert_eq!(desk.row("out", "m", "cpu_requested")["delta"], "40");
    let report: Value = serde_json::from_str(&desk.read("report.json")).unwrap();
    assert_eq!(report["environment"]["nodes"].as_array().unwrap().len(), 2);
    assert!(report["arms"][1]["proxy"]["image_digest"].as_str().unwrap().starts_with("sha256:"));
}

#[test]
#[ignore = "needs a cluster"]
fn a_pod_that_only_looks_meshed_gives_no_overhead() {
    let desk = Desk::on_cluster();
    let run = desk.measure(&variant("meshcost/bypass: 'true'", "", BRIEF), "--rounds 1").finish();
    run.exits(4).says("void twice: the mesh was not in the path").prints_no_result();
    desk.assert_nothing_remains();
}

#[test]
#[ignore = "needs a cluster"]
fn a_proxy_at_its_cpu_limit_is_named_as_throttled() {
    let desk = Desk::on_cluster();
    let run = desk
        .measure(
            &variant("meshcost/proxy-cpu-limit: 100m", "cpu: 500m", &BRIEF.replace("1s", "2s")),
            "--rounds 1",
        )
        .finish();
    let run =
        run.exits(0).says("meshcost-proxy in backend was throttled").says("limited to 100 mCPU");
    assert!(run.has("of its CPU limit") || run.has("slices stolen"), "{}", run.stdout);
}

#[test]
#[ignore = "needs a cluster"]
fn a_mesh_that_drops_half_the_requests_is_kept_and_fails_any_budget() {
    let desk = Desk::on_cluster();
    let run = desk
        .measure(
            &variant("meshcost/drop-every: '2'", "", CLOSED_LOOP),
            "--rounds 1 --budget memory_total=1Gi",
        )
        .finish();
    run.exits(1).says("HTTP 502");
    let errors = desk.row("out", "m", "errors");
    assert!(
        (45.0..55.0).contains(&number(&errors, "value")) && is_flagged(&errors, "errors"),
        "{errors:?}"
    );
}

#[test]
#[ignore = "needs a cluster"]
fn a_proxy_killed_for_memory_is_kept_and_fails_any_budget() {
    let desk = Desk::on_cluster();
    let tests = "workload: {backend: {delay: 1s}}\ntests: [{idle: 0s, http: {users: 1500, spawn_rate: 500, duration: 7s}}]";
    let run = desk
        .measure(
            &variant("meshcost/proxy-memory-limit: 20Mi", "", tests),
            "--rounds 1 --budget latency_p50=60s",
        )
        .finish();
    run.exits(1).says("restarted under load").never_says("void");
    assert!(is_flagged(&desk.row("out", "m", "errors"), "restarted"));
}
