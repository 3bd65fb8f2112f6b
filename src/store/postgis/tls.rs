//! How a database server's certificate is verified.

use std::path::PathBuf;
use std::sync::Arc;

use rumqttc::tokio_rustls::rustls;
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::diagnostic::{Diagnostic, Result};

pub const HINT: &str = "give the certificate of the server's authority as sslrootcert, or in PGSSLROOTCERT";

#[derive(Clone)]
pub struct Tls {
    checks_name: bool,
    /// A file with the authorities to trust.
    roots: Option<PathBuf>,
    trusts_system: bool,
}

/// Takes a certificate of a trusted authority whatever host it is for.
#[derive(Debug)]
struct AnyName(Arc<WebPkiServerVerifier>);

impl Tls {
    /// `roots` is libpq's `sslrootcert`.
    pub fn new(checks_name: bool, roots: Option<String>) -> Self {
        let usual = || Some(std::env::home_dir()?.join(".postgresql/root.crt")).filter(|path| path.is_file());
        match roots.as_deref() {
            Some("system") => Self { checks_name, roots: None, trusts_system: true },
            Some(path) => Self { checks_name, roots: Some(path.into()), trusts_system: false },
            None => Self { checks_name, roots: usual(), trusts_system: true },
        }
    }

    pub fn connector(&self) -> Result<MakeRustlsConnect> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(
            rustls_native_certs::load_certs_from_paths(self.roots.as_deref(), None).certs,
        );
        if self.trusts_system {
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        }
        let place = self.roots.as_ref().map_or("this system".into(), |path| path.display().to_string());
        #[expect(deprecated, reason = "it is the one provider that is built in")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let verifier = WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone()).build();
        let verifier = verifier.map_err(|_| {
            Diagnostic::new(format!("no trusted certificates were found in {place}")).hint(HINT)
        })?;
        let verifier: Arc<dyn ServerCertVerifier> =
            if self.checks_name { verifier } else { Arc::new(AnyName(verifier)) };
        let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
        Ok(MakeRustlsConnect::new(
            builder
                .map_err(|error| Diagnostic::new(error.to_string()))?
                .dangerous()
                .with_custom_certificate_verifier(verifier)
                .with_no_client_auth(),
        ))
    }

    /// The same for the library that migrates.
    pub fn apply(&self, options: PgConnectOptions) -> PgConnectOptions {
        let options =
            options.ssl_mode(if self.checks_name { PgSslMode::VerifyFull } else { PgSslMode::VerifyCa });
        match &self.roots {
            Some(path) => options.ssl_root_cert(path),
            None => options.ssl_root_cert_from_pem(Vec::new()),
        }
    }
}

impl ServerCertVerifier for AnyName {
    /// The name is checked last, after the chain.
    fn verify_server_cert(
        &self,
        own: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match self.0.verify_server_cert(own, chain, name, ocsp, now) {
            Err(Error::InvalidCertificate(
                CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. },
            )) => Ok(ServerCertVerified::assertion()),
            outcome => outcome,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        own: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.0.verify_tls12_signature(message, own, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        own: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.0.verify_tls13_signature(message, own, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_verify_schemes()
    }
}
