//! One proxy's cost against the rate of its pod, in one round.

/// Rates in ascending order from zero, each with its cost. There are at least two.
pub struct Curve(Vec<(f64, f64)>);

impl Curve {
    pub fn new(idle: f64, loaded: Vec<(f64, f64)>) -> Option<Self> {
        (!loaded.is_empty()).then(|| Self([vec![(0.0, idle)], loaded].concat()))
    }

    /// Joins neighbouring points with straight lines, since no one line fits them all. Beyond
    /// the last it keeps the last slope, but never falls.
    pub fn at(&self, rate: f64) -> f64 {
        let next = self.0.partition_point(|(known, _)| *known < rate).clamp(1, self.0.len() - 1);
        let ((low_rate, low), (high_rate, high)) = (self.0[next - 1], self.0[next]);
        let slope = (high - low) / (high_rate - low_rate);
        high + (rate - high_rate) * if rate > high_rate { slope.max(0.0) } else { slope }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passes_through_its_points_and_keeps_the_last_slope() {
        let curve = Curve::new(2.0, vec![(8.0, 18.0), (16.0, 26.0)]).unwrap();
        let costs = [0.0, 4.0, 8.0, 12.0, 16.0, 32.0].map(|rate| curve.at(rate));
        assert_eq!(costs.to_vec(), [2.0, 10.0, 18.0, 22.0, 26.0, 42.0]);
    }

    #[test]
    fn noise_does_not_make_more_load_cheaper() {
        let curve = Curve::new(4.0, vec![(8.0, 5.0), (16.0, 4.5)]).unwrap();
        assert!((curve.at(1e6) - 4.5).abs() < 1e-12);
    }
}
