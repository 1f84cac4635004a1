//! Processes on this machine, chained through the reference sidecar.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use anyhow::Context;
use meshcost_apps::meter::machine::MachineCounters;
use meshcost_apps::protocol::APP_PORT;
use meshcost_apps::reference::IDENTITY_VARIABLE;
use meshcost_apps::reference::identity::Authority;
use meshcost_core::proof::Scope;
use meshcost_core::record::{Container, Environment, Node, Role};
use meshcost_core::scenario::{Arm, KnownCost, Placement, Scenario, Test};

use super::apps::{self, CLIENT, GENERATOR, SERVER};
use super::processes::{Processes, endpoint};
use super::{Credentials, Deployment, Door, Hop, Meter, Target};
use crate::failure::{Failure, Result, Trouble};

const ANY_PORT: &str = "127.0.0.1:0";
const NODE: &str = "local";

pub struct Local {
    scenario: Scenario,
    processes: Processes,
}

/// One trial's processes, while they are started from the last to the first.
struct Assembly<'a> {
    processes: &'a mut Processes,
    /// None without a mesh.
    authority: Option<Authority>,
    hops: Vec<Hop>,
}

struct Sidecar {
    process: usize,
    inbound: SocketAddr,
    outbound: SocketAddr,
    metrics: SocketAddr,
}

impl Assembly<'_> {
    async fn sidecar(
        &mut self,
        workload: &str,
        peer: Option<SocketAddr>,
        add: KnownCost,
    ) -> anyhow::Result<Option<Sidecar>> {
        let Some(authority) = &self.authority else { return Ok(None) };
        let mut arguments =
            vec!["sidecar".into(), format!("--add={}", serde_json::to_string(&add)?)];
        arguments
            .extend(["inbound", "outbound", "metrics"].map(|port| format!("--{port}={ANY_PORT}")));
        arguments.extend(peer.map(|peer| format!("--peer={peer}")));
        let identity = (IDENTITY_VARIABLE, &*authority.sidecar_identity()?);
        let (process, [inbound, outbound, metrics]) =
            self.processes.spawn(Role::Proxy, workload, &arguments, identity).await?;
        Ok(Some(Sidecar { process, inbound, outbound, metrics }))
    }

    /// Starts an app that calls `next`, with its sidecar, and gives the way into both.
    async fn serve(
        &mut self,
        workload: &str,
        next: Option<SocketAddr>,
        add: KnownCost,
        arguments: impl Fn(Option<SocketAddr>) -> Vec<String>,
    ) -> anyhow::Result<SocketAddr> {
        let Some(sidecar) = self.sidecar(workload, next, add).await? else {
            return self.processes.app(Role::App, workload, &arguments(next)).await;
        };
        let arguments = arguments(next.and(Some(sidecar.outbound)));
        let app = self.processes.app(Role::App, workload, &arguments).await?;
        self.processes.tell(sidecar.process, app).await?;
        if self.hops.first().is_none_or(|hop| hop.scope.workload != workload) {
            let scope =
                Scope { workload: workload.into(), ports: vec![APP_PORT], ..Scope::default() };
            let (request_pages, byte_pages) = Default::default();
            self.hops.iter_mut().for_each(|later| later.is_entry = false);
            self.hops.insert(
                0,
                Hop { scope, is_entry: true, targets: vec![None], request_pages, byte_pages },
            );
        }
        let page = endpoint(&format!("the proxy of {workload}"), sidecar.metrics);
        self.hops[0].request_pages.push(page.clone());
        self.hops[0].byte_pages.push(page);
        Ok(sidecar.inbound)
    }

    /// The way by which a meshed client reaches `entry`.
    async fn client_side(&mut self, client: &str, entry: SocketAddr) -> anyhow::Result<SocketAddr> {
        let sidecar = self.sidecar(client, Some(entry), KnownCost::default()).await?;
        let Some(sidecar) = sidecar else { return Ok(entry) };
        // Nothing calls a client, but a sidecar waits for an app's address.
        self.processes.tell(sidecar.process, entry).await?;
        Ok(sidecar.outbound)
    }

    async fn chain(
        &mut self,
        scenario: &Scenario,
        arm: &Arm,
        test: &Test,
    ) -> anyhow::Result<SocketAddr> {
        let mut entry = None;
        for app in scenario.workload.chain().iter().rev() {
            let add = if entry.is_none() { arm.add } else { KnownCost::default() };
            let arguments = |next: Option<SocketAddr>| {
                apps::of_chain(&scenario.workload, test, app, ANY_PORT, next.map(|n| n.to_string()))
            };
            entry = Some(self.serve(app, entry, add, arguments).await?);
        }
        let entry = entry.expect("a chain has an app");
        if test.has_meshed_client(scenario.client) {
            self.client_side(GENERATOR, entry).await
        } else {
            Ok(entry)
        }
    }

    async fn pair(&mut self) -> anyhow::Result<SocketAddr> {
        let arguments =
            |_| vec!["iperf3".into(), "--control-port=0".into(), format!("--listen={ANY_PORT}")];
        let server = self.serve(SERVER, None, KnownCost::default(), arguments).await?;
        self.client_side(CLIENT, server).await
    }
}

