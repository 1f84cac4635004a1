//! 95% intervals from one number per round.
//!
//! They assume that rounds are independent and roughly normal. There is no bootstrap: at five
//! rounds it covers only about 84%.

use schemars::JsonSchema;
use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

impl Interval {
    pub fn around(centre: f64, half_width: f64) -> Self {
        Self { low: centre - half_width, high: centre + half_width }
    }

    pub fn holds(self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
    }

    pub fn half_width(self) -> f64 {
        (self.high - self.low) / 2.0
    }
}

pub fn t_quantile(probability: f64, degrees_of_freedom: f64) -> f64 {
    let t = StudentsT::new(0.0, 1.0, degrees_of_freedom).expect("degrees of freedom are positive");
    t.inverse_cdf(probability)
}

pub fn mean(values: &[f64]) -> Option<f64> {
    (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
}

/// The sample covariance; `None` below two values.
pub fn covariance(a: &[f64], b: &[f64]) -> Option<f64> {
    let (mean_a, mean_b) = (mean(a)?, mean(b)?);
    let products = a.iter().zip(b).map(|(a, b)| (a - mean_a) * (b - mean_b));
    (a.len() > 1).then(|| products.sum::<f64>() / (a.len() - 1) as f64)
}

pub fn standard_error(values: &[f64]) -> Option<f64> {
    Some((covariance(values, values)? / values.len() as f64).sqrt())
}

/// Student's interval for the mean.
pub fn t_interval(values: &[f64]) -> Option<Interval> {
    let error = standard_error(values)?;
    Some(Interval::around(mean(values)?, t_quantile(0.975, values.len() as f64 - 1.0) * error))
}

/// Fieller's interval for `mean(numerators) / mean(denominators)`, from paired values.
///
/// It holds zero exactly when the numerators' [`t_interval`] does. `None` if the denominators'
/// own interval holds zero, since the ratio is then unbounded.
pub fn ratio_interval(numerators: &[f64], denominators: &[f64]) -> Option<Interval> {
    let spread = covariance(denominators, denominators)?;
    let count = numerators.len() as f64;
    let scale = t_quantile(0.975, count - 1.0).powi(2) / count;
    let (top, bottom) = (mean(numerators)?, mean(denominators)?);
    let square = bottom * bottom - scale * spread;
    let linear = top * bottom - scale * covariance(numerators, denominators)?;
    let constant = top * top - scale * covariance(numerators, numerators)?;
    let root = (linear * linear - square * constant).max(0.0).sqrt();
    (square > 0.0).then(|| Interval::around(linear / square, root / square))
}

/// What `a` and `b` each add to the square of half of Welch's interval.
fn welch_parts(a: &[f64], b: &[f64]) -> Option<(f64, f64)> {
    let (of_a, of_b) = (standard_error(a)?.powi(2), standard_error(b)?.powi(2));
    let share = of_a / (of_a + of_b);
    if !share.is_finite() {
        return (of_a + of_b == 0.0).then_some((0.0, 0.0));
    }
    let part = |share: f64, values: &[f64]| share * share / (values.len() - 1) as f64;
    let scale = t_quantile(0.975, 1.0 / (part(share, a) + part(1.0 - share, b))).powi(2);
    Some((scale * of_a, scale * of_b))
}

/// Welch's interval for `mean(b) - mean(a)`, from independent samples of two or more values.
pub fn welch_interval(a: &[f64], b: &[f64]) -> Option<Interval> {
    let (of_a, of_b) = welch_parts(a, b)?;
    Some(Interval::around(mean(b)? - mean(a)?, (of_a + of_b).sqrt()))
}

/// Fieller's interval for `mean(b) / mean(a) - 1`, from independent samples.
///
/// It takes Welch's degrees of freedom, so it holds zero exactly when [`welch_interval`] does.
/// `None` if `mean(a)` cannot be told from zero, since the ratio is then unbounded.
pub fn unpaired_ratio_interval(a: &[f64], b: &[f64]) -> Option<Interval> {
    let (of_a, of_b) = welch_parts(a, b)?;
    let (bottom, top) = (mean(a)?, mean(b)?);
    let square = bottom * bottom - of_a;
    let root = (top * top * of_a + square * of_b).sqrt();
    (square > 0.0).then(|| Interval::around(top * bottom / square - 1.0, root / square))
}

/// The smallest true difference that as many rounds, as noisy as these, detect four times in five.
pub fn detectable_difference(differences: &[f64]) -> Option<f64> {
    let error = standard_error(differences)?;
    let freedom = differences.len() as f64 - 1.0;
    Some((t_quantile(0.975, freedom) + t_quantile(0.8, freedom)) * error)
}

/// The least-squares change per step, if it differs from zero at the 1% level.
pub fn clear_trend(values: &[f64]) -> Option<f64> {
    if values.len() < 4 {
        return None;
    }
    let steps: Vec<f64> = (0..values.len()).map(|step| step as f64).collect();
    let spread = covariance(&steps, &steps)?;
    let slope = covariance(&steps, values)? / spread;
    let freedom = values.len() as f64 - 2.0;
    let unexplained = (covariance(values, values)? / spread - slope * slope).max(0.0);
    (slope.abs() > t_quantile(0.995, freedom) * (unexplained / freedom).sqrt()).then_some(slope)
}
