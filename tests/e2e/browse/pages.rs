//! What may be opened, and what is done to a page before an agent sees it.

use abg_tests::footprint::processes;
use abg_tests::lab::{challenge, redirect_path};
use abg_tests::{Lab, Mcp, lab, wait_until};
use axum::body::Body;
use axum::response::Html;
use futures_util::{StreamExt, stream};
use serde_json::json;

use super::{Agent, hold_poll, wait_for_ping};

#[test]
fn only_the_web_that_the_gate_allows_can_be_opened() {
    let lab = Lab::start();
    let abg = lab.abg().patient();
    let service = abg.serve();
    let mut agent = Agent::of(&service);
    assert_eq!(agent.open("file:///nowhere")["error"], "invalid_request");
    let url = lab.url("/browse/traps.html");
    agent.open(&url).ok();
    agent.click("A local file").refuses("only http and https");
    agent.click("A redirect").refuses("not an http or https URL");
    agent.click("A blob").says("only http and https").lacks("In a blob");
    let denied = agent.open(&lab.url(&redirect_path(&lab.denied_url("/"), &[])));
    assert_eq!(denied.refuses("ABG_ALLOW_PRIVATE")["reason"], "address_denied");
    assert_eq!(lab.denied_connections(), 0);
    agent.tree("full").refuses("did not load");
    agent.just("back", "").shows("Save");
    agent.open(&lab.url("/status/404")).ok().says("with status 404");
    agent.open(&url).shows("Save");
}

#[test]
fn a_script_challenge_is_waited_out_and_a_captcha_gets_no_refs() {
    let lab = Lab::start();
    let abg = lab.abg().patient();
    let service = abg.serve();
    let mut agent = Agent::of(&service);
    let wall = agent.open(&lab.url("/challenge/checkbox"));
    assert_eq!(wall.lacks("[ref=")["error_type"], "interactive_challenge");
    assert!(wall["session_id"].is_null());
    agent.open(&lab.url("/challenge/cookie")).ok();
    agent.tree("full").shows(challenge::CONTENT);
}

