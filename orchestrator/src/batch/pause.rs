//! How long a host is to be left alone. Pure.

use std::time::{Duration, Instant};

#[derive(Clone, Copy)]
pub struct Pause {
    pub until: Instant,
    /// What the host has asked for since it last delivered a page.
    total: Duration,
    /// It has asked for too much, and gets no more requests.
    pub is_final: bool,
}

impl Pause {
    pub fn none(now: Instant) -> Self {
        Self { until: now, total: Duration::ZERO, is_final: false }
    }

    /// Requests that were out together ask for the same stretch of time, which counts once.
    pub fn extend(&mut self, time: Duration, max_wait: Duration, now: Instant) {
        self.total += time.saturating_sub(self.time_left(now));
        self.until = self.until.max(now + time);
        self.is_final |= self.total > max_wait;
    }

    /// The host has delivered a page.
    pub fn forgive(&mut self) {
        self.total = Duration::ZERO;
    }

    pub fn time_left(&self, now: Instant) -> Duration {
        self.until.saturating_duration_since(now)
    }

    pub fn holds(&self, now: Instant) -> bool {
        self.is_final || now < self.until
    }
}

/// As a result's `retry_after_s` gives it.
pub fn whole_seconds(time: Duration) -> u64 {
    time.as_secs_f64().ceil() as u64
}
