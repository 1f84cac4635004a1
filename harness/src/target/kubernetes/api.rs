//! Reaching the API server. kube's client has no deadline of its own, so every call gets one here.

use std::fmt;
use std::time::{Duration, Instant};

use kube::client::AuthError;
use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};
use kube::{Client, Config};
use tokio::time::{sleep, timeout};

use crate::cli;
use crate::failure::{Failure, Result, with_causes};
use crate::files;

const DEADLINE: Duration = Duration::from_secs(12);
const PATIENCE: Duration = Duration::from_secs(45);

pub struct Connection {
    pub client: Client,
    pub context: String,
    pub host: String,
    pub cluster_id: String,
}

impl Connection {
    pub fn describe(&self) -> String {
        format!("Cluster {} at {}", self.context, self.host)
    }

    /// The status and the body at a path, whatever they are.
    pub async fn get(&self, path: &str) -> Result<(u16, String), String> {
        let request =
            hyper::Request::get(path).body(Vec::new().into()).map_err(|e| e.to_string())?;
        let exchange = async {
            let (head, body) = self.client.send(request).await?.into_parts();
            Ok((
                head.status.as_u16(),
                String::from_utf8_lossy(&body.collect_bytes().await?).into_owned(),
            ))
        };
        once(exchange).await.map_err(|error| error.to_string())
    }

    /// The first request. It is not repeated through a cut, so that a wrong address fails at once.
    pub async fn version(&self) -> Result<String> {
        let answer = match once(self.client.apiserver_version()).await {
            Err(error) if error.is(429) => {
                call(async || self.client.apiserver_version().await).await
            }
            answer => answer,
        };
        Ok(answer
            .map_err(|error| error.failure(&format!("reach the cluster at {}", self.host)))?
            .git_version)
    }
}

#[derive(Debug)]
pub enum Error {
    Refused { code: u16, message: String },
    Unreachable(String),
}

impl Error {
    pub fn is(&self, status: u16) -> bool {
        matches!(self, Self::Refused { code, .. } if *code == status)
    }

    /// Admission refuses with 403 too, but in other words.
    pub fn is_permission(&self) -> bool {
        self.is(403) && self.to_string().contains(" cannot ")
    }

    /// What could not be done, in the cluster's own words.
    pub fn failure(&self, action: &str) -> Failure {
        let failure = Failure::measurement(format!("cannot {action}: {self}"));
        match self {
            Self::Unreachable(_) => {
                failure.remedy("check that `kubectl version` works with the same context")
            }
            _ if self.is(401) => failure.remedy("log in to the cluster again"),
            _ if self.is_permission() => {
                failure.remedy("`meshcost doctor` prints the RBAC to apply")
            }
            Self::Refused { .. } => failure,
        }
    }

    /// 401 is among them because a credential may be renewed at any moment.
    fn may_pass(&self) -> bool {
        matches!(self, Self::Unreachable(_) | Self::Refused { code: 401 | 408 | 429 | 500.., .. })
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Refused { message, .. } | Self::Unreachable(message)) = self;
        f.write_str(message)
    }
}

impl From<kube::Error> for Error {
    fn from(error: kube::Error) -> Self {
        let first: &(dyn std::error::Error + 'static) = &error;
        let mut causes = std::iter::successors(Some(first), |error| error.source());
        match (&error, causes.find_map(|cause| cause.downcast_ref())) {
            (kube::Error::Api(status), _) => {
                Self::Refused { code: status.code, message: status.message.clone() }
            }
            // kube would quote the plugin's arguments, environment and output.
            (_, Some(AuthError::AuthExecRun { out, .. })) => Self::Unreachable(format!(
                "the kubeconfig's credential plugin failed ({})",
                out.status
            )),
            (_, Some(AuthError::AuthExecParse(_))) => {
                Self::Unreachable("the kubeconfig's credential plugin gave no credential".into())
            }
            _ => Self::Unreachable(with_causes(&error)),
        }
    }
}

/// One try.
pub async fn once<T>(request: impl Future<Output = kube::Result<T>>) -> Result<T, Error> {
    let late = |_| Error::Unreachable(format!("no answer in {} s", DEADLINE.as_secs()));
    Ok(timeout(DEADLINE, request).await.map_err(late)??)
}

/// Repeats a request through cuts, stalls and throttling.
pub async fn call<T>(request: impl AsyncFn() -> kube::Result<T>) -> Result<T, Error> {
    let began = Instant::now();
    let mut pause = Duration::from_millis(100);
    loop {
        match once(request()).await {
            // A webhook that fails closed gives 500, and is the cluster's considered answer.
            Err(error) if error.is(500) && began.elapsed() > PATIENCE / 5 => return Err(error),
            Err(error) if error.may_pass() && began.elapsed() < PATIENCE => sleep(pause).await,
            result => return result,
        }
        pause = (pause * 2).min(Duration::from_secs(1));
    }
}

/// Reads the kubeconfig, or inside a pod its service account. It makes no request.
pub async fn connect(options: &cli::Cluster) -> Result<Connection> {
    let in_pod = Config::incluster()
        .ok()
        .filter(|_| options.kubeconfig.is_none() && options.context.is_none());
    let kubeconfig =
        options.kubeconfig.as_ref().map_or_else(Kubeconfig::read, Kubeconfig::read_from);
    let (mut config, context) = match (kubeconfig, in_pod) {
        (Ok(kubeconfig), _) => from_kubeconfig(kubeconfig, options).await?,
        (Err(_), Some(config)) => (config, "in-cluster".into()),
        (Err(error), None) => return Err(no_cluster(&error, options.kubeconfig.is_some())),
    };
    config.default_retry = false;
    let url = &config.cluster_url;
    let host = format!("{}:{}", url.host().unwrap_or_default(), url.port_u16().unwrap_or(443));
    let identity =
        config.root_cert.as_ref().map_or(host.clone().into_bytes(), |roots| roots.concat());
    let client = Client::try_from(config)
        .map_err(|error| Error::from(error).failure("use the kubeconfig"))?;
    Ok(Connection { client, context, host, cluster_id: files::sha256(identity)[..16].into() })
}

async fn from_kubeconfig(
    kubeconfig: Kubeconfig,
    options: &cli::Cluster,
) -> Result<(Config, String)> {
    let known: Vec<&str> =
        kubeconfig.contexts.iter().map(|context| context.name.as_str()).collect();
    if let Some(unknown) = options.context.as_deref().filter(|name| !known.contains(name)) {
        return Err(Failure::input(format!(
            "--context: the kubeconfig has no context `{unknown}`"
        ))
        .remedy(meshcost_core::input::suggestion(unknown, &known)));
    }
    let context = options.context.clone().or(kubeconfig.current_context.clone());
    let choice = KubeConfigOptions { context: context.clone(), ..KubeConfigOptions::default() };
    let config = Config::from_custom_kubeconfig(kubeconfig, &choice).await;
    Ok((config.map_err(|error| no_cluster(&error, false))?, context.unwrap_or_default()))
}

fn no_cluster(error: &KubeconfigError, was_named: bool) -> Failure {
    let cause = match error {
        // The parser would quote the file, keys and all.
        KubeconfigError::Parse(_) => "the kubeconfig is not valid YAML".into(),
        other => other.to_string(),
    };
    if was_named {
        return Failure::input(format!("--kubeconfig: {cause}")).remedy("check the file");
    }
    Failure::measurement(format!("there is no cluster to use: {cause}"))
        .remedy("name one with --kubeconfig or --context, or try `meshcost run --local`")
}
