//! Waits until a tab shows its page, or plainly never will, and reads it.

mod consent;
mod decision;
mod mark;
mod observer;
mod stall;

use std::time::Duration;

use abg_page::{Body, Parsed, Response};
use abg_protocol::{ErrorType, Failure, Fetch, Page, PartialReason, Reading, Reason};
use tokio::time::{Instant, timeout_at};

use self::consent::ConsentHandler;
use self::decision::{Decision, Looks, decide, decide_at_deadline, is_still_loading};
use self::mark::Mark;
use self::observer::{Look, Observer, SHORT_CHARS};
use self::stall::Stalls;
use crate::capture::Capture;
use crate::tab::{Ending, Head, Tab, TabState};

/// How often a waiting page is looked at when no event gives a reason to.
const LOOK_INTERVAL: Duration = Duration::from_millis(50);
/// Between such looks the page gets this many times as long as the last one took.
const REST_FACTOR: u32 = 3;
/// Kept back from the deadline, to format the page and collect its cookies.
const WRAP_UP: Duration = Duration::from_millis(100);
/// As many documents as Chromium allows redirects.
const MAX_DOCUMENTS: usize = 20;

/// Follows the navigation that `tab` has begun to its last document.
pub async fn read_when_settled(
    tab: &Tab,
    fetch: &Fetch,
    deadline: Instant,
) -> Result<Page, Failure> {
    let mut observer = Observer::new(tab, fetch);
    let mut stalls = Stalls::default();
    let stop = deadline - WRAP_UP;
    let decision = timeout_at(stop, settle(tab, &mut observer, &mut stalls, stop)).await;
    let decision =
        decision.ok().or_else(|| observer.observation().as_ref().map(decide_at_deadline));
    let decision = decision.unwrap_or(Decision::Wait);
    // A file that the browser hands over is never captured.
    tab.refresh_mask().await?;
    let result = conclude(tab, &observer, decision, &fetch.reading);
    let is_lacking = match &result {
        Ok(page) => page.doubtful,
        Err(failure) => failure.reason.error_type() == ErrorType::ContentMissing,
    };
    if let Some(head) =
        tab.state().navigation.shown.last().filter(|_| is_lacking && stalls.left_out_scripts)
    {
        return Err(head.failure(Reason::TimedOut, "a script that the page needs did not arrive"));
    }
    let mut page = Page { passed_challenge: observer.passed_challenge(), ..result? };
    let is_file = tab.state().navigation.ending.is_some();
    let Some(observation) = observer.observation().filter(|_| !is_file) else { return Ok(page) };
    if stalls.terminated_script || is_still_loading(&observation, decision) {
        page.partial_reason = Some(PartialReason::StillLoading);
    }
    // The caller's own conditions overrule the heuristic.
    let has_conditions = fetch.reading.expected_text.is_some() || fetch.reading.wait_for.is_some();
    let shows_load_error = observer.last().is_some_and(|look| look.capture.shows_load_error);
    match tab.state().traffic.get_failure() {
        Some(cause) if shows_load_error && !has_conditions && !observation.pending.data_request => {
            let evidence = format!("a request failed ({cause}), and the page shows no content");
            Err(Failure::new(Reason::ErrorPage, evidence).at(page.document))
        }
        _ => Ok(page),
    }
}

async fn settle(
    tab: &Tab,
    observer: &mut Observer<'_>,
    stalls: &mut Stalls,
    stop: Instant,
) -> Decision {
    let mut is_new_document = false;
    let mut consent = ConsentHandler::default();
    loop {
        let mark = Mark::of(&tab.state());
        if mark.has_ended || mark.documents > MAX_DOCUMENTS {
            return Decision::Enough;
        }
        let started = Instant::now();
        // A new document is first given a moment to be parsed.
        if mark.is_showing() && (mark.parsed || !is_new_document) {
            tokio::select! {
                () = observer.look() => {}
                () = tab.until( |state| mark.is_left(state)) => {}
                () = stalls.stop_hanging_script(tab, stop) => {}
            }
        }
        if observer.shows_misread_body() && !tab.state().navigation.is_buffered {
            tab.reload_buffered();
            continue;
        }
        let seen = observer.observation();
        if seen.is_some_and(|seen| stalls.leave_out_silent_scripts(tab, &seen)) {
            continue;
        }
        if let Some(observation) = &seen {
            let decision = decide(observation);
            if consent.try_refuse(tab, observer, observation, decision).await {
                continue;
            }
            if decision != Decision::Wait {
                return decision;
            }
        }

        let routine =
            (Instant::now() + started.elapsed() * REST_FACTOR).max(started + LOOK_INTERVAL);
        let timer = seen.and_then(|seen| seen.pending.timer);
        let next = timer.map_or(routine, |due| due.clamp(started + LOOK_INTERVAL / 5, routine));
        let _ = timeout_at(next, tab.until(|state| mark.calls_for_look(state))).await;
        is_new_document = mark.is_left(&tab.state());
    }
}

