//! The server side of [`crate::protocol`].

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::LazyLock;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, bail};
use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::StatusCode;

use crate::http::{self, Request, Response};
use crate::process::listen;
use crate::protocol::{Command, Greeting, Hello, TOKEN_HEADER, TOKEN_VARIABLE};

static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);

#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Options {
    /// The loopback port for commands
    #[arg(long)]
    control_port: u16,
    #[arg(long, env = TOKEN_VARIABLE, hide_env_values = true)]
    token: String,
    /// Where to answer probes
    #[arg(long)]
    ready: Option<SocketAddr>,
}

/// The moment at which this app's clock, as [`Hello`] reports it, shows `time`.
pub fn moment(time: Duration) -> Instant {
    *EPOCH + time
}

/// A command that has passed the token check.
pub struct Call {
    path: String,
    body: Bytes,
}

/// The JSON of a command's reply.
pub type Reply = anyhow::Result<Vec<u8>>;

impl Call {
    pub fn read<C: Command>(&self) -> anyhow::Result<Option<C>> {
        Ok((self.path == C::PATH).then(|| serde_json::from_slice(&self.body)).transpose()?)
    }

    pub fn unknown(&self) -> Reply {
        bail!("this app has no command {}", self.path)
    }
}

/// Takes the command only to tie the reply to its type.
pub fn reply<C: Command>(_command: &C, reply: &C::Reply) -> Reply {
    Ok(serde_json::to_vec(reply)?)
}

pub async fn serve<H, F>(options: Options, handler: H) -> anyhow::Result<()>
where
    H: Fn(Call) -> F + Clone + Send + Sync + 'static,
    F: Future<Output = Reply> + Send + 'static,
{
    let listener = listen("control", (Ipv4Addr::LOCALHOST, options.control_port).into())?;
    http::answer_probes(options.ready)?;
    let respond = move |request: Request| {
        let allowed =
            request.headers().get(TOKEN_HEADER).is_some_and(|token| *token == *options.token);
        let handler = handler.clone();
        async move {
            if !allowed {
                return http::text(StatusCode::FORBIDDEN, "wrong token");
            }
            into_response(dispatch(request, handler).await)
        }
    };
    http::serve(listener, respond).await
}

async fn dispatch<F: Future<Output = Reply>>(
    request: Request,
    handler: impl Fn(Call) -> F,
) -> Reply {
    let path = request.uri().path().to_owned();
    let body = request.collect().await.context("the command was cut short")?.to_bytes();
    let call = Call { path, body };
    if let Some(hello) = call.read::<Hello>()? {
        let version = env!("CARGO_PKG_VERSION").into();
        return reply(&hello, &Greeting { version, clock: EPOCH.elapsed(), time_of_day: SystemTime::now() });
    }
    handler(call).await
}

fn into_response(reply: Reply) -> Response {
    reply.map_or_else(|error| http::text(StatusCode::BAD_REQUEST, format!("{error:#}")), http::json)
}
