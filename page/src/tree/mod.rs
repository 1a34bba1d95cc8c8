//! The parsed page, as one array in document order.
//!
//! A subtree is a range of that array, so most questions are a loop and none needs recursion.

/// Whether a tag name is one of these. It compares interned names, not strings.
macro_rules! is_tag {
    ($name:expr, $($tag:tt)|+) => { matches!($name, $(html5ever::local_name!($tag))|+) };
}
pub(crate) use is_tag;

mod blocks;
pub mod code;
mod hidden;
pub mod icon;
mod masking;
mod panels;
mod parse;
mod style;
pub mod table;
mod verbatim;

use std::collections::HashSet;
use std::ops::{Index, Range};

use dom_query::{Document, Matcher, NodeData, NodeId, NodeRef};
use html5ever::tendril::StrTendril;
use html5ever::{Attribute, LocalName, local_name};

pub use blocks::{Block, Blocks, collapse_into, is_blank};
pub use parse::{Origin, Stop};

/// The parser bounds the open elements, but misnesting can build a deeper tree than that. Below
/// this depth only text is kept, so a renderer may recurse.
const MAX_DEPTH: usize = 300;

/// A position in the array. The document itself is [`ROOT`].
pub type Id = usize;
pub const ROOT: Id = 0;

pub struct Node {
    /// Empty for a text.
    pub name: LocalName,
    /// Empty for an element.
    pub text: StrTendril,
    pub parent: Id,
    /// One past the last descendant.
    pub end: Id,
    /// A reader sees neither this element nor its descendants.
    pub hidden: bool,
    /// The previous sibling, or [`ROOT`].
    pub previous: Id,
    attributes: Range<u32>,
    source: NodeId,
}

impl Node {
    pub fn is_text(&self) -> bool {
        self.name == local_name!("")
    }
}

pub struct Tree {
    nodes: Vec<Node>,
    attributes: Vec<Attribute>,
    /// What CSS selectors are matched against.
    document: Document,
    pub rendered: bool,
    /// The element that holds the page proper and is hidden until a script has run. It counts as shown.
    pub curtain: Option<Id>,
}

impl Index<Id> for Tree {
    type Output = Node;

    fn index(&self, id: Id) -> &Node {
        &self.nodes[id]
    }
}

impl Tree {
    pub fn parse(html: &str, origin: Origin) -> Result<Self, Stop> {
        Ok(Self::from_document(parse::parse(html, origin)?, origin.is_rendered()))
    }

