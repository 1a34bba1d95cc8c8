//! What to try after a failure, and for how long. Pure: it is handed the facts and the time.

use std::time::Duration;

use abg_protocol::{ErrorType, Failure, Reason};

use crate::result::{NextStep, Source};
use crate::settings::ProviderKind;

const HTTP_STEP_TIME: Duration = Duration::from_secs(15);
const BROWSER_CHALLENGE_TIME: Duration = Duration::from_secs(15);
/// What `stealth` leaves, at most, for the egress proxies after it.
const EGRESS_RESERVE: Duration = Duration::from_secs(10);
/// With less than this left, a container would not even start.
const LEAST_STEP_TIME: Duration = Duration::from_millis(300);
/// A browser gives up on a page up to a second early, to collect its cookies.
const BROWSER_WRAP_UP: Duration = Duration::from_secs(1);
/// Request Timeout and Too Early: the client errors that invite the same request again.
const TRANSIENT_STATUSES: [u16; 2] = [408, 425];

/// The steps, in the order of the ladder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rung {
    Http,
    Rss,
    Wayback,
    Browser,
    Stealth,
    /// `http` through the egress profile with this index.
    Egress(usize),
}

impl Rung {
    pub fn provider(self) -> ProviderKind {
        match self {
            Self::Http | Self::Rss | Self::Wayback | Self::Egress(_) => ProviderKind::Http,
            Self::Browser => ProviderKind::Browser,
            Self::Stealth => ProviderKind::Stealth,
        }
    }

    pub fn source(self) -> Source {
        match self {
            Self::Http | Self::Egress(_) => Source::Http,
            Self::Rss => Source::Rss,
            Self::Wayback => Source::Wayback,
            Self::Browser => Source::Browser,
            Self::Stealth => Source::Stealth,
        }
    }

    pub fn is_browser(self) -> bool {
        self.provider().is_browser()
    }

    /// It gives someone's copy of the page, and not the page.
    pub fn is_copy(self) -> bool {
        matches!(self, Self::Rss | Self::Wayback)
    }

    pub fn is_egress(self) -> bool {
        matches!(self, Self::Egress(_))
    }

    /// It tells the URL to someone other than the site.
    pub fn is_third_party(self) -> bool {
        self.is_copy() || self.is_egress()
    }
}

impl From<ProviderKind> for Rung {
    fn from(provider: ProviderKind) -> Self {
        match provider {
            ProviderKind::Http => Self::Http,
            ProviderKind::Browser => Self::Browser,
            ProviderKind::Stealth => Self::Stealth,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    Try(Rung),
    End(NextStep),
}

impl Move {
    /// How an attempt shows it. There is no word for "look for a copy".
    pub fn next_step(self) -> Option<NextStep> {
        match self {
            Self::End(step) => Some(step),
            Self::Try(Rung::Browser | Rung::Stealth) => Some(NextStep::Browser),
            Self::Try(Rung::Egress(_)) => Some(NextStep::ChangeEgress),
            Self::Try(Rung::Http | Rung::Rss | Rung::Wayback) => None,
        }
    }
}

/// What could still get the page after a failure, and how the ladder ends if nothing is left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Remedy {
    copy: bool,
    pub browser: bool,
    headless_shell: bool,
    egress: bool,
    otherwise: NextStep,
}

impl Remedy {
    const fn none(otherwise: NextStep) -> Self {
        Self { copy: false, browser: false, headless_shell: true, egress: false, otherwise }
    }

