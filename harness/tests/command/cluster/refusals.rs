//! What a cluster refuses ends the run with exit 4, the cluster's words and a remedy.

use crate::support::cluster::PRIVILEGED;
use crate::support::{BRIEF, Desk, repository};

#[test]
#[ignore = "needs a cluster"]
fn a_mesh_that_is_absent_or_does_not_inject_is_named() {
    let desk = Desk::on_cluster();
    let linkerd = std::fs::read_to_string(repository("manifests/profiles/linkerd.yaml")).unwrap();
    let absent = linkerd.replace("linkerd.io", "absent.invalid");
    desk.write("absent.yaml", &absent);
    desk.measure(BRIEF, "--mesh absent.yaml")
        .finish()
        .exits(4)
        .says("linkerd is not installed")
        .says("linkerd install");
    desk.write("absent.yaml", absent.replace("\ncontrol_plane:", "\n#"));
    desk.measure(BRIEF, "--mesh absent.yaml")
        .finish()
        .exits(4)
        .says("the mesh was not in the path")
        .prints_no_result();
    desk.assert_nothing_remains();
}

#[test]
#[ignore = "needs a cluster"]
fn an_image_that_cannot_be_pulled_is_named() {
    let desk = Desk::on_cluster();
    let run = desk
        .measure(&format!("{PRIVILEGED}{BRIEF}"), "--mesh none --image localhost/absent:1")
        .finish();
    run.exits(4).says("cannot pull the image localhost/absent:1").says("meshcost image");
    assert!(!desk.path("out").exists());
    desk.assert_nothing_remains();
}

#[test]
#[ignore = "needs a cluster"]
fn the_apps_pass_restricted_pod_security_and_a_sidecars_init_container_does_not() {
    let desk = Desk::on_cluster();
    let scenario = PRIVILEGED.replacen("privileged", "restricted", 1) + BRIEF;
    desk.measure(&scenario, "--mesh none --rounds 1").finish().exits(0);
    let refused = desk.measure(&scenario, "--mesh reference").finish();
    refused
        .exits(4)
        .says("violates PodSecurity")
        .says(" namespace_labels: {pod-security.kubernetes.io/enforce: privileged}");
    desk.assert_nothing_remains();
}

#[test]
#[ignore = "needs a cluster"]
fn a_quota_is_met_with_limits_or_a_limit_range() {
    let desk = Desk::on_cluster();
    let quota = "{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {limits.cpu: 3, limits.memory: 1Gi}}}\n";
    let range = "---\n{apiVersion: v1, kind: LimitRange, metadata: {name: r}, spec: {limits: [{type: Container, default: {cpu: 900m}, max: {memory: 200Mi}}]}}";
    let scenario =
        |settings: &str| format!("{PRIVILEGED}  manifests: [rules.yaml]\n  {settings}\n{BRIEF}");
    desk.write("rules.yaml", quota);
    desk.measure(&scenario(""), "--mesh none")
        .finish()
        .exits(4)
        .says("must specify limits.cpu")
        .says("set `requests` and `limits`");
    desk.write("rules.yaml", format!("{quota}{range}"));
    desk.measure(&scenario("limits: {memory: 300Mi}"), "--mesh none")
        .finish()
        .exits(4)
        .says("maximum memory usage")
        .says("set `requests` and `limits`");
    // The quota has no room for one trial's pods beside the last one's.
    desk.measure(&scenario("limits: {memory: 128Mi}"), "--mesh none --rounds 2").finish().exits(0);
    assert!(desk.contents("out").contains("\"cpu_limit_mcpu\":900"));
    desk.assert_nothing_remains();
}

#[test]
#[ignore = "needs a cluster"]
fn a_proof_that_cannot_be_read_is_not_called_a_failed_one() {
    let desk = Desk::on_cluster();
    let reference =
        std::fs::read_to_string(repository("manifests/profiles/reference.yaml")).unwrap();
    desk.write("unreadable.yaml", reference.replace("port: 4591", "port: 4543"));
    let run = desk.measure(&format!("{PRIVILEGED}{BRIEF}"), "--mesh unreadable.yaml").finish();
    run.exits(4).says("could not read the proof").never_says("not in the path").prints_no_result();
}
