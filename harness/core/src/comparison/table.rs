//! The summary table's rows at one point: each arm's metrics, queries and parts, with their flags.

use std::collections::BTreeSet;

use strum::VariantArray;

use super::{RoundValues, Row, RowKey};
use crate::diagnosis::{Caveat, Flag};
use crate::figures::PointFigures;
use crate::metric::Metric;
use crate::scenario::Scenario;

pub(super) fn rows(
    figures: &PointFigures,
    scenario: &Scenario,
    against: usize,
    caveats: &[Caveat],
) -> Vec<Row> {
    let arms = &scenario.arms;
    // A lone arm has figures, but nothing to be compared with.
    let against = Some(against).filter(|_| arms.len() > 1);
    let baseline = against.map_or(&[][..], |against| &figures.arms[against]);
    let is_wanted = |metric: &&Metric| against.is_some() || !metric.is_of_proxies();
    let metrics = [figures.test.metrics(), queries(figures, scenario)].concat();
    let parts = figures.parts(&scenario.workload);
    let mut rows = Vec::new();
    for (index, arm) in arms.iter().enumerate().filter(|(index, _)| Some(*index) != against) {
        let key = RowKey {
            test: &figures.point.series,
            rate: figures.point.http.rate(),
            arm: &arm.name,
            against: against.map_or("", |against| &arms[against].name),
        };
        let caveats: Vec<_> = caveats.iter().filter(|caveat| caveat.concerns(key)).collect();
        let flagged = |row: Row| Row { flags: flags(&row, &caveats), ..row };
        let own = &figures.arms[index];
        if figures.point.http.is_imported() {
            let all = Metric::VARIANTS.iter().map(|m| Row::unpaired(key, *m, baseline, own));
            rows.extend(all.filter(|row| row.baseline.or(row.value).is_some()).map(flagged));
            continue;
        }
        // These would differ by little or nothing, for reasons that are not the mesh's cost.
        let is_compared = |metric: Metric| {
            let hides = |c: &&Caveat| {
                c.flag == Flag::BypassesMesh
                    || (c.flag == Flag::FirstLeg && c.metric == Some(metric))
            };
            !caveats.iter().any(hides)
        };
        let row = |key, metric, figure: &dyn Fn(usize, usize) -> Option<f64>| {
            let values = |round: usize| RoundValues {
                round: own[round].trial.round + 1,
                baseline: against.and_then(|against| figure(against, round)),
                value: figure(index, round),
            };
            flagged(Row::of_rounds(
                key,
                metric,
                (0..own.len()).map(values).collect(),
                is_compared(metric),
            ))
        };
        for metric in metrics.iter().filter(is_wanted) {
            rows.push(row(key, *metric, &|arm, round| figures.arms[arm][round].get(*metric)));
        }
        for part in parts
            .iter()
            .filter(|part| [Some(index), against].iter().flatten().any(|arm| part.is_in(*arm)))
        {
            for metric in part.metrics.iter().filter(is_wanted) {
                let row =
                    row(key, *metric, &|arm, round| part.arms[arm][round].get(metric).copied());
                let test = format!("{}/{}", key.test, part.part);
                rows.push(Row { test, part: Some(part.part.clone()), ..row });
            }
        }
    }
    rows
}

/// Every series that any arm has. A query without any keeps one empty row, which its flags explain.
fn queries(figures: &PointFigures, scenario: &Scenario) -> Vec<Metric> {
    let Some(prometheus) = &scenario.prometheus else { return Vec::new() };
    let all = figures.arms.iter().flatten().flat_map(|trial| trial.metrics.keys().copied());
    let mut series: BTreeSet<Metric> = all.filter(|m| m.query_name().is_some()).collect();
    for query in prometheus.queries.keys().map(|name| Metric::query(name)) {
        if !series.iter().any(|own| own.falls_under(query)) {
            series.insert(query);
        }
    }
    series.into_iter().collect()
}

fn flags(row: &Row, caveats: &[&Caveat]) -> Vec<Flag> {
    let lacks = |r: &RoundValues| r.value.is_none() || (r.baseline.is_none() && !row.is_lone());
    // What kept one series of a query away says nothing about those that came.
    let fits = |metric: Metric| {
        row.metric.falls_under(metric)
            && (metric.query_name().is_none() || row.per_round.iter().any(lacks))
    };
    let own = caveats.iter().filter(|caveat| caveat.metric.is_none_or(fits));
    own.map(|caveat| caveat.flag).collect::<BTreeSet<_>>().into_iter().collect()
}
