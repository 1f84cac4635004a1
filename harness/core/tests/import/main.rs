//! Importing other tools' output. The fixtures are what the real tools wrote against a loopback
//! server that answers in 4 to 12 ms; its `/flaky` path answers a quarter of requests with 503.

mod comparing;
mod refusals;
mod spreadsheets;
mod tools;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use meshcost_core::comparison::{Comparison, Options};
use meshcost_core::import::ImportedFile;
use meshcost_core::input::InputError;
use meshcost_core::metric::Metric;
use meshcost_core::record::Run;
use meshcost_core::report::{self, Format, Report};

fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/import/fixtures")
}

fn fixture(name: &str) -> ImportedFile {
    typed(name, &std::fs::read_to_string(fixtures().join(name)).unwrap())
}

fn typed(name: &str, text: &str) -> ImportedFile {
    ImportedFile { name: name.into(), text: text.into() }
}

fn edited(name: &str, from: &str, to: &str) -> ImportedFile {
    let text = fixture(name).text;
    assert!(text.contains(from), "{name} lacks {from}");
    typed(name, &text.replace(from, to))
}

/// Names the arms `a`, `b`, `c` and so on.
fn import(arms: &[&[ImportedFile]]) -> Result<Run, InputError> {
    let named = ('a'..).zip(arms).map(|(name, files)| (name.to_string(), files.to_vec()));
    meshcost_core::import::run(&named.collect::<Vec<_>>(), "id", "2026-01-01T00:00:00Z", [].into())
}

fn compare(arms: &[&[ImportedFile]]) -> Comparison {
    Comparison::new(&import(arms).unwrap(), &Options::default()).unwrap()
}

fn rendered(run: &Run, format: Format) -> String {
    let comparison = Comparison::new(run, &Options::default()).unwrap();
    report::render(&Report { run, comparison: &comparison, gate: None }, format)
}

/// The rows of a lone arm.
fn figures(files: &[ImportedFile]) -> BTreeMap<Metric, f64> {
    compare(&[files]).comparisons.iter().map(|row| (row.metric, row.value.unwrap())).collect()
}

fn refusal(file: ImportedFile) -> String {
    let error = import(&[&[file]]).unwrap_err();
    format!("{error}; {}", error.remedy.as_ref().expect("every refusal has a remedy"))
}

fn findings(comparison: &Comparison) -> String {
    comparison.caveats.iter().map(|caveat| caveat.finding.as_str()).collect::<Vec<_>>().join("\n")
}

#[track_caller]
fn assert_near(found: f64, wanted: f64) {
    assert!((found - wanted).abs() <= wanted.abs() * 1e-4, "{found} is not {wanted}");
}

#[track_caller]
fn assert_holds(text: &str, words: &str) {
    assert!(text.contains(words), "`{words}` is not in: {text}");
}
