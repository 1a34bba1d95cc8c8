//! What a caller asks for, and the checks that every front end makes of it.

use std::time::Duration;

use abg_protocol::{Format, Reading, Scope, is_web};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::gate::Destination;
use crate::logins::ProfileChoice;
use crate::scheme::{add_missing_scheme, add_scheme_to_authority};
use crate::settings::{ProviderKind, Settings, choice};

pub const DEFAULT_BUDGET_MS: u64 = 30_000;
pub const MAX_BUDGET_MS: u64 = 180_000;
/// For the URL and each text of a request. Together they fit a container's environment, and servers
/// refuse URLs of half this length.
const MAX_TEXT_BYTES: usize = 16 << 10;
/// The CSS parser recurses into each bracket, and this process must not overflow its stack.
const MAX_CSS_BRACKETS: usize = 64;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct InvalidRequest(pub String);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    #[default]
    Auto,
    Http,
    Dynamic,
    Stealth,
}

impl Mode {
    /// The provider that runs alone, or `None` for the ladder.
    pub fn provider(self) -> Option<ProviderKind> {
        match self {
            Self::Auto => None,
            Self::Http => Some(ProviderKind::Http),
            Self::Dynamic => Some(ProviderKind::Browser),
            Self::Stealth => Some(ProviderKind::Stealth),
        }
    }
}

/// Everything about a request but its URL. These are the flags, the JSON keys and the tool's
/// arguments, so the comments are written for callers.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(deny_unknown_fields)]
pub struct FetchOptions {
    /// text (default), markdown, html, links or meta
    #[arg(long, value_parser = choice::<Format>)]
    pub format: Option<Format>,
    /// main content (default for markdown) or full page
    #[arg(long, value_parser = choice::<Scope>)]
    pub scope: Option<Scope>,
    /// CSS; return only its matches
    #[arg(long, value_name = "CSS")]
    pub selector: Option<String>,
    /// Text that the page must contain; browsers wait for it
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub expected_text: Option<String>,
    /// CSS that must be present; browsers wait for it
    #[arg(long, value_name = "CSS")]
    pub wait_for: Option<String>,
    /// auto (default) escalates as needed; http, dynamic or stealth runs that provider alone
    #[arg(long, value_parser = choice::<Mode>)]
    pub mode: Option<Mode>,
    /// false leaves only the HTTP steps
    #[arg(
        long = "no-browser",
        help = "Leave out the browser steps",
        num_args = 0,
        default_missing_value = "false"
    )]
    pub allow_browser: Option<bool>,
    /// Time limit for everything, 1-180000 (default 30000)
    #[arg(long, value_name = "MS")]
    #[schemars(range(min = 1, max = MAX_BUDGET_MS))]
    pub budget_ms: Option<u64>,
    /// Accept a cached or archived copy up to this old
    #[arg(long, value_name = "HOURS")]
    pub max_age_hours: Option<f64>,
    /// Saved logins: names between commas, auto (by domain) or none (default)
    #[arg(long, value_name = "NAMES")]
    pub profile: Option<String>,
}

/// A request that has passed every check.
#[derive(Clone, Debug)]
pub struct FetchRequest {
    pub url: Url,
    /// The URL as the caller wrote it, so that a result can be matched to its request.
    pub given_url: String,
    pub reading: Reading,
    pub mode: Mode,
    /// What rules browsers out, if anything does.
    pub no_browser: Option<&'static str>,
    pub budget: Duration,
    /// `None` if only the live page will do.
    pub max_age_hours: Option<f64>,
    pub profile: ProfileChoice,
    /// What the audit log calls this use of a login.
    pub tool: &'static str,
}

impl FetchRequest {
    pub fn new(
        url: &str,
        options: FetchOptions,
        settings: &Settings,
    ) -> Result<Self, InvalidRequest> {
        let format = options.format.unwrap_or_default();
        let mode = options.mode.unwrap_or_default();
        let no_browser = match (settings.browser.enabled, options.allow_browser) {
            (false, _) => Some("`enabled` under [browser] is false"),
            (true, Some(false)) => Some("allow_browser is false (--no-browser)"),
            (true, Some(true) | None) => None,
        };
        let budget_ms = options.budget_ms.unwrap_or(DEFAULT_BUDGET_MS);
        let max_age_hours = options.max_age_hours.unwrap_or(0.0);
        require((1..=MAX_BUDGET_MS).contains(&budget_ms), || {
            format!("budget_ms must be between 1 and {MAX_BUDGET_MS}, not {budget_ms}")
        })?;
        require(max_age_hours.is_finite() && max_age_hours >= 0.0, || {
            format!("max_age_hours must be 0 or more, not {max_age_hours}")
        })?;
        if let Some(why) =
            no_browser.filter(|_| mode.provider().is_some_and(ProviderKind::is_browser))
        {
            return Err(InvalidRequest(format!("mode asks for a browser, but {why}")));
        }
        Ok(Self {
            url: parse_user_url(url)?,
            given_url: url.to_owned(),
            reading: Reading {
                format,
                scope: options.scope.unwrap_or(format.default_scope()),
                selector: options.selector.map(|text| css("selector", text)).transpose()?,
                expected_text: options
                    .expected_text
                    .map(|text| filled("expected_text", text))
                    .transpose()?,
                wait_for: options.wait_for.map(|text| css("wait_for", text)).transpose()?,
                matches_aside: false,
            },
            mode,
            no_browser,
            budget: Duration::from_millis(budget_ms),
            max_age_hours: (max_age_hours > 0.0).then_some(max_age_hours),
            profile: options.profile.as_deref().unwrap_or_default().parse()?,
            tool: "fetch",
        })
    }
}

