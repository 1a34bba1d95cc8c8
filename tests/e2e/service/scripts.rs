//! `scripts/abg-fetch` and `scripts/abg-mcp`.

use std::fs;
use std::os::unix::fs::symlink;

use abg_tests::{Abg, Lab, Run, binary, checkout, lab};
use axum::response::Redirect;
use serde_json::{Value, json};

fn abg_fetch(abg: &Abg, variables: &[(&str, &str)], arguments: &[&str]) -> Run {
    let mut command = abg.program(checkout().join("scripts/abg-fetch"));
    command.envs(variables.iter().copied()).args(arguments).output().unwrap().into()
}

#[track_caller]
fn assert_fails(run: Run, words: &str) {
    assert_eq!((run.code, run.stdout.as_str()), (Some(1), ""), "{run:?}");
    assert!(run.stderr.contains(words) && run.stderr.lines().count() == 1, "{run:?}");
}

#[test]
fn abg_fetch_prints_the_content_alone_and_exits_1_on_any_failure() {
    let lab = Lab::start();
    let url = lab.serve("/page", lab::page("Grüße, <a href=/next>weiter</a>"));
    let server = lab.abg();
    let service = server.serve();
    let abg =
        lab.abg().env("ABG_URL", service.url("/v1/fetch")).env("http_proxy", lab.denied_url(""));
    assert_fails(abg_fetch(&abg, &[], &[&url]), "client-token");

    fs::create_dir_all(abg.home().join(".config/abg")).unwrap();
    let wide = format!("\u{feff}{}\r\n", service.token);
    abg.write(
        ".config/abg/client-token",
        wide.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    let text = abg_fetch(&abg, &[("ABG_EXPECTED_TEXT", "Grüße")], &[&url]);
    let content = service.fetch(json!({"url": url})).content().to_owned();
    assert_eq!((text.code, text.stdout), (Some(0), content + "\n"));
    let links = abg_fetch(&abg, &[("ABG_URL", &service.url("/"))], &[&url, "links"]).stdout;
    let links: Value = serde_json::from_str(&links).unwrap();
    assert_eq!(links, json!([{"text": "weiter", "href": lab.url("/next")}]));

    lab.serve("/v1/fetch", Redirect::temporary("/elsewhere"));
    let redirecting = lab.url_on("127.0.0.1", "");
    for (variables, words) in [
        (&[("ABG_TOKEN", "wrong")][..], "unauthorized"),
        (&[("ABG_BUDGET_MS", "soon")], "ABG_BUDGET_MS"),
        (&[("ABG_MAX_AGE_HOURS", "-1")], "max_age_hours"),
        (&[("ABG_EXPECTED_TEXT", "absent"), ("ABG_ALLOW_BROWSER", "0")], "allow_browser is false"),
        (&[("ABG_URL", &redirecting)], "answered 307"),
    ] {
        assert_fails(abg_fetch(&abg, variables, &[&url]), words);
    }
    assert_fails(abg_fetch(&abg, &[], &[]), "usage");
    drop(service);
    assert_fails(abg_fetch(&abg, &[], &[&url]), "no answer");
    assert!(lab.requests_to("/elsewhere").is_empty() && lab.denied_connections() == 0);
}

#[test]
fn abg_mcp_runs_the_abg_beside_it_even_through_a_link() {
    let lab = Lab::start();
    let abg = lab.abg();
    // The real `scripts/abg` would build for release first.
    let scripts = abg.home().join("scripts");
    fs::create_dir(&scripts).unwrap();
    fs::copy(checkout().join("scripts/abg-mcp"), scripts.join("abg-mcp")).unwrap();
    symlink(binary("abg"), scripts.join("abg")).unwrap();
    symlink(scripts.join("abg-mcp"), abg.home().join("link")).unwrap();
    let run = Run::from(abg.program("bash").args(["link", "--help"]).output().unwrap());
    assert!(run.stdout.contains("Usage: abg mcp"), "{run:?}");
}
