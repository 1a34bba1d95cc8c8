//! Shells: pages whose content is still to come from a script.
//!
//! Length alone cannot tell a shell from a tiny page. What counts is the text that is left
//! without menus, footers and placeholders, and whether anything could add to it.

use abg_protocol::{Failure, Reason};

use super::Signs;
use super::dynamic_content::{find_dynamic_content, is_static_document};
use super::signs::fold;
use super::slot_labels::has_widget_label;
use super::wording::{is_script_notice, is_waiting};
use crate::tree::{Block, Id, ROOT, Tree, contains_any, is_heading, is_tag};

/// With less prose than this beside a placeholder, the page is a shell.
const SHELL_PROSE: usize = 40;
/// With less than this, and a script that could add to it, a browser should look.
const TINY_CONTENT: usize = 150;
/// With this much, only a placeholder or a frame on a page that is still thin raises doubt.
const AMPLE_CONTENT: usize = 500;
/// "Loading your projects" needs no dots to be a placeholder.
const MAX_LOADING_WORDS: usize = 3;
const MAX_NOTICE_CHARS: usize = 300;

/// The ids and tags that frameworks render into.
const MOUNT_POINTS: &[&str] = &[
    "root",
    "app",
    "__next",
    "__nuxt",
    "___gatsby",
    "app-root",
    "react-root",
    "application",
    "main",
    "content",
    "mount",
    "svelte",
    "q-app",
];
pub const SPINNERS: &[&str] = &["spinner", "skeleton", "loader", "shimmer"];

/// Characters of visible text, by what they are.
#[derive(Default)]
struct Census {
    prose: usize,
    /// Headings, links and buttons outside the furniture.
    labels: usize,
    furniture: usize,
    placeholder: Option<&'static str>,
    /// The placeholder is all that a mount point holds.
    mounted: bool,
}

/// Fails for a blank page or a clear shell. Otherwise gives the reason for doubt, if there is one.
pub fn check(signs: &Signs) -> Result<Option<String>, Failure> {
    Ok(check_sparse_page(signs)?.or_else(|| find_dynamic_content(signs).map(Into::into)))
}

/// The part of [`check`] that applies to a page with little prose.
fn check_sparse_page(signs: &Signs) -> Result<Option<String>, Failure> {
    let census = Census::of(signs);
    if census.prose >= AMPLE_CONTENT && !signs.is_thin() {
        return Ok(None);
    }
    let (tree, scripts, content) = (signs.tree, signs.scripts(), census.prose + census.labels);
    let active = scripts.active;
    let shell = |evidence: &str| Err(Failure::new(Reason::JavascriptShell, evidence));
    let has_frame = || !tree.rendered && tree.shown(ROOT).any(|id| is_content_frame(tree, id));
    if content == 0 && (active || census.furniture == 0 || census.placeholder.is_some()) {
        return match census.placeholder {
            Some(placeholder) => shell(&format!("{placeholder} and no content")),
            None if active => shell("scripts and no content"),
            None if has_frame() => shell("frames and no content"),
            None => Err(Failure::new(Reason::BlankPage, "no visible text")),
        };
    }
    let notice = census.placeholder.filter(|_| scripts.present);
    // Many links may be a listing, or a menu that is not marked as one.
    let linked_up = content >= AMPLE_CONTENT;
    if linked_up && census.prose >= TINY_CONTENT {
        let doubt = notice.filter(|_| active).or_else(|| has_frame().then_some("a frame"));
        return Ok(doubt.filter(|_| signs.is_thin()).map(Into::into));
    }
    // Finished pages are full of empty elements, so these count only beside very little.
    let scant = census.prose < if signs.is_thin() { 2 * TINY_CONTENT } else { SHELL_PROSE };
    let placeholder = notice.or_else(|| active.then(|| empty_place(signs, scant)).flatten());
    let bare = census.prose == 0
        || notice.is_some() && census.mounted && census.prose < TINY_CONTENT
        || notice.is_some() && census.prose < SHELL_PROSE;
    match placeholder {
        Some(placeholder) if bare && !linked_up && !signs.has_form() => {
            shell(&format!("{placeholder} and {content} characters of content"))
        }
        // A browser has run the scripts, so there an empty element may simply be empty.
        Some(placeholder) if !tree.rendered || notice.is_some() => Ok(Some(placeholder.into())),
        _ if tree.rendered || linked_up => Ok(None),
        _ if has_frame() => Ok(Some("a frame".into())),
        _ if is_static_document(signs) => Ok(None),
        _ if scant
            && (active || scripts.present && content < TINY_CONTENT)
            && has_reachable_container(signs) =>
        {
            Ok(Some("an empty element and a script".into()))
        }
        _ => Ok((active && content < TINY_CONTENT && !signs.has_form())
            .then(|| "a script that could add more".into())),
    }
}

