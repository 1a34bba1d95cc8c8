//! Reads a tab into [`Nodes`].
//!
//! Roles, names, states and what is exposed at all come from the accessibility tree. The order
//! comes from a DOM snapshot, which also has the clickable elements that the former leaves out.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use abg_protocol::browse::Refusal;
use futures_util::future::join_all;
use serde_json::{Value, json};

use super::accessibility::Accessible;
use super::exposed::Exposed;
use super::markup::{self, Labels};
use super::node::{Element, Lure, Node, Nodes, Place};
use super::unfold::unfold;
use crate::browse::Stop;
use crate::capture::snapshot::{self as dom, Kind, Snapshot, Style};
use crate::cdp::{Cdp, CdpError, text};
use crate::tab::{Frame, Tab};

/// Chromium needs most of a call's time for the accessibility tree of this many DOM nodes. A table
/// of 5,000 rows has a sixth as many.
const MAX_NODES: usize = 150_000;
/// A frame whose process hangs is left out after this long.
const FRAME_TIMEOUT: Duration = Duration::from_secs(3);
/// What tells whether an element shows, how it is laid out, and whether it invites a click.
const STYLES: &[Style] = &[
    Style::ContentVisibility,
    Style::Cursor,
    Style::Display,
    Style::Interactivity,
    Style::Position,
    Style::Visibility,
];

pub struct Gathered {
    pub nodes: Nodes,
    /// For each node.
    pub elements: Vec<Element>,
    pub lacks_frame: bool,
}

/// The documents of one process.
struct Process {
    frame: Frame,
    snapshot: Snapshot,
    /// By frame id.
    loaders: HashMap<String, String>,
    /// By frame id.
    exposed: HashMap<String, Exposed>,
}

/// `earlier` is kept from one look at the tab to the next.
pub async fn gather(
    tab: &Tab,
    viewport_height: u32,
    earlier: &mut Exposed,
) -> Result<Gathered, Stop> {
    let top = Frame { cdp: tab.cdp().clone(), embedder: None };
    let mut main = Process::read(top, Some(std::mem::take(earlier))).await?;
    let read_remote = async |frame| Process::read(frame, None).await.ok();
    let remote = tab.read_remote_frames(FRAME_TIMEOUT, read_remote).await;

    let mut joiner = Joiner {
        remote: &remote,
        viewport_height: viewport_height as f32,
        joined: Vec::new(),
        lacks_frame: false,
    };
    if let Some(document) = main.snapshot.document(0) {
        joiner.document(&main, document, None, 0);
        *earlier = main.exposed.remove(document.frame_id()).unwrap_or_default();
    }
    let (nodes, elements) = joiner.joined.into_iter().unzip();
    Ok(Gathered { nodes: Nodes::new(nodes), elements, lacks_frame: joiner.lacks_frame })
}

/// The loader of each frame's document, which tells it from the frame's earlier and later ones.
pub async fn loaders(target: &Cdp) -> Result<HashMap<String, String>, CdpError> {
    let answer: Value = target.call("Page.getFrameTree", json!({})).await?;
    let (mut loaders, mut trees) = (HashMap::new(), vec![&answer["frameTree"]]);
    while let Some(tree) = trees.pop() {
        let frame = &tree["frame"];
        loaders.insert(text(&frame["id"]).to_owned(), text(&frame["loaderId"]).to_owned());
        trees.extend(tree["childFrames"].as_array().into_iter().flatten());
    }
    Ok(loaders)
}

impl Process {
    async fn read(frame: Frame, mut earlier: Option<Exposed>) -> Result<Self, Stop> {
        let target = &frame.cdp;
        let before = loaders(target).await?;
        let mut snapshot = Snapshot::take(target, STYLES).await?;
        if let Some(document) = snapshot.document(0)
            && unfold(target, document).await
        {
            snapshot = Snapshot::take(target, STYLES).await?;
        }
        let documents = || (0..).map_while(|index| snapshot.document(index));
        if documents().map(|document| document.nodes().len()).sum::<usize>() > MAX_NODES {
            return Err(Refusal::TooManyNodes { limit: MAX_NODES }.into());
        }
        let reads = documents().map(|document| {
            // The top document comes first.
            let known = earlier.take().zip(before.get(document.frame_id()));
            async move {
                let exposed = match known {
                    Some((earlier, loader)) => earlier.read_again(target, document, loader).await,
                    None => Exposed::read(target, document).await,
                };
                (document.frame_id().to_owned(), exposed.unwrap_or_default())
            }
        });
        let mut exposed: HashMap<_, _> = join_all(reads).await.into_iter().collect();
        // A document that was replaced meanwhile is left out: its node ids could mean others now.
        let mut loaders = loaders(target).await?;
        loaders.retain(|frame, loader| before.get(frame) == Some(loader));
        exposed.values_mut().for_each(|exposed| exposed.begin_check(target, &snapshot));
        Ok(Self { frame, snapshot, loaders, exposed })
    }
}