impl Local {
    pub fn new(scenario: &Scenario, credentials: &Credentials) -> Self {
        Self { scenario: scenario.clone(), processes: Processes::new(NODE, &credentials.token) }
    }

    async fn start(&mut self, arm: usize, test: &Test) -> anyhow::Result<Deployment> {
        let (arm, began) = (&self.scenario.arms[arm], Instant::now());
        // With no redirection here, datagrams that were sent to a sidecar would be lost.
        let mesh =
            arm.mesh().filter(|mesh| test.streams().is_none_or(|s| mesh.carries(s.transport)));
        let authority = mesh.map(|_| Authority::new()).transpose()?;
        let mut assembly = Assembly { processes: &mut self.processes, authority, hops: Vec::new() };
        let mut entries = Vec::new();
        match test.streams() {
            Some(streams) => {
                for _ in 0..streams.pairs {
                    entries.push(assembly.pair().await?);
                }
            }
            None => entries.push(assembly.chain(&self.scenario, arm, test).await?),
        }
        let (startup, hops, mut containers) = (began.elapsed(), assembly.hops, Vec::new());
        let senders = self.processes.senders(test).await?;
        let meter = self.processes.meter(&mut containers).await?;
        Ok(Deployment {
            startup,
            namespace: NODE.into(),
            senders,
            doors: entries.into_iter().map(|entry| Door::at(entry, NODE)).collect(),
            containers,
            meters: vec![Meter { reads_machine: true, ..meter }],
            hops,
            averaged: false,
        })
    }
}

fn this_machine() -> anyhow::Result<Node> {
    let memory = std::fs::read_to_string("/proc/meminfo")?;
    let kibibytes: u64 =
        memory.split_whitespace().nth(1).context("/proc/meminfo is empty")?.parse()?;
    Ok(Node {
        name: NODE.into(),
        machine: 0,
        kernel: std::fs::read_to_string("/proc/sys/kernel/osrelease")?.trim().into(),
        runtime: None,
        cpu_mcpu: MachineCounters::read()?.cpus as f64 * 1000.0,
        memory_bytes: kibibytes * 1024,
    })
}

impl Target for Local {
    fn describe(&self) -> String {
        "Local processes on loopback; no cluster is touched".into()
    }

    fn overhead(&self, trials: usize) -> Duration {
        Duration::from_millis(150).mul_f64(trials as f64)
    }

    async fn survey(&mut self) -> Result<Environment> {
        let node = this_machine()
            .map_err(|e| Failure::measurement(format!("cannot read /proc: {e:#}")))?;
        Ok(Environment {
            nodes: vec![node],
            placement: Placement::SameNode,
            usage_source: "process counters".into(),
            ..Environment::default()
        })
    }

    async fn prepare(&mut self) -> Result<Environment> {
        self.survey().await
    }

    async fn deploy(&mut self, arm: usize, test: &Test) -> Result<Deployment, Trouble> {
        self.tear_down().await;
        let started = self.start(arm, test).await;
        Ok(started
            .map_err(|e| Failure::measurement(format!("cannot start the workload: {e:#}")))?)
    }

    async fn inspect(&mut self, _: &mut [Container]) -> Result<(), Trouble> {
        self.processes.inspect()
    }

    async fn recover(&mut self) -> Result<Environment> {
        self.survey().await
    }

    async fn tear_down(&mut self) -> Vec<String> {
        self.processes.stop().await;
        Vec::new()
    }

    fn belongings(&self) -> Vec<String> {
        Vec::new()
    }
}
