//! When a browser takes a page to be ready, and what it captures of it.

use std::time::Duration;

use abg_tests::lab::dynamic::{self, TEXT};
use abg_tests::lab::page;
use abg_tests::{Fetched, Lab};
use axum::body::Body;
use axum::response::Html;

/// Each browser's `--mode`, and its name as a provider.
pub const BROWSERS: [(&str, &str); 2] = [("dynamic", "browser"), ("stealth", "stealth")];

/// Enough prose for a page to pass as complete.
const PROSE: &str = "The harbour society has kept a record of every tide since its founding. ";

/// Serves an article that looks complete, with `rest` after it.
pub fn article(lab: &Lab, rest: &str) -> String {
    let prose = PROSE.repeat(10);
    let html = format!(
        "<!doctype html><title>Tides</title><script src=/dynamic/common.js></script>\
         <h1>Tides</h1><p>{prose}</p>{rest}"
    );
    lab.serve("/page", Html(html))
}

fn render(lab: &Lab, url: &str, flags: &[&str]) -> Fetched {
    lab.abg().fetch(url, &[&["--mode", "dynamic"], flags].concat())
}

#[test]
fn every_dynamic_page_is_read_untold() {
    let lab = Lab::start();
    assert!(dynamic::PAGES.len() >= 20);
    for page in dynamic::PAGES {
        println!("{}", page.path);
        let result = lab.abg().fetch(&lab.https_url(page.path), &[]);
        result.assert_delivered("browser", page.text);
        assert_eq!(result.providers(), ["http", "browser"]);
    }
}

#[test]
fn content_that_joins_a_complete_looking_page_is_waited_for() {
    let lab = Lab::start();
    for rest in [
        "<script>load('ms=300').then(s => document.body.innerHTML += markup(s))</script>",
        "<div id=app></div><script>load('ms=1200').then(show)</script>",
        "<div id=app>Loading…</div><script>load('ms=3000').then(show)</script>",
        "<div id=app></div><script>load('').then(s => setTimeout(show, 1500, s))</script>",
        "<div id=app></div><script>load('a&ms=300').then(() => load('b&ms=300')).then(show)</script>",
        "<script>setTimeout(() => location = '/dynamic/story.html', 300)</script>",
        "<meta http-equiv=refresh content='1; url=/dynamic/story.html'>",
    ] {
        println!("{rest}");
        render(&lab, &article(&lab, rest), &[]).assert_delivered("browser", TEXT);
    }
}

#[test]
fn a_page_with_little_text_is_not_taken_for_its_content() {
    let lab = Lab::start();
    lab.serve("/api/metrics/collect", async || {
        tokio::time::sleep(Duration::from_millis(300)).await;
        TEXT
    });
    let leave = "location = '/dynamic/story.html'";
    let scripts = [
        format!("setTimeout(() => {leave}, 3000)"),
        format!("let left = 3; setInterval(() => {{ if (!--left) {leave} }}, 700)"),
        "load('ms=3000').then(story => document.body.innerHTML = markup(story))".to_owned(),
        "fetch('/api/metrics/collect').then(r => r.text()).then(t => document.body.append(t))"
            .to_owned(),
    ];
    for script in scripts {
        println!("{script}");
        let html = format!(
            "<h1>Report</h1><p>The figures for the quarter are shown in the table below.</p>\
             <script src=/dynamic/common.js></script><script>{script}</script>"
        );
        render(&lab, &lab.serve("/page", Html(html)), &[]).assert_delivered("browser", TEXT);
    }
}

#[test]
fn rows_that_arrive_one_by_one_are_all_read() {
    let lab = Lab::start();
    let html = "<div id=app></div><script>let rows = 0; setInterval(() => {
        if (rows < 4) app.innerHTML += `<p>Row ${++rows} of the results, which come slowly.</p>`;
    }, 400)</script>";
    render(&lab, &lab.serve("/page", Html(html)), &[]).assert_delivered("browser", "Row 4");
}

#[test]
fn noscript_is_read_only_where_scripts_show_nothing() {
    let lab = Lab::start();
    let thread = format!("<noscript><h1>Thread</h1><p>{}</p></noscript>", PROSE.repeat(10));
    let url = lab.serve("/thread", Html(format!("<div id=app></div>{thread}")));
    render(&lab, &url, &[]).assert_delivered("browser", PROSE.trim());
    let result = render(&lab, &article(&lab, &thread), &[]);
    assert!(result.ok() && !result.content().contains("Thread"), "{result}");
}

