//! The tables of a test's parts: its requests, workloads, hops and links.

use super::document::Table;
use super::grids::{by_metric, by_point, in_full};
use super::layout::shortened;
use super::number::{counted, rounded};
use crate::comparison::{Block, Comparison, Matrix, PointSummary, Row};
use crate::figures::Part;
use crate::metric::Metric;

/// The slowest are listed with their intervals; the matrix shows them all.
const MOST_LINKS: usize = 12;
/// So many fit a terminal.
const MOST_COLUMNS: usize = 6;
/// By [`Matrix::heat`]. They need no colour.
const SHADES: [&str; 4] = ["", "░░ ", "▒▒ ", "██ "];
pub const HEAT_STEPS: [&str; 3] = ["under 90%", "under 70%", "under 40%"];

/// For the heaviest point of each test. The formats for programs hold every point's parts.
pub fn tables(comparison: &Comparison) -> Vec<Table> {
    let of_point = |point| {
        let matrices = comparison.matrices(point);
        let mut tables: Vec<_> = matrices.iter().flat_map(|m| heat_map(m, point)).collect();
        tables.extend(of_parts(comparison, point));
        tables
    };
    let points = comparison.points.iter().filter(|point| comparison.is_heaviest(point));
    points.flat_map(of_point).collect()
}

pub fn of_parts(comparison: &Comparison, point: &PointSummary) -> Vec<Table> {
    let mut parts = comparison.parts();
    parts.retain(|block| block.point == point);
    let mut tables: Vec<_> = parts.chunk_by(|a, b| a.arm == b.arm).flat_map(of_arm).collect();
    tables.retain(|table| !table.rows.is_empty());
    tables
}

/// The kind of a part, its name, and the metrics that people are shown.
fn described(part: &Part) -> (&'static str, String, &'static [Metric]) {
    use Metric::{Bandwidth, CpuTotal, Errors, LatencyP50, LatencyP99, Loss, MemoryTotal};
    match part {
        Part::Request(name) => ("request", name.clone(), &[LatencyP50, LatencyP99, Errors]),
        Part::Workload(name) => ("workload", name.clone(), &[CpuTotal, MemoryTotal]),
        Part::Shared(name) => ("workload", format!("{name} (shared)"), &[CpuTotal, MemoryTotal]),
        Part::Hop => ("hop", String::new(), &[]),
        Part::Link { from, to } => {
            ("link", format!("{} → {}", brief(from), brief(to)), &[Bandwidth, Loss])
        }
    }
}

/// Nodes' names tend to differ at the end.
fn brief(node: &str) -> String {
    shortened(node, 18)
}

fn of_arm(parts: &[Block]) -> Vec<Table> {
    let first = parts[0];
    let subject = format!("{} in {}", first.arm, by_point(first));
    let parts: Vec<_> = parts.iter().filter_map(|b| Some((*b, described(b.part()?)))).collect();
    let mut tables = Vec::new();
    for alike in parts.chunk_by(|(_, a), (_, b)| a.0 == b.0) {
        let &(block, (kind, _, metrics)) = &alike[0];
        if kind == "hop" {
            let caption = format!("Per hop, as the whole divided by the hops: {subject}");
            tables.push(in_full(caption, block, None, block.rows.iter().map(by_metric)));
        }
        for metric in metrics {
            let line = |(block, (_, name, _)): &(Block<'_>, (_, String, _))| {
                Some((name.clone(), block.row(*metric)?.clone()))
            };
            let mut lines: Vec<(String, Row)> = alike.iter().filter_map(line).collect();
            let mut caption = format!("{}, by {kind}: {subject}", metric.label());
            if kind == "link" {
                let sign = if metric.higher_is_better() { 1.0 } else { -1.0 };
                let rank = |row: &Row| row.value.map_or(f64::INFINITY, |value| value * sign);
                lines.sort_by(|(_, a), (_, b)| rank(a).total_cmp(&rank(b)));
                if lines.len() > MOST_LINKS {
                    caption = format!(
                        "{caption}, the worst {MOST_LINKS} of {}",
                        counted(lines.len(), "link")
                    );
                    lines.truncate(MOST_LINKS);
                }
            }
            let is_nil = |row: &Row| [row.baseline, row.value].iter().flatten().all(|x| *x == 0.0);
            if *metric != Metric::Errors || !lines.iter().all(|(_, row)| is_nil(row)) {
                tables.push(in_full(
                    caption,
                    block,
                    None,
                    lines.iter().map(|(name, row)| (name.clone(), row)),
                ));
            }
        }
    }
    tables
}

pub fn matrix_title(matrix: &Matrix, point: &PointSummary) -> String {
    format!("Mbit/s from the row's node to the column's: {} in {}", matrix.arm, point.test)
}

/// Columns go by the rows' numbers, since names are too long for them.
fn heat_map(matrix: &Matrix, point: &PointSummary) -> Vec<Table> {
    let shades = SHADES[1..].iter().zip(HEAT_STEPS).map(|(shade, step)| format!("{shade}{step}"));
    let caption = format!(
        "{}. Of a good link's {}: {}",
        matrix_title(matrix, point),
        rounded(matrix.good_mbit),
        shades.collect::<Vec<_>>().join(", ")
    );
    let nodes: Vec<(usize, &str)> = (1..).zip(matrix.nodes.iter().copied()).collect();
    let table = |columns: &[(usize, &str)]| {
        let line = |(number, from): &(usize, &str)| {
            let cell = |(_, to): &(usize, &str)| match matrix.link(from, to) {
                Some(link) => SHADES[matrix.heat(link)].to_owned() + &rounded(link.mbit),
                None => "-".to_owned(),
            };
            [format!("{number} {}", brief(from))]
                .into_iter()
                .chain(columns.iter().map(cell))
                .collect()
        };
        let head = columns.iter().map(|(number, _)| format!("to {number}"));
        let head = ["from".to_owned()].into_iter().chain(head).collect();
        Table { caption: caption.clone(), left: 1, head, rows: nodes.iter().map(line).collect() }
    };
    nodes.chunks(MOST_COLUMNS).map(table).collect()
}