    fn from_document(document: Document, rendered: bool) -> Self {
        let (nodes, attributes) = flatten(&document);
        let mut tree = Self { nodes, attributes, document, rendered, curtain: None };
        let hidden = hidden::find(&tree);
        for &id in hidden.never_shown.iter().chain(&hidden.concealed) {
            tree.nodes[id].hidden = true;
        }
        tree.curtain = hidden::curtain(&tree, &hidden.concealed);
        if let Some(id) = tree.curtain {
            tree.nodes[id].hidden = false;
        }
        tree
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn attributes(&self, id: Id) -> &[Attribute] {
        let range = &self[id].attributes;
        &self.attributes[range.start as usize..range.end as usize]
    }

    pub fn attribute(&self, id: Id, name: &str) -> Option<&str> {
        self.attributes(id).iter().find(|a| &*a.name.local == name).map(|a| &*a.value)
    }

    /// Whether an attribute has one of these values, in any letter case.
    pub fn attribute_is(&self, id: Id, name: &str, values: &[&str]) -> bool {
        self.attribute(id, name)
            .is_some_and(|value| values.iter().any(|v| value.trim().eq_ignore_ascii_case(v)))
    }

    /// The element's classes and its id.
    pub fn labels(&self, id: Id) -> impl Iterator<Item = &str> {
        let attributes = self.attributes(id).iter();
        attributes
            .filter(|a| is_tag!(a.name.local, "class" | "id"))
            .flat_map(|a| a.value.split_ascii_whitespace())
    }

    /// Whether a class or the id contains one of these lower-case parts.
    pub fn labelled(&self, id: Id, parts: &[&str]) -> bool {
        self.labels(id).any(|label| contains_any(&label.to_ascii_lowercase(), parts))
    }

    pub fn children(&self, id: Id) -> impl Iterator<Item = Id> {
        let within = move |child: Id| (child < self[id].end).then_some(child);
        std::iter::successors(within(id + 1), move |&child| within(self[child].end))
    }

    /// The node, its parent, and so on, without the document.
    pub fn lineage(&self, id: Id) -> impl Iterator<Item = Id> {
        std::iter::successors(Some(id), |&id| Some(self[id].parent)).take_while(|&id| id != ROOT)
    }

    pub fn subtree(&self, id: Id) -> Range<Id> {
        id..self[id].end
    }

    /// The subtree without its hidden parts. `id` itself counts as shown.
    pub fn shown(&self, id: Id) -> impl Iterator<Item = Id> {
        std::iter::successors(Some(id), move |&previous| {
            let mut next = previous + 1;
            while next < self[id].end && self[next].hidden {
                next = self[next].end;
            }
            (next < self[id].end).then_some(next)
        })
    }

    /// Every element of this name, hidden or not.
    pub fn named(&self, name: LocalName) -> impl Iterator<Item = Id> {
        (0..self.len()).filter(move |&id| self[id].name == name)
    }

    /// Whether a space belongs before this node although the source has none. Controls are boxes,
    /// and style sheets set touching links and spans apart: `<span>Size</span><span>Large</span>`.
    pub fn stands_apart(&self, id: Id) -> bool {
        let previous = self[id].previous;
        let is_box =
            |id: Id| is_tag!(self[id].name, "button" | "label" | "select" | "svg" | "text");
        let is_link = |id: Id| is_tag!(self[id].name, "a" | "time");
        let is_span = |id: Id| is_link(id) || is_tag!(self[id].name, "span");
        let starts_anew = || {
            let mut before = self[id - 1].text.chars().rev();
            let mut texts = self.subtree(id).take(4).map(|id| &self[id].text);
            let mut after = texts.find(|text| !text.is_empty()).map_or("", |text| text).chars();
            // Single letters are drop capitals, or words that are animated letter by letter.
            let (Some(last), Some(_), Some(first), Some(_)) =
                (before.next(), before.next(), after.next(), after.clone().next())
            else {
                return false;
            };
            (last.is_alphanumeric() || last == ':')
                && (first.is_uppercase() || "$€£".contains(first))
                || last.is_alphabetic() && first.is_numeric()
                || last.is_numeric() && first.is_alphabetic()
                // Bare digits are the cents of a price; "19% off" is a thing of its own.
                || last.is_numeric() && first.is_numeric() && after.any(|c| c == '%' || c.is_alphabetic())
        };
        is_box(id)
            || is_box(previous)
            || is_link(id) && is_link(previous)
            || is_span(id)
                && is_span(previous)
                && (starts_anew()
                    || self.attribute_is(id, "role", &["cell", "gridcell", "columnheader"]))
    }

    /// Whether this is an image, and neither a tracker nor an emoji.
    pub fn is_picture(&self, id: Id) -> bool {
        is_tag!(self[id].name, "img")
            && !self.attribute_is(id, "width", &["0", "1"])
            && !self.labelled(id, &["emoji"])
    }

    /// The source text of a script, a style sheet or a title.
    pub fn raw_text(&self, id: Id) -> &str {
        self.children(id).next().map_or("", |child| &self[child].text)
    }

    /// What a reader sees in the subtree, on one line.
    pub fn line(&self, id: Id) -> String {
        Blocks::of(self, id).text.replace(['\n', '\t'], " ")
    }

    /// The elements that match, in document order.
    pub fn select(&self, matcher: &Matcher) -> Vec<Id> {
        let selection = self.document.select_matcher(matcher);
        let matched: HashSet<NodeId> = selection.nodes().iter().map(|node| node.id).collect();
        (0..self.len()).filter(|&id| matched.contains(&self[id].source)).collect()
    }

    /// The node in the parser's own tree, which also has comments and namespaces.
    pub fn source(&self, id: Id) -> NodeRef<'_> {
        self.document.tree.get_unchecked(&self[id].source)
    }
}

