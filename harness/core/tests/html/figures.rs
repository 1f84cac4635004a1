//! What the figures show, read back from their SVG.

use meshcost_core::record::Phase;
use meshcost_core::simulation::Model;
use roxmltree::{Document, Node};

use crate::cases::{built_in, page, simulated, small};

fn figures(page: &str) -> Vec<Document<'_>> {
    let svg = |start: usize| &page[start..start + page[start..].find("</svg>").unwrap() + 6];
    page.match_indices("<svg ").map(|(start, _)| Document::parse(svg(start)).unwrap()).collect()
}

fn elements<'a>(figure: &'a Document, tag: &str) -> Vec<Node<'a, 'a>> {
    figure.descendants().filter(|node| node.has_tag_name(tag)).collect()
}

/// The title comes first, and the subject second.
fn words<'a>(figure: &'a Document) -> Vec<&'a str> {
    elements(figure, "text").iter().map(|text| text.text().unwrap().trim()).collect()
}

fn titled<'a>(page: &'a str, title: &str) -> Document<'a> {
    figures(page).into_iter().find(|figure| words(figure)[0] == title).unwrap()
}

fn number(node: Node, attribute: &str) -> f64 {
    node.attribute(attribute).unwrap().parse().unwrap()
}

/// Reads a place off an axis whose labels include 0 and `tick`, as a person would.
fn read_off(figure: &Document, direction: &str, tick: &str, place: f64) -> f64 {
    let labels = elements(figure, "text");
    let anchor = if direction == "x" { "middle" } else { "end" };
    let at = |wanted: f64| {
        let is_it = |label: &&Node| {
            label.attribute("text-anchor") == Some(anchor)
                && label.text().unwrap().trim().parse() == Ok(wanted)
        };
        number(*labels.iter().find(is_it).unwrap(), direction)
    };
    let tick: f64 = tick.parse().unwrap();
    (place - at(0.0)) / (at(tick) - at(0.0)) * tick
}

/// The symbols of the first mesh, less the one in the legend if there is a legend.
fn discs<'a>(figure: &'a Document, legend: usize) -> Vec<Node<'a, 'a>> {
    let filled = |circle: &Node| circle.attribute("fill") == Some("#006CB8");
    elements(figure, "circle").into_iter().filter(filled).skip(legend).collect()
}

#[test]
fn marks_stand_where_the_known_answers_are() {
    let page = page(&built_in("quick", Model { noise: 0.0, ..Model::default() }));
    let forest = titled(&page, "Added CPU (mCPU): linkerd");
    let proxies = read_off(&forest, "x", "400", number(discs(&forest, 0)[1], "cx"));
    assert!((proxies - 502.0).abs() < 2.0, "{proxies}");

    let curve = titled(&page, "Latency (ms)");
    let median = read_off(&curve, "y", "2", number(discs(&curve, 1)[0], "cy"));
    assert!((median - 1.0).abs() < 0.02, "{median}");

    assert!(words(&titled(&page, "CPU (mCPU)")).contains(&"160 + 502"));
    assert_eq!(discs(&titled(&page, "CPU, total (mCPU)"), 1).len(), 6);
}

#[test]
fn a_sweep_is_drawn_over_each_thing_that_it_varies() {
    let page = page(&built_in("sweep", Model::default()));
    let figures = figures(&page);
    let curves = figures.iter().map(words).filter(|words| words[0] == "CPU, total (mCPU)");
    let curves: Vec<_> = curves.collect();
    let has = |wanted: &[&str]| curves.iter().any(|all| wanted.iter().all(|w| all.contains(w)));
    assert!(has(&["requests/s", "250", "1,000"]));
    assert!(has(&["connections, log scale", "4", "32", "256"]));
    assert!(has(&["payload, log scale", "1Ki", "16Ki", "256Ki"]));
}

#[test]
fn a_sweep_of_two_things_gets_a_curve_for_each_value_of_the_shorter() {
    let http = "{rate: [50, 100, 200], payload: [0, 1Ki], warmup: 0s, duration: 1s}";
    let text = format!("rounds: 2\ntests: [{{name: a/b=1, http: {http}}}]");
    let page = page(&simulated(Model::default(), &text));
    let figures = figures(&page);
    let added = figures.iter().filter(|f| words(f)[0] == "CPU, total (mCPU), over baseline");
    let curves: Vec<_> = added.map(|figure| (words(figure)[1], discs(figure, 1).len())).collect();
    assert_eq!(curves, [("a/b=1, 0 payload", 3), ("a/b=1, 1Ki payload", 3)]);
}

#[test]
fn slices_with_stolen_time_are_marked() {
    let mut run = small("rounds: 2");
    let is_marked = |page: &str| words(&titled(page, "Throughput (rps)")).contains(&"stolen time");
    assert!(!is_marked(&page(&run)));
    let mut slices = run.trials[0].points[0].slices.iter_mut();
    slices.find(|s| s.phase == Phase::Measured).unwrap().usage.machines[0].steal_us = 500_000;
    assert!(is_marked(&page(&run)));
}

#[test]
fn the_bundled_sidecar_is_named_in_every_figure_whatever_its_arm_is_called() {
    let disguised = page(&small("meshes: [{name: linkerd, profile: reference}]"));
    assert!(disguised.contains("Not a real mesh."));
    let figures = figures(&disguised);
    assert!(figures.len() > 10);
    for figure in &figures {
        assert!(words(figure).contains(&"Not a real mesh, but meshcost's sidecar: linkerd"));
    }
    assert!(!page(&small("")).contains("real mesh"));
}
