//! Every object that a run makes, as values. `--dry-run` prints them.

use std::fmt::Write;
use std::path::Path;

use k8s_openapi::api::admissionregistration::v1::MutatingWebhookConfiguration;
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::api::core::v1::{Namespace, Service, ServiceAccount};
use kube::api::{DynamicObject, ObjectMeta};
use meshcost_apps::protocol::APP_PORT;
use meshcost_apps::protocol::WEBHOOK_PORT;
use meshcost_core::input::{self, MAX_BYTES};
use meshcost_core::profile::{Labels, Marks};
use meshcost_core::scenario::{METER, Scenario};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::nodes::Seats;
use crate::failure::{Failure, Result};
use crate::files::read_text;
use crate::target::Credentials;

pub const MANAGED: (&str, &str) = ("app.kubernetes.io/managed-by", "meshcost");
pub const RUN_LABEL: &str = "meshcost/run";
pub const WORKLOAD_LABEL: &str = "meshcost/workload";
pub const TRIAL_LABEL: &str = "meshcost/trial";

#[derive(Clone)]
pub struct Blueprint {
    pub scenario: Scenario,
    pub image: String,
    pub run: String,
    pub(super) token: String,
    /// The user's own objects, for every namespace.
    pub(super) extras: Vec<DynamicObject>,
}

/// Whose namespace.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Room {
    Arm(usize),
    Meter,
}

/// What a run's lease, service account and webhook are called, and its namespaces start with.
pub fn run_name(run: &str) -> String {
    format!("meshcost-{run}")
}

pub(super) fn typed<K: DeserializeOwned>(value: Value) -> K {
    serde_json::from_value(value).expect("the manifests fit their kinds")
}

pub(super) fn template(text: &str) -> Value {
    serde_saphyr::from_str(text).expect("the manifests are YAML")
}

pub fn document(object: &impl Serialize) -> String {
    format!("---\n{}", serde_saphyr::to_string(object).expect("objects are plain data"))
}

fn read_extras(path: &Path) -> Result<Vec<DynamicObject>> {
    let name = path.to_string_lossy();
    let objects: Vec<DynamicObject> = input::parse_documents(&name, &read_text(path, MAX_BYTES)?)?;
    for (index, object) in objects.iter().enumerate() {
        let cause = match &object.metadata {
            _ if object.types.is_none() => "lacks `apiVersion` or `kind`",
            ObjectMeta { name: None, .. } => "has no name",
            ObjectMeta { namespace: Some(_), .. } => "names a namespace",
            _ => continue,
        };
        return Err(Failure::input(format!("{name}: object {} {cause}", index + 1)).remedy(
            "give each a kind and a name but no namespace; it is made in each of the run's",
        ));
    }
    Ok(objects)
}

impl Blueprint {
    pub fn new(
        scenario: &Scenario,
        home: &Path,
        image: &str,
        credentials: &Credentials,
    ) -> Result<Self> {
        crate::image::reference("--image", image)?;
        let files = scenario.cluster.manifests.iter().map(|file| read_extras(&home.join(file)));
        Ok(Self {
            scenario: scenario.clone(),
            image: image.into(),
            run: credentials.run.clone(),
            token: credentials.token.clone(),
            extras: files.collect::<Result<Vec<_>>>()?.concat(),
        })
    }

    pub fn makes_namespaces(&self) -> bool {
        self.scenario.cluster.namespaces.is_empty()
    }

    pub fn rooms(&self) -> Vec<Room> {
        (0..self.scenario.arms.len()).map(Room::Arm).chain([Room::Meter]).collect()
    }

    /// The reference mesh's injector lives with the first arm that needs it.
    pub fn injector_room(&self) -> Option<Room> {
        self.scenario
            .arms
            .iter()
            .position(|arm| arm.mesh().is_some_and(|mesh| mesh.bundled))
            .map(Room::Arm)
    }

    pub fn namespace_name(&self, room: Room) -> String {
        let (key, suffix) = match room {
            Room::Meter => (METER, METER.to_owned()),
            Room::Arm(index) => {
                let name = self.scenario.arms[index].name.as_str();
                let letters = name.chars().filter(char::is_ascii_alphanumeric).take(20);
                (name, format!("{index}{}", letters.collect::<String>().to_lowercase()))
            }
        };
        let own = || format!("{}-{suffix}", run_name(&self.run));
        self.scenario.cluster.namespaces.get(key).cloned().unwrap_or_else(own)
    }

    pub(super) fn metadata(&self, room: Option<Room>, name: String) -> ObjectMeta {
        let labels = [(MANAGED.0.into(), MANAGED.1.into()), (RUN_LABEL.into(), self.run.clone())];
        let namespace = room.map(|room| self.namespace_name(room));
        ObjectMeta {
            name: Some(name),
            namespace,
            labels: Some(labels.into()),
            ..ObjectMeta::default()
        }
    }

