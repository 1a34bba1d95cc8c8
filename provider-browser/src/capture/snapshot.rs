//! A readable view of `DOMSnapshot.captureSnapshot`, which answers in columns of indices.
//!
//! Nodes come in the order of the flat tree: a shadow root's content stands in for its host's
//! children, and slots hold what was assigned to them.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::cdp::{Cdp, CdpError};

/// An index into the strings; -1 for the empty one.
type Text = i32;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Style {
    AnimationName,
    BackgroundColor,
    BackgroundImage,
    Color,
    ContentVisibility,
    Cursor,
    Display,
    FontSize,
    Interactivity,
    Opacity,
    OverflowX,
    Position,
    TextShadow,
    TransitionDuration,
    Visibility,
}

#[derive(Deserialize)]
pub struct Snapshot {
    /// The target's own first, then its frames in the same process.
    documents: Vec<Columns>,
    strings: Vec<String>,
    #[serde(skip)]
    pub session: String,
    #[serde(skip)]
    styles: &'static [Style],
}

#[derive(Deserialize)]
struct Columns {
    #[serde(rename = "documentURL")]
    url: Text,
    #[serde(rename = "baseURL")]
    base_url: Text,
    #[serde(rename = "encodingName")]
    encoding: Text,
    #[serde(rename = "frameId")]
    frame_id: Text,
    #[serde(rename = "scrollOffsetY", default)]
    scrolled: f32,
    nodes: Nodes,
    layout: Layout,
    #[serde(rename = "textBoxes")]
    text_boxes: TextBoxes,
    /// For each node, its row in `layout`.
    #[serde(skip)]
    layout_rows: Vec<Option<usize>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Nodes {
    parent_index: Vec<i32>,
    node_type: Vec<u8>,
    node_name: Vec<Text>,
    node_value: Vec<Text>,
    backend_node_id: Vec<i64>,
    attributes: Vec<Vec<Text>>,
    content_document_index: Sparse<usize>,
    input_value: Sparse<Text>,
    text_value: Sparse<Text>,
    is_clickable: Flags,
    input_checked: Flags,
    option_selected: Flags,
}

/// The nodes of which something is true.
#[derive(Deserialize)]
struct Flags {
    index: Vec<usize>,
}

#[derive(Deserialize)]
struct Sparse<T> {
    index: Vec<usize>,
    value: Vec<T>,
}

impl<T: Copy> Sparse<T> {
    fn get(&self, node_index: usize) -> Option<T> {
        Some(self.value[self.index.binary_search(&node_index).ok()?])
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Layout {
    node_index: Vec<usize>,
    styles: Vec<Vec<Text>>,
    bounds: Vec<Bounds>,
    text: Vec<Text>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TextBoxes {
    layout_index: Vec<usize>,
    start: Vec<u32>,
    length: Vec<u32>,
}

#[derive(Clone, Copy, Deserialize)]
pub struct Bounds {
    pub x: f32,
    pub y: f32,
    pub width: f32,
    pub height: f32,
}

impl Columns {
    fn find_layout_rows(&mut self) {
        self.layout_rows = vec![None; self.nodes.node_type.len()];
        for (row, &node) in self.layout.node_index.iter().enumerate() {
            if let Some(slot) = self.layout_rows.get_mut(node) {
                slot.get_or_insert(row);
            }
        }
    }
}

impl Snapshot {
    /// Chromium computes each of `styles` for every node, so they are most of the cost.
    /// It is asked for at once, whenever it is awaited.
    pub fn take(
        target: &Cdp,
        styles: &'static [Style],
    ) -> impl Future<Output = Result<Self, CdpError>> + use<> {
        let session = target.id().to_owned();
        let answer = target.call("DOMSnapshot.captureSnapshot", json!({"computedStyles": styles}));
        async move {
            let mut snapshot = Self { session, styles, ..answer.await? };
            snapshot.documents.iter_mut().for_each(Columns::find_layout_rows);
            Ok(snapshot)
        }
    }

    /// Another, with the same styles.
    pub fn again(&self, target: &Cdp) -> impl Future<Output = Result<Self, CdpError>> + use<> {
        Self::take(target, self.styles)
    }

    pub fn document(&self, index: usize) -> Option<Document<'_>> {
        Some(Document { snapshot: self, columns: self.documents.get(index)? })
    }
}

#[derive(Clone, Copy)]
pub struct Document<'a> {
    pub snapshot: &'a Snapshot,
    columns: &'a Columns,
}

impl<'a> Document<'a> {
    pub fn url(self) -> &'a str {
        self.text(self.columns.url)
    }

    pub fn base_url(self) -> &'a str {
        self.text(self.columns.base_url)
    }

