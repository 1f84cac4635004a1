//! One load, run by goose on a thread of its own.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::{Duration, Instant};

use goose::client::GooseClientBuilder;
use goose::config::GooseConfiguration;
use goose::goose::{Scenario, Transaction, TransactionFunction};
use goose::{GooseAttack, trigger_killswitch};
use meshcost_core::record::REQUEST_TIMEOUT;
use meshcost_core::scenario::{Protocol, Shape};
use tokio::sync::Notify;

use super::mix::Mix;
use super::pacer::Pacer;
use super::recorder::Recorder;
use super::schedule::Schedule;
use crate::control::moment;
use crate::http2::Channel;
use crate::protocol::{HEARTBEAT_LIMIT, LoadProgress, PollLoad, StartLoad};

pub struct Attack {
    pub order: StartLoad,
    pub start: Instant,
    pub mix: Mix,
    /// For HTTP/2, by address. The users share them.
    pub channels: Vec<Vec<Channel>>,
    pub is_sent_by_goose: bool,
    recorder: Mutex<Recorder>,
    pub pacer: Option<Pacer>,
    pub stopping: Notify,
    last_poll: Mutex<Instant>,
    abandoned: OnceLock<()>,
    outcome: OnceLock<Result<serde_json::Value, String>>,
}

impl Attack {
    pub fn launch(order: StartLoad) -> anyhow::Result<Arc<Self>> {
        let start = moment(order.start);
        let mix = Mix::new(&order.requests, order.keepalive)?;
        let schedule = order.load.rate().map(|rate| Schedule {
            start: start + Duration::from_secs_f64(order.phase / rate),
            rate,
        });
        let shared = match order.load.shape {
            _ if order.requests[0].protocol == Protocol::Http1 => 0,
            Shape::Rate { connections, .. } | Shape::Requests { connections, .. } => connections,
            Shape::Users { users, .. } => users,
            _ => 0,
        };
        let channels = |address: &std::net::SocketAddr| {
            (0..shared).map(|_| Channel::new(address.to_string())).collect()
        };
        let attack = Arc::new(Self {
            start,
            channels: mix.addresses.iter().map(channels).collect(),
            is_sent_by_goose: order.is_sent_by_goose(),
            recorder: Mutex::new(Recorder::new(&order.load, start, schedule, mix.entries.len())),
            pacer: schedule.map(Pacer::new),
            mix,
            stopping: Notify::new(),
            last_poll: Mutex::new(Instant::now()),
            abandoned: OnceLock::new(),
            outcome: OnceLock::new(),
            order,
        });
        let own = attack.clone();
        std::thread::spawn(move || {
            let run = || crate::process::runtime()?.block_on(own.clone().execute());
            let outcome = run().map_err(|error| format!("{error:#}"));
            own.outcome.get_or_init(|| outcome);
        });
        Ok(attack)
    }

    pub fn number(&self) -> usize {
        self.order.number
    }

    pub fn is_over(&self) -> bool {
        self.outcome.get().is_some()
    }

    pub fn recorder(&self) -> MutexGuard<'_, Recorder> {
        self.recorder.lock().expect("nothing panics under this lock")
    }

    fn last_poll(&self) -> MutexGuard<'_, Instant> {
        self.last_poll.lock().expect("nothing panics under this lock")
    }

    pub fn poll(&self, command: &PollLoad) -> LoadProgress {
        *self.last_poll() = Instant::now();
        if command.stop {
            self.stop();
        }
        let outcome = self.outcome.get().cloned();
        let progress = self.recorder().progress(command.from, Instant::now());
        LoadProgress { abandoned: self.abandoned.get().is_some(), outcome, ..progress }
    }

    fn stop(&self) {
        let mut recorder = self.recorder();
        // Read under the lock, so that no request already released can lie after it.
        recorder.stop(Instant::now());
        self.stopping.notify_one();
    }

    async fn execute(self: Arc<Self>) -> anyhow::Result<serde_json::Value> {
        let goose = self.goose()?;
        if let Shape::Users { .. } = self.order.load.shape {
            // goose ramps these users up, so it must not begin early.
            tokio::time::sleep_until(self.start.into()).await;
        }
        let own = self.clone();
        let pacing = tokio::spawn(async move {
            match &own.pacer {
                Some(pacer) => pacer.run(&own).await,
                None => Ok(()),
            }
        });
        let (metrics, (), ()) = tokio::try_join!(
            async { anyhow::Ok(Box::pin(goose.execute()).await?) },
            async { Ok(pacing.await??) },
            async {
                self.watch().await;
                Ok(())
            },
        )?;
        Ok(serde_json::to_value(metrics.requests)?)
    }

    /// Stops a load that nobody is waiting for, and ends goose when the last reply is in.
    async fn watch(&self) {
        let deadline = self.order.longest.map(|longest| self.start + longest);
        while !self.recorder().is_drained() {
            tokio::time::sleep(Duration::from_millis(100)).await;
            if self.last_poll().elapsed() > HEARTBEAT_LIMIT {
                self.abandoned.get_or_init(|| ());
                self.stop();
            } else if deadline.is_some_and(|deadline| Instant::now() > deadline) {
                self.stop();
            }
        }
        trigger_killswitch("the load is over");
    }

    fn goose(self: &Arc<Self>) -> anyhow::Result<GooseAttack> {
        let (users, spawn_rate) = match self.order.load.shape {
            Shape::Users { users, spawn_rate, .. } => (users, Some(spawn_rate)),
            Shape::Rate { max_connections: users, .. }
            | Shape::Requests { connections: users, .. } => (users, None),
            _ => anyhow::bail!("this is no load for the generator"),
        };
        let mut configuration = GooseConfiguration::default();
        configuration.host = Some(format!("http://{}", self.mix.addresses[0]));
        configuration.users = Some(users);
        configuration.increase_rate = Some(spawn_rate.unwrap_or(1e6).to_string());
        configuration.quiet = 1;
        configuration.no_metrics = !self.is_sent_by_goose;
        configuration.no_print_metrics = true;
        configuration.no_error_summary = true;
        configuration.no_telnet = true;
        // One shared client. The load is plain HTTP, and without a verifier the image needs no
        // CA bundle.
        let client = GooseClientBuilder::new()
            .without_cookies()
            .timeout(REQUEST_TIMEOUT)
            .gzip(false)
            .accept_invalid_certs(true);
        let own = self.clone();
        let transaction: TransactionFunction = Arc::new(move |user| {
            let own = own.clone();
            Box::pin(async move {
                own.act(user).await;
                Ok(())
            })
        });
        Ok(GooseAttack::initialize_with_config(configuration)?
            .set_client_builder_without_cookies(client)?
            .register_scenario(
                Scenario::new("meshcost").register_transaction(Transaction::new(transaction)),
            ))
    }
}
