use meshcost_core::budget::Outcome::{self, Fail, Inconclusive, Invalid, Pass};
use meshcost_core::budget::{Budget, Gate, Limit};
use meshcost_core::record::Run;
use meshcost_core::scenario::{BUILT_IN, Scenario};
use meshcost_core::simulation::{Model, scenario};
use meshcost_core::stats::t_quantile;

use crate::{STEADY, budgets, compared, gate, imported, simulate, slices};

fn outcome(run: &Run, budget: &str) -> Outcome {
    gate(run, &[budget]).unwrap().outcome
}

#[test]
fn reads_limits_in_the_metrics_unit() {
    for (text, limit) in [
        ("latency_p99=500us", Limit::Amount(0.5)),
        ("cpu_per_request=1ms", Limit::Amount(1000.0)),
        ("a:b/payload=1Ki:cpu_total=1.5", Limit::Amount(1500.0)),
        ("memory_total=1Gi", Limit::Amount(1024.0)),
        ("errors=0.5%", Limit::Amount(0.5)),
        ("cpu_total=150%", Limit::Percent(150.0)),
        ("bandwidth=100Mbit/s", Limit::Amount(100.0)),
    ] {
        let budget: Budget = text.parse().unwrap();
        assert_eq!((budget.limit(), budget.to_string().as_str()), (limit, text));
    }
}

#[test]
fn refuses_limits_that_are_unreadable_or_ambiguous() {
    let texts = "latency_p99 latency_p99= latency_p99=5 latency_p99=5m latency_p99=-1ms errors=1 \
                 cpu_total=300 cpu_total=5ms memory_total=32 throughput=inf throughput=NaN% =";
    for text in texts.split(' ') {
        assert!(text.parse::<Budget>().unwrap_err().remedy.is_some(), "{text}");
    }
    let typo = "latncy_p99=5ms".parse::<Budget>().unwrap_err();
    assert_eq!(typo.remedy.unwrap(), "did you mean `latency_p99`?");
}

#[test]
fn a_scenarios_bad_budget_is_refused_with_its_line() {
    for (entry, cause) in [
        ("latency_p99: 5", "not a limit"),
        ("stedy:cpu_total: 1", "no test `stedy`"),
        ("cpu_mesh: 10%", "percentage"),
        ("cpu_control: 10%", "percentage"),
        ("bandwidth: 10%", "no test measures"),
    ] {
        let error = scenario(&format!("{STEADY}budget:\n  {entry}\n")).unwrap_err();
        assert!(error.place.starts_with("scenario.yaml:3:"), "{error}");
        assert!(error.cause.contains(cause), "{error}");
    }
    let only_noise = scenario(&format!("{STEADY}meshes: [none]")).unwrap();
    assert!(budgets(&["cpu_total=1"])[0].check(&only_noise, None).is_err());
}

#[test]
fn a_budget_survives_the_result_folder_and_yields_to_the_command_line() {
    let ci = scenario(BUILT_IN.iter().find(|(name, _)| *name == "ci").unwrap().1).unwrap();
    let mut stored = serde_json::to_value(&ci).unwrap();
    assert_eq!(serde_json::from_value::<Scenario>(stored.clone()).unwrap(), ci);
    stored.as_object_mut().unwrap().remove("budget");
    assert_eq!(serde_json::from_value::<Scenario>(stored).unwrap().budget, []);
    assert_eq!(
        Budget::merged(&ci.budget, &budgets(&["cpu_total=1"])),
        budgets(&["latency_p50=3ms", "memory_total=64Mi", "cpu_total=1"])
    );
}

#[test]
fn a_known_cost_passes_fails_or_is_inconclusive() {
    let run = simulate(STEADY);
    for (limit, expected) in [
        ("1ms", Pass),
        ("300us", Fail),
        ("600us", Inconclusive),
        ("200%", Pass),
        ("100%", Fail),
        ("150%", Inconclusive),
    ] {
        assert_eq!(outcome(&run, &format!("latency_p50={limit}")), expected, "{limit}");
    }
    assert_eq!(outcome(&run, "errors=0%"), Pass);
    assert_eq!(outcome(&run, "cpu_requested=200m"), Pass);
    assert_eq!(outcome(&run, "cpu_control=10m"), Pass);
    assert_eq!(outcome(&run, "memory_control=50Mi"), Fail);
    assert_eq!(Gate::new(&compared(&run), &[]), Ok(None));

    let all = gate(&run, &["errors=0%", "latency_p50=600us", "latency_p50=300us"]).unwrap();
    assert_eq!(
        all.summary(),
        "Over budget: 1 check failed, 1 check inconclusive and 1 check passed."
    );
    let (text, interval) = (&all.findings[0].text, all.findings[0].interval.unwrap());
    let ends = format!("+{:.3} to +{:.3}", interval.low, interval.high);
    assert!(
        ["latency_p50", &ends, "limit is 0.3 ms"].iter().all(|part| text.contains(part)),
        "{text}"
    );
}

