//! `fetch_page` and `browse_fetch`: the ladder, as two tools.

use std::sync::LazyLock;

use abg_protocol::{Content, ErrorType, PartialReason, Reason};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::schema::{Arguments, Schema};
use super::{Call, Hints, Reply, Tool};
use crate::logins::LoginNotes;
use crate::request::{FetchOptions, FetchRequest, InvalidRequest, Mode};
use crate::result::{FetchResult, NextStep, Source, name};
use crate::service::ApiError;
use crate::settings::Settings;

const READS_THE_WEB: Hints = Hints { read_only: true, destructive: false, open_world: true };

pub static FETCH_SCHEMA: LazyLock<Schema> = LazyLock::new(Schema::of::<FetchArguments>);

#[derive(Deserialize, JsonSchema)]
pub struct FetchArguments {
    /// http(s) URL
    url: String,
    #[serde(flatten)]
    options: FetchOptions,
}

/// The request that one JSON object of the API holds.
pub fn fetch_request(
    arguments: Arguments,
    settings: &Settings,
) -> Result<FetchRequest, InvalidRequest> {
    let FetchArguments { url, options } = FETCH_SCHEMA.read(arguments)?;
    FetchRequest::new(&url, options, settings)
}

pub struct FetchPage;

#[derive(Serialize, JsonSchema)]
pub struct FetchPageResult {
    #[serde(flatten)]
    result: FetchResult,
    message: String,
}

impl Tool for FetchPage {
    const NAME: &str = "fetch_page";
    const DESCRIPTION: &str = "Read a web page or PDF. Tries plain HTTP, then a browser if the \
        page needs one, and says so if it did not get the page. format markdown is best for reading.";
    const HINTS: Hints = READS_THE_WEB;
    const CONTINUED_BY: Option<&str> = Some(Self::NAME);

    type Args = FetchArguments;
    type Output = FetchPageResult;

    async fn run(call: Call, args: FetchArguments) -> Result<Reply<FetchPageResult>, ApiError> {
        let request = FetchRequest::new(&args.url, args.options, &call.service.gateway.settings)?;
        let result = fetch(&call, FetchRequest { tool: Self::NAME, ..request }).await;
        Ok(reply(result, |result, message| FetchPageResult { result, message }))
    }
}

pub struct BrowseFetch;

#[derive(Deserialize, JsonSchema)]
pub struct BrowseFetchArguments {
    url: String,
    mode: Option<Mode>,
    /// CSS; its matches come in selected_content
    selector: Option<String>,
    /// CSS to wait for
    wait_for: Option<String>,
    /// Saved logins: auto (default), none or names
    profile: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct BrowseFetchResult {
    /// After redirects.
    url: String,
    title: Option<String>,
    message: String,
    status: Option<u16>,
    provider: Option<Source>,
    error_type: ErrorType,
    step: NextStep,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<Reason>,
    /// The page was delivered, and is known to have more content than was read.
    partial: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    partial_reason: Option<PartialReason>,
    /// With a selector, the text of each match.
    selected_content: Vec<String>,
    #[serde(flatten)]
    login: LoginNotes,
}

impl Tool for BrowseFetch {
    const NAME: &str = "browse_fetch";
    const DESCRIPTION: &str =
        "Read a page's text with no session, signed in if a saved login covers the site.";
    const HINTS: Hints = READS_THE_WEB;
    const TEXT_KEY: Option<&str> = Some("text");
    const CONTINUED_BY: Option<&str> = Some(Self::NAME);

    type Args = BrowseFetchArguments;
    type Output = BrowseFetchResult;

    async fn run(call: Call, args: Self::Args) -> Result<Reply<BrowseFetchResult>, ApiError> {
        let settings = &call.service.gateway.settings;
        let options = FetchOptions {
            mode: args.mode.or(Some(settings.browser.default_mode)),
            selector: args.selector,
            wait_for: args.wait_for,
            profile: args.profile.or_else(|| Some("auto".to_owned())),
            budget_ms: Some(settings.browser.timeout * 1000),
            ..FetchOptions::default()
        };
        let mut request = FetchRequest::new(&args.url, options, settings)?;
        request.tool = Self::NAME;
        request.reading.matches_aside = request.reading.selector.is_some();

        let mut result = fetch(&call, request).await;
        if result.reason == Some(Reason::BudgetExhausted) {
            result.add_detail("Only fetch_page takes budget_ms.");
        }
        let matches = std::mem::take(&mut result.matches);
        let fields = |result: FetchResult, message| BrowseFetchResult {
            url: result.final_url,
            title: result.title,
            message,
            status: result.status,
            provider: result.provider,
            error_type: result.error_type,
            step: result.step,
            reason: result.reason,
            partial: result.partial,
            partial_reason: result.partial_reason,
            selected_content: Vec::new(),
            login: result.login,
        };
        Ok(reply(result, fields).with_matches(matches))
    }
}

async fn fetch(call: &Call, request: FetchRequest) -> FetchResult {
    let progress = |source: Source| call.report(format!("trying {}", name(source)));
    call.service.gateway.fetch(&request, &progress).await
}

/// The page or the words of its failure, with whatever else a model should know of it.
fn reply<T: Serialize>(
    mut result: FetchResult,
    fields: impl FnOnce(FetchResult, String) -> T,
) -> Reply<T> {
    let content = std::mem::replace(&mut result.content, Content::empty(result.format));
    let age = result.age_hours.map(|hours| format!("This is a copy, {hours:.1} hours old."));
    let partial = result.describe_partial().map(str::to_owned);
    let notes: Vec<_> = [partial, age, result.login.note.clone()].into_iter().flatten().collect();
    let reply = match result.provider {
        Some(provider) => {
            Reply::of_content(fields(result, format!("Read by {}.", name(provider))), content)
        }
        None => {
            let message = format!(
                "Not delivered: {} (error_type: {}, reason: {}, step: {})",
                result.detail.as_deref().unwrap_or_default(),
                name(result.error_type),
                name(result.reason),
                name(result.step),
            );
            Reply::failed(fields(result, message.clone()), message)
        }
    };
    notes.into_iter().fold(reply, Reply::with_note)
}
