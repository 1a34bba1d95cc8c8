//! Pages with status 200 that are not the content, or not all of it.

use abg_tests::{Lab, lab};
use axum::http::header::CONTENT_TYPE;
use axum::response::Html;
use encoding_rs::WINDOWS_1251;

/// Serves `content` in the `<main>` of a site that has a menu and a footer.
fn serve_in_site(lab: &Lab, path: &str, content: &str) -> String {
    let page = format!(
        "<!doctype html><meta charset=utf-8><title>Acme</title><nav><a href=/>Home</a></nav>\
         <main>{content}</main><footer>Acme has sold kettles since 1921.</footer>"
    );
    lab.serve(path, Html(page))
}

fn build_introduction() -> String {
    format!("<h1>Shop</h1>{}", "<p>Orders ship from the warehouse on every weekday.</p>".repeat(13))
}

#[test]
fn renders_elements_that_a_script_fills_beside_static_text() {
    let lab = Lab::start();
    let script = "document.querySelector('#slot').innerHTML = '<tr><td>12 orders'";
    lab.serve("/fill.js", ([(CONTENT_TYPE, "text/javascript")], script));
    for (index, markup) in [
        "<table><tr><th>Count<tbody id=slot></table><script src=/fill.js></script>".to_owned(),
        "<p id=slot>0 orders</p><script src=/fill.js></script>".to_owned(),
        format!("<div id=slot></div><script>{script}</script>"),
    ]
    .iter()
    .enumerate()
    {
        let url = serve_in_site(&lab, &format!("/{index}"), &(build_introduction() + markup));
        lab.abg().fetch(&url, &[]).assert_delivered("browser", "12 orders");
    }
}

#[test]
fn renders_the_view_that_a_fragment_selects() {
    let lab = Lab::start();
    let router = "<script>if (location.hash == '#/returns') \
        document.querySelector('main').replaceChildren('Returns are free. '.repeat(40))</script>";
    let content = build_introduction().repeat(6) + router;
    let url = serve_in_site(&lab, "/routed", &content);
    lab.abg()
        .fetch(&format!("{url}#/returns"), &[])
        .assert_delivered("browser", "Returns are free");
    assert_eq!(lab.abg().fetch(&url, &[]).providers(), ["http"]);
}

#[test]
fn fails_error_pages_that_have_status_200() {
    let lab = Lab::start();
    for (content, reason, step) in [
        ("<h1>404 - Page not found</h1>", "soft_not_found", "give_up"),
        (
            "<h1>Down for maintenance</h1><p>Please try again later.</p>",
            "error_page",
            "retry_later",
        ),
    ] {
        let result = lab.abg().fetch(&serve_in_site(&lab, "/page", content), &[]);
        result.assert_failed("content_mismatch", reason);
        assert_eq!((result.providers(), result["step"].as_str()), (vec!["http"], Some(step)));
    }
}

#[test]
fn fails_an_application_that_renders_only_an_error() {
    let lab = Lab::start();
    let content = "<div id=root></div><script>fetch('/status/500').then(() => \
        { document.getElementById('root').textContent = 'Something went wrong.' })</script>";
    let result = lab.abg().fetch(&serve_in_site(&lab, "/app", content), &[]);
    result.assert_failed("content_mismatch", "error_page");
}

#[test]
fn fails_a_consent_wall_and_delivers_a_page_with_a_banner() {
    let lab = Lab::start();
    let notice =
        "<p>We use cookies to show personalised advertising.</p><button>Accept all</button>";
    let wall = serve_in_site(&lab, "/wall", &format!("<h1>Before you continue</h1>{notice}"));
    lab.abg().fetch(&wall, &["--no-browser"]).assert_failed("content_missing", "consent_required");
    let Html(article) = lab::page("Kettles are on sale.");
    let url = lab.serve("/banner", Html(format!("{article}<div role=dialog>{notice}</div>")));
    lab.abg().fetch(&url, &[]).assert_delivered("http", "Kettles are on sale.");
}

#[test]
fn decodes_an_undeclared_charset_over_http() {
    let lab = Lab::start();
    let text = "Река поднялась после весенних дождей";
    for media_type in ["text/html", "text/plain"] {
        let body = WINDOWS_1251.encode(text).0.into_owned();
        let url = lab.serve("/legacy", ([(CONTENT_TYPE, media_type)], body));
        lab.abg().fetch(&url, &[]).assert_delivered("http", text);
    }
}
