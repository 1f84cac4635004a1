//! Requests per CPU-second, beside other tools. Servers run on core 0 and clients on core 1.

use std::net::{SocketAddr, TcpListener, TcpStream};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use nix::time::{clock_getcpuclockid, clock_gettime};
use nix::unistd::Pid;

use crate::generator::{self, Process, on_core};
use crate::{interleaved, median, output, show};

const REQUESTS: u32 = 200_000;

fn own_backend() -> Result<(Process, SocketAddr)> {
    generator::app(0, &["backend", "--listen", "127.0.0.1:0"])
}

/// The CPU time of every child that has ended, start-up and all.
fn children_seconds() -> Result<f64> {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    Ok((usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6)
}

fn wrk(address: SocketAddr) -> Result<f64> {
    let report = output(on_core(1, "wrk").args([
        "-t1",
        "-c64",
        "-d2s",
        &format!("http://{address}/version"),
    ]))?;
    ensure!(!report.contains("Non-2xx") && !report.contains("Socket errors"), "{report}");
    let count =
        report.split(" requests in").next().and_then(|before| before.split_whitespace().last());
    Ok(count.context("wrk gave no count")?.parse()?)
}

/// Has a tool send requests, and gives their number.
fn send(tool: &str, address: SocketAddr) -> Result<f64> {
    let (count, url) = (REQUESTS.to_string(), format!("http://{address}/version"));
    let (flags, success) = match tool {
        "wrk" => return wrk(address),
        "meshcost" => {
            return generator::send(address, 64, REQUESTS.into()).map(|_| REQUESTS.into());
        }
        "ab" => ("-k", format!("Keep-Alive requests:    {count}")),
        _ => ("--no-tui", format!("[200] {count} responses")),
    };
    let report = output(on_core(1, tool).args([flags, "-c", "64", "-n", &count, &url]))?;
    ensure!(report.contains(&success), "{report}");
    Ok(REQUESTS.into())
}

pub fn show_ratio(what: &str, ours: &[f64], theirs: &[f64], least: Option<f64>) {
    let ratios: Vec<f64> = ours.iter().zip(theirs).map(|(ours, theirs)| ours / theirs).collect();
    let (low, high) =
        ratios.iter().fold((f64::MAX, 0.0_f64), |(low, high), r| (low.min(*r), high.max(*r)));
    let ratio = median(ratios);
    let (what, figure) = (
        format!("{what} ({:.0})", median(theirs.into())),
        format!("{ratio:.2} ({low:.2} to {high:.2})"),
    );
    match least {
        Some(least) => show(&what, &figure, &format!("at least {least}"), ratio >= least),
        None => println!("  {what:44} {figure:>26}"),
    }
}

pub fn generator() -> Result<()> {
    let (_backend, address) = own_backend()?;
    let [ours, wrk, ab, oha] = interleaved(|contender| {
        let before = children_seconds()?;
        let requests = send(["meshcost", "wrk", "ab", "oha"][contender], address)?;
        Ok(requests / (children_seconds()? - before))
    })?;
    show_ratio("requests per CPU-second, to wrk", &ours, &wrk, Some(0.9));
    show_ratio("requests per CPU-second, to ab", &ours, &ab, None);
    show_ratio("requests per CPU-second, to oha", &ours, &oha, Some(1.0));
    Ok(())
}

fn nginx(folder: &std::path::Path) -> Result<(Process, SocketAddr)> {
    let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
    let config = format!(
        r#"daemon off; master_process off; pid nginx.pid; events {{}}
           http {{ access_log off; keepalive_requests 100000000; default_type application/json;
                   server {{ listen {address}; return 200 '{{"version":"1.0"}}'; }} }}"#
    );
    std::fs::write(folder.join("nginx.conf"), config)?;
    let process = Process(
        on_core(0, "nginx").args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(folder).spawn()?,
    );
    let is_up = (0..100).any(|_| {
        std::thread::sleep(Duration::from_millis(20));
        TcpStream::connect(address).is_ok()
    });
    ensure!(is_up, "nginx did not start");
    Ok((process, address))
}

pub fn backend() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let servers = [own_backend()?, nginx(folder.path())?];
    let [ours, nginx] = interleaved(|contender| {
        let (process, address) = &servers[contender];
        let clock = clock_getcpuclockid(Pid::from_raw(process.0.id().cast_signed()))?;
        let before = clock_gettime(clock)?;
        let requests = wrk(*address)?;
        Ok(requests / Duration::from(clock_gettime(clock)? - before).as_secs_f64())
    })?;
    show_ratio("requests per CPU-second, to nginx", &ours, &nginx, Some(1.0));
    Ok(())
}

pub fn memory() -> Result<()> {
    let (_backend, address) = own_backend()?;
    let (one, ten) =
        (generator::send(address, 1000, 1_000_000)?, generator::send(address, 1000, 10_000_000)?);
    show(
        "generator's peak, 1,000 connections",
        &format!("{one:.1} MiB"),
        "at most 64",
        one <= 64.0,
    );
    show(
        "10 million requests, to 1 million",
        &format!("{:.2}", ten / one),
        "at most 1.05",
        ten / one <= 1.05,
    );
    Ok(())
}
