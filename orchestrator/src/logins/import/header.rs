//! A `Cookie:` line, alone or among the other headers of a request.

use abg_protocol::{InferredScope, is_web};
use url::Url;

use super::Found;
use super::entry::Entry;
use super::warnings::Warning;
use crate::gate::Destination;
use crate::logins::scope::{self, Reach};

/// Only a `Set-Cookie` header has these.
const ATTRIBUTES: [&str; 5] = ["Path=/", "Expires=", "Max-Age=", "SameSite=", "HttpOnly"];

pub fn read(payload: &str, domain: Option<&str>) -> Result<Found, String> {
    let lines = || payload.split(['\n', '\r']).map(unquoted).filter(|line| !line.is_empty());
    let is_attribute = |pair: &str| ATTRIBUTES.iter().any(|it| pair.trim_start().starts_with(it));
    let is_response = |line: &str| {
        after(line, "set-cookie:").is_some() || line.split(';').skip(1).any(is_attribute)
    };
    if lines().any(|line| is_response(line) || line.starts_with("curl ")) {
        return Err("payload is a response or a command. Paste the request's Cookie: line.".into());
    }
    let site = Site::new(domain.ok_or(
        "A Cookie: line does not say which site it is for. Give domain, such as example.com.",
    )?)?;
    let pairs = cookie_lines(&lines().collect::<Vec<_>>())
        .into_iter()
        .flat_map(|line| line.split(';'))
        .map(str::trim);
    let entries = (1..).zip(
        pairs
            .filter(|pair| !pair.is_empty())
            .map(|pair| site.entry(pair).ok_or(Warning::Unreadable)),
    );
    Ok(Found { entries: entries.collect(), ..Found::default() })
}

/// The values of the `Cookie` headers, or every line if none is named so.
fn cookie_lines<'a>(lines: &[&'a str]) -> Vec<&'a str> {
    let mut values = Vec::new();
    // Chrome's network panel copies a name and its value as two lines, and mail wraps long ones.
    let mut goes_on = false;
    for line in lines {
        let named = after(line, "cookie:").or(line.eq_ignore_ascii_case("cookie").then_some(""));
        let value = named.or((goes_on && !is_header(line)).then_some(line));
        goes_on = value.is_some_and(|value| value.is_empty() || value.ends_with(';'));
        values.extend(value);
    }
    if values.is_empty() { lines.to_vec() } else { values }
}

fn is_header(line: &str) -> bool {
    line.split('=').next().is_some_and(|name| name.contains(':'))
}

fn after<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    let (start, rest) = line.split_at_checked(name.len())?;
    start.eq_ignore_ascii_case(name).then_some(unquoted(rest))
}

/// A console prints `document.cookie` in quotes, and a shell command has the header in them.
fn unquoted(line: &str) -> &str {
    let line = line.trim();
    let inside = |quote| line.strip_prefix(quote)?.strip_suffix(quote);
    inside('\'').or_else(|| inside('"')).unwrap_or(line)
}

/// Where the cookies of a line go, since the line does not say.
struct Site {
    host: String,
    subdomains: bool,
    secure: bool,
}

impl Site {
    /// A URL means its host alone. A bare name takes in its subdomains, as a cookie's `Domain` does.
    fn new(domain: &str) -> Result<Self, String> {
        let domain = domain.trim();
        let is_url = domain.contains("://");
        let name = domain.trim_start_matches("*.").trim_start_matches('.');
        let url = Url::parse(&if is_url { domain.to_owned() } else { format!("https://{name}") });
        let url = url.ok().filter(is_web);
        let (at, url) = url.as_ref().and_then(Destination::of).zip(url).ok_or(
            "domain must be a name such as example.com, or a URL such as http://localhost:3000.",
        )?;
        Ok(Self {
            subdomains: !is_url && scope::reach(&at.host) == Reach::Subdomains,
            host: at.host.to_string(),
            secure: url.scheme() == "https",
        })
    }

    fn entry(&self, pair: &str) -> Option<Entry> {
        let (name, value) = pair.split_once('=')?;
        (!name.trim().contains(char::is_whitespace)).then(|| Entry {
            name: name.to_owned(),
            value: value.to_owned(),
            domain: self.host.clone(),
            subdomains: Some(self.subdomains),
            secure: self.secure,
            inferred_scope: Some(InferredScope::default()),
            ..Entry::default()
        })
    }
}
