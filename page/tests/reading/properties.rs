//! What holds for any input. The cases are seeded, so every run tries the same ones.

use abg_protocol::{Format, Reading, Scope};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use pulldown_cmark::{Event, Options, Parser};

use crate::hostile::assert_linear;
use crate::site;

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Config::default() }
}

/// Elements whose text is always shown.
const SHOWN: &[&str] = &[
    "div",
    "p",
    "span",
    "b",
    "i",
    "s",
    "a href=/x",
    "h1",
    "h3",
    "ul",
    "ol",
    "li",
    "table",
    "tr",
    "td",
    "th",
    "td colspan=2",
    "td rowspan=3",
    "thead",
    "tfoot",
    "caption",
    "pre",
    "code",
    "blockquote",
    "nav",
    "dl",
    "dd",
    "br",
    "hr",
    "sup",
    "button",
    "form",
    "details",
    "font",
];
const OTHERS: &[&str] = &[
    "script",
    "style",
    "svg",
    "math",
    "template",
    "noscript",
    "title",
    "select",
    "option",
    "textarea",
    "iframe",
    "frameset",
    "body",
    "html",
    "img src=a",
    "p hidden",
    "td class=gutter",
    "plaintext",
    "meta charset=gbk",
    "meta http-equiv=refresh content=0",
    "base href=//[",
    "!--",
    "input",
];

fn tags(names: Vec<&'static str>) -> impl Strategy<Value = String> {
    (select(names), 0..3).prop_map(|(tag, kind)| match kind {
        0 => format!("</{}>", tag.split(' ').next().unwrap()),
        _ => format!("<{tag}>"),
    })
}

fn soup(length: usize) -> impl Strategy<Value = String> {
    let piece =
        prop_oneof![3 => tags([SHOWN, OTHERS].concat()), 1 => "[a-c#é日 \n<>&;='\"*`|{}/!-]{1,6}"];
    prop::collection::vec(piece, 1..length).prop_map(|pieces| pieces.concat())
}

/// The text that a Markdown reader shows.
fn rendered(markdown: &str) -> String {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
    let texts = Parser::new_ext(markdown, options).filter_map(|event| match event {
        Event::Text(text) | Event::Code(text) => Some(text.into_string()),
        _ => None,
    });
    texts.collect()
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn no_markup_panics(html in soup(60), status in select(&[200, 200, 403][..]), dom: bool) {
        let page = if dom { site(html).rendered() } else { site(html) }.status(status);
        let parsed = page.parsed();
        parsed.refresh();
        for format in [Format::Text, Format::Markdown, Format::Html, Format::Links, Format::Meta] {
            for (scope, selector) in [(Scope::Main, None), (Scope::Full, None), (Scope::Full, Some("* > *".into()))] {
                if let Ok(page) = parsed.read(&Reading { format, scope, selector, ..Reading::default() }) {
                    prop_assert!(page.content.fits(format) && page.omitted_chars <= page.text_chars);
                }
            }
        }
    }

    #[test]
    fn the_bounded_parser_builds_the_standard_tree(html in soup(40)) {
        let html = format!("<p>Text</p>{}", html.replace("noscript", "script"));
        let standard = dom_query::Document::from(html.as_str());
        let reading = Reading { format: Format::Html, selector: Some("html".into()), ..Reading::default() };
        if let Ok(page) = site(html).of_type("text/html; charset=utf-8").parsed().read(&reading) {
            prop_assert_eq!(crate::string(page), standard.html_root().html().to_string());
        }
    }

    #[test]
    fn no_damaged_pdf_panics_or_is_an_empty_success(damage in prop::collection::vec(any::<(usize, u8)>(), 1..6)) {
        let mut pdf = include_bytes!("../pdfs/text.pdf").to_vec();
        for (at, byte) in damage {
            let at = at % pdf.len();
            pdf[at] = byte;
        }
        if let Ok(page) = site(pdf).of_type("application/pdf").read(Format::Text, Scope::Full) {
            prop_assert!(!crate::string(page).trim().is_empty());
        }
    }

    #[test]
    fn the_full_scope_loses_no_visible_word(tags in prop::collection::vec((tags(SHOWN.to_vec()), any::<bool>()), 1..50)) {
        let word = |n| format!("w{n}w");
        let piece = |(n, (tag, worded)): (usize, &(String, bool))| if *worded { format!("{tag}{}", word(n)) } else { tag.clone() };
        let page = site(format!("<p>Text</p>{}", tags.iter().enumerate().map(piece).collect::<String>()));
        let markdown = page.string(Format::Markdown, Scope::Full);
        for output in [page.text(), rendered(&markdown)] {
            for n in (0..tags.len()).filter(|&n| tags[n].1) {
                prop_assert!(output.contains(&word(n)), "{} is not in {markdown}", word(n));
            }
        }
    }

    #[test]
    fn text_never_turns_into_markup(parts in prop::collection::vec((
        select(&["span", "span", "b", "i", "s", "code", "a href=/x", "p", "h2", "li", "br"][..]),
        "[a1é *_`~#>.)(<&;!|=+:\\[\\]\\\\-]{1,5}",
    ), 1..6)) {
        let element = |(tag, text): &(&str, String)| {
            let text = text.replace('&', "&amp;").replace('<', "&lt;");
            format!("<{tag}>{text}</{}>", tag.split(' ').next().unwrap())
        };
        let page = site(format!("<p>Text</p>{}", parts.iter().map(element).collect::<String>()));
        let markdown = page.string(Format::Markdown, Scope::Full);
        let dense = |text: String| text.split_whitespace().collect::<String>();
        prop_assert_eq!(dense(rendered(&markdown)), dense(page.text()), "{}", markdown);
    }
}

proptest! {
    #![proptest_config(Config { max_shrink_iters: 0, ..seeded(24) })]

    #[test]
    fn any_repeated_markup_costs_linear_time(start in soup(4), unit in soup(6)) {
        assert_linear(&start, &unit, 400);
    }
}
