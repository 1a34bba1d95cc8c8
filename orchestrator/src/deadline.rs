//! The moment by which something must have answered.

use std::time::Duration;

use tokio::time::Instant;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Deadline(Instant);

impl Deadline {
    pub fn after(time: Duration) -> Self {
        Self(Instant::now() + time)
    }

    pub fn time_left(self) -> Duration {
        self.0.saturating_duration_since(Instant::now())
    }

    /// This deadline, or `time` from now if that comes first.
    pub fn at_most(self, time: Duration) -> Self {
        self.min(Self::after(time))
    }

    /// The future's output, or `None` if the deadline comes first.
    pub async fn within<F: Future>(self, future: F) -> Option<F::Output> {
        tokio::time::timeout_at(self.0, future).await.ok()
    }
}
