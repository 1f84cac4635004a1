//! A recorded run, worked out into everything that a report shows.

mod arm;
mod row;

use schemars::JsonSchema;
use serde::Serialize;
use strum::VariantArray;

pub use self::arm::{ArmSummary, Conditions, Proxy};
pub use self::row::{Change, RoundValues, Row, RowKey};
use crate::calibration::{self, Calibration};
use crate::diagnosis::{self, Caveat};
use crate::figures::{self, PointFigures};
use crate::input::{InputError, suggestion};
use crate::metric::Metric;
use crate::profile::Labels;
use crate::quantity::MIB;
use crate::record::{Environment, Run};
use crate::scenario::Arm;
use crate::verdict;

#[derive(Debug, Clone, Default)]
pub struct Options {
    /// The arm that the others are compared with; the baseline by default.
    pub against: Option<String>,
    /// Use stolen slices too.
    pub all_slices: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Input(#[from] InputError),
    #[error("the run has no finished round: {0}")]
    NothingMeasured(String),
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Comparison {
    pub scenario: String,
    pub id: String,
    pub started: String,
    pub meshcost_version: String,
    pub labels: Labels,
    pub against: String,
    pub all_slices: bool,
    /// The figures come from other tools' files. Only then can there be a lone arm, whose rows
    /// have a `value` and an empty `against`.
    pub imported: bool,
    /// Rounds that every test finished; if imported, the fewest repeats of any arm.
    pub rounds: usize,
    pub rounds_planned: usize,
    /// One or two sentences for each mesh.
    pub verdict: Vec<String>,
    pub comparisons: Vec<Row>,
    pub caveats: Vec<Caveat>,
    pub calibration: Calibration,
    pub points: Vec<PointSummary>,
    pub arms: Vec<ArmSummary>,
    pub environment: Environment,
}

/// One point of a test. `test` and `rate` match those of its rows.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct PointSummary {
    pub test: String,
    pub rate: Option<f64>,
    /// The test's name in the scenario, which all points of a sweep share.
    pub name: String,
    /// The load in a few words.
    pub load: String,
    pub conditions: Vec<Conditions>,
}

/// The rows of one arm at one point.
#[derive(Debug, Clone, Copy)]
pub struct Block<'a> {
    pub point: &'a PointSummary,
    pub arm: &'a str,
    pub rows: &'a [Row],
}

/// Used or requested resources, in percent of what the nodes in use have.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct NodeShare {
    pub metric: Metric,
    pub baseline: Option<f64>,
    pub value: Option<f64>,
}

impl Comparison {
    pub fn new(run: &Run, options: &Options) -> Result<Self, Error> {
        let header = &run.header;
        let arms = &header.scenario.arms;
        let against = options.against.as_ref().map_or(Ok(0), |name| against_index(arms, name))?;
        let points = figures::of_run(run, options.all_slices);
        let finished = || points.iter().flat_map(|point| &point.arms).map(Vec::len);
        if finished().all(|rounds| rounds == 0) {
            let reason = header.stopped.as_deref().unwrap_or("it was killed, or is still going");
            return Err(Error::NothingMeasured(reason.into()));
        }
        let caveats = diagnosis::diagnose(run, &points);
        let summary = |(index, arm)| {
            let figures = points.iter().flat_map(|point: &PointFigures| &point.arms[index]);
            ArmSummary::new(arm, &figures.collect::<Vec<_>>())
        };
        let (imported, rounds) = (run.is_imported(), finished().min().unwrap_or(0));
        let mut comparison = Self {
            scenario: header.scenario.name.clone(),
            id: header.id.clone(),
            started: header.started.clone(),
            meshcost_version: header.meshcost_version.clone(),
            labels: header.labels.clone(),
            against: arms[against].name.clone(),
            all_slices: options.all_slices,
            imported,
            rounds,
            rounds_planned: if imported { rounds } else { header.scenario.rounds },
            verdict: Vec::new(),
            comparisons: points.iter().flat_map(|p| rows(p, arms, against, &caveats)).collect(),
            calibration: calibration::of(arms, &points),
            points: points.iter().map(|point| PointSummary::new(point, arms)).collect(),
            arms: arms.iter().enumerate().map(summary).collect(),
            environment: header.environment.clone(),
            caveats,
        };
        comparison.verdict = verdict::sentences(&comparison);
        Ok(comparison)
    }

