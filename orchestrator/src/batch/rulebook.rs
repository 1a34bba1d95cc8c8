//! The robots.txt rules that providers have answered with, kept unread for later steps.

use std::sync::Arc;
use std::time::Duration;

use moka::policy::EvictionPolicy;
use moka::sync::Cache;
use url::{Origin, Url};

/// The usual rules of several thousand hosts.
const MAX_BYTES: u64 = 16 << 20;
/// What an entry takes beside its rules.
const ENTRY_BYTES: usize = 512;
/// RFC 9309, section 2.4.
const MAX_AGE: Duration = Duration::from_secs(24 * 3600);

/// Rules are kept under the origin of the row that led to them as well as their own, so that what
/// one site's container answers has no bearing on another site's rows.
pub struct Rulebook(Cache<[Origin; 2], Arc<str>>);

impl Rulebook {
    pub fn new() -> Self {
        let weight = |_: &_, rules: &Arc<str>| (ENTRY_BYTES + rules.len()) as u32;
        let cache = Cache::builder().max_capacity(MAX_BYTES).weigher(weight).time_to_live(MAX_AGE);
        Self(cache.eviction_policy(EvictionPolicy::lru()).build())
    }

    pub fn get(&self, row: &Url, at: &Url) -> Option<Arc<str>> {
        self.0.get(&[row.origin(), at.origin()])
    }

    pub fn keep(&self, row: &Url, at: &Url, rules: String) {
        self.0.insert([row.origin(), at.origin()], rules.into());
        // Left alone, moka lets many entries pile up before it evicts.
        self.0.run_pending_tasks();
    }
}
