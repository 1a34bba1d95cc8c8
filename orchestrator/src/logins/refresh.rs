//! What a site changed in a login, and how that goes into the stored one. Pure.
//!
//! Only differences are carried over, and a deletion applies only to the value that the container
//! held. A container with an old value therefore never undoes a rotation that another has saved.

use std::collections::{BTreeMap, HashMap, HashSet};

use abg_protocol::{
    Cookie, CookieKey, InferredScope, Session, StorageItem, StorageKey, matches_domain,
};

use super::import::{MAX_COOKIES, MAX_PAYLOAD_BYTES};
use super::scope::{self, Domains, Reach};

/// A longer remaining lifetime may be the result of a browser's cap, applied up to a day ago.
const MAX_UNCAPPED_LIFETIME_SECONDS: i64 = Cookie::MAX_LIFETIME_SECONDS - 86_400;

/// The values that a container was given, or has reported since.
#[derive(Default)]
pub struct Known {
    cookies: BTreeMap<CookieKey, Cookie>,
    items: HashMap<StorageKey, String>,
}

#[derive(Clone, Default)]
pub struct Updates {
    cookies: Vec<(Cookie, CookieChange)>,
    /// Each with its origin.
    items: Vec<(String, StorageItem)>,
    /// The key that the site deleted, and the value that the container held.
    deleted_cookies: Vec<(CookieKey, String)>,
    deleted_items: HashMap<StorageKey, String>,
}

#[derive(Clone, Copy, PartialEq)]
enum CookieChange {
    Value,
    LaterExpiry,
    EarlierExpiry { previous: Option<i64> },
}

/// Which updates a login takes. The next is tried if it would grow too large.
#[derive(Clone, Copy, PartialEq)]
enum Intake {
    All,
    /// Only new values under the names that it has.
    Replacements,
    CookieReplacements,
}

impl Known {
    pub fn bytes(&self) -> usize {
        let cookies =
            self.cookies.values().flat_map(|it| [&it.name, &it.domain, &it.path, &it.value]);
        let items = self.items.iter().flat_map(|(key, value)| [&key.origin, &key.name, value]);
        cookies.chain(items).map(|text| size_of::<String>() + text.len()).sum()
    }

    /// What is new in `session`, which is known from then on.
    pub fn updates(&mut self, session: &Session, now: i64) -> Updates {
        let mut updates = Updates::default();
        for key in session.deleted.cookies.iter().take(MAX_COOKIES) {
            let removed = self.cookies.remove(key);
            let copies = self.find_by_name(&key.name).filter(|it| it.is_inferred_copy_of(key));
            let values = removed.iter().chain(copies).map(|it| (key.clone(), it.value.clone()));
            updates
                .deleted_cookies
                .extend(values.take(MAX_COOKIES - updates.deleted_cookies.len()));
        }
        let deleted_items = session.deleted.local_storage.iter();
        updates.deleted_items =
            deleted_items.filter_map(|key| self.items.remove_entry(key)).collect();

        for cookie in
            session.cookies.iter().filter(|it| scope::is_sound(it) && !it.has_expired(now))
        {
            if let Some(change) = self.classify_change(cookie, now) {
                self.cookies.insert(cookie.identity(), cookie.clone());
                updates.cookies.push((cookie.clone(), change));
            }
        }
        for storage in &session.origins {
            for item in &storage.local_storage {
                let key = StorageKey { origin: storage.origin.clone(), name: item.name.clone() };
                if self.items.insert(key, item.value.clone()).as_ref() != Some(&item.value) {
                    updates.items.push((storage.origin.clone(), item.clone()));
                }
            }
        }
        updates
    }

    fn classify_change(&self, cookie: &Cookie, now: i64) -> Option<CookieChange> {
        let key = cookie.identity();
        let Some(known) = self.cookies.get(&key) else {
            // A custom provider may report a cookie without the `partition_key` that it was given.
            let following = self.cookies.range(key.clone()..);
            let mut partitions = following.take_while(|(other, _)| {
                CookieKey { partition_key: None, ..(*other).clone() } == key
            });
            let is_echo = partitions.any(|(_, known)| known.value == cookie.value);
            return (!is_echo).then_some(CookieChange::Value);
        };
        if known.value != cookie.value {
            Some(CookieChange::Value)
        } else if cookie.expires > known.expires {
            Some(CookieChange::LaterExpiry)
        } else {
            let is_earlier = cookie.expires < known.expires
                && cookie.expires? < now + MAX_UNCAPPED_LIFETIME_SECONDS;
            is_earlier.then_some(CookieChange::EarlierExpiry { previous: known.expires })
        }
    }