#[test]
fn stealth_waits_for_timers_that_it_does_not_watch() {
    let lab = Lab::start();
    let rest = "<div id=app></div><script>load('').then(s => setTimeout(show, 700, s))</script>";
    let result = lab.abg().fetch(&article(&lab, rest), &["--mode", "stealth"]);
    result.assert_delivered("stealth", TEXT);
}

/// The page owns up if it is kept open for long, so no clock is needed here.
#[test]
fn a_finished_page_is_not_kept_by_what_polls_ticks_or_never_loads() {
    let lab = Lab::start();
    let url = article(
        &lab,
        "<p>It is <span id=clock>0</span>.</p><img src=/hostile/silent?image><script>
           fetch('/hostile/silent?timeout=60');
           new WebSocket(`ws://${location.host}/dynamic/socket`);
           (function again() { fetch(`/hello.html?${Date.now()}`).then(() => setTimeout(again, 200)) })();
           setInterval(() => clock.textContent = Date.now(), 100);
           (function frame() { requestAnimationFrame(frame) })();
           setTimeout(() => document.body.append('Kept waiting.'), 45000);
         </script>",
    );
    for (mode, provider) in BROWSERS {
        let result = lab.abg().fetch(&url, &["--mode", mode, "--budget-ms", "60000"]);
        result.assert_delivered(provider, PROSE.trim());
        assert!(!result.content().contains("Kept waiting"), "{result}");
        assert_ne!(result["partial"], true, "{result}");
    }
}

#[test]
fn expected_text_and_wait_for_outlast_the_usual_patience() {
    let lab = Lab::start();
    let url = article(
        &lab,
        "<script>setTimeout(() => document.body.innerHTML += '<p class=late>At ' + 'last', 2000)</script>",
    );
    render(&lab, &url, &["--expected-text", "At last"]).assert_delivered("browser", "At last");
    render(&lab, &url, &["--wait-for", "p.late"]).assert_delivered("browser", "At last");
}

#[test]
fn text_that_a_settled_page_lacks_is_given_up_on() {
    let lab = Lab::start();
    let result = render(&lab, &article(&lab, ""), &["--expected-text", "unicorn"]);
    result.assert_failed("content_missing", "expected_text_missing");
    assert_eq!(result["step"], "give_up");
}

#[test]
fn a_long_poll_does_not_keep_a_page_that_lacks_the_text() {
    let lab = Lab::start();
    let url = article(&lab, "<script>fetch('/hostile/silent')</script>");
    let result = render(&lab, &url, &["--expected-text", "unicorn", "--budget-ms", "60000"]);
    result.assert_failed("content_missing", "expected_text_missing");
    assert_eq!(result["step"], "give_up");
    assert!(result["elapsed_ms"].as_u64() < Some(50_000), "the budget was used up: {result}");
}

#[test]
fn frames_and_shadow_roots_are_read_once_and_in_order() {
    let lab = Lab::start();
    for (mode, provider) in BROWSERS {
        let flags = ["--mode", mode, "--format", "markdown", "--scope", "full"];
        let result = lab.abg().fetch(&lab.url("/composed/index.html"), &flags);
        let link = format!("[Piece 9]({})", lab.url_on("third.test", "/composed/link"));
        result.assert_delivered(provider, &link);
        let text = result.content().replace(['*', '_'], "");
        let number = |rest: &str| rest.split(|c: char| !c.is_numeric()).next()?.parse().ok();
        let pieces: Vec<u32> = text.split("Piece ").skip(1).filter_map(number).collect();
        assert_eq!(pieces, Vec::from_iter(1..=13), "{result}");
        assert!(!text.contains("Never slotted") && !text.contains("Unused"), "{result}");
    }
}

#[test]
fn text_hidden_by_css_is_not_main_content() {
    let lab = Lab::start();
    let result = render(&lab, &lab.url("/composed/hidden.html"), &["--format", "markdown"]);
    assert_eq!(result.content().matches("Shown").count(), 10, "{result}");
    assert!(!result.content().contains("Secret"), "{result}");
}

