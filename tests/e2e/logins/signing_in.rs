//! Where a login's cookies go, and what a result says about them.

use abg_tests::lab::django::{self, Django};
use abg_tests::lab::redirect_path;

use super::*;

/// One login in each format, with each of the expiries that exports spell differently.
fn exports() -> Vec<String> {
    let mut exports = vec![format!("Cookie: sid={SID}; lang=en\n")];
    for expiry in [0, -1, 4_000_000_000_000_i64] {
        let cookie = json!({"name": "sid", "value": SID, "domain": "site.test", "path": "/"});
        let with = |key: &str| {
            let mut cookie = cookie.clone();
            cookie[key] = expiry.into();
            cookie
        };
        exports.extend([
            format!("{:#}", json!({"cookies": [with("expires")], "origins": []})),
            format!("{:#}", json!([with("expirationDate")])),
            format!("# Netscape\n#HttpOnly_site.test\tFALSE\t/\tFALSE\t{expiry}\tsid\t{SID}\n"),
        ]);
    }
    exports
}

#[test]
fn the_very_first_request_is_signed_in_whatever_the_format_and_mode() {
    let lab = Lab::start();
    members(&lab);
    let abg = lab.abg();
    for (number, export) in exports().iter().enumerate() {
        let windows = format!("\u{feff}{}", export.replace('\n', "\r\n"));
        let utf16: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for (spelling, bytes) in [("crlf", windows.as_bytes()), ("utf16", &utf16)] {
            let name = format!("{spelling}-{number}");
            abg.write("export", bytes);
            login_command(&abg, &["import", &name, "export", "--domain", "site.test"]);
            // Once imported, the spellings are alike, so the browsers get one of each format.
            let modes =
                if spelling == "utf16" && number % 4 == number / 4 || number == 3 { 3 } else { 1 };
            for mode in &MODES[..modes] {
                let fetched =
                    abg.fetch(&lab.https_url("/members"), &["--profile", &name, "--mode", mode]);
                assert!(fetched.content().contains(WELCOME), "{name}: {fetched}");
                assert_eq!(fetched["authenticated_session"], name);
            }
        }
    }
    assert!(lab.requests_to("/members").iter().all(|seen| seen.cookie("sid") == Some(SID)));
}

#[test]
fn cookies_go_only_where_they_belong_on_every_hop() {
    let lab = Lab::start();
    let abg = lab.abg();
    let service = abg.serve();
    let cookie = |name, domain, path, secure| json!({"name": name, "value": "1", "domain": domain, "path": path, "secure": secure});
    let cookies = json!([
        cookie("wide", ".example.test", "/", false),
        cookie("host", "example.test", "/", false),
        cookie("app", "example.test", "/app", false),
        cookie("secure", "example.test", "/", true),
        cookie("suffix", ".test", "/", false),
    ]);
    let fields =
        json!({"name": "scoped", "payload": cookies.to_string(), "user_agent": "Tied/1.0"});
    let saved = service.admin(Method::POST, SESSIONS, Some(fields));
    assert_eq!(saved["session"]["domains"], json!(["example.test"]));
    assert_eq!(saved["session"]["cookie_count"], 4);

    let hops = [
        (lab.https_url_on("example.test", "/app/inbox"), "app host secure wide"),
        (lab.https_url_on("notexample.test", "/app/other"), ""),
        (lab.https_url_on("www.example.test", "/app/sub"), "wide"),
        (lab.url_on("example.test", "/application"), "host wide"),
    ];
    let path = |url: &str| url::Url::parse(url).unwrap().path().to_owned();
    for pair in hops.windows(2) {
        lab.serve(&path(&pair[0].0), Redirect::to(&pair[1].0));
    }
    lab.serve("/application", lab::page("The end."));
    for mode in MODES {
        let fetched = service.fetch(json!({"url": hops[0].0, "mode": mode, "profile": "auto"}));
        assert!(fetched.ok(), "{fetched}");
        for (url, expected) in &hops {
            let seen = lab.requests_to(&path(url)).pop().unwrap();
            let mut names: Vec<_> =
                seen.cookies().iter().map(|it| it.trim_end_matches("=1")).collect();
            names.sort();
            assert_eq!(names.join(" "), *expected, "{mode}: {url}");
            assert_eq!(seen.header("user-agent"), Some("Tied/1.0"), "{mode}");
        }
    }
}

#[test]
fn a_strict_cookie_follows_a_redirect_but_not_another_site_s_page() {
    let lab = Lab::start();
    let abg = lab.abg();
    let service = abg.serve();
    let cookie = |kind| json!({"name": kind, "value": "1", "domain": lab::HOST, "sameSite": kind});
    let cookies = json!([cookie("lax"), cookie("strict")]);
    save(&service, json!({"name": "member", "payload": cookies.to_string()}));
    let target = lab.url("/cookies");
    lab.serve("/refresh", Html(format!("<meta http-equiv=refresh content='0; url={target}'>")));
    for mode in ["http", "dynamic"] {
        for (start, is_sent) in [
            (lab.url_on("other.test", &redirect_path(&target, &[])), true),
            (lab.url_on("www.site.test", "/refresh"), true),
            (lab.url_on("other.test", "/refresh"), false),
            (lab.https_url("/refresh"), false),
        ] {
            let fetched = service.fetch(json!({"url": start, "mode": mode, "profile": "member"}));
            assert!(fetched.content().contains("lax=1"), "{fetched}");
            assert_eq!(fetched.content().contains("strict=1"), is_sent, "{fetched}");
        }
    }
}

