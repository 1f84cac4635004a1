//! Tells from a file's content which tool wrote it.

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::repeat::{Fault, Repeat, UNEDITED};
use super::sheet::Sheet;
use super::{ImportedFile, ab, fortio, goose, iperf3, k6, locust, oha, plain, wrk};
use crate::input::InputError;

pub(super) enum Content {
    Repeats(Vec<Repeat>),
    /// Old versions of Locust spread one repeat over two files.
    Locust(Box<locust::Table>),
}

const FORMATS: &str = "give the output of ab, wrk or wrk2; the JSON of fortio, iperf3, oha, k6 or \
                       goose; Locust's stats CSV; or a CSV whose columns are metrics, such as \
                       latency_p50";

/// Words from outputs that are not read, and the option that gives one that is.
const OTHER_OUTPUTS: [(&str, &str, &str); 7] = [
    ("Connecting to host ", "iperf3's text", "run iperf3 with --json"),
    ("\"event\":", "iperf3's JSON stream", "run iperf3 with --json, without --json-stream"),
    ("Success rate:", "oha's text", "run oha with --output-format json"),
    ("http_req_duration..", "k6's text", "run k6 with --summary-export FILE"),
    ("\"type\":\"Metric\"", "k6's stream of samples", "run k6 with --summary-export FILE"),
    ("Aggregated Function Time", "fortio's text", "run fortio with -json FILE"),
    ("PER REQUEST METRICS", "goose's text", "run goose with --report-file report.json"),
];

pub(super) fn read(file: &ImportedFile) -> Result<Content, InputError> {
    let text = file.text.trim_start_matches('\u{feff}');
    let single = if ab::recognises(text) {
        Some(ab::read(text))
    } else if wrk::recognises(text) {
        Some(wrk::read(text))
    } else {
        fortio::abort(text).map(Err).or_else(|| json(text))
    };
    let repeats = if let Some(repeat) = single {
        repeat.map(|repeat| vec![repeat])
    } else if let Some(sheet) = Sheet::find(text, locust::is_header) {
        let table = locust::read(&file.name, &sheet);
        return table.map(Box::new).map(Content::Locust).map_err(|fault| fault.in_file(&file.name));
    } else if let Some(sheet) = Sheet::find(text, plain::is_header) {
        plain::read(&sheet)
    } else {
        Err(unrecognised(text))
    };
    let mut repeats = repeats.map_err(|fault| fault.in_file(&file.name))?;
    for repeat in &mut repeats {
        repeat.record.file.clone_from(&file.name);
    }
    Ok(Content::Repeats(repeats))
}

/// Reads the JSON that starts at the first line to open with a brace: warnings may come before.
fn json(text: &str) -> Option<Result<Repeat, Fault>> {
    let is_preamble = |line: &&str| !line.trim_start().starts_with('{');
    let preamble: Vec<&str> = text.split_inclusive('\n').take_while(is_preamble).collect();
    let body = &text[preamble.iter().map(|line| line.len()).sum::<usize>()..];
    let mut documents = serde_json::Deserializer::from_str(body).into_iter::<Value>();
    let document = match documents.next()? {
        Ok(document) => document,
        Err(error) => {
            let fault = Fault::new(format!("the JSON is broken or cut short: {error}"), UNEDITED);
            return Some(Err(fault.on_line((preamble.len() + error.line()) as u64)));
        }
    };
    let has = |key| document.get(key).is_some();
    let repeat = if has("DurationHistogram") {
        typed("fortio", &document).and_then(fortio::read)
    } else if has("start") && (has("end") || has("error")) {
        iperf3::failure(&document)
            .map_or_else(|| typed("iperf3", &document), Err)
            .and_then(iperf3::read)
    } else if has("statusCodeDistribution") {
        typed("oha", &document).and_then(oha::read)
    } else if has("metrics") && has("root_group") {
        typed("k6", &document).and_then(k6::read)
    } else if has("raw_metrics") {
        typed("goose 0.19", &document).and_then(goose::read)
    } else {
        return Some(Err(unrecognised(text)));
    };
    let another_follows = documents.next().is_some_and(|next| next.is_ok_and(|n| n.is_object()));
    Some(if another_follows { Err(Fault::several_runs()) } else { repeat })
}

fn typed<T: DeserializeOwned>(tool: &str, document: &Value) -> Result<T, Fault> {
    T::deserialize(document).map_err(|error| {
        Fault::new(format!("this is not the whole JSON report of {tool}: {error}"), UNEDITED)
    })
}

fn unrecognised(text: &str) -> Fault {
    if text.trim().is_empty() {
        return Fault::new("the file is empty", "see whether the tool failed, and run it again");
    }
    match OTHER_OUTPUTS.iter().find(|(words, ..)| text.contains(words)) {
        Some((_, what, remedy)) => Fault::new(format!("{what} cannot be imported"), *remedy),
        None => Fault::new("this is not a format that meshcost imports", FORMATS),
    }
}
