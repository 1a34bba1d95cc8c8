//! Keeps public documents from sending requests to listed private addresses.
//!
//! The gate opens those addresses to a whole step if its requested URL is private, and cannot see
//! which document uses a tunnel. So in such a step, every request of the browser is intercepted and
//! attributed to its initiator. For any other step, nothing here is enabled.

mod initiators;
mod requests;
mod websockets;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use abg_protocol::GateClient;
use serde_json::json;
use tokio::sync::watch;
use url::Url;

use self::initiators::Initiators;
use self::requests::RequestHistory;
use self::websockets::WebSockets;
use crate::cdp::{Cdp, CdpError, Event};

/// How long a request is held for the event that names its initiator. A renderer sends that event
/// when its current task ends.
const ATTRIBUTION_TIMEOUT: Duration = Duration::from_secs(3);

pub struct PrivateNetworkGuard {
    gate: GateClient,
    browser: Cdp,
    is_enabled: AtomicBool,
    /// Until a public document has been requested, every initiator is private.
    has_public_document: AtomicBool,
    initiators: watch::Sender<Initiators>,
    history: Mutex<RequestHistory>,
    websockets: watch::Sender<WebSockets>,
}

impl PrivateNetworkGuard {
    pub fn new(gate: GateClient, browser: Cdp) -> Self {
        Self {
            gate,
            browser,
            is_enabled: AtomicBool::new(false),
            has_public_document: AtomicBool::new(false),
            initiators: watch::Sender::default(),
            history: Mutex::default(),
            websockets: watch::Sender::default(),
        }
    }

    /// Returns Chromium's proxy rules. It uses the `socks` rule for WebSockets only.
    pub fn get_proxy_rules(&self) -> String {
        let address = self.gate.get_address();
        format!("http=socks5://{address};https=socks5://{address};socks=http://{address}")
    }

    /// Must precede each navigation to a URL that the caller requested.
    pub async fn authorize_navigation(&self, url: &Url) -> Result<(), CdpError> {
        if !self.gate.is_private(url).await {
            return Ok(());
        }
        self.lock_history().set_requested_url(url);
        if !self.is_enabled.swap(true, Ordering::Relaxed) {
            // On the browser's own session, this covers every tab and worker.
            self.browser.run("Fetch.enable", json!({"patterns": [{}]})).await?;
        }
        Ok(())
    }

    /// Takes the events of every session.
    pub fn handle_event(self: &Arc<Self>, target: &Cdp, event: &Event) {
        // The first tab is attached before the guard is enabled.
        if !self.is_enabled.load(Ordering::Relaxed) && event.method != "Target.attachedToTarget" {
            return;
        }
        if event.method == "Fetch.requestPaused" && target.id() == self.browser.id() {
            tokio::spawn(self.clone().handle_request(event.params.clone()));
            return;
        }
        let records_requests = self.has_public_document();
        self.initiators
            .send_if_modified(|initiators| initiators.record(target.id(), event, records_requests));
        self.handle_websocket_event(target, event);
    }

    fn lock_history(&self) -> MutexGuard<'_, RequestHistory> {
        self.history.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn has_public_document(&self) -> bool {
        self.has_public_document.load(Ordering::Relaxed)
    }

    /// Whether there is at least one URL in `urls`, and each is private.
    async fn are_private(&self, urls: &[Url]) -> bool {
        for url in urls {
            if !self.gate.is_private(url).await {
                return false;
            }
        }
        !urls.is_empty()
    }
}

/// Returns the http or https origin of `url`, which may be a `blob:` URL.
fn parse_origin(url: &str) -> Option<Url> {
    let origin = Url::parse(url).ok()?.origin().ascii_serialization();
    origin.parse().ok().filter(abg_protocol::is_web)
}

fn remove_fragment(url: &str) -> &str {
    url.split_once('#').map_or(url, |(base, _)| base)
}
