//! The top of the page: the verdict, the figures that it rests on, and what qualifies it.

use serde::Serialize;

use super::view::{PointView, bundled_arms};
use crate::comparison::{Change, Comparison, Row};
use crate::diagnosis::Flag;
use crate::record::Run;
use crate::report::cells::Cells;
use crate::report::number::{counted, list};
use crate::report::phrases;

#[derive(Serialize)]
pub struct Opening {
    title: String,
    setting: Option<String>,
    verdict: Vec<String>,
    /// The names of the arms that run meshcost's own sidecar.
    bundled: String,
    /// How many caveats there are, and of which kinds.
    caveats: Option<String>,
    cards: Vec<Card>,
}

#[derive(Serialize)]
struct Card {
    label: &'static str,
    unit: &'static str,
    delta: String,
    certainty: String,
    unclear: bool,
    against: String,
    baseline: String,
    arm: String,
    value: String,
}

pub fn of(run: &Run, comparison: &Comparison, views: &[PointView]) -> Opening {
    let environment = &comparison.environment;
    let mut kinds: Vec<String> = comparison.caveats.iter().map(|c| c.flag.to_string()).collect();
    kinds.dedup();
    let count = phrases::caveats(comparison).len();
    Opening {
        title: phrases::title(comparison),
        setting: (!environment.nodes.is_empty()).then(|| phrases::environment(environment)),
        verdict: comparison.verdict.clone(),
        bundled: list(&bundled_arms(run)),
        caveats: (count > 0).then(|| format!("{}: {}", counted(count, "caveat"), list(&kinds))),
        cards: cards(views).unwrap_or_default(),
    }
}

/// For the point that the verdict is about. Several meshes are easier to compare in a table.
fn cards(views: &[PointView]) -> Option<Vec<Card>> {
    let first = views.first()?;
    let view = views.iter().rfind(|view| view.point.name == first.point.name)?;
    let block = view.blocks().next().filter(|_| view.arms.len() <= 2)?;
    if block.rows[0].flags.contains(&Flag::OutOfPorts) {
        return None;
    }
    Some(view.leading_metrics().into_iter().filter_map(|m| block.row(m)).map(card).collect())
}

fn card(row: &Row) -> Card {
    let Cells { baseline, value, delta, interval, .. } = Cells::of(row);
    let certainty = match row.change {
        _ if row.interval().or(row.value_interval().filter(|_| row.is_lone())).is_none() => {
            "no interval".to_owned()
        }
        _ if interval.is_empty() => "the same in every round".to_owned(),
        _ => format!("{interval} (95%)"),
    };
    Card {
        label: row.metric.label(),
        unit: row.unit,
        delta: if row.is_lone() { value.clone() } else { delta },
        certainty,
        unclear: row.change == Change::Unclear,
        against: row.against.clone(),
        baseline,
        arm: row.arm.clone(),
        value,
    }
}
