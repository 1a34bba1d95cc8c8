//! Icons, which say something only when they are all that a table cell holds, like a tick.

use super::{Id, Tree, collapse_into, contains_any, is_blank};

/// An icon with its wrappers and paths has fewer nodes than this.
const MAX_NODES: usize = 32;
/// A label is text that a visitor does not see, so it gets no room for an order to an agent.
const MAX_LABEL_CHARS: usize = 24;

/// What icon sets call their signs, as in `fa-check` and `icon-cross`.
const SIGNS: [(&str, &[&str]); 2] =
    [("✗", &["cross", "times", "xmark"]), ("✓", &["check", "checkmark", "tick"])];

/// The label of the icon in a cell that shows no text; failing that, the sign that its class names.
pub fn in_cell(tree: &Tree, cell: Id) -> Option<String> {
    let is_mute = || tree.shown(cell).all(|id| tree[id].text.chars().all(is_blank));
    if !is_tag!(tree[cell].name, "td" | "th") || tree.subtree(cell).len() > MAX_NODES || !is_mute()
    {
        return None;
    }
    // What a control or an inner table is called is not the cell's value.
    if tree.subtree(cell).any(|id| is_tag!(tree[id].name, "a" | "button" | "input" | "table")) {
        return None;
    }
    let label = |id: Id| {
        let named = ["aria-label", "alt", "title"].into_iter();
        let named = named.filter_map(move |name| tree.attribute(id, name));
        let for_screen_readers = tree.children(id).filter(|&child| {
            is_tag!(tree[child].name, "title")
                || is_ligature(tree, child)
                || tree.labelled(child, &["sr-only", "visually", "screen-reader"])
        });
        named.chain(for_screen_readers.map(|child| tree.raw_text(child))).find_map(|text| {
            let mut line = String::new();
            collapse_into(&mut line, text);
            (1..=MAX_LABEL_CHARS).contains(&line.chars().count()).then_some(line)
        })
    };
    let sign = |id: Id| {
        let is_named = |names: &[&str]| {
            tree.labels(id).flat_map(|c| c.split(['-', '_'])).any(|w| names.contains(&w))
        };
        SIGNS.iter().find(|(_, names)| is_named(names)).map(|&(sign, _)| sign.to_owned())
    };
    let is_icon = |&id: &Id| is_tag!(tree[id].name, "svg" | "i" | "span" | "img");
    tree.subtree(cell).find(is_icon)?;
    tree.shown(cell).find_map(label).or_else(|| tree.shown(cell).filter(is_icon).find_map(sign))
}

/// Whether a font draws the element's text, such as `arrow_back`, as an icon.
pub fn is_ligature(tree: &Tree, id: Id) -> bool {
    let fonts = ["material-icons", "material-symbols"];
    tree.attribute(id, "class").is_some_and(|class| contains_any(class, &fonts))
}
