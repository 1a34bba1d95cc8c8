//! Scripts that keep a page from being read: by never ending, or by never arriving.

use std::time::Duration;

use serde_json::json;
use tokio::time::{Instant, sleep_until};

use super::decision::{Observation, is_blocked};
use crate::tab::Tab;

/// A script that holds the main thread for this long is stopped, so that the page can be read.
const HANG: Duration = Duration::from_secs(10);
/// If the page then hangs again for this long, its scripts are switched off.
const RELAPSE: Duration = Duration::from_secs(2);
/// A script is stopped sooner if only this much time is left.
const LAST_CHANCE: Duration = Duration::from_millis(800);

#[derive(Default)]
pub struct Stalls {
    hangs: u32,
    /// The page was loaded again without scripts that did not arrive.
    pub left_out_scripts: bool,
    /// A script was terminated, so the content that it was building may be missing.
    pub terminated_script: bool,
}

impl Stalls {
    /// Runs beside a look, and frees it. Ends only if that look can no longer end by itself.
    pub async fn stop_hanging_script(&mut self, tab: &Tab, stop: Instant) {
        loop {
            let now = Instant::now();
            let limit = now + if self.hangs == 1 { RELAPSE } else { HANG };
            let due = (stop - LAST_CHANCE).clamp(now + LAST_CHANCE / 2, limit);
            sleep_until(due).await;
            self.hangs += u32::from(due == limit);
            let is_relapse = due == limit && self.hangs == 2 && !tab.is_in_session();
            if is_relapse {
                tab.cdp().tell("Emulation.setScriptExecutionDisabled", json!({"value": true}));
            }
            self.terminated_script = true;
            tab.cdp().tell("Runtime.terminateExecution", json!({}));
            if is_relapse {
                return;
            }
        }
    }

    /// Loads the page again, once, without what its parser waits for in vain. True if it did. CDP
    /// has no way to stop one request, and stopping all ends the parsing too.
    pub fn leave_out_silent_scripts(&mut self, tab: &Tab, seen: &Observation) -> bool {
        let is_stuck = is_blocked(seen) && !tab.state().navigation.parsed;
        if !is_stuck || self.left_out_scripts || tab.is_in_session() {
            return false;
        }
        let urls = tab.state().traffic.unanswered_code();
        self.left_out_scripts = !urls.is_empty();
        if self.left_out_scripts {
            tab.cdp().tell("Network.setBlockedURLs", json!({"urls": urls}));
            tab.reload_buffered();
        }
        self.left_out_scripts
    }
}
