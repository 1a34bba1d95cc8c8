//! The `http` step against servers that redirect, compress, stall and lie.

use std::io::Write;

use abg_tests::lab::{article, page, redirect_path, tls};
use abg_tests::{Fetched, Lab, on_each_runtime};
use axum::http::{HeaderValue, StatusCode, Version, header};
use axum::response::{Html, Redirect};
use flate2::Compression;
use flate2::write::{DeflateEncoder, GzEncoder, ZlibEncoder};
use serde_json::json;

const HTTP: &[&str] = &["--mode", "http"];

#[test]
fn a_page_is_read_over_http_and_over_tls() {
    on_each_runtime(|lab, abg| {
        for url in [lab.url("/article"), lab.https_url("/article")] {
            abg.fetch(&url, &[]).assert_delivered("http", article::LAST_WORDS);
        }
        let versions: Vec<_> = lab.requests().iter().map(|seen| seen.version).collect();
        assert_eq!(versions, [Version::HTTP_11, Version::HTTP_2]);
    });
}

#[test]
fn a_slow_server_gets_its_budget_and_no_more() {
    const BUDGET_MS: u64 = 1500;
    const SLACK_MS: u64 = 2000;
    on_each_runtime(|lab, abg| {
        for path in ["/hostile/drip", "/hostile/silent"] {
            let budget = BUDGET_MS.to_string();
            let result = abg.fetch(&lab.url(path), &["--mode", "http", "--budget-ms", &budget]);
            assert_eq!([&result["error_type"], &result["step"]], ["timeout", "retry_later"]);
            assert!(result["elapsed_ms"].as_u64().unwrap() < BUDGET_MS + SLACK_MS, "{result}");
        }
        abg.fetch(&lab.url("/hello.html"), HTTP).assert_delivered("http", "static page");
    });
}

#[test]
fn endless_and_inflating_bodies_stop_at_the_cap() {
    on_each_runtime(|lab, abg| {
        // A debug build takes seconds to inflate up to the usual cap.
        let abg = abg.env("ABG_MAX_BODY_MIB", "2");
        for path in ["/hostile/endless", "/hostile/bomb/gzip", "/hostile/bomb/br"] {
            let result = abg.fetch(&lab.https_url(path), &[]);
            result.assert_failed("content_mismatch", "too_large");
            assert_eq!(result.providers(), ["http"]);
        }
    });
}

#[test]
fn the_cap_is_exact() {
    const CAP: usize = 1 << 20;
    let lab = Lab::start();
    let abg = lab.abg().env("ABG_MAX_BODY_MIB", "1");
    let of_size = |size| abg.fetch(&lab.serve("/text", "a".repeat(size)), HTTP);
    assert_eq!(of_size(CAP).content().len(), CAP);
    of_size(CAP + 1).assert_failed("content_mismatch", "too_large");
}

pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

pub fn corrupt_gzip_trailer(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.last_chunk_mut::<8>().unwrap().fill(0);
    bytes
}

fn serve_coded(lab: &Lab, status: StatusCode, coding: &'static str, body: Vec<u8>) -> String {
    lab.serve("/coded", (status, [("content-encoding", coding)], Html(body)));
    lab.https_url("/coded")
}

#[test]
fn every_coding_that_is_offered_is_read() {
    let html = page("Unpacked.").0;
    let mut zlib = ZlibEncoder::new(Vec::new(), Compression::fast());
    zlib.write_all(html.as_bytes()).unwrap();
    let mut raw_deflate = DeflateEncoder::new(Vec::new(), Compression::fast());
    raw_deflate.write_all(html.as_bytes()).unwrap();
    let mut brotli = brotli::CompressorWriter::new(Vec::new(), 4096, 2, 22);
    brotli.write_all(html.as_bytes()).unwrap();
    // A Zstandard frame with a 1 KiB window and one stored block (RFC 8878, section 3.1.1).
    let last_block = (html.len() << 3 | 1).to_le_bytes();
    let zstd = [&[0x28, 0xb5, 0x2f, 0xfd, 0, 0], &last_block[..3], html.as_bytes()].concat();

    let lab = Lab::start();
    for (coding, body) in [
        ("gzip", gzip(&html)),
        ("deflate", zlib.finish().unwrap()),
        ("deflate", raw_deflate.finish().unwrap()),
        ("X-GZIP", gzip(&html)),
        ("gzip, gzip", gzip(gzip(&html))),
        ("gzip", corrupt_gzip_trailer(gzip(&html))),
        ("br", brotli.into_inner()),
        ("zstd", zstd),
        ("utf-8", html.clone().into()),
    ] {
        let url = serve_coded(&lab, StatusCode::OK, coding, body);
        lab.abg().fetch(&url, HTTP).assert_delivered("http", "Unpacked.");
    }
}

