//! `POST /v1/batch`, and saved logins in a batch.

use reqwest::Method;
use serde_json::json;

use super::*;

#[test]
fn each_request_gets_a_line_and_a_bad_list_is_refused() {
    let (lab, abg) = lab_and_abg();
    lab.serve("/robots.txt", "User-agent: *\nDisallow: /page?no\n");
    let (service, url) = (abg.serve(), lab.url("/page"));
    let requests = json!([{"id": "a", "url": url, "format": "meta"}, url, {"url": format!("{url}?no")}, 5, url]);
    let answer = service.post("/v1/batch", json!({"requests": requests, "per_host_rps": 0}));
    assert_eq!(
        (answer.status, answer.headers["content-type"].to_str().unwrap()),
        (200, "application/x-ndjson")
    );
    let lines = by_row(&answer.text);
    assert_eq!(outcomes(&lines), ["ok", "ok", "robots_denied", "invalid_request", "ok"]);
    assert_eq!([&lines[0]["id"], &lines[0]["content"]["title"]], ["a", "A lab page"]);
    assert_eq!(lab.requests_to("/page").len(), 2);

    assert_eq!(service.post("/v1/batch", json!({"requests": []})).text, "");
    for (body, cause) in [
        (json!({"requests": vec![&url; 1001]}), "1000"),
        (json!({"requests": [url], "per_hosts": 1}), "per_hosts"),
        (json!({"requests": [url], "per_host": 0}), "per_host"),
        (json!({}), "requests"),
    ] {
        let answer = service.post("/v1/batch", body);
        assert!(answer.status == 400 && answer.text.contains(cause), "{}", answer.text);
    }
}

#[test]
fn lines_are_streamed_and_a_client_that_leaves_ends_its_batch() {
    let (lab, abg) = lab_and_abg();
    let (service, _never_released) = (abg.serve(), hold(&lab));
    let body = json!({"requests": [lab.url("/held"), lab.url("/page")], "ignore_robots": true});
    let client = abg_tests::create_client_builder().build().unwrap();
    let request = client.post(service.url("/v1/batch")).bearer_auth(&service.token).json(&body);
    let first = lab.block_on(async { request.send().await.unwrap().chunk().await.unwrap() });
    assert!(first.unwrap().starts_with(b"{\"line\":2,"));
    wait_until(|| service.admin(Method::GET, "/api/status", None)["requests"] == 0);
}

fn save_login(abg: &Abg) {
    let login =
        json!({"name": "member", "payload": "sid=abc", "domain": format!("http://{}", lab::HOST)});
    assert_eq!(abg.serve().admin(Method::POST, "/api/browser/sessions", Some(login)).status, 201);
}

#[test]
fn a_row_is_signed_in_only_if_the_command_allows_and_then_shares_no_container() {
    let (lab, abg) = lab_and_abg();
    save_login(&abg);
    let row = |number: usize, profile: Option<&str>| json!({"url": lab.url(&format!("/cookies?{number}")), "profile": profile});
    write_rows(&abg, &[row(1, None), row(2, Some("member")), row(3, Some("member")), row(4, None)]);
    let lines = batch(&abg, &[&QUICKLY]);
    assert_eq!(outcomes(&lines), ["ok", "invalid_request", "invalid_request", "ok"]);
    lines[0].assert_delivered("http", "Cookies: []");

    fs::remove_file(abg.home().join(OUTPUT)).unwrap();
    let lines = batch(&abg, &[&QUICKLY, &["--allow-logins", "member", "--per-host", "1"]]);
    lines[1].assert_delivered("http", "Cookies: [sid=abc]");
    lines[3].assert_delivered("http", "Cookies: []");
    assert_eq!(lines[2]["authenticated_session"], "member");
    let used: Vec<_> =
        lab.requests_to("/cookies")[2..].iter().map(|seen| seen.connection).collect();
    assert!(used[0] == used[3] && used[0] < used[1] && used[1] < used[2], "{used:?}");
}

#[test]
fn rows_whose_login_was_missing_or_had_expired_are_not_done() {
    let (lab, abg) = lab_and_abg();
    let form = "<title>Sign in</title><h1>Sign in</h1><p>Enter your name and password to go on.</p>\
        <form method=post><input name=username><input type=password><button>Sign in</button></form>";
    write_rows(&abg, &[lab.serve("/members", axum::response::Html(form))]);
    let flags: &[&[&str]] =
        &[&QUICKLY, &["--profile", "member", "--no-browser", "--pages", "pages"]];
    assert_eq!(outcomes(&batch(&abg, flags)), ["login_unknown"]);

    save_login(&abg);
    let run = abg.run(&arguments(flags));
    assert!(run.stderr.contains("Rows that got a sign-in page: 1."), "{run:?}");
    assert!(run.code == Some(1) && run.stderr.contains("0 delivered, 1 failed"), "{run:?}");
    assert_eq!(fs::read_dir(abg.home().join("pages")).unwrap().count(), 0);

    lab.serve("/members", lab::page(TEXT));
    batch(&abg, flags)[0].assert_delivered("http", TEXT);
}
