//! A row's figures as text, to one precision, for any format that people read.

use super::number::{decimals, fixed, signed};
use crate::comparison::{Change, Row};
use crate::diagnosis::Flag;

/// A missing figure is an empty string. An unclear difference starts with `~`.
pub struct Cells {
    pub baseline: String,
    pub value: String,
    pub delta: String,
    /// Of the difference; for a lone arm, of its value.
    pub interval: String,
    pub percent: String,
    /// The difference, or a lone arm's value, and half its interval: `+0.600 ±0.020`.
    pub brief: String,
}

impl Cells {
    pub fn of(row: &Row) -> Self {
        let level = row.baseline.unwrap_or(0.0).abs().max(row.value.unwrap_or(0.0).abs());
        // A small difference between large values needs more decimals than they do.
        let spread = row.interval().map_or(0.0, |i| i.low.abs().max(i.high.abs()));
        let finer = if spread > 0.0 { decimals(spread).saturating_sub(1) } else { 0 };
        let mut places = decimals(level).max(finer);
        if row.metric.query_name().is_some() && level > 0.0 {
            // A query has no unit that was chosen to suit it.
            let scaled = std::iter::successors(Some(level), |level| Some(level * 10.0));
            places = places.max(scaled.take(12).take_while(|level| *level < 99.95).count());
        }
        let level = |value: Option<f64>| value.map(|v| fixed(v, places)).unwrap_or_default();
        let constant = row.interval().is_some() && spread == 0.0;
        let delta = match row.delta {
            Some(_) if constant => "0".to_owned(),
            Some(delta) if row.change == Change::Unclear => format!("~ {}", signed(delta, places)),
            Some(delta) => signed(delta, places),
            None if row.flags.contains(&Flag::BypassesMesh) && !row.metric.is_level() => {
                "bypassed".to_owned()
            }
            None => String::new(),
        };
        let (centre, interval, number): (_, _, fn(f64, usize) -> String) = if row.is_lone() {
            (row.value, row.value_interval().filter(|own| own.half_width() > 0.0), fixed)
        } else {
            (row.delta, row.interval().filter(|_| !constant), signed)
        };
        let error = centre.zip(interval).map(|(centre, i)| (i.high - centre).max(centre - i.low));
        let error = error.map(|error| format!(" ±{}", fixed(error, places))).unwrap_or_default();
        let percent = row.delta_pct.filter(|_| row.change != Change::Unclear);
        Self {
            baseline: level(row.baseline),
            value: level(row.value),
            interval: interval
                .map(|i| format!("{} to {}", number(i.low, places), number(i.high, places)))
                .unwrap_or_default(),
            percent: percent
                .map(|p| signed(p, usize::from(p.abs() < 10.0)) + "%")
                .unwrap_or_default(),
            brief: if row.is_lone() { level(row.value) } else { delta.clone() } + &error,
            delta,
        }
    }
}
