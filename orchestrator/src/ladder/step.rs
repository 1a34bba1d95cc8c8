//! One rung: its turn in the queue, its job, and the attempt that records it.

use std::time::{Duration, Instant};

use abg_protocol::{Challenge, Document, ErrorType, Failure, Fetch, Page, Reason, Session, Task};
use url::Url;

use super::answer::page_or_failure;
use super::plan;
use super::policy::{self, Rung};
use super::turns::Usher;
use crate::deadline::Deadline;
use crate::gate::Access;
use crate::gateway::Gateway;
use crate::logins::Held;
use crate::request::FetchRequest;
use crate::result::{Attempt, NextStep, Source, millis};
use crate::sandbox::Step;

/// What stays the same for all steps of one request.
pub struct Steps<'a> {
    pub gateway: &'a Gateway,
    pub request: &'a FetchRequest,
    pub logins: &'a Held,
    pub access: Access,
    pub deadline: Deadline,
    pub usher: Option<&'a dyn Usher>,
}

pub struct Taken {
    pub result: Result<Page, Failure>,
    /// `None` if the budget ran out in the queue, so that nothing was attempted.
    pub attempt: Option<Attempt>,
    /// The cookies that the step ended with, unless they are a login's.
    pub session: Option<Session>,
}

impl Taken {
    fn never_begun() -> Self {
        let failure = Failure::new(Reason::TimedOut, "budget_ms expired while waiting for a slot");
        Self { result: Err(failure), attempt: None, session: None }
    }

    /// What the site itself answered, as opposed to a check in front of it. A sign-in form may be
    /// served with 403, or have a CAPTCHA.
    pub fn document(&self) -> Option<&Document> {
        match &self.result {
            Ok(page) => Some(&page.document),
            Err(failure) => match failure.reason.challenge() {
                Challenge::None | Challenge::AccessDenied | Challenge::Captcha => {
                    failure.document.as_deref()
                }
                Challenge::Suspected
                | Challenge::JavascriptRequired
                | Challenge::Interactive
                | Challenge::RateLimited
                | Challenge::IpBlocked => None,
            },
        }
    }
}

impl Steps<'_> {
    pub async fn take(
        &mut self,
        rung: Rung,
        ladder: &[Rung],
        clearance: Option<&Session>,
    ) -> Taken {
        let (provider, login) = (rung.provider(), !self.logins.is_empty());
        let _turn = match self.usher {
            Some(usher) => {
                let left = self.deadline.time_left();
                usher.admit(rung, login).await;
                self.deadline = Deadline::after(left);
                None
            }
            None => match self.deadline.within(self.gateway.turns.wait(provider)).await {
                Some(turn) => Some(turn),
                None => return Taken::never_begun(),
            },
        };

        let started = Instant::now();
        let clearance = clearance.filter(|_| !rung.is_third_party()).cloned();
        let session_reused = clearance.is_some();
        let session = self.logins.hand_out().or(clearance);
        let (task, access) = self.job(rung, ladder);
        let deadline = self.deadline.at_most(policy::step_time(rung, self.deadline.time_left()));
        let step = Step { provider, task, session, login, access, deadline };
        let report = match self.usher {
            Some(usher) => usher.run(step).await,
            None => self.gateway.sandbox.run(step).await,
        };
        self.logins.absorb(report.outcome.session.as_ref()).await;

        let result =
            page_or_failure(report.outcome.answer, self.request.reading.format).map(|page| Page {
                age_hours: page.age_hours.filter(|_| rung.is_copy()),
                doubtful: !rung.is_browser()
                    && (page.doubtful
                        || self.logins.needs_scripts(&self.request.url, &page.document)),
                ..page
            });
        let attempt = Attempt {
            egress_profile: self.egress_profile(rung).to_owned(),
            elapsed_ms: millis(started.elapsed()),
            runtime: Some(report.runtime.to_owned()),
            warm: report.warm,
            session_reused,
            ..attempt(rung.source(), result.as_ref())
        };
        Taken { result, attempt: Some(attempt), session: report.outcome.session.filter(|_| !login) }
    }

    fn job(&self, rung: Rung, ladder: &[Rung]) -> (Task, Access) {
        let settings = &self.gateway.settings;
        let (url, reading) = (self.request.url.clone(), self.request.reading.clone());
        let max_age_hours = self.request.max_age_hours.unwrap_or_default();
        let copy_from = |source: &Url| (source.clone(), Access::to(source));
        let access = match (rung, plan::feed(settings, &url)) {
            (Rung::Rss, Some(feed)) => {
                let (feed, access) = copy_from(feed);
                return (Task::Feed { feed, url, reading, max_age_hours }, access);
            }
            (Rung::Wayback, _) => {
                let (api, access) = copy_from(&settings.wayback_api);
                return (Task::Wayback { api, url, reading, max_age_hours }, access);
            }
            (Rung::Egress(index), _) => {
                self.access.clone().through(settings.egress_profiles[index].proxy.clone())
            }
            (Rung::Http | Rung::Rss | Rung::Browser | Rung::Stealth, _) => self.access.clone(),
        };
        let challenge_wait_ms =
            policy::challenge_time(rung, ladder, self.deadline.time_left()).map(millis);
        (Task::Fetch(Fetch { url, reading, challenge_wait_ms, robots_rules: None }), access)
    }

    fn egress_profile(&self, rung: Rung) -> &str {
        let settings = &self.gateway.settings;
        match (rung, &settings.upstream_proxy) {
            (Rung::Egress(index), _) => &settings.egress_profiles[index].name,
            (_, Some(_)) => "proxy",
            (_, None) => "direct",
        }
    }
}

/// A step beside the ladder, such as reading robots.txt, with the time that `http` would get.
pub fn http_step(task: Task, access: Access, budget: Duration) -> Step {
    let deadline = Deadline::after(policy::step_time(Rung::Http, budget));
    Step { provider: Rung::Http.provider(), task, session: None, login: false, access, deadline }
}

/// The attempt that ended in `result`, less the facts about the container that made it.
pub fn attempt(provider: Source, result: Result<&Page, &Failure>) -> Attempt {
    let (reason, document, evidence) = match result {
        Ok(page) => (None, Some(&page.document), &page.evidence),
        Err(failure) => (Some(failure.reason), failure.document.as_deref(), &failure.evidence),
    };
    Attempt {
        provider,
        egress_profile: "direct".to_owned(),
        success: result.is_ok(),
        error_type: reason.map_or(ErrorType::None, Reason::error_type),
        challenge: reason.map_or(Challenge::None, Reason::challenge),
        status: document.and_then(|document| document.status),
        elapsed_ms: 0,
        age_hours: result.ok().and_then(|page| page.age_hours),
        next_step: result.is_ok().then_some(NextStep::Stop),
        runtime: None,
        warm: false,
        session_reused: false,
        evidence: evidence.clone(),
    }
}
