//! Simulated runs of streams, searches, queries and parts, with known answers.

use meshcost_core::capacity::{Outcome, Step};
use meshcost_core::flows::{self, Flow, Pair};
use meshcost_core::query::Answer;
use meshcost_core::record::{LoadSlice, PointRecord, ProofUnit, RequestSlice, Role, Run, Slice};
use meshcost_core::scenario::Transport;
use meshcost_core::simulation::{Model, scenario};

pub const SHORT: &str = "http: {rate: 250, warmup: 0s, duration: 1s}";
pub const HOSTILE: &str = "<b x=\"1\">\\|$_\n";

fn simulate(text: &str) -> Run {
    Model::default().run(scenario(text).unwrap())
}

/// With the arm and the round of each.
pub fn records(run: &mut Run) -> impl Iterator<Item = (usize, usize, &mut PointRecord)> {
    run.trials.iter_mut().map(|trial| (trial.arm, trial.round, &mut trial.points[0]))
}

/// Every test is of iperf3. A pair has 1,000 Mbit/s, or half that through a mesh, give or take
/// 0.8%; from the first node to the third it has a fifth. UDP loses 2% of its packets.
pub fn streams(text: &str, nodes: usize) -> Run {
    let mut run = simulate(text);
    for trial in &mut run.trials {
        let scenario = &run.header.scenario;
        let (test, arm) = (&scenario.tests[trial.test], &scenario.arms[trial.arm]);
        let streams = test.streams().unwrap();
        let is_udp = streams.transport == Transport::Udp;
        let steps = if streams.matrix {
            flows::tournament(nodes)
        } else {
            vec![vec![(0, 1); streams.pairs]]
        };
        let halved = u64::from(arm.mesh().is_some() && !is_udp);
        let bytes = (62_000_000 + 500_000 * (trial.round as u64 % 3)) >> halved;
        let record = &mut trial.points[0];
        let usual = record.slices.pop().unwrap();
        record.slices.clear();
        for step in steps {
            let flow = |(pair, link): (usize, &(usize, usize))| Flow {
                pair,
                bytes: if *link == (0, 2) { bytes / 5 } else { bytes },
                retransmits: (!is_udp).then_some(3),
                packets: is_udp.then_some(1000),
                lost: is_udp.then_some(20),
                jitter_ns: is_udp.then_some(50_000),
            };
            let flows = (record.pairs.len()..).zip(&step).map(flow).collect();
            let load = LoadSlice { elapsed_us: 500_000, flows, ..LoadSlice::default() };
            record.slices.extend(vec![Slice { load, ..usual.clone() }; 4]);
            record.pairs.extend(step.iter().map(|(from, to)| Pair {
                from: format!("node-{from:02}"),
                to: format!("node-{to:02}"),
                version: "iperf 3".into(),
            }));
        }
        record.proof.retain(|hop| hop.needs_mtls && !test.bypasses(arm));
        record.proof.iter_mut().for_each(|hop| hop.unit = ProofUnit::Bytes);
        trial.containers[0].role = Role::App;
    }
    run
}

pub fn matrix(meshes: &str, nodes: usize) -> Run {
    let test = "{name: links, via: pod-ip, iperf3: {matrix: true}}";
    streams(&format!("{{rounds: 3, meshes: {meshes}, tests: [{test}]}}"), nodes)
}

pub fn bandwidth() -> Run {
    let [tcp, udp] = ["pairs: 4, duration: 2s", "protocol: udp, bitrate: 1G, duration: 2s"];
    streams(
        &format!("tests: [{{name: tcp, iperf3: {{{tcp}}}}}, {{name: udp, iperf3: {{{udp}}}}}]"),
        2,
    )
}

