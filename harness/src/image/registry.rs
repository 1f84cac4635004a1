//! Pushes one image for each platform, and an index of them.

use std::io::Write;
use std::time::Duration;

use docker_credential::{CredentialRetrievalError, DockerCredential};
use flate2::Compression;
use flate2::write::GzEncoder;
use oci_client::client::{ClientConfig, ClientProtocol};
use oci_client::errors::OciDistributionError;
use oci_client::manifest::{
    IMAGE_CONFIG_MEDIA_TYPE, IMAGE_LAYER_GZIP_MEDIA_TYPE, OCI_IMAGE_INDEX_MEDIA_TYPE,
    OCI_IMAGE_MEDIA_TYPE,
};
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference, RegistryOperation};
use serde_json::{Value, json};

use super::Image;
use crate::failure::{Failure, Result, with_causes};
use crate::files::sha256;

/// What `docker login` stored for a registry, in its file or with a helper.
fn credentials(reference: &Reference) -> Result<RegistryAuth> {
    let registry = reference.registry();
    let key = if registry == "docker.io" { "https://index.docker.io/v1/" } else { registry };
    match docker_credential::get_credential(key) {
        Ok(DockerCredential::UsernamePassword(user, password)) => {
            Ok(RegistryAuth::Basic(user, password))
        }
        // The user name under which Azure's registries take a token.
        Ok(DockerCredential::IdentityToken(token)) => {
            Ok(RegistryAuth::Basic("00000000-0000-0000-0000-000000000000".into(), token))
        }
        Err(CredentialRetrievalError::HelperFailure { helper, stdout, .. })
            if !stdout.contains("not found") =>
        {
            Err(Failure::internal(format!("the credential helper {helper} failed"))
                .remedy(format!("run `docker login {registry}`")))
        }
        Err(_) => Ok(RegistryAuth::Anonymous),
    }
}

fn descriptor(media_type: &str, content: &[u8]) -> Value {
    json!({"mediaType": media_type, "size": content.len(), "digest": digest(content)})
}

fn digest(content: &[u8]) -> String {
    format!("sha256:{}", sha256(content))
}

fn gzip(content: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(content).and_then(|()| encoder.finish()).expect("memory takes any write")
}

/// Gives the index's digest.
pub async fn push(images: &[Image], reference: &Reference, plain_http: bool) -> Result<String> {
    let auth = credentials(reference)?;
    let registry = reference.registry();
    upload(images, reference, &auth, plain_http).await.map_err(|error| {
        Failure::internal(format!("cannot push to {registry}: {}", with_causes(&error))).remedy(
            format!("run `docker login {registry}`; a registry without TLS needs --plain-http"),
        )
    })
}

async fn upload(
    images: &[Image],
    reference: &Reference,
    auth: &RegistryAuth,
    plain_http: bool,
) -> Result<String, OciDistributionError> {
    let client = Client::try_from(ClientConfig {
        protocol: if plain_http { ClientProtocol::Http } else { ClientProtocol::Https },
        // Several large registries take no chunks.
        use_monolithic_push: true,
        connect_timeout: Some(Duration::from_secs(15)),
        read_timeout: Some(Duration::from_mins(10)),
        ..ClientConfig::default()
    })?;
    client.auth(reference, auth, RegistryOperation::Push).await?;
    let put = async |place: &Reference, media_type: &'static str, content: &[u8]| {
        client
            .push_manifest_raw(
                place,
                content.to_vec(),
                hyper::header::HeaderValue::from_static(media_type),
            )
            .await
    };
    let mut entries = Vec::new();
    for image in images {
        let (config, layer) = (image.config(), gzip(&image.layer));
        let manifest = json!({
            "schemaVersion": 2,
            "mediaType": OCI_IMAGE_MEDIA_TYPE,
            "config": descriptor(IMAGE_CONFIG_MEDIA_TYPE, &config),
            "layers": [descriptor(IMAGE_LAYER_GZIP_MEDIA_TYPE, &layer)],
        });
        for blob in [config, layer] {
            client.push_blob(reference, blob.clone(), &digest(&blob)).await?;
        }
        let manifest = manifest.to_string().into_bytes();
        put(&reference.clone_with_digest(digest(&manifest)), OCI_IMAGE_MEDIA_TYPE, &manifest)
            .await?;
        let mut entry = descriptor(OCI_IMAGE_MEDIA_TYPE, &manifest);
        entry["platform"] = json!({"os": "linux", "architecture": image.architecture});
        entries.push(entry);
    }
    let index =
        json!({"schemaVersion": 2, "mediaType": OCI_IMAGE_INDEX_MEDIA_TYPE, "manifests": entries})
            .to_string();
    put(reference, OCI_IMAGE_INDEX_MEDIA_TYPE, index.as_bytes()).await?;
    Ok(digest(index.as_bytes()))
}
