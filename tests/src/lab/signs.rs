//! `/signs/`, over TLS: a page that looks for signs of automation, and lists those that it finds.

use std::collections::BTreeMap;

use axum::response::{Html, IntoResponse};
use axum::routing::get;
use axum::{Extension, Json, Router};

use super::Seen;

pub(super) fn router() -> Router {
    Router::new().route("/signs/", get(page)).route("/signs/headers", get(headers))
}

/// Only a document can ask for the detailed client hints.
async fn page() -> impl IntoResponse {
    let html = std::fs::read_to_string(crate::checkout().join("tests/sites/signs/index.html"));
    ([("accept-ch", "Sec-CH-UA-Full-Version-List")], Html(html.unwrap()))
}

async fn headers(Extension(seen): Extension<Seen>) -> impl IntoResponse {
    let value = |name: &str| (name.to_owned(), seen.header(name).map(str::to_owned));
    Json(seen.headers.keys().map(|name| value(name.as_str())).collect::<BTreeMap<_, _>>())
}
