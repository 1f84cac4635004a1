//! The real iperf3, on loopback.

use meshcost_core::record::ProofUnit;
use nix::sys::signal::Signal;

use crate::support::{Desk, is_flagged, number, processes};

const SHORT: &str = "warmup: 500ms, duration: 2s, cooldown: 500ms";

#[test]
#[ignore = "needs iperf3"]
fn pairs_and_streams_are_summed_and_udp_is_never_free() {
    let desk = Desk::new();
    let scenario = format!(
        "
tests:
  - {{name: tcp, idle: 0s, iperf3: {{pairs: 2, streams: 3, bitrate: 40Mbit/s, {SHORT}}}}}
  - {{name: udp, idle: 0s, iperf3: {{protocol: udp, bitrate: 5Mbit/s, {SHORT}}}}}"
    );
    let run = desk.measure(&scenario, "--local --rounds 1 --format csv").finish().exits(0);
    for (test, set) in [("tcp", 240.0), ("udp", 5.0)] {
        let row = run.row(test, "bandwidth");
        // Wide enough for any machine, and narrow enough to miss a pair or a stream.
        assert!(
            ["baseline", "value"].iter().all(|arm| (number(&row, arm) / set - 1.0).abs() < 0.25),
            "{row:?}"
        );
        assert_eq!(is_flagged(&row, "bypasses_mesh"), test == "udp");
    }
    assert!(number(&run.row("tcp", "cpu_mesh_per_gbit"), "value") > 0.0);
    assert!(
        number(&run.row("udp", "loss"), "baseline") < 100.0
            && number(&run.row("udp", "jitter"), "baseline") > 0.0
    );
    let proof = desk.trial(1, 1).points.remove(0).proof.remove(0);
    assert!(proof.unit == ProofUnit::Bytes && proof.seen_mtls > 50_000_000, "{proof:?}");
}

#[test]
#[ignore = "needs iperf3"]
fn a_pair_that_dies_is_no_zero_in_a_sum() {
    let desk = Desk::new();
    let mut run = desk.measure(
        "tests: [{idle: 0s, iperf3: {pairs: 2, bitrate: 10Mbit/s, duration: 2s}}]",
        "--local --no-mesh --rounds 1",
    );
    let client = run.until("a client under load", |run| {
        let mut programs = processes::children(run.id()).into_iter().flat_map(processes::children);
        programs.find(|id| {
            std::fs::read_to_string(format!("/proc/{id}/cmdline"))
                .is_ok_and(|words| words.contains("--time\0"))
        })
    });
    // An early end is taken for a server that was not yet listening.
    std::thread::sleep(std::time::Duration::from_millis(1200));
    processes::signal(client, Signal::SIGKILL);
    run.finish().exits(0).says("was void: iperf3 from local to local failed");
}

#[test]
#[ignore = "needs iperf3"]
fn an_error_in_its_report_is_the_cause() {
    let mut desk = Desk::new();
    let real = desk.spawn("sh", &["-c", "command -v iperf3"]).finish().exits(0).stdout;
    // As iperf3 3.12 does, it exits with 0 all the same.
    let fails = r#"case "$*" in *--time\ *) echo '{"error": "the wire is cut"}'; exit 0;; esac"#;
    desk.script("bin/iperf3", &format!("{fails}\nexec {} \"$@\"", real.trim()));
    desk.environment.insert("PATH", format!("{}:/usr/bin:/bin", desk.path("bin").display()));
    let run =
        desk.measure(&format!("tests: [{{idle: 0s, iperf3: {{{SHORT}}}}}]"), "--local").finish();
    run.exits(4).says("the wire is cut").prints_no_result();
}
