//! One turn being carried out: each of its steps gets a lane, a container and leave to send.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use abg_protocol::{Answer, Challenge, ErrorType, Failure, Reason, Task};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::sync::{Notify, Semaphore, SemaphorePermit};
use url::Url;

use super::leases::{Leases, SiteLease, site};
use super::pause::whole_seconds;
use super::retry::Setback;
use super::rulebook::Rulebook;
use super::schedule::{End, Schedule, Turn};
use crate::gate::{Destination, Host};
use crate::gateway::Gateway;
use crate::ladder::{Rung, Usher};
use crate::sandbox::{Report, Step};
use crate::sync::Locked;

/// Longer rules are too much to send with every row. They are applied once it has arrived.
const MAX_SENT_RULES_BYTES: usize = 64 << 10;
const PUT_BACK: End = End::PutBack(Duration::ZERO);

/// What all errands of a batch work with.
pub struct Shared {
    pub gateway: Arc<Gateway>,
    pub schedule: Mutex<Schedule>,
    /// An errand has changed the schedule, so that more may start.
    pub changed: Notify,
    pub has_had_container: AtomicBool,
    /// `None` if each step has a container to itself.
    pub leases: Option<Leases>,
    pub rulebook: Rulebook,
    /// Limits the browsers that read a robots.txt, which the schedule does not count.
    pub robots_browser_permits: Semaphore,
}

pub struct Errand<'a> {
    pub shared: &'a Shared,
    pub url: &'a Url,
    state: Mutex<State<'a>>,
    turned_back: Notify,
}

struct State<'a> {
    turn: Turn,
    seat: Option<Seat<'a>>,
    /// One of its steps has met a bot check.
    challenged: bool,
    /// How the turn ends if it is turned back.
    end: End,
}

/// What a step has been given by the time it begins.
struct Seat<'a> {
    /// `None` for a step that is started in the usual way.
    lease: Option<Result<SiteLease, Failure>>,
    /// Where the lease goes afterwards.
    shared_with: Option<&'a Leases>,
    _place: SemaphorePermit<'a>,
}

impl<'a> Errand<'a> {
    pub fn new(shared: &'a Shared, turn: Turn, url: &'a Url) -> Self {
        let state = State { turn, seat: None, challenged: false, end: PUT_BACK };
        Self { shared, url, state: Mutex::new(state), turned_back: Notify::new() }
    }

    /// The work's output, unless the schedule turns one of its steps back, which drops it.
    pub async fn attend<T>(&self, work: impl Future<Output = T>) -> Result<T, End> {
        tokio::select! {
            output = work => Ok(output),
            () = self.turned_back.notified() => Err(self.state.locked().end),
        }
    }

    pub fn into_turn(self) -> Turn {
        self.state.into_inner().unwrap_or_else(std::sync::PoisonError::into_inner).turn
    }

    /// Returns only if the schedule agrees.
    async fn ask(&self, otherwise: End, agrees: impl FnOnce(&mut Schedule, &mut State) -> bool) {
        let agreed = agrees(&mut self.shared.schedule.locked(), &mut self.state.locked());
        self.shared.changed.notify_one();
        if !agreed {
            self.state.locked().end = otherwise;
            self.turned_back.notify_one();
            std::future::pending().await
        }
    }

    async fn seat(&self, rung: Rung, login: bool) {
        let (gateway, provider) = (&self.shared.gateway, rung.provider());
        if rung.is_browser() {
            self.ask(End::Deferred, |schedule, state| {
                schedule.climb(&mut state.turn, state.challenged, Instant::now())
            })
            .await;
        }
        let _place = gateway.turns.wait(provider).await;
        let shared_with = self.shared.leases.as_ref().filter(|_| !login && !rung.is_third_party());
        let lease = match shared_with.and_then(|leases| leases.take(provider, self.url)) {
            Some(lease) => Some(Ok(lease)),
            None if rung.is_copy() => None,
            None => Some(SiteLease::start(&gateway.sandbox, provider).await),
        };
        self.shared.has_had_container.fetch_or(matches!(lease, Some(Ok(_))), Ordering::Relaxed);
        self.ask(PUT_BACK, |schedule, state| schedule.send(&mut state.turn, Instant::now())).await;
        self.state.locked().seat = Some(Seat { lease, shared_with, _place });
    }

