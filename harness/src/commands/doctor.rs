//! `meshcost doctor`: a run's preparation and one request through each arm, with no load.

use meshcost_core::quantity::Span;
use meshcost_core::report::number::list;
use meshcost_core::scenario::{Scenario, Test};

use super::interrupt::Signals;
use super::scenario;
use crate::cli::{DEFAULT_IMAGE, Subject};
use crate::driver::trial::Session;
use crate::failure::{Exit, Failure, Result};
use crate::output;
use crate::target::kubernetes::{Blueprint, Kubernetes, Lack};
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
    let mut cluster = Kubernetes::connect(&subject.cluster, blueprint, false).await?;
    let mut signals = Signals::catch();
    output::progress(&cluster.describe());
    let examined = signals.guard(examine(&mut cluster, &scenario, &credentials.token)).await;
    signals.tear_down(&mut cluster).await?;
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
async fn examine(
    cluster: &mut Kubernetes,
    scenario: &Scenario,
    token: &str,
) -> Result<Vec<Failure>> {
    match cluster.missing_rights().await? {
        Some(Lack { failure, is_required: true }) => return Err(failure),
        Some(Lack { failure, .. }) => finding("warning", &failure)?,
        None => line("ok", "you have the rights")?,
    }
    let environment = cluster.survey().await?;
    let nodes: Vec<_> = environment.nodes.iter().map(|node| &node.name).collect();
    line("ok", &format!("the pods go on {}, {}", list(&nodes), environment.placement))?;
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
    let no_load = Test { name: String::new(), idle: Span::default(), points: Vec::new() };
    for (index, arm) in scenario.arms.iter().enumerate() {
        let deployment = cluster.deploy(index).await?;
        Session::new(cluster, deployment, scenario, index, token).run(&no_load).await?;
        let proven =
            if arm.mesh().is_some() { ", and the proxies counted it under mTLS" } else { "" };
        line("ok", &format!("{}: a request got through{proven}", arm.name))?;
    }
    Ok(problems)
}
