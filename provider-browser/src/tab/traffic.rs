//! The requests and channels of a document that could still bring content.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::Value;
use tokio::time::Instant;

use super::Head;
use super::data_requests::{DataRequest, DataRequests};
use crate::cdp::{Event, text};

/// Kinds of request that a page may be waiting for. Scripts wait for style sheets.
const AWAITED: [&str; 5] = ["Document", "Script", "Stylesheet", "XHR", "Fetch"];

/// Words in a URL's host or path that mark a long poll or a report to a tracker.
const BACKGROUND_WORDS: [&str; 19] = [
    "analytics",
    "beacon",
    "collect",
    "comet",
    "cometd",
    "doubleclick",
    "googlesyndication",
    "googletagmanager",
    "heartbeat",
    "keepalive",
    "longpoll",
    "longpolling",
    "ping",
    "poll",
    "polling",
    "signalr",
    "sockjs",
    "subscribe",
    "telemetry",
];

/// A number of this many digits in a request is a time or a cache buster, not a page or an id.
const NONCE_DIGITS: usize = 10;

#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// A first request for something.
    Awaited,
    /// A WebSocket or an event stream: it may deliver at any time and need never end.
    Channel,
    /// A channel whose messages cannot be seen.
    Worker,
    /// A poll, a tracker, or a repeat of an earlier request.
    Background,
    /// An image, a font and the like.
    Decoration,
}

/// A frame's document has a lower cap, because a renderer stalls before it reaches the usual one.
pub(super) const MAX_FRAME_BYTES: u64 = 6 << 20;

struct Open {
    role: Role,
    is_frame: bool,
    /// The URL of a script or a style sheet, until its response begins.
    unanswered_code: Option<String>,
    /// After decompression.
    bytes: u64,
    /// Set while the request loads the page's own data.
    data_request: Option<DataRequest>,
    /// The [`signature`] of a request whose failure can cost the page content.
    failure_key: Option<u64>,
    is_get: bool,
}

impl Open {
    fn new(role: Role) -> Self {
        Self {
            role,
            is_frame: false,
            unanswered_code: None,
            bytes: 0,
            data_request: None,
            failure_key: None,
            is_get: true,
        }
    }
}

/// What has passed its size cap.
#[derive(PartialEq)]
pub enum Excess {
    Frame,
    Resource,
}

#[derive(Default)]
pub struct Traffic {
    /// By request id.
    open: HashMap<String, Open>,
    asked: HashSet<u64>,
    data_requests: DataRequests,
    /// The status or network error of each failed request, by signature, until a retry succeeds.
    failures: BTreeMap<u64, String>,
    /// When a data request last ended.
    pub last_data_response: Option<Instant>,
    /// When an awaited request last began or ended.
    pub last_request: Option<Instant>,
    /// When a socket or an event stream last brought something.
    pub last_message: Option<Instant>,
    /// Counts whatever a script may have reacted to.
    pub deliveries: u64,
    /// A response passed the size cap.
    pub oversized: bool,
}

impl Traffic {
    /// `frame` is the main frame, as `Page.frameNavigated` describes it.
    pub(super) fn new(frame: &Value) -> Self {
        Self { data_requests: DataRequests::new(frame), ..Self::default() }
    }

    pub fn has_data_requests(&self) -> bool {
        self.open.values().any(|open| open.data_request.is_some())
    }

    /// Returns the status or the network error of a failed request for data or a script.
    pub fn get_failure(&self) -> Option<&str> {
        self.failures.values().next().map(String::as_str)
    }

    pub fn has_requests(&self) -> bool {
        self.has(Role::Awaited)
    }

    pub fn has_channels(&self) -> bool {
        self.has(Role::Channel) || self.has_workers()
    }

    pub fn has_workers(&self) -> bool {
        self.has(Role::Worker)
    }

    pub fn has_background(&self) -> bool {
        self.has(Role::Background)
    }

    pub fn unanswered_code(&self) -> Vec<String> {
        self.open.values().filter_map(|open| open.unanswered_code.clone()).collect()
    }

    fn has(&self, role: Role) -> bool {
        self.open.values().any(|open| open.role == role)
    }

    fn begin(&mut self, id: &str, role: Role) {
        self.open.insert(id.to_owned(), Open::new(role));
    }

    pub(super) fn start_worker(&mut self, id: &str) {
        self.begin(id, Role::Worker);
    }

    pub(super) fn end_worker(&mut self, id: &str) {
        self.finish(id);
    }

