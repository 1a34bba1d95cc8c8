//! A page as one list of nodes, each with what the DOM and the accessibility tree know of it.

use std::ops::Range;
use std::sync::Arc;

use crate::tab::Frame;

/// Roles of elements that take a value.
const FIELDS: &[&str] = &[
    "checkbox",
    "combobox",
    "listbox",
    "option",
    "radio",
    "searchbox",
    "slider",
    "spinbutton",
    "switch",
    "textbox",
];
/// Roles of the other elements that can be operated.
const COMMANDS: &[&str] = &[
    "button",
    "link",
    "menuitem",
    "menuitemcheckbox",
    "menuitemradio",
    "tab",
    "treeitem",
    "video",
    "audio",
];

/// Roles that get a line, above what they hold.
const REGIONS: &[&str] = &[
    "alertdialog",
    "banner",
    "complementary",
    "contentinfo",
    "dialog",
    "iframe",
    "main",
    "menu",
    "navigation",
    "search",
    "tablist",
];
/// Roles that get one if they have a name.
const NAMED_REGIONS: &[&str] = &["form", "group", "radiogroup", "region", "table", "tabpanel"];

/// One document in one frame. A frame that navigates gets another.
pub struct Place {
    pub frame_id: String,
    pub loader_id: String,
    pub frame: Frame,
    /// The `<iframe>` that shows it.
    pub owner: Option<Element>,
}

/// Where to find a node in the browser.
#[derive(Clone)]
pub struct Element {
    pub place: Arc<Place>,
    /// Unique only within a process.
    pub backend_id: i64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Lure {
    #[default]
    None,
    /// It listens for clicks, perhaps on behalf of what it holds.
    Listener,
    /// The cursor turns into a hand over it, or its markup has a click handler.
    Pointer,
}

#[derive(Clone, Debug, Default)]
pub struct Node {
    pub parent: Option<usize>,
    /// `text` for a text. Empty if the node means nothing, or is kept from assistive technology.
    pub role: String,
    pub name: String,
    pub states: Vec<(String, Option<String>)>,
    /// What its markup calls it, for when nothing else does.
    pub hint: String,
    /// Where a link leads.
    pub url: Option<String>,
    pub lure: Lure,
    /// It starts a line of text, and so does what follows it.
    pub is_block: bool,
    /// It stays put when the page scrolls.
    pub floats: bool,
    pub in_view: bool,
}

impl Node {
    pub fn is_text(&self) -> bool {
        self.role == "text"
    }

    pub fn is_field(&self) -> bool {
        FIELDS.contains(&self.role.as_str())
    }

    pub fn is_region(&self) -> bool {
        let role = self.role.as_str();
        REGIONS.contains(&role) || (NAMED_REGIONS.contains(&role) && !self.name.is_empty())
    }

    pub fn is_control(&self) -> bool {
        self.is_field() || COMMANDS.contains(&self.role.as_str())
    }
}

/// Nodes in display order, each before its descendants.
pub struct Nodes {
    list: Vec<Node>,
    ends: Vec<usize>,
}

impl Nodes {
    pub fn new(list: Vec<Node>) -> Self {
        let mut ends: Vec<_> = (1..=list.len()).collect();
        for (index, node) in list.iter().enumerate().rev() {
            if let Some(parent) = node.parent {
                ends[parent] = ends[parent].max(ends[index]);
            }
        }
        Self { list, ends }
    }

    /// A node and its descendants.
    pub fn subtree(&self, index: usize) -> Range<usize> {
        index..self.ends[index]
    }

    /// The nearest first.
    pub fn ancestors(&self, index: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self[index].parent, |&index| self[index].parent)
    }

    /// The words that a node shows, pictures' names included.
    pub fn text(&self, index: usize) -> String {
        let mut text = String::new();
        for node in &self[self.subtree(index)] {
            if node.is_block || node.role == "image" {
                text.push(' ');
            }
            if node.is_text() || node.role == "image" {
                text += &node.name;
            }
        }
        one_line(&text)
    }
}

impl std::ops::Deref for Nodes {
    type Target = [Node];

    fn deref(&self) -> &[Node] {
        &self.list
    }
}

pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The words of a text, without case, numbers or punctuation.
pub fn letters(text: &str) -> String {
    one_line(&text.to_lowercase().replace(|c: char| !c.is_alphabetic(), " "))
}

/// Nodes from an indented sketch: on each line a role or `-`, then flags, then `: name`.
#[cfg(test)]
pub fn sketch(drawing: &str) -> Nodes {
    let mut list = Vec::new();
    let mut open: Vec<(usize, usize)> = Vec::new();
    for line in drawing.lines().filter(|line| !line.trim().is_empty()) {
        let indent = line.len() - line.trim_start().len();
        open.retain(|&(outer, _)| outer < indent);
        let (head, name) = line.split_once(": ").unwrap_or((line, ""));
        let words: Vec<_> = head.split_whitespace().collect();
        let given = |key| words.iter().find_map(|word| word.strip_prefix(key)).map(str::to_owned);
        let lures = [("listener", Lure::Listener), ("pointer", Lure::Pointer)];
        let mut node = Node {
            parent: open.last().map(|&(_, index)| index),
            role: words[0].replace('-', ""),
            name: name.to_owned(),
            states: given("value=").map(|it| ("value".to_owned(), Some(it))).into_iter().collect(),
            hint: given(".").unwrap_or_default(),
            url: given("url="),
            lure: lures.iter().find(|(word, _)| words.contains(word)).map_or(Lure::None, |it| it.1),
            in_view: true,
            floats: words.contains(&"floats"),
            ..Node::default()
        };
        node.is_block = !node.is_text() && !node.is_control() && !words.contains(&"inline");
        open.push((indent, list.len()));
        list.push(node);
    }
    Nodes::new(list)
}
