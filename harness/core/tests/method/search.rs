//! The search for a capacity.

use meshcost_core::capacity::{self, Outcome, Step};
use meshcost_core::scenario::Shape;
use meshcost_core::simulation::scenario;

/// `outcome` is given each step's number and rate.
fn found(outcome: impl Fn(usize, f64) -> Outcome) -> Option<f64> {
    let scenario = scenario("tests: [capacity: {p99: 5ms}]").unwrap();
    let Shape::Capacity(search) = &scenario.tests[0].points[0].http.shape else { panic!() };
    let mut steps = Vec::new();
    while let Some(rate) = capacity::next_rate(search, &steps) {
        steps.push(Step {
            rate,
            p99_ms: None,
            errors_pct: 0.0,
            outcome: outcome(steps.len(), rate),
        });
        assert!(steps.len() < 30);
    }
    capacity::found(&steps)
}

#[test]
fn it_ends_within_three_percent_below_the_ceiling_despite_one_stall() {
    for ceiling in [101.0, 777.0, 12_345.0, 99_000.0] {
        let holds = |step, rate| step != 2 && rate <= ceiling;
        let rate =
            found(|step, rate| if holds(step, rate) { Outcome::Held } else { Outcome::Slow });
        assert!((ceiling / 1.03..=ceiling).contains(&rate.unwrap()), "{rate:?} for {ceiling}");
    }
}

#[test]
fn it_stays_within_its_rates() {
    assert_eq!(found(|_, _| Outcome::Held), Some(100_000.0));
    assert_eq!(found(|_, _| Outcome::Errors), None);
}
