//! Processes on this machine, chained through the reference sidecar.

use std::net::SocketAddr;
use std::process::Stdio;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Context;
use futures::FutureExt;
use meshcost_apps::meter::machine::MachineCounters;
use meshcost_apps::protocol::{ANNOUNCEMENT, Subject, TOKEN_VARIABLE};
use meshcost_apps::reference::IDENTITY_VARIABLE;
use meshcost_apps::reference::identity::Authority;
use meshcost_core::record::{Container, Environment, Node, Role};
use meshcost_core::scenario::{Client, KnownCost, Placement, Scenario};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::net::TcpStream;
use tokio::process::{Child, ChildStdout, Command};

use super::{Credentials, Deployment, Endpoint, Meter, Stream, Target, Unreachable};
use crate::failure::{Failure, Result, Trouble};

const ANY_PORT: &str = "127.0.0.1:0";
const NODE: &str = "local";

pub struct Local {
    scenario: Scenario,
    token: String,
    processes: Vec<Process>,
}

/// It exits when its standard input closes, so it cannot outlive the harness.
struct Process {
    child: Child,
    announcements: Lines<BufReader<ChildStdout>>,
    container: Container,
}

struct Sidecar {
    process: usize,
    inbound: SocketAddr,
    outbound: SocketAddr,
    metrics: Endpoint,
}

fn endpoint(name: &str, address: SocketAddr) -> Endpoint {
    let own = name.to_owned();
    let dial = move || {
        let name = own.clone();
        let connect = async move {
            let stream = TcpStream::connect(address).await.map_err(|error| {
                Unreachable::ForGood(Trouble::void(format!("{name} is gone: {error}")))
            })?;
            Ok(Box::new(stream) as Box<dyn Stream>)
        };
        connect.boxed()
    };
    Endpoint { name: name.into(), dial: Arc::new(dial) }
}

impl Local {
    pub fn new(scenario: &Scenario, credentials: &Credentials) -> Self {
        Self { scenario: scenario.clone(), token: credentials.token.clone(), processes: Vec::new() }
    }

    /// Starts an app, and gives the first `N` addresses that it announces.
    async fn spawn<const N: usize>(
        &mut self,
        role: Role,
        workload: &str,
        arguments: &[&str],
        secret: (&str, &str),
    ) -> anyhow::Result<[SocketAddr; N]> {
        let mut child = Command::new(std::env::current_exe()?)
            .args(["app", "--exit-with-stdin"])
            .args(arguments)
            .env(secret.0, secret.1)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            // Ctrl-C is for the harness, which then ends these in order.
            .process_group(0)
            .kill_on_drop(true)
            .spawn()?;
        let is_proxy = role == Role::Proxy;
        let container = Container {
            role,
            workload: workload.into(),
            pod: workload.into(),
            name: arguments[0].into(),
            node: NODE.into(),
            version: is_proxy.then(|| env!("CARGO_PKG_VERSION").into()),
            workers: is_proxy.then_some(1),
            ..Container::default()
        };
        let announcements = BufReader::new(child.stdout.take().expect("it is piped")).lines();
        let process = self.processes.push_mut(Process { child, announcements, container });
        let mut addresses = Vec::new();
        while addresses.len() < N {
            let line = process
                .announcements
                .next_line()
                .await?
                .with_context(|| format!("the {workload} exited"))?;
            let announced = line.strip_prefix(ANNOUNCEMENT).and_then(|rest| rest.split_once(' '));
            addresses
                .extend(announced.map(|(_, address)| address.parse::<SocketAddr>()).transpose()?);
        }
        Ok(addresses.try_into().expect("there are N"))
    }

    async fn app(&mut self, role: Role, arguments: &[&str]) -> anyhow::Result<SocketAddr> {
        let token = self.token.clone();
        let [address] = self.spawn(role, arguments[0], arguments, (TOKEN_VARIABLE, &token)).await?;
        Ok(address)
    }

    async fn sidecar(
        &mut self,
        authority: &Authority,
        workload: &str,
        peer: SocketAddr,
        add: KnownCost,
    ) -> anyhow::Result<Sidecar> {
        let (peer, add) = (peer.to_string(), serde_json::to_string(&add)?);
        let arguments = [
            "sidecar",
            "--inbound",
            ANY_PORT,
            "--outbound",
            ANY_PORT,
            "--metrics",
            ANY_PORT,
            "--peer",
            &peer,
            "--add",
            &add,
        ];
        let identity = authority.sidecar_identity()?;
        let [inbound, outbound, metrics] =
            self.spawn(Role::Proxy, workload, &arguments, (IDENTITY_VARIABLE, &identity)).await?;
        let metrics = endpoint(&format!("the proxy of {workload}"), metrics);
        Ok(Sidecar { process: self.processes.len() - 1, inbound, outbound, metrics })
    }

