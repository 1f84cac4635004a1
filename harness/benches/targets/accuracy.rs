//! Whole runs whose right answer is known. They are local unless `MESHCOST_BENCH_CONTEXT` names
//! a cluster.

use std::process::Command;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::{PROGRAM, figure, list, number, output, rows, show};

fn run(scenario: &str) -> Result<Value> {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("scenario.yaml"), scenario)?;
    let place = std::env::var("MESHCOST_BENCH_CONTEXT")
        .map_or("--local".into(), |name| format!("--context={name}"));
    let arguments = ["run", "scenario.yaml", "--format=json", &place];
    Ok(serde_json::from_str(&output(Command::new(PROGRAM).args(arguments).current_dir(&folder))?)?)
}

pub fn pacing() -> Result<()> {
    let report = run(
        "{rounds: 1, meshes: [reference], tests: [{idle: 0s, http: {rate: 1000, duration: 5s}}]}",
    )?;
    let worst = |name: &str| {
        list(&report["points"][0]["conditions"])
            .try_fold(0.0_f64, |most, arm| anyhow::Ok(most.max(number(&arm[name])?)))
    };
    let (lag, cpu) = (worst("send_lag_p50_ms")? * 1000.0, worst("generator_cpu_mcpu")?);
    show("median send lag at 1,000 requests/s", &format!("{lag:.1} us"), "at most 50", lag <= 50.0);
    show("the generator's CPU meanwhile", &format!("{cpu:.0} mCPU"), "far from 1,000", cpu < 250.0);
    let nodes = list(&report["environment"]["nodes"]).count() as f64;
    let (cpu, memory) = (worst("meter_cpu_mcpu")? / nodes, worst("meter_memory_mib")? / nodes);
    show("the meter's CPU on a node", &format!("{cpu:.1} mCPU"), "at most 5", cpu <= 5.0);
    show("the meter's memory on a node", &format!("{memory:.1} MiB"), "at most 10", memory <= 10.0);
    Ok(())
}

pub fn calibration() -> Result<()> {
    let report = run(include_str!("../../core/scenarios/calibrate.yaml"))?;
    for cost in list(&report["calibration"]["recovered"]) {
        let metric = cost["metric"].as_str().context("no metric")?;
        let (error, most) =
            (number(&cost["error_pct"])?, if metric == "latency_p50" { 10.0 } else { 3.0 });
        let figure = format!("{:.2}, {error:+.1}%", number(&cost["measured"])?);
        show(
            &format!("a known {} in {metric}", cost["known"]),
            &figure,
            &format!("within {most}%"),
            error.abs() <= most,
        );
    }
    Ok(())
}

pub fn noise() -> Result<()> {
    let scenario = "{rounds: 6, meshes: [none], tests: [{idle: 0s, http: {rate: 1000, warmup: 0s, duration: 1s}}]}";
    let reports: Vec<Value> = (0..20).map(|_| run(scenario)).collect::<Result<_>>()?;
    for metric in ["latency_p50", "cpu_total"] {
        let all = reports.iter().flat_map(|report| rows(report, metric));
        let alarms = all.filter(|row| row["change"] != "unclear").count();
        show(
            &format!("`none` called different in {metric}"),
            &format!("{alarms} of 20"),
            "at most 3",
            alarms <= 3,
        );
    }
    Ok(())
}

pub fn capacity() -> Result<()> {
    for ceiling in [700.0, 5000.0] {
        let report = run(&format!(
            "{{rounds: 2, meshes: [], workload: {{backend: {{ceiling: {ceiling}}}}}, \
              tests: [{{name: t, idle: 0s, capacity: {{p99: 50ms, min_rate: 500}}}}]}}"
        ))?;
        let found = figure(&report, "t", "capacity")?;
        let error = (found / ceiling - 1.0) * 100.0;
        show(
            &format!("a ceiling of {ceiling} requests/s"),
            &format!("{found:.0}, {error:+.1}%"),
            "within 10%",
            error.abs() <= 10.0,
        );
    }
    Ok(())
}

pub fn clients() -> Result<()> {
    let test = |clients| {
        format!(
            "{{name: c{clients}, clients: {clients}, idle: 0s, http: {{rate: 1000, duration: 5s}}}}"
        )
    };
    let report = run(&format!("{{rounds: 1, meshes: [], tests: [{}, {}]}}", test(1), test(3)))?;
    let ratio = figure(&report, "c3", "throughput")? / figure(&report, "c1", "throughput")?;
    show(
        "three clients' requests, to one's",
        &format!("{ratio:.3}"),
        "3, within 1%",
        (ratio / 3.0 - 1.0).abs() <= 0.01,
    );
    Ok(())
}
