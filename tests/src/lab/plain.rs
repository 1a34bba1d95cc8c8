//! Statuses, redirects and cookies.
//!
//! | Path | Answer |
//! |---|---|
//! | `/status/CODE` | that status; `?retry-after=S` and any other pair becomes a header |
//! | `/redirect?to=URL` | a 302; `status=` changes that, and each `cookie=` is a `Set-Cookie` |
//! | `/cookies` | a page that lists the cookies that came, as `Cookies: [a=1; b=2]` |
//! | `/cookies/needed` | the page, after a redirect that sets the cookie which it needs |
//! | `/redirect/loop` | a redirect to itself |
//! | `/delay/MS` | a page, after that long |

use std::time::Duration;

use axum::extract::{Path, Query};
use axum::http::{StatusCode, header};
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use axum::routing::{any, get};
use axum::{Extension, Router};
use url::form_urlencoded::Serializer;

use super::{Seen, page};

type Pairs = Query<Vec<(String, String)>>;

pub(super) fn router() -> Router {
    Router::new()
        .route("/status/{code}", any(status))
        .route("/redirect", any(redirect))
        .route("/redirect/loop", get(Redirect::temporary("/redirect/loop")))
        .route("/cookies", get(cookies))
        .route("/cookies/needed", get(cookie_needed))
        .route("/delay/{ms}", get(delay))
}

/// The path of a redirect to `to` that also sends these `Set-Cookie` values.
pub fn redirect_path(to: &str, cookies: &[&str]) -> String {
    let mut query = Serializer::new(String::new());
    query.append_pair("to", to).extend_pairs(cookies.iter().map(|cookie| ("cookie", cookie)));
    format!("/redirect?{}", query.finish())
}

async fn status(Path(code): Path<u16>, Query(headers): Pairs) -> impl IntoResponse {
    let status = StatusCode::from_u16(code).unwrap();
    (status, AppendHeaders(headers), status.to_string())
}

async fn redirect(Query(pairs): Pairs) -> impl IntoResponse {
    let mut status = StatusCode::FOUND;
    let mut headers = Vec::new();
    for (name, value) in pairs {
        match name.as_str() {
            "status" => status = value.parse().unwrap(),
            "to" => headers.push((header::LOCATION, value)),
            "cookie" => headers.push((header::SET_COOKIE, value)),
            _ => {}
        }
    }
    (status, AppendHeaders(headers))
}

async fn cookies(Extension(seen): Extension<Seen>) -> impl IntoResponse {
    page(&format!("Cookies: [{}]", seen.cookies().join("; ").replace('<', "&lt;")))
}

async fn cookie_needed(Extension(seen): Extension<Seen>) -> Response {
    match seen.cookie("visited") {
        Some(_) => page("The cookie came back.").into_response(),
        None => ([(header::SET_COOKIE, "visited=yes")], Redirect::to(&seen.path)).into_response(),
    }
}

async fn delay(Path(ms): Path<u64>) -> impl IntoResponse {
    tokio::time::sleep(Duration::from_millis(ms)).await;
    page("Worth the wait.")
}