    /// Takes note of an event.
    pub(super) fn record(&mut self, event: &Event, max_bytes: u64) -> Option<Excess> {
        let params = event.params;
        let id = text(&params["requestId"]);
        match event.method {
            "Network.requestWillBeSent" if !self.open.contains_key(id) => {
                let role = self.role(text(&params["type"]), &params["request"]);
                if role == Role::Awaited {
                    self.last_request = Some(Instant::now());
                }
                let is_frame = params["type"] == "Document";
                let is_code = matches!(text(&params["type"]), "Script" | "Stylesheet");
                let unanswered_code = is_code.then(|| text(&params["request"]["url"]).to_owned());
                let request = &params["request"];
                let url = text(&request["url"]);
                let can_cost_content = matches!(text(&params["type"]), "XHR" | "Fetch" | "Script")
                    && !is_background(url);
                let failure_key =
                    can_cost_content.then(|| signature(url, text(&request["postData"])));
                let is_retry = failure_key.is_some_and(|key| self.failures.contains_key(&key));
                let data_request = (!is_background(url) && (role == Role::Awaited || is_retry))
                    .then(|| self.data_requests.classify(params))
                    .flatten();
                let role = if data_request.is_some() { Role::Awaited } else { role };
                let is_get = request["method"] == "GET";
                let open = Open { is_frame, unanswered_code, is_get, ..Open::new(role) };
                self.open.insert(id.to_owned(), Open { data_request, failure_key, ..open });
            }
            "Network.responseReceived" => self.record_response(id, &params["response"]),
            "Network.webSocketCreated" => self.begin(id, Role::Channel),
            "Network.loadingFinished" | "Network.webSocketClosed" => self.finish(id),
            "Network.loadingFailed" => {
                if let Some(key) = self.open.get(id)?.failure_key {
                    self.failures.entry(key).or_insert_with(|| text(&params["errorText"]).into());
                }
                self.finish(id);
            }
            "Network.webSocketFrameReceived" | "Network.eventSourceMessageReceived" => {
                self.last_message = Some(Instant::now());
            }
            "Network.dataReceived" => {
                let open = self.open.get_mut(id)?;
                open.bytes += params["dataLength"].as_u64().unwrap_or(0);
                if open.role == Role::Channel {
                    self.last_message = Some(Instant::now());
                }
                if open.bytes > max_bytes || (open.is_frame && open.bytes > MAX_FRAME_BYTES) {
                    let excess = if open.is_frame { Excess::Frame } else { Excess::Resource };
                    self.oversized = true;
                    self.finish(id);
                    return Some(excess);
                }
            }
            _ => {}
        }
        None
    }

    fn record_response(&mut self, id: &str, response: &Value) {
        let (Some(open), Some(head)) = (self.open.get_mut(id), Head::of_response(response)) else {
            return;
        };
        open.unanswered_code = None;
        let is_error = head.status >= 400;
        match open.failure_key {
            Some(key) if is_error => self.failures.insert(key, format!("status {}", head.status)),
            Some(key) => self.failures.remove(&key),
            None => None,
        };
        if response["mimeType"] == "text/event-stream" {
            open.role = Role::Channel;
        }
        // Chromium reports no end for a `no-store` response whose body the page does not read.
        let may_never_end = head.header("cache-control").is_some_and(|it| it.contains("no-store"))
            && (!open.is_get || head.header("content-length").is_some());
        if is_error || may_never_end || open.is_frame || open.role == Role::Channel {
            self.end_data_request(id);
        }
    }

    fn end_data_request(&mut self, id: &str) {
        let Some(open) = self.open.get_mut(id) else { return };
        let Some(request) = open.data_request.take() else { return };
        let has_failed = open.failure_key.is_some_and(|key| self.failures.contains_key(&key));
        self.data_requests.record_response(request, has_failed);
        self.last_data_response = Some(Instant::now());
        self.last_request = self.last_data_response;
    }

    fn finish(&mut self, id: &str) {
        self.end_data_request(id);
        if let Some(Open { role: Role::Awaited | Role::Channel | Role::Worker, .. }) =
            self.open.remove(id)
        {
            self.last_request = Some(Instant::now());
            self.deliveries += 1;
        }
    }

    fn role(&mut self, kind: &str, request: &Value) -> Role {
        let url = text(&request["url"]);
        if kind == "EventSource" {
            Role::Channel
        } else if !is_awaited_kind(kind) {
            Role::Decoration
        } else if kind != "Document" && is_background(url) {
            Role::Background
        } else if self.asked.insert(signature(url, text(&request["postData"]))) {
            Role::Awaited
        } else {
            Role::Background
        }
    }
}

pub fn is_awaited_kind(kind: &str) -> bool {
    AWAITED.contains(&kind)
}

pub fn is_background(url: &str) -> bool {
    let place = url.split('?').next().unwrap_or_default();
    place.split(|c: char| !c.is_ascii_alphabetic()).any(|word| BACKGROUND_WORDS.contains(&word))
}

/// The same for two requests that differ only in nonces.
pub fn signature(url: &str, body: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    for part in [url, body] {
        part.as_bytes()
            .chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit())
            .filter(|run| run.len() < NONCE_DIGITS || !run[0].is_ascii_digit())
            .for_each(|run| run.hash(&mut hasher));
    }
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_first_request_for_something_is_awaited() {
        let mut traffic = Traffic::default();
        let mut awaited = |kind, url: &str, body: &str| {
            traffic.role(kind, &json!({"url": url, "postData": body})) == Role::Awaited
        };
        assert!(awaited("Fetch", "https://a.test/items?page=1&_=1700000000001", ""));
        assert!(!awaited("Fetch", "https://a.test/items?page=1&_=1700000000950", ""));
        assert!(awaited("Fetch", "https://a.test/items?page=2&_=1700000000950", ""));
        assert!(awaited("XHR", "https://a.test/graphql", "{user}"));
        assert!(awaited("XHR", "https://a.test/graphql", "{orders}"));
        assert!(!awaited("XHR", "https://a.test/long-poll", ""));
        assert!(awaited("XHR", "https://a.test/pollen?q=poll", ""));
        assert!(!awaited("Image", "https://a.test/photo.jpg", ""));
    }
}
