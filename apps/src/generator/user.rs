//! What one goose user does under each shape of load.

use std::io;
use std::time::{Duration, Instant};

use goose::goose::GooseUser;
use meshcost_core::record::REQUEST_TIMEOUT;
use meshcost_core::scenario::Shape;

use super::attack::Attack;
use super::connection::Connection;
use super::pacer::Pacer;

/// Keeps a closed-loop user from spinning on a refused connection or a load that is over.
const BREATHER: Duration = Duration::from_millis(10);

impl Attack {
    /// One goose transaction: one request of a `users` test, or a connection's whole life.
    pub async fn act(&self, user: &mut GooseUser) {
        match (&self.order.load.shape, &self.pacer) {
            (Shape::Users { think, .. }, _) => {
                if self.request_through_goose(user).await {
                    return self.think(think.0).await;
                }
            }
            (Shape::Rate { connections, .. }, Some(pacer)) => {
                self.open_loop(pacer, user.weighted_users_index < *connections).await;
            }
            _ => self.closed_loop().await,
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
            let goose =
                user.get(&self.order.path).await.map_err(|e| io::Error::other(e.to_string()))?;
            let mut response = goose.response.map_err(root_cause)?;
            while response.chunk().await.map_err(root_cause)?.is_some() {}
            Ok(response.status().as_u16())
        };
        let result = exchange.await;
        self.record(&result, sent, sent);
        if result.is_err() {
            tokio::time::sleep(BREATHER).await;
        }
        true
    }

    async fn open_loop(&self, pacer: &Pacer, regular: bool) {
        let mut line = Line::new();
        while let Some(ticket) = pacer.ticket(regular, self).await {
            let sent = Instant::now();
            {
                let mut recorder = self.recorder();
                recorder.send(sent);
                if !ticket.queued {
                    recorder.lag(ticket.due, sent);
                }
            }
            let result = line.exchange(self, sent).await;
            self.record(&result, ticket.due, sent);
        }
    }

    async fn closed_loop(&self) {
        tokio::time::sleep_until(self.start.into()).await;
        let mut line = Line::new();
        let mut sent = Instant::now();
        while self.recorder().try_send(sent) {
            let result = line.exchange(self, sent).await;
            sent = self.record(&result, sent, sent);
            if result.is_err() {
                tokio::time::sleep(BREATHER).await;
                sent = Instant::now();
            }
        }
    }

    /// Records the end of a request, and gives its time.
    fn record(&self, result: &io::Result<u16>, due: Instant, sent: Instant) -> Instant {
        let now = Instant::now();
        match result {
            Ok(200..300) => self.recorder().succeed(due, sent, now),
            Ok(status) => self.recorder().fail(&format!("HTTP {status}"), now),
            Err(error) => self.recorder().fail(&error.to_string(), now),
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

/// One user's connection, opened when needed, and its time-out.
struct Line {
    connection: Option<Connection>,
    /// Moved only when it fires, which spares each request the cost of setting a timer.
    timeout: std::pin::Pin<Box<tokio::time::Sleep>>,
}

impl Line {
    fn new() -> Self {
        Self { connection: None, timeout: Box::pin(tokio::time::sleep(REQUEST_TIMEOUT)) }
    }

    async fn exchange(&mut self, attack: &Attack, sent: Instant) -> io::Result<u16> {
        let Self { connection, timeout } = self;
        let mut exchange = std::pin::pin!(async {
            let connection = match connection {
                Some(open) if open.is_reusable() => open,
                _ => {
                    let opened = Connection::open(attack.order.address).await?;
                    attack.recorder().connections_opened += 1;
                    connection.insert(opened)
                }
            };
            connection.exchange(&attack.request, |_| ()).await
        });
        loop {
            tokio::select! {
                biased;
                result = &mut exchange => return result,
                () = &mut *timeout => {}
            }
            if sent.elapsed() >= REQUEST_TIMEOUT {
                return Err(io::ErrorKind::TimedOut.into());
            }
            timeout.as_mut().reset((sent + REQUEST_TIMEOUT).into());
        }
    }
}
