//! The bound on the memory that providers' answers take up in the orchestrator.

use std::sync::Arc;
use std::time::Duration;

use abg_sitemap::MAX_SITEMAP_BYTES;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, SemaphorePermit};
use tokio::time::Instant;

use crate::gateway::Role;

/// Nearly every line is shorter, and is read without asking. The limits on steps bound these.
pub(super) const SHORT_LINE_BYTES: usize = 1 << 20;
/// A provider writes its line in one go, so a turn lasts milliseconds.
const LONG_LINES_AT_ONCE: usize = 2;
/// One that dawdles would hold up every other long answer. It gets this long, and a second more for
/// each [`MIN_BYTES_PER_SECOND`] that it has written.
const TURN_TIME: Duration = Duration::from_secs(5);
const MIN_BYTES_PER_SECOND: usize = 2 << 20;

/// One half is for lines that are being read, and the other for copies that are kept for paging,
/// so that neither can starve the other.
#[derive(Clone)]
pub struct Budget {
    max_line_bytes: usize,
    long_lines: Arc<Semaphore>,
    kept_bytes: Arc<Semaphore>,
}

impl Budget {
    pub(super) fn new(max_body_bytes: u64, role: Role) -> Self {
        // Base64, JSON escapes and a selector's matches all make a line longer than the body.
        let max_page_bytes = 2 * max_body_bytes;
        // Only a batch reads sitemaps, which `max_body_bytes` does not limit.
        let max_sitemap_bytes = if role == Role::Batch { MAX_SITEMAP_BYTES } else { 0 };
        let max_line_bytes = max_page_bytes.max(max_sitemap_bytes) as usize + SHORT_LINE_BYTES;
        Self {
            max_line_bytes,
            long_lines: Arc::new(Semaphore::new(LONG_LINES_AT_ONCE)),
            kept_bytes: Arc::new(Semaphore::new(LONG_LINES_AT_ONCE * max_line_bytes)),
        }
    }

    /// Room for a copy, until the permit is dropped. `None` means: drop an older copy first.
    pub fn try_keep(&self, bytes: usize) -> Option<OwnedSemaphorePermit> {
        self.kept_bytes.clone().try_acquire_many_owned(bytes.try_into().ok()?).ok()
    }

    pub(super) fn max_line_bytes(&self) -> usize {
        self.max_line_bytes
    }

    /// Room for the longest line, all at once: readers that each held a part could wait for ever.
    pub(super) async fn long_line(&self) -> Option<Turn<'_>> {
        Some(Turn { _room: self.long_lines.acquire().await.ok()?, began: Instant::now() })
    }
}

pub(super) struct Turn<'a> {
    _room: SemaphorePermit<'a>,
    began: Instant,
}

impl Turn<'_> {
    /// When it is over, unless the line has grown beyond `bytes` by then.
    pub fn end(&self, bytes: usize) -> Instant {
        self.began + TURN_TIME + Duration::from_secs((bytes / MIN_BYTES_PER_SECOND) as u64)
    }
}
