//! The HTML report: one file that works offline, in light and dark, on a phone and in print.
//!
//! The modules here build a [`page::Page`] of plain text and drawn figures; the template escapes
//! the text. Whatever a run has no data for is left out.

mod breakdown;
mod chart;
mod differences;
mod evidence;
mod opening;
mod page;
mod percentiles;
mod resources;
mod rounds;
mod sweep;
mod timeline;
mod view;

use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};

use self::page::{Fold, Page, Part, Section};
use self::view::PointView;
use super::phrases;
use crate::budget::Gate;
use crate::comparison::Comparison;
use crate::figures;
use crate::metric::Metric;
use crate::record::Run;

/// The page for `comparison`, which must have been made from `run`.
pub fn render(run: &Run, comparison: &Comparison, gate: Option<&Gate>) -> String {
    let figures = figures::of_run(run, comparison.all_slices);
    let views = PointView::all(run, comparison, &figures);
    let mut sections = measurements(&views);
    sections.extend(evidence::proof(comparison).map(Section::from));
    let page = Page {
        opening: opening::of(run, comparison, &views),
        budget: gate.map_or(&[], |gate| &gate.findings),
        notes: &comparison.notes,
        sections,
        caveats: evidence::caveats(comparison),
        environment: evidence::environment(run, comparison),
        palette: chart::palette::stylesheet(),
        style: include_str!("page.css"),
        script: include_str!("page.js"),
    };
    let mut templates = Environment::new();
    templates.set_undefined_behavior(UndefinedBehavior::Strict);
    // The name's ending turns auto-escaping on.
    let html = templates.render_named_str("page.html", include_str!("page.html"), Serde(&page));
    let is_control = |c: char| c.is_control() && c != '\n';
    html.expect("the template matches the page").replace(is_control, " ") + "\n"
}

/// A run of one point gets a section for each aspect; any other, a section for each test.
fn measurements(views: &[PointView]) -> Vec<Section> {
    if let [only] = views {
        return aspects(only).into_iter().map(Section::from).collect();
    }
    let section = |test: &[PointView]| match test {
        [only] => Section {
            title: only.point.name.clone(),
            lead: only.point.load.clone(),
            parts: aspects(only),
            folds: Vec::new(),
        },
        _ => Section {
            title: test[0].point.name.clone(),
            lead: String::new(),
            parts: sweep::parts(test)
                .into_iter()
                .chain(test.last().map(breakdown::ranking))
                .filter(Part::has_data)
                .collect(),
            folds: (test.iter())
                .map(|view| Fold { title: phrases::point(view.point), parts: aspects(view) })
                .collect(),
        },
    };
    let sections = views.chunk_by(|a, b| a.point.name == b.point.name).map(section);
    sections.filter(|section| !section.parts.is_empty()).collect()
}

fn aspects(view: &PointView) -> Vec<Part> {
    let mut parts = vec![
        breakdown::matrix(view),
        differences::part(view),
        breakdown::ranking(view),
        breakdown::parts(view),
        evidence::calibration(view),
    ];
    // The arms of a search end at different rates, so their curves do not compare.
    if !view.point.headline.contains(&Metric::Capacity) {
        parts.extend([percentiles::part(view), resources::part(view), timeline::part(view)]);
    }
    parts.push(rounds::part(view));
    parts.into_iter().filter(Part::has_data).collect()
}
