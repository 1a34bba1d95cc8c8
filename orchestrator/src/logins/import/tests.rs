use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::*;

const NOW: i64 = 1_800_000_000;
const SECRET: &str = "s3cr3t-value";

fn cookies(payload: &str, domain: Option<&str>) -> (Value, Vec<String>) {
    let imported = import(payload, ExportFormat::Auto, domain, NOW).unwrap();
    (json!(imported.cookies), imported.warnings)
}

fn refusal(payload: &str, format: ExportFormat, domain: Option<&str>) -> String {
    let problem = import(payload, format, domain, NOW).err().expect(payload);
    assert!(!problem.contains(SECRET), "{problem}");
    problem
}

/// A plain cookie with `fields` on top, imported beside a good one.
fn entry(fields: Value) -> (Value, String) {
    let mut cookie = json!({"name": "sid", "value": SECRET, "domain": "a.test", "path": "/"});
    cookie.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    let good = json!({"name": "good", "value": "1", "domain": "a.test"});
    let (cookies, warnings) = cookies(&json!([good, cookie]).to_string(), None);
    assert!(!warnings.concat().contains(SECRET));
    (cookies[1].clone(), warnings.join(" "))
}

#[test]
fn clean_exports_of_one_login_agree_and_need_no_repair() {
    let expected = json!([
        {"name": "sid", "value": "a=b", "domain": ".a.test", "path": "/app", "expires": 1_900_000_000,
         "secure": true, "http_only": true},
        {"name": "lang", "value": "", "domain": "www.a.test", "path": "/", "secure": false,
         "http_only": false},
    ]);
    let playwright = json!({"origins": [], "cookies": [
        {"name": "sid", "value": "a=b", "domain": ".a.test", "path": "/app",
         "expires": 1_900_000_000.5, "httpOnly": true, "secure": true},
        {"name": "lang", "value": "", "domain": "www.a.test", "path": "/", "expires": -1},
    ]});
    let editor = json!([
        {"name": "sid", "value": "a=b", "domain": "a.test", "hostOnly": false, "path": "/app",
         "expirationDate": 1_900_000_000.5, "httpOnly": true, "secure": true, "sameSite": "unspecified"},
        {"name": "lang", "value": "", "domain": ".WWW.a.test", "hostOnly": true, "session": true,
         "sameSite": null, "storeId": "0"},
    ]);
    let netscape = "# Netscape HTTP Cookie File\n\n\
        #HttpOnly_.a.test\tTRUE\t/app\tTRUE\t1900000000\tsid\ta=b\nwww.a.test\tFALSE\t/\tFALSE\t0\tlang\t\n";
    for export in [&format!("{playwright:#}"), &format!("{editor:#}"), netscape] {
        for saved in [
            export.to_owned(),
            format!("\u{feff}{}", export.replace('\n', "\r\n")),
            export.replace('\n', "\r"),
            format!("```text\n{export}\n```\n"),
            format!("\n  {}", export.replace('\t', "    ").trim_end()),
        ] {
            assert_eq!(cookies(&saved, None), (expected.clone(), Vec::new()), "{saved}");
        }
    }
}