#[test]
fn compressed_bytes_are_never_taken_for_text() {
    let lab = Lab::start();
    let url = serve_coded(&lab, StatusCode::OK, "compress", b"\x1f\x9d\x90 packed".to_vec());
    lab.abg().fetch(&url, HTTP).assert_failed("content_mismatch", "unreadable_document");
}

#[test]
fn a_refusal_with_an_empty_compressed_body_is_still_a_refusal() {
    let lab = Lab::start();
    let url = serve_coded(&lab, StatusCode::FORBIDDEN, "gzip", Vec::new());
    lab.abg().fetch(&url, HTTP).assert_failed("http_403", "forbidden");
}

#[test]
fn a_body_cut_short_is_never_a_page() {
    let lab = Lab::start();
    let whole = gzip(page("Nearly all of it.").0);
    let cut_gzip = serve_coded(&lab, StatusCode::OK, "gzip", whole[..whole.len() - 20].to_vec());
    for url in [lab.url("/hostile/cut"), lab.https_url("/hostile/cut"), cut_gzip] {
        lab.abg().fetch(&url, &[]).assert_failed("connection_error", "connection_failed");
    }
}

#[test]
fn a_redirect_s_cookie_comes_back_on_the_next_hop() {
    on_each_runtime(|lab, abg| {
        let result = abg.fetch(&lab.https_url("/cookies/needed"), &[]);
        result.assert_delivered("http", "The cookie came back.");
    });
}

#[test]
fn a_cookie_need_not_be_ascii() {
    let lab = Lab::start();
    let cookie = HeaderValue::from_bytes("city=München".as_bytes()).unwrap();
    lab.serve("/set", ([(header::SET_COOKIE, cookie)], Redirect::to("/cookies")));
    for url in [lab.url("/set"), lab.https_url("/set")] {
        lab.abg().fetch(&url, HTTP).assert_delivered("http", "[city=München]");
    }
}

#[test]
fn no_cookie_crosses_to_another_host() {
    let lab = Lab::start();
    let cookies = ["own=1", "shared=1; Domain=site.test", "all=1; Domain=test"];
    for (host, expected) in
        [("site.test", "[own=1; shared=1]"), ("www.site.test", "[shared=1]"), ("other.test", "[]")]
    {
        let target = lab.url_on(host, "/cookies");
        let result = lab.abg().fetch(&lab.url(&redirect_path(&target, &cookies)), HTTP);
        result.assert_delivered("http", expected);
        assert_eq!(result["final_url"], target);
    }
}

#[test]
fn every_redirect_status_is_followed_and_credentials_are_dropped() {
    let lab = Lab::start();
    let target = lab.url("/hello.html");
    let mut url = target.replace("//", "//user:secret@");
    for status in [301, 302, 303, 307, 308] {
        url = lab.url(&format!("{}&status={status}", redirect_path(&url, &[])));
    }
    assert_eq!(lab.abg().fetch(&url, HTTP)["final_url"], target);
    assert_eq!(lab.requests_to("/hello.html")[0].header("authorization"), None);
}

#[test]
fn a_redirect_s_bytes_are_kept_whatever_their_encoding() {
    let lab = Lab::start();
    for (location, escaped) in [(&b"caf\xe9"[..], "caf%E9"), ("café".as_bytes(), "caf%C3%A9")] {
        let location = HeaderValue::from_bytes(&[b"/hello.html?", location].concat()).unwrap();
        let moved = (StatusCode::FOUND, [(header::LOCATION, location)]);
        let result = lab.abg().fetch(&lab.serve("/old", moved), HTTP);
        assert_eq!(result["final_url"], lab.url(&format!("/hello.html?{escaped}")));
    }
}

#[test]
fn a_meta_refresh_is_followed_without_a_browser() {
    let lab = Lab::start();
    let moved = Html("<meta http-equiv=refresh content='0; url=cookies'>Moved.");
    let url = lab.serve("/old", ([("set-cookie", "from=old")], moved));
    let result = lab.abg().fetch(&url, &[]);
    result.assert_delivered("http", "[from=old]");
    assert_eq!(result["final_url"], lab.url("/cookies"));
}

#[test]
fn redirects_that_lead_nowhere_are_given_up() {
    let lab = Lab::start();
    lab.serve("/ping", Html("<meta http-equiv=refresh content='0; url=/pong'>"));
    lab.serve("/pong", Html("<meta http-equiv=refresh content='0; url=/ping'>"));
    for (path, reason) in [
        ("/redirect/loop", "redirect_loop"),
        ("/ping", "redirect_loop"),
        (&redirect_path("mailto:someone@site.test", &[]), "bad_redirect"),
        (&redirect_path("http://[", &[]), "bad_redirect"),
    ] {
        let result = lab.abg().fetch(&lab.url(path), &[]);
        result.assert_failed("content_mismatch", reason);
        assert_eq!(result["step"], "give_up");
    }
}

