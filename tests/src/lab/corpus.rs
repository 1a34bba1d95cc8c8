//! Real pages, walls and shells, where the corpus is at hand. It is not part of the repository.
//!
//! They are at `/corpus/pages/ID`, `/corpus/shells/ID` and `/corpus/walls/FILE`.

use std::io::Read;
use std::path::PathBuf;

use axum::Router;
use axum::extract::Path;
use axum::http::{StatusCode, header};
use axum::response::{AppendHeaders, Html, IntoResponse, Response};
use axum::routing::get;
use flate2::read::GzDecoder;
use serde::Deserialize;
use serde::de::DeserializeOwned;

/// Headers of a captured response that describe a transfer which is not the lab's.
const TRANSFER_HEADERS: [&str; 5] =
    ["connection", "content-encoding", "content-length", "keep-alive", "transfer-encoding"];

/// `ABG_CORPUS`, or else `shared/corpus` beside the checkout. Says so when it is absent, so that a
/// test can simply return.
pub fn folder() -> Option<PathBuf> {
    let folder = std::env::var_os("ABG_CORPUS")
        .map_or_else(|| crate::checkout().join("../shared/corpus"), PathBuf::from);
    if !folder.is_dir() {
        eprintln!("skipped: there is no corpus at {}; set ABG_CORPUS", folder.display());
        return None;
    }
    Some(folder)
}

/// The rows of one of the corpus's JSON Lines files, such as `truth.jsonl`.
pub fn rows<T: DeserializeOwned>(file: &str) -> Option<Vec<T>> {
    let lines = std::fs::read_to_string(folder()?.join(file)).unwrap();
    Some(lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect())
}

/// The path of each real page. Without the corpus there are none.
pub fn page_paths() -> Vec<String> {
    let files = folder().into_iter().flat_map(|it| std::fs::read_dir(it.join("pages")).unwrap());
    let path = |file: std::fs::DirEntry| {
        Some(format!("/corpus/pages/{}", file.file_name().to_str()?.strip_suffix(".html.gz")?))
    };
    let mut paths: Vec<_> = files.flatten().filter_map(path).collect();
    paths.sort();
    paths
}

pub(super) fn router() -> Router {
    Router::new().route(
        "/corpus/{kind}/{name}",
        get(async |Path((kind, name)): Path<(String, String)>| {
            match kind.as_str() {
                "pages" | "shells" if !name.contains('/') => page(&kind, &name),
                "walls" => wall(&name),
                _ => None,
            }
            .ok_or(StatusCode::NOT_FOUND)
        }),
    )
}

fn page(kind: &str, id: &str) -> Option<Response> {
    let file = std::fs::File::open(folder()?.join(format!("{kind}/{id}.html.gz"))).ok()?;
    let mut html = Vec::new();
    GzDecoder::new(file).read_to_end(&mut html).unwrap();
    Some(Html(html).into_response())
}

#[derive(Deserialize)]
struct Wall {
    file: String,
    status: Option<u16>,
    headers: Option<Vec<(String, String)>>,
}

/// A wall whose status was not recorded gets 200, the one that gives least away.
fn wall(file: &str) -> Option<Response> {
    let wall = rows::<Wall>("walls/index.jsonl")?.into_iter().find(|wall| wall.file == file)?;
    let mut headers = wall.headers.unwrap_or_default();
    headers.retain(|(name, _)| !TRANSFER_HEADERS.contains(&name.as_str()));
    let recorded_type = headers.extract_if(.., |(name, _)| name == "content-type").last();
    let media_type = recorded_type.map_or("text/html".to_owned(), |(_, value)| value);
    let status = StatusCode::from_u16(wall.status.unwrap_or(200)).unwrap();
    let body = std::fs::read(folder()?.join("walls").join(file)).unwrap();
    let typed = ([(header::CONTENT_TYPE, media_type)], body);
    Some((status, AppendHeaders(headers), typed).into_response())
}