#[test]
fn cookie_banners_are_refused_and_nothing_else_is_clicked() {
    let lab = Lab::start();
    let abg = lab.abg().patient();
    let service = abg.serve();
    let release = hold_poll(&lab);
    let mut agent = Agent::of(&service);
    let url = |kind| lab.url(&format!("/browse/banners.html?{kind}"));
    agent.open(&url("none")).shows(r#"button "Decline""#).lacks("banner was");
    agent.open(&url("plain")).says(r#"refused with "Reject all""#).lacks("Accept all");
    agent.click("Another page").says(r#"refused with "Only necessary""#).lacks("Allow all");
    agent.open(&url("frame")).says("Alle ablehnen").lacks("Akzeptieren");
    agent.open(&url("accept-only")).says("hidden unanswered").lacks("Accept all");
    agent.open(&url("late")).ok();
    release();
    wait_for_ping(&lab);
    agent.click(r#"button "Accept""#).ok().says("Decline cookies");

    let expected = ["Reject-all", "Only-necessary", "Alle-ablehnen", "Decline-cookies", "Accept"];
    wait_until(|| lab.requests_to("/browse/clicked").len() >= expected.len());
    let clicked: Vec<_> =
        lab.requests_to("/browse/clicked").into_iter().map(|it| it.query).collect();
    assert_eq!(clicked, expected);
}

#[test]
fn a_dialog_that_the_agent_opened_is_not_answered_for_it() {
    let lab = Lab::start();
    let abg = lab.abg().patient();
    let service = abg.serve();
    let page = "<button onclick=invitation.showModal()>View</button><dialog id=invitation>\
        <p>By joining you agree to our terms and use of cookies.</p><form method=dialog>\
        <button>Accept</button><button>Decline</button></form></dialog>";
    let mut agent = Agent::of(&service);
    agent.open(&lab.serve("/invitation", lab::page(page))).ok();
    agent.click("View").shows(r#"button "Decline""#).lacks("banner");
}

#[test]
fn a_frame_that_does_not_answer_is_not_left_out_silently() {
    let lab = Lab::start();
    let abg = lab.abg().patient();
    let service = abg.serve();
    let release = hold_poll(&lab);
    let script = "<script>fetch('/browse/poll').then(() => { navigator.sendBeacon('/browse/ping');\
        for (;;); })</script>";
    lab.serve("/pay", lab::page(&format!("<button>Pay</button>{script}")));
    let page = format!("<iframe src='{}'></iframe>", lab.url_on("other.test", "/pay"));
    let mut agent = Agent::of(&service);
    let url = lab.serve("/shop", lab::page(&page));
    // Only the full browser gives such a frame a process of its own.
    let opening = json!({"url": url, "wait_until": "load", "mode": "stealth"});
    agent.call("url", opening).shows("Pay").lacks("A frame");
    release();
    wait_for_ping(&lab);
    agent.tree("full").lacks("Pay").says("A frame did not answer");
}

#[test]
fn a_sparse_page_gets_more_time_and_says_when_it_stays_sparse() {
    let lab = Lab::start();
    let abg = lab.abg().patient();
    let service = abg.serve();
    let mut agent = Agent::of(&service);
    // Its first tick comes after a fetch would have taken the page for finished.
    let slow = "<p>The tide table for today.</p><script>setInterval(() => document.body.innerHTML = \
                '<button>Go</button>'.repeat(6), 1300)</script>";
    let filled = agent.open(&lab.serve("/slow", Html(slow)));
    assert_eq!(filled.shows(r#"button "Go""#)["content_sparse"], false);
    let bare = agent.open(&lab.serve("/bare", Html("<p>Closed for the season.</p>")));
    assert_eq!(bare.says("nothing to operate")["content_sparse"], true);
    let idle = json!({"url": lab.url("/browse/feed.html"), "wait_until": "networkidle"});
    agent.call("url", idle).shows("Post 10").lacks("still loading");
}

/// The width and height in a baseline JPEG's frame header.
fn size(base64: &str) -> [u16; 2] {
    use base64::prelude::{BASE64_STANDARD, Engine};
    let jpeg = BASE64_STANDARD.decode(base64).unwrap();
    let frame = jpeg.windows(4).position(|bytes| bytes == [0xff, 0xc0, 0, 17]).unwrap();
    [7, 5].map(|at| u16::from_be_bytes([jpeg[frame + at], jpeg[frame + at + 1]]))
}

#[test]
fn a_screenshot_is_an_image_block_of_the_window_the_page_or_an_element() {
    let lab = Lab::start();
    let abg = lab.abg().patient().config("[browser]\nviewport_width = 800\nviewport_height = 500");
    let mcp = Mcp::stdio(&abg);
    let page = "<body style=margin:0><p style=height:9000px;margin:0>A tall page.</p>\
                <button style=display:block;width:120px;height:40px>End</button>";
    let picture = |tool, arguments| {
        let result = mcp.call(tool, arguments);
        assert!(result.structured().is_null());
        let image = result["content"].as_array().unwrap().last().unwrap();
        assert_eq!(image["mimeType"], "image/jpeg");
        size(image["data"].as_str().unwrap())
    };
    let url = lab.serve("/tall", Html(page));
    assert_eq!(picture("browse_url", json!({"url": url, "screenshot": true})), [800, 500]);
    assert_eq!(picture("browse_screenshot", json!({"ref_id": 1})), [120, 40]);
    assert_eq!(picture("browse_screenshot", json!({"full_page": true}))[1], 8000);
}

#[test]
fn a_page_that_is_still_arriving_is_shown() {
    let lab = Lab::start();
    let url = lab.serve("/stream", async || {
        let start = format!("<meta charset=utf-8><button>Send</button>{}", " ".repeat(2048));
        let body = stream::iter([Ok::<_, std::io::Error>(start)]).chain(stream::pending());
        ([("content-type", "text/html")], Body::from_stream(body))
    });
    let abg = lab.abg().env("ABG_BROWSER_TIMEOUT", "30");
    Agent::of(&abg.serve()).open(&url).shows("Send");
}

#[test]
fn after_any_change_a_large_page_s_tree_is_what_a_fresh_look_gives() {
    let lab = Lab::start();
    let abg = lab.abg().patient();
    let service = abg.serve();
    let mut agent = Agent::of(&service);
    let opened = agent.open(&lab.url("/browse/changing.html"));
    let changes: usize = opened["title"].as_str().unwrap().parse().unwrap();
    let mut tree_after = |key| {
        agent.just("press", key).ok();
        agent.tree("full").ok()["tree"].as_str().unwrap().to_owned()
    };

    let mut before = tree_after("F4");
    for change in 0..changes {
        let (updated, fresh) = (tree_after("F2"), tree_after("F4"));
        assert_eq!(updated, fresh, "change {change}");
        assert_ne!(fresh, before, "change {change}");
        before = fresh;
    }
}

#[test]
fn another_look_at_a_large_page_takes_far_less_from_chromium() {
    let lab = Lab::start();
    let abg = lab.abg().patient();
    let service = abg.serve();
    let mut agent = Agent::of(&service);
    agent.open(&lab.url("/browse/changing.html")).ok();
    let running = processes(service.pid(), abg.runtime);
    let provider = running.into_iter().find(|it| it.is_provider()).unwrap();
    let mut bytes_for = |key| {
        let before = provider.bytes_read();
        agent.just("press", key).ok();
        agent.tree("full").ok();
        provider.bytes_read() - before
    };
    bytes_for("F4");
    let (one_change, afresh) = (bytes_for("F2"), bytes_for("F4"));
    assert!(2 * one_change < afresh, "{one_change} against {afresh}");
}
