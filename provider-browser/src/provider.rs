//! Orders in, outcomes out.

use std::marker::PhantomData;
use std::process::ExitCode;
use std::time::Duration;

use abg_protocol::browse::Command;
use abg_protocol::{
    Answer, Environment, Failure, Fetch, Order, Outcome, Provider, Reason, Session, Task, is_web,
};
use serde_json::json;
use tokio::time::Instant;

use crate::Edition;
use crate::browse::Browsing;
use crate::browser::Browser;
use crate::capture::capture;
use crate::cdp::CdpError;
use crate::settle::read_when_settled;
use crate::tab::{Interception, Tab};

/// Kept back for collecting a session that was given: a value that the site rotated would otherwise
/// be lost, and go unmasked, whenever a page takes all its time.
const SESSION_TIME: Duration = Duration::from_secs(1);

pub struct BrowserProvider<E> {
    browser: Browser,
    /// Opened ahead of the first order.
    fresh_tab: Option<Tab>,
    /// Closed only at the next order, since most providers end instead.
    used_tab: Option<Tab>,
    browsing: Option<Browsing>,
    edition: PhantomData<E>,
}

impl<E: Edition> Provider for BrowserProvider<E> {
    async fn start(environment: Environment) -> Result<Self, Failure> {
        let mut browser = Browser::launch::<E>(&environment).await?;
        let open_first_tab = async {
            let tab = browser.open_tab().await?;
            if environment.pooled {
                rehearse(&tab).await?;
            }
            Ok(tab)
        };
        let tab = open_first_tab.await;
        let tab = browser.chromium.classify_setup_error(tab).await?;
        Ok(Self {
            browser,
            fresh_tab: Some(tab),
            used_tab: None,
            browsing: None,
            edition: PhantomData,
        })
    }

    async fn work(&mut self, order: Order) -> Outcome {
        let deadline = Instant::now() + order.job.time_left();
        // A browsing session gets its login with its first order only.
        if self.browsing.is_none() {
            self.browser.set_login(order.get_login(), self.fresh_tab.as_ref());
        }
        let outcome = match order.job.task {
            Task::Fetch(fetch) => {
                self.fetch(&fetch, &order.session.unwrap_or_default(), deadline).await
            }
            Task::Browse(command) => self.browse(command, order.session, deadline).await,
            Task::Read { .. }
            | Task::Feed { .. }
            | Task::Wayback { .. }
            | Task::Robots { .. }
            | Task::Sitemap { .. }
            | Task::Misbehave(_) => {
                Err(Failure::new(Reason::Unsupported, "this task is not for a browser"))
            }
        };
        let mut outcome = outcome.unwrap_or_else(Outcome::from);
        if let Answer::Failure(failure) = outcome.answer {
            let chromium = &mut self.browser.chromium;
            let tab =
                self.browsing.as_ref().map(Browsing::get_current_tab).or(self.used_tab.as_ref());
            outcome.answer = chromium.classify_failure(tab, failure, deadline).await.into();
        }
        outcome
    }

    /// Returns Chromium's exit code, so that the orchestrator can distinguish a kill from a crash.
    async fn wait_until_unusable(&mut self) -> ExitCode {
        match &self.fresh_tab {
            Some(tab) => tab.until(|state| state.has_crashed()).await,
            None => self.browser.end().await,
        }
        eprintln!("Chromium or its renderer has exited");
        let tab = self.browsing.as_ref().map(Browsing::get_current_tab).or(self.fresh_tab.as_ref());
        let exit_code = self.browser.chromium.wait_for_exit(tab).await;
        exit_code.and_then(|it| u8::try_from(it).ok()).map_or(ExitCode::FAILURE, ExitCode::from)
    }
}

impl<E: Edition> BrowserProvider<E> {
    async fn fetch(
        &mut self,
        fetch: &Fetch,
        session: &Session,
        deadline: Instant,
    ) -> Result<Outcome, Failure> {
        if !is_web(&fetch.url) {
            return Err(Failure::new(Reason::Unsupported, "only http and https can be opened"));
        }
        let tab = self.next_tab().await?;
        self.browser.install_session(session, &tab).await?;
        tab.intercept(if E::DISCREET {
            Interception::Files
        } else {
            Interception::FilesAndDecoration
        });
        self.browser.authorize_navigation(&fetch.url).await?;
        tab.navigate(&fetch.url);
        let is_known = !session.cookies.is_empty() || !session.origins.is_empty();
        let time_left = deadline.saturating_duration_since(Instant::now());
        let reserve = if is_known { SESSION_TIME.min(time_left / 8) } else { Duration::ZERO };
        let answer = read_when_settled(&tab, fetch, deadline - reserve).await.into();
        Ok(Outcome { answer, session: self.browser.session(&session.origins, deadline).await })
    }

    async fn browse(
        &mut self,
        command: Command,
        login: Option<Session>,
        deadline: Instant,
    ) -> Result<Outcome, Failure> {
        let browsing = match self.browsing.take() {
            Some(browsing) => browsing,
            None => {
                let tab = self.next_tab().await?;
                Browsing::begin(&mut self.browser, tab, login).await?
            }
        };
        Ok(self.browsing.insert(browsing).obey(&mut self.browser, command, deadline).await)
    }

    /// Each order gets a tab of its own, so that a page which hangs takes no later one with it.
    async fn next_tab(&mut self) -> Result<Tab, Failure> {
        self.used_tab.take().iter().chain(&self.browser.take_popups()).for_each(Tab::close);
        let tab = match self.fresh_tab.take() {
            Some(tab) => tab,
            None => self.browser.open_tab().await?,
        };
        Ok(self.used_tab.insert(tab).clone())
    }
}

/// Has the blank tab's renderer, which the first page inherits, load its fonts and run its code once.
async fn rehearse(tab: &Tab) -> Result<(), CdpError> {
    let html = "<!doctype html><h1>a</h1><p>b<p style=font-family:sans-serif>c<pre>d</pre>";
    tab.cdp().run("Page.setDocumentContent", json!({"frameId": tab.id(), "html": html})).await?;
    tab.pulse().await?;
    capture(tab).await.map(drop)
}
