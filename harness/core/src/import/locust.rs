//! Locust's CSV, in every layout since 0.8. Only the row of totals is used.
//!
//! Early versions wrote `_requests.csv` and, for the percentiles, `_distribution.csv`. Later ones
//! join them in `_stats.csv`, whose columns were renamed in 1.0.

use super::repeat::{Fault, Latency, Repeat, Requests, Traffic, UNEDITED};
use super::sheet::{Line, Sheet};
use super::text::number;
use crate::input::InputError;
use crate::record::Imported;

const COUNT: &[&str] = &["request count", "# requests"];
const FAILURES: &[&str] = &["failure count", "# failures"];
/// Columns that only Locust's other files have.
const OTHER_FILES: &[&str] = &["timestamp", "occurrences", "occurences", "traceback"];

const RESOLUTION: &str = "Locust rounds percentiles to 1 ms, or to two digits from 100 ms: to \
                          10 ms, from 1 s to 100 ms, and from 10 s to 1 s.";
const WHOLE_MEAN: &str = "Its older layouts also cut the mean to whole milliseconds.";
const FAILURES_INCLUDED: &str = "Failures are taken to be among `# requests`; Locust 0.9 and \
                                 earlier counted them apart, so their throughput comes out low.";
const NO_FAILURES: &str = "A distribution file alone does not say how many requests failed.";

/// The totals of one file.
pub(super) struct Table {
    file: String,
    latency: Latency,
    /// None in a distribution file.
    requests: Option<Requests>,
    lacks_percentiles: bool,
}

pub(super) fn is_header(names: &[String]) -> bool {
    let has = |choices: &[&str]| names.iter().any(|name| choices.contains(&name.as_str()));
    [COUNT, FAILURES, &["total request count"], &OTHER_FILES[1..]].into_iter().any(has)
}

pub(super) fn read(file: &str, sheet: &Sheet) -> Result<Table, Fault> {
    if sheet.column(OTHER_FILES).is_some() {
        return Err(Fault::new(
            "this is Locust's history or its list of failures, not its totals",
            "import the file that ends in _stats.csv or _requests.csv",
        ));
    }
    let totals = totals(sheet)?;
    let optional = |name: &str| sheet.column(&[name]).map_or(Ok(None), |c| sheet.number(totals, c));
    let samples = sheet.required(totals, COUNT)?;
    let mut percentiles = Vec::new();
    for (column, name) in sheet.names().iter().enumerate() {
        if let Some(rank) = rank(name) {
            percentiles.extend(sheet.number(totals, column)?.map(|time| (rank, time)));
        }
    }
    let lacks_percentiles = !sheet.names().iter().any(|name| rank(name).is_some());
    percentiles.extend(optional("median response time")?.map(|median| (50.0, median)));
    let range = optional("min response time")?.zip(optional("max response time")?);
    let latency = Latency {
        mean: optional("average response time")?,
        percentiles,
        samples,
        // Two digits can be 5% off, and old layouts cut the ends to whole milliseconds.
        range: range.map(|(least, most)| (least * 0.95 - 1.0, most * 1.05 + 1.0)),
    };
    let is_distribution =
        !lacks_percentiles && latency.mean.is_none() && sheet.column(FAILURES).is_none();
    let requests = (!is_distribution).then(|| requests(sheet, totals)).transpose()?;
    Ok(Table { file: file.into(), latency, requests, lacks_percentiles })
}

/// The rank in a heading such as `99.9%`, which a spreadsheet may turn into `99,90 %` or `0.999`.
fn rank(name: &str) -> Option<f64> {
    let name = name.replace(',', ".");
    match name.strip_suffix('%') {
        Some(percent) => number(percent.trim()),
        None => number(&name).map(|rank| if rank <= 1.0 { rank * 100.0 } else { rank }),
    }
}

