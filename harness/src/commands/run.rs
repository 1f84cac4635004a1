//! `meshcost run`.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::time::Instant;

use meshcost_core::budget::Budget;
use meshcost_core::comparison;
use meshcost_core::plan;
use meshcost_core::record::{Environment, FORMAT, Header};
use meshcost_core::report::number::{counted, list};
use meshcost_core::scenario::Scenario;

use super::interrupt::Signals;
use super::{report, scenario};
use crate::cli::{self, DEFAULT_IMAGE};
use crate::driver::Driver;
use crate::driver::supplies::{self, Supplies};
use crate::driver::trial::Setting;
use crate::failure::{Exit, Failure, Result};
use crate::folder::{self, Folder};
use crate::output;
use crate::target::kubernetes::{Blueprint, Clusters};
use crate::target::{Credentials, Target};

/// A run, checked as far as is possible without touching anything.
struct Job<'a> {
    arguments: &'a cli::Run,
    scenario: Scenario,
    /// Where the files that the scenario names are.
    home: PathBuf,
    local: bool,
    image: String,
    credentials: Credentials,
    seed: u64,
    out: PathBuf,
    resumed: Option<Folder>,
}

pub async fn run(arguments: &cli::Run) -> Result<Exit> {
    let job = Job::new(arguments)?;
    let blueprint = || Blueprint::new(&job.scenario, &job.home, &job.image, &job.credentials);
    if arguments.dry {
        let manifests = if job.local { String::new() } else { blueprint()?.manifests() };
        return output::result(&(job.plan() + &manifests)).map(|()| Exit::Done);
    }
    if job.local {
        #[cfg(target_os = "linux")]
        {
            let target = crate::target::local::Local::new(&job.scenario, &job.credentials);
            return job.execute(target).await;
        }
        #[cfg(not(target_os = "linux"))]
        return Err(Failure::input("--local needs Linux").remedy("run on a cluster, such as kind"));
    }
    let target = Clusters::connect(&arguments.subject, &blueprint()?, arguments.keep).await?;
    job.execute(target).await
}

impl<'a> Job<'a> {
    fn new(arguments: &'a cli::Run) -> Result<Self> {
        let resumed = arguments.resume.as_deref().map(Folder::open).transpose()?;
        let header = resumed.as_ref().map(|folder| &folder.run.header);
        let local = arguments.local || header.is_some_and(|h| h.environment.context.is_none());
        let (mut scenario, home) = match header {
            Some(header) => resumed_scenario(arguments, header, local)?,
            None => scenario::load(&arguments.subject, local, arguments.rounds.map(usize::from))?,
        };
        scenario.budget = Budget::merged(&scenario.budget, &arguments.budgets.parsed()?);
        let against = arguments.view.against.as_deref();
        if let Some(name) = against {
            comparison::against_index(&scenario.arms, name)?;
        }
        scenario.budget.iter().try_for_each(|budget| budget.check(&scenario, against))?;

        let credentials = Credentials::new();
        let out = Folder::place(
            arguments.resume.as_deref().or(arguments.out.as_deref()),
            &credentials.run,
        );
        if resumed.is_none() {
            Folder::check_free(&out)?;
        }
        report::check_destinations(&arguments.view.emit, Some(&out))?;
        let image = arguments.subject.image.clone().or_else(|| header?.environment.image.clone());
        Ok(Self {
            image: image.unwrap_or_else(|| DEFAULT_IMAGE.into()),
            seed: header.map_or_else(|| rand::random::<u32>().into(), |header| header.seed),
            arguments,
            scenario,
            home,
            local,
            credentials,
            out,
            resumed,
        })
    }

    fn summary(&self) -> String {
        let Scenario { name, rounds, arms, tests, .. } = &self.scenario;
        let arms: Vec<_> = arms.iter().map(|arm| &arm.name).collect();
        format!(
            "{name}: {} of {} with {}",
            counted(*rounds, "round"),
            counted(tests.len(), "test"),
            list(&arms)
        )
    }

    /// As YAML comments, to go before the manifests.
    fn plan(&self) -> String {
        let scenario = &self.scenario;
        let mut plan = format!("# {}\n", self.summary().replace(char::is_control, " "));
        for test in &scenario.tests {
            for point in &test.points {
                let _ = writeln!(plan, "#   {}: {}", point.series, test.describe(point));
            }
        }
        plan += "# Each run draws an order like this one, and every trial gets new pods:\n";
        for (round, order) in
            plan::orders(scenario.arms.len(), scenario.rounds, self.seed).iter().enumerate()
        {
            let names: Vec<_> = order.iter().map(|arm| scenario.arms[*arm].name.as_str()).collect();
            let _ = writeln!(plan, "#   round {}: {}", round + 1, names.join(", "));
        }
        plan
    }

