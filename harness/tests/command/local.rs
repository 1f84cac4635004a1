//! Whole runs with local processes.

use meshcost_core::report::Format;
use nix::sys::signal::Signal;
use strum::VariantNames;

use crate::support::{
    BRIEF, CLOSED_LOOP, Desk, PROGRAM, eventually, is_flagged, number, processes,
};

#[test]
fn a_report_repeats_the_run_byte_for_byte_in_every_format() {
    let desk = Desk::new();
    let emit = Format::VARIANTS
        .iter()
        .map(|format| format!("--emit {format}=out/{format}"))
        .collect::<Vec<_>>();
    let run = desk
        .measure(BRIEF, &format!("--local --rounds 2 --label where=here {}", emit.join(" ")))
        .finish();
    let run = run
        .exits(0)
        .says("no cluster is touched")
        .says("at backend under mTLS")
        .says("not a real mesh");
    assert!(run.stdout.lines().all(|line| line.chars().count() <= 100));
    assert_eq!(run.stdout, desk.read("out/table"));
    for format in Format::VARIANTS {
        let again = desk.run(&format!("report out --format {format}")).exits(0);
        assert_eq!(again.stdout, desk.read(&format!("out/{format}")), "{format}");
    }
    let header = "test,rate,arm,against,metric,unit,baseline,value,delta,delta_low,delta_high,delta_pct,pct_low,pct_high,rounds,change,flags,baseline_low,baseline_high,value_low,value_high,part";
    assert_eq!(desk.read("out/csv").lines().next(), Some(header));
    let proxies = desk.row("out", "reference", "cpu_mesh");
    assert!(
        proxies["baseline"] == "0"
            && number(&proxies, "value") > 0.0
            && !proxies["delta_low"].is_empty()
    );
}

#[test]
fn every_shape_of_load_runs_and_is_proven() {
    let desk = Desk::new();
    let scenario = "
client: meshed
workload: {backend: {version: 2.0, delay: 20ms}}
tests:
  - {name: sweep, idle: 500ms, http: {rate: [200, 100], payload: 64Ki, warmup: 0s, duration: 1s}}
  - {name: users, idle: 0s, http: {users: 10, spawn_rate: 20, duration: 2s}}
  - {name: burst, idle: 0s, http: {connections: 20, requests: 1234}}";
    let run = desk.measure(scenario, "--local --rounds 1 --format csv").finish().exits(0);
    let medians: Vec<_> =
        run.rows().into_iter().filter(|row| row["metric"] == "latency_p50").collect();
    let points: Vec<_> =
        medians.iter().map(|row| format!("{} {}", row["test"], row["rate"])).collect();
    assert_eq!(points, ["sweep 100", "sweep 200", "users ", "burst "]);
    assert!(
        medians.iter().all(|row| number(row, "baseline") >= 20.0 && row["change"] == "unknown")
    );

    desk.run("report out --format json").exits(0).says("10 closed-loop users");
    let point = |test| desk.trial(test, 1).points.remove(0);
    assert!(point(1).connections_opened >= Some(16));
    assert!(point(2).goose.unwrap().to_string().contains("/kungfutest/mytest"));
    assert_eq!(point(3).connections_opened, Some(20));
    let counts: Vec<_> = point(3).proof.iter().map(|hop| [hop.expected, hop.seen_mtls]).collect();
    assert_eq!(counts, [[1234, 1234]; 2]);
}

#[test]
fn known_memory_is_recovered_and_meets_each_answer_of_a_budget() {
    let desk = Desk::new();
    let scenario = format!(
        "meshes: [{{name: heavy, profile: reference, add: {{memory: 256Mi}}}}]\n{CLOSED_LOOP}"
    );
    desk.measure(&scenario, "--local --rounds 4 --budget memory_mesh=100Mi")
        .finish()
        .exits(1)
        .says("memory_mesh");
    let added = number(&desk.row("out", "heavy", "memory_mesh"), "delta");
    assert!((256.0..270.0).contains(&added), "{added}");
    desk.run("check out --budget memory_mesh=1Gi").exits(0).says("Within budget");
    let borderline = format!(
        "check out --budget cpu_total={}m",
        desk.row("out", "heavy", "cpu_total")["delta"].trim_start_matches('-')
    );
    desk.run(&borderline).exits(3).says("inconclusive");
    desk.run(&format!("{borderline} --allow-inconclusive")).exits(0);
    desk.run("check out").exits(1).says("The limit is 100 MiB");
    desk.run("compare out out --budget memory_mesh=100Mi").exits(0);
}

#[test]
fn no_process_outlives_the_harness_and_the_run_can_be_resumed() {
    let signals = [
        (Signal::SIGINT, Some(130)),
        (Signal::SIGTERM, Some(143)),
        (Signal::SIGHUP, Some(143)),
        (Signal::SIGKILL, None),
    ];
    for (signal, code) in signals {
        let desk = Desk::new();
        let mut run = desk.measure(CLOSED_LOOP, "--local --rounds 3");
        run.until_it_says("round 2/3");
        run.until("a meter", |run| processes::app(run.id(), "meter"));
        let children = processes::children(run.id());
        run.signal(signal);
        assert_eq!(run.finish().prints_no_result().code, code);
        eventually("the apps to end", || {
            children.iter().all(|child| !processes::is_alive(*child)).then_some(())
        });
        assert!(is_flagged(&desk.row("out", "reference", "cpu_total"), "incomplete"));
        desk.run("check out --budget memory_total=1Gi").exits(3);
        if code.is_none() {
            desk.write("changed.yaml", CLOSED_LOOP.replace("200", "201"));
            desk.run("run changed.yaml --resume out").exits(2).says("the scenario has changed");
            desk.run("run --resume out --mesh none").exits(2).says("the meshes have changed");
            desk.run("run scenario.yaml --resume out")
                .exits(0)
                .never_says("round 1/3")
                .says("3 paired rounds");
            desk.run("check out --budget memory_total=1Gi").exits(0);
        }
    }
}

#[test]
fn a_round_that_loses_a_process_is_void_and_is_repeated() {
    let desk = Desk::new();
    let mut run = desk.measure(BRIEF, "--local --rounds 1");
    let meter = run.until("a meter", |run| processes::app(run.id(), "meter"));
    std::thread::sleep(std::time::Duration::from_millis(300));
    processes::signal(meter, Signal::SIGKILL);
    run.finish().exits(0).says("An attempt at round 1 was void: the meter process ended");
}

#[test]
fn under_nohup_a_closed_terminal_does_not_end_the_run() {
    let desk = Desk::new();
    desk.write("scenario.yaml", BRIEF);
    let mut run = desk.spawn("nohup", &[PROGRAM, "run", "scenario.yaml", "--local", "--rounds=1"]);
    run.until_it_says("round 1/1");
    run.signal(Signal::SIGHUP);
    run.finish().exits(0);
}
