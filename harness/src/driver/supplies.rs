//! What a scenario names but does not hold: bodies in files, and credentials.

use std::collections::BTreeMap;
use std::path::Path;

use meshcost_core::input::MAX_BYTES;
use meshcost_core::scenario::{Binary, Credential, Request, Scenario, TextOr};

use crate::failure::{Failure, Result};
use crate::files;
use crate::target::Target;

pub struct Supplies {
    files: BTreeMap<String, Vec<u8>>,
}

fn requests(scenario: &Scenario) -> impl Iterator<Item = &Request> {
    scenario.tests.iter().flat_map(|test| test.traffic.requests())
}

pub fn body_files(scenario: &Scenario) -> impl Iterator<Item = &String> {
    requests(scenario).filter_map(|request| match &request.body {
        Some(TextOr::Other(Binary { file, .. })) => file.as_ref(),
        _ => None,
    })
}

/// A file or a Secret often ends in a line break, which is no part of the value.
fn checked(value: &str, source: &str) -> Result<String> {
    let value = value.trim();
    if value.is_empty() || value.contains(char::is_control) {
        return Err(Failure::input(format!("{source} is not set, or is not one line of text"))
            .remedy("set it, or change the scenario"));
    }
    Ok(value.into())
}

fn variable(name: &str) -> Result<String> {
    checked(&std::env::var(name).unwrap_or_default(), &format!("the variable {name}"))
}

/// The value, without its prefix.
pub async fn reveal(credential: &Credential, target: &impl Target, arm: usize) -> Result<String> {
    match credential {
        Credential { secret: Some(name), key: Some(key), .. } => {
            checked(&target.secret(arm, name, key).await?, &format!("{key} in the Secret {name}"))
        }
        Credential { env, .. } => variable(env.as_deref().unwrap_or_default()),
    }
}

impl Supplies {
    /// Finds out before any time is spent whether all that is on this machine is there.
    pub fn gather(scenario: &Scenario, home: &Path) -> Result<Self> {
        let headers = requests(scenario).flat_map(|request| request.headers.values());
        let credentials = headers.filter_map(|value| match value {
            TextOr::Other(credential) => Some(credential),
            TextOr::Text(_) => None,
        });
        let token = scenario.prometheus.iter().filter_map(|prometheus| prometheus.token.as_ref());
        for name in credentials.chain(token).filter_map(|credential| credential.env.as_ref()) {
            variable(name)?;
        }
        scenario.tests.iter().try_for_each(|test| super::requests::check_counts(&test.traffic))?;
        let read = |name: &String| Ok((name.clone(), files::read(&home.join(name), MAX_BYTES)?));
        Ok(Self { files: body_files(scenario).map(read).collect::<Result<_>>()? })
    }

    pub fn body(&self, request: &Request) -> Option<Vec<u8>> {
        match request.body.as_ref()? {
            TextOr::Text(text) => Some(text.clone().into_bytes()),
            TextOr::Other(Binary { file: Some(name), .. }) => self.files.get(name).cloned(),
            TextOr::Other(binary) => binary.inline(),
        }
    }
}
