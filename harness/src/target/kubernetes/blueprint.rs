//! The objects that last as long as a run, as values.

use std::path::Path;

use k8s_openapi::api::admissionregistration::v1::MutatingWebhookConfiguration;
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::api::core::v1::{Namespace, Service, ServiceAccount};
use kube::api::{DynamicObject, ObjectMeta};
use meshcost_apps::protocol::{APP_PORT, PORTS_ANNOTATION, WEBHOOK_PORT};
use meshcost_core::input::{self, MAX_BYTES};
use meshcost_core::profile::{Labels, Marks, Profile};
use meshcost_core::scenario::{Arm, METER, Origin, Scenario};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::own::Manifests;
use crate::failure::{Failure, Result};
use crate::files::read_text;
use crate::target::Credentials;

pub const MANAGED: (&str, &str) = ("app.kubernetes.io/managed-by", "meshcost");
pub const RUN_LABEL: &str = "meshcost/run";
pub const WORKLOAD_LABEL: &str = "meshcost/workload";
pub const TRIAL_LABEL: &str = "meshcost/trial";
/// On a pod of the user's: the containers that it had before admission.
pub const CONTAINERS_ANNOTATION: &str = "meshcost/containers";

#[derive(Clone)]
pub struct Blueprint {
    pub scenario: Scenario,
    pub image: String,
    pub run: String,
    pub(super) token: String,
    /// The user's own objects, for every namespace.
    pub(super) extras: Vec<DynamicObject>,
    pub(super) own: Option<Manifests>,
    /// Those of the scenario's that run on this cluster.
    pub(super) arms: Vec<usize>,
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
        for image in scenario.tests.iter().filter_map(|test| test.streams()?.image.as_ref()) {
            crate::image::reference("iperf3's image", image)?;
        }
        if !cfg!(target_os = "linux")
            && scenario.tests.iter().any(|test| test.traffic.from == Origin::Here)
        {
            return Err(Failure::input("`from: here` needs Linux")
                .remedy("run meshcost on Linux, or remove it"));
        }
        let files = scenario.cluster.manifests.iter().map(|file| read_extras(&home.join(file)));
        Ok(Self {
            scenario: scenario.clone(),
            image: image.into(),
            run: credentials.run.clone(),
            token: credentials.token.clone(),
            extras: files.collect::<Result<Vec<_>>>()?.concat(),
            own: Manifests::read(scenario, home)?,
            arms: (0..scenario.arms.len()).collect(),
        })
    }

    pub fn makes_namespaces(&self) -> bool {
        self.scenario.cluster.namespaces.is_empty()
    }

    pub fn rooms(&self) -> Vec<Room> {
        self.arms.iter().copied().map(Room::Arm).chain([Room::Meter]).collect()
    }

    pub fn arms(&self) -> impl Iterator<Item = (usize, &Arm)> {
        self.arms.iter().map(|arm| (*arm, &self.scenario.arms[*arm]))
    }

    pub fn meshes(&self) -> impl Iterator<Item = &Profile> {
        self.arms().filter_map(|(_, arm)| arm.mesh())
    }

    /// The built-in apps that some test calls.
    pub fn chain(&self) -> Vec<String> {
        let is_called =
            self.own.is_none() && self.scenario.tests.iter().any(|test| test.streams().is_none());
        if is_called { self.scenario.workload.chain() } else { Vec::new() }
    }

    /// The reference mesh's injector lives with the first arm that needs it.
    pub fn injector_room(&self) -> Option<Room> {
        let needs_it = |(_, arm): &(usize, &Arm)| arm.mesh().is_some_and(|mesh| mesh.bundled);
        self.arms().find(needs_it).map(|(arm, _)| Room::Arm(arm))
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

    /// The labels and the annotations of one workload's pods.
    pub(super) fn pod_marks(&self, enrolled: Option<usize>, workload: &str) -> [Labels; 2] {
        let mut labels = self.marks(enrolled, |marks| &marks.pod_labels);
        let mut annotations = self.marks(enrolled, |marks| &marks.pod_annotations);
        for value in labels.values_mut().chain(annotations.values_mut()) {
            *value = value.replace("$workload", workload);
        }
        labels.extend([
            (RUN_LABEL.into(), self.run.clone()),
            (WORKLOAD_LABEL.into(), workload.into()),
        ]);
        annotations
            .extend(enrolled.iter().flat_map(|arm| self.scenario.arms[*arm].annotations.clone()));
        let is_bundled = enrolled
            .and_then(|arm| self.scenario.arms[arm].mesh())
            .is_some_and(|mesh| mesh.bundled);
        if let Some(own) = self.own.as_ref().filter(|_| is_bundled) {
            let ports: Vec<String> =
                own.ports().iter().chain([&APP_PORT]).map(u16::to_string).collect();
            annotations.insert(PORTS_ANNOTATION.into(), ports.join(","));
        }
        [labels, annotations]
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

    /// The user's objects for every namespace, and those that an arm's mesh needs in its own.
    pub fn extras(&self, room: Room) -> Vec<DynamicObject> {
        let place = |mut object: DynamicObject| {
            let own = self.metadata(Some(room), String::new());
            (object.metadata.namespace, object.metadata.owner_references) = (own.namespace, None);
            object.metadata.labels.get_or_insert_default().extend(own.labels.unwrap_or_default());
            object
        };
        let mesh = if let Room::Arm(arm) = room { self.scenario.arms[arm].mesh() } else { None };
        let of_mesh = mesh.into_iter().flat_map(|mesh| &mesh.objects);
        let of_mesh = of_mesh.filter_map(|object| serde_json::from_value(object.clone()).ok());
        self.extras.iter().cloned().chain(of_mesh).map(place).collect()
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
}
