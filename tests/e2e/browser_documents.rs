//! Responses that are not a page to render, and pages that misbehave, in a browser.

use std::io::Write;

use abg_tests::Lab;
use abg_tests::lab::dynamic::TEXT;
use abg_tests::lab::{page, redirect_path};
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse};
use flate2::{Compression, write::GzEncoder};

use crate::rendering::{BROWSERS, article};

const BROWSER: &[&str] = &["--mode", "dynamic"];

/// A PDF of one line.
fn pdf() -> Vec<u8> {
    let objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 300 99]/Contents 4 0 R\
         /Resources<</Font<</F 5 0 R>>>>>>",
        "<</Length 42>>stream\nBT /F 12 Tf 9 50 Td (The tide table) Tj ET\nendstream",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ];
    let (mut file, mut table) = ("%PDF-1.4\n".to_owned(), String::new());
    for (number, object) in (1..).zip(objects) {
        table += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    let end = format!("trailer<</Size 6/Root 1 0 R>>\nstartxref\n{}\n%%EOF", file.len());
    format!("{file}xref\n0 6\n0000000000 65535 f \n{table}{end}").into()
}

#[test]
fn what_is_not_a_page_gives_the_same_result_as_over_http() {
    let lab = Lab::start();
    let typed = |path, media_type: &'static str, body: &[u8]| {
        lab.serve(path, ([(header::CONTENT_TYPE, media_type)], body.to_vec()))
    };
    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    gzip.write_all(br#"{"tide": "high"}"#).unwrap();
    let compressed =
        [(header::CONTENT_TYPE, "application/json"), (header::CONTENT_ENCODING, "gzip")];
    let attached = [(header::CONTENT_DISPOSITION, "attachment; filename=tides.pdf")];
    let password = [(header::WWW_AUTHENTICATE, "Basic realm=lab")];
    let untyped = async || {
        let mut response = page("No type was given.").into_response();
        response.headers_mut().clear();
        response
    };
    let for_both = [
        typed("/pdf", "application/pdf", &pdf()),
        lab.serve("/password", (StatusCode::UNAUTHORIZED, password, Html("Sign in"))),
        lab.serve("/bare-404", (StatusCode::NOT_FOUND, Html(""))),
    ];
    let for_one = [
        lab.serve("/json", (compressed, gzip.finish().unwrap())),
        lab.serve("/attachment", (attached, pdf())),
        lab.serve("/untyped", untyped),
        typed("/mislabelled", "text/html", &pdf()),
        typed("/text", "text/plain; charset=windows-1251", b"\xcf\xf0\xe8\xeb\xe8\xe2"),
        typed("/image", "image/png", b"\x89PNG\r\n\x1a\n\0\0"),
        lab.url("/status/204"),
        lab.url("/status/429?retry-after=7"),
        lab.url("/hostile/cut"),
        lab.url("/redirect/loop"),
        lab.url(&redirect_path("file:///etc/hostname", &[])),
    ];
    let gist = |url: &str, mode| {
        let result = lab.abg().fetch(url, &["--mode", mode]);
        let status = result["attempts"][0]["status"].as_u64().filter(|&it| it / 100 != 3);
        let status = status.filter(|_| result["error_type"] != "connection_error");
        (["content", "reason", "retry_after_s"].map(|key| result[key].clone()), status)
    };
    for url in for_both.iter().chain(&for_one) {
        assert_eq!(gist(url, "dynamic"), gist(url, "http"), "{url}");
    }
    for url in &for_both {
        assert_eq!(gist(url, "stealth"), gist(url, "http"), "{url}");
    }
    assert_eq!(gist(&for_both[0], "http").0[0].as_str().map(str::trim), Some("The tide table"));
}

#[test]
fn utf_8_that_nothing_declares_is_read_as_over_http() {
    const GREETING: &str = "Grüße aus Köln, 東京";
    let lab = Lab::start();
    let undeclared =
        |path, body: Vec<u8>| lab.serve(path, ([(header::CONTENT_TYPE, "text/html")], body));
    let early = undeclared("/early", format!("<p>{GREETING}").into());
    // Chromium makes its guess long before it comes to the greeting.
    let late = undeclared("/late", format!("<!--{}--><p>{GREETING}", "-x".repeat(500_000)).into());
    for (mode, provider) in BROWSERS {
        for url in [&early, &late] {
            lab.abg().fetch(url, &["--mode", mode]).assert_delivered(provider, GREETING);
        }
    }
    let legacy = undeclared("/legacy", b"<meta charset=latin1><p>Gr\xfc\xdfe \xc3\xa9".into());
    lab.abg().fetch(&legacy, BROWSER).assert_delivered("browser", "Grüße Ã©");
    assert_eq!(lab.requests_to("/legacy").len(), 1);
}

