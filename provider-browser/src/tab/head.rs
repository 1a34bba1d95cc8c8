//! A response without its body.

use abg_protocol::{Document, Failure, Reason};
use serde_json::Value;
use url::Url;

use crate::cdp::text;

#[derive(Clone)]
pub struct Head {
    pub url: Url,
    pub status: u16,
    pub headers: Vec<(String, String)>,
}

impl Head {
    pub fn header(&self, name: &str) -> Option<&str> {
        let found = self.headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.as_str())
    }

    pub fn names_charset(&self) -> bool {
        self.header("content-type").is_some_and(|it| it.to_ascii_lowercase().contains("charset"))
    }

    pub fn failure(&self, reason: Reason, evidence: impl Into<String>) -> Failure {
        Failure::new(reason, evidence).at(Document::answered(self.url.clone(), self.status))
    }

    /// Whether a browser would render it as HTML.
    pub(super) fn is_html(&self) -> bool {
        let value = |name| self.header(name).unwrap_or_default().to_ascii_lowercase();
        let content_type = value("content-type");
        (content_type.starts_with("text/html") || content_type.starts_with("application/xhtml+xml"))
            && !value("content-disposition").starts_with("attachment")
    }

    pub(super) fn of_paused(params: &Value) -> Option<Self> {
        let pair =
            |header: &Value| (text(&header["name"]).to_lowercase(), text(&header["value"]).into());
        Some(Self {
            url: text(&params["request"]["url"]).parse().ok()?,
            status: params["responseStatusCode"].as_u64()?.try_into().ok()?,
            headers: params["responseHeaders"].as_array()?.iter().map(pair).collect(),
        })
    }

    pub(super) fn of_response(response: &Value) -> Option<Self> {
        let headers = response["headers"].as_object()?;
        Some(Self {
            url: text(&response["url"]).parse().ok()?,
            status: response["status"].as_u64()?.try_into().ok()?,
            headers: headers.iter().map(|(k, v)| (k.to_lowercase(), text(v).to_owned())).collect(),
        })
    }
}
