//! The `meta` format.

use abg_protocol::{Meta, is_web};
use html5ever::local_name;

use crate::html::{Html, one_line};
use crate::tree::{ROOT, is_tag};

pub fn collect(html: &Html) -> Meta {
    let tree = &html.tree;
    let absolute = |reference: &str| html.resolve(ROOT, reference).filter(is_web).map(String::from);
    let headings = tree.shown(ROOT).filter(|&id| is_tag!(tree[id].name, "h1"));
    let canonical =
        tree.named(local_name!("link")).find(|&id| tree.attribute_is(id, "rel", &["canonical"]));
    Meta {
        title: Some(html.title.clone().unwrap_or_default()),
        h1: Some(headings.filter_map(|id| one_line(&tree.line(id))).collect()),
        lang: tree.named(local_name!("html")).find_map(|id| one_line(tree.attribute(id, "lang")?)),
        canonical: canonical.and_then(|id| absolute(tree.attribute(id, "href")?)),
        description: html.meta("description"),
        og_title: html.meta("og:title"),
        og_image: html.meta("og:image").and_then(|image| absolute(&image)),
    }
}
