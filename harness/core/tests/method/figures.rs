//! What becomes of readings that are missing or cut short.

use std::time::Duration;

use meshcost_core::budget::{Gate, Outcome};
use meshcost_core::comparison::{Comparison, Options};
use meshcost_core::diagnosis::Flag;
use meshcost_core::histogram::Histogram;
use meshcost_core::metric::Metric;
use meshcost_core::record::{LoadSlice, Role, Run};
use meshcost_core::simulation::{self, Model};

fn one_round() -> Run {
    Model::default()
        .run(simulation::scenario("{rounds: 1, tests: [http: {rate: 100, duration: 1s}]}").unwrap())
}

fn value(run: &Run, metric: Metric) -> (Option<f64>, Vec<Flag>) {
    let rows = Comparison::new(run, &Options::default()).unwrap().comparisons;
    rows.into_iter().find(|row| row.metric == metric).map(|row| (row.value, row.flags)).unwrap()
}

#[test]
fn a_sum_with_an_unread_part_is_empty_and_not_smaller() {
    let mut run = one_round();
    let trial = &mut run.trials[1];
    let proxy =
        trial.containers.iter().position(|container| container.role == Role::Proxy).unwrap();
    trial.points[0].slices.last_mut().unwrap().usage.containers[proxy] = None;
    for metric in [Metric::CpuMesh, Metric::CpuTotal, Metric::MemoryTotal, Metric::CpuPerRequest] {
        assert_eq!(value(&run, metric), (None, vec![Flag::Unmetered]));
    }
    assert!(value(&run, Metric::CpuApp).0.is_some());
}

#[test]
fn the_shutdown_in_a_last_partial_slice_is_not_counted_as_load() {
    let mut run = one_round();
    let before = value(&run, Metric::CpuTotal).0;
    let last = run.trials[1].points[0].slices.last_mut().unwrap();
    last.load.elapsed_us /= 10;
    last.usage.containers.iter_mut().flatten().for_each(|used| used.cpu_us *= 3);
    assert_eq!(value(&run, Metric::CpuTotal).0, before);
}

#[test]
fn a_restart_fails_any_budget_however_few_requests_it_cost() {
    let mut run = one_round();
    run.trials[1].containers[2].restarted = Some("OOMKilled".into());
    let comparison = Comparison::new(&run, &Options::default()).unwrap();
    let gate = Gate::new(&comparison, &["latency_p50=1s".parse().unwrap()]).unwrap().unwrap();
    assert_eq!(gate.outcome, Outcome::Fail);
    assert!(gate.findings[0].text.contains("proxy in bff restarted"), "{:?}", gate.findings);
}

#[test]
fn pooled_generators_give_the_percentiles_of_all_their_requests() {
    let mut run = one_round();
    let took = |ms, ok| {
        let mut latency = Histogram::default();
        (0..ok).for_each(|_| latency.record(Duration::from_millis(ms)));
        LoadSlice { elapsed_us: 500_000, ok, latency: latency.take(), ..LoadSlice::default() }
    };
    for slice in &mut run.trials[1].points[0].slices {
        slice.load = LoadSlice::pooled(&[took(1, 450), took(1, 450), took(2, 100)]);
    }
    let figures = [Metric::LatencyP50, Metric::LatencyP99, Metric::Throughput];
    assert_eq!(figures.map(|metric| value(&run, metric).0), [1.0, 2.0, 2000.0].map(Some));
}