#[test]
fn a_login_is_used_only_when_asked_for_and_is_named_when_it_would_fit() {
    let lab = Lab::start();
    members(&lab);
    let (abg, url) = (lab.abg(), lab.url("/members"));
    assert!(abg.fetch(&lab.url("/hello.html"), &["--profile", "auto"]).ok());
    assert!(!abg.home().join("data").exists());

    let service = abg.serve();
    let path = save(&service, member_login());
    let by_default = service.tool("fetch_page", json!({"url": url}));
    assert_eq!(by_default["suggested_profile"], "member", "{}", by_default.text);
    assert!(by_default["note"].as_str().unwrap().contains("\"member\""));
    assert!(by_default.get("authenticated_session").is_none());
    abg.write("rows.txt", &url);
    assert!(
        abg.lasting(&["batch", "rows.txt", "--output", "out.jsonl"])
            .output()
            .unwrap()
            .status
            .success()
    );
    assert_eq!(lab.requests_to("/members").len(), 2);
    assert!(lab.requests().iter().all(|seen| seen.cookies().is_empty()));
    let browsed = service.tool("browse_fetch", json!({"url": url}));
    assert!(browsed["text"].as_str().unwrap().contains(WELCOME), "{}", browsed.text);
    assert_eq!(browsed["authenticated_session"], "member");

    let requests = lab.requests().len();
    let fetch = |profile| service.fetch(json!({"url": url, "profile": profile}));
    save(&service, login("second", lab::HOST, "sid=2"));
    let both = fetch("auto");
    both.assert_failed("not_measured", "login_ambiguous");
    assert!(both["detail"].as_str().unwrap().contains("\"member\" and \"second\""));
    patch(&service, &path, json!({"enabled": false}));
    fetch("member").assert_failed("not_measured", "login_disabled");
    fetch("nobody").assert_failed("not_measured", "login_unknown");
    assert_eq!(lab.requests().len(), requests);
}

#[test]
fn a_sign_in_page_marks_the_login_as_expired_and_a_page_about_one_does_not() {
    let lab = Lab::start();
    members(&lab);
    lab.serve("/inbox", Html(SIGN_IN_FORM));
    lab.serve("/start", lab::page("<button>Continue with your passkey</button>"));
    lab.serve(
        "/docs/auth/",
        lab::page("How to sign in, and what to do if your login has expired."),
    );
    let abg = lab.abg();
    let service = abg.serve();
    save(&service, login("stale", lab::HOST, "sid=stale"));
    for (path, expired) in [
        ("/members", true),
        ("/inbox", true),
        ("/status/401", true),
        (&redirect_path(&lab.url_on("sso.corp.test", "/start"), &[]), true),
        (&redirect_path(&lab.url_on("portal.test", "/inbox"), &[]), true),
        ("/docs/auth/", false),
        (&redirect_path("/docs/auth/", &[]), false),
    ] {
        for mode in ["auto", "dynamic"] {
            let fetched =
                service.fetch(json!({"url": lab.url(path), "profile": "stale", "mode": mode}));
            assert_eq!(fetched["session_expired_suspected"] == true, expired, "{mode}: {fetched}");
            if path == "/status/401" {
                fetched.assert_failed("content_mismatch", "unauthorized");
            } else if expired {
                fetched.assert_failed("content_mismatch", "login_expired");
                assert_eq!((&fetched["step"], fetched.content()), (&json!("human"), ""));
            } else {
                assert!(fetched.ok(), "{mode}: {fetched}");
            }
            assert_eq!(
                fetched["note"].as_str().unwrap().contains("Do not try to sign in"),
                expired
            );
        }
    }
}

#[test]
fn with_the_cache_on_each_answer_fits_its_request() {
    let lab = Lab::start();
    members(&lab);
    let abg = lab.abg();
    let service = abg.serve();
    save(&service, member_login());
    let fetch = |profile, selector| {
        let url = lab.url("/members");
        service.fetch(
            json!({"url": url, "profile": profile, "selector": selector, "max_age_hours": 1}),
        )
    };
    for anonymous_source in ["http", "cache"] {
        fetch("member", "body").assert_delivered("http", WELCOME);
        fetch("none", "body").assert_delivered(anonymous_source, "password");
        assert_eq!(fetch("none", "h1").content().trim(), "Sign in");
        assert_eq!(fetch("member", "h1").content().trim(), "A lab page");
    }
}

