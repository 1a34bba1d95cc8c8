//! Whatever is pasted as an export, and whatever a page shows of a login's values.

use std::collections::HashSet;

use abg_mask::{MASKED, Mask};
use abg_protocol::{Cookie, Session};
use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use url::Url;

use super::import::{ExportFormat, import};

const NOW: i64 = 1_800_000_000;
/// The seeds have it in every field, and the fuzzer moves it to everywhere else.
const SECRET: &str = "s3cr3t";

#[test]
fn fuzz_cookie_import() {
    abg_fuzz::run("cookie_import", |payload| {
        let payload = String::from_utf8_lossy(payload);
        let imported = import(&payload, ExportFormat::Auto, Some("a.example.com"), NOW);
        let said = imported.as_ref().map_or_else(Clone::clone, |it| it.warnings.concat());
        assert!(said.is_ascii() && !said.contains(SECRET), "{said}");
        let Ok(mut imported) = imported else { return };
        // No export format has this field.
        imported.cookies.iter_mut().for_each(|cookie| cookie.inferred_scope = None);

        imported.cookies.iter().for_each(assert_a_browser_takes);
        let identities: HashSet<_> = imported.cookies.iter().map(Cookie::identity).collect();
        assert_eq!(identities.len(), imported.cookies.len());
        for storage in &imported.origins {
            let origin = Url::parse(&storage.origin).unwrap().origin().ascii_serialization();
            assert!(origin == storage.origin && origin.starts_with("http"), "{origin}");
        }
        if !imported.cookies.is_empty() {
            let export: Value = imported.cookies.iter().map(exported).collect();
            let again = import(&export.to_string(), ExportFormat::Auto, None, NOW).unwrap();
            // The SameSite=None repair is applied at use, so its warning recurs.
            let is_deferred = |warning: &String| warning.contains("SameSite=None");
            assert!(again.warnings.iter().all(is_deferred), "repaired twice: {:?}", again.warnings);
            assert_eq!(json!(again.cookies), json!(imported.cookies));
        }
    });
}

fn assert_a_browser_takes(cookie: &Cookie) {
    let Cookie { name, value, domain, path, secure, .. } = cookie;
    let pair = format!("{name}={value}");
    assert!(!pair.contains(|it: char| it == ';' || it.is_control()) && pair.len() <= 4097);
    assert_eq!(pair.split_once('='), Some((&**name, &**value)));
    assert!(path.starts_with('/') && !cookie.has_expired(NOW));

    let host = domain.trim_prefix('.');
    let url = Url::parse(&format!("https://{host}/")).unwrap();
    assert_eq!(url.host_str(), Some(host));
    let is_wide = host != domain;
    assert!(!is_wide || url.domain().and_then(psl::domain_str).is_some(), "{domain}");

    let name = name.to_ascii_lowercase();
    assert!(*secure || !name.starts_with("__secure-") && cookie.partition_key.is_none());
    assert!(!name.starts_with("__host-") || *secure && !is_wide && path == "/");
}

/// As Playwright writes it.
fn exported(cookie: &Cookie) -> Value {
    let mut exported = json!(cookie);
    exported["httpOnly"] = cookie.http_only.into();
    exported["sameSite"] = json!(cookie.same_site);
    if let Some(key) = &cookie.partition_key {
        exported["partitionKey"] = json!(key.top_level_site);
        exported["_crHasCrossSiteAncestor"] = key.has_cross_site_ancestor.into();
    }
    exported
}

/// The input is a value, a line break, and the text around it.
#[test]
fn fuzz_login_mask() {
    abg_fuzz::run("login_mask", |input| {
        let input = String::from_utf8_lossy(input);
        let (value, around) = input.split_once('\n').unwrap_or((&input, ""));
        let cookies = json!([{"name": "sid", "value": value, "domain": "a.test"}]);
        let session: Session = serde_json::from_value(json!({"cookies": cookies})).unwrap();
        let mask = Mask::from_session(&session);
        let survives = |spelling: &str, text: String| {
            mask.apply(&text).split(MASKED).any(|shown| shown.contains(spelling))
        };
        if mask.is_empty() {
            // Only short values, dates and time zones are exempt.
            assert!(value.chars().count() < 8 || value.contains(|it: char| "/%-".contains(it)));
            return assert_eq!(mask.apply(around), around);
        }
        for encoded in [hex::encode(value), BASE64_STANDARD.encode(value)] {
            assert!(
                !value.is_ascii() || !survives(&encoded, format!("{around} {encoded} {around}"))
            );
        }
        assert!(!survives(value, format!("{around}{value}{around}")));
        // With fewer, a value may be all escapes and white space, and unescape to next to nothing.
        if value.matches(|it: char| ('g'..='z').contains(&it)).count() >= 8 && !value.contains('&')
        {
            let in_url = utf8_percent_encode(value, NON_ALPHANUMERIC).to_string();
            let in_html = value.replace('<', "&lt;").replace('"', "&quot;");
            for spelling in [in_url, in_html] {
                assert!(!survives(&spelling, format!("{around} ({spelling}) {around}")));
            }
        }
    });
}
