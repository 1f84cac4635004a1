//! Runs the rounds: each arm in turn, on new pods, with one more attempt if a round is void.

mod averages;
mod generators;
mod http;
pub mod link;
mod load;
mod meters;
mod pause;
pub mod prometheus;
mod proof;
mod requests;
mod sameness;
mod sampling;
pub mod supplies;
mod transfers;
pub mod trial;

use std::time::Duration;

use meshcost_core::figures::Figures;
use meshcost_core::metric::Metric;
use meshcost_core::plan;
use meshcost_core::record::{Environment, Trial, Void};
use meshcost_core::report::number::rounded;
use meshcost_core::scenario::{Scenario, Shape, Test};

use self::pause::PauseDetector;
use self::prometheus::Oracle;
use self::trial::{Session, Setting};
use crate::failure::{Failure, Result, Trouble};
use crate::folder::Folder;
use crate::output;
use crate::target::Target;

pub struct Driver<'a, T> {
    target: &'a mut T,
    folder: &'a mut Folder,
    setting: Setting<'a>,
    scenario: &'a Scenario,
    /// Trials from before this command began.
    inherited: usize,
}

/// One attempt at one test in one round.
#[derive(Debug, Clone, Copy)]
struct Attempt {
    round: usize,
    test: usize,
    number: usize,
}

impl<'a, T: Target> Driver<'a, T> {
    pub fn new(target: &'a mut T, folder: &'a mut Folder, setting: Setting<'a>) -> Self {
        let inherited = folder.run.trials.len();
        Self { target, folder, setting, scenario: setting.scenario, inherited }
    }

    /// The rounds and tests that have no valid attempt yet.
    fn remaining(&self) -> Vec<(usize, usize)> {
        let valid = self.folder.run.valid_trials();
        let done: std::collections::BTreeSet<_> = valid.iter().map(|t| (t.round, t.test)).collect();
        let tests = self.scenario.tests.len();
        let all =
            (0..self.scenario.rounds).flat_map(|round| (0..tests).map(move |test| (round, test)));
        all.filter(|step| !done.contains(step)).collect()
    }

    /// How long the run should take.
    pub fn forecast(&self) -> String {
        let arms = self.scenario.arms.len();
        let tests: Vec<&Test> =
            self.remaining().iter().map(|(_, test)| &self.scenario.tests[*test]).collect();
        let measuring: Duration =
            tests.iter().flat_map(|test| vec![test.planned_time(); arms]).sum();
        let time = output::time(measuring + self.target.overhead(tests.len() * arms));
        let mut points = tests.iter().flat_map(|test| &test.points);
        match points.find(|point| point.http.wanted_slices().is_none()).map(|p| &p.http.shape) {
            Some(Shape::Requests { .. }) => {
                format!("about {time}, plus the time that the requests take")
            }
            Some(Shape::Capacity(_)) => {
                format!("about {time}, and as long again for each step of a search")
            }
            Some(_) => format!("about {time}, and up to as long again for each step of a matrix"),
            None => format!("about {time}"),
        }
    }

    pub async fn run(&mut self) -> Result<()> {
        let remaining = self.remaining();
        if remaining.is_empty() {
            return Ok(());
        }
        let is_resumed = !self.folder.run.header.environment.nodes.is_empty();
        let found = self.target.survey().await?;
        if is_resumed {
            sameness::of_cluster(&self.folder.run.header.environment, &found)?;
        }
        if let Some(prometheus) = &self.scenario.prometheus {
            Oracle { prometheus, target: &*self.target, arm: 0 }.check().await?;
        }
        let environment = self.target.prepare().await?;
        if is_resumed {
            sameness::of_source(&self.folder.run.header.environment, &environment)?;
        }
        self.folder.run.header.stopped = None;
        self.settle_in(environment)?;
        let orders = plan::orders(
            self.scenario.arms.len(),
            self.scenario.rounds,
            self.folder.run.header.seed,
        );
        for (round, test) in remaining {
            if self.attempt(round, test, &orders[round]).await?.is_ok() {
                continue;
            }
            let environment = self.target.recover().await?;
            self.settle_in(environment)?;
            self.attempt(round, test, &orders[round]).await?.map_err(|failure| Failure {
                message: format!("round {} was void twice: {}", round + 1, failure.message),
                ..failure
            })?;
        }
        Ok(())
    }

