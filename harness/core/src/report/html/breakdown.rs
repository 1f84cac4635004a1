//! A test's parts, a matrix as a heat map, and the ranking of the meshes.

use serde::Serialize;

use super::page::{Line, Part, Table};
use super::view::PointView;
use crate::comparison::Matrix;
use crate::report::breakdown::{self, HEAT_STEPS};
use crate::report::number::rounded;
use crate::report::{document, phrases};

#[derive(Serialize)]
pub struct HeatMap {
    caption: String,
    good: String,
    steps: [&'static str; 3],
    nodes: Vec<String>,
    /// One for each node, with a cell for each node.
    lines: Vec<Vec<Cell>>,
}

#[derive(Default, Serialize)]
struct Cell {
    /// Empty where there is no link.
    text: String,
    heat: usize,
}

pub fn matrix(view: &PointView) -> Part {
    let heat_map = |matrix: &Matrix| {
        let line = |from: &&str| {
            let cell = |link| Cell { heat: matrix.heat(link), text: rounded(link.mbit) };
            matrix
                .nodes
                .iter()
                .map(|to| matrix.link(from, to).map(cell).unwrap_or_default())
                .collect()
        };
        HeatMap {
            caption: breakdown::matrix_title(matrix, view.point),
            good: rounded(matrix.good_mbit),
            steps: HEAT_STEPS,
            nodes: matrix.nodes.iter().map(ToString::to_string).collect(),
            lines: matrix.nodes.iter().map(line).collect(),
        }
    };
    let heat_maps = view.comparison.matrices(view.point).iter().map(heat_map).collect();
    Part { heat_maps, ..Part::new("Node matrix", "") }
}

pub fn parts(view: &PointView) -> Part {
    // The first two columns are the label and its unit.
    let table = |table: document::Table| {
        let mut head = table.head[2..].to_vec();
        head.iter_mut().filter(|text| text.is_empty()).for_each(|text| *text = "relative".into());
        let lines = table.rows.iter().map(|row| Line::new(&row[0], &row[1], row[2..].to_vec()));
        Table::new(table.caption.as_str(), &head, lines)
    };
    let tables = breakdown::of_parts(view.comparison, view.point).into_iter().filter_map(table);
    Part { tables: tables.collect(), ..Part::new("In parts", "") }
}

pub fn ranking(view: &PointView) -> Part {
    let lead = "Best first. Each two meshes are compared with each other, with a 95% interval.";
    let mut rankings = view.comparison.rankings.iter();
    let own = rankings.find(|own| (&own.test, own.rate) == (&view.point.test, view.point.rate));
    let items = own.map(|own| phrases::ranking(view.comparison, own)).unwrap_or_default();
    Part { items, ..Part::new("Ranking", lead) }
}
