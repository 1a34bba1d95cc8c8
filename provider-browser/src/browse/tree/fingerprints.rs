//! For each DOM node, a hash of all that decides what it exposes to assistive technology: the node
//! itself, what is around it, which can hide or disable it, and what is in it, which can name it.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::accessibility::Accessible;
use super::markup::Labels;
use crate::capture::snapshot::{Document, Kind, Node};

/// Scripts and people change these in ways that no attribute shows.
const STATEFUL_ELEMENTS: &[&str] =
    &["input", "select", "textarea", "output", "area", "dialog", "video", "audio"];
/// With these, an element takes its name or a state from one that may be anywhere.
const REFERENCES: &[&str] = &[
    "aria-labelledby",
    "aria-labeledby",
    "aria-describedby",
    "aria-owns",
    "commandfor",
    "popovertarget",
];
/// These can count as selected while they have the focus.
const SELECTABLE_ROLES: &[&str] = &["option", "tab", "treeitem"];

/// Whether a snapshot leaves open what the node exposes, so that it is asked for at every look.
pub fn has_hidden_state(node: Node) -> bool {
    if node.kind() != Kind::Element {
        // `designMode` makes an editor of the document.
        return node.parent().is_none();
    }
    let may_have_label =
        || node.attribute("id").is_some() || node.ancestors().any(|outer| outer.is_any(&["label"]));
    node.is_any(STATEFUL_ELEMENTS)
        // A custom element can set its role and states through `ElementInternals`.
        || node.name().contains('-')
        || node.is_any(&["button"]) && may_have_label()
        || node.attributes().any(|(name, value)| {
            REFERENCES.contains(&name) || name == "role" && SELECTABLE_ROLES.contains(&value)
        })
}

/// By backend id. `exposed` must be up to date for the nodes that have hidden state.
pub fn of(
    document: Document,
    loader: &str,
    exposed: &HashMap<i64, Accessible>,
) -> HashMap<i64, u64> {
    let mut own: Vec<_> = document.nodes().map(|node| of_itself(node, exposed)).collect();
    for (index, text) in document.styled_texts() {
        own[index] = hash((own[index], text));
    }
    for (index, stretch) in document.drawn_stretches() {
        own[index] = hash((own[index], stretch));
    }
    // Whether a space at the edge of a text counts depends on the words on either side.
    let texts = || document.nodes().filter(|it| it.kind() == Kind::Text && it.bounds().is_some());
    let alone = own.clone();
    for order in [Vec::from_iter(texts()), Vec::from_iter(texts().rev())] {
        let mut words = 0;
        for text in order {
            own[text.index] = hash((own[text.index], words));
            if !text.value().trim_ascii().is_empty() {
                words = alone[text.index];
            }
        }
    }

    // A label's text is left out while it names a checkbox that shows.
    for (label, field) in Labels::of(document).pairs() {
        own[label] = hash((own[label], own[field]));
    }

    // A modal dialog shuts out all the rest.
    let dialogs = document.nodes().filter(|node| node.is_any(&["dialog"]));
    let dialogs: Vec<_> = dialogs.map(|node| own[node.index]).collect();
    let page = hash((loader, document.base_url(), dialogs));

    let mut outward: Vec<u64> = Vec::with_capacity(own.len());
    for node in document.nodes() {
        let outer = node.parent().map_or(page, |parent| outward[parent.index]);
        outward.push(hash((outer, own[node.index])));
    }
    let mut inward = own;
    for node in document.nodes().rev() {
        if let Some(parent) = node.parent() {
            inward[parent.index] = hash((inward[parent.index], inward[node.index]));
        }
    }
    let both = outward.into_iter().zip(inward).map(hash);
    document.nodes().map(Node::backend_id).zip(both).collect()
}

fn of_itself(node: Node, exposed: &HashMap<i64, Accessible>) -> u64 {
    let mut hasher = DefaultHasher::new();
    (node.backend_id(), node.value(), node.is_clickable(), node.is_selected()).hash(&mut hasher);
    node.attributes().for_each(|attribute| attribute.hash(&mut hasher));
    node.styles().for_each(|style| style.hash(&mut hasher));
    if has_hidden_state(node) {
        let said = exposed.get(&node.backend_id()).map(Accessible::to_node);
        said.map(|said| (said.role, said.name, said.states)).hash(&mut hasher);
    }
    hasher.finish()
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
