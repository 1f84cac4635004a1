//! HTTP/2 without TLS, by prior knowledge: a server, and a client connection that many share.

use std::convert::Infallible;
use std::io;

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::HeaderMap;
use hyper::client::conn::http2::{SendRequest, handshake};
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::net::TcpStream;
use tokio::sync::Mutex;

use crate::grpc;
use crate::http::{Request, Response};

/// Whether a client has begun with HTTP/2's preface. No HTTP/1 method starts so.
pub async fn is_spoken(stream: &TcpStream) -> bool {
    let mut start = [0; 3];
    stream.peek(&mut start).await.is_ok() && start == *b"PRI"
}

/// gRPC's status, which a handler gives as a header, goes into the trailers.
pub async fn serve_connection<H, F>(stream: TcpStream, handler: H)
where
    H: Fn(Request) -> F,
    F: Future<Output = Response> + Send + 'static,
{
    let service = hyper::service::service_fn(|request| {
        let response = handler(request);
        async {
            let (mut head, body) = response.await.into_parts();
            let mut trailers = HeaderMap::new();
            for name in [grpc::STATUS, grpc::WORDS] {
                head.headers.remove(name).and_then(|value| trailers.insert(name, value));
            }
            let body = if trailers.is_empty() {
                body.boxed()
            } else {
                body.with_trailers(std::future::ready(Some(Ok(trailers)))).boxed()
            };
            Ok::<_, Infallible>(hyper::Response::from_parts(head, body))
        }
    });
    // A client that goes away is its own business.
    let _ = hyper::server::conn::http2::Builder::new(TokioExecutor::new())
        .max_concurrent_streams(None)
        .serve_connection(TokioIo::new(stream), service)
        .await;
}

/// How a reply ended.
pub struct Ending {
    pub status: u16,
    pub grpc_status: Option<String>,
    pub grpc_words: Option<String>,
}

impl Ending {
    /// Why a gRPC call failed, if it did.
    pub fn grpc_failure(&self) -> Option<String> {
        match (self.status, self.grpc_status.as_deref()) {
            (200, Some("0")) => None,
            (_, Some(code)) => Some(format!("gRPC status {code}")),
            (200, None) => Some("no gRPC status".into()),
            (status, None) => Some(format!("HTTP {status}")),
        }
    }
}

/// A connection that is opened when it is needed, and again when it was lost.
pub struct Channel {
    address: String,
    sender: Mutex<Option<SendRequest<Full<Bytes>>>>,
}

impl Channel {
    pub fn new(address: String) -> Self {
        Self { address, sender: Mutex::default() }
    }

    async fn sender(&self, opened: impl FnOnce()) -> io::Result<SendRequest<Full<Bytes>>> {
        let mut current = self.sender.lock().await;
        if let Some(sender) = current.as_ref().filter(|sender| !sender.is_closed()) {
            return Ok(sender.clone());
        }
        let stream = TcpStream::connect(&self.address).await?;
        stream.set_nodelay(true)?;
        let (sender, connection) =
            handshake(TokioExecutor::new(), TokioIo::new(stream)).await.map_err(io::Error::other)?;
        tokio::spawn(connection);
        opened();
        Ok(current.insert(sender).clone())
    }

    /// Sends a request, and reads its reply to the last trailer.
    pub async fn exchange(
        &self,
        request: hyper::Request<Full<Bytes>>,
        opened: impl FnOnce(),
        mut body: impl FnMut(&[u8]),
    ) -> io::Result<Ending> {
        let response = self.sender(opened).await?.send_request(request).await;
        let (head, mut rest) = response.map_err(io::Error::other)?.into_parts();
        let mut fields = head.headers;
        while let Some(frame) = rest.frame().await {
            match frame.map_err(io::Error::other)?.into_data() {
                Ok(data) => body(&data),
                Err(frame) => fields.extend(frame.into_trailers().unwrap_or_default()),
            }
        }
        let field = |name| Some(fields.get(name)?.to_str().ok()?.to_owned());
        Ok(Ending {
            status: head.status.as_u16(),
            grpc_status: field(grpc::STATUS),
            grpc_words: field(grpc::WORDS),
        })
    }
}
