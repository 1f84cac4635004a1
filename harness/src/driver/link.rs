//! A connection to an app that outlasts a cut: every call has a deadline and is repeated.

use std::time::{Duration, Instant, SystemTime};

use bytes::Bytes;
use futures::future::try_join_all;
use http_body_util::{BodyExt, Full, Limited};
use hyper::client::conn::http1::{self, SendRequest};
use hyper::{Method, Request};
use hyper_util::rt::TokioIo;
use meshcost_apps::protocol::{Command, Hello, TOKEN_HEADER};
use tokio::time::{sleep, timeout};

use crate::failure::{Failure, Result, Trouble, with_causes};
use crate::target::{Endpoint, Unreachable};

/// How long a call is repeated.
const PATIENCE: Duration = Duration::from_secs(40);
const CONNECT_TIME: Duration = Duration::from_secs(5);
const LARGEST_REPLY: usize = 64 << 20;

pub struct Link {
    endpoint: Endpoint,
    token: Option<String>,
    sender: Option<SendRequest<Full<Bytes>>>,
}

/// What an app's clocks showed at one moment of ours.
#[derive(Debug, Clone, Copy)]
pub struct Clock {
    moment: Instant,
    monotonic: Duration,
    time_of_day: SystemTime,
    pub round_trip: Duration,
}

impl Clock {
    pub fn at(&self, moment: Instant) -> Duration {
        self.monotonic + (moment - self.moment)
    }

    pub fn time_of_day_at(&self, moment: Instant) -> SystemTime {
        self.time_of_day + (moment - self.moment)
    }
}

/// Tells a command from its repeats. The meters outlive a trial, so a count would not.
pub fn new_number() -> usize {
    rand::random::<u32>() as usize
}

pub async fn greet_all(
    endpoints: impl Iterator<Item = &Endpoint>,
    token: &str,
) -> Result<Vec<(Link, Clock)>, Trouble> {
    let greet = async |endpoint| {
        let mut link = Link::new(endpoint, Some(token));
        link.greet().await.map(|clock| (link, clock))
    };
    try_join_all(endpoints.map(greet)).await
}

impl Link {
    /// Only meshcost's own apps get the token.
    pub fn new(endpoint: &Endpoint, token: Option<&str>) -> Self {
        Self { endpoint: endpoint.clone(), token: token.map(String::from), sender: None }
    }

    pub async fn call<C: Command>(&mut self, command: &C) -> Result<C::Reply, Trouble> {
        let body = serde_json::to_vec(command).expect("commands are plain data");
        let reply = self.request(Method::POST, C::PATH, body.into(), C::DEADLINE).await?;
        serde_json::from_slice(&reply).map_err(|error| {
            self.wrong_image(&format!("another build, whose reply cannot be read ({error})"))
        })
    }

    pub async fn page(&mut self, path: &str) -> Result<String, Trouble> {
        let page = self.request(Method::GET, path, Bytes::new(), CONNECT_TIME).await?;
        Ok(String::from_utf8_lossy(&page).into_owned())
    }

    /// Checks the app's version, and reads its clock by the quickest of a few exchanges.
    pub async fn greet(&mut self) -> Result<Clock, Trouble> {
        let mut clocks = Vec::new();
        for _ in 0..3 {
            let asked = Instant::now();
            let greeting = self.call(&Hello).await?;
            let round_trip = asked.elapsed();
            if greeting.version != env!("CARGO_PKG_VERSION") {
                return Err(self.wrong_image(&format!("version {}", greeting.version)));
            }
            let (monotonic, time_of_day) = (greeting.clock, greeting.time_of_day);
            clocks.push(Clock {
                moment: asked + round_trip / 2,
                monotonic,
                time_of_day,
                round_trip,
            });
        }
        Ok(clocks.into_iter().min_by_key(|clock| clock.round_trip).expect("there are three"))
    }

    fn wrong_image(&self, found: &str) -> Trouble {
        let (name, own) = (&self.endpoint.name, env!("CARGO_PKG_VERSION"));
        Failure::measurement(format!(
            "the image is the wrong version: {name} runs {found}, and this is meshcost {own}"
        ))
        .remedy("build the image again with `meshcost image`, under a new tag")
        .into()
    }

    async fn request(
        &mut self,
        method: Method,
        path: &str,
        body: Bytes,
        deadline: Duration,
    ) -> Result<Bytes, Trouble> {
        let began = Instant::now();
        loop {
            let mut request =
                Request::builder().method(&method).uri(path).header("host", "localhost");
            if let Some(token) = &self.token {
                request = request.header(TOKEN_HEADER, token);
            }
            let request = request.body(Full::new(body.clone())).map_err(|error| {
                Failure::input(format!("`{path}` is not a path: {error}"))
                    .remedy("correct the profile")
            })?;
            match self.attempt(request, deadline).await {
                Ok(reply) => return Ok(reply),
                Err(Unreachable::ForGood(trouble)) => return Err(trouble),
                Err(Unreachable::ForNow(cause)) if began.elapsed() > PATIENCE => {
                    return Err(Trouble::void(format!(
                        "{} did not answer: {cause}",
                        self.endpoint.name
                    )));
                }
                Err(Unreachable::ForNow(_)) => sleep(Duration::from_millis(250)).await,
            }
        }
    }

    async fn attempt(
        &mut self,
        request: Request<Full<Bytes>>,
        deadline: Duration,
    ) -> Result<Bytes, Unreachable> {
        let failed = |error: &dyn std::error::Error| Unreachable::ForNow(with_causes(error));
        let mut sender = if let Some(sender) = self.sender.take() {
            sender
        } else {
            let stream =
                timeout(CONNECT_TIME, (self.endpoint.dial)()).await.map_err(|e| failed(&e))??;
            let (sender, connection) =
                http1::handshake(TokioIo::new(stream)).await.map_err(|e| failed(&e))?;
            tokio::spawn(connection);
            sender
        };
        let exchange = async {
            sender.ready().await?;
            let (head, body) = sender.send_request(request).await?.into_parts();
            Ok((head.status, Limited::new(body, LARGEST_REPLY).collect().await?.to_bytes()))
        };
        let (status, body) = timeout(deadline, exchange)
            .await
            .map_err(|error| failed(&error))?
            .map_err(|error: Box<dyn std::error::Error + Send + Sync>| failed(&*error))?;
        self.sender = Some(sender);
        if status.is_success() {
            return Ok(body);
        }
        let words: String = String::from_utf8_lossy(&body).chars().take(200).collect();
        Err(Unreachable::ForGood(Trouble::void(format!(
            "{} answered {status}: {words}",
            self.endpoint.name
        ))))
    }
}
