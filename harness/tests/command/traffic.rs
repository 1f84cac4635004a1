//! Protocols, mixes, chains, several clients and the search for capacity, with local processes.

use meshcost_core::histogram::Histogram;
use meshcost_core::record::{LoadSlice, Phase, PointRecord, Role};
use rand::{Rng, SeedableRng};

use crate::support::{BRIEF, Desk, number};

const BURST: &str = "connections: 4, requests: 600";

fn sum(point: &PointRecord, of: impl Fn(&LoadSlice) -> u64) -> u64 {
    point.slices.iter().map(|slice| of(&slice.load)).sum()
}

#[test]
fn each_protocol_passes_every_hop_of_a_chain() {
    let desk = Desk::new();
    let test = |name, key| format!("\n  - {{name: {name}, idle: 0s, http: {{{BURST}, {key}}}}}");
    let tests =
        [("grpc", "protocol: grpc"), ("h2c", "protocol: h2c"), ("close", "keepalive: false")];
    let scenario = format!(
        "workload: {{hops: 3}}\ntests:{}",
        tests.map(|(name, key)| test(name, key)).concat()
    );
    let run = desk.measure(&scenario, "--local --rounds 1").finish().exits(0);
    run.says("over gRPC").says("without keep-alive").says("Per hop").never_says("Requests failed");
    for (test, connections) in [(1, 4), (2, 4), (3, 600)] {
        let point = desk.trial(test, 1).points.remove(0);
        assert_eq!(
            (sum(&point, |load| load.ok), point.connections_opened),
            (600, Some(connections))
        );
        let hops: Vec<_> =
            point.proof.iter().map(|hop| (hop.workload.as_str(), hop.needs_mtls)).collect();
        assert_eq!(hops, [("bff", false), ("relay-1", true), ("backend", true)]);
    }
}

#[test]
fn a_grpc_status_other_than_ok_is_no_success() {
    let desk = Desk::new();
    let scenario =
        "tests: [{http: {protocol: grpc, rate: 10}, requests: [path: /meshcost.Bff/Absent]}]";
    desk.measure(scenario, "--local").finish().exits(4).says("gRPC status 12").prints_no_result();
}

#[test]
fn a_mix_keeps_its_weights_and_its_secret() {
    let mut desk = Desk::new();
    let scenario = format!(
        "
tests:
  - name: t
    idle: 0s
    http: {{{BURST}}}
    requests:
      - {{name: small, path: /kungfutest/a, weight: 2, headers: {{authorization: {{env: LOGIN}}}}}}
      - {{name: large, path: '/kungfutest/b?payload=2000000'}}
    verify: {{path: '/kungfutest/$succeeded[large]'}}"
    );
    desk.measure(&scenario, "--local").finish().exits(2).says("the variable LOGIN is not set");
    desk.environment.insert("LOGIN", "open-sesame".into());
    let run = desk.measure(&scenario, "--local --rounds 1 --format csv").finish().exits(0);
    let point = desk.trial(1, 0).points.remove(0);
    let count = |kind: usize| sum(&point, |load| load.by_request.get(kind).map_or(0, |own| own.ok));
    assert!(count(1).abs_diff(200) <= 3 && count(0) + count(1) == 600, "{}", count(1));
    // The two requests that checked the path count too.
    assert!(point.verified.as_ref().unwrap().contains(&format!(r#""id":"{}""#, count(1) + 2)));
    let median = |name| number(&run.row(name, "latency_p50"), "baseline");
    assert!(median("t/request=large") > median("t/request=small"));
    assert!(!desk.contents("out").contains("open-sesame"));
    run.never_says("open-sesame");
}

#[test]
fn three_clients_offer_three_times_as_much() {
    let desk = Desk::new();
    let test = |clients| {
        format!("{{idle: 0s, clients: {clients}, http: {{rate: 200, warmup: 0s, duration: 2s}}}}")
    };
    desk.measure(&format!("tests: [{}, {}]", test(1), test(3)), "--local --rounds 1")
        .finish()
        .exits(0);
    let offered = |test| {
        let point = desk.trial(test, 1).points.remove(0);
        let measured = point.slices.iter().filter(|slice| slice.phase == Phase::Measured);
        measured.take(4).map(|slice| slice.load.due).sum::<u64>()
    };
    assert!(
        offered(2).abs_diff(3 * offered(1)) <= 12 && offered(1).abs_diff(400) <= 4,
        "{} {}",
        offered(1),
        offered(2)
    );
    let trial = desk.trial(2, 1);
    assert_eq!(
        trial.containers.iter().filter(|container| container.role == Role::Generator).count(),
        3
    );
    let point = &trial.points[0];
    assert_eq!(point.proof[0].seen, sum(point, |load| load.ok));
}

#[test]
fn the_clients_merged_percentiles_are_those_of_their_pooled_samples() {
    let (mut random, mut pooled) = (rand::rngs::StdRng::seed_from_u64(7), Histogram::default());
    let mut client = |count: u64, scale: u64| {
        let mut own = Histogram::default();
        for _ in 0..count {
            let sample = std::time::Duration::from_micros(random.random_range(scale..scale * 20));
            own.record(sample);
            pooled.record(sample);
        }
        LoadSlice { ok: count, latency: own.take(), ..LoadSlice::default() }
    };
    let merged = LoadSlice::pooled(&[client(20_000, 100), client(5000, 900), client(300, 40_000)]);
    assert_eq!(merged.ok, pooled.samples());
    let merged = Histogram::merged([&merged.latency]);
    for quantile in [0.5, 0.9, 0.99, 0.999] {
        assert_eq!(merged.quantile_ms(quantile), Some(pooled.quantile_ms(quantile).unwrap()));
    }
}

#[test]
fn a_search_stops_below_a_ceiling_and_gives_an_interval() {
    let desk = Desk::new();
    let scenario = "
meshes: []
workload: {hops: 1, backend: {ceiling: 100}}
tests: [{name: t, idle: 0s, capacity: {p99: 400ms, min_rate: 40, max_rate: 160, warmup: 0s, duration: 1s}}]";
    let run = desk.measure(scenario, "--local --rounds 2 --format csv").finish().exits(0);
    let row = run.row("t", "capacity");
    assert!(row["unit"] == "rps" && (40.0..120.0).contains(&number(&row, "value")), "{row:?}");
    assert!(number(&row, "value_low") <= number(&row, "value_high"));
}

#[test]
fn one_arm_alone_gives_plain_figures() {
    let desk = Desk::new();
    let run = desk.measure(BRIEF, "--local --no-mesh --rounds 2 --format csv").finish().exits(0);
    let row = run.row("t", "latency_p50");
    assert!(
        row["delta"].is_empty() && number(&row, "value_low") < number(&row, "value_high"),
        "{row:?}"
    );
    desk.run("report out").exits(0).says("95% interval").never_says("difference");
}
