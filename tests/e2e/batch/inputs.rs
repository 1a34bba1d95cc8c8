//! The kinds of input, and what a line holds.

use abg_tests::lab::{public, tls};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::*;
use crate::http::{corrupt_gzip_trailer, gzip};

#[test]
fn each_row_has_its_own_options_and_a_bad_one_stops_nothing() {
    let (lab, abg) = lab_and_abg();
    let url = lab.url("/page");
    write_rows(
        &abg,
        &[
            json!({"id": 7, "url": url}).to_string(),
            json!({"id": {"a": "b"}, "url": url, "format": "meta"}).to_string(),
            json!({"id": "twin", "url": url.replace("site", "SITE"), "format": "markdown"})
                .to_string(),
            json!({"id": "x", "url": url, "budget_ms": "soon", "format": "links"}).to_string(),
            "{\"url\": ".to_owned(),
            "file:///etc/hosts".to_owned(),
            lab.url("/status/404"),
            lab.denied_url("/page"),
            "http://nowhere.invalid/".to_owned(),
        ],
    );
    let abg = abg.env("ABG_ALLOW_HOSTS", "*.test,*.invalid");
    let run = abg.run(&arguments(&[&[
        "--format",
        "markdown",
        "--per-host-rps",
        "0",
        "--pages",
        "pages",
    ]]));
    let lines = finished(&run, &abg.home().join(OUTPUT));
    let invalid = "invalid_request";
    assert_eq!(
        outcomes(&lines),
        ["ok", "ok", "ok", invalid, invalid, invalid, "not_found", "address_denied", "dns_failed"]
    );

    let ids: Vec<_> = lines[..5].iter().map(|line| &line["id"]).collect();
    assert_eq!(json!(ids), json!([7, {"a": "b"}, "twin", "x", null]));
    lines[0].assert_delivered("http", "# A lab page");
    assert_eq!(lines[0]["content_sha256"], hex::encode(Sha256::digest(lines[0].content())));
    assert!(lines[0]["fetched_at"].as_str().unwrap().ends_with('Z'));
    assert_eq!(lines[1]["content"]["title"], "A lab page");
    assert_eq!((&lines[2]["duplicate_of"], lines[2].content()), (&json!(1), lines[0].content()));
    assert!(lines[2]["url"].as_str().unwrap().contains("SITE"));
    assert_eq!(lab.requests_to("/page").len(), 2);
    lines[3].assert_failed("not_measured", invalid);
    assert_eq!([&lines[3]["step"], &lines[3]["content"]], [&json!("give_up"), &json!([])]);
    assert!(lines[3]["detail"].as_str().unwrap().contains("budget_ms"), "{}", lines[3]);

    let folder = abg.home().join("pages");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 3);
    let page = fs::read_to_string(folder.join(lines[2]["file"].as_str().unwrap()));
    assert_eq!(page.unwrap(), lines[2].content());
    for part in [
        "3 delivered, 6 failed",
        "3  http",
        "3  not_measured (invalid_request)",
        "1  nowhere.invalid",
    ] {
        assert!(run.stderr.contains(part), "{}", run.stderr);
    }
}

#[test]
fn a_spreadsheet_s_csv_on_stdin_goes_to_stdout() {
    let (lab, abg) = lab_and_abg();
    let url = lab.url("/page?a,b");
    let table =
        abg.write("table", format!("\u{feff}Links\r\n\r\nID;URL\r\nA1;{url}\r\n;\r\nA2;\r\n"));
    let mut command = abg.command(&[&["batch", "-"][..], &QUICKLY].concat());
    let run = Run::from(command.stdin(fs::File::open(table).unwrap()).output().unwrap());
    let lines = by_row(&run.stdout);
    assert_eq!((outcomes(&lines), run.code), (vec!["ok", "invalid_request"], Some(1)));
    assert_eq!([&lines[0]["id"], &lines[0]["url"], &lines[1]["id"]], ["A1", &url, "A2"]);
}