#[test]
fn the_lab_s_certificates_are_trusted_only_through_the_ca_file() {
    let lab = Lab::start();
    let result = lab.abg().without_env("ABG_CA_FILE").fetch(&lab.https_url("/hello.html"), HTTP);
    result.assert_failed("tls_error", "tls_failed");
    assert!(result["detail"].as_str().unwrap().contains("ABG_CA_FILE"), "{result}");
}

#[test]
fn reads_a_site_without_its_intermediate_certificate_in_a_browser() {
    on_each_runtime(|lab, abg| {
        let url = lab.https_url_on(&tls::get_incomplete_chain_host(lab.ports.http), "/hello.html");
        let flags = ["--budget-ms", "90000"];
        let result = abg.fetch(&url, &flags);
        result.assert_failed("tls_error", "tls_failed");
        assert_eq!(result.providers(), ["http", "browser"]);
        assert!(lab.requests_to("/hello.html").is_empty());

        lab.serve(tls::INTERMEDIATE_PATH, tls::get_intermediate_der());
        abg.fetch(&url, &flags).assert_delivered("browser", "static page");
    });
}

#[test]
fn starts_no_browser_for_an_invalid_certificate() {
    let lab = Lab::start();
    for (host, cause) in [
        (tls::EXPIRED, "expired"),
        (tls::SELF_SIGNED, "self signed"),
        (tls::WRONG_NAME, "mismatch"),
    ] {
        let result = lab.abg().fetch(&lab.https_url_on(host, "/"), &[]);
        result.assert_failed("tls_error", "tls_failed");
        assert_eq!(result.providers(), ["http"]);
        assert!(result["detail"].as_str().unwrap().contains(cause), "{result}");
    }
}

#[test]
fn infers_a_missing_scheme_in_every_front_end() {
    let lab = Lab::start();
    let abg = lab.abg().patient();
    let [http_url, https_url] =
        [lab.url_on("127.0.0.1", "/hello.html"), lab.https_url_on("doctor.test", "/hello.html")];
    let service = abg.serve();
    for url in [&http_url, &https_url] {
        let (_, typed) = url.split_once("://").unwrap();
        let shorthand = Fetched(serde_json::from_str(&abg.run(&[typed]).stdout).unwrap());
        for result in [abg.fetch(typed, &[]), shorthand, service.fetch(json!({"url": typed}))] {
            assert_eq!([&result["url"], &result["final_url"]], [typed, url], "{result}");
        }
    }
    for tool in ["fetch_page", "browse_url"] {
        let answer = service.tool(tool, json!({"url": http_url.trim_prefix("http://")}));
        assert!(answer.text.contains("Hello from the lab"), "{}", answer.text);
    }
}

fn connections_fail_with_their_true_cause(mode: &str) {
    let lab = Lab::start();
    // Bound and not listening: it refuses connections, and no other test can take the port.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let refusing = socket.local_addr().unwrap();
    let abg = (lab.abg().env("ABG_ALLOW_HOSTS", "*.test,*.invalid,127.0.0.1"))
        .env("ABG_ALLOW_PRIVATE", format!("127.0.0.1:{},{refusing}", lab.ports.https));
    for (url, error_type, reason) in [
        (lab.https_url_on(tls::EXPIRED, "/"), "tls_error", "tls_failed"),
        (lab.https_url_on(tls::SELF_SIGNED, "/"), "tls_error", "tls_failed"),
        (lab.https_url_on(tls::WRONG_NAME, "/"), "tls_error", "tls_failed"),
        ("https://nowhere.invalid/".to_owned(), "dns_error", "dns_failed"),
        (format!("https://{refusing}/"), "connection_error", "connection_failed"),
    ] {
        let result = abg.fetch(&url, &["--mode", mode, "--budget-ms", "90000"]);
        result.assert_failed(error_type, reason);
        assert_eq!(result["step"], "retry_later");
    }
    assert!(lab.requests().is_empty());
}

#[test]
fn connections_fail_with_their_true_cause_in_http() {
    connections_fail_with_their_true_cause("http");
}

#[test]
fn connections_fail_with_their_true_cause_in_browser() {
    connections_fail_with_their_true_cause("dynamic");
}

#[test]
fn connections_fail_with_their_true_cause_in_stealth() {
    connections_fail_with_their_true_cause("stealth");
}
