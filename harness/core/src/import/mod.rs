//! Makes a run from other tools' output. Each tool has one file here, and is known by content.

mod ab;
mod detect;
mod fortio;
mod goose;
mod iperf3;
mod k6;
mod locust;
mod oha;
mod plain;
mod repeat;
mod sheet;
mod text;
mod wrk;

use std::collections::BTreeSet;

use self::detect::Content;
use self::repeat::{Repeat, Traffic};
use crate::input::InputError;
use crate::profile::Labels;
use crate::quantity::{Bytes, Span};
use crate::record::{Environment, FORMAT, Header, PointRecord, Run, Trial};
use crate::report::number::list;
use crate::scenario::{
    self, Arm, Client, ClusterSettings, HttpLoad, MAX_ROUNDS, Placement, Point, Scenario, Shape,
    Test, Workload,
};

const MAX_NAME_CHARS: usize = 63;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ImportedFile {
    /// What errors and reports call it. It has no say in how the text is read.
    pub name: String,
    pub text: String,
}

/// Makes a run from named arms, of which the first is the baseline. Each file is a repeat.
///
/// `started` is RFC 3339, in UTC. A file that records a failed run is an error, and so are files
/// that cannot be compared with each other.
pub fn run(
    arms: &[(String, Vec<ImportedFile>)],
    id: &str,
    started: &str,
    labels: Labels,
) -> Result<Run, InputError> {
    check_arguments(arms)?;
    let repeats: Vec<_> = arms.iter().map(read_arm).collect::<Result<_, _>>()?;
    let traffic = common_traffic(&repeats)?;
    check_overlap(&repeats)?;
    let tools: BTreeSet<&str> = repeats.iter().flatten().map(|r| r.record.tool.as_str()).collect();
    let header = Header {
        format: FORMAT,
        meshcost_version: env!("CARGO_PKG_VERSION").into(),
        debug_build: false,
        id: id.into(),
        started: started.into(),
        seed: 0,
        labels,
        scenario: scenario(arms, &repeats, traffic),
        environment: Environment {
            usage_source: list(&Vec::from_iter(tools)),
            ..Environment::default()
        },
        voids: Vec::new(),
        stopped: None,
    };
    let mut trials = Vec::new();
    for (arm, own) in repeats.into_iter().enumerate() {
        trials.extend(own.into_iter().enumerate().map(|(round, repeat)| Trial {
            round,
            test: 0,
            attempt: 0,
            arm,
            startup_ms: 0.0,
            containers: Vec::new(),
            idle: Vec::new(),
            points: vec![PointRecord { imported: Some(repeat.record), ..PointRecord::default() }],
        }));
    }
    Ok(Run { header, trials })
}

fn check_arguments(arms: &[(String, Vec<ImportedFile>)]) -> Result<(), InputError> {
    const USAGE: &str = "write --arm NAME=FILE[,FILE...]";
    let fault = |cause: String, remedy: &str| Err(InputError::new("--arm", cause).remedy(remedy));
    if arms.is_empty() {
        return fault("there is nothing to import".into(), USAGE);
    }
    let mut names = BTreeSet::new();
    for (name, files) in arms {
        let too_long = name.chars().count() > MAX_NAME_CHARS;
        if name.trim().is_empty() || too_long || name.contains(char::is_control) {
            let remedy = format!("use 1 to {MAX_NAME_CHARS} characters on one line");
            return fault(format!("{name:?} cannot be a name"), &remedy);
        }
        if !names.insert(name) {
            return fault(format!("two arms are named `{name}`"), USAGE);
        }
        if files.is_empty() {
            return fault(format!("`{name}` has no file"), USAGE);
        }
        let mut seen = BTreeSet::new();
        if let Some(twice) = files.iter().find(|file| !seen.insert(&file.name)) {
            let cause = format!("`{name}` lists {} twice", twice.name);
            return fault(cause, "a repeat is another run of the tool; list each file once");
        }
    }
    Ok(())
}

