//! Turns what a person exported from a browser into cookies and localStorage.
//!
//! No message from here quotes the input: entries are named by their number.

mod entry;
mod header;
mod json;
mod netscape;
mod partition;
mod warnings;

use std::collections::HashSet;

use abg_protocol::{Cookie, OriginStorage};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::entry::Entry;
use self::warnings::{Warning, Warnings};

/// A browser's whole jar is a few hundred KB.
pub const MAX_PAYLOAD_BYTES: usize = 2 << 20;
/// Chromium keeps no more than this, so a larger login could not be loaded whole.
pub const MAX_COOKIES: usize = 3300;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ExportFormat {
    #[default]
    Auto,
    Playwright,
    CookieEditor,
    Netscape,
    Header,
}

impl ExportFormat {
    fn of(payload: &str) -> Option<Self> {
        match payload.chars().next()? {
            '{' => Some(Self::Playwright),
            '[' => Some(Self::CookieEditor),
            _ if netscape::looks_like(payload) => Some(Self::Netscape),
            _ => payload.contains('=').then_some(Self::Header),
        }
    }

    fn description(self) -> &'static str {
        match self {
            Self::Auto => "an export",
            Self::Playwright => "Playwright's storage state (playwright)",
            Self::CookieEditor => "an extension's array of cookies (cookie_editor)",
            Self::Netscape => "a cookies.txt file (netscape)",
            Self::Header => "a Cookie: line (header)",
        }
    }
}

pub struct Imported {
    pub cookies: Vec<Cookie>,
    pub origins: Vec<OriginStorage>,
    pub warnings: Vec<String>,
}

/// What a format's reader found. Each entry has its number.
#[derive(Default)]
struct Found {
    entries: Vec<(usize, Result<Entry, Warning>)>,
    origins: Vec<OriginStorage>,
}

/// `now` is in seconds since the epoch. The error is a sentence for the person who pasted.
pub fn import(
    payload: &str,
    format: ExportFormat,
    domain: Option<&str>,
    now: i64,
) -> Result<Imported, String> {
    let payload = checked(payload)?;
    let seen = ExportFormat::of(payload).ok_or(
        "payload is none of the four formats: Playwright's storage state, an extension's array of \
         cookies, a cookies.txt file, or a Cookie: line.",
    )?;
    let is_json = |format| matches!(format, ExportFormat::Playwright | ExportFormat::CookieEditor);
    let fits = [ExportFormat::Auto, seen].contains(&format) || is_json(format) && is_json(seen);
    if !fits {
        return Err(format!(
            "format asks for {}, but payload looks like {}.",
            format.description(),
            seen.description()
        ));
    }

    let mut warnings = Warnings::of(if seen == ExportFormat::Netscape { "line" } else { "entry" });
    let found = match seen {
        ExportFormat::Netscape => netscape::read(payload),
        ExportFormat::Header => header::read(payload, domain)?,
        ExportFormat::Auto | ExportFormat::Playwright | ExportFormat::CookieEditor => {
            json::read(payload, &mut warnings)?
        }
    };
    let cookies = repaired(found.entries, now, &mut warnings);
    let mut warnings = warnings.sentences();
    if cookies.is_empty() && found.origins.is_empty() {
        warnings.insert(0, "payload holds no usable cookie and no localStorage.".to_owned());
        return Err(warnings.join(" "));
    }
    if cookies.len() > MAX_COOKIES {
        return Err(format!(
            "payload holds {} cookies, and a browser keeps {MAX_COOKIES}. Export one site's only.",
            cookies.len()
        ));
    }
    if domain.is_some() && seen != ExportFormat::Header {
        warnings.push("domain was not used: this format names each cookie's own.".to_owned());
    }
    Ok(Imported { cookies, origins: found.origins, warnings })
}

fn checked(payload: &str) -> Result<&str, String> {
    if payload.len() > MAX_PAYLOAD_BYTES {
        return Err("payload is larger than 2 MB. Export one site's cookies only.".to_owned());
    }
    if payload.contains('\0') {
        return Err("payload is not UTF-8 text. Save the file as UTF-8.".to_owned());
    }
    let payload = payload.trim_start_matches(|it: char| it == '\u{feff}' || it.is_whitespace());
    let payload = unfenced(payload).unwrap_or(payload);
    let opens_json = |line: &str| {
        let line = line.trim();
        matches!(line, "{" | "[") || line.starts_with("{\"") || line.starts_with("[{")
    };
    if payload.is_empty() {
        Err("payload is empty.".to_owned())
    } else if !payload.starts_with(['{', '[']) && payload.lines().any(opens_json) {
        Err("payload has a comment or other text before its JSON. Remove that.".to_owned())
    } else {
        Ok(payload)
    }
}

/// What is inside a Markdown code block, as a chat or a wiki hands it on.
fn unfenced(payload: &str) -> Option<&str> {
    let (_language, inside) = payload.strip_prefix("```")?.split_once('\n')?;
    Some(inside.trim_end().strip_suffix("```")?.trim_start())
}

fn repaired(
    entries: Vec<(usize, Result<Entry, Warning>)>,
    now: i64,
    warnings: &mut Warnings,
) -> Vec<Cookie> {
    let mut known = HashSet::new();
    let mut cookies = Vec::new();
    for (number, entry) in entries {
        match entry.and_then(|entry| entry.repaired(now)) {
            Ok((cookie, repairs)) if known.insert(cookie.identity()) => {
                repairs.into_iter().for_each(|repair| warnings.add(repair, number));
                cookies.push(cookie);
            }
            Ok(_) => warnings.add(Warning::Repeated, number),
            Err(omission) => warnings.add(omission, number),
        }
    }
    cookies
}

#[cfg(test)]
mod tests;
