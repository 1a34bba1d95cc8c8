//! Which host may start what, and when. Pure: it knows rows only by count, and is handed the time.
//!
//! Work runs in two lanes. Every row starts in the HTTP lane. One that needs a browser changes
//! lanes if there is room, and is otherwise put off and started afresh when there is, so that it
//! takes up neither a place nor memory while it waits.

mod host;
mod pauses;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use self::host::{Host, Offer};
use super::retry::Tries;
use crate::gate;

/// Hosts beyond these stay in the ledger until there is room. Each decision looks at them all.
const MAX_OPEN_HOSTS: usize = 2048;
/// So many hosts for each place in the HTTP lane may be in a run. Hosts that mostly wait for their
/// rate fill the lane only if there are more of them than places.
pub const RUNS_PER_PLACE: usize = 4;

#[derive(Clone, Copy)]
pub struct Rules {
    /// Places in the HTTP lane.
    pub concurrency: usize,
    /// Places in the browser lane.
    pub browsers: usize,
    pub per_host: usize,
    /// Between two requests to one host.
    pub interval: Duration,
    pub obey_robots: bool,
    /// How many rows a host may start before it goes to the back of the queue.
    pub run_rows: u32,
    /// A host that asks to be left alone for longer gets no more requests.
    pub max_wait: Duration,
}

