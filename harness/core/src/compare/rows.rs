//! Rows whose two sides are overheads, and the sentences that sum them up.

use super::{OLD, Runs};
use crate::comparison::{Block, Change, Comparison, RoundValues, Row};
use crate::diagnosis::Flag;
use crate::metric::Metric;
use crate::report::number::{counted, list, rounded};
use crate::stats::{self, Interval};

/// Each round's overhead. The control plane's whole level is overhead.
fn overheads(row: &Row) -> Vec<Option<f64>> {
    let of = |round: &RoundValues| {
        if row.metric.is_level() { round.value } else { Some(round.value? - round.baseline?) }
    };
    row.per_round.iter().map(of).collect()
}

pub(super) fn growth(old: &Row, new: &Row) -> Row {
    let (old_rounds, new_rounds) = (overheads(old), overheads(new));
    let known = |rounds: &[Option<f64>]| rounds.iter().flatten().copied().collect::<Vec<_>>();
    let (before, after) = (known(&old_rounds), known(&new_rounds));
    let (baseline, value) = (stats::mean(&before), stats::mean(&after));
    let delta = value.zip(baseline).map(|(value, baseline)| value - baseline);
    let interval = stats::welch_interval(&before, &after);
    // An overhead can be negative, as lost throughput is. A percentage keeps the sign of `delta`.
    let share = stats::unpaired_ratio_interval(&before, &after).map(|share| match baseline {
        Some(..0.0) => Interval { low: -share.high, high: -share.low },
        _ => share,
    });
    let mut flags = [&old.flags[..], &new.flags, &[Flag::Unpaired]].concat();
    flags.sort_unstable();
    flags.dedup();
    let round = |index: usize| RoundValues {
        round: index + 1,
        baseline: old_rounds.get(index).copied().flatten(),
        value: new_rounds.get(index).copied().flatten(),
    };
    let mut row = Row {
        against: OLD.into(),
        baseline,
        value,
        delta,
        delta_low: interval.map(|interval| interval.low),
        delta_high: interval.map(|interval| interval.high),
        delta_pct: share.and(delta.zip(baseline)).map(|(delta, old)| delta / old.abs() * 100.0),
        pct_low: share.map(|share| share.low * 100.0),
        pct_high: share.map(|share| share.high * 100.0),
        rounds: before.len().min(after.len()),
        change: Change::of(interval),
        flags,
        per_round: (0..old_rounds.len().max(new_rounds.len())).map(round).collect(),
        ..new.clone()
    };
    row.set_own_intervals([&before, &after].map(|side| stats::t_interval(side)));
    if row.metric == Metric::Capacity {
        let sum = |a: Option<f64>, b: Option<f64>| a.unwrap_or(0.0) + b.unwrap_or(0.0);
        row.allow_for_search(sum(new.baseline, old.value), sum(new.value, old.baseline));
        row.set_own_intervals([old.interval(), new.interval()]);
    }
    row
}

/// As for one run, it speaks of the headline metrics at the leading points.
pub(super) fn verdict(comparison: &Comparison, runs: &Runs) -> Vec<String> {
    let leading = comparison.leading_points();
    let blocks = comparison.blocks().into_iter().filter(|block| leading.contains(&block.point));
    let mut sentences: Vec<String> = blocks.map(about).collect();
    let work = runs.differences.iter().filter(|difference| difference.changes_the_work);
    let work: Vec<_> = work.map(|difference| &difference.what).collect();
    if !work.is_empty() {
        sentences
            .push(format!("The runs did not do the same work: they differ in {}.", list(&work)));
    }
    if !runs.left_out.is_empty() {
        sentences.push(format!("{} could not be compared.", counted(runs.left_out.len(), "point")));
    }
    sentences
}

fn about(block: Block) -> String {
    let rows: Vec<&Row> =
        block.point.headline.iter().filter_map(|metric| block.row(*metric)).collect();
    let clause = |(change, verb): (Change, &str)| {
        let amount = |row: &&Row| {
            Some(format!("{} {} in {}", rounded(row.delta?.abs()), row.unit, row.metric))
        };
        // Where more is better, the overhead is a loss, and grows as the difference falls.
        let moved = |row: &&&Row| {
            matches!(row.change, Change::Higher | Change::Lower)
                && (row.change == change) != row.metric.higher_is_better()
        };
        let amounts: Vec<_> = rows.iter().filter(moved).filter_map(amount).collect();
        (!amounts.is_empty()).then(|| format!("{verb} by {}", list(&amounts)))
    };
    let changes = [(Change::Higher, "grew"), (Change::Lower, "shrank")];
    let clauses: Vec<String> = changes.into_iter().filter_map(clause).collect();
    let finding = if rows.iter().all(|row| row.change == Change::Unknown) {
        "has too few rounds to tell a change from noise".to_owned()
    } else if clauses.is_empty() {
        "shows no clear change".to_owned()
    } else {
        clauses.join(", and ")
    };
    let flags =
        block.rows[0].flags.iter().filter(|f| f.undermines_figures() && **f != Flag::Unpaired);
    let flags: Vec<_> = flags.map(ToString::to_string).collect();
    let doubt = if flags.is_empty() {
        String::new()
    } else {
        format!(" These figures are flagged {}.", list(&flags))
    };
    format!("At {}, the overhead of {} {finding}.{doubt}", block.point.load, block.arm)
}
