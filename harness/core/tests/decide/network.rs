//! Streams, the matrix, the ways in, and an arm alone.

use meshcost_core::budget::Outcome;
use meshcost_core::compare::Growth;
use meshcost_core::comparison::{Change, Options};
use meshcost_core::diagnosis::{Flag, OUT_OF_PORTS};
use meshcost_core::record::{OUTSIDE, OtherCluster};
use meshcost_core::report::Format;
use meshcost_core::simulation::scenario;

use crate::runs::{self, SHORT, records};
use crate::{
    FOR_PEOPLE, STEADY, assert_near, assert_says, compared, gate, outcome, row, simulate, slices,
};

#[test]
fn pairs_are_summed_and_lost_bandwidth_is_the_cost() {
    let run = runs::bandwidth();
    let bandwidth = row(&run, "tcp", "bandwidth");
    assert_near(bandwidth.baseline, 4000.0);
    assert_near(bandwidth.delta, -2000.0);
    assert_near(row(&run, "tcp", "retransmits").value, 4.0 * 4.0 * 3.0);
    assert_near(
        row(&run, "tcp", "cpu_mesh_per_gbit").value,
        row(&run, "tcp", "cpu_mesh").value.unwrap() / 2.0,
    );
    assert_near(row(&run, "udp", "loss").value, 2.0);
    assert_near(row(&run, "udp", "jitter").value, 0.05);
    assert_says(&run, FOR_PEOPLE, "linkerd loses 2,000 Mbit");
    assert_says(&run, FOR_PEOPLE, "mCPU of proxy CPU per Gbit");
    assert_says(&run, &[Format::Table], "bytes at backend under mTLS");
    assert_eq!(outcome(&run, "tcp:bandwidth=40%"), Outcome::Fail);
    assert_eq!(outcome(&run, "tcp:bandwidth=60%"), Outcome::Pass);
    assert!(gate(&run, &["latency_p50=1ms"]).is_err());
}

#[test]
fn retransmits_as_far_as_a_proxy_pass_no_budget() {
    let run = runs::bandwidth();
    assert_eq!(outcome(&run, "retransmits=100"), Outcome::Inconclusive);
    assert_eq!(row(&run, "tcp", "retransmits").delta, None);
    assert_eq!(row(&run, "tcp", "bandwidth").flags, []);
}

#[test]
fn udp_around_the_mesh_is_never_free() {
    let run = runs::bandwidth();
    for row in compared(&run).comparisons.iter().filter(|row| row.test == "udp") {
        assert_eq!((row.delta, row.change), (None, Change::Unknown));
        assert_eq!(row.flags, [Flag::BypassesMesh]);
    }
    assert_eq!(row(&run, "udp", "cpu_mesh").value, None);
    assert_says(&run, FOR_PEOPLE, "has no cost to give: UDP bypasses the mesh");
    for budget in ["udp:bandwidth=99%", "loss=50%", "cpu_total=9", "udp:cpu_control=9"] {
        assert_eq!(outcome(&run, budget), Outcome::Inconclusive, "{budget}");
    }
    let growth = Growth::new(&run, &run, &Options::default()).unwrap();
    assert_eq!(growth.runs.left_out[0].reason, "UDP bypasses the mesh");
}

#[test]
fn a_matrix_is_the_mean_of_its_links_and_names_the_slow_one() {
    let run = runs::matrix("[]", 4);
    assert_near(row(&run, "links", "bandwidth").value, 11_200.0 / 12.0);
    assert_near(row(&run, "links/link=node-00>node-02", "bandwidth").value, 200.0);
    assert_says(&run, FOR_PEOPLE, "Of 12 links, 1 is slow: node-00 → node-02 (200 Mbit");
    assert_says(&run, &[Format::Table], "1 node-00 - 1,000 ██ 200 1,000 2 node-01 1,000 - 1,000");
    assert_says(&run, &[Format::Markdown], "| 1 node-00 | - | 1,000 | ██ 200 | 1,000 |");
    assert_says(&run, &[Format::Html], "data-heat=\"3\">200<");
    assert_says(&runs::matrix("[]", 2), FOR_PEOPLE, "none stands out");
}

#[test]
fn a_bad_node_among_three_stands_out_though_it_has_most_links() {
    let mut run = runs::matrix("[]", 3);
    for (.., record) in records(&mut run) {
        for flow in record.slices.iter_mut().flat_map(|slice| &mut slice.load.flows) {
            let pair = &record.pairs[flow.pair];
            if [&pair.from, &pair.to].contains(&&"node-02".to_owned()) {
                flow.bytes = 1_000_000;
            }
        }
    }
    assert_says(&run, &[Format::Table], "Of 6 links, 4 are slow");
}

