//! The terminal report.

use super::grids::{self, MOST_FULL_BLOCKS};
use super::layout::Page;
use super::number::{decimals, fixed, signed};
use super::{breakdown, phrases};
use crate::calibration::Recovered;
use crate::comparison::{Block, Change, Comparison, Row};
use crate::metric::Metric;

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
    for table in breakdown::tables(comparison) {
        page.table(&table);
    }
    for ranking in &comparison.rankings {
        page.gap();
        page.paragraph(&phrases::ranking_title(ranking));
        for line in phrases::ranking(comparison, ranking) {
            page.item("  - ", &line);
        }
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
    let shown = block.rows.iter().filter(|row| !omitted(comparison, block, row));
    let mut tables = grids::of_block(&phrases::point(block.point), block, None, shown).into_iter();
    tables.by_ref().take(1).for_each(|table| page.table(&table));
    let shares = comparison.node_shares(block);
    for (index, pair) in shares.chunks(2).enumerate() {
        let lead = if index == 0 { "  Share of the nodes: " } else { "                      " };
        page.item(lead, &pair.iter().map(phrases::node_share).collect::<Vec<_>>().join(", "));
    }
    tables.for_each(|queries| page.table(&queries));
}

fn compact(page: &mut Page, comparison: &Comparison, blocks: &[Block]) {
    let caption = |subject: &str| format!("{subject}: {}", grids::legend(comparison));
    let of_arm = |arm: &str| {
        let own: Vec<Block> = blocks.iter().copied().filter(|block| block.arm == arm).collect();
        grids::in_brief(&caption(arm), &own, grids::by_point)
    };
    let tables = match &comparison.points[..] {
        [only] => grids::in_brief(&caption(&phrases::point(only)), blocks, |b| b.arm.to_owned()),
        _ => comparison.arms.iter().flat_map(|arm| of_arm(&arm.name)).collect(),
    };
    for table in tables {
        page.table(&table);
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
    comparison.notes.iter().for_each(|note| page.item("       ", note));
    for caveat in phrases::caveats(comparison) {
        page.item("! ", &caveat);
    }
}
