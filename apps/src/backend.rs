//! The backend: `GET /version[?payload=BYTES]` answers with its version, after an optional delay.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use bytes::Bytes;
use hyper::StatusCode;
use meshcost_core::quantity::Span;
use meshcost_core::scenario::Version;

use crate::http::{self, Ports, Request, Response};
use crate::timer::Timer;

const MAX_PAYLOAD: usize = 64 << 20;

#[derive(Debug, clap::Args)]
pub struct Options {
    #[command(flatten)]
    ports: Ports,
    #[arg(long, default_value = "1.0")]
    app_version: Version,
    #[arg(long, default_value = "0")]
    delay: Span,
}

struct Backend {
    options: Options,
    /// The last reply and its payload's size, since a test asks for one size again and again.
    cached: Mutex<(usize, Bytes)>,
}

pub async fn run(options: Options) -> anyhow::Result<()> {
    let listener = options.ports.open()?;
    let cached = Mutex::new((0, body(options.app_version, 0)));
    let backend = Arc::new(Backend { options, cached });
    http::serve(listener, move |request| answer(backend.clone(), request)).await
}

fn body(version: Version, payload: usize) -> Bytes {
    match payload {
        0 => format!(r#"{{"version":"{version}"}}"#).into(),
        _ => format!(r#"{{"version":"{version}","payload":"{}"}}"#, "x".repeat(payload)).into(),
    }
}

async fn answer(backend: Arc<Backend>, request: Request) -> Response {
    if request.uri().path() != "/version" {
        return http::text(StatusCode::NOT_FOUND, "try /version");
    }
    let asked = request.uri().query().and_then(|query| query.strip_prefix("payload="));
    let Ok(payload @ 0..=MAX_PAYLOAD) = asked.map_or(Ok(0), str::parse) else {
        return http::text(StatusCode::BAD_REQUEST, "the payload is a number of bytes, up to 64Mi");
    };
    let Span(delay) = backend.options.delay;
    if !delay.is_zero() {
        let slept = async { Timer::new()?.sleep_until(Instant::now() + delay).await };
        if let Err(error) = slept.await {
            return http::text(StatusCode::INTERNAL_SERVER_ERROR, error.to_string());
        }
    }
    let mut cached = backend.cached.lock().expect("nothing panics under this lock");
    if cached.0 != payload {
        *cached = (payload, body(backend.options.app_version, payload));
    }
    http::json(cached.1.clone())
}
