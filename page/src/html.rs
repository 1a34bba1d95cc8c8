//! An HTML page: its tree, its visible text, and what its head says.

use std::borrow::Cow;

use abg_mask::Mask;
use abg_protocol::is_web;
use encoding_rs::{Encoding, UTF_8};
use html5ever::local_name;
use url::Url;

use crate::FRAME_ATTRIBUTE;
use crate::charset::detect_legacy_encoding;
use crate::response::labelled;
use crate::tree::{Blocks, Id, Origin, ROOT, Stop, Tree, collapse_into, is_tag};

/// Longer URLs are data, not addresses; and each link would repeat a base URL of any length.
const MAX_URL_BYTES: usize = 8192;

pub struct Html<'a> {
    pub url: Url,
    pub source: Cow<'a, str>,
    pub tree: Tree,
    pub blocks: Blocks,
    pub title: Option<String>,
    /// The base URL of the page, and of each inlined frame, in document order.
    bases: Vec<(Id, Url)>,
}

impl<'a> Html<'a> {
    /// `encoding` is the one named outside the document. The error names a limit that was passed.
    pub fn decode(
        bytes: &'a [u8],
        encoding: Option<&'static Encoding>,
        url: &Url,
    ) -> Result<Self, String> {
        let origin = if encoding.is_some() { Origin::Decoded } else { Origin::Tentative };
        let (source, ..) = encoding.unwrap_or(UTF_8).decode(bytes);
        match Self::parse(source, origin, url) {
            Err(Stop::Encoding(named)) => Self::decode(bytes, Some(named), url),
            Ok(html)
                if encoding.is_none()
                    && !html.declares_encoding()
                    && let Some(detected) = detect_legacy_encoding(bytes, url) =>
            {
                drop(html);
                Self::decode(bytes, Some(detected), url)
            }
            parsed => parsed.map_err(limit),
        }
    }

    /// Whether a `<meta>` names a known encoding.
    fn declares_encoding(&self) -> bool {
        let tree = &self.tree;
        tree.named(local_name!("meta")).any(|id| {
            let from_charset = |label: &str| Encoding::for_label_no_replacement(label.as_bytes());
            tree.attribute(id, "charset").and_then(from_charset).is_some()
                || tree.attribute_is(id, "http-equiv", &["content-type"])
                    && tree
                        .attribute(id, "content")
                        .and_then(|it| labelled(it, "charset"))
                        .is_some()
        })
    }

    pub fn rendered(dom: &'a str, origin: Origin, url: &Url) -> Result<Self, String> {
        Self::parse(dom.into(), origin, url).map_err(limit)
    }

    fn parse(source: Cow<'a, str>, origin: Origin, url: &Url) -> Result<Self, Stop> {
        let tree = Tree::parse(&source, origin)?;
        let blocks = Blocks::of(&tree, ROOT);
        let title = find_title(&tree);
        let declared = tree.named(local_name!("base")).find_map(|id| tree.attribute(id, "href"));
        let base = declared.and_then(|href| join(url, href)).unwrap_or_else(|| url.clone());
        let mut bases = vec![(ROOT, base)];
        if tree.rendered {
            bases.extend((0..tree.len()).filter_map(|id| {
                Some((id, join(url, tree.attribute(id, FRAME_ATTRIBUTE)?).filter(is_web)?))
            }));
        }
        Ok(Self { url: url.clone(), source, tree, blocks, title, bases })
    }

    /// Replaces the values of `mask` in the tree, the text and the source.
    pub fn with_mask(mut self, mask: &Mask) -> Self {
        if self.tree.apply_mask(mask, &mut self.source) {
            self.blocks = Blocks::of(&self.tree, ROOT);
            self.title = find_title(&self.tree);
        }
        self
    }

    /// Where `reference`, found on the element `id`, leads.
    pub fn resolve(&self, id: Id, reference: &str) -> Option<Url> {
        let base_of = |id| self.bases.binary_search_by_key(&id, |(frame, _)| *frame).ok();
        let framed = (self.bases.len() > 1).then(|| self.tree.lineage(id).find_map(base_of));
        join(&self.bases[framed.flatten().unwrap_or(0)].1, reference)
    }

    /// The `content` of the first `<meta>` with this name or property.
    pub fn meta(&self, key: &str) -> Option<String> {
        let tree = &self.tree;
        tree.named(local_name!("meta"))
            .filter(|&id| ["name", "property"].iter().any(|by| tree.attribute_is(id, by, &[key])))
            .find_map(|id| one_line(tree.attribute(id, "content")?))
    }
}

fn find_title(tree: &Tree) -> Option<String> {
    tree.named(local_name!("title"))
        .find(|&id| !tree.lineage(id).any(|id| is_tag!(tree[id].name, "svg")))
        .and_then(|id| one_line(tree.raw_text(id)))
}

fn limit(stop: Stop) -> String {
    match stop {
        Stop::Limit(limit) => limit,
        Stop::Encoding(encoding) => format!("a second encoding, {}", encoding.name()),
    }
}

fn join(base: &Url, reference: &str) -> Option<Url> {
    (reference.len() <= MAX_URL_BYTES).then(|| base.join(reference).ok()).flatten()
}

/// `text` with its white space collapsed, unless it is blank.
pub fn one_line(text: &str) -> Option<String> {
    let mut line = String::new();
    collapse_into(&mut line, text);
    (!line.is_empty()).then_some(line)
}
