//! The routes under `/api/browser`.

use std::sync::atomic::{AtomicUsize, Ordering};

use abg_tests::wait_until;
use nix::sys::signal::Signal;

use super::*;

#[test]
fn a_login_is_created_changed_and_deleted_and_each_step_is_audited() {
    let lab = Lab::start();
    let abg = lab.abg();
    let service = abg.serve();
    let cookies = json!([
        {"name": "sid", "value": SID, "domain": ".site.test", "expirationDate": 4_102_444_800_000_i64},
        {"name": "csrf", "value": "1", "domain": "app.site.test", "expirationDate": 4_070_908_800_i64},
        {"name": "old", "value": "1", "domain": "site.test", "expirationDate": 5},
    ]);
    let created = service.admin(
        Method::POST,
        SESSIONS,
        Some(json!({"name": "Wiki", "payload": cookies.to_string()})),
    );
    assert_eq!(
        (created.status, created["warnings"].as_array().unwrap().len()),
        (201, 2),
        "{}",
        created.text
    );
    let (id, time) = (&created["session"]["id"], &created["session"]["created_at"]);
    let metadata = json!({
        "id": id, "name": "Wiki", "enabled": true, "persist_updates": true,
        "domains": ["app.site.test", "site.test"], "cookie_count": 2, "expired_count": 0,
        "earliest_expiry": "2099-01-01T00:00:00Z", "latest_expiry": "2100-01-01T00:00:00Z",
        "has_local_storage": false, "user_agent": null, "confine_to": null,
        "created_at": time, "updated_at": time,
    });
    let list = || Value::clone(&service.admin(Method::GET, SESSIONS, None));
    assert_eq!(list(), json!([metadata]));

    let path = format!("{SESSIONS}/{id}");
    let secret = format!("sid={SID}");
    for (method, path, body, status, named) in [
        (Method::POST, SESSIONS, login("wIKI", "a.test", &secret), 409, "Wiki"),
        (Method::POST, SESSIONS, json!({"name": "New", "payload": secret}), 422, "domain"),
        (Method::POST, SESSIONS, json!({"name": "New"}), 422, "payload"),
        (Method::POST, SESSIONS, login("a,b", "a.test", &secret), 422, "comma"),
        (Method::POST, SESSIONS, login("auto", "a.test", &secret), 422, "auto"),
        (Method::POST, SESSIONS, login("New", "a.test", &"a=1;".repeat(600_000)), 422, "2 MB"),
        (Method::POST, SESSIONS, json!({"name": "New", "cookies": secret}), 400, "keys"),
        (Method::POST, SESSIONS, json!(secret), 400, "object"),
        (
            Method::PATCH,
            &path,
            json!({"name": "Other", "enabled": false, "payload": SID}),
            422,
            "payload",
        ),
        (Method::PATCH, &path, json!({"domain": "a.test"}), 422, "payload"),
        (Method::PATCH, &path, json!({"format": "netscape"}), 422, "payload"),
        (Method::PATCH, &path, json!({"format": secret}), 422, "format"),
        (Method::PATCH, &path, json!({"enabled": secret}), 422, "enabled"),
        (Method::PATCH, &path, json!({"user_agent": "a\r\nb: c"}), 422, "user_agent"),
        (Method::PATCH, &path, json!({"confine_to": ["https://a.test/"]}), 422, "confine_to"),
        (Method::PATCH, &format!("{SESSIONS}/99"), json!({"enabled": false}), 404, "no such"),
        (Method::PATCH, &format!("{SESSIONS}/wiki"), json!({"enabled": false}), 404, "no such"),
    ] {
        let refused = service.admin(method, path, Some(body));
        let detail = refused["detail"].as_str().unwrap();
        assert!(refused.status == status && detail.contains(named), "{}", refused.text);
        assert!(!detail.contains(SID), "{detail}");
    }
    assert_eq!(list(), json!([metadata]));

    patch(&service, &path, login("Docs", "docs.test", &secret));
    assert_eq!([&list()[0]["name"], &list()[0]["domains"][0]], ["Docs", "docs.test"]);
    assert_eq!(*service.admin(Method::DELETE, &path, None), json!({"status": "deleted"}));
    assert_eq!((service.admin(Method::DELETE, &path, None).status, list()), (404, json!([])));

    let audit = service.admin(Method::GET, "/api/browser/audit", None);
    let actions: Vec<_> = audit.as_array().unwrap().iter().map(|row| &row["action"]).collect();
    assert_eq!(actions, ["delete", "update", "create"]);
    assert_eq!(audit[2]["changes"], json!({"name": "Wiki", "payload": MASKED}));
    let older = format!("/api/browser/audit?limit=1&before={}", audit[0]["id"]);
    assert_eq!(*service.admin(Method::GET, &older, None), json!([audit[1]]));
}

