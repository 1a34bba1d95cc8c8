//! How hosts are treated: robots.txt, rates, pauses, and who waits for whom.
//!
//! Times are only ever checked from below, which a loaded machine cannot upset.

use std::io::{Read, Write};
use std::time::{Duration, Instant};

use abg_tests::lab::{Seen, challenge, dynamic};
use axum::Extension;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use serde_json::json;

use super::*;

const CTRL_C: &[u8] = b"\x03";
const POLITELY: [&str; 4] = ["--per-host-rps", "0", "--isolation", "site"];

fn requests(lab: &Lab, host: &str, path: &str) -> usize {
    lab.requests_to(path).iter().filter(|seen| seen.host == host).count()
}

#[test]
fn robots_txt_is_read_once_and_obeyed_unless_ignored() {
    let (lab, abg) = lab_and_abg();
    lab.serve("/robots.txt", "User-agent: *\nDisallow: /\n\nUser-agent: abg\nDisallow: /page?1\n");
    write_rows(&abg, &[pages(&lab, "a.test", 3), pages(&lab, "a.test", 2)].concat());
    let lines = batch(&abg, &[&POLITELY]);
    assert_eq!(outcomes(&lines), ["ok", "robots_denied", "ok", "ok", "robots_denied"]);
    assert_eq!([&lines[1]["error_type"], &lines[1]["step"]], ["not_measured", "give_up"]);
    assert_eq!((lab.requests_to("/robots.txt").len(), lab.requests_to("/page").len()), (1, 2));

    let lines = batch(&abg, &[&QUICKLY, &["--retry-failed", "robots_denied"]]);
    assert_eq!((outcomes(&lines), lab.requests_to("/page").len()), (vec!["ok"; 5], 3));
}

#[test]
fn a_redirect_delivers_only_what_robots_txt_allows_where_it_leads() {
    let (lab, abg) = lab_and_abg();
    lab.serve("/robots.txt", async |Extension(seen): Extension<Seen>| match &*seen.host {
        "a.test" => "User-agent: *\nDisallow: /own$\nDisallow: /scripted".into_response(),
        "b.test" => "User-agent: *\nDisallow: /page?secret".into_response(),
        _ => StatusCode::SERVICE_UNAVAILABLE.into_response(),
    });
    let html = axum::response::Html;
    lab.serve("/refresh", html("<meta http-equiv=refresh content='0; url=/own'>"));
    lab.serve("/script", html("<script>location.replace('/scripted')</script>"));
    lab.serve("/scripted", lab::page(TEXT));
    lab.serve("/own", lab::page(TEXT));
    let row = |path: &str| json!({"url": lab.url_on("a.test", path)});
    let to = |host, path| row(&lab::redirect_path(&lab.url_on(host, path), &[]));
    let denied = "robots_denied";
    let (rows, expected): (Vec<_>, Vec<_>) = [
        (to("a.test", "/own#part"), denied),
        (row("/refresh"), denied),
        (to("b.test", "/page?secret"), denied),
        (json!({"url": lab.url_on("a.test", "/script"), "mode": "dynamic"}), denied),
        (to("a.test", "/page?secret"), "ok"),
        (to("b.test", "/own"), "ok"),
        (to("broken.test", "/page"), "robots_unreachable"),
    ]
    .into_iter()
    .unzip();
    write_rows(&abg, &rows);
    let lines = batch(&abg, &[&POLITELY, &["--per-host", "1", "--retries", "0"]]);
    assert_eq!(outcomes(&lines), expected);
    for line in &lines[..4] {
        assert_eq!([&line["error_type"], &line["step"]], ["not_measured", "give_up"]);
        assert_eq!((line.content(), line["title"].as_str()), ("", None));
    }
    assert_eq!(lines[2]["final_url"], lab.url_on("b.test", "/page?secret"));
    assert_eq!(requests(&lab, "a.test", "/own"), 0);
    assert_eq!(["a.test", "b.test"].map(|host| requests(&lab, host, "/robots.txt")), [1, 1]);

    assert_eq!(outcomes(&batch(&abg, &[&QUICKLY, &["--retry-failed"]])), ["ok"; 7]);
}

#[test]
fn retry_after_is_kept_for_the_robots_txt_of_where_rows_are_redirected() {
    let (lab, abg) = lab_and_abg();
    lab.serve("/robots.txt", async |Extension(seen): Extension<Seen>| match &*seen.host {
        "b.test" => (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "3600")]).into_response(),
        _ => StatusCode::NOT_FOUND.into_response(),
    });
    let to = |row| lab::redirect_path(&lab.url_on("b.test", &format!("/page?{row}")), &[]);
    let rows: Vec<_> = (0..4).map(|row| json!({"url": lab.url_on("a.test", &to(row))})).collect();
    write_rows(&abg, &rows);
    let lines = batch(&abg, &[&POLITELY, &["--per-host", "1"]]);
    assert!(lines.iter().all(|line| line["retry_after_s"].as_u64() > Some(3000)));
    assert_eq!(["/page", "/robots.txt"].map(|path| requests(&lab, "b.test", path)), [1, 1]);
}

