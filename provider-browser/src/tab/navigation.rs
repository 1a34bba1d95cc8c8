//! The main frame's way from one document to the next, pieced together from events.

use std::time::Duration;

use abg_protocol::{Document, Failure, Reason, Zone, create_crossing_failure, is_web};
use serde_json::Value;
use tokio::time::Instant;
use url::Url;

use super::Head;
use crate::cdp::{Event, text};

/// More than nearly every page has, and as much as a renderer takes in at once.
const STREAMED_BYTES: u64 = 2 << 20;

/// How a navigation can end other than in a rendered document.
#[derive(Clone)]
pub enum Ending {
    /// A response that is not for rendering, such as JSON or a PDF.
    File(Head, Vec<u8>),
    Failed(Failure),
    Crashed(String),
}

/// A request for the main frame, from its start until its body has arrived.
struct Request {
    id: String,
    head: Option<Head>,
    committed: bool,
}

#[derive(Default)]
pub struct Navigation {
    /// The last URL that was asked for.
    pub url: Option<Url>,
    /// The responses of the documents shown since [`begin`](Self::begin); the last is showing.
    pub shown: Vec<Head>,
    /// `DOMContentLoaded` has fired in the document that is showing.
    pub parsed: bool,
    /// `load` has fired in it.
    pub loaded: bool,
    /// When a script or a refresh is to start the next navigation.
    pub scheduled: Option<Instant>,
    pub ending: Option<Ending>,
    /// How much of the main request's body has reached the renderer.
    body_bytes: u64,
    /// Main documents are read whole before they are rendered.
    pub is_buffered: bool,
    /// Another document is on its way.
    pub under_way: bool,
    request: Option<Request>,
}

impl Navigation {
    /// The body of the document that is showing is still arriving.
    pub fn is_streaming(&self) -> bool {
        self.request.as_ref().is_some_and(|request| request.committed)
    }

    pub(super) fn begin(&mut self, url: &Url) {
        *self = Self { url: Some(url.clone()), under_way: true, ..Self::default() };
    }

    /// The first cause stands; what follows is the browser's reaction to it.
    pub(super) fn end(&mut self, ending: Ending) {
        self.ending.get_or_insert(ending);
        self.under_way = false;
        self.request = None;
    }

    /// Whether the document may be over the cap. A renderer that is fed one slows to a crawl long
    /// before it has seen enough to tell.
    pub(super) fn is_suspiciously_long(&self, max_bytes: u64) -> bool {
        let head = self.request.as_ref().and_then(|request| request.head.as_ref());
        let known_to_fit = |head: &Head| {
            let length = head.header("content-length").and_then(|length| length.parse().ok());
            head.header("content-encoding").is_none()
                && length.is_some_and(|it: u64| it <= max_bytes)
        };
        !self.is_buffered
            && self.body_bytes > max_bytes.min(STREAMED_BYTES)
            && head.is_some_and(|head| !known_to_fit(head))
    }

    /// Takes note of an event of the tab's own session; true if it was about the main request.
    pub(super) fn record(&mut self, main_frame: &str, event: &Event) -> bool {
        let params = event.params;
        let in_main_frame = params["frameId"] == main_frame;
        match event.method {
            "Network.requestWillBeSent" if in_main_frame && params["type"] == "Document" => {
                self.start(params);
                return true;
            }
            "Page.frameNavigated" if params["frame"]["id"] == main_frame => {
                self.commit(&params["frame"]);
            }
            "Page.frameScheduledNavigation" if in_main_frame => {
                let delay = Duration::try_from_secs_f64(params["delay"].as_f64().unwrap_or(0.0));
                self.scheduled = delay.ok().and_then(|delay| Instant::now().checked_add(delay));
            }
            "Page.frameRequestedNavigation" if in_main_frame => {
                self.scheduled = Some(Instant::now());
            }
            "Page.navigatedWithinDocument" if in_main_frame => {
                self.scheduled.take_if(|due| *due <= Instant::now());
            }
            "Page.domContentEventFired" => self.parsed = true,
            "Page.loadEventFired" => self.loaded = true,
            // `window.stop()` ends a load with no other event.
            "Page.frameStoppedLoading" if in_main_frame => {
                (self.parsed, self.loaded) = (true, true);
                self.request.take_if(|request| request.committed);
            }
            _ => return self.progress(event),
        }
        false
    }

