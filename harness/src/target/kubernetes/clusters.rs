//! The clusters of a run: one, unless arms name contexts of their own.

use std::time::Duration;

use futures::future::join_all;
use meshcost_core::record::{Container, Environment, OtherCluster};
use meshcost_core::scenario::Test;

use super::{Blueprint, Kubernetes, api};
use crate::cli;
use crate::failure::{Failure, Result, Trouble};
use crate::target::{Average, Deployment, Target};

pub struct Clusters {
    /// The baseline's comes first.
    pub members: Vec<Kubernetes>,
    /// The one that has the last trial's pods.
    current: usize,
}

impl Clusters {
    /// It makes no request. Contexts that lead to one cluster share the first one's connection.
    pub async fn connect(
        subject: &cli::Subject,
        blueprint: &Blueprint,
        keep: bool,
    ) -> Result<Self> {
        let mut groups = vec![(api::connect(&subject.cluster).await?, Vec::new())];
        for (index, arm) in blueprint.arms() {
            let Some(context) = arm.context.as_ref().filter(|name| **name != groups[0].0.context)
            else {
                groups[0].1.push(index);
                continue;
            };
            if !subject.allowed_contexts.contains(context) {
                return Err(Failure::input(format!(
                    "the scenario runs `{}` in the context `{context}`",
                    arm.name
                ))
                .remedy(format!("if that is meant, confirm it with --allow-context {context}")));
            }
            let options = cli::Cluster {
                context: Some(context.clone()),
                kubeconfig: subject.cluster.kubeconfig.clone(),
            };
            let connection = api::connect(&options).await?;
            match groups.iter_mut().find(|(known, _)| known.cluster_id == connection.cluster_id) {
                Some((_, arms)) => arms.push(index),
                None => groups.push((connection, vec![index])),
            }
        }
        let member = |(connection, arms)| {
            Kubernetes::new(connection, Blueprint { arms, ..blueprint.clone() }, keep)
        };
        Ok(Self { members: groups.into_iter().map(member).collect(), current: 0 })
    }

    fn home_of(&self, arm: usize) -> usize {
        self.members
            .iter()
            .position(|member| member.arms().contains(&arm))
            .expect("each arm has a cluster")
    }

    /// Takes a step on each cluster, and gives their environments as one.
    async fn each(
        &mut self,
        step: impl AsyncFn(&mut Kubernetes) -> Result<Environment>,
    ) -> Result<Environment> {
        let mut whole = step(&mut self.members[0]).await?;
        for member in &mut self.members[1..] {
            let arms = member.site.blueprint.arms().map(|(_, arm)| arm.name.clone()).collect();
            whole.other_clusters.push(OtherCluster { arms, environment: step(member).await? });
        }
        Ok(whole)
    }

    fn naming_clusters(&self, things: Vec<Vec<String>>) -> Vec<String> {
        let named = self.members.iter().zip(things).flat_map(|(member, things)| {
            let lead =
                (self.members.len() > 1).then(|| format!("on {}, ", member.connection.context));
            things.into_iter().map(move |thing| lead.clone().unwrap_or_default() + &thing)
        });
        named.collect()
    }
}

impl Target for Clusters {
    fn describe(&self) -> String {
        self.members.iter().map(Kubernetes::describe).collect::<Vec<_>>().join("\n")
    }

    fn overhead(&self, trials: usize) -> Duration {
        self.members[0].overhead(trials)
    }

    async fn survey(&mut self) -> Result<Environment> {
        self.each(Kubernetes::survey).await
    }

    async fn prepare(&mut self) -> Result<Environment> {
        self.each(Kubernetes::prepare).await
    }

    async fn deploy(&mut self, arm: usize, test: &Test) -> Result<Deployment, Trouble> {
        let home = self.home_of(arm);
        if home != self.current {
            // Two clusters may share a machine, as those of kind do.
            self.members[self.current].vacate().await?;
            self.current = home;
        }
        self.members[home].deploy(arm, test).await
    }

    async fn inspect(&mut self, containers: &mut [Container]) -> Result<(), Trouble> {
        self.members[self.current].inspect(containers).await
    }

    async fn recover(&mut self) -> Result<Environment> {
        self.each(Kubernetes::recover).await
    }

    async fn averages(&mut self) -> Vec<Option<Average>> {
        self.members[self.current].averages().await
    }

    async fn secret(&self, arm: usize, name: &str, key: &str) -> Result<String> {
        self.members[self.home_of(arm)].secret(arm, name, key).await
    }

    async fn get(&self, arm: usize, path: &str) -> Result<(u16, String), String> {
        self.members[self.home_of(arm)].get(arm, path).await
    }

    fn explain_blocked(&self, failure: Failure) -> Failure {
        self.members[self.current].explain_blocked(failure)
    }

    async fn tear_down(&mut self) -> Vec<String> {
        let left = join_all(self.members.iter_mut().map(Kubernetes::tear_down)).await;
        self.naming_clusters(left)
    }

    fn belongings(&self) -> Vec<String> {
        self.naming_clusters(self.members.iter().map(Kubernetes::belongings).collect())
    }
}
