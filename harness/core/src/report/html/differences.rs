//! Each difference with its interval, as tables and as forest plots.

use super::chart::{Axis, Key, Mark};
use super::page::{Figure, Line, Part, Place, Table};
use super::view::{PointView, doubts, with_unit};
use crate::comparison::{Block, Change, Row};
use crate::diagnosis::Flag;
use crate::metric::Metric;
use crate::report::cells::Cells;

/// Metrics that share a unit and a scale, and so a plot.
const FAMILIES: [(&str, &[Metric]); 5] = [
    ("bandwidth", &[Metric::Bandwidth]),
    ("capacity", &[Metric::Capacity]),
    (
        "latency",
        &[
            Metric::LatencyMean,
            Metric::LatencyP50,
            Metric::LatencyP90,
            Metric::LatencyP95,
            Metric::LatencyP99,
            Metric::LatencyP999,
        ],
    ),
    ("CPU", &[Metric::CpuApp, Metric::CpuMesh, Metric::CpuTotal, Metric::CpuNode]),
    ("memory", &[Metric::MemoryApp, Metric::MemoryMesh, Metric::MemoryTotal]),
];

const ALONE: &str = "There is no other arm to compare these figures with.";

struct Entry<'a> {
    label: &'a str,
    key: Key,
    row: &'a Row,
}

pub fn part(view: &PointView) -> Part {
    if view.arms.len() == 1 {
        let mut part = Part::new("Figures", ALONE);
        part.tables.extend(view.blocks().filter_map(|block| every_metric(view, block, "")));
        return part;
    }
    let mut part = Part::new("Differences", lead(&[view]));
    let compared: Vec<_> = view.arms.iter().filter_map(|a| Some((a.key, a.block?))).collect();
    if let [(key, block)] = compared[..] {
        part.figures_stand = Place::Beside;
        part.tables.extend(every_metric(view, block, ""));
        for (family, metrics) in FAMILIES {
            let rows = metrics.iter().filter_map(|metric| block.row(*metric));
            let entries = rows.map(|row| {
                let label = row.metric.label();
                Entry { label: label.split_once(", ").map_or(label, |(_, rest)| rest), key, row }
            });
            let lead = if metrics[0].higher_is_better() { "Change in" } else { "Added" };
            let title = format!("{lead} {family} ({}): {}", metrics[0].unit(), block.arm);
            part.figures.extend(forest(view, title, entries));
        }
    } else {
        part.tables.extend(overview(&[view], |_, block| (block.arm.to_owned(), String::new())));
        for metric in view.leading_metrics() {
            let entries = compared.iter().filter_map(|(key, block)| {
                Some(Entry { label: block.arm, key: *key, row: block.row(metric)? })
            });
            part.figures.extend(forest(view, with_unit(metric), entries));
        }
        let table = |b: Block| every_metric(view, b, &format!("Every metric of {}", b.arm));
        part.folded_tables.extend(view.blocks().filter_map(table));
    }
    let is_level = |row: &Row| row.metric.is_level() && row.value.is_some();
    if view.blocks().flat_map(|block| block.rows).any(is_level) {
        let note = "The control plane runs during every arm, so it is given as a level and is not \
                    part of the totals. 1,000 mCPU is one core.";
        part.notes.push(note.into());
    }
    part
}

/// How to read the differences of these points.
pub fn lead(views: &[&PointView]) -> String {
    let rows = || views.iter().flat_map(|view| view.blocks()).flat_map(|block| block.rows);
    let against = rows().next().map_or("", |row| &row.against);
    if against.is_empty() {
        return ALONE.into();
    }
    let certainty = if rows().all(|row| row.flags.contains(&Flag::BypassesMesh)) {
        " are not given, because this load bypasses the mesh."
    } else if rows().all(|row| row.interval().is_none()) {
        ". There are too few repeats for an interval, so any of them may be noise."
    } else if rows().any(|row| row.change == Change::Unclear) {
        ", with 95% intervals. ~ marks one whose interval holds zero: it cannot be told from \
         noise, which does not make it zero."
    } else {
        ", with 95% intervals."
    };
    format!("Differences from {against}{certainty}")
}

/// One line for each arm at each point. `name` gives its label and aside.
pub fn overview(
    views: &[&PointView],
    name: impl Fn(&PointView, Block) -> (String, String),
) -> Option<Table> {
    let metrics = views.iter().map(|view| view.leading_metrics()).max_by_key(Vec::len)?;
    let mut head: Vec<String> = metrics.iter().copied().map(with_unit).collect();
    head.push("Flags".into());
    let mut lines = Vec::new();
    for view in views {
        for block in view.blocks() {
            let cell = |m: &Metric| block.row(*m).map(|row| Cells::of(row).brief);
            let cells = metrics.iter().map(|metric| cell(metric).unwrap_or_default());
            let (label, aside) = name(view, block);
            lines.push(Line::new(&label, &aside, cells.chain([doubts(&block.rows[0]).join(", ")])));
        }
    }
    Table::new("", &head, lines)
}

fn every_metric(view: &PointView, block: Block, caption: &str) -> Option<Table> {
    let head = [&view.comparison.against, block.arm, "Difference", "95% interval", "Relative"];
    let line = |row: &Row| {
        let Cells { baseline, value, delta, interval, percent, .. } = Cells::of(row);
        Line {
            strong: block.point.headline.contains(&row.metric),
            ..Line::new(row.metric.label(), row.unit, [baseline, value, delta, interval, percent])
        }
    };
    Table::new(caption, &head, block.rows.iter().map(line))
}

fn forest<'a>(
    view: &PointView,
    title: String,
    entries: impl Iterator<Item = Entry<'a>>,
) -> Option<Figure> {
    let entries: Vec<(Entry, f64)> = entries.filter_map(|e| e.row.delta.map(|d| (e, d))).collect();
    let mut plot = view.plot(title);
    for (index, (Entry { key, row, .. }, delta)) in entries.iter().enumerate() {
        let y = index as f64;
        if let Some(interval) = row.interval() {
            plot.add(*key, Mark::Whisker((interval.low, y), (interval.high, y)));
        }
        plot.add(*key, Mark::Point((*delta, y)));
        plot.row_values.push(Cells::of(row).delta);
    }
    plot.add(Key::INK, Mark::Rule(vec![(0.0, -0.5), (0.0, entries.len() as f64 - 0.5)]));
    let has_intervals = entries.iter().any(|(entry, _)| entry.row.interval().is_some());
    let certainty = if has_intervals { "with 95% interval" } else { "no interval" };
    let x = Axis::linear(plot.xs())?;
    let x = x.titled(format!("difference from {}, {certainty}", view.against_in_brief()));
    Some(plot.draw(&x, &Axis::rows(entries.iter().map(|(entry, _)| entry.label))?))
}