/// What a host brings to the schedule.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Backlog {
    pub fresh: u64,
    /// Rows that were put off for want of a browser.
    pub deferred: u64,
    /// Between two requests, as far as it is known to ask for one.
    pub interval: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Job {
    /// Ask robots.txt about the host's next rows.
    Robots,
    /// The host's next row.
    Fresh,
    /// The next of the rows that were put off for want of a browser.
    Deferred,
    /// The row with this number.
    Row(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Lane {
    Http,
    Browser,
}

/// Leave to do one job. It must be handed back to [`Schedule::end`].
#[derive(Debug)]
pub struct Turn {
    pub host: Arc<str>,
    pub job: Job,
    pub tries: Tries,
    /// The host takes no requests for this long, so the job is to be answered without one.
    pub closed_for: Option<Duration>,
    /// Hosts of other sites that had asked for a pause when the turn's first request went out.
    pub avoided: Vec<gate::Host>,
    /// The host of another site whose pause the turn has met.
    stopped_at: Option<gate::Host>,
    lane: Lane,
    started: Instant,
    sent: bool,
    /// It is taking the host's challenge.
    passing: bool,
}

impl Turn {
    /// Whether it has led to one of the hosts that it had to avoid.
    pub fn was_kept_away(&self) -> bool {
        self.stopped_at.as_ref().is_some_and(|host| self.avoided.contains(host))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum End {
    /// The row has its answer.
    Answered { delivered: bool },
    /// robots.txt has decided on so many rows.
    Checked { allowed: u64, refused: u64, crawl_delay: Duration },
    /// The row needs a browser, and got none.
    Deferred,
    /// The job failed, and is to be tried again after this long.
    Retry(Duration),
    /// The job never reached the site, so it does not count as a try. It waits this long.
    PutBack(Duration),
}

/// What keeps more work from starting.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Limit {
    Engine,
    Concurrency,
    Browsers,
    Rate,
    CrawlDelay,
    PerHost,
    Pause,
    Backoff,
    /// Everything that is left is under way.
    LastRows,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wait {
    pub limit: Limit,
    /// When to ask again, if no turn has changed by then.
    pub until: Option<Instant>,
}

/// The lowest goes first: a class, then the host with the fewest places, so that slow hosts do not
/// gather them all, then the one that has waited longest.
type Rank = (u8, usize, Option<u64>);

pub struct Schedule {
    rules: Rules,
    hosts: BTreeMap<Arc<str>, Host>,
    /// Turns that are out, by lane.
    running: [usize; 2],
    /// Counts turns, to tell who has waited longest.
    sequence: u64,
    halted_until: Option<Instant>,
}

impl Schedule {
    pub fn new(rules: Rules) -> Self {
        Self { rules, hosts: BTreeMap::new(), running: [0; 2], sequence: 0, halted_until: None }
    }

    pub fn is_empty(&self) -> bool {
        self.hosts.is_empty()
    }

    /// Hosts are opened one at a time, as each gets its first turn.
    pub fn wants_host(&self) -> bool {
        self.hosts.len() < MAX_OPEN_HOSTS && self.hosts.values().all(Host::has_had_turn)
    }

    pub fn open(&mut self, name: Arc<str>, backlog: Backlog, now: Instant) {
        self.hosts.insert(name, Host::new(backlog, &self.rules, now));
    }

    /// Gives up a host that only waits for a browser, if it takes the room that another needs.
    pub fn make_room(&mut self, now: Instant) -> Option<(Arc<str>, Backlog)> {
        if self.hosts.len() < MAX_OPEN_HOSTS {
            return None;
        }
        let idle = |(name, host): (&Arc<str>, &Host)| Some((name.clone(), host.idle_backlog(now)?));
        self.hosts.iter().find_map(idle).inspect(|(name, _)| drop(self.hosts.remove(name)))
    }

    pub fn next(&mut self, now: Instant) -> Result<Turn, Wait> {
        if let Some(until) = self.halted_until.filter(|&until| now < until) {
            return Err(Wait { limit: Limit::Engine, until: Some(until) });
        }
        let rules = &self.rules;
        let runs = self.hosts.values().filter(|host| host.is_in_run(now)).count();
        let newcomers = runs < rules.concurrency * RUNS_PER_PLACE;
        let mut wait = Wait { limit: Limit::LastRows, until: None };
        let mut best: Option<(Rank, &Arc<str>, Offer)> = None;
        for (name, host) in &self.hosts {
            let in_run = host.is_in_run(now);
            let room =
                [self.has_room(Lane::Http) && (in_run || newcomers), self.has_room(Lane::Browser)];
            match host.offer(now, rules, room) {
                Ok(offer) => {
                    // Places are spread over hosts before any host gets a second one.
                    let class = match (in_run, host.running()) {
                        (true, 0) => 0,
                        (false, _) if runs < rules.concurrency => 1,
                        (true, _) => 2,
                        (false, _) => 3,
                    };
                    let rank = (class, host.running(), host.last_turn());
                    if best.as_ref().is_none_or(|(better, ..)| rank < *better) {
                        best = Some((rank, name, offer));
                    }
                }
                Err(Wait { limit, until }) => {
                    wait.limit = wait.limit.min(limit);
                    wait.until = wait.until.into_iter().chain(until).min();
                }
            }
        }
        let Some((_, name, offer)) = best else { return Err(wait) };
        let name = name.clone();
        self.sequence += 1;
        let (rules, sequence) = (self.rules, self.sequence);
        let turn = self.host(&name).start(name.clone(), offer, sequence, &rules, now);
        self.running[turn.lane as usize] += 1;
        Ok(turn)
    }

    /// Whether the turn's first request may go out now. The host may have asked for a pause while
    /// the container was starting. The rate counts from here, so that it holds at the site.
    pub fn send(&mut self, turn: &mut Turn, now: Instant) -> bool {
        turn.sent || self.host(&turn.host.clone()).send(turn, now)
    }

    /// Whether the turn may go on in a browser. `challenged` is whether a bot check sent it there.
    pub fn climb(&mut self, turn: &mut Turn, challenged: bool, now: Instant) -> bool {
        let (rules, room, lane) = (self.rules, self.has_room(Lane::Browser), turn.lane);
        let climbed = self.host(&turn.host.clone()).climb(turn, challenged, room, &rules, now);
        self.running[lane as usize] -= 1;
        self.running[turn.lane as usize] += 1;
        climbed
    }

    /// Leaves the turn's host alone for `time`, or the host `elsewhere` that it has led to. Returns
    /// how long that host's pause now lasts.
    pub fn pause(
        &mut self,
        turn: &mut Turn,
        elsewhere: Option<gate::Host>,
        time: Duration,
        now: Instant,
    ) -> Duration {
        let max_wait = self.rules.max_wait;
        let pause = self.host(&turn.host).pauses.at(elsewhere.as_ref(), now);
        pause.extend(time, max_wait, now);
        turn.stopped_at = elsewhere;
        pause.time_left(now)
    }

    /// The turn has had a page from the host `elsewhere`.
    pub fn forgive(&mut self, turn: &Turn, elsewhere: &gate::Host) {
        self.host(&turn.host).pauses.forgive(elsewhere);
    }

    /// How long pauses hold up another try at the turn's job, or `None` if they rule one out.
    pub fn wait_for_pauses(&mut self, turn: &Turn, now: Instant) -> Option<Duration> {
        self.host(&turn.host).pauses.wait(turn.stopped_at.as_ref(), now)
    }

    /// Starts nothing before `until`.
    pub fn halt(&mut self, until: Instant) {
        self.halted_until = Some(until);
    }

    pub fn end(&mut self, turn: Turn, end: End, now: Instant) {
        self.running[turn.lane as usize] -= 1;
        let host = self.host(&turn.host);
        host.end(&turn, end, now);
        if host.is_finished() {
            self.hosts.remove(&turn.host);
        }
    }

    fn has_room(&self, lane: Lane) -> bool {
        self.running[lane as usize] < [self.rules.concurrency, self.rules.browsers][lane as usize]
    }

    fn host(&mut self, name: &str) -> &mut Host {
        self.hosts.get_mut(name).expect("a host stays open while it has a turn out")
    }
}

#[cfg(test)]
mod tests;
