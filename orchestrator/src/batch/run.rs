//! Works a plan off: starts what the schedule allows, and gives out the lines.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use abg_protocol::{Failure, Permissions, Reason};
use anyhow::Context;
use tokio::sync::Notify;
use tokio::task::JoinSet;

use super::errand::{Errand, Shared};
use super::leases::Leases;
use super::ledger::{State, Unchecked};
use super::options::{Isolation, Policy};
use super::refusal::Refusal;
use super::retry::Setback;
use super::rulebook::Rulebook;
use super::schedule::{End, Job, Limit, RUNS_PER_PLACE, Schedule, Turn};
use super::{Line, Plan, Tally, robots};
use crate::gateway::Gateway;
use crate::sync::Locked;

/// Enough for the engine to restart.
const OUTAGE_PATIENCE: Duration = Duration::from_secs(30);
const OUTAGE_PAUSE: Duration = Duration::from_secs(1);
const WORST_HOSTS: u32 = 5;

/// What becomes of the rows when no container can be started.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outage {
    /// They wait a while, and then the batch stops and leaves them to the next run.
    Stops,
    /// There is no next run, so they get `environment_error`.
    Fails,
}

/// Dropping it stops every step.
pub struct Batch {
    plan: Plan,
    policy: Policy,
    outage: Outage,
    shared: Arc<Shared>,
    errands: JoinSet<(Turn, Result<Done, End>)>,
    /// Lines to give out before anything else is started.
    ready: Option<Line>,
    refused: VecDeque<(u64, Arc<Refusal>)>,
    has_invalid_rows: bool,
    limit: Limit,
    down_since: Option<Instant>,
}

enum Done {
    Row(Box<Line>),
    Robots(Unchecked, Result<Permissions, Failure>),
}

impl Batch {
    pub fn new(
        mut plan: Plan,
        policy: Policy,
        gateway: Arc<Gateway>,
        outage: Outage,
    ) -> anyhow::Result<Self> {
        plan.ledger.seal()?;
        let rules = policy.rules;
        let leases = Leases::new(rules.concurrency * RUNS_PER_PLACE, rules.browsers);
        let shared = Shared {
            gateway,
            schedule: Mutex::new(Schedule::new(rules)),
            changed: Notify::new(),
            has_had_container: AtomicBool::new(false),
            leases: (policy.isolation == Isolation::Site).then_some(leases),
            rulebook: Rulebook::new(),
            robots_browser_permits: tokio::sync::Semaphore::new(1),
        };
        Ok(Self {
            plan,
            policy,
            outage,
            shared: Arc::new(shared),
            errands: JoinSet::new(),
            ready: None,
            refused: VecDeque::new(),
            has_invalid_rows: true,
            limit: Limit::LastRows,
            down_since: None,
        })
    }

    pub fn rows(&self) -> u64 {
        self.plan.rows()
    }

    pub fn tally(&self) -> &Tally {
        &self.plan.tally
    }

    /// What last kept more work from starting.
    pub fn limit(&self) -> Limit {
        self.limit
    }

    pub fn worst_hosts(&self) -> anyhow::Result<Vec<(String, u64)>> {
        let hosts = self.plan.ledger.worst_hosts(WORST_HOSTS)?;
        Ok(hosts.into_iter().map(|(host, rows)| (host, rows as u64)).collect())
    }

    /// The next row to be finished, until all are. Dropping the future loses nothing.
    pub async fn next(&mut self) -> anyhow::Result<Option<Line>> {
        loop {
            if let Some(line) = self.answered()? {
                let duplicate = self.plan.ledger.take_duplicate(line.line)?;
                self.ready = duplicate.map(|entry| line.repeated_for(entry));
                self.plan.count(&line.mark())?;
                return Ok(Some(line));
            }
            // What has come in goes first: it may ask for a pause.
            if let Some(joined) = self.errands.try_join_next() {
                self.settle(joined?)?;
                continue;
            }
            let now = Instant::now();
            self.open_host(now)?;
            let next = self.shared.schedule.locked().next(now);
            let wait = match next {
                Ok(turn) => {
                    self.start(turn)?;
                    continue;
                }
                Err(_) if self.shared.schedule.locked().is_empty() => return Ok(None),
                Err(wait) => wait,
            };
            self.limit = wait.limit;
            let expiry = self.shared.leases.as_ref().and_then(|leases| leases.expire(now));
            let until = wait.until.into_iter().chain(expiry).min();
            tokio::select! {
                Some(joined) = self.errands.join_next() => self.settle(joined?)?,
                () = self.shared.changed.notified() => {}
                () = tokio::time::sleep_until(until.unwrap_or(now).into()), if until.is_some() => {}
            }
        }
    }

