//! Why a Prometheus query gave one arm no number.

use std::collections::BTreeMap;

use super::{Caveat, Flag};
use crate::figures::Figures;
use crate::metric::Metric;
use crate::query::Answer;
use crate::report::number::counted;
use crate::scenario::Scenario;

/// `arms` has every arm's rounds, since a series that only others have is missing in this one.
pub(super) fn all(scenario: &Scenario, arms: &[Vec<Figures>], arm: usize) -> Vec<Caveat> {
    let mut caveats = Vec::new();
    for name in scenario.prometheus.iter().flat_map(|prometheus| prometheus.queries.keys()) {
        let answers = arms.iter().flatten().filter_map(|figures| figures.record.answers.get(name));
        let mut series: Vec<&str> = answers.flat_map(Answer::numbers).map(|(own, _)| own).collect();
        series.sort_unstable();
        series.dedup();
        let mut faults: BTreeMap<Flag, Vec<Fault>> = BTreeMap::new();
        for figures in &arms[arm] {
            for (flag, fault) in faults_of(figures.record.answers.get(name), &series) {
                faults.entry(flag).or_default().push(fault);
            }
        }
        for (flag, same) in faults {
            let ((what, remedy), rounds) = (&same[0], counted(arms[arm].len(), "round"));
            let finding = format!("In {} of {rounds} the query {name} {what}.", same.len());
            let metric = Some(Metric::query(name));
            caveats.push(Caveat { metric, ..Caveat::new(flag, finding, *remedy) });
        }
    }
    caveats
}

/// What the query did, and the remedy.
type Fault = (String, &'static str);

fn faults_of(answer: Option<&Answer>, all_series: &[&str]) -> Vec<(Flag, Fault)> {
    let empty = |what: String| {
        let remedy = "That is not a zero. Check its labels, and that the test spans two scrapes.";
        (Flag::QueryEmpty, (what, remedy))
    };
    match answer {
        None | Some(Answer::Empty) => vec![empty("matched no series".into())],
        Some(Answer::Many(count)) => {
            let remedy = "Sum them, or name the labels that tell up to 100 apart under `by`.";
            vec![(Flag::QueryMany, (format!("gave {count} series"), remedy))]
        }
        Some(Answer::Error(cause)) => {
            let what = format!("failed: {}", cause.trim_end_matches('.'));
            vec![(Flag::QueryError, (what, "Try it in Prometheus itself."))]
        }
        Some(Answer::Series(own)) => {
            let lacking = all_series.iter().find(|series| !own.contains_key(**series));
            let lacking = lacking.map(|series| empty(format!("lacked a series, such as {series}")));
            let nan = own.values().any(Option::is_none).then(|| {
                (Flag::QueryNan, ("gave NaN or infinity".into(), "Look for a division by zero."))
            });
            lacking.into_iter().chain(nan).collect()
        }
    }
}
