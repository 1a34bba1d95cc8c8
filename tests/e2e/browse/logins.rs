//! Saved logins in a session.

use abg_tests::lab::{self, Seen};
use abg_tests::{Lab, Service};
use axum::Extension;
use axum::http::header;
use axum::response::{Html, IntoResponse};
use reqwest::Method;
use serde_json::{Value, json};

use super::{Agent, hold_poll, wait_for_ping};

const FIRST: &str = "first-0123456789abcdef";
const SECOND: &str = "second-0123456789abcdef";

/// Echoes the cookie wherever a page can put text.
async fn account(Extension(seen): Extension<Seen>) -> impl IntoResponse {
    let Some(sid) = seen.cookie("sid").filter(|_| seen.query != "expired") else {
        return Html("<title>Sign in</title><form><input name=user><input type=password><button>Sign in</button></form>".to_owned());
    };
    let padding = "x".repeat(190);
    Html(format!(
        "<title>Account {sid}</title><p>Your key is {sid}</p><input aria-label=Key value={sid}>\
         <button>{padding}{sid}</button><button onclick=\"alert('{sid}')\">Tell</button>\
         <button onclick=\"fetch('/rotate').then(() => this.after(document.cookie))\">Rotate</button>\
         <a href=?expired>Later</a>"
    ))
}

/// Returns its path.
fn save_login(service: &Service) -> String {
    let login =
        json!({"name": "member", "payload": format!("sid={FIRST}"), "domain": "http://site.test"});
    let saved = service.admin(Method::POST, "/api/browser/sessions", Some(login));
    format!("/api/browser/sessions/{}", saved["session"]["id"])
}

fn sid_of_next_fetch(lab: &Lab, service: &Service) -> String {
    let url = lab.serve("/next", lab::page("Next."));
    assert!(service.fetch(json!({"url": url, "profile": "auto"})).ok());
    lab.requests_to("/next").last().unwrap().cookie("sid").unwrap().to_owned()
}

#[test]
fn a_session_is_signed_in_keeps_the_login_fresh_and_never_shows_it() {
    let lab = Lab::start();
    let abg = lab.abg().patient();
    let service = abg.serve();
    let url = lab.serve("/account", account);
    lab.serve("/rotate", ([(header::SET_COOKIE, format!("sid={SECOND}; Path=/"))], ""));
    let path = save_login(&service);

    let mut agent = Agent::of(&service);
    let replies = [
        agent.open(&url),
        agent.tree("full"),
        agent.call("extract", json!({"format": "html"})),
        agent.click("Tell"),
        agent.just("accept_dialog", ""),
        agent.click("Rotate"),
    ];
    for reply in &replies {
        let whole = Value::to_string(reply.ok());
        assert!(!whole.contains("first-0") && !whole.contains("second-0"), "{whole}");
        assert_eq!(reply["authenticated_session"], "member");
    }
    replies[5].shows("sid=***MASKED***");
    agent.call("get_tree", json!({"find": "first-0"})).says("No line");
    assert_eq!(sid_of_next_fetch(&lab, &service), SECOND);

    assert_eq!(
        agent.click("Later").says("Do not try to sign in")["session_expired_suspected"],
        true
    );
    service.admin(Method::PATCH, &path, Some(json!({"enabled": false})));
    agent.tree("full").refuses("disabled").says("The session has ended");

    service.admin(Method::PATCH, &path, Some(json!({"enabled": true})));
    let stranger = Agent::of(&service).call("url", json!({"url": url, "profile": "none"}));
    assert_eq!(stranger.shows("Sign in")["suggested_profile"], "member");
}

#[test]
fn a_value_that_changes_after_the_last_call_is_saved_at_close() {
    let lab = Lab::start();
    let abg = lab.abg().patient();
    let service = abg.serve();
    let release = hold_poll(&lab);
    save_login(&service);
    let page = format!(
        "This page renews its cookie.<script>fetch('/browse/poll').then(() => {{\
         document.cookie = 'sid={SECOND}'; fetch('/browse/ping') }})</script>"
    );
    let mut agent = Agent::of(&service);
    agent.open(&lab.serve("/renewing", lab::page(&page))).ok();
    release();
    wait_for_ping(&lab);
    assert_eq!(sid_of_next_fetch(&lab, &service), FIRST);
    agent.just("close", "").ok();
    assert_eq!(sid_of_next_fetch(&lab, &service), SECOND);
}

#[test]
fn a_store_that_cannot_be_read_for_a_while_does_not_end_the_session() {
    let lab = Lab::start();
    let abg = lab.abg().patient();
    let data = abg.home().join("data");
    let abg = abg.env("ABG_DATA_DIR", &data);
    let service = abg.serve();
    save_login(&service);
    let mut agent = Agent::of(&service);
    agent.open(&lab.serve("/account", account)).ok();
    let store = data.join("logins.db");
    let whole = std::fs::read(&store).unwrap();
    std::fs::write(&store, "damaged".repeat(1000)).unwrap();
    assert_eq!(agent.tree("full")["reason"], "logins_unreadable");
    std::fs::write(&store, whole).unwrap();
    agent.tree("full").shows("Your key is");
}
