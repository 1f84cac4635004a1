//! A load of iperf3's streams: all pairs at once, or the links of a matrix step by step.

use std::time::{Duration, Instant};

use futures::future::try_join_all;
use meshcost_apps::protocol::{PollTransfer, StartTransfer};
use meshcost_core::flows::{self, Pair, Timeline};
use meshcost_core::record::{LoadSlice, SLICE, Slice, slices_in, time_of};
use meshcost_core::scenario::{HttpLoad, Streams};
use tokio::time::{sleep, sleep_until};

use super::link::{self, Clock, Link};
use super::load::{Load, ROUTING_TIME};
use super::meters::{self, Meters};
use super::proof::Sent;
use super::sampling::{Measured, SLICES_BETWEEN_POLLS, SOON};
use crate::failure::{Failure, Trouble};
use crate::target::{Deployment, Hop, Target};

/// Clients and their servers, by their places among the senders and the doors.
type Step = [(usize, usize)];

pub struct Transfers<'a> {
    deployment: &'a Deployment,
    streams: &'a Streams,
    clients: Vec<(Link, Clock)>,
    meters: Meters<'a>,
    arrived_bytes: u64,
}

impl<'a> Transfers<'a> {
    pub async fn connect(
        deployment: &'a Deployment,
        streams: &'a Streams,
        token: &str,
    ) -> Result<Self, Trouble> {
        let endpoints = deployment.senders.iter().map(|sender| &sender.endpoint);
        let (clients, meters) = tokio::try_join!(
            link::greet_all(endpoints, token),
            Meters::connect(deployment, token)
        )?;
        Ok(Self { deployment, streams, clients, meters, arrived_bytes: 0 })
    }

    fn steps(&self) -> Vec<Vec<(usize, usize)>> {
        let count = self.clients.len();
        if self.streams.matrix {
            flows::tournament(count)
        } else {
            vec![(0..count).zip(0..).collect()]
        }
    }

    fn ends(&self, (client, server): (usize, usize)) -> (String, String) {
        (self.deployment.senders[client].node.clone(), self.deployment.doors[server].node.clone())
    }

    async fn start(
        &mut self,
        step: &Step,
        start: Instant,
        seconds: Option<u64>,
    ) -> Result<(), Trouble> {
        let calls = self.clients.iter_mut().enumerate().filter_map(|(index, (link, clock))| {
            let (_, server) = step.iter().find(|(client, _)| *client == index)?;
            let order = StartTransfer {
                number: link::new_number(),
                start: clock.at(start),
                server: self.deployment.doors[*server].address,
                load: seconds.map(|seconds| (self.streams.clone(), seconds)),
            };
            Some(async move { link.call(&order).await })
        });
        try_join_all(calls).await.map(|_| ())
    }

    /// Waits for every pair's report, which is not due before `end`. The inner error is why
    /// one failed.
    async fn collect(
        &mut self,
        step: &Step,
        end: Option<Instant>,
    ) -> Result<Result<Vec<Timeline>, String>, Trouble> {
        let mut timelines: Vec<Option<Timeline>> = step.iter().map(|_| None).collect();
        while timelines.iter().any(Option::is_none) {
            let now = Instant::now();
            let due = end.map_or(now, |end| end.clamp(now, now + time_of(SLICES_BETWEEN_POLLS)));
            sleep_until((due + SOON * 3).into()).await;
            for (pair, timeline) in step.iter().zip(&mut timelines).filter(|(_, t)| t.is_none()) {
                let outcome = self.clients[pair.0].0.call(&PollTransfer).await?;
                match outcome.map(|transfer| Timeline::read(&transfer?)).transpose() {
                    Ok(read) => *timeline = read,
                    Err(cause) => {
                        let (from, to) = self.ends(*pair);
                        return Ok(Err(format!("iperf3 from {from} to {to} failed: {cause}")));
                    }
                }
            }
            if end.is_some() {
                self.meters.poll().await?;
            }
        }
        let timelines: Vec<Timeline> = timelines.into_iter().flatten().collect();
        self.arrived_bytes += timelines.iter().map(Timeline::bytes).sum::<u64>();
        Ok(Ok(timelines))
    }

    async fn run(
        &mut self,
        step: &Step,
        load: &HttpLoad,
        idle: usize,
        measured: &mut Measured,
    ) -> Result<(), Trouble> {
        let watch =
            self.meters.soonest(self.clients.iter().map(|(_, clock)| clock.round_trip)) + SOON * 6;
        let (start, seconds) = (watch + time_of(idle), self.streams.seconds(load.warmup));
        self.meters.start(watch).await?;
        self.start(step, start, Some(seconds)).await?;
        meters::check_punctual(watch)?;
        let end = start + Duration::from_secs(seconds);
        let timelines = self.collect(step, Some(end)).await?.map_err(Trouble::void)?;
        let aligned =
            flows::align(&timelines, measured.record.pairs.len(), load.warmup, self.streams)
                .map_err(Trouble::void)?;
        while self.meters.poll().await? < idle + aligned.len() {
            sleep(SOON).await;
        }
        measured.idle.extend((0..idle).map(|slice| self.meters.usage(slice)));
        let elapsed_us = SLICE.as_micros().try_into().expect("a slice is short");
        let slice = |(index, (phase, flows))| Slice {
            phase,
            load: LoadSlice { elapsed_us, flows, ..LoadSlice::default() },
            usage: self.meters.usage(idle + index),
        };
        measured.extend(start, aligned.into_iter().enumerate().map(slice).collect());
        for (pair, timeline) in step.iter().zip(timelines) {
            let (from, to) = self.ends(*pair);
            measured.record.pairs.push(Pair { from, to, version: timeline.version });
        }
        Ok(())
    }
}

impl Load for Transfers<'_> {
    async fn await_path(&mut self) -> Result<Result<(), Failure>, Trouble> {
        for step in self.steps() {
            let began = Instant::now();
            loop {
                self.start(&step, Instant::now(), None).await?;
                match self.collect(&step, None).await? {
                    Ok(_) => break,
                    Err(cause) if began.elapsed() > ROUTING_TIME => {
                        return Ok(Err(Failure::measurement(cause)));
                    }
                    Err(_) => sleep(Duration::from_millis(200)).await,
                }
            }
        }
        Ok(Ok(()))
    }

    async fn measure(
        &mut self,
        _: &mut impl Target,
        load: &HttpLoad,
        idle: Duration,
        _: bool,
    ) -> Result<Measured, Trouble> {
        let (mut measured, mut idle) = (Measured::default(), slices_in(idle));
        for step in self.steps() {
            self.run(&step, load, std::mem::take(&mut idle), &mut measured).await?;
        }
        Ok(measured)
    }

    fn sent(&self, hops: &[Hop]) -> Sent {
        Sent { amounts: vec![self.arrived_bytes; hops.len()], least_bytes: None, is_load: true }
    }
}
