//! What an element's markup and style say that the accessibility tree does not.

use std::collections::HashMap;

use super::node::{Lure, Node};
use crate::capture::snapshot::{self as dom, Kind, Style};

/// Input types whose format or purpose their role does not tell.
const SPECIAL_INPUTS: &[&str] =
    &["password", "date", "time", "datetime-local", "month", "week", "color", "file"];
/// Attributes that may say what an element is for, the most telling first.
const HINTS: &[&str] = &["title", "aria-label", "name", "id", "class"];
/// How many ancestors are asked for a cursor. The nearest may have no box, and so no style.
const CURSOR_DEPTH: usize = 4;
/// Stands for a password, and does not give away its length.
const MASK: &str = "***";

pub fn describe(element: dom::Node, node: &mut Node) {
    let display = element.style(Style::Display);
    let is_inline = display.is_empty() || display.starts_with("inline") || display == "contents";
    node.is_block = (!is_inline || element.is_any(&["br"])) && node.role != "cell";
    node.floats = matches!(element.style(Style::Position), "fixed" | "sticky");
    node.lure = lure(element);
    let hints = HINTS.iter().filter_map(|name| element.attribute(name));
    node.hint = hints.collect::<Vec<_>>().join(" ");

    if let Some(kind) = input_type(element).filter(|kind| SPECIAL_INPUTS.contains(&kind.as_str())) {
        if kind == "password" {
            mask_value(&mut node.states);
        }
        node.states.push(("type".to_owned(), Some(kind)));
    }
    if element.is_any(&["select"]) && node.role == "combobox" {
        // The outline fills it in.
        node.states.push(("options".to_owned(), None));
    }
}

pub fn mask_value(states: &mut [(String, Option<String>)]) {
    for (_, value) in states.iter_mut().filter(|(key, _)| key == "value") {
        *value = Some(MASK.to_owned());
    }
}

fn lure(element: dom::Node) -> Lure {
    let is_visible = element.style(Style::Visibility) == "visible"
        && element.bounds().is_some_and(|bounds| bounds.width.min(bounds.height) > 1.0);
    // The cursor is inherited, so only the element that sets it counts.
    let has_hand = |node: dom::Node| node.style(Style::Cursor) == "pointer";
    if !is_visible || element.is_any(&["html", "body"]) {
        Lure::None
    } else if has_hand(element) && !element.ancestors().take(CURSOR_DEPTH).any(has_hand)
        || element.attribute("onclick").is_some()
    {
        Lure::Pointer
    } else if element.is_clickable() {
        Lure::Listener
    } else {
        Lure::None
    }
}

fn input_type(element: dom::Node) -> Option<String> {
    element.attribute("type").filter(|_| element.is_any(&["input"])).map(str::to_ascii_lowercase)
}

pub fn has_words(node: dom::Node) -> bool {
    node.kind() == Kind::Text && node.value().contains(char::is_alphanumeric)
}

/// Whether the page has put a node out of reach. An icon may be `aria-hidden` and still be clicked.
pub fn is_shut(node: dom::Node) -> bool {
    node.attribute("inert").is_some()
        || node.style(Style::Interactivity) == "inert"
        || node.parent().is_some_and(|parent| parent.attribute("aria-hidden") == Some("true"))
}

/// The field of each `<label>`, by the label's index.
pub struct Labels<'a>(HashMap<usize, dom::Node<'a>>);

impl<'a> Labels<'a> {
    pub fn of(document: dom::Document<'a>) -> Self {
        let is_label = |node: &dom::Node| node.is_any(&["label"]);
        let mut by_id = HashMap::new();
        let mut labels = HashMap::new();
        for field in document.nodes().filter(|it| it.is_any(&["input", "select", "textarea"])) {
            by_id.extend(field.attribute("id").map(|id| (id, field)));
            let around = field.ancestors().find(is_label);
            labels.extend(around.map(|label| (label.index, field)));
        }
        for label in document.nodes().filter(is_label) {
            let field = label.attribute("for").and_then(|id| by_id.get(id));
            labels.extend(field.map(|&field| (label.index, field)));
        }
        Self(labels)
    }

    /// The index of each label, and of its field.
    pub fn pairs(&self) -> impl Iterator<Item = (usize, usize)> {
        self.0.iter().map(|(&label, field)| (label, field.index))
    }

    /// A label is no control of its own, unless it is all that shows of a checkbox or radio button.
    pub fn stand_in(&self, label: dom::Node, node: &mut Node, shows: impl Fn(dom::Node) -> bool) {
        let Some(&field) = self.0.get(&label.index) else { return };
        let kind = input_type(field).filter(|kind| kind == "checkbox" || kind == "radio");
        if shows(field) {
            node.lure = Lure::None;
        } else if let Some(kind) = kind.filter(|_| node.lure != Lure::None) {
            node.role = kind;
            node.states.extend(field.is_checked().then(|| ("checked".to_owned(), None)));
        }
    }
}
