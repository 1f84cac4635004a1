//! meshcost against its targets, and beside wrk, ab, oha, nginx and iperf3. docs/benchmarks.md has the
//! method. `cargo bench -- WORD...` runs only the parts so named.
#![expect(clippy::print_stdout, reason = "a benchmark prints its figures")]

mod accuracy;
mod generator;
mod network;
mod peers;
mod reports;

use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

const PROGRAM: &str = env!("CARGO_BIN_EXE_meshcost");
const ROUNDS: usize = 7;

type Part = fn() -> Result<()>;

fn main() -> Result<()> {
    let parts: [(&str, Part); 11] = [
        ("generator", peers::generator),
        ("backend", peers::backend),
        ("pacing", accuracy::pacing),
        ("memory", peers::memory),
        ("reports", reports::scaling),
        ("calibration", accuracy::calibration),
        ("noise", accuracy::noise),
        ("capacity", accuracy::capacity),
        ("clients", accuracy::clients),
        ("link", network::link),
        ("ab", network::ab),
    ];
    let wanted: Vec<String> =
        std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    for word in &wanted {
        ensure!(parts.iter().any(|(name, _)| name == word), "there is no part `{word}`");
    }
    for (name, part) in parts {
        if wanted.is_empty() || wanted.iter().any(|word| word == name) {
            let (stolen, all) = ticks()?;
            println!("\n{name}");
            part()?;
            let now = ticks()?;
            println!(
                "  ({:.1}% of the machine's time was stolen)",
                (now.0 - stolen) / (now.1 - all) * 100.0
            );
        }
    }
    Ok(())
}

/// Stolen, and in all.
fn ticks() -> Result<(f64, f64)> {
    let stat = std::fs::read_to_string("/proc/stat")?;
    let fields: Vec<f64> =
        stat.split_whitespace().skip(1).take(8).map(str::parse).collect::<Result<_, _>>()?;
    Ok((fields[7], fields.iter().sum()))
}

fn show(what: &str, figure: &str, target: &str, is_met: bool) {
    println!("  {what:44} {figure:>26}  {target:16} {}", if is_met { "met" } else { "MISSED" });
}

/// Runs each contender once a round, in a rotating order, and gives each one's figures.
fn interleaved<T, const N: usize>(
    mut measure: impl FnMut(usize) -> Result<T>,
) -> Result<[Vec<T>; N]> {
    let mut figures = [const { Vec::new() }; N];
    for round in 0..ROUNDS {
        for contender in (0..N).map(|turn| (turn + round) % N) {
            figures[contender].push(measure(contender)?);
        }
    }
    Ok(figures)
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn output(command: &mut Command) -> Result<String> {
    let done =
        command.stdin(Stdio::null()).output().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(done.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&done.stderr));
    Ok(String::from_utf8(done.stdout)?)
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// The rows of a JSON report for one metric.
fn rows<'a>(report: &'a Value, metric: &'a str) -> impl Iterator<Item = &'a Value> {
    list(&report["comparisons"]).filter(move |row| row["metric"] == metric)
}

/// The figure of one test, in a run with one arm.
fn figure(report: &Value, test: &str, metric: &str) -> Result<f64> {
    number(
        &rows(report, metric).find(|row| row["test"] == test).context("a row is missing")?["value"],
    )
}

fn number(value: &Value) -> Result<f64> {
    value.as_f64().context("a figure is missing")
}
