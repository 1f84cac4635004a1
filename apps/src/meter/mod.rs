//! The usage meter: reads a node's and its containers' counters at the end of every slice.
//!
//! The kubelet refreshes the same counters only every 10 to 20 s, too seldom for a short window.

mod cgroup;
pub mod machine;
mod subject;

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Context;
use meshcost_core::record::{ContainerUsage, MachineUsage, SLICE, time_of};

use self::machine::MachineCounters;
use self::subject::{Counters, Source};
use crate::control::{self, Call, Reply, moment, reply};
use crate::protocol::{MeterSlice, PollWatch, StartWatch};
use crate::timer::{Timer, micros};

/// A watch ends when it has this many slices that nobody fetched.
const MOST_UNFETCHED: usize = 600;

#[derive(Debug, clap::Args)]
pub struct Options {
    #[command(flatten)]
    control: control::Options,
    /// Where the node's /sys/fs/cgroup is mounted
    #[arg(long, default_value = "/sys/fs/cgroup")]
    cgroups: PathBuf,
}

struct Meter {
    cgroups: PathBuf,
    watch: Mutex<Option<Watch>>,
}

struct Watch {
    number: usize,
    slices: VecDeque<MeterSlice>,
    forgotten: usize,
    failure: Option<String>,
}

pub(crate) async fn run(options: Options) -> anyhow::Result<()> {
    let meter = Arc::new(Meter { cgroups: options.cgroups, watch: Mutex::default() });
    control::serve(options.control, move |call| std::future::ready(obey(&meter, &call))).await
}

fn obey(meter: &Arc<Meter>, call: &Call) -> Reply {
    let mut watch = meter.watch.lock().expect("nothing panics under this lock");
    if let Some(command) = call.read::<StartWatch>()? {
        let number = command.number;
        if watch.as_ref().is_none_or(|watch| watch.number != number) {
            let sources = subject::open(&command.subjects, &meter.cgroups);
            *watch = Some(Watch { number, slices: VecDeque::new(), forgotten: 0, failure: None });
            let (meter, start) = (meter.clone(), moment(command.start));
            tokio::spawn(async move {
                if let Err(error) = sample(&meter, number, start, &sources).await {
                    meter.update(number, |watch| watch.failure = Some(format!("{error:#}")));
                }
            });
        }
        reply(&command, &())
    } else if let Some(command) = call.read::<PollWatch>()? {
        let watch = watch.as_mut().context("no watch was started; the meter may have restarted")?;
        if let Some(failure) = &watch.failure {
            anyhow::bail!("{failure}");
        }
        let received = command.from.saturating_sub(watch.forgotten).min(watch.slices.len());
        watch.slices.drain(..received);
        watch.forgotten += received;
        reply(&command, &watch.slices.iter().cloned().collect())
    } else {
        call.unknown()
    }
}

impl Meter {
    /// Changes a watch, unless another has replaced it.
    fn update<T>(&self, number: usize, change: impl FnOnce(&mut Watch) -> T) -> Option<T> {
        let mut watch = self.watch.lock().expect("nothing panics under this lock");
        watch.as_mut().filter(|watch| watch.number == number).map(change)
    }
}

struct Reading {
    time: Instant,
    machine: MachineCounters,
    subjects: Vec<Option<Counters>>,
}

async fn sample(
    meter: &Meter,
    number: usize,
    start: Instant,
    sources: &[Option<Source>],
) -> anyhow::Result<()> {
    let read = || {
        anyhow::Ok(Reading {
            time: Instant::now(),
            machine: MachineCounters::read()?,
            subjects: sources.iter().map(|source| source.as_ref()?.read()).collect(),
        })
    };
    let mut timer = Timer::new()?;
    timer.sleep_until(start).await?;
    let (mut before, mut done) = (read()?, 0);
    loop {
        timer.sleep_until(start + time_of(done + 1)).await?;
        let after = read()?;
        // After a pause, every slice that it covered gets the same reading, and so the same steal.
        // A reading that is well into a slice stands for that slice too.
        let covered =
            usize::try_from((after.time + SLICE / 2 - start).as_nanos() / SLICE.as_nanos())?;
        let slice = between(&before, &after, (covered - done) as u64);
        let unfetched = meter.update(number, |watch| {
            watch.slices.extend(std::iter::repeat_n(slice, covered - done));
            watch.slices.len()
        });
        match unfetched {
            None => return Ok(()),
            Some(count) => {
                anyhow::ensure!(count < MOST_UNFETCHED, "the meter was not polled in time");
            }
        }
        (before, done) = (after, covered);
    }
}

/// One of `parts` equal shares of what happened between two readings.
fn between(before: &Reading, after: &Reading, parts: u64) -> MeterSlice {
    let share = |from: Duration, to: Duration| micros(to.saturating_sub(from)) / parts;
    let elapsed_us = micros(after.time - before.time) / parts;
    let subject = |(before, after): (&Option<Counters>, &Option<Counters>)| {
        let (before, after) = before.zip(*after)?;
        Some(ContainerUsage {
            elapsed_us,
            cpu_us: micros(after.cpu.checked_sub(before.cpu)?) / parts,
            memory_bytes: after.memory_bytes,
            periods: after.periods.checked_sub(before.periods)? / parts,
            throttled_periods: after.throttled_periods.checked_sub(before.throttled_periods)?
                / parts,
        })
    };
    MeterSlice {
        machine: MachineUsage {
            cpus: after.machine.cpus,
            elapsed_us,
            idle_us: share(before.machine.idle, after.machine.idle),
            steal_us: share(before.machine.steal, after.machine.steal),
        },
        subjects: before.subjects.iter().zip(&after.subjects).map(subject).collect(),
    }
}

#[cfg(test)]
mod tests {
    use meshcost_core::quiet::MAX_STEAL;

    use super::*;

    fn reading(stat: &str, time: Instant) -> Reading {
        Reading { time, machine: MachineCounters::parse(stat, 100).unwrap(), subjects: Vec::new() }
    }

    #[test]
    fn a_pause_spreads_its_steal_over_every_slice_that_it_covered() {
        let start = Instant::now();
        let before = reading("cpu  10 0 10 500 5 0 0 20 0 0\ncpu0 0\ncpu1 0\nintr 1", start);
        let after =
            reading("cpu  20 0 20 600 5 0 0 200 0 0\ncpu0 0\ncpu1 0\nintr 1", start + SLICE * 3);
        let machine = between(&before, &after, 3).machine;
        assert_eq!((machine.cpus, machine.elapsed_us, machine.steal_us), (2, 500_000, 600_000));
        assert!(machine.steal_share() > MAX_STEAL);
    }
}
