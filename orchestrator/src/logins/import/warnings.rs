//! What an import repaired or left out, a sentence for each kind.

use std::collections::BTreeMap;

/// A sentence lists this many entries, and counts the rest.
const MAX_LISTED: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Warning {
    Expired,
    Unreadable,
    UnreadableLine,
    Repeated,
    TooLong,
    PublicSuffix,
    InvalidPartition,
    UnreadableStorage,
    RepeatedStorage,
    IndexedDb,
    Milliseconds,
    NoExpiry,
    SecurePrefix,
    SameSiteNone,
    Partitioned,
    HostPrefix,
    HostOnly,
    RootPath,
    UnknownSameSite,
}

impl Warning {
    /// What was done, to what, and why.
    fn words(self) -> (&'static str, &'static str, &'static str) {
        const LEFT: &str = "Left out";
        const FIXED: &str = "Repaired";
        match self {
            Self::Expired => (LEFT, "expired cookie", "the expiry is in the past"),
            Self::Unreadable => {
                (LEFT, "unreadable cookie", "no valid name, value, domain or expiry")
            }
            Self::UnreadableLine => (
                LEFT,
                "unreadable line",
                "expected domain, TRUE or FALSE, path, TRUE or FALSE, expiry in seconds, name and \
                 value, with tabs between them",
            ),
            Self::Repeated => (LEFT, "repeated cookie", "an earlier duplicate is kept"),
            Self::TooLong => (LEFT, "cookie", "browsers take at most 4,096 bytes"),
            Self::PublicSuffix => (LEFT, "cookie", "the domain is a public suffix, such as co.uk"),
            Self::InvalidPartition => (LEFT, "cookie", "its partition key is opaque or not a site"),
            Self::UnreadableStorage => {
                (LEFT, "unreadable localStorage item", "no valid origin, name or value")
            }
            Self::RepeatedStorage => {
                (LEFT, "repeated localStorage item", "an earlier duplicate is kept")
            }
            Self::IndexedDb => (LEFT, "IndexedDB export", "only cookies and localStorage are kept"),
            Self::Milliseconds => {
                (FIXED, "cookie", "an expiry in milliseconds or finer became seconds")
            }
            Self::NoExpiry => (FIXED, "cookie", "an expiry of 0 or -1 became a session cookie"),
            Self::SecurePrefix => (FIXED, "cookie", "a __Secure- name needs Secure"),
            Self::SameSiteNone => {
                (FIXED, "cookie", "SameSite=None needs Secure, which is added for https URLs")
            }
            Self::Partitioned => (FIXED, "cookie", "a partition key needs Secure"),
            Self::HostPrefix => {
                (FIXED, "cookie", "a __Host- name needs Secure, host-only and path /")
            }
            Self::HostOnly => {
                (FIXED, "cookie", "the host has no subdomains, so it became host-only")
            }
            Self::RootPath => (FIXED, "cookie", "a path that does not begin with / became /"),
            Self::UnknownSameSite => (FIXED, "cookie", "an unknown SameSite became unspecified"),
        }
    }

    fn is_about_an_origin(self) -> bool {
        matches!(self, Self::UnreadableStorage | Self::RepeatedStorage | Self::IndexedDb)
    }
}

pub struct Warnings {
    /// What the format numbers: lines or entries.
    unit: &'static str,
    places: BTreeMap<Warning, Vec<usize>>,
}

impl Warnings {
    pub fn of(unit: &'static str) -> Self {
        Self { unit, places: BTreeMap::new() }
    }

    pub fn add(&mut self, warning: Warning, number: usize) {
        self.places.entry(warning).or_default().push(number);
    }

    pub fn sentences(self) -> Vec<String> {
        let sentence = |(warning, mut places): (Warning, Vec<usize>)| {
            let (done, what, why) = warning.words();
            let (count, plural) = (places.len(), if places.len() == 1 { "" } else { "s" });
            let unit = if warning.is_about_an_origin() { "origin" } else { self.unit };
            places.dedup();
            let listed: Vec<_> = places.iter().take(MAX_LISTED).map(usize::to_string).collect();
            let more = if places.len() > MAX_LISTED { " and more" } else { "" };
            format!("{done} {count} {what}{plural} ({unit} {}{more}): {why}.", listed.join(", "))
        };
        self.places.into_iter().map(sentence).collect()
    }
}
