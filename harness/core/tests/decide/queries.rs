//! Prometheus's answers as metrics.

use meshcost_core::budget::Outcome;
use meshcost_core::compare::Growth;
use meshcost_core::comparison::Options;
use meshcost_core::diagnosis::Flag;
use meshcost_core::report::Format;

use crate::{assert_near, assert_says, budgets, compared, gate, outcome, row, runs};

#[test]
fn each_way_of_giving_no_number_has_its_own_flag_on_its_own_rows() {
    let run = runs::queries();
    for (name, flag) in [
        ("query_empty", Flag::QueryEmpty),
        ("query_nan", Flag::QueryNan),
        ("query_many", Flag::QueryMany),
        ("query_error", Flag::QueryError),
    ] {
        let row = row(&run, "t", name);
        assert_eq!((row.value, row.delta, row.flags), (None, None, vec![flag]));
        assert_eq!(outcome(&run, &format!("{name}=1000")), Outcome::Inconclusive);
    }
    assert_eq!(row(&run, "t", "latency_p50").flags, []);
}

#[test]
fn a_series_that_one_arm_lacks_is_not_a_zero() {
    let run = runs::queries();
    let whole = row(&run, "t", "query_drops/policy");
    assert_near(whole.delta, 5.0);
    assert_eq!(whole.flags, []);
    let lacking = row(&run, "t", &format!("query_drops/{}", runs::HOSTILE));
    assert_eq!((lacking.baseline, lacking.flags), (None, vec![Flag::QueryEmpty]));
    assert_eq!(outcome(&run, "query_drops/policy=6"), Outcome::Pass);
    let findings = gate(&run, &["query_drops=4"]).unwrap().findings;
    assert_eq!(
        findings.iter().map(|f| f.outcome).collect::<Vec<_>>(),
        [Outcome::Fail, Outcome::Inconclusive]
    );
}

#[test]
fn a_small_answer_is_not_rounded_to_zero() {
    assert_says(&runs::queries(), &[Format::Table, Format::Csv, Format::Html], "0.00000003");
    // Its width is not taken from the names of the other metrics.
    assert_says(&runs::queries(), &[Format::Table], "Memory, idle proxies");
}

#[test]
fn a_query_that_never_answers_keeps_a_row_and_an_unknown_one_is_refused() {
    let mut run = runs::queries();
    runs::records(&mut run).for_each(|(.., record)| record.answers.clear());
    let rows = compared(&run).comparisons;
    assert_eq!(rows.iter().filter(|row| row.flags == [Flag::QueryEmpty]).count(), 6);
    assert!(budgets(&["query_tiny=1"])[0].check(&run.header.scenario, None).is_ok());
    assert!(budgets(&["query_huge=1"])[0].check(&run.header.scenario, None).is_err());
}

#[test]
fn a_query_that_was_rewritten_is_not_compared() {
    let (old, mut new) = (runs::queries(), runs::queries());
    let queries = &mut new.header.scenario.prometheus.as_mut().unwrap().queries;
    queries.get_mut("tiny").unwrap().query = "b".into();
    let rows = Growth::new(&old, &new, &Options::default()).unwrap().comparison.comparisons;
    let has = |name| rows.iter().any(|row| row.metric.query_name() == Some(name));
    assert!(has("drops") && !has("tiny"));
}
