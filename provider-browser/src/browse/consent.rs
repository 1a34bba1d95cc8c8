//! Clicks the button that refuses consent, for browsing sessions and for fetches.

use super::Stop;
use super::handle::{Handle, click};
use super::tree::{Element, Exposed, banner, gather};
use crate::tab::Tab;

pub(super) async fn click_refusal(tab: &Tab, button: &Element) -> Result<(), Stop> {
    let handle = Handle::of(button).await?;
    Ok(click(tab, handle.approach(tab).await?).await?)
}

/// Returns the refusal button of a page that has been classified as a consent wall.
pub async fn find_wall_refusal(tab: &Tab) -> Option<RefusalButton> {
    // A wall may extend below the viewport, so the height is not limited.
    let page = gather(tab, u32::MAX, &mut Exposed::default()).await.ok()?;
    let index = banner::find_wall_refusal(&page.nodes)?;
    Some(RefusalButton(page.elements[index].clone()))
}

pub struct RefusalButton(Element);

impl RefusalButton {
    /// The caller observes the page for the outcome: a successful click can report an error too, if
    /// it removes the button's frame.
    pub async fn click(&self, tab: &Tab) {
        drop(click_refusal(tab, &self.0).await);
    }
}
