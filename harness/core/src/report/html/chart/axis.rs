//! Axes: a range, a scale and labelled ticks. Those made from values are none without any.

use std::ops::Range;

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};

use super::{Xy, shortened};
use crate::report::number::fixed;
use crate::stats::Interval;

/// Values that span more than this factor get a logarithmic scale.
const WIDEST_LINEAR: f64 = 40.0;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Scale {
    #[default]
    Linear,
    Logarithmic,
    /// Named rows, from the top down.
    Rows,
    /// Stretches side by side, with grid lines between their ticks and not on them.
    Panels,
}

#[derive(Clone, Default)]
pub struct Axis {
    pub scale: Scale,
    pub title: String,
    pub ticks: Vec<(f64, String)>,
    start: f64,
    end: f64,
}

pub fn extent(values: impl IntoIterator<Item = f64>) -> Option<Interval> {
    let finite = values.into_iter().filter(|value| value.is_finite());
    let single = finite.map(|value| Interval::around(value, 0.0));
    single.reduce(|a, b| Interval { low: a.low.min(b.low), high: a.high.max(b.high) })
}

/// 1, 2 or 5 times a power of ten, such that about five steps cover `span`.
fn round_step(span: f64) -> f64 {
    let power = 10_f64.powf((span / 5.0).log10().floor());
    let steps = [1.0, 2.0, 5.0].map(|digit| digit * power);
    steps.into_iter().find(|step| span / step <= 5.5).unwrap_or(power * 10.0)
}

/// The ticks at `first` to `last` times `step`.
fn multiples(first: f64, last: f64, step: f64) -> impl Iterator<Item = (f64, String)> {
    let counts = (0..20).map(move |index| first + f64::from(index));
    counts.take_while(move |count| *count <= last).map(move |count| tick(count * step, step))
}

fn tick(value: f64, step: f64) -> (f64, String) {
    let decimals = (0..9_u8).find(|places| step * 10_f64.powi((*places).into()) > 0.999);
    (value, fixed(value, decimals.unwrap_or(9).into()))
}

impl Axis {
    /// Always holds zero, so that no difference looks larger than it is.
    pub fn linear(values: Vec<f64>) -> Option<Self> {
        let Interval { low, high } = extent(values)?;
        let (low, high) = (low.min(0.0), high.max(0.0));
        let high = if high - low < 1e-9 { 1.0 } else { high };
        let step = round_step(high - low);
        let margin = (high - low) * 0.04;
        let (start, end) = (if low < 0.0 { low - margin } else { 0.0 }, high + margin);
        let ticks = multiples((start / step).ceil(), (end / step).ceil(), step);
        let ticks: Vec<_> = ticks.filter(|(at, _)| *at < end + step * 0.6).collect();
        Some(Self { start, end: end.max(ticks.last()?.0), ticks, ..Self::default() })
    }

    /// Linear, unless the largest values would flatten the others.
    pub fn fitting(values: Vec<f64>) -> Option<Self> {
        let Interval { low, high } = extent(values.iter().copied())?;
        if low <= 0.0 || high / low <= WIDEST_LINEAR {
            return Self::linear(values);
        }
        let powers = multiples(low.log10().floor(), high.log10().ceil(), 1.0);
        let powers = powers.map(|(exponent, _)| 10_f64.powf(exponent));
        let ticks: Vec<_> = powers.map(|power| tick(power, power)).collect();
        let (start, end) = (ticks.first()?.0, ticks.last()?.0);
        Some(Self { scale: Scale::Logarithmic, start, end, ticks, ..Self::default() })
    }

    /// For things that are numbered from 1.
    pub fn counting(numbers: impl IntoIterator<Item = f64>) -> Option<Self> {
        let last = extent(numbers)?.high;
        let step = if last <= 12.0 { 1.0 } else { round_step(last) };
        let ticks = multiples(1.0, last / step, step).collect();
        let margin = (last * 0.02).max(0.5);
        Some(Self { start: 1.0 - margin, end: last + margin, ticks, ..Self::default() })
    }

    /// With the given ticks, in ascending order, less those that would be out of range or crowded.
    pub fn marked(
        values: Vec<f64>,
        ticks: impl IntoIterator<Item = (f64, String)>,
        logarithmic: bool,
    ) -> Option<Self> {
        let Interval { low, high } = extent(values)?;
        let (scale, start, end) = if logarithmic {
            let margin = (high / low).powf(0.04);
            (Scale::Logarithmic, low / margin, high * margin)
        } else {
            (Scale::Linear, 0.0, (high * 1.04).max(f64::MIN_POSITIVE))
        };
        let mut axis = Self { scale, start, end, ..Self::default() };
        let mut taken = f64::NEG_INFINITY;
        for (value, label) in ticks {
            let (at, half_width) = (axis.share(value), (label.len() + 1) as f64 * 0.0105);
            if at <= 1.0 && at - half_width >= taken {
                taken = at + half_width;
                axis.ticks.push((value, label));
            }
        }
        Some(axis)
    }

    pub fn rows<'a>(names: impl Iterator<Item = &'a str>) -> Option<Self> {
        let ticks: Vec<_> =
            names.enumerate().map(|(row, name)| (row as f64, shortened(name, 17))).collect();
        let start = ticks.last()?.0 + 0.5;
        Some(Self { scale: Scale::Rows, start, end: -0.5, ticks, ..Self::default() })
    }

    pub fn panels(count: usize, ticks: impl Iterator<Item = (f64, String)>) -> Self {
        Self { scale: Scale::Panels, end: count as f64, ticks: ticks.collect(), ..Self::default() }
    }

    pub fn titled(self, title: String) -> Self {
        Self { title, ..self }
    }

    /// A level line from one end of this axis to the other.
    pub fn across(&self, level: f64) -> Vec<Xy> {
        vec![(self.start, level), (self.end, level)]
    }

    /// How far along the axis a value lies, from 0 to 1.
    fn share(&self, value: f64) -> f64 {
        match self.scale {
            Scale::Logarithmic => (value / self.start).ln() / (self.end / self.start).ln(),
            _ => (value - self.start) / (self.end - self.start),
        }
    }
}

impl Ranged for Axis {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    #[expect(clippy::cast_possible_truncation, reason = "it lies within the figure")]
    fn map(&self, value: &f64, (from, to): (i32, i32)) -> i32 {
        from + (self.share(*value).clamp(0.0, 1.0) * f64::from(to - from)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        let labelled = self.ticks.iter().filter(|_| !hint.weight().allow_light_points());
        labelled.map(|(value, _)| *value).collect()
    }

    fn range(&self) -> Range<f64> {
        self.start..self.end
    }
}

impl ValueFormatter<f64> for Axis {
    fn format_ext(&self, value: &f64) -> String {
        let tick = self.ticks.iter().find(|(at, _)| at.total_cmp(value).is_eq());
        tick.map(|(_, label)| label.clone()).unwrap_or_default()
    }
}
