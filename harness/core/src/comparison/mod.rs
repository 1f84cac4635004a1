//! A recorded run, worked out into everything that a report shows.

mod arm;
mod matrix;
mod notes;
mod ranking;
mod row;
mod table;

use schemars::JsonSchema;
use serde::Serialize;
use strum::VariantArray;

pub use self::arm::{ArmSummary, Conditions, Proxy};
pub use self::matrix::{Link, Matrix};
pub use self::ranking::{Order, Place, Ranking, Unranked};
pub use self::row::{Change, RoundValues, Row, RowKey};
use crate::calibration::{self, Calibration};
use crate::diagnosis::{self, Caveat, Flag};
use crate::figures::{self, Part, PointFigures};
use crate::input::{InputError, suggestion};
use crate::metric::Metric;
use crate::profile::Labels;
use crate::quantity::MIB;
use crate::record::{Environment, Node, Run};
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
    /// The figures come from other tools' files.
    pub imported: bool,
    /// Rounds that every test finished; if imported, the fewest repeats of any arm.
    pub rounds: usize,
    pub rounds_planned: usize,
    /// One or two sentences for each mesh.
    pub verdict: Vec<String>,
    /// The rows of a lone arm have a `value` and an empty `against`.
    pub comparisons: Vec<Row>,
    /// One for each test, if there are several meshes.
    pub rankings: Vec<Ranking>,
    /// The way in, the result of `verify`, and the like.
    pub notes: Vec<String>,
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
    /// The way by which the load came in; null if imported.
    pub via: Option<String>,
    /// The metrics that a verdict on it rests on.
    pub headline: Vec<Metric>,
    pub conditions: Vec<Conditions>,
}

/// The rows of one arm at one point: of the whole, or of one part.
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
            comparisons: points
                .iter()
                .flat_map(|p| table::rows(p, &header.scenario, against, &caveats))
                .collect(),
            rankings: Vec::new(),
            notes: notes::all(&header.scenario, &points),
            calibration: calibration::of(arms, &points),
            points: points.iter().map(|point| PointSummary::new(point, arms)).collect(),
            arms: arms.iter().enumerate().map(summary).collect(),
            environment: header.environment.clone(),
            caveats,
        };
        if imported {
            let headline = comparison.headline();
            comparison.points.iter_mut().for_each(|point| point.headline.clone_from(&headline));
        }
        comparison.rankings = ranking::all(&comparison, &points);
        comparison.verdict = verdict::sentences(&comparison);
        Ok(comparison)
    }

    /// The metrics that the verdict on the first test rests on. An imported run has
    /// [`Metric::HEADLINE`] as far as its files do, or else the nearest that they have.
    pub fn headline(&self) -> Vec<Metric> {
        use Metric::{Bandwidth, Jitter, LatencyMean, Loss, Throughput};
        if !self.imported {
            return self.points.first().map(|point| point.headline.clone()).unwrap_or_default();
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

    /// Those about whole tests.
    pub fn blocks(&self) -> Vec<Block<'_>> {
        self.all_blocks().filter(|block| block.part().is_none()).collect()
    }

    /// Those about parts of tests.
    pub fn parts(&self) -> Vec<Block<'_>> {
        self.all_blocks().filter(|block| block.part().is_some()).collect()
    }

    fn all_blocks(&self) -> impl Iterator<Item = Block<'_>> {
        let same_block = |a: &Row, b: &Row| {
            (&a.test, a.rate, &a.arm, &a.part) == (&b.test, b.rate, &b.arm, &b.part)
        };
        let mut point = None;
        self.comparisons.chunk_by(same_block).filter_map(move |rows| {
            let first = &rows[0];
            // Parts follow their whole.
            if first.part.is_none() {
                point = self.points.iter().find(|p| (&p.test, p.rate) == (&first.test, first.rate));
            }
            Some(Block { point: point?, arm: &first.arm, rows })
        })
    }

    /// It is the last point of its test.
    pub fn is_heaviest(&self, point: &PointSummary) -> bool {
        self.points.iter().rfind(|other| other.name == point.name) == Some(point)
    }

    /// What the verdict is about: the heaviest point of the first test of each kind.
    pub fn leading_points(&self) -> Vec<&PointSummary> {
        let mut leading: Vec<&PointSummary> = Vec::new();
        for point in self.points.iter().filter(|point| self.is_heaviest(point)) {
            if !leading.iter().any(|earlier| earlier.headline == point.headline) {
                leading.push(point);
            }
        }
        leading
    }

    /// The flags that concern all of this arm's figures at a point, and no other arm's.
    pub fn flags_of(&self, point: &PointSummary, arm: &str) -> Vec<Flag> {
        let key = RowKey { test: &point.test, rate: point.rate, arm, against: arm };
        let own = |c: &&Caveat| c.arm.is_some() && c.metric.is_none() && c.concerns(key);
        self.caveats.iter().filter(own).map(|caveat| caveat.flag).collect()
    }

    pub fn node_shares(&self, block: Block) -> Vec<NodeShare> {
        let share = |(metric, size): (Metric, fn(&Node) -> f64)| {
            let row = block.row(metric)?;
            let percent = |arm: &str, amount: Option<f64>| {
                let cluster = self.environment.elsewhere(arm).unwrap_or(&self.environment);
                let capacity: f64 = cluster.machines().into_iter().map(size).sum();
                amount.filter(|_| capacity > 0.0).map(|amount| amount / capacity * 100.0)
            };
            let value = Some(percent(&row.arm, row.value)?);
            Some(NodeShare { metric, baseline: percent(&row.against, row.baseline), value })
        };
        let [cpu, memory]: [fn(&Node) -> f64; 2] =
            [|node| node.cpu_mcpu, |node| node.memory_bytes as f64 / MIB];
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
    pub fn part(self) -> Option<&'a Part> {
        self.rows.first()?.part.as_ref()
    }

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
            load: figures.test.describe(figures.point),
            via: (!figures.point.http.is_imported()).then(|| figures.test.traffic.via.to_string()),
            headline: figures.test.headline(),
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
