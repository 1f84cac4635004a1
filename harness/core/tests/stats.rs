//! The statistics against SciPy 1.17, against their own laws, and against a known truth.

use meshcost_core::simulation::normal;
use meshcost_core::stats::{self, Interval};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

const A: [f64; 6] = [10.2, 9.7, 11.1, 10.5, 9.9, 10.8];
const B: [f64; 6] = [12.9, 12.1, 14.4, 12.8, 12.6, 13.9];
const C: [f64; 4] = [13.0, 16.5, 11.2, 15.1];

fn minus(b: &[f64], a: &[f64]) -> Vec<f64> {
    b.iter().zip(a).map(|(b, a)| b - a).collect()
}

#[track_caller]
fn assert_near(actual: f64, expected: f64) {
    assert!(
        (actual - expected).abs() < 1e-7 * expected.abs().max(1.0),
        "{actual} is not {expected}"
    );
}

#[track_caller]
fn assert_ends(actual: Option<Interval>, low: f64, high: f64) {
    assert_near(actual.unwrap().low, low);
    assert_near(actual.unwrap().high, high);
}

#[test]
fn moments_and_quantiles_match_scipy() {
    assert_near(stats::mean(&A).unwrap(), 10.366_666_667);
    assert_near(stats::covariance(&A, &B).unwrap(), 0.438_666_667);
    assert_near(stats::standard_error(&A).unwrap(), 0.218_581_284);
    assert_near(stats::t_quantile(0.975, 1.0), 12.706_204_736);
    assert_near(stats::t_quantile(0.975, 3.7), 2.867_520_707);
    assert_near(stats::t_quantile(0.8, 5.0), 0.919_543_780);
    assert_near(stats::t_quantile(0.995, 999.0), 2.580_759_637);
}

#[test]
fn intervals_match_scipy() {
    // ttest_rel(B, A) and ttest_ind(C, A, equal_var=False).
    assert_ends(stats::t_interval(&minus(&B, &A)), 2.342_202_759, 3.157_797_241);
    assert_ends(stats::welch_interval(&A, &C), -0.051_957_496, 7.218_624_162);
    // By root finding: where ttest_1samp(B - A - r * A, 0) has p = 0.05.
    assert_ends(stats::ratio_interval(&minus(&B, &A), &A), 0.233_979_068, 0.295_006_216);
    // Where the statistic of ttest_ind(C, (1 + r) * A) meets the quantile of the Welch test above.
    assert_ends(stats::unpaired_ratio_interval(&A, &C), -0.004_953_066, 0.707_570_613);
}

#[test]
fn power_and_trend_match_scipy() {
    assert_near(stats::detectable_difference(&minus(&B, &A)).unwrap(), 0.553_673_715);
    assert_near(stats::clear_trend(&[1.0, 2.1, 2.9, 4.2, 4.8, 6.1]).unwrap(), 0.997_142_857);
    // linregress gives p = 0.028.
    assert_eq!(stats::clear_trend(&[1.0, 2.9, 2.1, 4.8, 3.6, 5.2]), None);
}

#[test]
fn too_few_values_give_nothing() {
    assert_eq!(stats::mean(&[]), None);
    assert_eq!(stats::t_interval(&[1.0]), None);
    assert_eq!(stats::ratio_interval(&[1.0], &[1.0]), None);
    assert_eq!(stats::welch_interval(&A, &[1.0]), None);
    assert_eq!(stats::unpaired_ratio_interval(&[], &A), None);
    assert_eq!(stats::detectable_difference(&[1.0]), None);
    assert_eq!(stats::clear_trend(&[1.0, 2.0, 3.0]), None);
}

#[test]
fn constants_give_a_point_and_a_doubtful_denominator_no_ratio() {
    assert_ends(stats::welch_interval(&[2.0; 3], &[5.0; 4]), 3.0, 3.0);
    assert_ends(stats::unpaired_ratio_interval(&[2.0; 3], &[5.0; 4]), 1.5, 1.5);
    let one_sample = stats::t_interval(&A).unwrap();
    assert_ends(stats::welch_interval(&[0.0; 2], &A), one_sample.low, one_sample.high);
    assert_eq!(stats::ratio_interval(&A[..3], &[-1.0, 0.5, 1.0]), None);
    assert_eq!(stats::unpaired_ratio_interval(&[-1.0, 0.5, 1.0], &A), None);
}

