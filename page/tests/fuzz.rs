//! Whatever a site sends. The input is header lines, a blank line and a body; the headers `status`
//! and `rendered` stand for the rest of a response.

#![allow(clippy::unwrap_used)]

use abg_page::{Body, Parsed, Response};
use abg_protocol::{Content, Format, Page, Reading, Scope};
use pulldown_cmark::{Event, LinkType, Options, Parser, Tag};
use url::Url;

/// The most output for a byte of input. Spanning cells, indentation and base URLs are repeated.
const MAX_GROWTH: usize = 256;
/// The only HTML that Markdown is given, for what it has no syntax for.
const TAGS: [&str; 5] = ["<br>", "<sub>", "</sub>", "<sup>", "</sup>"];

#[test]
fn fuzz_page() {
    abg_fuzz::run("page", |input| {
        let end = input.windows(2).position(|pair| pair == b"\n\n").map_or(0, |at| at + 2);
        let (head, body) = (String::from_utf8_lossy(&input[..end]), &input[end..]);
        let pairs = head.lines().filter_map(|line| line.split_once(": "));
        let headers: Vec<_> = pairs.clone().map(|(a, b)| (a.to_owned(), b.to_owned())).collect();
        let header = |wanted| Some(pairs.clone().find(|(name, _)| *name == wanted)?.1);
        let url = "https://site.test/docs/page".parse().unwrap();
        let dom = String::from_utf8_lossy(body);
        let parsed = Parsed::new(Response {
            url: &url,
            status: header("status").and_then(|status| status.parse().ok()).unwrap_or(200),
            headers: &headers,
            body: header("rendered").map_or(Body::Bytes(body), |_| Body::Rendered(&dom)),
        });
        check(&parsed, input.len());
    });
}

#[test]
fn a_page_cannot_get_live_markup_into_markdown() {
    for html in [
        "<math alttext='[a](javascript:1)'></math>",
        "<math alttext='`'></math> <code>&lt;img></code>",
        "<li><pre>a&#13;&lt;img src=x></pre>",
        "[<b>a</b>]: javascript:1<p>[<b>a</b>]",
        "` <a href='mailto:`<img>'>a</a>",
    ] {
        let html = format!("<p>Text<p>{html}");
        let body = Body::Rendered(&html);
        let url = "https://site.test/".parse().unwrap();
        let parsed = Parsed::new(Response { url: &url, status: 200, headers: &[], body });
        let reading = Reading { format: Format::Markdown, ..Reading::default() };
        assert_no_live_markup(&parsed.extract(&reading).unwrap().0.to_text());
    }
}

fn check(parsed: &Parsed, input_bytes: usize) {
    parsed.refresh();
    let is_accepted = parsed.verdict(&Reading::default()).is_ok();
    for (format, scope, selector) in [
        (Format::Text, Scope::Full, None),
        (Format::Markdown, Scope::Full, None),
        (Format::Markdown, Scope::Main, None),
        (Format::Markdown, Scope::Full, Some("p, li, td")),
        (Format::Html, Scope::Main, None),
        (Format::Links, Scope::Full, None),
        (Format::Meta, Scope::Full, None),
    ] {
        let reading =
            Reading { format, scope, selector: selector.map(str::to_owned), ..Reading::default() };
        let page = parsed.read(&reading);
        assert!(
            selector.is_some() || page.is_ok() == is_accepted,
            "the format changed the verdict"
        );
        let Ok(Page { content, text_chars, omitted_chars, .. }) = page else { continue };
        assert!(content.fits(format) && omitted_chars <= text_chars);
        assert!(scope == Scope::Main || omitted_chars == 0);
        assert!(content.to_text().len() <= MAX_GROWTH * input_bytes, "{format:?} is too large");
        match content {
            Content::Links(links) => links.iter().for_each(|link| assert_web_url(&link.href)),
            Content::Meta(meta) => {
                meta.canonical.iter().chain(&meta.og_image).for_each(|url| assert_web_url(url));
            }
            Content::Text(text) if format == Format::Markdown && is_html(parsed) => {
                assert_no_live_markup(&text);
            }
            Content::Text(_) => {}
        }
    }
}

/// Anything else is passed on as it is, and has no elements to match.
fn is_html(parsed: &Parsed) -> bool {
    parsed.verdict(&Reading { wait_for: Some("html".into()), ..Reading::default() }).is_ok()
}

fn assert_web_url(text: &str) {
    assert!(Url::parse(text).is_ok_and(|url| matches!(url.scheme(), "http" | "https")), "{text}");
}

/// Whoever renders the Markdown runs nothing of the site's.
fn assert_no_live_markup(markdown: &str) {
    for event in Parser::new_ext(markdown, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH) {
        match event {
            Event::Html(html) | Event::InlineHtml(html) => {
                assert!(TAGS.contains(&&*html), "{html} in {markdown}");
            }
            Event::Start(Tag::Link { link_type: LinkType::Email, .. }) => {}
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                let scheme = dest_url.split(':').next().unwrap();
                assert!(
                    matches!(scheme, "http" | "https" | "mailto" | "tel"),
                    "{dest_url} in {markdown}"
                );
            }
            _ => {}
        }
    }
}
