//! What is deployed: a chain of the built-in apps, or the user's own manifests.

use serde::{Deserialize, Serialize};
use serde_saphyr::Spanned;

use super::Version;
use super::file::WorkloadEntry;
use super::resolve::{Context, at_most, fault};
use crate::input::InputError;
use crate::quantity::{Count, Span};
use crate::record::REQUEST_TIMEOUT;
use crate::report::number::counted;

const MAX_REPLICAS: u64 = 100;
const MAX_HOPS: u64 = 16;
const MAX_NODES: u64 = 50;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Workload {
    pub backend_version: Version,
    pub backend_delay: Span,
    pub backend_replicas: usize,
    pub bff_replicas: usize,
    /// The most requests a second that each backend answers.
    #[serde(default)]
    pub backend_ceiling: Option<f64>,
    /// The apps that a request passes through, if the scenario says.
    #[serde(default)]
    pub hops: Option<usize>,
    /// It takes the place of all the above.
    #[serde(default)]
    pub own: Option<OwnWorkload>,
}

/// The manifests themselves may hold Secrets, so only their names are recorded.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct OwnWorkload {
    pub manifests: Vec<String>,
    /// Of the objects but Secrets, so that a change between runs is noticed.
    pub digest: Option<String>,
    pub fixed_namespace: FixedNamespace,
    pub cluster_scoped: ClusterScoped,
    /// `KIND` or `KIND/NAME`.
    pub skip: Vec<String>,
    /// Workloads that the load does not reach, and that so need no proof.
    pub idle: Vec<String>,
    pub nodes: usize,
    pub ready_timeout: Span,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FixedNamespace {
    #[default]
    Refuse,
    Replace,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ClusterScoped {
    #[default]
    Refuse,
    Skip,
}

impl Workload {
    /// The built-in apps, in the order in which a request meets them.
    pub fn chain(&self) -> Vec<String> {
        let hops = self.hops.unwrap_or(2);
        let name = |place| match place {
            _ if place == hops => "backend".to_owned(),
            1 => "bff".to_owned(),
            _ => format!("relay-{}", place - 1),
        };
        (1..=hops).map(name).collect()
    }

    pub fn replicas(&self, app: &str) -> usize {
        match app {
            "backend" => self.backend_replicas,
            "bff" => self.bff_replicas,
            _ => 1,
        }
    }

    /// What the client calls.
    pub fn describe(&self) -> String {
        if let Some(own) = &self.own {
            return own.manifests.join(", ");
        }
        let app = |name: &String| {
            let replicas = counted(self.replicas(name), "replica");
            match name.as_str() {
                "backend" => {
                    let (version, delay) = (self.backend_version, self.backend_delay);
                    format!("backend {version} ({replicas}, delay {delay})")
                }
                "bff" => format!("BFF ({replicas})"),
                relay => relay.to_owned(),
            }
        };
        self.chain().iter().map(app).collect::<Vec<_>>().join(" → ")
    }
}

pub(super) fn resolve(
    typed: Option<&Spanned<WorkloadEntry>>,
    context: &Context,
) -> Result<Workload, InputError> {
    let usual = Workload { backend_replicas: 1, bff_replicas: 1, ..Workload::default() };
    let Some(Spanned { value: entry, referenced: place, .. }) = typed else { return Ok(usual) };
    let own = own(entry, context.local);
    if let Some(own) = context.at(*place, own)? {
        return Ok(Workload { own: Some(own), ..usual });
    }
    let replicas = |typed: Option<&Spanned<Count>>| match typed {
        Some(n) if context.local && n.value.0 > 1 => context.at(
            n.referenced,
            fault("--local runs one replica of each app", "use a cluster, or `replicas: 1`"),
        ),
        Some(n) => context.at(n.referenced, at_most(n.value, MAX_REPLICAS, "replicas")),
        None => Ok(1),
    };
    let backend = entry.backend.as_ref();
    let backend_delay = match backend.and_then(|backend| backend.delay.as_ref()) {
        Some(delay) if delay.value.0 >= REQUEST_TIMEOUT => context.at(
            delay.referenced,
            fault("every request would time out at this delay", "use less than 10s"),
        )?,
        Some(delay) => delay.value,
        None => Span::default(),
    };
    let backend_ceiling = backend.and_then(|backend| Some(backend.ceiling?.0 as f64));
    let hops = entry.hops.map(|hops| at_most(hops, MAX_HOPS, "hops")).transpose();
    Ok(Workload {
        backend_version: backend.map(|backend| backend.version).unwrap_or_default(),
        backend_delay,
        backend_ceiling,
        backend_replicas: replicas(backend.and_then(|backend| backend.replicas.as_ref()))?,
        bff_replicas: replicas(entry.bff.as_ref().and_then(|bff| bff.replicas.as_ref()))?,
        hops: context.at(*place, hops)?,
        own: None,
    })
}

fn own(entry: &WorkloadEntry, local: bool) -> Result<Option<OwnWorkload>, super::resolve::Fault> {
    let first_given = |keys: &[(&'static str, bool)]| keys.iter().find(|k| k.1).map(|k| k.0);
    let Some(manifests) = &entry.manifests else {
        let stray = first_given(&[
            ("fixed_namespace", entry.fixed_namespace.is_some()),
            ("cluster_scoped", entry.cluster_scoped.is_some()),
            ("skip", !entry.skip.is_empty()),
            ("idle", !entry.idle.is_empty()),
            ("nodes", entry.nodes.is_some()),
            ("ready_timeout", entry.ready_timeout.is_some()),
        ]);
        return stray.map_or(Ok(None), |key| {
            fault(format!("`{key}` has no meaning without `manifests`"), "remove it")
        });
    };
    let stray = first_given(&[
        ("backend", entry.backend.is_some()),
        ("bff", entry.bff.is_some()),
        ("hops", entry.hops.is_some()),
    ]);
    if let Some(key) = stray {
        return fault(
            format!("`{key}` is for the built-in apps, not for `manifests`"),
            "remove it",
        );
    } else if local {
        return fault("--local cannot deploy manifests", "use a cluster");
    }
    Ok(Some(OwnWorkload {
        manifests: manifests.0.clone(),
        digest: None,
        fixed_namespace: entry.fixed_namespace.unwrap_or_default(),
        cluster_scoped: entry.cluster_scoped.unwrap_or_default(),
        skip: entry.skip.clone(),
        idle: entry.idle.clone(),
        nodes: at_most(entry.nodes.unwrap_or(Count(1)), MAX_NODES, "nodes")?,
        ready_timeout: entry.ready_timeout.unwrap_or(Span::from_millis(180_000)),
    }))
}
