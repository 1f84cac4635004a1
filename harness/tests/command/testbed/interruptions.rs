//! Signals, and going on afterwards.

use std::time::Duration;

use nix::sys::signal::Signal;
use serde_json::json;

use crate::support::relay::Relay;
use crate::support::{BRIEF, Desk, eventually, lasting};

#[test]
#[ignore = "needs the test cluster"]
fn a_signal_in_any_phase_deletes_before_it_does_anything_else() {
    let desk = Desk::on_testbed();
    let relay = Relay::start(&desk);
    desk.kubeconfig("relayed", Some(&relay.url), &json!({}));
    let phases = [
        (Signal::SIGHUP, 143, "POST /api/v1/namespaces?", 1),
        (Signal::SIGTERM, 143, "-0baseline/pods?&fieldManager", 3),
        (Signal::SIGINT, 130, "/pods/generator", 3),
        (Signal::SIGINT, 130, "DELETE /api/v1/namespaces/meshcost-", usize::MAX),
    ];
    for (signal, code, request, count) in phases {
        relay.state().passed.clear();
        let is_last_phase = count == usize::MAX;
        let mut run = desk.measure(
            BRIEF,
            &format!(
                "--mesh reference --kubeconfig relayed --rounds {}",
                if is_last_phase { 1 } else { 3 }
            ),
        );
        run.until(request, |_| {
            let passed = &relay.state().passed;
            let mut matching = passed.iter().filter(|line| line.contains(request));
            if is_last_phase {
                matching.find(|line| !line.contains("/pods"))
            } else {
                matching.nth(count - 1)
            }
            .map(|_| ())
        });
        run.signal(signal);
        let before = relay.state().passed.len();
        let outcome = run.finish().exits(code);
        let requests = relay.state().passed.split_off(before);
        let first_delete = requests.iter().position(|line| line.starts_with("DELETE")).unwrap_or(0);
        assert!(first_delete < 10, "{requests:#?}");
        if is_last_phase {
            outcome.says("1 paired round");
            eventually("the namespaces to go", || desk.remains().is_empty().then_some(()));
        } else if request == "/pods/generator" {
            desk.run("report out").exits(0).says("it was interrupted");
        }
        desk.assert_nothing_remains();
    }
}

#[test]
#[ignore = "needs the test cluster"]
fn after_a_kill_the_load_stops_and_clean_removes_the_rest() {
    let desk = Desk::on_testbed();
    let mut run = desk.measure(&lasting(600), "--mesh reference");
    let backend = desk.loaded_backend(&mut run);
    run.signal(Signal::SIGKILL);
    run.finish();
    // The load would go on for longer than this waits.
    eventually("the load to stop", || {
        let before = desk.packets(&backend);
        std::thread::sleep(Duration::from_secs(1));
        (desk.packets(&backend) < before + 50).then_some(())
    });
    desk.run("clean")
        .exits(0)
        .says("Removed the MutatingWebhookConfiguration")
        .says("Removed the namespace");
    desk.assert_nothing_remains();
    desk.run("clean").exits(0).says("Nothing to remove");
}

#[test]
#[ignore = "needs the test cluster"]
fn resume_finishes_a_killed_run_only_as_it_was() {
    let desk = Desk::on_testbed();
    let mut run = desk.measure(BRIEF, "--mesh none --rounds 2");
    run.until_it_says("round 2/2");
    run.signal(Signal::SIGKILL);
    run.finish();
    let relay = Relay::start(&desk);
    desk.kubeconfig("other", Some(&relay.url), &json!({}));
    let before = desk.contents("out");
    desk.run("run --resume out --kubeconfig other").exits(2).says("the cluster has changed");
    desk.run("run --resume out --image localhost/other:1").exits(2).says("the image has changed");
    assert_eq!(desk.contents("out"), before);
    // The dead run's pods are still there, and must not be taken for a rival's.
    desk.run("run --resume out --keep")
        .exits(0)
        .says("2 paired rounds")
        .never_says("round 1/2")
        .says("Kept the namespace");
    assert!(desk.ready_pod("bff").is_some());
    desk.run("clean").exits(0);
    desk.assert_nothing_remains();
}
