//! One host's share of the schedule: what it has left, and how soon it may be asked again.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::pauses::Pauses;
use super::{Backlog, End, Job, Lane, Limit, Rules, Tries, Turn, Wait};

/// With this many rows waiting for another try the host starts no new one, which slows a failing
/// host down and bounds the memory.
const MAX_RETRIES_WAITING: usize = 64;
/// The same for all that wait, also those that another site's pause has turned back untried.
const MAX_WAITING: usize = 1024;
/// The longest that other hosts wait for one host's run.
const RUN_TIME: Duration = Duration::from_secs(60);
/// A host that has nothing to start for this long gives up its run.
const RUN_IDLE_TIME: Duration = Duration::from_secs(5);
/// How long a host's other rows stay away from a challenge while a browser takes it. Most clear
/// sooner; one that never does must not hold up the host's open pages.
const PASS_TIME: Duration = Duration::from_secs(5);

pub(super) struct Host {
    /// Rows that have had no turn, and how many of them robots.txt is known to allow.
    fresh: u64,
    allowed: u64,
    checking: bool,
    deferred: u64,
    waiting: Vec<Waiting>,
    running: [usize; 2],
    /// Turns whose first request is not out yet.
    starting: usize,
    interval: Duration,
    next_request: Instant,
    pub pauses: Pauses,
    pass: Pass,
    last_turn: Option<u64>,
    run_rows_left: u32,
    run_ends: Instant,
    last_active: Instant,
}

/// A job that has had a turn, and wants another.
struct Waiting {
    job: Job,
    tries: Tries,
    lane: Lane,
    due: Instant,
}

/// The browser's attempts at the host's challenge. One success earns a clearance for all rows.
#[derive(Default)]
struct Pass {
    under_way: bool,
    hold_until: Option<Instant>,
    passed_at: Option<Instant>,
    failed: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Offer {
    New(Job, Lane),
    /// The waiting job at this index.
    Again(usize),
}

impl Host {
    pub fn new(backlog: Backlog, rules: &Rules, now: Instant) -> Self {
        let Backlog { fresh, deferred, interval } = backlog;
        Self {
            fresh,
            allowed: if rules.obey_robots { 0 } else { fresh },
            checking: false,
            deferred,
            waiting: Vec::new(),
            running: [0; 2],
            starting: 0,
            interval: interval.max(rules.interval),
            next_request: now,
            pauses: Pauses::new(now),
            pass: Pass::default(),
            last_turn: None,
            run_rows_left: 0,
            run_ends: now,
            last_active: now,
        }
    }

    pub fn running(&self) -> usize {
        self.running.iter().sum()
    }

    pub fn last_turn(&self) -> Option<u64> {
        self.last_turn
    }

    pub fn has_had_turn(&self) -> bool {
        self.last_turn.is_some()
    }

    pub fn is_finished(&self) -> bool {
        self.fresh + self.deferred == 0 && self.waiting.is_empty() && self.running() == 0
    }

    /// What the host has left, if that is only to wait for a browser.
    pub fn idle_backlog(&self, now: Instant) -> Option<Backlog> {
        let is_idle = self.fresh == 0 && self.waiting.is_empty() && self.running() == 0;
        let backlog = Backlog { fresh: 0, deferred: self.deferred, interval: self.interval };
        (is_idle && now >= self.next_request && self.pauses.are_over(now)).then_some(backlog)
    }

    fn is_closed(&self) -> bool {
        self.pauses.own.is_final
    }

    /// A host in a run is served before others, so that its container is used while it is up.
    pub fn is_in_run(&self, now: Instant) -> bool {
        let resumes = now.max(self.next_request).max(self.pauses.own.until);
        let is_active = self.running() > 0 || resumes < self.last_active + RUN_IDLE_TIME;
        self.run_rows_left > 0 && self.fresh > 0 && now < self.run_ends && is_active
    }

    /// What the host could start now, if `room` says which lanes are open to it.
    pub fn offer(&self, now: Instant, rules: &Rules, room: [bool; 2]) -> Result<Offer, Wait> {
        let wait = |limit, until| Err(Wait { limit, until });
        let next_due = self.waiting.iter().map(|job| job.due).filter(|&due| due > now).min();
        let (http, browser) = (self.next_in(Lane::Http, now), self.next_in(Lane::Browser, now));
        let Some(any) = http.or(browser) else {
            return wait(next_due.map_or(Limit::LastRows, |_| Limit::Backoff), next_due);
        };
        if self.is_closed() {
            return Ok(any);
        }
        if self.pauses.own.holds(now) {
            return wait(Limit::Pause, Some(self.pauses.own.until));
        }
        if self.running() >= rules.per_host {
            return wait(Limit::PerHost, None);
        }
        let rate = if self.interval > rules.interval { Limit::CrawlDelay } else { Limit::Rate };
        if now < self.next_request {
            return wait(rate, Some(self.next_request));
        }
        if self.starting > 0 && !self.interval.is_zero() {
            return wait(rate, None);
        }
        let held = self.pass.hold_until.filter(|&until| now < until);
        match (browser, http) {
            (Some(offer), _) if room[Lane::Browser as usize] && self.may_browse(rules) => Ok(offer),
            (_, Some(_)) if held.is_some() => wait(Limit::Browsers, held),
            (_, Some(offer)) if room[Lane::Http as usize] => Ok(offer),
            (_, Some(_)) => wait(Limit::Concurrency, None),
            (_, None) => wait(Limit::Browsers, next_due),
        }
    }

