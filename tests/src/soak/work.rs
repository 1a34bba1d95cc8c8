//! The kinds of work, and what each must come to.

use std::time::{Duration, Instant};

use fastrand::Rng;
use serde_json::{Value, json};

use super::batches;
use super::client::{Client, Route};
use super::ledger::Expected;
use super::pages::{self, Page};
use super::rig::BROWSING_CALL_TIME;
use crate::Lab;

/// With this much a page must be delivered. It is less than a stopping gateway waits.
const AMPLE_BUDGET_MS: u64 = 28_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Work {
    Http,
    Large,
    Browser,
    Stealth,
    Challenge,
    Hanging,
    Endless,
    ClientLeaves,
    Session,
    /// The call of a session that reads back what was typed.
    SessionEnd,
    HangingSession,
    ApiBatch,
    ResumedBatch,
    Probe,
}

impl Work {
    pub const ALL: [Self; 16] = [
        Self::Http,
        Self::Http,
        Self::Http,
        Self::Large,
        Self::Browser,
        Self::Stealth,
        Self::Challenge,
        Self::Hanging,
        Self::Hanging,
        Self::Endless,
        Self::ClientLeaves,
        Self::Session,
        Self::Session,
        Self::HangingSession,
        Self::ApiBatch,
        Self::ResumedBatch,
    ];
}

pub struct Job {
    pub work: Work,
    pub dice: Rng,
}

impl Job {
    pub fn carry_out(self, client: &mut Client) {
        let (Self { work, mut dice }, lab) = (self, &client.rig.lab);
        let dice = &mut dice;
        let mut route = pick(dice, [Route::Fetch, Route::Tool, Route::Mcp, Route::McpSession]);
        let hanging = pick(dice, [Page::Silent, Page::Drip]);
        let any_mode = pick(dice, ["http", "auto", "dynamic"]);
        let (page, mode) = match work {
            Work::Http | Work::Probe => (Page::Plain, "auto"),
            Work::Large => {
                // A tool would keep a copy for paging, for longer than a run waits.
                route = Route::Fetch;
                (Page::Large, "http")
            }
            Work::Browser => (Page::App, "auto"),
            Work::Stealth => (Page::App, "stealth"),
            Work::Challenge => (Page::Challenge, "auto"),
            Work::Hanging => (hanging, any_mode),
            Work::Endless => (Page::Endless, "http"),
            Work::ClientLeaves => {
                let fetch = Fetch::new(lab, hanging, any_mode, AMPLE_BUDGET_MS, dice);
                return client.leave(route, fetch.request, Duration::from_millis(dice.u64(..1500)));
            }
            Work::Session | Work::SessionEnd => return browse(client, work, Page::Form, dice),
            Work::HangingSession => return browse(client, work, Page::Silent, dice),
            Work::ApiBatch => return batches::over_api(client, dice),
            Work::ResumedBatch => return batches::resumed(client, dice),
        };
        Fetch::varied(lab, page, mode, dice).send(client, work, route);
    }
}

/// Shows that both pools' providers work.
pub fn probe(client: &mut Client, dice: &mut Rng) {
    for mode in ["http", "dynamic"] {
        let fetch = Fetch::new(&client.rig.lab, Page::Plain, mode, AMPLE_BUDGET_MS, dice);
        fetch.send(client, Work::Probe, Route::Fetch);
    }
}

pub struct Fetch {
    pub request: Value,
    pub expected: Expected,
}

impl Fetch {
    /// A page that can be read gets a tight budget one time in four, and one that hangs always.
    pub fn varied(lab: &Lab, page: Page, mode: &str, dice: &mut Rng) -> Self {
        let is_tight = matches!(page, Page::Silent | Page::Drip) || dice.u8(..4) == 0;
        let tight_ms = pick(dice, [1..100, 100..800, 800..3000]);
        let budget_ms = if is_tight { dice.u64(tight_ms) } else { AMPLE_BUDGET_MS };
        Self::new(lab, page, mode, budget_ms, dice)
    }

    fn new(lab: &Lab, page: Page, mode: &str, budget_ms: u64, dice: &mut Rng) -> Self {
        let mark = pages::mark(dice);
        let (url, format) = (page.url(lab, &mark, dice), pick(dice, ["text", "markdown", "html"]));
        Self {
            request: json!({"url": url, "mode": mode, "format": format, "budget_ms": budget_ms}),
            expected: Expected {
                outcome: outcome_of(page),
                may_run_out: budget_ms < AMPLE_BUDGET_MS,
                within: Duration::from_millis(budget_ms),
                mark,
                times: 1,
            },
        }
    }

    fn send(self, client: &mut Client, work: Work, route: Route) {
        client.ask(work, route, "fetch_page", self.request, self.expected, None);
    }
}

fn outcome_of(page: Page) -> &'static str {
    match page {
        Page::Plain | Page::Large | Page::App | Page::Challenge | Page::Form => "delivered",
        Page::Silent | Page::Drip => "timed_out",
        Page::Endless => "too_large",
    }
}

/// Opens a page, types its mark, has it shown, and reads it back. Some sessions are left open.
fn browse(client: &mut Client, work: Work, page: Page, dice: &mut Rng) {
    let (mark, route) = (pages::mark(dice), pick(dice, [Route::Tool, Route::Mcp]));
    let url = page.url(&client.rig.lab, &mark, dice);
    let look = pick(dice, ["browse_screenshot", "browse_scroll", "browse_get_tree"]);
    let mut calls = vec![
        ("browse_url", json!({"url": url}), 0),
        ("browse_action", json!({"action": "type", "ref_id": 1, "value": mark}), 0),
        ("browse_action", json!({"action": "click", "ref_id": 2}), 1),
        (look, json!({}), 0),
        ("browse_extract", json!({}), 2),
        ("browse_action", json!({"action": "close"}), 0),
    ];
    calls.truncate(calls.len() - usize::from(dice.u8(..4) == 0));
    let (mut session_id, begun) = (Value::Null, Some(Instant::now()));
    for (tool, mut arguments, times) in calls {
        arguments["session_id"] = session_id.clone();
        let (outcome, within, mark) = (outcome_of(page), BROWSING_CALL_TIME, mark.clone());
        let expected = Expected { outcome, may_run_out: true, within, mark, times };
        let work = if tool == "browse_extract" { Work::SessionEnd } else { work };
        let mut reply = client.ask(work, route, tool, arguments, expected, begun);
        if reply["ok"] != true {
            return;
        }
        if session_id.is_null() {
            session_id = reply["session_id"].take();
        }
    }
}

pub fn pick<T, const N: usize>(dice: &mut Rng, choices: [T; N]) -> T {
    dice.choice(choices).unwrap()
}
