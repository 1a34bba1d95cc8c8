//! Finds the values of a saved login in text, in any escaping or encoding, and replaces them.
//!
//! A provider masks a page before it evaluates the caller's conditions or takes a screenshot. The
//! orchestrator masks every text that a provider returns.

mod credentials;
mod encodings;
mod fragments;
mod needles;
#[cfg(test)]
mod tests;
mod unescape;
mod words;

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Range;

use abg_protocol::Session;
use percent_encoding::percent_decode_str;

pub use self::credentials::is_token;
use self::credentials::{MIN_CREDENTIAL_CHARS, find_json_credentials, is_credential};
use self::encodings::{encode_needles, encode_uri_component};
pub use self::fragments::{FragmentMatch, replace_matches};
use self::needles::{Margins, Needles};
use self::unescape::Unescaped;

/// The replacement for a value.
pub const MASKED: &str = "***MASKED***";
/// A truncated token is recognized by this many bytes.
const TOKEN_PREFIX_BYTES: usize = 16;
/// Base64 and hex needles take six times a value's size. Larger values are application state, of
/// which the credentials under known JSON keys still get their own needles.
const MAX_ENCODED_VALUE_BYTES: usize = 64 << 10;
/// The approximate size of one of [`Mask::preferences`], which have fewer than 16 characters.
const PREFERENCE_BYTES: usize = 48;

/// The set of values to mask. An empty one costs nothing to apply.
#[derive(Default)]
pub struct Mask {
    literal: Needles,
    unescaped: Needles,
    /// Base64 and hex, matched against a text's letters and digits only.
    encoded: Needles,
    /// The first [`TOKEN_PREFIX_BYTES`] of each unescaped token.
    token_prefixes: Needles,
    /// Values that their names show to be preferences. They are not masked when seen without a name.
    preferences: HashSet<String>,
}

impl Mask {
    pub fn from_session(session: &Session) -> Self {
        let mut mask = Self::default();
        mask.add_session(session);
        mask
    }

    pub fn is_empty(&self) -> bool {
        self.literal.is_empty()
    }

    /// The approximate heap size.
    pub fn byte_count(&self) -> usize {
        [&self.literal, &self.unescaped, &self.encoded, &self.token_prefixes]
            .map(Needles::byte_count)
            .iter()
            .sum::<usize>()
            + self.preferences.len() * PREFERENCE_BYTES
    }

    /// Adds each cookie, localStorage value and seen value of `session` that may be a credential.
    pub fn add_session(&mut self, session: &Session) {
        for cookie in &session.cookies {
            self.add_value(&cookie.name, &cookie.value, cookie.http_only);
        }
        for item in session.origins.iter().flat_map(|origin| &origin.local_storage) {
            self.add_value(&item.name, &item.value, false);
        }
        for value in session.seen_values.iter() {
            self.add_value("", value, false);
        }
    }

    /// Adds the value of a `Set-Cookie` header, whether or not a browser would accept the cookie.
    pub fn add_set_cookie(&mut self, header: &str) {
        let mut parts = header.split(';').map(str::trim);
        let pair = parts.next().unwrap_or_default();
        let (name, value) = pair.split_once('=').unwrap_or(("", pair));
        let is_http_only = parts.any(|attribute| attribute.eq_ignore_ascii_case("httponly"));
        self.add_value(name, value.trim(), is_http_only);
    }

    /// Adds the `value` of a cookie or localStorage item, if it may be a credential. `name` is
    /// empty if unknown.
    pub fn add_value(&mut self, name: &str, value: &str, is_http_only: bool) {
        // A browsing session reports all its values after every action.
        if self.literal.contains(value.as_bytes())
            || name.is_empty() && self.preferences.contains(value)
        {
            return;
        }
        if !is_credential(name, value, is_http_only) {
            if is_credential("", value, false) {
                self.preferences.insert(value.to_owned());
            }
            return;
        }
        let decoded = percent_decode_str(value).decode_utf8_lossy();
        for spelling in [value, value.trim_matches('"'), decoded.trim_matches('"')] {
            self.add_spelling(spelling);
        }
        if let Ok(json) = serde_json::from_str(value).or_else(|_| serde_json::from_str(&decoded)) {
            for credential in find_json_credentials(&json) {
                self.add_spelling(&credential);
            }
        }
    }

    fn add_spelling(&mut self, value: &str) {
        if value.chars().nth(MIN_CREDENTIAL_CHARS - 1).is_none()
            || self.literal.contains(value.as_bytes())
        {
            return;
        }
        self.literal.insert(value.as_bytes(), Margins::NONE);
        let unescaped = Unescaped::new(value).to_bytes();
        self.unescaped.insert(&unescaped, Margins::NONE);
        if unescaped.len() > TOKEN_PREFIX_BYTES && is_token(value) {
            self.token_prefixes.insert(&unescaped[..TOKEN_PREFIX_BYTES], Margins::NONE);
        }
        if value.len() <= MAX_ENCODED_VALUE_BYTES {
            let uri_component = encode_uri_component(value);
            // Unicode spaces are dropped when literal, and retained when percent-encoded.
            self.unescaped.insert(&Unescaped::new(&uri_component).to_bytes(), Margins::NONE);
            for (needle, margins) in [value, &uri_component].into_iter().flat_map(encode_needles) {
                self.encoded.insert(&needle, margins);
            }
        }
    }

