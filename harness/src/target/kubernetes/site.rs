//! The run's namespaces, and the making of objects in them.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::net::{Ipv4Addr, SocketAddr};
use std::time::{Duration, Instant};

use futures::future::try_join_all;
use k8s_openapi::NamespaceResourceScope;
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::api::core::v1::{Secret, Service};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::api::{DynamicObject, GroupVersionKind, PostParams};
use kube::discovery::{Scope, pinned_kind};
use kube::{Api, Client, Resource, ResourceExt};
use meshcost_apps::protocol::APP_PORT;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::api;
use super::blueprint::{Blueprint, RUN_LABEL, Room};
use super::removal::Belonging;
use crate::failure::{Failure, Result};

/// Injectors and quotas read caches, which take a moment to learn of a new namespace.
pub const CATCHING_UP: Duration = Duration::from_secs(8);

pub trait Object: Resource + Clone + Debug + Serialize + DeserializeOwned {}
impl<K: Resource + Clone + Debug + Serialize + DeserializeOwned> Object for K {}

pub struct Site {
    pub client: Client,
    pub blueprint: Blueprint,
    /// By namespace.
    leases: BTreeMap<String, OwnerReference>,
    /// Whatever has been asked for and not refused, since an answer can be lost.
    pub belongings: Vec<Belonging>,
}

/// The cluster addresses of one arm's Services, by the built-in app behind each.
pub type Addresses = BTreeMap<String, SocketAddr>;

pub fn cluster_address(service: &Service, port: u16) -> Result<SocketAddr> {
    let address = service.spec.as_ref().and_then(|spec| spec.cluster_ip.as_deref());
    ipv4("a Service", address, port)
}

pub fn ipv4(whose: &str, address: Option<&str>, port: u16) -> Result<SocketAddr> {
    let address = address.unwrap_or_default();
    let ip: Ipv4Addr = address.parse().map_err(|_| {
        Failure::measurement(format!("{whose} got the address `{address}`"))
            .remedy("use a cluster whose Services and pods have IPv4 addresses")
    })?;
    Ok((ip, port).into())
}

pub fn as_owner(lease: &Lease) -> OwnerReference {
    let owner = lease.owner_ref(&()).expect("a stored object has a name and an ID");
    OwnerReference { block_owner_deletion: Some(true), ..owner }
}

impl Site {
    pub fn new(client: Client, blueprint: Blueprint) -> Self {
        Self { client, blueprint, leases: BTreeMap::new(), belongings: Vec::new() }
    }

    pub fn api<K: Resource<Scope = NamespaceResourceScope, DynamicType = ()>>(
        &self,
        room: Room,
    ) -> Api<K> {
        Api::namespaced(self.client.clone(), &self.blueprint.namespace_name(room))
    }

    /// Makes an object that its namespace's lease owns, unless a trial's does. One of the same
    /// name that is not the run's own is never taken over.
    pub async fn create_with<K: Object>(
        &self,
        api: &Api<K>,
        mut object: K,
        dry_run: bool,
    ) -> Result<K, api::Error> {
        let lease = object.namespace().and_then(|namespace| self.leases.get(&namespace));
        if let Some(lease) = lease {
            object.meta_mut().owner_references.get_or_insert_with(|| vec![lease.clone()]);
        }
        let options = PostParams { dry_run, field_manager: Some("meshcost".into()) };
        let began = Instant::now();
        let may_pass = |error: &api::Error| {
            let causes = ["exceeded quota", "status unknown", "not found"];
            lease.is_some()
                && began.elapsed() < CATCHING_UP
                && causes.iter().any(|cause| error.to_string().contains(cause))
        };
        loop {
            match api::call(async || api.create(&options, &object).await).await {
                // An earlier try may have got through, and only its answer been lost.
                Err(error) if error.is(409) => {
                    let found = api::call(async || api.get(&object.name_any()).await).await.ok();
                    return found
                        .filter(|found| found.labels().get(RUN_LABEL) == Some(&self.blueprint.run))
                        .ok_or(error);
                }
                Err(error) if may_pass(&error) => {
                    tokio::time::sleep(Duration::from_millis(200)).await;
                }
                result => return result,
            }
        }
    }

    pub async fn create<K>(&self, room: Room, object: K) -> Result<K>
    where
        K: Object<Scope = NamespaceResourceScope, DynamicType = ()>,
    {
        let action = format!("make a {} in {}", K::kind(&()), self.blueprint.namespace_name(room));
        self.create_with(&self.api(room), object, false)
            .await
            .map_err(|error| error.failure(&action))
    }

