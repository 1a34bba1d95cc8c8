//! One cookie as an export gives it, and the repairs after which a browser would take it.

use abg_protocol::{Cookie, InferredScope, PartitionKey, SameSite, parse_cookie_date};
use jiff::Timestamp;
use jiff::fmt::rfc2822;

use super::warnings::Warning;
use crate::gate::Host;
use crate::logins::scope::{self, Reach};

/// As seconds this is past the year 9999, which sites use for "never".
const LEAST_MILLISECONDS: f64 = 2.6e11;

#[derive(Default)]
pub struct Entry {
    pub name: String,
    pub value: String,
    pub domain: String,
    /// Where the format does not say, a leading dot does.
    pub subdomains: Option<bool>,
    pub path: String,
    /// `None` where the format says "session cookie" in its own usual way.
    pub expiry: Option<f64>,
    pub secure: bool,
    pub http_only: bool,
    pub same_site: String,
    pub partition_key: Option<PartitionKey>,
    pub inferred_scope: Option<InferredScope>,
}

impl Entry {
    /// The cookie and what was repaired, or why it is left out.
    pub fn repaired(self, now: i64) -> Result<(Cookie, Vec<Warning>), Warning> {
        let mut repairs = Vec::new();
        let domain = self.domain.trim();
        let host: Host = domain.trim_start_matches('.').parse().map_err(|_| Warning::Unreadable)?;
        let mut subdomains = self.subdomains.unwrap_or(domain.starts_with('.'));
        let mut cookie = Cookie {
            name: self.name.trim().to_owned(),
            value: self.value.trim_matches([' ', '\t']).to_owned(),
            domain: host.to_string(),
            path: self.path,
            expires: expiry(self.expiry, &mut repairs),
            secure: self.secure,
            http_only: self.http_only,
            same_site: same_site(&self.same_site, &mut repairs),
            partition_key: self.partition_key,
            inferred_scope: self.inferred_scope,
        };

        if !cookie.path.starts_with('/') {
            repairs.extend((!cookie.path.is_empty()).then_some(Warning::RootPath));
            cookie.path = "/".to_owned();
        }
        let name = cookie.name.to_ascii_lowercase();
        if name.starts_with("__host-") && (!cookie.secure || subdomains || cookie.path != "/") {
            (cookie.secure, subdomains, cookie.path) = (true, false, "/".to_owned());
            repairs.push(Warning::HostPrefix);
        }
        for (needs_secure, repair) in [
            (name.starts_with("__secure-"), Warning::SecurePrefix),
            (cookie.partition_key.is_some(), Warning::Partitioned),
        ] {
            if needs_secure && !cookie.secure {
                cookie.secure = true;
                repairs.push(repair);
            }
        }
        // This repair depends on the URL's scheme, so it is applied when the login is used.
        if cookie.same_site == Some(SameSite::None) && !cookie.secure {
            repairs.push(Warning::SameSiteNone);
        }
        match (scope::reach(&host), subdomains) {
            (Reach::Nothing, _) | (Reach::SharedHost, true) => return Err(Warning::PublicSuffix),
            (Reach::LoneHost, true) => repairs.push(Warning::HostOnly),
            (Reach::Subdomains, true) => cookie.domain.insert(0, '.'),
            (Reach::SharedHost | Reach::LoneHost | Reach::Subdomains, false) => {}
        }

        if cookie.name.len() + cookie.value.len() > Cookie::MAX_BYTES {
            Err(Warning::TooLong)
        } else if !scope::is_sound(&cookie) {
            Err(Warning::Unreadable)
        } else if cookie.has_expired(now) {
            Err(Warning::Expired)
        } else {
            Ok((cookie, repairs))
        }
    }
}

/// An expiry in a format's text: a number or a date.
pub fn written_expiry(text: &str) -> Option<f64> {
    let number = text.trim().parse().ok().filter(|number: &f64| number.is_finite());
    let http_date = || Some(rfc2822::parse(&text.trim().replace('-', " ")).ok()?.timestamp());
    let timestamp = || text.trim().parse::<Timestamp>().ok().or_else(http_date);
    let seconds = || timestamp().map(Timestamp::as_second).or_else(|| parse_cookie_date(text));
    number.or_else(|| Some(seconds()? as f64))
}

pub fn written_flag(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "1" => Some(true),
        "false" | "0" => Some(false),
        _ => None,
    }
}

fn expiry(given: Option<f64>, repairs: &mut Vec<Warning>) -> Option<i64> {
    let mut seconds = given?;
    if seconds == 0.0 || seconds == -1.0 {
        repairs.push(Warning::NoExpiry);
        return None;
    }
    if seconds >= LEAST_MILLISECONDS {
        repairs.push(Warning::Milliseconds);
        seconds /= if seconds >= 1000.0 * LEAST_MILLISECONDS { 1e6 } else { 1e3 };
    }
    Some((seconds as i64).min(Timestamp::MAX.as_second()))
}

fn same_site(text: &str, repairs: &mut Vec<Warning>) -> Option<SameSite> {
    match text.trim().to_ascii_lowercase().as_str() {
        "no_restriction" => Some(SameSite::None),
        "" | "unspecified" => None,
        other => SameSite::parse(other).or_else(|| {
            repairs.push(Warning::UnknownSameSite);
            None
        }),
    }
}
