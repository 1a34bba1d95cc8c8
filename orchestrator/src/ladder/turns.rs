//! How many steps run at once. Browsers have a queue of their own, so they hold up no HTTP step.

use futures_util::future::BoxFuture;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::Rung;
use crate::sandbox::{Report, Step};
use crate::settings::{ProviderKind, Settings};

/// Stands in for the queues and the sandbox, for a caller that schedules many requests itself.
pub trait Usher: Sync {
    /// Waits until a step on `rung` may begin. The request's budget stands still meanwhile.
    fn admit(&self, rung: Rung, login: bool) -> BoxFuture<'_, ()>;

    /// Runs the step that was last admitted.
    fn run(&self, step: Step) -> BoxFuture<'_, Report>;
}

pub struct Turns {
    http: Semaphore,
    browser: Semaphore,
}

impl Turns {
    pub fn new(settings: &Settings) -> Self {
        let at_once =
            |limit: std::num::NonZeroUsize| Semaphore::new(limit.get().min(Semaphore::MAX_PERMITS));
        Self { http: at_once(settings.http_limit), browser: at_once(settings.browser_limit) }
    }

    pub fn unlimited() -> Self {
        let queue = || Semaphore::new(Semaphore::MAX_PERMITS);
        Self { http: queue(), browser: queue() }
    }

    /// First come, first served.
    pub async fn wait(&self, provider: ProviderKind) -> SemaphorePermit<'_> {
        let queue = if provider.is_browser() { &self.browser } else { &self.http };
        queue.acquire().await.expect("the queues are never closed")
    }
}
