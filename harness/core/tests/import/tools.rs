//! Each tool's figures, against those that its file shows.

use meshcost_core::diagnosis::Flag;
use meshcost_core::import::ImportedFile;
use meshcost_core::metric::Metric::{
    self, Bandwidth, Errors, Jitter, LatencyMean, LatencyP50, LatencyP90, LatencyP95, LatencyP99,
    LatencyP999, Loss, RequestRate, Retransmits, Throughput,
};
use serde_json::Value;

use crate::{assert_holds, assert_near, compare, edited, figures, findings, fixture, typed};

#[track_caller]
fn assert_gives(files: &[ImportedFile], wanted: &[(Metric, f64)], absent: &[Metric]) {
    let found = figures(files);
    for (metric, value) in wanted {
        assert_near(found[metric], *value);
    }
    for metric in absent {
        assert_eq!(found.get(metric), None, "{metric}");
    }
}

fn flags(name: &str) -> Vec<Flag> {
    compare(&[&[fixture(name)]]).comparisons[0].flags.clone()
}

fn json(name: &str) -> Value {
    serde_json::from_str(&fixture(name).text).unwrap()
}

#[test]
fn reads_ab() {
    let wanted = [(LatencyMean, 10.09), (LatencyP50, 10.0), (LatencyP99, 19.0), (Errors, 0.0)];
    assert_gives(&[fixture("ab.txt")], &wanted, &[LatencyP999]);
    assert_gives(&[fixture("ab.txt")], &[(Throughput, 792.87)], &[]);
}

#[test]
fn takes_abs_failures_apart() {
    // The first reply was a 503, so ab lists the 312 good ones as failed.
    assert_gives(&[fixture("ab-5xx.txt")], &[(Errors, 22.0), (Throughput, 450.74 * 0.78)], &[]);
    assert_gives(&[fixture("ab-dropped.txt")], &[(Errors, 10.0)], &[]);
    assert_gives(&[fixture("ab-varied.txt")], &[(Errors, 0.0), (Throughput, 358.09)], &[]);
    assert_holds(&findings(&compare(&[&[fixture("ab-varied.txt")]])), "differed in length");
}

#[test]
fn a_percentile_needs_ten_samples_beyond_it() {
    assert_gives(&[fixture("ab-varied.txt")], &[(LatencyP90, 13.0)], &[LatencyP95, LatencyP99]);
}

#[test]
fn reads_wrk() {
    let wanted = [(LatencyMean, 9.89), (LatencyP50, 9.68), (LatencyP99, 16.97), (Errors, 0.0)];
    assert_gives(&[fixture("wrk.txt")], &wanted, &[LatencyP95]);
    assert_gives(&[edited("wrk.txt", "9.68ms", "968.00us")], &[(LatencyP50, 0.968)], &[]);
    assert_gives(&[fixture("wrk-5xx.txt")], &[(Throughput, 309.64 * 249.0 / 321.0)], &[LatencyP50]);
    let dropped = [(Throughput, 325.35), (Errors, 3100.0 / 368.0)];
    assert_gives(&[fixture("wrk-dropped.txt")], &dropped, &[]);
    let late = edited("wrk-dropped.txt", "read 31, write 0, timeout 0", "read 0, timeout 37");
    assert_gives(&[late], &[(Errors, 3700.0 / 337.0)], &[]);
}

#[test]
fn reads_wrk2s_corrected_latency() {
    let wanted = [(LatencyP50, 9.68), (LatencyP95, 13.327), (LatencyP99, 14.4), (Errors, 0.0)];
    assert_gives(&[fixture("wrk2.txt")], &wanted, &[]);
    assert_gives(&[fixture("wrk2-5xx.txt")], &[(Throughput, 295.85 * 213.0 / 297.0)], &[]);
    assert_eq!(compare(&[&[fixture("wrk2-5xx.txt")]]).environment.usage_source, "wrk2");
}

#[test]
fn fortios_buckets_give_its_own_percentiles() {
    let histogram = &json("fortio.json")["DurationHistogram"];
    let millis = |seconds: &Value| seconds.as_f64().unwrap() * 1000.0;
    let listed = histogram["Percentiles"].as_array().unwrap().iter().map(|p| millis(&p["Value"]));
    let metrics = [LatencyP50, LatencyP90, LatencyP95, LatencyP99];
    let mut wanted: Vec<_> = metrics.into_iter().zip(listed).collect();
    wanted.extend([(LatencyMean, millis(&histogram["Avg"])), (Throughput, 593.4145)]);
    assert_gives(&[fixture("fortio.json")], &wanted, &[]);
    assert_eq!(compare(&[&[fixture("fortio.json")]]).comparisons[0].rate, Some(600.0));
}

#[test]
fn fortios_failures_are_taken_out_of_its_latency() {
    // With its 83 quick failures, fortio's own mean is 7.17 ms and its median 7.13 ms.
    let mean = (7.167_774 * 296.0 - 2.629_534 * 83.0) / 213.0;
    let wanted = [(LatencyMean, mean), (Throughput, 290.8605 * 213.0 / 296.0)];
    assert_gives(&[fixture("fortio-5xx.json")], &wanted, &[]);
    assert!((8.0..10.0).contains(&figures(&[fixture("fortio-5xx.json")])[&LatencyP50]));
}