    fn start(&mut self, params: &Value) {
        let request = &params["request"];
        let url = format!("{}{}", text(&request["url"]), text(&request["urlFragment"]));
        // A link to an app, such as `mailto:`, leaves the page where it is.
        let Some(url) = url.parse().ok().filter(is_web) else { return };
        let id = text(&params["requestId"]).to_owned();
        self.request = Some(Request { id, head: None, committed: false });
        (self.url, self.under_way, self.body_bytes) = (Some(url), true, 0);
        (self.scheduled, self.ending) = (None, None);
    }

    fn progress(&mut self, event: &Event) -> bool {
        let params = event.params;
        let Some(request) = self.request.as_mut().filter(|it| params["requestId"] == it.id) else {
            return false;
        };
        match event.method {
            "Network.responseReceived" => request.head = Head::of_response(&params["response"]),
            "Network.dataReceived" => self.body_bytes += params["dataLength"].as_u64().unwrap_or(0),
            "Network.loadingFinished" if request.committed => self.request = None,
            "Network.loadingFailed" => self.fail(text(&params["errorText"])),
            _ => {}
        }
        true
    }

    fn commit(&mut self, frame: &Value) {
        let request = self.request.as_mut().filter(|request| frame["loaderId"] == request.id);
        if let Some(Request { head: Some(head), committed, .. }) = request {
            *committed = true;
            self.shown.push(head.clone());
            (self.under_way, self.parsed, self.loaded) = (false, false, false);
        } else if let Some(head) = self.shown.last()
            && !text(&frame["url"]).parse().is_ok_and(|url| is_web(&url))
        {
            let failure = head.failure(Reason::BadRedirect, "a script left http and https");
            self.end(Ending::Failed(failure));
        }
    }

    fn fail(&mut self, error: &str) {
        let head = self.request.take().and_then(|request| request.head);
        self.under_way = false;
        let reason = match (error, head) {
            // The page stopped it, or started another; the document that is showing stays.
            ("net::ERR_ABORTED", _) if !self.shown.is_empty() => return,
            // Chromium has an error page of its own for a refusal without a body.
            (
                "net::ERR_HTTP_RESPONSE_CODE_FAILURE" | "net::ERR_INVALID_AUTH_CREDENTIALS",
                Some(head),
            ) => return self.end(Ending::File(head, Vec::new())),
            ("net::ERR_TOO_MANY_REDIRECTS", _) => Reason::RedirectLoop,
            ("net::ERR_UNSAFE_REDIRECT" | "net::ERR_INVALID_REDIRECT", _) => Reason::BadRedirect,
            ("net::ERR_CONTENT_DECODING_FAILED", _) => Reason::UnreadableDocument,
            _ if error.starts_with("net::ERR_BLOCKED_BY_CLIENT")
                && let Some(url) = self.url.clone() =>
            {
                return self.end(Ending::Failed(create_crossing_failure(url, Some(Zone::Private))));
            }
            _ if error.contains("CERT") || error.contains("SSL") => Reason::TlsFailed,
            _ => Reason::ConnectionFailed,
        };
        self.end(Ending::Failed(self.failure(reason, error)));
    }

    /// A failure at the URL that was last asked for.
    pub fn failure(&self, reason: Reason, evidence: &str) -> Failure {
        let document = self.url.clone().map(Document::unanswered).map(Box::new);
        Failure { document, ..Failure::new(reason, evidence) }
    }
}
