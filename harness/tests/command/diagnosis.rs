//! Each diagnosis, by causing its condition. Those that need CPU limits or restarts are in `cluster`.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{available_parallelism, scope, sleep};
use std::time::{Duration, Instant};

use crate::support::{BRIEF, Desk, Outcome, Running, lasting, number, processes};

/// Stolen time can hide a condition; the report must then own up to it.
#[track_caller]
fn assert_diagnosed(outcome: &Outcome, finding: &str) {
    let was_stolen = outcome.has("slices stolen");
    assert!(
        outcome.has(finding) || was_stolen,
        "`{finding}` is not in:\n{}\n{}",
        outcome.stderr,
        outcome.stdout
    );
}

/// Calls `meddle` again and again with each trial's app, that trial's number and its age.
fn meddle(mut run: Running, app: &str, mut meddle: impl FnMut(u32, u32, Duration)) -> Outcome {
    let mut trial = 0;
    while !run.is_over() {
        // The meter is the last to start.
        let ready = processes::app(run.id(), "meter").and_then(|_| processes::app(run.id(), app));
        let Some(process) = ready else {
            sleep(Duration::from_millis(5));
            continue;
        };
        let born = Instant::now();
        while processes::is_alive(process) {
            meddle(process, trial, born.elapsed());
            sleep(Duration::from_millis(1));
        }
        trial += 1;
    }
    run.finish()
}

#[test]
fn a_stall_of_the_backend_shows_in_p99_at_its_full_weight() {
    let desk = Desk::new();
    let run = desk.measure(&lasting(3).replace("200", "500"), "--local --rounds 1 --mesh none");
    let mut stalled = None;
    let outcome = meddle(run, "backend", |backend, _, age| {
        if age > Duration::from_secs(1) && stalled.replace(backend) != Some(backend) {
            processes::freeze(backend, Duration::from_millis(500));
        }
    });
    // The slowest 1% of 1,500 to 4,500 requests fell due in the stall's first 30 to 90 ms.
    assert!(number(&desk.row("out --all-slices", "none", "latency_p99"), "value") > 400.0);
    assert!(
        number(&desk.row("out", "none", "latency_p99"), "value") > 460.0
            || outcome.has("slices stolen")
    );
}

#[test]
fn a_saturated_baseline_is_named_and_meets_no_budget() {
    let desk = Desk::new();
    let scenario = BRIEF.replace("rate: 200", "rate: 40, connections: 1, max_connections: 1")
        + "\nworkload: {backend: {delay: 40ms}}";
    let outcome = desk.measure(&scenario, "--local --rounds 1 --budget latency_p50=1s").finish();
    outcome.exits(4).says("The baseline itself is saturated").says("raise max_connections");
}

#[test]
fn a_generator_that_falls_behind_is_named() {
    let desk = Desk::new();
    let run = desk.measure(&lasting(3).replace("200", "500"), "--local --rounds 1 --mesh none");
    let outcome = meddle(run, "generator", |generator, _, _| {
        processes::freeze(generator, Duration::from_millis(10));
        sleep(Duration::from_millis(90));
    });
    assert_diagnosed(&outcome, "The generator's own lateness");
}

#[test]
fn a_starved_generator_voids_the_round() {
    let desk = Desk::new();
    let run = desk.measure(&lasting(2), "--local --rounds 1 --mesh none");
    let outcome = meddle(run, "generator", |generator, _, _| {
        processes::freeze(generator, Duration::from_millis(60));
        sleep(Duration::from_millis(40));
    });
    assert_diagnosed(&outcome, "void twice: the generator was starved");
    assert!(outcome.code == Some(4) || outcome.has("slices stolen"));
}

#[test]
fn a_proxy_at_its_worker_count_is_named() {
    let desk = Desk::new();
    let scenario =
        format!("meshes: [{{name: busy, profile: reference, add: {{cpu: 1}}}}]\n{BRIEF}");
    let outcome = desk.measure(&scenario, "--local --rounds 1").finish().exits(0);
    // Its burner gives way to any other work on the machine.
    if number(&desk.row("out", "busy", "cpu_mesh"), "value") > 900.0 {
        outcome.says("of its workers' time").says("more workers");
    } else {
        assert_diagnosed(&outcome, "Other work took");
    }
}

#[test]
fn other_work_on_the_nodes_is_named() {
    let (desk, done) = (Desk::new(), AtomicBool::new(false));
    let outcome = scope(|threads| {
        for _ in 0..available_parallelism().unwrap().get().div_ceil(2) {
            let began = Instant::now();
            let done = &done;
            threads.spawn(
                move || while !done.load(Ordering::Relaxed) && began.elapsed().as_secs() < 60 {},
            );
        }
        let outcome = desk.measure(BRIEF, "--local --rounds 1 --mesh none").finish();
        done.store(true, Ordering::Relaxed);
        outcome
    });
    assert_diagnosed(&outcome.exits(0), "Other work took");
}

#[test]
fn a_warm_up_that_had_not_settled_is_named() {
    let desk = Desk::new();
    let outcome = meddle(
        desk.measure(&lasting(3), "--local --rounds 1 --mesh none"),
        "backend",
        |backend, _, age| {
            if age < Duration::from_millis(1300) {
                processes::freeze(backend, Duration::from_millis(30));
            }
        },
    );
    assert_diagnosed(&outcome.exits(0), "Lengthen the warmup");
}

#[test]
fn rounds_that_drift_are_named() {
    let desk = Desk::new();
    let outcome = meddle(
        desk.measure(BRIEF, "--local --rounds 6 --mesh none"),
        "backend",
        |backend, trial, _| {
            processes::freeze(backend, Duration::from_millis(10) * (1 + trial / 2));
        },
    );
    assert_diagnosed(&outcome.exits(0), "latency_p50 rose steadily over the rounds");
}
