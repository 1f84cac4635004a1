//! `meshcost image`: the workload's image, which is this program and the libraries that it needs.

mod archive;
mod layer;
mod registry;

use std::path::PathBuf;

use oci_client::Reference;
use serde_json::json;

use crate::failure::{Failure, Result};
use crate::{cli, files, output};

/// This machine's, as images and nodes name it.
pub const ARCHITECTURE: &str = match std::env::consts::ARCH.as_bytes() {
    b"x86_64" => "amd64",
    b"aarch64" => "arm64",
    _ => std::env::consts::ARCH,
};

/// The image for one platform.
struct Image {
    architecture: String,
    /// A tar file.
    layer: Vec<u8>,
}

impl Image {
    fn config(&self) -> Vec<u8> {
        let config = json!({
            "architecture": self.architecture,
            "os": "linux",
            "config": {
                "Entrypoint": [layer::PROGRAM],
                "Env": [format!("LD_LIBRARY_PATH={}", layer::LIBRARIES)],
                "User": "65532:65532",
            },
            "rootfs": {"type": "layers", "diff_ids": [format!("sha256:{}", files::sha256(&self.layer))]},
        });
        config.to_string().into_bytes()
    }
}

pub fn reference(flag: &str, text: &str) -> Result<Reference> {
    text.parse().map_err(|error| {
        // The text is left out, in case it holds a password.
        Failure::input(format!("{flag}: this cannot name an image: {error}"))
            .remedy("write it like registry.example.com/team/meshcost:1")
    })
}

/// A binary for each architecture. A push also gets this program, unless one takes its place.
fn binaries(arguments: &cli::Image) -> Result<Vec<(String, PathBuf)>> {
    let mut binaries: Vec<(String, PathBuf)> = Vec::new();
    for (platform, path) in &arguments.binaries {
        match platform.strip_prefix("linux/") {
            Some(architecture) if binaries.iter().all(|(known, _)| known != architecture) => {
                binaries.push((architecture.into(), path.into()));
            }
            _ => {
                return Err(Failure::input(format!(
                    "--binary: `{platform}` is not a Linux platform, or is named twice"
                ))
                .remedy("name linux/amd64 and linux/arm64 once each"));
            }
        }
    }
    let wants_own = binaries.is_empty()
        || (arguments.push.is_some() && binaries.iter().all(|(known, _)| known != ARCHITECTURE));
    if wants_own && cfg!(target_os = "linux") {
        let own = std::env::current_exe()
            .map_err(|error| Failure::internal(format!("cannot find this program: {error}")))?;
        binaries.insert(0, (ARCHITECTURE.into(), own));
    }
    if binaries.is_empty() {
        return Err(Failure::input("this program cannot run in a pod")
            .remedy("name a Linux build with --binary, or use the Dockerfile"));
    }
    Ok(binaries)
}

pub async fn build(arguments: &cli::Image) -> Result<()> {
    let (flag, name) =
        arguments.push.as_ref().map_or(("--tag", &arguments.tag), |name| ("--push", name));
    let reference = reference(flag, name)?;
    if reference.digest().is_some() {
        return Err(Failure::input(format!("{flag}: a new image cannot be given a digest"))
            .remedy("use a tag"));
    }
    let image = |(architecture, path): (String, PathBuf)| {
        Ok(Image {
            layer: layer::of(&path, arguments.iperf3.as_deref(), &architecture)?,
            architecture,
        })
    };
    let images: Vec<Image> = binaries(arguments)?.into_iter().map(image).collect::<Result<_>>()?;
    let usable_name = match (&arguments.archive, images.as_slice()) {
        (Some(path), [only]) => {
            files::write(path, &archive::of(only, &reference.whole()))?;
            output::progress(&format!(
                "Wrote {0}. Load it on every node, as with: kind load image-archive {0}",
                path.display()
            ));
            name.clone()
        }
        (Some(_), _) => {
            return Err(Failure::input("an archive holds one platform")
                .remedy("name one --binary, or use --push"));
        }
        (None, _) => {
            let digest = registry::push(&images, &reference, arguments.plain_http).await?;
            output::progress("Pushed. Give this to `meshcost run --image`:");
            reference.clone_with_digest(digest).whole()
        }
    };
    output::result(&format!("{usable_name}\n"))
}
