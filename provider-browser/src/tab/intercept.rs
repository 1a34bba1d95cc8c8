//! Requests that are answered here, and responses that are read here instead of rendered.

use abg_protocol::{Reason, is_redirect, is_web};
use serde_json::{Value, json};

use super::paused::Paused;
use super::traffic::MAX_FRAME_BYTES;
use super::{Ending, Head, Tab};
use crate::cdp::{Cdp, text};

/// A transparent GIF. Unlike a failure, it gives a script the `load` event that it may wait for.
const PIXEL: &str = "R0lGODlhAQABAIAAAAAAAAAAACH5BAEAAAAALAAAAAABAAEAAAIBRAA7";

#[derive(Clone, Copy, PartialEq)]
pub enum Interception {
    /// Only where the main document redirects to is checked. Files are shown or downloaded.
    Redirects,
    /// A main document that is not HTML ends the navigation as a file.
    Files,
    /// That, and images, media and fonts are not fetched.
    FilesAndDecoration,
    /// Every document is empty, and nothing reaches the network.
    Everything,
}

impl Interception {
    pub(super) fn enable(self, target: &Cdp) {
        let documents = json!({"resourceType": "Document", "requestStage": "Response"});
        let of_type = |kind| json!({"resourceType": kind});
        let patterns = match self {
            Self::Redirects | Self::Files => json!([documents]),
            Self::FilesAndDecoration => {
                json!([documents, of_type("Image"), of_type("Media"), of_type("Font")])
            }
            Self::Everything => json!([{}]),
        };
        target.tell("Fetch.enable", json!({"patterns": patterns, "handleAuthRequests": true}));
    }
}

/// Full Chromium would show a password prompt and wait.
pub(super) fn decline_login(target: &Cdp, params: &Value) {
    let answer = json!({"response": "CancelAuth"});
    let params = json!({"requestId": params["requestId"], "authChallengeResponse": answer});
    target.tell("Fetch.continueWithAuth", params);
}

impl Tab {
    pub fn intercept(&self, interception: Interception) {
        self.0.state.send_modify(|state| state.interception = Some(interception));
        interception.enable(self.cdp());
    }

    /// Asks for the main document again, and reads all of it before any is rendered.
    pub fn reload_buffered(&self) {
        let url = self.state().navigation.url.clone();
        if let Some(mut url) = url {
            self.cdp().tell("Page.stopLoading", json!({}));
            // With a fragment, a navigation to the same address only scrolls.
            url.set_fragment(None);
            self.navigate(&url);
            self.0.state.send_modify(|state| state.navigation.is_buffered = true);
        }
    }

    pub(super) fn on_paused(&self, target: &Cdp, params: &Value) {
        let paused = Paused::new(target, params);
        let has_response =
            params["responseStatusCode"].is_u64() || params["responseErrorReason"].is_string();
        match (has_response, text(&params["resourceType"])) {
            (true, _) => match Head::of_paused(params) {
                Some(head) if params["frameId"] == self.id() => self.on_main_response(paused, head),
                Some(head) => self.render_with_encoding(paused, head),
                None => paused.proceed(),
            },
            (false, "Image") => paused.answer("image/gif", PIXEL),
            (false, "Document") => paused.answer("text/html", ""),
            (false, _) => paused.abort(),
        }
    }

    fn on_main_response(&self, paused: Paused, head: Head) {
        if let Some(location) = head.header("location").filter(|_| is_redirect(head.status)) {
            if head.url.join(location).is_ok_and(|url| is_web(&url)) {
                return paused.proceed();
            }
            self.end(Ending::Failed(head.failure(Reason::BadRedirect, "Location is not http(s)")));
            paused.abort();
        } else if self.state().interception == Some(Interception::Redirects) {
            self.render_with_encoding(paused, head);
        } else if matches!(head.status, 204 | 205) {
            if self.state().navigation.shown.is_empty() {
                self.end(Ending::File(head, Vec::new()));
            }
            paused.abort();
        } else if head.is_html() && !self.state().navigation.is_buffered {
            paused.proceed();
        } else {
            tokio::spawn(self.clone().take_file(paused, head));
        }
    }

    /// Chromium guesses an undeclared encoding from the first bytes, or takes the parent frame's. So a
    /// document that cannot be requested again is buffered, and its encoding detected from all of it.
    /// One of unknown length may be a stream, and is not held back.
    fn render_with_encoding(&self, paused: Paused, head: Head) {
        let max_bytes = self.0.shared.max_body_bytes.min(MAX_FRAME_BYTES);
        let length = head.header("content-length").and_then(|length| length.parse().ok());
        let is_bounded = length.is_some_and(|length| (1..=max_bytes).contains(&length));
        if head.status != 200 || !head.is_html() || head.names_charset() || !is_bounded {
            return paused.proceed();
        }
        // Decompression can make the body longer than `length`.
        let max_body_bytes = self.0.shared.max_body_bytes;
        tokio::spawn(async move {
            match paused.body(max_body_bytes).await {
                Ok(Some(body)) => paused.render(&head, &body),
                Ok(None) | Err(_) => paused.abort(),
            }
        });
    }

    async fn take_file(self, paused: Paused, head: Head) {
        let ending = match paused.body(self.0.shared.max_body_bytes).await {
            Ok(Some(body)) if is_page(&head, &body) => return paused.render(&head, &body),
            Ok(Some(body)) => Ending::File(head, body),
            Ok(None) => Ending::Failed(head.failure(Reason::TooLarge, "the body passed the cap")),
            Err(error) => Ending::Failed(head.failure(Reason::ConnectionFailed, error.to_string())),
        };
        self.end(ending);
        paused.abort();
    }
}

fn is_page(head: &Head, body: &[u8]) -> bool {
    let is_untyped = head.header("content-type").is_none_or(str::is_empty)
        && head.header("content-disposition").is_none();
    let body = body.trim_ascii_start();
    (head.is_html() && !body.starts_with(b"%PDF-")) || (is_untyped && body.starts_with(b"<"))
}
