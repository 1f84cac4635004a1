//! Notices when the harness itself stood still, as after Ctrl-Z or a closed lid. Whatever timed
//! out meanwhile is then no fault of the cluster.

use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use meshcost_apps::protocol::HEARTBEAT_LIMIT;
use tokio::task::JoinHandle;

/// The time of day is used, because a monotonic clock may stop while a laptop sleeps.
struct Ticks {
    last: SystemTime,
    longest_gap: Duration,
}

pub struct PauseDetector {
    ticks: Arc<Mutex<Ticks>>,
    ticker: JoinHandle<()>,
}

fn tick(ticks: &Mutex<Ticks>) -> Duration {
    let mut ticks = ticks.lock().expect("nothing panics under this lock");
    let gap = ticks.last.elapsed().unwrap_or_default();
    *ticks = Ticks { last: SystemTime::now(), longest_gap: ticks.longest_gap.max(gap) };
    ticks.longest_gap
}

impl PauseDetector {
    pub fn start() -> Self {
        let ticks =
            Arc::new(Mutex::new(Ticks { last: SystemTime::now(), longest_gap: Duration::ZERO }));
        let own = ticks.clone();
        let ticker = tokio::spawn(async move {
            loop {
                tokio::time::sleep(Duration::from_secs(1)).await;
                tick(&own);
            }
        });
        Self { ticks, ticker }
    }

    /// The longest pause, if it was long enough for the generator or another run to give us up.
    pub fn longest(&self) -> Option<Duration> {
        Some(tick(&self.ticks)).filter(|gap| *gap > HEARTBEAT_LIMIT / 2)
    }
}

impl Drop for PauseDetector {
    fn drop(&mut self) {
        self.ticker.abort();
    }
}