#[test]
fn a_confined_login_reaches_only_its_domains_and_those_listed() {
    let lab = Lab::start();
    let abg = lab.abg();
    let service = abg.serve();
    let path = save(&service, member_login());
    patch(&service, &path, json!({"confine_to": ["cdn.test"]}));
    for mode in ["http", "dynamic"] {
        let fetch = |host| {
            let url = lab.url(&redirect_path(&lab.url_on(host, "/hello.html"), &[]));
            service.fetch(json!({"url": url, "profile": "member", "mode": mode}))
        };
        assert!(fetch("cdn.test").ok());
        fetch("thief.test").assert_failed("connection_error", "host_denied");
    }
    assert!(lab.requests().iter().all(|seen| seen.host != "thief.test"));
}

#[test]
fn local_storage_is_there_before_the_first_script_and_is_kept_refreshed() {
    let lab = Lab::start();
    let script = "<script>const visits = Number(localStorage.visits); localStorage.visits = visits + 1;\
        if (visits) document.querySelector('h1').append(` Signed in by script, visit ${visits}.`)</script>";
    let url = lab.serve("/app", lab::page(&format!("You are signed out.{script}")));
    let abg = lab.abg();
    let service = abg.serve();
    let origin = json!({"origin": lab.url(""), "localStorage": [{"name": "visits", "value": "1"}]});
    save(&service, json!({"name": "app", "payload": json!({"origins": [origin]}).to_string()}));
    for visit in ["visit 1", "visit 2"] {
        let fetched = service.fetch(json!({"url": url, "profile": "auto"}));
        fetched.assert_delivered("browser", visit);
        assert!(fetched.get("session_expired_suspected").is_none(), "{fetched}");
    }
}

#[test]
fn a_rotation_is_kept_although_the_page_then_hangs() {
    let lab = Lab::start();
    let hung = lab.serve("/hung", lab::page("<script>for (;;);</script>"));
    let url = lab.serve("/page", lab::page(WELCOME));
    let abg = lab.abg();
    let service = abg.serve();
    let cookie = json!({"name": "sid", "value": "first", "domain": lab::HOST, "path": "/"});
    let origin = json!({"origin": lab.url(""), "localStorage": [{"name": "a", "value": "1"}]});
    let export = json!({"cookies": [cookie], "origins": [origin]}).to_string();
    save(&service, json!({"name": "app", "payload": export}));
    for (mode, last) in [("http", lab.url("/hostile/silent")), ("dynamic", hung)] {
        let rotating = lab.url(&redirect_path(&last, &[&format!("sid={mode}")]));
        let late = json!({"url": rotating, "profile": "app", "mode": mode, "budget_ms": 10_000});
        service.fetch(late);
        service.fetch(json!({"url": url, "profile": "app", "mode": "http"}));
        assert_eq!(lab.requests_to("/page").last().unwrap().cookie("sid"), Some(mode));
    }
}

#[test]
fn a_playwright_export_from_django_outlives_rotations_and_a_restart() {
    let (lab, django) = (Lab::start(), Django::start());
    let abg = django.abg(&lab);
    let service = abg.serve();
    let path = save(&service, json!({"name": "admin", "payload": django.export_login()}));
    let signed_in = |service: &Service, path, mode| {
        let fetched =
            service.fetch(json!({"url": django.url(path), "profile": "admin", "mode": mode}));
        assert_ne!(fetched.ok(), fetched["reason"] == "login_expired", "{fetched}");
        assert_ne!(
            fetched.content().contains(django::SIGNED_IN),
            fetched["session_expired_suspected"] == true
        );
        fetched.content().contains(django::SIGNED_IN)
    };
    // Each mode starts from the key that the one before it was given.
    assert!(MODES.into_iter().all(|mode| signed_in(&service, "/rotate/", mode)));
    let browsed = service.tool("browse_url", json!({"url": django.url("/rotate/")}));
    assert!(browsed["title"].as_str().unwrap().contains(django::SIGNED_IN), "{}", browsed.text);
    drop(service);

    let service = abg.serve();
    assert!(signed_in(&service, "/admin/", "http"));
    patch(&service, &path, json!({"persist_updates": false}));
    assert!(signed_in(&service, "/rotate/", "http"));
    assert!(!signed_in(&service, "/admin/", "http"));
}

#[test]
fn a_visit_over_plain_http_does_not_overwrite_a_secure_login() {
    let lab = Lab::start();
    members(&lab);
    let abg = lab.abg();
    let service = abg.serve();
    save(&service, json!({"name": "member", "payload": format!("sid={SID}"), "domain": lab::HOST}));
    let anonymous = lab.url(&redirect_path("/hello.html", &["sid=anonymous; Path=/"]));
    for mode in ["http", "dynamic"] {
        assert!(service.fetch(json!({"url": anonymous, "profile": "member", "mode": mode})).ok());
        let request = json!({"url": lab.https_url("/members"), "profile": "member"});
        service.fetch(request).assert_delivered("http", WELCOME);
    }
}