    fn folder(&mut self) -> Result<Folder> {
        if let Some(folder) = self.resumed.take() {
            return Ok(folder);
        }
        let header = Header {
            format: FORMAT,
            meshcost_version: env!("CARGO_PKG_VERSION").into(),
            debug_build: cfg!(debug_assertions),
            id: self.credentials.run.clone(),
            started: folder::now(),
            seed: self.seed,
            labels: self.arguments.labels.iter().cloned().collect(),
            scenario: self.scenario.clone(),
            environment: Environment::default(),
            voids: Vec::new(),
            stopped: None,
        };
        Folder::create(&self.out, header)
    }

    async fn execute(mut self, mut target: impl Target) -> Result<Exit> {
        let (began, supplies) = (Instant::now(), Supplies::gather(&self.scenario, &self.home)?);
        let mut signals = Signals::catch();
        let mut folder = self.folder()?;
        output::progress(&target.describe());
        let setting = Setting {
            scenario: &self.scenario,
            supplies: &supplies,
            token: &self.credentials.token,
        };
        let mut driver = Driver::new(&mut target, &mut folder, setting);
        output::progress(&format!("{}; {}", self.summary(), driver.forecast()));
        let measured = signals.guard(driver.run()).await;
        let interrupted = signals.tear_down(&mut target).await;
        if let Err(failure) = measured {
            let failure = stopped(&mut folder, failure, self.arguments.resume.is_none());
            return Err(Failure {
                exit: interrupted.err().map_or(failure.exit, |i| i.exit),
                ..failure
            });
        }
        let took = output::time(began.elapsed());
        output::progress(&format!("Done in {took}. Results are in {}\n", self.out.display()));
        // Read back, so that what is printed is what `report` will print.
        drop(folder);
        let run = Folder::open(&self.out)?.run;
        let gate = report::show(&run, &self.scenario.budget, &self.arguments.view);
        interrupted?;
        Ok(self.arguments.budgets.exit(gate?.as_ref()))
    }
}

/// Records why a run ended early, and says what is kept.
fn stopped(folder: &mut Folder, failure: Failure, is_new: bool) -> Failure {
    if folder.run.trials.is_empty() && is_new {
        folder.discard();
    } else if failure.exit != Exit::BadInput {
        folder.run.header.stopped = Some(failure.message.clone());
        // The disk may be the trouble, and the folder is whole without this.
        let _ = folder.save_header();
        let path = folder.path().display();
        output::progress(&format!(
            "Finished trials are in {path}. To go on: meshcost run --resume {path}"
        ));
    }
    failure
}

/// The recorded scenario, if whatever the command line repeats of it is unchanged.
fn resumed_scenario(
    arguments: &cli::Run,
    header: &Header,
    local: bool,
) -> Result<(Scenario, PathBuf)> {
    let refuse = |cause: &str| Err(Failure::cannot_resume(cause));
    let (recorded, subject) = (&header.scenario, &arguments.subject);
    let points = || recorded.tests.iter().flat_map(|test| &test.points);
    let meshes: Vec<_> =
        subject.meshes.iter().map(|name| scenario::mesh(name)).collect::<Result<_, _>>()?;
    let recorded_meshes = recorded.arms.iter().filter_map(|arm| arm.profile.as_ref());
    let names_a_cluster = subject.cluster.context.is_some() || subject.cluster.kubeconfig.is_some();
    if points().any(|point| point.http.is_imported()) {
        return refuse("an imported run cannot be resumed");
    } else if header.meshcost_version != env!("CARGO_PKG_VERSION")
        || header.debug_build != cfg!(debug_assertions)
    {
        return refuse(&format!(
            "the run was made by another build of meshcost, {}",
            header.meshcost_version
        ));
    } else if arguments.rounds.is_some_and(|rounds| usize::from(rounds) != recorded.rounds) {
        return refuse("the number of rounds has changed");
    } else if (subject.no_mesh || !meshes.is_empty()) && !meshes.iter().eq(recorded_meshes) {
        return refuse("the meshes have changed");
    } else if header.environment.nodes.is_empty() {
        return refuse("the run never began");
    } else if local && (names_a_cluster || header.environment.context.is_some()) {
        return refuse("the cluster has changed");
    } else if arguments.labels.iter().any(|(key, value)| header.labels.get(key) != Some(value)) {
        return refuse("the labels have changed");
    }
    if subject.scenario.is_none() {
        let names_files =
            recorded.workload.own.is_some() || supplies::body_files(recorded).next().is_some();
        if names_files || !recorded.cluster.manifests.is_empty() {
            return Err(Failure::input(
                "--resume: the scenario's extra manifests and files are not in the folder",
            )
            .remedy("name the scenario again: meshcost run SCENARIO --resume DIR"));
        }
        return Ok((recorded.clone(), Path::new(".").to_owned()));
    }
    let (given, home) = scenario::load(subject, local, Some(recorded.rounds))?;
    if (Scenario { budget: recorded.budget.clone(), ..given }) != *recorded {
        return refuse("the scenario has changed");
    }
    Ok((recorded.clone(), home))
}
