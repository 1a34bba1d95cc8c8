//! Requests through the gate, on connections that are kept alive.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::error::Error;
use std::path::PathBuf;

use abg_protocol::{Document, Failure, GateClient, ProviderConfig, RawResponse, Reason, Task};
use abg_sitemap::MAX_SITEMAP_BYTES;
use futures_util::StreamExt;
use http::header::{CONTENT_ENCODING, CONTENT_LENGTH};
use url::Url;
use wreq::http1::Http1Options;
use wreq::tls::trust::CertStore;
use wreq::{Client, Proxy, Response};
use wreq_util::Profile;

use crate::certificate::diagnose_rejection;
use crate::content_coding::{ContentEncoding, DecodedBody};
use crate::headers::Headers;
use crate::persona::Persona;
use crate::robots;

/// Sites that set many cookies pass the library's 100, and browsers limit only the bytes.
const MAX_HEADERS: usize = 1000;

/// The maximum size of a body in bytes, before and after decoding, and what happens to a larger one.
#[derive(Clone, Copy)]
enum BodyLimit {
    Reject(u64),
    Truncate(u64),
}

pub struct Transport {
    /// Absent if no private address is listed.
    pub gate: Option<GateClient>,
    proxy: String,
    ca_file: Option<PathBuf>,
    max_body_bytes: u64,
    /// The limit for the current task.
    body_limit: BodyLimit,
    /// By profile, and by whether the client is for TLS: only those need the trusted roots.
    clients: HashMap<(Profile, bool), Client>,
}

impl Transport {
    pub fn new(proxy: String, config: &ProviderConfig) -> Self {
        Self {
            gate: GateClient::new(&proxy, config),
            proxy,
            ca_file: config.ca_file.clone(),
            max_body_bytes: config.max_body_bytes,
            body_limit: BodyLimit::Reject(config.max_body_bytes),
            clients: HashMap::new(),
        }
    }

    /// Sets the limit for the bodies of `task`. The standards for robots.txt and sitemaps define
    /// their own sizes, so `max_body_bytes` does not apply to those.
    pub fn select_body_limit(&mut self, task: &Task) {
        self.body_limit = match task {
            Task::Robots { .. } => BodyLimit::Truncate(robots::MAX_DOWNLOAD_BYTES),
            Task::Sitemap { .. } => BodyLimit::Reject(MAX_SITEMAP_BYTES.max(self.max_body_bytes)),
            _ => BodyLimit::Reject(self.max_body_bytes),
        };
    }

    /// Does now what the first request would otherwise wait for.
    pub fn prepare(&mut self, persona: &Persona) -> Result<(), Failure> {
        [false, true].into_iter().try_for_each(|tls| self.client(persona, tls).map(drop))
    }

    /// Sends one GET, and returns when the headers are in.
    pub async fn send(
        &mut self,
        persona: &Persona,
        url: &Url,
        cookies: &[String],
    ) -> Result<Response, Failure> {
        let failed = |error| unanswered(url, &error);
        let headers = Headers::new(persona, url, cookies).map_err(|_| {
            let evidence = "a cookie, the User-Agent or the locale holds a control character";
            Failure::new(Reason::Unsupported, evidence)
        })?;
        let client = self.client(persona, url.scheme() == "https")?;
        let mut request = http::Request::from(client.get(url.as_str()).build().map_err(failed)?);
        wreq_proto::ext::on_preserve_header(&mut request, headers);
        match client.execute(request.into()).await {
            Err(error) if cause(&error).contains("CERTIFICATE_VERIFY_FAILED") => {
                let failure = diagnose_rejection(url, &self.proxy, self.ca_file.as_deref()).await;
                Err(failure.at(Document::unanswered(url.clone())))
            }
            result => result.map_err(failed),
        }
    }