    fn find_by_name(&self, name: &str) -> impl Iterator<Item = &Cookie> {
        let (domain, path, partition_key) = Default::default();
        let first = CookieKey { name: name.to_owned(), domain, path, partition_key };
        self.cookies.range(first..).map(|(_, cookie)| cookie).take_while(move |it| it.name == name)
    }
}

impl Updates {
    pub fn is_empty(&self) -> bool {
        self.cookies.is_empty()
            && self.items.is_empty()
            && self.deleted_cookies.is_empty()
            && self.deleted_items.is_empty()
    }

    /// Returns the cookies that the site gave a new value.
    pub fn get_new_cookies(&self) -> impl Iterator<Item = &Cookie> {
        let changed = self.cookies.iter().filter(|(_, change)| *change == CookieChange::Value);
        changed.map(|(cookie, _)| cookie)
    }

    pub fn sets_item(&self, origin: &str, name: &str) -> bool {
        self.items.iter().any(|(own_origin, item)| own_origin == origin && item.name == name)
    }

    /// Returns the cookies of `login` that these updates delete.
    pub fn find_deleted_cookies<'a>(&self, login: &'a Session) -> impl Iterator<Item = &'a Cookie> {
        let is_deleted = |own: &&Cookie| self.deleted_cookies.iter().any(|it| deletes(it, own));
        login.cookies.iter().filter(is_deleted)
    }

    /// Returns the origin and name of each localStorage item of `login` that these updates delete.
    pub fn find_deleted_items<'a>(&self, login: &'a Session) -> HashSet<(&'a str, &'a str)> {
        let items = login.origins.iter().flat_map(|storage| {
            storage.local_storage.iter().map(|item| (storage.origin.as_str(), item))
        });
        let deleted = items.filter(|(origin, item)| self.deletes_item(origin, item));
        deleted.map(|(origin, item)| (origin, item.name.as_str())).collect()
    }

    fn deletes_item(&self, origin: &str, item: &StorageItem) -> bool {
        let key = StorageKey { origin: origin.to_owned(), name: item.name.clone() };
        self.deleted_items.get(&key) == Some(&item.value)
    }

    /// Gives each update to the first of `logins` that has that cookie, else that domain, or that
    /// origin's localStorage. The rest is some other site's, and is dropped. A deletion goes to
    /// every login that has the value.
    pub fn shared_out(self, logins: &[&Session]) -> Vec<Self> {
        let domains: Vec<_> = logins.iter().map(|login| Domains::of(login)).collect();
        let mut shares: Vec<_> = logins.iter().map(|login| self.select_deletions(login)).collect();
        for (mut cookie, change) in self.cookies.into_iter().take(MAX_COOKIES) {
            let key = cookie.identity();
            let replaced = logins.iter().enumerate().find_map(|(index, login)| {
                Some((index, login.cookies.iter().find(|own| replaces(&key, own))?))
            });
            let has_domain = || domains.iter().position(|own| own.cover_host(cookie.bare_domain()));
            let owner = replaced.map(|(index, _)| index).or_else(has_domain);
            if let Some(owner) = owner.filter(|_| stays_on_its_site(&cookie)) {
                // Which hosts a login covers is its owner's choice, and no site may add to them.
                if key.domain.starts_with('.')
                    && !domains[owner].cover_subdomains(key.bare_domain())
                {
                    cookie.domain =
                        replaced.map_or(key.bare_domain(), |(_, own)| &own.domain).to_owned();
                    cookie.inferred_scope = Some(InferredScope::default());
                }
                shares[owner].cookies.push((cookie, change));
            }
        }
        for (origin, item) in self.items {
            let has_it = |login: &&Session| login.origins.iter().any(|own| own.origin == origin);
            if let Some(owner) = logins.iter().position(has_it) {
                shares[owner].items.push((origin, item));
            }
        }
        shares
    }

    /// Returns only the deletions that concern `login`.
    fn select_deletions(&self, login: &Session) -> Self {
        let (mut deleted_cookies, mut deleted_items) =
            (self.deleted_cookies.clone(), self.deleted_items.clone());
        deleted_cookies.retain(|deletion| login.cookies.iter().any(|own| deletes(deletion, own)));
        deleted_items.retain(|key, _| login.origins.iter().any(|own| own.origin == key.origin));
        Self { deleted_cookies, deleted_items, ..Self::default() }
    }

    /// `login` with as many of these values as the limits allow, or `None` if that changes nothing.
    pub fn applied_to(&self, login: &Session, now: i64) -> Option<Session> {
        for intake in [Intake::All, Intake::Replacements, Intake::CookieReplacements] {
            let next = self.taken_into(login, intake, now)?;
            let bytes = serde_json::to_vec(&next).map_or(usize::MAX, |json| json.len());
            if next.cookies.len() <= MAX_COOKIES && bytes <= 2 * MAX_PAYLOAD_BYTES {
                return Some(next);
            }
            if intake == Intake::All {
                tracing::warn!("not all of a site's new values were kept: the login is too large");
            }
        }
        None
    }

    fn taken_into(&self, login: &Session, intake: Intake, now: i64) -> Option<Session> {
        let mut next = login.clone();
        self.apply_deletions(&mut next, now);
        self.apply_cookies(&mut next.cookies, intake);
        for storage in next.origins.iter_mut().filter(|_| intake != Intake::CookieReplacements) {
            let updates = self.items.iter().filter(|(origin, _)| *origin == storage.origin);
            let mut new: HashMap<_, _> = updates.map(|(_, item)| (&item.name, item)).collect();
            for own in &mut storage.local_storage {
                new.remove(&own.name).into_iter().for_each(|item| own.clone_from(item));
            }
            storage
                .local_storage
                .extend(new.into_values().filter(|_| intake == Intake::All).cloned());
        }
        if next == *login {
            return None;
        }
        // Some sites give every visit a cookie of a new name.
        let is_retained =
            |cookie: &&Cookie| !cookie.has_expired(now) || is_last_of_its_domain(cookie, &next);
        next.cookies = next.cookies.iter().filter(is_retained).cloned().collect();
        Some(next)
    }

    /// A deleted cookie becomes an expired one without a value, so the login can keep its domain.
    fn apply_deletions(&self, login: &mut Session, now: i64) {
        for deletion @ (key, _) in &self.deleted_cookies {
            for own in login.cookies.iter_mut().filter(|own| deletes(deletion, own)) {
                if replaces(key, own) {
                    (own.value, own.expires, own.inferred_scope) = (String::new(), Some(now), None);
                } else {
                    add_override(own, key);
                }
            }
        }
        for storage in &mut login.origins {
            storage.local_storage.retain(|item| !self.deletes_item(&storage.origin, item));
        }
    }

    fn apply_cookies(&self, stored: &mut Vec<Cookie>, intake: Intake) {
        let updated_keys: HashSet<_> = self.cookies.iter().map(|(it, _)| it.identity()).collect();
        for (cookie, change) in &self.cookies {
            let key = cookie.identity();
            let has_key = |own: &Cookie| own.name == key.name && own.identity() == key;
            // A cookie that the site set in the same step exists beside this one.
            let is_replaced = |own: &Cookie| {
                (replaces(&key, own) || own.is_unpartitioned_copy_of(&key))
                    && !updated_keys.contains(&own.identity())
            };
            let index =
                stored.iter().position(has_key).or_else(|| stored.iter().position(is_replaced));
            match index {
                Some(index) => {
                    let own = &mut stored[index];
                    let is_current = match *change {
                        CookieChange::Value => true,
                        CookieChange::LaterExpiry => own.value == cookie.value,
                        CookieChange::EarlierExpiry { previous } => {
                            own.value == cookie.value && own.expires == previous
                        }
                    };
                    if is_current {
                        own.clone_from(cookie);
                    }
                }
                None if *change == CookieChange::Value && intake == Intake::All => {
                    let copies = stored.iter_mut().filter(|own| own.is_inferred_copy_of(&key));
                    copies.for_each(|own| add_override(own, &key));
                    stored.push(cookie.clone());
                }
                None => {}
            }
        }
    }
}

