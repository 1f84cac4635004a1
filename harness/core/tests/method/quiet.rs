//! The choice of quiet slices, against a queue whose true latency is known.

use std::time::Duration;

use meshcost_core::histogram::Histogram;
use meshcost_core::quantity::{Bytes, Span};
use meshcost_core::quiet::{self, MAX_STRETCH};
use meshcost_core::record::{LoadSlice, MachineUsage, Phase, Slice, Usage};
use meshcost_core::scenario::{HttpLoad, Shape};
use meshcost_core::simulation::normal;
use meshcost_core::stats::mean;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

const WANTED: usize = 8;
/// Of one request a millisecond. The slower arm takes far longer to clear a backlog.
const SERVICE_MS: [f64; 2] = [0.3, 0.8];

/// The share stolen from a two-core virtual machine in each half second.
fn recorded_steal() -> Vec<f64> {
    let lines = include_str!("fixtures/proc-stat.txt").lines();
    let ticks: Vec<f64> =
        lines.map(|line| line.split_whitespace().nth(8).unwrap().parse().unwrap()).collect();
    ticks.windows(2).map(|pair| (pair[1] - pair[0]) / 100.0).collect()
}

/// Spells of a few seconds that take about a third of the slices.
fn simulated_steal(random: &mut ChaCha8Rng) -> Vec<f64> {
    let mut is_stolen = false;
    let next = |_| {
        is_stolen = random.random_bool(if is_stolen { 0.7 } else { 0.15 });
        if is_stolen { random.random_range(0.04..0.5) } else { 0.0 }
    };
    (0..WANTED * MAX_STRETCH * 40).map(next).collect()
}

/// A trial in which the server stands still for the stolen share of each slice, and for `stall`.
fn trial(service_ms: f64, steal: &[f64], stall: (f64, f64), random: &mut ChaCha8Rng) -> Vec<Slice> {
    let pause = |(index, share): (usize, &f64)| {
        let start = (index as f64 + random.random_range(0.0..=1.0 - share.min(1.0))) * 500.0;
        (start, start + share * 500.0)
    };
    let pauses: Vec<_> = steal.iter().enumerate().map(pause).chain([stall]).collect();
    let mut free_at = 0.0_f64;
    let serve = |due: usize| {
        let start = free_at.max(due as f64);
        let start = pauses
            .iter()
            .fold(start, |at, (from, to)| if (*from..*to).contains(&at) { *to } else { at });
        free_at = start + service_ms * (0.1 * normal(random)).exp();
        free_at
    };
    let ends: Vec<f64> = (0..steal.len() * 500).map(serve).collect();
    let mut slices = Vec::new();
    for (index, share) in steal.iter().enumerate() {
        let [first, last] =
            [index, index + 1].map(|edge| ends.partition_point(|end| *end < edge as f64 * 500.0));
        let mut latency = Histogram::default();
        (first..last).for_each(|due| {
            latency.record(Duration::from_secs_f64((ends[due] - due as f64) / 1e3));
        });
        let load = LoadSlice {
            due: 500,
            ok: (last - first) as u64,
            carried: (index * 500 - first) as u64,
            latency: latency.take(),
            ..LoadSlice::default()
        };
        let steal_us = Duration::from_secs_f64(*share).as_micros().try_into().unwrap();
        let machines = vec![MachineUsage { cpus: 2, elapsed_us: 500_000, idle_us: 0, steal_us }];
        slices.push(Slice {
            phase: Phase::Measured,
            load,
            usage: Usage { machines, containers: Vec::new() },
        });
        if quiet::quiet_slices(&slices).len() == WANTED {
            break;
        }
    }
    slices
}

/// None if the trial is flagged as disturbed.
fn quantile(slices: &[Slice], quantile: f64, all_slices: bool) -> Option<f64> {
    let shape = Shape::Rate {
        rate: 1000.0,
        connections: 1,
        max_connections: 1,
        duration: Span::from_millis(4000),
    };
    let chosen = quiet::select(
        slices,
        &HttpLoad { shape, payload: Bytes(0), warmup: Span::default() },
        all_slices,
    );
    Histogram::merged(chosen.slices.iter().map(|slice| &slice.load.latency))
        .quantile_ms(quantile)
        .filter(|_| !chosen.disturbed)
}

/// The mean relative error of a quantile in each arm, over the trials that are not flagged.
fn errors(steal: &[f64], which: f64, all_slices: bool) -> [f64; 2] {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    SERVICE_MS.map(|service_ms| {
        let mut measure = |steal: &[f64]| {
            quantile(&trial(service_ms, steal, (0.0, 0.0), &mut random), which, all_slices)
        };
        let truth = measure(&[0.0; WANTED]).unwrap();
        let figures: Vec<f64> =
            steal.chunks_exact(WANTED * MAX_STRETCH).filter_map(measure).collect();
        assert!(figures.len() >= 10);
        mean(&figures).unwrap() / truth - 1.0
    })
}

#[test]
fn neither_arm_is_favoured_under_recorded_or_simulated_steal() {
    for steal in [recorded_steal(), simulated_steal(&mut ChaCha8Rng::seed_from_u64(2))] {
        let [fast, slow] = errors(&steal, 0.5, false);
        assert!(fast.abs() < 0.02 && slow.abs() < 0.02, "{fast} {slow}");
        let ([_, with_the_rule], [_, without]) =
            (errors(&steal, 0.9, false), errors(&steal, 0.9, true));
        assert!(without > 1.0 && without > 10.0 * with_the_rule, "{with_the_rule} {without}");
    }
}

#[test]
fn a_stall_of_the_mesh_counts_in_full_beside_stolen_slices() {
    let mut steal = [0.0; WANTED * MAX_STRETCH];
    steal[0] = 0.2;
    let slices = trial(0.3, &steal, (2100.0, 2600.0), &mut ChaCha8Rng::seed_from_u64(3));
    assert!(!quiet::quiet_marks(&slices)[0]);
    assert!(quantile(&slices, 0.99, false).unwrap() > 460.0);
}

#[test]
fn a_saturated_arms_own_queue_is_not_set_aside() {
    let mut steal = [0.0; WANTED * MAX_STRETCH];
    steal[0] = 0.2;
    let slices = trial(1.2, &steal, (0.0, 0.0), &mut ChaCha8Rng::seed_from_u64(6));
    assert_eq!(slices.len(), 2 + WANTED);
    assert!(quantile(&slices, 0.5, false).unwrap() > 400.0);
}

#[test]
fn the_choice_never_reads_a_latency() {
    let mut random = ChaCha8Rng::seed_from_u64(4);
    for steal in simulated_steal(&mut random).chunks_exact(WANTED * MAX_STRETCH).take(10) {
        let mut slices = trial(0.8, steal, (0.0, 0.0), &mut random);
        let marks = quiet::quiet_marks(&slices);
        for slice in &mut slices {
            (slice.load.latency, slice.load.latency_sum_ns) =
                (Histogram::default().take(), random.random());
        }
        assert_eq!(quiet::quiet_marks(&slices), marks);
    }
}

#[test]
fn a_trial_with_under_a_third_of_its_slices_quiet_is_disturbed() {
    for (quiet, is_usable) in [(2, false), (3, true)] {
        let mut steal = [0.05; WANTED * MAX_STRETCH];
        steal[..quiet].fill(0.03);
        let slices = trial(0.3, &steal, (0.0, 0.0), &mut ChaCha8Rng::seed_from_u64(5));
        assert_eq!(quantile(&slices, 0.5, false).is_some(), is_usable);
    }
}
