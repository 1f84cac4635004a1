//! The meters of all nodes, read as one.

use std::time::{Duration, Instant};

use futures::future::try_join_all;
use meshcost_apps::protocol::{MeterSlice, PollWatch, StartWatch};
use meshcost_core::record::{SLICE, Usage};

use super::link::{self, Clock, Link};
use crate::failure::Trouble;
use crate::target::{Deployment, Meter};

struct Station {
    link: Link,
    clock: Clock,
    slices: Vec<MeterSlice>,
}

pub struct Meters<'a> {
    deployment: &'a Deployment,
    stations: Vec<Station>,
}

impl<'a> Meters<'a> {
    pub async fn connect(deployment: &'a Deployment, token: &str) -> Result<Self, Trouble> {
        let endpoints = deployment.meters.iter().map(|meter| &meter.endpoint);
        let station = |(link, clock)| Station { link, clock, slices: Vec::new() };
        let stations = link::greet_all(endpoints, token).await?.into_iter().map(station).collect();
        Ok(Self { deployment, stations })
    }

    /// The soonest that they and others, as far away as this, can all be told to start.
    pub fn soonest(&self, round_trips: impl Iterator<Item = Duration>) -> Instant {
        let own = self.stations.iter().map(|station| station.clock.round_trip);
        Instant::now() + own.chain(round_trips).max().unwrap_or_default() * 2
    }

    /// Each node's name and clock.
    pub fn clocks(&self) -> impl Iterator<Item = (&str, Clock)> {
        self.deployment
            .meters
            .iter()
            .zip(&self.stations)
            .map(|(meter, s)| (meter.node.as_str(), s.clock))
    }

    pub async fn start(&mut self, start: Instant) -> Result<(), Trouble> {
        let number = link::new_number();
        let start_one = async |(station, meter): (&mut Station, &Meter)| {
            station.slices.clear();
            let subjects = meter.subjects.iter().map(|(_, subject)| subject.clone()).collect();
            station
                .link
                .call(&StartWatch { number, start: station.clock.at(start), subjects })
                .await
        };
        try_join_all(self.stations.iter_mut().zip(&self.deployment.meters).map(start_one)).await?;
        Ok(())
    }

    /// Fetches what is new, and gives the number of slices that every meter has read.
    pub async fn poll(&mut self) -> Result<usize, Trouble> {
        let poll_one = async |station: &mut Station| {
            let new = station.link.call(&PollWatch { from: station.slices.len() }).await?;
            station.slices.extend(new);
            Ok::<_, Trouble>(station.slices.len())
        };
        Ok(try_join_all(self.stations.iter_mut().map(poll_one))
            .await?
            .into_iter()
            .min()
            .unwrap_or(0))
    }

    pub fn unread(&self) -> Usage {
        Usage { machines: Vec::new(), containers: vec![None; self.deployment.containers.len()] }
    }

    pub fn usage(&self, slice: usize) -> Usage {
        let mut usage = self.unread();
        for (station, meter) in self.stations.iter().zip(&self.deployment.meters) {
            let reading = &station.slices[slice];
            usage.machines.extend(meter.reads_machine.then_some(reading.machine));
            for ((container, _), used) in meter.subjects.iter().zip(&reading.subjects) {
                usage.containers[*container] = *used;
            }
        }
        usage
    }
}

/// Refuses a load whose order took so long that its slices may not be the meters'.
pub fn check_punctual(watch: Instant) -> Result<(), Trouble> {
    if watch.elapsed() > SLICE * 2 {
        return Err(Trouble::void("the order to start the load arrived too late"));
    }
    Ok(())
}