/// Rows on `short.test` that redirect to these.
fn shortened(lab: &Lab, urls: &[String]) -> Vec<String> {
    urls.iter().map(|url| lab.url_on("short.test", &lab::redirect_path(url, &[]))).collect()
}

#[test]
fn a_site_that_http_steps_are_redirected_to_closes_only_itself() {
    let (lab, abg) = lab_and_abg();
    let refusing = vec![lab.url_on("away.test", "/status/429?retry-after=86400")];
    let targets = [refusing, pages(&lab, "away.test", 1), pages(&lab, "b.test", 1)].concat();
    write_rows(&abg, &shortened(&lab, &targets));
    let lines = batch(&abg, &[&QUICKLY, &["--per-host", "1"]]);
    assert_eq!(outcomes(&lines), ["rate_limited", "host_paused", "ok"]);
    assert_eq!([&lines[1]["step"], &lines[1]["final_url"]], ["retry_later", &*targets[1]]);
    assert!(lines[1]["retry_after_s"].as_u64().unwrap() > 86_000);

    fs::remove_file(abg.home().join(OUTPUT)).unwrap();
    let in_browser = batch(&abg, &[&QUICKLY, &["--per-host", "1", "--mode", "dynamic"]]);
    assert_eq!(outcomes(&in_browser), ["rate_limited", "host_paused", "host_paused"]);
    assert_eq!(requests(&lab, "away.test", "/page"), 0);
}

#[test]
fn rows_that_are_redirected_to_a_pausing_site_wait_for_it_without_losing_a_try() {
    let (lab, abg) = lab_and_abg();
    let limited = pausing(&lab, "/limited", Duration::from_secs(3), lab::page(TEXT));
    let targets: Vec<_> = (0..3).map(|number| format!("{limited}?{number}")).collect();
    write_rows(&abg, &shortened(&lab, &targets));
    let lines = batch(&abg, &[&QUICKLY, &["--per-host", "1"]]);
    assert_eq!(outcomes(&lines), ["ok"; 3]);
    assert_eq!(lines.iter().map(|line| &line["tries"]).collect::<Vec<_>>(), [2, 1, 1]);
}

#[test]
fn a_robots_txt_that_is_unreachable_forbids_and_one_that_is_unavailable_allows() {
    let (lab, abg) = lab_and_abg();
    lab.serve("/robots.txt", async |Extension(seen): Extension<Seen>| match &*seen.host {
        "silent.test" => std::future::pending().await,
        "broken.test" => StatusCode::SERVICE_UNAVAILABLE.into_response(),
        "walled.test" => {
            (StatusCode::SERVICE_UNAVAILABLE, [("cf-mitigated", "challenge")]).into_response()
        }
        "looping.test" => axum::response::Redirect::to("/robots.txt").into_response(),
        _ => StatusCode::FORBIDDEN.into_response(),
    });
    let hosts = ["silent.test", "broken.test", "walled.test", "looping.test", "private.test"];
    write_rows(
        &abg,
        &hosts.map(|host| json!({"url": lab.url_on(host, "/page"), "budget_ms": 60_000})),
    );
    let lines = batch(&abg, &[&POLITELY, &["--budget-ms", "4000", "--retries", "0"]]);
    assert_eq!(outcomes(&lines), ["robots_unreachable", "robots_unreachable", "ok", "ok", "ok"]);
    assert_eq!([&lines[1]["error_type"], &lines[1]["step"]], ["not_measured", "retry_later"]);
    assert_eq!(lab.requests_to("/page").len(), 3);
}

#[test]
fn a_host_gets_two_rows_a_second_or_what_its_crawl_delay_allows() {
    let (lab, abg) = lab_and_abg();
    lab.serve("/robots.txt", "User-agent: *\nCrawl-delay: 1.5\n");
    for (flags, rows, least_ms) in [(&["--ignore-robots"][..], 4, 1500), (&[], 1, 1500)] {
        write_rows(&abg, &pages(&lab, "a.test", rows));
        let started = Instant::now();
        assert_eq!(outcomes(&batch(&abg, &[flags])), vec!["ok"; rows]);
        assert!(started.elapsed() >= Duration::from_millis(least_ms));
        fs::remove_file(abg.home().join(OUTPUT)).unwrap();
    }
}

#[test]
fn a_slow_host_keeps_to_two_places_while_the_others_finish() {
    let (lab, abg) = lab_and_abg();
    let release = hold(&lab);
    let slow = (0..30).map(|number| lab.url_on("slow.test", &format!("/held?{number}")));
    write_rows(
        &abg,
        &[slow.collect(), pages(&lab, "a.test", 20), pages(&lab, "b.test", 20)].concat(),
    );
    let child = spawn(&abg, &[&QUICKLY, &["--concurrency", "3"]]);
    wait_for_lines(&abg, 40);
    assert!(lab.requests_to("/held").len() <= 2);
    release.send_replace(true);
    assert_eq!(outcomes(&finished(&finish(child), &abg.home().join(OUTPUT))), ["ok"; 70]);
}