    pub fn encoding(self) -> &'a str {
        self.text(self.columns.encoding)
    }

    pub fn frame_id(self) -> &'a str {
        self.text(self.columns.frame_id)
    }

    /// How far down it is scrolled.
    pub fn scrolled(self) -> f32 {
        self.columns.scrolled
    }

    /// Each parent comes before its children.
    pub fn nodes(self) -> impl DoubleEndedIterator<Item = Node<'a>> + ExactSizeIterator {
        (0..self.columns.nodes.node_type.len()).map(move |index| Node { document: self, index })
    }

    /// Each text as style has made it, with the index of its node. A pseudo-element can have several.
    pub fn styled_texts(self) -> impl Iterator<Item = (usize, &'a str)> {
        let Layout { node_index, text, .. } = &self.columns.layout;
        node_index.iter().zip(text).map(move |(&node, &text)| (node, self.text(text)))
    }

    /// The bounds of each of [`Self::styled_texts`], in the same order.
    pub fn get_styled_text_bounds(self) -> &'a [Bounds] {
        &self.columns.layout.bounds
    }

    /// The stretches of those that are drawn, with the index of their node.
    pub fn drawn_stretches(self) -> impl Iterator<Item = (usize, Range<u32>)> {
        let TextBoxes { layout_index, start, length } = &self.columns.text_boxes;
        let stretches = start.iter().zip(length).map(|(&start, &length)| start..start + length);
        layout_index.iter().map(|&row| self.columns.layout.node_index[row]).zip(stretches)
    }

    fn text(self, index: Text) -> &'a str {
        let text = usize::try_from(index).ok().and_then(|index| self.snapshot.strings.get(index));
        text.map_or_default(String::as_str)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Element,
    Text,
    Comment,
    Doctype,
    /// The document itself, or a pseudo-element.
    Other,
}

#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub document: Document<'a>,
    pub index: usize,
}

impl<'a> Node<'a> {
    pub fn kind(self) -> Kind {
        match self.columns().node_type[self.index] {
            1 if !self.name().starts_with("::") => Kind::Element,
            3 | 4 => Kind::Text,
            8 => Kind::Comment,
            10 => Kind::Doctype,
            _ => Kind::Other,
        }
    }

    /// In capitals for an HTML element.
    pub fn name(self) -> &'a str {
        self.document.text(self.columns().node_name[self.index])
    }

    pub fn is_any(self, names: &[&str]) -> bool {
        let own = self.name();
        names.iter().any(|name| own.eq_ignore_ascii_case(name))
    }

    pub fn value(self) -> &'a str {
        self.document.text(self.columns().node_value[self.index])
    }

    pub fn parent(self) -> Option<Self> {
        let index = self.columns().parent_index[self.index].try_into().ok()?;
        Some(Self { index, ..self })
    }

    /// The nearest first.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.parent(), |node| node.parent())
    }

    /// Whether it holds nothing but white space and comments.
    pub fn is_empty(self) -> bool {
        let following =
            (self.index + 1..self.columns().node_type.len()).map(|index| Self { index, ..self });
        following
            .take_while(|node| node.parent().is_some_and(|parent| parent.index == self.index))
            .all(|child| match child.kind() {
                Kind::Element => false,
                Kind::Text => child.value().trim_ascii().is_empty(),
                Kind::Comment | Kind::Doctype | Kind::Other => true,
            })
    }

    pub fn backend_id(self) -> i64 {
        self.columns().backend_node_id[self.index]
    }

    /// It has a listener for clicks, or reacts to them by its nature.
    pub fn is_clickable(self) -> bool {
        self.columns().is_clickable.index.binary_search(&self.index).is_ok()
    }

    pub fn is_checked(self) -> bool {
        self.columns().input_checked.index.binary_search(&self.index).is_ok()
    }

    pub fn is_selected(self) -> bool {
        self.columns().option_selected.index.binary_search(&self.index).is_ok()
    }

    pub fn attributes(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let (pairs, _) = self.columns().attributes[self.index].as_chunks();
        pairs
            .iter()
            .map(move |&[name, value]| (self.document.text(name), self.document.text(value)))
    }

    pub fn attribute(self, name: &str) -> Option<&'a str> {
        self.attributes().find(|&(key, _)| key == name).map(|(_, value)| value)
    }

    /// The document of a frame in the same process.
    pub fn content_document(self) -> Option<Document<'a>> {
        self.document.snapshot.document(self.columns().content_document_index.get(self.index)?)
    }

    /// The current value of an `<input>` or `<textarea>`.
    pub fn get_field_value(self) -> Option<&'a str> {
        let Nodes { input_value, text_value, .. } = self.columns();
        Some(self.document.text(input_value.get(self.index).or(text_value.get(self.index))?))
    }

    /// `None` for a node that is not laid out.
    pub fn bounds(self) -> Option<Bounds> {
        Some(self.document.columns.layout.bounds[self.layout_row()?])
    }

    /// Empty for a node that is not laid out. A text has the styles of its parent.
    pub fn style(self, style: Style) -> &'a str {
        let taken = self.document.snapshot.styles.iter().position(|&it| it == style);
        self.styles().nth(taken.expect("the snapshot is taken with this style")).unwrap_or_default()
    }

    pub fn styles(self) -> impl Iterator<Item = &'a str> {
        let row = self.layout_row().map(|row| &self.document.columns.layout.styles[row]);
        row.into_iter().flatten().map(move |&value| self.document.text(value))
    }

    fn layout_row(self) -> Option<usize> {
        self.document.columns.layout_rows[self.index]
    }

    fn columns(self) -> &'a Nodes {
        &self.document.columns.nodes
    }
}
