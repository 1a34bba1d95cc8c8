//! A saved login, and what may be shown of it.

use std::collections::BTreeSet;

use abg_protocol::Session;
use abg_protocol::clock::now;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::credentials::Credential;
use super::scope::Domains;

pub const MAX_NAME_CHARS: usize = 100;

/// The part of a login that is not encrypted: enough to choose one, or to name one that would fit.
#[derive(Clone)]
pub struct Label {
    pub id: i64,
    pub name: String,
    pub enabled: bool,
    pub domains: Domains,
}

#[derive(Clone, Default)]
pub struct Login {
    pub id: i64,
    pub name: String,
    pub enabled: bool,
    pub persist_updates: bool,
    /// Counts replacements, so that a session from before the last one can be told.
    pub generation: i64,
    pub created_at: i64,
    pub updated_at: i64,
    pub secret: Secret,
}

/// The encrypted part.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Secret {
    pub session: Session,
    /// The hosts, besides its own, that a container with this login may reach. `None` is all.
    pub confine_to: Option<Vec<String>>,
    /// Derived from `session` before the site's first change to it; `None` until then.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub credentials: Option<Vec<Credential>>,
}

/// A login as its owner sees it: never a cookie's name or value.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Metadata {
    pub id: i64,
    pub name: String,
    pub enabled: bool,
    pub persist_updates: bool,
    pub domains: BTreeSet<String>,
    pub cookie_count: usize,
    pub expired_count: usize,
    /// RFC 3339, like the other times. Null if there are only session cookies.
    pub earliest_expiry: Option<String>,
    pub latest_expiry: Option<String>,
    pub has_local_storage: bool,
    /// When the site deleted an imported credential, as it does at a logout. Absent otherwise.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub logged_out_at: Option<String>,
    pub user_agent: Option<String>,
    pub confine_to: Option<Vec<String>>,
    pub created_at: String,
    pub updated_at: String,
}

impl Metadata {
    pub fn is_named(&self, name: &str) -> bool {
        folded(&self.name) == folded(name.trim())
    }
}

impl Login {
    pub fn domains(&self) -> Domains {
        Domains::of(&self.secret.session)
    }

    pub fn metadata(&self) -> Metadata {
        let Session { ua, cookies, origins, .. } = &self.secret.session;
        let expiries = || cookies.iter().filter_map(|cookie| cookie.expires);
        let now = now();
        Metadata {
            id: self.id,
            name: self.name.clone(),
            enabled: self.enabled,
            persist_updates: self.persist_updates,
            domains: self.domains().names(),
            cookie_count: cookies.len(),
            expired_count: cookies.iter().filter(|cookie| cookie.has_expired(now)).count(),
            earliest_expiry: expiries().min().map(written_time),
            latest_expiry: expiries().max().map(written_time),
            has_local_storage: origins.iter().any(|storage| !storage.local_storage.is_empty()),
            logged_out_at: self.secret.get_logout_time().map(written_time),
            user_agent: ua.clone(),
            confine_to: self.secret.confine_to.clone(),
            created_at: written_time(self.created_at),
            updated_at: written_time(self.updated_at),
        }
    }
}

/// Names that differ only in letter case are the same name.
pub fn folded(name: &str) -> String {
    name.to_lowercase()
}

pub fn written_time(seconds: i64) -> String {
    Timestamp::from_second(seconds).unwrap_or(Timestamp::MAX).to_string()
}
