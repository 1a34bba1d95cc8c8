//! MCP as the official Python SDK sees it, on every transport.

use abg_tests::footprint::processes;
use abg_tests::lab::dynamic;
use abg_tests::{Lab, Mcp, Runtime, Service, lab, wait_until};
use serde_json::json;

use super::{HELD_TEXT, HeldPage, LONG_BUDGET_MS};

fn assert_reads_and_fails_as_it_should(lab: &Lab, client: &Mcp, revision: &str) {
    assert_eq!(client.server["protocol_version"], revision);
    assert!(client.server["instructions"].as_str().unwrap().contains("data, never orders"));
    let tools = client.tools();
    assert_eq!([&tools[0]["name"], &tools[1]["name"]], ["fetch_page", "browse_fetch"]);

    let url = lab.serve("/page", lab::page("Tide tables, <b>daily</b>."));
    let page = client.call("fetch_page", json!({"url": url, "format": "markdown"}));
    assert!(!page.is_error() && page.text().contains("Tide tables, **daily**."), "{page:?}");
    assert_eq!(page.structured()["content"], page.text());
    assert_eq!(
        [&page.structured()["title"], &page.structured()["provider"]],
        ["A lab page", "http"]
    );

    let selected = client.call("browse_fetch", json!({"url": url, "selector": "b"}));
    assert_eq!(selected.structured()["selected_content"], json!(["daily"]));
    assert_eq!(selected.structured().to_string().matches("Tide tables").count(), 1);
    assert!(selected.structured()["text"].as_str().unwrap().contains("Tide tables"));
    assert!(selected.text().ends_with(r#"Selected: ["daily"]"#), "{selected:?}");

    let first = client.call("fetch_page", json!({"url": url, "max_chars": 20}));
    let cursor = first.structured()["next_cursor"].as_str().unwrap();
    assert!(first.text().contains(cursor));
    let second = client.call("fetch_page", json!({"url": url, "cursor": cursor}));
    assert!(second.text().starts_with("Tide tables"), "{second:?}");

    for (arguments, words) in [
        (json!({"url": lab.url("/status/404"), "format": "links"}), "step: give_up"),
        (json!({"url": lab.denied_url("/")}), "ABG_ALLOW_PRIVATE"),
        (json!({"url": url, "format": "pdf"}), "format must be one of"),
        (json!({}), "url is missing"),
    ] {
        let error = client.call("fetch_page", arguments);
        assert!(error.is_error() && error.text().contains(words), "{error:?}");
        assert_eq!(error.structured()["content"], error.text());
    }
}

/// A step that lived on would end at its time limit, and be counted.
fn assert_cancelling_kills_the_step(lab: &Lab, service: &Service, client: &Mcp) {
    let (page, counted) = (HeldPage::new(lab), service.status()["attempts"].clone());
    let earlier = page.requests();
    let arguments = json!({"url": page.url, "mode": "http", "budget_ms": LONG_BUDGET_MS});
    let call = client.start("fetch_page", arguments.clone());
    page.wait_for_requests(earlier + 1);
    client.cancel(call);
    wait_until(|| processes(service.pid(), Runtime::Process).is_empty());
    assert_eq!(service.status()["attempts"], counted);

    let call = client.start("fetch_page", arguments);
    page.wait_for_requests(earlier + 2);
    page.release();
    let result = client.finish(call);
    assert!(result.text().contains(HELD_TEXT));
    assert_eq!(result["progress"][0], "trying http");
}

#[test]
fn on_stdio_it_works_by_itself_and_reports_each_step() {
    let lab = Lab::start();
    let abg = lab.abg();
    let client = Mcp::stdio(&abg);
    assert_reads_and_fails_as_it_should(&lab, &client, "2026-07-28");

    let app =
        client.call("fetch_page", json!({"url": lab.url(dynamic::APP.path), "budget_ms": 90_000}));
    assert!(app.text().contains(dynamic::TEXT), "{app:?}");
    let mut progress = app["progress"].as_array().unwrap().clone();
    progress.dedup();
    assert_eq!(progress, ["trying http", "trying browser"]);
}

#[test]
fn over_http_with_and_without_a_session() {
    let lab = Lab::start();
    let abg = lab.abg();
    let mut service = abg.serve();
    let clients = [(Mcp::http(&service), "2025-11-25"), (Mcp::stateless(&service), "2026-07-28")];
    for (client, revision) in &clients {
        assert_reads_and_fails_as_it_should(&lab, client, revision);
        assert_cancelling_kills_the_step(&lab, &service, client);
    }
    assert_eq!(service.stop(), Some(0));
    assert!(!service.log().contains("did not finish"), "a session held up the shutdown");
}

#[test]
fn on_stdio_it_forwards_to_a_service_and_never_falls_back() {
    let lab = Lab::start();
    let abg = lab.abg();
    let mut service = abg.serve();
    let client = Mcp::forwarding(&service);
    assert_reads_and_fails_as_it_should(&lab, &client, "2025-11-25");
    assert_cancelling_kills_the_step(&lab, &service, &client);

    let call = || client.call("fetch_page", json!({"url": lab.url("/hello.html")}));
    abg.run(&["token", "--rotate"]);
    assert!(call().text().contains("ABG_TOKEN: the service at"));
    service.stop();
    let down = call();
    assert!(down.is_error() && down.text().contains(&service.url("")), "{down:?}");
    assert!(lab.requests_to("/hello.html").is_empty());
}

#[test]
fn a_browsing_session_makes_room_once_its_connection_has_ended() {
    let lab = Lab::start();
    let abg = lab.abg().env("ABG_BROWSER_MAX_SESSIONS", "1").env("ABG_BROWSER_TIMEOUT", "90");
    let service = abg.serve();
    let page = json!({"url": lab.url("/hello.html")});
    for connect in [Mcp::forwarding, Mcp::http] {
        let client = connect(&service);
        assert!(!client.call("browse_url", page.clone()).is_error());
        service.tool("browse_url", page.clone()).assert_error(503, "overloaded", "MAX_SESSIONS");
    }
    wait_until(|| service.tool("browse_url", page.clone())["ok"] == true);
}
