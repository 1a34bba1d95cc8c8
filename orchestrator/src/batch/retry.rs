//! Whether a failure gets another try, and how soon.

use std::time::Duration;

use abg_protocol::{ErrorType, Failure, Reason};

use crate::ladder::last_word;
use crate::result::{FetchResult, NextStep, Source};

const FIRST_BACKOFF: Duration = Duration::from_secs(1);
const MAX_BACKOFF: Duration = Duration::from_secs(60);
/// A longer Retry-After means the same, and could overflow a clock.
const MAX_PAUSE_S: u64 = 366 * 86_400;

/// What matters here about a failure.
#[derive(Clone, Copy)]
pub struct Setback {
    error_type: ErrorType,
    reason: Option<Reason>,
    step: NextStep,
    retry_after_s: Option<u64>,
    in_browser: bool,
    rows: usize,
}

/// What a job has been through.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tries {
    pub made: u32,
    has_crashed: bool,
}

impl From<&FetchResult> for Setback {
    fn from(result: &FetchResult) -> Self {
        let FetchResult { error_type, reason, step, retry_after_s, .. } = *result;
        let last = result.attempts.last().map(|attempt| attempt.provider);
        let in_browser = matches!(last, Some(Source::Browser | Source::Stealth));
        Self { error_type, reason, step, retry_after_s, in_browser, rows: 1 }
    }
}

impl From<&Failure> for Setback {
    fn from(failure: &Failure) -> Self {
        Self {
            error_type: failure.reason.error_type(),
            reason: Some(failure.reason),
            step: last_word(failure),
            retry_after_s: failure.document.as_ref().and_then(|document| document.retry_after_s),
            in_browser: false,
            rows: 1,
        }
    }
}

impl Setback {
    /// Whether no row at all can be fetched for now. A missing browser fails only those that need it.
    pub fn is_outage(self) -> bool {
        match self.reason {
            Some(Reason::EngineUnavailable) => true,
            Some(Reason::ImageMissing | Reason::ProviderMissing | Reason::SandboxUnavailable) => {
                !self.in_browser
            }
            _ => false,
        }
    }

    /// Whether the gate kept the job from a host that had asked for a pause.
    pub fn met_pause(self) -> bool {
        self.reason == Some(Reason::HostPaused)
    }

    /// For a job that `rows` depend on.
    pub fn for_rows(self, rows: usize) -> Self {
        Self { rows, ..self }
    }

    /// How long the host that answered so is to be left alone. `tries` came before.
    pub fn pause(self, tries: Tries) -> Option<Duration> {
        let asked = self.retry_after_s.map(|seconds| Duration::from_secs(seconds.min(MAX_PAUSE_S)));
        if self.error_type == ErrorType::Http429 {
            return asked.or(Some(tries.backoff()));
        }
        asked.filter(|_| self.error_type == ErrorType::Http5xx || self.is_transient_content())
    }

    /// Whether a response arrived and was not the page, although a later one may be: an error page,
    /// a 408 or 425, or a page that no browser could verify.
    fn is_transient_content(self) -> bool {
        match self.reason {
            Some(Reason::UnverifiedShell | Reason::ErrorPage) => true,
            Some(Reason::HttpStatus) => self.step == NextStep::RetryLater,
            _ => false,
        }
    }

