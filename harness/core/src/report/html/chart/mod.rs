//! Figures. A [`Plot`] collects marks in the data's own units, and plotters draws it as an SVG
//! that stands on its own, with its title, legend and warnings.

mod axis;
mod drawing;
pub mod palette;

pub use self::axis::{Axis, extent};
pub use self::palette::Key;
use super::page::Figure;
use crate::report::layout::shortened;
use crate::stats::Interval;

pub type Xy = (f64, f64);

pub enum Mark {
    Band(Vec<(f64, Interval)>),
    /// Horizontal, from one place to the other.
    Bar(Xy, Xy),
    /// A line through data that do not count.
    Faint(Vec<Xy>),
    /// A thin line that guides the eye.
    Rule(Vec<Xy>),
    Line(Vec<Xy>),
    /// An interval, from one end to the other.
    Whisker(Xy, Xy),
    Point(Xy),
}

pub struct Plot {
    title: String,
    subject: String,
    warnings: Vec<String>,
    legend: Vec<(Key, String)>,
    marks: Vec<(Key, Mark)>,
    /// Written to the right of each row, where the vertical axis has rows.
    pub row_values: Vec<String>,
}

impl Mark {
    fn places(&self) -> Vec<Xy> {
        match self {
            Self::Band(steps) => {
                let upper = steps.iter().map(|(x, band)| (*x, band.high));
                upper.chain(steps.iter().rev().map(|(x, band)| (*x, band.low))).collect()
            }
            Self::Faint(path) | Self::Rule(path) | Self::Line(path) => path.clone(),
            Self::Bar(from, to) | Self::Whisker(from, to) => vec![*from, *to],
            Self::Point(at) => vec![*at],
        }
    }

    /// Higher layers are drawn over lower ones.
    fn layer(&self) -> u8 {
        match self {
            Self::Band(_) | Self::Bar(..) | Self::Faint(_) | Self::Rule(_) => 0,
            Self::Line(_) | Self::Whisker(..) => 1,
            Self::Point(_) => 2,
        }
    }
}

impl Plot {
    pub fn new(title: String, subject: String, warnings: Vec<String>) -> Self {
        let (legend, marks, row_values) = Default::default();
        Self { title, subject, warnings, legend, marks, row_values }
    }

    pub fn add(&mut self, key: Key, mark: Mark) {
        self.marks.push((key, mark));
    }

    /// Adds an entry to the legend.
    pub fn name(&mut self, key: Key, name: &str) {
        self.legend.push((key, shortened(name, 50)));
    }

    /// A named line with a symbol at each point; nothing if there are no points.
    pub fn curve(&mut self, key: Key, name: &str, points: Vec<Xy>) {
        if !points.is_empty() {
            self.marks.extend(points.iter().map(|at| (key, Mark::Point(*at))));
            self.add(key, Mark::Line(points));
            self.name(key, name);
        }
    }

    pub fn xs(&self) -> Vec<f64> {
        self.marks.iter().flat_map(|(_, mark)| mark.places()).map(|(x, _)| x).collect()
    }

    pub fn ys(&self) -> Vec<f64> {
        self.marks.iter().flat_map(|(_, mark)| mark.places()).map(|(_, y)| y).collect()
    }

    pub fn draw(&self, x: &Axis, y: &Axis) -> Figure {
        let by = x.title.split([',', ';']).next().unwrap_or_default();
        let name = [&self.title, by, &self.subject].into_iter().filter(|part| !part.is_empty());
        Figure { name: name.collect::<Vec<_>>().join("; "), svg: drawing::svg(self, x, y) }
    }
}
