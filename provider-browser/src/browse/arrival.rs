//! From an action to a page that is ready to be shown.

use std::time::Duration;

use abg_page::Body;
use abg_protocol::browse::{Happening, Refusal, WaitUntil};
use abg_protocol::{ErrorType, Fetch, Reading};
use serde_json::json;
use tokio::time::{Instant, timeout, timeout_at};
use url::Url;

use super::aftermath::{self, Aftermath};
use super::tree::Exposed;
use super::{Stop, Turn};
use crate::cdp::CdpError;
use crate::settle::{parse, read_when_settled};
use crate::tab::{Ending, Pulse, TabState};

/// As in a fetch.
const CHALLENGE_WAIT: Duration = Duration::from_secs(15);
/// The share of the time left that a wait may take. The rest is for reading the page.
const WAITING_SHARE: f64 = 0.7;
/// For `load` or an idle network, which some pages never reach.
const MILESTONE_WAIT: Duration = Duration::from_secs(10);
/// How long no request may start or end for the network to count as idle.
const IDLE: Duration = Duration::from_millis(500);
/// How long after a page has asked for a navigation its request may take to show.
const NAVIGATION_LAG: Duration = Duration::from_millis(300);

impl Turn<'_> {
    /// Returns whether the page could yet change by itself.
    pub(super) async fn follow(&mut self, usual: Pulse) -> Result<bool, Stop> {
        let acted = Instant::now();
        loop {
            if self.catch_up().await? {
                return Ok(false);
            }
            let (tab, limit) = (self.tab(), self.limit(Duration::MAX));
            let waited = tokio::select! {
                waited = timeout_at(limit, aftermath::wait(&tab, self.journal, usual, acted)) => waited,
                () = tab.until(is_leaving) => continue,
            };
            // A form is sent a moment after the click, and the wait fails if its document goes.
            let scheduled = tab.state().navigation.scheduled;
            let is_due = |due: Instant| {
                due.elapsed() < NAVIGATION_LAG && due < Instant::now() + NAVIGATION_LAG
            };
            let may_leave = scheduled.is_some_and(is_due) || matches!(waited, Ok(Err(_)));
            let leaves = may_leave && timeout(NAVIGATION_LAG, tab.until(is_leaving)).await.is_ok();
            if leaves || self.has_new_document() {
                continue;
            }
            let timed_out = Ok(Aftermath { is_busy: true, may_change: false });
            let Aftermath { is_busy, may_change } = waited.unwrap_or(timed_out)?;
            if is_busy {
                self.journal.note(Happening::StillBusy);
            }
            return Ok(may_change);
        }
    }

    /// Follows the current tab to its latest document; true if that is a new one.
    pub(super) async fn catch_up(&mut self) -> Result<bool, Stop> {
        self.tab().until(|state| !state.navigation.under_way).await;
        if self.journal.of(&self.tab(), |own| own.is_closed) {
            self.update_tabs().await?;
        }
        self.stay_on_the_web().await?;
        let tab = self.tab();
        let (ending, url) = {
            let navigation = &tab.state().navigation;
            (navigation.ending.clone(), navigation.shown.last().map(|head| head.url.clone()))
        };
        let is_new = self.has_new_document();
        if is_new {
            self.refs.forget(self.tabs.current.number);
            let window = &mut self.tabs.current;
            (window.items, window.awaits_banner, window.login_wall) = (Vec::new(), true, false);
            (window.exposed, window.has_acted) = (Exposed::default(), false);
        }
        match ending {
            Some(Ending::Failed(failure)) => {
                // It answers once the error page is in place, which must not hit the next command.
                tab.ready().await?;
                return Err(Stop::Failed(failure));
            }
            // An error status without a body.
            Some(Ending::File(head, _)) => {
                parse(&head, Body::Bytes(&[]))
                    .verdict(&Reading::default())
                    .map_err(Stop::Failed)?;
            }
            Some(Ending::Crashed(_)) => return Err(Refusal::Crashed.into()),
            None => self.require_page()?,
        }
        if let Some(url) = url.filter(|_| is_new) {
            self.settle(url).await?;
            self.journal.note(Happening::Navigated);
        }
        self.tabs.current.document = self.journal.of(&tab, |own| own.documents);
        Ok(is_new)
    }

    /// Waits for a new document as a fetch would. Whatever it shows then is for the agent to see,
    /// unless it is a wall: no ref is ever given to a CAPTCHA's checkbox.
    async fn settle(&mut self, url: Url) -> Result<(), Stop> {
        let challenge_wait_ms = Some(CHALLENGE_WAIT.as_millis() as u64);
        let fetch =
            Fetch { url, reading: Reading::default(), challenge_wait_ms, robots_rules: None };
        let read = read_when_settled(&self.tab(), &fetch, self.limit(Duration::MAX)).await;
        let document = match read {
            Ok(page) => {
                if page.partial_reason.is_some() {
                    self.journal.note(Happening::StillBusy);
                }
                Some(page.document)
            }
            Err(failure) => match failure.reason.error_type() {
                ErrorType::ContentMissing
                | ErrorType::Http403
                | ErrorType::Http429
                | ErrorType::Http5xx => failure.document.map(|document| *document),
                ErrorType::ContentMismatch if self.tab().state().navigation.ending.is_none() => {
                    failure.document.map(|document| *document)
                }
                _ if self.journal.of(&self.tab(), |own| own.is_closed) => {
                    return Ok(self.update_tabs().await?);
                }
                _ => return Err(Stop::Failed(failure)),
            },
        };
        self.tabs.current.login_wall = document.is_some_and(|document| document.login_wall);
        Ok(())
    }

    pub(super) fn require_page(&self) -> Result<(), Refusal> {
        if self.journal.of(&self.tab(), |own| own.has_failed) {
            Err(Refusal::NoPage)
        } else {
            Ok(())
        }
    }

    /// A script can still lead its tab to a `blob:` URL. Nothing is read there.
    pub(super) async fn stay_on_the_web(&mut self) -> Result<(), Stop> {
        let tab = self.tab();
        if let Some(scheme) = self.journal.of(&tab, |own| own.off_the_web.clone()) {
            self.journal.note(Happening::NotWeb { scheme });
            // The browser enters a document into the history a moment after its renderer reports it.
            tab.pulse().await?;
            if self.go_back().await.is_err() {
                tab.cdp().run("Page.navigate", json!({"url": "about:blank"})).await?;
            }
            tab.until(|state| !state.navigation.under_way).await;
            tab.start_afresh();
        }
        Ok(())
    }

    pub(super) async fn wait_until(&self, milestone: WaitUntil) {
        let (tab, journal) = (self.tab(), self.journal);
        let reached = async {
            if milestone != WaitUntil::DomContentLoaded {
                tab.until(|state| state.navigation.loaded).await;
            }
            let mut is_reached = milestone != WaitUntil::NetworkIdle;
            while !is_reached {
                journal.until_tab(&tab, |own| own.is_idle()).await;
                is_reached =
                    timeout(IDLE, journal.until_tab(&tab, |own| !own.is_idle())).await.is_err();
            }
        };
        if timeout_at(self.limit(MILESTONE_WAIT), reached).await.is_err() {
            journal.note(Happening::StillBusy);
        }
    }

    pub(super) async fn update_tabs(&mut self) -> Result<(), CdpError> {
        let closed = self.tabs.update(self.browser, self.journal).await?;
        closed.into_iter().for_each(|number| self.refs.forget(number));
        Ok(())
    }

    pub(super) fn has_new_document(&self) -> bool {
        let window = &self.tabs.current;
        self.journal.of(&window.tab, |own| own.documents) != window.document
    }

    /// When a wait of at most `time` must end.
    pub(super) fn limit(&self, time: Duration) -> Instant {
        let now = Instant::now();
        now + time.min((self.deadline - now).mul_f64(WAITING_SHARE))
    }
}

fn is_leaving(TabState { navigation, .. }: &TabState) -> bool {
    navigation.under_way || navigation.ending.is_some()
}