/// In every round, the baseline keeps 8,000 requests/s and the mesh `kept`.
pub fn capacity(kept: f64) -> Run {
    let mut run = simulate("{rounds: 3, tests: [{name: limit, capacity: {p99: 50ms}}]}");
    for (arm, _, record) in records(&mut run) {
        let step = |rate, outcome| Step { rate, p99_ms: Some(1.0), errors_pct: 0.0, outcome };
        let held = [8000.0, kept][arm];
        record.search = vec![step(held, Outcome::Held), step(held * 1.02, Outcome::Slow)];
    }
    run
}

/// Each query but `tiny` is named for how it fares in the mesh arm.
pub fn queries() -> Run {
    let queries = "{tiny: a, empty: a, nan: a, many: a, error: a, drops: {query: a, by: [why]}}";
    let mut run = simulate(&format!(
        "{{prometheus: {{url: 'http://p', queries: {queries}}}, tests: [{{name: t, {SHORT}}}]}}"
    ));
    let read = |series: &[(&str, String)], by: &[String]| {
        let sample = |(why, value): &(&str, String)| serde_json::json!({"metric": {"why": why}, "value": [0, value]});
        let result: Vec<_> = series.iter().map(sample).collect();
        let body = serde_json::json!({"status": "success", "data": {"resultType": "vector", "result": result}});
        Answer::read(200, &body.to_string(), by)
    };
    for (arm, round, record) in records(&mut run) {
        let one = |value: String| read(&[("", value)], &[]);
        let both = [("policy", (10 + 5 * arm + round).to_string()), (HOSTILE, "1".into())];
        let faults = [
            ("empty", read(&[], &[])),
            ("nan", one("NaN".into())),
            ("many", read(&both, &[])),
            ("error", Answer::read(400, r#"{"status": "error", "error": "<b>no"}"#, &[])),
        ];
        let answers = faults
            .map(|(name, fault)| (name.into(), if arm == 0 { one("1".into()) } else { fault }));
        record.answers = answers.into();
        record.answers.insert("tiny".into(), one(format!("{}e-8", 2 + arm)));
        record.answers.insert("drops".into(), read(&both[..=arm], &["why".into()]));
    }
    run
}

/// Four hops, a mix whose second request always fails, and a `verify`.
pub fn in_parts(meshes: &str) -> Run {
    let mix = "requests: [{name: list}, {name: '<b>|'}], verify: {path: /}";
    let mut run = simulate(&format!(
        "{{meshes: {meshes}, workload: {{hops: 4}}, tests: [{{name: t, {SHORT}, {mix}}}]}}"
    ));
    for (.., record) in records(&mut run) {
        record.verified = Some("<b>none lost".into());
        for Slice { load, .. } in &mut record.slices {
            let (ok, latency_sum_ns, latency) =
                (load.ok, load.latency_sum_ns, load.latency.clone());
            load.failed = 1;
            load.by_request = vec![
                RequestSlice { ok, failed: 0, latency_sum_ns, latency },
                RequestSlice { failed: 1, ..RequestSlice::default() },
            ];
        }
    }
    run
}

/// `twin` is the same as `reference`, `slow` adds 1 ms, and `istio-ambient` has one shared proxy.
pub fn several() -> Run {
    let slow = "{name: slow, profile: reference, add: {delay: 1ms}}";
    let meshes = format!("[{slow}, reference, {{name: twin, profile: reference}}, istio-ambient]");
    simulate(&format!("{{meshes: {meshes}, tests: [{{name: t, {SHORT}}}]}}"))
}

pub fn all() -> Vec<(&'static str, Run)> {
    let lone_sweep = "{meshes: [], tests: [http: {rate: [100, 200, 300, 400], duration: 1s}]}";
    vec![
        ("matrix", matrix("[]", 4)),
        ("wide-matrix", matrix("[linkerd]", 9)),
        ("bandwidth", bandwidth()),
        ("capacity", capacity(4000.0)),
        ("queries", queries()),
        ("parts", in_parts("[linkerd, istio-ambient]")),
        ("several", several()),
        ("lone", simulate(&format!("{{meshes: [], tests: [{{from: here, {SHORT}}}]}}"))),
        ("lone-sweep", simulate(lone_sweep)),
    ]
}
