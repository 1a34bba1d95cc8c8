//! What a service remembers from one request to the next.

use abg_tests::lab::challenge;
use abg_tests::{Lab, lab};
use serde_json::json;

#[test]
fn the_cache_answers_only_the_same_request_and_only_when_asked() {
    let lab = Lab::start();
    let url = lab.serve("/news", lab::page("The <b>first</b> edition."));
    let abg = lab.abg();
    let service = abg.serve();
    service.fetch(json!({"url": url})).assert_delivered("http", "first edition");
    lab.serve("/news", lab::page("The <b>second</b> edition."));

    let copy = service.fetch(json!({"url": url, "max_age_hours": 1}));
    copy.assert_delivered("cache", "first edition");
    assert!(copy["age_hours"].is_number());
    let narrowed = service.fetch(json!({"url": url, "max_age_hours": 1, "selector": "b"}));
    narrowed.assert_delivered("http", "second");
    service.fetch(json!({"url": url})).assert_delivered("http", "second edition");
}

#[test]
fn skips_http_only_for_host_that_blocked_it() {
    let lab = Lab::start();
    let abg = lab.abg();
    let service = abg.serve();
    let request = json!({"url": lab.url("/challenge/cookie"), "budget_ms": 90_000});
    assert_eq!(service.fetch(request.clone()).providers(), ["http", "browser"]);
    let again = service.fetch(request);
    again.assert_delivered("browser", challenge::CONTENT);
    assert_eq!(again.providers(), ["browser"]);

    let elsewhere = service.fetch(json!({"url": lab.url_on("other.test", "/hello.html")}));
    assert_eq!(elsewhere.providers(), ["http"]);
}

#[test]
fn a_clearance_is_kept_in_memory_for_its_host_alone() {
    let lab = Lab::start();
    let abg = lab.abg().env("ABG_SESSION_DIR", "sessions");
    let service = abg.serve();
    let first = json!({"url": lab.https_url("/challenge/bound"), "budget_ms": 90_000});
    service.fetch(first).assert_delivered("browser", challenge::CONTENT);

    let again = service.fetch(json!({"url": lab.https_url("/challenge/bound/other")}));
    again.assert_delivered("http", challenge::CONTENT);
    assert_eq!(again.providers(), ["http"]);
    assert_eq!(again["attempts"][0]["session_reused"], true);

    let url = lab.https_url_on("other.test", "/challenge/bound");
    assert!(!service.fetch(json!({"url": url, "allow_browser": false})).ok());
    assert!(!abg.home().join("sessions").exists());
}
