//! Elements that are hidden only until a click: closed tabs, accordions and "read more".

use std::collections::HashSet;

use html5ever::local_name;

use super::{Id, ROOT, Tree, contains_any, is_heading};

/// Parts of the class or id of a panel, or of the widget around it.
const PANEL_LABELS: &[&str] = &[
    "accordion",
    "collaps",
    "tab-pane",
    "tabpane",
    "tab-content",
    "tabcontent",
    "tab_content",
    "tab__",
    "tabs",
    "tabbed",
    "faq",
    "toggle",
    "expand",
    "spoiler",
    "disclosure",
    "read-more",
    "readmore",
    "show-more",
];
/// What opens a panel is a line of text and an icon.
const MAX_OPENER_NODES: usize = 24;

/// The ids that some button or tab opens.
pub fn controlled_ids(tree: &Tree) -> HashSet<&str> {
    let controls = tree.attributes.iter().filter(|attribute| {
        matches!(&*attribute.name.local, "aria-controls" | "data-target" | "data-bs-target")
    });
    controls.flat_map(|a| a.value.split([' ', '#'])).filter(|id| !id.is_empty()).collect()
}

pub fn is_panel(tree: &Tree, id: Id, controlled: &HashSet<&str>) -> bool {
    if is_popup(tree, id) {
        return false;
    }
    let parent = tree[id].parent;
    let own_id = tree.attribute(id, "id").unwrap_or_default();
    tree.attribute_is(id, "role", &["tabpanel", "region"])
        || tree.attribute_is(id, "hidden", &["until-found"])
        || controlled.contains(own_id)
        // React streams finished parts of a page like this, and a script moves them into place.
        || own_id.starts_with("S:") && !tree.rendered
        || tree[parent].name == local_name!("details")
        // These fade in when they are scrolled to.
        || tree.labelled(id, &["elementor-invisible", "animate-on", "scroll-reveal"])
        || tree.labels(id).any(|label| label == "wow")
        || tree.attribute(id, "data-aos").is_some()
        || super::is_block(&tree[id].name)
            && (tree.labelled(id, PANEL_LABELS)
                || !is_tag!(tree[parent].name, "body" | "main" | "article")
                    && tree.labelled(parent, PANEL_LABELS)
                || follows_its_button(tree, id)
                || is_one_of_several_folds(tree, id))
}

pub fn is_popup(tree: &Tree, id: Id) -> bool {
    tree.attribute_is(id, "role", &["dialog", "alertdialog", "menu", "listbox", "tooltip"])
}

/// A button right before it says that it unfolds something, which is not a menu.
fn follows_its_button(tree: &Tree, id: Id) -> bool {
    let unfolds = |opener: Id| {
        let offers_more = || {
            let label = text(tree, opener).to_lowercase();
            contains_any(&label, &["read more", "show more", "see more", "details"])
        };
        tree.attribute(opener, "aria-haspopup").is_none()
            && (tree.attribute_is(opener, "aria-expanded", &["false"])
                || is_tag!(tree[opener].name, "button") && offers_more())
    };
    opener(tree, id).is_some_and(unfolds)
        && !tree.lineage(id).any(|id| is_tag!(tree[id].name, "nav" | "header" | "footer"))
}

/// An accordion that names itself nowhere: like boxes in a row, each a title and what it hides.
fn is_one_of_several_folds(tree: &Tree, id: Id) -> bool {
    let is_fold = |item: Id| {
        let mut parts = tree.children(item).filter(|&part| !tree[part].is_text());
        let (Some(title), Some(body), None) = (parts.next(), parts.next(), parts.next()) else {
            return false;
        };
        opener(tree, body).is_some()
            && ["class", "style"]
                .iter()
                .all(|by| tree.attribute(body, by) == tree.attribute(id, by))
            && tree.attribute(body, "class").is_some()
            && (is_heading(&tree[title].name) || text(tree, title).ends_with(['?', '？']))
    };
    let item = tree[id].parent;
    let next = || (tree[item].end..tree[tree[item].parent].end).find(|&id| !tree[id].is_text());
    opener(tree, id).is_some()
        && is_fold(item)
        && element_before(tree, item).into_iter().chain(next()).any(is_fold)
}

fn opener(tree: &Tree, id: Id) -> Option<Id> {
    element_before(tree, id).filter(|&opener| tree.subtree(opener).len() <= MAX_OPENER_NODES)
}

fn element_before(tree: &Tree, id: Id) -> Option<Id> {
    let siblings = std::iter::successors(Some(tree[id].previous), |&id| Some(tree[id].previous));
    siblings.take_while(|&id| id != ROOT).find(|&id| !tree[id].is_text())
}

fn text(tree: &Tree, id: Id) -> String {
    tree.subtree(id).map(|id| tree[id].text.trim()).collect()
}
