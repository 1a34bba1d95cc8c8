//! Identifies the requests that load a page's own data, as opposed to polls and analytics.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::Value;
use url::Url;

use crate::cdp::text;

/// Last words of a path that usually name a long poll or an analytics endpoint.
const NON_DATA_ENDPOINTS: &[&str] = &[
    "hit",
    "listen",
    "live",
    "notifications",
    "pageview",
    "push",
    "realtime",
    "rum",
    "socket",
    "sse",
    "stream",
    "track",
    "tracking",
    "updates",
    "wait",
    "watch",
];
/// Last words of a path that name data when it is read, and analytics when it is posted to or
/// is a script.
const REPORT_ENDPOINTS: &[&str] =
    &["envelope", "event", "events", "log", "logs", "matomo", "metrics", "stats", "vitals"];
/// Query parameters that ask a server to hold its response.
const LONG_POLL_PARAMETERS: &[&str] =
    &["lasteventid", "last_event_id", "longpoll", "poll", "timeout", "transport", "wait", "watch"];
/// Query parameters whose values select a position in a feed. A poll changes them on each request.
const CURSOR_PARAMETERS: &[&str] = &["after", "cursor", "etag", "last", "since", "token"];
/// Query parameters whose values select different data.
const IDENTIFYING_PARAMETERS: &[&str] = &["id", "offset", "page"];
/// After this many responses from one endpoint, further requests to it are a poll.
const MAX_RESPONSES_PER_ENDPOINT: u32 = 10;

/// Hashes of a data request.
#[derive(Clone, Copy)]
pub struct DataRequest {
    /// The host and the path, without digits.
    endpoint: u64,
    /// The whole request, without counters and cursors.
    pattern: u64,
}

#[derive(Default)]
pub struct DataRequests {
    /// The main document's registrable domain, or its host if it has none.
    site: String,
    completed_patterns: HashSet<u64>,
    response_counts: HashMap<u64, u32>,
}

impl DataRequests {
    /// `frame` is the main frame, as `Page.frameNavigated` describes it.
    pub fn new(frame: &Value) -> Self {
        let url = Url::parse(text(&frame["url"])).ok();
        let site = match text(&frame["domainAndRegistry"]) {
            "" => url.as_ref().and_then(Url::host_str).unwrap_or_default(),
            domain => domain,
        };
        Self { site: site.to_owned(), ..Self::default() }
    }

    /// Returns `Some` if `params`, of `Network.requestWillBeSent`, describe a document's first
    /// request for data, a script or a frame on the page's own site.
    pub fn classify(&self, params: &Value) -> Option<DataRequest> {
        let request = &params["request"];
        let is_from_worker = text(&params["loaderId"]).is_empty();
        let has_data_type = match text(&params["type"]) {
            "Document" | "Script" => true,
            // Routers prefetch other pages at a low priority.
            "XHR" | "Fetch" => !text(&request["initialPriority"]).ends_with("Low"),
            _ => false,
        };
        let url = Url::parse(text(&request["url"])).ok()?;
        let subdomain = url.host_str()?.strip_suffix(&self.site)?;
        let is_same_site = subdomain.is_empty() || subdomain.ends_with('.');
        if is_from_worker || !has_data_type || !is_same_site || is_poll_or_report(&url, request) {
            return None;
        }
        let data_request = hash_request(&url, text(&request["postData"]));
        let response_count = self.response_counts.get(&data_request.endpoint).copied();
        let is_repeated = self.completed_patterns.contains(&data_request.pattern)
            || response_count >= Some(MAX_RESPONSES_PER_ENDPOINT);
        (!is_repeated).then_some(data_request)
    }

    /// The retry of a request that `has_failed` is a data request again.
    pub fn record_response(&mut self, request: DataRequest, has_failed: bool) {
        if !has_failed {
            self.completed_patterns.insert(request.pattern);
        }
        *self.response_counts.entry(request.endpoint).or_default() += 1;
    }
}

fn is_poll_or_report(url: &Url, request: &Value) -> bool {
    let path = url.path().to_ascii_lowercase();
    let path = path.trim_suffix(".json").trim_suffix(".php").trim_suffix(".js");
    let mut words = path.rsplit(|character: char| !character.is_ascii_alphabetic());
    let endpoint = words.find(|word| !word.is_empty()).unwrap_or_default();
    let may_be_report = request["method"] != "GET" || url.path().ends_with(".js");
    let mut headers = request["headers"].as_object().into_iter().flatten();
    NON_DATA_ENDPOINTS.contains(&endpoint)
        || (may_be_report && REPORT_ENDPOINTS.contains(&endpoint))
        || url.query_pairs().any(|(name, _)| LONG_POLL_PARAMETERS.contains(&&*name.to_lowercase()))
        || headers.any(|(name, value)| {
            name.to_ascii_lowercase().contains("prefetch") || value == "text/event-stream"
        })
}

fn hash_request(url: &Url, body: &str) -> DataRequest {
    let remove_digits = |text: &str| text.replace(|character: char| character.is_ascii_digit(), "");
    let mut hasher = DefaultHasher::new();
    (url.host_str(), remove_digits(url.path())).hash(&mut hasher);
    let endpoint = hasher.finish();
    (url.path(), remove_digits(body)).hash(&mut hasher);
    for (name, value) in url.query_pairs() {
        remove_digits(&name).hash(&mut hasher);
        if IDENTIFYING_PARAMETERS.contains(&&*name) {
            value.hash(&mut hasher);
        } else if !CURSOR_PARAMETERS.contains(&&*name) {
            remove_digits(&value).hash(&mut hasher);
        }
    }
    DataRequest { endpoint, pattern: hasher.finish() }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn create_tracker() -> DataRequests {
        DataRequests::new(&json!({"url": "https://www.a.test/", "domainAndRegistry": "a.test"}))
    }

    fn create_event(method: &str, url: &str) -> Value {
        json!({"type": "Fetch", "loaderId": "1", "request": {"method": method, "url": url}})
    }

    #[test]
    fn classifies_only_same_site_data_requests() {
        for (method, url, expected) in [
            ("GET", "https://www.a.test/api/orders", true),
            ("POST", "https://api.a.test/graphql", true),
            ("GET", "https://a.test/api/events?month=5", true),
            ("GET", "https://a.test/live/scores.json", true),
            ("POST", "https://a.test/api/event", false),
            ("GET", "https://a.test/api/updates.json", false),
            ("GET", "https://a.test/api/messages?timeout=30", false),
            ("GET", "https://data.test/api/orders", false),
        ] {
            let is_data = create_tracker().classify(&create_event(method, url)).is_some();
            assert_eq!(is_data, expected, "{method} {url}");
        }
    }

    #[test]
    fn distinguishes_polling_from_pagination() {
        for (first, second, expected) in [
            ("cursor=abc", "cursor=def", false),
            ("n=1", "n=2", false),
            ("page=1", "page=2", true),
            ("action=user", "action=orders", true),
        ] {
            let create = |query| create_event("GET", &format!("https://a.test/api?{query}"));
            let mut tracker = create_tracker();
            tracker.record_response(tracker.classify(&create(first)).unwrap(), false);
            assert_eq!(tracker.classify(&create(second)).is_some(), expected, "{second}");
        }
    }
}