#[test]
fn reads_a_cookie_quick_manager_export() {
    let export = json!([
        {"Host raw": "https://app.a.test/", "Name raw": "sid", "Path raw": "/app", "Content raw": "1",
         "Expires": "17-03-2030 18:46:40", "Expires raw": "1900000000", "Send for raw": "true",
         "HTTP only raw": "true", "SameSite raw": "strict", "This domain only raw": "true",
         "First Party Domain": "a.test"},
        {"Host raw": "http://.a.test/app", "Name raw": "lang", "Path raw": "/", "Content raw": "en",
         "Expires raw": "0", "Send for raw": "false", "HTTP only raw": "false",
         "SameSite raw": "unspecified", "This domain only raw": "false", "First Party Domain": ""},
    ]);
    let expected = json!([
        {"name": "sid", "value": "1", "domain": "app.a.test", "path": "/app", "expires": 1_900_000_000,
         "secure": true, "http_only": true, "same_site": "Strict"},
        {"name": "lang", "value": "en", "domain": ".a.test", "path": "/", "secure": false,
         "http_only": false},
    ]);
    assert_eq!(cookies(&export.to_string(), None), (expected.clone(), Vec::new()));
    let lines = "app.a.test\ttrue\t/\ttrue\t0\tsid\t1\n.a.test\tfalse\t/\tfalse\t0\tlang\ten";
    let (from_lines, _) = cookies(lines, None);
    assert_eq!([&from_lines[0]["domain"], &from_lines[1]["domain"]], ["app.a.test", ".a.test"]);
    assert_eq!(cookies(&export[0].to_string(), None).0, json!([expected[0]]));
}

#[test]
fn reads_the_partition_key_of_each_exporter() {
    let (own, other) = ("https://a.test", "https://b.test");
    for (mut fields, expected) in [
        (json!({"partitionKey": own}), Some((own, false))),
        (json!({"partitionKey": other}), Some((other, true))),
        (json!({"partitionKey": own, "_crHasCrossSiteAncestor": true}), Some((own, true))),
        (
            json!({"partitionKey": {"topLevelSite": own, "hasCrossSiteAncestor": true}}),
            Some((own, true)),
        ),
        (json!({"partitionKey": {"sourceOrigin": "https://www.a.test:8443/"}}), Some((own, false))),
        (json!({"firstPartyDomain": "b.test"}), Some((other, true))),
        (json!({"partitionKey": {"topLevelSite": ""}}), None),
        (json!({"partitionKey": null}), None),
    ] {
        fields["secure"] = true.into();
        let expected = expected.map(|(site, is_cross_site)| {
            json!({"top_level_site": site, "has_cross_site_ancestor": is_cross_site})
        });
        let (cookie, warnings) = entry(fields.clone());
        assert_eq!((&cookie["partition_key"], &*warnings), (&json!(expected), ""), "{fields}");
    }
}

#[test]
fn a_line_with_every_field_in_quotes_is_the_same_line() {
    let line = "#HttpOnly_a.test\tFALSE\t/\tTRUE\t0\tsid\t1";
    assert_eq!(
        cookies(&format!("\"{}\"", line.replace('\t', "\"\t\"")), None),
        cookies(line, None)
    );
}

#[test]
fn a_header_takes_its_scope_from_domain() {
    for (domain, scope, secure) in [
        ("a.test", ".a.test", true),
        (" *.A.test ", ".a.test", true),
        ("a.test:8443/inbox", ".a.test", true),
        ("https://app.a.test/inbox", "app.a.test", true),
        ("http://a.test:3000", "a.test", false),
        ("localhost:3000", "localhost", true),
        ("http://127.0.0.1", "127.0.0.1", false),
        ("bücher.test", ".xn--bcher-kva.test", true),
    ] {
        let expected = json!([{"name": "sid", "value": "1", "domain": scope, "path": "/",
            "secure": secure, "http_only": false, "inferred_scope": {}}]);
        assert_eq!(cookies("sid=1", Some(domain)), (expected, Vec::new()));
    }
}

#[test]
fn a_header_is_read_as_people_copy_it() {
    let clean = cookies("a=1; b=\"x=y\"", Some("a.test"));
    assert_eq!(clean.0[1]["value"], "\"x=y\"");
    for copied in [
        "Cookie: a=1; b=\"x=y\"\r\n",
        "# a note\nCookie: a=1; b=\"x=y\"",
        "cookie:a=1;b=\"x=y\";",
        "cookie:\na=1; b=\"x=y\"",
        "Cookie: a=1;\n  b=\"x=y\"",
        "'a=1; b=\"x=y\"'",
        "GET /?q=1 HTTP/1.1\nAccept: */*;q=0.8\ncookie: a=1\ncookie: b=\"x=y\"\nReferer: http://a.test/?x=1",
        ":authority\na.test\naccept\n*/*;q=0.8\ncookie\na=1; b=\"x=y\"\npriority\nu=0",
    ] {
        assert_eq!(cookies(copied, Some("a.test")), clean, "{copied}");
    }
}