fn flatten(document: &Document) -> (Vec<Node>, Vec<Attribute>) {
    let tree = &document.tree;
    let mut nodes: Vec<Node> = Vec::with_capacity(tree.len());
    let mut attributes = Vec::with_capacity(tree.len());
    let mut pending = vec![(tree.root_id(), ROOT, 0)];
    while let Some((source, parent, depth)) = pending.pop() {
        tree.query_node(&source, |node| {
            pending.extend(node.next_sibling.map(|next| (next, parent, depth)));
            let (id, first_attribute) = (nodes.len(), attributes.len() as u32);
            let mut first_child = node.first_child;
            let (name, text) = match &node.data {
                NodeData::Document => (local_name!("html"), StrTendril::new()),
                NodeData::Text { contents } => (local_name!(""), contents.clone()),
                NodeData::Element(_) if depth >= MAX_DEPTH => {
                    return pending.extend(first_child.map(|child| (child, parent, depth)));
                }
                NodeData::Element(element) => {
                    attributes.extend(element.attrs.iter().cloned());
                    // A declarative shadow root is part of the page; other templates are not.
                    if let Some(contents) = element.template_contents
                        && element.has_attr("shadowrootmode")
                    {
                        first_child = tree.first_child_of(&contents).map(|child| child.id);
                    }
                    (element.name.local.clone(), StrTendril::new())
                }
                _ => return,
            };
            let attributes = first_attribute..attributes.len() as u32;
            nodes.push(Node {
                name,
                text,
                parent,
                previous: ROOT,
                end: id + 1,
                hidden: false,
                attributes,
                source,
            });
            pending.extend(first_child.map(|child| (child, id, depth + 1)));
        });
    }
    for id in (1..nodes.len()).rev() {
        let (parent, end) = (nodes[id].parent, nodes[id].end);
        nodes[parent].end = nodes[parent].end.max(end);
        if let Some(next) = nodes.get_mut(end).filter(|next| next.parent == parent) {
            next.previous = id;
        }
    }
    (nodes, attributes)
}

/// Whether the element starts a new line.
pub fn is_block(name: &LocalName) -> bool {
    is_heading(name)
        || is_tag!(
            *name,
            "address"
                | "article"
                | "aside"
                | "blockquote"
                | "body"
                | "caption"
                | "center"
                | "dd"
                | "details"
                | "dialog"
                | "dir"
                | "div"
                | "dl"
                | "dt"
                | "fieldset"
                | "figcaption"
                | "figure"
                | "footer"
                | "form"
                | "header"
                | "hgroup"
                | "hr"
                | "html"
                | "legend"
                | "li"
                | "main"
                | "menu"
                | "nav"
                | "noscript"
                | "ol"
                | "option"
                | "p"
                | "pre"
                | "search"
                | "section"
                | "summary"
                | "table"
                | "tbody"
                | "td"
                | "textarea"
                | "tfoot"
                | "th"
                | "thead"
                | "tr"
                | "ul"
                | "xmp"
                | "listing"
                | "plaintext"
        )
}

pub fn is_heading(name: &LocalName) -> bool {
    is_tag!(*name, "h1" | "h2" | "h3" | "h4" | "h5" | "h6")
}

pub fn is_preformatted(name: &LocalName) -> bool {
    is_tag!(*name, "pre" | "xmp" | "listing" | "plaintext")
}

pub fn contains_any(text: &str, parts: &[&str]) -> bool {
    parts.iter().any(|part| text.contains(part))
}
