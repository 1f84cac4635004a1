//! Did the overhead itself change between two runs?
//!
//! Each run gives one overhead per round. The runs share no rounds, so the interval is Welch's.
//! It holds the noise within each run, and nothing of what else differs between them.

mod differences;
mod rows;

use schemars::JsonSchema;
use serde::Serialize;

pub use self::differences::Difference;
use crate::comparison::{Block, Comparison, Error, Options, PointSummary, Row};
use crate::diagnosis::{Caveat, Flag};
use crate::input::InputError;
use crate::record::Run;
use crate::scenario::Query;

/// What the rows are `against`.
pub const OLD: &str = "old";

#[derive(Debug, Clone, PartialEq)]
pub struct Growth {
    /// In each row, `baseline` is the old overhead and `value` the new one. Arms, points and
    /// environment are those of the new run.
    pub comparison: Comparison,
    pub runs: Runs,
    old: Comparison,
    new: Comparison,
}

/// The two runs that were compared.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Runs {
    pub old: RunSummary,
    pub new: RunSummary,
    pub differences: Vec<Difference>,
    pub left_out: Vec<LeftOut>,
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct RunSummary {
    pub id: String,
    pub scenario: String,
    pub started: String,
    pub rounds: usize,
}

/// An arm at a point that has no counterpart under the same load in the other run.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct LeftOut {
    pub point: PointSummary,
    pub arm: String,
    pub reason: String,
}

impl RunSummary {
    fn of(comparison: &Comparison) -> Self {
        Self {
            id: comparison.id.clone(),
            scenario: comparison.scenario.clone(),
            started: comparison.started.clone(),
            rounds: comparison.rounds,
        }
    }
}

fn meshes(comparison: &Comparison) -> Vec<&str> {
    let arms = comparison.arms.iter().skip(1).filter(|arm| !arm.second_baseline);
    arms.map(|arm| arm.name.as_str()).filter(|name| *name != comparison.against).collect()
}

/// Old and new names. Arms go by name, but the only mesh of each run needs none in common.
fn arm_pairs<'a>(old: &'a Comparison, new: &'a Comparison) -> Vec<[&'a str; 2]> {
    match (&meshes(old)[..], &meshes(new)[..]) {
        ([old], [new]) => vec![[old, new]],
        (old, new) => new.iter().filter(|arm| old.contains(arm)).map(|arm| [*arm; 2]).collect(),
    }
}

fn mesh_blocks(comparison: &Comparison) -> Vec<Block<'_>> {
    let meshes = meshes(comparison);
    comparison.blocks().into_iter().filter(|block| meshes.contains(&block.arm)).collect()
}

fn find<'a>(blocks: &[Block<'a>], point: &PointSummary, arm: &str) -> Option<Block<'a>> {
    let key = (&point.test, point.rate, arm);
    blocks.iter().find(|block| (&block.point.test, block.point.rate, block.arm) == key).copied()
}

/// The query behind a row. Under one name, two runs may ask different things.
fn query<'a>(run: &'a Run, row: &Row) -> Option<&'a Query> {
    run.header.scenario.prometheus.as_ref()?.queries.get(row.metric.query_name()?)
}

fn paired_comparison(run: &Run, options: &Options, place: &str) -> Result<Comparison, Error> {
    let comparison = Comparison::new(run, options)?;
    let refuse = |cause, remedy| Err(InputError::new(place, cause).remedy(remedy).into());
    if comparison.imported {
        refuse(
            "this run was imported, so it has no overhead for each round",
            "import the old and the new files as arms of one run",
        )
    } else if comparison.arms.len() == 1 {
        refuse("this run has one arm, so it has no overhead", "choose a run that measured a mesh")
    } else if meshes(&comparison).is_empty() {
        refuse("this run has no mesh arm", "choose a run that measured a mesh")
    } else {
        Ok(comparison)
    }
}

impl Growth {
    pub fn new(old_run: &Run, new_run: &Run, options: &Options) -> Result<Self, Error> {
        let old = paired_comparison(old_run, options, "OLD")?;
        let new = paired_comparison(new_run, options, "NEW")?;
        let pairs = arm_pairs(&old, &new);
        let (old_blocks, new_blocks) = (mesh_blocks(&old), mesh_blocks(&new));
        let (mut rows, mut points, mut left_out) = (Vec::new(), Vec::new(), Vec::new());
        let mut leave = |block: &Block, reason: String| {
            left_out.push(LeftOut { point: block.point.clone(), arm: block.arm.into(), reason });
        };
        let counterpart = |block: &Block, side: usize| {
            let pair = pairs.iter().find(|pair| pair[side] == block.arm)?;
            find([&new_blocks, &old_blocks][side], block.point, pair[1 - side])
        };
        for block in &new_blocks {
            let Some(earlier) = counterpart(block, 1) else {
                leave(block, "only the new run has it".into());
                continue;
            };
            if let Some(change) = differences::in_load(old_run, new_run, block.point) {
                leave(block, format!("its load differs: {change}"));
                continue;
            }
            if [earlier, *block].iter().any(|b| b.rows[0].flags.contains(&Flag::BypassesMesh)) {
                leave(block, "UDP bypasses the mesh".into());
                continue;
            }
            let alike = block.rows.iter().filter(|row| query(old_run, row) == query(new_run, row));
            rows.extend(alike.filter_map(|row| Some(rows::growth(earlier.row(row.metric)?, row))));
            points.push(block.point.clone());
        }
        for block in old_blocks.iter().filter(|block| counterpart(block, 0).is_none()) {
            leave(block, "only the old run has it".into());
        }
        if rows.is_empty() {
            let LeftOut { point, arm, reason } = &left_out[0];
            let cause = format!(
                "the runs have no mesh, test and load in common; take {arm} in {}, {}: {reason}",
                point.test, point.load
            );
            let remedy = "make both runs from the same scenario";
            return Err(InputError::new("OLD and NEW", cause).remedy(remedy).into());
        }
        points.dedup();
        let runs = Runs {
            old: RunSummary::of(&old),
            new: RunSummary::of(&new),
            differences: differences::all([(old_run, &old), (new_run, &new)], &pairs),
            left_out,
        };
        let mut comparison = Comparison {
            against: OLD.into(),
            rounds: old.rounds.min(new.rounds),
            comparisons: rows,
            rankings: Vec::new(),
            notes: Vec::new(),
            caveats: caveats(&old, "Old").chain(caveats(&new, "New")).collect(),
            points,
            ..new.clone()
        };
        comparison.calibration.recovered.clear();
        comparison.calibration.resolution.clear();
        comparison.verdict = rows::verdict(&comparison, &runs);
        Ok(Self { comparison, runs, old, new })
    }

    /// The old and the new run's own rows behind one of this comparison's blocks.
    pub(crate) fn sources(&self, block: Block) -> Option<[Block<'_>; 2]> {
        let pairs = arm_pairs(&self.old, &self.new);
        let [old, new] = pairs.iter().find(|[_, new]| *new == block.arm)?;
        Some([
            find(&self.old.blocks(), block.point, old)?,
            find(&self.new.blocks(), block.point, new)?,
        ])
    }
}

fn caveats<'a>(comparison: &'a Comparison, side: &'a str) -> impl Iterator<Item = Caveat> + 'a {
    comparison.caveats.iter().map(move |caveat| Caveat {
        finding: format!("{side} run: {}", caveat.finding),
        ..caveat.clone()
    })
}
