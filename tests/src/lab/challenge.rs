//! Bot checks of several builds, at `/challenge/KIND` and every path below it.
//!
//! | Kind | Wall | Clears |
//! |---|---|---|
//! | `cookie` | 503 | after 1 s, by a cookie and a reload |
//! | `work` | 403 | by a proof of work in a worker, posted in a form |
//! | `loader` | 401, nothing but a script tag | when that script has asked the server for a pass |
//! | `interstitial` | 200, with more text than the page | after 300 ms |
//! | `bound` | 403 | with a pass that is good for one User-Agent and its client hints |
//! | `stealth-only` | 403 | only in a browser that has plug-ins and `window.chrome` |
//! | `never` | 503 | never; it keeps reloading |
//! | `captcha`, `checkbox` | 403 | only for a person |
//!
//! The pass is the cookie `lab_KIND`. The walls are in `tests/sites/challenge-walls/`.

use axum::extract::Path;
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::get;
use axum::{Extension, Form, Router};
use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::{Seen, page};

/// What the page behind every wall says.
pub const CONTENT: &str = "The gate is open, and this is what lay behind it.";

/// The kinds that any browser gets through.
pub const CLEARING: [&str; 5] = ["cookie", "work", "loader", "interstitial", "bound"];

#[derive(Deserialize)]
struct Place {
    kind: String,
}

pub(super) fn router() -> Router {
    let guarded = get(guard).post(check_work);
    Router::new()
        .route("/challenge/{kind}", guarded.clone())
        .route("/challenge/{kind}/{*rest}", guarded)
        .route("/challenge-walls/pass", get(issue_pass))
}

/// The value of the cookie that lets this visitor in.
fn pass(kind: &str, seen: &Seen) -> String {
    let bound_to = ["user-agent", "sec-ch-ua", "sec-ch-ua-platform"]
        .map(|name| seen.header(name).filter(|_| kind == "bound").unwrap_or_default());
    hex::encode(Sha256::digest(format!("{kind}{bound_to:?}")))
}

fn set_pass(kind: &str, seen: &Seen) -> [(header::HeaderName, String); 1] {
    [(header::SET_COOKIE, format!("lab_{kind}={}; Path=/; HttpOnly", pass(kind, seen)))]
}

async fn guard(Path(Place { kind }): Path<Place>, Extension(seen): Extension<Seen>) -> Response {
    let pass = pass(&kind, &seen);
    if seen.cookie(&format!("lab_{kind}")) == Some(&pass) {
        return page(CONTENT).into_response();
    }
    let status = match kind.as_str() {
        "interstitial" => StatusCode::OK,
        "loader" => StatusCode::UNAUTHORIZED,
        "cookie" | "never" => StatusCode::SERVICE_UNAVAILABLE,
        _ => StatusCode::FORBIDDEN,
    };
    let file = crate::checkout().join(format!("tests/sites/challenge-walls/{kind}.html"));
    match std::fs::read_to_string(file) {
        Ok(wall) => {
            let wall = Html(wall.replace("{pass}", &pass));
            (status, [(header::CACHE_CONTROL, "no-store")], wall).into_response()
        }
        Err(_) => StatusCode::NOT_FOUND.into_response(),
    }
}

async fn issue_pass(Extension(seen): Extension<Seen>) -> impl IntoResponse {
    set_pass("loader", &seen)
}

#[derive(Deserialize)]
struct Work {
    nonce: u64,
}

/// The sum is one that needs no `crypto.subtle`, which pages over plain HTTP lack.
async fn check_work(Extension(seen): Extension<Seen>, Form(work): Form<Work>) -> Response {
    let hash = (0..4).fold(work.nonce as u32, |x, _| (x ^ (x >> 15)).wrapping_mul(0x2c1b_3c6d));
    if work.nonce == 0 || hash >> 10 != 0 {
        return StatusCode::FORBIDDEN.into_response();
    }
    (set_pass("work", &seen), Redirect::to(&seen.path)).into_response()
}
