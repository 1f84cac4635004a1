//! The admission webhook that adds the reference sidecar to pods.

use std::net::SocketAddr;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http_body_util::BodyExt;
use hyper::StatusCode;
use serde_json::{Value, json};

use super::identity::Authority;
use super::{
    IDENTITY_VARIABLE, INBOUND_PORT, METRICS_PORT, OUTBOUND_PORT, PROXY_UID,
};
use crate::control::{self, Call, reply};
use crate::http::{self, Request, Response};
use crate::process::listen;
use crate::protocol::{ADD_ANNOTATION, APP_PORT, GetAuthority, PORTS_ANNOTATION};

#[derive(Debug, clap::Args)]
pub struct Options {
    #[command(flatten)]
    control: control::Options,
    #[arg(long)]
    listen: SocketAddr,
    /// The host name by which the API server calls it
    #[arg(long)]
    host: String,
    /// The image that holds meshcost
    #[arg(long)]
    image: Arc<str>,
}

pub(crate) async fn run(options: Options) -> anyhow::Result<()> {
    let authority = Arc::new(Authority::new()?);
    let acceptor = authority.issue(&options.host)?.acceptor(false)?;
    let listener = listen("webhook", options.listen)?;
    let (pem, image) = (authority.pem(), options.image);
    tokio::spawn(async move {
        loop {
            let handshake = acceptor.accept(http::accept(&listener).await);
            let (authority, image) = (authority.clone(), image.clone());
            tokio::spawn(async move {
                if let Ok(stream) = handshake.await {
                    http::serve_connection(stream, |request| admit(&authority, &image, request)).await;
                }
            });
        }
    });
    let obey = move |call: Call| match call.read::<GetAuthority>()? {
        Some(command) => reply(&command, &pem),
        None => call.unknown(),
    };
    control::serve(options.control, move |call| std::future::ready(obey(call))).await
}

async fn admit(authority: &Authority, image: &str, request: Request) -> Response {
    let answer = async {
        let review: Value = serde_json::from_slice(&request.collect().await?.to_bytes())?;
        let patch = patch(&review["request"]["object"], authority, image)?;
        let response = json!({
            "uid": review["request"]["uid"],
            "allowed": true,
            "patchType": "JSONPatch",
            "patch": STANDARD.encode(patch.to_string()),
        });
        anyhow::Ok(
            json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}),
        )
    };
    match answer.await {
        Ok(review) => http::json(review.to_string()),
        Err(error) => http::text(StatusCode::BAD_REQUEST, format!("{error:#}")),
    }
}

fn patch(pod: &Value, authority: &Authority, image: &str) -> anyhow::Result<Value> {
    let mut annotations = pod["metadata"]["annotations"].as_object().cloned().unwrap_or_default();
    annotations.insert("meshcost/proxy-version".into(), env!("CARGO_PKG_VERSION").into());
    let setting = |name: &str| annotations.get(name).and_then(Value::as_str);
    let app = &pod["spec"]["containers"][0];

    let ports = setting(PORTS_ANNOTATION).map_or(APP_PORT.to_string(), String::from);
    let mut redirect = vec!["app", "redirect", "--ports", &ports];
    if setting("meshcost/bypass") == Some("true") {
        redirect.push("--bypass");
    }
    let mut init_containers = pod["spec"]["initContainers"].as_array().cloned().unwrap_or_default();
    init_containers.push(json!({
        "name": "meshcost-redirect",
        "image": image,
        "imagePullPolicy": "IfNotPresent",
        "args": redirect,
        "resources": app["resources"],
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "securityContext": {
            "runAsUser": 0,
            "runAsNonRoot": false,
            "capabilities": {"drop": ["ALL"], "add": ["NET_ADMIN"]},
        },
    }));

    let mut security = app["securityContext"].as_object().cloned().unwrap_or_default();
    security.insert("runAsUser".into(), PROXY_UID.into());
    let limit = |name: &str| {
        Some((name.to_owned(), setting(&format!("meshcost/proxy-{name}-limit"))?.into()))
    };
    let limits: serde_json::Map<_, _> = ["cpu", "memory"].into_iter().filter_map(limit).collect();
    let proxy = json!({
        "name": "meshcost-proxy",
        "image": image,
        "imagePullPolicy": "IfNotPresent",
        "args": [
            "app", "sidecar",
            format!("--inbound=0.0.0.0:{INBOUND_PORT}"),
            format!("--outbound=127.0.0.1:{OUTBOUND_PORT}"),
            format!("--metrics=0.0.0.0:{METRICS_PORT}"),
            "--transparent",
            format!("--add={}", setting(ADD_ANNOTATION).unwrap_or("{}")),
            format!("--drop-every={}", setting("meshcost/drop-every").unwrap_or("0")),
        ],
        "env": [
            {"name": IDENTITY_VARIABLE, "value": authority.sidecar_identity()?},
            {"name": "MESHCOST_PROXY_WORKERS", "value": "1"},
        ],
        "readinessProbe": {"httpGet": {"port": METRICS_PORT}, "periodSeconds": 1, "timeoutSeconds": 5},
        "resources": {"limits": limits, "requests": {"cpu": "10m", "memory": "8Mi"}},
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "securityContext": security,
    });
    Ok(json!([
        {"op": "add", "path": "/metadata/annotations", "value": annotations},
        {"op": "add", "path": "/spec/initContainers", "value": init_containers},
        {"op": "add", "path": "/spec/containers/-", "value": proxy},
    ]))
}
