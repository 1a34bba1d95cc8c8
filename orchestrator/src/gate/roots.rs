//! The operator's extra roots of trust, for providers and for the gate's own TLS to a proxy.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use base64::prelude::{BASE64_STANDARD, Engine};
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::crypto::{CryptoProvider, ring};
use tokio_rustls::rustls::pki_types::CertificateDer;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::{ClientConfig, RootCertStore};

use crate::settings::{SettingError, read_text};

/// Makes the 64 characters of a line of PEM.
const BYTES_PER_LINE: usize = 48;

#[derive(Default)]
pub struct Roots {
    extra: Vec<CertificateDer<'static>>,
    /// Built at the first https proxy: reading the system's roots takes milliseconds.
    connector: OnceLock<TlsConnector>,
}

impl Roots {
    pub fn read(path: &Path) -> Result<Self, SettingError> {
        let fail =
            |problem| SettingError { place: format!("ABG_CA_FILE ({})", path.display()), problem };
        let text = read_text(path).map_err(|error| fail(error.to_string()))?;
        match CertificateDer::pem_slice_iter(text.as_bytes()).collect::<Result<Vec<_>, _>>() {
            Ok(extra) if extra.is_empty() => Err(fail("it holds no PEM certificate".to_owned())),
            Ok(extra) => Ok(Self { extra, connector: OnceLock::new() }),
            Err(error) => Err(fail(error.to_string())),
        }
    }

    /// Written anew, so that a private key in the operator's file never reaches a container.
    pub fn to_pem(&self) -> String {
        let block = |root: &CertificateDer| {
            let lines = root.chunks(BYTES_PER_LINE).map(|line| BASE64_STANDARD.encode(line) + "\n");
            let lines: String = lines.collect();
            format!("-----BEGIN CERTIFICATE-----\n{lines}-----END CERTIFICATE-----\n")
        };
        self.extra.iter().map(block).collect()
    }

    /// Trusts these and the system's.
    pub fn connector(&self) -> TlsConnector {
        let build = || {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
            roots.add_parsable_certificates(self.extra.iter().cloned());
            let config = ClientConfig::builder_with_provider(create_crypto_provider().into())
                .with_safe_default_protocol_versions()
                .expect("ring has every default version");
            Arc::new(config.with_root_certificates(roots).with_no_client_auth()).into()
        };
        self.connector.get_or_init(build).clone()
    }
}

/// Returns the cryptography for the orchestrator's own TLS: to https proxies and to a remote service.
#[expect(deprecated, reason = "the post-quantum provider needs a second C library")]
pub fn create_crypto_provider() -> CryptoProvider {
    ring::default_provider()
}
