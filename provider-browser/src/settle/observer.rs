//! Looks at a tab now and then, and keeps what the decision needs to know.

use std::time::Duration;

use abg_protocol::{ErrorType, Fetch, Reason, is_web};
use tokio::time::Instant;

use super::decision::{Looks, Observation, Pending};
use super::mark::Mark;
use super::parse_masked;
use crate::capture::{Capture, Gaps, capture};
use crate::tab::{Head, Pulse, Tab, TabState};

/// Text has grown when it is this much longer than it ever was. A clock or a counter never is.
const GROWTH_BYTES: usize = 4;
/// A tick that adds this much brings content. A clock that shows for the first time adds less.
const STEP_BYTES: usize = 25;
/// A page with less text than this may be just the frame for its content.
pub const SHORT_CHARS: u64 = 400;
/// A page is computing if its tasks took this share of the time between two looks.
const BUSY_SHARE: f64 = 0.25;
/// How long after it is due a scheduled navigation may take to show as a request.
const NAVIGATION_LAG: Duration = Duration::from_millis(500);
/// A timer this far off is an expiry, not a step towards content.
const TIMER_HORIZON: Duration = Duration::from_secs(15);
/// How long a fetch waits for a document's data requests. One of them may be a long poll.
const FETCH_DATA_TIMEOUT: Duration = Duration::from_secs(20);
/// The same in a browsing session, whose agent can read the page again later.
const SESSION_DATA_TIMEOUT: Duration = Duration::from_secs(5);

/// A document as it was at one moment.
pub struct Look {
    pub head: Head,
    pub capture: Capture,
    pub looks: Looks,
    /// The state of the tab when it began.
    mark: Mark,
    began: Instant,
    pulse: Pulse,
    /// The page was computing, or had a poll out whose answer this look may have missed.
    was_busy: bool,
    history: History,
}

/// What the looks at one document add up to.
#[derive(Clone, Copy)]
struct History {
    since: Instant,
    most_text: usize,
    last_growth: Instant,
    grows_in_steps: bool,
    last_stir: Instant,
    /// Text has come from a socket, an event stream or a worker.
    channel_delivered: bool,
}

impl History {
    fn new(now: Instant, text_bytes: usize) -> Self {
        Self {
            since: now,
            most_text: text_bytes,
            last_growth: now,
            grows_in_steps: false,
            last_stir: now,
            channel_delivered: false,
        }
    }
}

impl Look {
    /// The history once `next`, a later look at the same document, is added to it.
    fn history_with(&self, next: &Self, state: &TabState) -> History {
        let (now, text_bytes) = (Instant::now(), next.capture.text_bytes);
        let growth = text_bytes.saturating_sub(self.history.most_text);
        let is_same_stage =
            self.looks == next.looks || (is_accepted(self.looks) && is_accepted(next.looks));
        // The page behind a notice or a challenge may be the shorter of the two.
        let mut history = if is_same_stage { self.history } else { History::new(now, text_bytes) };
        if growth < GROWTH_BYTES {
            return history;
        }

        let traffic = &state.traffic;
        let has_passed = |due: Option<Instant>| due.is_some_and(|due| due <= now);
        let is_unasked =
            self.mark.deliveries == traffic.deliveries && !has_passed(self.pulse.timer);
        let by_tick = is_unasked && has_passed(self.pulse.tick);
        // No event tells of a worker's message.
        let by_channel = traffic.last_message > Some(self.began)
            || (traffic.has_workers() && is_unasked && !by_tick);
        // One message that leaves the page complete is taken to be all of its content.
        let is_series = history.channel_delivered || next.looks != Looks::Finished;
        history.grows_in_steps = (by_tick && growth >= STEP_BYTES) || (by_channel && is_series);
        history.channel_delivered |= by_channel;
        History { most_text: text_bytes, last_growth: now, ..history }
    }
}

pub struct Observer<'a> {
    tab: &'a Tab,
    fetch: &'a Fetch,
    last: Option<Look>,
    first_challenge: Option<Instant>,
    /// The number of the document in which a consent refusal was last clicked.
    refused_document: Option<usize>,
}

impl<'a> Observer<'a> {
    pub fn new(tab: &'a Tab, fetch: &'a Fetch) -> Self {
        Self { tab, fetch, last: None, first_challenge: None, refused_document: None }
    }

    pub fn last(&self) -> Option<&Look> {
        self.last.as_ref()
    }