#[test]
fn retry_after_is_kept_without_using_up_a_budget_or_holding_up_other_hosts() {
    let (lab, abg) = lab_and_abg();
    let limited = pausing(&lab, "/limited", Duration::from_secs(5), lab::page(TEXT));
    let limited = (0..3).map(|number| format!("{limited}?{number}"));
    write_rows(&abg, &[limited.collect(), pages(&lab, "a.test", 1)].concat());
    let lines =
        batch(&abg, &[&QUICKLY, &["--per-host", "1", "--concurrency", "1", "--budget-ms", "4500"]]);
    assert_eq!(outcomes(&lines), ["ok"; 4]);
    assert_eq!([&lines[0]["tries"], &lines[1]["tries"]], [2, 1]);
    assert_eq!(lab.requests()[1].host, "a.test");
}

#[test]
fn a_pause_of_a_day_closes_the_host_and_server_errors_are_retried() {
    let (lab, abg) = lab_and_abg();
    let flaky = count(&lab, "/flaky", |before| match before {
        0 => StatusCode::BAD_GATEWAY.into_response(),
        _ => lab::page(TEXT).into_response(),
    });
    let first =
        [flaky, lab.url("/status/500"), lab.url_on("away.test", "/status/429?retry-after=86400")];
    write_rows(&abg, &[first.to_vec(), pages(&lab, "away.test", 2)].concat());
    let lines = batch(&abg, &[&QUICKLY, &["--per-host", "1", "--retries", "1"]]);
    assert_eq!(
        outcomes(&lines),
        ["ok", "server_error", "rate_limited", "host_paused", "host_paused"]
    );
    assert_eq!(
        (lab.requests_to("/status/500").len(), requests(&lab, "away.test", "/page")),
        (2, 0)
    );
    assert_eq!([&lines[4]["error_type"], &lines[4]["step"]], ["not_measured", "retry_later"]);
    assert!(lines[4]["retry_after_s"].as_u64().unwrap() > 86_000);
}

#[test]
fn browser_rows_hold_up_no_http_row_even_on_their_own_host() {
    let (lab, abg) = lab_and_abg();
    let release = hold(&lab);
    let browser_rows = (0..3).map(|number| {
        json!({"url": lab.url(&format!("/held?{number}")), "mode": "dynamic", "budget_ms": 90_000}).to_string()
    });
    let app = vec![lab.url_on("app.test", dynamic::APP.path)];
    write_rows(&abg, &[browser_rows.collect(), app, pages(&lab, lab::HOST, 5)].concat());
    let child = spawn(&abg, &[&QUICKLY, &["--concurrency", "1", "--browser-limit", "1"]]);
    wait_for_lines(&abg, 5);
    release.send_replace(true);
    let lines = finished(&finish(child), &abg.home().join(OUTPUT));
    lines[..3].iter().for_each(|line| line.assert_delivered("browser", TEXT));
    lines[3].assert_delivered("browser", dynamic::TEXT);
    lines[4..].iter().for_each(|line| line.assert_delivered("http", TEXT));
}

#[test]
fn one_browser_pass_serves_a_challenged_host() {
    let (lab, abg) = lab_and_abg();
    let rows: Vec<_> =
        (0..12).map(|number| lab.https_url(&format!("/challenge/cookie/{number}"))).collect();
    write_rows(&abg, &rows);
    let lines = batch(&abg, &[&["--per-host-rps", "0", "--per-host", "4", "--budget-ms", "90000"]]);
    let (by_browser, others): (Vec<_>, Vec<_>) =
        lines.iter().partition(|line| line["provider"] != "http");
    assert_eq!(by_browser.len(), 1);
    assert!(by_browser[0].content().contains(challenge::CONTENT), "{}", by_browser[0]);
    for line in others {
        line.assert_delivered("http", challenge::CONTENT);
        assert_eq!(line["attempts"][0]["session_reused"], true);
    }
}

#[test]
fn a_terminal_is_told_what_limits_the_run() {
    let (lab, abg) = lab_and_abg();
    write_rows(&abg, &pages(&lab, "a.test", 100));
    let command = format!("stty cols 100 rows 24; exec \"$ABG\" batch {INPUT} --output {OUTPUT}");
    let mut script = abg.program("script");
    script.args(["--quiet", "--return", "--command", &command, "/dev/null"]);
    script.env("ABG", abg_tests::binary("abg")).env("TERM", "xterm");
    let mut child = script.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut shown = String::new();
    while !shown.contains("left, held by --per-host-rps") {
        let mut bytes = [0; 4096];
        let length = child.stdout.as_mut().unwrap().read(&mut bytes).unwrap();
        assert_ne!(length, 0, "{shown}");
        shown += &String::from_utf8_lossy(&bytes[..length]);
    }
    assert!(shown.contains("/100, ") && shown.contains(" rows/s, "), "{shown}");

    let mut keyboard = child.stdin.take().unwrap();
    keyboard.write_all(CTRL_C).unwrap();
    assert_eq!(finish(child).code, Some(4));
    assert!(!fs::read_to_string(abg.home().join(OUTPUT)).unwrap().contains("\"ok\":false"));
}
