//! Accepted pages, in memory, for requests that will take a copy.

use std::sync::Arc;
use std::time::Instant;

use abg_protocol::{Page, Reading};
use moka::policy::EvictionPolicy;
use url::Url;

use crate::request::{FetchRequest, Mode};

/// What an entry takes besides its texts.
const ENTRY_BYTES: usize = 1024;

/// The request, and never what a provider claims to have read.
type Key = (Url, Reading);

struct Entry {
    page: Page,
    stored: Instant,
}

pub struct Cache(Option<moka::sync::Cache<Key, Arc<Entry>>>);

impl Cache {
    pub fn new(bytes: u64) -> Self {
        let build = || {
            let cache = moka::sync::Cache::builder().max_capacity(bytes).weigher(weight);
            cache.eviction_policy(EvictionPolicy::lru()).build()
        };
        Self((bytes > 0).then(build))
    }

    pub fn get(&self, request: &FetchRequest) -> Option<Page> {
        let max_age_hours = request.max_age_hours.filter(|_| request.mode == Mode::Auto)?;
        let entry = self.0.as_ref()?.get(&key(request))?;
        // A request that allows a browser may get all of a page that was cached as partial.
        if entry.page.partial_reason.is_some() && request.no_browser.is_none() {
            return None;
        }
        let age =
            entry.page.age_hours.unwrap_or(0.0) + entry.stored.elapsed().as_secs_f64() / 3600.0;
        (age <= max_age_hours).then(|| Page { age_hours: Some(age), ..entry.page.clone() })
    }

    pub fn put(&self, request: &FetchRequest, page: &Page) {
        if let Some(cache) = &self.0 {
            cache.insert(
                key(request),
                Arc::new(Entry { page: page.clone(), stored: Instant::now() }),
            );
            // Evict now; moka would let several huge pages pile up first.
            cache.run_pending_tasks();
        }
    }
}

fn key(request: &FetchRequest) -> Key {
    (request.url.clone(), request.reading.clone())
}

fn weight((url, reading): &Key, entry: &Arc<Entry>) -> u32 {
    let page = &entry.page;
    let asked =
        [&reading.selector, &reading.expected_text, &reading.wait_for].into_iter().flatten();
    let texts = asked
        .chain(&page.matches)
        .chain(&page.document.title)
        .map(|text| text.len() + size_of::<String>());
    let urls = url.as_str().len() + page.document.url.as_str().len();
    let bytes = ENTRY_BYTES + urls + texts.sum::<usize>() + page.content.to_text().len();
    bytes.try_into().unwrap_or(u32::MAX)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::settings::tests::settings;

    fn request(path: usize, options: Value) -> FetchRequest {
        let url = format!("http://a.test/{path}");
        FetchRequest::new(&url, serde_json::from_value(options).unwrap(), &settings(&[])).unwrap()
    }

    fn page(content: &str, age_hours: Option<f64>) -> Page {
        let page = json!({"document": {"url": "http://b.test/"}, "content": content, "age_hours": age_hours});
        serde_json::from_value(page).unwrap()
    }

    #[test]
    fn a_copy_serves_only_the_same_request_and_only_if_young_enough() {
        let cache = Cache::new(1 << 20);
        cache.put(&request(0, json!({})), &page("archived", Some(2.0)));
        assert!(
            cache.get(&request(0, json!({"max_age_hours": 3}))).unwrap().age_hours >= Some(2.0)
        );
        for options in [
            json!({}),
            json!({"max_age_hours": 1}),
            json!({"max_age_hours": 3, "selector": "p"}),
            json!({"max_age_hours": 3, "format": "html"}),
            json!({"max_age_hours": 3, "mode": "http"}),
        ] {
            assert!(cache.get(&request(0, options)).is_none());
        }
    }

    #[test]
    fn partial_page_serves_only_requests_without_browser() {
        let cache = Cache::new(1 << 20);
        let partial_reason = Some(abg_protocol::PartialReason::UnverifiedShell);
        cache.put(&request(0, json!({})), &Page { partial_reason, ..page("0 orders", None) });
        assert!(cache.get(&request(0, json!({"max_age_hours": 1}))).is_none());
        let cached = cache.get(&request(0, json!({"max_age_hours": 1, "allow_browser": false})));
        assert_eq!(cached.unwrap().partial_reason, partial_reason);
    }

    #[test]
    fn the_oldest_pages_make_room() {
        let cache = Cache::new(350_000);
        let request = |path| request(path, json!({"max_age_hours": 1}));
        (0..10).for_each(|path| cache.put(&request(path), &page(&"a".repeat(100_000), None)));
        let kept: Vec<_> = (0..10).filter(|&path| cache.get(&request(path)).is_some()).collect();
        assert_eq!(kept, [7, 8, 9]);
    }
}
