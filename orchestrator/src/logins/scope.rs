//! Which hosts a cookie may be for, and which hosts a login covers.

use std::collections::BTreeSet;

use abg_protocol::{Cookie, Session};
use serde::{Deserialize, Serialize};
use url::Url;

use crate::gate::{Destination, Host, HostPattern};

/// How far a cookie for a host can go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// A registry's suffix, such as `co.uk`.
    Nothing,
    /// A site whose subdomains are other people's, such as `github.io`.
    SharedHost,
    /// An address, or `localhost`.
    LoneHost,
    Subdomains,
}

pub fn reach(host: &Host) -> Reach {
    let name = match host {
        Host::Name(name) if name != "localhost" => name.as_bytes(),
        Host::Name(_) | Host::Address(_) => return Reach::LoneHost,
    };
    match psl::suffix(name).filter(|suffix| suffix.as_bytes() == name).map(|suffix| suffix.typ()) {
        None => Reach::Subdomains,
        Some(Some(psl::Type::Icann)) => Reach::Nothing,
        Some(Some(psl::Type::Private) | None) => Reach::SharedHost,
    }
}

/// Whether a browser would hold this cookie, and it can stand in a header as just that cookie.
pub fn is_sound(cookie: &Cookie) -> bool {
    let is_plain = |text: &str| {
        !text
            .contains(|it: char| it.is_control() || matches!(it, ';' | char::REPLACEMENT_CHARACTER))
    };
    let is_domain = |it: char| it.is_ascii_alphanumeric() || "-_.[]:".contains(it);
    [&cookie.name, &cookie.value, &cookie.path].into_iter().all(|text| is_plain(text))
        && !cookie.name.contains('=')
        && Cookie::is_valid_pair(&cookie.name, &cookie.value)
        && cookie.path.starts_with('/')
        && cookie.path.len() <= Cookie::MAX_ATTRIBUTE_BYTES
        && cookie.domain.chars().all(is_domain)
}

/// The domains of a login. One with a leading dot takes in its subdomains.
#[derive(Clone, Serialize, Deserialize)]
pub struct Domains(BTreeSet<String>);

impl Domains {
    pub fn of(session: &Session) -> Self {
        let origins = session.origins.iter().filter_map(|storage| Url::parse(&storage.origin).ok());
        let cookies = session.cookies.iter().map(|cookie| cookie.domain.clone());
        Self(cookies.chain(origins.filter_map(|origin| host_of(&origin))).collect())
    }

    pub fn cover(&self, url: &Url) -> bool {
        host_of(url).is_some_and(|host| self.cover_host(&host))
    }

    pub fn cover_host(&self, host: &str) -> bool {
        let dotted = format!(".{host}");
        let mut parents = dotted.match_indices('.').map(|(at, _)| &dotted[at..]);
        self.0.contains(host) || parents.any(|parent| self.0.contains(parent))
    }

    pub fn cover_subdomains(&self, host: &str) -> bool {
        self.cover_host(&format!("*.{host}"))
    }

    /// For people: each once, with no leading dot.
    pub fn names(&self) -> BTreeSet<String> {
        self.0.iter().map(|domain| domain.trim_start_matches('.').to_owned()).collect()
    }

    pub fn patterns(&self) -> impl Iterator<Item = HostPattern> {
        let under = self.0.iter().filter(|domain| domain.starts_with('.')).cloned();
        let exact = self.names().into_iter().filter_map(|name| name.parse().ok());
        exact.map(HostPattern::Exact).chain(under.map(HostPattern::Under))
    }
}

pub fn host_of(url: &Url) -> Option<String> {
    Some(Destination::of(url)?.host.to_string())
}
