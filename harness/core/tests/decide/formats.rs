use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use meshcost_core::budget::Gate;
use meshcost_core::compare::Growth;
use meshcost_core::comparison::Options;
use meshcost_core::estimate::{self, Estimate, Fleet};
use meshcost_core::record::Run;
use meshcost_core::report::{self, EstimateFormat, Format};
use meshcost_core::simulation::{Model, scenario};
use quick_xml::events::Event;
use serde_json::Value;
use strum::VariantArray;

use crate::estimate::SWEEP;
use crate::{STEADY, budgets, imported, render, runs, simulate};

const BUDGETS: &[&str] = &["latency_p50=300us", "latency_p50=600us", "cpu_total=1"];
const AWKWARD: &str = r#"=a|b <i>&amp; \end{x} $1 #2 %_^~ [l](http://u) @me `*" é速度Жð🙂"#;

static OTHER_KINDS: LazyLock<Vec<(&str, Run)>> = LazyLock::new(runs::all);

fn awkward() -> Run {
    let mut run = simulate(&format!(
        "name: '{AWKWARD}'\nmeshes: [{{name: '{AWKWARD}', profile: linkerd}}]\n{}",
        STEADY.replace("steady", &format!("'{AWKWARD}'"))
    ));
    run.header.labels.insert("- [x]".into(), "one\n\n# two \u{1b}[31m\u{ffff}".into());
    run
}

fn growth() -> (Growth, Option<Gate>) {
    let model = Model { seed: 2, added_p50_ms: 1.5, ..Model::default() };
    let mut new = model.run(scenario(STEADY).unwrap());
    new.header.environment.kubernetes_version = Some("<v2>".into());
    let growth = Growth::new(&simulate(STEADY), &new, &Options::default()).unwrap();
    let gate = Gate::of_growth(&growth, &budgets(BUDGETS)).unwrap();
    (growth, gate)
}

fn estimate() -> Estimate {
    Estimate::new(&simulate(SWEEP), Fleet::new(200, 60_000.0), &estimate::Options::default())
        .unwrap()
}

/// Runs of every shape: with budgets, awkwardly named, a sweep, imported, a lone arm, two runs,
/// and every other kind of test.
fn samples(format: Format) -> Vec<String> {
    let files = ["latency_p50\n1.1\n1.2\n1.4\n", "latency_p50\n2.1\n2.4\n"];
    let (growth, gate) = growth();
    let mut samples = vec![
        render(&simulate(STEADY), BUDGETS, format),
        render(&awkward(), BUDGETS, format),
        render(&simulate(SWEEP), &[], format),
        render(&imported(&files), &BUDGETS[..1], format),
        render(&imported(&files[..1]), &[], format),
        report::render_growth(&growth, gate.as_ref(), format),
    ];
    samples.extend(OTHER_KINDS.iter().map(|(_, run)| render(run, &[], format)));
    samples
}

#[test]
fn every_format_is_deterministic_and_free_of_control_characters() {
    for format in Format::VARIANTS {
        let first = samples(*format);
        assert_eq!(first, samples(*format));
        assert!(!first.concat().contains(|c: char| c.is_control() && c != '\n'), "{format}");
    }
}

#[test]
fn a_failure_and_a_difference_show_in_every_format_with_room_for_them() {
    for format in [Format::Table, Format::Markdown, Format::Latex, Format::Junit, Format::Json] {
        let samples = samples(format).into_iter().map(|s| s.split_whitespace().collect::<String>());
        let samples: Vec<_> = samples.collect();
        assert!(samples[0].contains("Thelimitis0.3ms;thewholeintervalisbeyond"), "{format}");
        assert!(samples[5].contains("beyond") && samples[5].contains("v2"), "{format}");
    }
    let page = report::render_growth(&growth().0, None, Format::Html);
    assert!(page.contains("<li>Kubernetes: simulated → &lt;v2&gt;</li>"));
}

#[test]
fn the_committed_schema_is_current_and_describes_real_output() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../schemas/report.schema.json");
    if env::var("UPDATE_SCHEMA").is_ok_and(|value| value == "1") {
        fs::write(&path, report::schema()).unwrap();
    }
    let committed = fs::read_to_string(path).unwrap();
    assert!(committed == report::schema(), "run the tests with UPDATE_SCHEMA=1");

    let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    compiler.add_resource("urn:report", serde_json::from_str(&committed).unwrap()).unwrap();
    let schema = compiler.compile("urn:report", &mut schemas).unwrap();
    for text in samples(Format::Json) {
        let mut json: Value = serde_json::from_str(&text).unwrap();
        schemas.validate(&json, schema).unwrap();
        json["comparisons"][0]["delta"] = "1".into();
        assert!(schemas.validate(&json, schema).is_err());
    }
}

