//! The time and memory of `meshcost report`, on simulated runs of 6 and 60 rounds.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::Result;
use meshcost_core::record::FORMAT;
use meshcost_core::report::Format;
use meshcost_core::scenario::{BUILT_IN, Scenario};
use meshcost_core::simulation::{self, Model};
use sha2::{Digest, Sha256};
use strum::VariantNames;

use crate::{PROGRAM, interleaved, median, output, show};

fn write_folder(folder: &Path, scenario: Scenario) -> Result<()> {
    let run = Model::default().run(scenario);
    let write = |name: String, content: String| {
        let sum = hex::encode(Sha256::digest(&content));
        std::fs::write(
            folder.join(name),
            format!(r#"{{"format":{FORMAT},"run":"","sha256":"{sum}","content":{content}}}"#),
        )
    };
    std::fs::create_dir(folder.join("trials"))?;
    write("run.json".into(), serde_json::to_string(&run.header)?)?;
    for trial in &run.trials {
        let name = format!(
            "trials/round{}-test{}-attempt1-arm{}.json",
            trial.round + 1,
            trial.test + 1,
            trial.arm
        );
        write(name, serde_json::to_string(trial)?)?;
    }
    Ok(())
}

struct Cost {
    seconds: f64,
    peak_kib: f64,
}

fn cost(folder: &Path, format: &str) -> Result<Cost> {
    let began = Instant::now();
    let arguments = ["-f", "%M", "-o", "peak", PROGRAM, "report", ".", "--format", format];
    output(Command::new("time").args(arguments).current_dir(folder))?;
    let seconds = began.elapsed().as_secs_f64();
    Ok(Cost { seconds, peak_kib: std::fs::read_to_string(folder.join("peak"))?.trim().parse()? })
}

/// For each format, the costs of 6 and of 60 rounds. They take turns, since a machine's speed wanders.
fn costs(scenario: &Scenario) -> Result<Vec<Vec<(Cost, Cost)>>> {
    let (six, sixty) = (tempfile::tempdir()?, tempfile::tempdir()?);
    write_folder(six.path(), Scenario { rounds: 6, ..scenario.clone() })?;
    write_folder(sixty.path(), Scenario { rounds: 60, ..scenario.clone() })?;
    let folders = [six.path(), sixty.path()];
    let pairs = |format: &&str| {
        let [six, sixty] = interleaved(|size| cost(folders[size], format))?;
        Ok(six.into_iter().zip(sixty).collect())
    };
    Format::VARIANTS.iter().map(pairs).collect()
}

pub fn scaling() -> Result<()> {
    for (name, text) in
        BUILT_IN.iter().filter(|(name, _)| ["quick", "sweep", "to-mesh-or-not"].contains(name))
    {
        let formats = costs(&simulation::scenario(text)?)?;
        let worst = |figure: fn(&(Cost, Cost)) -> f64| {
            let medians = formats.iter().map(|pairs| median(pairs.iter().map(figure).collect()));
            medians.fold(0.0, f64::max)
        };
        let slowest = worst(|(six, _)| six.seconds);
        let time = worst(|(six, sixty)| sixty.seconds / six.seconds);
        let memory = worst(|(six, sixty)| sixty.peak_kib / six.peak_kib);
        show(
            &format!("{name}: slowest format, 6 rounds"),
            &format!("{slowest:.3} s"),
            "under 0.5",
            slowest < 0.5,
        );
        show(
            &format!("{name}: 60 rounds, to 6"),
            &format!("time {time:.1}, memory {memory:.1}"),
            "at most 12",
            time.max(memory) <= 12.0,
        );
    }
    Ok(())
}