#[test]
fn says_how_many_rounds_would_clear_the_limit() {
    let run = simulate(STEADY);
    let interval = gate(&run, &["cpu_total=1"]).unwrap().findings[0].interval.unwrap();
    let limit = interval.high - interval.half_width() / 2.0;
    let needed = gate(&run, &[&format!("cpu_total={limit}m")]).unwrap().findings[0].rounds_needed;
    let width = |n: usize| t_quantile(0.975, n as f64 - 1.0) / (n as f64).sqrt();
    assert_eq!(needed, (7..100).find(|n| width(*n) < width(6) / 2.0));
}

#[test]
fn covers_every_point_and_every_mesh_but_none() {
    let run = simulate(
        "rounds: 3\nmeshes: [linkerd, none, reference]\ntests:
        - {name: a, http: {rate: [50, 100], payload: [0, 1Ki], warmup: 0s, duration: 1s}}
        - {name: b, http: {rate: 50, warmup: 0s, duration: 1s}}",
    );
    let count = |budget| gate(&run, &[budget]).unwrap().findings.len();
    assert_eq!(
        ["cpu_total=1", "a:cpu_total=1", "a/payload=1Ki:cpu_total=1"].map(count),
        [10, 8, 4]
    );
    for bad in ["c:cpu_total=1", "cpu_mesh=10%", "bandwidth=1"] {
        assert!(gate(&run, &[bad]).is_err(), "{bad}");
    }
}

#[test]
fn shed_load_fails_the_mesh_or_voids_the_measurement() {
    for by_errors in [true, false] {
        let mut run = simulate(STEADY);
        for (arm, expected) in [(1, Fail), (0, Invalid)] {
            for slice in slices(&mut run, arm) {
                if by_errors { slice.load.failed = 2 } else { slice.load.due += 2 }
            }
            assert_eq!(outcome(&run, "memory_total=1Gi"), expected);
        }
    }
    let mut run = simulate(STEADY);
    slices(&mut run, 1).for_each(|slice| slice.load.failed = 1);
    assert_eq!(outcome(&run, "memory_total=1Gi"), Pass);
}

#[test]
fn weak_evidence_never_passes() {
    let short = gate(&simulate(&format!("{STEADY}rounds: 2")), &["cpu_total=9"]).unwrap();
    assert_eq!((short.outcome, short.findings[0].rounds_needed), (Inconclusive, Some(3)));

    let mut run = simulate(STEADY);
    assert_eq!(outcome(&run, "latency_p999=1s"), Inconclusive);
    slices(&mut run, 1).next().unwrap().usage.containers.fill(None);
    assert_eq!(outcome(&run, "cpu_total=9"), Inconclusive);

    let mut incomplete = simulate(STEADY);
    incomplete.trials.retain(|trial| trial.round < 4);
    assert_eq!(outcome(&incomplete, "cpu_total=9"), Inconclusive);
    assert_eq!(outcome(&incomplete, "cpu_total=1m"), Fail);

    let stolen = Model { steal_chance: 1.0, ..Model::default() }.run(scenario(STEADY).unwrap());
    assert_eq!(outcome(&stolen, "latency_p50=1s"), Inconclusive);
    assert_eq!(outcome(&stolen, "throughput=50%"), Inconclusive);
    assert_eq!(outcome(&stolen, "cpu_total=9"), Pass);
}

#[test]
fn where_lower_is_worse_a_fall_is_the_cost() {
    let (fast, slow) = ("bandwidth\n1000\n1010\n990\n1000\n", "bandwidth\n800\n810\n790\n");
    let run = imported(&[fast, slow]);
    let outcomes =
        ["300", "100", "200", "30%", "10%"].map(|l| outcome(&run, &format!("bandwidth={l}")));
    assert_eq!(outcomes, [Pass, Fail, Inconclusive, Pass, Fail]);
    assert_eq!(outcome(&imported(&[slow, fast]), "bandwidth=0"), Pass);
    assert!(gate(&imported(&[fast]), &["bandwidth=0"]).is_err());
}
