use meshcost_core::budget::Gate;
use meshcost_core::budget::Outcome::{self, Fail, Inconclusive, Invalid, Pass};
use meshcost_core::compare::Growth;
use meshcost_core::comparison::{Change, Options};
use meshcost_core::metric::Metric;
use meshcost_core::record::{Role, Run};
use meshcost_core::simulation::{Model, scenario};

use crate::{STEADY, budgets, imported, simulate, slices};

fn growth(old: &Run, new: &Run) -> Growth {
    Growth::new(old, new, &Options::default()).unwrap()
}

fn outcome(old: &Run, new: &Run, budget: &str) -> Outcome {
    Gate::of_growth(&growth(old, new), &budgets(&[budget])).unwrap().unwrap().outcome
}

#[test]
fn finds_growth_of_the_overhead_and_not_of_the_baseline() {
    let old = simulate(STEADY);
    let model = Model { seed: 2, added_p50_ms: 0.9, app_mcpu: 160.0, ..Model::default() };
    let new = model.run(scenario(&format!("{STEADY}rounds: 4")).unwrap());
    let growth = growth(&old, &new);
    let block = growth.comparison.blocks()[0];
    let latency = block.row(Metric::LatencyP50).unwrap();
    assert_eq!((latency.change, latency.rounds), (Change::Higher, 4));
    assert!(latency.interval().unwrap().holds(0.3) && latency.pct_interval().unwrap().holds(50.0));
    assert_eq!(block.row(Metric::CpuTotal).unwrap().change, Change::Unclear);
    assert!(growth.comparison.verdict[0].contains("grew by 0."));
    let outcomes =
        ["100us", "1ms", "10%", "100%"].map(|l| outcome(&old, &new, &format!("latency_p50={l}")));
    assert_eq!(outcomes, [Fail, Pass, Fail, Pass]);
    assert_eq!(outcome(&old, &new, "memory_control=20Mi"), Pass);
}

#[test]
fn a_greater_loss_of_throughput_is_growth() {
    let losing = |lost| {
        let mut run = simulate(STEADY);
        slices(&mut run, 1).for_each(|slice| slice.load.ok -= lost);
        run
    };
    assert_eq!(outcome(&losing(10), &losing(20), "throughput=50%"), Fail);
    assert_eq!(outcome(&losing(20), &losing(10), "throughput=10%"), Pass);
}

#[test]
fn lists_what_differs() {
    let old = simulate(STEADY);
    assert_eq!(growth(&old, &old).runs.differences, []);
    let mut new = simulate(&format!("{}client: meshed", STEADY.replace("1s", "2s")));
    new.header.environment.nodes[0].kernel = "6.1".into();
    for container in new.trials.iter_mut().flat_map(|trial| &mut trial.containers) {
        container.version = (container.role == Role::Proxy).then(|| "v2".into());
    }
    let growth = growth(&old, &new);
    let lines = growth.runs.differences.iter().map(|d| format!("{}: {}", d.what, d.change()));
    let expected = [
        "client: unmeshed → meshed",
        "kernel: simulated → 6.1, simulated",
        "linkerd proxy version: simulated → v2",
        "steady duration: 1s → 2s",
    ];
    assert_eq!(lines.collect::<Vec<_>>(), expected);
    assert!(growth.comparison.verdict[1].contains("differ in client"));
}

#[test]
fn points_under_another_load_are_named_and_cannot_pass() {
    let with = |connections| {
        simulate(&format!(
            "tests:
            - {{name: a, http: {{rate: 50, warmup: 0s, duration: 1s}}}}
            - {{name: b, http: {{rate: 50, connections: {connections}, warmup: 0s, duration: 1s}}}}"
        ))
    };
    let (old, new) = (with(4), with(8));
    let growth = growth(&old, &new);
    assert!(growth.comparison.comparisons.iter().all(|row| row.test == "a"));
    assert_eq!(growth.runs.left_out[0].reason, "its load differs: connections 4 → 8");
    assert_eq!(outcome(&old, &new, "cpu_total=1"), Inconclusive);
    assert_eq!(outcome(&old, &new, "a:cpu_total=1"), Pass);
}

#[test]
fn refuses_runs_with_nothing_in_common() {
    let others = [
        simulate(&STEADY.replace("250", "100")),
        simulate(&format!("{STEADY}meshes: [none]")),
        imported(&["throughput\n1\n", "throughput\n2\n"]),
    ];
    for (new, cause) in others.iter().zip(["in common", "no mesh arm", "imported"]) {
        let error = Growth::new(&simulate(STEADY), new, &Options::default()).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn new_errors_fail_and_old_ones_void_the_comparison() {
    let (sound, mut failing) = (simulate(STEADY), simulate(STEADY));
    slices(&mut failing, 1).for_each(|slice| slice.load.failed = 10);
    assert_eq!(outcome(&sound, &failing, "cpu_total=1"), Fail);
    assert_eq!(outcome(&failing, &sound, "cpu_total=1"), Invalid);
}
