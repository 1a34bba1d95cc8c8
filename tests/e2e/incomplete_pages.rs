//! Pages that look complete in a browser while their data is loading, has failed, or needs consent.

use abg_tests::lab::dynamic::TEXT;
use abg_tests::lab::page;
use abg_tests::{Fetched, Lab};
use axum::body::Body;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{Html, IntoResponse, Redirect};
use futures_util::stream;

use crate::rendering::{BROWSERS, article};

const APPEND_STORY: &str = "then(story => document.body.innerHTML += markup(story))";
const CONSENT_TEXT: &str = "<h1>Before you continue</h1><p>We use cookies and data to deliver our \
    services, measure audiences and show personalised ads. You can accept or reject them.</p>";

fn fetch_in_browser(lab: &Lab, url: &str) -> Fetched {
    lab.abg().patient().fetch(url, &["--mode", "dynamic"])
}

#[track_caller]
fn assert_complete(result: &Fetched, provider: &str, text: &str) {
    result.assert_delivered(provider, text);
    assert_ne!(result["partial"], true, "{result}");
}

#[test]
fn waits_for_slow_same_site_data_request() {
    let lab = Lab::start();
    for (delay_ms, (mode, provider)) in [5000, 2000].into_iter().zip(BROWSERS) {
        let url = article(&lab, &format!("<script>load('ms={delay_ms}').{APPEND_STORY}</script>"));
        assert_complete(&lab.abg().patient().fetch(&url, &["--mode", mode]), provider, TEXT);
    }
}

#[test]
fn waits_for_slow_same_site_script() {
    let lab = Lab::start();
    let script = "<script async src=/dynamic/story.js?ms=2000 \
                  onload='document.body.innerHTML += markup(story)'></script>";
    assert_complete(&fetch_in_browser(&lab, &article(&lab, script)), "browser", TEXT);
}

#[test]
fn reports_partial_when_budget_ends_before_data_arrives() {
    let lab = Lab::start();
    let url = article(&lab, &format!("<script>load('ms=600000').{APPEND_STORY}</script>"));
    let result = lab.abg().fetch(&url, &["--mode", "dynamic", "--budget-ms", "10000"]);
    result.assert_delivered("browser", "The harbour society");
    assert_eq!(result["partial_reason"], "still_loading", "{result}");
}

#[test]
fn ignores_analytics_long_polls_and_event_streams() {
    let lab = Lab::start();
    for path in ["/api/event", "/api/updates", "/api/messages"] {
        lab.serve(path, std::future::pending::<()>);
    }
    lab.serve("/api/changes", async || {
        let body = Body::from_stream(stream::pending::<Result<String, !>>());
        ([(header::CONTENT_TYPE, "text/event-stream")], body)
    });
    lab.serve("/api/visit", ([(header::CACHE_CONTROL, "no-store")], "recorded"));
    let third_party = lab.url_on("third.test", "/hostile/silent");
    let script = format!(
        "<script>
           fetch('/api/event', {{method: 'POST'}});
           ['/api/updates', '/api/messages?wait=30', '/api/changes', '/api/visit', '{third_party}']
             .forEach(url => fetch(url));
         </script>"
    );
    let result = fetch_in_browser(&lab, &article(&lab, &script));
    assert_complete(&result, "browser", "The harbour society");
}

/// Serves an application that requests `data_url`, and shows an error in `#status` if that fails.
fn serve_application(lab: &Lab, data_url: &str, main: &str, aside: &str) -> String {
    lab.serve("/api/orders", StatusCode::INTERNAL_SERVER_ERROR);
    let legal_text = "Harbour Supplies is a registered trader in marine equipment. ".repeat(10);
    let html = format!(
        "<!doctype html><title>Orders</title><nav><a href=/>Home</a> <a href=/help>Help</a></nav>
         <main><h1>Orders</h1>{main}</main><aside>{aside}</aside><footer>{legal_text}</footer>
         <script>
           fetch('{data_url}').then(response => response.json()).catch(() => {{
             document.getElementById('status').innerHTML = 'Failed to load. <button>Retry</button>';
           }});
         </script>"
    );
    lab.serve("/application", Html(html))
}

