//! Runs a job on a target, and cleans up however it ends.

use std::panic::AssertUnwindSafe;

use futures::FutureExt;

use crate::failure::{Exit, Failure, Result};
use crate::output;
use crate::target::Target;

#[cfg(unix)]
pub struct Signals(Vec<(tokio::signal::unix::Signal, Exit)>);

/// Whether SIGHUP is ignored, as under `nohup`. Only Linux tells without unsafe code.
#[cfg(unix)]
fn outlives_terminal() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    ignored
        .and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok())
        .is_some_and(|mask| mask & 1 == 1)
}

#[cfg(unix)]
impl Signals {
    /// From here on, a signal waits for [`Self::next`].
    pub fn catch() -> Self {
        use tokio::signal::unix::{SignalKind, signal};
        let kinds = [
            (SignalKind::interrupt(), Exit::Interrupted),
            (SignalKind::terminate(), Exit::Terminated),
        ];
        let hangup = (!outlives_terminal()).then_some((SignalKind::hangup(), Exit::Terminated));
        let catch = |(kind, exit)| (signal(kind).expect("these signals can be caught"), exit);
        Self(kinds.into_iter().chain(hangup).map(catch).collect())
    }

    async fn next(&mut self) -> Exit {
        let waits = self.0.iter_mut().map(|(signal, exit)| signal.recv().map(|_| *exit).boxed());
        futures::future::select_all(waits).await.0
    }
}

#[cfg(not(unix))]
pub struct Signals;

#[cfg(not(unix))]
impl Signals {
    pub fn catch() -> Self {
        Self
    }

    async fn next(&mut self) -> Exit {
        let _ = tokio::signal::ctrl_c().await;
        Exit::Interrupted
    }
}

impl Signals {
    /// Runs `job` until it ends, panics or is interrupted.
    pub async fn guard<T>(&mut self, job: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::select! {
            biased;
            exit = self.next() => Err(Failure::new(exit, "it was interrupted")),
            result = AssertUnwindSafe(job).catch_unwind() => {
                result.unwrap_or_else(|_| Err(Failure::internal("meshcost itself failed")))
            }
        }
    }

    /// A signal ends the wait, but only once the deletes have had time to go out.
    pub async fn tear_down(&mut self, target: &mut impl Target) -> Result<()> {
        let mut interrupted = None;
        let impatient = async {
            interrupted = Some(self.next().await);
            tokio::time::sleep(std::time::Duration::from_secs(3)).await;
        };
        let left = tokio::select! {
            left = target.tear_down() => Some(left),
            () = impatient => None,
        };
        for thing in left.unwrap_or_else(|| target.belongings()) {
            output::warning(&format!("not yet removed: {thing}"));
        }
        interrupted.map_or(Ok(()), |exit| Err(Failure::new(exit, "it was interrupted")))
    }
}
