//! Pages whose content comes from a script, each built in another way. They are in
//! `tests/sites/dynamic/`; this is what they talk to.
//!
//! | Path | Answer |
//! |---|---|
//! | `/dynamic/story.json?ms=N` | the story, after that long; also as `story.html` and `story.js` |
//! | `/dynamic/socket`, `/dynamic/events` | the story after 300 ms, on a channel that stays open |
//! | `/debian/PATH` | a framework, from `/usr/share/PATH` |

use std::path::Path as FilePath;
use std::time::Duration;

use axum::extract::ws::WebSocketUpgrade;
use axum::extract::{Path, Query};
use axum::http::header;
use axum::response::sse::{Event, Sse};
use axum::response::{Html, IntoResponse};
use axum::routing::get;
use axum::{Json, Router};
use futures_util::{StreamExt, stream};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::files;

/// The last sentence of the story that every page ends up showing.
pub const TEXT: &str = "By morning the harbour was full of boats again.";

const TITLE: &str = "The night the tide came back";
const PARAGRAPHS: [&str; 3] = [
    "For three days the water had stood far out in the bay, and the fishing boats lay on their \
     sides in the mud. Nobody in the village could remember anything like it, and the oldest of \
     them had been watching that shore for ninety years.",
    "On the fourth night the lighthouse keeper heard a sound like wind in a field of barley. She \
     took her lamp down the steps and saw the first thin line of foam come sliding over the flats, \
     lifting the weed and filling the footprints as it came.",
    TEXT,
];
const CHANNEL_DELAY: Duration = Duration::from_millis(300);

#[derive(Clone, Copy)]
pub struct Dynamic {
    pub path: &'static str,
    /// How long the page itself takes to show `text`.
    pub delay_ms: u64,
    pub text: &'static str,
}

const fn page(path: &'static str, delay_ms: u64) -> Dynamic {
    Dynamic { path, delay_ms, text: TEXT }
}

/// The plainest of apps: one fetch, then the content.
pub const APP: Dynamic = page("/dynamic/fetch.html", 300);

/// Over plain HTTP, none of these shows its story.
pub const PAGES: &[Dynamic] = &[
    APP,
    page("/dynamic/angular.html", 300),
    page("/dynamic/animation-end.html", 400),
    page("/dynamic/backbone.html", 300),
    page("/dynamic/chain.html", 600),
    page("/dynamic/custom-element.html", 300),
    page("/dynamic/d3.html", 300),
    page("/dynamic/document-write.html", 300),
    page("/dynamic/event-stream.html", 300),
    page("/dynamic/frame-message.html", 300),
    page("/dynamic/hash-router.html", 300),
    page("/dynamic/indexed-db.html", 300),
    page("/dynamic/jquery.html", 300),
    page("/dynamic/module.html", 300),
    page("/dynamic/polling.html", 600),
    page("/dynamic/react.html", 300),
    page("/dynamic/redirect.html", 500),
    page("/dynamic/service-worker.html", 300),
    page("/dynamic/skeleton.html", 1500),
    page("/dynamic/timer.html", 800),
    page("/dynamic/typewriter.html", 600),
    page("/dynamic/vue.html", 300),
    page("/dynamic/websocket.html", 300),
    page("/dynamic/worker.html", 400),
];

pub(super) fn router() -> Router {
    let script = async |delay| {
        let story = after(delay).await;
        ([(header::CONTENT_TYPE, "text/javascript")], format!("globalThis.story = {story};"))
    };
    let framework =
        async |Path(path): Path<String>| files::file(FilePath::new("/usr/share"), &path).await;
    Router::new()
        .route("/dynamic/story.json", get(async |delay| Json(after(delay).await)))
        .route("/dynamic/story.js", get(script))
        .route("/dynamic/story.html", get(fragment))
        .route("/dynamic/socket", get(socket))
        .route("/dynamic/events", get(events))
        .route("/debian/{*path}", get(framework))
}

#[derive(Deserialize)]
struct Delay {
    #[serde(default)]
    ms: u64,
}

fn story() -> Value {
    json!({"title": TITLE, "paragraphs": PARAGRAPHS})
}

async fn after(Query(delay): Query<Delay>) -> Value {
    sleep(Duration::from_millis(delay.ms)).await;
    story()
}

async fn fragment(delay: Query<Delay>) -> Html<String> {
    after(delay).await;
    Html(format!("<h1>{TITLE}</h1><p>{}</p>", PARAGRAPHS.join("</p><p>")))
}

async fn socket(upgrade: WebSocketUpgrade) -> impl IntoResponse {
    upgrade.on_upgrade(async |mut socket| {
        sleep(CHANNEL_DELAY).await;
        let _ = socket.send(story().to_string().into()).await;
        while socket.recv().await.is_some() {}
    })
}

async fn events() -> impl IntoResponse {
    let story = stream::once(async {
        sleep(CHANNEL_DELAY).await;
        Ok::<_, !>(Event::default().data(story().to_string()))
    });
    Sse::new(story.chain(stream::pending()))
}
