//! Usage over time, slice by slice, with the slices that were set aside.

use super::chart::{Axis, Key, Mark, Plot};
use super::page::{Figure, Line, Part, Table};
use super::view::PointView;
use crate::comparison::Conditions;
use crate::figures::Figures;
use crate::quantity::MIB;
use crate::quiet::quiet_marks;
use crate::record::{ContainerUsage, Phase, Role, Slice, Trial, time_of};
use crate::report::number::{counted, plain, rounded};

const MOST_ROUNDS: usize = 8;
/// A figure is about this many pixels wide, twice over.
const MOST_SLICES: usize = 800;

type Reading = fn(&Trial, &Slice) -> Option<f64>;

const READINGS: [(&str, Reading); 5] = [
    ("CPU of apps and proxies (mCPU)", |trial, slice| {
        total(trial, slice, |usage| per(usage.cpu_us as f64 * 1e3, usage.elapsed_us))
    }),
    ("Memory of apps and proxies (MiB)", |trial, slice| {
        total(trial, slice, |usage| Some(usage.memory_bytes as f64 / MIB))
    }),
    ("Mean latency (ms)", |_, slice| per(slice.load.latency_sum_ns as f64 / 1e6, slice.load.ok)),
    ("Throughput (rps)", |_, Slice { load, .. }| {
        per(load.ok as f64 * 1e6, load.elapsed_us).filter(|_| load.flows.is_empty())
    }),
    ("Bandwidth of all running pairs (Mbit/s)", |_, Slice { load, .. }| {
        let bits = load.flows.iter().map(|flow| flow.bytes as f64 * 8.0).reduce(|a, b| a + b)?;
        per(bits, load.elapsed_us)
    }),
];

/// The rounds that are drawn, side by side.
struct Strip {
    rounds: Vec<usize>,
    /// The slices of the longest trial.
    length: usize,
}

fn per(amount: f64, count: u64) -> Option<f64> {
    (count > 0).then(|| amount / count as f64)
}

fn total(trial: &Trial, slice: &Slice, part: fn(ContainerUsage) -> Option<f64>) -> Option<f64> {
    let readings = trial.containers.iter().zip(&slice.usage.containers);
    let counted = readings.filter(|(c, _)| matches!(c.role, Role::App | Role::Proxy));
    counted.map(|(_, usage)| part((*usage)?)).reduce(|sum, part| Some(sum? + part?))?
}

pub fn part(view: &PointView) -> Part {
    let trials = || view.arms.iter().flat_map(|arm| arm.rounds);
    let length = trials().map(|trial| trial.record.slices.len()).max().unwrap_or(0);
    if length == 0 {
        return Part::default();
    }
    let all = view.arms.iter().map(|arm| arm.rounds.len()).max().unwrap_or(0);
    let shown = (MOST_SLICES / length).clamp(1, MOST_ROUNDS).min(all);
    let rounds = (0..shown).map(|index| index * (all - 1) / (shown - 1).max(1)).collect();
    let strip = Strip { rounds, length };

    let left_out = if view.comparison.all_slices {
        "Faint stretches are warm-up, which is left out. Slices with stolen time are kept."
    } else if trials().any(|trial| trial.selection.disturbed) {
        "Faint stretches are left out: warm-up, and slices with stolen time, unless a trial had \
         too few others."
    } else {
        "Faint stretches are left out: warm-up, and any slices (×) set aside because the hypervisor stole time."
    };
    let lead = format!(
        "Every half second of load. The arms of a round ran one after another and are drawn \
         together. {left_out}"
    );
    let mut part = Part::new("Over time", lead);
    part.figures.extend(READINGS.iter().filter_map(|(title, r)| figure(view, &strip, title, *r)));
    if shown < all {
        part.notes.push(format!("Drawn: {shown} of {}, evenly spread.", counted(all, "round")));
    }
    part.folded_tables.extend(conditions(&view.point.conditions));
    part
}

