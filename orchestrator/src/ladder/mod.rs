//! The ladder: try the cheapest way first, and climb only when the failure calls for it.

mod answer;
#[cfg(test)]
mod fuzz;
mod plan;
mod policy;
mod step;
mod turns;
mod verification;

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use abg_protocol::{Challenge, Document, ErrorType, Failure, Page, PartialReason, Reason, Session};

pub use self::answer::failure_in;
use self::policy::{Move, Remedy};
pub use self::policy::{Rung, last_word};
use self::step::Steps;
pub use self::step::http_step;
pub use self::turns::{Turns, Usher};
use self::verification::{Verification, create_unverified_failure, evaluate_verification};
use crate::deadline::Deadline;
use crate::gateway::Gateway;
use crate::logins::Held;
use crate::request::{FetchRequest, MAX_BUDGET_MS};
use crate::result::{Attempt, FetchResult, NextStep, Source, millis};

/// Enough for a slow site to be tried on every rung.
const AMPLE_BUDGET: Duration = Duration::from_secs(90);

/// Told of each step as it begins.
pub type Progress<'a> = &'a (dyn Fn(Source) + Sync);

pub async fn fetch(
    gateway: &Gateway,
    request: &FetchRequest,
    progress: Progress<'_>,
    usher: Option<&dyn Usher>,
) -> FetchResult {
    let (started, deadline) = (Instant::now(), Deadline::after(request.budget));
    let chosen = gateway.logins.choose(&request.profile, &request.url, request.tool);
    let mut result = match deadline.within(chosen).await {
        Some(Ok(logins)) => fetch_with(gateway, request, &logins, deadline, progress, usher).await,
        Some(Err(refusal)) => {
            let step = last_word(&refusal);
            FetchResult::failed(request, refusal, step)
        }
        None => {
            out_of_time(request, Failure::new(Reason::TimedOut, "the store of logins was busy"))
        }
    };
    result.elapsed_ms = millis(started.elapsed());
    result
}

/// What a login sees is its owner's alone, so with one the ladder shares nothing and asks no third
/// party: no cache, clearance, feed, archive or egress proxy.
pub async fn fetch_with(
    gateway: &Gateway,
    request: &FetchRequest,
    logins: &Held,
    deadline: Deadline,
    progress: Progress<'_>,
    usher: Option<&dyn Usher>,
) -> FetchResult {
    let access = logins.access(&request.url);
    let mut climb =
        Climb::new(Steps { gateway, request, logins, access, deadline, usher }, progress);
    let mut result = match logins.is_empty().then(|| gateway.cache.get(request)).flatten() {
        Some(page) => {
            climb.attempts.push(step::attempt(Source::Cache, Ok(&page)));
            climb.document = Some(page.document.clone());
            FetchResult::delivered(request, Source::Cache, page)
        }
        None => climb.run().await,
    };
    let login_notes = logins.notes(&request.url, climb.document.as_ref()).await;
    if login_notes.session_expired_suspected
        && let Some(document) = climb.document.take().filter(|it| is_sign_in_page(&result, it))
    {
        result = climb.reject_sign_in_page(document);
    }
    result.attempts = climb.attempts;
    result.texts().for_each(|text| logins.mask(text));
    result.login = login_notes;
    result
}

/// Whether `document`, which asks for a sign-in, is a page and not only a status or a redirect.
fn is_sign_in_page(result: &FetchResult, document: &Document) -> bool {
    let is_verified = result.reason != Some(Reason::UnverifiedShell);
    result.ok
        || is_verified && (document.login_wall || result.error_type == ErrorType::ContentMissing)
}

/// One request on its way up.
struct Climb<'a> {
    steps: Steps<'a>,
    rungs: Vec<Rung>,
    clearance: Option<Session>,
    attempts: Vec<Attempt>,
    /// False if the budget expired while the last step waited for a slot, so it has no attempt.
    has_started_step: bool,
    progress: Progress<'a>,
    /// The last failure that was the site's doing.
    verdict: Option<(Failure, Remedy)>,
    /// The last document that was not a challenge.
    document: Option<Document>,
}

