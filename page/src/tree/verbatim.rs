//! Keeps the parser from repairing what a script built, such as a row directly in a table.
//!
//! The tree builder leaves unknown elements where they are. So those that it has rules for pass
//! through it in capitals, which no tag from the tokenizer has.

use dom_query::Document;
use html5ever::tokenizer::Tag;

pub fn mask(tag: &mut Tag) {
    if is_repaired(&tag.name) {
        tag.name = str::to_ascii_uppercase(&tag.name).into();
    }
}

pub fn unmask(document: &Document) {
    for node in document.root().descendants() {
        let name =
            node.node_name().filter(|name| name.starts_with(|c: char| c.is_ascii_uppercase()));
        name.inspect(|name| node.rename(&name.to_ascii_lowercase()));
    }
}

/// Whether the parser moves, drops, wraps or closes elements for the sake of this one. `<col>` is
/// left to be dropped: as an unknown element it would need an end tag.
#[rustfmt::skip]
fn is_repaired(name: &str) -> bool {
    matches!(
        name,
        "table" | "caption" | "colgroup" | "thead" | "tbody" | "tfoot" | "tr" | "td" | "th"
            | "p" | "li" | "dd" | "dt" | "h1" | "h2" | "h3" | "h4" | "h5" | "h6"
            | "a" | "nobr" | "button" | "form" | "select" | "optgroup" | "option"
    )
}