#[test]
fn fails_when_application_shows_load_error() {
    let lab = Lab::start();
    for data_url in [lab.url("/api/orders"), lab.denied_url("/api/orders")] {
        let url = serve_application(&lab, &data_url, "<div id=status></div>", "Tips");
        fetch_in_browser(&lab, &url).assert_failed("content_mismatch", "error_page");
    }
}

#[test]
fn fails_when_load_error_precedes_static_text() {
    let lab = Lab::start();
    let help_text = "Orders are listed here for ninety days after they were shipped. ".repeat(10);
    let main = format!("<div id=status></div><p>{help_text}</p>");
    let url = serve_application(&lab, "/api/orders", &main, "");
    fetch_in_browser(&lab, &url).assert_failed("content_mismatch", "error_page");
}

#[test]
fn delivers_page_whose_widget_failed() {
    let lab = Lab::start();
    let widget = "<div id=status></div>";
    let table = format!("<table>{}</table>{widget}", "<tr><td>Rope<td>12".repeat(4));
    for (main, aside) in [("<p>Rope: 12 coils.</p>", widget), (&table, "")] {
        let url = serve_application(&lab, "/api/orders", main, aside);
        assert_complete(&fetch_in_browser(&lab, &url), "browser", "Rope");
    }
}

/// Serves `wall` until the browser sends the cookie `consent=refused`, and the article after that.
fn serve_behind_wall<W>(lab: &Lab, wall: W) -> String
where
    W: IntoResponse + Clone + Send + Sync + 'static,
{
    lab.serve("/refused", ([(header::SET_COOKIE, "consent=refused")], Redirect::to("/article")));
    lab.serve("/article", async move |headers: HeaderMap| {
        if headers.get(header::COOKIE).is_some_and(|cookie| cookie == "consent=refused") {
            page(TEXT).into_response()
        } else {
            wall.into_response()
        }
    })
}

#[test]
fn refuses_consent_wall() {
    let lab = Lab::start();
    let (accepted_url, refused_url) = (lab.url("/accepted"), lab.url("/refused"));
    let consent_url = lab.url_on("consent.test", "/consent");
    let forms = format!(
        "{CONSENT_TEXT}<form method=post action={accepted_url}><button>Accept all</button></form>
         <form method=post action={refused_url}><button>Reject all</button></form>"
    );
    lab.serve("/consent", Html(format!("<title>Before you continue</title><main>{forms}</main>")));
    let frame = format!(
        "{CONSENT_TEXT}<button onclick=\"parent.postMessage('/accepted', '*')\">Accept all</button>
         <button onclick=\"parent.postMessage('/refused', '*')\">Reject all</button>"
    );
    lab.serve("/consent-frame", Html(frame));
    let frame_wall = format!(
        "<iframe src={consent_url}-frame style='position:fixed;inset:0;width:100%;height:100%'>
         </iframe><script>onmessage = event => fetch(event.data).then(() => location.reload())</script>"
    );
    let abg = lab.abg().patient();

    let url = serve_behind_wall(&lab, Html(format!("<div role=dialog>{forms}</div>")));
    assert_complete(&abg.fetch(&url, &[]), "browser", TEXT);
    let url = serve_behind_wall(&lab, Redirect::to(&consent_url));
    assert_complete(&abg.fetch(&url, &[]), "browser", TEXT);
    let url = serve_behind_wall(&lab, Html(frame_wall));
    for (mode, provider) in BROWSERS {
        assert_complete(&abg.fetch(&url, &["--mode", mode]), provider, TEXT);
    }
    assert_eq!(lab.requests_to("/accepted").len(), 0);
}

#[test]
fn fails_when_consent_wall_has_no_refusal() {
    let lab = Lab::start();
    let wall = format!(
        "<div role=dialog>{CONSENT_TEXT}<form action=/accepted><button>Accept all</button></form>
         <a href=/subscribe>Reject and subscribe</a></div>"
    );
    let result = lab.abg().patient().fetch(&serve_behind_wall(&lab, Html(wall)), &[]);
    result.assert_failed("content_missing", "consent_required");
    assert_eq!(result.providers(), ["http", "browser"]);
    assert_eq!(lab.requests_to("/accepted").len() + lab.requests_to("/subscribe").len(), 0);
}
