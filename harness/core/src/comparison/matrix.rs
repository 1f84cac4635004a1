//! One arm's bandwidth between every two nodes, and the links that stand out as slow.

use std::collections::BTreeSet;

use super::{Block, Comparison, PointSummary, RoundValues, Row};
use crate::figures::Part;
use crate::metric::Metric;

/// A link is slow below this share of a good one.
const SLOW: f64 = 0.7;

#[derive(Debug, Clone, PartialEq)]
pub struct Matrix<'a> {
    pub arm: &'a str,
    pub nodes: Vec<&'a str>,
    /// In the order of their senders, and then of their receivers.
    pub links: Vec<Link<'a>>,
    /// The upper quartile of the links. With three nodes, one bad node would drag the median down.
    pub good_mbit: f64,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Link<'a> {
    pub from: &'a str,
    pub to: &'a str,
    pub mbit: f64,
    /// In its best round.
    most_mbit: f64,
}

impl Comparison {
    /// One for each arm, if the point is a matrix.
    pub fn matrices(&self, point: &PointSummary) -> Vec<Matrix<'_>> {
        let mut parts = self.parts();
        parts.retain(|block| block.point == point);
        let Some(first) = parts.first() else { return Vec::new() };
        let matrix = |name| {
            // The arm that the others are compared with has its figures in their rows.
            let is_baseline = name == first.rows[0].against;
            let holder = if is_baseline { first.arm } else { name };
            let own = parts.iter().filter(|block| block.arm == holder);
            Matrix::new(name, own.filter_map(|block| Link::of(*block, is_baseline)).collect())
        };
        self.arms.iter().filter_map(|arm| matrix(arm.name.as_str())).collect()
    }
}

impl<'a> Link<'a> {
    fn of(block: Block<'a>, is_baseline: bool) -> Option<Self> {
        let row: &Row = block.row(Metric::Bandwidth)?;
        let Some(Part::Link { from, to }) = &row.part else { return None };
        let side = |round: &RoundValues| if is_baseline { round.baseline } else { round.value };
        let mbit = if is_baseline { row.baseline } else { row.value }?;
        Some(Self {
            from,
            to,
            mbit,
            most_mbit: row.per_round.iter().filter_map(side).fold(0.0, f64::max),
        })
    }
}

impl<'a> Matrix<'a> {
    fn new(arm: &'a str, links: Vec<Link<'a>>) -> Option<Self> {
        let mut rates: Vec<f64> = links.iter().map(|link| link.mbit).collect();
        rates.sort_by(f64::total_cmp);
        let good_mbit = *rates.get((rates.len().checked_sub(1)? * 3).div_ceil(4))?;
        let nodes: BTreeSet<&str> = links.iter().flat_map(|link| [link.from, link.to]).collect();
        Some(Self { arm, nodes: nodes.into_iter().collect(), links, good_mbit })
    }

    pub fn link(&self, from: &str, to: &str) -> Option<Link<'a>> {
        let place = self.links.binary_search_by(|link| (link.from, link.to).cmp(&(from, to)));
        Some(self.links[place.ok()?])
    }

    /// From 0, within a tenth of a good link, to 3, under 40% of one.
    pub fn heat(&self, link: Link) -> usize {
        [0.9, SLOW, 0.4].into_iter().filter(|share| link.mbit < self.good_mbit * share).count()
    }

    /// The slowest comes first. One that matched a good link in any round may only be unlucky.
    pub fn slow_links(&self) -> Vec<Link<'a>> {
        let is_slow = |link: &Link| {
            link.mbit < self.good_mbit * SLOW && link.most_mbit < self.good_mbit * 0.9
        };
        let mut slow: Vec<Link> = self.links.iter().copied().filter(is_slow).collect();
        slow.sort_by(|a, b| a.mbit.total_cmp(&b.mbit));
        slow
    }
}
