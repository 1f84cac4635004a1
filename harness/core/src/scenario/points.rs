//! Turns a test's `http` entry into its points: one, or every combination of a sweep's lists.

use super::file::{HttpEntry, Sweep};
use super::resolve::{Fault, at_most, fault};
use super::{HttpLoad, Point, Shape};
use crate::quantity::{Bytes, Count, Span};

pub(super) const MAX_CONNECTIONS: u64 = 20_000;
const MAX_POINTS: usize = 100;
pub(super) const MAX_RATE: f64 = 1e6;
pub(super) const MAX_PAYLOAD: Bytes = Bytes(64 << 20);

pub fn points(test: &str, http: &HttpEntry, default_payload: Bytes) -> Result<Vec<Point>, Fault> {
    fn axis<T: Copy>(sweep: Option<&Sweep<T>>) -> Vec<Option<T>> {
        sweep.map_or(vec![None], |sweep| sweep.0.iter().copied().map(Some).collect())
    }
    check_keys(http)?;
    let rates = axis(http.rate.as_ref());
    let connection_counts = axis(http.connections.as_ref());
    let payloads = axis(http.payload.as_ref());
    if rates.len() * connection_counts.len() * payloads.len() > MAX_POINTS {
        return fault(format!("the sweep has over {MAX_POINTS} points"), "shorten its lists");
    }
    let mut points = Vec::new();
    for payload in &payloads {
        let payload = payload.unwrap_or(default_payload);
        if payload > MAX_PAYLOAD {
            return fault(
                format!("a payload of {payload} is more than the limit"),
                format!("use at most {MAX_PAYLOAD}"),
            );
        }
        for connections in &connection_counts {
            let mut parts = vec![test.to_owned()];
            if let (Some(Count(count)), 2..) = (connections, connection_counts.len()) {
                parts.push(format!("connections={count}"));
            }
            if payloads.len() > 1 {
                parts.push(format!("payload={payload}"));
            }
            for rate in &rates {
                let shape = shape(http, rate.map(|rate| rate.0), *connections)?;
                let usual_warmup = Span::from_millis(if rate.is_some() { 2000 } else { 0 });
                let load = HttpLoad { shape, payload, warmup: http.warmup.unwrap_or(usual_warmup) };
                if load.wanted_slices() == Some(0) {
                    return fault(
                        "`duration` leaves nothing to measure",
                        "make it longer than zero, and than the time that the users take to start",
                    );
                }
                points.push(Point { series: parts.join("/"), http: load });
            }
        }
    }
    Ok(points)
}

/// A key that the chosen shape would ignore is a misunderstanding, so it is refused.
fn check_keys(http: &HttpEntry) -> Result<(), Fault> {
    let (shape, allowed): (_, &[_]) = match (&http.rate, http.users, http.requests) {
        (Some(_), None, None) => ("rate", &["connections", "max_connections", "duration"]),
        (None, Some(_), None) => ("users", &["spawn_rate", "think", "duration"]),
        (None, None, Some(_)) => ("requests", &["connections"]),
        _ => {
            return fault(
                "`http` needs exactly one of `rate`, `users` and `requests`",
                "for example `http: {rate: 100, duration: 10s}`",
            );
        }
    };
    let given = [
        ("connections", http.connections.is_some()),
        ("max_connections", http.max_connections.is_some()),
        ("spawn_rate", http.spawn_rate.is_some()),
        ("think", http.think.is_some()),
        ("duration", http.duration.is_some()),
    ];
    match given.iter().find(|(key, given)| *given && !allowed.contains(key)) {
        Some((key, _)) => fault(
            format!("`{key}` has no meaning beside `{shape}`"),
            format!("remove it; `{shape}` goes with {}, payload and warmup", allowed.join(", ")),
        ),
        None => Ok(()),
    }
}

fn shape(http: &HttpEntry, rate: Option<f64>, connections: Option<Count>) -> Result<Shape, Fault> {
    let limited = |count| at_most(count, MAX_CONNECTIONS, "connections");
    let duration = http.duration.unwrap_or(Span::from_millis(10_000));
    if let Some(Count(requests)) = http.requests {
        return Ok(Shape::Requests {
            connections: limited(connections.unwrap_or(Count(16)))?,
            requests,
        });
    }
    if let Some(users) = http.users {
        let users = limited(users)?;
        let spawn_rate = http.spawn_rate.map_or(users as f64, |rate| rate.0);
        return Ok(Shape::Users {
            users,
            spawn_rate,
            think: http.think.unwrap_or_default(),
            duration,
        });
    }
    let rate = rate.expect("one of the three shapes is given");
    if !(1.0..=MAX_RATE).contains(&rate) {
        return fault(format!("a rate of {rate} is out of range"), format!("use 1 to {MAX_RATE}"));
    }
    let most =
        http.max_connections.or(connections.max(Some(Count(256)))).expect("there is a default");
    let connections = connections.unwrap_or(most.min(Count(16)));
    if connections > most {
        return fault("`connections` is above `max_connections`", "raise `max_connections`");
    }
    Ok(Shape::Rate {
        rate,
        connections: limited(connections)?,
        max_connections: limited(most)?,
        duration,
    })
}
