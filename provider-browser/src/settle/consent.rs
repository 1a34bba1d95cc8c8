//! Decides when a fetch refuses a consent wall. It never accepts one.

use std::time::Duration;

use tokio::time::Instant;

use super::decision::{Decision, Looks, Observation};
use super::observer::Observer;
use crate::browse::find_wall_refusal;
use crate::tab::Tab;

/// Covers a second dialog, and a first click that came before the button's event handler.
const MAX_CLICK_COUNT: u32 = 3;
/// Each search reads the accessibility tree, so it is not repeated on every observation.
const SEARCH_INTERVAL: Duration = Duration::from_millis(250);

#[derive(Default)]
pub struct ConsentHandler {
    click_count: u32,
    last_search: Option<Instant>,
}

impl ConsentHandler {
    /// Clicks the refusal if `observation` shows a consent wall that is ready for it. Returns whether
    /// it clicked. A browsing session handles its own banners, and reports them to the agent.
    pub async fn try_refuse(
        &mut self,
        tab: &Tab,
        observer: &mut Observer<'_>,
        observation: &Observation,
        decision: Decision,
    ) -> bool {
        let Observation { now, looks, pending, .. } = *observation;
        let is_first_search_due = self.click_count == 0
            && !pending.request
            && !pending.document
            && self.last_search.is_none_or(|time| now >= time + SEARCH_INTERVAL);
        if !matches!(looks, Looks::ConsentWall | Looks::ConsentRefused)
            || tab.is_in_session()
            || self.click_count == MAX_CLICK_COUNT
            || (decision == Decision::Wait && !is_first_search_due)
        {
            return false;
        }
        self.last_search = Some(now);
        let Some(button) = find_wall_refusal(tab).await else { return false };
        button.click(tab).await;
        self.click_count += 1;
        observer.record_consent_refusal();
        true
    }
}
