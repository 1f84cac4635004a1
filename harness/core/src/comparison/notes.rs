//! What a reader must know about the tests that is neither a figure nor a doubt.

use std::collections::BTreeSet;

use crate::capacity::{self, Outcome};
use crate::figures::{Figures, PointFigures};
use crate::report::number::{counted, list};
use crate::scenario::{Scenario, Test, Via};

pub(super) fn all(scenario: &Scenario, points: &[PointFigures]) -> Vec<String> {
    let mut notes = Vec::from_iter(ways_in(&scenario.tests));
    if scenario.tests.iter().any(|test| test.streams().is_some_and(|streams| streams.matrix)) {
        notes.push("The bandwidth of a matrix, like its loss, jitter and retransmits, is the mean of its links.".into());
    }
    let idle = scenario.workload.own.as_ref().map_or(&[][..], |own| &own.idle);
    if !idle.is_empty() && scenario.arms.iter().any(|arm| arm.mesh().is_some()) {
        notes.push(format!("Metered, but named as idle and so not proven: {}.", list(idle)));
    }
    for test in points.chunk_by(|a, b| a.test.name == b.test.name) {
        for (index, arm) in scenario.arms.iter().enumerate() {
            let loads: Vec<&Figures> = test.iter().flat_map(|point| &point.arms[index]).collect();
            let names = (arm.name.as_str(), test[0].test.name.as_str());
            notes.extend(verified(names, &loads).into_iter().chain(search(names, &loads)));
        }
    }
    notes
}

/// Nothing if every load took the usual way.
fn ways_in(tests: &[Test]) -> Option<String> {
    let way = |via| match via {
        Via::Service => "a Service",
        Via::PodIp => "the pod's own address",
        Via::NodePort => "a NodePort",
        Via::HostPort => "a host port",
        Via::Ingress => "an Ingress (whose controller is in the latency, but not in the totals)",
    };
    let each =
        tests.iter().map(|test| format!("through {} in {}", way(test.traffic.via), test.name));
    (tests.iter().any(|test| test.traffic.via != Via::Service))
        .then(|| format!("The load came {}.", each.collect::<Vec<_>>().join("; ")))
}

fn verified((arm, test): (&str, &str), loads: &[&Figures]) -> Option<String> {
    let replies: Vec<&String> = loads.iter().filter_map(|f| f.record.verified.as_ref()).collect();
    let last = replies.last()?;
    let quote = if last.is_empty() { String::new() } else { format!(" The last reply: {last}") };
    let loads = counted(loads.len(), "load");
    Some(format!("verify passed after {} of {loads} of {arm} in {test}.{quote}", replies.len()))
}

fn search((arm, test): (&str, &str), loads: &[&Figures]) -> Option<String> {
    let ending = |figures: &&Figures| match capacity::limit(&figures.record.search)?.outcome {
        Outcome::Slow => Some("missed the p99"),
        Outcome::Errors => Some("had too many errors"),
        Outcome::FellBehind => Some("fell behind the rate"),
        Outcome::Held | Outcome::GeneratorLimit => None,
    };
    let endings = Vec::from_iter(loads.iter().filter_map(ending).collect::<BTreeSet<_>>());
    (!endings.is_empty())
        .then(|| format!("In {test}, above its capacity, {arm} {}.", endings.join(" or ")))
}
