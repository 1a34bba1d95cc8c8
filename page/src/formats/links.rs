//! The `links` format.

use abg_protocol::{Link, is_web};

use super::View;
use crate::html::one_line;
use crate::tree::{Id, Tree, is_tag};

const MAX_TEXT_CHARS: usize = 100;

/// Links in closed menus count too: they are how one gets around a site.
pub fn collect(view: &View) -> Vec<Link> {
    let tree = view.tree;
    let nodes = view.roots.iter().flat_map(|&root| tree.subtree(root));
    nodes
        .filter(|&id| is_tag!(tree[id].name, "a" | "area") && view.includes(id))
        .filter_map(|id| {
            let href = view.html.resolve(id, tree.attribute(id, "href")?).filter(is_web)?;
            let text = one_line(&tree.line(id)).or_else(|| label(tree, id)).unwrap_or_default();
            Some(Link { text: text.chars().take(MAX_TEXT_CHARS).collect(), href: href.into() })
        })
        .collect()
}

/// What a screen reader would call a link that shows only a picture.
pub fn label(tree: &Tree, link: Id) -> Option<String> {
    tree.subtree(link).find_map(|id| {
        let mut names = ["aria-label", "alt", "title"].into_iter();
        names.find_map(|name| one_line(tree.attribute(id, name)?))
    })
}