/// Parses a URL that a caller supplied, inferring the scheme if it starts with a host.
pub fn parse_user_url(text: &str) -> Result<Url, InvalidRequest> {
    let url = add_missing_scheme(text.trim()).or_else(|| add_scheme_to_authority(text.trim()));
    web_url(url.as_deref().unwrap_or(text))
}

/// An absolute http or https URL. Errors do not quote it, since it may hold a secret.
pub fn web_url(text: &str) -> Result<Url, InvalidRequest> {
    const FORM: &str = "url must be an absolute http:// or https:// URL";
    let text = filled("url", text.trim())?;
    // A URL parser drops these silently, and would join two pasted URLs into a third.
    require(!text.contains(char::is_control), || "url contains a control character".to_owned())?;
    let url = Url::parse(text).map_err(|error| InvalidRequest(format!("{FORM}: {error}")))?;
    let has_slashes = text
        .get(url.scheme().len()..)
        .is_some_and(|rest| rest.starts_with("://") && !rest.starts_with(":///"));
    require(is_web(&url) && has_slashes && Destination::of(&url).is_some(), || FORM.to_owned())?;
    require(url.username().is_empty() && url.password().is_none(), || {
        "url must not hold a user name or password".to_owned()
    })?;
    Ok(url)
}

pub fn css(field: &str, text: String) -> Result<String, InvalidRequest> {
    let text = filled(field, text)?;
    require(text.matches(['(', '[', '{']).count() <= MAX_CSS_BRACKETS, || {
        format!("{field} has more than {MAX_CSS_BRACKETS} brackets")
    })?;
    require(dom_query::Matcher::new(&text).is_ok(), || {
        format!("{field} is not a valid CSS selector: {text}")
    })?;
    Ok(text)
}

fn filled<T: AsRef<str>>(field: &str, text: T) -> Result<T, InvalidRequest> {
    require(!text.as_ref().trim().is_empty(), || format!("{field} is blank"))?;
    require(text.as_ref().len() <= MAX_TEXT_BYTES, || {
        format!("{field} is longer than {MAX_TEXT_BYTES} bytes")
    })?;
    Ok(text)
}

fn require(holds: bool, problem: impl FnOnce() -> String) -> Result<(), InvalidRequest> {
    holds.ok_or_else(|| InvalidRequest(problem()))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::settings::tests::settings;

    fn request(url: &str, options: Value) -> Result<FetchRequest, InvalidRequest> {
        FetchRequest::new(url, serde_json::from_value(options).unwrap(), &settings(&[]))
    }

    #[test]
    fn only_absolute_web_urls_pass() {
        assert_eq!(
            web_url(" HTTPS://Example.com/ä b\n").unwrap().as_str(),
            "https://example.com/%C3%A4%20b"
        );
        let long = format!("http://a.test/{}", "a".repeat(MAX_TEXT_BYTES));
        for url in [
            "",
            "example.com",
            "localhost:3000",
            "file:///etc/hosts",
            "javascript:1",
            "http:a.test",
            "http:///a",
            "http://./",
            "http://me:secret@a.test",
            "http://secret@a.test",
            "http://a.test/\nhttp://b.test/",
            &long,
        ] {
            assert!(!web_url(url).expect_err(url).0.contains("secret"));
        }
    }

    #[test]
    fn a_bad_option_is_named() {
        for (options, named) in [
            (json!({"budget_ms": 0}), "budget_ms"),
            (json!({"budget_ms": 180_001}), "budget_ms"),
            (json!({"max_age_hours": -1}), "max_age_hours"),
            (json!({"expected_text": " "}), "expected_text"),
            (json!({"selector": "div >"}), "selector"),
            (json!({"wait_for": ":not(".repeat(3000)}), "wait_for"),
            (json!({"mode": "stealth", "allow_browser": false}), "allow_browser"),
        ] {
            assert!(request("http://a.test", options).unwrap_err().0.contains(named));
        }
    }

    #[test]
    fn markdown_alone_defaults_to_the_main_content() {
        let scope = |options| request("http://a.test", options).unwrap().reading.scope;
        assert_eq!(scope(json!({})), Scope::Full);
        assert_eq!(scope(json!({"format": "markdown"})), Scope::Main);
        assert_eq!(scope(json!({"format": "markdown", "scope": "full"})), Scope::Full);
    }
}
