//! CPU and memory, stacked by app and mesh, and as a share of the nodes.

use super::chart::{Axis, Key, Mark};
use super::page::{Figure, Line, Part, Place, Table};
use super::view::PointView;
use crate::metric::Metric;
use crate::report::number::{decimals, fixed, rounded};

pub fn part(view: &PointView) -> Part {
    let lead = "What the apps use, and what the proxies on the timed path use on top. The load \
                generator and the control plane are counted apart.";
    let mut part = Part::new("CPU and memory", lead);
    part.figures.extend(stack(view, "CPU", Metric::CpuApp, Metric::CpuMesh));
    part.figures.extend(stack(view, "Memory", Metric::MemoryApp, Metric::MemoryMesh));
    part.figures_stand = Place::Above;
    part.tables.extend(node_shares(view));
    part
}

fn stack(view: &PointView, title: &str, apps: Metric, proxies: Metric) -> Option<Figure> {
    let mut plot = view.plot(format!("{title} ({})", apps.unit()));
    let bars: Vec<(&str, f64, f64)> = (view.arms.iter())
        .filter_map(|arm| Some((arm.name, view.level(arm, apps)?, view.level(arm, proxies)?)))
        .collect();
    for (index, (_, apps, proxies)) in bars.iter().enumerate() {
        let (y, total) = (index as f64, apps + proxies);
        let number = |value| fixed(value, decimals(total));
        plot.add(Key::APPS, Mark::Bar((0.0, y), (*apps, y)));
        plot.add(Key::PROXIES, Mark::Bar((*apps, y), (total, y)));
        plot.row_values.push(if *proxies > 0.0 {
            format!("{} + {}", number(*apps), number(*proxies))
        } else {
            number(*apps)
        });
    }
    plot.name(Key::APPS, "apps");
    plot.name(Key::PROXIES, "proxies");
    let x = Axis::linear(plot.xs())?;
    Some(plot.draw(&x, &Axis::rows(bars.iter().map(|(name, ..)| *name))?))
}

fn node_shares(view: &PointView) -> Option<Table> {
    let columns =
        [Metric::CpuTotal, Metric::CpuRequested, Metric::MemoryTotal, Metric::MemoryRequested];
    let lines = view.arms.iter().filter_map(|arm| {
        let shares = view.comparison.node_shares(arm.block.or_else(|| view.blocks().next())?);
        let cell = |metric| {
            let share = shares.iter().find(|share| share.metric == metric)?;
            Some(rounded(if arm.block.is_some() { share.value } else { share.baseline }?) + "%")
        };
        Some(Line::new(arm.name, "", columns.map(|metric| cell(metric).unwrap_or_default())))
    });
    let head = ["CPU used", "CPU requested", "Memory used", "Memory requested"];
    Table::new("Apps and proxies, as a share of the nodes", &head, lines)
}