    /// Restarts the timeouts, so that the page has time to react to the click.
    pub fn record_consent_refusal(&mut self) {
        if let Some(look) = &mut self.last {
            look.history = History::new(Instant::now(), look.capture.text_bytes);
            self.refused_document = Some(look.mark.documents);
        }
    }

    pub fn is_current(&self, look: &Look) -> bool {
        look.mark.documents == self.tab.state().navigation.shown.len()
    }

    /// A look fails if the document goes away under it. The next one is then of the new document.
    pub async fn look(&mut self) {
        let began = Instant::now();
        let mark = || Mark::of(&self.tab.state());
        let was_polling = self.tab.state().traffic.has_background();
        // The pulse comes first: a timer that it no longer reports has left its work in the DOM.
        let (mut before, mut pulse) = (mark(), self.tab.pulse().await);
        if before != mark() {
            // Far cheaper than a capture that is outdated from the start.
            (before, pulse) = (mark(), self.tab.pulse().await);
        }
        let head = self.tab.state().navigation.shown.last().cloned();
        if let (Some(head), Ok(pulse)) = (head, pulse)
            && let Ok(capture) = capture(self.tab).await
            && before.documents == mark().documents
        {
            let look = self.appraise(began, before, head, pulse, capture);
            self.keep(Look { was_busy: look.was_busy || was_polling, ..look });
        }
    }

    fn appraise(
        &self,
        began: Instant,
        mark: Mark,
        mut head: Head,
        pulse: Pulse,
        capture: Capture,
    ) -> Look {
        head.url = capture.url.parse().ok().filter(is_web).unwrap_or(head.url);
        let previous = self.last().filter(|look| look.mark.documents == mark.documents);
        let looks = match previous {
            Some(previous) if previous.capture.html == capture.html => previous.looks,
            _ => self.judge(&head, &capture),
        };
        let history = History::new(Instant::now(), capture.text_bytes);
        let mut look = Look { head, capture, looks, mark, began, pulse, was_busy: false, history };
        if let Some(previous) = previous {
            let work = pulse.work.saturating_sub(previous.pulse.work);
            look.was_busy = work > (began - previous.began).mul_f64(BUSY_SHARE);
            look.history = previous.history_with(&look, &self.tab.state());
        }
        look
    }

    fn keep(&mut self, mut look: Look) {
        let now = Instant::now();
        if look.looks == Looks::Challenged {
            self.first_challenge.get_or_insert(now);
        }
        if pending(&self.tab.state(), &look, now).any() {
            look.history.last_stir = now;
        }
        self.last = Some(look);
    }

    fn judge(&self, head: &Head, capture: &Capture) -> Looks {
        let parsed = parse_masked(self.tab, head, capture.body(&self.fetch.reading));
        match parsed.verdict(&self.fetch.reading) {
            Ok(page) if page.doubtful || parsed.refresh().is_some() => Looks::Unfinished,
            Ok(page) => match (capture.gaps, page.text_chars < SHORT_CHARS) {
                (Gaps::Placeholder, _) | (Gaps::Vacancy, true) => Looks::Unfinished,
                (Gaps::Vacancy, false) => Looks::Vacant,
                (Gaps::None, true) => Looks::Short,
                (Gaps::None, false) => Looks::Finished,
            },
            Err(failure) if failure.reason == Reason::ConsentRequired => Looks::ConsentWall,
            Err(failure) if is_condition(failure.reason) && capture.gaps != Gaps::Placeholder => {
                Looks::Unmet
            }
            Err(failure) => match failure.reason.error_type() {
                ErrorType::ContentMissing => Looks::Lacking,
                ErrorType::ChallengeSuspected | ErrorType::JavascriptRequired => Looks::Challenged,
                ErrorType::InteractiveChallenge | ErrorType::IpBlocked => Looks::Hopeless,
                ErrorType::Http403
                | ErrorType::Http429
                | ErrorType::Http5xx
                | ErrorType::ContentMismatch
                | ErrorType::DnsError
                | ErrorType::ConnectionError
                | ErrorType::TlsError
                | ErrorType::Timeout
                | ErrorType::ProviderError
                | ErrorType::EnvironmentError
                | ErrorType::NotMeasured
                | ErrorType::None => Looks::Refused,
            },
        }
    }

