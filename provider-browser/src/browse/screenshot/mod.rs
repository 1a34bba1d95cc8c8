//! A picture of the window, the whole page or one element.

mod fragments;
mod pause;
mod redaction;
mod regions;

use abg_protocol::browse::{Happening, Refusal};
use serde_json::{Value, json};

use super::Stop;
use super::handle::Handle;
use super::journal::Journal;
use crate::cdp::{CdpError, text};
use crate::tab::{Tab, World};

/// In pixels. Models refuse pictures with a longer side.
const MAX_SIDE: f64 = 8000.0;

pub enum Subject {
    Window,
    Page,
    Element(Handle),
}

/// A JPEG, in base64, with the values of a saved login covered.
pub async fn take(
    tab: &Tab,
    journal: &Journal,
    subject: Subject,
    quality: u8,
) -> Result<String, Stop> {
    let corners = match &subject {
        Subject::Element(handle) => Some(handle.corners().await?),
        Subject::Window | Subject::Page => None,
    };
    let metrics: Value = tab.cdp().call("Page.getLayoutMetrics", json!({})).await?;
    let metric = |of: &str, name: &str| metrics[of][name].as_f64().unwrap_or_default();
    let window = |name| metric("cssVisualViewport", name);
    let area = match (corners, &subject) {
        (Some([first, last]), _) => {
            let [scroll_x, scroll_y] = get_scroll_position(tab).await?;
            Some([first.x + scroll_x, first.y + scroll_y, last.x - first.x, last.y - first.y])
        }
        (None, Subject::Page) => {
            Some(["x", "y", "width", "height"].map(|it| metric("cssContentSize", it)))
        }
        (None, _) => None,
    };

    let mut request = json!({"format": "jpeg", "quality": quality});
    if let Some([x, y, width, height]) = area {
        if width.min(height) < 1.0 {
            return Err(Refusal::Invisible.into());
        }
        if height > MAX_SIDE {
            journal
                .note(Happening::ScreenshotCut { shown: MAX_SIDE as u32, height: height as u32 });
        }
        let (width, height) = (width.min(MAX_SIDE), height.min(MAX_SIDE));
        request["clip"] = json!({"x": x, "y": y, "width": width, "height": height, "scale": 1});
        request["captureBeyondViewport"] =
            (height > window("clientHeight") || width > window("clientWidth")).into();
    }
    if tab.has_login() {
        return redaction::capture_redacted(tab, request).await;
    }
    Ok(capture_image(tab, request).await?)
}

/// Returns the viewport's position in the coordinates of a screenshot's `clip`, which start at the
/// top left of the content. The scroll offset differs from it on a right-to-left or vertical page.
async fn get_scroll_position(tab: &Tab) -> Result<[f64; 2], CdpError> {
    let script = include_str!("../scripts/find_reversed_axes.js");
    let world = World::of(tab.cdp(), tab.id()).await?;
    let [is_x_reversed, is_y_reversed]: [bool; 2] = world.call_sync(script, None, &[]).await?;
    let metrics: Value = tab.cdp().call("Page.getLayoutMetrics", json!({})).await?;
    let get_metric = |group: &str, name: &str| metrics[group][name].as_f64().unwrap_or_default();
    let axes = [
        (is_x_reversed, "pageX", "width", "clientWidth"),
        (is_y_reversed, "pageY", "height", "clientHeight"),
    ];
    Ok(axes.map(|(is_reversed, offset, content_size, client_size)| {
        let overflow = get_metric("cssContentSize", content_size)
            - get_metric("cssVisualViewport", client_size);
        get_metric("cssVisualViewport", offset) + if is_reversed { overflow.max(0.0) } else { 0.0 }
    }))
}

/// Returns the image in base64. `request` holds the parameters of `Page.captureScreenshot`.
async fn capture_image(tab: &Tab, request: Value) -> Result<String, CdpError> {
    let picture: Value = tab.cdp().call("Page.captureScreenshot", request).await?;
    Ok(text(&picture["data"]).to_owned())
}
