//! Finds the cookies and localStorage items that a site deleted, by comparing snapshots.
//!
//! The first snapshot is read back from the browser, so a cookie that Chromium refused to install is
//! never reported as deleted. Neither is one that expired or may have been evicted.

use std::collections::{BTreeSet, HashMap, HashSet};

use abg_protocol::{Cookie, CookieKey, OriginStorage, SetCookie, StorageKey, clock};
use serde_json::Value;
use url::Url;

use super::{create_deletion_params, parse_partition_key};
use crate::cdp::{Cdp, Event, text};

/// Chromium evicts down to 150 cookies when a site exceeds 180. The margin allows for deletions
/// that follow an eviction.
const EVICTION_COOKIE_COUNT: usize = 120;
/// Chromium evicts while a site's cookies in one partition exceed 10 KiB.
const EVICTION_PARTITION_BYTES: usize = (10 << 10) - Cookie::MAX_BYTES;
/// Bounds the memory for requests that never get a response, and for one report's deletions.
const MAX_TRACKED_ENTRIES: usize = 1000;

#[derive(Default)]
pub struct StorageTracker {
    /// The tab through which a superseded cookie is removed as soon as a response supersedes it.
    pub target: Option<Cdp>,
    /// The previous snapshot. Empty unless a login or a clearance was installed.
    cookies: HashMap<CookieKey, Cookie>,
    items: HashMap<String, HashSet<String>>,
    /// The installed cookies that the site has not changed, which a new cookie may supersede.
    installed: Vec<Cookie>,
    /// The host of each request in flight that an installed cookie covers, by request ID.
    request_hosts: HashMap<String, String>,
    /// The host of the first such request.
    primary_host: Option<String>,
    /// The keys of the cookies that were removed through `target`. The site did not delete them.
    removed_keys: HashSet<CookieKey>,
    /// Deletions in `Set-Cookie` headers that supersede a cookie with an inferred scope. The keys
    /// may differ, in which case Chromium's jar does not change.
    header_deletions: BTreeSet<CookieKey>,
}

/// The result of comparing the browser's cookies with the previous snapshot.
#[derive(Default)]
pub struct CookieDiff {
    pub deleted: BTreeSet<CookieKey>,
    /// Installed cookies that must be removed from the browser.
    pub superseded: Vec<Cookie>,
}

impl StorageTracker {
    /// `installed` is what the browser was given, and `snapshot` what it then held.
    pub fn new(installed: Vec<Cookie>, snapshot: &[Cookie]) -> Self {
        Self { cookies: index_cookies(snapshot), installed, ..Self::default() }
    }

    pub fn observe_event(&mut self, Event { method, params }: &Event) {
        match *method {
            "Network.requestWillBeSentExtraInfo" if !self.installed.is_empty() => {
                self.observe_request(params);
            }
            "Network.responseReceivedExtraInfo" => {
                if let Some(host) = self.request_hosts.remove(text(&params["requestId"])) {
                    self.observe_response(params, &host);
                }
            }
            _ => {}
        }
    }

    fn observe_request(&mut self, params: &Value) {
        let headers = &params["headers"];
        let authority = find_header(headers, ":authority").or(find_header(headers, "host"));
        let url = authority.and_then(|it| Url::parse(&format!("http://{it}")).ok());
        let host = url.as_ref().and_then(Url::host_str);
        let is_covered = |host: &&str| self.installed.iter().any(|it| it.covers_host(host));
        let Some(host) = host.filter(is_covered) else { return };
        if self.request_hosts.len() == MAX_TRACKED_ENTRIES {
            self.request_hosts.clear();
        }
        self.primary_host.get_or_insert_with(|| host.to_owned());
        self.request_hosts.insert(text(&params["requestId"]).to_owned(), host.to_owned());
    }

