//! Whether a page has settled: a pure function of what was observed, and when.
//!
//! Nothing tells a slow answer from a long poll, or a timer that will render from one that will
//! report to a tracker. So the page is given time only while it has something pending, and the more
//! time the less finished it looks.

use std::time::Duration;

use tokio::time::Instant;

/// How the page looks, by the verdict on its DOM and the gaps in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Looks {
    /// Accepted, with nothing amiss.
    Finished,
    /// Accepted, but it has an empty container.
    Vacant,
    /// Accepted, but so short that it may be a notice, or the frame for its content.
    Short,
    /// Accepted, but it shows a placeholder, is both short and vacant, or is still being parsed.
    Unfinished,
    /// It would be accepted, but for what the caller waits for.
    Unmet,
    /// A shell, or a placeholder where the caller waits for something.
    Lacking,
    /// An error status. A script may yet lead on, as that of an unknown challenge would.
    Refused,
    /// A check that may clear by itself.
    Challenged,
    /// A consent wall, whose buttons may still be loading.
    ConsentWall,
    /// A consent wall whose refusal has been clicked.
    ConsentRefused,
    /// Waiting changes nothing, as with a CAPTCHA.
    Hopeless,
}

/// What could still change the page.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pending {
    /// The document is still arriving, or the next is on its way.
    pub document: bool,
    /// A first request for a script, a frame or data.
    pub request: bool,
    /// One of those requests loads the page's own data.
    pub data_request: bool,
    /// Something that may deliver at any time or never: a socket, a worker, the `load` event, or
    /// timers of unknown delay.
    pub open_ended: bool,
    /// A poll or a tracker is under way, or the page is computing.
    pub background: bool,
    /// When the next timer that runs once, or the next scheduled navigation, is due.
    pub timer: Option<Instant>,
    /// When the next repeating timer or animation frame is due.
    pub tick: Option<Instant>,
}

#[derive(Clone, Copy, Debug)]
pub struct Observation {
    pub now: Instant,
    pub looks: Looks,
    /// Something has arrived since that look began.
    pub is_outdated: bool,
    /// Since when it has looked so; the accepted looks count as one.
    pub since: Instant,
    pub pending: Pending,
    /// When its text last grew; at first, when it was first seen.
    pub last_growth: Instant,
    /// That growth was one piece of a series, which a ticker or a channel brings.
    pub grows_in_steps: bool,
    /// When its text last grew or a request began or ended.
    pub last_progress: Instant,
    /// When anything at all was last pending.
    pub last_stir: Instant,
    /// When the wait for a challenge ends.
    pub challenge_limit: Option<Instant>,
    /// When the wait for data requests ends.
    pub data_deadline: Instant,
    pub last_data_response: Option<Instant>,
    /// The page shows a spinner, a skeleton or "Loading…".
    pub has_placeholder: bool,
    /// Text has come from a socket, an event stream or a worker.
    pub grows_by_channel: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    /// More time would not change the page.
    Settled,
    /// It is still busy, but has had its time.
    Enough,
    Wait,
}

struct Patience {
    /// How long a request or a timer may take, from the last progress.
    for_work: Duration,
    /// The same for what seems to be a poll or a tracker, but may be bringing the content.
    for_polling: Duration,
    /// The same for ticks. On a page that has its text, they are taken for a clock.
    for_ticks: Duration,
    in_all: Duration,
}

const fn patience(work_ms: u64, polling_ms: u64, ticks_ms: u64, in_all_ms: u64) -> Patience {
    Patience {
        for_work: Duration::from_millis(work_ms),
        for_polling: Duration::from_millis(polling_ms),
        for_ticks: Duration::from_millis(ticks_ms),
        in_all: Duration::from_millis(in_all_ms),
    }
}

// Each is a little over a round delay that pages like to use.
const FINISHED: Patience = patience(1_100, 0, 0, 4_000);
const VACANT: Patience = patience(2_600, 1_100, 0, 6_000);
const SHORT: Patience = patience(6_100, 3_100, 1_100, 10_000);
const UNFINISHED: Patience = patience(8_100, 4_100, 4_100, 12_000);
const REFUSED: Patience = patience(5_100, 2_100, 2_100, 10_000);
/// A lacking page's requests have until the deadline. All else has this long without progress, and
/// the next long with. So have the requests of an unmet page, where one may well be a long poll.
const LACKING: Duration = Duration::from_millis(10_100);
const LACKING_IN_ALL: Duration = Duration::from_secs(15);

