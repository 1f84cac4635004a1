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

use crate::{PROGRAM, median, output, show};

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

/// Seconds and peak KiB, for each format.
fn costs(scenario: &Scenario, rounds: usize) -> Result<Vec<(f64, f64)>> {
    let folder = tempfile::tempdir()?;
    write_folder(folder.path(), Scenario { rounds, ..scenario.clone() })?;
    let cost = |format: &&str| {
        let time = |_| {
            let began = Instant::now();
            let arguments = ["-f", "%M", "-o", "peak", PROGRAM, "report", ".", "--format", format];
            output(Command::new("time").args(arguments).current_dir(&folder))
                .map(|_| began.elapsed().as_secs_f64())
        };
        let seconds = median((0..3).map(time).collect::<Result<_>>()?);
        Ok((seconds, std::fs::read_to_string(folder.path().join("peak"))?.trim().parse()?))
    };
    Format::VARIANTS.iter().map(cost).collect()
}

pub fn scaling() -> Result<()> {
    for (name, text) in
        BUILT_IN.iter().filter(|(name, _)| ["quick", "sweep", "to-mesh-or-not"].contains(name))
    {
        let scenario = simulation::scenario(text)?;
        let (six, sixty) = (costs(&scenario, 6)?, costs(&scenario, 60)?);
        let slowest = six.iter().map(|cost| cost.0).fold(0.0, f64::max);
        let growth = |part: fn(&(f64, f64)) -> f64| {
            six.iter().zip(&sixty).map(|(a, b)| part(b) / part(a)).fold(0.0, f64::max)
        };
        let (time, memory) = (growth(|cost| cost.0), growth(|cost| cost.1));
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