/// Whether the site's cookie with `key` is the stored cookie `old`. Host-only or not, it is the same
/// cookie (RFC 6265, section 5.3). So is one whose domain includes all of an inferred scope.
fn replaces(key: &CookieKey, old: &Cookie) -> bool {
    let has_domain = key.bare_domain() == old.bare_domain();
    key.name == old.name
        && key.path == old.path
        && (has_domain && key.partition_key == old.partition_key
            || old.is_inferred_copy_of(key)
                && (has_domain || matches_domain(&key.domain, old.bare_domain())))
}

/// Whether `deletion` applies to the stored cookie `old`, in all or part of its scope.
fn deletes((key, value): &(CookieKey, String), old: &Cookie) -> bool {
    key.name == old.name
        && *value == old.value
        && (old.identity() == *key || old.is_inferred_copy_of(key))
}

/// Stops sending `cookie` where `key` applies. Another host may still need it under the same name.
fn add_override(cookie: &mut Cookie, key: &CookieKey) {
    cookie.inferred_scope.get_or_insert_default().overrides.insert(key.clone());
}

fn stays_on_its_site(cookie: &Cookie) -> bool {
    let Ok(host) = cookie.bare_domain().parse() else { return false };
    !cookie.domain.starts_with('.') || scope::reach(&host) == Reach::Subdomains
}

