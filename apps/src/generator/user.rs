//! What one goose user does under each shape of load.

use std::io;
use std::time::{Duration, Instant};

use goose::goose::GooseUser;
use meshcost_core::scenario::Shape;

use super::attack::Attack;
use super::line::Line;
use super::mix::http_failure;
use super::pacer::Pacer;

/// Keeps a closed-loop user from spinning on a refused connection or a load that is over.
const BREATHER: Duration = Duration::from_millis(10);

impl Attack {
    /// One goose transaction: one request of a `users` test, or a connection's whole life.
    pub async fn act(&self, user: &mut GooseUser) {
        let index = user.weighted_users_index;
        match (&self.order.load.shape, &self.pacer) {
            (Shape::Users { think, .. }, _) if self.is_sent_by_goose => {
                if self.request_through_goose(user).await {
                    return self.think(think.0).await;
                }
            }
            (Shape::Users { think, .. }, _) => self.closed_loop(index, think.0).await,
            (Shape::Rate { connections, .. }, Some(pacer)) => {
                self.open_loop(pacer, index, index < *connections).await;
            }
            _ => self.closed_loop(index, Duration::ZERO).await,
        }
        tokio::time::sleep(BREATHER * 10).await;
    }

    async fn think(&self, time: Duration) {
        let until = Instant::now() + time;
        while Instant::now() < until && !self.recorder().is_stopped() {
            tokio::time::sleep_until(until.min(Instant::now() + BREATHER * 50).into()).await;
        }
    }

    async fn request_through_goose(&self, user: &mut GooseUser) -> bool {
        let sent = Instant::now();
        if !self.recorder().try_send(sent) {
            return false;
        }
        let exchange = async {
            let path = &self.order.requests[0].path;
            let goose = user.get(path).await.map_err(|e| io::Error::other(e.to_string()))?;
            let mut response = goose.response.map_err(root_cause)?;
            while response.chunk().await.map_err(root_cause)?.is_some() {}
            Ok(response.status().as_u16())
        };
        let result: io::Result<u16> = exchange.await;
        let failure = result.as_ref().map_or_else(|e| Some(e.to_string()), |s| http_failure(*s));
        self.record(0, failure.as_deref(), sent, sent);
        if result.is_err() {
            tokio::time::sleep(BREATHER).await;
        }
        true
    }

    async fn open_loop(&self, pacer: &Pacer, user: usize, regular: bool) {
        let mut line = Line::new(self, user);
        while let Some(ticket) = pacer.ticket(regular, self).await {
            let sent = Instant::now();
            {
                let mut recorder = self.recorder();
                recorder.send(sent);
                if !ticket.queued {
                    recorder.lag(ticket.due, sent);
                }
            }
            let kind = self.mix.next();
            let failure = line.exchange(self, kind, sent).await;
            self.record(kind, failure.as_deref(), ticket.due, sent);
        }
    }

    async fn closed_loop(&self, user: usize, think: Duration) {
        tokio::time::sleep_until(self.start.into()).await;
        let mut line = Line::new(self, user);
        let mut sent = Instant::now();
        while self.recorder().try_send(sent) {
            let kind = self.mix.next();
            let failure = line.exchange(self, kind, sent).await;
            sent = self.record(kind, failure.as_deref(), sent, sent);
            let got_no_reply =
                failure.is_some_and(|cause| !cause.starts_with("HTTP") && !cause.starts_with("gRPC"));
            let pause = if got_no_reply { think.max(BREATHER) } else { think };
            if !pause.is_zero() {
                self.think(pause).await;
                sent = Instant::now();
            }
        }
    }

    /// Records the end of a request, and gives its time.
    fn record(&self, kind: usize, failure: Option<&str>, due: Instant, sent: Instant) -> Instant {
        let now = Instant::now();
        match failure {
            None => self.recorder().succeed(kind, due, sent, now),
            Some(cause) => self.recorder().fail(kind, cause, now),
        }
        now
    }
}

fn root_cause(error: reqwest::Error) -> io::Error {
    if error.is_timeout() {
        return io::ErrorKind::TimedOut.into();
    }
    io::Error::other(anyhow::Error::new(error).root_cause().to_string())
}
