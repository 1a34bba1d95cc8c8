//! The HTTP API: its results, its errors, and what it says about itself.

use std::thread;

use abg_tests::{Lab, Runtime, lab};
use reqwest::Method;
use serde_json::{Value, json};

use super::{HELD_TEXT, HeldPage};

fn keys(object: &Value) -> Vec<&String> {
    object.as_object().unwrap().keys().collect()
}

#[test]
fn a_result_is_that_of_the_command_and_comes_with_200_even_when_not_ok() {
    let lab = Lab::start();
    let abg = lab.abg();
    let service = abg.serve();
    for path in ["/hello.html", "/status/404"] {
        let printed = abg.fetch(&lab.url(path), &["--format", "markdown"]);
        let served =
            service.fetch(json!({"url": lab.url(path), "format": "markdown", "mode": null}));
        assert_eq!(keys(&served), keys(&printed));
        assert_eq!([&served["ok"], &served["content"]], [&printed["ok"], &printed["content"]]);
    }
}

#[test]
fn a_bad_request_is_refused_with_its_cause() {
    let lab = Lab::start();
    let abg = lab.abg();
    let service = abg.serve();
    let url = lab.url("/hello.html");
    for (body, cause) in [
        (json!({}), "url is missing"),
        (json!([url]), "does not fit"),
        (json!({"url": 7}), "url must be a string"),
        (json!({"url": "hello.html"}), "absolute"),
        (json!({"url": url, "formt": "text"}), "unknown key `formt`"),
        (json!({"url": url, "format": "pdf"}), "format must be one of text, html, markdown"),
        (json!({"url": url, "budget_ms": "100"}), "budget_ms must be a whole number"),
        (json!({"url": url, "budget_ms": 0}), "budget_ms must be"),
        (json!({"url": url, "allow_browser": 1}), "allow_browser must be true or false"),
        (json!({"url": url, "max_chars": 0}), "max_chars must be a whole number, 1 or more"),
        (json!({"url": url, "selector": "p >"}), "selector"),
        (json!({"url": url, "expected_text": "a".repeat(70_000)}), "larger than 64 KiB"),
        (json!({"url": url, "expected_text": "a".repeat(7_000_000)}), "larger than 64 KiB"),
    ] {
        service.post("/v1/fetch", body).assert_error(400, "invalid_request", cause);
    }
    let raw = |body: Vec<u8>| {
        service
            .send(service.request(Method::POST, "/v1/fetch").bearer_auth(&service.token).body(body))
    };
    raw(b"{url:".into()).assert_error(400, "invalid_request", "not JSON");
    raw(b"[".repeat(60_000)).assert_error(400, "invalid_request", "the body");
    raw(b"{\"url\": \"http://site.test/\xe4\"}".into()).assert_error(
        400,
        "invalid_request",
        "UTF-8",
    );
    service.get("/v1/fetch").assert_error(405, "method_not_allowed", "GET");
    service.get("/v2/fetch").assert_error(404, "not_found", "openapi");
    service.tool("fetch", json!({"url": url})).assert_error(404, "not_found", "openapi");
    service.tool("fetch_page", json!({})).assert_error(400, "invalid_request", "url is missing");
    assert!(lab.requests().is_empty());

    assert_eq!(raw(format!("\u{feff}{}\r\n", json!({"url": url})).into())["ok"], true);
}

#[test]
fn browse_fetch_gives_the_page_and_its_matches() {
    let lab = Lab::start();
    let url = lab.serve("/list", lab::page("Fruit: <b>apple</b> and <b>pear</b>."));
    let abg = lab.abg();
    let service = abg.serve();
    let answer = service.tool("browse_fetch", json!({"url": url, "selector": "b"}));
    assert_eq!(answer["selected_content"], json!(["apple", "pear"]));
    assert!(answer["text"].as_str().unwrap().contains("Fruit: apple and pear."));
    assert_eq!(answer["content"], answer["text"]);
    assert_eq!(
        json!([answer["url"], answer["title"], answer["status"]]),
        json!([url, "A lab page", 200])
    );

    let missing =
        service.tool("browse_fetch", json!({"url": url, "selector": "i", "mode": "http"}));
    assert_eq!(
        json!([missing.status, missing["ok"], missing["reason"]]),
        json!([200, false, "selector_unmatched"])
    );
}

#[test]
fn browse_fetch_follows_the_browser_settings() {
    let lab = Lab::start();
    let abg = lab.abg().config("[browser]\nenabled = false\ndefault_mode = 'dynamic'\ntimeout = 1");
    let service = abg.serve();
    let url = lab.url("/hostile/silent");
    service.tool("browse_fetch", json!({"url": url})).assert_error(
        400,
        "invalid_request",
        "`enabled`",
    );
    let late = service.tool("browse_fetch", json!({"url": url, "mode": "http"}));
    assert!(late["message"].as_str().unwrap().contains("1000 ms"), "{}", late.text);
}

