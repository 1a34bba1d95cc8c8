use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const SECOND: Duration = Duration::from_secs(1);
const DELIVERED: End = End::Answered { delivered: true };
const RULES: Rules = Rules {
    concurrency: 2,
    browsers: 1,
    per_host: 2,
    interval: Duration::ZERO,
    obey_robots: false,
    run_rows: 1,
    max_wait: Duration::from_secs(300),
};

fn fresh(rows: u64) -> Backlog {
    Backlog { fresh: rows, ..Backlog::default() }
}

/// A schedule, its clock, and the hosts that it has yet to open.
struct Bench {
    schedule: Schedule,
    now: Instant,
    unopened: Vec<(&'static str, u64)>,
}

impl Bench {
    fn new(rules: Rules, hosts: &[(&'static str, u64)]) -> Self {
        let unopened = hosts.iter().rev().copied().collect();
        Self { schedule: Schedule::new(rules), now: Instant::now(), unopened }
    }

    fn next(&mut self) -> Result<Turn, Wait> {
        if let Some((name, rows)) = self.unopened.pop_if(|_| self.schedule.wants_host()) {
            self.schedule.open(name.into(), fresh(rows), self.now);
        }
        self.schedule.next(self.now)
    }

    /// The next turn, with its request sent.
    fn start(&mut self) -> Turn {
        let mut turn = self.next().unwrap();
        assert!(self.schedule.send(&mut turn, self.now));
        if turn.job != Job::Robots {
            turn.job = Job::Row(0);
        }
        turn
    }

    fn limit(&mut self) -> Limit {
        self.next().unwrap_err().limit
    }

    fn end(&mut self, turn: Turn, end: End) {
        self.schedule.end(turn, end, self.now);
    }

    /// How long the turn's job waits once the host `elsewhere`, or its own, has asked for `time`.
    fn pause(
        &mut self,
        turn: &mut Turn,
        elsewhere: Option<&str>,
        time: Duration,
    ) -> Option<Duration> {
        self.schedule.pause(turn, elsewhere.map(|host| host.parse().unwrap()), time, self.now);
        self.schedule.wait_for_pauses(turn, self.now)
    }

    /// The hosts of the next turns, each delivered at once.
    fn deliver(&mut self, turns: usize) -> String {
        let deliver = |_| {
            let turn = self.start();
            let host = turn.host.to_string();
            self.end(turn, DELIVERED);
            host
        };
        (0..turns).map(deliver).collect()
    }
}

#[test]
fn hosts_take_turns_however_the_input_is_sorted() {
    let hosts = [("a", 1000), ("b", 2), ("c", 4)];
    assert_eq!(Bench::new(RULES, &hosts).deliver(9), "abcabcaca");
    let in_runs = Rules { run_rows: 3, ..RULES };
    assert_eq!(Bench::new(in_runs, &hosts).deliver(12), "aaabbcccaaac");
}

#[test]
fn a_slow_host_keeps_to_its_own_places() {
    let mut bench = Bench::new(Rules { concurrency: 3, ..RULES }, &[("a", 9), ("b", 5)]);
    let (first, other, second) = (bench.start(), bench.start(), bench.start());
    assert_eq!([&*first.host, &*second.host], ["a", "a"]);
    assert_eq!(bench.limit(), Limit::Concurrency);
    bench.end(other, DELIVERED);
    assert_eq!(bench.deliver(4), "bbbb");
    assert_eq!(bench.limit(), Limit::PerHost);
}

#[test]
fn a_slow_host_gets_no_second_place_while_another_has_none() {
    let mut bench = Bench::new(RULES, &[("a", 9), ("b", 5)]);
    let _hanging = bench.start();
    assert_eq!(bench.deliver(6), "bbbbba");
}

#[test]
fn the_rate_counts_from_when_a_request_goes_out() {
    let mut bench = Bench::new(Rules { interval: SECOND, ..RULES }, &[("a", 9)]);
    let mut slow_to_start = bench.next().unwrap();
    bench.now += 5 * SECOND;
    assert_eq!(bench.limit(), Limit::Rate);
    bench.schedule.send(&mut slow_to_start, bench.now);
    assert_eq!(bench.next().unwrap_err().until, Some(bench.now + SECOND));
}

#[test]
fn robots_txt_comes_first_and_may_slow_the_host() {
    let mut bench = Bench::new(Rules { obey_robots: true, ..RULES }, &[("a", 5)]);
    let robots = bench.start();
    assert_eq!((robots.job, bench.limit()), (Job::Robots, Limit::LastRows));
    bench.end(robots, End::Checked { allowed: 1, refused: 2, crawl_delay: 3 * SECOND });
    let until = Some(bench.now + 3 * SECOND);
    assert_eq!(bench.next().unwrap_err(), Wait { limit: Limit::CrawlDelay, until });
    bench.now += 3 * SECOND;
    assert_eq!(bench.deliver(1), "a");
    bench.now += 3 * SECOND;
    assert_eq!(bench.start().job, Job::Robots, "two rows are not decided yet");
}

#[test]
fn a_pause_stops_one_host_even_a_turn_that_is_starting() {
    let mut bench = Bench::new(Rules { concurrency: 3, ..RULES }, &[("a", 9), ("b", 3)]);
    let (mut refused, other, mut starting) = (bench.start(), bench.start(), bench.next().unwrap());
    assert_eq!(bench.pause(&mut refused, None, 60 * SECOND), Some(60 * SECOND));
    bench.end(refused, End::Retry(SECOND));
    assert!(!bench.schedule.send(&mut starting, bench.now));
    starting.job = Job::Row(1);
    bench.end(starting, End::PutBack(Duration::ZERO));
    bench.end(other, DELIVERED);
    assert_eq!(bench.deliver(2), "bb");

    bench.now += 59 * SECOND;
    assert_eq!(bench.limit(), Limit::Pause);
    bench.now += SECOND;
    assert_eq!([bench.start().tries.made, bench.start().tries.made], [1, 0]);
}

#[test]
fn a_host_that_only_ever_asks_for_pauses_is_closed() {
    let mut bench = Bench::new(RULES, &[("a", 9)]);
    for stays_open in [true, true, false] {
        let mut turn = bench.start();
        assert_eq!(bench.pause(&mut turn, None, 120 * SECOND).is_some(), stays_open);
        bench.end(turn, End::Answered { delivered: false });
        bench.now += if stays_open { 120 * SECOND } else { 20 * SECOND };
    }
    assert_eq!(bench.next().unwrap().closed_for, Some(100 * SECOND));
}

#[test]
fn only_the_pauses_themselves_count_towards_closing_a_host() {
    let mut bench = Bench::new(RULES, &[("a", 9)]);
    for _ in 0..3 {
        for mut turn in [bench.start(), bench.start()] {
            assert!(bench.pause(&mut turn, None, 100 * SECOND).is_some());
            bench.end(turn, End::Answered { delivered: false });
        }
        bench.now += 3600 * SECOND;
    }
}

#[test]
fn a_pause_elsewhere_holds_only_the_rows_that_lead_there() {
    let mut bench = Bench::new(RULES, &[("a", 9), ("b", 1)]);
    for wait in [Some(200 * SECOND), None] {
        let mut turn = bench.start();
        assert_eq!((&*turn.host, turn.avoided.len()), ("a", 0));
        assert_eq!(bench.pause(&mut turn, Some("b"), 200 * SECOND), wait);
        bench.end(turn, End::Answered { delivered: false });
        if wait.is_some() {
            assert_eq!(bench.deliver(1), "b");
        }
        let next = bench.start();
        assert_eq!(next.avoided, ["b".parse().unwrap()]);
        bench.end(next, DELIVERED);
        bench.now += 200 * SECOND;
    }
    assert_eq!(bench.start().avoided.len(), 1, "it has asked for too much");
}

#[test]
fn rows_that_wait_to_be_retried_slow_their_host_sooner_than_untried_ones() {
    for (end, most) in [(End::Retry(SECOND), 64), (End::PutBack(SECOND), 1024)] {
        let mut bench = Bench::new(RULES, &[("a", 2000)]);
        for _ in 0..most {
            let turn = bench.start();
            bench.end(turn, end);
        }
        assert_eq!(bench.limit(), Limit::Backoff);
    }
}

#[test]
fn hosts_that_only_wait_for_a_browser_make_room_for_others() {
    let mut bench = Bench::new(RULES, &[]);
    let waiting = Backlog { deferred: 3, interval: SECOND, ..fresh(0) };
    bench.schedule.open("waiting".into(), waiting, bench.now);
    for number in 1..MAX_OPEN_HOSTS {
        assert_eq!(bench.schedule.make_room(bench.now), None);
        bench.schedule.open(number.to_string().into(), fresh(1), bench.now);
    }
    assert_eq!(bench.schedule.make_room(bench.now), Some(("waiting".into(), waiting)));
    bench.schedule.open("last".into(), fresh(1), bench.now);
    assert_eq!(bench.schedule.make_room(bench.now), None);
}

#[test]
fn rows_that_need_a_browser_leave_the_others_their_places() {
    let mut bench = Bench::new(Rules { concurrency: 1, ..RULES }, &[("a", 5)]);
    let mut browsing = bench.start();
    assert!(bench.schedule.climb(&mut browsing, false, bench.now));
    let mut second = bench.start();
    assert!(!bench.schedule.climb(&mut second, false, bench.now));
    bench.end(second, End::Deferred);
    assert_eq!(bench.deliver(3), "aaa");
    assert_eq!(bench.limit(), Limit::Browsers);
    bench.end(browsing, DELIVERED);
    assert_eq!(bench.next().unwrap().job, Job::Deferred);
}

#[test]
fn one_row_takes_a_challenge_for_its_host() {
    let rules = Rules { concurrency: 4, browsers: 4, per_host: 4, ..RULES };
    let mut bench = Bench::new(rules, &[("a", 9)]);
    let (mut first, mut second, mut late) = (bench.start(), bench.start(), bench.start());
    assert!(bench.schedule.climb(&mut first, true, bench.now));
    assert!(!bench.schedule.climb(&mut second, true, bench.now));
    bench.end(second, End::Deferred);
    assert_eq!(bench.limit(), Limit::Browsers);

    bench.now += SECOND;
    bench.end(first, DELIVERED);
    assert!(!bench.schedule.climb(&mut late, true, bench.now), "it has not tried the clearance");
    assert_eq!(bench.deliver(7).len(), 7);
}

#[test]
fn a_challenge_that_never_clears_holds_its_host_only_briefly() {
    let mut bench = Bench::new(RULES, &[("a", 9)]);
    let mut stuck = bench.start();
    assert!(bench.schedule.climb(&mut stuck, true, bench.now));
    bench.now = bench.next().unwrap_err().until.unwrap();
    assert_eq!(bench.deliver(8).len(), 8);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8), ..ProptestConfig::default() })]

    #[test]
    fn every_row_is_answered_once_within_the_limits(
        rows in prop::array::uniform3(1..12u64),
        (concurrency, per_host, run_rows) in (1..4usize, 1..4usize, 1..5u32),
        events in prop::collection::vec((any::<prop::sample::Index>(), 0..8u8), 0..80),
    ) {
        let interval = SECOND * (run_rows % 2);
        let rules = Rules { concurrency, per_host, run_rows, interval, obey_robots: true, ..RULES };
        let mut bench = Bench::new(rules, &[("a", rows[0]), ("b", rows[1]), ("c", rows[2])]);
        let (mut out, mut answered) = (Vec::<Turn>::new(), 0);
        let mut events = events.into_iter();
        while !bench.schedule.is_empty() || !bench.unopened.is_empty() {
            let wait = loop {
                match bench.next() {
                    Ok(turn) if turn.job == Job::Robots => out.push(turn),
                    Ok(turn) => out.push(Turn { job: Job::Row(0), ..turn }),
                    Err(wait) => break wait,
                }
            };
            let asking = || out.iter().filter(|turn| turn.closed_for.is_none());
            prop_assert!(asking().filter(|turn| turn.lane == Lane::Http).count() <= concurrency);
            prop_assert!(asking().filter(|turn| turn.lane == Lane::Browser).count() <= 1);
            prop_assert!(asking().filter(|turn| &*turn.host == "a").count() <= per_host);
            if out.is_empty() {
                bench.now = wait.until.expect("the schedule is stuck");
                continue;
            }
            let (index, event) = events.next().map_or((0, 0), |(at, it)| (at.index(out.len()), it));
            let (mut turn, now) = (out.remove(index), bench.now);
            let checked = |allowed, refused| End::Checked { allowed, refused, crawl_delay: Duration::ZERO };
            let end = match (turn.job, event) {
                (Job::Robots, _) if turn.closed_for.is_some() => checked(0, 0),
                _ if turn.closed_for.is_some() => DELIVERED,
                _ if !bench.schedule.send(&mut turn, now) => End::PutBack(Duration::ZERO),
                (_, 1) => End::Retry(SECOND),
                (_, 2 | 3) => {
                    bench.pause(&mut turn, None, SECOND * [100, 400][usize::from(event - 2)]);
                    End::Retry(SECOND)
                }
                (Job::Robots, 4) => checked(0, 1),
                (Job::Robots, _) => checked(1, 0),
                (_, 4..) if bench.schedule.climb(&mut turn, event > 5, now) => {
                    out.push(turn);
                    continue;
                }
                (_, 4..) => End::Deferred,
                (_, 0) => DELIVERED,
            };
            answered += u64::from(end == DELIVERED || end == checked(0, 1));
            bench.end(turn, end);
        }
        prop_assert_eq!(answered, rows.iter().sum::<u64>());
    }
}
