//! What one round's readings predict for a fleet.
//!
//! A pod that answers a request and makes a call passes it through its proxy twice, as the BFF
//! does; one that only answers passes it once, as the backend does. With `calls` calls for each
//! request, the pods are of those two kinds in the ratio `calls : 1`, and each kind has its own
//! measured curve.

use super::curve::Curve;
use super::{Basis, Fleet};
use crate::figures::Figures;
use crate::metric::Metric;
use crate::quantity::MIB;
use crate::record::{Container, Role, Trial};
use crate::stats::mean;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Resource {
    /// In mCPU.
    Cpu,
    /// In MiB.
    Memory,
}

/// One trial's figures at each offered rate, in ascending order. There is at least one.
pub struct Round<'a>(pub Vec<(f64, &'a Figures<'a>)>);

impl Resource {
    fn requested(self, container: &Container) -> Option<f64> {
        match self {
            Self::Cpu => container.cpu_request_mcpu,
            Self::Memory => Some(container.memory_request_bytes? as f64 / MIB),
        }
    }

    fn used(self, figures: &Figures, container: usize) -> Option<f64> {
        match self {
            Self::Cpu => figures.containers[container].cpu_mcpu,
            Self::Memory => figures.containers[container].memory_mib,
        }
    }

    fn idle(self, trial: &Trial, container: usize) -> Option<f64> {
        let readings = trial.idle.iter().map(|usage| usage.containers[container]);
        let values = readings.map(|reading| match (self, reading?) {
            (Self::Cpu, read) => {
                (read.elapsed_us > 0).then(|| read.cpu_us as f64 * 1e3 / read.elapsed_us as f64)
            }
            (Self::Memory, read) => Some(read.memory_bytes as f64 / MIB),
        });
        mean(&values.collect::<Option<Vec<_>>>()?)
    }
}

/// The indices of the proxies in one workload's pods.
pub fn proxies_of(trial: &Trial, workload: &str) -> Vec<usize> {
    let containers = trial.containers.iter().enumerate();
    let own = containers.filter(|(_, c)| c.role == Role::Proxy && c.workload == workload);
    own.map(|(index, _)| index).collect()
}

/// The workload of the generator, if it has a proxy.
pub fn meshed_client(trial: &Trial) -> Option<&str> {
    let generator = trial.containers.iter().find(|c| c.role == Role::Generator)?;
    (!proxies_of(trial, &generator.workload).is_empty()).then_some(&generator.workload)
}

impl Round<'_> {
    pub fn trial(&self) -> &Trial {
        self.0[0].1.trial
    }

    /// The lowest and the highest rate that one pod of a workload took.
    pub fn range(&self, workload: &str) -> (f64, f64) {
        let replicas = proxies_of(self.trial(), workload).len() as f64;
        (self.0[0].0 / replicas, self.0[self.0.len() - 1].0 / replicas)
    }

    /// One proxy of a workload, as the mean of its replicas, when its pod takes `rate`.
    fn proxy(&self, workload: &str, rate: f64, basis: Basis, resource: Resource) -> Option<f64> {
        let trial = self.trial();
        let proxies = proxies_of(trial, workload);
        let over_replicas = |figure: &dyn Fn(usize) -> Option<f64>| {
            mean(&proxies.iter().map(|index| figure(*index)).collect::<Option<Vec<_>>>()?)
        };
        if basis == Basis::Requested {
            return over_replicas(&|index| resource.requested(&trial.containers[index]));
        }
        let point = |(offered, figures): &(f64, &Figures)| {
            let cost = over_replicas(&|index| resource.used(figures, index))?;
            Some((offered / proxies.len() as f64, cost))
        };
        let loaded = self.0.iter().map(point).collect::<Option<Vec<_>>>()?;
        let idle = match resource {
            _ if !trial.idle.is_empty() => over_replicas(&|index| resource.idle(trial, index))?,
            Resource::Cpu => 0.0,
            Resource::Memory => loaded.first()?.1,
        };
        Some(Curve::new(idle, loaded)?.at(rate))
    }

    pub fn proxies(&self, fleet: &Fleet, basis: Basis, resource: Resource) -> Option<f64> {
        let (pods, rate) = (fleet.pods as f64, fleet.rate_per_pod());
        let answering = pods / (1.0 + fleet.calls);
        let mut kinds = vec![("bff", pods - answering, rate), ("backend", answering, rate)];
        if let Some(client) = meshed_client(self.trial()) {
            let clients = (fleet.rps / self.range(client).1).ceil().max(1.0);
            kinds.push((client, clients, fleet.rps / clients));
        }
        let of_kind = |(workload, count, rate): (&str, f64, f64)| {
            Some(count * self.proxy(workload, rate, basis, resource)?)
        };
        kinds.into_iter().map(of_kind).sum()
    }

    pub fn control_plane(&self, basis: Basis, resource: Resource) -> Option<f64> {
        let containers = self.trial().containers.iter().filter(|c| c.role == Role::Control);
        containers.clone().next()?;
        let metric = match (basis, resource) {
            (Basis::Requested, _) => return containers.map(|c| resource.requested(c)).sum(),
            (_, Resource::Cpu) => Metric::CpuControl,
            (_, Resource::Memory) => Metric::MemoryControl,
        };
        mean(&self.0.iter().map(|(_, figures)| figures.get(metric)).collect::<Option<Vec<_>>>()?)
    }
}