    /// `None` until the document that is showing has been looked at. A challenge that keeps
    /// reloading stays in view, so that its time limit holds.
    pub fn observation(&self) -> Option<Observation> {
        let look = self.last()?;
        let is_current = self.is_current(look);
        if !is_current && look.looks != Looks::Challenged {
            return None;
        }
        let (now, state) = (Instant::now(), self.tab.state());
        let History { since, last_growth, grows_in_steps, last_stir, .. } = look.history;
        let challenge_wait = self.fetch.challenge_wait_ms.map(Duration::from_millis);
        let mut pending = pending(&state, look, now);
        pending.document |= !is_current;
        let looks = match look.looks {
            Looks::ConsentWall if self.refused_document == Some(look.mark.documents) => {
                Looks::ConsentRefused
            }
            // An application may show "Not found" or an error until its data arrives.
            Looks::Refused if pending.data_request && look.head.status == 200 => Looks::Unmet,
            looks if look.mark.parsed => looks,
            looks if is_accepted(looks) => Looks::Unfinished,
            Looks::Unmet | Looks::ConsentWall => Looks::Lacking,
            Looks::Hopeless => Looks::Refused,
            looks => looks,
        };
        let data_timeout =
            if self.tab.is_in_session() { SESSION_DATA_TIMEOUT } else { FETCH_DATA_TIMEOUT };
        Some(Observation {
            now,
            looks,
            is_outdated: look.mark != Mark::of(&state),
            since,
            pending,
            last_growth,
            grows_in_steps,
            last_progress: state.traffic.last_request.map_or(last_growth, |at| at.max(last_growth)),
            last_stir,
            challenge_limit: self.first_challenge.zip(challenge_wait).map(|(at, wait)| at + wait),
            data_deadline: since + data_timeout,
            last_data_response: state.traffic.last_data_response,
            has_placeholder: look.capture.gaps == Gaps::Placeholder,
            grows_by_channel: look.history.channel_delivered,
        })
    }

    /// Chromium shows a PDF that is served as HTML as so much text, and may take UTF-8 that nothing
    /// declares for an older encoding.
    pub fn shows_misread_body(&self) -> bool {
        self.last().filter(|look| self.is_current(look)).is_some_and(
            |Look { head, capture, .. }| {
                capture.html.starts_with("<html><head></head><body>%PDF-")
                    || (capture.is_garbled && !head.names_charset() && !self.tab.is_in_session())
            },
        )
    }

    /// A challenge can be gone before the first look. It then shows as an earlier document that
    /// was refused, or that gave way to another at the same address.
    pub fn passed_challenge(&self) -> bool {
        let state = self.tab.state();
        let gave_way = |(last, earlier): (&Head, &[Head])| {
            earlier.iter().any(|head| head.status != 200 || head.url == last.url)
        };
        // A consent refusal reloads the page too.
        self.first_challenge.is_some()
            || (self.refused_document.is_none()
                && state.navigation.shown.split_last().is_some_and(gave_way))
    }
}

fn is_accepted(looks: Looks) -> bool {
    matches!(looks, Looks::Finished | Looks::Vacant | Looks::Short | Looks::Unfinished)
}

fn is_condition(reason: Reason) -> bool {
    use Reason::{ExpectedTextMissing, SelectorUnmatched, WaitForUnmatched};
    matches!(reason, ExpectedTextMissing | WaitForUnmatched | SelectorUnmatched)
}

fn pending(TabState { navigation, traffic, .. }: &TabState, look: &Look, now: Instant) -> Pending {
    let scheduled = navigation.scheduled.filter(|&due| now < due + NAVIGATION_LAG);
    let is_near = |due: &Instant| *due < now + TIMER_HORIZON;
    // A channel that has shown what it is for holds the page only as a ticker would.
    let streams = traffic.has_channels() && look.history.channel_delivered;
    let listens = traffic.has_channels() && !streams;
    // On a complete page, a countdown is to a sale or a match.
    let countdown = look
        .pulse
        .countdown
        .filter(|_| matches!(look.looks, Looks::Short | Looks::Unfinished | Looks::Refused));
    Pending {
        document: navigation.under_way || navigation.is_streaming(),
        request: traffic.has_requests(),
        data_request: traffic.has_data_requests(),
        open_ended: listens || look.pulse.unknown_timers || !navigation.loaded,
        background: traffic.has_background() || look.was_busy,
        timer: [look.pulse.timer, scheduled, countdown].into_iter().flatten().min().filter(is_near),
        tick: if streams { Some(now) } else { look.pulse.tick.filter(is_near) },
    }
}
