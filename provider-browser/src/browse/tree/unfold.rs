//! Makes Chromium lay out what `content-visibility: auto` lets it skip.
//!
//! Skipped content is in no accessibility tree, so the lower part of such a page would be missing.
//! The rule goes into an inspector style sheet, which the page cannot list.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::timeout;

use crate::capture::snapshot::{Document, Kind, Style};
use crate::cdp::{Cdp, CdpError};

/// The CSS domain first waits for the page's own style sheets.
const PATIENCE: Duration = Duration::from_secs(1);

/// True if there was something to unfold, so that the snapshot is out of date.
pub async fn unfold(target: &Cdp, document: Document<'_>) -> bool {
    let skippable = document.nodes().filter(|node| {
        node.style(Style::ContentVisibility) == "auto" && node.kind() == Kind::Element
    });
    let selectors: BTreeSet<_> = skippable
        .filter(|node| node.name().bytes().all(|it| it.is_ascii_alphanumeric() || it == b'-'))
        .map(|node| match node.attribute("class") {
            Some(class) => format!("{}[class={}]", node.name(), json!(class)),
            None => format!("{}:not([class])", node.name()),
        })
        .collect();
    if selectors.is_empty() {
        return false;
    }
    let selectors = Vec::from_iter(selectors).join(",");
    let rule =
        format!(":is({selectors}):not([hidden]) {{ content-visibility: visible !important }}");
    let added = timeout(PATIENCE, add_rule(target, document.frame_id(), &rule)).await;
    target.tell("CSS.disable", json!({}));
    target.tell("DOM.disable", json!({}));
    matches!(added, Ok(Ok(())))
}

async fn add_rule(target: &Cdp, frame_id: &str, rule: &str) -> Result<(), CdpError> {
    target.tell("DOM.enable", json!({}));
    target.run("CSS.enable", json!({})).await?;
    let sheet = json!({"frameId": frame_id, "force": true});
    let sheet: Value = target.call("CSS.createStyleSheet", sheet).await?;
    let content = json!({"styleSheetId": sheet["styleSheetId"], "text": rule});
    target.run("CSS.setStyleSheetText", content).await
}
