//! The terminal report.

use super::cells::Cells;
use super::layout::{Page, clipped};
use super::number::{decimals, fixed, signed};
use super::phrases;
use crate::calibration::Recovered;
use crate::comparison::{Block, Change, Comparison, Row};
use crate::metric::Metric;

/// Beyond this many blocks, each shrinks to one line.
const MOST_FULL_BLOCKS: usize = 3;
const NAME_WIDTH: usize = 14;

/// Left to the machine-readable formats, to keep the table on one screen.
const OMITTED: [Metric; 3] = [Metric::LatencyP90, Metric::LatencyP95, Metric::MemoryApp];

pub fn render(comparison: &Comparison) -> String {
    let mut page = Page::default();
    page.paragraph(&phrases::title(comparison));
    page.paragraph(&phrases::environment(&comparison.environment));
    for (key, value) in &comparison.labels {
        page.paragraph(&format!("{key}: {value}"));
    }
    let blocks = comparison.blocks();
    if blocks.len() <= MOST_FULL_BLOCKS {
        for block in blocks {
            full(&mut page, comparison, block);
        }
    } else {
        compact(&mut page, comparison, &blocks);
    }
    calibration(&mut page, comparison);
    notes(&mut page, comparison);
    page.gap();
    comparison.verdict.iter().for_each(|verdict| page.paragraph(verdict));
    page.finish()
}

fn words<const N: usize>(cells: [&str; N]) -> Vec<String> {
    cells.map(String::from).into()
}

fn omitted(comparison: &Comparison, block: Block, row: &Row) -> bool {
    match row.metric {
        // With no failures it only repeats the throughput.
        Metric::RequestRate => {
            block.row(Metric::Throughput).is_some_and(|ok| ok.per_round == row.per_round)
        }
        metric => !comparison.imported && OMITTED.contains(&metric),
    }
}

fn full(page: &mut Page, comparison: &Comparison, block: Block) {
    page.gap();
    page.paragraph(&phrases::point(block.point));
    let (against, arm) = (clipped(&comparison.against, NAME_WIDTH), clipped(block.arm, NAME_WIDTH));
    let mut grid = vec![words(["", "", &against, &arm, "difference", "95% interval", ""])];
    let shown =
        |row: &&Row| !omitted(comparison, block, row) && row.baseline.or(row.value).is_some();
    grid.extend(block.rows.iter().filter(shown).map(|row| {
        let Cells { baseline, value, delta, interval, percent, .. } = Cells::of(row);
        vec![row.metric.label().into(), row.unit.into(), baseline, value, delta, interval, percent]
    }));
    if comparison.arms.len() == 1 {
        // Only the label, the unit and the arm's own figure.
        for line in &mut grid {
            line.truncate(4);
            line.remove(2);
        }
    }
    page.grid(2, &grid);
    let shares = comparison.node_shares(block);
    for (index, pair) in shares.chunks(2).enumerate() {
        let lead = if index == 0 { "  Share of the nodes: " } else { "                      " };
        page.item(lead, &pair.iter().map(phrases::node_share).collect::<Vec<_>>().join(", "));
    }
}

fn column_title(metric: Metric) -> String {
    let name = match metric {
        Metric::LatencyP50 => "p50",
        Metric::LatencyP99 => "p99",
        Metric::CpuTotal => "CPU",
        Metric::MemoryTotal => "memory",
        other => other.label(),
    };
    format!("{name}, {}", metric.unit())
}

fn compact(page: &mut Page, comparison: &Comparison, blocks: &[Block]) {
    let headline = comparison.headline();
    let one_point = comparison.points.len() == 1;
    let groups: Vec<(String, Vec<&Block>)> = if one_point {
        vec![(phrases::point(&comparison.points[0]), blocks.iter().collect())]
    } else {
        let arms = comparison.arms.iter().filter(|arm| arm.name != comparison.against);
        arms.map(|arm| (arm.name.clone(), blocks.iter().filter(|b| b.arm == arm.name).collect()))
            .collect()
    };
    for (heading, blocks) in groups {
        page.gap();
        page.paragraph(&format!("{heading}: differences, with 95% intervals"));
        let titles = headline.iter().copied().map(column_title);
        let mut grid = vec![[String::new()].into_iter().chain(titles).collect()];
        for block in blocks {
            let name = match block.point.rate {
                _ if one_point => block.arm.to_owned(),
                Some(rate) => format!("{}, {}/s", block.point.test, super::number::plain(rate)),
                None => block.point.test.clone(),
            };
            let cell = |metric| block.row(metric).map(|row| Cells::of(row).delta_with_error);
            let cells = headline.iter().map(|metric| cell(*metric).unwrap_or_default());
            grid.push([name].into_iter().chain(cells).collect());
        }
        page.grid(1, &grid);
    }
}

fn calibration(page: &mut Page, comparison: &Comparison) {
    let line = |cost: &Recovered| {
        let places = (decimals(cost.known) + 1).min(3);
        let interval =
            cost.interval.map(|i| format!("{} to {}", fixed(i.low, places), fixed(i.high, places)));
        vec![
            format!("{} over {}", cost.arm, cost.against),
            format!("{}, {}", cost.metric, cost.metric.unit()),
            fixed(cost.known, places),
            fixed(cost.measured, places),
            interval.unwrap_or_default(),
            signed(cost.error_pct, 1) + "%",
        ]
    };
    for point in &comparison.points {
        let here = |test: &String, rate| (test, rate) == (&point.test, point.rate);
        let recovered = comparison.calibration.recovered.iter().filter(|c| here(&c.test, c.rate));
        let resolution = comparison.calibration.resolution.iter().filter(|r| here(&r.test, r.rate));
        let mut grid: Vec<_> = recovered.map(line).collect();
        let resolution: Vec<_> = resolution.cloned().collect();
        if grid.is_empty() && resolution.is_empty() {
            continue;
        }
        page.gap();
        page.paragraph(&format!("Calibration: {}", phrases::point(point)));
        if !grid.is_empty() {
            grid.insert(0, words(["", "", "known", "measured", "95% interval", "error"]));
            page.grid(2, &grid);
        }
        if !resolution.is_empty() {
            page.item("  ", &phrases::resolution(&resolution));
        }
    }
}

fn notes(page: &mut Page, comparison: &Comparison) {
    page.gap();
    for proof in comparison.arms.iter().filter_map(phrases::proof) {
        page.item("Proof: ", &proof);
    }
    let mut notes = vec![phrases::quiet_shares(comparison)];
    notes.extend(phrases::generator(comparison));
    if comparison.comparisons.iter().any(|row| row.change == Change::Unclear) {
        notes.push("~ marks a difference whose interval holds zero.".into());
    }
    page.item("Notes: ", &notes.join(" "));
    for caveat in phrases::caveats(comparison) {
        page.item("! ", &caveat);
    }
}
