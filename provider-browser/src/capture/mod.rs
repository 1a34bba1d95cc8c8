//! The composed page as HTML: shadow roots flattened, frames inlined, hidden text marked.
//!
//! It is built from Chromium's DOM snapshots, which see into closed shadow roots and run no script.

mod camouflage;
mod encoding;
mod gaps;
mod html;
mod load_error;
pub mod snapshot;
mod visibility;

use std::collections::HashMap;
use std::time::Duration;

use abg_page::Body;
use abg_protocol::Reading;

pub use self::gaps::{Gaps, says_wait};
use self::snapshot::{Snapshot, Style};
use crate::cdp::CdpError;
use crate::tab::{Frame, Tab};

/// A frame whose process hangs is left out after this long.
const FRAME_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Capture {
    /// Where the document says it is, which a script may have changed.
    pub url: String,
    pub html: String,
    /// Bytes of text that show.
    pub text_bytes: usize,
    pub gaps: Gaps,
    /// The main document's `<noscript>` elements with their markup, which `html` leaves out.
    pub noscript: String,
    /// It seems to be UTF-8 that was read in an encoding which the document does not declare.
    pub is_garbled: bool,
    /// A request has failed, and the page shows an error message in place of its content.
    pub shows_load_error: bool,
}

impl Capture {
    /// A caller's CSS is written for the DOM as it is. Without any, the page reads best with its
    /// nesting repaired, as that of a page over HTTP is.
    pub fn body(&self, reading: &Reading) -> Body<'_> {
        if reading.selector.is_some() || reading.wait_for.is_some() {
            Body::Verbatim(&self.html)
        } else {
            Body::Rendered(&self.html)
        }
    }
}

/// What tells whether a person would see a text.
const STYLES: &[Style] = &[
    Style::AnimationName,
    Style::BackgroundColor,
    Style::BackgroundImage,
    Style::Color,
    Style::ContentVisibility,
    Style::FontSize,
    Style::Opacity,
    Style::OverflowX,
    Style::Position,
    Style::TextShadow,
    Style::TransitionDuration,
    Style::Visibility,
];

/// The snapshots of frames in other processes, by the session and node of their `<iframe>`.
type RemoteFrames = HashMap<(String, i64), Snapshot>;

pub async fn capture(tab: &Tab) -> Result<Capture, CdpError> {
    let main = Snapshot::take(tab.cdp(), STYLES).await?;
    let take = async |frame: Frame| Snapshot::take(&frame.cdp, STYLES).await.ok();
    let capture = html::compose(&main, &tab.read_remote_frames(FRAME_TIMEOUT, take).await);
    tab.refresh_mask().await?;
    let shows_load_error = tab.state().traffic.get_failure().is_some()
        && main.document(0).is_some_and(load_error::shows_load_error);
    Ok(Capture { shows_load_error, ..capture })
}
