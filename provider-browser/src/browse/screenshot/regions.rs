//! Locates the values of a saved login on a rendered page, in every frame and shadow root.

use std::collections::HashMap;
use std::time::Duration;

use abg_page::mask::FragmentMatch;
use futures_util::future::try_join_all;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::fragments::{Fragment, Source, list_fragments};
use crate::capture::snapshot::{Document, Node, Snapshot, Style};
use crate::cdp::{Cdp, CdpError};
use crate::tab::{Frame, Tab, World};

/// A frame whose process does not answer in this time is covered entirely.
const FRAME_TIMEOUT: Duration = Duration::from_secs(2);
const STYLES: &[Style] = &[Style::Visibility];
/// In pixels. Opposite sides of a frame that differ by more indicate a perspective transform.
const PARALLEL_TOLERANCE: f64 = 1.0;

/// In CSS pixels.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Rect {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
}

impl Rect {
    fn from_points(points: [[f64; 2]; 4]) -> Self {
        let [(x, width), (y, height)] = [0, 1].map(|axis| {
            let mut coordinates = points.map(|point| point[axis]);
            coordinates.sort_by(f64::total_cmp);
            (coordinates[0], coordinates[3] - coordinates[0])
        });
        Self { x, y, width, height }
    }
}

/// The corners of a frame's content box after transforms, clockwise from its top left.
#[derive(Clone, Copy)]
struct Quad([[f64; 2]; 4]);

impl Quad {
    /// The coordinates are relative to the viewport of the topmost frame in `owner`'s process.
    async fn from_frame_owner(target: &Cdp, owner: Node<'_>) -> Result<Self, CdpError> {
        #[derive(Deserialize)]
        struct Response {
            model: BoxModel,
        }
        #[derive(Deserialize)]
        struct BoxModel {
            content: [f64; 8],
        }
        let params = json!({"backendNodeId": owner.backend_id()});
        let Response { model } = target.call("DOM.getBoxModel", params).await?;
        Ok(Self([0, 2, 4, 6].map(|index| [model.content[index], model.content[index + 1]])))
    }

    /// Maps `rect`, which is relative to the frame's `viewport`, into this quad. Returns `None` if
    /// it is outside the viewport.
    fn project(self, rect: Rect, viewport: Rect) -> Option<Rect> {
        let [left, right] =
            [rect.x, rect.x + rect.width].map(|x| (x / viewport.width.max(1.0)).clamp(0.0, 1.0));
        let [top, bottom] =
            [rect.y, rect.y + rect.height].map(|y| (y / viewport.height.max(1.0)).clamp(0.0, 1.0));
        if left == right || top == bottom {
            return None;
        }
        let [origin, top_right, bottom_right, bottom_left] = self.0;
        let interpolate = |[x, y]: [f64; 2]| {
            [0, 1].map(|axis| {
                let start = origin[axis];
                start + x * (top_right[axis] - start) + y * (bottom_left[axis] - start)
            })
        };
        let [x, y] = interpolate([1.0, 1.0]);
        let is_affine = (x - bottom_right[0]).hypot(y - bottom_right[1]) <= PARALLEL_TOLERANCE;
        let corners = [[left, top], [right, top], [right, bottom], [left, bottom]];
        Some(Rect::from_points(if is_affine { corners.map(interpolate) } else { self.0 }))
    }
}

/// Returns the regions that show a value, relative to the tab's viewport. A frame that cannot be
/// read is one such region.
pub async fn find_regions(tab: &Tab) -> Result<Vec<Rect>, CdpError> {
    let snapshot = Snapshot::take(tab.cdp(), STYLES).await?;
    let take_snapshot = async |frame: Frame| Snapshot::take(&frame.cdp, STYLES).await.ok();
    let remote_frames = tab.read_remote_frames(FRAME_TIMEOUT, take_snapshot).await;
    tab.refresh_mask().await?;
    let document = snapshot.document(0).ok_or(CdpError::Gone)?;
    let (regions, _) = Locator { tab, remote_frames }.find_in_document(document, None, 0).await?;
    Ok(regions)
}

struct Locator<'a> {
    tab: &'a Tab,
    /// By the session and node of their `<iframe>`.
    remote_frames: HashMap<(String, i64), Snapshot>,
}

