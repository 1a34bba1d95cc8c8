//! Providers that are started before there is a job for them. Each is still used once.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use abg_protocol::Failure;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use super::Sandbox;
use super::image::{Feature, Image};
use super::launch::Purpose;
use super::worker::{Worker, not_up};
use crate::gateway::Role;
use crate::settings::ProviderKind;
use crate::sync::Locked;

/// A waiting provider is replaced after this long, so that none grows stale or large.
const MAX_AGE: Duration = Duration::from_secs(15 * 60);
/// What is left of its life at that age. A longer lease starts a provider of its own.
const MAX_LEASE: Duration = Duration::from_secs(24 * 60 * 60);
/// How often an untouched pool looks for a changed image and for providers that have died.
const CHECK_INTERVAL: Duration = Duration::from_secs(2);
/// The pause after a failed start, which is likely to fail again.
const RETRY_INTERVAL: Duration = Duration::from_secs(10);
const START_TIME: Duration = Duration::from_secs(60);
/// How long a refill gives way to steps. By then they are waiting for a site, not for a core.
const PATIENCE: Duration = Duration::from_millis(500);
/// The same for a browser, whose start costs ten times as much.
const BROWSER_PATIENCE: Duration = Duration::from_secs(2);

pub struct Pool {
    pub size: usize,
    waiting: Mutex<VecDeque<Worker>>,
    asked: Notify,
    missed: Notify,
}

impl Pool {
    pub fn new(size: usize) -> Self {
        Self { size, waiting: Mutex::default(), asked: Notify::new(), missed: Notify::new() }
    }

    pub fn ready(&self) -> usize {
        self.waiting.locked().iter().filter(|worker| worker.is_idle()).count()
    }

    /// The oldest provider that has the feature and will last for `lifetime`.
    pub fn take(&self, lifetime: Duration, needed: Option<Feature>) -> Option<Worker> {
        let mut waiting = self.waiting.locked();
        let fits = |worker: &Worker| {
            lasts(worker, lifetime) && needed.is_none_or(|feature| worker.image.has(feature))
        };
        let worker = waiting.iter().position(fits).and_then(|at| waiting.remove(at));
        if worker.is_none() {
            self.missed.notify_one();
        }
        self.asked.notify_one();
        worker
    }

    fn keep_only(&self, image: Option<&Image>) {
        let is_fresh = |worker: &Worker| Some(&worker.image) == image && lasts(worker, MAX_LEASE);
        self.waiting.locked().retain(is_fresh);
    }
}

fn lasts(worker: &Worker, lifetime: Duration) -> bool {
    worker.is_idle() && SystemTime::now() + lifetime <= worker.expires
}

impl Sandbox {
    pub(super) async fn keep_filled(self, kind: ProviderKind) {
        let pool = self.pool(kind);
        let patience = if kind.is_browser() { BROWSER_PATIENCE } else { PATIENCE };
        loop {
            // A start takes a core from the steps in flight. It waits for a lull, unless they are
            // already finding the pool empty.
            tokio::select! {
                biased;
                () = pool.missed.notified() => {}
                () = self.0.activity.lull() => {}
                () = sleep(patience) => {}
            }
            let image = self.image(kind, None).await.ok().filter(|it| it.has(Feature::Stdin));
            pool.keep_only(image.as_ref());
            let Some(image) = image else {
                sleep(CHECK_INTERVAL).await;
                continue;
            };
            if let Err(failure) = self.refill(kind, &image).await {
                let (provider, cause) = (kind.name(), failure.sentence());
                tracing::warn!(provider, ?cause, "the warm pool cannot be filled");
                sleep(RETRY_INTERVAL).await;
            } else {
                let _ = timeout(CHECK_INTERVAL, pool.asked.notified()).await;
            }
        }
    }

    /// Makes up for what is missing now, one at a time.
    async fn refill(&self, kind: ProviderKind, image: &Image) -> Result<(), Failure> {
        let pool = self.pool(kind);
        for _ in pool.ready()..pool.size {
            // To a batch, the work of getting ready costs more than it saves.
            let purpose = if self.0.role == Role::Batch { Purpose::Stdin } else { Purpose::Pool };
            let start = Worker::start_idle(self, kind, image.clone(), MAX_AGE + MAX_LEASE, purpose);
            let worker = timeout(START_TIME, start).await.map_err(|_| not_up())??;
            pool.waiting.locked().push_back(worker);
        }
        Ok(())
    }
}
