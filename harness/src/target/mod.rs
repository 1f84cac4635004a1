//! Where a run happens. A target only deploys, connects, inspects and tears down; the one
//! [`crate::driver`] does the measuring.

mod apps;
pub mod kubernetes;
#[cfg(target_os = "linux")]
pub mod local;
mod processes;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures::future::BoxFuture;
use meshcost_apps::protocol::Subject;
use meshcost_core::proof::Scope;
use meshcost_core::record::{Container, Environment};
use meshcost_core::scenario::Test;
use tokio::io::{AsyncRead, AsyncWrite};

use crate::failure::{Failure, Result, Trouble};

pub trait Target {
    /// What the run will touch, in one line.
    fn describe(&self) -> String;

    /// The time that a run of this many trials spends outside its tests.
    fn overhead(&self, trials: usize) -> Duration;

    /// Finds out where the run would happen, and changes nothing.
    async fn survey(&mut self) -> Result<Environment>;

    /// Sets up what all trials share, and says where they will run.
    async fn prepare(&mut self) -> Result<Environment>;

    /// Replaces the previous trial's workload with a new one, and waits until it is ready.
    async fn deploy(&mut self, arm: usize, test: &Test) -> Result<Deployment, Trouble>;

    /// Marks the containers that restarted since [`Self::deploy`]. A lost pod voids the trial.
    async fn inspect(&mut self, containers: &mut [Container]) -> Result<(), Trouble>;

    /// Gets ready for another attempt after a void one, and says where it will run.
    async fn recover(&mut self) -> Result<Environment>;

    /// The latest averages of a deployment whose meters cannot read containers.
    async fn averages(&mut self) -> Vec<Option<Average>> {
        Vec::new()
    }

    /// One value of a Secret: `NAME` in an arm's namespace, or `NAMESPACE/NAME` on its cluster.
    async fn secret(&self, _arm: usize, name: &str, _key: &str) -> Result<String> {
        Err(Failure::input(format!("--local cannot read the Secret {name}")).remedy("use `env`"))
    }

    /// The status and the body that a path of the API server of an arm's cluster gives.
    async fn get(&self, _arm: usize, _path: &str) -> Result<(u16, String), String> {
        Err("there is no cluster".into())
    }

    /// Adds what the target knows about traffic that did not get through.
    fn explain_blocked(&self, failure: Failure) -> Failure {
        failure
    }

    /// Removes everything that the run made, and names what is left.
    async fn tear_down(&mut self) -> Vec<String>;

    /// What may be left if [`Self::tear_down`] is cut short.
    fn belongings(&self) -> Vec<String>;
}

/// What sets one run's objects and commands apart from another's.
#[derive(Clone)]
pub struct Credentials {
    pub run: String,
    /// The apps obey only commands that carry it. It is never recorded or printed.
    pub token: String,
}

impl Credentials {
    pub fn new() -> Self {
        Self { run: crate::folder::new_id(), token: hex::encode(rand::random::<[u8; 16]>()) }
    }
}

/// One trial's workload, ready for load.
pub struct Deployment {
    pub startup: Duration,
    pub namespace: String,
    /// The generators, or iperf3's clients.
    pub senders: Vec<Sender>,
    /// One for each target of the test's requests, or for each of iperf3's servers.
    pub doors: Vec<Door>,
    pub containers: Vec<Container>,
    pub meters: Vec<Meter>,
    /// What must be proven; nothing in an arm without a mesh.
    pub hops: Vec<Hop>,
    /// Containers' usage comes from [`Target::averages`], and the meters read only their machines.
    pub averaged: bool,
}

pub struct Sender {
    pub node: String,
    pub endpoint: Endpoint,
}

/// A way into the workload.
pub struct Door {
    /// As a request names it.
    pub target: Option<String>,
    pub address: SocketAddr,
    pub host: String,
    /// Of the pod behind it.
    pub node: String,
}

impl Door {
    pub fn at(address: SocketAddr, node: &str) -> Self {
        Self { target: None, address, host: address.to_string(), node: node.into() }
    }
}

/// One workload behind the mesh, and the pages of the proxies that count its traffic.
pub struct Hop {
    pub scope: Scope,
    /// The test's own clients call it.
    pub is_entry: bool,
    /// The targets all of whose requests it gets. Without any, any traffic proves it.
    pub targets: Vec<Option<String>>,
    pub request_pages: Vec<Endpoint>,
    pub byte_pages: Vec<Endpoint>,
}

pub struct Meter {
    pub node: String,
    pub endpoint: Endpoint,
    /// It speaks for a machine that the workload runs on, and no earlier meter does.
    pub reads_machine: bool,
    /// By their place in [`Deployment::containers`].
    pub subjects: Vec<(usize, Subject)>,
}

/// A container's usage over a window, which is timed by its node's clock.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Average {
    pub end: SystemTime,
    pub window: Duration,
    pub cpu_mcpu: f64,
    pub memory_bytes: u64,
}

pub trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}

/// Why there is no connection.
pub enum Unreachable {
    /// Waiting will not help.
    ForGood(Trouble),
    ForNow(String),
}

pub type Dialled = BoxFuture<'static, Result<Box<dyn Stream>, Unreachable>>;

/// A port of a pod or a process.
#[derive(Clone)]
pub struct Endpoint {
    pub name: String,
    pub dial: Arc<dyn Fn() -> Dialled + Send + Sync>,
}
