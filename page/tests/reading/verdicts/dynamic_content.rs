//! Pages that have text, and whose scripts add more.

use super::{APP, wrap_in_site};
use crate::{Site, prose, site};

/// A page with `markup` after a heading and about 600 characters of prose.
fn build_page(markup: &str) -> Site {
    site(wrap_in_site("Acme", &format!("<h1>Survey</h1>{}{markup}", prose(3))))
}

#[track_caller]
fn assert_doubt(markups: &[String], expected: bool) {
    let mismatches: Vec<_> =
        markups.iter().filter(|markup| build_page(markup).verdict() != Ok(expected)).collect();
    assert!(mismatches.is_empty(), "expected doubtful={expected}: {mismatches:#?}");
}

#[test]
fn doubts_an_empty_element_beside_an_external_script() {
    let slots = [
        "<div id=root></div>",
        "<div id=results></div>",
        "<ul class=product-list></ul>",
        "<div id=out></div>",
        "<div hx-get=/rows></div>",
        "<h2>Departures</h2><div class=board></div>",
        "<table><thead><tr><th>Time<th>From<tbody></table>",
        "<table><tbody id=x></tbody></table>",
        "<p>Loading…</p>",
        "<table><tr><th>Time<tbody id=x><tr><td colspan=2>No data</table>",
        "<p>Price: <span id=price></span></p>",
        "<order-list></order-list>",
        "<div class=skeleton></div>",
        "<p><span id=count>0</span> orders</p>",
        "<p>You have 0 orders.</p>",
        "<p>Welcome back, Ann. You have <b id=count>0</b> orders waiting to be shipped.</p>",
        "<div id=comments></div>",
        "<div id=reviews></div>",
        "<div id=results class=border-top></div>",
        "<turbo-frame src=/rates></turbo-frame>",
        "<div data-jobs-url-value=/api/jobs></div>",
        "<ul><li v-for='rate in rates'>{{ rate.name }}</ul>",
    ];
    assert_doubt(&slots.map(|slot| format!("{slot}{APP}")), true);
    assert_doubt(&slots.map(String::from), false);
    let empty_main = site(format!("<div>{}</div><main id=root></main>{APP}", prose(8)));
    assert_eq!(empty_main.verdict(), Ok(true));
    assert_eq!(empty_main.rendered().verdict(), Ok(false));
}

#[test]
fn doubts_an_element_that_an_inline_script_writes_to() {
    let scripts = [
        "document.getElementById('total').textContent = 12",
        "const node = document.querySelector('p#total'); fetch('/n').then(n => { node.innerText = n })",
        "total.innerHTML += ' and more'",
        "$(function () { $('.sum').text(12) })",
        "const $ = id => document.getElementById(id); $('total').append(12)",
        "function show() { total.textContent = 12 } addEventListener('load', show)",
        "button.onclick = () => { reset() }; total.textContent = 12",
        "document.write('<p>' + 12 + ' orders')",
    ];
    let markup = |script| format!("<p id=total class=sum>No orders</p><script>{script}</script>");
    assert_doubt(&scripts.map(markup), true);
    let long_page =
        format!("{}<h2>Times</h2><div id=x></div><script>x.append(table)</script>", prose(40));
    assert_doubt(&[long_page], true);
}

#[test]
fn ignores_scripts_that_leave_the_content_alone() {
    let scripts = [
        "button.addEventListener('click', () => { total.textContent = 12 })",
        "$('#more').click(function () { $('#total').text(12) })",
        "function show() { total.textContent = 12 }",
        "if (total.textContent == '') track($('#total').text())",
        "/* total.textContent = 12 */ log('total.textContent = 12')",
        "document.getElementById('year').textContent = 2027",
        "document.body.appendChild(document.createElement('script'))",
        "document.write(new Date().getFullYear())",
    ];
    let markup = |script| {
        format!("<p id=total>No orders</p><p>© <span id=year></span></p><script>{script}</script>")
    };
    assert_doubt(&scripts.map(markup), false);
}

#[test]
fn ignores_empty_widgets_and_decorations() {
    let markups = [
        "<div id=ad-slot-1></div>",
        "<div id=disqus_thread></div>",
        "<div class=clearfix></div>",
        "<div class=modal><div id=search-results></div></div>",
        "<form><div id=result></div></form>",
        "<nav><ul id=list></ul></nav>",
        "<div id=results hidden></div>",
        "<p>0 comments</p>",
        "<table><tr><th>Wins<td>0</table>",
        "<dl><dt>&lt;path&gt;…<dd>The files.</dl>",
    ];
    assert_doubt(&markups.map(|markup| format!("{markup}{APP}")), false);
}

#[test]
fn accepts_a_short_page_of_a_manual() {
    let content = "<h1>Release 1.2</h1><p>This release fixes one bug.</p><div class=end></div>";
    assert_eq!(site(format!("{content}{APP}")).verdict(), Ok(true));
    assert_eq!(site(format!("<link rel=next href=b>{content}{APP}")).verdict(), Ok(false));
}

#[test]
fn doubts_a_fragment_that_selects_a_view() {
    let router = "<script>onhashchange = () => render(location.hash)</script>";
    for (fragment, script, expected) in [
        ("/safety", APP, true),
        ("!safety", APP, true),
        ("page=2", APP, true),
        ("safety", router, true),
        ("/safety", "", false),
        ("/", APP, false),
        ("safety", APP, false),
        ("größe", router, false),
        (":~:text=river", APP, false),
    ] {
        let mut page = build_page(&format!("<p id=größe>Size</p>{script}"));
        page.url.set_fragment(Some(fragment));
        assert_eq!(page.verdict(), Ok(expected), "#{fragment} {script}");
    }
}

#[test]
fn doubts_data_elements_on_longer_pages() {
    let markups = [
        format!("{}<div id=forecast></div>{APP}", prose(4)),
        format!("{}<div id=results></div>{APP}", prose(20)),
        format!("{}<div id=forecast></div>{APP}", "<div class=rule></div>".repeat(6)),
        format!("{}<p><span id=count>0</span> orders</p>{APP}", prose(6)),
        format!("{}<p id=count>0 orders</p><script>count.innerText = 12</script>", prose(120)),
    ];
    assert_doubt(&markups, true);
    let static_markups = [
        format!("{}<div id=forecast></div>{APP}", prose(20)),
        format!("{}<p>0 accidents this year.</p>{APP}", prose(6)),
    ];
    assert_doubt(&static_markups, false);
}

#[test]
fn doubts_an_empty_table_in_a_form_that_wraps_the_page() {
    let page = format!(
        "<form id=aspnetForm><h1>Rates</h1>{}<table><tbody id=rows></table></form>{APP}",
        prose(3)
    );
    assert_eq!(site(page).verdict(), Ok(true));
}
