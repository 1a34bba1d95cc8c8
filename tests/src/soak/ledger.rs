//! Judges how each request ended, and keeps the counts for the report.

use std::collections::BTreeMap;
use std::fmt;
use std::time::{Duration, Instant};

use abg_protocol::{ErrorType, Reason};
use serde::Deserialize;
use serde_json::Value;

use super::faults::{Fault, Strike};
use super::pages::MARK_PREFIX;
use super::resources::Resources;
use super::work::Work;

const SHOWN_BREACHES: usize = 20;

/// What a request must come to when no fault touches it.
#[derive(Default)]
pub struct Expected {
    /// `delivered`, or a reason.
    pub outcome: &'static str,
    /// Its time may be too short for that.
    pub may_run_out: bool,
    pub within: Duration,
    /// The only mark that the answer may hold.
    pub mark: String,
    /// How often delivered content must hold it.
    pub times: usize,
}

pub enum Ending {
    /// With the time that counts against its budget.
    Answered(Value, Duration),
    Closed(String),
    Left,
    Wrong(String),
}

impl From<reqwest::Error> for Ending {
    fn from(error: reqwest::Error) -> Self {
        if error.is_timeout() {
            return Self::Wrong("never answered".to_owned());
        }
        Self::Closed(format!("{error:?}"))
    }
}

pub struct Entry {
    pub work: Work,
    /// When its session was opened, or else `sent`.
    pub begun: Instant,
    pub sent: Instant,
    pub ended: Instant,
    pub expected: Expected,
    pub ending: Ending,
}

impl Entry {
    /// One that has just ended.
    pub fn new(work: Work, sent: Instant, expected: Expected, ending: Ending) -> Self {
        Self { work, begun: sent, sent, ended: Instant::now(), expected, ending }
    }

    /// The name of its outcome, or the breach. `strike` is the fault that it lived through.
    fn outcome(&self, strike: Option<&Strike>, slack: Duration) -> Result<String, String> {
        match (&self.ending, strike.map(|strike| (strike.fault, strike.begun))) {
            (Ending::Answered(answer, _), _) => (self.expected.judge(answer, strike.is_some()))
                .map_err(|breach| format!("{breach}: {:.700}", answer.to_string())),
            (Ending::Left, _) => Ok("(hung up)".to_owned()),
            (Ending::Closed(_), Some((Fault::KillGateway, _))) => Ok("(closed by SIGKILL)".into()),
            // It was still on its way when the gateway stopped listening.
            (Ending::Closed(_), Some((Fault::StopGateway, at))) if self.sent + slack > at => {
                Ok("(not taken at SIGTERM)".to_owned())
            }
            (Ending::Closed(breach) | Ending::Wrong(breach), _) => Err(breach.clone()),
        }
    }
}

impl Expected {
    fn judge(&self, answer: &Value, was_struck: bool) -> Result<String, &'static str> {
        let content = ["content", "tree", "text"].iter().find_map(|key| answer[key].as_str());
        let (whole, content) = (answer.to_string(), content.unwrap_or_default());
        if whole.matches(MARK_PREFIX).count() != whole.matches(&self.mark).count() {
            return Err("it holds another request's mark");
        }
        let reason = Reason::deserialize(&answer["reason"]).ok();
        let (outcome, is_excused) = match (reason, answer["error"].as_str()) {
            (None, None) if answer["ok"] == true => {
                if content.matches(&self.mark).count() < self.times {
                    return Err("its content lacks its mark");
                }
                ("delivered", false)
            }
            (Some(reason), _) if answer["ok"] == false => {
                let is_excused = match reason.error_type() {
                    // A session's time ran out before it had a container.
                    _ if content.contains("did not start in time") => {
                        self.may_run_out || was_struck
                    }
                    ErrorType::Timeout => self.may_run_out || was_struck,
                    ErrorType::ProviderError | ErrorType::EnvironmentError => was_struck,
                    _ => was_struck && reason == Reason::RobotsUnreachable,
                };
                (answer["reason"].as_str().unwrap(), is_excused)
            }
            (None, Some("not_found")) => ("session_gone", was_struck),
            (None, Some("unavailable")) => ("unavailable", was_struck),
            _ => return Err("no typed result"),
        };
        let is_right = outcome == self.outcome || is_excused;
        is_right.then(|| outcome.to_owned()).ok_or("a wrong outcome")
    }
}

#[derive(Default)]
struct Toll {
    strikes: usize,
    /// Of the requests that were under way.
    outcomes: Counts,
}

