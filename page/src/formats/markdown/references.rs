//! Links and images: which are worth an address, and which text carries it.

use abg_protocol::is_web;

use super::inline::{self, Mark};
use super::{Place, Writer};
use crate::formats::links;
use crate::html::one_line;
use crate::tree::{Id, is_block, is_heading, is_tag};

const EMPTY_WORDS: &[&str] = &["icon", "image", "img", "photo", "picture", "spacer", "thumbnail"];

impl Writer<'_> {
    pub(super) fn link(&mut self, id: Id) {
        let tree = self.tree;
        let href = tree.attribute(id, "href").unwrap_or("#").trim();
        let texts = || tree.shown(id).filter(|&id| !tree[id].text.trim().is_empty());
        let url = self.view.html.resolve(id, href);
        let Some(url) = url.filter(|url| is_web(url) || matches!(url.scheme(), "mailto" | "tel"))
        else {
            return self.children(id);
        };
        if href.starts_with('#')
            && texts().all(|id| ["#", "¶", "§", "🔗"].contains(&tree[id].text.trim()))
        {
            return; // A heading's permalink.
        }
        if href == "#" || href.starts_with('#') && self.place == Place::Heading {
            return self.children(id);
        }
        if self.place == Place::Page && tree.shown(id).any(|id| is_block(&tree[id].name)) {
            let heading = tree.shown(id).find(|&id| is_heading(&tree[id].name));
            let first_text = texts().find(|&id| self.view.includes(id)).map(|id| tree[id].parent);
            if let Some(target) = heading.or(first_text).filter(|&target| target != id) {
                self.card = Some((target, url.into()));
                return self.children(id);
            }
        }
        if texts().map(|id| tree[id].text.trim()).eq([url.as_str()])
            && is_web(&url)
            && !self.inline.in_link()
        {
            return self.inline.raw(format!("<{url}>"));
        }
        let has_picture = tree.shown(id).any(|id| self.picture(id).is_some());
        let opened = self.inline.open(Mark::Link(url.into()));
        if texts().next().is_none() && !has_picture {
            self.inline.text(&links::label(tree, id).unwrap_or_default());
        } else {
            self.children(id);
        }
        if opened {
            self.inline.close();
        }
    }

    pub(super) fn image(&mut self, id: Id) {
        match self.picture(id) {
            Some(markdown) => self.inline.raw(markdown),
            None => self.inline.text(&self.alternative(id).unwrap_or_default()),
        }
    }

    /// An image's alternative text, unless it says only that this is an image.
    fn alternative(&self, id: Id) -> Option<String> {
        let is_empty_word =
            |alt: &str| EMPTY_WORDS.iter().any(|word| alt.eq_ignore_ascii_case(word));
        self.tree.attribute(id, "alt").and_then(one_line).filter(|alt| !is_empty_word(alt))
    }

    /// An image worth a reference: it has an address, and is neither decoration nor a tracker.
    pub(super) fn picture(&self, id: Id) -> Option<String> {
        let tree = self.tree;
        if !tree.is_picture(id) {
            return None;
        }
        let alt = self.alternative(id).or_else(|| {
            let illustrates =
                tree.lineage(id).take(4).any(|id| is_tag!(tree[id].name, "figure" | "p"));
            let is_all =
                self.view.html.blocks.list.is_empty() || self.view.roots.binary_search(&id).is_ok();
            (illustrates || is_all).then(String::new)
        })?;
        // Lazy loaders keep a placeholder in `src`.
        let url = ["data-src", "data-lazy-src", "src"].into_iter().find_map(|name| {
            let address = tree.attribute(id, name).filter(|address| !address.trim().is_empty())?;
            self.view.html.resolve(id, address).filter(is_web)
        })?;
        Some(format!("!{}({})", inline::bracketed(&alt), inline::destination(url.as_str())))
    }
}