#[test]
fn an_input_without_rows_gives_an_empty_output_and_replaces_none() {
    let (lab, abg) = lab_and_abg();
    for input in ["", "\r\n# none today\n", "id,url\n"] {
        abg.write(INPUT, input);
        let run = abg.run(&arguments(&[]));
        assert!(finished(&run, &abg.home().join(OUTPUT)).is_empty());
        assert!(run.stderr.contains("The input has no rows."), "{run:?}");
    }
    write_rows(&abg, &[lab.url("/page")]);
    assert_eq!(outcomes(&batch(&abg, &[&QUICKLY])), ["ok"]);
    abg.write(INPUT, "");
    assert_stopped(&abg.run(&arguments(&[&QUICKLY])), 2, "different input");
}

#[test]
fn a_command_that_cannot_work_is_refused() {
    let (lab, abg) = lab_and_abg();
    assert_stopped(&abg.run(&arguments(&[])), 2, "cannot read rows.txt");
    write_rows(&abg, &[lab.url("/page")]);
    for (flags, cause) in [
        (["--per-host", "0"], "per_host"),
        (["--per-host-rps", "NaN"], "per_host_rps"),
        (["--selector", "a >"], "selector"),
        (["--retry-failed", "slow"], "error_type"),
        (["--url-column", "link"], "no column called link"),
    ] {
        assert_stopped(&abg.run(&arguments(&[&flags])), 2, cause);
    }
    assert_stopped(&abg.run(&["batch", &lab.url("/page")]), 2, "not a sitemap");
    assert_eq!(lab.requests().len(), 1);
}

fn sitemap(root: &str, entry: &str, urls: &[String]) -> String {
    let entries: String =
        urls.iter().map(|url| format!("<{entry}><loc>{url}</loc></{entry}>")).collect();
    format!("<?xml version=\"1.0\"?><{root}>{entries}</{root}>")
}

#[test]
fn a_sitemap_index_is_followed_and_its_list_kept_for_a_rerun() {
    let (lab, abg) = lab_and_abg();
    let urls = pages(&lab, "a.test", 3);
    let index = lab.url("/sitemap.xml");
    let parts = [
        lab.serve("/plain.xml", sitemap("urlset", "url", &urls[..1])),
        lab.serve(
            "/packed.xml.gz",
            corrupt_gzip_trailer(gzip(sitemap("urlset", "url", &urls[1..]))),
        ),
        lab.url("/gone.xml"),
        index.clone(),
    ];
    lab.serve("/sitemap.xml", sitemap("sitemapindex", "sitemap", &parts));
    let output = abg.home().join(OUTPUT);
    let run =
        || finished(&abg.run(&[&["batch", &index, "-o", OUTPUT][..], &QUICKLY].concat()), &output);
    let lines = run();
    assert_eq!(outcomes(&lines), ["ok", "ok", "ok", "invalid_request"]);
    assert_eq!([&lines[2]["url"], &lines[3]["url"]], [&urls[2], &parts[2]]);

    lab.serve("/plain.xml", sitemap("urlset", "url", &pages(&lab, "b.test", 9)));
    fs::write(&output, format!("{}\n", lines[0].0)).unwrap();
    assert_eq!(outcomes(&run()), outcomes(&lines));
    assert_eq!(lab.requests_to("/sitemap.xml").len(), 1);
}

#[test]
fn a_pause_holds_while_sitemaps_are_listed_and_a_long_one_leaves_no_short_list() {
    let (lab, abg) = lab_and_abg();
    let list = sitemap("urlset", "url", &pages(&lab, "a.test", 1));
    let part = pausing(&lab, "/part.xml", Duration::from_secs(2), list);
    let run = |first: String| {
        let index = sitemap("sitemapindex", "sitemap", &[first, format!("{part}?2")]);
        let index = lab.serve("/sitemap.xml", index);
        abg.run(&[&["batch", &index, "-o", OUTPUT, "--retries", "0"][..], &QUICKLY].concat())
    };
    assert_stopped(&run(lab.url("/status/429?retry-after=86400")), 3, "try again in 86");
    assert!(lab.requests_to("/part.xml").is_empty());

    let lines = finished(&run(part.clone()), &abg.home().join(OUTPUT));
    assert_eq!(outcomes(&lines), ["invalid_request", "ok"]);
}

