//! From iperf3's reports to slices, and the order in which a matrix is measured.

use std::collections::BTreeSet;
use std::time::Duration;

use meshcost_core::flows::{self, Timeline, Transfer};
use meshcost_core::record::Phase;
use meshcost_core::simulation::scenario;
use serde_json::json;

/// Six seconds, in which the server receives `bytes` each and the client claims twice that.
fn transfer(began_ms: u64, bytes: u64) -> Transfer {
    let side = |bytes: u64| {
        let second = |n: u64| json!({"sum": {"start": n, "end": n + 1, "bytes": bytes}});
        json!({"start": {}, "intervals": (0..6).map(second).collect::<Vec<_>>()})
    };
    let mut report = side(bytes * 2);
    report["server_output_json"] = side(bytes);
    let [began, ended] = [began_ms, began_ms + 6000].map(Duration::from_millis);
    Transfer { began, ended, report: report.to_string() }
}

#[test]
fn only_what_arrived_while_all_pairs_ran_is_measured() {
    let scenario = scenario("tests: [iperf3: {warmup: 1s, duration: 4s, cooldown: 1s}]").unwrap();
    let load = &scenario.tests[0].points[0].http;
    let pairs = [transfer(0, 1000), transfer(1500, 3000)].map(|own| Timeline::read(&own).unwrap());
    let slices = flows::align(&pairs, 0, load.warmup, load.streams().unwrap()).unwrap();
    let measured = slices.iter().enumerate().filter(|(_, (phase, _))| *phase == Phase::Measured);
    let measured: Vec<_> = measured.map(|(n, (_, own))| (n, own[0].bytes, own[1].bytes)).collect();
    // From the late pair's warm-up at 2.5 s, to the early pair's cool-down at 5 s.
    assert_eq!(measured, [5, 6, 7, 8, 9].map(|slice| (slice, 500, 1500)));
}

#[test]
fn an_error_or_no_data_is_a_failure_and_not_a_zero() {
    let refused = include_str!("../import/fixtures/iperf3-refused.json").into();
    let cause = |transfer| Timeline::read(&transfer).err().unwrap();
    assert!(cause(Transfer { report: refused, ..transfer(0, 1) }).contains("refused"));
    assert_eq!(cause(transfer(0, 0)), "no data arrived");
}

#[test]
fn a_matrix_has_every_link_once_and_no_node_twice_in_a_step() {
    for nodes in 2..=11 {
        let steps = flows::tournament(nodes);
        let links: BTreeSet<_> = steps.iter().flatten().collect();
        assert_eq!([links.len(), steps.concat().len()], [nodes * (nodes - 1); 2]);
        assert!(steps.len() <= 2 * nodes);
        for step in &steps {
            let busy: BTreeSet<_> = step.iter().flat_map(|(from, to)| [*from, *to]).collect();
            assert!(busy.len() == 2 * step.len() && busy.last() < Some(&nodes));
        }
    }
}
