//! What every app does as a process: one thread, announced ports and a prompt exit.

use std::net::SocketAddr;

use anyhow::Context;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::{TcpListener, TcpSocket};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{Notify, SetOnce};

use crate::protocol::ANNOUNCEMENT;

/// The first line of standard input.
static FROM_PARENT: SetOnce<String> = SetOnce::const_new();

/// An orderly end, unlike an exit, takes an app's own child processes with it.
static ORPHANED: Notify = Notify::const_new();

/// One thread, so that an app's cost does not depend on the size of the node.
pub fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}

pub fn run(
    exit_with_stdin: bool,
    app: impl Future<Output = anyhow::Result<()>>,
) -> anyhow::Result<()> {
    let files = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files })?;
    if exit_with_stdin {
        std::thread::spawn(|| {
            for line in std::io::stdin().lines().map_while(Result::ok) {
                let _ = FROM_PARENT.set(line);
            }
            ORPHANED.notify_one();
        });
    }
    runtime()?.block_on(async {
        // The first process of a container ignores any signal that it does not handle.
        let mut terminate = signal(SignalKind::terminate())?;
        tokio::select! {
            result = app => result,
            _ = terminate.recv() => Ok(()),
            () = ORPHANED.notified() => Ok(()),
        }
    })
}

/// Says on standard output where an app listens, so that a parent can ask for port 0.
#[expect(clippy::print_stdout, reason = "the parent reads this line")]
pub fn announce(name: &str, address: SocketAddr) {
    println!("{ANNOUNCEMENT}{name} {address}");
}

pub fn listen(name: &str, address: SocketAddr) -> anyhow::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address).with_context(|| format!("cannot listen on {address}"))?;
    // A thousand connections may arrive at once.
    let listener = socket.listen(4096)?;
    announce(name, listener.local_addr()?);
    Ok(listener)
}

/// Waits for an address that the parent can only know once this process has announced its own.
pub async fn address_from_parent() -> anyhow::Result<SocketAddr> {
    Ok(FROM_PARENT.wait().await.parse()?)
}
