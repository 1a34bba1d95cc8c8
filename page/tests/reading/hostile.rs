//! Markup that is built to cost more than its size.

use std::fs;

use abg_protocol::{Format, Reading, Reason, Scope};

use crate::site;

/// The processor time of this thread in ticks of 10 ms, which other load does not change.
fn ticks() -> u64 {
    let stat = fs::read_to_string("/proc/thread-self/stat").unwrap();
    let fields = stat.rsplit_once(')').unwrap().1.split_whitespace();
    fields.skip(11).take(2).map(|field| field.parse::<u64>().unwrap()).sum()
}

/// The ticks and the output bytes that reading `html` in every way takes.
fn cost(html: &str) -> (u64, usize) {
    let (page, start) = (site(html), ticks());
    let parsed = page.parsed();
    let readings = [
        (Format::Markdown, Scope::Full),
        (Format::Links, Scope::Full),
        (Format::Html, Scope::Main),
    ];
    let bytes = readings.map(|(format, scope)| {
        let page = parsed.read(&Reading { format, scope, ..Reading::default() });
        page.map_or(0, |page| serde_json::to_string(&page).unwrap().len())
    });
    (ticks() - start, bytes.iter().sum())
}

/// Reads `start` and then `unit` repeated, with each `#` replaced by a counter, at two sizes.
/// Quadratic work would cost 64 times as much at the larger.
#[track_caller]
pub fn assert_linear(start: &str, unit: &str, repeats: usize) {
    let page = |repeats| {
        let units: String = (0..repeats).map(|n| unit.replace('#', &n.to_string())).collect();
        format!("<p>Text</p>{start}{units}")
    };
    let (small, large) = (cost(&page(repeats)), cost(&page(8 * repeats)));
    assert!(large.0 <= 24 * (small.0 + 2), "{start}{unit}: ticks {small:?}, then {large:?}");
    assert!(large.1 <= 24 * small.1, "{start}{unit}: bytes {small:?}, then {large:?}");
}

#[test]
fn known_traps_cost_linear_time() {
    for (start, unit) in [
        ("", "<div>x"),
        ("", "<ul><li>x"),
        ("", "<blockquote>x"),
        ("", "<table><tr><td>x"),
        ("", "<b id=#><p>x"),
        ("", "<a href=#><div>x</a>"),
        ("", "<i><div></i>x"),
        ("", "<form><div></form>"),
        ("", "<svg><title>"),
        ("", "<body a#>"),
        ("", "<noscript>x"),
        ("<p ", "a# "),
        ("<table>", "x<br>"),
        ("<table>", "<tr><td rowspan=0 colspan=9>x"),
        ("<table><tr>", "<th>#"),
        ("", "<h2>Reviews</h2><p class=author>one two three four five six seven eight"),
        ("", "<div><h3>Why?</h3><p class=a hidden>x</div>"),
        ("<pre>", "<div class=gutter>1"),
        ("<p>", "&a"),
        ("<p>", "[a]*_<b>`</b>"),
        ("", "<style>.a{display:none}.a{display:block}</style><p class=a>x"),
        ("<script type=application/ld+json>", "\"description\""),
    ] {
        assert_linear(start, unit, 1000);
    }
}

#[test]
fn sixty_thousand_nested_divs_keep_their_text() {
    let page = site(format!(
        "{}deep<script>x</script>{}<p>after",
        "<div>".repeat(60_000),
        "</div>".repeat(60_000)
    ));
    assert_eq!(page.string(Format::Markdown, Scope::Main), "deep\n\nafter");
}

#[test]
fn broken_characters_become_replacement_characters() {
    let mut body = format!("<p>a&#{};b&#xD800;c\u{2028}d\0", "9".repeat(5000)).into_bytes();
    body.extend(b"\xED\xA0\x80");
    assert_eq!(
        site(body).of_type("text/html; charset=utf-8").text(),
        "a\u{fffd}b\u{fffd}c d\u{fffd}\u{fffd}\u{fffd}"
    );
}

#[test]
fn a_tag_with_endless_attributes_is_refused_but_a_long_value_is_not() {
    let attributes: String = (0..100_000).map(|n| format!("a{n}='<' ")).collect();
    assert_eq!(site(format!("<p>Text &amp<p {attributes}>")).verdict(), Err(Reason::TooLarge));
    assert_eq!(site(format!("<p title=\"{attributes}\">Text<!-- {attributes} -->")).text(), "Text");
}
