//! The reference proxy. Outbound it wraps connections in mTLS; inbound it unwraps them, lets
//! plaintext through, and counts the requests of each kind.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use hyper::StatusCode;
use meshcost_core::scenario::KnownCost;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::{TlsAcceptor, TlsConnector};

use super::framing::RequestCounter;
use super::identity::{Identity, SIDECAR_NAME};
use super::{IDENTITY_VARIABLE, burden};
use crate::http;
use crate::process::listen;
use crate::timer::Timer;

const TLS_HANDSHAKE: u8 = 0x16;

#[derive(Debug, clap::Args)]
pub struct Options {
    #[arg(long)]
    inbound: SocketAddr,
    #[arg(long)]
    outbound: SocketAddr,
    #[arg(long)]
    metrics: SocketAddr,
    /// Where inbound connections go; read from a line of standard input if absent
    #[arg(long)]
    app: Option<SocketAddr>,
    /// Where outbound connections go; where they were headed before redirection if absent
    #[arg(long)]
    peer: Option<SocketAddr>,
    /// The costs to add, as JSON
    #[arg(long, default_value = "{}")]
    add: String,
    /// Close the connection on every Nth request that arrives under mTLS; 0 for never
    #[arg(long, default_value_t = 0)]
    drop_every: u64,
    #[arg(long, env = IDENTITY_VARIABLE, hide_env_values = true)]
    identity: String,
}

struct Sidecar {
    app: SocketAddr,
    peer: Option<SocketAddr>,
    delay: Duration,
    drop_every: u64,
    acceptor: TlsAcceptor,
    connector: TlsConnector,
    plain_requests: AtomicU64,
    mtls_requests: AtomicU64,
}

pub async fn run(options: Options) -> anyhow::Result<()> {
    let identity: Identity = serde_json::from_str(&options.identity)?;
    let cost: KnownCost = serde_json::from_str(&options.add)?;
    burden::take_on(cost)?;
    let inbound = listen("inbound", options.inbound)?;
    let outbound = listen("outbound", options.outbound)?;
    let metrics = listen("metrics", options.metrics)?;
    let sidecar = Arc::new(Sidecar {
        app: match options.app {
            Some(app) => app,
            None => crate::process::address_from_parent().await?,
        },
        peer: options.peer,
        delay: cost.delay.0,
        drop_every: options.drop_every,
        acceptor: identity.acceptor(true)?,
        connector: identity.connector()?,
        plain_requests: AtomicU64::new(0),
        mtls_requests: AtomicU64::new(0),
    });
    tokio::spawn(accept_all(inbound, sidecar.clone(), Sidecar::inbound));
    tokio::spawn(accept_all(outbound, sidecar.clone(), Sidecar::outbound));
    http::serve(metrics, move |_| std::future::ready(http::text(StatusCode::OK, sidecar.metrics())))
        .await
}

async fn accept_all<F>(
    listener: TcpListener,
    sidecar: Arc<Sidecar>,
    relay: fn(Arc<Sidecar>, TcpStream) -> F,
) where
    F: Future<Output = io::Result<()>> + Send + 'static,
{
    loop {
        // A failed relay closes its connection, which is how the client learns of it.
        tokio::spawn(relay(sidecar.clone(), http::accept(&listener).await));
    }
}

async fn connect(address: SocketAddr) -> io::Result<TcpStream> {
    let stream = TcpStream::connect(address).await?;
    stream.set_nodelay(true)?;
    Ok(stream)
}

impl Sidecar {
    fn metrics(&self) -> String {
        let series = |mtls: bool, counter: &AtomicU64| {
            let count = counter.load(Ordering::Relaxed);
            format!("reference_requests_total{{direction=\"inbound\",mtls=\"{mtls}\"}} {count}\n")
        };
        series(false, &self.plain_requests) + &series(true, &self.mtls_requests)
    }

    async fn outbound(self: Arc<Self>, mut app: TcpStream) -> io::Result<()> {
        let destination = match self.peer {
            Some(peer) => Some(peer),
            None => socket2::SockRef::from(&app).original_dst_v4()?.as_socket(),
        };
        let destination = destination.ok_or(io::ErrorKind::AddrNotAvailable)?;
        let name = SIDECAR_NAME.try_into().expect("the name is a valid host name");
        // As in the generator's probe: a Service that is not routed yet must not hold it for long.
        let plain =
            tokio::time::timeout(Duration::from_millis(900), connect(destination)).await??;
        let mut peer = self.connector.connect(name, plain).await?;
        tokio::io::copy_bidirectional(&mut app, &mut peer).await.map(|_| ())
    }

    async fn inbound(self: Arc<Self>, client: TcpStream) -> io::Result<()> {
        let mut first = [0];
        client.peek(&mut first).await?;
        if first == [TLS_HANDSHAKE] {
            self.deliver(self.acceptor.accept(client).await?, &self.mtls_requests, self.drop_every).await
        } else {
            self.deliver(client, &self.plain_requests, 0).await
        }
    }

    async fn deliver(
        &self,
        client: impl AsyncRead + AsyncWrite,
        requests: &AtomicU64,
        drop_every: u64,
    ) -> io::Result<()> {
        let (mut from_client, mut to_client) = tokio::io::split(client);
        let (mut from_app, mut to_app) = connect(self.app).await?.into_split();
        let mut timer = (!self.delay.is_zero()).then(Timer::new).transpose()?;
        let towards_app = async {
            let (mut counter, mut buffer) = (RequestCounter::default(), vec![0; 4096]);
            while let read @ 1.. = from_client.read(&mut buffer).await? {
                let arrived = counter.feed(&buffer[..read]);
                let count = requests.fetch_add(arrived, Ordering::Relaxed) + arrived;
                if arrived > 0 && count.is_multiple_of(drop_every) {
                    return Err(io::ErrorKind::ConnectionAborted.into());
                }
                if let Some(timer) = timer.as_mut().filter(|_| arrived > 0) {
                    timer.sleep_until(Instant::now() + self.delay).await?;
                }
                to_app.write_all(&buffer[..read]).await?;
            }
            to_app.shutdown().await
        };
        let towards_client = async {
            tokio::io::copy(&mut from_app, &mut to_client).await?;
            to_client.shutdown().await
        };
        tokio::try_join!(towards_app, towards_client).map(|_| ())
    }
}