#[test]
fn the_client_token_opens_none_of_it() {
    let lab = Lab::start();
    let abg = lab.abg();
    let service = abg.serve();
    let path = save(&service, member_login());
    let posts = [
        SESSIONS,
        &format!("{path}/test"),
        "/api/browser/test-connection",
        "/api/browser/rotate-key",
    ];
    let gets = [SESSIONS, "/api/browser/audit"].map(|path| service.get(path));
    for answer in posts.map(|path| service.post(path, member_login())).into_iter().chain(gets) {
        assert_eq!(answer.status, 401, "{}", answer.text);
    }
}

#[test]
fn login_test_uses_one_login_and_saves_a_rotation_unless_read_only() {
    let lab = Lab::start();
    members(&lab);
    let abg = lab.abg();
    let service = abg.serve();
    let member = save(&service, member_login());
    let other = save(&service, login("other", "other.test", "sid=1"));
    let test = |login: &str, url: String| {
        service.admin(Method::POST, &format!("{login}/test"), Some(json!({"url": url})))
    };
    assert_eq!(test(&other, lab.url("/members"))["redirected_to_login"], true);
    let url = lab.url("/members/rotate");
    assert_eq!(
        *test(&member, url.clone()),
        json!({
            "ok": true, "final_url": url, "title": "A lab page", "redirected_to_login": false,
            "message": "The page opened without asking for a sign-in.",
        })
    );
    assert_eq!(test(&member, lab.url("/members"))["ok"], true);

    patch(&service, &member, json!({"persist_updates": false}));
    assert_eq!(test(&member, url)["ok"], true);
    let after_rotation = test(&member, lab.url("/members"));
    assert_eq!([&after_rotation["ok"], &after_rotation["redirected_to_login"]], [false, true]);
    assert_eq!(test(&member, lab.denied_url("/")).status, 502);
    assert_eq!(test(&member, "members".to_owned()).status, 422);
}

#[test]
fn test_connection_launches_a_browser_or_says_why_not() {
    let lab = Lab::start();
    for (enabled, status, said) in
        [("true", "success", "navigated"), ("false", "error", "`enabled`")]
    {
        let abg = lab.abg().env("ABG_BROWSER_ENABLED", enabled);
        let service = abg.serve();
        let answer = service.admin(Method::POST, "/api/browser/test-connection", None);
        assert_eq!(
            [&answer["service_name"], &answer["status"]],
            ["browser", status],
            "{}",
            answer.text
        );
        assert!(answer["message"].as_str().unwrap().contains(said), "{}", answer.text);
    }
}

#[test]
fn sigkill_during_writes_loses_no_acknowledged_login() {
    const WRITERS: usize = 4;
    let lab = Lab::start();
    let abg = lab.abg().env("ABG_BROWSER_ENABLED", "false");
    let (acknowledged, attempts) = (Mutex::new(Vec::new()), AtomicUsize::new(0));
    // Several pages of the database, so that a write can be caught halfway.
    let payload: String = (0..8).map(|number| format!("c{number}={};", "v".repeat(2000))).collect();
    for round in 1..=5 {
        let service = abg.serve();
        let write = || loop {
            let number = attempts.fetch_add(1, Ordering::SeqCst);
            let name = format!("login-{number}");
            let (path, body) = match number % 7 {
                6 => ("/api/browser/rotate-key", json!({})),
                _ => (SESSIONS, login(&name, lab::HOST, &payload)),
            };
            let request = service.request(Method::POST, path);
            let request = request.bearer_auth(&service.admin_token).json(&body);
            match lab
                .block_on(async { request.send().await })
                .map(|answer| answer.status().as_u16())
            {
                Ok(201) => acknowledged.lock().unwrap().push(name),
                Ok(status) => assert_eq!(status, 200),
                Err(_) => break,
            }
        };
        std::thread::scope(|threads| {
            (0..WRITERS).for_each(|_| drop(threads.spawn(write)));
            wait_until(|| acknowledged.lock().unwrap().len() >= 6 * round);
            service.signal(Signal::SIGKILL);
        });
    }
    // Listing decrypts every login.
    let listed: Vec<Value> =
        serde_json::from_str(&login_command(&abg, &["list", "--json"])).unwrap();
    for name in acknowledged.into_inner().unwrap() {
        assert!(
            listed.iter().any(|login| login["name"] == name && login["cookie_count"] == 8),
            "{name}"
        );
    }
}
