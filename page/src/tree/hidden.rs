//! Which elements a reader does not see.
//!
//! Hidden text is where a page puts orders for an agent, so it stays out. A closed tab or
//! accordion is hidden only until a click, so it stays in.

use html5ever::local_name;

use super::panels::{controlled_ids, is_panel, is_popup};
use super::style::{self, Effect, Sheets};
use super::{Id, ROOT, Tree, contains_any, icon};
use crate::HIDDEN_ATTRIBUTE;

/// Classes that mean "hidden" in the common CSS frameworks, whose style sheets are not fetched.
const HIDING_CLASSES: &[&str] = &[
    "hidden",
    "d-none",
    "is-hidden",
    "sr-only",
    "visually-hidden",
    "visuallyhidden",
    "screen-reader-text",
];
/// A `<noscript>` shorter than this that speaks of JavaScript is a notice, not content.
const MAX_NOTICE_BYTES: usize = 600;

/// A curtain hides at least this many texts. An order planted for an agent is one or a few.
const MIN_CURTAIN_TEXTS: usize = 25;

#[derive(Default)]
pub struct Hidden {
    /// Scripts, the head and their like.
    pub never_shown: Vec<Id>,
    /// Hidden by an attribute or a style.
    pub concealed: Vec<Id>,
}

pub fn find(tree: &Tree) -> Hidden {
    let mut sheets = Sheets::of(tree);
    let controlled = controlled_ids(tree);
    let mut hidden = Hidden::default();
    // Where the `<noscript>` that was last judged ends; nested ones share its fate.
    let mut noscript_end = 0;
    for id in 1..tree.len() {
        let hides = match tree[id].name {
            // What these hold is for browsers that cannot show them.
            _ if is_tag!(tree[tree[id].parent].name, "iframe" | "video" | "audio") => true,
            // Pages hide the last two to avoid a flash of unstyled content.
            local_name!("") | local_name!("html") | local_name!("body") => continue,
            local_name!("noscript") if id >= noscript_end => {
                noscript_end = tree[id].end;
                tree.rendered || is_notice(tree, id)
            }
            local_name!("i") | local_name!("span") => icon::is_ligature(tree, id),
            _ => is_never_shown(tree, id),
        };
        if hides {
            hidden.never_shown.push(id);
        } else if is_concealed(tree, id, &mut sheets) && !is_panel(tree, id, &controlled) {
            hidden.concealed.push(id);
        }
    }
    hidden
}

/// Many sites hide the whole of their content until it is styled. Such an element holds the
/// page's only headline or its `<main>`, or nearly all of the text of either.
pub fn curtain(tree: &Tree, concealed: &[Id]) -> Option<Id> {
    if tree.rendered {
        return None;
    }
    let survey = |root: Id| {
        let (mut texts, mut bytes, mut central) = (0, 0, false);
        for id in tree.shown(root) {
            let length = tree[id].text.trim_ascii().len();
            (texts, bytes) = (texts + usize::from(length > 0), bytes + length);
            central |= is_tag!(tree[id].name, "h1");
        }
        (texts, bytes, central)
    };
    let (_, shown_bytes, has_headline) = survey(ROOT);
    let main = tree.named(local_name!("main")).next();
    let main_bytes = main.map_or(0, |main| survey(main).1);
    let candidates = concealed.iter().filter(|&&id| tree.subtree(id).len() > MIN_CURTAIN_TEXTS);
    let curtains = candidates.filter_map(|&id| {
        let (texts, bytes, headline) = survey(id);
        let central = headline && !has_headline
            || is_tag!(tree[id].name, "main")
            || main == Some(tree[id].parent) && bytes > 5 * main_bytes
            || bytes > 5 * shown_bytes && !has_headline;
        let on_stage = || tree.lineage(id).skip(1).all(|outer| !tree[outer].hidden);
        let popup =
            || is_popup(tree, id) || tree.labelled(id, &["modal", "popup", "cookie", "menu"]);
        (texts >= MIN_CURTAIN_TEXTS && central && on_stage() && !popup()).then_some((bytes, id))
    });
    curtains.max().map(|(_, id)| id)
}

fn is_never_shown(tree: &Tree, id: Id) -> bool {
    let name = &tree[id].name;
    is_tag!(
        *name,
        "head"
            | "title"
            | "script"
            | "style"
            | "noembed"
            | "noframes"
            | "datalist"
            | "rp"
            | "desc"
            | "defs"
            | "symbol"
            | "metadata"
            | "annotation"
            | "annotation-xml"
    ) || is_tag!(*name, "dialog") && tree.attribute(id, "open").is_none()
}

fn is_notice(tree: &Tree, noscript: Id) -> bool {
    let texts = tree.subtree(noscript).filter(|&id| !is_tag!(tree[tree[id].parent].name, "style"));
    let text: String = texts.map(|id| tree[id].text.trim()).collect();
    text.len() < MAX_NOTICE_BYTES
        && (text.is_empty() || contains_any(&text.to_lowercase(), &["script", " js", "browser"]))
}

fn is_concealed(tree: &Tree, id: Id, sheets: &mut Sheets) -> bool {
    let mut inline = None;
    for attribute in tree.attributes(id) {
        match &*attribute.name.local {
            HIDDEN_ATTRIBUTE | "hidden" => return true,
            "class" if !tree.rendered && has_hiding_class(&attribute.value) => return true,
            "style" => inline = style::effect(&attribute.value),
            _ => {}
        }
    }
    match inline.or_else(|| sheets.effect_on(id)) {
        Some(Effect::Hides) => true,
        Some(Effect::HidesOwnText) => {
            tree.attribute(id, "data-w-id").is_none()
                && tree.children(id).any(|child| !tree[child].text.trim().is_empty())
        }
        Some(Effect::Shows) | None => false,
    }
}

/// `hidden md:block` and `d-none d-lg-flex` are hidden on phones only.
fn has_hiding_class(classes: &str) -> bool {
    let shows = |class: &str| {
        (class.contains(':') || class.starts_with("d-"))
            && contains_any(
                class,
                &["block", "flex", "grid", "inline", "table", "contents", "not-"],
            )
    };
    let classes = classes.split_ascii_whitespace();
    classes.clone().any(|class| HIDING_CLASSES.contains(&class)) && !classes.clone().any(shows)
}
