//! One point's load: starts the generator and the meters on one grid of slices, and stops when
//! enough of those were quiet.

use std::ops::Range;
use std::time::{Duration, Instant};

use meshcost_apps::protocol::{LoadProgress, Prepared, StartLoad};
use meshcost_core::quiet::{MAX_STRETCH, quiet_slices};
use meshcost_core::record::{LoadSlice, Phase, PointRecord, Slice, Usage, slices_in, time_of};
use meshcost_core::scenario::{HttpLoad, Shape};
use tokio::time::{sleep, sleep_until};

use super::averages::{self, Averages};
use super::generators::Generators;
use super::link;
use super::meters::{self, Meters};
use crate::failure::Trouble;
use crate::target::{Deployment, Target};

/// Polls cost the nodes a little, so they are as rare as the generator's heartbeat allows.
pub const SLICES_BETWEEN_POLLS: usize = 8;
pub const SOON: Duration = Duration::from_millis(15);

pub struct Sampler<'a> {
    deployment: &'a Deployment,
    pub generators: Generators,
    meters: Meters<'a>,
    keepalive: bool,
}

/// One point of a trial.
#[derive(Default)]
pub struct Measured {
    pub idle: Vec<Usage>,
    pub record: PointRecord,
    /// From the first measured slice to the last.
    pub window: Option<Range<Instant>>,
}

impl Measured {
    /// Adds slices whose grid began at `start`.
    pub fn extend(&mut self, start: Instant, slices: Vec<Slice>) {
        let count = |phase| slices.iter().filter(|slice| slice.phase == phase).count();
        let warm = start + time_of(count(Phase::Warmup));
        let from = self.window.as_ref().map_or(warm, |window| window.start);
        self.window = Some(from..warm + time_of(count(Phase::Measured)));
        self.record.slices.extend(slices);
    }
}

/// A load that has been started, and what has been heard of it.
struct Running<'a> {
    load: &'a HttpLoad,
    idle: usize,
    start: Instant,
    /// The most measured slices; none if the load ends by itself.
    longest: Option<usize>,
    unmatched: Vec<LoadSlice>,
    slices: Vec<Slice>,
    progress: LoadProgress,
    averages: Option<Averages>,
    is_sent_by_goose: bool,
}

impl<'a> Sampler<'a> {
    pub async fn connect(
        deployment: &'a Deployment,
        token: &str,
        keepalive: bool,
    ) -> Result<Self, Trouble> {
        let (generators, meters) = tokio::try_join!(
            Generators::connect(&deployment.senders, token),
            Meters::connect(deployment, token)
        )?;
        Ok(Self { deployment, generators, meters, keepalive })
    }

    /// With `last`, goose's slow shutdown is not waited for.
    pub async fn measure(
        &mut self,
        target: &mut impl Target,
        load: &HttpLoad,
        requests: Vec<Prepared>,
        idle: Duration,
        last: bool,
    ) -> Result<Measured, Trouble> {
        let idle = if self.deployment.averaged { 0 } else { slices_in(idle) };
        let mut running = self.start(load, requests, idle).await?;
        while let Some(missing) = running.missing() {
            let due =
                running.start + time_of(running.slices.len() + missing.min(SLICES_BETWEEN_POLLS));
            sleep_until((due.max(Instant::now()) + SOON).into()).await;
            self.poll(&mut running, false).await?;
            let read = self.meters.poll().await?;
            running.pair(&self.meters, read);
            if let Some(averages) = running.averages.as_mut().filter(|_| !running.progress.drained)
            {
                averages.add(target.averages().await);
            }
        }
        loop {
            self.poll(&mut running, true).await?;
            if running.progress.outcome.is_some()
                || (running.progress.drained && last && !running.is_sent_by_goose)
            {
                break;
            }
            sleep(SOON).await;
        }
        let idle = (0..running.idle).map(|slice| self.meters.usage(slice)).collect();
        Ok(Measured { idle, ..running.finish(&self.meters.unread()) })
    }

