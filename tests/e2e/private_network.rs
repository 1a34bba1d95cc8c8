//! What a public page can send to listed private addresses after a private site has led to it.

use std::collections::BTreeSet;

use abg_tests::lab::public::{self, in_own_network};
use abg_tests::lab::{page, redirect_path};
use abg_tests::{Abg, Lab, Mcp, wait_until};
use axum::http::header;
use axum::response::{Html, Redirect};
use serde_json::json;

use crate::rendering::BROWSERS;

/// The number of requests in `cross-zone.html`.
const REQUEST_KIND_COUNT: usize = 11;

/// Runs `test` with a lab that is private on every host but [`public::HOST`].
fn run_with_public_host(test_name: &str, test: impl FnOnce(&Lab, Abg)) {
    in_own_network(&format!("private_network::{test_name}"), || {
        let lab = Lab::start();
        test(&lab, public::forward_to_lab(&lab).patient());
    });
}

/// Returns the URL, on `host`, of a page that sends each kind of request to the private `path`.
fn serve_sender(lab: &Lab, host: &str, path: &str, referrer_policy: &str) -> String {
    let html = include_str!("../sites/network/cross-zone.html")
        .replace("TARGET_URL", &lab.serve(path, Html("")))
        .replace("REFERRER_POLICY", referrer_policy);
    let sender_path = format!("{path}-sender");
    lab.serve(&sender_path, Html(html));
    lab.url_on(host, &sender_path)
}

fn get_received_kinds(lab: &Lab, path: &str) -> BTreeSet<String> {
    lab.requests_to(path).into_iter().map(|request| request.query).collect()
}

fn create_auto_submit_form(action: &str, field: &str) -> Html<String> {
    Html(format!(
        "<form method=post action={action}><input name={field} value=a></form>
         <script>document.forms[0].submit()</script>"
    ))
}

#[test]
fn blocks_every_request_from_public_page() {
    run_with_public_host("blocks_every_request_from_public_page", |lab, abg| {
        for ((mode, provider), policy) in BROWSERS.into_iter().zip(["no-referrer", "origin"]) {
            let sender_url = serve_sender(lab, public::HOST, "/target", policy);
            let url = lab.url(&redirect_path(&sender_url, &[]));
            let result = abg.fetch(&url, &["--mode", mode, "--wait-for", "#ended"]);
            result.assert_delivered(provider, "All requests have ended.");
            assert_eq!(get_received_kinds(lab, "/target"), BTreeSet::new(), "{mode}");
        }
    });
}

#[test]
fn private_page_keeps_access_beside_public_frame() {
    run_with_public_host("private_page_keeps_access_beside_public_frame", |lab, abg| {
        let frame_url = lab.url_on(public::HOST, "/frame");
        let frame_script =
            "fetch(new URLSearchParams(location.search).get('url'), {mode: 'no-cors'})
            .catch(() => {}).then(() => parent.postMessage(0, '*'))";
        lab.serve("/frame", Html(format!("<script>{frame_script}</script>")));
        let library = "onmessage = () => fetch('/data').then(() => {
            const socket = new WebSocket(`ws://${location.host}/dynamic/socket`);
            socket.onmessage = () => document.body.append('Socket delivered.');
        })";
        lab.serve("/library.js", ([(header::CONTENT_TYPE, "text/javascript")], library));
        let html = format!(
            "<meta name=referrer content=no-referrer><script src={}></script>
             <iframe src={frame_url}?url={}></iframe>{}",
            lab.url_on(public::HOST, "/library.js"),
            lab.url("/target"),
            page("On the intranet.").0,
        );
        let url = lab.serve("/page", Html(html));
        for (mode, provider) in BROWSERS {
            let result = abg.fetch(&url, &["--mode", mode, "--expected-text", "Socket delivered."]);
            result.assert_delivered(provider, "Socket delivered.");
        }
        assert_eq!(lab.requests_to("/data").len(), BROWSERS.len());
        assert_eq!(lab.requests_to("/target").len(), 0);
    });
}

#[test]
fn allows_redirect_back_but_not_to_other_private_host() {
    run_with_public_host("allows_redirect_back_but_not_to_other_private_host", |lab, abg| {
        let home_url = lab.serve("/home", page("Signed in."));
        let other_url = lab.url_on("router.test", "/target");
        lab.serve("/back", Redirect::to(&home_url));
        lab.serve("/onward", Redirect::to(&other_url));
        lab.serve(
            "/refresh",
            Html(format!("<meta http-equiv=refresh content='0;url={other_url}'>")),
        );
        let get_start_url = |path| lab.url(&redirect_path(&lab.url_on(public::HOST, path), &[]));
        for (mode, provider) in [("http", "http"), BROWSERS[0]] {
            let fetch = |path| abg.fetch(&get_start_url(path), &["--mode", mode]);
            fetch("/back").assert_delivered(provider, "Signed in.");
            fetch("/onward").assert_failed("connection_error", "address_denied");
            fetch("/refresh").assert_failed("connection_error", "address_denied");
        }
        assert_eq!(lab.requests_to("/target").len(), 0);
    });
}

#[test]
fn allows_form_post_only_as_sign_on_response() {
    run_with_public_host("allows_form_post_only_as_sign_on_response", |lab, abg| {
        let fetch = |query: &str, action: &str, field: &str| {
            lab.serve("/idp", create_auto_submit_form(action, field));
            let idp_url = lab.url_on(public::HOST, &format!("/idp?{query}"));
            abg.fetch(&lab.serve("/login", Redirect::to(&idp_url)), &["--mode", "dynamic"])
        };
        let consumer_url = lab.serve("/consumer", page("Signed in."));
        for (query, field) in [("next=a", "SAMLResponse"), ("SAMLRequest=a", "delete")] {
            fetch(query, &consumer_url, field).assert_failed("connection_error", "address_denied");
        }
        assert_eq!(lab.requests_to("/consumer").len(), 0);
        fetch("SAMLRequest=a", &consumer_url, "SAMLResponse")
            .assert_delivered("browser", "Signed in.");
    });
}

#[test]
fn session_blocks_public_page_and_restores_private_access() {
    run_with_public_host("session_blocks_public_page_and_restores_private_access", |lab, abg| {
        let public_url = serve_sender(lab, public::HOST, "/target", "origin");
        let url = lab.serve("/start", page(&format!("<a href={public_url}>External</a>")));
        let mcp = Mcp::stdio(&abg);
        let call = |tool, arguments| {
            let reply = mcp.call(tool, arguments).structured().clone();
            assert_eq!(reply["ok"], true, "{reply}");
            reply.to_string()
        };
        call("browse_url", json!({"url": url}));
        call("browse_action", json!({"action": "click", "ref_id": 1}));
        wait_until(|| call("browse_extract", json!({})).contains("All requests have ended."));
        assert_eq!(get_received_kinds(lab, "/target"), BTreeSet::new());

        let private_url = serve_sender(lab, "wiki.test", "/allowed", "no-referrer");
        call("browse_url", json!({"url": private_url}));
        wait_until(|| get_received_kinds(lab, "/allowed").len() == REQUEST_KIND_COUNT);
    });
}
