//! Where a test's requests go among the user's Services, and what that lets the proxies prove.

use std::collections::BTreeSet;

use meshcost_core::input::suggestion;
use meshcost_core::scenario::{Test, Via};

use super::Manifests;
use super::shapes::{ServicePort, ServiceShape, Workload};
use crate::failure::{Failure, Result};
use crate::target::kubernetes::hops::Claim;

/// One target of a test's requests.
pub struct Way<'a> {
    pub target: Option<String>,
    pub service: &'a ServiceShape,
    pub port: u16,
    /// The load goes to one pod's own address.
    pub is_to_pod: bool,
    /// The workloads behind it, with their pods' ports.
    pub ends: Vec<(&'a Workload, u16)>,
}

impl Manifests {
    fn service_ports(&self) -> impl Iterator<Item = (&ServiceShape, &ServicePort)> {
        self.services
            .iter()
            .flat_map(|service| service.ports.iter().map(move |port| (service, port)))
    }

    fn served_by(&self, workload: &Workload) -> BTreeSet<u16> {
        self.service_ports().filter_map(|(service, port)| workload.behind(service, port)).collect()
    }

    /// Every port on which one of the workloads can be called.
    pub fn ports(&self) -> BTreeSet<u16> {
        let of_pods = self.lasting().flat_map(|workload| self.served_by(workload));
        self.service_ports().map(|(_, port)| port.port).chain(of_pods).collect()
    }

    fn way(&self, test: &Test, target: Option<&String>) -> Result<Way<'_>> {
        let fault = |cause: String| Failure::input(format!("the test `{}`: {cause}", test.name));
        let spelled = |(service, port): (&ServiceShape, &ServicePort)| {
            format!("{}:{}", service.name, port.port)
        };
        let is_meant = |&(service, port): &(&ServiceShape, &ServicePort)| {
            let by_name = port.name.as_ref().map(|name| format!("{}:{name}", service.name));
            target.is_none_or(|t| {
                *t == service.name || *t == spelled((service, port)) || Some(t) == by_name.as_ref()
            })
        };
        let meant: Vec<_> = self.service_ports().filter(is_meant).collect();
        let [(service, port)] = meant[..] else {
            let all: Vec<String> = self.service_ports().map(spelled).collect();
            let choices: Vec<&str> = all.iter().map(String::as_str).collect();
            return Err(match target {
                _ if all.is_empty() => {
                    fault("the manifests have no Service to call".into()).remedy("add one")
                }
                Some(target) if meant.is_empty() => {
                    fault(format!("the manifests have no Service `{target}`"))
                        .remedy(suggestion(target, &choices))
                }
                _ => fault("a request could go to several Services or ports".into()).remedy(
                    format!("give each of `requests` a `target`, one of: {}", all.join(", ")),
                ),
            });
        };
        let ends: Vec<_> =
            self.lasting().filter_map(|w| Some((w, w.behind(service, port)?))).collect();
        let is_to_pod = service.is_headless || test.traffic.via == Via::PodIp;
        let (name, pods) =
            (&service.name, ends.iter().map(|(workload, _)| workload.replicas).sum::<usize>());
        if ends.is_empty() {
            Err(fault(format!("the Service `{name}` leads to no pod of the manifests"))
                .remedy("check its `selector` and `targetPort`"))
        } else if is_to_pod && pods > 1 {
            Err(fault(format!("the load would reach one of the {pods} pods of `{name}`"))
                .remedy("call a Service that has a cluster IP, with `via: service`"))
        } else {
            Ok(Way { target: target.cloned(), service, port: port.port, is_to_pod, ends })
        }
    }

    /// One for each target of the test's requests.
    pub(super) fn ways(&self, test: &Test) -> Result<Vec<Way<'_>>> {
        let usual = test.traffic.mix.is_empty().then_some(None);
        let targets: BTreeSet<_> =
            test.traffic.requests().map(|request| request.target.as_ref()).chain(usual).collect();
        targets.into_iter().map(|target| self.way(test, target)).collect()
    }

    /// A workload that alone is behind a target must have seen all its requests. Of any other,
    /// only some traffic can be expected.
    pub fn claims(&self, test: &Test) -> Result<Vec<Claim>> {
        let (mut ways, mix) = (self.ways(test)?, &test.traffic.mix);
        ways.retain(|way| {
            mix.iter().any(|r| r.target == way.target) || (mix.is_empty() && way.target.is_none())
        });
        let claim = |workload: &Workload| {
            let port_of = |way: &Way| {
                way.ends.iter().find(|(end, _)| end.name == workload.name).map(|(_, port)| *port)
            };
            let called: BTreeSet<u16> = ways.iter().filter_map(port_of).collect();
            let alone = ways.iter().filter(|way| way.ends.len() == 1 && port_of(way).is_some());
            let is_entry = !called.is_empty();
            (is_entry || !self.settings.idle.contains(&workload.name)).then(|| Claim {
                workload: workload.name.clone(),
                ports: if is_entry { called } else { self.served_by(workload) }
                    .into_iter()
                    .collect(),
                is_entry,
                targets: alone.map(|way| way.target.clone()).collect(),
            })
        };
        let mut claims: Vec<Claim> = self.lasting().filter_map(claim).collect();
        claims.sort_by_key(|claim| !claim.is_entry);
        Ok(claims)
    }
}
