//! What the template is given. Every string but the assets and a figure's SVG is unescaped text.

use serde::Serialize;
use textwrap::core::display_width;

use super::breakdown::HeatMap;
use super::opening::Opening;
use crate::budget::Finding;

#[derive(Serialize)]
pub struct Page<'a> {
    pub opening: Opening,
    pub budget: &'a [Finding],
    pub notes: &'a [String],
    pub sections: Vec<Section>,
    pub caveats: Vec<Fact>,
    pub environment: Part,
    pub palette: String,
    pub style: &'static str,
    pub script: &'static str,
}

#[derive(Serialize)]
pub struct Section {
    pub title: String,
    pub lead: String,
    pub parts: Vec<Part>,
    pub folds: Vec<Fold>,
}

/// Parts that stay closed until the reader asks for them.
#[derive(Serialize)]
pub struct Fold {
    pub title: String,
    pub parts: Vec<Part>,
}

#[derive(Default, Serialize)]
pub struct Part {
    pub title: String,
    pub lead: String,
    pub facts: Vec<Fact>,
    pub items: Vec<String>,
    pub heat_maps: Vec<HeatMap>,
    pub tables: Vec<Table>,
    pub figures: Vec<Figure>,
    pub figures_stand: Place,
    pub folded_tables: Vec<Table>,
    pub notes: Vec<String>,
}

/// Where a part's figures are, seen from its tables.
#[derive(Default, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    Above,
    /// Where there is room.
    Beside,
    #[default]
    Below,
}

#[derive(Serialize)]
pub struct Fact {
    pub name: String,
    pub text: String,
}

#[derive(Serialize)]
pub struct Figure {
    /// Says what it shows to those who cannot see it, and names its file.
    pub name: String,
    pub svg: String,
}

#[derive(Serialize)]
pub struct Table {
    pub caption: String,
    /// The headings of the cells; the labels have none.
    head: Vec<String>,
    /// Each column's share of a phone's width.
    shares: Vec<usize>,
    lines: Vec<Line>,
}

#[derive(Default, Serialize)]
pub struct Line {
    pub label: String,
    /// Follows the label in smaller type: a unit, say.
    pub aside: String,
    pub cells: Vec<String>,
    pub strong: bool,
}

impl From<Part> for Section {
    fn from(mut part: Part) -> Self {
        let title = std::mem::take(&mut part.title);
        Self { title, lead: String::new(), parts: vec![part], folds: Vec::new() }
    }
}

impl Part {
    pub fn new(title: impl Into<String>, lead: impl Into<String>) -> Self {
        Self { title: title.into(), lead: lead.into(), ..Self::default() }
    }

    pub fn has_data(&self) -> bool {
        let counts = [self.facts.len(), self.items.len(), self.heat_maps.len(), self.tables.len()];
        counts != [0; 4] || !self.figures.is_empty()
    }
}

impl Line {
    pub fn new(label: &str, aside: &str, cells: impl IntoIterator<Item = String>) -> Self {
        let cells = cells.into_iter().collect();
        Self { label: label.into(), aside: aside.into(), cells, strong: false }
    }
}

impl Table {
    /// Leaves out the lines and columns that are empty; none if nothing remains.
    pub fn new(
        caption: impl Into<String>,
        head: &[impl AsRef<str>],
        lines: impl IntoIterator<Item = Line>,
    ) -> Option<Self> {
        let has_data = |line: &Line| line.cells.iter().any(|cell| !cell.is_empty());
        let mut lines: Vec<Line> = lines.into_iter().filter(has_data).collect();
        let filled = |column: &usize| lines.iter().any(|line| !line.cells[*column].is_empty());
        let columns: Vec<usize> = (0..head.len()).filter(filled).collect();
        for line in &mut lines {
            line.cells = columns.iter().map(|column| line.cells[*column].clone()).collect();
        }
        let head: Vec<String> =
            columns.iter().map(|column| head[*column].as_ref().to_owned()).collect();
        let share = |(column, heading): (usize, &String)| {
            let texts = lines.iter().map(|line| &*line.cells[column]).chain(heading.split(' '));
            texts.map(display_width).max().unwrap_or(0).clamp(6, 16)
        };
        let shares = head.iter().enumerate().map(share).collect();
        (!lines.is_empty()).then(|| Self { caption: caption.into(), head, shares, lines })
    }
}
