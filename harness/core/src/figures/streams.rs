//! The figures of iperf3's flows.

use std::collections::BTreeMap;

use super::{Metrics, known, ratio};
use crate::flows::Flow;
use crate::metric::Metric;
use crate::record::{Phase, Slice};
use crate::stats::mean;

/// Some flows, and the time that they took together.
#[derive(Default)]
struct Tally<'a> {
    elapsed_us: f64,
    quiet: Vec<&'a Flow>,
    measured: Vec<&'a Flow>,
}

impl Tally<'_> {
    fn metrics(&self) -> Metrics {
        let sum = |flows: &[&Flow], count: fn(&Flow) -> Option<f64>| -> Option<f64> {
            flows.iter().map(|flow| count(flow)).sum::<Option<f64>>().filter(|_| !flows.is_empty())
        };
        let bits = sum(&self.quiet, |flow| Some(flow.bytes as f64 * 8.0));
        let packets = sum(&self.quiet, |flow| Some(flow.packets? as f64));
        let lost = sum(&self.quiet, |flow| Some(flow.lost? as f64));
        let jitters = self.quiet.iter().filter_map(|flow| Some(flow.jitter_ns? as f64 / 1e6));
        known([
            (Metric::Bandwidth, bits.and_then(|bits| ratio(bits, self.elapsed_us))),
            (Metric::Loss, lost.zip(packets).and_then(|(n, all)| ratio(n.max(0.0) * 100.0, all))),
            (Metric::Jitter, mean(&jitters.collect::<Vec<_>>())),
            // A count over the quiet slices would shrink with their share.
            (Metric::Retransmits, sum(&self.measured, |flow| Some(flow.retransmits? as f64))),
        ])
    }
}

fn measured(all: &[Slice]) -> impl Iterator<Item = &Flow> {
    all.iter().filter(|slice| slice.phase == Phase::Measured).flat_map(|slice| &slice.load.flows)
}

/// Of whichever pairs ran at the same time, summed. `chosen` are the quiet slices among `all`.
pub(super) fn together(all: &[Slice], chosen: &[&Slice]) -> Metrics {
    let tally = Tally {
        elapsed_us: chosen.iter().map(|slice| slice.load.elapsed_us as f64).sum(),
        quiet: chosen.iter().flat_map(|slice| &slice.load.flows).collect(),
        measured: measured(all).collect(),
    };
    tally.metrics()
}

/// Of each of so many pairs.
pub(super) fn apart(all: &[Slice], chosen: &[&Slice], pairs: usize) -> Vec<Metrics> {
    let mut tallies: BTreeMap<usize, Tally> = BTreeMap::new();
    for slice in chosen {
        for flow in &slice.load.flows {
            let tally = tallies.entry(flow.pair).or_default();
            tally.elapsed_us += slice.load.elapsed_us as f64;
            tally.quiet.push(flow);
        }
    }
    measured(all).for_each(|flow| tallies.entry(flow.pair).or_default().measured.push(flow));
    (0..pairs).map(|pair| tallies.get(&pair).map(Tally::metrics).unwrap_or_default()).collect()
}

/// The mean of the links, for each figure that all of them have.
pub(super) fn average(links: &[Metrics]) -> Metrics {
    let of_all = |metric: &Metric| {
        let values: Option<Vec<f64>> = links.iter().map(|link| link.get(metric).copied()).collect();
        (*metric, values.and_then(|values| mean(&values)))
    };
    known(links.iter().take(1).flat_map(Metrics::keys).map(of_all))
}
