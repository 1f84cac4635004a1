//! The meters of all nodes, read as one.

use std::time::Instant;

use futures::future::try_join_all;
use meshcost_apps::protocol::{MeterSlice, PollWatch, StartWatch};
use meshcost_core::record::Usage;

use super::link::{Clock, Link};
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
        let station = async |meter: &Meter| {
            let mut link = Link::new(&meter.endpoint, Some(token));
            Ok::<_, Trouble>(Station { clock: link.greet().await?, link, slices: Vec::new() })
        };
        Ok(Self {
            deployment,
            stations: try_join_all(deployment.meters.iter().map(station)).await?,
        })
    }

    /// Each node's name and clock.
    pub fn clocks(&self) -> impl Iterator<Item = (&str, Clock)> {
        self.deployment
            .meters
            .iter()
            .zip(&self.stations)
            .map(|(meter, s)| (meter.node.as_str(), s.clock))
    }

    pub async fn start(&mut self, number: usize, start: Instant) -> Result<(), Trouble> {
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
