//! Result folders: the recorded ones keep opening, and a damaged one is never taken for whole.

use std::fs;

use meshcost_core::report::Format;
use strum::VariantNames;

use crate::support::{Desk, PROGRAM, is_flagged, repository};

const TRIAL: &str = "run/trials/round1-test1-attempt1-arm1.json";

fn with_copy_of(name: &str) -> Desk {
    let desk = Desk::new();
    desk.spawn("cp", &["-r", repository("results").join(name).to_str().unwrap(), "run"])
        .finish()
        .exits(0);
    desk
}

/// These are the promise that old folders open: add to them, and never rewrite one.
#[test]
fn every_recorded_run_opens_whole_in_every_format() {
    let folders = fs::read_dir(repository("results"))
        .unwrap()
        .flatten()
        .filter(|entry| entry.path().is_dir());
    let names: Vec<_> = folders
        .map(|entry| entry.file_name().into_string().unwrap())
        .filter(|name| !name.starts_with("run-"))
        .collect();
    assert!(names.len() >= 2);
    for name in names {
        let desk = with_copy_of(&name);
        for format in Format::VARIANTS {
            let report = desk.run(&format!("report run --format {format}")).exits(0);
            assert!(!report.never_says("The run has").stdout.is_empty());
        }
    }
}

#[test]
fn the_readme_shows_what_the_recorded_run_prints() {
    let report = with_copy_of("linkerd-istio-quick").run("report run").exits(0).stdout;
    let readme = fs::read_to_string(repository("README.md")).unwrap();
    let shown = readme.split("```text\n").nth(1).unwrap().split("```").next().unwrap();
    assert!(shown.lines().count() > 10);
    for line in shown.lines().filter(|line| line.trim() != "...") {
        assert!(report.lines().any(|printed| printed == line), "{line}");
    }
}

#[test]
fn a_damaged_file_is_named() {
    type Change = fn(String) -> String;
    let damage: [(&str, Change, &str); 4] = [
        (TRIAL, |text| text[..text.len() / 2].into(), "it is damaged"),
        (
            TRIAL,
            |text| text.replacen("\"cpu_us\":", "\"cpu_us\":1", 1),
            "changed after it was written",
        ),
        (
            "run/run.json",
            |text| text.replace("\"rounds\": 6", "\"rounds\": 5"),
            "changed after it was written",
        ),
        (
            "run/run.json",
            |text| text.replacen("\"format\":1", "\"format\":99", 1),
            "use a newer meshcost",
        ),
    ];
    for (file, change, words) in damage {
        let desk = with_copy_of("linkerd-quick");
        desk.write(file, change(desk.read(file)));
        desk.run("check run --budget cpu_total=10000m")
            .exits(2)
            .says(file)
            .says(words)
            .prints_no_result();
    }
}

#[test]
fn a_missing_trial_never_passes_a_budget_and_no_other_can_stand_in() {
    let desk = with_copy_of("linkerd-quick");
    desk.run("check run").exits(2).says("no budget");
    desk.run("check run --budget cpu_total=10000m").exits(0);
    fs::remove_file(desk.path(TRIAL)).unwrap();
    assert!(is_flagged(&desk.row("run", "linkerd", "cpu_total"), "incomplete"));
    desk.run("check run --budget cpu_total=10000m").exits(3);
    desk.write(TRIAL, desk.read(&TRIAL.replace("round1", "round2")));
    desk.run("report run").exits(2).says("it is a copy");
    fs::copy(repository("results/linkerd-to-mesh-or-not").join(&TRIAL[4..]), desk.path(TRIAL))
        .unwrap();
    desk.run("report run").exits(2).says("it belongs to another run");
}

#[test]
fn changed_line_endings_and_stray_files_change_nothing() {
    let desk = with_copy_of("linkerd-quick");
    let before = desk.run("report run").exits(0).stdout;
    desk.write("run/run.json", desk.read("run/run.json").replace('\n', "\r\n"));
    desk.write("run/trials/._round1-test1-attempt1-arm0.json", "from an archive");
    assert_eq!(desk.run("report run").exits(0).stdout, before);
}

#[test]
fn a_report_that_cannot_be_written_exits_5_and_costs_no_other() {
    let desk = with_copy_of("linkerd-quick");
    desk.run("report run --emit html=/dev/full --emit csv=kept.csv")
        .exits(5)
        .says("cannot write /dev/full")
        .says("linkerd adds");
    assert!(desk.read("kept.csv").starts_with("test,rate"));
    desk.spawn("sh", &["-c", "\"$0\" report run >/dev/full", PROGRAM]).finish().exits(5);
}