#[test]
fn what_scripts_put_in_the_dom_stays_what_it_was() {
    let lab = Lab::start();
    let url = article(
        &lab,
        r#"<script>
          const add = (tag, text) => document.body.appendChild(document.createElement(tag)).append(text);
          add('style', '</sty' + 'le><p>Escaped from a style');
          document.body.append(new Comment('--><p>Escaped from a comment'));
          add('p', 'Half a pair \ud83d, <b>no tag</b> &amp; no entity');
          let deep = document.body;
          for (let i = 0; i < 1000; i++) deep = deep.appendChild(document.createElement('div'));
          deep.append('At the bottom');
        </script>"#,
    );
    let result = render(&lab, &url, &[]);
    result.assert_delivered("browser", "Half a pair \u{fffd}, <b>no tag</b> &amp; no entity");
    result.assert_delivered("browser", "At the bottom");
    assert!(!result.content().contains("Escaped"), "{result}");
}

#[test]
fn a_selector_sees_the_nesting_that_scripts_built() {
    let lab = Lab::start();
    let url = article(&lab, "<table id=bare></table><table id=wrapped></table><p id=outer>Before</p><a href=/a>Link</a><script>
           const add = (parent, ...tags) => tags.reduce((at, tag) => at.appendChild(document.createElement(tag)), parent);
           const fill = (row, tag, ...texts) => texts.forEach((text) => add(row, tag).append(text));
           for (const [table, ...around] of [[bare], [wrapped, 'tbody', 'app-row']]) {
             fill(add(table, ...around, 'tr'), 'th', 'Tide', 'Height');
             fill(add(table, ...around, 'tr'), 'td', 'Noon', '4 m');
           }
           add(outer, 'div').append('Inside');
           add(document.querySelector('a'), 'a').append('Nested');
           add(document.body, 'div', 'td').append('Lone');
           const stray = document.body.appendChild(bare.cloneNode(true));
           stray.id = 'stray';
           add(stray, 'div').append('Between rows');
         </script>");
    let read = |css, format| {
        let flags = ["--selector", css, "--wait-for", "table > tr", "--format", format];
        render(&lab, &url, &flags)
    };
    let matches = read("#bare > tr > td, p > div, a > a, div > td", "text");
    assert_eq!(matches.content(), "Noon\n4 m\nInside\nNested\nLone", "{matches}");
    let tables = read("table", "markdown");
    let table = "| Tide | Height |\n| --- | --- |\n| Noon | 4 m |";
    assert_eq!(tables.content().matches(table).count(), 2, "{tables}");
    tables.assert_delivered("browser", "Between rows");
}

#[test]
fn a_document_that_may_run_no_script_is_read() {
    let lab = Lab::start();
    let url = lab.serve("/page", ([("content-security-policy", "sandbox")], page("Sealed in.")));
    render(&lab, &url, &[]).assert_delivered("browser", "Sealed in.");
}

#[test]
fn a_page_too_long_to_stream_is_rendered_all_the_same() {
    let lab = Lab::start();
    let url = lab.serve("/page", async || {
        let padding = format!("<!--{}-->", " ".repeat(3 << 20));
        let script = "<div id=app></div><script src=/dynamic/common.js></script>\
                      <script>load('').then(show)</script>";
        let parts = [padding, script.to_owned()].map(Ok::<_, !>);
        Html(Body::from_stream(futures_util::stream::iter(parts)))
    });
    render(&lab, &url, &[]).assert_delivered("browser", TEXT);
}

#[test]
fn dialogs_and_waiting_to_be_online_hold_nothing_up() {
    let lab = Lab::start();
    let url = lab.serve(
        "/page",
        Html(
            "<div id=app></div><script src=/dynamic/common.js></script><script>
               alert('Welcome');
               if (!confirm('Delete everything?') && navigator.onLine) load('').then(show);
             </script>",
        ),
    );
    for (mode, provider) in BROWSERS {
        lab.abg().fetch(&url, &["--mode", mode]).assert_delivered(provider, TEXT);
    }
}

#[test]
fn only_stealth_fetches_images_media_and_fonts() {
    for (mode, provider) in BROWSERS {
        let lab = Lab::start();
        let url = article(
            &lab,
            "<style>@font-face { font-family: F; src: url(/asset/font) } h1 { font-family: F }</style>
             <video src=/asset/video autoplay muted></video><div id=app>Loading</div>
             <img src=/asset/image onload=\"load('ms=300').then(show)\" onerror=this.onload()>",
        );
        lab.abg().fetch(&url, &["--mode", mode]).assert_delivered(provider, TEXT);
        for asset in ["/asset/font", "/asset/image", "/asset/video"] {
            assert_eq!(lab.requests_to(asset).is_empty(), provider == "browser", "{mode} {asset}");
        }
    }
}
