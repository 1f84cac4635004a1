//! Imported arms, compared and reported.

use meshcost_core::comparison::{Change, Comparison, Options};
use meshcost_core::diagnosis::Flag;
use meshcost_core::import::ImportedFile;
use meshcost_core::metric::Metric;
use meshcost_core::record::Run;
use meshcost_core::report::Format;
use meshcost_core::simulation::{self, Model};
use rand::{Rng, SeedableRng};

use crate::{assert_holds, assert_near, compare, findings, fixture, import, rendered, typed};

fn column(metric: &str, values: &[f64]) -> [ImportedFile; 1] {
    let rows: Vec<_> = values.iter().map(ToString::to_string).collect();
    [typed("x.csv", &format!("{metric}\n{}", rows.join("\n")))]
}

fn uneven_run() -> Run {
    let baseline = column("latency_p50", &[1.0, 2.0, 3.0]);
    import(&[&baseline, &column("latency_p50", &[5.0, 6.0, 7.0, 8.0, 9.0])]).unwrap()
}

#[test]
fn arms_of_different_sizes_get_welchs_interval() {
    let comparison = Comparison::new(&uneven_run(), &Options::default()).unwrap();
    let [row] = &comparison.comparisons[..] else { panic!("one metric gives one row") };
    // The variances of the means are 1/3 and 1/2, which make 5.882 degrees of freedom.
    let half_width = 2.458_826 * (5.0_f64 / 6.0).sqrt();
    assert_near(row.delta_low.unwrap(), 5.0 - half_width);
    assert_near(row.delta_high.unwrap(), 5.0 + half_width);
    assert_near(row.delta_pct.unwrap(), 250.0);
    assert_eq!((row.rounds, row.per_round.len(), row.change), (3, 5, Change::Higher));
    assert_eq!(row.flags, [Flag::Unpaired, Flag::Unproven]);
    assert!(row.deltas().is_empty());
    assert_holds(&rendered(&uneven_run(), Format::Table), "b against a, 3 to 5 unpaired repeats");
    assert_holds(&rendered(&uneven_run(), Format::Html), "b against a, 3 to 5 unpaired repeats");
}

#[test]
fn the_percentages_interval_agrees_with_the_differences() {
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    for _ in 0..200 {
        let mut arm = || {
            let (centre, count) = (random.random_range(100.0..110.0), random.random_range(2..7));
            let draw = |_| centre + 3.0 * simulation::normal(&mut random);
            column("throughput", &(0..count).map(draw).collect::<Vec<_>>())
        };
        let row = compare(&[&arm(), &arm()]).comparisons.remove(0);
        assert_eq!(Change::of(row.pct_interval()), row.change);
        assert!(row.pct_interval().unwrap().holds(row.delta_pct.unwrap()));
    }
}

#[test]
fn one_repeat_or_rounded_times_give_no_interval() {
    let rounded = column("latency_p50", &[7.0, 7.0, 7.0]);
    for (other, words) in [(&[8.0][..], "One repeat cannot"), (&[8.0, 8.0], "rounding hides")] {
        let comparison = compare(&[&rounded, &column("latency_p50", other)]);
        let row = &comparison.comparisons[0];
        assert_eq!((row.delta, row.interval(), row.change), (Some(1.0), None, Change::Unknown));
        assert_holds(&comparison.verdict[0], words);
    }
}

#[test]
fn a_lone_arm_has_figures_and_no_difference() {
    let run = import(&[&[fixture("iperf3-udp.json")]]).unwrap();
    let comparison = Comparison::new(&run, &Options::default()).unwrap();
    let csv = rendered(&run, Format::Csv);
    assert_holds(&csv, "udp,,a,,bandwidth,Mbit/s,,20.177824,,,,,,,1,unknown,unpaired;unproven");
    assert_holds(&comparison.verdict[0], "a has 20.2 Mbit/s of bandwidth, 0% loss and 0.032 ms");
    let table = rendered(&run, Format::Table);
    assert!(!table.contains("95% interval") && !table.contains("mCPU"), "{table}");
}

#[test]
fn less_bandwidth_is_a_loss_and_not_a_saving() {
    let (fast, slow) = (column("bandwidth", &[900.0, 910.0]), column("bandwidth", &[500.0, 510.0]));
    assert_holds(&compare(&[&fast, &slow]).verdict[0], "b loses 400 Mbit/s of bandwidth.");
    assert_holds(&compare(&[&slow, &fast]).verdict[0], "b gains 400 Mbit/s of bandwidth.");
    let many = import(&[&fast, &slow, &slow, &slow, &slow]).unwrap();
    assert_holds(&rendered(&many, Format::Table), "Bandwidth, Mbit/s");
}

#[test]
fn failures_flag_only_the_rows_of_their_arm() {
    let good = [fixture("goose.json")];
    let comparison = compare(&[&good, &good, &[fixture("goose-5xx.json")]]);
    for row in &comparison.comparisons {
        assert_eq!(row.flags.contains(&Flag::Errors), row.arm == "c");
    }
    assert_holds(&findings(&comparison), "12.8% of the requests failed, most often with: 503");
}

#[test]
fn says_when_tools_or_loads_differ() {
    let comparison = compare(&[&[fixture("wrk-5xx.txt")], &[fixture("ab.txt")]]);
    let said = findings(&comparison);
    assert_holds(&said, "tools differ: wrk (wrk-5xx.txt) and ab (ab.txt)");
    assert_holds(&said, "loads differ: 4 connections (wrk-5xx.txt) and 8 connections with keep");
    assert_holds(&said, "ab rounds percentiles to 1 ms");
    let median = comparison.blocks()[0].row(Metric::LatencyP50).unwrap();
    assert_eq!((median.baseline, median.value, median.delta), (None, Some(10.0), None));
    assert!(median.flags.contains(&Flag::Mismatched));
    assert_holds(&comparison.verdict[0], "saves 2.78 ms of mean latency");
}

#[test]
fn an_imported_run_reads_back_as_it_was_written() {
    let run =
        import(&[&[fixture("fortio.json"), fixture("k6.json")], &[fixture("ab.txt")]]).unwrap();
    let written = serde_json::to_string(&(&run.header, &run.trials)).unwrap();
    let (header, trials) = serde_json::from_str(&written).unwrap();
    assert_eq!(Run { header, trials }, run);
    assert!(run.trials.iter().all(|trial| trial.contradiction(&run.header.scenario).is_none()));
}

#[test]
fn notices_a_lost_or_damaged_trial() {
    let mut run = uneven_run();
    let mut last = run.trials.pop().unwrap();
    let comparison = Comparison::new(&run, &Options::default()).unwrap();
    assert_holds(&findings(&comparison), "4 of the 5 repeats");
    last.points[0].imported = None;
    assert!(last.contradiction(&run.header.scenario).is_some());
}

#[test]
fn a_measured_run_has_no_rows_for_imported_metrics() {
    let scenario = "rounds: 2\ntests: [{name: t, http: {rate: 100, duration: 1s}}]";
    let run = Model::default().run(simulation::scenario(scenario).unwrap());
    let csv = rendered(&run, Format::Csv);
    for word in ["bandwidth", "loss", "jitter", "retransmits", "request_rate", "unpaired"] {
        assert!(!csv.contains(word), "{word}");
    }
    assert_holds(&rendered(&run, Format::Table), "linkerd adds");
}
