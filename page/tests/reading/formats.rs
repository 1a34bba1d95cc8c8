//! `text`, `html`, `links` and `meta`, and the caller's conditions.

use abg_protocol::{Format, Reading, Reason, Scope};
use serde_json::{Value, json};

use crate::{Site, site, string};

fn json_of(page: &Site, format: Format) -> Value {
    json!(page.read(format, Scope::Full).unwrap().content)
}

#[test]
fn text_is_a_line_per_block() {
    let page = site(
        "<title>T</title><h1>A  <em>b</em>ig\n day</h1><p>One<br>two&nbsp;three</p><script>x</script>\
         <div>before<p>inside</p>after</div><table><tr><th>k<td>v<tr><td>1<td><td>3</table>\
         <pre>  a\n    b</pre><a href=/a>Home</a><a href=/b>Shop</a>\
         <p><span>W</span><span>ord</span> <span>Size</span><span>Large</span> sum\u{ad}mer\u{e0041}</p>",
    );
    let lines = "A big day\nOne\ntwo three\nbefore\ninside\nafter\nk\tv\n1\t\t3\n  a\n    b\nHome Shop\nWord Size Large summer";
    assert_eq!(page.text(), lines);
}

#[test]
fn a_tracker_in_noscript_does_not_swallow_the_page() {
    assert_eq!(site("<body><noscript><iframe src=/t /></noscript><p>Here.</p>").text(), "Here.");
}

#[test]
fn links_resolve_as_in_a_browser() {
    let long = "é".repeat(150);
    let page = site(format!(
        "<base href=/v2/><a href=a>A</a> <a href='//cdn.test/b#c'><img alt=Logo></a> <a href=' ../c d '>{long}</a>\
         <a href=mailto:a@site.test>m</a> <a href=javascript:x()>j</a> <a>none</a>\
         <div data-abg-frame='https://frame.test/in/'><a href=f>F</a></div>"
    ));
    let links = json!([
        {"text": "A", "href": "https://site.test/v2/a"},
        {"text": "Logo", "href": "https://cdn.test/b#c"},
        {"text": "é".repeat(100), "href": "https://site.test/c%20d"},
        {"text": "F", "href": "https://frame.test/in/f"},
    ]);
    assert_eq!(json_of(&page.rendered(), Format::Links), links);
}

#[test]
fn meta_has_only_what_was_found() {
    assert_eq!(
        json_of(&site("<svg><title>Icon</title></svg><p>A"), Format::Meta),
        json!({"title": "", "h1": []})
    );
    let page = site(
        "<html lang=fi><title> A\n title </title><link rel=canonical href=/c><meta name=Description content=D>\
         <meta property=og:title content=O><meta property=og:image content=i.png><h1>One</h1><h1>Two</h1>",
    );
    let meta = json!({
        "title": "A title", "h1": ["One", "Two"], "lang": "fi", "canonical": "https://site.test/c",
        "description": "D", "ogTitle": "O", "ogImage": "https://site.test/docs/i.png",
    });
    assert_eq!(json_of(&page, Format::Meta), meta);
}

#[test]
fn html_is_the_source_or_the_dom_without_markers() {
    let source = "<!doctype html><P class=a>One &amp; two";
    assert_eq!(site(source).string(Format::Html, Scope::Full), source);
    let dom = |hidden: &str, frame: &str| {
        format!(
            "<!DOCTYPE html><html><head></head><body><!--c--><p{hidden}>a</p><div{frame}>b &lt;</div>\
             <noscript><img></noscript><template><i>t</i></template></body></html>"
        )
    };
    let marked = site(dom(" data-abg-hidden", " data-abg-frame='https://f.test/'")).rendered();
    assert_eq!(marked.string(Format::Html, Scope::Full), dom("", ""));
}

#[test]
fn a_selector_gives_its_matches_from_the_whole_page() {
    let page = site(
        "<nav><p class=x>Menu</p></nav><div class=x>Outer <b class=x>inner</b></div><p>Rest</p><i id=e></i>",
    );
    let select = |css: &str, format| {
        page.parsed().read(&Reading {
            format,
            scope: Scope::Main,
            selector: Some(css.into()),
            ..Reading::default()
        })
    };
    let found = select(".x", Format::Text).unwrap();
    assert_eq!(found.matches, ["Menu", "Outer inner", "inner"]);
    assert_eq!(string(found), "Menu\nOuter inner");
    assert_eq!(string(select(".x", Format::Markdown).unwrap()), "Menu\n\nOuter **inner**");
    assert_eq!(
        string(select("b, #e", Format::Html).unwrap()),
        "<b class=\"x\">inner</b>\n<i id=\"e\"></i>"
    );
    for css in ["table", "#e"] {
        assert_eq!(select(css, Format::Text).unwrap_err().reason, Reason::SelectorUnmatched);
    }
}

#[test]
fn expected_text_and_wait_for_are_checked() {
    let page = site("<p data-sku=77>Fish &amp;\n <b>chips</b></p>");
    let check =
        |reading| page.parsed().verdict(&reading).map(drop).map_err(|failure| failure.reason);
    let expecting =
        |text: &str| check(Reading { expected_text: Some(text.into()), ..Reading::default() });
    let waiting = |css: &str| check(Reading { wait_for: Some(css.into()), ..Reading::default() });
    assert_eq!(expecting("Fish  & chips"), Ok(()));
    assert_eq!(expecting("data-sku=77"), Ok(()));
    assert_eq!(expecting("peas"), Err(Reason::ExpectedTextMissing));
    assert_eq!(waiting("p:has(b)"), Ok(()));
    assert_eq!(waiting("p > i"), Err(Reason::WaitForUnmatched));
}
