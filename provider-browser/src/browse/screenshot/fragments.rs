//! Lists the texts that a document can draw: text nodes, field values and generated content.

use std::collections::HashMap;

use crate::capture::snapshot::{Bounds, Document, Kind, Node, Style};

/// Attributes whose value Chromium may draw in place of an element's content.
const DRAWN_ATTRIBUTES: [(&str, &[&str]); 3] = [
    ("alt", &["img", "input"]),
    ("label", &["option", "optgroup"]),
    ("placeholder", &["input", "textarea"]),
];

#[derive(Clone, Copy)]
pub struct Fragment<'a> {
    pub text: &'a str,
    pub source: Source,
    pub is_visible: bool,
}

#[derive(Clone, Copy)]
pub enum Source {
    /// The backend id of a text node, of which any range can be measured.
    TextNode(i64),
    /// A box that can only be covered entirely, such as an `<input>`.
    Box(Bounds),
}

/// Returns the fragments in the order of the flat tree.
pub fn list_fragments(document: Document<'_>) -> Vec<Fragment<'_>> {
    let mut generated: HashMap<usize, Vec<_>> = HashMap::new();
    for ((index, text), &bounds) in document.styled_texts().zip(document.get_styled_text_bounds()) {
        if !text.is_empty() && (Node { document, index }).kind() == Kind::Other {
            generated.entry(index).or_default().push((text, bounds));
        }
    }

    let mut fragments = Vec::new();
    for node in document.nodes() {
        let is_in_option = node.parent().is_some_and(|parent| parent.is_any(&["option"]));
        match node.kind() {
            Kind::Text if is_in_option && node.bounds().is_none() => {
                fragments
                    .extend(node.parent().and_then(|it| create_box_fragment(it, node.value())));
            }
            Kind::Text => fragments.push(Fragment {
                text: node.value(),
                source: Source::TextNode(node.backend_id()),
                is_visible: is_visible(node),
            }),
            Kind::Element => {
                let attributes = DRAWN_ATTRIBUTES.iter().filter(|(_, tags)| node.is_any(tags));
                let attributes = attributes.filter_map(|(name, _)| node.attribute(name));
                let texts = get_drawn_value(node).into_iter().chain(attributes);
                fragments.extend(texts.filter_map(|text| create_box_fragment(node, text)));
            }
            Kind::Other => {
                let texts = generated.remove(&node.index).unwrap_or_default();
                fragments.extend(texts.into_iter().map(|(text, bounds)| Fragment {
                    text,
                    source: Source::Box(bounds),
                    is_visible: is_visible(node),
                }));
            }
            Kind::Comment | Kind::Doctype => {}
        }
    }
    fragments
}

fn get_drawn_value(element: Node<'_>) -> Option<&str> {
    let input_type = element.attribute("type").filter(|_| element.is_any(&["input"]));
    let is_undrawn = input_type.is_some_and(|input_type| {
        ["checkbox", "password", "radio"].iter().any(|it| input_type.eq_ignore_ascii_case(it))
    });
    element.get_field_value().filter(|_| !is_undrawn)
}

/// Returns `None` if `element` is not laid out.
fn create_box_fragment<'a>(element: Node<'a>, text: &'a str) -> Option<Fragment<'a>> {
    // A drop-down draws its selected option inside its own box.
    let is_drop_down_value = element.is_selected() && element.bounds().is_none();
    let drawn_element = if is_drop_down_value {
        element.ancestors().find(|ancestor| ancestor.is_any(&["select"]))?
    } else {
        element
    };
    let source = Source::Box(drawn_element.bounds()?);
    Some(Fragment { text, source, is_visible: is_visible(drawn_element) })
}

/// The style of a node that is not laid out is empty.
fn is_visible(node: Node) -> bool {
    node.style(Style::Visibility) == "visible"
}
