//! The load generator. goose runs the users; sending, pacing and timing are ours, because goose
//! stops its clock at the headers and throttles in 10 ms bursts.

mod attack;
mod connection;
mod pacer;
mod recorder;
mod schedule;
mod user;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, ensure};

use self::attack::Attack;
use self::connection::Connection;
use crate::control::{self, Call, Reply, reply};
use crate::protocol::{PollLoad, Probe, StartLoad};

type Current = Arc<Mutex<Option<Arc<Attack>>>>;

pub async fn run(options: control::Options) -> anyhow::Result<()> {
    let current = Current::default();
    control::serve(options, move |call| obey(current.clone(), call)).await
}

async fn obey(current: Current, call: Call) -> Reply {
    if let Some(command) = call.read::<Probe>()? {
        return reply(&command, &probe(&command).await);
    }
    let mut current = current.lock().expect("nothing panics under this lock");
    if let Some(command) = call.read::<StartLoad>()? {
        if current.as_ref().is_none_or(|attack| attack.number() != command.number) {
            // goose keeps its stop flag in a global.
            ensure!(
                current.as_ref().is_none_or(|attack| attack.is_over()),
                "a load is still running"
            );
            *current = Some(Attack::launch(command.clone()));
        }
        reply(&command, &())
    } else if let Some(command) = call.read::<PollLoad>()? {
        let attack =
            current.as_ref().context("no load was started; the generator may have restarted")?;
        reply(&command, &attack.poll(&command))
    } else {
        call.unknown()
    }
}

async fn probe(probe: &Probe) -> Result<(), String> {
    let mut body = Vec::new();
    let status = async {
        // Until kube-proxy has caught up, a SYN can vanish; a new one is quicker than its retry.
        let connecting =
            tokio::time::timeout(Duration::from_millis(300), Connection::open(probe.address));
        let mut connection = connecting.await??;
        let request = connection::request(probe.address, &probe.path);
        let exchange = connection.exchange(&request, |part| body.extend_from_slice(part));
        tokio::time::timeout(meshcost_core::record::REQUEST_TIMEOUT, exchange).await?
    };
    let status = status.await.map_err(|error: std::io::Error| error.to_string())?;
    let body = String::from_utf8_lossy(&body);
    if status == 200 && body.contains(&probe.expect) {
        return Ok(());
    }
    Err(format!("HTTP {status} {}", body.chars().take(200).collect::<String>()))
}
