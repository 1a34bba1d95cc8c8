//! The files under `tests/sites/`, each at its own path.

use std::path::Path;

use axum::http::{StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};

pub(super) async fn serve(uri: Uri) -> Response {
    file(&crate::checkout().join("tests/sites"), uri.path()).await
}

/// The file at `path` under `folder`, with the type that its extension implies.
pub(super) async fn file(folder: &Path, path: &str) -> Response {
    let media_type = match path.rsplit('.').next().unwrap_or_default() {
        "html" => "text/html; charset=utf-8",
        "js" | "mjs" => "text/javascript",
        "css" => "text/css",
        "json" => "application/json",
        "xml" => "application/xml",
        "svg" => "image/svg+xml",
        "png" => "image/png",
        "pdf" => "application/pdf",
        _ => "text/plain; charset=utf-8",
    };
    match tokio::fs::read(folder.join(path.trim_start_matches('/'))).await {
        Ok(body) if !path.contains("..") => {
            ([(header::CONTENT_TYPE, media_type)], body).into_response()
        }
        _ => (StatusCode::NOT_FOUND, "Not found").into_response(),
    }
}
