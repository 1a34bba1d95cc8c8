//! What happens to a login when the site deletes or rotates its values.

use std::fs;

use super::*;

/// The fetch modes, and a browsing session.
const CLIENTS: [&str; 4] = ["http", "dynamic", "stealth", "browse"];

/// Opens `url` with the login `member`, as one of [`CLIENTS`], and returns the result.
fn open_url(service: &Service, client: &str, url: &str) -> Value {
    if client != "browse" {
        return Value::clone(
            &service.fetch(json!({"url": url, "profile": "member", "mode": client})),
        );
    }
    let result = service.tool("browse_url", json!({"url": url, "profile": "member"}));
    service.tool("browse_action", json!({"session_id": result["session_id"], "action": "close"}));
    Value::clone(&result)
}

/// Returns the cookies that the login `member` sends to `/cookies` at `origin`, sorted.
pub(super) fn get_sent_cookies(lab: &Lab, service: &Service, client: &str, origin: &str) -> String {
    let result = open_url(service, client, &format!("{origin}/cookies"));
    assert_eq!(result["ok"], true, "{result}");
    let request = lab.requests_to("/cookies").pop().unwrap();
    let mut cookies = request.cookies();
    cookies.sort_unstable();
    cookies.join("; ")
}

/// Opens a redirect at `origin` that sends `headers` as `Set-Cookie`.
pub(super) fn set_cookies(service: &Service, client: &str, origin: &str, headers: &[&str]) {
    let url = format!("{origin}{}", lab::redirect_path("/cookies", headers));
    let result = open_url(service, client, &url);
    assert_eq!(result["ok"], true, "{result}");
}

fn get_metadata(service: &Service) -> Value {
    service.admin(Method::GET, SESSIONS, None)[0].clone()
}

fn create_export() -> String {
    let cookie = |name, value| json!({"name": name, "value": value, "domain": lab::HOST});
    json!([cookie("sid", "1"), cookie("lang", "en")]).to_string()
}

#[test]
fn does_not_send_a_deleted_cookie_again() {
    let lab = Lab::start();
    let abg = lab.abg().patient();
    let (service, origin) = (abg.serve(), lab.url(""));
    let path = save(&service, json!({"name": "member", "payload": create_export()}));
    for client in CLIENTS {
        patch(&service, &path, json!({"payload": create_export()}));
        set_cookies(&service, "http", &origin, &["actas=admin; HttpOnly"]);
        assert_eq!(
            get_sent_cookies(&lab, &service, "http", &origin),
            "actas=admin; lang=en; sid=1"
        );
        // The second header has another key than the login's `sid`, so it deletes nothing.
        set_cookies(
            &service,
            client,
            &origin,
            &["actas=; Max-Age=0", "sid=; Max-Age=0; Domain=site.test"],
        );
        assert_eq!(get_sent_cookies(&lab, &service, "http", &origin), "lang=en; sid=1", "{client}");
        assert_eq!(get_metadata(&service).get("logged_out_at"), None, "{client}");

        set_cookies(&service, client, &origin, &["sid=; Expires=Thu, 1 Jan 1970 00:00:00 UTC"]);
        assert_eq!(get_sent_cookies(&lab, &service, "http", &origin), "lang=en", "{client}");
        assert!(get_metadata(&service)["logged_out_at"].is_string(), "{client}");
    }
    assert!(login_command(&abg, &["list"]).contains("logged out"));
}

#[test]
fn shows_a_logout_when_the_site_empties_the_credential() {
    let lab = Lab::start();
    let abg = lab.abg();
    let (service, origin) = (abg.serve(), lab.url(""));
    save(&service, json!({"name": "member", "payload": create_export()}));
    for (header, expected) in [("lang=", false), ("sid=", true), ("sid=2", false)] {
        set_cookies(&service, "http", &origin, &[header]);
        assert_eq!(get_metadata(&service)["logged_out_at"].is_string(), expected, "{header}");
    }
}

#[test]
fn read_only_login_keeps_its_cookies_and_shows_the_logout() {
    let lab = Lab::start();
    let abg = lab.abg();
    let (service, origin) = (abg.serve(), lab.url(""));
    save(&service, json!({"name": "member", "payload": create_export(), "persist_updates": false}));
    set_cookies(&service, "http", &origin, &["sid=; Max-Age=0"]);
    assert_eq!(get_sent_cookies(&lab, &service, "http", &origin), "lang=en; sid=1");
    assert!(get_metadata(&service)["logged_out_at"].is_string());
}