#[test]
fn a_public_sitemap_cannot_list_the_intranet() {
    public::in_own_network("batch::inputs::a_public_sitemap_cannot_list_the_intranet", || {
        let lab = Lab::start();
        // A head with its own length and end makes the list the whole body.
        let list = format!("{}\n", lab.url("/page"));
        let abg = public::answer(
            &lab,
            &format!("200 OK\r\nContent-Length: {}\r\n\r\n{list}", list.len()),
        );
        let run = abg.run(&["batch", &lab.url_on(public::HOST, "/sitemap.txt")]);
        let lines = by_row(&run.stdout);
        assert!(lines[0]["detail"].as_str().unwrap().contains("private address"), "{run:?}");
        assert!(lab.requests().is_empty());
    });
}

/// Runs a batch on `input`, and returns the lines that it prints.
fn run_batch(abg: &Abg, input: &str, flags: &[&str]) -> Vec<Fetched> {
    let run = abg.run(&[&["batch", input, "--per-host-rps", "0"], flags].concat());
    assert!(matches!(run.code, Some(0 | 1)), "{run:?}");
    by_row(&run.stdout)
}

#[test]
fn infers_the_scheme_of_rows_that_start_with_a_host() {
    let (lab, abg) = lab_and_abg();
    let urls = [lab.url_on("127.0.0.1", "/page"), lab.https_url("/page")];
    let [first, second] = urls.each_ref().map(|url| url.split_once("://").unwrap().1);
    write_rows(&abg, &[first, second, &urls[1], "TODO", "mailto:ada@site.test", "notes.txt"]);
    let lines = run_batch(&abg, INPUT, &[]);
    let invalid = "invalid_request";
    assert_eq!(outcomes(&lines), ["ok", "ok", "ok", invalid, invalid, invalid]);
    assert_eq!([&lines[0]["url"], &lines[0]["final_url"]], [first, &urls[0]]);
    assert_eq!(lines[2]["duplicate_of"], 2);
}

#[test]
fn resumes_an_output_written_before_schemes_and_encodings_were_inferred() {
    let (_lab, abg) = lab_and_abg();
    abg.write(INPUT, b"a.invalid/x\nhttp://a.invalid/M\xfcnchen\nb.invalid\n");
    // abg 0.1.0 hashed each row as typed, with U+FFFD for each byte that is not UTF-8.
    let rows = ["a.invalid/x", "http://a.invalid/M\u{fffd}nchen", "b.invalid"];
    let digest = Sha256::digest(rows.map(|url| json!({"url": url}).to_string()).concat());
    let mut line = batch(&abg, &[&QUICKLY]).remove(0).0;
    let stamp = hex::encode(&digest[..4]) + &line["batch"].as_str().unwrap()[8..];
    (line["batch"], line["id"]) = (json!(stamp), json!("retained"));
    abg.write(OUTPUT, format!("{line}\n"));

    let lines = batch(&abg, &[&QUICKLY]);
    assert_eq!([&lines[0]["id"], &lines[1]["url"]], ["retained", "http://a.invalid/München"]);
    assert_eq!(lines[2]["batch"], stamp);
}

#[test]
fn reads_a_feed_by_url_and_by_path() {
    let (lab, abg) = lab_and_abg();
    let urls = [lab.url("/page?a=1&b=2"), lab.url("/page")];
    let items: String = urls.iter().map(|url| format!("<item><link>{url}</link></item>")).collect();
    let channel_link = lab.url("/hello.html");
    let feed =
        format!("<rss version='2.0'><channel><link>{channel_link}</link>{items}</channel></rss>");
    abg.write("feed.rss", &feed);
    let feed_url = lab.serve("/feed.rss", feed);
    let index_url = lab
        .serve("/index.xml", sitemap("sitemapindex", "sitemap", std::slice::from_ref(&feed_url)));
    let typed_url = lab.url_on("127.0.0.1", "/feed.rss").replace("http://", "");
    for input in ["feed.rss", &feed_url, &index_url, &typed_url] {
        let lines = run_batch(&abg, input, &["--ignore-robots"]);
        assert_eq!(outcomes(&lines), ["ok", "ok"], "{input}");
        assert_eq!([&lines[0]["url"], &lines[1]["url"]], urls.each_ref());
    }
}

