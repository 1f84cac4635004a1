//! Files and arguments that must not become figures.

use meshcost_core::comparison::{Comparison, Options};
use meshcost_core::report::Format;
use rand::{Rng, SeedableRng};

use crate::{assert_holds, edited, fixture, fixtures, import, refusal, rendered, typed};

#[test]
fn a_failed_run_is_refused_in_the_tools_own_words() {
    for (name, words) in [
        ("ab-refused.txt", "ab failed: apr_socket_recv: Connection refused (111)"),
        ("ab-refused-ignored.txt", "none of 10 requests succeeded"),
        ("ab-down.txt", "none of 100 requests succeeded: non-2xx responses"),
        ("wrk-refused.txt", "wrk failed: unable to connect to 127.0.0.1:18472 Connection refused"),
        ("fortio-aborted.txt", "fortio failed: error -1 for http://127.0.0.1:18472/"),
        ("fortio-refused.json", "none of 16 requests succeeded: socket error"),
        ("k6-refused.json", "none of 8 requests succeeded"),
        ("goose-refused.json", "client error (Connect)"),
        ("goose-canceled.json", "goose failed: SIGINT received"),
        ("locust-2.48-refused_stats.csv", "none of 995 requests succeeded"),
        ("iperf3-refused.json", "unable to connect to server: Connection refused"),
        ("iperf3-interrupted.json", "interrupt - the client has terminated"),
    ] {
        let message = refusal(fixture(name));
        assert!(message.starts_with(name), "{message}");
        assert_holds(&message, words);
    }
}

#[test]
fn the_wrong_output_of_the_right_tool_names_the_right_one() {
    for (name, words) in [
        ("iperf3-text.txt", "run iperf3 with --json"),
        ("iperf3-bidir.json", "each direction on its own"),
        ("locust-2.48_failures.csv", "ends in _stats.csv"),
        ("locust-2.48_stats_history.csv", "ends in _stats.csv"),
    ] {
        assert_holds(&refusal(fixture(name)), words);
    }
    assert_holds(&refusal(typed("x", " \n")), "the file is empty");
    assert_holds(&refusal(typed("x", "{\"a\": 1}")), "not a format that meshcost imports");
}

#[test]
fn two_runs_in_one_file_are_refused() {
    for name in ["ab.txt", "wrk.txt", "iperf3-tcp.json", "locust-2.48_stats.csv"] {
        assert_holds(&refusal(typed(name, &fixture(name).text.repeat(2))), "more than one run");
    }
}

#[test]
fn a_file_that_is_cut_short_is_refused() {
    for name in ["ab.txt", "wrk.txt", "fortio.json", "k6.json", "locust-2.48_stats.csv"] {
        let text = fixture(name).text;
        assert!(import(&[&[typed(name, &text[..text.len() / 2])]]).is_err(), "{name}");
    }
}

#[test]
fn a_figure_beyond_the_files_own_range_is_refused() {
    let file = edited("locust-2.48_stats.csv", "12.009260297264507", "12009260297");
    assert_holds(&refusal(file), "outside the file's own minimum and maximum");
}

#[test]
fn different_kinds_of_test_are_not_compared() {
    let message = |a, b| import(&[&[a], &[b]]).unwrap_err().to_string();
    let (tcp, udp) = (fixture("iperf3-tcp.json"), fixture("iperf3-udp.json"));
    assert_holds(&message(fixture("ab.txt"), tcp.clone()), "compared with the HTTP requests of ab");
    assert_holds(&message(tcp.clone(), udp.clone()), "its UDP stream cannot be compared");
    assert_holds(&message(tcp.clone(), typed("x", "cpu_total\n5")), "no metric in common");
    assert!(import(&[&[tcp, udp]]).is_err());
}

#[test]
fn a_distribution_must_belong_to_a_requests_file() {
    let files = [fixture("locust-0.9_requests.csv"), fixture("locust-0.11_distribution.csv")];
    assert_holds(&import(&[&files]).unwrap_err().cause, "same number of requests");
}

#[test]
fn rejects_bad_arms() {
    let cause = |arms: &[(&str, usize)]| {
        let arm = |(name, files): &(&str, usize)| ((*name).into(), vec![fixture("ab.txt"); *files]);
        meshcost_core::import::run(&arms.iter().map(arm).collect::<Vec<_>>(), "", "", [].into())
            .unwrap_err()
            .cause
    };
    assert_holds(&cause(&[]), "nothing to import");
    assert_holds(&cause(&[("", 1)]), "cannot be a name");
    assert_holds(&cause(&[("a", 1), ("a", 1)]), "two arms are named `a`");
    assert_holds(&cause(&[("a", 0)]), "has no file");
    assert_holds(&cause(&[("a", 2)]), "lists ab.txt twice");
}

#[test]
fn damaged_files_never_panic_or_give_a_figure_that_is_not_finite() {
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    let scraps = ["", "0", "-", "e308", "99999999999999999999", "\n", ",", "é", "\"", "null"];
    let entries = std::fs::read_dir(fixtures()).unwrap();
    let mut names: Vec<_> =
        entries.map(|e| e.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    let mut accepted = 0;
    for name in names {
        for _ in 0..25 {
            let mut file = fixture(&name);
            let start = random.random_range(0..file.text.len());
            let end = (start + random.random_range(0..6)).min(file.text.len());
            file.text.replace_range(start..end, scraps[random.random_range(0..scraps.len())]);
            let Ok(run) = import(&[&[file.clone()], &[file]]) else { continue };
            let comparison = Comparison::new(&run, &Options::default()).unwrap();
            assert!(comparison.comparisons.iter().all(|row| row.value.unwrap().is_finite()));
            assert_holds(&rendered(&run, Format::Table), "unproven");
            accepted += 1;
        }
    }
    assert!(accepted > 100);
}
