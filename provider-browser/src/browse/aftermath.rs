//! Waits for what an action has set off within its document.
//!
//! A click that starts nothing is answered after one frame. Time goes only to the requests, timers
//! and animations that came after it.

use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use super::activity::Cause;
use super::journal::Journal;
use crate::cdp::CdpError;
use crate::tab::{Pulse, Tab, call_isolated};

/// For a request that the action made, from the action or the last answer.
const REQUEST_PATIENCE: Duration = Duration::from_secs(8);
/// A timer or animation that ends within this time is a debounce or a transition. A later one
/// more likely takes a message away again.
const HORIZON: Duration = Duration::from_millis(1100);
/// For what may or may not be the action's doing.
const DOUBT: Duration = Duration::from_millis(400);
/// For everything, however much progress there is.
const IN_ALL: Duration = Duration::from_secs(12);
/// How often a page is asked when nothing says when it will be done.
const POLL: Duration = Duration::from_millis(50);

#[derive(Clone, Copy)]
struct Seen {
    now: Instant,
    acted: Instant,
    /// The action, or the last answer to one of its requests.
    progress: Instant,
    requests: bool,
    unclear_requests: bool,
    /// When the next animation ends.
    animation: Option<Instant>,
    pulse: Pulse,
    /// From before the action.
    usual: Pulse,
}

#[derive(Debug, PartialEq)]
enum Decision {
    Quiet,
    GiveUp,
    LookAgain(Instant),
}

fn decide(seen: &Seen) -> Decision {
    let Seen { now, progress, pulse, usual, .. } = *seen;
    if seen.requests {
        let limit = (progress + REQUEST_PATIENCE).min(seen.acted + IN_ALL);
        return if now < limit { Decision::LookAgain(limit) } else { Decision::GiveUp };
    }
    // A page that always has a timer running tells little by having one now.
    let is_restless = usual.timer.is_some_and(|due| due < seen.acted + HORIZON);
    let due_within = |time| move |due: &Instant| (*due).max(now) < progress + time;
    let is_unclear = seen.unclear_requests || pulse.unknown_timers;
    let next = [
        pulse.timer.filter(due_within(if is_restless { DOUBT } else { HORIZON })),
        pulse.tick.filter(|_| usual.tick.is_none()).filter(due_within(HORIZON)),
        seen.animation.filter(due_within(DOUBT)),
        is_unclear.then_some(now + POLL).filter(due_within(DOUBT)),
    ];
    match next.into_iter().flatten().min() {
        Some(next) if now < seen.acted + IN_ALL => Decision::LookAgain(next),
        Some(_) | None => Decision::Quiet,
    }
}

/// How the wait ended.
pub struct Aftermath {
    /// A request of the action's is still unanswered.
    pub is_busy: bool,
    /// Something could yet change the page by itself.
    pub may_change: bool,
}

pub async fn wait(
    tab: &Tab,
    journal: &Journal,
    usual: Pulse,
    acted: Instant,
) -> Result<Aftermath, CdpError> {
    loop {
        let answers = journal.of(tab, |own| own.answers);
        let pulse = tab.pulse().await?;
        let script = include_str!("scripts/animations.js");
        let animation: Option<f64> = call_isolated(tab.cdp(), tab.id(), script, &[]).await?;
        let now = Instant::now();
        let animation = animation.and_then(|ms| Duration::try_from_secs_f64(ms / 1e3).ok());
        let (seen, is_current, is_idle) = journal.of(tab, |own| {
            let seen = Seen {
                now,
                acted,
                progress: own.last_answer.map_or(acted, |at| at.max(acted)),
                requests: own.awaits(Cause::Action),
                unclear_requests: own.awaits(Cause::Unclear),
                animation: animation.and_then(|left| now.checked_add(left)),
                pulse,
                usual,
            };
            (seen, own.answers == answers, own.is_idle())
        });
        match decide(&seen) {
            Decision::LookAgain(at) => {
                let _ = timeout_at(at, journal.until_tab(tab, |own| own.answers != answers)).await;
            }
            // The page may not have dealt yet with an answer that came during the look.
            Decision::Quiet if !is_current && now < seen.progress + DOUBT => {}
            decision @ (Decision::Quiet | Decision::GiveUp) => {
                let has_plans = pulse.timer.or(pulse.tick).is_some() || pulse.unknown_timers;
                let may_change = has_plans || !is_idle || tab.state().traffic.has_channels();
                return Ok(Aftermath { is_busy: decision == Decision::GiveUp, may_change });
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn time_goes_only_to_what_the_action_set_off() {
        let acted = Instant::now();
        let at = |ms| acted + Duration::from_millis(ms);
        let timer = |ms| Pulse { timer: Some(at(ms)), ..Pulse::default() };
        let tick = Pulse { tick: Some(at(40)), ..Pulse::default() };
        let still = Seen {
            now: at(20),
            acted,
            progress: acted,
            requests: false,
            unclear_requests: false,
            animation: None,
            pulse: Pulse::default(),
            usual: Pulse::default(),
        };
        for (seen, decision) in [
            (still, Decision::Quiet),
            (Seen { pulse: timer(1000), ..still }, Decision::LookAgain(at(1000))),
            (Seen { pulse: timer(3000), ..still }, Decision::Quiet),
            (
                Seen { pulse: timer(3000), progress: at(2500), ..still },
                Decision::LookAgain(at(3000)),
            ),
            (Seen { pulse: timer(700), usual: timer(700), ..still }, Decision::Quiet),
            (Seen { pulse: tick, ..still }, Decision::LookAgain(at(40))),
            (Seen { pulse: tick, usual: tick, ..still }, Decision::Quiet),
            (Seen { requests: true, ..still }, Decision::LookAgain(at(8000))),
            (Seen { requests: true, now: at(8000), ..still }, Decision::GiveUp),
            (Seen { unclear_requests: true, now: at(400), ..still }, Decision::Quiet),
        ] {
            assert_eq!(decide(&seen), decision);
        }
    }
}