#[test]
fn intervals_keep_their_laws() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    for _ in 0..300 {
        let (count, shift) = (random.random_range(3..12), random.random_range(-2.0..2.0));
        let mut sample = |count, centre: f64| -> Vec<f64> {
            (0..count).map(|_| centre + normal(&mut random)).collect()
        };
        let (a, b, c) = (sample(count, 30.0), sample(count, 30.0 + shift), sample(4, 30.0 + shift));
        let differences = minus(&b, &a);
        let paired = stats::t_interval(&differences).unwrap();
        let share = stats::ratio_interval(&differences, &a).unwrap();
        assert_eq!(paired.holds(0.0), share.holds(0.0));
        assert!(share.holds(stats::mean(&differences).unwrap() / stats::mean(&a).unwrap()));
        assert!(stats::detectable_difference(&differences).unwrap() > paired.half_width());

        let welch = stats::welch_interval(&a, &c).unwrap();
        let ratio = stats::unpaired_ratio_interval(&a, &c).unwrap();
        assert_eq!(welch.holds(0.0), ratio.holds(0.0));
        assert_ends(stats::welch_interval(&c, &a), -welch.high, -welch.low);
        let [a, c] = [a, c].map(|values| values.iter().map(|v| v * 1e3).collect::<Vec<_>>());
        assert_ends(stats::welch_interval(&a, &c), welch.low * 1e3, welch.high * 1e3);
        assert_ends(stats::unpaired_ratio_interval(&a, &c), ratio.low, ratio.high);
    }
}

/// In percent: paired t, Fieller, Welch and unpaired Fieller, where 10 truly becomes 13.
fn coverages(rounds: usize, skewed: bool) -> [f64; 4] {
    const RUNS: usize = 4000;
    const SIGMA: f64 = 0.25;
    let mut random = ChaCha8Rng::seed_from_u64(2);
    // Both have a mean of 0 and a deviation near 1. The log-normal's skewness is 0.78.
    let mut noise = || match normal(&mut random) {
        draw if skewed => ((SIGMA * draw - SIGMA * SIGMA / 2.0).exp() - 1.0) / SIGMA,
        draw => draw,
    };
    let mut run = || -> (Vec<f64>, Vec<f64>) {
        let round = |_| {
            let drift = 0.6 * noise();
            (10.0 + drift + 0.3 * noise(), 13.0 + drift + 0.5 * noise())
        };
        (0..rounds).map(round).unzip()
    };
    let mut covered = [0.0; 4];
    for _ in 0..RUNS {
        // The unpaired intervals take their sides from different runs, which share no drift.
        let ((a, b), (_, other)) = (run(), run());
        let differences = minus(&b, &a);
        let intervals = [
            (stats::t_interval(&differences), 3.0),
            (stats::ratio_interval(&differences, &a), 0.3),
            (stats::welch_interval(&a, &other), 3.0),
            (stats::unpaired_ratio_interval(&a, &other), 0.3),
        ];
        for (sum, (interval, truth)) in covered.iter_mut().zip(intervals) {
            *sum += f64::from(interval.is_some_and(|interval| interval.holds(truth)));
        }
    }
    covered.map(|sum| sum * 100.0 / RUNS as f64)
}

#[test]
#[expect(clippy::print_stdout, reason = "--nocapture shows the coverages")]
fn every_interval_covers_the_truth_about_95_times_in_100() {
    let cases = [3, 6, 12].into_iter().flat_map(|rounds| [(rounds, false), (rounds, true)]);
    let all: Vec<_> = cases.map(|(n, skewed)| (n, skewed, coverages(n, skewed))).collect();
    println!("{all:.1?}");
    assert!(all.iter().flat_map(|case| case.2).all(|share| (93.0..=97.0).contains(&share)));
}
