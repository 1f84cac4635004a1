//! The backend for frontend: `GET /kungfutest/ID` calls the backend and enriches its reply.

use std::borrow::Cow;
use std::sync::Arc;

use hyper::StatusCode;
use meshcost_core::record::REQUEST_TIMEOUT;
use reqwest::{Client, Url};
use serde::{Deserialize, Serialize};

use crate::http::{self, Ports, Request, Response};
use crate::protocol::greeting;

#[derive(Debug, clap::Args)]
pub struct Options {
    #[command(flatten)]
    ports: Ports,
    /// The backend's host and port
    #[arg(long)]
    backend: String,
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
    backend: Url,
}

pub async fn run(options: Options) -> anyhow::Result<()> {
    // It speaks plain HTTP only, so the image needs no CA bundle.
    let client = Client::builder()
        .tls_certs_only([])
        .no_proxy()
        .no_gzip()
        .timeout(REQUEST_TIMEOUT)
        .build()?;
    let bff =
        Arc::new(Bff { client, backend: format!("http://{}/version", options.backend).parse()? });
    http::serve(options.ports.open()?, move |request| answer(bff.clone(), request)).await
}

async fn answer(bff: Arc<Bff>, request: Request) -> Response {
    let Some(id) = request.uri().path().strip_prefix("/kungfutest/") else {
        return http::text(StatusCode::NOT_FOUND, "try /kungfutest/mytest");
    };
    match enrich(&bff, id, request.uri().query()).await {
        Ok(body) => http::json(body),
        Err(error) => http::text(StatusCode::BAD_GATEWAY, format!("the backend failed: {error:#}")),
    }
}

async fn enrich(bff: &Bff, id: &str, query: Option<&str>) -> anyhow::Result<Vec<u8>> {
    let mut url = bff.backend.clone();
    url.set_query(query);
    let body = bff.client.get(url).send().await?.error_for_status()?.bytes().await?;
    let BackendReply { version, payload } = serde_json::from_slice(&body)?;
    Ok(serde_json::to_vec(&Enriched { id, response: greeting(&version), payload })?)
}
