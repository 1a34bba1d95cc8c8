//! The caller's side of a running service, for the commands that can use one.

use std::time::Duration;

use abg_protocol::is_web;
use reqwest::{Method, RequestBuilder, Response, StatusCode, redirect};
use secrecy::ExposeSecret;
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::{Host, Url};

use crate::gate::create_crypto_provider;
use crate::request::MAX_BUDGET_MS;
use crate::service::{ApiError, ErrorBody};
use crate::settings::{SettingError, Settings};
use crate::token::{Holder, Token};

const CONNECT_TIME: Duration = Duration::from_secs(5);
/// A service that works has answered well before this.
const SILENCE_TIME: Duration = Duration::from_millis(MAX_BUDGET_MS + 30_000);
/// `ABG_URL` may name the service or one of these, since other clients need it to.
const ENDPOINTS: [&str; 2] = ["/v1/fetch", "/mcp"];

pub struct Client {
    http: reqwest::Client,
    url: String,
    token: Token,
}

impl Client {
    /// `None` if neither `ABG_URL` nor a token speaks of a service.
    pub fn configured(settings: &Settings, holder: Holder) -> anyhow::Result<Option<Self>> {
        let given = |holder| Token::given(settings, holder);
        if settings.url.is_none() && given(Holder::Client).or(given(Holder::Admin)).is_none() {
            return Ok(None);
        }
        let url = match &settings.url {
            Some(url) => url.clone(),
            None => format!("http://127.0.0.1:{}", settings.port).parse()?,
        };
        // A token that was made on this machine is not for sending to another.
        let made_here =
            Some(Token::of(settings, holder)).filter(|own| is_local(&url) && own.read().is_ok());
        let token = given(holder).or(given(Holder::Admin)).or(made_here).ok_or_else(|| {
            let file = settings.config_dir.join(holder.file_name());
            let flag = if holder == Holder::Admin { " --admin" } else { "" };
            SettingError {
                place: holder.variable().to_owned(),
                problem: format!(
                    "a service is configured, but not this token for it; set it, or save in {} \
                     what `abg token{flag}` prints where the service runs",
                    file.display()
                ),
            }
        })?;
        token.read()?;
        // An error means that the provider is already installed.
        let _ = create_crypto_provider().install_default();
        let mut builder = reqwest::Client::builder();
        if url.scheme() != "https" {
            // Loading the system's roots takes milliseconds, and fails where there are none.
            builder = builder.tls_certs_only([]);
        }
        let http = builder
            .no_proxy()
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT_TIME)
            .read_timeout(SILENCE_TIME)
            .build()?;
        Ok(Some(Self { http, url: base(&url)?, token }))
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub async fn json<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<T, ApiError> {
        let request = body.into_iter().fold(self.request(method, path), RequestBuilder::json);
        self.send(request).await?.json().await.map_err(|error| self.broken(error))
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.url))
    }

    /// The response if it is a success, else the error that it holds.
    pub async fn send(&self, request: RequestBuilder) -> Result<Response, ApiError> {
        let token = self.token.read().map_err(|error| ApiError::unauthorized(error.to_string()))?;
        let sent = request.bearer_auth(token.expose_secret()).send();
        let response = sent.await.map_err(|error| self.broken(error))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        Err(match response.json::<ErrorBody>().await {
            Ok(_) if status == StatusCode::UNAUTHORIZED => {
                let problem = format!("the service at {} refuses this token", self.url);
                ApiError::unauthorized(self.token.error(problem).to_string())
            }
            Ok(body) => ApiError { status, body },
            Err(_) => self.broken(anyhow::anyhow!("something else there answered {status}")),
        })
    }

    pub fn broken(&self, cause: impl Into<anyhow::Error>) -> ApiError {
        ApiError::unavailable(format!(
            "no answer from the abg service at {} ({}); start it, or correct ABG_URL",
            self.url,
            cause.into().root_cause()
        ))
    }
}

fn is_local(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// What paths are added to. A reverse proxy may have put the service under a prefix.
fn base(url: &Url) -> Result<String, SettingError> {
    if !is_web(url) || url.authority().contains('@') {
        let problem = "expected an http:// or https:// URL with no user name".to_owned();
        return Err(SettingError { place: "ABG_URL".to_owned(), problem });
    }
    let path = url.path().trim_end_matches('/');
    let prefix = ENDPOINTS.iter().find_map(|endpoint| path.strip_suffix(endpoint)).unwrap_or(path);
    Ok(format!("{}{prefix}", url.origin().ascii_serialization()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_url_may_name_the_service_or_an_endpoint() {
        let base = |url: &str| base(&url.parse().unwrap()).ok();
        for url in ["http://a.test:1", "http://a.test:1/v1/fetch", "http://a.test:1/mcp/"] {
            assert_eq!(base(url).unwrap(), "http://a.test:1");
        }
        assert_eq!(base("https://a.test/abg/v1/fetch").unwrap(), "https://a.test/abg");
        assert_eq!(base("localhost:8765"), None);
        assert_eq!(base("http://me:secret@a.test"), None);
    }
}