    /// A line that is to be had without waiting.
    fn answered(&mut self) -> anyhow::Result<Option<Line>> {
        if let Some(line) = self.ready.take() {
            return Ok(Some(line));
        }
        if let Some((line, refusal)) = self.refused.pop_front() {
            let entry = self.plan.ledger.take(line)?.context("a refused row is missing")?;
            return Ok(Some(refusal.line(entry, &self.plan.terms)));
        }
        if self.has_invalid_rows
            && let Some(entry) = self.plan.ledger.take_next(State::Invalid, None)?
        {
            let problem =
                self.plan.terms.request(&entry.row).err().context("a row became valid")?;
            let refusal = Refusal::for_good(Reason::InvalidRequest, &problem.0);
            return Ok(Some(refusal.line(entry, &self.plan.terms)));
        }
        self.has_invalid_rows = false;
        Ok(None)
    }

    fn open_host(&mut self, now: Instant) -> anyhow::Result<()> {
        let mut schedule = self.shared.schedule.locked();
        let ledger = &mut self.plan.ledger;
        if ledger.has_untried_hosts()
            && let Some((host, backlog)) = schedule.make_room(now)
        {
            ledger.requeue(&host, backlog)?;
        }
        if schedule.wants_host()
            && let Some((host, backlog)) = ledger.next_host()?
        {
            schedule.open(host, backlog, now);
        }
        Ok(())
    }

    fn start(&mut self, mut turn: Turn) -> anyhow::Result<()> {
        let (ledger, shared) = (&self.plan.ledger, self.shared.clone());
        let entry = match turn.job {
            Job::Robots => return self.start_robots(turn),
            Job::Fresh => ledger.take_next(State::Fresh, Some(&turn.host))?,
            Job::Deferred => ledger.take_next(State::Deferred, Some(&turn.host))?,
            Job::Row(line) => ledger.take(line)?,
        };
        let entry = entry.context("the schedule counts a row that the ledger lacks")?;
        turn.job = Job::Row(entry.line);
        if let Some(pause) = turn.closed_for {
            self.ready = Some(Refusal::host_paused(pause).line(entry, &self.plan.terms));
            self.end(turn, End::Answered { delivered: false });
            return Ok(());
        }
        let request = self.plan.terms.request(&entry.row)?;
        let obey_robots = self.policy.rules.obey_robots;
        self.errands.spawn(async move {
            let tries = turn.tries.made + 1;
            let errand = Errand::new(&shared, turn, &request.url);
            let fetch = async {
                let result = shared.gateway.fetch_ushered(&request, &errand).await;
                if obey_robots { robots::vet(&errand, result, &request).await } else { result }
            };
            let result = errand.attend(fetch).await;
            let line = result.map(|result| Done::Row(Box::new(Line::new(entry, result, tries))));
            (errand.into_turn(), line)
        });
        Ok(())
    }

    fn start_robots(&mut self, turn: Turn) -> anyhow::Result<()> {
        if turn.closed_for.is_some() {
            self.end(turn, End::Checked { allowed: 0, refused: 0, crawl_delay: Duration::ZERO });
            return Ok(());
        }
        let rows = self.plan.ledger.unchecked(&turn.host, robots::MAX_QUESTION_BYTES)?;
        let mut rows = rows.context("the schedule counts rows that the ledger lacks")?;
        let (shared, defaults) = (self.shared.clone(), self.plan.terms.usual().clone());
        self.errands.spawn(async move {
            let paths = std::mem::take(&mut rows.paths);
            let errand = Errand::new(&shared, turn, &rows.robots_txt);
            let answer =
                errand.attend(robots::ask(&errand, &rows.robots_txt, paths, &defaults)).await;
            (errand.into_turn(), answer.map(|answer| Done::Robots(rows, answer)))
        });
        Ok(())
    }