    /// The metrics that the verdict rests on: [`Metric::HEADLINE`], as far as an imported run has
    /// them, or else the nearest that it does have.
    pub fn headline(&self) -> Vec<Metric> {
        use Metric::{Bandwidth, Jitter, LatencyMean, Loss, Throughput};
        if !self.imported {
            return Metric::HEADLINE.into();
        }
        let figure = |row: &Row| if self.arms.len() == 1 { row.value } else { row.delta };
        let given = |metric: &Metric| {
            self.comparisons.iter().any(|row| row.metric == *metric && figure(row).is_some())
        };
        let choices: [&[Metric]; 3] = [
            &[&[Bandwidth, Loss, Jitter][..], &Metric::HEADLINE].concat(),
            &[LatencyMean, Throughput],
            Metric::VARIANTS,
        ];
        let chosen = choices.map(|metrics| metrics.iter().copied().filter(given).take(4).collect());
        chosen.into_iter().find(|metrics: &Vec<_>| !metrics.is_empty()).unwrap_or_default()
    }

    pub fn blocks(&self) -> Vec<Block<'_>> {
        let same_block = |a: &Row, b: &Row| (&a.test, a.rate, &a.arm) == (&b.test, b.rate, &b.arm);
        let block = |rows| {
            let first: &Row = <[Row]>::first(rows)?;
            let point =
                self.points.iter().find(|p| (&p.test, p.rate) == (&first.test, first.rate))?;
            Some(Block { point, arm: &first.arm, rows })
        };
        self.comparisons.chunk_by(same_block).filter_map(block).collect()
    }

    pub fn node_shares(&self, block: Block) -> Vec<NodeShare> {
        let machines = self.environment.machines();
        let cpu: f64 = machines.iter().map(|node| node.cpu_mcpu).sum();
        let memory: f64 = machines.iter().map(|node| node.memory_bytes as f64 / MIB).sum();
        let share = |(metric, capacity): (Metric, f64)| {
            let row = block.row(metric).filter(|row| capacity > 0.0 && row.value.is_some())?;
            let percent = |amount: f64| amount / capacity * 100.0;
            Some(NodeShare {
                metric,
                baseline: row.baseline.map(percent),
                value: row.value.map(percent),
            })
        };
        let wanted = [
            (Metric::CpuTotal, cpu),
            (Metric::CpuRequested, cpu),
            (Metric::MemoryTotal, memory),
            (Metric::MemoryRequested, memory),
        ];
        wanted.into_iter().filter_map(share).collect()
    }
}

impl<'a> Block<'a> {
    pub fn row(self, metric: Metric) -> Option<&'a Row> {
        self.rows.iter().find(|row| row.metric == metric)
    }
}

impl PointSummary {
    fn new(figures: &PointFigures, arms: &[Arm]) -> Self {
        Self {
            test: figures.point.series.clone(),
            rate: figures.point.http.rate(),
            name: figures.test.name.clone(),
            load: figures.point.http.describe(),
            conditions: arms
                .iter()
                .zip(&figures.arms)
                .map(|(a, f)| Conditions::new(a, f))
                .collect(),
        }
    }
}

/// The place of the arm that `--against` names.
pub fn against_index(arms: &[Arm], name: &str) -> Result<usize, InputError> {
    let names: Vec<&str> = arms.iter().map(|arm| arm.name.as_str()).collect();
    names.iter().position(|known| *known == name).ok_or_else(|| {
        InputError::new("--against", format!("there is no arm `{name}`"))
            .remedy(suggestion(name, &names))
    })
}

fn rows(figures: &PointFigures, arms: &[Arm], against: usize, caveats: &[Caveat]) -> Vec<Row> {
    // A lone arm has figures, but nothing to be compared with.
    let (against_name, baseline) = match arms {
        [_] => ("", &[][..]),
        _ => (arms[against].name.as_str(), &figures.arms[against][..]),
    };
    let mut rows = Vec::new();
    for (arm, own) in arms.iter().zip(&figures.arms).filter(|(arm, _)| arm.name != against_name) {
        let key = RowKey {
            test: &figures.point.series,
            rate: figures.point.http.rate(),
            arm: &arm.name,
            against: against_name,
        };
        let mut flags: Vec<_> =
            caveats.iter().filter(|c| c.concerns(key)).map(|c| c.flag).collect();
        flags.sort_unstable();
        flags.dedup();
        let row = |metric: &Metric| {
            if figures.point.http.is_imported() {
                Some(Row::unpaired(key, *metric, baseline, own))
                    .filter(|row| row.baseline.or(row.value).is_some())
            } else {
                metric.is_measured().then(|| Row::paired(key, *metric, baseline, own))
            }
        };
        let own_rows = Metric::VARIANTS.iter().filter_map(row);
        rows.extend(own_rows.map(|row| Row { flags: flags.clone(), ..row }));
    }
    rows
}
