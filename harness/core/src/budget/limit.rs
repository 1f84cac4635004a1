//! The right-hand side of a budget.

use crate::metric::Metric;
use crate::quantity::{Bytes, Cpu, MIB, Span};

/// From here on, a number without a unit is more likely millicores than cores.
const MOST_BARE_CORES: f64 = 10.0;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Limit {
    /// In the metric's own unit, which for `errors` and `loss` is percentage points.
    Amount(f64),
    /// In percent of the baseline.
    Percent(f64),
}

fn number(text: &str) -> Option<f64> {
    let digits = text.trim().replace('_', "");
    digits.parse().ok().filter(|number: &f64| number.is_finite() && number.is_sign_positive())
}

impl Limit {
    /// `None` for what is unreadable, negative, in another metric's unit, or ambiguous.
    pub(super) fn parse(text: &str, metric: Metric) -> Option<Self> {
        let unit = metric.unit();
        if let Some(percent) = text.strip_suffix('%') {
            return number(percent).map(if unit == "%" { Self::Amount } else { Self::Percent });
        }
        let nanos = || Some(text.parse::<Span>().ok()?.0.as_nanos() as f64);
        let amount = match (unit, number(text)) {
            (_, Some(0.0)) => 0.0,
            ("%", _) | ("MiB", Some(_)) | ("mCPU", Some(MOST_BARE_CORES..)) => return None,
            // `5m` is far more often a slip for `5ms`, or CPU, than five minutes.
            ("ms" | "us", _) if text.ends_with('m') => return None,
            ("ms", _) => nanos()? / 1e6,
            ("us", _) => nanos()? / 1e3,
            ("mCPU", _) => text.parse::<Cpu>().ok()?.millicores,
            ("MiB", _) => text.parse::<Bytes>().ok()?.0 as f64 / MIB,
            _ => number(text.strip_suffix(unit).unwrap_or(text))?,
        };
        amount.is_finite().then_some(Self::Amount(amount))
    }

    pub fn is_relative(self) -> bool {
        matches!(self, Self::Percent(_))
    }

    pub fn size(self) -> f64 {
        let (Self::Amount(size) | Self::Percent(size)) = self;
        size
    }

    pub(super) fn amount_example(metric: Metric) -> &'static str {
        match metric.unit() {
            "ms" => "5ms",
            "us" => "500us",
            "mCPU" => "300m",
            "MiB" => "32Mi",
            "%" => "0.5%",
            "rps" => "50rps",
            "Mbit/s" => "100Mbit/s",
            _ => "10",
        }
    }

    pub(super) fn example(metric: Metric) -> String {
        let other = if metric.unit() == "%" { ", which means points" } else { " or 50%" };
        format!("{}{other}", Self::amount_example(metric))
    }
}
