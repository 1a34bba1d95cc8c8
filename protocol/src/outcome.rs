//! What a provider answers. The orchestrator trusts none of it beyond its type.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::{Content, Reason, Session, browse};

#[derive(Clone, Serialize, Deserialize)]
pub struct Outcome {
    pub answer: Answer,
    /// The User-Agent that was sent, and the cookies and storage as the step left them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<Session>,
}

impl<T: Into<Answer>> From<T> for Outcome {
    fn from(answer: T) -> Self {
        Self { answer: answer.into(), session: None }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    /// The first line of a provider that takes its orders on stdin: it is up.
    Ready,
    Page(Box<Page>),
    Failure(Failure),
    /// A response that the provider leaves to `provider-http` to judge and format.
    Raw(Box<RawResponse>),
    Robots(Permissions),
    Sitemap(Sitemap),
    Browsed(Box<browse::Report>),
    /// What a [`Deed`](crate::Deed) came to.
    Found(Vec<String>),
}

impl From<Failure> for Answer {
    fn from(failure: Failure) -> Self {
        Self::Failure(failure)
    }
}

impl From<Result<Page, Failure>> for Answer {
    fn from(result: Result<Page, Failure>) -> Self {
        result.map_or_else(Self::Failure, |page| Self::Page(Box::new(page)))
    }
}

/// The last document of a step, after every redirect and reload.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Document {
    pub url: Url,
    /// Absent if no response arrived.
    pub status: Option<u16>,
    pub title: Option<String>,
    /// The media type, without parameters.
    pub content_type: Option<String>,
    /// What the site's `Retry-After` asks for.
    pub retry_after_s: Option<u64>,
    /// The document is a sign-in form and little else.
    #[serde(default)]
    pub login_wall: bool,
}

impl Document {
    /// A response of which only the status is known.
    pub fn answered(url: Url, status: u16) -> Self {
        Self { status: Some(status), ..Self::unanswered(url) }
    }

    /// A document that was asked for and never arrived.
    pub fn unanswered(url: Url) -> Self {
        Self {
            url,
            status: None,
            title: None,
            content_type: None,
            retry_after_s: None,
            login_wall: false,
        }
    }
}

/// An accepted page.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Page {
    pub document: Document,
    pub content: Content,
    /// With a selector, the text of each match.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub matches: Vec<String>,
    /// Characters of visible text on the whole page, whatever the format and scope.
    #[serde(default)]
    pub text_chars: u64,
    /// Characters of visible text that `scope: main` left out.
    #[serde(default)]
    pub omitted_chars: u64,
    /// The rule that accepted it.
    #[serde(default)]
    pub evidence: String,
    /// It could be a tiny page or an unfilled shell; a browser would tell.
    #[serde(default)]
    pub doubtful: bool,
    /// A challenge was showing earlier in this step.
    #[serde(default)]
    pub passed_challenge: bool,
    /// The age of a feed's or an archive's copy.
    pub age_hours: Option<f64>,
    /// Set if the page is known to have more content than `content` holds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub partial_reason: Option<PartialReason>,
}

/// A stable code for why a delivered page is incomplete.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PartialReason {
    /// The page's scripts may change its content, and no browser verified it.
    UnverifiedShell,
    /// The page was still loading content when the browser had to read it.
    StillLoading,
}

/// Why there is no page. This is an ordinary result, not a fault in the program.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    pub reason: Reason,
    /// The rule that fired, or the cause in the words of whatever failed.
    #[serde(default)]
    pub evidence: String,
    /// A sentence that says more than [`Reason::sentence`]: what happened, and what to do.
    pub detail: Option<String>,
    /// For a failed connection, its `url` tells the gate which connection to explain.
    pub document: Option<Box<Document>>,
    /// The challenge's vendor is known to refuse the headless shell.
    #[serde(default)]
    pub needs_stealth: bool,
    /// A browser saw the page come to rest, so more time would not have helped.
    #[serde(default)]
    pub settled: bool,
    /// The site's certificate was rejected. It may only lack an intermediate, which a browser fetches.
    #[serde(default)]
    pub certificate_rejected: bool,
}

impl Failure {
    pub fn new(reason: Reason, evidence: impl Into<String>) -> Self {
        Self {
            reason,
            evidence: evidence.into(),
            detail: None,
            document: None,
            needs_stealth: false,
            settled: false,
            certificate_rejected: false,
        }
    }

    pub fn too_late() -> Self {
        Self::new(Reason::TimedOut, "the step's deadline passed")
    }

    pub fn with_detail(self, detail: impl Into<String>) -> Self {
        Self { detail: Some(detail.into()), ..self }
    }

    pub fn at(self, document: Document) -> Self {
        Self { document: Some(Box::new(document)), ..self }
    }

    /// The sentence for a person.
    pub fn sentence(&self) -> String {
        match (&self.detail, self.evidence.as_str()) {
            (Some(detail), _) => detail.clone(),
            (None, "") => self.reason.sentence().to_owned(),
            (None, evidence) => {
                format!("{} ({evidence}).", self.reason.sentence().trim_end_matches('.'))
            }
        }
    }
}

/// What a robots.txt says about the paths of a job.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Permissions {
    /// One for each path, in order.
    pub allowed: Vec<bool>,
    pub crawl_delay_s: Option<f32>,
    /// For later jobs, to which the orchestrator hands them unread. Empty rules allow everything.
    pub rules: Option<String>,
}

/// The addresses in one sitemap, as it spells them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sitemap {
    pub pages: Vec<String>,
    /// Further sitemaps, if this one is an index.
    pub sitemaps: Vec<String>,
}

/// An HTTP response with its content coding already removed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RawResponse {
    /// The URL after redirects.
    pub url: Url,
    pub status: u16,
    #[serde(default)]
    pub headers: Vec<(String, String)>,
    #[serde(rename = "body_base64", with = "base64_bytes")]
    pub body: Vec<u8>,
}

mod base64_bytes {
    use base64::prelude::{BASE64_STANDARD, Engine};
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    pub fn serialize<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(bytes))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
        BASE64_STANDARD.decode(String::deserialize(deserializer)?).map_err(D::Error::custom)
    }
}
