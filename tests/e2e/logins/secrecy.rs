//! The places that a login's values must never reach.

use std::path::Path;
use std::process::Command;

use abg_tests::footprint::containers;
use abg_tests::lab::copies::{ARCHIVE, ARCHIVE_API, FEEDS, UNCOPIED};
use abg_tests::lab::public::{self, in_own_network};
use abg_tests::lab::{challenge, redirect_path};
use abg_tests::{Mcp, Run, Runtime, runtimes};
use axum::http::StatusCode;
use url::form_urlencoded::byte_serialize;

use super::*;

/// Part of the stored cookie, of the one that the site sets, and of the value in localStorage. No
/// escaping changes it.
const MARKER: &str = "marker";
const STORED: &str = "stored_marker_0123456789";

/// Shows the cookie that came and a new one that it sets, in every part of a page.
async fn echo(Extension(seen): Extension<Seen>) -> impl IntoResponse {
    let old = seen.cookie("sid").unwrap_or("nothing");
    let new = format!("n{}w_marker+Yy8/3lV*sQ70", seen.connection);
    let (escaped, encoded) =
        (old.replace('/', "&#x2F;"), byte_serialize(old.as_bytes()).collect::<String>());
    let page = format!(
        "<!doctype html><html lang=en><title>{old} {new}</title><meta name=description content='{old}'>\
         <link rel=canonical href='/?c={encoded}'><main><h1>Session {escaped}</h1>\
         <p>The garden is open in the evening, and entry is free. Your session was {old} and is now \
         <code>{new}</code>, in the language <b>{}</b>.</p><p id=stored></p>\
         <p><a href='/echo?was={encoded}'>{} {old}</a></p><input aria-label=Token value='{new}'>\
         <button onclick='this.textContent = document.cookie; alert(document.cookie)'>Show</button></main>\
         <script>stored.textContent = localStorage.token; console.error(document.cookie)</script>",
        seen.cookie("lang").unwrap_or_default(),
        "A long label. ".repeat(6).trim_end_matches("el. "),
    );
    let status =
        if seen.query.starts_with("gone") { StatusCode::NOT_FOUND } else { StatusCode::OK };
    (status, [(header::SET_COOKIE, format!("sid={new}; Path=/"))], Html(page))
}

/// Sends the cookie on in a URL.
async fn bounce(Extension(seen): Extension<Seen>) -> Redirect {
    let sid: String = byte_serialize(seen.cookie("sid").unwrap().as_bytes()).collect();
    Redirect::to(&format!("{}={sid}", seen.query))
}

#[track_caller]
fn assert_clean(place: &str, text: &str) {
    let around = |at: usize| text.get(at.saturating_sub(200)..at + MARKER.len());
    assert_eq!(text.find(MARKER).map(around), None, "in {place}");
}

/// Checks that `text` had a value in it, and has none now.
#[track_caller]
fn masked(place: &str, text: String) -> String {
    assert_clean(place, &text);
    assert!(text.contains(MASKED), "{place} had nothing to mask: {text}");
    text
}

fn use_every_tool(service: &Service, url: &str) {
    let mcp = Mcp::http(service);
    let call = |name, arguments| {
        let result = mcp.call(name, arguments);
        let said = format!("{}{}", result.text(), result.structured());
        assert!(!result.is_error(), "{name}: {said}");
        assert_clean(name, &said);
        (result.structured().clone(), said)
    };
    let tool = |name, arguments| {
        let (result, said) = call(name, arguments);
        masked(name, said);
        result
    };
    tool("browse_fetch", json!({"url": url, "selector": "h1, code"}));
    let mut page = tool("fetch_page", json!({"url": url, "profile": "auto", "max_chars": 100}));
    while let Some(cursor) = page["next_cursor"].as_str() {
        (page, _) = call("fetch_page", json!({"url": url, "cursor": cursor, "max_chars": 100}));
    }

    let opened = tool("browse_url", json!({"url": url}));
    let tree = opened["tree"].as_str().unwrap();
    let (_, button) = tree.split_once("button \"Show\" [ref=").expect(tree);
    let button = button.split(']').next().unwrap();
    tool("browse_get_tree", json!({"mode": "full"}));
    tool("browse_extract", json!({"format": "markdown"}));
    tool("browse_scroll", json!({}));
    call("browse_screenshot", json!({}));
    tool("browse_action", json!({"action": "click", "ref_id": button}));
    tool("browse_action", json!({"action": "accept_dialog"}));
    call("browse_action", json!({"action": "close"}));
}

