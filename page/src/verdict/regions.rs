//! Divides a page into its content area and its boilerplate: menus, headers, footers and banners.

use std::cell::Cell;

use html5ever::{LocalName, local_name};

use crate::html::Html;
use crate::tree::{Block, Id, ROOT, Tree, is_tag};

/// Classes and ids of boilerplate.
const BOILERPLATE_LABELS: &[&str] =
    &["nav", "navbar", "navigation", "menu", "footer", "site-footer", "site-header"];
/// The same, on sites that do not use semantic elements.
#[rustfmt::skip]
const PERIPHERY_LABELS: &[&str] = &[
    "sidebar", "side", "secondary", "widget-area", "bottom", "foot", "colophon", "page-footer",
    "main-footer", "global-footer", "footer-wrapper", "footer-container", "legal",
];
/// Parts of a class or an id that mark a consent dialog or a cookie banner.
pub const CONSENT_LABELS: &[&str] = &["cookie", "consent"];

pub struct Regions<'a> {
    html: &'a Html<'a>,
    /// The visible `<main>`, if it contains text.
    pub main: Option<Id>,
    /// Memoized results of [`Self::is_boilerplate`]. Most pages are asked about only a few nodes.
    boilerplate_cache: Vec<Cell<Option<bool>>>,
}

impl<'a> Regions<'a> {
    pub fn new(html: &'a Html<'a>) -> Self {
        let tree = &html.tree;
        let main = (tree.shown(ROOT).find(|&id| is_main(tree, id)))
            .filter(|&main| !get_blocks_within(html, main).is_empty());
        Self { html, main, boilerplate_cache: vec![Cell::new(None); tree.len()] }
    }

    /// Whether `id` is a boilerplate element or a descendant of one.
    pub fn is_boilerplate(&self, id: Id) -> bool {
        if id == ROOT {
            return false;
        }
        let tree = &self.html.tree;
        let result = (self.boilerplate_cache[id].get()).unwrap_or_else(|| {
            self.is_boilerplate(tree[id].parent) || is_boilerplate_root(tree, id)
        });
        self.boilerplate_cache[id].set(Some(result));
        result
    }

    /// Whether `id` is not boilerplate, and is inside `<main>` on a page that has one.
    pub fn is_content(&self, id: Id) -> bool {
        self.html.tree.subtree(self.main.unwrap_or(ROOT)).contains(&id) && !self.is_boilerplate(id)
    }

    /// The blocks of the content area, in document order.
    pub fn iter_content_blocks(&self) -> impl Iterator<Item = &'a Block> {
        let blocks = get_blocks_within(self.html, self.main.unwrap_or(ROOT));
        blocks.iter().filter(|block| !self.is_boilerplate(block.element))
    }

    /// Whether the content area has fewer than `max_chars` characters outside links.
    pub fn has_prose_under(&self, max_chars: usize) -> bool {
        let mut prose_chars = 0;
        self.iter_content_blocks().all(|block| {
            prose_chars += count_prose_chars(block);
            prose_chars < max_chars
        })
    }
}

pub fn is_main(tree: &Tree, id: Id) -> bool {
    is_tag!(tree[id].name, "main") || tree.attribute_is(id, "role", &["main"])
}

pub fn count_prose_chars(block: &Block) -> usize {
    block.chars - block.link_chars
}

/// The blocks whose text starts inside the element `root`.
pub fn get_blocks_within<'a>(html: &'a Html, root: Id) -> &'a [Block] {
    let blocks = &html.blocks.list;
    let find_index = |id: Id| blocks.partition_point(|block| block.nodes.start < id);
    &blocks[find_index(root)..find_index(html.tree[root].end)]
}

fn is_boilerplate_root(tree: &Tree, id: Id) -> bool {
    let name = &tree[id].name;
    let has_label = || {
        tree.labels(id)
            .any(|label| BOILERPLATE_LABELS.contains(&label) || PERIPHERY_LABELS.contains(&label))
            || tree.labelled(id, CONSENT_LABELS)
    };
    let is_site_header = is_tag!(*name, "header")
        && !tree.lineage(id).any(|id| is_tag!(tree[id].name, "article" | "main"));
    let is_marked = is_tag!(*name, "nav" | "footer" | "aside")
        || is_site_header
        || tree.attribute_is(id, "role", &["navigation", "banner", "contentinfo"])
        || !is_tag!(*name, "html" | "body")
            && has_label()
            && !contains_element(tree, id, &local_name!("h1"));
    // An unclosed header wraps the whole page.
    is_marked
        && !contains_element(tree, id, &local_name!("main"))
        && !contains_element(tree, id, &local_name!("article"))
}

fn contains_element(tree: &Tree, root: Id, name: &LocalName) -> bool {
    tree.subtree(root).any(|id| tree[id].name == *name)
}