    /// Takes in what an errand came back with.
    fn settle(&mut self, (mut turn, done): (Turn, Result<Done, End>)) -> anyhow::Result<()> {
        let end = match done {
            Ok(Done::Row(line)) => self.settle_row(&mut turn, *line)?,
            Ok(Done::Robots(rows, answer)) => self.settle_robots(&mut turn, rows, answer)?,
            Err(end) => end,
        };
        if let (End::Deferred, Job::Row(line), 0) = (end, turn.job, turn.tries.made) {
            self.plan.ledger.set(line, State::Deferred)?;
        }
        self.end(turn, end);
        Ok(())
    }

    fn settle_row(&mut self, turn: &mut Turn, line: Line) -> anyhow::Result<End> {
        let (result, delivered) = (&line.result, line.result.ok);
        let again =
            self.once_more(turn, result.into(), result.detail.as_deref().unwrap_or_default())?;
        self.ready = again.is_none().then_some(line);
        Ok(again.unwrap_or(End::Answered { delivered }))
    }

    fn settle_robots(
        &mut self,
        turn: &mut Turn,
        rows: Unchecked,
        answer: Result<Permissions, Failure>,
    ) -> anyhow::Result<End> {
        let (permissions, refusal) = match answer {
            Ok(permissions) => {
                self.down_since = None;
                (permissions, Refusal::for_good(Reason::RobotsDenied, ""))
            }
            Err(failure) => {
                let setback = Setback::from(&failure).for_rows(rows.lines.len());
                if let Some(again) = self.once_more(turn, setback, &failure.sentence())? {
                    return Ok(again);
                }
                let allowed = vec![false; rows.lines.len()];
                let permissions = Permissions { allowed, crawl_delay_s: None, rules: None };
                (permissions, robots::unreachable(&rows.robots_txt, failure))
            }
        };
        let refusal = Arc::new(refusal);
        let verdicts = rows.lines.into_iter().zip(&permissions.allowed);
        self.refused.extend(
            verdicts.filter(|(_, allowed)| !**allowed).map(|(line, _)| (line, refusal.clone())),
        );
        Ok(robots::checked(&permissions))
    }

    /// How the turn ends if its job is to be tried again.
    fn once_more(
        &mut self,
        turn: &mut Turn,
        setback: Setback,
        cause: &str,
    ) -> anyhow::Result<Option<End>> {
        let now = Instant::now();
        let mut schedule = self.shared.schedule.locked();
        if setback.is_outage() && self.outage == Outage::Stops {
            let patience = OUTAGE_PATIENCE.min(self.policy.rules.max_wait);
            let is_lasting = now > *self.down_since.get_or_insert(now) + patience;
            // What never worked is a fault in the setup, which no wait will mend.
            let has_worked = self.shared.has_had_container.load(Ordering::Relaxed);
            anyhow::ensure!(has_worked && !is_lasting, "{}", cause.trim_end_matches('.'));
            schedule.halt(now + OUTAGE_PAUSE);
            return Ok(Some(End::PutBack(Duration::ZERO)));
        }
        self.down_since = None;
        let Some(paused) = schedule.wait_for_pauses(turn, now) else { return Ok(None) };
        if setback.met_pause() && turn.was_kept_away() {
            return Ok(Some(End::PutBack(paused)));
        }
        let backoff = setback.retry_after(&mut turn.tries, self.policy.retries);
        Ok(backoff.map(|backoff| End::Retry(backoff.max(paused))))
    }

    fn end(&self, turn: Turn, end: End) {
        self.shared.schedule.locked().end(turn, end, Instant::now());
    }
}
