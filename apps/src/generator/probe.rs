//! One request, outside any load.

use std::io;
use std::time::Duration;

use meshcost_core::record::REQUEST_TIMEOUT;
use tokio::time::timeout;

use super::connection::Connection;
use super::mix::{Form, failure_of, http_failure};
use crate::http2::Channel;
use crate::protocol::Prepared;

/// Until kube-proxy has caught up, a SYN can vanish; a new one is quicker than its retry.
const CONNECT_TIME: Duration = Duration::from_millis(900);
const KEPT_BYTES: usize = 16 << 10;

/// The start of the reply, or why the request failed.
pub async fn send(request: &Prepared) -> Result<String, String> {
    let form = Form::new(request, true).map_err(|error| error.to_string())?;
    let mut body = Vec::new();
    let mut keep = |part: &[u8]| body.extend(part.iter().take(KEPT_BYTES.saturating_sub(body.len())));
    let exchange = async {
        let mut connection = timeout(CONNECT_TIME, Connection::open(request.address)).await??;
        match &form {
            Form::Http1(bytes) => Ok(http_failure(connection.exchange(bytes, keep).await?)),
            Form::Http2 { request: whole, is_grpc } => {
                drop(connection);
                let channel = Channel::new(request.address.to_string());
                let ending = channel.exchange((**whole).clone(), || (), &mut keep).await?;
                keep(ending.grpc_words.as_deref().unwrap_or_default().as_bytes());
                Ok(failure_of(&ending, *is_grpc))
            }
        }
    };
    let failure = timeout(REQUEST_TIMEOUT, exchange).await.map_err(io::Error::from).flatten();
    let failure = failure.map_err(|error| error.to_string())?;
    let text = String::from_utf8_lossy(&body).into_owned();
    failure.map_or(Ok(text.clone()), |cause| Err(format!("{cause} {text}")))
}