/// Ticks keep an accepted page only while they add text at least this often. A clock adds none.
const GROWTH_INTERVAL: Duration = Duration::from_millis(250);
/// Or this often, once they have shown that they bring content.
const STEP_INTERVAL: Duration = Duration::from_millis(1_100);
/// How long a page without content must have nothing pending. It covers what cannot be observed,
/// such as a database read or the end of a CSS animation.
const STILLNESS: Duration = Duration::from_millis(1_500);

pub fn decide(seen: &Observation) -> Decision {
    match weigh(seen) {
        Decision::Settled if seen.is_outdated => Decision::Wait,
        decision => decision,
    }
}

/// The decision once time has run out. An unmet page that has stopped changing has shown what it has.
pub fn decide_at_deadline(seen: &Observation) -> Decision {
    let has_stalled = !seen.pending.document && seen.now >= seen.last_progress + VACANT.for_work;
    if seen.looks == Looks::Unmet && has_stalled { Decision::Settled } else { Decision::Wait }
}

/// Whether an accepted page is known to be loading more content. `decision` ended the wait;
/// [`Decision::Wait`] means that the budget did.
pub fn is_still_loading(observation: &Observation, decision: Decision) -> bool {
    let Observation { now, looks, pending, last_growth, .. } = *observation;
    let is_out_of_time = decision == Decision::Wait;
    let awaits_request = pending.request
        && (looks == Looks::Unfinished || (is_out_of_time && looks != Looks::Finished));
    let awaits_placeholder = observation.has_placeholder
        && (is_out_of_time || pending.background || pending.timer.is_some());
    // A page that a channel or a poll keeps extending is complete at every moment.
    let is_live_feed = observation.grows_by_channel || pending.request || pending.background;
    let is_growing = decision != Decision::Settled
        && !is_live_feed
        && last_growth > observation.since
        && now < last_growth + STEP_INTERVAL;
    pending.data_request
        || pending.document
        || awaits_request
        || awaits_placeholder
        || is_growing
        || (is_out_of_time && observation.is_outdated)
}

/// Whether a page that has arrived shows nothing, and has made no progress for long.
pub fn is_blocked(seen: &Observation) -> bool {
    let Observation { now, looks, pending, last_progress, .. } = *seen;
    looks == Looks::Lacking && !pending.document && now >= last_progress + LACKING
}

fn weigh(seen: &Observation) -> Decision {
    let Observation { now, pending, .. } = *seen;
    let is_still = !pending.any() && now >= seen.last_stir.max(seen.last_progress) + STILLNESS;
    match seen.looks {
        Looks::Challenged if seen.challenge_limit.is_some_and(|at| now >= at) => Decision::Enough,
        _ if pending.document => Decision::Wait,
        Looks::ConsentWall => within(seen, &VACANT),
        Looks::Finished
        | Looks::Vacant
        | Looks::Short
        | Looks::Unfinished
        | Looks::Unmet
        | Looks::ConsentRefused
            if pending.data_request && now < seen.data_deadline =>
        {
            Decision::Wait
        }
        Looks::ConsentRefused if now < seen.since + STILLNESS => Decision::Wait,
        Looks::ConsentRefused => within(seen, &VACANT),
        Looks::Finished => within(seen, &FINISHED),
        Looks::Vacant => within(seen, &VACANT),
        Looks::Short => within(seen, &SHORT),
        Looks::Unfinished => within(seen, &UNFINISHED),
        Looks::Refused => within(seen, &REFUSED),
        // An app's shell may hold a CAPTCHA for a form that is still to come.
        Looks::Hopeless if pending.request && now < seen.since + FINISHED.for_work => {
            Decision::Wait
        }
        Looks::Hopeless => Decision::Settled,
        Looks::Lacking | Looks::Unmet | Looks::Challenged if is_still => Decision::Settled,
        Looks::Lacking if pending.request => Decision::Wait,
        Looks::Lacking | Looks::Unmet if now >= seen.last_progress + LACKING => Decision::Settled,
        Looks::Lacking | Looks::Unmet if now >= get_total_deadline(seen, LACKING_IN_ALL) => {
            Decision::Enough
        }
        Looks::Lacking | Looks::Unmet | Looks::Challenged => Decision::Wait,
    }
}

impl Pending {
    pub fn any(&self) -> bool {
        let Self { document, request, open_ended, background, timer, tick, .. } = *self;
        document || request || open_ended || background || timer.is_some() || tick.is_some()
    }
}