    /// Enrols in one arm's mesh, if any, and opts out of every other in the scenario.
    pub(super) fn marks(&self, enrolled: Option<usize>, part: fn(&Marks) -> &Labels) -> Labels {
        let own = enrolled.and_then(|arm| self.scenario.arms[arm].mesh());
        let meshes = self.scenario.arms.iter().filter_map(|arm| arm.mesh());
        let others = meshes.filter(|mesh| Some(*mesh) != own).map(|mesh| &mesh.opt_out);
        others.chain(own.map(|mesh| &mesh.enrol)).flat_map(|marks| part(marks).clone()).collect()
    }

    pub fn namespace(&self, room: Room) -> Namespace {
        let settings = &self.scenario.cluster;
        let (arm, given) = match room {
            Room::Arm(arm) => (Some(arm), &settings.namespace_labels),
            Room::Meter => (None, &settings.meter_namespace_labels),
        };
        let mut metadata = self.metadata(None, self.namespace_name(room));
        let own = metadata.labels.take().unwrap_or_default();
        let marks = self.marks(arm, |marks| &marks.namespace_labels);
        metadata.labels = Some(marks.into_iter().chain(given.clone()).chain(own).collect());
        metadata.annotations = Some(self.marks(arm, |marks| &marks.namespace_annotations));
        Namespace { metadata, ..Namespace::default() }
    }

    /// It owns all else that the run makes in its namespace. The meter's carries the heartbeat.
    pub fn lease(&self, room: Room) -> Lease {
        let metadata = self.metadata(Some(room), run_name(&self.run));
        typed(json!({"metadata": metadata, "spec": {"holderIdentity": self.run}}))
    }

    /// The `default` account appears only some time after its namespace.
    pub fn account(&self, room: Room) -> ServiceAccount {
        let metadata = self.metadata(Some(room), run_name(&self.run));
        typed(json!({"metadata": metadata, "automountServiceAccountToken": false}))
    }

    pub fn service(&self, room: Room, workload: &str) -> Service {
        let port = if workload == "injector" { WEBHOOK_PORT } else { APP_PORT };
        typed(json!({
            "metadata": self.metadata(Some(room), format!("{workload}-{}", self.run)),
            "spec": {"selector": {RUN_LABEL: self.run, WORKLOAD_LABEL: workload}, "ports": [{"port": port}]},
        }))
    }

    pub fn extras(&self, room: Room) -> Vec<DynamicObject> {
        let place = |mut object: DynamicObject| {
            let own = self.metadata(Some(room), String::new());
            object.metadata.namespace = own.namespace;
            object.metadata.labels.get_or_insert_default().extend(own.labels.unwrap_or_default());
            object
        };
        self.extras.iter().cloned().map(place).collect()
    }

    /// The name under which pods find a pull secret.
    pub fn secret_name(&self, secret: &str) -> String {
        match secret.split_once('/') {
            Some((namespace, name)) => format!("{}-{namespace}-{name}", run_name(&self.run)),
            None => secret.into(),
        }
    }

    pub fn webhook(&self, room: Room, authority: &str) -> MutatingWebhookConfiguration {
        let mut object = template(include_str!("../../../manifests/webhook.yaml"));
        object["metadata"] = json!(self.metadata(None, run_name(&self.run)));
        let service = self.service(room, "injector").metadata;
        let hook = &mut object["webhooks"][0];
        hook["objectSelector"]["matchLabels"] = json!({RUN_LABEL: self.run});
        hook["clientConfig"] = json!({
            "caBundle": k8s_openapi::ByteString(authority.into()),
            "service": {"namespace": service.namespace, "name": service.name, "port": WEBHOOK_PORT},
        });
        typed(object)
    }

    /// What a run would make, with stand-ins for what only the cluster can say.
    pub fn manifests(&self) -> String {
        let shown = Self { token: "TOKEN".into(), ..self.clone() };
        let seats = Seats { client: "first-node".into(), bff: "second-node".into() };
        let mut text = String::new();
        for room in self.rooms() {
            if self.makes_namespaces() {
                text += &document(&self.namespace(room));
            }
            text += &(document(&self.lease(room)) + &document(&self.account(room)));
            for extra in &self.extras {
                let kind = extra.types.as_ref().map(|types| &types.kind);
                let _ = writeln!(
                    text,
                    "# And your own {}",
                    json!({"kind": kind, "name": extra.metadata.name})
                );
            }
            let pods = match room {
                Room::Meter => {
                    [&seats.client, &seats.bff].map(|node| shown.meter(node, 0, true)).into()
                }
                Room::Arm(arm) => {
                    text.extend(["backend", "bff"].map(|name| document(&self.service(room, name))));
                    shown.workload(arm, 0, &seats, "BACKEND-SERVICE-IP:8080")
                }
            };
            text.extend(pods.iter().map(document));
        }
        if let Some(room) = self.injector_room() {
            text += &document(&self.service(room, "injector"));
            text += &document(&shown.injector(room, 0, &seats.client));
            text += &document(&self.webhook(room, ""));
        }
        text
    }
}