fn figure(view: &PointView, strip: &Strip, title: &str, reading: Reading) -> Option<Figure> {
    let mut plot = view.plot(title);
    let mut any_stolen = false;
    for (number, arm) in view.arms.iter().enumerate() {
        for (place, round) in strip.rounds.iter().enumerate() {
            let Some(trial) = arm.rounds.get(*round) else { continue };
            let x = |index| place as f64 + 0.06 + 0.88 * (index as f64 + 0.5) / strip.length as f64;
            let samples = samples(trial, view.comparison.all_slices, reading, x);
            any_stolen |= samples.iter().any(|sample| sample.stolen);
            trace(&mut plot, arm.key, &samples, (number + 1, view.arms.len() + 1));
        }
        plot.name(arm.key, arm.name);
    }
    if any_stolen {
        plot.name(Key::INK.crossed(), "stolen time");
    }
    let first = view.arms.first()?.rounds;
    let ticks = strip.rounds.iter().enumerate().filter_map(|(place, round)| {
        Some((place as f64 + 0.5, plain(first.get(*round)?.trial.round as f64 + 1.0)))
    });
    let title =
        format!("round, each up to {} s of load", plain(time_of(strip.length).as_secs_f64()));
    let x = Axis::panels(strip.rounds.len(), ticks).titled(title);
    Some(plot.draw(&x, &Axis::fitting(plot.ys())?))
}

struct Sample {
    index: usize,
    at: (f64, f64),
    stolen: bool,
    used: bool,
}

fn samples(
    figures: &Figures,
    all_slices: bool,
    reading: Reading,
    x: impl Fn(usize) -> f64,
) -> Vec<Sample> {
    let slices = &figures.record.slices;
    let marked = slices.iter().zip(quiet_marks(slices)).enumerate();
    let loaded = marked.filter(|(_, (slice, _))| slice.phase != Phase::Drain);
    let samples = loaded.filter_map(|(index, (slice, quiet))| {
        let measured = slice.phase == Phase::Measured;
        Some(Sample {
            index,
            at: (x(index), reading(figures.trial, slice)?),
            stolen: measured && !quiet,
            used: measured && (quiet || all_slices || figures.selection.disturbed),
        })
    });
    samples.collect()
}

/// One trial's line, broken where a slice has no reading. Its symbol sits the given fraction of
/// the way along, which differs between the arms.
fn trace(plot: &mut Plot, key: Key, samples: &[Sample], (along, of): (usize, usize)) {
    let path = |stretch: &[Sample]| stretch.iter().map(|sample| sample.at).collect();
    for unbroken in samples.chunk_by(|a, b| a.index + 1 == b.index) {
        plot.add(key, Mark::Faint(path(unbroken)));
        for stretch in unbroken.chunk_by(|a, b| a.used == b.used).filter(|s| s[0].used) {
            plot.add(key, Mark::Line(path(stretch)));
        }
    }
    for sample in samples.iter().filter(|sample| sample.stolen) {
        plot.add(key.crossed(), Mark::Point(sample.at));
    }
    let used: Vec<&Sample> = samples.iter().filter(|sample| sample.used).collect();
    if let Some(sample) = used.get(used.len() * along / of) {
        plot.add(key, Mark::Point(sample.at));
    }
}

fn conditions(arms: &[Conditions]) -> Option<Table> {
    let line = |arm: &Conditions| {
        let cells = [
            arm.sent_share.map(|share| share * 100.0),
            arm.steal_share.map(|share| share * 100.0),
            arm.send_lag_p50_ms,
            arm.connections_opened,
            arm.generator_cpu_mcpu,
            arm.meter_cpu_mcpu,
        ];
        Line::new(&arm.arm, "", cells.map(|cell| cell.map(rounded).unwrap_or_default()))
    };
    let head = [
        "Requests sent (%)",
        "Stolen time (%)",
        "Send lag, p50 (ms)",
        "Connections opened",
        "Generator (mCPU)",
        "Meters (mCPU)",
    ];
    Table::new("Conditions of the load", &head, arms.iter().map(line))
}