#[test]
fn names_stay_text_in_markdown() {
    let text = render(&awkward(), BUDGETS, Format::Markdown);
    assert!(text.starts_with(
        r"## =a\|b \<i\>\&amp; \\end\{x} \$1 \#&#8288;2 %\_^\~ \[l\](http\://u) @&#8288;me"
    ));
    assert!(text.contains(r"- \- \[x\]: one  \# two"));
    for line in text.lines().filter(|line| line.starts_with('|')) {
        assert_eq!(line.replace(r"\|", "").matches('|').count(), 8, "{line}");
    }
}

#[test]
fn junit_is_well_formed_and_has_a_case_for_each_finding() {
    let text = render(&awkward(), BUDGETS, Format::Junit);
    let mut reader = quick_xml::Reader::from_str(&text);
    let mut elements = Vec::new();
    loop {
        match reader.read_event().unwrap() {
            Event::Eof => break,
            Event::Start(tag) | Event::Empty(tag) => elements.push(tag.name().0.to_vec()),
            _ => {}
        }
    }
    let count = |name: &str| elements.iter().filter(|tag| *tag == name.as_bytes()).count();
    assert_eq!(["testcase", "failure", "skipped", "i"].map(count), [4, 1, 1, 0]);
    assert!(!text.contains('\u{ffff}'));
}

#[test]
fn the_rounds_add_up_to_the_summary() {
    let run = awkward();
    let [summary, rounds] = [Format::Csv, Format::RoundsCsv].map(|format| {
        let text = render(&run, &[], format);
        let records = csv::Reader::from_reader(text.as_bytes()).into_records().map(Result::unwrap);
        records.filter(|record| &record[4] == "cpu_total").collect::<Vec<_>>()
    });
    let mean = rounds.iter().map(|round| round[9].parse::<f64>().unwrap()).sum::<f64>() / 6.0;
    assert!((mean - summary[0][8].parse::<f64>().unwrap()).abs() < 1e-5);
    assert_eq!(rounds[0][0], format!("'{AWKWARD}"));
    let unpaired = &samples(Format::RoundsCsv)[3];
    assert!(
        unpaired.contains(",ms,1,1.1,2.1,,") && unpaired.contains(",ms,3,1.4,,,"),
        "{unpaired}"
    );
}

#[test]
fn an_estimate_carries_its_warning_into_every_format() {
    let estimate = estimate();
    for format in EstimateFormat::VARIANTS {
        let text = report::render_estimate(&estimate, *format);
        assert!(text.replace('\\', "").contains("beyond_range"), "{format}");
        assert!(text.contains("3 Services") || *format == EstimateFormat::Csv, "{format}");
    }
}

#[test]
#[ignore = "needs pdflatex"]
fn latex_compiles() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let mut pages = samples(Format::Latex);
    pages.push(report::render_estimate(&estimate(), EstimateFormat::Latex));
    let source = format!(
        r"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{}\end{{document}}",
        pages.join("\\clearpage\n")
    );
    fs::write(folder.join("report.tex"), source).unwrap();
    let output = (Command::new("pdflatex").current_dir(folder))
        .args(["-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "report.tex"])
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
}

#[test]
fn no_label_reply_or_request_name_becomes_markup() {
    for (name, run) in OTHER_KINDS.iter() {
        for format in [Format::Html, Format::Markdown, Format::Junit, Format::Latex] {
            let text = render(run, &[], format).replace(r"\<", "");
            assert!(!text.contains("<b>") && !text.contains("<b "), "{name} as {format}");
        }
    }
}

#[test]
fn openmetrics_has_the_figures_and_keeps_names_as_text() {
    let text = render(&awkward(), BUDGETS, Format::OpenMetrics);
    assert!(text.contains(r#"arm="=a|b <i>&amp; \\end{x} $1 #2 %_^~ [l](http://u) @me `*\" é"#));
    let is_wanted =
        |line: &&str| line.starts_with("meshcost_value{") && line.contains("cpu_requested");
    assert!(text.lines().find(is_wanted).unwrap().ends_with("unit=\"mCPU\"} 400 1767225600"));
    assert!(text.contains("outcome=\"fail\"} 1 ") && text.ends_with("\n# EOF\n"));
}

#[test]
#[ignore = "needs promtool"]
fn promtool_accepts_openmetrics_and_loads_every_sample() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("run.om");
    for text in samples(Format::OpenMetrics) {
        fs::write(&file, &text).unwrap();
        let promtool = |arguments: &str| {
            let output = (Command::new("promtool").current_dir(&folder).args(arguments.split(' ')))
                .stdin(fs::File::open(&file).unwrap())
                .output()
                .unwrap();
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
            String::from_utf8(output.stdout).unwrap()
        };
        promtool("check metrics");
        let blocks = folder.path().join("data");
        promtool("tsdb create-blocks-from openmetrics run.om data");
        let meta = fs::read_dir(&blocks)
            .unwrap()
            .flatten()
            .find_map(|block| fs::read(block.path().join("meta.json")).ok());
        let meta: Value = serde_json::from_slice(&meta.unwrap()).unwrap();
        assert_eq!(
            meta["stats"]["numSeries"],
            text.lines().filter(|l| !l.starts_with('#')).count()
        );
        fs::remove_dir_all(blocks).unwrap();
    }
}