/// Returns when the wait for a busy page ends. A late data response extends `total_timeout`, so that
/// the page can render it.
fn get_total_deadline(observation: &Observation, total_timeout: Duration) -> Instant {
    let render_deadline = observation
        .last_data_response
        .map(|time| time.min(observation.data_deadline) + FINISHED.for_work);
    let deadline = observation.since + total_timeout;
    render_deadline.map_or(deadline, |time| time.max(deadline))
}

fn within(seen: &Observation, patience: &Patience) -> Decision {
    let Observation { now, pending, .. } = *seen;
    let work_limit = seen.last_progress + patience.for_work;
    let polling_limit = seen.last_progress + patience.for_polling;
    let interval = if seen.grows_in_steps { STEP_INTERVAL } else { GROWTH_INTERVAL };
    let tick_limit = (seen.last_progress + patience.for_ticks).max(seen.last_growth + interval);
    let has_hope = ((pending.request || pending.open_ended) && now < work_limit)
        || (pending.background && now < polling_limit)
        || pending.timer.is_some_and(|due| due <= work_limit)
        || pending.tick.is_some_and(|due| due <= tick_limit);
    match (has_hope, now < get_total_deadline(seen, patience.in_all)) {
        (true, true) => Decision::Wait,
        (true, false) => Decision::Enough,
        (false, _) => Decision::Settled,
    }
}

#[cfg(test)]
mod tests {
    use super::Decision::{Enough, Settled, Wait};
    use super::Looks::*;
    use super::*;

    const IDLE: Pending = Pending {
        document: false,
        request: false,
        data_request: false,
        open_ended: false,
        background: false,
        timer: None,
        tick: None,
    };
    const REQUEST: Pending = Pending { request: true, ..IDLE };
    const DATA_REQUEST: Pending = Pending { data_request: true, ..REQUEST };

    fn after(start: Instant, ms: u64) -> Instant {
        start + Duration::from_millis(ms)
    }

    /// A page that has not changed since `start`, `ms` ago.
    fn seen(start: Instant, ms: u64, looks: Looks, pending: Pending) -> Observation {
        Observation {
            now: after(start, ms),
            looks,
            is_outdated: false,
            since: start,
            pending,
            last_growth: start,
            grows_in_steps: false,
            last_progress: start,
            last_stir: start,
            challenge_limit: Some(after(start, 15_000)),
            data_deadline: after(start, 20_000),
            last_data_response: None,
            has_placeholder: false,
            grows_by_channel: false,
        }
    }

    #[test]
    fn a_page_is_given_time_by_how_it_looks_and_what_is_pending() {
        let start = Instant::now();
        let timer = |ms| Pending { timer: Some(after(start, ms)), ..IDLE };
        let tick = |ms| Pending { tick: Some(after(start, ms)), ..IDLE };
        let poll = Pending { background: true, ..IDLE };
        let leaving = Pending { document: true, ..IDLE };
        for (looks, pending, ms, expected) in [
            (Finished, IDLE, 0, Settled),
            (Unfinished, IDLE, 0, Settled),
            (Refused, IDLE, 0, Settled),
            (Finished, poll, 0, Settled),
            (Unfinished, poll, 4_000, Wait),
            (Unfinished, poll, 4_100, Settled),
            (Finished, tick(1_000), 0, Settled),
            (Finished, tick(200), 0, Wait),
            (Finished, tick(400), 200, Settled),
            (Unfinished, tick(1_000), 0, Wait),
            (Finished, timer(1_000), 0, Wait),
            (Finished, timer(2_000), 0, Settled),
            (Vacant, timer(2_000), 0, Wait),
            (Vacant, poll, 1_000, Wait),
            (Short, IDLE, 0, Settled),
            (Short, timer(5_000), 0, Wait),
            (Short, REQUEST, 5_000, Wait),
            (Short, poll, 3_000, Wait),
            (Short, tick(1_000), 0, Wait),
            (Short, tick(2_000), 1_000, Settled),
            (Unmet, REQUEST, 10_000, Wait),
            (Unmet, REQUEST, 10_100, Settled),
            (Unmet, IDLE, 1_500, Settled),
            (Refused, timer(5_000), 0, Wait),
            (Finished, REQUEST, 1_099, Wait),
            (Finished, REQUEST, 1_100, Settled),
            (Finished, DATA_REQUEST, 19_999, Wait),
            (Finished, DATA_REQUEST, 20_000, Settled),
            (Unmet, DATA_REQUEST, 19_999, Wait),
            (ConsentWall, IDLE, 0, Settled),
            (ConsentWall, DATA_REQUEST, 2_600, Settled),
            (ConsentRefused, IDLE, 1_499, Wait),
            (ConsentRefused, IDLE, 1_500, Settled),
            (Finished, leaving, 60_000, Wait),
            (Lacking, REQUEST, 60_000, Wait),
            (Lacking, IDLE, 1_499, Wait),
            (Lacking, IDLE, 1_500, Settled),
            (Lacking, tick(10_200), 10_000, Wait),
            (Lacking, tick(10_200), 10_100, Settled),
            (Challenged, IDLE, 1_500, Settled),
            (Challenged, poll, 14_999, Wait),
            (Challenged, leaving, 15_000, Enough),
            (Hopeless, timer(100), 0, Settled),
            (Hopeless, REQUEST, 0, Wait),
            (Hopeless, REQUEST, 1_100, Settled),
        ] {
            let decision = decide(&seen(start, ms, looks, pending));
            assert_eq!(decision, expected, "{looks:?} with {pending:?} at {ms} ms");
        }
    }

