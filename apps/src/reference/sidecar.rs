//! The reference proxy. Outbound it wraps connections in mTLS; inbound it unwraps them, lets
//! plaintext through, and counts the requests and bytes of each kind.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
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
use crate::process::{address_from_parent, listen};
use crate::timer::Timer;

const TLS_HANDSHAKE: u8 = 0x16;
/// A buffer doubles while reads fill it, so only a stream has a large one.
const FIRST_BUFFER: usize = 4 << 10;
const LARGEST_BUFFER: usize = 128 << 10;

#[derive(Debug, clap::Args)]
pub struct Options {
    #[arg(long)]
    inbound: SocketAddr,
    #[arg(long)]
    outbound: SocketAddr,
    #[arg(long)]
    metrics: SocketAddr,
    /// Send inbound connections to the port that they were headed for before redirection, and not
    /// to an address that is read from standard input
    #[arg(long)]
    transparent: bool,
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
    app: Option<SocketAddr>,
    peer: Option<SocketAddr>,
    delay: Duration,
    drop_every: u64,
    acceptor: TlsAcceptor,
    connector: TlsConnector,
    plain: Tally,
    mtls: Tally,
    outbound: Tally,
}

#[derive(Default)]
struct Tally {
    requests: AtomicU64,
    bytes: AtomicU64,
}

pub async fn run(options: Options) -> anyhow::Result<()> {
    let identity: Identity = serde_json::from_str(&options.identity)?;
    let cost: KnownCost = serde_json::from_str(&options.add)?;
    burden::take_on(cost)?;
    let inbound = listen("inbound", options.inbound)?;
    let outbound = listen("outbound", options.outbound)?;
    let metrics = listen("metrics", options.metrics)?;
    let sidecar = Arc::new(Sidecar {
        app: if options.transparent { None } else { Some(address_from_parent().await?) },
        peer: options.peer,
        delay: cost.delay.0,
        drop_every: options.drop_every,
        acceptor: identity.acceptor(true)?,
        connector: identity.connector()?,
        plain: Tally::default(),
        mtls: Tally::default(),
        outbound: Tally::default(),
    });
    tokio::spawn(accept_all(inbound, sidecar.clone(), Sidecar::inbound));
    tokio::spawn(accept_all(outbound, sidecar.clone(), Sidecar::outbound));
    http::serve(metrics, move |_| std::future::ready(http::text(StatusCode::OK, sidecar.metrics())))
        .await
}

async fn accept_all<F>(
    listener: TcpListener,
    sidecar: Arc<Sidecar>,
    take: fn(Arc<Sidecar>, TcpStream) -> F,
) where
    F: Future<Output = io::Result<()>> + Send + 'static,
{
    loop {
        // A failed relay closes its connection, which is how the client learns of it.
        tokio::spawn(take(sidecar.clone(), http::accept(&listener).await));
    }
}

async fn connect(address: SocketAddr) -> io::Result<TcpStream> {
    let stream = TcpStream::connect(address).await?;
    stream.set_nodelay(true)?;
    Ok(stream)
}

fn original_destination(stream: &TcpStream) -> io::Result<SocketAddr> {
    let address = socket2::SockRef::from(stream).original_dst_v4()?.as_socket();
    address.ok_or(io::ErrorKind::AddrNotAvailable.into())
}

/// Copies until the end, and awaits `inspect` on each piece before it goes on.
async fn pump<F: Future<Output = io::Result<()>>>(
    mut from: impl AsyncRead + Unpin,
    mut to: impl AsyncWrite + Unpin,
    mut inspect: impl FnMut(&[u8]) -> F,
) -> io::Result<()> {
    let mut buffer = vec![0; FIRST_BUFFER];
    while let read @ 1.. = from.read(&mut buffer).await? {
        inspect(&buffer[..read]).await?;
        to.write_all(&buffer[..read]).await?;
        to.flush().await?;
        if read == buffer.len() && read < LARGEST_BUFFER {
            buffer.resize(read * 2, 0);
        }
    }
    to.shutdown().await
}

/// Relays both ways, and inspects what the client sends.
async fn relay<F: Future<Output = io::Result<()>>>(
    client: impl AsyncRead + AsyncWrite,
    server: impl AsyncRead + AsyncWrite,
    inspect: impl FnMut(&[u8]) -> F,
) -> io::Result<()> {
    let (from_client, to_client) = tokio::io::split(client);
    let (from_server, to_server) = tokio::io::split(server);
    let back = pump(from_server, to_client, |_| async { Ok(()) });
    tokio::try_join!(pump(from_client, to_server, inspect), back).map(|_| ())
}

impl Sidecar {
    fn metrics(&self) -> String {
        let series = |direction: &str, mtls: bool, tally: &Tally| {
            let labels = format!("{{direction=\"{direction}\",mtls=\"{mtls}\"}}");
            let [requests, bytes] = [&tally.requests, &tally.bytes].map(|n| n.load(Ordering::Relaxed));
            format!("reference_requests_total{labels} {requests}\nreference_bytes_total{labels} {bytes}\n")
        };
        series("inbound", false, &self.plain)
            + &series("inbound", true, &self.mtls)
            + &series("outbound", true, &self.outbound)
    }

    async fn outbound(self: Arc<Self>, app: TcpStream) -> io::Result<()> {
        let destination = self.peer.map_or_else(|| original_destination(&app), Ok)?;
        // As in the generator's probe: a Service that is not routed yet must not hold it for long.
        let plain =
            tokio::time::timeout(Duration::from_millis(900), connect(destination)).await??;
        if self.peer.is_none() && plain.local_addr()?.ip() == destination.ip() {
            // A pod's calls to itself meet no other proxy.
            return relay(app, plain, |_| async { Ok(()) }).await;
        }
        let name = SIDECAR_NAME.try_into().expect("the name is a valid host name");
        let count = |piece: &[u8]| {
            self.outbound.bytes.fetch_add(piece.len() as u64, Ordering::Relaxed);
            async { Ok(()) }
        };
        relay(app, self.connector.connect(name, plain).await?, count).await
    }

    async fn inbound(self: Arc<Self>, client: TcpStream) -> io::Result<()> {
        let app = match self.app {
            Some(app) => app,
            None => (Ipv4Addr::LOCALHOST, original_destination(&client)?.port()).into(),
        };
        let mut first = [0];
        client.peek(&mut first).await?;
        if first == [TLS_HANDSHAKE] {
            self.deliver(self.acceptor.accept(client).await?, app, &self.mtls, self.drop_every).await
        } else {
            self.deliver(client, app, &self.plain, 0).await
        }
    }

    async fn deliver(
        &self,
        client: impl AsyncRead + AsyncWrite,
        app: SocketAddr,
        tally: &Tally,
        drop_every: u64,
    ) -> io::Result<()> {
        let timer = (!self.delay.is_zero()).then(Timer::new).transpose()?;
        let (timer, mut counter) = (&timer.map(tokio::sync::Mutex::new), RequestCounter::default());
        let inspect = |piece: &[u8]| {
            let arrived = counter.feed(piece);
            let count = tally.requests.fetch_add(arrived, Ordering::Relaxed) + arrived;
            tally.bytes.fetch_add(piece.len() as u64, Ordering::Relaxed);
            async move {
                match timer {
                    _ if arrived == 0 => Ok(()),
                    _ if count.is_multiple_of(drop_every) => {
                        Err(io::ErrorKind::ConnectionAborted.into())
                    }
                    Some(timer) => timer.lock().await.sleep_until(Instant::now() + self.delay).await,
                    None => Ok(()),
                }
            }
        };
        relay(client, connect(app).await?, inspect).await
    }
}