#[test]
fn a_full_queue_answers_503_and_recovers() {
    let lab = Lab::start();
    let page = HeldPage::new(&lab);
    let abg = lab.abg().env("ABG_REQUEST_LIMIT", "1");
    let service = abg.serve();
    let request = || json!({"url": page.url});
    thread::scope(|threads| {
        let first = threads.spawn(|| service.fetch(request()));
        page.wait_for_requests(1);
        for refused in [service.post("/v1/fetch", request()), service.tool("fetch_page", request())]
        {
            refused.assert_error(503, "overloaded", "ABG_REQUEST_LIMIT");
            assert!(refused.headers.contains_key("retry-after"));
        }
        assert_eq!(service.get("/health").status, 200);
        page.release();
        first.join().unwrap().assert_delivered("http", HELD_TEXT);
    });
    service.fetch(request()).assert_delivered("http", HELD_TEXT);
}

#[test]
fn the_log_has_each_request_id_and_no_secret() {
    let lab = Lab::start();
    let abg = lab.abg().env("ABG_LOG", "trace");
    let mut service = abg.serve();
    let request = json!({"url": lab.url("/hello.html?key=in-query"), "selector": "p, .in-css"});
    let answer = service.post("/v1/fetch?key=in-api-query", request);
    service.get("/in-path");
    service.send(service.request(Method::GET, "/metrics").bearer_auth("in-wrong-token"));
    service.stop();

    let (log, id) = (service.log(), answer.headers["x-request-id"].to_str().unwrap());
    for event in ["fetched", "answered"] {
        assert!(log.lines().any(|line| line.contains(id) && line.contains(event)), "{log}");
    }
    let secrets = ["in-query", "in-css", "in-api-query", "in-path", "in-wrong-token"];
    for secret in secrets.into_iter().chain([&*service.token, &service.admin_token]) {
        assert!(!log.contains(secret), "{secret} is in {log}");
    }
}

#[test]
fn metrics_and_status_count_what_happened() {
    let lab = Lab::start();
    let abg = lab.abg();
    let service = abg.serve();
    for url in [lab.url("/hello.html"), lab.url("/status/404"), lab.denied_url("/")] {
        service.fetch(json!({"url": url}));
    }
    let metrics = service.get("/metrics").text;
    for line in [
        r#"abg_fetches_total{error_type="none"} 1"#,
        r#"abg_attempts_total{provider="http",error_type="content_mismatch",warm="false"} 1"#,
        r#"abg_attempt_seconds_count{provider="http"} 3"#,
        r#"abg_http_responses_total{route="/v1/fetch",status="200"} 3"#,
        r#"abg_gate_refusals_total{reason="address_denied"} 1"#,
        r#"abg_pool_ready{provider="http"} 0"#,
        "abg_healthy 1",
        "abg_requests 0",
    ] {
        assert!(metrics.lines().any(|found| found == line), "{line} is not in {metrics}");
    }
    let status = service.status();
    let http = &status["attempts"]["http"];
    assert_eq!([&http["total"], &http["succeeded"]], [3, 1]);
    assert!(http["p50_ms"].as_u64().unwrap() <= http["p95_ms"].as_u64().unwrap());
    assert_eq!(status["gate_refusals"]["address_denied"], 1);
    assert_eq!(status["runtime"], "process");
}

#[test]
fn openapi_describes_the_routes_and_every_key_of_a_result() {
    let lab = Lab::start();
    let abg = lab.abg();
    let service = abg.serve();
    let document = service.get("/openapi.json");
    for reference in document.text.split(r##""$ref":"#"##).skip(1) {
        let pointer = reference.split('"').next().unwrap();
        assert!(document.pointer(pointer).is_some(), "{pointer} leads nowhere");
    }
    let paths = &document["paths"];
    assert_eq!(paths["/health"]["get"]["security"], json!([]));
    assert_eq!(paths["/api/status"]["get"]["security"], json!([{"admin": []}]));
    let tool = &paths["/v1/tools/browse_fetch"]["post"]["requestBody"]["content"];
    assert_eq!(tool["application/json"]["schema"]["required"], json!(["url"]));

    let result = service.fetch(json!({"url": lab.url("/status/404"), "max_chars": 10}));
    let described = keys(&document["components"]["schemas"]["FetchResponse"]["properties"]);
    for key in keys(&result) {
        assert!(described.contains(&key), "{key} is not described");
    }
}

#[test]
fn without_an_engine_it_says_so_and_does_not_fall_back() {
    let lab = Lab::start();
    let abg = lab.abg().on(Runtime::Docker).without_env("ABG_RUNTIME");
    let nowhere = format!("unix://{}/no-engine.sock", abg.home().display());
    let abg = abg.env("DOCKER_HOST", nowhere);
    let service = abg.serve();
    let health = service.send(service.request(Method::GET, "/health"));
    health.assert_error(503, "engine_unavailable", "engine");
    let result = service.fetch(json!({"url": lab.url("/hello.html")}));
    result.assert_failed("environment_error", "engine_unavailable");
}

#[test]
fn a_port_in_use_is_named() {
    let lab = Lab::start();
    let run = lab.abg().run(&["serve", "--port", &lab.ports.http.to_string()]);
    assert_eq!(run.code, Some(2));
    assert!(run.stderr.contains("ABG_PORT") && run.stderr.contains("in use"), "{run:?}");
}
