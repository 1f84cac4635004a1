//! The tables of figures that the terminal, Markdown and LaTeX share.

use super::cells::Cells;
use super::document::Table;
use super::layout::clipped;
use super::number::plain;
use crate::comparison::{Block, Comparison, Row};
use crate::metric::Metric;

/// Beyond this many blocks, each shrinks to one line.
pub const MOST_FULL_BLOCKS: usize = 3;
const NAME_WIDTH: usize = 14;

/// A line for each row that has a figure, under its label. `sides` replace the arms' names.
pub fn in_full<'a>(
    caption: String,
    block: Block,
    sides: Option<[&str; 2]>,
    lines: impl IntoIterator<Item = (String, &'a Row)>,
) -> Table {
    let names = [&block.rows[0].against, block.arm].map(|name| clipped(name, NAME_WIDTH));
    let [against, arm] = sides.unwrap_or([&names[0], &names[1]]);
    let mut table =
        Table::new(caption, 2, &["", "", against, arm, "difference", "95% interval", ""]);
    for (label, row) in lines.into_iter().filter(|(_, row)| row.baseline.or(row.value).is_some()) {
        let Cells { baseline, value, delta, interval, percent, .. } = Cells::of(row);
        table.rows.push(vec![label, row.unit.into(), baseline, value, delta, interval, percent]);
    }
    if block.rows[0].is_lone() {
        let has_intervals = table.rows.iter().any(|line| !line[5].is_empty());
        let columns = &[0, 1, 3, 5][..if has_intervals { 4 } else { 3 }];
        for line in table.rows.iter_mut().chain([&mut table.head]) {
            *line = columns.iter().map(|column| line[*column].clone()).collect();
        }
    }
    table
}

/// Queries get a table of their own, since their names and numbers can be of any width.
pub fn of_block<'a>(
    caption: &str,
    block: Block,
    sides: Option<[&str; 2]>,
    rows: impl Iterator<Item = &'a Row>,
) -> Vec<Table> {
    let (queries, ours): (Vec<_>, Vec<_>) =
        rows.map(by_metric).partition(|(_, row)| row.metric.query_name().is_some());
    let queries = in_full(format!("{caption}: queries"), block, sides, queries);
    let queries = Some(queries).filter(|table| !table.rows.is_empty());
    [in_full(caption.into(), block, sides, ours)].into_iter().chain(queries).collect()
}

pub fn by_metric(row: &Row) -> (String, &Row) {
    (row.metric.label().into(), row)
}

/// What the cells of [`in_brief`] hold.
pub fn legend(comparison: &Comparison) -> &'static str {
    if comparison.arms.len() == 1 {
        "figures, with 95% intervals"
    } else {
        "differences, with 95% intervals"
    }
}

/// A line for each block, in a table for each kind of test, and then any queries.
pub fn in_brief(caption: &str, blocks: &[Block], name: fn(Block) -> String) -> Vec<Table> {
    let mut tables: Vec<Table> = Vec::new();
    let mut queries = Table::new(caption, 2, &["", "query", ""]);
    for block in blocks {
        let headline = &block.point.headline;
        let head: Vec<_> =
            [String::new()].into_iter().chain(headline.iter().map(|m| title(*m))).collect();
        let cell = |metric: &Metric| block.row(*metric).map(|row| Cells::of(row).brief);
        let cells = headline.iter().map(|metric| cell(metric).unwrap_or_default());
        let line = [name(*block)].into_iter().chain(cells).collect();
        match tables.iter_mut().find(|table| table.head == head) {
            Some(table) => table.rows.push(line),
            None => tables.push(Table { caption: caption.into(), left: 1, head, rows: vec![line] }),
        }
        for row in block.rows.iter().filter(|row| row.metric.query_name().is_some()) {
            queries.rows.push(vec![
                name(*block),
                clipped(row.metric.label(), 48),
                Cells::of(row).brief,
            ]);
        }
    }
    tables.extend(Some(queries).filter(|queries| !queries.rows.is_empty()));
    tables
}

pub fn by_point(block: Block) -> String {
    let rate = block.point.rate.map(|rate| format!(", {}/s", plain(rate))).unwrap_or_default();
    format!("{}{rate}", block.point.test)
}

fn title(metric: Metric) -> String {
    let name = match metric {
        Metric::LatencyP50 => "p50",
        Metric::LatencyP99 => "p99",
        Metric::CpuTotal => "CPU",
        Metric::MemoryTotal => "memory",
        other => other.label(),
    };
    format!("{name}, {}", metric.unit())
}