/// The result, given how the wait ended; [`Decision::Wait`] means that time ran out.
fn conclude(
    tab: &Tab,
    observer: &Observer,
    decision: Decision,
    reading: &Reading,
) -> Result<Page, Failure> {
    let TabState { navigation, traffic, .. } = &*tab.state();
    match &navigation.ending {
        Some(Ending::File(head, body)) => {
            let settled = |failure| Failure { settled: true, ..failure };
            return parse_masked(tab, head, Body::Bytes(body)).read(reading).map_err(settled);
        }
        Some(Ending::Failed(failure)) => return Err(failure.clone()),
        Some(Ending::Crashed(cause)) => {
            return Err(navigation.failure(Reason::ProviderCrashed, cause));
        }
        None => {}
    }

    let timed_out = |evidence| navigation.failure(Reason::TimedOut, evidence);
    let look = observer.last();
    let is_challenge = look.is_some_and(|look| look.looks == Looks::Challenged);
    if navigation.shown.len() > MAX_DOCUMENTS && !is_challenge {
        return Err(navigation.failure(Reason::RedirectLoop, "scripts redirect without end"));
    }
    let Some(Look { head, capture, .. }) =
        look.filter(|it| is_challenge || observer.is_current(it))
    else {
        let answered = !navigation.shown.is_empty() && !navigation.under_way;
        return Err(timed_out(if answered { "the page hangs" } else { "no response" }));
    };
    let cut_short = navigation.is_streaming() && !is_challenge;
    let is_waiting = decision == Decision::Wait && traffic.has_requests();
    match parse_masked(tab, head, capture.body(reading)).read(reading) {
        Ok(page) if page.doubtful && page.text_chars < SHORT_CHARS && is_waiting => {
            Err(head.failure(Reason::TimedOut, "the page was still waiting for its content"))
        }
        Ok(page) if !(cut_short && page.doubtful) => Ok(page),
        Err(_) if traffic.oversized => {
            Err(head.failure(Reason::TooLarge, "something that the page loads passed the cap"))
        }
        Err(Failure { reason: Reason::JavascriptShell | Reason::BlankPage, .. })
            if decision == Decision::Wait =>
        {
            Err(head.failure(Reason::TimedOut, "the page was still empty and busy"))
        }
        Err(failure) if !cut_short => {
            let is_empty = matches!(failure.reason, Reason::JavascriptShell | Reason::BlankPage);
            let fallback =
                is_empty.then(|| read_with_noscript(tab, head, capture, reading)).flatten();
            let settled = decision == Decision::Settled && !is_challenge;
            fallback.ok_or(Failure { settled, ..failure })
        }
        Ok(_) | Err(_) => Err(timed_out("the document was still arriving")),
    }
}

/// Where scripts have shown nothing, what the page offers to browsers without them is its content,
/// if it is more than a notice.
fn read_with_noscript(
    tab: &Tab,
    head: &Head,
    capture: &Capture,
    reading: &Reading,
) -> Option<Page> {
    let Capture { html, noscript, .. } = capture;
    // The byte order mark overrules the encoding that the page came in.
    let source = format!("\u{feff}{html}{noscript}");
    let page = parse_masked(tab, head, Body::Bytes(source.as_bytes())).read(reading).ok()?;
    (!noscript.is_empty() && page.text_chars >= SHORT_CHARS)
        .then_some(Page { doubtful: false, ..page })
}

/// Parses `body` with the values of the saved login masked, as the caller's conditions must see it.
pub fn parse_masked<'a>(tab: &Tab, head: &'a Head, body: Body<'a>) -> Parsed<'a> {
    tab.read_mask(|mask| parse(head, body).with_mask(mask))
}

pub fn parse<'a>(head: &'a Head, body: Body<'a>) -> Parsed<'a> {
    Parsed::new(Response { url: &head.url, status: head.status, headers: &head.headers, body })
}
