//! Saved logins, from the import to the last place where a value could leak.

mod api;
mod command;
mod console;
mod cookie_attributes;
mod masking;
mod screenshots;
mod secrecy;
mod signing_in;
mod site_changes;

use std::sync::{Arc, Mutex};

use abg_tests::lab::{self, Seen};
use abg_tests::{Abg, Lab, Service};
use axum::Extension;
use axum::http::header;
use axum::response::{Html, IntoResponse, Redirect};
use reqwest::Method;
use serde_json::{Value, json};

const MODES: [&str; 3] = ["http", "dynamic", "stealth"];
const SESSIONS: &str = "/api/browser/sessions";
const MASKED: &str = "***MASKED***";
const SID: &str = "k7Qp2_marker+Zx9/4mW*tR81";
const WELCOME: &str = "Welcome back, member.";
const SIGN_IN_FORM: &str = "<!doctype html><title>Sign in</title><h1>Sign in</h1>\
    <p>Enter the name and password of your account to go on to the members' pages.</p>\
    <form method=post><input name=username><input type=password><button>Sign in</button></form>";

/// Serves `/members` to whoever has the cookie `sid` with the current value, and sends others to
/// `/login`. `/members/rotate` changes the value.
fn members(lab: &Lab) {
    let current = Arc::new(Mutex::new(SID.to_owned()));
    let page = move |Extension(seen): Extension<Seen>| async move {
        let mut sid = current.lock().unwrap();
        if seen.cookie("sid") != Some(&sid) {
            return Redirect::to("/login").into_response();
        }
        if seen.path.ends_with("rotate") {
            *sid = format!("{}-{}", seen.connection, sid.chars().rev().collect::<String>());
            let cookie = format!("sid={sid}; Path=/; HttpOnly");
            return ([(header::SET_COOKIE, cookie)], lab::page(WELCOME)).into_response();
        }
        lab::page(WELCOME).into_response()
    };
    lab.serve("/members", page.clone());
    lab.serve("/members/rotate", page);
    lab.serve("/login", Html(SIGN_IN_FORM));
}

/// The body of a new login for `host`, over http and https.
fn login(name: &str, host: &str, cookies: &str) -> Value {
    json!({"name": name, "payload": cookies, "domain": format!("http://{host}")})
}

fn member_login() -> Value {
    login("member", lab::HOST, &format!("sid={SID}; lang=en; city=München"))
}

/// Returns the login's path.
#[track_caller]
fn save(service: &Service, login: Value) -> String {
    let saved = service.admin(Method::POST, SESSIONS, Some(login));
    assert_eq!(saved.status, 201, "{}", saved.text);
    format!("{SESSIONS}/{}", saved["session"]["id"])
}

#[track_caller]
fn patch(service: &Service, path: &str, changes: Value) {
    let saved = service.admin(Method::PATCH, path, Some(changes));
    assert_eq!(saved.status, 200, "{}", saved.text);
}

/// Runs `abg login`, which must succeed, and returns what it printed.
#[track_caller]
fn login_command(abg: &Abg, arguments: &[&str]) -> String {
    let run = abg.run(&[&["login"], arguments].concat());
    assert_eq!(run.code, Some(0), "{run:?}");
    run.stdout
}