    fn observe_response(&mut self, params: &Value, host: &str) {
        let changes = parse_cookie_changes(params, host);
        for (key, is_deletion) in &changes {
            let has_copy = || self.installed.iter().any(|it| it.is_inferred_copy_of(key));
            if *is_deletion && self.header_deletions.len() < MAX_TRACKED_ENTRIES && has_copy() {
                self.header_deletions.insert(key.clone());
            }
        }
        // The site sets this cookie under its stored key, so it is no copy of another.
        let is_set_again = |cookie: &Cookie| {
            changes.iter().any(|(key, _)| key.name == cookie.name && *key == cookie.identity())
        };
        self.installed.retain(|cookie| !is_set_again(cookie));
        let Some(target) = &self.target else { return };
        let primary_host = self.primary_host.as_deref();
        for cookie in &self.installed {
            if changes
                .iter()
                .any(|(key, is_deletion)| supersedes(key, *is_deletion, cookie, primary_host))
                && self.removed_keys.insert(cookie.identity())
            {
                target.tell("Network.setCookie", create_deletion_params(cookie.clone()));
            }
        }
    }

    /// Makes `snapshot` the previous snapshot, after removing the superseded cookies from it.
    pub fn diff_cookies(&mut self, snapshot: &mut Vec<Cookie>, now: i64) -> CookieDiff {
        let mut current = index_cookies(snapshot);
        let usage = measure_site_usage(snapshot);
        let is_deleted = |(key, cookie): &(&CookieKey, &Cookie)| {
            !current.contains_key(key)
                && !self.removed_keys.contains(key)
                && !cookie.has_expired(now)
                && !may_be_evicted(key, &usage)
        };
        let mut deleted: BTreeSet<_> =
            self.cookies.iter().filter(is_deleted).map(|(key, _)| key.clone()).collect();
        let mut header_deletions = std::mem::take(&mut self.header_deletions);
        header_deletions.retain(|key| !current.contains_key(key));

        self.installed.retain(|cookie| {
            current.get(&cookie.identity()).is_some_and(|it| it.value == cookie.value)
        });
        let added: Vec<_> = current.keys().filter(|key| !self.cookies.contains_key(key)).collect();
        let primary_host = self.primary_host.as_deref();
        let is_superseded = |cookie: &mut Cookie| {
            added.iter().any(|key| supersedes(key, false, cookie, primary_host))
                || header_deletions.iter().any(|key| supersedes(key, true, cookie, primary_host))
        };
        let superseded: Vec<_> = self.installed.extract_if(.., is_superseded).collect();
        for cookie in &superseded {
            current.remove(&cookie.identity());
        }
        snapshot.retain(|cookie| current.contains_key(&cookie.identity()));
        // A removal may still be in flight.
        self.removed_keys.retain(|key| current.contains_key(key));
        self.cookies = current;
        deleted.extend(header_deletions);
        CookieDiff { deleted, superseded }
    }

    /// Makes `snapshot` the previous snapshot of its origins. Other origins were not read.
    pub fn diff_items(&mut self, snapshot: &[OriginStorage]) -> BTreeSet<StorageKey> {
        let mut deleted = BTreeSet::new();
        for OriginStorage { origin, local_storage } in snapshot {
            let names: HashSet<_> = local_storage.iter().map(|item| item.name.clone()).collect();
            let previous = self.items.remove(origin).unwrap_or_default();
            let missing = previous.into_iter().filter(|name| !names.contains(name));
            deleted.extend(missing.map(|name| StorageKey { origin: origin.clone(), name }));
            self.items.insert(origin.clone(), names);
        }
        deleted
    }
}

fn index_cookies(cookies: &[Cookie]) -> HashMap<CookieKey, Cookie> {
    cookies.iter().map(|cookie| (cookie.identity(), cookie.clone())).collect()
}

fn find_header<'a>(headers: &'a Value, name: &str) -> Option<&'a str> {
    headers.as_object()?.iter().find(|(key, _)| key.eq_ignore_ascii_case(name))?.1.as_str()
}

