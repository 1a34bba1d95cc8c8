//! Playwright's storage state, and the arrays of Cookie-Editor and its like. Tools mix the
//! sets of keys, so one reader takes all. Those that end in `raw` are Cookie Quick Manager's.

use std::collections::{BTreeMap, HashSet};

use abg_protocol::{OriginStorage, StorageItem, is_web};
use serde_json::Value;
use url::Url;

use super::Found;
use super::entry::{Entry, written_expiry, written_flag};
use super::partition::parse_partition_key;
use super::warnings::{Warning, Warnings};

const VALUE_KEYS: [&str; 2] = ["value", "Content raw"];

pub fn read(payload: &str, warnings: &mut Warnings) -> Result<Found, String> {
    // Parsing into a `Value` fails only on syntax, and those errors quote nothing.
    let export: Value = serde_json::from_str(payload)
        .map_err(|error| format!("payload is not valid JSON: {error}."))?;
    let cookies = match &export {
        Value::Array(cookies) => cookies,
        Value::Object(cookie) if VALUE_KEYS.iter().any(|key| cookie.contains_key(*key)) => {
            std::slice::from_ref(&export)
        }
        Value::Object(state) if state.contains_key("cookies") || state.contains_key("origins") => {
            list(&export["cookies"])
        }
        _ => {
            return Err("payload is a JSON object with neither `cookies` nor `origins`.".to_owned());
        }
    };
    Ok(Found {
        entries: (1..).zip(cookies.iter().map(parse_entry)).collect(),
        origins: origins(list(&export["origins"]), warnings),
    })
}

/// PowerShell's `ConvertTo-Json` writes a list of one as its item.
fn list(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        single => std::slice::from_ref(single),
    }
}

fn parse_entry(cookie: &Value) -> Result<Entry, Warning> {
    let entry = parse_attributes(cookie).ok_or(Warning::Unreadable)?;
    Ok(Entry { partition_key: parse_partition_key(cookie, &entry.domain)?, ..entry })
}

fn parse_attributes(cookie: &Value) -> Option<Entry> {
    let field = |names: &[&str]| names.iter().map(|name| &cookie[name]).find(|it| !it.is_null());
    let get_text = |names: &[&str]| field(names).and_then(text);
    let expiry = match field(&["expirationDate", "expires", "expiry", "Expires raw"]) {
        _ if flag(&cookie["session"]) == Some(true) => None,
        // Cookie Quick Manager's way to say "session cookie".
        _ if get_text(&["Expires raw"]).as_deref() == Some("0") => None,
        None => None,
        Some(Value::String(text)) if text.is_empty() || text.eq_ignore_ascii_case("session") => {
            None
        }
        // Playwright's way to say "session cookie".
        Some(expiry) if expiry.as_f64() == Some(-1.0) && cookie["expires"] == *expiry => None,
        Some(expiry) => Some(written_expiry(&text(expiry)?)?),
    };
    // The host in `Host raw` has the domain's leading dot: `http://.example.com/`.
    let host_of_url = || match get_text(&["url", "Host raw"])? {
        url if url.contains("://") => Some(Url::parse(&url).ok()?.host_str()?.to_owned()),
        host => Some(host),
    };
    let host_only = field(&["hostOnly", "This domain only raw"]).and_then(flag);
    Some(Entry {
        name: get_text(&["name", "Name raw"])?,
        value: get_text(&VALUE_KEYS)?,
        domain: get_text(&["domain"]).or_else(host_of_url)?,
        subdomains: host_only.map(|host_only| !host_only),
        path: get_text(&["path", "Path raw"]).unwrap_or_default(),
        expiry,
        secure: field(&["secure", "Send for raw"]).map_or(Some(false), flag)?,
        http_only: field(&["httpOnly", "HTTP only raw"]).map_or(Some(false), flag)?,
        same_site: get_text(&["sameSite", "SameSite raw"]).unwrap_or_default(),
        ..Entry::default()
    })
}

fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        Value::Null | Value::Bool(_) | Value::Array(_) | Value::Object(_) => None,
    }
}

pub fn flag(value: &Value) -> Option<bool> {
    value.as_bool().or_else(|| written_flag(&text(value)?))
}

fn origins(given: &[Value], warnings: &mut Warnings) -> Vec<OriginStorage> {
    let mut known = HashSet::new();
    let mut origins = BTreeMap::<_, Vec<_>>::new();
    for (number, entry) in (1..).zip(given) {
        let url = entry["origin"].as_str().and_then(|origin| Url::parse(origin).ok());
        let origin = url.filter(is_web).map(|url| url.origin().ascii_serialization());
        if !list(&entry["indexedDB"]).is_empty() {
            warnings.add(Warning::IndexedDb, number);
        }
        for item in list(&entry["localStorage"]) {
            match (&origin, text(&item["name"]), text(&item["value"])) {
                (Some(origin), Some(name), Some(value)) => {
                    if known.insert((origin.clone(), name.clone())) {
                        origins
                            .entry(origin.clone())
                            .or_default()
                            .push(StorageItem { name, value });
                    } else {
                        warnings.add(Warning::RepeatedStorage, number);
                    }
                }
                _ => warnings.add(Warning::UnreadableStorage, number),
            }
        }
    }
    let storage = |(origin, local_storage)| OriginStorage { origin, local_storage };
    origins.into_iter().map(storage).collect()
}