fn read_arm((name, files): &(String, Vec<ImportedFile>)) -> Result<Vec<Repeat>, InputError> {
    let (mut repeats, mut locust_tables) = (Vec::new(), Vec::new());
    for file in files {
        match detect::read(file)? {
            Content::Repeats(found) => repeats.extend(found),
            Content::Locust(table) => locust_tables.push(*table),
        }
    }
    repeats.extend(locust::repeats(locust_tables)?);
    if repeats.len() > MAX_ROUNDS.into() {
        let cause = format!("`{name}` has {} repeats, more than {MAX_ROUNDS}", repeats.len());
        let remedy = "a repeat is a whole run of the tool, not one request";
        return Err(InputError::new("--arm", cause).remedy(remedy));
    }
    for Repeat { record, .. } in &repeats {
        if let Some((metric, value)) = record.impossible_figure() {
            let cause = format!("{metric} cannot be {value} {}", metric.unit());
            return Err(InputError::new(&record.file, cause).remedy(repeat::UNEDITED));
        }
    }
    Ok(repeats)
}

const ONE_KIND: &str = "import each kind of test into a folder of its own";

fn common_traffic(arms: &[Vec<Repeat>]) -> Result<Option<Traffic>, InputError> {
    let mut known = arms.iter().flatten().filter_map(|r| Some((r.traffic?, &r.record.file)));
    let Some((first, first_file)) = known.next() else { return Ok(None) };
    match known.find(|(traffic, _)| *traffic != first) {
        Some((other, file)) => {
            let cause = format!("its {other} cannot be compared with the {first} of {first_file}");
            Err(InputError::new(file, cause).remedy(ONE_KIND))
        }
        None => Ok(Some(first)),
    }
}

fn check_overlap(arms: &[Vec<Repeat>]) -> Result<(), InputError> {
    let baseline: BTreeSet<_> = arms[0].iter().flat_map(|r| r.record.metrics.keys()).collect();
    let apart = |r: &&Repeat| !r.record.metrics.keys().any(|metric| baseline.contains(metric));
    arms.iter().flatten().find(apart).map_or(Ok(()), |repeat| {
        let cause = "it has no metric in common with the baseline";
        Err(InputError::new(&repeat.record.file, cause).remedy(ONE_KIND))
    })
}

fn scenario(
    arms: &[(String, Vec<ImportedFile>)],
    repeats: &[Vec<Repeat>],
    traffic: Option<Traffic>,
) -> Scenario {
    let records = || repeats.iter().flatten().map(|repeat| &repeat.record);
    let first = &repeats[0][0].record;
    let (description, rate) = match &first.load {
        Some(load) if records().all(|r| r.load == first.load) => (load.as_str(), first.offered_rps),
        _ if records().any(|record| record.load.is_none()) => ("an unrecorded load", None),
        _ => ("differing loads", None),
    };
    let shape = Shape::Imported {
        description: description.into(),
        rate,
        repeats: repeats.iter().map(Vec::len).collect(),
    };
    let name = traffic.map_or("imported", Traffic::test_name);
    let http = HttpLoad { shape, payload: Bytes(0), warmup: Span::default() };
    let points = vec![Point { series: name.into(), http }];
    Scenario {
        budget: Vec::new(),
        name: "import".into(),
        rounds: repeats.iter().map(Vec::len).max().unwrap_or(0),
        arms: arms.iter().map(|(name, _)| Arm::plain(name)).collect(),
        // Nothing was deployed, so none of these settings applies.
        workload: Workload::default(),
        prometheus: None,
        client: Client::default(),
        placement: Placement::default(),
        cluster: ClusterSettings::default(),
        tests: vec![Test {
            name: name.into(),
            idle: Span::default(),
            points,
            traffic: scenario::Traffic::default(),
        }],
    }
}