    #[test]
    fn progress_renews_patience_up_to_a_limit() {
        let start = Instant::now();
        let busy = |ms, looks, pending| {
            let last_progress = after(start, ms - 100);
            decide(&Observation { last_progress, ..seen(start, ms, looks, pending) })
        };
        assert_eq!(busy(3_900, Finished, REQUEST), Wait);
        assert_eq!(busy(4_000, Finished, REQUEST), Enough);
        assert_eq!(busy(14_900, Lacking, IDLE), Wait);
        assert_eq!(busy(15_000, Lacking, IDLE), Enough);
    }

    #[test]
    fn a_ticker_that_brings_content_is_given_its_next_tick() {
        let start = Instant::now();
        let stepping = |ms, due| {
            let pending = Pending { tick: Some(after(start, due)), ..IDLE };
            decide(&Observation { grows_in_steps: true, ..seen(start, ms, Finished, pending) })
        };
        assert_eq!(stepping(0, 1_000), Wait);
        assert_eq!(stepping(1_000, 2_000), Settled);
    }

    #[test]
    fn at_the_deadline_only_an_unmet_page_that_has_stalled_is_settled() {
        let at_deadline = |ms, looks| decide_at_deadline(&seen(Instant::now(), ms, looks, REQUEST));
        assert_eq!(at_deadline(3_000, Unmet), Settled);
        assert_eq!(at_deadline(1_000, Unmet), Wait);
        assert_eq!(at_deadline(3_000, Lacking), Wait);
    }

    #[test]
    fn late_data_response_extends_total_timeout() {
        let start = Instant::now();
        let pending = Pending { timer: Some(after(start, 8_500)), ..IDLE };
        let last_progress = after(start, 8_000);
        let observation = Observation { last_progress, ..seen(start, 8_100, Finished, pending) };
        assert_eq!(decide(&observation), Enough);
        let last_data_response = Some(last_progress);
        assert_eq!(decide(&Observation { last_data_response, ..observation }), Wait);
    }

    #[test]
    fn reports_only_known_loading_content() {
        let start = Instant::now();
        let poll = Pending { background: true, open_ended: true, ..IDLE };
        for (looks, pending, decision, expected) in [
            (Finished, DATA_REQUEST, Settled, true),
            (Finished, REQUEST, Settled, false),
            (Finished, poll, Wait, false),
            (Vacant, REQUEST, Settled, false),
            (Vacant, REQUEST, Wait, true),
            (Unfinished, REQUEST, Settled, true),
            (Unfinished, IDLE, Settled, false),
        ] {
            let is_loading = is_still_loading(&seen(start, 4_000, looks, pending), decision);
            assert_eq!(is_loading, expected, "{looks:?}, {pending:?}, {decision:?}");
        }
        let last_growth = after(start, 3_900);
        let growing = Observation { last_growth, ..seen(start, 4_000, Finished, IDLE) };
        assert!(is_still_loading(&growing, Enough));
        assert!(!is_still_loading(&Observation { grows_by_channel: true, ..growing }, Enough));
    }

    #[test]
    fn an_outdated_look_settles_nothing() {
        let finished = seen(Instant::now(), 0, Finished, IDLE);
        assert_eq!(decide(&Observation { is_outdated: true, ..finished }), Wait);
    }
}
