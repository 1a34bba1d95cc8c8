//! Where the ladder ends for each kind of page.

use abg_tests::lab::{challenge, dynamic};
use abg_tests::{Lab, lab, on_each_runtime};
use serde_json::json;

#[test]
fn each_kind_of_page_ends_on_the_cheapest_rung_that_reads_it() {
    on_each_runtime(|lab, abg| {
        let fetch = |path| abg.fetch(&lab.https_url(path), &["--budget-ms", "90000"]);

        let plain = fetch("/article");
        plain.assert_delivered("http", lab::article::LAST_WORDS);
        assert_eq!(plain["attempts"][0]["runtime"], abg.runtime.name());

        let app = fetch(dynamic::APP.path);
        app.assert_delivered("browser", dynamic::APP.text);
        assert_eq!(app["attempts"][0]["error_type"], "content_missing");

        let picky = fetch("/challenge/stealth-only");
        picky.assert_delivered("stealth", challenge::CONTENT);
        assert_eq!(picky.providers(), ["http", "browser", "stealth"]);

        let captcha = fetch("/challenge/captcha");
        captcha.assert_failed("interactive_challenge", "captcha");
        assert_eq!(captcha["step"], "human");
    });
}

#[test]
fn a_plain_refusal_ends_at_http() {
    let lab = Lab::start();
    for (status, error_type, step) in [
        (404, "content_mismatch", "give_up"),
        (410, "content_mismatch", "give_up"),
        (401, "content_mismatch", "give_up"),
        (429, "http_429", "human"),
        (503, "http_5xx", "retry_later"),
    ] {
        let result = lab.abg().fetch(&lab.url(&format!("/status/{status}?retry-after=7")), &[]);
        let facts = ["status", "error_type", "step", "retry_after_s"].map(|key| &result[key]);
        assert_eq!(json!(facts), json!([status, error_type, step, 7]));
        assert_eq!(result.providers(), ["http"]);
    }
}

#[test]
fn a_403_is_tried_in_both_browsers_and_then_left_to_a_human() {
    let lab = Lab::start();
    let result = lab.abg().fetch(&lab.url("/status/403"), &["--budget-ms", "90000"]);
    result.assert_failed("http_403", "forbidden");
    assert_eq!(result.providers(), ["http", "browser", "stealth"]);
    assert_eq!(
        json!([0, 1, 2].map(|at| &result["attempts"][at]["next_step"])),
        json!(["browser", "browser", "human"])
    );
}

#[test]
fn text_that_no_browser_finds_is_given_up() {
    let lab = Lab::start();
    let url = lab.serve("/page", lab::page("Words."));
    let result = lab.abg().fetch(&url, &["--expected-text", "Other words", "--budget-ms", "90000"]);
    result.assert_failed("content_missing", "expected_text_missing");
    assert_eq!(
        (result.providers(), &result["step"]),
        (vec!["http", "browser", "stealth"], &json!("give_up"))
    );
}

#[test]
fn a_ladder_that_the_budget_cut_short_says_so() {
    on_each_runtime(|lab, abg| {
        let result = abg.fetch(&lab.url("/hostile/silent"), &["--budget-ms", "1000"]);
        result.assert_failed("timeout", "budget_exhausted");
        assert_eq!(result["step"], "retry_later");
        assert!(result["detail"].as_str().unwrap().contains("90000"), "{result}");
    });
}

#[test]
fn without_browsers_the_detail_names_what_ruled_them_out() {
    let lab = Lab::start();
    let url = lab.url("/status/403");
    let by_flag = lab.abg().fetch(&url, &["--no-browser"]);
    let by_setting = lab.abg().config("[browser]\nenabled = false").fetch(&url, &[]);
    for (result, named) in [(by_flag, "--no-browser"), (by_setting, "[browser]")] {
        assert_eq!((result.providers(), &result["step"]), (vec!["http"], &json!("human")));
        assert!(result["detail"].as_str().unwrap().contains(named), "{result}");
    }
}
