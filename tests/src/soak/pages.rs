//! The pages that a soak asks for. Each shows the mark in its URL, which no other request has.

use axum::Extension;
use axum::extract::RawQuery;
use axum::http::StatusCode;
use axum::response::Html;
use fastrand::Rng;

use crate::Lab;
use crate::lab::{Seen, page};

pub const MARK_PREFIX: &str = "soakmark";
/// Enough for an answer that the gateway reads as a long line.
const LARGE_BYTES: usize = 1200 << 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Page {
    Plain,
    Large,
    /// Filled by a script.
    App,
    Challenge,
    /// A field, and a button that shows what was typed in it.
    Form,
    Silent,
    Drip,
    Endless,
}

impl Page {
    fn path(self) -> &'static str {
        match self {
            Self::Plain => "/soak/plain",
            Self::Large => "/soak/large",
            Self::App => "/soak/app",
            Self::Challenge => "/soak/challenge",
            Self::Form => "/soak/form",
            Self::Silent => "/hostile/silent",
            Self::Drip => "/hostile/drip",
            Self::Endless => "/hostile/endless",
        }
    }

    /// Each page has a host of its own, because the gateway remembers what a host needed.
    pub fn url(self, lab: &Lab, mark: &str, dice: &mut Rng) -> String {
        let (host, path) = (format!("{self:?}.test").to_lowercase(), self.path());
        let url_on = if dice.bool() { Lab::https_url_on } else { Lab::url_on };
        url_on(lab, &host, &format!("{path}?{mark}"))
    }
}

pub fn mark(dice: &mut Rng) -> String {
    format!("{MARK_PREFIX}{:016x}", dice.u64(..))
}

pub fn serve(lab: &Lab) {
    let serve = |it: Page, answer: fn(&str) -> Html<String>| {
        lab.serve(it.path(), async move |RawQuery(mark)| answer(&mark.unwrap_or_default()));
    };
    serve(Page::Plain, page);
    serve(Page::Large, |mark| page(&format!("{mark} {}", "word ".repeat(LARGE_BYTES / 5))));
    serve(Page::App, |mark| {
        let fill = format!("root.innerHTML = `{}`", page(mark).0);
        Html(format!("<div id=root></div><script>setTimeout(() => {{ {fill} }}, 100)</script>"))
    });
    serve(Page::Form, |mark| {
        let button = "<button onclick='shown.textContent = field.value'>Show</button>";
        page(&format!("{mark} <input id=field aria-label=Note> {button} <b id=shown></b>"))
    });
    lab.serve(Page::Challenge.path(), challenge);
}

async fn challenge(
    RawQuery(mark): RawQuery,
    Extension(seen): Extension<Seen>,
) -> (StatusCode, Html<String>) {
    if seen.cookie("lab_cookie").is_some() {
        return (StatusCode::OK, page(&mark.unwrap_or_default()));
    }
    let wall = include_str!("../../sites/challenge-walls/cookie.html");
    (StatusCode::SERVICE_UNAVAILABLE, Html(wall.to_owned()))
}
