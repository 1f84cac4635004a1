//! The open loop: requests fall due on a fixed schedule, whatever the replies do.

use std::collections::VecDeque;
use std::io;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use meshcost_core::record::REQUEST_TIMEOUT;
use tokio::sync::oneshot;

use super::attack::Attack;
use super::schedule::Schedule;
use crate::timer::Timer;

/// Leave to send one request.
pub struct Ticket {
    pub due: Instant,
    /// No connection was free when it fell due, so its lateness is not the generator's.
    pub queued: bool,
}

pub struct Pacer {
    schedule: Schedule,
    queue: Mutex<Queue>,
}

/// Requests `taken..released` are due and wait for a connection; as a range they take no memory.
#[derive(Default)]
struct Queue {
    released: u64,
    taken: u64,
    closed: bool,
    /// Used in turn, so that the load spreads over connections and replicas.
    regulars: VecDeque<oneshot::Sender<Instant>>,
    /// Used last in, first out, so that few are ever opened.
    spares: Vec<oneshot::Sender<Instant>>,
}

impl Pacer {
    pub fn new(schedule: Schedule) -> Self {
        Self { schedule, queue: Mutex::default() }
    }

    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().expect("nothing panics under this lock")
    }

    /// Waits for a request to fall due; none when the load is over.
    pub async fn ticket(&self, regular: bool, attack: &Attack) -> Option<Ticket> {
        let (sender, receiver) = oneshot::channel();
        {
            let mut queue = self.queue();
            while queue.taken < queue.released {
                let due = self.schedule.due(queue.taken);
                queue.taken += 1;
                if due.elapsed() < REQUEST_TIMEOUT {
                    return Some(Ticket { due, queued: true });
                }
                let cause = "never sent, as no connection came free";
                attack.recorder().fail(attack.mix.next(), cause, Instant::now());
            }
            match (queue.closed, regular) {
                (true, _) => return None,
                (false, true) => queue.regulars.push_back(sender),
                (false, false) => queue.spares.push(sender),
            }
        }
        receiver.await.ok().map(|due| Ticket { due, queued: false })
    }

    /// Releases each request as it falls due, until the load is stopped.
    pub async fn run(&self, attack: &Attack) -> io::Result<()> {
        let mut alarm = Alarm::new(self.schedule.rate)?;
        loop {
            let next = self.schedule.due(self.queue().released);
            let stopped = attack.recorder().is_stopped();
            if !stopped {
                tokio::select! {
                    biased;
                    rung = alarm.ring_at(next) => rung?,
                    () = attack.stopping.notified() => {}
                }
            }
            self.release(attack);
            if stopped {
                let mut queue = self.queue();
                *queue = Queue {
                    closed: true,
                    released: queue.released,
                    taken: queue.taken,
                    ..Queue::default()
                };
                return Ok(());
            }
            // At a rate that it cannot keep, the alarm never sleeps; the users still need a turn.
            tokio::task::coop::consume_budget().await;
        }
    }

    fn release(&self, attack: &Attack) {
        let now = Instant::now();
        let mut queue = self.queue();
        let mut recorder = attack.recorder();
        for request in queue.released..recorder.due_by(now) {
            let due = self.schedule.due(request);
            queue.released += 1;
            match queue.regulars.pop_front().or_else(|| queue.spares.pop()) {
                Some(user) => {
                    queue.taken += 1;
                    // A user only goes away with the whole runtime.
                    let _ = user.send(due);
                }
                None => recorder.lag(due, now),
            }
        }
    }
}

/// A timer that is set early by the time that this machine usually takes to wake, and polls away
/// whatever is left. That keeps sends on time for a few microseconds of CPU each.
struct Alarm {
    timer: Timer,
    lead: Duration,
    longest_lead: Duration,
}

impl Alarm {
    const STEP: Duration = Duration::from_micros(1);

    fn new(rate: f64) -> io::Result<Self> {
        let longest_lead = Duration::from_secs_f64(0.1 / rate).min(Duration::from_micros(300));
        Ok(Self { timer: Timer::new()?, lead: longest_lead / 3, longest_lead })
    }

    async fn ring_at(&mut self, time: Instant) -> io::Result<()> {
        self.timer.sleep_until(time.checked_sub(self.lead).unwrap_or(time)).await?;
        // Equal steps up and down settle on the median delay.
        self.lead = if Instant::now() > time {
            (self.lead + Self::STEP).min(self.longest_lead)
        } else {
            self.lead.saturating_sub(Self::STEP)
        };
        while Instant::now() <= time {
            tokio::task::yield_now().await;
        }
        Ok(())
    }
}
