//! The caveats of a run that was made from other tools' files.

use std::collections::BTreeSet;

use super::{Caveat, Flag};
use crate::figures::{Figures, PointFigures, mean_of};
use crate::metric::Metric;
use crate::record::Imported;
use crate::report::number::{counted, list, rounded};
use crate::scenario::{Arm, Shape};

pub(super) fn caveats(arms: &[Arm], point: &PointFigures) -> Vec<Caveat> {
    let mut caveats = Vec::new();
    for (index, (arm, repeats)) in arms.iter().zip(&point.arms).enumerate() {
        let own = [saturated(repeats), errors(repeats), incomplete(point, index)];
        let own = own.into_iter().flatten();
        caveats.extend(own.map(|caveat| Caveat { arm: Some(arm.name.clone()), ..caveat }));
    }
    let all: Vec<&Imported> = point.arms.iter().flat_map(|repeats| files(repeats)).collect();
    caveats.extend(mismatched("tools", &all, |file| Some(&file.tool)));
    caveats.extend(mismatched("loads", &all, |file| file.load.as_ref()));
    caveats.push(Caveat::new(
        Flag::Unpaired,
        "Files are not paired rounds, so whatever else changed between them passes for a difference.",
        "Give each arm three files or more, made in alternation.",
    ));
    caveats.push(Caveat::new(
        Flag::Unproven,
        "Nothing in the files shows whether a mesh was in the path.",
        "Check the proxies' own counters, or use `meshcost run`.",
    ));
    let mut seen = BTreeSet::new();
    let sentences = all.iter().flat_map(|file| &file.resolution).map(String::as_str);
    let sentences: Vec<&str> = sentences.filter(|sentence| seen.insert(*sentence)).collect();
    let remedy = "Distrust any finer difference.";
    caveats.push(Caveat::new(Flag::Resolution, sentences.join(" "), remedy));
    caveats.sort_by_key(|caveat| caveat.flag);
    caveats
}

fn files<'a>(repeats: &[Figures<'a>]) -> Vec<&'a Imported> {
    repeats.iter().filter_map(|figures| figures.record.imported.as_ref()).collect()
}

fn saturated(repeats: &[Figures]) -> Option<Caveat> {
    let least = repeats.iter().filter_map(Figures::sent_share).fold(1.0, f64::min);
    let finding = format!("Only {}% of the offered rate went out.", rounded(least * 100.0));
    let remedy = "Lower the rate, or use more connections.";
    (least < 0.99).then(|| Caveat::new(Flag::Saturated, finding, remedy))
}

fn errors(repeats: &[Figures]) -> Option<Caveat> {
    let share = mean_of(repeats, |figures| figures.get(Metric::Errors)).filter(|s| *s > 0.0)?;
    let mut failing = files(repeats);
    failing.retain(|file| file.metrics.get(&Metric::Errors).is_some_and(|share| *share > 0.0));
    let cause = failing.iter().find_map(|file| file.commonest_error.as_ref());
    let cause = cause.map(|cause| format!(", most often with: {cause}")).unwrap_or_default();
    let effect = if failing.iter().any(|file| file.latency_includes_failures) {
        "Throughput leaves them out, but latency may include them."
    } else {
        "Throughput and latency leave them out."
    };
    let share = if share < 0.001 { "Under 0.001".to_owned() } else { rounded(share) };
    let finding = format!("{share}% of the requests failed{cause}. {effect}");
    Some(Caveat::new(Flag::Errors, finding, "Find the cause, and measure again."))
}

fn incomplete(point: &PointFigures, arm: usize) -> Option<Caveat> {
    let Shape::Imported { repeats, .. } = &point.point.http.shape else { return None };
    let (found, imported) = (point.arms[arm].len(), *repeats.get(arm)?);
    let finding = format!("The folder has {found} of the {}.", counted(imported, "repeat"));
    (found < imported).then(|| Caveat::new(Flag::Incomplete, finding, "Import the files again."))
}

fn mismatched(
    what: &str,
    files: &[&Imported],
    aspect: impl Fn(&Imported) -> Option<&String>,
) -> Option<Caveat> {
    let mut seen = BTreeSet::new();
    let first_of_its_kind = |file: &&Imported| {
        let value = aspect(file)?;
        seen.insert(value.clone()).then(|| format!("{value} ({})", file.file))
    };
    let kinds: Vec<String> = files.iter().filter_map(first_of_its_kind).collect();
    let finding = format!("The files' {what} differ: {}.", list(&kinds));
    let remedy = "That alone can make a difference: run every arm with the same command.";
    (kinds.len() > 1).then(|| Caveat::new(Flag::Mismatched, finding, remedy))
}