impl Locator<'_> {
    /// Returns the regions in `document` and its frames, relative to the topmost frame in its
    /// process, and the document's own viewport. `quad` is `None` for that topmost frame.
    async fn find_in_document(
        &self,
        document: Document<'_>,
        quad: Option<Quad>,
        depth: usize,
    ) -> Result<(Vec<Rect>, Rect), CdpError> {
        let target = self.tab.cdp().session(&document.snapshot.session);
        let (mut regions, viewport) = self.measure_matches(&target, document).await?;
        if let Some(quad) = quad {
            regions = regions.into_iter().filter_map(|it| quad.project(it, viewport)).collect();
        }
        let is_drawn = |node: &Node| node.bounds().is_some_and(|it| it.width.min(it.height) > 0.0);
        for owner in document.nodes().filter(is_drawn) {
            let remote = self.get_remote_document(owner);
            if remote.or(owner.content_document()).is_none() && !owner.is_any(&["iframe", "frame"])
            {
                continue;
            }
            let quad = Quad::from_frame_owner(&target, owner).await?;
            let frame_regions = Box::pin(self.find_in_frame(owner, quad, depth + 1)).await;
            regions.extend(frame_regions.unwrap_or_else(|| vec![Rect::from_points(quad.0)]));
        }
        Ok((regions, viewport))
    }

    /// Returns `None` if the frame cannot be read.
    async fn find_in_frame(&self, owner: Node<'_>, quad: Quad, depth: usize) -> Option<Vec<Rect>> {
        if depth > Frame::MAX_DEPTH {
            return None;
        }
        if let Some(document) = owner.content_document() {
            return Some(self.find_in_document(document, Some(quad), depth).await.ok()?.0);
        }
        let document = self.get_remote_document(owner)?;
        let (regions, viewport) = self.find_in_document(document, None, depth).await.ok()?;
        Some(regions.into_iter().filter_map(|rect| quad.project(rect, viewport)).collect())
    }

    fn get_remote_document(&self, owner: Node) -> Option<Document<'_>> {
        let key = (owner.document.snapshot.session.clone(), owner.backend_id());
        self.remote_frames.get(&key)?.document(0)
    }

    /// Returns the regions in `document` itself, relative to its viewport, and that viewport.
    async fn measure_matches(
        &self,
        target: &Cdp,
        document: Document<'_>,
    ) -> Result<(Vec<Rect>, Rect), CdpError> {
        let world = World::of(target, document.frame_id()).await?;
        let script = include_str!("../scripts/measure_viewport.js");
        let (viewport, pixel_ratio): (Rect, f64) = world.call_sync(script, None, &[]).await?;

        let fragments = list_fragments(document);
        let texts: Vec<_> = fragments.iter().map(|fragment| fragment.text).collect();
        let select_indices = |is_selected: fn(&Fragment) -> bool| -> Vec<usize> {
            (0..fragments.len()).filter(|&index| is_selected(&fragments[index])).collect()
        };
        let text_node_indices = select_indices(|it| matches!(it.source, Source::TextNode(_)));
        let visible_indices = select_indices(|it| it.is_visible);
        let sequences = [&text_node_indices[..], &visible_indices];
        let matches = self.tab.read_mask(|mask| mask.find_in_fragments(&texts, &sequences));

        let measure = async |FragmentMatch { fragment_index, range, .. }: FragmentMatch| {
            let Fragment { text, source, .. } = fragments[fragment_index];
            match source {
                Source::TextNode(backend_id) => {
                    let offsets = [range.start, range.end]
                        .map(|end| json!(text[..end].encode_utf16().count()));
                    let object = world.object(backend_id).await?;
                    let script = include_str!("../scripts/measure_text.js");
                    let rects = world.call_sync::<Vec<Rect>>(script, Some(&object), &offsets).await;
                    target.tell("Runtime.releaseObject", json!({"objectId": object}));
                    rects
                }
                // A snapshot's bounds are in device pixels, relative to the document.
                Source::Box(bounds) => {
                    let [x, y, width, height] = [bounds.x, bounds.y, bounds.width, bounds.height]
                        .map(|length| f64::from(length) / pixel_ratio);
                    Ok(vec![Rect { x: x - viewport.x, y: y - viewport.y, width, height }])
                }
            }
        };
        let visible_matches =
            matches.into_iter().filter(|it| fragments[it.fragment_index].is_visible);
        Ok((try_join_all(visible_matches.map(measure)).await?.concat(), viewport))
    }
}
