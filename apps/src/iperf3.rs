//! Runs the real iperf3: a server for as long as this app lives, or a client on command.

use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::Stdio;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use meshcost_core::flows::{self, Transfer};
use meshcost_core::record::SLICE;
use meshcost_core::scenario::Transport;
use tokio::process::{Child, Command};
use tokio::time::{sleep, sleep_until, timeout};

use crate::control::{self, Call, Reply, moment, reply};
use crate::process::announce;
use crate::protocol::{HEARTBEAT_LIMIT, PollTransfer, StartTransfer};

/// iperf3 would take a datagram's size from its TCP connection, which behind a sidecar is on
/// loopback. This size is the same in every arm, and fits an MTU of 1,400.
const DATAGRAM_BYTES: &str = "1372";
/// A server stops listening for a moment between tests.
const RETRY_TIME: Duration = Duration::from_secs(2);
/// Beyond its seconds, for its buffers to drain and its results to cross.
const GRACE: Duration = Duration::from_secs(20);
const CHECK_TIME: Duration = Duration::from_secs(5);

#[derive(Debug, clap::Args)]
pub struct Options {
    #[command(flatten)]
    control: control::Options,
    /// Be a server at this address
    #[arg(long)]
    listen: Option<SocketAddr>,
}

struct Client {
    number: usize,
    last_poll: Mutex<Instant>,
    outcome: OnceLock<Result<Transfer, String>>,
}

type Current = Arc<Mutex<Option<Arc<Client>>>>;

fn iperf3(port: u16) -> Command {
    let mut command = Command::new("iperf3");
    let interval = SLICE.as_secs_f64().to_string();
    command.args(["--json", "--interval", &interval, "--port", &port.to_string()]);
    command.stdin(Stdio::null()).kill_on_drop(true);
    command
}

fn spawn(command: &mut Command) -> anyhow::Result<Child> {
    command.spawn().context("cannot run iperf3")
}

pub async fn run(options: Options) -> anyhow::Result<()> {
    // Before any probe is answered, so that a pod without iperf3 is never ready.
    spawn(Command::new("iperf3").arg("--version").stdout(Stdio::null()))?.wait().await?;
    let mut server = match options.listen {
        Some(address) => Some(start_server(address).await?),
        None => None,
    };
    let current = Current::default();
    let serving = control::serve(options.control, move |call| std::future::ready(obey(&current, &call)));
    let Some(server) = &mut server else { return serving.await };
    tokio::select! {
        result = serving => result,
        status = server.wait() => bail!("the iperf3 server ended: {}", status?),
    }
}

async fn start_server(mut address: SocketAddr) -> anyhow::Result<Child> {
    if address.port() == 0 {
        address = TcpListener::bind(address)?.local_addr()?;
    }
    let mut command = iperf3(address.port());
    command.args(["--server", "--bind", &address.ip().to_string()]).stdout(Stdio::null());
    let mut server = spawn(&mut command)?;
    // It takes a connection that says nothing for a failed test, and listens again.
    while TcpStream::connect(address).is_err() && server.try_wait()?.is_none() {
        sleep(Duration::from_millis(10)).await;
    }
    announce("app", address);
    Ok(server)
}

fn obey(current: &Current, call: &Call) -> Reply {
    let mut current = current.lock().expect("nothing panics under this lock");
    if let Some(command) = call.read::<StartTransfer>()? {
        if current.as_ref().is_none_or(|client| client.number != command.number) {
            let client = Arc::new(Client {
                number: command.number,
                last_poll: Mutex::new(Instant::now()),
                outcome: OnceLock::new(),
            });
            tokio::spawn(current.insert(client).clone().run(command.clone()));
        }
        reply(&command, &())
    } else if let Some(command) = call.read::<PollTransfer>()? {
        let client = current.as_ref().context("no transfer was started; it may have restarted")?;
        *client.last_poll.lock().expect("nothing panics under this lock") = Instant::now();
        reply(&command, &client.outcome.get().cloned())
    } else {
        call.unknown()
    }
}

impl Client {
    async fn run(self: Arc<Self>, order: StartTransfer) {
        let silence = || self.last_poll.lock().expect("nothing panics under this lock").elapsed();
        let abandoned = async {
            while silence() < HEARTBEAT_LIMIT {
                sleep(Duration::from_secs(1)).await;
            }
        };
        let outcome = tokio::select! {
            outcome = transfer(&order) => outcome.map_err(|error| format!("{error:#}")),
            () = abandoned => Err("it heard nothing from meshcost for 30 s, and stopped".into()),
        };
        self.outcome.get_or_init(|| outcome);
    }
}

fn client(order: &StartTransfer) -> Command {
    let mut command = iperf3(order.server.port());
    command.args(["--client", &order.server.ip().to_string(), "--connect-timeout", "900"]);
    command.arg("--get-server-output").stdout(Stdio::piped()).stderr(Stdio::piped());
    let Some((streams, seconds)) = &order.load else {
        command.args(["--bytes", "16K", "--length", "1K"]);
        return command;
    };
    command.args(["--time", &seconds.to_string(), "--parallel", &streams.streams.to_string()]);
    if let Some(bitrate) = streams.bitrate {
        command.args(["--bitrate", &format!("{bitrate:.0}")]);
    }
    if streams.transport == Transport::Udp {
        command.args(["--udp", "--length", DATAGRAM_BYTES]);
    }
    command
}

async fn transfer(order: &StartTransfer) -> anyhow::Result<Transfer> {
    let start = moment(order.start);
    let longest =
        order.load.as_ref().map_or(CHECK_TIME, |(_, seconds)| Duration::from_secs(*seconds) + GRACE);
    sleep_until(start.into()).await;
    loop {
        let began = start.elapsed();
        let output = timeout(longest, spawn(&mut client(order))?.wait_with_output()).await;
        let output = output.context("iperf3 did not finish")??;
        let report = String::from_utf8_lossy(&output.stdout).into_owned();
        match flows::error(&report) {
            Some(_) if start.elapsed() < RETRY_TIME && start.elapsed() < began + SLICE * 2 => {
                sleep(Duration::from_millis(100)).await;
            }
            Some(error) => bail!(error),
            None if output.status.success() => {
                return Ok(Transfer { began, ended: start.elapsed(), report });
            }
            None => {
                let words = String::from_utf8_lossy(&output.stderr);
                bail!("iperf3 ended with {} {}", output.status, words.lines().next().unwrap_or(""))
            }
        }
    }
}
