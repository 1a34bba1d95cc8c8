//! What reading a page needs a real fetch for. The reader's own tests are in `page/tests`.

use abg_tests::Lab;
use abg_tests::lab::{corpus, redirect_path};
use axum::http::header;
use axum::response::Html;
use encoding_rs::{GBK, SHIFT_JIS, WINDOWS_1251};
use serde_json::{Value, json};

const MODES: [&str; 3] = ["http", "dynamic", "stealth"];

fn serve(lab: &Lab, path: &str, content_type: &str, body: impl Into<Vec<u8>>) -> String {
    lab.serve(path, ([(header::CONTENT_TYPE, content_type.to_owned())], body.into()))
}

#[test]
fn every_provider_reads_a_declared_charset_alike() {
    let lab = Lab::start();
    let utf16: Vec<u8> = "\u{feff}<p>Café".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let pages = [
        ("text/html; charset=Shift_JIS", SHIFT_JIS.encode("<p>日本語の本").0.into(), "日本語の本"),
        ("text/html", GBK.encode("<meta charset=gbk><p>中文网页").0.into(), "中文网页"),
        ("text/plain; charset=windows-1251", WINDOWS_1251.encode("Привет").0.into(), "Привет"),
        ("text/html; charset=windows-1251", utf16, "Café"),
    ];
    for (number, (content_type, body, text)) in pages.into_iter().enumerate() {
        let url = serve(&lab, &format!("/charset/{number}"), content_type, body);
        for mode in MODES {
            assert_eq!(lab.abg().fetch(&url, &["--mode", mode]).content(), text, "{mode}");
        }
    }
}

#[test]
fn links_resolve_against_the_last_document() {
    let lab = Lab::start();
    lab.serve("/new/page", Html("<p>Moved here. <a href=next>Next</a>"));
    lab.serve("/based", Html("<base href=/new/><p>Moved here. <a href=next>Next</a>"));
    lab.serve("/old/meta", Html("<meta http-equiv=refresh content='0; url=../new/page'>"));
    lab.serve("/old/script", Html("<script>location.replace('../new/page')</script>"));
    for (path, providers) in [
        (redirect_path("/new/page", &[]).as_str(), &["http"][..]),
        ("/based", &["http"]),
        ("/old/meta", &["http"]),
        ("/old/script", &["http", "browser"]),
    ] {
        let fetched = lab.abg().fetch(&lab.url(path), &["--format", "links"]);
        assert_eq!(fetched["content"], json!([{"text": "Next", "href": lab.url("/new/next")}]));
        assert_eq!(fetched.providers(), providers, "{path}");
    }
}

#[test]
fn a_browser_settles_doubt_and_without_one_only_a_clear_shell_fails() {
    let lab = Lab::start();
    let page = |name: &str, text: &str, script: &'static str| {
        serve(&lab, &format!("/{name}.js"), "text/javascript", script);
        let html = format!("<h1>Status</h1><p>{text}</p><script src=/{name}.js></script>");
        lab.serve(&format!("/{name}"), Html(html))
    };
    let fill = "document.querySelector('p').textContent = 'Two systems are down. '.repeat(20)";
    let tiny = page("tiny", "All systems run.", "window.idle = true");
    let growing = page("growing", "All systems run.", fill);
    let shell = page("shell", "Loading...", fill);

    let fetched = lab.abg().fetch(&tiny, &[]);
    fetched.assert_delivered("http", "All systems run.");
    assert_eq!(fetched.providers(), ["http", "browser"]);
    lab.abg().fetch(&growing, &[]).assert_delivered("browser", "Two systems are down.");
    lab.abg().fetch(&growing, &["--no-browser"]).assert_delivered("http", "All systems run.");
    lab.abg().fetch(&shell, &["--no-browser"]).assert_failed("content_missing", "javascript_shell");
}

#[test]
fn a_pdf_gives_its_text_or_the_cause() {
    let lab = Lab::start();
    let fetch = |name: &str| {
        let file = abg_tests::checkout().join(format!("page/tests/pdfs/{name}.pdf"));
        let url = serve(&lab, &format!("/{name}"), "text/html", std::fs::read(file).unwrap());
        lab.abg().fetch(&url, &[])
    };
    fetch("text").assert_delivered("http", "High water comes at noon.");
    fetch("locked").assert_failed("content_mismatch", "encrypted_pdf");
    fetch("scan").assert_failed("content_mismatch", "pdf_without_text");
}

#[test]
fn hostile_markup_gives_one_valid_line() {
    let lab = Lab::start();
    let (depth, digits) = ("<div>".repeat(60_000), "9".repeat(5000));
    let mut body =
        format!("{depth}deep &#{digits}; &#xD800; \u{2028} \u{2029} \u{85}").into_bytes();
    body.extend(b"\xED\xA0\x80");
    let url = serve(&lab, "/hostile-markup", "text/html", body);
    for format in ["markdown", "html"] {
        let run = lab.abg().run(&["fetch", &url, "--format", format]);
        // Some line readers, such as Python's `splitlines`, also break at the last three.
        let lines: Vec<_> =
            run.stdout.trim_end().split(['\n', '\u{85}', '\u{2028}', '\u{2029}']).collect();
        assert_eq!(lines.len(), 1, "{format}");
        let result: Value = serde_json::from_str(lines[0]).unwrap();
        assert!(result["content"].as_str().unwrap().contains("deep"), "{format}");
    }
}

#[test]
fn real_pages_of_every_type_keep_their_content() {
    let Some(truth) = corpus::rows::<Value>("truth.jsonl") else { return };
    let lab = Lab::start();
    let (mut kept, mut wanted) = (0, 0);
    for page in truth.iter().step_by(20) {
        let url = lab.url(&format!("/corpus/pages/{}", page["id"].as_str().unwrap()));
        let words = |text: &str| text.split_whitespace().collect::<String>();
        let fetched = lab.abg().fetch(&url, &["--scope", "main", "--no-browser"]);
        assert!(fetched["omitted_chars"].as_u64() > Some(0), "{url}");
        let text = words(fetched.content());
        for sentence in page["must_have"].as_array().unwrap() {
            kept += usize::from(text.contains(&words(sentence.as_str().unwrap())));
            wanted += 1;
        }
    }
    assert!(kept * 100 >= wanted * 85, "{kept} of {wanted} key sentences");
}