impl<'a> Climb<'a> {
    fn new(steps: Steps<'a>, progress: Progress<'a>) -> Self {
        let Steps { gateway, request, logins, .. } = steps;
        let clearance = logins.is_empty().then(|| gateway.clearances.get(&request.url)).flatten();
        let worked = gateway.hosts.recall(&request.url);
        let mut rungs = plan::rungs(request, &gateway.settings, worked, clearance.is_some());
        rungs.retain(|rung| logins.is_empty() || !rung.is_third_party());
        Self {
            steps,
            rungs,
            clearance,
            attempts: Vec::new(),
            has_started_step: false,
            progress,
            verdict: None,
            document: None,
        }
    }

    async fn run(&mut self) -> FetchResult {
        let mut rung = self.rungs[0];
        loop {
            let mut result = self.take(rung).await;
            if let Ok(page) = &mut result
                && page.doubtful
                && let Some(browser) = self.find_verifying_browser(rung)
            {
                self.note(Some(NextStep::Browser));
                let browser_result = self.take(browser).await;
                let request = self.steps.request;
                let format = request.reading.format;
                match evaluate_verification(page, browser_result.as_ref(), format) {
                    verification @ (Verification::Confirmed | Verification::Inconclusive) => {
                        page.doubtful = verification == Verification::Inconclusive;
                        self.note(Some(NextStep::Stop));
                    }
                    Verification::Interrupted => {
                        self.reject_attempts(ErrorType::ContentMissing);
                        self.note(Some(NextStep::RetryLater));
                        let cause = browser_result.err().unwrap_or_else(Failure::too_late);
                        let failure = create_unverified_failure(page, &cause);
                        return FetchResult::failed(request, failure, NextStep::RetryLater);
                    }
                    Verification::Superseded => {
                        self.attempts[0].success = false;
                        self.attempts[0].error_type = ErrorType::ContentMissing;
                        (rung, result) = (browser, browser_result);
                    }
                }
            }
            match result {
                Ok(page) => return self.deliver(rung, page),
                Err(failure) => match self.after(rung, failure).await {
                    ControlFlow::Continue(next) => rung = next,
                    ControlFlow::Break(result) => return result,
                },
            }
        }
    }

    async fn take(&mut self, rung: Rung) -> Result<Page, Failure> {
        (self.progress)(rung.source());
        let mut taken = self.steps.take(rung, &self.rungs, self.clearance.as_ref()).await;
        self.has_started_step = taken.attempt.is_some();
        self.attempts.extend(taken.attempt.take());
        self.document = taken.document().cloned().or(self.document.take());
        match &taken.result {
            Ok(page) => self.learn(rung, page, taken.session),
            Err(failure) => self.unlearn(rung, failure),
        }
        taken.result
    }

    /// Returns the browser that can verify a page from `rung`. A copy, or a page that came through
    /// an egress proxy, has none: a browser would not get the same response.
    fn find_verifying_browser(&self, rung: Rung) -> Option<Rung> {
        self.rungs.iter().copied().find(|next| rung == Rung::Http && next.is_browser())
    }

    /// Marks each successful attempt as failed with `error_type`, because its page is not delivered.
    fn reject_attempts(&mut self, error_type: ErrorType) {
        for attempt in self.attempts.iter_mut().filter(|attempt| attempt.success) {
            (attempt.success, attempt.error_type) = (false, error_type);
        }
    }

    /// Returns the result for a site that answered a saved login with the sign-in page `document`.
    fn reject_sign_in_page(&mut self, document: Document) -> FetchResult {
        let failure = Failure::new(Reason::LoginExpired, "").at(document);
        self.reject_attempts(failure.reason.error_type());
        let step = last_word(&failure);
        self.note(Some(step));
        FetchResult::failed(self.steps.request, failure, step)
    }

