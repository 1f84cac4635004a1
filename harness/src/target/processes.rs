//! Apps as child processes: all of a `--local` run, or the clients of a test `from: here`.

use std::net::SocketAddr;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use futures::FutureExt;
use meshcost_apps::protocol::{ANNOUNCEMENT, Subject, TOKEN_VARIABLE};
use meshcost_core::record::{Container, Role};
use meshcost_core::scenario::Test;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::net::TcpStream;
use tokio::process::{Child, ChildStdout, Command};

use super::{Endpoint, Meter, Sender, Stream, Unreachable};
use crate::failure::Trouble;

const IPERF3: &str = "iperf3";

pub struct Processes {
    node: &'static str,
    token: String,
    running: Vec<Process>,
}

/// It exits when its standard input closes, so it cannot outlive the harness.
struct Process {
    child: Child,
    announcements: Lines<BufReader<ChildStdout>>,
    container: Container,
}

pub fn endpoint(name: &str, address: SocketAddr) -> Endpoint {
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

impl Processes {
    pub fn new(node: &'static str, token: &str) -> Self {
        Self { node, token: token.into(), running: Vec::new() }
    }

    /// Starts an app. Gives its number, and the first `N` addresses that it announces.
    pub async fn spawn<const N: usize>(
        &mut self,
        role: Role,
        workload: &str,
        arguments: &[String],
        secret: (&str, &str),
    ) -> anyhow::Result<(usize, [SocketAddr; N])> {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(["app", "--exit-with-stdin"]).args(arguments).env(secret.0, secret.1);
        // Ctrl-C is for the harness, which then ends these in order.
        #[cfg(unix)]
        command.process_group(0);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn()?;
        let is_proxy = role == Role::Proxy;
        let replica = self.running.iter().map(|process| &process.container);
        let replica = replica.filter(|c| (c.role, c.workload.as_str()) == (role, workload)).count();
        let container = Container {
            role,
            workload: workload.into(),
            pod: if replica == 0 { workload.into() } else { format!("{workload}-{replica}") },
            name: arguments[0].clone(),
            node: self.node.into(),
            version: is_proxy.then(|| env!("CARGO_PKG_VERSION").into()),
            workers: is_proxy.then_some(1),
            ..Container::default()
        };
        let announcements = BufReader::new(child.stdout.take().expect("it is piped")).lines();
        let process = self.running.push_mut(Process { child, announcements, container });
        let mut addresses = Vec::new();
        while addresses.len() < N {
            let line = process.announcements.next_line().await?;
            let line = line.with_context(|| format!("the {workload} exited"))?;
            let announced = line.strip_prefix(ANNOUNCEMENT).and_then(|rest| rest.split_once(' '));
            addresses
                .extend(announced.map(|(_, address)| address.parse::<SocketAddr>()).transpose()?);
        }
        Ok((self.running.len() - 1, addresses.try_into().expect("there are N")))
    }

    pub async fn app(
        &mut self,
        role: Role,
        workload: &str,
        arguments: &[String],
    ) -> anyhow::Result<SocketAddr> {
        let token = self.token.clone();
        let (_, [address]) =
            self.spawn(role, workload, arguments, (TOKEN_VARIABLE, &token)).await?;
        Ok(address)
    }

    async fn obedient(
        &mut self,
        role: Role,
        workload: &str,
        app: &str,
    ) -> anyhow::Result<Endpoint> {
        let address = self.app(role, workload, &[app.into(), "--control-port=0".into()]).await?;
        Ok(endpoint(&format!("the {workload}"), address))
    }

    pub async fn tell(&mut self, process: usize, address: SocketAddr) -> anyhow::Result<()> {
        let stdin = self.running[process].child.stdin.as_mut().expect("it is piped");
        Ok(stdin.write_all(format!("{address}\n").as_bytes()).await?)
    }

    pub async fn senders(&mut self, test: &Test) -> anyhow::Result<Vec<Sender>> {
        let (count, role, workload, app) = match test.streams() {
            Some(streams) => (streams.pairs, Role::App, "client", IPERF3),
            None => (test.traffic.clients, Role::Generator, "generator", "generator"),
        };
        let mut senders = Vec::new();
        for _ in 0..count {
            let endpoint = self.obedient(role, workload, app).await?;
            senders.push(Sender { node: self.node.into(), endpoint });
        }
        Ok(senders)
    }

    /// Starts a meter for all these processes, and adds them to a deployment's containers.
    pub async fn meter(&mut self, containers: &mut Vec<Container>) -> anyhow::Result<Meter> {
        let endpoint = self.obedient(Role::Meter, "meter", "meter").await?;
        let mut subjects = Vec::new();
        for Process { child, container, .. } in &self.running {
            let kind = if container.name == IPERF3 { Subject::Family } else { Subject::Process };
            subjects.extend(child.id().map(|id| (containers.len(), kind(id))));
            containers.push(container.clone());
        }
        Ok(Meter { node: self.node.into(), endpoint, reads_machine: false, subjects })
    }

    pub fn inspect(&mut self) -> Result<(), Trouble> {
        for Process { child, container, .. } in &mut self.running {
            if let Ok(Some(status)) = child.try_wait() {
                let name = &container.name;
                return Err(Trouble::void(format!("the {name} process ended: {status}")));
            }
        }
        Ok(())
    }

    pub async fn stop(&mut self) {
        while let Some(Process { mut child, container, .. }) = self.running.pop() {
            if container.name == IPERF3 {
                // Waiting closes its input, upon which it ends its own child too.
                let _ = tokio::time::timeout(Duration::from_secs(2), child.wait()).await;
            }
            // It can only fail to be killed by having exited.
            let _ = child.kill().await;
        }
    }
}