    async fn take(&self, mut step: Step) -> Report {
        let sandbox = &self.shared.gateway.sandbox;
        let is_for_site = matches!(step.task, Task::Fetch(_) | Task::Robots { .. });
        // A page would lose its scripts from such a host, and not show that it has.
        let can_avoid = !step.provider.is_browser();
        if is_for_site && can_avoid {
            step.access = step.access.avoiding(self.state.locked().turn.avoided.clone());
        }
        let seat = self.state.locked().seat.take().expect("a step is admitted before it is run");
        let leased = match seat.lease {
            Some(Ok(lease)) => Some(self.take_in(lease, seat.shared_with, &step).await),
            Some(Err(failure)) => Some(Report {
                outcome: failure.into(),
                runtime: sandbox.status().runtime,
                warm: false,
            }),
            None => None,
        };
        // An operator's image may take no orders on stdin, or leave robots.txt to the stock one.
        let mut report = match leased.filter(|report| reason(report) != Some(Reason::Unsupported)) {
            Some(report) => report,
            None => sandbox.run(step).await,
        };
        self.state.locked().challenged |=
            reason(&report).is_some_and(|it| it.challenge() != Challenge::None);
        if is_for_site {
            self.heed(&mut report.outcome.answer, can_avoid);
        }
        report
    }

    /// Keeps a pause that a step is asked for, even if a later step gets the page some other way.
    /// A step that cannot avoid another site is kept from it by pausing the row's own host.
    fn heed(&self, answer: &mut Answer, can_avoid: bool) {
        let mut schedule = self.shared.schedule.locked();
        let turn = &mut self.state.locked().turn;
        match answer {
            Answer::Page(page) => {
                self.elsewhere(&page.document.url).inspect(|host| schedule.forgive(turn, host));
            }
            Answer::Failure(failure) => {
                let setback = Setback::from(&*failure);
                let Some(document) = &mut failure.document else { return };
                let (elsewhere, now) =
                    (self.elsewhere(&document.url).filter(|_| can_avoid), Instant::now());
                if let Some(time) = setback.pause(turn.tries) {
                    schedule.pause(turn, elsewhere, time, now);
                } else if setback.met_pause() {
                    let left = schedule.pause(turn, elsewhere, Duration::ZERO, now);
                    document.retry_after_s = Some(whole_seconds(left));
                }
            }
            _ => {}
        }
    }

    /// The host of `url`, if it is of another site than the row.
    fn elsewhere(&self, url: &Url) -> Option<Host> {
        let (own, other) = (Destination::of(self.url)?.host, Destination::of(url)?.host);
        (site(&own) != site(&other)).then_some(other)
    }

    async fn take_in(&self, mut lease: SiteLease, leases: Option<&Leases>, step: &Step) -> Report {
        let start_lease = || SiteLease::start(&self.shared.gateway.sandbox, step.provider);
        let mut report = lease.lease.ask(self.with_rules(step)).await;
        // A site may close a kept-alive connection just as it is used. Browsers ask again too.
        // That takes a new lease: the provider was stopped to find out whether it had been killed.
        if lease.steps > 0
            && !step.provider.is_browser()
            && was_cut_off(&report)
            && let Some(Ok(new_lease)) = step.deadline.within(start_lease()).await
        {
            lease = new_lease;
            report = lease.lease.ask(self.with_rules(step)).await;
        }
        lease.steps += 1;
        let failed_as = reason(&report).map(Reason::error_type);
        let is_sound = !matches!(failed_as, Some(ErrorType::Timeout | ErrorType::ProviderError));
        if let Some(leases) = leases.filter(|_| is_sound) {
            leases.keep(lease, self.url);
        }
        report
    }

    /// Lets an HTTP step stop before a forbidden redirect. One with a login goes on, because it may
    /// be renewed, or seen to have expired, on a sign-in page, and those are often forbidden.
    fn with_rules(&self, step: &Step) -> Step {
        let mut step = step.clone();
        if let Task::Fetch(fetch) = &mut step.task
            && !step.provider.is_browser()
            && !step.login
        {
            let rules = self.shared.rulebook.get(self.url, self.url);
            let rules = rules.filter(|rules| (1..=MAX_SENT_RULES_BYTES).contains(&rules.len()));
            fetch.robots_rules = rules.as_deref().map(str::to_owned);
        }
        step
    }
}

impl Usher for Errand<'_> {
    fn admit(&self, rung: Rung, login: bool) -> BoxFuture<'_, ()> {
        self.seat(rung, login).boxed()
    }

    fn run(&self, step: Step) -> BoxFuture<'_, Report> {
        self.take(step).boxed()
    }
}

fn failure(report: &Report) -> Option<&Failure> {
    if let Answer::Failure(failure) = &report.outcome.answer { Some(failure) } else { None }
}

fn reason(report: &Report) -> Option<Reason> {
    failure(report).map(|failure| failure.reason)
}

/// The connection failed before any response.
fn was_cut_off(report: &Report) -> bool {
    failure(report).is_some_and(|failure| {
        let status = failure.document.as_ref().and_then(|document| document.status);
        failure.reason == Reason::ConnectionFailed && status.is_none()
    })
}