#[test]
fn detects_undeclared_encoding_in_frames_and_sessions() {
    const LEGACY_TEXT: &str = "Прилив пришёл утром, и гавань снова была полна лодок.";
    const UTF_8_TEXT: &str = "Grüße aus Köln, 東京";
    let lab = Lab::start();
    let serve_undeclared = |path, text: &[u8]| {
        let body = [format!("<!--{}--><p>", "-x".repeat(100_000)).as_bytes(), text].concat();
        lab.serve(path, ([(header::CONTENT_TYPE, "text/html")], body))
    };
    // Windows-1251 has the Russian alphabet in order from 0xC0, and ё at 0xB8.
    let encode = |character: char| match character {
        'ё' => 0xb8,
        'А'..='я' => (character as u32 - 'А' as u32 + 0xc0) as u8,
        _ => character as u8,
    };
    let legacy_url = serve_undeclared("/legacy", &Vec::from_iter(LEGACY_TEXT.chars().map(encode)));
    let utf_8_url = serve_undeclared("/utf-8", UTF_8_TEXT.as_bytes());
    let frames = format!(
        "<iframe src={legacy_url}></iframe><iframe src={}></iframe>",
        lab.url_on("third.test", "/utf-8")
    );
    let url = article(&lab, &frames);
    for (mode, provider) in BROWSERS {
        let result = lab.abg().fetch(&url, &["--mode", mode, "--scope", "full"]);
        result.assert_delivered(provider, LEGACY_TEXT);
        result.assert_delivered(provider, UTF_8_TEXT);
    }
    let mcp = abg_tests::Mcp::stdio(&lab.abg().patient());
    for (url, expected) in [(legacy_url, LEGACY_TEXT), (utf_8_url, UTF_8_TEXT)] {
        mcp.call("browse_url", serde_json::json!({"url": url}));
        let reply = mcp.call("browse_extract", serde_json::json!({})).structured().to_string();
        assert!(reply.contains(expected), "{reply}");
    }
}

#[test]
fn a_script_can_lead_to_a_file_but_not_out_of_the_web_or_in_circles() {
    let lab = Lab::start();
    let leading_to = |target| {
        let url = lab.serve("/page", Html(format!("<script>location = {target}</script>")));
        lab.abg().fetch(&url, BROWSER)
    };
    leading_to("'/dynamic/story.json'").assert_delivered("browser", TEXT);
    leading_to("'about:blank'").assert_failed("content_mismatch", "bad_redirect");
    leading_to("`?${Math.random()}`").assert_failed("content_mismatch", "redirect_loop");
}

#[track_caller]
fn assert_read_despite(script: &str) {
    let lab = Lab::start();
    let url = article(&lab, &format!("<script>{script}</script>"));
    let result = lab.abg().fetch(&url, &["--mode", "dynamic", "--budget-ms", "60000"]);
    result.assert_delivered("browser", "harbour society");
    assert!(!result.content().contains("Kept waiting"), "{result}");
    assert!(result["elapsed_ms"].as_u64() < Some(50_000), "the budget was used up: {result}");
}

#[test]
fn a_script_that_never_ends_is_stopped_and_the_page_read() {
    std::thread::scope(|threads| {
        threads.spawn(|| assert_read_despite("while (true);"));
        threads.spawn(|| assert_read_despite("onload = () => setTimeout(() => { while (true); })"));
        threads.spawn(|| assert_read_despite("setInterval(() => { while (true); }, 1)"));
    });
}

#[test]
fn a_script_that_never_arrives_costs_only_a_page_that_needs_it() {
    let fetch = |body: &str| {
        let lab = Lab::start();
        let url = lab.serve("/page", Html(format!("<script src=/hostile/silent></script>{body}")));
        let result = lab.abg().fetch(&url, &["--budget-ms", "60000"]);
        assert!(result["elapsed_ms"].as_u64() < Some(50_000), "the budget was used up: {result}");
        result
    };
    std::thread::scope(|threads| {
        threads.spawn(|| fetch("<div id=app></div>").assert_failed("timeout", "timed_out"));
        let tiny = fetch("<h1>Shop</h1><p>Closed for the season. We open again in May.</p>");
        tiny.assert_delivered("http", "Closed for the season.");
        assert_eq!(tiny.providers(), ["http", "browser"]);
    });
}

#[test]
fn a_page_that_stops_its_own_loading_is_read() {
    assert_read_despite("stop(); setTimeout(() => document.body.append('Kept waiting'), 45000)");
}

#[test]
fn a_page_that_never_arrives_or_always_hangs_times_out() {
    let lab = Lab::start();
    let hanging = "<script>setInterval(() => { while (true); }); while (true);</script>";
    for url in [lab.url("/hostile/drip"), lab.serve("/page", Html(hanging))] {
        let result = lab.abg().fetch(&url, &["--mode", "dynamic", "--budget-ms", "3000"]);
        assert_eq!(
            [&result["error_type"], &result["step"]],
            ["timeout", "retry_later"],
            "{result}"
        );
    }
}

#[test]
fn content_that_is_there_is_delivered_near_the_deadline() {
    let lab = Lab::start();
    // The second request renews the page's time, so that it is still busy when the budget ends.
    let url = article(
        &lab,
        "<p>Loading comments</p><script>
           fetch('/hostile/silent');
           setTimeout(() => fetch('/hostile/silent?again'), 5000);
         </script>",
    );
    let result = lab.abg().fetch(&url, &["--mode", "dynamic", "--budget-ms", "12000"]);
    result.assert_delivered("browser", "harbour society");
}

#[test]
fn bombs_stop_at_the_cap() {
    let lab = Lab::start();
    let abg = lab.abg().env("ABG_MAX_BODY_MIB", "2");
    for (mode, _) in BROWSERS {
        let result = abg.fetch(&lab.url("/hostile/bomb/gzip"), &["--mode", mode]);
        result.assert_failed("content_mismatch", "too_large");
    }
    for page in [
        "<script src=/hostile/bomb/gzip></script>",
        "<script>fetch('/hostile/bomb/br').then(answer => answer.text())</script>",
        "<iframe src=/hostile/bomb/gzip></iframe>",
    ] {
        println!("{page}");
        lab.serve("/page", Html(page));
        let result = abg.fetch(&lab.https_url("/page"), BROWSER);
        result.assert_failed("content_mismatch", "too_large");
    }
    let file = lab.serve("/file", vec![b'a'; 3 << 20]);
    abg.fetch(&file, BROWSER).assert_failed("content_mismatch", "too_large");
}
