//! Pauses a tab's scripts and animations, so that its layout cannot change during a screenshot.

use serde_json::json;

use crate::cdp::{Cdp, CdpError};
use crate::tab::Tab;

/// Resumes the tab when dropped, which includes a cancelled or timed-out command. Timers and events
/// are delayed, not lost.
pub struct PauseGuard {
    /// The tab's session, and that of each frame in another process.
    targets: Vec<Cdp>,
    main_target: Cdp,
    hides_scrollbars: bool,
}

impl PauseGuard {
    /// Chromium hides the scrollbars while it captures beyond the viewport, which changes the
    /// layout. `hides_scrollbars` applies that layout from the start.
    pub async fn pause(tab: &Tab, hides_scrollbars: bool) -> Result<Self, CdpError> {
        let frames = tab.state().frames.clone().into_values();
        let remote_targets = frames.filter(|it| it.embedder.is_some()).map(|frame| frame.cdp);
        let main_target = tab.cdp().clone();
        let targets = remote_targets.chain([main_target.clone()]).collect();
        let guard = Self { targets, main_target, hides_scrollbars };
        if hides_scrollbars {
            tab.cdp().run("Emulation.setScrollbarsHidden", json!({"hidden": true})).await?;
        }
        for target in &guard.targets {
            target.tell("Animation.setPlaybackRate", json!({"playbackRate": 0}));
            target.tell("Debugger.enable", json!({}));
            // `Debugger.pause` bypasses the command queue and can arrive before `Debugger.enable`.
            // This statement is queued, and later commands run inside its pause.
            target.tell("Runtime.evaluate", json!({"expression": "debugger"}));
        }
        Ok(guard)
    }
}

impl Drop for PauseGuard {
    fn drop(&mut self) {
        if self.hides_scrollbars {
            self.main_target.tell("Emulation.setScrollbarsHidden", json!({"hidden": false}));
        }
        for target in &self.targets {
            target.tell("Animation.setPlaybackRate", json!({"playbackRate": 1}));
            target.tell("Debugger.disable", json!({}));
        }
    }
}
