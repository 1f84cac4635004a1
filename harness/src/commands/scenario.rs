//! Finds and reads the scenario, and the files that it names.

use std::path::{Path, PathBuf};

use meshcost_core::input::{InputError, MAX_BYTES, suggestion};
use meshcost_core::profile::Profile;
use meshcost_core::scenario::{self, BUILT_IN, Context, Scenario, Shape};

use crate::cli::Subject;
use crate::failure::{Failure, Result};
use crate::files::{self, read_text};
use crate::target::kubernetes::Manifests;

/// The scenario, and the folder from which the files that it names are found.
pub fn load(subject: &Subject, local: bool, rounds: Option<usize>) -> Result<(Scenario, PathBuf)> {
    let name = subject.scenario.as_deref().unwrap_or("quick");
    let path = Path::new(name);
    let text = match BUILT_IN.iter().find(|(known, _)| *known == name) {
        Some((_, text)) => (*text).to_owned(),
        None if path.exists() => read_text(path, MAX_BYTES)?,
        None => {
            let names: Vec<&str> = BUILT_IN.iter().map(|(name, _)| *name).collect();
            return Err(Failure::input(format!(
                "`{name}` is neither a built-in scenario nor a file"
            ))
            .remedy(suggestion(name, &names)));
        }
    };
    let home = files::folder_of(path);
    let context = Context {
        file: name,
        default_name: &path.file_stem().unwrap_or_default().to_string_lossy(),
        local,
        rounds,
        meshes: subject.meshes.iter().map(|name| mesh(name)).collect::<Result<_, _>>()?,
        read_profile: &|file| read_profile(&home.join(file)),
    };
    let parse = if subject.no_mesh { scenario::parse_alone } else { scenario::parse };
    let mut scenario = parse(&text, &context)?;
    let digest = Manifests::read(&scenario, home)?.map(|manifests| manifests.digest());
    if let Some(own) = &mut scenario.workload.own {
        own.digest = digest;
    }
    for point in scenario.tests.iter_mut().flat_map(|test| &mut test.points) {
        if let Shape::Streams(streams) = &mut point.http.shape {
            streams.image = streams.image.take().or_else(|| subject.iperf3_image.clone());
        }
    }
    Ok((scenario, home.to_owned()))
}

pub fn mesh(name: &str) -> Result<Profile, InputError> {
    match Profile::built_in(name) {
        Some(profile) => Ok(profile),
        None => read_profile(Path::new(name))?.ok_or_else(|| {
            InputError::new("--mesh", format!("`{name}` is neither a profile nor a file"))
                .remedy(suggestion(name, &Profile::built_in_names()))
        }),
    }
}

fn read_profile(path: &Path) -> Result<Option<Profile>, InputError> {
    if !path.exists() {
        return Ok(None);
    }
    let text = read_text(path, MAX_BYTES).map_err(|failure| InputError {
        remedy: failure.remedy,
        ..InputError::new("profile", failure.message)
    })?;
    Profile::parse(&path.to_string_lossy(), &text).map(Some)
}
