//! Whether an arm carried its load. One that sheds requests looks cheap and fast.

use super::Outcome;
use crate::comparison::{Block, Row};
use crate::diagnosis::Flag;
use crate::metric::Metric;
use crate::report::number::{counted, fixed};

const MOST_ERRORS_PCT: f64 = 1.0;
const LEAST_SENT_SHARE: f64 = 0.99;

/// What settles a budget whatever its interval says.
pub(super) type Objection = (Outcome, String);

/// Says how `arm`, one of the block's two, fell short of its load, if it did.
pub(crate) fn shortfall(block: Block, arm: &str) -> Option<String> {
    let errors = block.row(Metric::Errors);
    let errors = errors.and_then(|row| if arm == block.arm { row.value } else { row.baseline });
    if let Some(errors) = errors.filter(|errors| *errors > MOST_ERRORS_PCT) {
        let errors = fixed(errors, 2);
        return Some(format!("{errors}% of the requests of {arm} failed (at most 1% may)"));
    }
    let conditions = block.point.conditions.iter().find(|c| c.arm == arm)?;
    if let Some(container) = &conditions.restarted {
        return Some(format!("{container} restarted under load in {arm}"));
    }
    // A search has judged its own steps.
    let sent = conditions.sent_share.filter(|_| block.row(Metric::Capacity).is_none())?;
    (sent < LEAST_SENT_SHARE).then(|| {
        format!("{arm} got {}% of the offered rate (it needs 99%)", fixed(sent * 100.0, 2))
    })
}

pub(super) fn objection(block: Block, metric: Metric) -> Option<Objection> {
    let row = block.row(metric)?;
    if row.flags.contains(&Flag::OutOfPorts) {
        return Some((
            Outcome::Invalid,
            "the client ran out of ports, which is not the mesh's doing".into(),
        ));
    } else if let Some(reason) = shortfall(block, &row.against) {
        return Some((Outcome::Invalid, reason));
    }
    let failure = shortfall(block, block.arm).map(|reason| (Outcome::Fail, reason));
    failure.or_else(|| Some((Outcome::Inconclusive, beside_the_point(row).or_else(|| gap(row))?)))
}

/// Says why the row is not about what the mesh costs, if it is not.
fn beside_the_point(row: &Row) -> Option<String> {
    let reason = |flag: &Flag| match flag {
        Flag::BypassesMesh => Some("UDP bypasses the mesh, so hold only the other tests to it"),
        Flag::CapacityBound if row.metric == Metric::Capacity => {
            Some("a search did not find the arm's own limit")
        }
        Flag::FirstLeg => Some("iperf3 counts retransmits only as far as its own proxy"),
        // Imported files never have a proof, and their user knows.
        Flag::Unproven if !row.flags.contains(&Flag::Unpaired) => Some("the mesh is unproven"),
        _ => None,
    };
    row.flags.iter().find_map(reason).map(String::from)
}

/// The rounds that lack a figure may be the worst ones, so the rest cannot speak for them.
fn gap(row: &Row) -> Option<String> {
    let lacking = (row.per_round.iter())
        .filter(|r| r.value.is_none() || (r.baseline.is_none() && !row.metric.is_level()))
        .count();
    let remedy = if Metric::QUANTILES.iter().any(|(metric, _)| *metric == row.metric) {
        "; a percentile needs 10 requests beyond it, so lengthen the test"
    } else {
        ""
    };
    let rounds = counted(row.per_round.len(), "round");
    (lacking > 0 && !row.flags.contains(&Flag::Unpaired))
        .then(|| format!("the figure is missing in {lacking} of {rounds}{remedy}"))
}
