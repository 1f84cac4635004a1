//! Throwaway certificates. An authority lives as long as one run, and its key stays in memory.

use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use serde::{Deserialize, Serialize};
use tokio_rustls::rustls::crypto::{CryptoProvider, aws_lc_rs};
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::server::WebPkiClientVerifier;
use tokio_rustls::rustls::{ClientConfig, RootCertStore, ServerConfig};
use tokio_rustls::{TlsAcceptor, TlsConnector};

/// The name in every sidecar's certificate.
pub const SIDECAR_NAME: &str = "sidecar.meshcost.invalid";

pub struct Authority(CertifiedIssuer<'static, KeyPair>);

/// A certificate, its key and its authority's certificate, all as PEM.
#[derive(Serialize, Deserialize)]
pub struct Identity {
    authority: String,
    certificate: String,
    key: String,
}

impl Authority {
    pub fn new() -> anyhow::Result<Self> {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.distinguished_name.push(DnType::CommonName, "meshcost reference mesh");
        Ok(Self(CertifiedIssuer::self_signed(params, KeyPair::generate()?)?))
    }

    pub fn pem(&self) -> String {
        self.0.pem()
    }

    pub fn issue(&self, name: &str) -> anyhow::Result<Identity> {
        let key = KeyPair::generate()?;
        let certificate = CertificateParams::new([name.to_owned()])?.signed_by(&key, &self.0)?;
        Ok(Identity {
            authority: self.pem(),
            certificate: certificate.pem(),
            key: key.serialize_pem(),
        })
    }

    /// The value of [`super::IDENTITY_VARIABLE`] for a new sidecar.
    pub fn sidecar_identity(&self) -> anyhow::Result<String> {
        Ok(serde_json::to_string(&self.issue(SIDECAR_NAME)?)?)
    }
}

fn provider() -> Arc<CryptoProvider> {
    Arc::new(aws_lc_rs::default_provider())
}

impl Identity {
    fn roots(&self) -> anyhow::Result<Arc<RootCertStore>> {
        let mut roots = RootCertStore::empty();
        roots.add(CertificateDer::from_pem_slice(self.authority.as_bytes())?)?;
        Ok(Arc::new(roots))
    }

    fn chain_and_key(
        &self,
    ) -> anyhow::Result<(Vec<CertificateDer<'static>>, PrivateKeyDer<'static>)> {
        let certificate = CertificateDer::from_pem_slice(self.certificate.as_bytes())?;
        Ok((vec![certificate], PrivateKeyDer::from_pem_slice(self.key.as_bytes())?))
    }

    /// With `mutual`, only clients of the same authority get in.
    pub(crate) fn acceptor(&self, mutual: bool) -> anyhow::Result<TlsAcceptor> {
        let clients = if mutual {
            WebPkiClientVerifier::builder_with_provider(self.roots()?, provider()).build()?
        } else {
            WebPkiClientVerifier::no_client_auth()
        };
        let (chain, key) = self.chain_and_key()?;
        let config = ServerConfig::builder_with_provider(provider()).with_safe_default_protocol_versions()?
            .with_client_cert_verifier(clients)
            .with_single_cert(chain, key)?;
        Ok(Arc::new(config).into())
    }

    pub(crate) fn connector(&self) -> anyhow::Result<TlsConnector> {
        let (chain, key) = self.chain_and_key()?;
        let config = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions()?.with_root_certificates(self.roots()?);
        Ok(Arc::new(config.with_client_auth_cert(chain, key)?).into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn is_accepted(server: &Identity, client: &Identity) -> bool {
        let (near, far) = tokio::io::duplex(1 << 16);
        let connecting =
            client.connector().unwrap().connect(SIDECAR_NAME.try_into().unwrap(), near);
        tokio::join!(server.acceptor(true).unwrap().accept(far), connecting).0.is_ok()
    }

    #[tokio::test]
    async fn only_a_client_of_the_same_authority_gets_in() {
        let (ours, theirs) = (Authority::new().unwrap(), Authority::new().unwrap());
        let server = ours.issue(SIDECAR_NAME).unwrap();
        assert!(is_accepted(&server, &ours.issue(SIDECAR_NAME).unwrap()).await);
        let stranger = Identity { authority: ours.pem(), ..theirs.issue(SIDECAR_NAME).unwrap() };
        assert!(!is_accepted(&server, &stranger).await);
    }
}
