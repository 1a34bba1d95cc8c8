//! The `rss` and `wayback` steps, which run only for a public host that refuses `http`.

use abg_tests::lab::copies::{
    AGE_HOURS, ARCHIVE, ARCHIVE_API, COPIED, FEEDS, MISLISTED, RATE_LIMITED, UNCOPIED, UNLISTED,
};
use abg_tests::lab::public::{self, in_own_network};
use abg_tests::{Abg, Fetched, Lab};
use axum::http::StatusCode;

/// Runs `test` with a lab whose public host refuses everyone.
fn with_refusing_host(name: &str, test: impl FnOnce(&Lab, Abg)) {
    in_own_network(&format!("copies::{name}"), || {
        let lab = Lab::start();
        let abg = public::answer(&lab, "403 Forbidden");
        test(&lab, abg.env("ABG_WAYBACK_API", lab.url_on(ARCHIVE, ARCHIVE_API)));
    });
}

fn with_feed(lab: &Lab, abg: Abg, feed: &str) -> Abg {
    abg.config(&format!("[feeds]\n'{}' = '{}'", public::HOST, lab.url(feed)))
}

fn fetch(abg: &Abg, url: &str, max_age_hours: &str) -> Fetched {
    abg.fetch(url, &["--max-age-hours", max_age_hours, "--no-browser", "--format", "markdown"])
}

#[track_caller]
fn assert_gives_the_copy(lab: &Lab, abg: &Abg, provider: &str) -> Fetched {
    let [url, link] = [COPIED, "/news/times"].map(|path| lab.url_on(public::HOST, path));
    let result = fetch(abg, &url, "24");
    result.assert_delivered(provider, &format!("[the timetable]({link})"));
    assert_eq!(result["final_url"], url);
    assert_eq!(result["age_hours"].as_f64().unwrap().round(), AGE_HOURS as f64);
    result
}

#[track_caller]
fn assert_no_copy(result: &Fetched, provider: &str, evidence: &str) {
    result.assert_failed("http_403", "forbidden");
    assert_eq!(result.providers(), ["http", provider], "{result}");
    assert!(result["attempts"][1]["evidence"].as_str().unwrap().contains(evidence), "{result}");
}

#[test]
fn a_feed_of_any_kind_gives_the_entry() {
    with_refusing_host("a_feed_of_any_kind_gives_the_entry", |lab, mut abg| {
        for feed in FEEDS {
            abg = with_feed(lab, abg, feed);
            assert_eq!(assert_gives_the_copy(lab, &abg, "rss")["title"], "Ferry & bus");
        }
    });
}

#[test]
fn an_old_or_missing_entry_is_no_copy() {
    with_refusing_host("an_old_or_missing_entry_is_no_copy", |lab, mut abg| {
        for (feed, path, max_age_hours, evidence) in [
            (FEEDS[0], COPIED, "1", "5.0 hours old"),
            (FEEDS[0], UNCOPIED, "24", "no entry"),
            ("/hello.html", COPIED, "24", "unreadable"),
            ("/status/500", COPIED, "24", "status is 500"),
        ] {
            abg = with_feed(lab, abg, feed);
            let result = fetch(&abg, &lab.url_on(public::HOST, path), max_age_hours);
            assert_no_copy(&result, "rss", evidence);
        }
    });
}

#[test]
fn the_archive_gives_a_snapshot_that_is_young_enough() {
    with_refusing_host("the_archive_gives_a_snapshot_that_is_young_enough", |lab, abg| {
        let abg = abg.env("ABG_WAYBACK", "1");
        assert_gives_the_copy(lab, &abg, "wayback");
        for (path, max_age_hours, evidence) in [
            (COPIED, "1", "5.0 hours old"),
            (MISLISTED, "24", "hours old"),
            (UNCOPIED, "24", "has none"),
        ] {
            let result = fetch(&abg, &lab.url_on(public::HOST, path), max_age_hours);
            assert_no_copy(&result, "wayback", evidence);
        }
    });
}

#[test]
fn the_archive_is_told_no_url_unasked_and_no_private_one() {
    with_refusing_host("the_archive_is_told_no_url_unasked_and_no_private_one", |lab, abg| {
        let url = lab.url_on(public::HOST, COPIED);
        assert_eq!(fetch(&abg, &url, "24").providers(), ["http"]);
        let abg = abg.env("ABG_WAYBACK", "1");
        assert_eq!(fetch(&abg, &url, "0").providers(), ["http"]);
        assert_eq!(fetch(&abg, &lab.url("/status/403"), "24").providers(), ["http"]);
        assert!(lab.requests_to(ARCHIVE_API).is_empty());
    });
}

#[test]
fn requests_the_snapshot_that_the_availability_api_omits() {
    with_refusing_host("requests_the_snapshot_that_the_availability_api_omits", |lab, abg| {
        let (abg, url) = (abg.env("ABG_WAYBACK", "1"), lab.url_on(public::HOST, UNLISTED));
        let result = fetch(&abg, &url, "24");
        result.assert_delivered("wayback", "the timetable");
        assert_eq!(result["age_hours"].as_f64().unwrap().round(), AGE_HOURS as f64);
        assert_no_copy(&fetch(&abg, &url, "1"), "wayback", "5.0 hours old");
    });
}

#[test]
fn reports_the_rate_limit_of_the_archive() {
    with_refusing_host("reports_the_rate_limit_of_the_archive", |lab, abg| {
        let abg = abg.env("ABG_WAYBACK", "1");
        let assert_rate_limited = |path, evidence| {
            let result = fetch(&abg, &lab.url_on(public::HOST, path), "24");
            assert_no_copy(&result, "wayback", evidence);
            assert_eq!(result["attempts"][1]["error_type"], "http_429");
        };
        assert_rate_limited(RATE_LIMITED, "the archive returned status 429");
        lab.serve(ARCHIVE_API, (StatusCode::TOO_MANY_REQUESTS, "{}"));
        assert_rate_limited(UNCOPIED, "API returned status 429");
        assert_gives_the_copy(lab, &abg, "wayback");
    });
}
