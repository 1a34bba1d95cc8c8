//! A browsing session: commands in, reports out.
//!
//! `commands` carries each one out, `arrival` follows it to a page that can be shown, and `look`
//! reads that page. This module makes sure that there is an answer whatever the page does.

mod activity;
mod aftermath;
mod arrival;
mod commands;
mod consent;
mod gesture;
mod handle;
mod journal;
mod keyboard;
mod look;
mod screenshot;
mod tabs;
mod tree;

use std::sync::Arc;
use std::time::Duration;

use abg_protocol::browse::{Action, Command, DialogKind, Refusal, Report, Shown};
use abg_protocol::{Answer, Failure, OriginStorage, Outcome, Reason, Session};
use serde_json::json;
use tokio::time::{Instant, sleep, sleep_until};

pub use self::consent::find_wall_refusal;
use self::journal::Journal;
use self::tabs::{Tabs, whereabouts};
use self::tree::Refs;
use crate::browser::Browser;
use crate::cdp::CdpError;
use crate::tab::Tab;

/// Kept back from the deadline, for the report and the cookies.
const WRAP_UP: Duration = Duration::from_millis(400);
/// A script that holds the page for this many seconds is stopped.
const HANG_SECONDS: u32 = 5;

/// Why a command ended early.
enum Stop {
    Refused(Refusal),
    /// A page did not arrive. It is answered as a failure, so that the gate can say why.
    Failed(Failure),
}

impl From<Refusal> for Stop {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl From<CdpError> for Stop {
    fn from(error: CdpError) -> Self {
        Self::Failed(error.into())
    }
}

pub struct Browsing {
    tabs: Tabs,
    refs: Refs,
    journal: Arc<Journal>,
    /// With a saved login, the origins whose storage is reported along with the cookies.
    login: Option<Vec<OriginStorage>>,
}

/// A session at work on one command.
struct Turn<'a> {
    tabs: &'a mut Tabs,
    refs: &'a mut Refs,
    journal: &'a Journal,
    browser: &'a mut Browser,
    deadline: Instant,
}

impl Browsing {
    pub async fn begin(
        browser: &mut Browser,
        tab: Tab,
        login: Option<Session>,
    ) -> Result<Self, CdpError> {
        if let Some(login) = &login {
            browser.install_session(login, &tab).await?;
        }
        let journal = Arc::new(Journal::default());
        browser.show_tabs_to(journal.clone(), &tab);
        tab.ready().await?;
        let login = login.map(|login| login.origins);
        Ok(Self { tabs: Tabs::new(tab), refs: Refs::default(), journal, login })
    }

    pub fn get_current_tab(&self) -> &Tab {
        &self.tabs.current.tab
    }

    pub async fn obey(
        &mut self,
        browser: &mut Browser,
        command: Command,
        deadline: Instant,
    ) -> Outcome {
        let result = self.supervise(browser, command, deadline - WRAP_UP).await;
        self.journal.end_action();
        let answer = match result {
            Ok(shown) => self.report(Ok(shown)).await,
            Err(Stop::Refused(Refusal::Crashed)) => self.report_crash(browser, deadline).await,
            Err(Stop::Refused(refusal)) => self.report(Err(refusal)).await,
            Err(Stop::Failed(failure)) => failure.into(),
        };
        let session = match &self.login {
            Some(origins) => browser.session(origins, deadline).await,
            None => None,
        };
        Outcome { answer, session }
    }

    /// Runs a command until it is done, a dialog opens, a script hangs or the time is up.
    async fn supervise(
        &mut self,
        browser: &mut Browser,
        command: Command,
        deadline: Instant,
    ) -> Result<Shown, Stop> {
        let journal = &*self.journal;
        match &command {
            Command::Close => return Ok(Shown::default()),
            Command::Act(Action::AnswerDialog { accept, text }) => {
                journal.begin_action();
                if !journal.answer_dialog(*accept, text.clone()) {
                    return Err(Refusal::NoDialog.into());
                }
            }
            Command::Open { .. } => drop(journal.answer_dialog(false, None)),
            _ if journal.read().dialog.is_some() => return Err(Refusal::DialogOpen.into()),
            _ => {}
        }

        let tab = self.tabs.current.tab.clone();
        let mut turn =
            Turn { tabs: &mut self.tabs, refs: &mut self.refs, journal, browser, deadline };
        let result = tokio::select! {
            result = turn.run(command) => result,
            () = journal.until(|entries| entries.dialog.is_some()) => Ok(Shown::default()),
            () = hangs(&tab) => {
                tab.cdp().tell("Runtime.terminateExecution", json!({}));
                Err(Refusal::Hung.into())
            }
            () = sleep_until(deadline) => {
                // Until a navigation ends, its tab answers nothing.
                turn.tab().cdp().tell("Page.stopLoading", json!({}));
                Err(Refusal::OutOfTime.into())
            }
        };
        result.map_err(|stop| if has_crashed(&turn.tab()) { Refusal::Crashed.into() } else { stop })
    }

    /// Returns a failure if the current tab was killed, and [`Refusal::Crashed`] otherwise.
    async fn report_crash(&mut self, browser: &mut Browser, deadline: Instant) -> Answer {
        let crash = Failure::new(Reason::ProviderCrashed, "the tab has ended");
        let tab = Some(self.get_current_tab());
        let failure = browser.chromium.classify_failure(tab, crash, deadline - WRAP_UP).await;
        if failure.reason == Reason::ProviderCrashed {
            return self.report(Err(Refusal::Crashed)).await;
        }
        let detail =
            format!("The tab has ended: {}. browse_url gives a new one.", failure.evidence);
        failure.with_detail(detail).into()
    }

    async fn report(&mut self, result: Result<Shown, Refusal>) -> Answer {
        let window = &mut self.tabs.current;
        let (url, title) = whereabouts(&window.tab).await;
        let dialog = self.journal.read().dialog.as_ref().map(|dialog| dialog.shown.clone());
        // The browser already names the URL that the page has yet to agree to leave for.
        if dialog.as_ref().is_none_or(|dialog| dialog.kind != DialogKind::BeforeUnload) {
            window.url = url;
        }
        Answer::Browsed(Box::new(Report {
            url: window.url.clone(),
            title,
            status: window.tab.state().navigation.shown.last().map(|head| head.status),
            login_wall: window.login_wall,
            next_ref: self.refs.next(),
            happenings: self.journal.take_happenings(),
            dialog,
            result,
        }))
    }
}

impl Turn<'_> {
    fn tab(&self) -> Tab {
        self.tabs.current.tab.clone()
    }
}

fn has_crashed(tab: &Tab) -> bool {
    tab.state().has_crashed()
}

/// Ends when a script has held the tab's main thread for too long. The question for metrics
/// interrupts a script but not Chromium's own work, so a huge page is not taken for a hanging one.
async fn hangs(tab: &Tab) {
    const SECOND: Duration = Duration::from_secs(1);
    loop {
        sleep(SECOND / 2).await;
        let interruptions = async {
            let mut seconds = 0;
            while seconds < HANG_SECONDS {
                let _ = tab.cdp().run("Performance.getMetrics", json!({})).await;
                sleep(SECOND).await;
                // A tab that waits for a slow server answers nothing either.
                seconds = if tab.state().navigation.under_way { 0 } else { seconds + 1 };
            }
        };
        tokio::select! {
            _ = tab.ready() => {}
            () = interruptions => return,
        }
    }
}
