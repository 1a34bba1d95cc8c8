//! What a caller gets back: the page or the reason for its absence, and every attempt on the way.

use std::ops::Range;
use std::time::Duration;

use abg_protocol::{
    Challenge, Content, Document, ErrorType, Failure, Format, Page, PartialReason, Reason,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::logins::LoginNotes;
use crate::request::FetchRequest;

/// The statuses that a result may show. Some sites make up others, such as 999.
pub const STATUSES: Range<u16> = 100..600;

/// Where a page came from, or was looked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Cache,
    Http,
    Rss,
    Wayback,
    Browser,
    Stealth,
}

/// What to do next. `browser` and `change_egress` occur only in attempts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum NextStep {
    Stop,
    RetryLater,
    GiveUp,
    Human,
    Investigate,
    Browser,
    ChangeEgress,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Attempt {
    pub provider: Source,
    /// `direct`, `proxy` or a profile's name.
    pub egress_profile: String,
    pub success: bool,
    pub error_type: ErrorType,
    pub challenge: Challenge,
    pub status: Option<u16>,
    pub elapsed_ms: u64,
    pub age_hours: Option<f64>,
    pub next_step: Option<NextStep>,
    /// `docker`, `process`, `process-landlock` or `process-unconfined`; null for the cache.
    pub runtime: Option<String>,
    /// The container was up before the request came.
    pub warm: bool,
    /// A clearance was sent.
    pub session_reused: bool,
    /// The rule that fired.
    pub evidence: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct FetchResult {
    pub ok: bool,
    pub url: String,
    pub final_url: String,
    pub provider: Option<Source>,
    /// Null when the page is live.
    pub age_hours: Option<f64>,
    pub error_type: ErrorType,
    pub step: NextStep,
    pub elapsed_ms: u64,
    pub format: Format,
    pub content: Content,
    pub attempts: Vec<Attempt>,
    pub status: Option<u16>,
    pub title: Option<String>,
    pub content_type: Option<String>,
    /// Characters of visible text that `scope: main` left out.
    pub omitted_chars: u64,
    /// The page was delivered, and is known to have more content than was read.
    #[serde(default)]
    pub partial: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub partial_reason: Option<PartialReason>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
    /// What happened, and what to do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_after_s: Option<u64>,
    #[serde(flatten)]
    pub login: LoginNotes,
    /// The text of each of a selector's matches, if the request asked for them aside.
    #[serde(skip)]
    pub matches: Vec<String>,
}

impl FetchResult {
    pub fn delivered(request: &FetchRequest, provider: Source, page: Page) -> Self {
        Self {
            ok: true,
            provider: Some(provider),
            age_hours: page.age_hours,
            content: page.content,
            omitted_chars: page.omitted_chars,
            partial: page.partial_reason.is_some(),
            partial_reason: page.partial_reason,
            matches: if request.reading.matches_aside { page.matches } else { Vec::new() },
            ..Self::about(request, page.document)
        }
    }

    pub fn failed(request: &FetchRequest, mut failure: Failure, step: NextStep) -> Self {
        let document = failure
            .document
            .take()
            .map_or_else(|| Document::unanswered(request.url.clone()), |at| *at);
        let retry_after_s = document.retry_after_s;
        Self { retry_after_s, ..Self::about(request, document).because(&failure, step) }
    }

    /// For what was never requested, and may not even be a URL.
    pub fn unasked(url: &str, format: Format, failure: &Failure, step: NextStep) -> Self {
        Self::blank(url, format).because(failure, step)
    }

    fn because(self, failure: &Failure, step: NextStep) -> Self {
        let (reason, detail) = (Some(failure.reason), Some(failure.sentence()));
        Self { error_type: failure.reason.error_type(), step, reason, detail, ..self }
    }

    fn about(request: &FetchRequest, document: Document) -> Self {
        Self {
            final_url: document.url.into(),
            status: document.status,
            title: document.title,
            content_type: document.content_type,
            ..Self::blank(&request.given_url, request.reading.format)
        }
    }

    fn blank(url: &str, format: Format) -> Self {
        Self {
            ok: false,
            url: url.to_owned(),
            final_url: url.to_owned(),
            provider: None,
            age_hours: None,
            error_type: ErrorType::None,
            step: NextStep::Stop,
            elapsed_ms: 0,
            format,
            content: Content::empty(format),
            attempts: Vec::new(),
            status: None,
            title: None,
            content_type: None,
            omitted_chars: 0,
            partial: false,
            partial_reason: None,
            reason: None,
            detail: None,
            retry_after_s: None,
            login: LoginNotes::default(),
            matches: Vec::new(),
        }
    }

    /// Every text that a site could have had a hand in. A new field has to be sorted here.
    pub fn texts(&mut self) -> impl Iterator<Item = &mut String> {
        #[rustfmt::skip]
        let Self {
            url, final_url, content, attempts, title, content_type, detail, matches,
            ok: _, provider: _, age_hours: _, error_type: _, step: _, elapsed_ms: _, format: _,
            status: _, omitted_chars: _, partial: _, partial_reason: _,
            reason: _, retry_after_s: _, login: _,
        } = self;
        let evidence = attempts.iter_mut().map(|attempt| &mut attempt.evidence);
        let optional = [title, content_type, detail].into_iter().flatten().chain(matches);
        [url, final_url].into_iter().chain(optional).chain(content.texts()).chain(evidence)
    }

    /// Returns a warning about partial content, for interfaces that show no JSON.
    pub fn describe_partial(&self) -> Option<&'static str> {
        self.partial_reason.map(|reason| match reason {
            PartialReason::UnverifiedShell => {
                "Partial result: the page's scripts may add to or change this content, and no \
                 browser verified it."
            }
            PartialReason::StillLoading => {
                "Partial result: the page was still loading content. A larger budget_ms may get all \
                 of it."
            }
        })
    }

    /// Adds a sentence to `detail`.
    pub fn add_detail(&mut self, sentence: &str) {
        self.detail = Some(
            self.detail
                .take()
                .map_or_else(|| sentence.to_owned(), |detail| format!("{detail} {sentence}")),
        );
    }
}

/// A variant's name, as results spell it.
pub fn name(variant: impl Serialize) -> String {
    serde_json::json!(variant).as_str().unwrap_or_default().to_owned()
}

pub fn millis(time: Duration) -> u64 {
    time.as_millis() as u64
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_manual_lists_every_reason_under_its_error_type() {
        let manual = include_str!("../../docs/cli.md");
        let code = |value: serde_json::Value| format!("`{}`", value.as_str().unwrap());
        for reason in Reason::ALL {
            let row = format!("| {} |", code(json!(reason.error_type())));
            let listed = |line: &str| {
                line.starts_with(&row) && line[row.len()..].contains(&code(json!(reason)))
            };
            assert!(manual.lines().any(listed), "docs/cli.md lacks {reason:?}");
        }
    }
}