#[test]
fn does_not_restore_deleted_local_storage() {
    let lab = Lab::start();
    let logout = lab.serve("/logout", lab::page("Bye.<script>delete localStorage.token</script>"));
    let headers = [("clear-site-data", r#""cache", "cookies", "storage""#)];
    lab.serve("/clear", (headers, ([(header::CONTENT_TYPE, "text/plain")], "Cleared.")));
    let script = "<script>document.write(`Keys: ${Object.keys(localStorage).sort()}.`)</script>";
    lab.serve("/keys", lab::page(script));
    let abg = lab.abg().patient();
    let service = abg.serve();
    let items = json!([{"name": "token", "value": "1"}, {"name": "theme", "value": "dark"}]);
    let origins =
        [lab.url(""), lab.https_url("")].map(|it| json!({"origin": it, "localStorage": items}));
    let cookie = json!({"name": "sid", "value": "1", "domain": lab::HOST, "httpOnly": true});
    let export = json!({"cookies": [cookie], "origins": origins}).to_string();
    let path = save(&service, json!({"name": "member", "payload": export}));
    for (client, url, expected_keys, expected_cookies) in [
        ("dynamic", logout.clone(), "Keys: theme.", "sid=1"),
        ("browse", logout, "Keys: theme.", "sid=1"),
        ("http", lab.https_url("/clear"), "Keys: .", ""),
        ("dynamic", lab.https_url("/clear"), "Keys: .", ""),
    ] {
        patch(&service, &path, json!({"payload": export}));
        open_url(&service, client, &url);
        let keys_url = url::Url::parse(&url).unwrap().join("/keys").unwrap();
        let result = open_url(&service, "dynamic", keys_url.as_str());
        assert!(result["content"].as_str().unwrap().contains(expected_keys), "{client}: {result}");
        assert_eq!(lab.requests_to("/keys").pop().unwrap().cookies().concat(), expected_cookies);
        assert!(get_metadata(&service)["logged_out_at"].is_string(), "{client}");
    }
}

#[test]
fn slow_session_does_not_delete_a_newer_rotation() {
    let lab = Lab::start();
    let abg = lab.abg().patient();
    let (service, origin) = (abg.serve(), lab.url(""));
    save(&service, json!({"name": "member", "payload": create_export()}));
    let session = service.tool("browse_url", json!({"url": lab.url("/cookies")}));
    set_cookies(&service, "http", &origin, &["sid=2"]);
    let url = lab.url(&lab::redirect_path("/cookies", &["sid=; Max-Age=0", "lang=; Max-Age=0"]));
    service.tool("browse_url", json!({"url": url, "session_id": session["session_id"]}));
    assert_eq!(get_sent_cookies(&lab, &service, "http", &origin), "sid=2");
    assert_eq!(get_metadata(&service).get("logged_out_at"), None);
}

#[test]
fn keeps_cookies_that_chromium_evicts() {
    let lab = Lab::start();
    let flood =
        "<script>for (let i = 0; i < 400; i++) document.cookie = `c${i}=1; Secure`</script>";
    lab.serve("/flood", lab::page(flood));
    let abg = lab.abg().patient();
    let (service, origin) = (abg.serve(), lab.https_url(""));
    save(&service, json!({"name": "member", "payload": create_export()}));
    open_url(&service, "dynamic", &lab.https_url("/flood"));
    assert!(get_sent_cookies(&lab, &service, "http", &origin).ends_with("=1; lang=en; sid=1"));
}

#[test]
fn rotates_and_deletes_a_header_cookie_under_the_key_that_the_site_uses() {
    let lab = Lab::start();
    let abg = lab.abg().patient();
    let service = abg.serve();
    let [app, sibling] = ["app.site.test", "www.site.test"].map(|host| lab.https_url_on(host, ""));
    let path = save(&service, member_login());
    let get_cookies = |origin| get_sent_cookies(&lab, &service, "http", origin);
    for client in ["http", "dynamic"] {
        let import =
            |domain| patch(&service, &path, json!({"payload": "a=1; b=1", "domain": domain}));
        import("site.test");
        set_cookies(&service, client, &app, &["a=2", "b=; Max-Age=0"]);
        assert_eq!([get_cookies(&app), get_cookies(&sibling)], ["a=2", "a=1; b=1"], "{client}");

        import("https://app.site.test");
        let headers = ["a=2; Domain=site.test", "b=; Domain=site.test; Max-Age=0"];
        set_cookies(&service, client, &app, &headers);
        assert_eq!([get_cookies(&app), get_cookies(&sibling)], ["a=2", ""], "{client}");
    }
}

#[test]
fn browsing_session_drops_a_superseded_cookie_only_for_the_host_that_it_opened() {
    let lab = Lab::start();
    let abg = lab.abg().patient();
    let service = abg.serve();
    save(&service, json!({"name": "member", "payload": "sid=1", "domain": lab::HOST}));
    let target = lab.https_url_on("app.site.test", "/cookies");
    let session_id = service.tool("browse_url", json!({"url": target}))["session_id"].clone();
    let open_in_session =
        |url: &str| service.tool("browse_url", json!({"url": url, "session_id": session_id}));
    for (host, expected) in [("sso.site.test", "sid=1"), ("app.site.test", "sid=2")] {
        open_in_session(&lab.https_url_on(host, &lab::redirect_path("/hello.html", &["sid=2"])));
        open_in_session(&target);
        assert_eq!(lab.requests_to("/cookies").pop().unwrap().cookies(), [expected], "{host}");
    }
}

#[test]
fn django_logout_deletes_the_session_cookie() {
    let (lab, django) = (Lab::start(), lab::django::Django::start());
    let abg = django.abg(&lab).patient();
    let service = abg.serve();
    save(&service, json!({"name": "member", "payload": django.export_login()}));
    let page = service.tool("browse_url", json!({"url": django.url("/admin/")}));
    let button =
        page["tree"].as_str().unwrap().lines().find(|line| line.to_lowercase().contains("log out"));
    let ref_id: u64 =
        button.unwrap().rsplit_once("[ref=").unwrap().1.trim_suffix(']').parse().unwrap();
    let click = json!({"session_id": page["session_id"], "action": "click", "ref_id": ref_id});
    let result = service.tool("browse_action", click);
    let metadata = get_metadata(&service);
    assert!(metadata["logged_out_at"].is_string(), "{}", result.text);
    assert_eq!(metadata["cookie_count"], 1, "only csrftoken remains");
}

#[test]
fn reports_a_failed_save_and_retries_it() {
    let lab = Lab::start();
    let abg = lab.abg().patient();
    let data_directory = abg.home().join("data");
    let (service, origin) = (abg.serve(), lab.url(""));
    save(&service, json!({"name": "member", "payload": create_export()}));
    // Moves the key file away while the page is loading, and rotates `sid` to the query string.
    let [key_file, moved_file] = ["logins.key", "moved.key"].map(|name| data_directory.join(name));
    let files = (key_file.clone(), moved_file.clone());
    let url = lab.serve("/rotate", move |Extension(request): Extension<Seen>| async move {
        fs::rename(files.0, files.1).unwrap();
        ([(header::SET_COOKIE, format!("sid={}", request.query))], lab::page(WELCOME))
    });
    let assert_reported = |result: Value| {
        assert_eq!(result["ok"], true, "{result}");
        assert!(result["login_save_error"].as_str().unwrap().contains("is missing"), "{result}");
        assert!(result["note"].as_str().unwrap().contains("saving the change failed"), "{result}");
        fs::rename(&moved_file, &key_file).unwrap();
    };
    for client in ["http", "browse"] {
        assert_reported(open_url(&service, client, &format!("{url}?{client}")));
        assert_eq!(
            get_sent_cookies(&lab, &service, "http", &origin),
            format!("lang=en; sid={client}")
        );
    }
    assert_eq!(open_url(&service, "http", &lab.url("/cookies")).get("login_save_error"), None);

    abg.write(
        "rows.jsonl",
        json!({"url": format!("{url}?batch"), "profile": "member"}).to_string(),
    );
    abg.lasting(&["batch", "rows.jsonl", "--output", "out.jsonl", "--allow-logins", "member"])
        .output()
        .unwrap();
    assert_reported(
        serde_json::from_slice(&fs::read(abg.home().join("out.jsonl")).unwrap()).unwrap(),
    );
}
