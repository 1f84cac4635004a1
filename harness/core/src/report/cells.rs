//! A row's figures as text, to one precision, for any format that people read.

use super::number::{decimals, fixed, signed};
use crate::comparison::{Change, Row};

/// A missing figure is an empty string. An unclear difference starts with `~`.
pub struct Cells {
    pub baseline: String,
    pub value: String,
    pub delta: String,
    pub interval: String,
    pub percent: String,
    /// The difference and half its interval: `+0.600 ±0.020`.
    pub delta_with_error: String,
}

impl Cells {
    pub fn of(row: &Row) -> Self {
        let level = row.baseline.unwrap_or(0.0).max(row.value.unwrap_or(0.0));
        // A small difference between large values needs more decimals than they do.
        let spread = row.interval().map_or(0.0, |i| i.low.abs().max(i.high.abs()));
        let finer = if spread > 0.0 { decimals(spread).saturating_sub(1) } else { 0 };
        let places = decimals(level).max(finer);
        let level = |value: Option<f64>| value.map(|v| fixed(v, places)).unwrap_or_default();
        let constant = row.interval().is_some() && spread == 0.0;
        let delta = match row.delta {
            Some(_) if constant => "0".to_owned(),
            Some(delta) if row.change == Change::Unclear => format!("~ {}", signed(delta, places)),
            Some(delta) => signed(delta, places),
            None => String::new(),
        };
        let interval = row.interval().filter(|_| !constant);
        let percent = row.delta_pct.filter(|_| row.change != Change::Unclear);
        Self {
            baseline: level(row.baseline),
            value: level(row.value),
            interval: interval
                .map(|i| format!("{} to {}", signed(i.low, places), signed(i.high, places)))
                .unwrap_or_default(),
            percent: percent
                .map(|p| signed(p, usize::from(p.abs() < 10.0)) + "%")
                .unwrap_or_default(),
            delta_with_error: match interval {
                Some(interval) => format!("{delta} ±{}", fixed(interval.half_width(), places)),
                None => delta.clone(),
            },
            delta,
        }
    }
}