#[test]
fn each_repair_is_made_and_reported() {
    for (given, field, repaired, warning) in [
        (
            json!({"expires": 1_900_000_000_000_i64}),
            "expires",
            json!(1_900_000_000),
            "milliseconds",
        ),
        (json!({"expires": 0}), "expires", Value::Null, "session cookie"),
        (json!({"expirationDate": -1}), "expires", Value::Null, "session cookie"),
        (json!({"name": "__Secure-a"}), "secure", json!(true), "__Secure-"),
        (json!({"sameSite": "no_restriction"}), "secure", json!(false), "SameSite=None"),
        (json!({"partitionKey": "https://a.test"}), "secure", json!(true), "partition key"),
        (json!({"name": ""}), "name", json!(""), ""),
        (json!({"expires": "Sun Mar 17 17:46:40 UTC 2030"}), "expires", json!(1_900_000_000), ""),
        (json!({"sameSite": "sometimes"}), "same_site", Value::Null, "unknown SameSite"),
        (json!({"name": "__Host-a"}), "secure", json!(true), "__Host-"),
        (json!({"name": "__Host-a", "domain": ".a.test"}), "domain", json!("a.test"), "__Host-"),
        (json!({"name": "__Host-a", "path": "/app"}), "path", json!("/"), "__Host-"),
        (json!({"domain": ".localhost"}), "domain", json!("localhost"), "host-only"),
        (json!({"path": "app"}), "path", json!("/"), "path"),
        (json!({"expires": 253_402_300_799_i64}), "expires", json!(253_402_207_200_i64), ""),
        (json!({"expires": "2030-03-17T17:46:40Z"}), "expires", json!(1_900_000_000), ""),
        (json!({"expires": "Sun, 17-Mar-2030 17:46:40 GMT"}), "expires", json!(1_900_000_000), ""),
        (json!({"expires": "Session"}), "expires", Value::Null, ""),
        (json!({"expires": 1.9e15}), "expires", json!(1_900_000_000), "milliseconds"),
        (json!({"domain": "github.io"}), "domain", json!("github.io"), ""),
    ] {
        let (cookie, warnings) = entry(given.clone());
        assert!(cookie.is_object() && cookie[field] == repaired, "{given} gave {cookie}");
        assert!(
            warnings.contains(warning) && warnings.is_empty() == warning.is_empty(),
            "{warnings}"
        );
    }
}

#[test]
fn each_omission_is_counted_and_placed() {
    for (given, warning) in [
        (json!({"expires": NOW - 1}), "expired"),
        (json!({"expires": (NOW - 1) * 1000}), "expired"),
        (json!({"expires": 946_684_800_000_i64}), "expired"),
        (json!({"expires": "soon"}), "unreadable"),
        (json!({"name": "good"}), "repeated"),
        (json!({"name": "", "value": "a=b"}), "unreadable"),
        (json!({"partitionKeyOpaque": true}), "partition key"),
        (json!({"partitionKey": "a.test"}), "partition key"),
        (json!({"value": null}), "unreadable"),
        (json!({"value": "a\r\nX-Evil: 1"}), "unreadable"),
        (json!({"value": "a; admin=1"}), "unreadable"),
        (json!({"value": "a".repeat(4096)}), "4,096"),
        (json!({"domain": ""}), "unreadable"),
        (json!({"domain": "*"}), "unreadable"),
        (json!({"domain": ".com"}), "public suffix"),
        (json!({"domain": "co.uk"}), "public suffix"),
        (json!({"domain": ".github.io"}), "public suffix"),
    ] {
        let (cookie, warnings) = entry(given.clone());
        assert_eq!(cookie, Value::Null, "{given}");
        for part in ["Left out 1 ", "(entry 2)", warning] {
            assert!(warnings.contains(part), "{given} gave {warnings}");
        }
    }
}