    /// When the job is to be tried again, if at all. `tries` came before, and is told of a crash.
    pub fn retry_after(self, tries: &mut Tries, retries: u32) -> Option<Duration> {
        use ErrorType as E;
        let has_retry = tries.made - u32::from(tries.has_crashed) < retries;
        let is_retried = match self.error_type {
            E::Http429 | E::Http5xx | E::Timeout => has_retry,
            E::ContentMissing | E::ContentMismatch => has_retry && self.is_transient_content(),
            // Of where a row was redirected. The row's own has had its tries before the row starts.
            E::NotMeasured => has_retry && self.reason == Some(Reason::RobotsUnreachable),
            // When the engine goes down it takes every container along. Only a second crash is
            // the row's own doing, and a kill from outside never is.
            E::ProviderError => {
                let is_first_crash = !std::mem::replace(&mut tries.has_crashed, true);
                is_first_crash || has_retry && self.reason == Some(Reason::ProviderKilled)
            }
            // A dead host is not worth more tries than it has rows, but one lost packet must not
            // fail thousands.
            E::DnsError | E::ConnectionError => {
                let may_pass =
                    matches!(self.reason, Some(Reason::DnsFailed | Reason::ConnectionFailed));
                has_retry && may_pass && self.rows > 1 + tries.made as usize
            }
            E::None
            | E::TlsError
            | E::Http403
            | E::IpBlocked
            | E::JavascriptRequired
            | E::ChallengeSuspected
            | E::InteractiveChallenge
            | E::EnvironmentError => false,
        };
        is_retried.then(|| tries.backoff())
    }
}

impl Tries {
    fn backoff(self) -> Duration {
        FIRST_BACKOFF.saturating_mul(2u32.saturating_pow(self.made)).min(MAX_BACKOFF)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn setback(reason: Reason) -> Setback {
        (&Failure::new(reason, "")).into()
    }

    /// How often a job is tried that ends in one of these after another, with two retries.
    fn tries_made(setbacks: &[Setback]) -> u32 {
        let mut tries = Tries::default();
        while setbacks[tries.made as usize].retry_after(&mut tries, 2).is_some() {
            tries.made += 1;
        }
        tries.made + 1
    }

    #[test]
    fn what_may_pass_is_retried_and_retry_after_holds_the_host() {
        let seconds = |time: Option<u64>| time.map(Duration::from_secs);
        for (reason, asked, made, pause, retry_after) in [
            (Reason::RateLimited, Some(7), 0, Some(7), Some(1)),
            (Reason::RateLimited, None, 1, Some(2), Some(2)),
            (Reason::RateLimited, Some(u64::MAX), 2, Some(MAX_PAUSE_S), None),
            (Reason::ServerError, Some(7), 0, Some(7), Some(1)),
            (Reason::ServerError, None, 1, None, Some(2)),
            (Reason::TimedOut, None, 2, None, None),
            (Reason::RobotsUnreachable, None, 0, None, Some(1)),
            (Reason::NotFound, Some(7), 0, None, None),
            (Reason::UnverifiedShell, None, 0, None, Some(1)),
            (Reason::ErrorPage, Some(7), 1, Some(7), Some(2)),
            (Reason::HttpStatus, Some(7), 0, None, None),
        ] {
            let setback = Setback { retry_after_s: asked, ..setback(reason) };
            let mut tries = Tries { made, has_crashed: false };
            let remedy = (setback.pause(tries), setback.retry_after(&mut tries, 2));
            assert_eq!(remedy, (seconds(pause), seconds(retry_after)), "{reason:?} {made}");
        }
    }

    #[test]
    fn the_first_crash_gets_a_try_of_its_own_whenever_it_comes() {
        let (crash, slow) = (setback(Reason::OutOfMemory), setback(Reason::TimedOut));
        assert_eq!(tries_made(&[crash, crash]), 2);
        assert_eq!(tries_made(&[slow, slow, crash, crash]), 4);
        assert_eq!(tries_made(&[crash, slow, slow, slow]), 4);
    }

    #[test]
    fn killed_provider_uses_every_retry() {
        assert_eq!(tries_made(&[setback(Reason::ProviderKilled); 4]), 4);
    }

    #[test]
    fn a_host_that_cannot_be_reached_gets_no_more_tries_than_it_has_rows() {
        for (reason, rows, tries) in [
            (Reason::ConnectionFailed, 1, 1),
            (Reason::ConnectionFailed, 2, 2),
            (Reason::DnsFailed, 9000, 3),
            (Reason::HostDenied, 9000, 1),
        ] {
            assert_eq!(tries_made(&[setback(reason).for_rows(rows); 3]), tries, "{reason:?}");
        }
    }
}
