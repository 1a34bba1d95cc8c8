//! Parses a `Set-Cookie` header (RFC 6265bis, section 5.6), as Chromium does.

use std::num::IntErrorKind;

use crate::cookie_date::parse_cookie_date;
use crate::{Cookie, SameSite};

const WHITESPACE: [char; 2] = [' ', '\t'];

/// The syntax of a header. Whether the response may set the cookie is the jar's decision.
#[derive(Default)]
pub struct SetCookie<'a> {
    /// Empty for a nameless cookie.
    pub name: &'a str,
    pub value: &'a str,
    /// In lower case, without a leading dot.
    pub domain: Option<String>,
    pub path: Option<&'a str>,
    pub secure: bool,
    pub http_only: bool,
    pub partitioned: bool,
    pub same_site: Option<SameSite>,
    expires: Option<i64>,
    max_age: Option<i64>,
}

impl<'a> SetCookie<'a> {
    /// Returns `None` for a header that browsers ignore. Of a repeated attribute the last counts.
    pub fn parse(header: &'a str) -> Option<Self> {
        let trim = |(name, value): (&'a str, &'a str)| {
            (name.trim_matches(WHITESPACE), value.trim_matches(WHITESPACE))
        };
        let has_control = |text: &str| text.contains(|it: char| it.is_ascii_control());
        let mut parts = header.split(';');
        let pair = parts.next()?;
        let (name, value) = trim(pair.split_once('=').unwrap_or(("", pair)));
        if has_control(name) || has_control(value) || !Cookie::is_valid_pair(name, value) {
            return None;
        }
        let mut cookie = Self { name, value, ..Self::default() };
        for (name, value) in parts.map(|part| trim(part.split_once('=').unwrap_or((part, "")))) {
            if has_control(name) || has_control(value) {
                return None;
            }
            if value.len() <= Cookie::MAX_ATTRIBUTE_BYTES {
                cookie.set_attribute(name, value);
            }
        }
        Some(cookie)
    }

    fn set_attribute(&mut self, name: &str, value: &'a str) {
        match name.to_ascii_lowercase().as_str() {
            "domain" => {
                self.domain =
                    (!value.is_empty()).then(|| value.trim_prefix('.').to_ascii_lowercase());
            }
            "path" => self.path = value.starts_with('/').then_some(value),
            "secure" => self.secure = true,
            "httponly" => self.http_only = true,
            "partitioned" => self.partitioned = true,
            "samesite" => self.same_site = SameSite::parse(value),
            "expires" => self.expires = parse_cookie_date(value),
            "max-age" => self.max_age = parse_max_age(value),
            _ => {}
        }
    }

    /// Returns the expiry in seconds since the epoch, or `None` for a session cookie. `date_header`
    /// is the response's `Date`: `Expires` is relative to the server's clock, which may be skewed.
    pub fn get_expiry(&self, now: i64, date_header: Option<&str>) -> Option<i64> {
        let server_time = || date_header.and_then(parse_cookie_date).unwrap_or(now);
        let lifetime = self.max_age.or_else(|| Some(self.expires? - server_time()))?;
        Some(if lifetime > 0 { now + lifetime.min(Cookie::MAX_LIFETIME_SECONDS) } else { 0 })
    }
}

fn parse_max_age(text: &str) -> Option<i64> {
    match text.parse::<i64>().map_err(|error| *error.kind()) {
        Ok(seconds) => Some(seconds),
        Err(IntErrorKind::PosOverflow) => Some(i64::MAX),
        Err(IntErrorKind::NegOverflow) => Some(i64::MIN),
        Err(_) => None,
    }
}
