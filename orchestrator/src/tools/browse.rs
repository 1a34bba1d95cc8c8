//! The six tools of a browsing session.

use std::sync::Arc;

use abg_protocol::browse::{Command, Ref, View, WaitUntil};
use abg_protocol::{Content, Format, Reading, Scope};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::action::{ActionArguments, Verb};
use super::schema::given;
use super::{Call, Hints, Reply, Tool};
use crate::browse::{Facts, Opening, Session, Told, call_deadline};
use crate::request::{css, parse_user_url};
use crate::service::ApiError;
use crate::settings::ProviderKind;

const LOOKS: Hints = Hints { read_only: true, destructive: false, open_world: true };
/// Tree lines are mostly punctuation and numbers, and so take more tokens than prose.
const TREE_BYTES_PER_TOKEN: usize = 3;
/// About 7,000 tokens, which leaves room for the message.
const TREE_PART_BYTES: usize = 18_000;
const SCROLL_STEP_PX: i32 = 100;

#[derive(Serialize, JsonSchema)]
pub struct TreeResult {
    #[serde(flatten)]
    facts: Facts,
    /// Lines in the tree, on all its parts.
    node_count: usize,
    token_estimate: usize,
    /// The page has next to nothing in it.
    content_sparse: bool,
}

impl TreeResult {
    fn reply<T: Serialize>(told: Told, finish: impl FnOnce(Self) -> T) -> Reply<T> {
        let (node_count, content_sparse) = (told.node_count, told.sparse);
        let token_estimate = told.text.len().div_ceil(TREE_BYTES_PER_TOKEN);
        reply(told, |facts| finish(Self { facts, node_count, token_estimate, content_sparse }))
    }
}

fn reply<T: Serialize>(told: Told, fields: impl FnOnce(Facts) -> T) -> Reply<T> {
    reply_as(told, Content::Text, fields)
}

fn reply_as<T: Serialize>(
    told: Told,
    content: impl FnOnce(String) -> Content,
    fields: impl FnOnce(Facts) -> T,
) -> Reply<T> {
    let message = told.facts.message.clone();
    if !told.ok {
        return Reply::failed(fields(told.facts), message);
    }
    let reply = Reply::of_content(fields(told.facts), content(told.text)).with_note(message);
    told.jpeg_base64.into_iter().fold(reply, Reply::with_image)
}

fn session(call: &Call, id: Option<&str>) -> Result<Arc<Session>, ApiError> {
    call.service.sessions.find(id, call.connection.as_deref())
}

async fn ask(call: &Call, id: Option<String>, command: Command) -> Result<Told, ApiError> {
    call.service.sessions.ask(session(call, id.as_deref())?, command, None).await
}

pub struct BrowseUrl;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum BrowserMode {
    Dynamic,
    Stealth,
}

#[derive(Deserialize, JsonSchema)]
pub struct UrlArguments {
    url: String,
    /// Navigate this session; without it, a fresh one starts
    session_id: Option<String>,
    wait_until: Option<WaitUntil>,
    /// Saved logins: auto (default), none or names
    profile: Option<String>,
    /// stealth is slower, for sites that refuse bots
    mode: Option<BrowserMode>,
    screenshot: Option<bool>,
}

impl Tool for BrowseUrl {
    const NAME: &str = "browse_url";
    const DESCRIPTION: &str = "Open a page in a browser session, to click and type in it. Gives \
        session_id and a tree of the page's controls, each with a ref. To only read a page, use fetch_page.";
    const HINTS: Hints = LOOKS;
    const TEXT_KEY: Option<&str> = Some("tree");
    const CONTINUED_BY: Option<&str> = Some(BrowseGetTree::NAME);
    const PART_BYTES: usize = TREE_PART_BYTES;

    type Args = UrlArguments;
    type Output = TreeResult;