    /// Reads and decodes the body, within the current task's [`BodyLimit`].
    pub async fn receive(&self, url: Url, response: Response) -> Result<RawResponse, Failure> {
        let status = response.status().as_u16();
        let document = Document { status: Some(status), ..Document::unanswered(url.clone()) };
        let failed = |reason, evidence: String| Failure::new(reason, evidence).at(document.clone());
        let (BodyLimit::Reject(max_bytes) | BodyLimit::Truncate(max_bytes)) = self.body_limit;
        let check_size = |is_over_limit: bool| match self.body_limit {
            BodyLimit::Reject(_) if is_over_limit => {
                Err(failed(Reason::TooLarge, format!("over {max_bytes} bytes")))
            }
            BodyLimit::Reject(_) | BodyLimit::Truncate(_) => Ok(()),
        };
        let codings = response.headers().get_all(CONTENT_ENCODING).iter();
        let codings = codings.map(|value| text(value.as_bytes())).collect::<Vec<_>>().join(",");
        let encoding = ContentEncoding::parse(&codings).ok_or_else(|| {
            failed(Reason::UnreadableDocument, format!("Content-Encoding: {codings}"))
        })?;
        // These two describe the body before decoding.
        let headers: Vec<_> = (response.headers().iter())
            .filter(|(name, _)| {
                codings.is_empty() || ![CONTENT_ENCODING, CONTENT_LENGTH].contains(name)
            })
            .map(|(name, value)| (name.to_string(), text(value.as_bytes())))
            .collect();
        let announced = response.content_length().unwrap_or_default();
        check_size(announced > max_bytes)?;

        let mut body = Vec::with_capacity(announced.min(max_bytes) as usize);
        let mut chunks = std::pin::pin!(response.bytes_stream());
        while body.len() as u64 <= max_bytes
            && let Some(chunk) = chunks.next().await
        {
            let chunk = chunk.map_err(|error| {
                failed(Reason::ConnectionFailed, format!("the body broke off: {}", cause(&error)))
            })?;
            body.extend_from_slice(&chunk);
        }
        check_size(body.len() as u64 > max_bytes)?;
        let body = match encoding.decode(body, max_bytes) {
            Ok(DecodedBody { bytes, is_truncated }) => check_size(is_truncated).map(|()| bytes)?,
            // An error status is the result, whatever its body.
            Err(_) if status >= 400 => Vec::new(),
            Err(error) => {
                let evidence = format!("the {codings} body is truncated or corrupt: {error}");
                return Err(failed(Reason::ConnectionFailed, evidence));
            }
        };
        Ok(RawResponse { url, status, headers, body })
    }

    fn client(&mut self, persona: &Persona, tls: bool) -> Result<&Client, Failure> {
        match self.clients.entry((persona.profile, tls)) {
            Entry::Occupied(entry) => Ok(entry.into_mut()),
            Entry::Vacant(entry) => {
                let client = build(persona, &self.proxy, tls, self.ca_file.as_ref())
                    .map_err(|error| Failure::new(Reason::Unsupported, error.to_string()))?;
                Ok(entry.insert(client))
            }
        }
    }
}

fn build(
    persona: &Persona,
    proxy: &str,
    tls: bool,
    ca_file: Option<&PathBuf>,
) -> Result<Client, Box<dyn Error>> {
    let mut roots = CertStore::builder();
    if tls {
        // From /etc/ssl/certs, only the one root that a site's chain names is ever parsed.
        roots = roots.set_default_paths();
        if let Some(path) = ca_file {
            let pem = std::fs::read(path).map_err(|error| format!("ABG_CA_FILE: {error}"))?;
            roots = roots.add_stack_pem_certs(pem);
        }
    }
    let as_lenient_as_browsers = Http1Options::builder()
        .allow_spaces_after_header_name_in_responses(true)
        .allow_obsolete_multiline_headers_in_responses(true)
        .ignore_invalid_headers_in_responses(true)
        .max_headers(MAX_HEADERS);
    Ok(Client::builder()
        .emulation(persona.emulation())
        .http1_options(as_lenient_as_browsers.build())
        .tls_cert_store(roots.build().map_err(|error| format!("ABG_CA_FILE: {error}"))?)
        .no_proxy()
        .proxy(Proxy::all(proxy)?)
        .build()?)
}

fn unanswered(url: &Url, error: &wreq::Error) -> Failure {
    let cause = cause(error);
    let failure = if url.scheme() == "https" && error.is_connect() {
        // The tunnel's own failures are `is_proxy_connect`, which leaves only the handshake.
        Failure::new(Reason::TlsFailed, cause)
    } else {
        Failure::new(Reason::ConnectionFailed, cause)
    };
    failure.at(Document::unanswered(url.clone()))
}

pub fn text(header: &[u8]) -> String {
    String::from_utf8_lossy(header).into_owned()
}

/// The innermost error says most, and unlike the outermost it does not quote the URL.
fn cause(error: &(dyn Error + 'static)) -> String {
    error.source().map_or_else(|| error.to_string(), cause)
}