    async fn start<'l>(
        &mut self,
        load: &'l HttpLoad,
        requests: Vec<Prepared>,
        idle: usize,
    ) -> Result<Running<'l>, Trouble> {
        let clocks: Vec<_> = self.meters.clocks().collect();
        let watch = self.meters.soonest(self.generators.round_trips())
            + setup_time(load).saturating_sub(time_of(idle)).max(SOON * 3);
        let start = watch + time_of(idle);
        let warm = start + time_of(load.warmup_slices());
        let averages = self
            .deployment
            .averaged
            .then(|| Averages::new(&self.deployment.containers, &clocks, warm));
        let waiting = averages.as_ref().map_or(0, |_| slices_in(averages::LONGEST_WAIT));
        let longest = load.wanted_slices().map(|wanted| waiting.max(wanted * MAX_STRETCH));
        let order = StartLoad {
            number: link::new_number(),
            start: Duration::ZERO,
            longest: longest.map(|slices| time_of(load.warmup_slices() + slices + 1)),
            requests,
            keepalive: self.keepalive,
            phase: 0.0,
            load: load.clone(),
        };
        tokio::try_join!(self.meters.start(watch), self.generators.start(&order, start))?;
        meters::check_punctual(watch)?;
        let (unmatched, slices, progress) = Default::default();
        let is_sent_by_goose = order.is_sent_by_goose();
        Ok(Running {
            load,
            idle,
            start,
            longest,
            unmatched,
            slices,
            progress,
            averages,
            is_sent_by_goose,
        })
    }

    async fn poll(&mut self, running: &mut Running<'_>, stop: bool) -> Result<(), Trouble> {
        running.progress = self.generators.poll(stop).await?;
        running.unmatched.append(&mut running.progress.slices);
        Ok(())
    }
}

/// What goose needs to launch the users who must be there at the start.
fn setup_time(load: &HttpLoad) -> Duration {
    let users = match load.shape {
        Shape::Rate { max_connections: users, .. } | Shape::Requests { connections: users, .. } => {
            users
        }
        _ => 0,
    };
    Duration::from_millis(80)
        + Duration::from_micros(100) * u32::try_from(users).unwrap_or(u32::MAX)
}

impl Running<'_> {
    /// The fewest further slices that could be enough; none if there are enough.
    fn missing(&self) -> Option<usize> {
        if self.progress.drained && self.unmatched.is_empty() {
            return None;
        }
        let (Some(wanted), Some(longest)) = (self.load.wanted_slices(), self.longest) else {
            return Some(if self.progress.drained { self.unmatched.len() } else { 2 });
        };
        let warmup = self.load.warmup_slices();
        let left_of = |measured: usize| (warmup + measured).saturating_sub(self.slices.len());
        let for_quiet = (left_of(0) + wanted).saturating_sub(quiet_slices(&self.slices).len());
        let waits = self.averages.as_ref().is_some_and(|averages| !averages.are_complete());
        let for_averages = if waits { left_of(longest).min(4) } else { 0 };
        Some(for_quiet.min(left_of(wanted * MAX_STRETCH)).max(for_averages))
            .filter(|missing| *missing > 0)
    }

    /// Joins the generator's slices with the meters', as far as both have come and more are wanted.
    fn pair(&mut self, meters: &Meters, read: usize) {
        let count = read.saturating_sub(self.idle + self.slices.len()).min(self.unmatched.len());
        let most = self.longest.map_or(usize::MAX, |longest| self.load.warmup_slices() + longest);
        for load in self.unmatched.drain(..count.min(most - self.slices.len())) {
            let index = self.slices.len();
            let phase =
                if index < self.load.warmup_slices() { Phase::Warmup } else { Phase::Measured };
            self.slices.push(Slice { phase, load, usage: meters.usage(self.idle + index) });
        }
    }

    fn finish(mut self, unread: &Usage) -> Measured {
        if let Some(used) = self.averages.as_ref().map(Averages::per_slice) {
            for slice in self.slices.iter_mut().filter(|slice| slice.phase == Phase::Measured) {
                slice.usage.containers.clone_from(&used);
            }
        }
        let draining = |load| Slice { phase: Phase::Drain, load, usage: unread.clone() };
        self.slices.extend(self.unmatched.into_iter().map(draining));
        let with_goose = self.is_sent_by_goose;
        let record = PointRecord {
            errors: self.progress.errors,
            connections_opened: (!with_goose).then_some(self.progress.connections_opened),
            goose: self.progress.outcome.and_then(Result::ok).filter(|_| with_goose),
            ..PointRecord::default()
        };
        let mut measured = Measured { record, ..Measured::default() };
        measured.extend(self.start, self.slices);
        measured
    }
}
