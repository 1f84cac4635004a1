//! The apps as child processes, with the generator driven as the harness drives it.

use std::io::{BufRead, BufReader};
use std::net::SocketAddr;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use meshcost_apps::protocol::{self, Hello, PollLoad, Prepared, StartLoad, TOKEN_HEADER};
use meshcost_core::quantity::{Bytes, Span};
use meshcost_core::scenario::{HttpLoad, Shape};

use crate::PROGRAM;

/// Killed and waited for when dropped.
pub struct Process(pub Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub fn on_core(core: usize, program: &str) -> Command {
    let mut command = Command::new("taskset");
    command.args(["-c", &core.to_string(), program]);
    command
}

pub fn app(core: usize, arguments: &[&str]) -> Result<(Process, SocketAddr)> {
    let mut command = on_core(core, PROGRAM);
    command
        .args(["app", "--exit-with-stdin"])
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped());
    let mut process = Process(command.spawn()?);
    let mut line = String::new();
    BufReader::new(process.0.stdout.as_mut().context("no output")?).read_line(&mut line)?;
    Ok((process, line.split_whitespace().last().context("the app did not start")?.parse()?))
}

async fn call<C: protocol::Command>(
    client: &reqwest::Client,
    control: SocketAddr,
    command: &C,
) -> Result<C::Reply> {
    let request = client.post(format!("http://{control}{}", C::PATH)).header(TOKEN_HEADER, "bench");
    Ok(request.json(command).send().await?.error_for_status()?.json().await?)
}

/// Sends the requests from a new generator on core 1, and gives its peak memory in MiB.
#[tokio::main(flavor = "current_thread")]
pub async fn send(address: SocketAddr, connections: usize, requests: u64) -> Result<f64> {
    let (process, control) = app(1, &["generator", "--control-port", "0", "--token", "bench"])?;
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build()?;
    let start = call(&client, control, &Hello).await?.clock + Duration::from_millis(200);
    let shape = Shape::Requests { connections, requests };
    let load = HttpLoad { shape, payload: Bytes(0), warmup: Span::default() };
    let mix = vec![Prepared::get(address, "/version")];
    let order = StartLoad {
        number: 1,
        start,
        longest: None,
        requests: mix,
        keepalive: true,
        phase: 0.0,
        load,
    };
    call(&client, control, &order).await?;
    let (mut from, mut succeeded) = (0, 0);
    loop {
        tokio::time::sleep(Duration::from_millis(500)).await;
        let progress = call(&client, control, &PollLoad { from, stop: false }).await?;
        from += progress.slices.len();
        succeeded += progress.slices.iter().map(|slice| slice.ok).sum::<u64>();
        if progress.drained {
            break;
        }
    }
    ensure!(succeeded == requests, "only {succeeded} of {requests} requests succeeded");
    let status = std::fs::read_to_string(format!("/proc/{}/status", process.0.id()))?;
    let peak = status.split("VmHWM:").nth(1).and_then(|rest| rest.split_whitespace().next());
    Ok(peak.context("no peak")?.parse::<f64>()? / 1024.0)
}