    async fn run(call: Call, args: UrlArguments) -> Result<Reply<TreeResult>, ApiError> {
        let opening = Opening {
            url: parse_user_url(&args.url)?,
            wait_until: args.wait_until.unwrap_or_default(),
            screenshot: args.screenshot.unwrap_or_default(),
            provider: args.mode.map(|mode| match mode {
                BrowserMode::Dynamic => ProviderKind::Browser,
                BrowserMode::Stealth => ProviderKind::Stealth,
            }),
            profile: given(args.profile).map(|profile| profile.parse()).transpose()?,
            deadline: call_deadline(&call.service.gateway),
        };
        let sessions = &call.service.sessions;
        let told = match given(args.session_id) {
            Some(id) => {
                let session = session(&call, Some(&id))?;
                if !session.suits(&opening) {
                    return Err(ApiError::invalid(
                        "A session keeps the mode and profile that it began with. Leave out session_id to start another.",
                    ));
                }
                let service = call.service.clone();
                let open = async move |session: Arc<Session>| {
                    // Running out of time ends a session, so the wait for its turn does not count.
                    let deadline = call_deadline(&service.gateway);
                    session.open(Opening { deadline, ..opening }).await
                };
                sessions.work(session, open).await?
            }
            None => {
                let mut told = sessions.start(opening, call.connection.clone()).await?;
                told.add(told.facts.session_id.as_ref().map(|id| format!("session_id: {id}")));
                told
            }
        };
        Ok(TreeResult::reply(told, |result| result))
    }
}

pub struct BrowseGetTree;

#[derive(Deserialize, JsonSchema)]
pub struct TreeArguments {
    session_id: Option<String>,
    /// interactive (default): controls; forms: fields and buttons; full: with headings and text
    mode: Option<View>,
    /// Only lines that have all these words
    find: Option<String>,
}

impl Tool for BrowseGetTree {
    const NAME: &str = "browse_get_tree";
    const DESCRIPTION: &str = "List the current page's elements with their refs.";
    const HINTS: Hints = LOOKS;
    const TEXT_KEY: Option<&str> = Some("tree");
    const CONTINUED_BY: Option<&str> = Some(Self::NAME);
    const PART_BYTES: usize = TREE_PART_BYTES;

    type Args = TreeArguments;
    type Output = TreeResult;

    async fn run(call: Call, args: TreeArguments) -> Result<Reply<TreeResult>, ApiError> {
        let find = given(args.find);
        // Whoever searches wants to know whether the page has it at all.
        let view = args.mode.unwrap_or(if find.is_some() { View::Full } else { View::Interactive });
        let session = session(&call, args.session_id.as_deref())?;
        let told = call.service.sessions.ask(session, Command::Tree(view), find).await?;
        Ok(TreeResult::reply(told, |result| result))
    }
}

pub struct BrowseAction;

#[derive(Serialize, JsonSchema)]
pub struct ActionResult {
    #[serde(flatten)]
    tree: TreeResult,
    action: Verb,
    ref_id: Option<Ref>,
}

impl Tool for BrowseAction {
    const NAME: &str = "browse_action";
    const DESCRIPTION: &str = "Act on an element by its ref, and wait for the result. The reply has \
        only the lines that are new or changed; other refs stay valid until the page navigates.";
    const HINTS: Hints = Hints { read_only: false, destructive: true, open_world: true };
    const TEXT_KEY: Option<&str> = Some("tree");
    const CONTINUED_BY: Option<&str> = Some(BrowseGetTree::NAME);
    const PART_BYTES: usize = TREE_PART_BYTES;

    type Args = ActionArguments;
    type Output = ActionResult;

    async fn run(call: Call, args: ActionArguments) -> Result<Reply<ActionResult>, ApiError> {
        let told = match args.action()? {
            Some(action) => ask(&call, args.session_id, Command::Act(action)).await?,
            None => {
                let session = session(&call, args.session_id.as_deref())?;
                call.service.sessions.close(&session).await;
                let facts =
                    Facts { message: "The session is closed.".to_owned(), ..Facts::default() };
                let mut told = Told::new(true, facts);
                told.facts.login.add_save_error(session.get_save_error());
                told.add(told.facts.login.note.clone());
                told
            }
        };
        Ok(TreeResult::reply(told, |tree| ActionResult {
            tree,
            action: args.action,
            ref_id: args.ref_id,
        }))
    }
}

