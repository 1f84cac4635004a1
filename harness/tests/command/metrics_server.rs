//! On any cluster that has metrics-server.

use crate::support::cluster::PRIVILEGED;
use crate::support::{BRIEF, Desk, number};

#[test]
#[ignore = "needs metrics-server"]
fn the_metrics_api_stands_in_for_a_refused_meter_and_recovers_known_costs() {
    let desk = Desk::on_cluster();
    let settings =
        PRIVILEGED.replace("privileged", "restricted").replacen("restricted", "privileged", 1);
    let mesh = "{name: m, profile: reference, add: {cpu: 300m, memory: 64Mi}}";
    let scenario =
        format!("{settings}meshes: [{mesh}]\n{}", BRIEF.replace("rate: 200", "rate: 20"));
    desk.measure(&scenario, "--rounds 1").finish().exits(0).says("usage from metrics.k8s.io");
    let [cpu, memory] =
        ["cpu_mesh", "memory_mesh"].map(|metric| number(&desk.row("out", "m", metric), "delta"));
    assert!((270.0..360.0).contains(&cpu) && (64.0..80.0).contains(&memory), "{cpu} {memory}");
    desk.assert_nothing_remains();
}
