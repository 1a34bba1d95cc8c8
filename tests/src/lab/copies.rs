//! The places that hold copies of the [public](super::public) host's pages: its feeds, and a
//! stand-in for the Wayback Machine's availability API and snapshots.

use std::collections::HashMap;

use axum::extract::{Path, Query};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use axum::{Extension, Json, Router};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::public::HOST;
use super::{Ports, page};

/// Each feed and the archive have a copy of this page, [`AGE_HOURS`] old.
pub const COPIED: &str = "/news/post";
/// The archive lists a copy of this page as young as that, but redirects to one of 2020.
pub const MISLISTED: &str = "/news/mislisted";
/// The archive has a copy of this page, but its availability API lists none.
pub const UNLISTED: &str = "/news/unlisted";
/// The archive answers 429 for the snapshots of this page.
pub const RATE_LIMITED: &str = "/news/rate-limited";
/// Nobody has a copy of this page.
pub const UNCOPIED: &str = "/news/other";
pub const AGE_HOURS: i64 = 5;

pub const FEEDS: [&str; 3] = ["/feeds/rss", "/feeds/atom", "/feeds/json"];
pub const ARCHIVE: &str = "archive.test";
pub const ARCHIVE_API: &str = "/wayback/available";

const TEXT: &str = "The ferry now leaves at nine; see <a href=\"times\">the timetable</a>.";

pub(super) fn router() -> Router {
    Router::new()
        .route("/feeds/{kind}", get(feed))
        .route(ARCHIVE_API, get(availability))
        .route("/web/{time}/{*original}", get(snapshot))
}

fn made() -> Timestamp {
    Timestamp::now() - SignedDuration::from_hours(AGE_HOURS)
}

async fn feed(Path(kind): Path<String>, Extension(ports): Extension<Ports>) -> Response {
    let (link, made) = (ports.url_on(HOST, COPIED), made());
    let (media_type, body) = match kind.as_str() {
        "rss" => (
            "application/rss+xml",
            format!(
                r#"<rss version="2.0" xmlns:content="http://purl.org/rss/1.0/modules/content/">
                <channel><title>News</title>
                <item><title>Q & A</title><link>{link}-2</link><description>No.</description></item>
                <item><title>Ferry &amp; bus</title><link>{link}?utm_source=rss</link>
                <pubDate>{}</pubDate><description>A teaser.</description>
                <content:encoded><![CDATA[{TEXT}]]></content:encoded></item></channel></rss>"#,
                made.strftime("%a, %d %b %Y %T GMT")
            ),
        ),
        "atom" => (
            "application/atom+xml",
            format!(
                r#"<feed xmlns="http://www.w3.org/2005/Atom"><title>News</title>
                <entry><id>urn:post:1</id><title>Ferry &amp; bus</title><link href="{link}"/>
                <updated>{made}</updated><content type="html">{}</content></entry></feed>"#,
                TEXT.replace('<', "&lt;")
            ),
        ),
        _ => {
            let item = json!({"id": "1", "url": link, "title": "Ferry & bus",
                "date_published": made, "content_html": TEXT});
            let version = "https://jsonfeed.org/version/1.1";
            let feed = json!({"version": version, "title": "News", "items": [item]});
            ("application/feed+json", feed.to_string())
        }
    };
    ([(header::CONTENT_TYPE, media_type)], body).into_response()
}

async fn availability(
    Query(query): Query<HashMap<String, String>>,
    Extension(ports): Extension<Ports>,
) -> impl IntoResponse {
    let url = &query["url"];
    let time = made().strftime("%Y%m%d%H%M%S").to_string();
    let snapshots = if url.ends_with(COPIED) || url.ends_with(MISLISTED) {
        let listed = ports.url_on(ARCHIVE, &format!("/web/{time}/{url}"));
        json!({"closest": {"available": true, "url": listed, "timestamp": time, "status": "200"}})
    } else {
        json!({})
    };
    Json(json!({"url": url, "archived_snapshots": snapshots}))
}

async fn snapshot(Path((time, original)): Path<(String, String)>) -> Response {
    const LONG_AGO: &str = "20200101000000id_";
    if !time.ends_with("id_") {
        page("The archive's toolbar, and a copy with rewritten links.").into_response()
    } else if original.ends_with(RATE_LIMITED) {
        StatusCode::TOO_MANY_REQUESTS.into_response()
    } else if original.ends_with(UNCOPIED) {
        StatusCode::NOT_FOUND.into_response()
    } else if time > (made() + SignedDuration::from_hours(1)).strftime("%Y%m%d%H%M%S").to_string() {
        let capture_time = made().strftime("%Y%m%d%H%M%S");
        Redirect::temporary(&format!("/web/{capture_time}id_/{original}")).into_response()
    } else if original.ends_with(MISLISTED) && time != LONG_AGO {
        Redirect::temporary(&format!("/web/{LONG_AGO}/{original}")).into_response()
    } else {
        page(TEXT).into_response()
    }
}
