//! A page that abg could not verify, or that is not the requested one, is never a plain success.

use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use abg_tests::footprint::Process;
use abg_tests::lab::dynamic;
use abg_tests::{Fetched, Lab, Mcp, lab, wait_until};
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::kills::{find_process, read_result};

const ORDERS_HTML: Html<&str> =
    Html("<h1>Orders</h1><p id=count>0 orders</p><script src=/orders.js></script>");

/// Serves a page that says "0 orders" until its script makes it 12. `intercept` may replace the
/// response to the request with a given index.
fn serve_orders(lab: &Lab, intercept: fn(usize) -> Option<Response>) -> String {
    let script = "document.getElementById('count').textContent = '12 orders'";
    lab.serve("/orders.js", ([("content-type", "text/javascript")], script));
    let request_count = Arc::new(AtomicUsize::new(0));
    lab.serve("/orders", async move || {
        let index = request_count.fetch_add(1, Ordering::SeqCst);
        intercept(index).unwrap_or_else(|| ORDERS_HTML.into_response())
    })
}

#[track_caller]
fn assert_unverified(result: &Fetched) {
    result.assert_failed("content_missing", "unverified_shell");
    assert_eq!((&result["step"], result.content()), (&json!("retry_later"), ""));
    let http_attempt = &result["attempts"][0];
    assert_eq!(
        json!([http_attempt["success"], http_attempt["next_step"]]),
        json!([false, "browser"])
    );
}

#[test]
fn fails_as_unverified_when_browser_queue_is_full() {
    let lab = Lab::start();
    let abg = lab.abg().env("ABG_BROWSER_LIMIT", "1");
    let service = abg.serve();
    let url = serve_orders(&lab, |_| None);
    let (release, released) = tokio::sync::watch::channel(false);
    let blocking_url = lab.serve("/blocking", async move || {
        drop(released.clone().wait_for(|&is_released| is_released).await);
        lab::page("Released.")
    });
    std::thread::scope(|scope| {
        let blocking = json!({"url": blocking_url, "mode": "dynamic", "budget_ms": 120_000});
        scope.spawn(|| service.fetch(blocking));
        wait_until(|| !lab.requests_to("/blocking").is_empty());
        let result = service.fetch(json!({"url": url, "budget_ms": 4000}));
        release.send_replace(true);
        assert_unverified(&result);
        assert_eq!(result.providers(), ["http"]);
    });
    service.fetch(json!({"url": url})).assert_delivered("browser", "12 orders");
}

#[test]
fn fails_as_unverified_when_browser_runs_out_of_time() {
    let lab = Lab::start();
    let url = serve_orders(&lab, |_| None);
    lab.serve("/orders.js", std::future::pending::<()>);
    let result = lab.abg().fetch(&url, &["--budget-ms", "4000"]);
    assert_unverified(&result);
    assert_eq!(result.providers(), ["http", "browser"]);
}

#[test]
fn fails_as_unverified_when_browser_is_killed() {
    let lab = Lab::start();
    let abg = lab.abg();
    let url = serve_orders(&lab, |_| None);
    lab.serve("/orders.js", std::future::pending::<()>);
    let mut command = abg.command(&["fetch", &url, "--budget-ms", "180000"]);
    let child = command.stdout(Stdio::piped()).spawn().unwrap();
    wait_until(|| !lab.requests_to("/orders.js").is_empty());
    find_process(&child, abg.runtime, Process::is_browser).signal(Signal::SIGKILL);
    assert_unverified(&read_result(child));
}

#[test]
fn delivers_partial_result_when_browsers_are_turned_off() {
    let lab = Lab::start();
    let url = serve_orders(&lab, |_| None);
    let abg = lab.abg();
    for result in [
        abg.fetch(&url, &["--no-browser"]),
        abg.fetch(&url, &["--mode", "http"]),
        abg.fetch(&url, &["--browser-enabled", "false"]),
    ] {
        result.assert_delivered("http", "0 orders");
        assert_eq!(
            json!([result["partial"], result["partial_reason"]]),
            json!([true, "unverified_shell"])
        );
    }
    let raw = abg.run(&["fetch", &url, "--no-browser", "--raw"]);
    assert!(raw.stdout.contains("0 orders") && raw.stderr.contains("Partial result"), "{raw:?}");
    let client = Mcp::stdio(&abg);
    for tool in ["fetch_page", "browse_fetch"] {
        let reply = client.call(tool, json!({"url": url, "mode": "http"}));
        assert!(reply.text().contains("Partial result"), "{reply:?}");
        assert_eq!(reply.structured()["partial_reason"], "unverified_shell");
    }
    assert_eq!(abg.fetch(&lab.url("/hello.html"), &["--no-browser"])["partial"], false);
}

#[test]
fn delivers_partial_result_when_no_browser_is_installed() {
    let lab = Lab::start();
    let abg = lab.abg().env("ABG_BROWSER_EXECUTABLE", "/nonexistent/chromium");
    let result = abg.fetch(&serve_orders(&lab, |_| None), &[]);
    assert!(result.content().contains("0 orders"), "{result}");
    assert_eq!(result["partial_reason"], "unverified_shell");
    assert_eq!(result["attempts"][1]["error_type"], "environment_error");
}

#[test]
fn batch_retries_unverified_page() {
    let lab = Lab::start();
    // The second request is the first browser's.
    let url =
        serve_orders(&lab, |index| (index == 1).then(|| StatusCode::BAD_GATEWAY.into_response()));
    let abg = lab.abg();
    abg.write("rows.txt", url);
    let line = Fetched(abg.run(&["batch", "rows.txt"]).stdout.parse().unwrap());
    line.assert_delivered("browser", "12 orders");
    assert_eq!(line["tries"], 2);
}

#[test]
fn batch_retries_request_timeout_and_too_early() {
    let lab = Lab::start();
    let abg = lab.abg();
    let urls = [408, 425, 400].map(|status| lab.url(&format!("/status/{status}")));
    abg.write("rows.txt", urls.join("\n"));
    let run = abg.run(&["batch", "rows.txt", "--retries", "1"]);
    let lines = run.stdout.lines().map(|line| line.parse::<Value>().unwrap());
    let mut outcomes: Vec<_> = lines
        .map(|line| format!("{} {} {}", line["status"], line["step"], line["tries"]))
        .collect();
    outcomes.sort();
    assert_eq!(
        outcomes,
        [r#"400 "give_up" 1"#, r#"408 "retry_later" 2"#, r#"425 "retry_later" 2"#]
    );
}

#[test]
fn remembers_blocking_host_but_not_script_page() {
    let lab = Lab::start();
    let abg = lab.abg();
    let service = abg.serve();
    let get_providers = |path| {
        let result = service.fetch(json!({"url": lab.url(path), "budget_ms": 90_000}));
        assert!(result.ok(), "{result}");
        result.providers().join(" ")
    };
    assert_eq!(get_providers(dynamic::APP.path), "http browser");
    assert_eq!(get_providers("/hello.html"), "http");
    assert_eq!(get_providers("/challenge/cookie"), "http browser");
    assert_eq!(get_providers("/hello.html"), "browser");
}
