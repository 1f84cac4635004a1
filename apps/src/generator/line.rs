//! One user's connections, opened when needed, and its time-out.

use std::io;
use std::pin::{Pin, pin};
use std::time::Instant;

use meshcost_core::diagnosis::OUT_OF_PORTS;
use meshcost_core::record::REQUEST_TIMEOUT;
use tokio::time::Sleep;

use super::attack::Attack;
use super::connection::Connection;
use super::mix::{Entry, Form, failure_of, http_failure};
use crate::demo::NO_PORTS_STATUS;

pub struct Line {
    user: usize,
    /// For HTTP/1, by address.
    connections: Vec<Option<Connection>>,
    /// Moved only when it fires, which spares each request the cost of setting a timer.
    timeout: Pin<Box<Sleep>>,
}

impl Line {
    pub fn new(attack: &Attack, user: usize) -> Self {
        let connections = attack.mix.addresses.iter().map(|_| None).collect();
        Self { user, connections, timeout: Box::pin(tokio::time::sleep(REQUEST_TIMEOUT)) }
    }

    /// Sends one request of the mix, and gives the cause if it fails.
    pub async fn exchange(&mut self, attack: &Attack, kind: usize, sent: Instant) -> Option<String> {
        let entry = &attack.mix.entries[kind];
        let mut exchange =
            pin!(exchange(attack, entry, self.user, &mut self.connections[entry.address]));
        loop {
            tokio::select! {
                biased;
                result = &mut exchange => return result.unwrap_or_else(|error| Some(cause(&error))),
                () = &mut self.timeout => {}
            }
            if sent.elapsed() >= REQUEST_TIMEOUT {
                return Some(io::ErrorKind::TimedOut.to_string());
            }
            self.timeout.as_mut().reset((sent + REQUEST_TIMEOUT).into());
        }
    }
}

fn cause(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::AddrNotAvailable => OUT_OF_PORTS.into(),
        _ => error.to_string(),
    }
}

async fn exchange(
    attack: &Attack,
    entry: &Entry,
    user: usize,
    slot: &mut Option<Connection>,
) -> io::Result<Option<String>> {
    let opened = || attack.recorder().connections_opened += 1;
    let bytes = match &entry.form {
        Form::Http1(bytes) => bytes,
        Form::Http2 { request, is_grpc } => {
            let channels = &attack.channels[entry.address];
            let channel = &channels[user % channels.len()];
            let ending = Box::pin(channel.exchange((**request).clone(), opened, |_| ())).await?;
            return Ok(failure_of(&ending, *is_grpc));
        }
    };
    let connection = match slot {
        Some(open) if attack.order.keepalive && open.is_reusable() => open,
        _ => {
            let new = Connection::open(attack.mix.addresses[entry.address]).await?;
            opened();
            slot.insert(new)
        }
    };
    let status = connection.exchange(bytes, |_| ()).await?;
    if !attack.order.keepalive {
        slot.take().map(|connection| tokio::spawn(connection.await_close()));
        if status == NO_PORTS_STATUS {
            return Ok(Some(OUT_OF_PORTS.into()));
        }
    }
    Ok(http_failure(status))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lack_of_ports_has_a_cause_of_its_own() {
        assert_eq!(cause(&rustix::io::Errno::ADDRNOTAVAIL.into()), OUT_OF_PORTS);
        assert_ne!(cause(&rustix::io::Errno::CONNREFUSED.into()), OUT_OF_PORTS);
    }
}
