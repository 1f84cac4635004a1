//! The load generator. goose runs the users; sending, pacing and timing are ours, because goose
//! stops its clock at the headers and throttles in 10 ms bursts.

mod attack;
mod connection;
mod line;
mod mix;
mod pacer;
mod probe;
mod recorder;
mod schedule;
mod user;

use std::sync::{Arc, Mutex};

use anyhow::{Context, ensure};

use self::attack::Attack;
use crate::control::{self, Call, Reply, reply};
use crate::protocol::{PollLoad, Probe, StartLoad};

#[derive(Default)]
struct Generator {
    current: Mutex<Option<Arc<Attack>>>,
    last_probe: tokio::sync::Mutex<Option<(usize, Result<String, String>)>>,
}

pub async fn run(options: control::Options) -> anyhow::Result<()> {
    let generator = Arc::new(Generator::default());
    control::serve(options, move |call| obey(generator.clone(), call)).await
}

async fn obey(generator: Arc<Generator>, call: Call) -> Reply {
    if let Some(command) = call.read::<Probe>()? {
        let mut last = generator.last_probe.lock().await;
        let answer = match last.take() {
            Some((number, answer)) if number == command.number => answer,
            _ => probe::send(&command.request).await,
        };
        return reply(&command, &last.insert((command.number, answer)).1);
    }
    let mut current = generator.current.lock().expect("nothing panics under this lock");
    if let Some(command) = call.read::<StartLoad>()? {
        if current.as_ref().is_none_or(|attack| attack.number() != command.number) {
            // goose keeps its stop flag in a global.
            ensure!(
                current.as_ref().is_none_or(|attack| attack.is_over()),
                "a load is still running"
            );
            *current = Some(Attack::launch(command.clone())?);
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
