//! Fits the user's objects into one arm's namespace. docs/workloads.md lists every change.

use serde_json::{Map, Value, json};

use super::shapes::{Workload, template_pointer};
use super::{Manifests, Object};
use crate::target::kubernetes::blueprint::{CONTAINERS_ANNOTATION, RUN_LABEL, TRIAL_LABEL};
use crate::target::kubernetes::pod_specs::is_node;
use crate::target::kubernetes::scene::Scene;

/// The map at a path. Whatever else is on the way is replaced.
fn map<'a>(value: &'a mut Value, path: &[&str]) -> &'a mut Map<String, Value> {
    if !value.is_object() {
        *value = json!({});
    }
    let own = value.as_object_mut().expect("it was made one");
    match path {
        [] => own,
        [key, rest @ ..] => map(own.entry(*key).or_insert(Value::Null), rest),
    }
}

fn items<'a>(value: &'a mut Value, pointer: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    value.pointer_mut(pointer).and_then(Value::as_array_mut).into_iter().flatten()
}

fn append(map: &mut Map<String, Value>, key: &str, more: impl IntoIterator<Item = Value>) {
    let all: Vec<Value> =
        map.get(key).and_then(Value::as_array).into_iter().flatten().cloned().chain(more).collect();
    if !all.is_empty() {
        map.insert(key.into(), all.into());
    }
}

fn replace_in_text(value: &mut Value, old: &str, new: &str) {
    match value {
        Value::String(text) => *text = text.replace(old, new),
        Value::Array(items) => items.iter_mut().for_each(|item| replace_in_text(item, old, new)),
        Value::Object(map) => map.values_mut().for_each(|item| replace_in_text(item, old, new)),
        _ => {}
    }
}

/// A copy must not be reachable from outside, nor hold an address that only one can have.
fn make_internal(service: &mut Value) {
    for port in items(service, "/spec/ports") {
        map(port, &[]).remove("nodePort");
    }
    map(service, &["spec"]).retain(|key, value| match key.as_str() {
        "type" => value == "ExternalName",
        "clusterIP" => value == "None",
        "clusterIPs" | "externalIPs" | "externalTrafficPolicy" | "healthCheckNodePort" => false,
        other => !other.to_lowercase().contains("loadbalancer"),
    });
}

impl<'a> Scene<'a> {
    /// Each of the user's objects, with what is made of it. Those that run pods come last.
    pub fn own_objects(self) -> Vec<(&'a Object, Value)> {
        let Some(own) = self.own() else { return Vec::new() };
        let mut objects: Vec<_> =
            own.objects.iter().map(|object| (object, self.adapted(own, object))).collect();
        objects.sort_by_key(|(object, _)| template_pointer(object).is_some());
        objects
    }

    fn adapted(self, own: &Manifests, object: &Object) -> Value {
        let (mut value, namespace) =
            (object.value.clone(), self.blueprint.namespace_name(self.room()));
        map(&mut value, &[]).remove("status");
        let metadata = map(&mut value, &["metadata"]);
        metadata.retain(|key, _| ["name", "labels", "annotations"].contains(&key.as_str()));
        metadata.insert("namespace".into(), namespace.as_str().into());
        map(&mut value, &["metadata", "labels"])
            .insert(RUN_LABEL.into(), self.blueprint.run.as_str().into());
        for fixed in &own.namespaces {
            replace_in_text(&mut value, &format!(".{fixed}.svc"), &format!(".{namespace}.svc"));
            for subject in
                items(&mut value, "/subjects").filter(|subject| subject["namespace"] == **fixed)
            {
                subject["namespace"] = namespace.as_str().into();
            }
        }
        match (object.api_version.as_str(), object.kind.as_str()) {
            ("v1", "Service") => make_internal(&mut value),
            ("apps/v1", "StatefulSet") => {
                map(&mut value, &["spec", "persistentVolumeClaimRetentionPolicy"])
                    .insert("whenDeleted".into(), "Delete".into());
            }
            // Its pods must stay, to show that it has finished.
            ("batch/v1", "Job") => {
                map(&mut value, &["spec"]).remove("ttlSecondsAfterFinished");
            }
            _ => {}
        }
        let template = template_pointer(object).and_then(|pointer| value.pointer_mut(pointer));
        if let Some((template, workload)) =
            template.zip(own.workloads.iter().find(|w| w.name == object.name))
        {
            self.mark(template, workload);
            self.seat(template);
        }
        value
    }

    fn mark(self, template: &mut Value, workload: &Workload) {
        // A sidecar could keep a Job from ever finishing.
        let enrolled = (!workload.is_job).then_some(self.arm);
        let [mut labels, mut annotations] = self.blueprint.pod_marks(enrolled, &workload.name);
        let containers: Vec<&str> =
            workload.containers.iter().map(|container| container.name.as_str()).collect();
        labels.insert(TRIAL_LABEL.into(), self.number.to_string());
        annotations.insert(CONTAINERS_ANNOTATION.into(), containers.join(","));
        for (key, marks) in [("labels", labels), ("annotations", annotations)] {
            map(template, &["metadata", key])
                .extend(marks.into_iter().map(|(key, value)| (key, value.into())));
        }
        for pointer in ["/spec/containers", "/spec/initContainers"] {
            for container in items(template, pointer) {
                map(container, &[])
                    .entry("terminationMessagePolicy")
                    .or_insert("FallbackToLogsOnError".into());
            }
        }
    }

    /// Keeps the pods to nodes that have meters, within whatever they ask for themselves.
    fn seat(self, template: &mut Value) {
        let path =
            ["spec", "affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution"];
        let required = map(template, &path);
        let given = required
            .get("nodeSelectorTerms")
            .and_then(Value::as_array)
            .filter(|terms| !terms.is_empty());
        let on_each_host = |term: Value| {
            self.seats.hosts.iter().map(move |host| {
                let mut term = term.clone();
                append(map(&mut term, &[]), "matchFields", [is_node(host)]);
                term
            })
        };
        let terms = given
            .cloned()
            .unwrap_or_else(|| vec![json!({})])
            .into_iter()
            .flat_map(on_each_host)
            .collect();
        required.insert("nodeSelectorTerms".into(), terms);

        let (spec, settings) = (map(template, &["spec"]), &self.blueprint.scenario.cluster);
        spec.remove("nodeName");
        spec.insert("terminationGracePeriodSeconds".into(), 1.into());
        append(
            spec,
            "tolerations",
            settings.tolerations.iter().map(|toleration| json!(toleration)),
        );
        let secrets = settings
            .pull_secrets
            .iter()
            .map(|secret| json!({"name": self.blueprint.secret_name(secret)}));
        append(spec, "imagePullSecrets", secrets);
    }
}