#[test]
fn reads_a_40_mb_sitemap_whatever_the_body_limit() {
    const ROW_COUNT: usize = 400;
    let (lab, abg) = lab_and_abg();
    lab.serve("/robots.txt", "User-agent: *\nDisallow: /page?\n");
    let mut urls: Vec<_> =
        (1..ROW_COUNT).map(|index| lab.url(&format!("/page?{index:010000}"))).collect();
    urls.push(lab.url("/page"));
    let padding = format!("</url><!--{}-->", " ".repeat(90_000));
    let xml = sitemap("urlset", "url", &urls).replace("</url>", &padding);
    assert!(xml.len() > 40_000_000);
    let (abg, url) = (abg.env("ABG_MAX_BODY_MIB", "1"), lab.serve("/sitemap.xml", xml));
    let lines = run_batch(&abg, &url, &["--budget-ms", "90000"]);
    assert_eq!(lines.len(), ROW_COUNT);
    lines[ROW_COUNT - 1].assert_delivered("http", TEXT);
}

#[test]
fn obeys_a_robots_txt_that_is_oversized_or_irregularly_encoded() {
    let (lab, abg) = lab_and_abg();
    let abg = abg.env("ABG_MAX_BODY_MIB", "1");
    write_rows(&abg, &pages(&lab, "a.test", 2));
    let comments = format!("#{}\n", "-".repeat(1022));
    let rules = "User-agent: abg/0.1\nDisallow: /page?1\n";
    let oversized = [&comments.repeat(499), rules, &comments.repeat(2000)].concat();
    for (coding, body) in [
        ("identity", oversized.clone().into_bytes()),
        ("gzip, gzip", gzip(gzip(oversized))),
        ("x-gzip", corrupt_gzip_trailer(gzip(rules))),
    ] {
        lab.serve("/robots.txt", ([(header::CONTENT_ENCODING, coding)], body));
        assert_eq!(outcomes(&run_batch(&abg, INPUT, &[])), ["ok", "robots_denied"], "{coding}");
    }
}

#[test]
fn obeys_the_robots_txt_of_a_host_without_its_intermediate_certificate() {
    let (lab, abg) = lab_and_abg();
    lab.serve(tls::INTERMEDIATE_PATH, tls::get_intermediate_der());
    lab.serve("/robots.txt", "User-agent: *\nDisallow: /page?1\n");
    let host = tls::get_incomplete_chain_host(lab.ports.http);
    write_rows(&abg, &["/page?0", "/page?1"].map(|path| lab.https_url_on(&host, path)));
    let lines = run_batch(&abg, INPUT, &["--budget-ms", "90000"]);
    assert_eq!(outcomes(&lines), ["ok", "robots_denied"]);
    assert_eq!(outcomes(&run_batch(&abg, INPUT, &["--no-browser"])), ["tls_failed"; 2]);
}

#[test]
fn reads_the_sitemap_of_a_host_without_its_intermediate_certificate() {
    let (lab, abg) = lab_and_abg();
    lab.serve(tls::INTERMEDIATE_PATH, tls::get_intermediate_der());
    lab.serve("/sitemap.xml", sitemap("urlset", "url", &pages(&lab, "a.test", 2)));
    let url = lab.https_url_on(&tls::get_incomplete_chain_host(lab.ports.http), "/sitemap.xml");
    assert_eq!(outcomes(&run_batch(&abg, &url, &["--budget-ms", "90000"])), ["ok"; 2]);
}
