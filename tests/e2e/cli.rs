//! The command line's promises: the result line, the exit codes and the error line.

use abg_tests::{Lab, Run, lab};
use serde_json::{Value, json};

fn keys(object: &Value) -> String {
    object.as_object().unwrap().keys().map(String::as_str).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_invalid(run: &Run, named: &str) {
    assert_eq!(
        (run.code, run.stdout.as_str(), run.stderr.lines().count()),
        (Some(2), "", 1),
        "{run:?}"
    );
    let error: Value = serde_json::from_str(&run.stderr).unwrap();
    assert_eq!(error["error"], "invalid_request");
    assert!(error["detail"].as_str().unwrap().contains(named), "{named:?} is not in {error}");
}

#[test]
fn a_result_has_the_documented_keys() {
    let lab = Lab::start();
    let url = lab.serve("/page", lab::page("Words."));
    let result = lab.abg().fetch(&url, &[]);
    assert_eq!(
        keys(&result),
        "ok url final_url provider age_hours error_type step elapsed_ms format content attempts \
         status title content_type omitted_chars partial"
    );
    assert_eq!(
        keys(&result["attempts"][0]),
        "provider egress_profile success error_type challenge status elapsed_ms age_hours next_step \
         runtime warm session_reused evidence"
    );
    let facts =
        ["url", "final_url", "error_type", "step", "status", "title", "content_type", "age_hours"];
    assert_eq!(
        json!(facts.map(|key| &result[key])),
        json!([url, url, "none", "stop", 200, "A lab page", "text/html", null])
    );
}

#[test]
fn a_failure_has_empty_content_in_the_shape_of_its_format() {
    let lab = Lab::start();
    for (format, empty) in [("markdown", json!("")), ("links", json!([])), ("meta", json!({}))] {
        let result = lab.abg().fetch(&lab.url("/status/404"), &["--format", format]);
        result.assert_failed("content_mismatch", "not_found");
        assert_eq!((&result["content"], &result["provider"]), (&empty, &Value::Null));
    }
}

#[test]
fn raw_prints_the_content_alone_and_a_url_needs_no_command() {
    let lab = Lab::start();
    let (abg, url) = (lab.abg(), lab.serve("/page", lab::page("Words.")));
    for arguments in
        [[url.as_str(), "--raw", "--format", "markdown"], ["--format", "markdown", "--raw", &url]]
    {
        let run = abg.run(&arguments);
        assert!(run.stdout.starts_with("# A lab page\n\nWords.\n"), "{run:?}");
        assert_eq!((run.code, run.stderr.as_str()), (Some(0), ""));
    }
    let run = abg.run(&[&lab.url("/status/404"), "--raw"]);
    assert_eq!((run.code, run.stdout.as_str()), (Some(1), ""));
    assert!(run.stderr.contains("no such page"), "{run:?}");
}

#[test]
fn a_bad_request_is_one_line_that_names_the_cause() {
    let lab = Lab::start();
    let (abg, url) = (lab.abg(), lab.url("/hello.html"));
    let cases: [(&[&str], &str); 10] = [
        (&[], "subcommand"),
        (&["fetch"], "<URL>"),
        (&["fetc", &url], "'fetch'"),
        (&["mailto:ada@site.test"], "absolute"),
        (&[&url, "--fromat", "text"], "--format"),
        (&[&url, "--format", "pdf"], "markdown"),
        (&[&url, "--budget-ms", "0"], "180000"),
        (&[&url, "--selector", "p >"], "selector"),
        (&[&url, "--mode", "dynamic", "--no-browser"], "--no-browser"),
        (&[&url, "--ca-file", "/dev/null"], "ABG_CA_FILE"),
    ];
    for (arguments, named) in cases {
        assert_invalid(&abg.run(arguments), named);
    }
    assert_invalid(&lab.abg().config("alow_private = []").run(&[&url]), "alow_private");
    assert_invalid(
        &lab.abg().config("[browser]\nenabled = false").run(&[&url, "--mode", "stealth"]),
        "[browser]",
    );
    assert_eq!(lab.requests().len(), 0);
}

#[test]
fn help_and_completions_know_the_flags() {
    let abg = Lab::start().abg();
    for arguments in [&["fetch", "--help"][..], &["completions", "bash"], &["completions", "zsh"]] {
        let run = abg.run(arguments);
        assert_eq!(run.code, Some(0));
        assert!(
            run.stdout.contains("--expected-text") && run.stdout.contains("--allow-private"),
            "{run:?}"
        );
    }
}
