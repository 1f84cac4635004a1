//! The backend: `GET /version[?payload=BYTES]` answers with its version, after an optional delay.
//!
//! It must be far cheaper than any proxy, so it writes ready-made replies and does without hyper.

use std::io;
use std::mem::MaybeUninit;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use bytes::{Buf, Bytes, BytesMut};
use meshcost_core::quantity::Span;
use meshcost_core::scenario::Version;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::http::{self, Ports};
use crate::timer::Timer;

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
}

struct Backend {
    options: Options,
    /// The last reply, since a test asks for one size again and again.
    cached: Mutex<(Option<Wish>, Bytes)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Wish {
    payload: usize,
    keep_alive: bool,
}

/// A status and its text. The connection is closed after it.
type Refusal = (&'static str, &'static str);

pub async fn run(options: Options) -> anyhow::Result<()> {
    let listener = options.ports.open()?;
    let backend = Arc::new(Backend { options, cached: Mutex::default() });
    loop {
        let (backend, stream) = (backend.clone(), http::accept(&listener).await);
        // A client that goes away is its own business.
        tokio::spawn(async move { backend.serve(stream).await });
    }
}

fn reply(status: &str, kind: &str, keep_alive: bool, body: &str) -> Bytes {
    let (length, connection) = (body.len(), if keep_alive { "keep-alive" } else { "close" });
    let head = format!("content-type: {kind}\r\ncontent-length: {length}\r\nconnection: {connection}");
    format!("HTTP/1.1 {status}\r\n{head}\r\n\r\n{body}").into()
}

/// Takes the first request out of the buffer, if it is whole.
fn next_wish(buffer: &mut BytesMut) -> Result<Option<Wish>, Refusal> {
    const BAD: &str = "400 Bad Request";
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
    let ("/version", query) = target.split_once('?').unwrap_or((target, "")) else {
        return Err(("404 Not Found", "try GET /version"));
    };
    let Ok(payload @ 0..=MAX_PAYLOAD) = query.strip_prefix("payload=").map_or(Ok(0), str::parse) else {
        return Err((BAD, "the payload is a number of bytes, up to 64Mi"));
    };
    buffer.advance(length);
    Ok(Some(Wish { payload, keep_alive }))
}

impl Backend {
    fn reply(&self, wish: Wish) -> Bytes {
        let mut cached = self.cached.lock().expect("nothing panics under this lock");
        if cached.0 != Some(wish) {
            let version = self.options.app_version;
            let body = match wish.payload {
                0 => format!(r#"{{"version":"{version}"}}"#),
                size => format!(r#"{{"version":"{version}","payload":"{}"}}"#, "x".repeat(size)),
            };
            *cached = (Some(wish), reply("200 OK", "application/json", wish.keep_alive, &body));
        }
        cached.1.clone()
    }

    async fn serve(&self, mut stream: TcpStream) -> io::Result<()> {
        let Span(delay) = self.options.delay;
        let mut timer = (!delay.is_zero()).then(Timer::new).transpose()?;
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
                timer.sleep_until(Instant::now() + delay).await?;
            }
            stream.write_all(&self.reply(wish)).await?;
            if !wish.keep_alive {
                return Ok(());
            }
        }
    }
}