/// Returns each key that a response from `host` sets, and whether that is a deletion. The event has
/// no request path, so `Path` defaults to `/`.
fn parse_cookie_changes(params: &Value, host: &str) -> Vec<(CookieKey, bool)> {
    let (headers, now) = (&params["headers"], clock::now());
    let blocked = params["blockedCookies"].as_array().into_iter().flatten();
    let blocked: HashSet<_> = blocked.map(|it| text(&it["cookieLine"])).collect();
    let lines = find_header(headers, "set-cookie").unwrap_or_default().lines();
    let parse_change = |line| {
        let cookie = SetCookie::parse(line)?;
        let expiry = cookie.get_expiry(now, find_header(headers, "date"));
        let key = CookieKey {
            name: cookie.name.to_owned(),
            domain: cookie.domain.map_or_else(|| host.to_owned(), |domain| format!(".{domain}")),
            path: cookie.path.unwrap_or("/").to_owned(),
            partition_key: match cookie.partitioned {
                true => Some(parse_partition_key(&params["cookiePartitionKey"])?),
                false => None,
            },
        };
        Some((key, expiry.is_some_and(|expiry| expiry <= now)))
    };
    lines.filter(|line| !blocked.contains(line)).filter_map(parse_change).collect()
}

/// Whether the installed `cookie` must leave the browser because the site set or deleted `key`.
/// Chromium cannot exclude part of a scope, so the cookie stays while `primary_host` needs it.
fn supersedes(
    key: &CookieKey,
    is_deletion: bool,
    cookie: &Cookie,
    primary_host: Option<&str>,
) -> bool {
    let host = primary_host.filter(|host| cookie.covers_host(host)).unwrap_or(cookie.bare_domain());
    cookie.is_inferred_copy_of(key) && key.matches_request(host, &cookie.path)
        || !is_deletion && cookie.is_unpartitioned_copy_of(key)
}

#[derive(Default)]
struct SiteUsage {
    cookie_count: usize,
    partitioned_bytes: usize,
}

/// Returns the last two labels of `domain`. That groups at least the cookies that share a quota.
fn get_quota_domain(domain: &str) -> &str {
    domain.rmatch_indices('.').nth(1).map_or(domain, |(index, _)| &domain[index + 1..])
}

fn measure_site_usage(cookies: &[Cookie]) -> HashMap<&str, SiteUsage> {
    let mut usage = HashMap::<_, SiteUsage>::new();
    for cookie in cookies {
        let site = usage.entry(get_quota_domain(cookie.bare_domain())).or_default();
        site.cookie_count += 1;
        if cookie.partition_key.is_some() {
            site.partitioned_bytes += cookie.name.len() + cookie.value.len();
        }
    }
    usage
}

fn may_be_evicted(key: &CookieKey, usage: &HashMap<&str, SiteUsage>) -> bool {
    usage.get(get_quota_domain(key.bare_domain())).is_some_and(|site| {
        site.cookie_count >= EVICTION_COOKIE_COUNT
            || key.partition_key.is_some() && site.partitioned_bytes > EVICTION_PARTITION_BYTES
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn create_cookie(name: &str, expires: Option<i64>) -> Cookie {
        let fields = json!({"name": name, "value": "1", "domain": "a.test", "expires": expires});
        serde_json::from_value(fields).unwrap()
    }

    fn list_deleted_names(tracker: &mut StorageTracker, mut snapshot: Vec<Cookie>) -> Vec<String> {
        tracker.diff_cookies(&mut snapshot, 100).deleted.into_iter().map(|key| key.name).collect()
    }

    #[test]
    fn reports_a_deletion_once_and_ignores_refused_and_expired_cookies() {
        let installed = [("sid", None), ("expired", Some(50)), ("refused", None)]
            .map(|(name, expires)| create_cookie(name, expires));
        let mut tracker = StorageTracker::new(installed.to_vec(), &installed[..2]);
        assert_eq!(list_deleted_names(&mut tracker, Vec::new()), ["sid"]);
        assert_eq!(list_deleted_names(&mut tracker, Vec::new()), [""; 0]);
    }

    #[test]
    fn ignores_a_cookie_that_may_have_been_evicted() {
        let installed = [create_cookie("sid", None)];
        let mut tracker = StorageTracker::new(installed.to_vec(), &installed);
        let others = (0..150).map(|index| create_cookie(&format!("c{index}"), None)).collect();
        assert_eq!(list_deleted_names(&mut tracker, others), [""; 0]);
    }
}
