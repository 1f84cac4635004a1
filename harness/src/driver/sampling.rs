//! One point's load: starts the generator and the meters on one grid of slices, and stops when
//! enough of those were quiet.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use meshcost_apps::protocol::{LoadProgress, PollLoad, StartLoad};
use meshcost_core::quiet::{MAX_STRETCH, quiet_slices};
use meshcost_core::record::{
    LoadSlice, Phase, PointRecord, SLICE, Slice, Usage, slices_in, time_of,
};
use meshcost_core::scenario::{HttpLoad, Shape};
use tokio::time::{sleep, sleep_until};

use super::averages::{self, Averages};
use super::link::{Clock, Link};
use super::meters::Meters;
use crate::failure::Trouble;
use crate::target::{Deployment, Target};

pub const PATH: &str = "/kungfutest/mytest";

/// Polls cost the nodes a little, so they are as rare as the generator's heartbeat allows.
const SLICES_BETWEEN_POLLS: usize = 8;
const SOON: Duration = Duration::from_millis(15);

pub struct Sampler<'a> {
    deployment: &'a Deployment,
    pub generator: Link,
    clock: Clock,
    meters: Meters<'a>,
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
}

fn path(load: &HttpLoad) -> String {
    match load.payload.0 {
        0 => PATH.into(),
        bytes => format!("{PATH}?payload={bytes}"),
    }
}

impl<'a> Sampler<'a> {
    pub async fn connect(deployment: &'a Deployment, token: &str) -> Result<Self, Trouble> {
        let mut generator = Link::new(&deployment.generator, Some(token));
        let (clock, meters) =
            tokio::try_join!(generator.greet(), Meters::connect(deployment, token))?;
        Ok(Self { deployment, generator, clock, meters })
    }

    pub fn entry(&self) -> SocketAddr {
        self.deployment.entry
    }

    /// Gives the idle window and the point. With `last`, goose's slow shutdown is not waited for.
    pub async fn measure(
        &mut self,
        target: &mut impl Target,
        load: &HttpLoad,
        idle: Duration,
        last: bool,
    ) -> Result<(Vec<Usage>, PointRecord), Trouble> {
        let mut running =
            self.start(load, if self.deployment.averaged { 0 } else { slices_in(idle) }).await?;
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
        let is_goose_wanted = matches!(load.shape, Shape::Users { .. });
        loop {
            self.poll(&mut running, true).await?;
            if running.progress.outcome.is_some()
                || (running.progress.drained && last && !is_goose_wanted)
            {
                break;
            }
            sleep(SOON).await;
        }
        let idle = (0..running.idle).map(|slice| self.meters.usage(slice)).collect();
        Ok((idle, running.finish(&self.meters.unread(), is_goose_wanted)))
    }

    async fn start<'l>(&mut self, load: &'l HttpLoad, idle: usize) -> Result<Running<'l>, Trouble> {
        let clocks: Vec<_> = self.meters.clocks().collect();
        let round_trip = clocks
            .iter()
            .map(|(_, clock)| clock.round_trip)
            .fold(self.clock.round_trip, Duration::max);
        let watch = Instant::now()
            + round_trip * 2
            + setup_time(load).saturating_sub(time_of(idle)).max(SOON * 3);
        let start = watch + time_of(idle);
        let warm = start + time_of(load.warmup_slices());
        let averages = self
            .deployment
            .averaged
            .then(|| Averages::new(&self.deployment.containers, &clocks, warm));
        let waiting = averages.as_ref().map_or(0, |_| slices_in(averages::LONGEST_WAIT));
        let longest = load.wanted_slices().map(|wanted| waiting.max(wanted * MAX_STRETCH));
        // The meters outlive a trial, so a count of this trial's loads would repeat.
        let number = rand::random::<u32>() as usize;
        let order = StartLoad {
            number,
            start: self.clock.at(start),
            longest: longest.map(|slices| time_of(load.warmup_slices() + slices + 1)),
            address: self.deployment.entry,
            path: path(load),
            load: load.clone(),
        };
        tokio::try_join!(self.meters.start(number, watch), self.generator.call(&order))?;
        if watch.elapsed() > SLICE * 2 {
            return Err(Trouble::void("the order to start the load arrived too late"));
        }
        let (unmatched, slices, progress) = Default::default();
        Ok(Running { load, idle, start, longest, unmatched, slices, progress, averages })
    }

    async fn poll(&mut self, running: &mut Running<'_>, stop: bool) -> Result<(), Trouble> {
        let from = running.slices.len() + running.unmatched.len();
        running.progress = self.generator.call(&PollLoad { from, stop }).await?;
        running.unmatched.append(&mut running.progress.slices);
        match &running.progress {
            LoadProgress { abandoned: true, .. } => Err(Trouble::void(
                "the generator heard nothing from meshcost for 30 s, and stopped",
            )),
            LoadProgress { outcome: Some(Err(error)), .. } => {
                Err(Trouble::void(format!("the generator failed: {error}")))
            }
            _ => Ok(()),
        }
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

    fn finish(mut self, unread: &Usage, with_goose: bool) -> PointRecord {
        if let Some(used) = self.averages.as_ref().map(Averages::per_slice) {
            for slice in self.slices.iter_mut().filter(|slice| slice.phase == Phase::Measured) {
                slice.usage.containers.clone_from(&used);
            }
        }
        let draining = |load| Slice { phase: Phase::Drain, load, usage: unread.clone() };
        self.slices.extend(self.unmatched.into_iter().map(draining));
        PointRecord {
            slices: self.slices,
            errors: self.progress.errors,
            connections_opened: (!with_goose).then_some(self.progress.connections_opened),
            goose: self.progress.outcome.and_then(Result::ok).filter(|_| with_goose),
            ..PointRecord::default()
        }
    }
}
