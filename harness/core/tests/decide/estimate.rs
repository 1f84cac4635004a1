use meshcost_core::estimate::{
    Basis, Estimate, Figure, Fleet, MeshEstimate, Options, Part, WarningKind,
};
use meshcost_core::metric::Metric;
use meshcost_core::record::{Role, Run};
use meshcost_core::simulation::{Model, scenario};

use crate::{STEADY, compared, imported, simulate, slices};

pub const SWEEP: &str = "rounds: 4\ntests:
  - {name: payload, http: {rate: [10, 20, 30, 40, 50], payload: [0, 1Ki], warmup: 0s, duration: 1s}}
  - {name: rate, http: {rate: [50, 125, 250, 500], warmup: 0s, duration: 1s}}\n";

fn estimate(run: &Run, fleet: Fleet) -> MeshEstimate {
    Estimate::new(run, fleet, &Options::default()).unwrap().meshes.remove(0)
}

fn warnings(run: &Run, fleet: Fleet) -> Vec<WarningKind> {
    estimate(run, fleet).warnings.iter().map(|warning| warning.kind).collect()
}

fn exact(text: &str) -> Run {
    Model { noise: 0.0, ..Model::default() }.run(scenario(text).unwrap())
}

#[track_caller]
fn assert_within(share: f64, figure: Option<Figure>, expected: f64) {
    let value = figure.unwrap().value;
    assert!((value / expected - 1.0).abs() < share, "{value} is not {expected}");
}

#[test]
fn predicts_three_times_the_replicas_at_a_new_rate_and_back() {
    let tripled = "workload: {bff: {replicas: 3}, backend: {replicas: 3}}\n";
    for (source, target, fleet) in [
        (SWEEP.to_owned(), STEADY.replace("250", "600") + tripled, Fleet::new(6, 600.0)),
        (SWEEP.to_owned() + tripled, STEADY.replace("250", "100"), Fleet::new(2, 100.0)),
    ] {
        let mesh = estimate(&simulate(&source), fleet);
        let actual = compared(&simulate(&target));
        let measured = |metric| actual.blocks()[0].row(metric).unwrap().value.unwrap();
        let proxies = mesh.cost(Basis::Used, Part::Proxies);
        assert_within(0.05, proxies.cores, measured(Metric::CpuMesh) / 1000.0);
        assert_within(0.05, proxies.memory_gib, measured(Metric::MemoryMesh) / 1024.0);
        assert!(proxies.cores.unwrap().interval.unwrap().half_width() > 0.0);
        assert_eq!(mesh.warnings, []);
    }
}

#[test]
fn pods_that_call_cost_as_the_bff_and_the_others_as_the_backend() {
    let mut run = exact(SWEEP);
    let containers = &run.trials[1].containers;
    let bff = containers.iter().position(|c| c.role == Role::Proxy && c.workload == "bff").unwrap();
    slices(&mut run, 1).for_each(|slice| slice.usage.containers[bff].as_mut().unwrap().cpu_us *= 2);
    // Each pod takes 250 requests/s, where the backend's proxy uses 126 mCPU.
    for (calls, rps, passes) in [(0.0, 2000.0, 8.0), (1.0, 1000.0, 12.0), (3.0, 500.0, 14.0)] {
        let mesh = estimate(&run, Fleet { calls, ..Fleet::new(8, rps) });
        assert_within(1e-6, mesh.cost(Basis::Used, Part::Proxies).cores, passes * 0.126);
    }
}

#[test]
fn counts_a_meshed_clients_proxy() {
    let mut run = exact(SWEEP);
    for trial in run.trials.iter_mut().filter(|trial| trial.arm == 1) {
        let mut proxy = trial.containers[2].clone();
        proxy.workload = "generator".into();
        trial.containers.push(proxy);
        let loaded = trial.points.iter_mut().flat_map(|p| &mut p.slices).map(|s| &mut s.usage);
        for usage in trial.idle.iter_mut().chain(loaded) {
            usage.containers.push(usage.containers[2]);
        }
    }
    let mesh = estimate(&run, Fleet::new(2, 250.0));
    assert_within(1e-6, mesh.cost(Basis::Used, Part::Proxies).cores, 3.0 * 0.126);
}

#[test]
fn gives_shares_prices_and_the_break_even_size() {
    let run = exact(SWEEP);
    let mesh = estimate(&run, Fleet { nodes: 10, ..Fleet::new(100, 12_500.0) });
    let (total, gib) = (mesh.cost(Basis::Used, Part::Total), 500.0 / 1024.0);
    assert_within(1e-6, total.cores, 12.605);
    assert_within(1e-6, total.node_cpu_pct, 12.605 / 40.0 * 100.0);
    assert_within(1e-6, total.node_memory_pct, gib / 160.0 * 100.0);
    assert_within(1e-6, total.price_per_month, 12.605 * 25.0 + gib * 3.5);
    assert_within(1e-6, mesh.cost(Basis::Requested, Part::Total).cores, 10.1);
    assert_within(1e-6, mesh.break_even[0].pods_by_memory, 25.0);
    let idle = estimate(&run, Fleet::new(100, 0.0));
    assert_within(1e-6, idle.cost(Basis::Used, Part::Proxies).cores, 0.1);
}

#[test]
fn warns_where_the_curve_is_weak() {
    use WarningKind::{BelowRange, BeyondRange, Flagged, LeftOut, Reference, SingleRate};
    let mut run = simulate(SWEEP);
    assert_eq!(warnings(&run, Fleet::new(2, 501.0)), [BeyondRange]);
    assert_eq!(warnings(&run, Fleet::new(2, 10.0)), [BelowRange]);
    assert_eq!(
        warnings(&run, Fleet { node_cores: 0.1, ..Fleet::new(2, 250.0) }),
        [WarningKind::ExceedsNodes]
    );
    let reference = simulate(&format!("{STEADY}meshes: [reference]"));
    assert_eq!(warnings(&reference, Fleet::new(2, 250.0)), [Reference, SingleRate]);
    slices(&mut run, 1).filter(|s| s.load.due == 250).for_each(|s| s.load.sent = 200);
    assert_eq!(warnings(&run, Fleet::new(2, 400.0)), [BeyondRange, LeftOut]);
    run.header.debug_build = true;
    assert!(warnings(&run, Fleet::new(2, 100.0)).contains(&Flagged));
}

#[test]
fn refuses_what_cannot_support_an_estimate() {
    let fleet = Fleet::new(10, 100.0);
    for (run, fleet, cause) in [
        (imported(&["throughput\n1\n", "throughput\n2\n"]), fleet, "imported"),
        (simulate(&format!("{STEADY}meshes: [none]")), fleet, "no mesh arm"),
        (simulate("tests: [http: {requests: 10}]"), fleet, "no test with a fixed rate"),
        (simulate(STEADY), Fleet::new(0, 1.0), "--pods"),
        (simulate(STEADY), Fleet::new(1, f64::NAN), "--rps"),
    ] {
        let error = Estimate::new(&run, fleet, &Options::default()).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}
