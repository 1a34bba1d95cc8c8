//! An accepted page in the format that was asked for.

mod links;
mod markdown;
mod markup;
mod meta;

use abg_protocol::{Content, Format, Meta, Reading, Scope};

use crate::content;
use crate::html::Html;
use crate::tree::{Blocks, Id, ROOT, Tree};

/// Matches inside other matches repeat their text. Past this many bytes of repeats they are left out.
const MAX_REPEATED_BYTES: usize = 4 << 20;

pub struct Output {
    pub content: Content,
    pub matches: Vec<String>,
    pub omitted_chars: u64,
}

/// The part of a page to render.
pub struct View<'a> {
    pub html: &'a Html<'a>,
    pub tree: &'a Tree,
    /// Subtrees, none inside another.
    roots: Vec<Id>,
    /// With `scope: main`, whether each node is part of the main content or holds some of it.
    main: Option<Vec<bool>>,
}

impl View<'_> {
    fn includes(&self, id: Id) -> bool {
        self.main.as_ref().is_none_or(|main| main[id])
    }
}

/// `selected` holds the selector's matches, and is empty if there is no selector.
pub fn of_html(html: &Html, reading: &Reading, selected: &[Id]) -> Output {
    let tree = &html.tree;
    let (mut roots, mut matches, mut repeated) = (Vec::new(), Vec::new(), 0);
    let mut texts = Vec::new();
    for &id in selected {
        let nested = roots.last().is_some_and(|&outer: &Id| id < tree[outer].end);
        if nested && repeated > MAX_REPEATED_BYTES {
            continue;
        }
        let text = Blocks::of(tree, id).text;
        if nested {
            repeated += text.len() + tree.subtree(id).len();
        } else {
            roots.push(id);
            texts.extend((!text.is_empty()).then(|| text.clone()));
        }
        matches.push(text);
    }
    if reading.matches_aside && !selected.is_empty() {
        return Output { matches, ..of_html(html, reading, &[]) };
    }
    // A selector says exactly what is wanted, and the head is not part of any scope.
    let narrows =
        reading.scope == Scope::Main && selected.is_empty() && reading.format != Format::Meta;
    let main = narrows.then(|| content::main_nodes(html));
    let view = View { html, tree, roots: if roots.is_empty() { vec![ROOT] } else { roots }, main };
    let content = match reading.format {
        Format::Text if selected.is_empty() => {
            Content::Text(html.blocks.text_where(|block| view.includes(block.nodes.start)))
        }
        Format::Text => Content::Text(texts.join("\n")),
        Format::Markdown => Content::Text(markdown::render(&view)),
        Format::Html => Content::Text(markup::render(&view)),
        Format::Links => Content::Links(links::collect(&view)),
        Format::Meta => Content::Meta(Box::new(meta::collect(html))),
    };
    let omitted = html.blocks.list.iter().filter(|block| !view.includes(block.nodes.start));
    Output { content, matches, omitted_chars: omitted.map(|block| block.chars as u64).sum() }
}

/// A response that is text already: it has no links and no head.
pub fn of_text(text: &str, title: Option<&str>, format: Format) -> Output {
    let content = match format {
        Format::Text | Format::Markdown | Format::Html => Content::Text(text.to_owned()),
        Format::Links => Content::Links(Vec::new()),
        Format::Meta => Content::Meta(Box::new(Meta {
            title: Some(title.unwrap_or_default().to_owned()),
            h1: Some(Vec::new()),
            ..Meta::default()
        })),
    };
    Output { content, matches: Vec::new(), omitted_chars: 0 }
}