pub struct BrowseScroll;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Direction {
    Down,
    Up,
}

#[derive(Deserialize, JsonSchema)]
pub struct ScrollArguments {
    session_id: Option<String>,
    direction: Option<Direction>,
    /// Steps of 100 px (3)
    #[schemars(range(min = 1, max = 20))]
    amount: Option<i32>,
}

impl Tool for BrowseScroll {
    const NAME: &str = "browse_scroll";
    const DESCRIPTION: &str = "Scroll, to make a page load more. Gives the elements that are new or \
        in view. Actions scroll by themselves.";
    const HINTS: Hints = LOOKS;
    const TEXT_KEY: Option<&str> = Some("tree");
    const CONTINUED_BY: Option<&str> = Some(BrowseGetTree::NAME);
    const PART_BYTES: usize = TREE_PART_BYTES;

    type Args = ScrollArguments;
    type Output = TreeResult;

    async fn run(call: Call, args: ScrollArguments) -> Result<Reply<TreeResult>, ApiError> {
        let sign = if matches!(args.direction, Some(Direction::Up)) { -1 } else { 1 };
        let pixels = sign * args.amount.unwrap_or(3) * SCROLL_STEP_PX;
        let told = ask(&call, args.session_id, Command::Scroll { pixels }).await?;
        Ok(TreeResult::reply(told, |result| result))
    }
}

pub struct BrowseExtract;

#[derive(Deserialize, JsonSchema)]
pub struct ExtractArguments {
    session_id: Option<String>,
    format: Option<Format>,
    /// main is the default for markdown
    scope: Option<Scope>,
    /// CSS; only its matches
    selector: Option<String>,
}

impl Tool for BrowseExtract {
    const NAME: &str = "browse_extract";
    const DESCRIPTION: &str = "Read the current page's content, as it is now.";
    const HINTS: Hints = LOOKS;
    const TEXT_KEY: Option<&str> = Some("text");
    const CONTINUED_BY: Option<&str> = Some(Self::NAME);

    type Args = ExtractArguments;
    type Output = Facts;

    async fn run(call: Call, args: ExtractArguments) -> Result<Reply<Facts>, ApiError> {
        let format = args.format.unwrap_or_default();
        let reading = Reading {
            format,
            scope: args.scope.unwrap_or(format.default_scope()),
            selector: given(args.selector).map(|text| css("selector", text)).transpose()?,
            ..Reading::default()
        };
        // Links are paged whole, so that each part is JSON.
        let content = |text: String| {
            let links = (format == Format::Links).then(|| serde_json::from_str(&text).ok());
            links.flatten().map_or(Content::Text(text), Content::Links)
        };
        let told = ask(&call, args.session_id, Command::Extract(reading)).await?;
        Ok(reply_as(told, content, |facts| facts))
    }
}

pub struct BrowseScreenshot;

#[derive(Deserialize, JsonSchema)]
pub struct ScreenshotArguments {
    session_id: Option<String>,
    /// Only this element
    ref_id: Option<Ref>,
    full_page: Option<bool>,
}

impl Tool for BrowseScreenshot {
    const NAME: &str = "browse_screenshot";
    const DESCRIPTION: &str = "A picture of the current page.";
    const HINTS: Hints = LOOKS;

    type Args = ScreenshotArguments;
    type Output = Facts;

    async fn run(call: Call, args: ScreenshotArguments) -> Result<Reply<Facts>, ApiError> {
        let full_page = args.full_page.unwrap_or_default();
        let command = Command::Screenshot { element: args.ref_id.filter(|&it| it > 0), full_page };
        Ok(reply(ask(&call, args.session_id, command).await?, |facts| facts))
    }
}
