//! The HTTP server that the apps share.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::Full;
use hyper::StatusCode;
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};

use crate::http2;
use crate::process::listen;

pub type Request = hyper::Request<hyper::body::Incoming>;
pub type Response = hyper::Response<Full<Bytes>>;

#[derive(Debug, clap::Args)]
pub struct Ports {
    #[arg(long)]
    pub listen: SocketAddr,
    /// Where to answer probes: a port of its own keeps them out of the mesh's counters
    #[arg(long)]
    pub ready: Option<SocketAddr>,
}

impl Ports {
    /// Opens the app's port, and only then starts to answer probes.
    pub fn open(&self) -> anyhow::Result<TcpListener> {
        let listener = listen("app", self.listen)?;
        answer_probes(self.ready)?;
        Ok(listener)
    }
}

pub fn answer_probes(address: Option<SocketAddr>) -> anyhow::Result<()> {
    if let Some(address) = address {
        tokio::spawn(serve(listen("ready", address)?, |_| async { text(StatusCode::OK, "ready") }));
    }
    Ok(())
}

pub fn reply(status: StatusCode, content_type: &'static str, body: Bytes) -> Response {
    let mut response = Response::new(Full::new(body));
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

pub fn text(status: StatusCode, body: impl Into<Bytes>) -> Response {
    reply(status, "text/plain", body.into())
}

pub fn json(body: impl Into<Bytes>) -> Response {
    reply(StatusCode::OK, "application/json", body.into())
}

/// The next connection. Running out of descriptors passes, so it must not end the server.
pub async fn accept(listener: &TcpListener) -> TcpStream {
    loop {
        match listener.accept().await {
            Ok((stream, _)) if stream.set_nodelay(true).is_ok() => return stream,
            _ => tokio::time::sleep(Duration::from_millis(10)).await,
        }
    }
}

pub async fn serve<H, F>(listener: TcpListener, handler: H) -> anyhow::Result<()>
where
    H: Fn(Request) -> F + Clone + Send + Sync + 'static,
    F: Future<Output = Response> + Send + 'static,
{
    loop {
        let (stream, handler) = (accept(&listener).await, handler.clone());
        tokio::spawn(async move {
            if http2::is_spoken(&stream).await {
                http2::serve_connection(stream, handler).await;
            } else {
                serve_connection(stream, handler).await;
            }
        });
    }
}

pub async fn serve_connection<S, H, F>(stream: S, handler: H)
where
    S: AsyncRead + AsyncWrite + Unpin,
    H: Fn(Request) -> F,
    F: Future<Output = Response>,
{
    let service = hyper::service::service_fn(|request| {
        let response = handler(request);
        async { Ok::<_, Infallible>(response.await) }
    });
    // A client that goes away is its own business.
    let _ = hyper::server::conn::http1::Builder::new()
        .serve_connection(TokioIo::new(stream), service)
        .await;
}
