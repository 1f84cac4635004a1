//! A load of requests: the check of its path, its points, and the search for capacity.

use std::time::{Duration, Instant};

use meshcost_core::capacity::{self, Outcome, Step};
use meshcost_core::diagnosis::starved_generator;
use meshcost_core::quantity::Bytes;
use meshcost_core::scenario::{HttpLoad, Search, Shape};
use tokio::time::sleep;

use super::load::{Load, ROUTING_TIME};
use super::proof::Sent;
use super::requests::Requests;
use super::sampling::{Measured, Sampler};
use crate::failure::{Failure, Trouble};
use crate::target::{Hop, Target};

pub struct Http<'a> {
    sampler: Sampler<'a>,
    requests: Requests<'a>,
    has_replicas: bool,
    has_loaded: bool,
}

impl<'a> Http<'a> {
    pub fn new(sampler: Sampler<'a>, requests: Requests<'a>, has_replicas: bool) -> Self {
        Self { sampler, requests, has_replicas, has_loaded: false }
    }

    /// The inner error is why one generator never got the right reply to one request.
    async fn await_reply(
        &mut self,
        generator: usize,
        kind: usize,
    ) -> Result<Result<(), String>, Trouble> {
        let (request, began) = (&self.requests.mix(Bytes(0))[kind], Instant::now());
        let (mut in_a_row, mut first_answer) = (0, None);
        // A mesh that drops requests is a result, so a path that stays unsteady is accepted in the end.
        while in_a_row < 2
            && first_answer.is_none_or(|first: Instant| first.elapsed() < ROUTING_TIME / 5)
        {
            match self.sampler.generators.probe(generator, request).await? {
                Ok(reply) if self.requests.is_right(&reply) => {
                    self.requests.count_one(kind);
                    in_a_row += 1;
                    first_answer.get_or_insert_with(Instant::now);
                }
                Ok(words) | Err(words)
                    if first_answer.is_none() && began.elapsed() > ROUTING_TIME =>
                {
                    return Ok(Err(self.requests.quotable(&words)));
                }
                _ => {
                    in_a_row = 0;
                    sleep(Duration::from_millis(30)).await;
                }
            }
        }
        Ok(Ok(()))
    }

    async fn run(
        &mut self,
        target: &mut impl Target,
        load: &HttpLoad,
        idle: Duration,
        is_last: bool,
    ) -> Result<Measured, Trouble> {
        let mix = self.requests.mix(load.payload);
        let measured = self.sampler.measure(target, load, mix, idle, is_last).await?;
        self.requests.count(&measured.record);
        self.has_loaded = true;
        Ok(measured)
    }

    /// Keeps the slices of the best step, or of the last if none held.
    async fn search(
        &mut self,
        target: &mut impl Target,
        (load, search): (&HttpLoad, &Search),
        mut idle: Duration,
    ) -> Result<Measured, Trouble> {
        let (mut steps, mut kept) = (Vec::new(), Measured::default());
        while let Some(rate) = capacity::next_rate(search, &steps) {
            let load = HttpLoad { shape: search.at(rate), ..load.clone() };
            let mut measured = self.run(target, &load, std::mem::take(&mut idle), false).await?;
            let step = steps.push_mut(Step::judge(search, rate, &load, &measured.record));
            if step.outcome == Outcome::Held || capacity::found(&steps).is_none() {
                measured.idle.append(&mut kept.idle);
                kept = measured;
            }
        }
        kept.record.search = steps;
        Ok(kept)
    }
}

impl Load for Http<'_> {
    async fn await_path(&mut self) -> Result<Result<(), Failure>, Trouble> {
        let kinds = (0..self.requests.mix(Bytes(0)).len()).map(|kind| (0, kind));
        for (generator, kind) in kinds.chain((1..self.sampler.generators.count()).map(|g| (g, 0))) {
            if let Err(cause) = self.await_reply(generator, kind).await? {
                let what = self.requests.describe(kind);
                let message = format!("the generator gets no reply {what}: {cause}");
                let is_the_apps = cause.starts_with("HTTP 3") || cause.starts_with("HTTP 4");
                return if is_the_apps || cause.starts_with("gRPC status 12") {
                    let message = format!("the reply {what} is no success: {cause}");
                    let remedy = "check the request's `path`, `method` and `headers`, and any Ingress's class";
                    Err(Failure::measurement(message).remedy(remedy).into())
                } else {
                    Ok(Err(Failure::measurement(message)))
                };
            }
        }
        if self.has_replicas {
            // One reply does not show that every replica is routed to; kube-proxy syncs once a second.
            sleep(Duration::from_millis(1500)).await;
        }
        Ok(Ok(()))
    }

    async fn measure(
        &mut self,
        target: &mut impl Target,
        load: &HttpLoad,
        idle: Duration,
        is_last: bool,
    ) -> Result<Measured, Trouble> {
        match &load.shape {
            Shape::Capacity(search) => self.search(target, (load, search), idle).await,
            _ => self.run(target, load, idle, is_last).await,
        }
    }

    fn judge(&self, Measured { record, .. }: &Measured) -> Result<(), Trouble> {
        // A search goes as far as the generator does, and says so.
        if let Some(starved) =
            starved_generator(&record.slices).filter(|_| record.search.is_empty())
        {
            return Err(Trouble::Void(
                Failure::measurement(starved).remedy("lower the rate, or free a core on its node"),
            ));
        }
        if record.slices.iter().all(|slice| slice.load.ok == 0) {
            let commonest = record.errors.iter().max_by_key(|(_, count)| **count);
            let cause = commonest.map_or("none was sent", |(cause, _)| cause);
            return Err(Trouble::void(format!("no request succeeded: {cause}")));
        }
        Ok(())
    }

    fn sent(&self, hops: &[Hop]) -> Sent {
        Sent {
            amounts: hops.iter().map(|hop| self.requests.succeeded(&hop.targets)).collect(),
            least_bytes: Some(self.requests.least_bytes()),
            is_load: self.has_loaded,
        }
    }

    async fn verify(&mut self) -> Result<Result<Option<String>, String>, Trouble> {
        let Some(request) = self.requests.verification()? else { return Ok(Ok(None)) };
        let quote = |words: String| self.requests.quotable(&words);
        Ok(self.sampler.generators.probe(0, &request).await?.map(quote).map(Some).map_err(quote))
    }
}
