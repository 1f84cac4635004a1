//! Sets stolen time aside.
//!
//! On a shared virtual machine the hypervisor's pauses can exceed the whole overhead. The choice
//! of slices starts from the nodes' steal counters and never reads a latency, so a stall of the
//! mesh counts in full.

use crate::flows;
use crate::record::{Phase, Slice};
use crate::scenario::HttpLoad;

/// The most of its time that a machine may lose in a quiet slice.
pub const MAX_STEAL: f64 = 0.03;

/// A timed test goes on for at most this many times its duration.
pub const MAX_STRETCH: usize = 3;

/// The slices that a trial's figures come from.
#[derive(Debug)]
pub struct Selection<'a> {
    pub slices: Vec<&'a Slice>,
    pub measured: usize,
    pub quiet: usize,
    /// Too few were quiet, so all are used.
    pub disturbed: bool,
}

/// Says of each slice whether it is quiet: little was stolen, and no backlog was left over from
/// a slice in which more was.
pub fn quiet_marks(slices: &[Slice]) -> Vec<bool> {
    // /proc/stat counts in 10 ms steps, so a reading of exactly the limit must not hang on rounding.
    let stolen = |slice: &Slice| slice.usage.steal_share() > MAX_STEAL * 1.01;
    let (mut after_steal, mut after_backlog) = (false, false);
    let mark = |slice: &Slice| {
        let ended = slice.load.ok + slice.load.failed;
        // Under 1% of a slice's requests cannot move its 99th percentile.
        let harmless = 1 + ended / 100;
        // A queue that does not shrink is the arm's own, and counts.
        let is_shrinking = ended > slice.load.due + harmless;
        let backlog =
            slice.load.carried > harmless && (after_steal || (after_backlog && is_shrinking));
        (after_steal, after_backlog) = (stolen(slice), backlog);
        !after_steal && !backlog
    };
    slices.iter().map(mark).collect()
}

/// The measured slices that are quiet.
pub fn quiet_slices(slices: &[Slice]) -> Vec<&Slice> {
    let marked = slices.iter().zip(quiet_marks(slices));
    marked
        .filter(|(slice, quiet)| *quiet && slice.phase == Phase::Measured)
        .map(|(s, _)| s)
        .collect()
}

pub fn select<'a>(slices: &'a [Slice], load: &HttpLoad, all_slices: bool) -> Selection<'a> {
    if !load.streams().is_some_and(|streams| streams.matrix) {
        return select_among(slices, load, all_slices);
    }
    // Step by step, so that a spell of stolen time leaves no link out.
    let mut whole = Selection { slices: Vec::new(), measured: 0, quiet: 0, disturbed: false };
    for step in flows::steps(slices).map(|step| select_among(step, load, all_slices)) {
        whole.slices.extend(step.slices);
        whole.measured += step.measured;
        whole.quiet += step.quiet;
        whole.disturbed |= step.disturbed;
    }
    whole
}

fn select_among<'a>(slices: &'a [Slice], load: &HttpLoad, all_slices: bool) -> Selection<'a> {
    let measured: Vec<&Slice> = slices.iter().filter(|s| s.phase == Phase::Measured).collect();
    let quiet = quiet_slices(slices);
    let disturbed = quiet.len() * 3 < load.wanted_slices().unwrap_or(measured.len());
    Selection {
        measured: measured.len(),
        quiet: quiet.len(),
        disturbed,
        slices: if disturbed || all_slices { measured } else { quiet },
    }
}
