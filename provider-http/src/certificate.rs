//! Finds out why a site's certificate failed verification.
//!
//! The HTTP client reports only that it failed, so the handshake is repeated with the TLS library
//! itself. No request is sent.

use std::error::Error;
use std::path::Path;
use std::pin::Pin;

use abg_protocol::{Failure, Reason};
use btls::ssl::{SslConnector, SslMethod};
use btls::x509::X509VerifyError;
use tokio_btls::SslStream;
use tokio_socks::tcp::Socks5Stream;
use url::Url;

/// The errors of a chain that leads to no known root. A browser may still complete such a chain,
/// because it downloads the missing intermediate certificates.
const UNKNOWN_ISSUER_ERRORS: [X509VerifyError; 4] = [
    X509VerifyError::UNABLE_TO_GET_ISSUER_CERT,
    X509VerifyError::UNABLE_TO_GET_ISSUER_CERT_LOCALLY,
    X509VerifyError::UNABLE_TO_VERIFY_LEAF_SIGNATURE,
    X509VerifyError::SELF_SIGNED_CERT_IN_CHAIN,
];

/// Returns the failure for `url`, whose certificate the HTTP client has just rejected.
pub async fn diagnose_rejection(url: &Url, proxy: &str, ca_file: Option<&Path>) -> Failure {
    let verify_error = get_verify_error(url, proxy, ca_file).await.ok().flatten();
    let cause = verify_error.map_or("cause unknown", |error| error.error_string());
    let detail = format!(
        "The site's certificate failed verification: {cause}. ABG_CA_FILE adds trusted roots."
    );
    Failure {
        certificate_rejected: verify_error.is_none_or(|it| UNKNOWN_ISSUER_ERRORS.contains(&it)),
        ..Failure::new(Reason::TlsFailed, cause).with_detail(detail)
    }
}

/// Returns `None` if this handshake succeeds, or ends before a certificate is verified.
async fn get_verify_error(
    url: &Url,
    proxy: &str,
    ca_file: Option<&Path>,
) -> Result<Option<X509VerifyError>, Box<dyn Error>> {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let port = url.port_or_known_default().unwrap_or_default();
    let mut connector = SslConnector::builder(SslMethod::tls())?;
    if let Some(path) = ca_file {
        connector.set_ca_file(path)?;
    }
    let ssl = connector.build().configure()?.into_ssl(host)?;
    let tunnel = Socks5Stream::connect(proxy.trim_prefix("socks5h://"), (host, port)).await?;
    let mut stream = SslStream::new(ssl, tunnel)?;
    // The handshake is expected to fail; the cause is in the verification result.
    let _ = Pin::new(&mut stream).connect().await;
    Ok(stream.ssl().verify_result().err().filter(|&it| it != X509VerifyError::INVALID_CALL))
}