    /// Makes an object that must be removed in its own right.
    pub async fn acquire<K: Object>(
        &mut self,
        belonging: Belonging,
        api: &Api<K>,
        object: K,
    ) -> Result<K, api::Error> {
        self.belongings.retain(|known| *known != belonging);
        self.belongings.push(belonging);
        let made = self.create_with(api, object, false).await;
        if let Err(api::Error::Refused { code: 403 | 404 | 409 | 422, .. }) = made {
            self.belongings.pop();
        }
        made
    }

    /// Makes a room's namespace, unless it was made beforehand, and its lease.
    pub async fn open(&mut self, room: Room) -> Result<()> {
        let (name, lease) = (self.blueprint.namespace_name(room), self.blueprint.lease(room));
        let lease = if self.blueprint.makes_namespaces() {
            let (api, namespace) = (Api::all(self.client.clone()), self.blueprint.namespace(room));
            self.acquire(Belonging::Namespace(name.clone()), &api, namespace).await.map_err(|error| {
                let remedy = "ask for the rights that `meshcost doctor` prints, or name namespaces made \
                              beforehand under `cluster: namespaces:`";
                let failure = error.failure(&format!("make the namespace {name}"));
                if error.is_permission() { failure.remedy(remedy) } else { failure }
            })?;
            self.create(room, lease).await?
        } else {
            let made =
                self.acquire(Belonging::Contents(name.clone()), &self.api(room), lease).await;
            made.map_err(|error| error.failure(&format!("make a Lease in {name}")))?
        };
        self.leases.insert(name, as_owner(&lease));
        Ok(())
    }

    /// Makes what pods need in a room, and gives an arm's addresses.
    pub async fn furnish(&self, room: Room) -> Result<Option<(usize, Addresses)>> {
        self.create(room, self.blueprint.account(room)).await?;
        let secrets = &self.blueprint.scenario.cluster.pull_secrets;
        try_join_all(secrets.iter().map(|secret| self.copy_secret(secret, room))).await?;
        for extra in self.blueprint.extras(room) {
            self.create_extra(extra).await?;
        }
        let Room::Arm(arm) = room else { return Ok(None) };
        let address = async |app: String| {
            let service = self.create(room, self.blueprint.service(room, &app)).await?;
            cluster_address(&service, APP_PORT).map(|address| (app, address))
        };
        let addresses = try_join_all(self.blueprint.chain().into_iter().map(address)).await?;
        Ok(Some((arm, addresses.into_iter().collect())))
    }

    /// One value of a Secret, which is `NAME` in an arm's namespace or `NAMESPACE/NAME`.
    pub async fn secret(&self, arm: usize, secret: &str, key: &str) -> Result<String> {
        let own = self.blueprint.namespace_name(Room::Arm(arm));
        let (namespace, name) = secret.split_once('/').unwrap_or((&own, secret));
        let api = Api::<Secret>::namespaced(self.client.clone(), namespace);
        let found = api::call(async || api.get(name).await).await.map_err(|error| {
            error
                .failure(&format!("read the Secret {secret}"))
                .remedy("check its name, and that you may `get` it")
        })?;
        let value = found.data.unwrap_or_default().remove(key).unwrap_or_default();
        Ok(String::from_utf8_lossy(&value.0).into_owned())
    }

    async fn copy_secret(&self, secret: &str, room: Room) -> Result<()> {
        let Some((namespace, name)) = secret.split_once('/') else { return Ok(()) };
        let source = Api::<Secret>::namespaced(self.client.clone(), namespace);
        let original = api::call(async || source.get(name).await).await.map_err(|error| {
            error
                .failure(&format!("read the pull secret {secret}"))
                .remedy("copying it needs `get` on it, and `create` on Secrets")
        })?;
        let metadata = self.blueprint.metadata(Some(room), self.blueprint.secret_name(secret));
        self.create(room, Secret { metadata, ..original }).await.map(|_| ())
    }

    async fn create_extra(&self, extra: DynamicObject) -> Result<()> {
        let types = extra.types.clone().unwrap_or_default();
        let what = format!("the extra {} {}", types.kind, extra.name_any());
        let kind = GroupVersionKind::try_from(&types)
            .map_err(|error| Failure::input(format!("{what}: {error}")))?;
        let failure = |error: api::Error| {
            error
                .failure(&format!("make {what}"))
                .remedy("check the object, and your right to make it")
        };
        let (resource, abilities) =
            api::call(async || pinned_kind(&self.client, &kind).await).await.map_err(failure)?;
        if abilities.scope == Scope::Cluster {
            return Err(Failure::input(format!("{what} belongs to no namespace"))
                .remedy("apply it yourself"));
        }
        let api = Api::namespaced_with(
            self.client.clone(),
            &extra.namespace().unwrap_or_default(),
            &resource,
        );
        self.create_with(&api, extra, false).await.map(|_| ()).map_err(failure)
    }
}