    /// The ladder's table.
    pub fn of(rung: Rung, failure: &Failure) -> Self {
        use ErrorType as E;
        use NextStep::{GiveUp, Human, Investigate, RetryLater};

        let climb = |otherwise| Self { browser: true, egress: true, ..Self::none(otherwise) };
        let copy = rung == Rung::Http;
        match failure.reason.error_type() {
            E::ContentMissing if failure.reason == Reason::ConsentRequired => {
                Self { browser: !rung.is_browser(), ..Self::none(Human) }
            }
            // A browser that saw the page come to rest would see the same from another address.
            E::ContentMissing if rung.is_browser() && failure.settled => {
                Self { egress: false, ..climb(GiveUp) }
            }
            E::ContentMissing => climb(Human),
            E::JavascriptRequired | E::ChallengeSuspected | E::Http403 | E::IpBlocked => {
                Self { copy, headless_shell: !failure.needs_stealth, ..climb(Human) }
            }
            E::Http429 => Self { copy, egress: true, ..Self::none(Human) },
            E::InteractiveChallenge => Self { copy, ..Self::none(Human) },
            E::Timeout if !rung.is_browser() => climb(RetryLater),
            E::ConnectionError
                if matches!(failure.reason, Reason::AddressDenied | Reason::HostDenied) =>
            {
                Self::none(GiveUp)
            }
            E::TlsError if failure.certificate_rejected && rung == Rung::Http => {
                Self { browser: true, ..Self::none(RetryLater) }
            }
            E::ContentMismatch if failure.reason == Reason::LoginExpired => Self::none(Human),
            E::ContentMismatch if is_transient_mismatch(failure) => Self::none(RetryLater),
            E::ProviderError if failure.reason == Reason::ProviderKilled => Self::none(RetryLater),
            E::Timeout | E::Http5xx | E::DnsError | E::ConnectionError | E::TlsError => {
                Self::none(RetryLater)
            }
            E::NotMeasured if failure.reason == Reason::HostPaused => Self::none(RetryLater),
            E::ContentMismatch | E::NotMeasured => Self::none(GiveUp),
            E::ProviderError | E::EnvironmentError | E::None => Self::none(Investigate),
        }
    }

    /// The first of the rungs above `last` that may help.
    pub fn next(self, last: Rung, ladder: &[Rung]) -> Move {
        let helps = |rung: &&Rung| match rung {
            Rung::Http => false,
            Rung::Rss | Rung::Wayback => self.copy,
            Rung::Browser => self.browser && self.headless_shell,
            Rung::Stealth => self.browser,
            Rung::Egress(_) => self.egress,
        };
        let next = ladder.iter().filter(|&&rung| rung > last).find(helps);
        next.map_or(Move::End(self.otherwise), |&rung| Move::Try(rung))
    }
}

/// Whether a response that is not the page may be followed by the page on a later request.
fn is_transient_mismatch(failure: &Failure) -> bool {
    let status = failure.document.as_ref().and_then(|document| document.status);
    failure.reason == Reason::ErrorPage || status.is_some_and(|it| TRANSIENT_STATUSES.contains(&it))
}

/// What is advised after a failure when there is no other rung to try.
pub fn last_word(failure: &Failure) -> NextStep {
    Remedy::of(Rung::Http, failure).otherwise
}

/// Whether a failure says something about the page. A feed's, an archive's or a proxy's own
/// trouble does not, and leaves the earlier verdict standing.
pub fn is_verdict(rung: Rung, failure: &Failure) -> bool {
    let site_answered = failure.document.as_ref().is_some_and(|document| document.status.is_some());
    match rung {
        Rung::Http | Rung::Browser | Rung::Stealth => true,
        Rung::Rss | Rung::Wayback => false,
        Rung::Egress(_) => {
            site_answered
                && !matches!(
                    failure.reason.error_type(),
                    ErrorType::Timeout | ErrorType::ConnectionError
                )
        }
    }
}

/// How long a rung may take, when `left` remains of the budget.
pub fn step_time(rung: Rung, left: Duration) -> Duration {
    match rung {
        Rung::Http | Rung::Egress(_) => left.min(HTTP_STEP_TIME),
        // A copy must never end the ladder, so it may not use up the budget either.
        Rung::Rss | Rung::Wayback => (left / 3).min(HTTP_STEP_TIME),
        Rung::Browser | Rung::Stealth => left,
    }
}

/// How long a browser may wait for a challenge and still leave the rungs above it their turn.
pub fn challenge_time(rung: Rung, ladder: &[Rung], left: Duration) -> Option<Duration> {
    let is_last = ladder.last() == Some(&rung);
    match rung {
        Rung::Browser if is_last => Some(BROWSER_CHALLENGE_TIME),
        Rung::Browser => Some((left / 2).min(BROWSER_CHALLENGE_TIME)),
        Rung::Stealth if !is_last => Some(left - (left / 3).min(EGRESS_RESERVE)),
        Rung::Stealth | Rung::Http | Rung::Rss | Rung::Wayback | Rung::Egress(_) => None,
    }
}

/// Whether it was the budget, and not the site, that ended the ladder.
pub fn is_cut_short(rung: Rung, failure: &Failure, next: Move, left: Duration) -> bool {
    let unused = if rung.is_browser() { BROWSER_WRAP_UP } else { Duration::ZERO };
    match next {
        Move::Try(_) => left < LEAST_STEP_TIME,
        Move::End(_) => failure.reason == Reason::TimedOut && left < LEAST_STEP_TIME + unused,
    }
}

#[cfg(test)]
mod tests;