    fn settle_in(&mut self, environment: Environment) -> Result<()> {
        self.folder.run.header.environment = environment;
        self.folder.save_header()
    }

    /// Runs every arm once. The inner error says why that is void.
    async fn attempt(&mut self, round: usize, test: usize, order: &[usize]) -> Result<Result<()>> {
        let run = &self.folder.run;
        let trials = run.trials.iter().map(|t| (t.round, t.test, t.attempt));
        let earlier = trials.chain(run.header.voids.iter().map(|v| (v.round, v.test, v.attempt)));
        let numbers = earlier.filter(|key| (key.0, key.1) == (round, test)).map(|key| key.2 + 1);
        let attempt = Attempt { round, test, number: numbers.max().unwrap_or(0) };
        for &arm in order {
            let pauses = PauseDetector::start();
            let result = self.trial(attempt, arm).await;
            let result = match pauses.longest() {
                Some(pause) => Err(Trouble::void(format!(
                    "meshcost was suspended for {}",
                    output::time(pause)
                ))),
                None => result,
            };
            match result {
                Ok(trial) => {
                    self.announce(attempt, arm, &self.glimpse(&trial));
                    self.folder.add(trial)?;
                }
                Err(Trouble::Fatal(failure)) => return Err(failure),
                Err(Trouble::Void(failure)) => {
                    self.announce(attempt, arm, &format!("void: {}", failure.message));
                    let reason = failure.message.clone();
                    self.folder.run.header.voids.push(Void {
                        round,
                        test,
                        attempt: attempt.number,
                        arm,
                        reason,
                    });
                    return self.folder.save_header().map(|()| Err(failure));
                }
            }
        }
        Ok(Ok(()))
    }

    async fn trial(&mut self, attempt: Attempt, arm: usize) -> Result<Trial, Trouble> {
        let Attempt { round, test, number: attempt } = attempt;
        let plan = &self.scenario.tests[test];
        let deployment = self.target.deploy(arm, plan).await?;
        sameness::of_images(
            &self.folder.run.trials,
            self.inherited,
            (arm, test),
            &deployment.containers,
        )?;
        let startup_ms = deployment.startup.as_secs_f64() * 1000.0;
        let mut session = Session::new(self.target, self.setting, &deployment, arm, plan);
        Box::pin(session.run(&plan.points)).await?;
        let Session { containers, idle, points, .. } = session;
        Ok(Trial { round, test, attempt, arm, startup_ms, containers, idle, points })
    }

    /// A trial's last point, in a few figures.
    fn glimpse(&self, trial: &Trial) -> String {
        let points = &self.scenario.tests[trial.test].points;
        let load = &points[points.len() - 1].http;
        let figures = Figures::new(trial, points.len() - 1, load, false);
        let shown = |metric| figures.get(metric).map_or("?".into(), rounded);
        let selection = &figures.selection;
        let stolen = match selection.measured - selection.quiet {
            0 => String::new(),
            stolen => format!("  ({stolen} of {} slices stolen)", selection.measured),
        };
        let lead = match load.shape {
            Shape::Streams(_) => format!("{:>7} Mbit/s", shown(Metric::Bandwidth)),
            Shape::Capacity(_) => format!("{:>7} rps", shown(Metric::Capacity)),
            _ => format!("p50 {:>5} ms", shown(Metric::LatencyP50)),
        };
        format!("{lead}  {:>5} mCPU{stolen}", shown(Metric::CpuTotal))
    }

    fn announce(&self, attempt: Attempt, arm: usize, text: &str) {
        let Scenario { rounds, arms, tests, .. } = self.scenario;
        let round_width = rounds.to_string().len();
        let test_width = tests.iter().map(|test| test.name.chars().count()).max().unwrap_or(0);
        let arm_width = arms.iter().map(|arm| arm.name.chars().count()).max().unwrap_or(0);
        output::progress(&format!(
            "  round {:>round_width$}/{rounds}  {:test_width$}  {:arm_width$}  {text}",
            attempt.round + 1,
            tests[attempt.test].name,
            arms[arm].name,
        ));
    }
}
