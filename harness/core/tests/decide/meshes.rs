//! Several meshes in one run, and those that are not sidecars.

use meshcost_core::budget::Outcome;
use meshcost_core::comparison::{Comparison, Options};
use meshcost_core::diagnosis::Flag;
use meshcost_core::estimate::{self, Estimate, Fleet};
use meshcost_core::record::Run;

use crate::runs::{self, records};
use crate::{FOR_PEOPLE, STEADY, assert_says, compared, outcome, row, simulate, slices};

#[test]
fn meshes_are_ranked_and_twins_are_not_told_apart() {
    let run = runs::several();
    let rankings = compared(&run).rankings;
    let [latency, cpu, _] = &rankings[0].orders[..] else { panic!("{rankings:?}") };
    assert_eq!((&*latency.places[3].arm, &*cpu.places[0].arm), ("slow", "istio-ambient"));
    assert!(!latency.unclear.concat().contains(&"slow".into()));
    assert!(
        cpu.unclear
            .iter()
            .any(|pair| ["twin", "reference"].iter().all(|a| pair.contains(&(*a).into())))
    );
    assert_says(&run, FOR_PEOPLE, "Unclear which is better");
    let against = Options { against: Some("slow".into()), all_slices: false };
    assert_eq!(Comparison::new(&run, &against).unwrap().rankings, rankings);
    assert_eq!(compared(&simulate(&format!("meshes: [linkerd, none]\n{STEADY}"))).rankings, []);
}

#[test]
fn the_most_bandwidth_comes_first() {
    let mut run =
        runs::streams("{meshes: [linkerd, reference], tests: [iperf3: {duration: 2s}]}", 2);
    slices(&mut run, 2).for_each(|slice| slice.load.flows[0].bytes *= 2);
    assert_says(&run, FOR_PEOPLE, "reference 1,000, linkerd 500. The order is clear.");
}

#[test]
fn a_mesh_that_sheds_load_is_not_ranked() {
    let mut run = runs::several();
    slices(&mut run, 4).for_each(|slice| slice.load.failed = 20);
    assert_says(&run, FOR_PEOPLE, "istio-ambient is not ranked");
    assert!(compared(&run).rankings[0].orders.iter().all(|order| order.places.len() == 3));
}

#[test]
fn a_shared_proxy_counts_and_is_called_shared() {
    let run = simulate(&format!("meshes: [istio-ambient]\n{STEADY}"));
    let memory = row(&run, "steady", "memory_mesh");
    assert!(memory.delta.unwrap() > 3.5 && memory.flags == [Flag::SharedProxy]);
    assert_says(&run, FOR_PEOPLE, "ztunnel is shared");
}

#[test]
fn a_mesh_without_encryption_or_proof_is_flagged() {
    let flags = |run: &Run| row(run, "steady", "latency_p50").flags;
    let cilium = flags(&simulate(&format!("meshes: [cilium]\n{STEADY}")));
    assert_eq!(cilium, [Flag::SharedProxy, Flag::Unencrypted, Flag::Experimental]);
    let mut run = simulate(STEADY);
    records(&mut run).for_each(|(.., record)| record.proof.truncate(1));
    assert_eq!(flags(&run), [Flag::Unencrypted]);
    run.trials[1].points[0].proof.clear();
    assert!(flags(&run).contains(&Flag::Unproven));
    assert_eq!(outcome(&run, "latency_p50=1s"), Outcome::Inconclusive);
}

#[test]
fn an_estimate_is_only_for_sidecars_on_the_built_in_pair() {
    let estimate =
        |run: &Run| Estimate::new(run, Fleet::new(10, 100.0), &estimate::Options::default());
    let with = |settings: &str| simulate(&format!("{settings}\n{STEADY}"));
    for (run, words) in [
        (with("meshes: [istio-ambient]"), "are shared"),
        (with("workload: {hops: 3}"), "another workload"),
        (with("workload: {manifests: app}"), "another workload"),
        (runs::bandwidth(), "no test with a fixed rate"),
        (runs::capacity(1.0), "no test with a fixed rate"),
    ] {
        assert!(estimate(&run).unwrap_err().to_string().contains(words), "{words}");
    }
    let both = estimate(&with("meshes: [istio-ambient, linkerd]")).unwrap();
    assert_eq!((both.meshes.len(), &*both.meshes[0].arm), (1, "linkerd"));
    assert!(both.assumptions.concat().contains("istio-ambient are shared"));
}
