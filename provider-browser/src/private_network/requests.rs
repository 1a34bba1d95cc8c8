//! Allows or blocks each intercepted HTTP request.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use abg_protocol::{ReturnPolicy, SignOnRequest, Zone};
use serde_json::{Value, json};
use tokio::time::timeout;
use url::Url;

use super::initiators::{Initiators, MAX_RECORD_COUNT};
use super::{ATTRIBUTION_TIMEOUT, PrivateNetworkGuard, parse_origin, remove_fragment};
use crate::cdp::text;

#[derive(Default)]
pub struct RequestHistory {
    /// The URL that the caller asked for, until the browser requests it.
    requested_url: Option<String>,
    /// By frame id.
    frames: HashMap<String, FrameHistory>,
    /// By interception id.
    hops: HashMap<String, Hop>,
}

#[derive(Default)]
struct FrameHistory {
    policy: ReturnPolicy,
    visited_urls: HashSet<Url>,
    /// The URL of the frame's last document request, if that was private.
    private_url: Option<Url>,
}

/// One request in a chain of redirects.
#[derive(Clone)]
struct Hop {
    url: Url,
    first_url: Url,
}

impl RequestHistory {
    pub fn set_requested_url(&mut self, url: &Url) {
        self.requested_url = Some(remove_fragment(url.as_str()).to_owned());
    }

    /// Records a request for `url`, and returns the request that redirected to it.
    fn record_hop(&mut self, params: &Value, url: &Url) -> Option<Hop> {
        let previous = self.hops.remove(text(&params["redirectedRequestId"]));
        if self.hops.len() >= MAX_RECORD_COUNT {
            self.hops.clear();
        }
        let first_url = previous.as_ref().map_or(url, |hop| &hop.first_url).clone();
        self.hops.insert(text(&params["requestId"]).into(), Hop { url: url.clone(), first_url });
        previous
    }
}

struct Request<'a> {
    params: &'a Value,
    url: Url,
    previous_hop: Option<Hop>,
}

impl Request<'_> {
    fn get_field(&self, name: &str) -> &str {
        text(&self.params["request"][name])
    }

    fn get_header_origin(&self, name: &str) -> Option<Url> {
        parse_origin(text(&self.params["request"]["headers"][name]))
    }

    fn is_redirected(&self) -> bool {
        self.params["redirectedRequestId"].is_string()
    }

    fn is_navigation(&self) -> bool {
        self.params["resourceType"] == "Document"
    }

    fn is_get(&self) -> bool {
        self.get_field("method") == "GET"
    }
}

impl PrivateNetworkGuard {
    /// `params` are those of `Fetch.requestPaused`.
    pub(super) async fn handle_request(self: Arc<Self>, params: Value) {
        let id = &params["requestId"];
        let error = match Url::parse(text(&params["request"]["url"])) {
            Ok(url) => self.check_request(&params, url).await.err(),
            Err(_) => Some("Failed"),
        };
        match error {
            Some(error) => {
                self.browser
                    .tell("Fetch.failRequest", json!({"requestId": id, "errorReason": error}));
            }
            None => self.browser.tell("Fetch.continueRequest", json!({"requestId": id})),
        }
    }

    /// The error is a `Network.ErrorReason`.
    async fn check_request(&self, params: &Value, url: Url) -> Result<(), &'static str> {
        let previous_hop = self.lock_history().record_hop(params, &url);
        let request = Request { params, url, previous_hop };
        if !self.has_public_document() && !request.is_navigation() && !request.is_redirected() {
            return Ok(());
        }
        let zone = self.gate.get_zone(&request.url).await;
        let is_allowed = if request.is_navigation() {
            self.check_navigation(&request, zone).await
        } else {
            // An API may redirect through an identity provider and back.
            let returns_to_first_origin = request.is_get()
                && (request.previous_hop.as_ref())
                    .is_some_and(|hop| hop.first_url.origin() == request.url.origin());
            zone == Some(Zone::Public)
                || returns_to_first_origin
                || self.find_private_initiator(&request).await.is_some()
        };
        is_allowed.ok_or(if zone.is_some() { "BlockedByClient" } else { "ConnectionFailed" })
    }

    async fn check_navigation(&self, request: &Request<'_>, zone: Option<Zone>) -> bool {
        let (url, frame_id) = (&request.url, text(&request.params["frameId"]));
        if zone != Some(Zone::Public) && !self.may_navigate_to_private(request, frame_id).await {
            return false;
        }
        let is_private = zone == Some(Zone::Private);
        let sign_on = SignOnRequest::parse(url, request.get_field("postData"));
        let initiator = match sign_on {
            Some(_) if !is_private => self.find_private_initiator(request).await,
            _ => None,
        };
        self.has_public_document.fetch_or(!is_private, Ordering::Relaxed);
        self.initiators.send_modify(|initiators| initiators.remove_navigation(url));
        let mut history = self.lock_history();
        let frame = history.frames.entry(frame_id.to_owned()).or_default();
        frame.private_url = is_private.then(|| url.clone());
        if is_private {
            frame.policy.record_visit(url);
            frame.visited_urls.insert(url.clone());
        } else if let Some((initiator, sign_on)) = initiator.zip(sign_on) {
            frame.policy.record_sign_on(&initiator, sign_on);
        }
        true
    }

    async fn may_navigate_to_private(&self, request: &Request<'_>, frame_id: &str) -> bool {
        let url = &request.url;
        let is_match = |requested: &mut String| request.is_get() && requested == url.as_str();
        let is_requested = self.lock_history().requested_url.take_if(is_match).is_some();
        if is_requested || !self.has_public_document() {
            return true;
        }
        let is_return = self.lock_history().frames.get(frame_id).is_some_and(|frame| {
            if !request.is_get() {
                frame.policy.allows_post(url, request.get_field("postData"))
            } else if frame.private_url.is_some() && request.get_header_origin("Referer").is_some()
            {
                // A reload or a step in the history repeats the referrer of the first visit.
                frame.visited_urls.contains(url)
            } else {
                frame.policy.allows_get(url)
            }
        });
        is_return || self.find_private_initiator(request).await.is_some()
    }

    /// Returns the URL or the origin of whatever sent `request`, if that is known to be private.
    async fn find_private_initiator(&self, request: &Request<'_>) -> Option<Url> {
        let referrer = request.get_header_origin("Referer");
        let candidates = if request.is_redirected() {
            vec![request.previous_hop.as_ref()?.url.clone()]
        } else if let Some(origin) = request.get_header_origin("Origin") {
            vec![origin]
        } else if let Some(referrer) = referrer
            // A public style sheet or module in a private page is the referrer of what it loads.
            && (request.is_navigation() || self.gate.is_private(&referrer).await)
        {
            vec![referrer]
        } else if self.has_public_document() {
            self.wait_for_initiators(request).await?
        } else {
            let history = self.lock_history();
            vec![history.frames.get(text(&request.params["frameId"]))?.private_url.clone()?]
        };
        self.are_private(&candidates).await.then(|| candidates[0].clone())
    }

    async fn wait_for_initiators(&self, request: &Request<'_>) -> Option<Vec<Url>> {
        let find_origins = |initiators: &Initiators| {
            if request.is_navigation() {
                initiators.find_navigation_origins(&request.url)
            } else {
                initiators.find_subresource_origins(text(&request.params["networkId"]))
            }
        };
        let mut receiver = self.initiators.subscribe();
        let recorded = receiver.wait_for(|initiators| find_origins(initiators).is_some());
        find_origins(&*timeout(ATTRIBUTION_TIMEOUT, recorded).await.ok()?.ok()?)
    }
}
