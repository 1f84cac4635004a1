//! What the page says.

use meshcost_core::report::html;
use meshcost_core::simulation::Model;

use crate::cases::{self, budget, built_in, compared, page, small};

fn headings(page: &str) -> Vec<&str> {
    page.split("<h2>").skip(1).map(|rest| rest.split('<').next().unwrap().trim()).collect()
}

#[test]
fn the_same_run_gives_the_same_bytes() {
    assert_eq!(cases::hostile(), cases::hostile());
}

#[test]
fn the_verdict_comes_first_and_the_budget_right_under_it() {
    let run = small("");
    let page = html::render(&run, &compared(&run), Some(&budget("the limit")));
    let places = ["linkerd adds", "<dt>fail", "class=\"card\"", "<h2>"];
    assert!(places.map(|text| page.find(text).unwrap()).is_sorted());
    assert_eq!(
        headings(&page),
        [
            "Differences",
            "Latency by percentile",
            "CPU and memory",
            "Over time",
            "Each round",
            "Proof",
            "Caveats",
            "Environment"
        ]
    );
}

#[test]
fn known_costs_appear_in_the_tables() {
    let page = page(&built_in("calibrate", Model { noise: 0.0, ..Model::default() }));
    assert!(page.contains("burdened over reference</small></th><td>200.0</td><td>200.0</td>"));
    assert!(page.contains("Smallest overhead detected"));
    // Two apps of 2 MiB and two proxies of 4 MiB, on two nodes of 16 GiB.
    assert!(page.contains("<td>4.0</td><td>12.0</td><td>+8.0</td>"));
    assert!(page.contains("<td>0.037%</td>"));
}

#[test]
fn one_round_claims_no_interval() {
    let page = page(&small("rounds: 1"));
    assert!(!page.contains("95% interval"));
    assert!(page.contains("too few repeats for an interval"));
}

#[test]
fn sections_without_data_are_left_out() {
    assert_eq!(
        headings(&cases::summaries_only()),
        ["Differences", "Latency by percentile", "Each repeat", "Caveats", "Environment"]
    );
}

#[test]
fn hostile_names_make_no_markup() {
    let page = cases::hostile();
    assert_eq!(page.matches("<script").count(), 1);
    assert!(!page.contains("onload=\""));
    assert!(page.contains(&cases::CJK.repeat(9)));
}

#[test]
fn a_thousand_rounds_do_not_swell_the_page() {
    let [few, many] = [50, 1000].map(|rounds| page(&small(&format!("rounds: {rounds}"))));
    assert!(many.len() < 2 * few.len());
    assert!(many.contains("a point is the mean of 20") && many.contains("8 of 1,000 rounds"));
}
