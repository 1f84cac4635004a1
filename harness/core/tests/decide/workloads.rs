//! Parts of a test, several clients, and capacity.

use meshcost_core::budget::Outcome;
use meshcost_core::capacity;
use meshcost_core::compare::Growth;
use meshcost_core::comparison::{Change, Options};
use meshcost_core::diagnosis::Flag;
use meshcost_core::record::Role;
use meshcost_core::report::Format;

use crate::runs::{self, records};
use crate::{FOR_PEOPLE, STEADY, assert_near, assert_says, compared, gate, outcome, row, simulate};

#[test]
fn the_workloads_and_a_shared_proxy_add_up_to_the_whole() {
    for mesh in ["[linkerd]", "[istio-ambient]"] {
        let run = runs::in_parts(mesh);
        let rows = compared(&run).comparisons;
        let is_owner = |test: &str| test.contains("/workload=") || test.contains("/shared=");
        for metric in ["cpu_total", "memory_mesh"] {
            let own = rows.iter().filter(|r| is_owner(&r.test) && r.metric.to_string() == metric);
            assert_near(own.map(|row| row.delta).sum(), row(&run, "t", metric).delta.unwrap());
        }
        assert_near(
            row(&run, "t/per-hop", "latency_mean").delta,
            row(&run, "t", "latency_mean").delta.unwrap() / 4.0,
        );
    }
}

#[test]
fn each_request_has_its_own_figures() {
    let run = runs::in_parts("[linkerd]");
    assert_eq!(
        row(&run, "t/request=list", "latency_p50").delta,
        row(&run, "t", "latency_p50").delta
    );
    assert_eq!(row(&run, "t/request=list", "errors").value, Some(0.0));
    assert_eq!(row(&run, "t/request=<b>|", "errors").value, Some(100.0));
    assert_eq!(row(&run, "t/request=<b>|", "latency_p50").value, None);
    assert_says(&run, &FOR_PEOPLE[..3], "Latency, p50, by request");
    assert_says(&run, FOR_PEOPLE, "verify passed after 6 of 6 loads of linkerd in t.");
}

#[test]
fn a_budget_is_for_the_whole_alone() {
    let run = runs::in_parts("[linkerd]");
    assert_eq!(gate(&run, &["cpu_total=1"]).unwrap().findings.len(), 1);
    let refusal = gate(&run, &["t/request=list:latency_p50=1ms"]).unwrap_err();
    assert!(refusal.cause.contains("not for a part"));
}

#[test]
fn two_generators_at_half_a_core_each_are_not_behind() {
    let is_behind = |cpu_us| {
        let mut run = simulate(STEADY);
        for trial in &mut run.trials {
            trial.containers[1].role = Role::Generator;
            for slice in &mut trial.points[0].slices {
                slice.usage.containers[..2].iter_mut().flatten().for_each(|u| u.cpu_us = cpu_us);
            }
        }
        row(&run, "steady", "throughput").flags.contains(&Flag::GeneratorBehind)
    };
    assert_eq!([250_000, 480_000].map(is_behind), [false, true]);
}

#[test]
fn lost_capacity_is_the_cost_and_a_step_of_the_search_is_no_difference() {
    let mut run = runs::capacity(4000.0);
    // A step holds at 98% of its rate, where another test would fail.
    crate::slices(&mut run, 1).for_each(|slice| slice.load.sent -= 4);
    assert_says(&run, FOR_PEOPLE, "it keeps 4,000 rps (4,000 to 4,120), and baseline keeps 8,000");
    assert_eq!(outcome(&run, "capacity=40%"), Outcome::Fail);
    assert_eq!(outcome(&run, "capacity=4000rps"), Outcome::Inconclusive);
    assert_eq!(outcome(&run, "capacity=60%"), Outcome::Pass);
    assert_eq!(row(&runs::capacity(7840.0), "limit", "capacity").change, Change::Unclear);
}

#[test]
fn a_search_that_did_not_find_the_limit_passes_no_budget() {
    type Ending = fn(&mut Vec<capacity::Step>);
    let endings: [(Ending, &str); 3] = [
        (|steps| steps.truncate(1), "`max_rate` held"),
        (|steps| steps[1].outcome = capacity::Outcome::GeneratorLimit, "generator gave out"),
        (|steps| steps[0].outcome = capacity::Outcome::Slow, "not even `min_rate` held"),
    ];
    for (ending, words) in endings {
        let mut run = runs::capacity(8000.0);
        ending(&mut records(&mut run).next().unwrap().2.search);
        assert_says(&run, &[Format::Table], words);
        assert_eq!(outcome(&run, "capacity=99%"), Outcome::Inconclusive);
    }
}

#[test]
fn losing_more_capacity_than_before_is_a_growth_of_the_overhead() {
    let verdict = |new| {
        let growth =
            Growth::new(&runs::capacity(4000.0), &runs::capacity(new), &Options::default());
        growth.unwrap().comparison.verdict.concat()
    };
    assert!(verdict(2000.0).contains("grew by 2,000 rps"), "{}", verdict(2000.0));
    assert!(verdict(6000.0).contains("shrank by 2,000 rps"));
    assert!(verdict(4080.0).contains("no clear change"));
}

#[test]
fn only_the_mesh_that_has_a_shared_proxy_gets_its_rows() {
    let rows = compared(&runs::in_parts("[linkerd, istio-ambient]")).comparisons;
    let mut arms: Vec<_> =
        rows.iter().filter(|r| r.test.contains("shared=")).map(|r| &r.arm).collect();
    arms.dedup();
    assert_eq!(arms, ["istio-ambient"]);
}

#[test]
fn at_full_speed_the_verdict_gives_the_lost_throughput() {
    let mut run = simulate("tests: [http: {requests: 1000}]");
    crate::slices(&mut run, 1).for_each(|slice| slice.load.ok /= 2);
    assert_says(&run, FOR_PEOPLE, "linkerd loses 250 rps of throughput");
}