#[test]
fn local_storage_alone_is_a_login() {
    let state = json!({"cookies": [], "origins": [
        {"origin": "https://A.test/", "indexedDB": [{}], "localStorage": [
            {"name": "token", "value": "1"}, {"name": "token", "value": "2"}, {"name": "x"}]},
        {"origin": "file:///", "localStorage": [{"name": "token", "value": "3"}]},
    ]});
    let imported = import(&state.to_string(), ExportFormat::Playwright, None, NOW).unwrap();
    assert_eq!(
        json!(imported.origins),
        json!([{"origin": "https://a.test", "local_storage": [{"name": "token", "value": "1"}]}])
    );
    assert_eq!(imported.warnings.len(), 3, "{:?}", imported.warnings);
}

#[test]
fn a_refusal_names_the_cause_and_quotes_nothing() {
    use ExportFormat::*;
    let site = Some("a.test");
    for (payload, format, domain, cause) in [
        (" \n".to_owned(), Auto, site, "empty"),
        (SECRET.to_owned(), Auto, site, "none of the four"),
        (format!("[{{\"value\": \"{SECRET}"), Auto, None, "line 1 column"),
        (format!("{{\"data\": \"{SECRET}\"}}"), Auto, None, "neither"),
        (format!("[\"{SECRET}\"]"), Auto, None, "no usable cookie"),
        (format!("a.test\tFALSE\t/\tFALSE\t5\tsid\t{SECRET}"), Auto, None, "1 expired"),
        (format!("// mine\n[\n{{\"value\": \"{SECRET}==\"}}]"), Auto, site, "before its JSON"),
        (format!("#\na.test,FALSE,/,FALSE,0,sid,{SECRET}"), Auto, None, "tabs between"),
        (format!("#\na.test\tFALSE\t/\tFALSE\t0\ts\tid\t{SECRET}"), Auto, None, "(line 2)"),
        (format!("sid={SECRET}"), Auto, None, "Give domain"),
        (format!("sid={SECRET}"), Auto, Some("co.uk"), "public suffix"),
        (format!("sid={SECRET}"), Auto, Some("ftp://a.test"), "domain must be"),
        (format!("sid={SECRET}"), Netscape, site, "looks like a Cookie: line"),
        (format!("sid={SECRET}; Path=/; HttpOnly"), Auto, site, "request's Cookie:"),
        (format!("Set-Cookie: sid={SECRET}; Path=/"), Auto, site, "request's Cookie:"),
        ("s\0i\0d\0=\0".to_owned(), Auto, site, "UTF-8"),
        ("[\0]\0".to_owned(), Auto, site, "UTF-8"),
        ("a".repeat(MAX_PAYLOAD_BYTES + 1), Auto, site, "2 MB"),
        ((0..=MAX_COOKIES).map(|n| format!("c{n}=1;")).collect(), Auto, site, "3301 cookies"),
    ] {
        let problem = refusal(&payload, format, domain);
        assert!(problem.contains(cause), "{problem}");
    }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), ..Config::default() })]

    #[test]
    fn whatever_is_imported_fits_in_a_header(payload in "(a\\.test|TRUE|cookie:|[\t\r\n;= /0é'#.])*") {
        for cookie in import(&payload, ExportFormat::Auto, Some("a.test"), NOW).iter().flat_map(|it| &it.cookies) {
            let pair = format!("{}={}", cookie.name, cookie.value);
            prop_assert!(!pair.contains(['\r', '\n', ';']));
            prop_assert!(!cookie.name.is_empty() || !cookie.value.is_empty() && !cookie.value.contains('='));
        }
    }
}
