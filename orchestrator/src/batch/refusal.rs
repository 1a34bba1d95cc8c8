//! Why rows get their answer without a request.

use std::time::Duration;

use abg_protocol::{Failure, Reason};

use super::ledger::Entry;
use super::pause::whole_seconds;
use super::{Line, Terms};
use crate::result::{FetchResult, NextStep};

pub struct Refusal {
    pub failure: Failure,
    pub step: NextStep,
    pub retry_after_s: Option<u64>,
}

impl Refusal {
    pub fn new(failure: Failure, step: NextStep) -> Self {
        Self { failure, step, retry_after_s: None }
    }

    /// No later try would end otherwise.
    pub fn for_good(reason: Reason, evidence: &str) -> Self {
        Self::new(Failure::new(reason, evidence), NextStep::GiveUp)
    }

    pub fn host_paused(pause: Duration) -> Self {
        let seconds = whole_seconds(pause);
        let detail = format!(
            "The site asked to be left alone for longer than --max-wait-s allows, so this row was \
             not requested. Try again in {seconds} s, with --retry-failed."
        );
        let failure = Failure::new(Reason::HostPaused, "").with_detail(detail);
        Self { failure, step: NextStep::RetryLater, retry_after_s: Some(seconds) }
    }

    pub fn line(&self, entry: Entry, terms: &Terms) -> Line {
        let format = terms.format(&entry.row);
        let result = FetchResult::unasked(&entry.row.url, format, &self.failure, self.step);
        Line::new(entry, FetchResult { retry_after_s: self.retry_after_s, ..result }, 0)
    }
}
