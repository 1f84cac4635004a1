//! Stands between meshcost and the real API server, to cause the faults that it cannot.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, SystemTime};

use super::{Desk, Running};

#[derive(Default)]
pub struct State {
    pub is_cut: bool,
    /// Every third request gets 429.
    pub throttles: bool,
    /// The next request with this in its first line gets no answer.
    pub stalls: Option<&'static str>,
    pub throttled: usize,
    /// The first line of each request that was passed on.
    pub passed: Vec<String>,
    /// A token is the time, in seconds, at which it expires.
    pub tokens: Vec<u64>,
    requests: usize,
    open: Vec<TcpStream>,
}

pub struct Relay {
    pub url: String,
    state: Arc<Mutex<State>>,
    _proxy: Running,
}

impl Relay {
    /// kubectl's proxy does the TLS, so that the relay can read the requests.
    pub fn start(desk: &Desk) -> Self {
        let mut proxy = desk.start_kubectl("proxy --port=0");
        let upstream: SocketAddr = proxy.until("its port", |proxy| {
            proxy.printed("stdout").split_whitespace().last()?.parse().ok()
        });
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let state = shared.clone();
                std::thread::spawn(move || serve(client, upstream, &state));
            }
        });
        Self { url, state, _proxy: proxy }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn cut(&self, time: Duration) {
        self.state().is_cut = true;
        for stream in self.state().open.drain(..) {
            let _ = stream.shutdown(Shutdown::Both);
        }
        std::thread::sleep(time);
        self.state().is_cut = false;
    }
}

fn refuse(mut client: TcpStream, code: u16) -> io::Result<()> {
    let body = format!(
        r#"{{"kind":"Status","status":"Failure","code":{code},"message":"the relay says {code}"}}"#
    );
    write!(
        client,
        "HTTP/1.1 {code} No\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    )?;
    io::copy(&mut client, &mut io::sink()).map(|_| ())
}

fn serve(mut client: TcpStream, upstream: SocketAddr, state: &Mutex<State>) -> io::Result<()> {
    let mut reader = BufReader::new(client.try_clone()?);
    let mut head: Vec<String> =
        (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let Some(first) = head.first().cloned() else { return Ok(()) };
    let token = head
        .iter()
        .find_map(|line| line.strip_prefix("authorization: Bearer ")?.parse::<u64>().ok());
    let mut state = state.lock().unwrap();
    state.requests += 1;
    state.tokens.extend(token);
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs();
    if state.is_cut {
        return Ok(());
    } else if token.is_some_and(|expiry| expiry < now) {
        drop(state);
        return refuse(client, 401);
    } else if state.throttles && state.requests.is_multiple_of(3) {
        state.throttled += 1;
        drop(state);
        return refuse(client, 429);
    } else if state.stalls.take_if(|words| first.contains(*words)).is_some() {
        drop(state);
        return io::copy(&mut reader, &mut io::sink()).map(|_| ());
    }
    state.passed.push(first);
    let is_upgrade = head.iter().any(|line| line.starts_with("upgrade:"));
    if is_upgrade {
        state.open.push(client.try_clone()?);
    } else {
        head.push("connection: close".into());
    }
    drop(state);
    head.retain(|line| !line.starts_with("authorization:"));
    let mut server = TcpStream::connect(upstream)?;
    client.set_nodelay(true).and(server.set_nodelay(true))?;
    server.write_all((head.join("\r\n") + "\r\n\r\n").as_bytes())?;
    let mut to_server = server.try_clone()?;
    std::thread::spawn(move || {
        let _ = io::copy(&mut reader, &mut to_server);
        to_server.shutdown(Shutdown::Both)
    });
    io::copy(&mut server, &mut client)?;
    client.shutdown(Shutdown::Both)
}