    fn next_in(&self, lane: Lane, now: Instant) -> Option<Offer> {
        let is_due = |job: &Waiting| job.lane == lane && (job.due <= now || self.is_closed());
        let retries = self.waiting.iter().filter(|job| job.tries.made > 0).count();
        let has_room = retries < MAX_RETRIES_WAITING && self.waiting.len() < MAX_WAITING;
        let takes_more = self.fresh > 0 && !self.checking && has_room;
        let new = match lane {
            Lane::Browser => (self.deferred > 0).then_some(Job::Deferred),
            Lane::Http if self.allowed > 0 || self.is_closed() => takes_more.then_some(Job::Fresh),
            Lane::Http => takes_more.then_some(Job::Robots),
        };
        let again = self.waiting.iter().position(is_due).map(Offer::Again);
        again.or(new.map(|job| Offer::New(job, lane)))
    }

    /// Browsers leave one of the host's places to the rows that have not tried HTTP yet.
    fn may_browse(&self, rules: &Rules) -> bool {
        let browsing = self.running[Lane::Browser as usize];
        !self.pass.under_way && (browsing == 0 || browsing + 1 < rules.per_host || self.fresh == 0)
    }

    pub fn start(
        &mut self,
        name: Arc<str>,
        offer: Offer,
        number: u64,
        rules: &Rules,
        now: Instant,
    ) -> Turn {
        if !self.is_in_run(now) {
            (self.run_rows_left, self.run_ends) = (rules.run_rows, now + RUN_TIME);
        }
        let Waiting { job, tries, lane, .. } = match offer {
            Offer::New(job, lane) => Waiting { job, tries: Tries::default(), lane, due: now },
            Offer::Again(index) => self.waiting.remove(index),
        };
        match job {
            Job::Robots => self.checking = true,
            Job::Fresh => {
                (self.fresh, self.allowed) = (self.fresh - 1, self.allowed.saturating_sub(1))
            }
            Job::Deferred => self.deferred -= 1,
            Job::Row(_) => {}
        }
        self.run_rows_left -= u32::from(job != Job::Robots);
        self.running[lane as usize] += 1;
        self.starting += 1;
        (self.last_turn, self.last_active) = (Some(number), now);
        Turn {
            host: name,
            job,
            tries,
            closed_for: self.is_closed().then(|| self.pauses.own.time_left(now)),
            avoided: Vec::new(),
            stopped_at: None,
            lane,
            started: now,
            sent: false,
            passing: false,
        }
    }

    pub fn send(&mut self, turn: &mut Turn, now: Instant) -> bool {
        turn.sent = !self.pauses.own.holds(now);
        if turn.sent {
            turn.avoided = self.pauses.avoided(now);
            self.starting -= 1;
            self.next_request = now + self.interval;
        }
        turn.sent
    }

    pub fn climb(
        &mut self,
        turn: &mut Turn,
        challenged: bool,
        room: bool,
        rules: &Rules,
        now: Instant,
    ) -> bool {
        if challenged && !turn.passing {
            // The row set out without the clearance that there is now.
            if self.pass.passed_at.is_some_and(|passed| turn.started < passed) {
                return false;
            }
            if self.pass.under_way {
                return false;
            }
            self.pass.hold_until = (!self.pass.failed).then(|| now + PASS_TIME);
        }
        if turn.lane == Lane::Http {
            if !(room && self.may_browse(rules)) {
                return false;
            }
            self.running[Lane::Http as usize] -= 1;
            self.running[Lane::Browser as usize] += 1;
            turn.lane = Lane::Browser;
        }
        turn.passing |= challenged;
        self.pass.under_way |= challenged;
        true
    }

    pub fn end(&mut self, turn: &Turn, end: End, now: Instant) {
        self.running[turn.lane as usize] -= 1;
        self.starting -= usize::from(!turn.sent);
        self.last_active = now;
        let delivered = end == End::Answered { delivered: true };
        if delivered {
            self.pauses.own.forgive();
        }
        if turn.passing {
            self.pass =
                Pass { passed_at: delivered.then_some(now), failed: !delivered, ..Pass::default() };
        }
        let Turn { job, mut tries, lane, .. } = *turn;
        match end {
            End::Answered { .. } => {}
            End::Checked { allowed, refused, crawl_delay } => {
                (self.checking, self.allowed) = (false, allowed);
                self.fresh -= refused;
                self.next_request += crawl_delay.saturating_sub(self.interval);
                self.interval = self.interval.max(crawl_delay);
            }
            End::Deferred if tries.made == 0 => self.deferred += 1,
            End::Deferred => {
                self.waiting.push(Waiting { job, tries, lane: Lane::Browser, due: now })
            }
            End::Retry(after) => {
                tries.made += 1;
                self.waiting.push(Waiting { job, tries, lane, due: now + after })
            }
            End::PutBack(after) => {
                self.waiting.push(Waiting { job, tries, lane, due: now + after })
            }
        }
    }
}
