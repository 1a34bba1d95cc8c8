//! One element of a live page: is it still there, and where would a click reach it?

use std::time::Duration;

use abg_protocol::browse::Refusal;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::Stop;
use super::tree::{Element, loaders};
use crate::cdp::{Cdp, CdpError};
use crate::tab::{Tab, World};

/// How long an element may take to become still, enabled and uncovered.
const PATIENCE: Duration = Duration::from_millis(1500);
const RETRY: Duration = Duration::from_millis(40);
/// A scroll that begins in another site's frame reaches the page late, so one try may not see it.
const TRIES_A_PLACE: u32 = 2;
/// However slow the machine, each of the four places in the window gets its tries, and the browser
/// as many again to learn where a frame now is.
const MIN_ATTEMPTS: u32 = 2 * 4 * TRIES_A_PLACE;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Point {
    pub x: f64,
    pub y: f64,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Nature {
    Text,
    /// A date, a colour or a range.
    Picker,
    Select,
    Other,
}

#[derive(Deserialize)]
pub struct Facts {
    connected: bool,
    pub kind: Nature,
    pub checked: Option<bool>,
    pub is_number: bool,
    /// -1 if there is none.
    pub max_length: i64,
    pub text: String,
    /// Of the link that it is or is in.
    pub scheme: String,
    corners: [Point; 2],
}

pub struct Handle {
    element: Element,
    world: World,
    object: String,
}

impl Handle {
    pub async fn of(element: &Element) -> Result<Self, Refusal> {
        let place = &element.place;
        let target = &place.frame.cdp;
        let world = World::of(target, &place.frame_id).await.or(Err(Refusal::Gone))?;
        let object = world.object(element.backend_id).await.or(Err(Refusal::Gone))?;
        // In another process the same id means another node.
        let loaders = loaders(target).await.or(Err(Refusal::Gone))?;
        let is_same = loaders.get(&place.frame_id) == Some(&place.loader_id);
        is_same.then(|| Self { element: element.clone(), world, object }).ok_or(Refusal::Gone)
    }

    pub fn target(&self) -> &Cdp {
        &self.element.place.frame.cdp
    }

    /// Calls a script with the element as its first argument.
    pub async fn call<T: DeserializeOwned>(
        &self,
        script: &str,
        arguments: &[Value],
    ) -> Result<T, Refusal> {
        self.world.call(script, Some(&self.object), arguments).await.or(Err(Refusal::Gone))
    }

    pub async fn facts(&self) -> Result<Facts, Refusal> {
        let facts: Facts = self.call(include_str!("scripts/inspect.js"), &[]).await?;
        if facts.connected { Ok(facts) } else { Err(Refusal::Gone) }
    }

    pub async fn focus(&self, select_all: bool) -> Result<(), Refusal> {
        let has_focus: bool =
            self.call(include_str!("scripts/focus.js"), &[json!(select_all)]).await?;
        has_focus.ok_or(Refusal::NotFocusable)
    }

    /// Moves the mouse onto the element, once that is in view, still, enabled and not covered.
    pub async fn approach(&self, tab: &Tab) -> Result<Point, Stop> {
        let limit = Instant::now() + PATIENCE;
        let (mut attempt, mut misses) = (0, 0);
        loop {
            match self.try_approach(tab, misses / TRIES_A_PLACE).await {
                Err(Stop::Refused(refusal)) if !matches!(refusal, Refusal::Gone) => {
                    attempt += 1;
                    // Scrolling on would only keep the browser's map of frames out of date.
                    misses += u32::from(!matches!(refusal, Refusal::Moving));
                    if attempt >= MIN_ATTEMPTS && Instant::now() > limit {
                        return Err(refusal.into());
                    }
                    sleep(RETRY).await;
                }
                ended => return ended,
            }
        }
    }

    async fn try_approach(&self, tab: &Tab, attempt: u32) -> Result<Point, Stop> {
        let aimed = self
            .call::<Result<Point, Refusal>>(include_str!("scripts/aim.js"), &[json!(attempt)])
            .await??;
        let point = match self.in_window(aimed).await? {
            (point, None) => point,
            (_, Some(by)) if by.is_empty() => return Err(Refusal::Invisible.into()),
            (_, Some(by)) => return Err(Refusal::Covered { by }.into()),
        };
        mouse(tab, "mouseMoved", point, json!({})).await?;
        // The page may have reacted to the mouse, and the browser's map of frames may lag a scroll.
        let is_hovered: bool =
            self.call(include_str!("scripts/hovered.js"), &[json!(aimed)]).await?;
        if is_hovered { Ok(point) } else { Err(Refusal::Moving.into()) }
    }

    /// Its corners in the window, after scrolling to it.
    pub async fn corners(&self) -> Result<[Point; 2], Refusal> {
        let node = json!({"backendNodeId": self.element.backend_id});
        self.target().run("DOM.scrollIntoViewIfNeeded", node).await.or(Err(Refusal::Invisible))?;
        let [first, last] = self.facts().await?.corners;
        Ok([self.in_window(first).await?.0, self.in_window(last).await?.0])
    }

    /// A point of the element's frame as one of the window, and what covers the frame there.
    async fn in_window(&self, mut point: Point) -> Result<(Point, Option<String>), Refusal> {
        let (mut place, mut cover) = (&self.element.place, None);
        while let Some(owner) = &place.owner {
            let (frame, script) = (Self::of(owner).await?, include_str!("scripts/through.js"));
            let (outer, covered) = frame.call::<(_, Option<_>)>(script, &[json!(point)]).await?;
            (point, cover, place) = (outer, cover.or(covered), &owner.place);
        }
        Ok((point, cover))
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        self.target().tell("Runtime.releaseObject", json!({"objectId": self.object}));
    }
}

pub fn mouse(
    tab: &Tab,
    kind: &str,
    Point { x, y }: Point,
    mut event: Value,
) -> impl Future<Output = Result<(), CdpError>> + use<> {
    (event["type"], event["x"], event["y"]) = (kind.into(), x.into(), y.into());
    tab.cdp().run("Input.dispatchMouseEvent", event)
}

/// Both events are sent at once, so that a dialog cannot leave the button held down.
pub async fn click(tab: &Tab, point: Point) -> Result<(), CdpError> {
    let button = |held: u8| json!({"button": "left", "buttons": held, "clickCount": 1});
    let pressed = mouse(tab, "mousePressed", point, button(1));
    let released = mouse(tab, "mouseReleased", point, button(0));
    pressed.await.and(released.await)
}
