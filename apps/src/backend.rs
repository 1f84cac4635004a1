//! The backend: `GET /version[?payload=BYTES]` answers with its version, after an optional delay.
//!
//! It must be far cheaper than any proxy, so for HTTP/1 it writes ready-made replies and does
//! without hyper.

use std::io;
use std::mem::MaybeUninit;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use bytes::{Buf, Bytes, BytesMut};
use hyper::StatusCode;
use meshcost_core::quantity::Span;
use meshcost_core::scenario::Version;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::demo::{Answer, BACKEND_METHOD, BACKEND_PATH, Question};
use crate::http::{self, Ports, Request, Response};
use crate::timer::Timer;
use crate::{grpc, http2};

const MAX_PAYLOAD: usize = 64 << 20;
const LONGEST_HEAD: usize = 64 << 10;

#[derive(Debug, clap::Args)]
pub struct Options {
    #[command(flatten)]
    ports: Ports,
    #[arg(long, default_value = "1.0")]
    app_version: Version,
    #[arg(long, default_value = "0")]
    delay: Span,
    /// The most requests a second to answer; any more wait their turn
    #[arg(long)]
    ceiling: Option<f64>,
}

struct Backend {
    options: Options,
    /// The last reply, since a test asks for one size again and again.
    cached: Mutex<(Option<Wish>, Bytes)>,
    /// Under a ceiling, when the next request may be answered.
    next_turn: Mutex<Instant>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Wish {
    payload: usize,
    keep_alive: bool,
}

/// A status and its text. The connection is closed after it.
type Refusal = (StatusCode, &'static str);

const BAD: StatusCode = StatusCode::BAD_REQUEST;
const TOO_LARGE: &str = "the payload is a number of bytes, up to 64Mi";

pub async fn run(options: Options) -> anyhow::Result<()> {
    let listener = options.ports.open()?;
    let next_turn = Mutex::new(Instant::now());
    let backend = Arc::new(Backend { options, cached: Mutex::default(), next_turn });
    loop {
        let (backend, stream) = (backend.clone(), http::accept(&listener).await);
        // A client that goes away is its own business.
        tokio::spawn(async move {
            if http2::is_spoken(&stream).await {
                let answer = |request| backend.clone().answer(request);
                // Boxed, so that an HTTP/1 connection does not carry its size.
                Box::pin(http2::serve_connection(stream, answer)).await;
            } else {
                let _ = backend.serve(stream).await;
            }
        });
    }
}

fn reply(status: StatusCode, kind: &str, keep_alive: bool, body: &str) -> Bytes {
    let (length, connection) = (body.len(), if keep_alive { "keep-alive" } else { "close" });
    let head = format!("content-type: {kind}\r\ncontent-length: {length}\r\nconnection: {connection}");
    format!("HTTP/1.1 {status}\r\n{head}\r\n\r\n{body}").into()
}

fn payload_of(target: &str) -> Result<usize, Refusal> {
    let (BACKEND_PATH, query) = target.split_once('?').unwrap_or((target, "")) else {
        return Err((StatusCode::NOT_FOUND, "try GET /version"));
    };
    match query.strip_prefix("payload=").map_or(Ok(0), str::parse) {
        Ok(payload @ 0..=MAX_PAYLOAD) => Ok(payload),
        _ => Err((BAD, TOO_LARGE)),
    }
}

/// Takes the first request out of the buffer, if it is whole.
fn next_wish(buffer: &mut BytesMut) -> Result<Option<Wish>, Refusal> {
    let mut headers = [const { MaybeUninit::uninit() }; 64];
    let mut request = httparse::Request::new(&mut []);
    let length = match request.parse_with_uninit_headers(buffer, &mut headers) {
        Ok(httparse::Status::Complete(length)) => length,
        Ok(httparse::Status::Partial) if buffer.len() < LONGEST_HEAD => return Ok(None),
        _ => return Err((BAD, "this is not an HTTP/1 request")),
    };
    let mut keep_alive = request.version == Some(1);
    for header in request.headers.iter() {
        let is = |name: &str| header.name.eq_ignore_ascii_case(name);
        if is("connection") {
            keep_alive = !header.value.eq_ignore_ascii_case(b"close");
        } else if is("transfer-encoding") || (is("content-length") && header.value != b"0") {
            return Err((BAD, "a request has no body here"));
        }
    }
    let target = request.path.filter(|_| request.method == Some("GET")).unwrap_or_default();
    let payload = payload_of(target)?;
    buffer.advance(length);
    Ok(Some(Wish { payload, keep_alive }))
}

impl Backend {
    fn body(&self, payload: usize) -> String {
        let version = self.options.app_version;
        match payload {
            0 => format!(r#"{{"version":"{version}"}}"#),
            size => format!(r#"{{"version":"{version}","payload":"{}"}}"#, "x".repeat(size)),
        }
    }

    fn reply(&self, wish: Wish) -> Bytes {
        let mut cached = self.cached.lock().expect("nothing panics under this lock");
        if cached.0 != Some(wish) {
            let body = self.body(wish.payload);
            *cached = (Some(wish), reply(StatusCode::OK, "application/json", wish.keep_alive, &body));
        }
        cached.1.clone()
    }

    /// None if no request ever waits.
    fn timer(&self) -> io::Result<Option<Timer>> {
        let waits = !self.options.delay.0.is_zero() || self.options.ceiling.is_some();
        waits.then(Timer::new).transpose()
    }

    /// When a request that has just come is to be answered.
    fn turn(&self) -> Instant {
        let mut next = self.next_turn.lock().expect("nothing panics under this lock");
        let turn = Instant::now().max(*next);
        *next = turn + Duration::from_secs_f64(self.options.ceiling.map_or(0.0, f64::recip));
        turn + self.options.delay.0
    }

    /// One request over HTTP/2.
    async fn answer(self: Arc<Self>, request: Request) -> Response {
        let wait = async {
            match self.timer()? {
                Some(mut timer) => timer.sleep_until(self.turn()).await,
                None => Ok(()),
            }
        };
        if let Err(error) = wait.await {
            return http::text(StatusCode::SERVICE_UNAVAILABLE, error.to_string());
        }
        if !grpc::is_call(&request) {
            return match payload_of(request.uri().path_and_query().map_or("", |all| all.as_str())) {
                Ok(payload) => http::json(self.body(payload)),
                Err((status, text)) => http::text(status, text),
            };
        }
        match grpc::question(request, BACKEND_METHOD).await {
            Ok(Question { payload, .. }) if payload as usize > MAX_PAYLOAD => {
                grpc::failure(grpc::Code::InvalidArgument, TOO_LARGE)
            }
            Ok(Question { payload, .. }) => grpc::answer(&Answer {
                version: self.options.app_version.to_string(),
                payload: "x".repeat(payload as usize),
                ..Answer::default()
            }),
            Err(refusal) => refusal,
        }
    }

    async fn serve(&self, mut stream: TcpStream) -> io::Result<()> {
        let mut timer = self.timer()?;
        let mut buffer = BytesMut::new();
        loop {
            let wish = match next_wish(&mut buffer) {
                Ok(Some(wish)) => wish,
                Ok(None) => {
                    buffer.reserve(1024);
                    if stream.read_buf(&mut buffer).await? == 0 {
                        return Ok(());
                    }
                    continue;
                }
                Err((status, text)) => return stream.write_all(&reply(status, "text/plain", false, text)).await,
            };
            if let Some(timer) = &mut timer {
                timer.sleep_until(self.turn()).await?;
            }
            stream.write_all(&self.reply(wish)).await?;
            if !wish.keep_alive {
                return Ok(());
            }
        }
    }
}
