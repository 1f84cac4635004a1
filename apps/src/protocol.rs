//! What the harness and the apps say to each other.
//!
//! Commands are JSON, posted to a loopback-only port with the run's token. Each may be repeated
//! without harm, and results wait in the app, so a lost connection loses nothing.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::{Duration, SystemTime};

use meshcost_core::flows::Transfer;
use meshcost_core::record::{ContainerUsage, LoadSlice, MachineUsage};
use meshcost_core::scenario::{HttpLoad, Protocol, Shape, Streams};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// In pods. Local processes take whatever ports are free.
pub const APP_PORT: u16 = 8080;
pub const READY_PORT: u16 = 8081;
pub const CONTROL_PORT: u16 = 8089;
pub const WEBHOOK_PORT: u16 = 8443;

/// The pod annotation that holds the reference sidecar's added costs, as JSON.
pub const ADD_ANNOTATION: &str = "meshcost/add";

/// The pod annotation that holds the ports which the reference sidecar takes, if not the apps'.
pub const PORTS_ANNOTATION: &str = "meshcost/ports";

/// Where `app install` puts this program, and what a command that runs it there starts with.
pub const AGENT_FOLDER: &str = "/agent";
pub const AGENT_COMMAND: [&str; 4] =
    ["/agent/loader", "--library-path", "/agent", "/agent/meshcost"];

pub const TOKEN_VARIABLE: &str = "MESHCOST_TOKEN";
pub const TOKEN_HEADER: &str = "x-meshcost-token";

/// Starts each line on which an app says where it listens: `listening: NAME ADDRESS`.
pub const ANNOUNCEMENT: &str = "listening: ";

/// The generator stops when it has not been polled for this long.
pub const HEARTBEAT_LIMIT: Duration = Duration::from_secs(29);

/// What the BFF makes of the backend's version.
pub fn greeting(version: &str) -> String {
    format!("Congratulations! Version {version} of your application is running on Kubernetes.")
}

pub trait Command: Serialize + DeserializeOwned {
    const PATH: &'static str;
    /// After this long without a reply, the command is sent again on a new connection.
    const DEADLINE: Duration;
    type Reply: Serialize + DeserializeOwned;
}

macro_rules! commands {
    ($($command:ty: $path:literal, $seconds:literal -> $reply:ty;)*) => {$(
        impl Command for $command {
            const PATH: &'static str = $path;
            const DEADLINE: Duration = Duration::from_secs($seconds);
            type Reply = $reply;
        }
    )*};
}

commands! {
    Hello: "/hello", 4 -> Greeting;
    Probe: "/probe", 14 -> Result<String, String>;
    StartLoad: "/load/start", 4 -> ();
    PollLoad: "/load/poll", 4 -> LoadProgress;
    StartTransfer: "/transfer/start", 4 -> ();
    PollTransfer: "/transfer/poll", 20 -> Option<Result<Transfer, String>>;
    StartWatch: "/watch/start", 4 -> ();
    PollWatch: "/watch/poll", 4 -> Vec<MeterSlice>;
    GetAuthority: "/authority", 4 -> String;
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Hello;

#[derive(Debug, Serialize, Deserialize)]
pub struct Greeting {
    pub version: String,
    /// The app's own monotonic clock, on which start times are given.
    pub clock: Duration,
    /// The node's time of day, to place that node's own metrics.
    pub time_of_day: SystemTime,
}

/// One kind of request, with all its values filled in. It may hold secrets.
#[derive(Clone, Serialize, Deserialize)]
pub struct Prepared {
    pub address: SocketAddr,
    pub protocol: Protocol,
    pub method: String,
    pub host: String,
    pub path: String,
    pub headers: Vec<(String, String)>,
    /// For gRPC, the message without its frame.
    pub body: Vec<u8>,
    pub weight: u32,
}

impl Prepared {
    pub fn get(address: SocketAddr, path: &str) -> Self {
        Self {
            address,
            protocol: Protocol::Http1,
            method: "GET".into(),
            host: address.to_string(),
            path: path.into(),
            headers: Vec::new(),
            body: Vec::new(),
            weight: 1,
        }
    }
}

/// Sends one request down the real path, on a new connection. Gives the start of the reply.
#[derive(Serialize, Deserialize)]
pub struct Probe {
    /// A command with the last probe's number is a repeat, and sends nothing.
    pub number: usize,
    pub request: Prepared,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct StartLoad {
    /// A command with the current load's number is a repeat.
    pub number: usize,
    pub start: Duration,
    /// A timed load stops by itself after this long.
    pub longest: Option<Duration>,
    pub requests: Vec<Prepared>,
    pub keepalive: bool,
    /// The part of one interval by which a `rate` is put off, so that clients take turns.
    pub phase: f64,
    pub load: HttpLoad,
}

impl StartLoad {
    /// goose's own client sends a `users` test's requests, if a path says all about them.
    pub fn is_sent_by_goose(&self) -> bool {
        let [only] = &self.requests[..] else { return false };
        matches!(self.load.shape, Shape::Users { .. })
            && self.keepalive
            && (only.protocol, only.method.as_str()) == (Protocol::Http1, "GET")
            && only.host == only.address.to_string()
            && only.headers.is_empty()
            && only.body.is_empty()
    }
}

/// Runs an iperf3 client once.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct StartTransfer {
    /// A command with the current transfer's number is a repeat.
    pub number: usize,
    pub start: Duration,
    pub server: SocketAddr,
    /// The streams and their seconds. Without them, a few bytes check the path.
    pub load: Option<(Streams, u64)>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct PollTransfer;

#[derive(Debug, Serialize, Deserialize)]
pub struct PollLoad {
    /// The harness has the slices before this one, so they can be forgotten.
    pub from: usize,
    pub stop: bool,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct LoadProgress {
    pub slices: Vec<LoadSlice>,
    pub errors: BTreeMap<String, u64>,
    pub connections_opened: u64,
    /// Every request has ended, and there will be no more slices.
    pub drained: bool,
    /// The generator stopped by itself, for want of a heartbeat.
    pub abandoned: bool,
    /// goose has shut down, with its request metrics or an error.
    pub outcome: Option<Result<serde_json::Value, String>>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Subject {
    /// By its runtime's ID.
    Container(String),
    Process(u32),
    /// A process and its children.
    Family(u32),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct StartWatch {
    pub number: usize,
    pub start: Duration,
    pub subjects: Vec<Subject>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct PollWatch {
    pub from: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct MeterSlice {
    pub machine: MachineUsage,
    /// In the order of [`StartWatch::subjects`].
    pub subjects: Vec<Option<ContainerUsage>>,
}

/// Asks the injector for the certificate that its webhook is signed with.
#[derive(Debug, Serialize, Deserialize)]
pub struct GetAuthority;
