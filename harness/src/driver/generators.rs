//! A test's generators, driven as one.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use futures::future::try_join_all;
use meshcost_apps::protocol::{LoadProgress, PollLoad, Prepared, Probe, StartLoad};
use meshcost_core::record::LoadSlice;

use super::link::{self, Clock, Link};
use crate::failure::Trouble;
use crate::target::Sender;

struct Generator {
    link: Link,
    clock: Clock,
    received: usize,
    /// Its slices that some other generator has yet to match.
    waiting: VecDeque<LoadSlice>,
}

pub struct Generators(Vec<Generator>);

impl Generators {
    pub async fn connect(senders: &[Sender], token: &str) -> Result<Self, Trouble> {
        let greeted = link::greet_all(senders.iter().map(|sender| &sender.endpoint), token).await?;
        let generator = |(link, clock)| Generator { link, clock, received: 0, waiting: [].into() };
        Ok(Self(greeted.into_iter().map(generator).collect()))
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn round_trips(&self) -> impl Iterator<Item = Duration> {
        self.0.iter().map(|generator| generator.clock.round_trip)
    }

    pub async fn probe(
        &mut self,
        from: usize,
        request: &Prepared,
    ) -> Result<Result<String, String>, Trouble> {
        self.0[from]
            .link
            .call(&Probe { number: link::new_number(), request: request.clone() })
            .await
    }

    /// Gives each its share of the order's load, to begin at the same moment.
    pub async fn start(&mut self, order: &StartLoad, start: Instant) -> Result<(), Trouble> {
        let count = self.count();
        let start_one = async |(index, generator): (usize, &mut Generator)| {
            generator.received = 0;
            generator.waiting.clear();
            let own = StartLoad {
                start: generator.clock.at(start),
                phase: index as f64 / count as f64,
                load: order.load.share(count),
                ..order.clone()
            };
            generator.link.call(&own).await
        };
        try_join_all(self.0.iter_mut().enumerate().map(start_one)).await.map(|_| ())
    }

    /// The progress of all together, with the new slices that all have finished.
    pub async fn poll(&mut self, stop: bool) -> Result<LoadProgress, Trouble> {
        let each = try_join_all(self.0.iter_mut().map(|generator| generator.poll(stop))).await?;
        let running = self.0.iter().zip(&each).filter(|(_, progress)| !progress.drained);
        let whole = running.map(|(generator, _)| generator.waiting.len()).min();
        let whole = whole.or(self.0.iter().map(|generator| generator.waiting.len()).max());
        let mut sum = LoadProgress { drained: true, ..LoadProgress::default() };
        for _ in 0..whole.unwrap_or(0) {
            let parts: Vec<_> = self.0.iter_mut().filter_map(|g| g.waiting.pop_front()).collect();
            sum.slices.push(LoadSlice::pooled(&parts));
        }
        let outcomes = each.iter().map(|progress| progress.outcome.clone()?.ok());
        sum.outcome = outcomes.collect::<Option<Vec<_>>>().map(|all| match &all[..] {
            [only] => Ok(only.clone()),
            _ => Ok(all.into()),
        });
        for progress in each {
            sum.drained &= progress.drained;
            sum.connections_opened += progress.connections_opened;
            for (cause, count) in progress.errors {
                *sum.errors.entry(cause).or_default() += count;
            }
        }
        Ok(sum)
    }
}

impl Generator {
    async fn poll(&mut self, stop: bool) -> Result<LoadProgress, Trouble> {
        let mut progress = self.link.call(&PollLoad { from: self.received, stop }).await?;
        self.received += progress.slices.len();
        self.waiting.extend(progress.slices.drain(..));
        match &progress {
            LoadProgress { abandoned: true, .. } => Err(Trouble::void(
                "the generator heard nothing from meshcost for 30 s, and stopped",
            )),
            LoadProgress { outcome: Some(Err(error)), .. } => {
                Err(Trouble::void(format!("the generator failed: {error}")))
            }
            _ => Ok(progress),
        }
    }
}
