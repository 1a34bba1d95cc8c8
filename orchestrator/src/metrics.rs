//! How the fetches went: counts and times for Prometheus, and a summary for people.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Mutex;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;
use schemars::JsonSchema;
use serde::Serialize;

use crate::result::{FetchResult, name};
use crate::sync::Locked;

/// From a warm HTTP step to the longest budget.
const BUCKETS_S: [f64; 13] =
    [0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 180.0];
/// Enough for a steady 95th percentile, and few enough to show how things are now.
const RECENT_ATTEMPTS: usize = 200;

/// Values come from closed lists alone, so that no caller can add a series.
pub type Labels<const N: usize> = [(&'static str, String); N];

pub struct Metrics {
    fetches: Family<Labels<1>, Counter>,
    fetch_seconds: Histogram,
    attempts: Family<Labels<3>, Counter>,
    attempt_seconds: Family<Labels<1>, Histogram, fn() -> Histogram>,
    tallies: Mutex<BTreeMap<String, Tally>>,
}

#[derive(Default)]
struct Tally {
    total: u64,
    succeeded: u64,
    recent_ms: VecDeque<u64>,
}

/// One provider's attempts. The times are those of the latest 200.
#[derive(Serialize, JsonSchema)]
pub struct Record {
    pub total: u64,
    pub succeeded: u64,
    pub p50_ms: u64,
    pub p95_ms: u64,
}

impl Default for Metrics {
    fn default() -> Self {
        let histogram: fn() -> Histogram = || Histogram::new(BUCKETS_S);
        Self {
            fetches: Family::default(),
            fetch_seconds: histogram(),
            attempts: Family::default(),
            attempt_seconds: Family::new_with_constructor(histogram),
            tallies: Mutex::default(),
        }
    }
}

impl Metrics {
    pub fn count(&self, result: &FetchResult) {
        let seconds = |ms| ms as f64 / 1000.0;
        self.fetches.get_or_create(&[("error_type", name(result.error_type))]).inc();
        self.fetch_seconds.observe(seconds(result.elapsed_ms));
        for attempt in &result.attempts {
            let provider = ("provider", name(attempt.provider));
            let error_type = ("error_type", name(attempt.error_type));
            let warm = ("warm", attempt.warm.to_string());
            self.attempts.get_or_create(&[provider.clone(), error_type, warm]).inc();
            self.attempt_seconds.get_or_create(&[provider]).observe(seconds(attempt.elapsed_ms));

            let mut tallies = self.tallies.locked();
            let tally = tallies.entry(name(attempt.provider)).or_default();
            tally.total += 1;
            tally.succeeded += u64::from(attempt.success);
            tally.recent_ms.push_front(attempt.elapsed_ms);
            tally.recent_ms.truncate(RECENT_ATTEMPTS);
        }
    }

    pub fn register(&self, registry: &mut Registry) {
        registry.register("fetches", "Finished fetches", self.fetches.clone());
        registry.register("fetch_seconds", "The time of a fetch", self.fetch_seconds.clone());
        registry.register("attempts", "Finished steps", self.attempts.clone());
        registry.register("attempt_seconds", "The time of a step", self.attempt_seconds.clone());
    }

    pub fn records(&self) -> BTreeMap<String, Record> {
        let record = |&Tally { total, succeeded, ref recent_ms }: &Tally| {
            let mut times = Vec::from(recent_ms.clone());
            times.sort_unstable();
            let percentile = |rank: usize| times[(times.len() * rank).div_ceil(100) - 1];
            Record { total, succeeded, p50_ms: percentile(50), p95_ms: percentile(95) }
        };
        self.tallies.locked().iter().map(|(name, tally)| (name.clone(), record(tally))).collect()
    }
}
