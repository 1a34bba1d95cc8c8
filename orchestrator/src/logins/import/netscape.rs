//! `cookies.txt`: domain, subdomains, path, secure, expiry, name and value, between tabs.

use super::Found;
use super::entry::{Entry, written_expiry, written_flag};
use super::warnings::Warning;

const HTTP_ONLY: &str = "#HttpOnly_";
const FIELDS: usize = 7;

pub fn looks_like(payload: &str) -> bool {
    payload.starts_with('#') && !payload.to_ascii_lowercase().contains("\ncookie:")
        || lines(payload).any(|line| entry(line).is_some())
}

pub fn read(payload: &str) -> Found {
    let is_cookie = |line: &str| {
        let line = line.trim_start_matches('"');
        !line.trim().is_empty() && (!line.starts_with('#') || line.starts_with(HTTP_ONLY))
    };
    let numbered = (1..).zip(lines(payload)).filter(|(_, line)| is_cookie(line));
    let entries = numbered
        .map(|(number, line)| (number, entry(line).ok_or(Warning::UnreadableLine)))
        .collect();
    Found { entries, ..Found::default() }
}

fn lines(payload: &str) -> impl Iterator<Item = &str> {
    payload.lines().flat_map(|line| line.split('\r')).map(str::trim_start)
}

fn entry(line: &str) -> Option<Entry> {
    let fields = fields(line.trim_end())?;
    let [domain, subdomains, path, secure, expiry, name, value @ ..] = &fields[..] else {
        return None;
    };
    // 0 is this format's way to say "session cookie", and Python leaves the field empty.
    let expiry = if expiry.is_empty() { 0.0 } else { written_expiry(expiry)? };
    // Cookie Quick Manager writes this column in lower case and inverted, so the domain's dot decides.
    let is_inverted = matches!(*subdomains, "true" | "false");
    Some(Entry {
        name: (*name).to_owned(),
        value: value.join(" "),
        domain: domain.trim_start_matches(HTTP_ONLY).to_owned(),
        subdomains: (!is_inverted).then_some(written_flag(subdomains)?),
        path: (*path).to_owned(),
        expiry: (expiry != 0.0).then_some(expiry),
        secure: written_flag(secure)?,
        http_only: domain.starts_with(HTTP_ONLY),
        ..Entry::default()
    })
}

fn fields(line: &str) -> Option<Vec<&str>> {
    // Terminals and chat windows turn tabs into spaces.
    if !line.contains('\t') {
        return Some(line.split_whitespace().collect());
    }
    let fields: Vec<_> = match line.strip_prefix('"').and_then(|line| line.strip_suffix('"')) {
        Some(all_quoted) => all_quoted.split("\"\t\"").collect(),
        None => line.split('\t').map(str::trim).collect(),
    };
    (fields.len() <= FIELDS).then_some(fields)
}
