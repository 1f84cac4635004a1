//! What the harness and the apps say to each other.
//!
//! Commands are JSON, posted to a loopback-only port with the run's token. Each may be repeated
//! without harm, and results wait in the app, so a lost connection loses nothing.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::{Duration, SystemTime};

use meshcost_core::record::{ContainerUsage, LoadSlice, MachineUsage};
use meshcost_core::scenario::HttpLoad;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// In pods. Local processes take whatever ports are free.
pub const APP_PORT: u16 = 8080;
pub const READY_PORT: u16 = 8081;
pub const CONTROL_PORT: u16 = 8089;
pub const WEBHOOK_PORT: u16 = 8443;

/// The pod annotation that holds the reference sidecar's added costs, as JSON.
pub const ADD_ANNOTATION: &str = "meshcost/add";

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
    Probe: "/probe", 14 -> Result<(), String>;
    StartLoad: "/load/start", 4 -> ();
    PollLoad: "/load/poll", 4 -> LoadProgress;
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

/// Sends one request down the real path, on a new connection.
#[derive(Debug, Serialize, Deserialize)]
pub struct Probe {
    pub address: SocketAddr,
    pub path: String,
    /// Text that the reply must hold.
    pub expect: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct StartLoad {
    /// A command with the current load's number is a repeat.
    pub number: usize,
    pub start: Duration,
    /// A timed load stops by itself after this long.
    pub longest: Option<Duration>,
    pub address: SocketAddr,
    pub path: String,
    pub load: HttpLoad,
}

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