fn totals(sheet: &Sheet) -> Result<&Line, Fault> {
    sheet.required_column(&["name"])?;
    let cell = |line: &Line, names| sheet.column(names).map(|c| line.cell(c).to_lowercase());
    // A request may be named "Total" too, but it has a method.
    let mut totals = sheet.lines().iter().filter(|line| {
        matches!(cell(line, &["name"]).as_deref(), Some("aggregated" | "total"))
            && matches!(cell(line, &["type", "method"]).as_deref(), None | Some("" | "none"))
    });
    match (totals.next(), totals.next()) {
        (Some(line), None) => sheet.whole(line),
        (Some(_), Some(second)) => Err(Fault::several_runs().on_line(second.number)),
        (None, _) => Err(Fault::new("Locust's row `Aggregated` or `Total` is missing", UNEDITED)),
    }
}

fn requests(sheet: &Sheet, totals: &Line) -> Result<Requests, Fault> {
    let (count, failed) = (sheet.required(totals, COUNT)?, sheet.required(totals, FAILURES)?);
    let is_earliest = sheet.column(&["method"]).is_some();
    let outnumbered = |line: &Line| {
        let counts = sheet.required(line, COUNT).ok().zip(sheet.required(line, FAILURES).ok());
        counts.is_some_and(|(count, failed)| failed > count)
    };
    // 0.9 and 0.11 write the same layout, but only the latter counts failures as requests.
    let counted_apart = is_earliest && sheet.lines().iter().any(outnumbered);
    let sentences = [
        Some(RESOLUTION),
        sheet.column(&["# requests", "99.999%"]).map(|_| WHOLE_MEAN),
        (is_earliest && !counted_apart && failed > 0.0).then_some(FAILURES_INCLUDED),
    ];
    Ok(Requests {
        ok: if counted_apart { count } else { count - failed },
        failed,
        seconds: count / sheet.required(totals, &["requests/s"])?,
        latency: Latency::default(),
        record: Imported { latency_includes_failures: !counted_apart, ..record(&sentences) },
    })
}

fn record(sentences: &[Option<&str>]) -> Imported {
    let resolution = sentences.iter().flatten().map(ToString::to_string).collect();
    Imported { tool: "Locust".into(), resolution, ..Imported::default() }
}

/// One arm's repeats. A distribution joins the requests file that has the same number of requests.
pub(super) fn repeats(tables: Vec<Table>) -> Result<Vec<Repeat>, InputError> {
    let (mut runs, distributions): (Vec<_>, Vec<_>) =
        tables.into_iter().partition(|table| table.requests.is_some());
    if runs.is_empty() {
        return distributions.into_iter().map(Table::finish).collect();
    }
    for Table { file, latency, .. } in distributions {
        let same_run = |run: &&mut Table| {
            run.lacks_percentiles && (run.latency.samples - latency.samples).abs() < 0.5
        };
        let run = runs.iter_mut().find(same_run).ok_or_else(|| {
            InputError::new(file, "no requests file of this arm has the same number of requests")
                .remedy("list each _distribution.csv with the _requests.csv of the same run")
        })?;
        run.latency.percentiles.splice(0..0, latency.percentiles);
        run.lacks_percentiles = false;
    }
    runs.into_iter().map(Table::finish).collect()
}

impl Table {
    fn finish(self) -> Result<Repeat, InputError> {
        let Self { file, latency, requests, .. } = self;
        let repeat = match requests {
            Some(requests) => Requests { latency, ..requests }.finish(),
            None => percentiles_alone(&latency),
        };
        let mut repeat = repeat.map_err(|fault| fault.in_file(&file))?;
        repeat.record.file = file;
        Ok(repeat)
    }
}

fn percentiles_alone(latency: &Latency) -> Result<Repeat, Fault> {
    let metrics = latency.metrics()?;
    if metrics.is_empty() {
        return Err(Fault::failed_run("Locust", "it made too few requests for any percentile"));
    }
    let record = Imported { metrics, ..record(&[Some(RESOLUTION), Some(NO_FAILURES)]) };
    Ok(Repeat { traffic: Some(Traffic::Requests), record })
}
