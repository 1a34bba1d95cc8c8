//! Detects a logout: the site deletes an imported value that authenticates the user.

use abg_protocol::{Cookie, Session, matches_domain};
use serde::{Deserialize, Serialize};

use super::login::Secret;
use super::refresh::Updates;

/// Substrings of the names of credentials that scripts can read.
const CREDENTIAL_NAME_PARTS: [&str; 8] =
    ["sid", "sess", "auth", "token", "jwt", "login", "remember", "identity"];
/// Substrings of the names of values that sites delete while the user stays signed in.
const TRANSIENT_NAME_PARTS: [&str; 11] = [
    "csrf",
    "xsrf",
    "flash",
    "message",
    "nonce",
    "state",
    "verifier",
    "redirect",
    "sidebar",
    "cf_",
    "correlation",
];

/// An imported cookie or localStorage item whose deletion is a logout.
#[derive(Clone, Serialize, Deserialize)]
pub struct Credential {
    name: String,
    /// A cookie's domain, or a localStorage item's origin.
    scope: String,
    /// When the site deleted it, in seconds since the epoch. Cleared if the site sets it again.
    deleted_at: Option<i64>,
}

/// Returns the credentials of `session`: the values that look like one, or else all values.
pub fn find_credentials(session: &Session) -> Vec<Credential> {
    let cookies = session.cookies.iter().map(|it| (&it.name, &it.domain, it.http_only));
    let items = session.origins.iter().flat_map(|storage| {
        storage.local_storage.iter().map(|item| (&item.name, &storage.origin, false))
    });
    let (likely, others): (Vec<_>, Vec<_>) =
        cookies.chain(items).partition(|(name, _, http_only)| {
            let name = name.to_ascii_lowercase();
            let contains_any = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
            (*http_only || contains_any(&CREDENTIAL_NAME_PARTS))
                && !contains_any(&TRANSIENT_NAME_PARTS)
        });
    let values = if likely.is_empty() { others } else { likely };
    let create_credential = |(name, scope, _): (&String, &String, _)| Credential {
        name: name.clone(),
        scope: scope.clone(),
        deleted_at: None,
    };
    values.into_iter().map(create_credential).collect()
}

impl Secret {
    /// Returns when the site last deleted a credential that it has not set again.
    pub fn get_logout_time(&self) -> Option<i64> {
        self.credentials.iter().flatten().filter_map(|credential| credential.deleted_at).max()
    }

    /// Records the credentials that `updates` delete or set, and returns whether any changed state.
    /// Call it before `updates` are applied to `self.session`.
    pub fn track_credentials(&mut self, updates: &Updates, now: i64) -> bool {
        let session = &self.session;
        let credentials = self.credentials.get_or_insert_with(|| find_credentials(session));
        // Some sites log out by setting an empty value, without an expiry.
        let (mut deleted_cookies, new_cookies): (Vec<_>, Vec<_>) =
            updates.get_new_cookies().partition(|cookie| matches!(&*cookie.value, "" | "\"\""));
        deleted_cookies.extend(updates.find_deleted_cookies(session));
        let deleted_items = updates.find_deleted_items(session);
        let mut has_changed = false;
        for Credential { name, scope, deleted_at } in credentials {
            let is_match = |cookie: &Cookie| {
                cookie.name == *name
                    && (matches_domain(scope, cookie.bare_domain())
                        || cookie.covers_host(scope.trim_prefix('.')))
            };
            let is_deleted = deleted_cookies.iter().copied().any(is_match)
                || deleted_items.contains(&(scope.as_str(), name.as_str()));
            let is_set =
                || new_cookies.iter().copied().any(is_match) || updates.sets_item(scope, name);
            let is_absent = (is_deleted || deleted_at.is_some()) && !is_set();
            has_changed |= is_absent != deleted_at.is_some();
            *deleted_at = is_absent.then(|| deleted_at.unwrap_or(now));
        }
        has_changed
    }
}
