//! The lab's certificate authority. A host's certificate is made when a client asks for it.

use std::sync::{Arc, LazyLock};

use rcgen::{
    BasicConstraints, Certificate, CertificateParams, CertifiedIssuer, CustomExtension, DnType,
    ExtendedKeyUsagePurpose, IsCa, KeyPair, KeyUsagePurpose, date_time_ymd,
};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::{CryptoProvider, ring};
use tokio_rustls::rustls::pki_types::PrivatePkcs8KeyDer;
use tokio_rustls::rustls::server::{ClientHello, ResolvesServerCert};
use tokio_rustls::rustls::sign::CertifiedKey;

/// Hosts whose certificate no client should accept.
pub const EXPIRED: &str = "expired.test";
pub const SELF_SIGNED: &str = "self-signed.test";
pub const WRONG_NAME: &str = "wrong-name.test";

/// The parent domain of [`get_incomplete_chain_host`].
const INCOMPLETE_CHAIN_SUFFIX: &str = ".incomplete-chain.test";
/// Where such a host's certificate says that its issuer can be downloaded.
pub const INTERMEDIATE_PATH: &str = "/intermediate.der";

static AUTHORITY: LazyLock<CertifiedIssuer<KeyPair>> = LazyLock::new(|| {
    let params = create_authority_params("abg lab CA");
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
});

static INTERMEDIATE: LazyLock<CertifiedIssuer<KeyPair>> = LazyLock::new(|| {
    let params = create_authority_params("abg lab intermediate CA");
    CertifiedIssuer::signed_by(params, KeyPair::generate().unwrap(), &AUTHORITY).unwrap()
});

fn create_authority_params(name: &str) -> CertificateParams {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, name);
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    params
}

/// Returns a host that omits its intermediate certificate. Its own certificate names
/// [`INTERMEDIATE_PATH`] on `http_port`, where a test may serve [`get_intermediate_der`].
pub fn get_incomplete_chain_host(http_port: u16) -> String {
    format!("{http_port}{INCOMPLETE_CHAIN_SUFFIX}")
}

pub fn get_intermediate_der() -> Vec<u8> {
    INTERMEDIATE.der().to_vec()
}

/// Creates an Authority Information Access extension (RFC 5280, section 4.2.2.1).
fn create_aia_extension(issuer_url: &str) -> CustomExtension {
    const SEQUENCE_TAG: u8 = 0x30;
    const URI_TAG: u8 = 0x86;
    const CA_ISSUERS_OID: [u8; 10] = [6, 8, 0x2b, 6, 1, 5, 5, 7, 0x30, 2];
    let encode = |tag: u8, content: &[u8]| [&[tag, content.len() as u8], content].concat();
    let description = [&CA_ISSUERS_OID[..], &encode(URI_TAG, issuer_url.as_bytes())].concat();
    let content = encode(SEQUENCE_TAG, &encode(SEQUENCE_TAG, &description));
    CustomExtension::from_oid_content(&[1, 3, 6, 1, 5, 5, 7, 1, 1], content)
}

pub(super) fn ca_pem() -> String {
    AUTHORITY.pem()
}

#[allow(deprecated, reason = "the lab needs no post-quantum key exchange")]
pub fn create_crypto_provider() -> CryptoProvider {
    ring::default_provider()
}

/// Offers these protocols, by their ALPN names.
pub fn acceptor(protocols: &[&str]) -> TlsAcceptor {
    let mut config = ServerConfig::builder_with_provider(create_crypto_provider().into())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_cert_resolver(Arc::new(ByName));
    config.alpn_protocols = protocols.iter().map(|name| name.as_bytes().to_vec()).collect();
    Arc::new(config).into()
}

#[derive(Debug)]
struct ByName;

impl ResolvesServerCert for ByName {
    fn resolve(&self, hello: ClientHello) -> Option<Arc<CertifiedKey>> {
        // A client that connects to an address sends no name.
        let (chain, key) = issue(hello.server_name().unwrap_or("127.0.0.1"))?;
        let chain = chain.into_iter().map(Into::into).collect();
        let key = PrivatePkcs8KeyDer::from(key.serialize_der()).into();
        CertifiedKey::from_der(chain, key, &create_crypto_provider()).ok().map(Arc::new)
    }
}

/// The certificate chain and the key of `host`.
pub(super) fn issue(host: &str) -> Option<(Vec<Certificate>, KeyPair)> {
    let name = if host == WRONG_NAME { "elsewhere.test" } else { host };
    let mut params = CertificateParams::new([name.to_owned()]).ok()?;
    params.distinguished_name.push(DnType::CommonName, name);
    params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    params.use_authority_key_identifier_extension = true;
    if host == EXPIRED {
        params.not_after = date_time_ymd(2020, 1, 1);
    }
    let key = KeyPair::generate().ok()?;
    let chain = match host {
        SELF_SIGNED => vec![params.self_signed(&key).ok()?],
        _ if let Some(port) = host.strip_suffix(INCOMPLETE_CHAIN_SUFFIX) => {
            let issuer_url = format!("http://{}:{port}{INTERMEDIATE_PATH}", super::HOST);
            params.custom_extensions.push(create_aia_extension(&issuer_url));
            vec![params.signed_by(&key, &INTERMEDIATE).ok()?]
        }
        _ => vec![params.signed_by(&key, &AUTHORITY).ok()?, AUTHORITY.as_ref().clone()],
    };
    Some((chain, key))
}