#[test]
fn proxies_in_a_matrix_are_held_against_all_links_of_a_step() {
    let run = runs::matrix("[linkerd]", 4);
    let gbit = 2.0 * row(&run, "links", "bandwidth").value.unwrap() / 1000.0;
    assert_near(
        row(&run, "links", "cpu_mesh_per_gbit").value,
        row(&run, "links", "cpu_mesh").value.unwrap() / gbit,
    );
}

#[test]
fn a_step_lost_to_stolen_time_leaves_no_link_out() {
    let mut run = runs::matrix("[]", 4);
    for (.., record) in records(&mut run) {
        record.slices[..4].iter_mut().for_each(|slice| slice.usage.machines[0].steal_us = 500_000);
    }
    let whole = row(&run, "links", "bandwidth");
    assert_near(whole.value, 11_200.0 / 12.0);
    assert_eq!(whole.flags, [Flag::Disturbed]);
}

#[test]
fn a_lone_arm_has_its_interval_in_every_format() {
    let run =
        runs::streams("{rounds: 3, meshes: [], tests: [{name: t, iperf3: {duration: 2s}}]}", 2);
    // 992, 1,000 and 1,008, and Student's t is 4.303.
    assert_says(
        &run,
        &[Format::Table, Format::Markdown, Format::Html, Format::Latex],
        "980 to 1,020",
    );
    assert_says(&run, &[Format::Csv, Format::Json, Format::OpenMetrics], "980.12");
    assert_says(&run, &[Format::Junit], "baseline 1,000 ±20");
    assert!(gate(&run, &["bandwidth=1%"]).unwrap_err().cause.contains("no mesh arm"));
    let refusal = Growth::new(&run, &run, &Options::default()).unwrap_err();
    assert!(refusal.to_string().contains("has one arm"));
}

#[test]
fn a_generator_outside_is_not_taken_off_the_nodes() {
    let mut run = simulate(&format!("tests: [{{name: t, from: here, {SHORT}}}]"));
    let inside = row(&run, "t", "cpu_node").value.unwrap();
    run.trials.iter_mut().for_each(|trial| trial.containers[0].node = OUTSIDE.into());
    let generator = compared(&run).points[0].conditions[1].generator_cpu_mcpu.unwrap();
    assert_near(row(&run, "t", "cpu_node").value, inside + generator);
    assert_says(&run, FOR_PEOPLE, "the network between it and the cluster is in the figures");
    assert_says(&run, FOR_PEOPLE, "through a NodePort in t");
}

#[test]
fn running_out_of_ports_is_not_blamed_on_the_mesh() {
    let mut run = simulate(STEADY);
    slices(&mut run, 1).for_each(|slice| slice.load.failed = 50);
    for (.., record) in records(&mut run).filter(|(arm, ..)| *arm == 1) {
        record.errors.insert(OUT_OF_PORTS.into(), 100);
    }
    assert_eq!(row(&run, "steady", "errors").flags, [Flag::OutOfPorts]);
    assert_eq!(outcome(&run, "latency_p50=1s"), Outcome::Invalid);
    assert_says(&run, FOR_PEOPLE, "no cost to give: the client ran out of ports");
}

#[test]
fn another_cluster_is_flagged_judged_and_has_its_own_size() {
    let text = format!("meshes: [{{name: cni, profile: none, context: b}}]\n{STEADY}");
    scenario(&format!("{text}budget: {{latency_p50: 1ms}}")).unwrap();
    let mut run = simulate(&text);
    let mut environment = run.header.environment.clone();
    environment.nodes.pop();
    run.header
        .environment
        .other_clusters
        .push(OtherCluster { arms: vec!["cni".into()], environment });
    assert_eq!(row(&run, "steady", "latency_p50").flags, [Flag::DifferentClusters]);
    assert_says(&run, &[Format::Table], "CPU requested 2.50% → 5.00%");
    assert_eq!(outcome(&run, "latency_p50=1ms"), Outcome::Pass);
}

#[test]
fn another_way_in_is_another_load() {
    let run = |via| simulate(&format!("tests: [{{via: {via}, {SHORT}}}]"));
    let refusal = Growth::new(&run("service"), &run("pod-ip"), &Options::default()).unwrap_err();
    assert!(refusal.to_string().contains("via service → pod-ip"), "{refusal}");
}
