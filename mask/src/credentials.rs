//! Decides which stored values may be credentials, and which are preferences that a page may also
//! contain as ordinary words.

use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::words::{has_word_shape, is_iso_date, is_natural_text, is_time_zone};

/// Shorter values, such as `en` or `dark`, are never masked.
pub const MIN_CREDENTIAL_CHARS: usize = 8;
/// Values of this length are masked whatever their name and shape, dates and time zones excepted.
const LONG_VALUE_CHARS: usize = 16;

/// Lowercase suffixes of the names and JSON keys that hold credentials.
#[rustfmt::skip]
const CREDENTIAL_SUFFIXES: &[&str] = &[
    "accesskey", "apikey", "auth", "authorization", "bearer", "credential", "credentials", "csrf",
    "jwt", "login", "otp", "pass", "passcode", "passwd", "password", "pwd", "remember", "rememberme",
    "secret", "sess", "session", "sessionid", "sessionkey", "sid", "ticket", "tok", "token", "xsrf",
];
/// The last words of names that hold preferences, as in `theme`, `login_method` and `colorScheme`.
#[rustfmt::skip]
const PREFERENCE_WORDS: &[&str] = &[
    "city", "color", "colour", "consent", "country", "currency", "density", "font", "lang",
    "language", "layout", "locale", "method", "mode", "plan", "pref", "preference", "preferences",
    "prefs", "provider", "region", "role", "scheme", "skin", "sort", "status", "style", "tab",
    "theme", "type", "units", "view",
];
/// Lowercase values that sites store under a credential's name to record a state.
#[rustfmt::skip]
const PLACEHOLDER_VALUES: &[&str] = &[
    "anonymous", "authenticated", "deleteme", "logged_in", "logged_out", "loggedin", "loggedout",
    "undefined",
];

/// Whether the cookie or localStorage item `name` may hold a credential. `name` is empty if unknown.
pub fn is_credential(name: &str, value: &str, is_http_only: bool) -> bool {
    let char_count = value.chars().take(LONG_VALUE_CHARS).count();
    if char_count < MIN_CREDENTIAL_CHARS {
        return false;
    }
    let decoded = percent_decode_str(value).decode_utf8_lossy();
    let decoded = decoded.trim_matches('"');
    let is_placeholder = PLACEHOLDER_VALUES.iter().any(|it| it.eq_ignore_ascii_case(decoded));
    if is_placeholder || is_iso_date(decoded) || is_time_zone(decoded) {
        return false;
    }
    char_count == LONG_VALUE_CHARS
        || match (is_http_only || is_credential_name(name), is_preference_name(name)) {
            (true, false) => true,
            (false, true) => !has_word_shape(decoded),
            (true, true) | (false, false) => !is_natural_text(decoded),
        }
}

fn is_preference_name(name: &str) -> bool {
    let words = name.as_bytes().chunk_by(|previous, next| {
        previous.is_ascii_alphabetic()
            && next.is_ascii_alphabetic()
            && (previous.is_ascii_uppercase() || next.is_ascii_lowercase())
    });
    words.rev().find(|word| word[0].is_ascii_alphabetic()).is_some_and(|last_word| {
        PREFERENCE_WORDS.iter().any(|it| it.as_bytes().eq_ignore_ascii_case(last_word))
    })
}

/// Whether a cookie or localStorage name, or a word in it, denotes a credential: `PHPSESSID` and
/// `auth_v2` do, `sidebar` and `author` do not.
fn is_credential_name(name: &str) -> bool {
    is_credential_key(name) || name.split(|c: char| !c.is_ascii_alphabetic()).any(is_credential_key)
}

fn is_credential_key(key: &str) -> bool {
    let key = key.to_ascii_lowercase().replace(['_', '-'], "");
    key == "key" || CREDENTIAL_SUFFIXES.iter().any(|suffix| key.ends_with(suffix))
}

/// Returns the tokens that `json` holds under keys such as `access_token`. A page may show one alone.
pub fn find_json_credentials(json: &Value) -> Vec<String> {
    let (mut credentials, mut pending) = (Vec::new(), vec![(json, false)]);
    while let Some((json, is_sensitive)) = pending.pop() {
        match json {
            Value::String(text)
                if is_sensitive && is_token(text) && is_credential("", text, true) =>
            {
                credentials.push(text.clone());
            }
            Value::Number(number) if is_sensitive => credentials.push(number.to_string()),
            Value::Array(items) => pending.extend(items.iter().map(|item| (item, is_sensitive))),
            Value::Object(fields) => pending.extend(
                // In JSON, `key` usually identifies a list entry.
                fields.iter().map(|(key, value)| (value, key != "key" && is_credential_key(key))),
            ),
            Value::String(_) | Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }
    credentials
}

/// Whether `value` has a digit or random letters, and is not prose, a URL or a path.
pub fn is_token(value: &str) -> bool {
    (value.contains(|c: char| c.is_ascii_digit()) || !is_natural_text(value))
        && !value.starts_with('/')
        && !value.contains("://")
        && value.bytes().filter(u8::is_ascii_whitespace).count() <= value.len() / 12
}