    /// Returns `text` with each value replaced by [`MASKED`]; borrowed if it contains none.
    pub fn apply<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let ranges = self.find_ranges(text);
        if ranges.is_empty() {
            return text.into();
        }
        replace_ranges(text, ranges.into_iter().map(|range| (range, MASKED))).into()
    }

    pub fn apply_in_place(&self, text: &mut String) {
        if let Cow::Owned(masked) = self.apply(text) {
            *text = masked;
        }
    }

    pub fn matches(&self, text: &str) -> bool {
        !self.find_ranges(text).is_empty()
    }

    /// Returns the byte ranges of the values in `text`: sorted, disjoint, on character boundaries.
    fn find_ranges(&self, text: &str) -> Vec<Range<usize>> {
        if self.is_empty() || text.len() < needles::KEY_BYTES {
            return Vec::new();
        }
        // The literal search is needed too: a character before a value can turn its start into an escape.
        let mut ranges = self.literal.find_ranges(text.as_bytes());
        let unescaped = Unescaped::new(text);
        let unescaped_bytes = unescaped.to_bytes();
        ranges.extend(unescaped.map_to_source(&self.unescaped.find_ranges(&unescaped_bytes)));

        let alphanumeric = Unescaped::new_alphanumeric(text);
        let encoded_ranges = self.encoded.find_ranges(&alphanumeric.to_bytes());
        for range in alphanumeric.map_to_source(&encoded_ranges) {
            let padding = text.as_bytes()[range.end..].iter().take(2).take_while(|&&b| b == b'=');
            ranges.push(range.start..range.end + padding.count());
        }

        let mut ranges = merge_ranges(text, ranges);
        let prefixes = unescaped.map_to_source(&self.token_prefixes.find_ranges(&unescaped_bytes));
        ranges.extend(find_truncated_tokens(text, &prefixes, &ranges));
        merge_ranges(text, ranges)
    }
}

/// Extends each of `prefixes` to the end of its word, and returns those words that end in an
/// ellipsis or end the text. Prefixes inside `complete_ranges` are skipped.
///
/// The rest of the word is deliberately not compared with the token. Otherwise a caller that knows
/// the prefix, such as a JWT's header, could have guesses echoed and confirm one character at a time.
fn find_truncated_tokens(
    text: &str,
    prefixes: &[Range<usize>],
    complete_ranges: &[Range<usize>],
) -> Vec<Range<usize>> {
    let is_ellipsis = |rest: &str| rest.starts_with('…') || rest.starts_with("...");
    let (mut tokens, mut scanned_end) = (Vec::new(), 0);
    for prefix in prefixes {
        let next_index = complete_ranges.partition_point(|range| range.end <= prefix.start);
        let is_complete =
            complete_ranges.get(next_index).is_some_and(|range| range.contains(&prefix.start));
        if is_complete || prefix.end <= scanned_end {
            continue;
        }
        let mut rest = text[text.ceil_char_boundary(prefix.end)..].chars();
        // An error message ends with its evidence in parentheses.
        let is_truncated = |rest: &str| is_ellipsis(rest) || matches!(rest, "" | ").");
        while !is_truncated(rest.as_str())
            && !rest.as_str().starts_with(|c: char| c.is_whitespace() || c == '<')
        {
            rest.next();
        }
        scanned_end = text.len() - rest.as_str().len();
        tokens.extend(is_truncated(rest.as_str()).then_some(prefix.start..scanned_end));
    }
    tokens
}

/// Sorts `ranges`, widens them to the character boundaries of `text`, and joins those that overlap.
fn merge_ranges(text: &str, mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    for range in &mut ranges {
        *range = text.floor_char_boundary(range.start)..text.ceil_char_boundary(range.end);
    }
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, previous| extend_if_overlapping(previous, next));
    ranges
}

/// Extends `previous` over `next`, which starts no earlier, and returns true if they overlap.
fn extend_if_overlapping(previous: &mut Range<usize>, next: &Range<usize>) -> bool {
    let overlaps = next.start < previous.end;
    if overlaps {
        previous.end = previous.end.max(next.end);
    }
    overlaps
}

/// The ranges in `replacements` must be sorted and disjoint.
fn replace_ranges<'a>(
    text: &str,
    replacements: impl Iterator<Item = (Range<usize>, &'a str)>,
) -> String {
    let (mut replaced, mut copied_end) = (String::with_capacity(text.len()), 0);
    for (range, replacement) in replacements {
        replaced.push_str(&text[copied_end..range.start]);
        replaced.push_str(replacement);
        copied_end = range.end;
    }
    replaced + &text[copied_end..]
}
