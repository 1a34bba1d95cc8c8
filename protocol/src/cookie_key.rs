//! The attributes that identify a cookie in a cookie jar.

use serde::{Deserialize, Serialize};

/// A jar holds at most one cookie per key. Keys that differ only in `partition_key` sort together,
/// the unpartitioned one first.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct CookieKey {
    pub name: String,
    /// With a leading dot it includes subdomains.
    pub domain: String,
    pub path: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub partition_key: Option<PartitionKey>,
}

/// The context that a `Partitioned` cookie is restricted to (CHIPS).
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct PartitionKey {
    /// The scheme and registrable domain of the top-level document: `https://example.com`.
    pub top_level_site: String,
    /// Whether the frame or one of its ancestors is cross-site. False for a top-level navigation.
    #[serde(default)]
    pub has_cross_site_ancestor: bool,
}

impl CookieKey {
    /// Returns `domain` without its leading dot.
    pub fn bare_domain(&self) -> &str {
        self.domain.trim_prefix('.')
    }

    /// Whether the cookie belongs to the partition of a cross-site frame.
    pub fn is_third_party(&self) -> bool {
        self.partition_key.as_ref().is_some_and(|key| key.has_cross_site_ancestor)
    }

    /// Whether `domain` and `path` match a request (RFC 6265, sections 5.1.3 and 5.1.4).
    pub fn matches_request(&self, host: &str, path: &str) -> bool {
        matches_domain(&self.domain, host) && matches_path(&self.path, path)
    }
}

/// Whether a cookie with `domain` is sent to `host`.
pub fn matches_domain(domain: &str, host: &str) -> bool {
    domain.trim_prefix('.') == host || domain.starts_with('.') && host.ends_with(domain)
}

/// Whether a cookie with `cookie_path` is sent in a request for `request_path`.
pub fn matches_path(cookie_path: &str, request_path: &str) -> bool {
    request_path
        .strip_prefix(cookie_path)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('/') || cookie_path.ends_with('/'))
}
