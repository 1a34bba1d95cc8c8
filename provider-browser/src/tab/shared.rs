//! What all tabs and workers of a browser share.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use abg_protocol::SeenValues;
use serde_json::json;
use tokio::sync::watch;

use super::Tab;
use super::login_mask::LoginMask;
use crate::cdp::{Cdp, Event, text};
use crate::persona::Persona;
use crate::private_network::PrivateNetworkGuard;
use crate::session::StorageTracker;

pub struct Shared {
    pub persona: watch::Sender<Persona>,
    pub max_body_bytes: u64,
    /// Since the session was last reported.
    pub seen_values: watch::Sender<SeenValues>,
    pub storage_tracker: Mutex<StorageTracker>,
    pub login_mask: watch::Sender<LoginMask>,
    /// Wrap the page's timer functions, to learn when its timers are due.
    pub watch_timers: bool,
    /// Absent if no private address is listed.
    pub guard: Option<Arc<PrivateNetworkGuard>>,
    pub onlooker: OnceLock<Arc<dyn Onlooker>>,
}

/// Follows every tab of a browsing session. Dialogs are left for it to answer.
pub trait Onlooker: Send + Sync {
    /// Sets up a tab, or a frame that has its own process.
    fn prepare(&self, tab: &Tab, target: &Cdp);

    fn on_event(&self, tab: &Tab, target: &Cdp, event: &Event);
}

impl Shared {
    /// What every kind of target needs.
    pub fn prepare(&self, target: &Cdp) {
        // Bodies are never asked for, so none is kept.
        let buffers =
            json!({"maxTotalBufferSize": 0, "maxResourceBufferSize": 0, "maxPostDataSize": 4096});
        target.tell("Network.enable", buffers);
        self.persona.borrow().apply(target);
        self.enable_storage_events(target);
    }

    pub fn lock_storage_tracker(&self) -> MutexGuard<'_, StorageTracker> {
        self.storage_tracker.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Notes the cookies that a response sets. No event tells of one that a script sets, so those are
    /// noted when a request carries them.
    pub fn note_cookies(&self, event @ Event { method, params }: &Event) {
        self.lock_storage_tracker().observe_event(event);
        match *method {
            "Network.responseReceivedExtraInfo" => {
                let headers = params["headers"].as_object().into_iter().flatten();
                let set = headers.filter(|(name, _)| name.eq_ignore_ascii_case("set-cookie"));
                for header in set.flat_map(|(_, joined)| text(joined).lines()) {
                    self.seen_values.send_modify(|seen| seen.note_header(header));
                    self.mask_set_cookie(header);
                }
            }
            "Network.requestWillBeSentExtraInfo" => {
                for sent in params["associatedCookies"].as_array().into_iter().flatten() {
                    self.seen_values.send_modify(|seen| seen.note(text(&sent["cookie"]["value"])));
                }
            }
            _ => {}
        }
    }
}
