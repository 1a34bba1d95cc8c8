//! Takes a screenshot in which the values of a saved login are covered. Only the image is changed.

use abg_protocol::{Failure, Reason};
use serde_json::{Value, json};

use super::pause::PauseGuard;
use super::regions::{Rect, find_regions};
use super::{capture_image, get_scroll_position};
use crate::browse::Stop;
use crate::cdp::CdpError;
use crate::tab::{Tab, call_isolated};

/// A paused page can still move, as during a smooth scroll or when an image loads.
const MAX_ATTEMPTS: usize = 4;

/// Returns a JPEG in base64, or an error if the values could not be located. `request` holds the
/// parameters of `Page.captureScreenshot`.
pub async fn capture_redacted(tab: &Tab, request: Value) -> Result<String, Stop> {
    for _ in 0..MAX_ATTEMPTS {
        let Some((image, regions)) = capture_with_regions(tab, &request).await? else { continue };
        if regions.is_empty() {
            return Ok(image);
        }
        let script = include_str!("../scripts/redact_image.js");
        let arguments = [json!(image), json!(regions), request["quality"].clone()];
        return Ok(call_isolated(tab.cdp(), tab.id(), script, &arguments).await?);
    }
    let evidence = format!("the layout changed during each of {MAX_ATTEMPTS} captures");
    let detail = "No screenshot was taken: the page shows a value of the saved login, and moved \
                  before it could be covered.";
    Err(Stop::Failed(Failure::new(Reason::TimedOut, evidence).with_detail(detail)))
}

/// Returns the image and the regions to cover in it, or `None` if they moved during the capture.
/// The image is a PNG if there are regions, since it will be encoded again.
async fn capture_with_regions(
    tab: &Tab,
    request: &Value,
) -> Result<Option<(String, Vec<Rect>)>, CdpError> {
    let _pause = PauseGuard::pause(tab, request["captureBeyondViewport"] == true).await?;
    let regions = find_image_regions(tab, request).await?;
    let mut capture_request = request.clone();
    if !regions.is_empty() {
        capture_request["format"] = "png".into();
        capture_request["optimizeForSpeed"] = true.into();
    }
    let image = capture_image(tab, capture_request).await?;
    Ok((find_image_regions(tab, request).await? == regions).then_some((image, regions)))
}

/// The regions to cover, relative to the top left corner of the image that `request` describes.
async fn find_image_regions(tab: &Tab, request: &Value) -> Result<Vec<Rect>, CdpError> {
    let regions = find_regions(tab).await?;
    let [scroll_x, scroll_y] = get_scroll_position(tab).await?;
    let [offset_x, offset_y] = [(scroll_x, "x"), (scroll_y, "y")].map(|(scroll_position, axis)| {
        request["clip"][axis].as_f64().map_or(0.0, |clip_start| scroll_position - clip_start)
    });
    let translate = |rect: Rect| Rect { x: rect.x + offset_x, y: rect.y + offset_y, ..rect };
    Ok(regions.into_iter().map(translate).collect())
}