fn assert_folder_clean(folder: &Path) {
    for file in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let bytes = std::fs::read(&file).unwrap();
        assert_clean(&file.display().to_string(), &String::from_utf8_lossy(&bytes));
    }
}

#[test]
fn a_marker_goes_through_every_mode_and_tool_and_shows_nowhere() {
    let lab = Lab::start();
    let url = lab.serve("/echo", echo);
    lab.serve("/bounce", bounce);
    let abg = lab.abg().on(runtimes().last().unwrap()).env("ABG_LOG", "trace");
    let abg = abg.patient();
    // With no pools, each container is started for its job, which could then be in its environment.
    let service = abg.serve();
    let cookie = |name, value| json!({"name": name, "value": value, "domain": lab::HOST});
    let state = json!({
        "cookies": [cookie("sid", SID), cookie("lang", "en")],
        "origins": [{"origin": lab.url(""), "localStorage": [{"name": "token", "value": STORED}]}],
    });
    let path = save(&service, json!({"name": "member", "payload": state.to_string()}));

    let inspected = Arc::new(Mutex::new(String::new()));
    if abg.runtime == Runtime::Docker {
        let (inspected, pid) = (inspected.clone(), service.pid());
        lab.serve("/inspect", async move || {
            // One that is being removed may be gone by now, and makes the command fail.
            let output = Command::new("docker").arg("inspect").args(containers(pid)).output();
            inspected.lock().unwrap().push_str(&Run::from(output.unwrap()).stdout);
            Redirect::to("/echo")
        });
    } else {
        lab.serve("/inspect", Redirect::to("/echo"));
    }

    let fetch = |url: &str, mode, format| {
        let request = json!({"url": url, "profile": "member", "mode": mode, "format": format});
        masked(format, service.fetch(request).0.to_string())
    };
    for mode in MODES {
        let text = fetch(&lab.url("/inspect"), mode, "text");
        assert!(text.contains("The garden is open in the evening, and entry is free."), "{text}");
        assert!(text.contains("in the language en."), "{text}");
    }
    for format in ["markdown", "html", "links", "meta"] {
        fetch(&url, "http", format);
    }
    fetch(&url, "dynamic", "html");
    fetch(&lab.url("/bounce?/echo?gone"), "http", "text");
    fetch(&lab.url(&format!("/bounce?{}", lab.denied_url("/?sid"))), "http", "text");

    use_every_tool(&service, &lab.url("/inspect"));

    let admin = |method, path: &str, body| service.admin(method, path, body).text;
    masked("test", admin(Method::POST, &format!("{path}/test"), Some(json!({"url": url}))));
    let audit = masked("the audit log", admin(Method::GET, "/api/browser/audit", None));
    for tool in ["fetch", "fetch_page", "browse_fetch", "browse_url", "browse_action", "test"] {
        assert!(audit.contains(&format!(r#""host":"site.test","tool":"{tool}""#)), "{audit}");
    }
    for path in [SESSIONS, "/metrics", "/api/status"] {
        assert_clean(path, &admin(Method::GET, path, None));
    }
    assert_clean("the command", &format!("{:?}", abg.run(&["fetch", &url, "--profile", "member"])));
    abg.write("rows.txt", &url);
    let batch = ["batch", "rows.txt", "--output", "out.jsonl", "--profile", "member"];
    assert_clean("a batch", &Run::from(abg.lasting(&batch).output().unwrap()).stderr);
    masked("a batch's output", std::fs::read_to_string(abg.home().join("out.jsonl")).unwrap());
    let inspected = inspected.lock().unwrap();
    assert_clean("docker inspect", &inspected);
    assert_eq!(inspected.contains("abg.instance"), abg.runtime == Runtime::Docker);
    assert!(service.log().contains("fetched"));
    assert_clean("the log", &service.log());
    assert_folder_clean(&abg.home().join("data"));
}

#[test]
fn a_value_that_is_replaced_or_deleted_within_one_call_is_masked() {
    const VALUES: [&str; 3] =
        ["first_marker_0123456789", "second_marker_0123456789", "script_marker_0123456789"];
    let [first, second, scripted] = VALUES;
    let lab = Lab::start();
    let abg = lab.abg().patient();
    let service = abg.serve();
    save(&service, member_login());
    let last = [(header::SET_COOKIE, "sid=; Max-Age=0")];
    let script = format!(
        "<script>document.cookie = 'own=' + '{scripted}'; document.body.append(document.cookie);\
         fetch('/hello.html').then(() => document.cookie = 'own=')</script>"
    );
    lab.serve("/last", (last, lab::page(&format!("It was {first}, then {second}. {script}"))));
    let onward = redirect_path("/last", &[&format!("sid={second}")]);
    let url = lab.url(&redirect_path(&onward, &[&format!("sid={first}")]));
    let expected = format!("It was {MASKED}, then {MASKED}.");
    for mode in MODES {
        let fetched = service.fetch(json!({"url": url, "profile": "member", "mode": mode}));
        assert!(fetched.content().contains(&expected), "{fetched}");
        assert_clean(mode, fetched.content());
    }
    let session_id = service.tool("browse_url", json!({"url": url}))["session_id"].clone();
    let extracted = service.tool("browse_extract", json!({"session_id": session_id}));
    assert!(masked("a session", extracted.text).contains(&expected));
}

fn import(abg: &Abg, host: &str) {
    abg.write("export", format!("sid={SID}"));
    login_command(abg, &["import", "member", "export", "--domain", &format!("http://{host}")]);
}

#[test]
fn a_login_neither_uses_nor_earns_a_clearance() {
    let lab = Lab::start();
    let abg = lab.abg().env("ABG_SESSION_DIR", "clearances");
    import(&abg, lab::HOST);
    // Else the login itself would keep the pass, as it keeps any cookie that its site sets.
    login_command(&abg, &["set", "member", "--keep-refreshed", "false"]);
    let walled =
        |profile| abg.fetch(&lab.https_url("/challenge/interstitial"), &["--profile", profile]);
    walled("member").assert_delivered("browser", challenge::CONTENT);
    assert_eq!(abg.home().join("clearances").read_dir().unwrap().count(), 0);
    walled("none").assert_delivered("browser", challenge::CONTENT);
    assert_eq!(walled("none").providers(), ["http"]);
    let flags = ["--profile", "member", "--no-browser"];
    assert!(!abg.fetch(&lab.https_url("/challenge/interstitial"), &flags).ok());
}

#[test]
fn a_login_goes_to_no_feed_archive_or_egress_proxy() {
    in_own_network("logins::secrecy::a_login_goes_to_no_feed_archive_or_egress_proxy", || {
        let lab = Lab::start();
        let abg = public::answer(&lab, "403 Forbidden")
            .env("ABG_EGRESS_PROXY", lab.denied_url(""))
            .env("ABG_FEEDS", format!("{}={}", public::HOST, lab.url(FEEDS[0])))
            .env("ABG_WAYBACK", "1")
            .env("ABG_WAYBACK_API", lab.url_on(ARCHIVE, ARCHIVE_API));
        import(&abg, public::HOST);
        let fetch = |profile| {
            let flags = ["--max-age-hours", "24", "--no-browser", "--profile", profile];
            abg.fetch(&lab.url_on(public::HOST, UNCOPIED), &flags)
        };
        assert_eq!(fetch("member").providers(), ["http"]);
        assert!(lab.requests().is_empty() && lab.denied_connections() == 0);
        assert_eq!(fetch("none").providers(), ["http", "rss", "wayback", "http"]);
    });
}
