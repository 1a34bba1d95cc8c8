//! What makes a visitor known to a site. These are secrets, so they have no `Debug`.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::{CookieKey, PartitionKey, matches_domain};

/// A clearance or a saved login on its way into a step, or what the step left behind.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Session {
    /// The User-Agent that the cookies were issued to.
    pub ua: Option<String>,
    #[serde(default)]
    pub cookies: Vec<Cookie>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub origins: Vec<OriginStorage>,
    #[serde(default, skip_serializing_if = "SeenValues::is_empty")]
    pub seen_values: SeenValues,
    #[serde(default, skip_serializing_if = "Deletions::is_empty")]
    pub deleted: Deletions,
}

/// What the site deleted since the provider's previous outcome. A value that is only absent from
/// `Session::cookies` or `Session::origins` is not deleted: the provider may have failed to keep it.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Deletions {
    pub cookies: BTreeSet<CookieKey>,
    pub local_storage: BTreeSet<StorageKey>,
}

impl Deletions {
    fn is_empty(&self) -> bool {
        self.cookies.is_empty() && self.local_storage.is_empty()
    }
}

/// The values that cookies had during a step. A page may show one that has been replaced or deleted
/// since, so they are reported to be masked. They are never stored.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SeenValues(BTreeSet<String>);

impl SeenValues {
    /// Bounds what a site can add to an outcome. A page full of trackers has a few hundred.
    const MAX: usize = 1000;

    pub fn note(&mut self, value: &str) {
        if self.0.len() < Self::MAX && value.len() <= Cookie::MAX_BYTES {
            self.0.insert(value.to_owned());
        }
    }

    /// Notes the value in a `Set-Cookie` header, whether or not a browser would take the cookie.
    pub fn note_header(&mut self, header: &str) {
        let pair = header.split(';').next().unwrap_or_default();
        self.note(pair.split_once('=').map_or(pair, |(_, value)| value).trim());
    }

    pub fn iter(&self) -> impl Iterator<Item = &String> {
        self.0.iter()
    }

    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Cookie {
    pub name: String,
    pub value: String,
    /// With a leading dot the cookie also goes to subdomains; without, to this host alone.
    pub domain: String,
    #[serde(default = "root_path")]
    pub path: String,
    /// Seconds since the epoch; absent for a session cookie.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires: Option<i64>,
    #[serde(default)]
    pub secure: bool,
    #[serde(default)]
    pub http_only: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub same_site: Option<SameSite>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub partition_key: Option<PartitionKey>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inferred_scope: Option<InferredScope>,
}

/// Marks a cookie whose domain and path abg chose, as for an imported `Cookie:` header. The site
/// rotates and deletes such a cookie under a key that may differ from this one.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct InferredScope {
    /// The keys under which the site has set or deleted this name since. The cookie is not sent in
    /// a request that one of them matches.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub overrides: BTreeSet<CookieKey>,
}

fn root_path() -> String {
    "/".to_owned()
}

impl Cookie {
    /// Browsers ignore a cookie whose name and value together are longer (RFC 6265bis, section 5.6).
    pub const MAX_BYTES: usize = 4096;

    /// Browsers ignore a longer attribute value (RFC 6265bis, section 5.6).
    pub const MAX_ATTRIBUTE_BYTES: usize = 1024;
    /// Browsers shorten a longer lifetime to 400 days (RFC 6265bis, section 5.5).
    pub const MAX_LIFETIME_SECONDS: i64 = 400 * 86_400;

    /// Whether a browser accepts `name` and `value`. A nameless cookie is sent as its bare value, so
    /// the value must not read as a named cookie or start with a name prefix.
    pub fn is_valid_pair(name: &str, value: &str) -> bool {
        let is_valid_nameless = || {
            let value = value.to_ascii_lowercase();
            let prefixes = ["__secure-", "__host-", "__http-"];
            !value.is_empty()
                && !value.contains('=')
                && !prefixes.iter().any(|it| value.starts_with(it))
        };
        name.len() + value.len() <= Self::MAX_BYTES && (!name.is_empty() || is_valid_nameless())
    }

    /// A jar holds one cookie for each of these.
    pub fn identity(&self) -> CookieKey {
        CookieKey {
            name: self.name.clone(),
            domain: self.domain.clone(),
            path: self.path.clone(),
            partition_key: self.partition_key.clone(),
        }
    }

    /// Whether this cookie has an inferred scope, and `key` may be its true key.
    pub fn is_inferred_copy_of(&self, key: &CookieKey) -> bool {
        self.inferred_scope.is_some()
            && self.name == key.name
            && !key.is_third_party()
            && (self.covers_host(key.bare_domain())
                || matches_domain(&key.domain, self.bare_domain()))
    }

    /// Whether this cookie is `key` without its first-party partition key, which `cookies.txt` and
    /// older logins do not record.
    pub fn is_unpartitioned_copy_of(&self, key: &CookieKey) -> bool {
        self.partition_key.is_none()
            && key.partition_key.is_some()
            && !key.is_third_party()
            && (&self.name, self.bare_domain(), &self.path)
                == (&key.name, key.bare_domain(), &key.path)
    }

    /// Whether the site has replaced or deleted this cookie for requests to `host` and `path`.
    pub fn is_overridden_for(&self, host: &str, path: &str) -> bool {
        let mut overrides = self.inferred_scope.iter().flat_map(|scope| &scope.overrides);
        overrides.any(|key| key.matches_request(host, path))
    }

    /// The domain without its leading dot.
    pub fn bare_domain(&self) -> &str {
        self.domain.trim_prefix('.')
    }

    /// `now` is in seconds since the epoch.
    pub fn has_expired(&self, now: i64) -> bool {
        self.expires.is_some_and(|expires| expires <= now)
    }

    /// Whether the cookie's domain lets it go to `host` (RFC 6265, section 5.1.3).
    pub fn covers_host(&self, host: &str) -> bool {
        matches_domain(&self.domain, host)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SameSite {
    Strict,
    Lax,
    None,
}

impl SameSite {
    /// Parses the value of a `SameSite` attribute, in any letter case.
    pub fn parse(text: &str) -> Option<Self> {
        match text.to_ascii_lowercase().as_str() {
            "strict" => Some(Self::Strict),
            "lax" => Some(Self::Lax),
            "none" => Some(Self::None),
            _ => None,
        }
    }
}

/// Identifies a localStorage item.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct StorageKey {
    pub origin: String,
    pub name: String,
}

/// One origin's localStorage.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct OriginStorage {
    pub origin: String,
    pub local_storage: Vec<StorageItem>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct StorageItem {
    pub name: String,
    pub value: String,
}
