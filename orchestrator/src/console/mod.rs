//! The web console: static files, compiled in. They are public; every call that they make needs
//! the admin token.

use axum::http::header;
use axum::routing::get;

use crate::api::Routes;

/// Only these files and this service, and no way to turn a string into markup or script.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

macro_rules! assets {
    ($($media_type:literal: $($name:literal),+;)+) => {
        [$($((concat!("/console/", $name), $media_type, include_str!(concat!("assets/", $name)))),+),+]
    };
}

pub fn add(routes: &mut Routes) {
    let page = ("/", "text/html; charset=utf-8", include_str!("assets/index.html"));
    let assets = assets! {
        "image/svg+xml": "icon.svg";
        "text/css; charset=utf-8": "controls.css", "layout.css", "theme.css", "views.css";
        "text/javascript; charset=utf-8":
            "api.js", "audit.js", "dialog.js", "dom.js", "format.js", "import-dialog.js",
            "login-row.js", "logins.js", "main.js", "result.js", "status.js", "theme.js",
            "timeline.js", "try.js", "widgets.js";
    };
    for (path, media_type, body) in assets.into_iter().chain([page]) {
        let headers = [
            (header::CONTENT_TYPE, media_type),
            (header::CONTENT_SECURITY_POLICY, POLICY),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (header::REFERRER_POLICY, "no-referrer"),
            // After an upgrade, an old script must not meet a new one.
            (header::CACHE_CONTROL, "no-cache"),
        ];
        routes.file(path, get((headers, body)));
    }
}
