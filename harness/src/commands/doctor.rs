//! `meshcost doctor`: a run's preparation and one request through each arm, with no load.

use meshcost_core::report::number::list;
use meshcost_core::scenario::Test;

use super::interrupt::Signals;
use super::scenario;
use crate::cli::{DEFAULT_IMAGE, Subject};
use crate::driver::prometheus::Oracle;
use crate::driver::supplies::Supplies;
use crate::driver::trial::{Session, Setting};
use crate::failure::{Exit, Failure, Result};
use crate::output;
use crate::target::kubernetes::{Blueprint, Clusters, Kubernetes, Lack};
use crate::target::{Credentials, Target};

pub async fn doctor(subject: &Subject) -> Result<Exit> {
    let (scenario, home) = scenario::load(subject, false, None)?;
    let credentials = Credentials::new();
    let blueprint = Blueprint::new(
        &scenario,
        &home,
        subject.image.as_deref().unwrap_or(DEFAULT_IMAGE),
        &credentials,
    )?;
    let supplies = Supplies::gather(&scenario, &home)?;
    let setting = Setting { scenario: &scenario, supplies: &supplies, token: &credentials.token };
    let mut clusters = Clusters::connect(subject, &blueprint, false).await?;
    let mut signals = Signals::catch();
    let examine_all = async {
        let mut problems = Vec::new();
        for cluster in &mut clusters.members {
            output::progress(&cluster.describe());
            problems.extend(examine(cluster, setting).await?);
        }
        Ok(problems)
    };
    let examined = signals.guard(examine_all).await;
    signals.tear_down(&mut clusters).await?;
    let problems = match examined {
        Ok(problems) => problems,
        Err(failure) if failure.exit == Exit::NoMeasurement => vec![failure],
        Err(failure) => return Err(failure),
    };
    problems.iter().try_for_each(|problem| finding("problem", problem))?;
    let (verdict, exit) = if problems.is_empty() {
        ("can run", Exit::Done)
    } else {
        ("cannot run yet", Exit::NoMeasurement)
    };
    output::result(&format!("# {} {verdict} on this cluster.\n", scenario.name)).map(|()| exit)
}

/// Findings are YAML comments, so that the output can be applied as it is.
fn line(lead: &str, text: &str) -> Result<()> {
    let lines = output::wrapped(&format!("{lead:8} "), &text.replace(char::is_control, " "));
    lines.lines().try_for_each(|line| output::result(&format!("# {line}\n")))
}

fn finding(lead: &str, failure: &Failure) -> Result<()> {
    line(lead, &failure.message)?;
    failure.remedy.iter().try_for_each(|remedy| line("fix", remedy))?;
    match &failure.manifest {
        Some(objects) if objects.starts_with("---") => output::result(objects),
        Some(settings) => settings
            .lines()
            .try_for_each(|setting| output::result(&format!("#          {setting}\n"))),
        None => Ok(()),
    }
}

/// Goes on for as long as the next check makes sense, and gives the problems.
async fn examine(cluster: &mut Kubernetes, setting: Setting<'_>) -> Result<Vec<Failure>> {
    match cluster.missing_rights().await? {
        Some(Lack { failure, is_required: true }) => return Err(failure),
        Some(Lack { failure, .. }) => finding("warning", &failure)?,
        None => line("ok", "you have the rights")?,
    }
    let environment = cluster.survey().await?;
    let nodes: Vec<_> = environment.nodes.iter().map(|node| &node.name).collect();
    line("ok", &format!("the pods go on {}, {}", list(&nodes), environment.placement))?;
    if let Some(prometheus) = &setting.scenario.prometheus {
        Oracle { prometheus, target: &*cluster, arm: cluster.arms()[0] }.check().await?;
        line("ok", "Prometheus answers")?;
    }
    cluster.move_in().await?;
    line("ok", "the namespaces are there, and no other run uses the nodes")?;
    let mut problems = Vec::new();
    match cluster.choose_source().await {
        Ok(None) => line("ok", "the meter is admitted")?,
        Ok(Some(refusal)) => finding("warning", &refusal)?,
        Err(failure) => problems.push(failure),
    }
    cluster.network_policies().await.iter().try_for_each(|warning| finding("warning", warning))?;
    problems.extend(cluster.rehearse().await.unwrap_or_else(|failure| vec![failure]));
    if !problems.is_empty() {
        return Ok(problems);
    }
    line("ok", "every arm's pods are admitted")?;
    try_paths(cluster, setting).await.map(|()| problems)
}

/// Deploys each arm for each different way of sending, and sends a little.
async fn try_paths(cluster: &mut Kubernetes, setting: Setting<'_>) -> Result<()> {
    let mut tests: Vec<&Test> = Vec::new();
    for test in &setting.scenario.tests {
        if !tests
            .iter()
            .any(|known| (&known.traffic, known.streams()) == (&test.traffic, test.streams()))
        {
            tests.push(test);
        }
    }
    for test in &tests {
        for index in cluster.arms() {
            let (arm, deployment) =
                (&setting.scenario.arms[index], cluster.deploy(index, test).await?);
            Box::pin(Session::new(cluster, setting, &deployment, index, test).run(&[])).await?;
            let proven = match arm.mesh() {
                Some(mesh)
                    if test.streams().is_some_and(|streams| !mesh.carries(streams.transport)) =>
                {
                    ", but the mesh does not carry UDP"
                }
                Some(_) => ", and the proxies counted it",
                None => "",
            };
            let place = if tests.len() > 1 {
                format!("{}, {}", arm.name, test.name)
            } else {
                arm.name.clone()
            };
            let what = if test.streams().is_some() { "a transfer" } else { "a request" };
            line("ok", &format!("{place}: {what} got through{proven}"))?;
        }
    }
    Ok(())
}
