//! The backend for frontend: `GET /kungfutest/ID` calls the backend and enriches its reply.
//!
//! It calls in the protocol in which it was called. As a relay it stands in for the backend, and
//! passes that one's reply on as it is.

use std::borrow::Cow;
use std::io;
use std::sync::Arc;

use anyhow::bail;
use bytes::Bytes;
use hyper::header::{CONNECTION, CONTENT_TYPE, HeaderValue, TE};
use hyper::{StatusCode, Version};
use meshcost_core::diagnosis::OUT_OF_PORTS;
use meshcost_core::record::REQUEST_TIMEOUT;
use reqwest::{Client, Url};
use serde::{Deserialize, Serialize};

use crate::demo::{
    Answer, BACKEND_METHOD, BACKEND_PATH, BFF_METHOD, BFF_PATH, NO_PORTS_STATUS, Question,
};
use crate::grpc;
use crate::http::{self, Ports, Request, Response};
use crate::http2::{Channel, Ending};
use crate::protocol::greeting;

#[derive(Debug, clap::Args)]
pub struct Options {
    #[command(flatten)]
    ports: Ports,
    /// The backend's host and port
    #[arg(long)]
    backend: String,
    /// Be a link between the BFF and the backend
    #[arg(long)]
    relay: bool,
    /// Open a connection for each request
    #[arg(long)]
    no_keepalive: bool,
}

#[derive(Deserialize)]
struct BackendReply<'a> {
    #[serde(borrow)]
    version: Cow<'a, str>,
    payload: Option<&'a str>,
}

#[derive(Serialize)]
struct Enriched<'a> {
    id: &'a str,
    response: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    payload: Option<&'a str>,
}

struct Bff {
    client: Client,
    channel: Channel,
    backend: Url,
    is_relay: bool,
}

pub async fn run(options: Options) -> anyhow::Result<()> {
    // It speaks plain HTTP only, so the image needs no CA bundle.
    let mut client =
        Client::builder().tls_certs_only([]).no_proxy().no_gzip().timeout(REQUEST_TIMEOUT);
    if options.no_keepalive {
        let close = [(CONNECTION, HeaderValue::from_static("close"))];
        client = client.pool_max_idle_per_host(0).default_headers(close.into_iter().collect());
    }
    let bff = Arc::new(Bff {
        client: client.build()?,
        backend: format!("http://{}{BACKEND_PATH}", options.backend).parse()?,
        channel: Channel::new(options.backend),
        is_relay: options.relay,
    });
    http::serve(options.ports.open()?, move |request| bff.clone().answer(request)).await
}

fn is_out_of_ports(error: &anyhow::Error) -> bool {
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>());
    let status = error.downcast_ref().and_then(reqwest::Error::status);
    causes.any(|cause| cause.kind() == io::ErrorKind::AddrNotAvailable)
        || status.is_some_and(|status| status == NO_PORTS_STATUS)
}

impl Bff {
    async fn answer(self: Arc<Self>, request: Request) -> Response {
        if grpc::is_call(&request) {
            return Box::pin(self.answer_call(request)).await;
        }
        let path = request.uri().path();
        let id = match path.strip_prefix(BFF_PATH) {
            _ if self.is_relay && path == BACKEND_PATH => None,
            Some(id) => Some(id),
            None => return http::text(StatusCode::NOT_FOUND, "try /kungfutest/mytest"),
        };
        let reply = self.fetch(request.uri().query(), request.version()).await;
        match reply.and_then(|body| id.map_or(Ok(body.clone()), |id| enrich(id, &body))) {
            Ok(body) => http::json(body),
            Err(error) if is_out_of_ports(&error) => {
                http::text(NO_PORTS_STATUS.try_into().expect("it is a status"), OUT_OF_PORTS)
            }
            Err(error) => {
                http::text(StatusCode::BAD_GATEWAY, format!("the backend failed: {error:#}"))
            }
        }
    }

    async fn fetch(&self, query: Option<&str>, version: Version) -> anyhow::Result<Bytes> {
        let mut url = self.backend.clone();
        url.set_query(query);
        if version != Version::HTTP_2 {
            return Ok(self.client.get(url).send().await?.error_for_status()?.bytes().await?);
        }
        match Box::pin(self.exchange(hyper::Request::get(url.as_str()), Bytes::new())).await? {
            (Ending { status: 200, .. }, body) => Ok(body.into()),
            (Ending { status, .. }, _) => bail!("HTTP {status}"),
        }
    }

    async fn exchange(
        &self,
        head: hyper::http::request::Builder,
        body: Bytes,
    ) -> anyhow::Result<(Ending, Vec<u8>)> {
        let mut reply = Vec::new();
        let request = head.body(body.into())?;
        let exchange = self.channel.exchange(request, || (), |part| reply.extend_from_slice(part));
        Ok((tokio::time::timeout(REQUEST_TIMEOUT, exchange).await??, reply))
    }

    async fn answer_call(&self, request: Request) -> Response {
        let method = if self.is_relay { BACKEND_METHOD } else { BFF_METHOD };
        let question: Question = match grpc::question(request, method).await {
            Ok(question) => question,
            Err(refusal) => return refusal,
        };
        match self.call(&question).await {
            Ok(answer) if self.is_relay => grpc::answer(&answer),
            Ok(answer) => {
                let response = greeting(&answer.version);
                grpc::answer(&Answer { id: question.id, response, ..answer })
            }
            Err(error) => {
                grpc::failure(grpc::Code::Unavailable, &format!("the backend failed: {error:#}"))
            }
        }
    }

    async fn call(&self, question: &Question) -> anyhow::Result<Answer> {
        let head = hyper::Request::post(self.backend.join(BACKEND_METHOD)?.as_str())
            .header(CONTENT_TYPE, grpc::CONTENT)
            .header(TE, "trailers");
        let (ending, body) = self.exchange(head, grpc::frame(&question.encoded())).await?;
        match ending.grpc_failure() {
            Some(cause) => bail!(cause),
            None => grpc::decode(&body),
        }
    }
}

fn enrich(id: &str, body: &[u8]) -> anyhow::Result<Bytes> {
    let BackendReply { version, payload } = serde_json::from_slice(body)?;
    Ok(serde_json::to_vec(&Enriched { id, response: greeting(&version), payload })?.into())
}
