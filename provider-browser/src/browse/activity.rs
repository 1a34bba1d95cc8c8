//! One tab's documents and requests, and which of those an action set off.

use std::collections::{HashMap, HashSet};

use abg_protocol::browse::Happening;
use serde_json::Value;
use tokio::time::Instant;

use crate::cdp::{Event, text};
use crate::tab::{is_awaited_kind, is_background, signature};

/// A page that polls with ever new addresses would grow the set without end.
const MAX_ROUTINES: usize = 10_000;

#[derive(Default)]
pub struct Activity {
    /// How many documents it has shown.
    pub documents: u64,
    /// How often it has set out for another place, within its document too.
    pub moves: u64,
    pub is_closed: bool,
    /// It shows the browser's own error page.
    pub has_failed: bool,
    /// The scheme of its document, if that is neither on the web nor blank.
    pub off_the_web: Option<String>,
    /// When the last request that the action set off was answered.
    pub last_answer: Option<Instant>,
    /// Counts the ends of requests, whoever made them.
    pub answers: u64,
    requests: HashMap<String, Request>,
    /// Signatures of the requests that the page makes by itself, or has made since the action.
    routines: HashSet<u64>,
    made: HashSet<u64>,
    /// Addresses, less their queries, of requests that were open when the action began.
    held_open: HashSet<String>,
}

struct Request {
    url: String,
    cause: Cause,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Cause {
    Page,
    /// It came after the action, but looks like a poll or a tracker.
    Unclear,
    Action,
}

impl Activity {
    pub fn awaits(&self, cause: Cause) -> bool {
        self.requests.values().any(|request| request.cause == cause)
    }

    pub fn is_idle(&self) -> bool {
        self.requests.is_empty()
    }

    /// Whatever is under way now is the page's own doing.
    pub fn begin_action(&mut self) {
        self.requests.values_mut().for_each(|request| request.cause = Cause::Page);
        self.held_open = self.requests.values().map(|it| address(&it.url).into()).collect();
        self.made.clear();
        self.last_answer = None;
    }

    pub fn record(
        &mut self,
        main_frame: &str,
        event: &Event,
        is_acting: bool,
    ) -> Option<Happening> {
        let params = event.params;
        let (id, kind) = (text(&params["requestId"]), text(&params["type"]));
        let in_main_frame = params["frameId"] == main_frame;
        // A missing script or style sheet is routine, and the main document has its own report.
        let is_data = matches!(kind, "XHR" | "Fetch");
        match event.method {
            "Page.frameNavigated" if params["frame"]["id"] == main_frame => {
                let has_failed = params["frame"]["unreachableUrl"].is_string();
                let scheme = text(&params["frame"]["url"]).split(':').next().map(str::to_owned);
                let is_off =
                    |it: &String| !has_failed && !["http", "https", "about"].contains(&&**it);
                *self = Self {
                    documents: self.documents + 1,
                    moves: self.moves + 1,
                    has_failed,
                    off_the_web: scheme.filter(is_off),
                    ..Self::default()
                };
            }
            "Page.navigatedWithinDocument" if in_main_frame => self.moves += 1,
            "Network.requestWillBeSent" if in_main_frame && kind == "Document" => self.moves += 1,
            "Network.requestWillBeSent"
                if is_awaited_kind(kind) && !self.requests.contains_key(id) =>
            {
                self.start(id, &params["request"], is_acting);
            }
            "Network.webSocketFrameSent" if is_acting => {
                self.requests
                    .insert(id.to_owned(), Request { url: String::new(), cause: Cause::Unclear });
            }
            "Network.responseReceived" if is_data => {
                let status =
                    params["response"]["status"].as_u64().filter(|&status| status >= 400)?;
                return self.requests.get(id)?.failure(format!("status {status}"));
            }
            "Network.loadingFailed" => {
                let cause = text(&params["errorText"]).trim_start_matches("net::");
                let request = self.finish(id).filter(|_| is_data && params["canceled"] != true)?;
                return request.failure(cause.to_owned());
            }
            "Network.loadingFinished"
            | "Network.webSocketFrameReceived"
            | "Network.webSocketClosed" => {
                self.finish(id);
            }
            _ => {}
        }
        None
    }

    fn start(&mut self, id: &str, request: &Value, is_acting: bool) {
        let url = text(&request["url"]);
        let signature = signature(url, text(&request["postData"]));
        let is_routine = is_background(url)
            || self.routines.contains(&signature)
            || self.held_open.contains(address(url));
        if !is_acting && self.routines.len() < MAX_ROUTINES {
            self.routines.insert(signature);
        }
        let cause = match is_acting {
            false => Cause::Page,
            true if self.made.insert(signature) && !is_routine => Cause::Action,
            true => Cause::Unclear,
        };
        self.requests.insert(id.to_owned(), Request { url: url.to_owned(), cause });
    }

    fn finish(&mut self, id: &str) -> Option<Request> {
        let request = self.requests.remove(id)?;
        self.answers += 1;
        if request.cause == Cause::Action {
            self.last_answer = Some(Instant::now());
        }
        Some(request)
    }
}

impl Request {
    /// A tracker that fails is nobody's concern.
    fn failure(&self, cause: String) -> Option<Happening> {
        let is_tracker = self.cause == Cause::Page && is_background(&self.url);
        (!is_tracker).then(|| Happening::RequestFailed { url: self.url.clone(), cause })
    }
}

fn address(url: &str) -> &str {
    url.split('?').next().unwrap_or_default()
}
