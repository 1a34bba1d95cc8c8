//! How rows ended: by kind, to choose which to redo, and in numbers, for the summary.

use std::collections::HashMap;
use std::str::FromStr;

use abg_protocol::{ErrorType, Reason};
use serde::Deserialize;

use crate::result::{NextStep, Source, name};
use crate::settings::choice;

/// What is counted of a line.
#[derive(Deserialize)]
pub struct Mark {
    pub line: u64,
    pub ok: bool,
    pub provider: Option<Source>,
    pub error_type: ErrorType,
    pub step: NextStep,
    pub reason: Option<Reason>,
    #[serde(default)]
    pub session_expired_suspected: bool,
    #[serde(default)]
    pub partial: bool,
}

impl Mark {
    /// A line of version 0.1.0 may be `ok` although it holds a sign-in page.
    pub(super) fn is_delivered(&self) -> bool {
        self.ok && !self.session_expired_suspected
    }
}

/// What `--retry-failed` can name.
#[derive(Clone, Copy, Debug)]
pub enum FailureKind {
    All,
    Type(ErrorType),
    Reason(Reason),
    Step(NextStep),
}

impl FromStr for FailureKind {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name {
            "all" => Ok(Self::All),
            _ => (choice(name).map(Self::Type))
                .or_else(|_| choice(name).map(Self::Reason))
                .or_else(|_| choice(name).map(Self::Step))
                .or(Err("give all, or an error_type, reason or step")),
        }
    }
}

impl FailureKind {
    pub(super) fn covers(self, mark: &Mark) -> bool {
        match self {
            Self::All => !mark.ok,
            Self::Type(error_type) => !mark.ok && mark.error_type == error_type,
            Self::Reason(reason) => mark.reason == Some(reason),
            Self::Step(step) => !mark.ok && mark.step == step,
        }
    }
}

#[derive(Default)]
pub struct Tally {
    /// Rows that earlier runs answered. They are among the numbers below.
    pub earlier: u64,
    /// Rows that were shown a sign-in page in spite of their login. They count as failed.
    pub signed_out: u64,
    /// Delivered rows whose content is known to be incomplete.
    pub partial_count: u64,
    delivered: HashMap<Option<Source>, u64>,
    failed: HashMap<(ErrorType, Option<Reason>), u64>,
}

impl Tally {
    pub(super) fn count(&mut self, mark: &Mark) {
        self.partial_count += u64::from(mark.partial);
        *if mark.session_expired_suspected {
            &mut self.signed_out
        } else if mark.ok {
            self.delivered.entry(mark.provider).or_default()
        } else {
            self.failed.entry((mark.error_type, mark.reason)).or_default()
        } += 1;
    }

    pub fn delivered(&self) -> u64 {
        self.delivered.values().sum()
    }

    pub fn failed(&self) -> u64 {
        self.failed.values().sum::<u64>() + self.signed_out
    }

    pub fn answered(&self) -> u64 {
        self.delivered() + self.failed()
    }

    pub fn by_provider(&self) -> Vec<(String, u64)> {
        most_first(self.delivered.iter().map(|(provider, &rows)| (name(provider), rows)))
    }

    pub fn by_failure(&self) -> Vec<(String, u64)> {
        let named = |(error_type, reason): &_| format!("{} ({})", name(error_type), name(reason));
        most_first(self.failed.iter().map(|(kind, &rows)| (named(kind), rows)))
    }
}

fn most_first(counts: impl Iterator<Item = (String, u64)>) -> Vec<(String, u64)> {
    let mut counts: Vec<_> = counts.collect();
    counts.sort_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
    counts
}
