//! An estimate, for people.

use super::document::{Document, Table};
use super::number::{counted, decimals, fixed, list, plain, rounded};
use crate::estimate::{Basis, Estimate, Figure, MeshEstimate, Part, WarningKind};

const LABELS: [&str; 5] =
    ["Cores", "Memory, GiB", "Nodes' CPU, %", "Nodes' memory, %", "Price a month"];

/// An idle proxy costs a small fraction of a core, which three decimals would show as nothing.
fn places(value: f64) -> usize {
    decimals(value) + [0.1, 0.01].iter().filter(|step| value > 0.0 && value < **step).count()
}

fn cell(figure: Option<Figure>) -> String {
    let Some(Figure { value, interval, .. }) = figure else { return String::new() };
    let shown = |number| fixed(number, places(value));
    match interval.filter(|interval| shown(interval.low) != shown(interval.high)) {
        Some(interval) => {
            format!("{} ({} to {})", shown(value), shown(interval.low), shown(interval.high))
        }
        None => shown(value),
    }
}

fn pods(figure: Option<Figure>) -> String {
    match figure {
        Some(figure) if figure.interval.map_or(figure.value, |i| i.high) < 1.0 => "under 1".into(),
        _ => cell(figure),
    }
}

fn costs(mesh: &MeshEstimate, basis: Basis) -> Table {
    let caption = format!("{}, {basis} resources, with 95% intervals", mesh.arm);
    let mut table = Table::new(caption, 1, &["", "proxies", "control plane", "total"]);
    let parts = [Part::Proxies, Part::ControlPlane, Part::Total];
    let columns = parts.map(|part| mesh.cost(basis, part).quantities());
    for (index, label) in LABELS.into_iter().enumerate() {
        let cells = columns.map(|column| cell(column[index].1));
        if cells.iter().any(|cell| !cell.is_empty()) {
            table.rows.push([label.to_owned()].into_iter().chain(cells).collect());
        }
    }
    table
}

fn break_even(mesh: &MeshEstimate) -> Table {
    let caption = "Pods, each as busy as these, above which the proxies outweigh the control plane";
    let mut table = Table::new(caption, 1, &["", "by CPU", "by memory", "by price"]);
    for size in &mesh.break_even {
        let figures = size.quantities().map(|(_, figure)| figure);
        if figures.iter().any(Option::is_some) {
            table
                .rows
                .push([size.basis.to_string()].into_iter().chain(figures.map(pods)).collect());
        }
    }
    table
}

fn verdict(mesh: &MeshEstimate) -> Option<String> {
    let total = mesh.cost(Basis::Used, Part::Total);
    let (subject, cost) = match total.price_per_month {
        Some(_) => (mesh.arm.clone(), total),
        None => (format!("The proxies of {}", mesh.arm), mesh.cost(Basis::Used, Part::Proxies)),
    };
    let amount = |figure: Option<Figure>| figure.map(|f| fixed(f.value, places(f.value)));
    let mut kinds: Vec<WarningKind> = mesh.warnings.iter().map(|warning| warning.kind).collect();
    kinds.dedup();
    let kinds: Vec<String> = kinds.iter().map(ToString::to_string).collect();
    let doubt =
        if kinds.is_empty() { String::new() } else { format!(" Warnings: {}.", list(&kinds)) };
    Some(format!(
        "{subject} would use {} cores and {} GiB, which is {}% of the nodes' CPU and {}% of their \
         memory, and costs {} a month.{doubt}",
        amount(cost.cores)?,
        amount(cost.memory_gib)?,
        rounded(cost.node_cpu_pct?.value),
        rounded(cost.node_memory_pct?.value),
        cell(cost.price_per_month),
    ))
}

pub fn document(estimate: &Estimate) -> Document {
    let fleet = &estimate.fleet;
    let count = |count: u64, noun| counted(usize::try_from(count).unwrap_or(usize::MAX), noun);
    let mut document = Document::new(format!(
        "Estimate for {} at {} requests/s, from the test {} of {}",
        count(fleet.pods, "pod"),
        plain(fleet.rps),
        estimate.test,
        estimate.scenario
    ));
    estimate.meshes.iter().filter_map(verdict).for_each(|verdict| document.strong(verdict));
    for mesh in &estimate.meshes {
        document.table(costs(mesh, Basis::Used));
        if mesh.cost(Basis::Requested, Part::Total).quantities()[..2]
            .iter()
            .all(|(_, figure)| figure.is_some_and(|figure| figure.value == 0.0))
        {
            document
                .paragraph(format!("As installed, {} requests no CPU and no memory.", mesh.arm));
        } else {
            document.table(costs(mesh, Basis::Requested));
        }
        document.table(break_even(mesh));
        document.list("Warnings", mesh.warnings.iter().map(|w| format!("{}: {}", w.kind, w.text)));
    }
    let given = format!(
        "Calls from pod to pod for each request: {}. {} of {} cores and {} GiB. A month costs {} \
         a core and {} a GiB.",
        plain(fleet.calls),
        count(fleet.nodes, "node"),
        plain(fleet.node_cores),
        plain(fleet.node_gib),
        plain(fleet.core_price),
        plain(fleet.gib_price)
    );
    document.list("Assumptions", [given].into_iter().chain(estimate.assumptions.iter().cloned()));
    document
}