impl Census {
    fn of(signs: &Signs) -> Self {
        let (tree, blocks) = (signs.tree, &signs.html.blocks);
        let mut census = Self::default();
        for block in &blocks.list {
            let is_boilerplate = signs.regions.is_boilerplate(block.element);
            census.count(tree, block, blocks.text_of(block), is_boilerplate);
            if census.prose >= AMPLE_CONTENT && !signs.is_thin() {
                break;
            }
        }
        census
    }

    fn count(&mut self, tree: &Tree, block: &Block, text: &str, in_furniture: bool) {
        // A small site may have nothing to say but a paragraph in its header.
        let is_intro = || {
            is_tag!(tree[block.element].name, "p")
                && is_tag!(tree[tree[block.element].parent].name, "header")
        };
        if in_furniture && !is_intro() {
            self.furniture += block.chars;
            return;
        }
        let line = if block.chars < MAX_NOTICE_CHARS { fold(text) } else { String::new() };
        let name = &tree[block.element].name;
        let is_loading = line.starts_with("loading ")
            && line.split(' ').count() <= MAX_LOADING_WORDS
            && !is_heading(name);
        let is_title =
            is_heading(name) && is_tag!(tree[tree[block.element].parent].name, "article");
        if is_waiting(&line) && !is_title || is_loading && block.link_chars == 0 {
            self.placeholder = Some("a loading notice");
            self.mounted |=
                is_mount_point(tree, block.element) && block.nodes.end == tree[block.element].end;
        } else if line.starts_with("{{") && line.ends_with("}}") && !is_tag!(*name, "pre") {
            self.placeholder = Some("an unfilled template");
        } else if is_script_notice(&line) && block.link_chars < block.chars {
            self.placeholder = Some("a notice that asks for JavaScript");
        } else if line.starts_with("skip to")
            || line.starts_with('©')
            || line.contains("all rights reserved")
            || text.chars().all(|c| ".…".contains(c))
        {
            // Present on shell and page alike.
        } else if is_heading(name) {
            self.labels += block.chars;
        } else {
            self.labels += block.link_chars;
            self.prose += block.chars - block.link_chars;
        }
    }
}

/// An empty element that a script is evidently meant to fill.
fn empty_place(signs: &Signs, scant: bool) -> Option<&'static str> {
    let tree = signs.tree;
    let named = signs.scripts().collect_names();
    let is_named = |id: &str| !id.is_empty() && named.contains(&*id.to_ascii_lowercase());
    iter_empty_elements(tree).find_map(|id| {
        if is_mount_point(tree, id) {
            Some("an empty mount point")
        } else if scant
            && (tree.labelled(id, SPINNERS) || tree.attribute_is(id, "aria-busy", &["true"]))
        {
            Some("a spinner")
        } else {
            (!tree.rendered
                && is_container(signs, id)
                && tree.attribute(id, "id").is_some_and(is_named))
            .then_some("an empty element that a script names")
        }
    })
}

/// The shown elements with nothing in them to see.
pub fn iter_empty_elements(tree: &Tree) -> impl Iterator<Item = Id> {
    let mut filled = vec![false; tree.len()];
    for id in (1..tree.len()).rev().filter(|&id| !tree[id].hidden) {
        filled[id] = filled[id]
            || !tree[id].text.trim().is_empty()
            || is_tag!(tree[id].name, "img" | "input" | "canvas" | "video" | "iframe")
            || tree.attribute(id, "data-sitekey").is_some()
            || tree.labelled(id, &["captcha", "turnstile"]);
        filled[tree[id].parent] |= filled[id];
    }
    tree.shown(ROOT).filter(move |&id| !filled[id] && !tree[id].is_text())
}

pub fn is_mount_point(tree: &Tree, id: Id) -> bool {
    MOUNT_POINTS.contains(&&*tree[id].name) || tree.attribute_is(id, "id", MOUNT_POINTS)
}

/// An element that could hold content, and that a script could find.
fn is_container(signs: &Signs, id: Id) -> bool {
    let tree = signs.tree;
    is_tag!(tree[id].name, "div" | "section" | "article" | "p" | "ul" | "ol" | "table" | "tbody")
        && tree.labels(id).next().is_some()
        && !has_widget_label(tree, id)
        && !signs.regions.is_boilerplate(id)
}

/// Whether a script could refer to an empty container. Only inline source can rule that out.
fn has_reachable_container(signs: &Signs) -> bool {
    let (tree, scripts) = (signs.tree, signs.scripts());
    let names = scripts.collect_names();
    iter_empty_elements(tree).filter(|&id| is_container(signs, id)).any(|id| {
        scripts.has_external
            || tree.attribute(id, "id").is_some()
            || tree.labels(id).any(|class| names.contains(&*class.to_ascii_lowercase()))
    })
}

fn is_content_frame(tree: &Tree, id: Id) -> bool {
    let widgets = ["captcha", "youtube", "vimeo", "maps", "googletagmanager", "about:blank"];
    is_tag!(tree[id].name, "iframe" | "frame")
        && (tree.attribute(id, "srcdoc").is_some()
            || tree.attribute(id, "src").is_some_and(|src| !contains_any(src, &widgets)))
}