struct Joiner<'a> {
    remote: &'a HashMap<(String, i64), Process>,
    viewport_height: f32,
    joined: Vec<(Node, Element)>,
    lacks_frame: bool,
}

impl Joiner<'_> {
    fn document(
        &mut self,
        process: &Process,
        document: dom::Document,
        owner: Option<usize>,
        depth: usize,
    ) {
        let Some(loader_id) = process.loaders.get(document.frame_id()) else { return };
        let place = Arc::new(Place {
            frame_id: document.frame_id().to_owned(),
            loader_id: loader_id.clone(),
            frame: process.frame.clone(),
            owner: owner.map(|owner| self.joined[owner].1.clone()),
        });
        let exposed = &process.exposed[document.frame_id()];
        let shows = |node: dom::Node| exposed.of(node).is_some();
        let labels = Labels::of(document);
        let with_text = holders(document, markup::has_words);
        let with_shown = holders(document, shows);
        let modal =
            document.nodes().find(|&node| exposed.of(node).is_some_and(|it| it.has("modal")));

        // For each DOM node: its place in the list, and whether it is out of the user's reach.
        let mut seen: Vec<(usize, bool)> = Vec::with_capacity(document.nodes().len());
        for source in document.nodes() {
            let outer = source.parent().map(|parent| seen[parent.index]);
            let mut node = exposed.of(source).map(Accessible::to_node).unwrap_or_default();
            let is_shut = match (outer, modal) {
                (_, Some(modal)) if modal.index == source.index => false,
                (Some((_, is_shut)), _) => is_shut || markup::is_shut(source),
                (None, modal) => modal.is_some(),
            };
            node.parent = outer.map(|(index, _)| index).or(owner);
            node.in_view =
                owner.map_or_else(|| self.is_in_view(source), |owner| self.joined[owner].0.in_view);
            if source.kind() == Kind::Element {
                markup::describe(source, &mut node);
                // What has words that are not exposed is hidden; what has none is an icon.
                let is_there = with_shown.contains(&source.index)
                    || !(is_shut || with_text.contains(&source.index));
                if !is_there {
                    node.lure = Lure::None;
                }
                labels.stand_in(source, &mut node, shows);
            } else if source.kind() == Kind::Other {
                // Generated content is decoration, and is part of a name where it counts.
                node.is_block = source.parent().is_none();
            }
            let is_frame = node.role == "iframe";
            seen.push((self.joined.len(), is_shut));
            self.joined
                .push((node, Element { place: place.clone(), backend_id: source.backend_id() }));
            if is_frame && depth < Frame::MAX_DEPTH {
                self.frame(process, source, depth + 1);
            }
        }

        if let Some(complaint) = &exposed.complaint {
            let node = Node { parent: owner, is_block: true, ..complaint.to_node() };
            self.joined.push((node, Element { place, backend_id: 0 }));
        }
    }

    /// Adds the content of the frame that was added last.
    fn frame(&mut self, process: &Process, owner: dom::Node, depth: usize) {
        let remote = self.remote.get(&(process.frame.cdp.id().to_owned(), owner.backend_id()));
        let content = match remote {
            Some(remote) => remote.snapshot.document(0).map(|document| (remote, document)),
            None => owner.content_document().map(|document| (process, document)),
        };
        let has_room = owner.bounds().is_some_and(|it| it.width.min(it.height) > 1.0);
        self.lacks_frame |= has_room && content.is_none();
        if let Some((process, document)) = content
            && has_room
            && !document.url().starts_with("chrome")
        {
            self.document(process, document, Some(self.joined.len() - 1), depth);
        }
    }

    fn is_in_view(&self, node: dom::Node) -> bool {
        node.bounds().is_some_and(|bounds| {
            let top = bounds.y - node.document.scrolled();
            top < self.viewport_height && top + bounds.height > 0.0
        }) && node.style(Style::Visibility) == "visible"
    }
}

/// The nodes that pass `test`, and their ancestors.
fn holders(document: dom::Document, test: impl Fn(dom::Node) -> bool) -> HashSet<usize> {
    let mut holders = HashSet::new();
    for node in document.nodes().rev() {
        if holders.contains(&node.index) || test(node) {
            holders.insert(node.index);
            holders.extend(node.parent().map(|parent| parent.index));
        }
    }
    holders
}