#[test]
fn fortios_widest_buckets_give_no_percentile() {
    for name in ["fortio-overflow.json", "fortio-coarse.json"] {
        assert_gives(&[fixture(name)], &[(Errors, 0.0)], &[LatencyP50, LatencyP90]);
        assert_holds(&findings(&compare(&[&[fixture(name)]])), "too wide to place latency_p50");
    }
}

#[test]
fn flags_a_fortio_run_that_missed_its_rate() {
    assert_eq!(flags("fortio-coarse.json"), [Flag::Saturated, Flag::Unpaired, Flag::Unproven]);
    assert_eq!(flags("fortio.json"), [Flag::Unpaired, Flag::Unproven]);
}

#[test]
fn reads_both_summaries_of_k6() {
    let wanted = [(LatencyP50, 9.94894), (LatencyP99, 18.4657), (Throughput, 781.3), (Errors, 0.0)];
    assert_gives(&[fixture("k6.json")], &wanted, &[LatencyP999]);
    let successes = [(LatencyMean, 10.2289), (Throughput, 910.3 * 683.0 / 922.0)];
    assert_gives(&[fixture("k6-5xx.json")], &successes, &[LatencyP99]);
    let nested = [(LatencyP50, 9.97495), (Errors, 25.6137)];
    assert_gives(&[fixture("k6-handle-summary.json")], &nested, &[]);
}

#[test]
fn gooses_raw_timings_agree_with_its_own_table() {
    let wanted = [(LatencyMean, 8.14586), (RequestRate, 988.0), (Throughput, 988.0 - 126.0)];
    assert_gives(&[fixture("goose-5xx.json")], &wanted, &[]);
    let (found, report) = (figures(&[fixture("goose.json")]), json("goose.json"));
    let table = report["raw_response_metrics"].as_array().unwrap().last().unwrap();
    for (metric, rank) in [(LatencyP50, 50), (LatencyP90, 90), (LatencyP95, 95), (LatencyP99, 99)] {
        assert_near(found[&metric].floor(), table[format!("percentile_{rank}")].as_f64().unwrap());
    }
}

#[test]
fn reads_every_layout_of_locust() {
    let current = [(LatencyMean, 12.0093), (LatencyP99, 24.0), (Throughput, 637.812)];
    assert_gives(&[fixture("locust-2.48_stats.csv")], &current, &[]);
    let failing = [(RequestRate, 557.2787), (Throughput, 557.2787 - 75.7817)];
    assert_gives(&[fixture("locust-2.48-5xx_stats.csv")], &failing, &[]);
    assert_gives(&[fixture("locust-1.0_stats.csv")], &[(Throughput, 149.52)], &[]);
    let joined = [(LatencyP95, 20.0), (Throughput, 615.41 - 76.47)];
    assert_gives(&[fixture("locust-0.14_stats.csv")], &joined, &[]);
    let apart = [(Throughput, 253.67), (Errors, 51100.0 / 1020.0)];
    assert_gives(&[fixture("locust-0.9_requests.csv")], &apart, &[]);
}

#[test]
fn locusts_two_old_files_make_one_repeat() {
    let pair = [fixture("locust-0.11_distribution.csv"), fixture("locust-0.11_requests.csv")];
    assert_gives(&pair, &[(LatencyMean, 12.0), (LatencyP99, 26.0), (RequestRate, 890.82)], &[]);
    assert_eq!(compare(&[&pair]).rounds, 1);
    assert_gives(&pair[..1], &[(LatencyP99, 26.0)], &[Throughput, Errors]);
    assert_gives(&pair[1..], &[(LatencyP50, 12.0)], &[LatencyP99]);
}

#[test]
fn a_request_named_total_is_not_locusts_total() {
    let file = edited("locust-2.48_stats.csv", "/varied", "Total");
    assert_gives(&[file], &[(Throughput, 637.812)], &[]);
}

#[test]
fn iperf3_gives_what_was_received() {
    let tcp = [(Bandwidth, 50.31947), (Retransmits, 0.0)];
    assert_gives(&[fixture("iperf3-tcp.json")], &tcp, &[Loss, Jitter, Errors, Throughput]);
    let udp = [(Bandwidth, 20.17782), (Loss, 0.0), (Jitter, 0.032_489)];
    assert_gives(&[fixture("iperf3-udp.json")], &udp, &[Retransmits]);
}

#[test]
fn estimates_what_an_older_iperf3_received_over_udp() {
    let mut report = json("iperf3-udp.json");
    report["end"].as_object_mut().unwrap().retain(|key, _| !key.starts_with("sum_"));
    report["end"]["sum"]["lost_percent"] = 25.into();
    let file = [typed("old.json", &format!("warning: UDP block size exceeds the MSS\n{report}"))];
    assert_gives(&file, &[(Bandwidth, 20.18347 * 0.75), (Loss, 25.0)], &[]);
    assert_holds(&findings(&compare(&[&file])), "bandwidth is an estimate");
}

#[test]
fn ohas_failures_come_from_its_status_codes() {
    assert_eq!(json("oha-5xx.json")["summary"]["successRate"], 1.0);
    let wanted = [(LatencyP50, 0.151_104), (Throughput, 888.0 / 2.001_612), (Errors, 26.0)];
    assert_gives(&[fixture("oha-5xx.json")], &wanted, &[LatencyP999]);
    let refusal = crate::refusal(fixture("oha-refused.json"));
    assert_holds(&refusal, "none of 20 requests succeeded: Connection refused");
}
