//! Reads Kubernetes objects from files and folders.

use std::path::{Path, PathBuf};

use meshcost_core::input::{self, MAX_BYTES};
use serde_json::Value;

use crate::failure::{Failure, Result};
use crate::files::{read_text, unreadable};

const MAX_OBJECTS: usize = 500;
const MAX_ENTRIES: usize = 5000;

#[derive(Clone)]
pub struct Object {
    pub file: String,
    pub api_version: String,
    pub kind: String,
    pub name: String,
    pub value: Value,
}

impl Object {
    pub fn fault(&self, words: &str) -> Failure {
        Failure::input(format!("{}: the {} `{}` {words}", self.file, self.kind, self.name))
    }

    /// By `KIND` or `KIND/NAME`.
    pub fn is_named(&self, rule: &str) -> bool {
        let (kind, name) = rule.split_once('/').unwrap_or((rule, &self.name));
        kind.eq_ignore_ascii_case(&self.kind) && name == self.name
    }

    /// A mistyped kind does not make its values any less secret.
    pub fn is_secret(&self) -> bool {
        self.is_named("Secret") || self.value.get("stringData").is_some()
    }

    pub fn namespace(&self) -> Option<&str> {
        self.value["metadata"]["namespace"].as_str().filter(|name| !name.is_empty())
    }
}

/// A file as it is, or the YAML and JSON files in and below a folder, by name.
fn files_at(path: PathBuf) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path]);
    }
    let entries = walkdir::WalkDir::new(&path).sort_by_file_name().into_iter();
    let shown = entries.filter_entry(|entry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    });
    let entries: Vec<_> = shown
        .take(MAX_ENTRIES + 1)
        .collect::<Result<_, _>>()
        .map_err(|error| unreadable(&path, &error))?;
    if entries.len() > MAX_ENTRIES {
        return Err(unreadable(&path, &format!("it holds over {MAX_ENTRIES} files"))
            .remedy("check that this is the right folder"));
    }
    let is_manifest = |file: &PathBuf| {
        file.extension().is_some_and(|end| {
            ["yaml", "yml", "json"].iter().any(|known| end.eq_ignore_ascii_case(known))
        })
    };
    Ok(entries.into_iter().map(walkdir::DirEntry::into_path).filter(is_manifest).collect())
}

fn objects_in(path: &Path) -> Result<Vec<Object>> {
    let file = path.strip_prefix(".").unwrap_or(path).to_string_lossy().into_owned();
    let documents: Vec<Value> = input::parse_documents(&file, &read_text(path, MAX_BYTES)?)?;
    let items = |document: Value| match &document["items"] {
        Value::Array(items)
            if document["kind"].as_str().is_some_and(|kind| kind.ends_with("List")) =>
        {
            items.clone()
        }
        _ => vec![document],
    };
    // Helm makes these only for `helm test`, or when a release changes or goes.
    let is_installed = |value: &Value| {
        value["metadata"]["annotations"]["helm.sh/hook"]
            .as_str()
            .is_none_or(|hook| hook.contains("install"))
    };
    let object = |(place, value): (usize, Value)| {
        let text = |field: &Value| field.as_str().filter(|text| !text.is_empty()).map(String::from);
        match [&value["apiVersion"], &value["kind"], &value["metadata"]["name"]].map(text) {
            [Some(api_version), Some(kind), Some(name)] => Ok(Object { file: file.clone(), api_version, kind, name, value }),
            _ => Err(Failure::input(format!("{file}: object {} lacks `apiVersion`, `kind` or a name", place + 1))
                .remedy("give plain Kubernetes objects, such as the output of `helm template` or `kustomize build`")),
        }
    };
    let values = documents.into_iter().flat_map(items).filter(|value| !value.is_null());
    values.enumerate().filter(|(_, value)| is_installed(value)).map(object).collect()
}

pub fn read(paths: impl Iterator<Item = PathBuf>) -> Result<Vec<Object>> {
    let mut objects = Vec::new();
    for file in paths.map(files_at).collect::<Result<Vec<_>>>()?.concat() {
        objects.extend(objects_in(&file)?);
        if objects.len() > MAX_OBJECTS {
            return Err(unreadable(
                &file,
                &format!("the manifests come to over {MAX_OBJECTS} objects"),
            )
            .remedy("measure a part of the application"));
        }
    }
    Ok(objects)
}