/// Dropping it would make the login forget the domain.
fn is_last_of_its_domain(cookie: &Cookie, login: &Session) -> bool {
    let mut neighbours = login.cookies.iter().filter(|other| {
        other.domain == cookie.domain
            || other.domain.starts_with('.') && other.covers_host(cookie.bare_domain())
    });
    neighbours.all(|other| other.expires.is_some() && other.expires <= cookie.expires)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Cookies as `domain name=value`, or `domain name=value expiry`.
    fn jar(cookies: &[&str]) -> Session {
        let cookie = |text: &&str| {
            let words: Vec<_> = text.split([' ', '=']).collect();
            let expires = words.get(3).map(|it| it.parse::<i64>().unwrap());
            json!({"domain": words[0], "name": words[1], "value": words[2], "expires": expires})
        };
        serde_json::from_value(json!({"cookies": cookies.iter().map(cookie).collect::<Vec<_>>()}))
            .unwrap()
    }

    /// What is stored after a container that was `given` one jar reports another.
    fn after(given: &Session, reported: &Session, stored: &Session) -> Option<Session> {
        let mut known = Known::default();
        known.updates(given, 100);
        known.updates(reported, 100).shared_out(&[given])[0].applied_to(stored, 100)
    }

    #[test]
    fn new_values_are_taken_on_the_logins_own_domains() {
        let login = jar(&[".a.test sid=1", "app.b.test sid=1"]);
        let reported = jar(&[
            ".a.test sid=2",
            "www.a.test new=3",
            ".b.test wider=4",
            "ads.test id=5",
            ".a.test bad=6;7",
        ]);
        let expected = jar(&[".a.test sid=2", "app.b.test sid=1", "www.a.test new=3"]);
        assert!(after(&login, &reported, &login) == Some(expected));
    }

    #[test]
    fn a_site_cannot_widen_a_login_to_its_subdomains() {
        let login = jar(&["a.test sid=1"]);
        let mut expected = jar(&["a.test sid=2", "a.test seen=3"]);
        for cookie in &mut expected.cookies {
            cookie.inferred_scope = Some(InferredScope::default());
        }
        assert!(
            after(&login, &jar(&[".a.test sid=2", ".a.test seen=3"]), &login) == Some(expected)
        );
    }

    #[test]
    fn a_login_that_would_grow_too_large_still_takes_a_rotation() {
        let session = |sid: &str, items: &[(&str, &str)]| {
            let items: Vec<_> =
                items.iter().map(|(name, value)| json!({"name": name, "value": value})).collect();
            let origins = json!([{"origin": "https://a.test", "local_storage": items}]);
            Session { origins: serde_json::from_value(origins).unwrap(), ..jar(&[sid]) }
        };
        let (login, huge) = (session("a.test sid=1", &[("key", "1")]), "x".repeat(5 << 20));
        for (items, kept) in
            [(&[("key", "2"), ("cache", &huge)][..], "2"), (&[("key", &huge)], "1")]
        {
            let stored = after(&login, &session("a.test sid=2", items), &login);
            assert!(stored == Some(session("a.test sid=2", &[("key", kept)])), "{kept}");
        }
    }

    #[test]
    fn nothing_new_is_no_write() {
        let login = jar(&["a.test sid=1 900"]);
        for reported in [&["a.test sid=1 900"][..], &["a.test sid=1"], &["a.test sid=x 50"], &[]] {
            assert!(after(&login, &jar(reported), &login).is_none(), "{reported:?}");
        }
    }

    #[test]
    fn saves_an_earlier_expiry_unless_it_is_stale_or_the_browser_cap() {
        let (login, shortened) = (jar(&["a.test sid=1 99000000"]), jar(&["a.test sid=1 500"]));
        assert!(after(&login, &shortened, &login) == Some(shortened.clone()));
        assert!(after(&login, &shortened, &jar(&["a.test sid=1 99000001"])).is_none());
        let capped = format!("a.test sid=1 {}", 100 + Cookie::MAX_LIFETIME_SECONDS);
        assert!(after(&login, &jar(&[&capped]), &login).is_none());
    }

    /// Returns a report that deletes `cookies`, which are written as for [`jar`].
    fn create_deletion_report(cookies: &[&str]) -> Session {
        let mut report = Session::default();
        report.deleted.cookies = jar(cookies).cookies.iter().map(Cookie::identity).collect();
        report
    }

    #[test]
    fn deletes_a_cookie_and_keeps_its_domain() {
        let login = jar(&["a.test sid=1", "a.test lang=en", "b.test sid=1"]);
        let report = create_deletion_report(&["a.test sid=", "b.test sid="]);
        assert!(
            after(&login, &report, &login) == Some(jar(&["a.test lang=en", "b.test sid= 100"]))
        );
    }

    #[test]
    fn ignores_the_deletion_of_a_stale_value_or_another_key() {
        let (login, rotated) = (jar(&["a.test sid=1"]), jar(&["a.test sid=2"]));
        assert!(after(&login, &create_deletion_report(&["a.test sid="]), &rotated).is_none());
        assert!(after(&login, &create_deletion_report(&[".a.test sid="]), &login).is_none());
    }

    #[test]
    fn ignores_a_cookie_that_is_echoed_without_its_partition_key() {
        let echoed = jar(&["a.test sid=1"]);
        let mut login = echoed.clone();
        login.cookies[0].partition_key =
            serde_json::from_value(json!({"top_level_site": "https://a.test"})).unwrap();
        assert!(after(&login, &echoed, &login).is_none());
    }

    #[test]
    fn an_old_container_does_not_undo_a_rotation() {
        let (given, stored) = (jar(&["a.test sid=old 200"]), jar(&["a.test sid=new 200"]));
        assert!(after(&given, &jar(&["a.test sid=old 300"]), &stored).is_none());
        let later = jar(&["a.test sid=old 300"]);
        assert!(after(&given, &later, &given) == Some(later));
    }

    #[test]
    fn a_host_only_cookie_replaces_its_guessed_twin() {
        let login = jar(&[".a.test sid=1"]);
        let reported = jar(&[".a.test sid=1", "a.test sid=2"]);
        assert!(after(&login, &reported, &login) == Some(jar(&["a.test sid=2"])));
    }

    #[test]
    fn expired_cookies_go_when_new_ones_come_but_their_domain_stays() {
        let login = jar(&["a.test sid=1", "a.test old=1 50", "b.test old=1 50"]);
        let expected = jar(&["a.test sid=2", "b.test old=1 50"]);
        assert!(after(&login, &jar(&["a.test sid=2"]), &login) == Some(expected));
    }

    #[test]
    fn local_storage_is_taken_for_the_logins_own_origins() {
        let storage = |origins: &[(&str, &str)]| -> Session {
            let origin = |(origin, value): &(&str, &str)| json!({"origin": origin, "local_storage": [{"name": "token", "value": value}]});
            let origins: Vec<_> = origins.iter().map(origin).collect();
            serde_json::from_value(json!({"origins": origins})).unwrap()
        };
        let login = storage(&[("https://a.test", "1")]);
        let reported = storage(&[("https://a.test", "2"), ("https://b.test", "3")]);
        assert!(after(&login, &reported, &login) == Some(storage(&[("https://a.test", "2")])));
    }
}
