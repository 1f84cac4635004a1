//! What can happen to a run while it goes.

use std::time::Duration;

use nix::sys::signal::Signal;
use serde_json::json;

use crate::support::relay::Relay;
use crate::support::{BRIEF, Desk, PROGRAM, eventually, is_flagged, lasting, processes};

#[test]
#[ignore = "needs the test cluster"]
fn a_run_outlasts_a_cut_throttling_a_stalled_call_and_its_credentials() {
    let desk = Desk::on_testbed();
    let relay = Relay::start(&desk);
    let plugin = desk.script(
        "plugin",
        r#"end=$(($(date +%s) + 60))
echo '{"status": {"token": "'$end'", "expirationTimestamp": "'$(date -u -d @$end +%FT%TZ)'"}}'"#,
    );
    let user = json!({"exec": {"apiVersion": "client.authentication.k8s.io/v1", "interactiveMode": "Never", "command": plugin}});
    desk.kubeconfig("relayed", Some(&relay.url), &user);
    relay.state().throttles = true;
    relay.state().stalls = Some("/services?");
    let mut run = desk.measure(&lasting(10), "--mesh none --rounds 2 --kubeconfig relayed");
    desk.loaded_backend(&mut run);
    relay.cut(Duration::from_secs(20));
    assert_eq!(relay.state().stalls.replace("POST /api/v1/namespaces/"), None);
    run.finish().exits(0).says("2 paired rounds").never_says("Requests failed");
    let state = relay.state();
    assert!(state.throttled > 10 && state.stalls.is_none());
    assert!(state.tokens.last().unwrap() - state.tokens[0] > 60);
    desk.assert_nothing_remains();
}

#[test]
#[ignore = "needs the test cluster"]
fn a_round_in_which_the_harness_was_suspended_is_repeated() {
    let desk = Desk::on_testbed();
    let mut run = desk.measure(&lasting(3), "--mesh none --rounds 1");
    desk.loaded_backend(&mut run);
    processes::freeze(run.id(), Duration::from_secs(90));
    run.finish().exits(0).says("was void: meshcost was suspended for 1 min 3");
}

#[test]
#[ignore = "needs the test cluster"]
fn a_round_that_loses_a_pod_or_a_node_is_repeated() {
    let desk = Desk::on_testbed();
    let mut run = desk.measure(&lasting(3), "--mesh reference --rounds 2");
    let [namespace, name, node] = desk.loaded_backend(&mut run);
    desk.write(
        "eviction.json",
        json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}})
            .to_string(),
    );
    desk.kubectl(&format!(
        "create --raw /api/v1/namespaces/{namespace}/pods/{name}/eviction -f eviction.json"
    ));
    run.until_it_says("round 2/2");
    let cordon = desk.afterwards(&format!("uncordon {node}"));
    run.until("a backend", |_| desk.ready_pod("backend"));
    desk.kubectl(&format!("drain {node} --force --pod-selector meshcost/run"));
    run.until_it_says("a node is out of service");
    drop(cordon);
    let outcome = run
        .finish()
        .exits(0)
        .says("2 paired rounds")
        .says("cross-node")
        .never_says("Requests failed");
    outcome.says(&format!("round 1 was void: the pod {name} was evicted")).says("round 2 was void");
    desk.assert_nothing_remains();
}

#[test]
#[ignore = "needs the test cluster"]
fn a_second_run_gives_way_and_clean_spares_what_is_alive_or_not_ours() {
    let desk = Desk::on_testbed();
    let labels = "{app.kubernetes.io/managed-by: meshcost, meshcost/run: 0123abcd}";
    let _look_alikes = desk.apply("alike.yaml", &format!(
        "{{apiVersion: v1, kind: Namespace, metadata: {{name: meshcost-0123abcd-meter}}}}\n---\n\
         {{apiVersion: v1, kind: Namespace, metadata: {{name: copied-labels, labels: {labels}}}}}"
    ));
    let mut first = desk.measure(&lasting(120), "--mesh none");
    let [namespace, ..] = desk.loaded_backend(&mut first);
    let id = namespace.split('-').nth(1).unwrap();
    desk.run("run scenario.yaml --mesh none").exits(4).says(&format!("the run {id} in"));
    desk.run("clean").exits(0).says(&format!("The run {id} is alive")).never_says("Removed");
    assert!(!first.is_over());
    first.signal(Signal::SIGINT);
    first.finish().exits(130).never_says("void");
    assert_eq!(desk.remains(), "namespace/copied-labels\n");
    desk.kubectl("get namespace meshcost-0123abcd-meter");
}

#[test]
#[ignore = "needs the test cluster"]
fn a_namespace_stuck_in_terminating_costs_a_bounded_wait_and_no_result() {
    let desk = Desk::on_testbed();
    desk.write("stuck.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: stuck, finalizers: [example.invalid/hold]}}");
    let run = desk
        .measure(
            &format!("cluster: {{manifests: [stuck.yaml]}}\n{BRIEF}"),
            "--mesh none --rounds 1",
        )
        .finish();
    desk.write("free.json", r#"{"metadata": {"finalizers": null}}"#);
    for name in desk.kubectl("get namespaces -l meshcost/run -o name").lines() {
        desk.kubectl(&format!(
            "patch -n {} configmap stuck --type merge --patch-file free.json",
            &name[10..]
        ));
    }
    run.exits(0)
        .says("1 paired round")
        .says("not yet removed: the namespace")
        .says("example.invalid/hold");
    eventually("the namespaces to go", || desk.remains().is_empty().then_some(()));
}

#[test]
#[ignore = "needs the test cluster"]
fn a_full_disk_loses_no_finished_trial() {
    let desk = Desk::on_testbed();
    desk.write("scenario.yaml", BRIEF);
    // The small file system exists only in this shell's own mount namespace.
    let script = "mkdir small && mount -t tmpfs -o size=48k tmpfs small || exit 9
\"$0\" run scenario.yaml --local --rounds 20 --out small/run; code=$?; cp -r small/run out; exit $code";
    let run = desk.spawn("unshare", &["--mount", "sh", "-c", script, PROGRAM]).finish();
    run.exits(5).says("cannot write small/run/trials/round").says("No space left");
    assert!(is_flagged(&desk.row("out", "reference", "cpu_total"), "incomplete"));
}
