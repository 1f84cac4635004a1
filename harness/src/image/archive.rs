//! The archive that `docker save` writes, which kind, containerd and Podman all read.

use serde_json::json;

use super::Image;
use super::layer::Tar;

pub fn of(image: &Image, name: &str) -> Vec<u8> {
    let manifest = json!([{"Config": "config.json", "RepoTags": [name], "Layers": ["layer.tar"]}]);
    let mut archive = Tar::default();
    archive.add("manifest.json", manifest.to_string().as_bytes());
    archive.add("config.json", &image.config());
    archive.add("layer.tar", &image.layer);
    archive.finish()
}