    /// The rung to try after a failure, or the result if there is none.
    async fn after(&mut self, rung: Rung, failure: Failure) -> ControlFlow<FetchResult, Rung> {
        self.keep_private_urls_private().await;
        let aside = !policy::is_verdict(rung, &failure);
        let (verdict, remedy) = match self.verdict.take().filter(|_| aside) {
            Some(earlier) => earlier,
            None => (failure.clone(), Remedy::of(rung, &failure)),
        };
        let Steps { request, deadline, .. } = self.steps;
        let next = remedy.next(rung, &self.rungs);
        if policy::is_cut_short(rung, &failure, next, deadline.time_left()) {
            self.note(Some(NextStep::RetryLater));
            return ControlFlow::Break(out_of_time(request, verdict));
        }

        self.note(next.next_step());
        match next {
            Move::Try(next) => {
                self.verdict = Some((verdict, remedy));
                ControlFlow::Continue(next)
            }
            Move::End(step) => {
                let outlasted = rung.is_browser() && verdict.reason == Reason::Challenge;
                let mut result = FetchResult::failed(request, verdict, step);
                if outlasted && request.budget < AMPLE_BUDGET {
                    let ample = millis(AMPLE_BUDGET);
                    result.add_detail(&format!("A slow check may clear with budget_ms {ample}."));
                }
                if let Some(why) = request.no_browser.filter(|_| remedy.browser) {
                    result.add_detail(&format!("A browser might get it, but {why}."));
                }
                if aside && rung.is_egress() {
                    result.add_detail(&failure.sentence());
                }
                ControlFlow::Break(result)
            }
        }
    }

    /// Records what followed the last step. If that never started, the attempt before it keeps
    /// showing which step was needed.
    fn note(&mut self, next_step: Option<NextStep>) {
        if let Some(attempt) = self.attempts.last_mut().filter(|_| self.has_started_step) {
            attempt.next_step = next_step;
        }
    }

    async fn keep_private_urls_private(&mut self) {
        let Steps { gateway, access, deadline, .. } = &self.steps;
        if self.rungs.iter().any(|rung| rung.is_third_party())
            && deadline.within(gateway.gate.is_private(access)).await.unwrap_or(true)
        {
            self.rungs.retain(|rung| !rung.is_third_party());
        }
    }

    fn deliver(&self, rung: Rung, mut page: Page) -> FetchResult {
        let Steps { gateway, request, logins, .. } = self.steps;
        if page.doubtful {
            page.partial_reason.get_or_insert(PartialReason::UnverifiedShell);
        }
        if logins.is_empty() {
            gateway.cache.put(request, &page);
        }
        FetchResult::delivered(request, rung.source(), page)
    }

    /// Keeps what a browser's success teaches about the host.
    fn learn(&self, rung: Rung, page: &Page, session: Option<Session>) {
        let Steps { gateway, request, .. } = self.steps;
        if !rung.is_browser() {
            return;
        }
        let was_blocked = self.attempts.iter().any(|attempt| attempt.challenge != Challenge::None);
        if let Some(session) = session.filter(|_| page.passed_challenge || was_blocked) {
            gateway.clearances.earn(&request.url, &page.document.url, session);
        }
        // Only a block applies to a whole host: one page that needs scripts says nothing of others.
        let was_first_step_blocked =
            self.attempts.first().is_some_and(|attempt| attempt.challenge.is_wall());
        if was_first_step_blocked {
            gateway.hosts.remember(&request.url, rung);
        }
    }

    /// Drops what a failure shows to be out of date.
    fn unlearn(&mut self, rung: Rung, failure: &Failure) {
        let Steps { gateway, request, .. } = self.steps;
        if rung.is_browser() && failure.reason != Reason::NotFound {
            gateway.hosts.forget(&request.url);
        }
        let rejected = failure.reason.challenge().is_wall()
            || matches!(failure.reason, Reason::Unauthorized | Reason::RedirectLoop);
        if rejected && !rung.is_third_party() && self.clearance.take().is_some() {
            gateway.clearances.forget(&request.url);
        }
    }
}

fn out_of_time(request: &FetchRequest, verdict: Failure) -> FetchResult {
    let mut result = FetchResult::failed(request, verdict, NextStep::RetryLater);
    let more = if request.budget < AMPLE_BUDGET { millis(AMPLE_BUDGET) } else { MAX_BUDGET_MS };
    result.reason = Some(Reason::BudgetExhausted);
    result.add_detail(&format!(
        "The budget of {} ms ran out; try again with budget_ms {more}.",
        millis(request.budget)
    ));
    result
}