#[derive(Default)]
struct Counts(BTreeMap<String, usize>);

#[derive(Default)]
pub struct Ledger {
    pub breaches: Vec<String>,
    slack: Duration,
    work: BTreeMap<Work, Counts>,
    faults: BTreeMap<Fault, Toll>,
    worst_lateness: Option<(Duration, Work)>,
    resources: Vec<(&'static str, Resources)>,
}

impl Ledger {
    pub(super) fn new(slack: Duration) -> Self {
        Self { slack, ..Self::default() }
    }

    pub(super) fn judge(&mut self, entries: Vec<Entry>, strike: Option<Strike>) {
        let bout = strike.as_ref().map_or("no fault".to_owned(), |it| format!("{:?}", it.fault));
        if let Some(strike) = &strike {
            self.faults.entry(strike.fault).or_default().strikes += 1;
            self.breaches.extend(strike.complaint.clone());
        }
        for entry in entries {
            let strike =
                strike.as_ref().filter(|it| entry.begun < it.over && it.begun < entry.ended);
            let when = if strike.is_some() { "during" } else { "outside" };
            let mut breach =
                |it| self.breaches.push(format!("{:?}, {when} {bout}: {it}", entry.work));
            let outcome = entry.outcome(strike, self.slack).map_err(&mut breach);
            let outcome = outcome.unwrap_or_else(|()| "BREACH".to_owned());
            if let Ending::Answered(_, took) = entry.ending {
                let lateness = took.saturating_sub(entry.expected.within);
                self.worst_lateness = self.worst_lateness.max(Some((lateness, entry.work)));
                if lateness > self.slack {
                    breach(format!("{outcome} came {} ms late", lateness.as_millis()));
                }
            }
            if let Some(strike) = strike {
                self.faults.entry(strike.fault).or_default().outcomes.add(&outcome);
            }
            self.work.entry(entry.work).or_default().add(&outcome);
        }
    }

    /// For work that is always excused for running out of time.
    pub(super) fn require_delivery(&mut self, work: Work) {
        if !self.work.get(&work).is_some_and(|counts| counts.0.contains_key("delivered")) {
            self.breaches.push(format!("{work:?} was never delivered"));
        }
    }

    pub(super) fn measured(
        &mut self,
        when: &'static str,
        now: Resources,
        limit: Option<Resources>,
    ) {
        let grown = limit.into_iter().flat_map(|limit| now.grown_since(limit));
        self.breaches.extend(grown.map(|name| format!("{when}: not given back: {name}")));
        self.resources.push((when, now));
    }
}

impl Counts {
    fn add(&mut self, outcome: &str) {
        *self.0.entry(outcome.to_owned()).or_default() += 1;
    }

    fn total(&self) -> usize {
        self.0.values().sum()
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let each: Vec<_> = self.0.iter().map(|(name, count)| format!("{count} {name}")).collect();
        out.write_str(&each.join(", "))
    }
}

impl fmt::Display for Ledger {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(
            out,
            "Requests and rows: {}",
            self.work.values().map(Counts::total).sum::<usize>()
        )?;
        for (work, counts) in &self.work {
            writeln!(out, "  {:<16}{:>5}  {counts}", format!("{work:?}"), counts.total())?;
        }
        writeln!(out, "Faults, and the requests that were under way:")?;
        for (fault, Toll { strikes, outcomes }) in &self.faults {
            writeln!(out, "  {:<16}{strikes:>5}  {outcomes}", format!("{fault:?}"))?;
        }
        if let Some((lateness, work)) = self.worst_lateness {
            let [lateness, slack] = [lateness, self.slack].map(|time| time.as_millis());
            writeln!(out, "Worst lateness: {lateness} ms ({work:?}); {slack} ms are allowed")?;
        }
        write!(out, "{:<18}", "At rest:")?;
        self.resources.iter().try_for_each(|(when, _)| write!(out, "{when:>16}"))?;
        for (row, (name, ..)) in Resources::default().rows().into_iter().enumerate() {
            write!(out, "\n  {name:<16}")?;
            self.resources
                .iter()
                .try_for_each(|(_, it)| write!(out, "{:>16}", it.rows()[row].1))?;
        }
        write!(out, "\nBreaches: {}", self.breaches.len())?;
        self.breaches.iter().take(SHOWN_BREACHES).try_for_each(|it| write!(out, "\n  {it}"))
    }
}