    /// Tells a sidecar where its app listens.
    async fn attach(&mut self, sidecar: &Sidecar, app: SocketAddr) -> anyhow::Result<()> {
        let stdin = self.processes[sidecar.process].child.stdin.as_mut().expect("it is piped");
        Ok(stdin.write_all(format!("{app}\n").as_bytes()).await?)
    }

    async fn bff(&mut self, backend: SocketAddr) -> anyhow::Result<SocketAddr> {
        self.app(Role::App, &["bff", "--listen", ANY_PORT, "--backend", &backend.to_string()]).await
    }

    /// Puts the BFF and the sidecars in front of the backend; gives the way in, and the proxies.
    async fn mesh(
        &mut self,
        backend: SocketAddr,
        add: KnownCost,
    ) -> anyhow::Result<(SocketAddr, Vec<(String, Endpoint)>)> {
        let authority = Authority::new()?;
        let back = self.sidecar(&authority, "backend", backend, add).await?;
        self.attach(&back, backend).await?;
        let front = self.sidecar(&authority, "bff", back.inbound, KnownCost::default()).await?;
        let bff = self.bff(front.outbound).await?;
        self.attach(&front, bff).await?;
        let mut entry = front.inbound;
        if self.scenario.client == Client::Meshed {
            let own = self.sidecar(&authority, "generator", entry, KnownCost::default()).await?;
            // Nothing calls the generator, but a sidecar waits for an app's address.
            self.attach(&own, entry).await?;
            entry = own.outbound;
        }
        Ok((entry, vec![("bff".into(), front.metrics), ("backend".into(), back.metrics)]))
    }

    async fn start(&mut self, arm: usize) -> anyhow::Result<Deployment> {
        let (arm, workload) = (self.scenario.arms[arm].clone(), &self.scenario.workload);
        let (version, delay) =
            (workload.backend_version.to_string(), workload.backend_delay.to_string());
        let began = Instant::now();
        let backend = self
            .app(
                Role::App,
                &["backend", "--listen", ANY_PORT, "--app-version", &version, "--delay", &delay],
            )
            .await?;
        let (entry, proxies) = match arm.mesh() {
            Some(_) => self.mesh(backend, arm.add).await?,
            None => (self.bff(backend).await?, Vec::new()),
        };
        let startup = began.elapsed();
        let generator = self.app(Role::Generator, &["generator", "--control-port", "0"]).await?;
        let meter = self.app(Role::Meter, &["meter", "--control-port", "0"]).await?;
        let ids = self.processes.iter().enumerate();
        let subjects =
            ids.filter_map(|(index, p)| Some((index, Subject::Process(p.child.id()?)))).collect();
        Ok(Deployment {
            startup,
            entry,
            generator: endpoint("the generator", generator),
            containers: self.processes.iter().map(|process| process.container.clone()).collect(),
            meters: vec![Meter {
                node: NODE.into(),
                endpoint: endpoint("the meter", meter),
                reads_machine: true,
                subjects,
            }],
            proxies,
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

    async fn deploy(&mut self, arm: usize) -> Result<Deployment, Trouble> {
        self.tear_down().await;
        let started = self.start(arm).await;
        Ok(started
            .map_err(|e| Failure::measurement(format!("cannot start the workload: {e:#}")))?)
    }

    async fn inspect(&mut self, _: &mut [Container]) -> Result<(), Trouble> {
        for Process { child, container, .. } in &mut self.processes {
            if let Ok(Some(status)) = child.try_wait() {
                return Err(Trouble::void(format!(
                    "the {} process ended: {status}",
                    container.name
                )));
            }
        }
        Ok(())
    }

    async fn recover(&mut self) -> Result<Environment> {
        self.survey().await
    }

    async fn tear_down(&mut self) -> Vec<String> {
        while let Some(mut process) = self.processes.pop() {
            // It can only fail to be killed by having exited.
            let _ = process.child.kill().await;
        }
        Vec::new()
    }

    fn belongings(&self) -> Vec<String> {
        Vec::new()
    }
}
