//! The elements that hold a page's blocks, and what their tags and names say about them.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use super::words::{self, Bags};
use crate::html::Html;
use crate::tree::table::Grid;
use crate::tree::{Block, Id, ROOT, is_tag};

/// Words in tags, classes, ids and roles, grouped by what they suggest.
const ROLES: &[&[&str]] = &[
    &[
        "nav",
        "navbar",
        "navigation",
        "menu",
        "menubar",
        "submenu",
        "megamenu",
        "dropdown",
        "subnav",
    ],
    &["footer", "contentinfo", "colophon", "copyright"],
    &["header", "masthead", "topbar", "announcement"],
    &["aside", "sidebar", "complementary", "side", "rail"],
    &["modal", "dialog", "popup", "drawer", "overlay", "tooltip", "offcanvas", "popover", "flyout"],
    &["cookie", "cookies", "consent", "gdpr", "onetrust", "cky", "privacy"],
    &["main"],
    &["article", "entry", "post", "story", "blog"],
    &["content", "body", "text", "prose", "markdown", "rte", "richtext", "rich", "wysiwyg"],
    &["comment", "comments", "reply", "replies", "respond", "disqus"],
    &["message", "answer", "question", "thread", "topic", "cooked", "forum", "discussion"],
    &[
        "related",
        "recommended",
        "recommendations",
        "similar",
        "popular",
        "recent",
        "latest",
        "trending",
        "upsell",
        "more",
        "next",
        "prev",
    ],
    &["share", "sharing", "social", "follow", "signature", "reactions", "likes"],
    &[
        "newsletter",
        "subscribe",
        "signup",
        "cta",
        "promo",
        "banner",
        "ad",
        "ads",
        "advert",
        "advertisement",
        "sponsor",
    ],
    &["breadcrumb", "breadcrumbs", "pagination", "pager", "toc", "tags", "toolbar"],
    &["meta", "date", "time", "bio", "user", "avatar", "profile"],
    &["review", "reviews", "rating", "testimonial", "testimonials", "stars"],
    &["filter", "filters", "facet", "facets", "sort", "search", "refinement"],
    &["product", "products", "price"],
    &[
        "description",
        "details",
        "specs",
        "specifications",
        "features",
        "overview",
        "summary",
        "excerpt",
    ],
    &["faq", "faqs", "accordion", "tab", "tabs", "tabpanel", "collapse", "collapsible"],
    &["card", "tile", "teaser", "item", "grid", "listing", "results"],
    &["carousel", "slider", "swiper", "slick", "slide", "gallery"],
    &["hero", "intro", "title", "headline", "heading"],
    &["form", "fieldset", "label", "select", "cart", "login"],
    &["button", "btn", "actions"],
    &["figure", "figcaption", "caption", "image", "video", "credit"],
    &["blockquote", "quote"],
    &["mobile", "hidden", "hide", "print", "sticky"],
    &["widget"],
    &["author", "authors", "byline", "username", "poster", "creator"],
];
/// Indexes into [`ROLES`]: menus and footers; and all that name something other than content.
pub const MENU_ROLES: [usize; 2] = [0, 1];
pub const SUSPECT_ROLES: [usize; 14] = [0, 1, 3, 4, 5, 9, 11, 12, 13, 14, 17, 24, 25, 28];
/// Those that count against a block when they cover a small part of the page.
pub const DOUBTFUL_ROLES: [usize; 13] = [0, 1, 3, 4, 5, 11, 12, 13, 14, 16, 17, 22, 25];
pub const DATE_ROLE: usize = 15;
pub const SEARCH_ROLE: usize = 17;
pub const QUOTE_ROLE: usize = 27;
pub const AUTHOR_ROLE: usize = 30;
/// Comments, posts, products and cards, whose share of a page tells what kind of page it is.
pub const TELLING_ROLES: [usize; 4] = [9, 10, 18, 21];
pub const ROLE_COUNT: usize = ROLES.len();

const CALLOUTS: &[&str] = &["note", "warning", "caution", "danger", "admonition", "callout"];

static ROLE_OF_WORD: LazyLock<HashMap<u32, usize>> = LazyLock::new(|| {
    let groups = ROLES.iter().enumerate();
    groups
        .flat_map(|(role, group)| group.iter().map(move |word| (words::hash(word), role)))
        .collect()
});

/// An element with text in it. Index 0 is the document, and stands for "none".
pub struct Container {
    pub node: Id,
    pub parent: usize,
    pub depth: usize,
    /// The blocks that start inside it.
    pub blocks: Range<usize>,
    /// For each role, the nearest container that has it: this one, or an ancestor.
    pub roles: [u32; ROLE_COUNT],
    /// Equal for elements that are built alike and stand in like places.
    pub path: u32,
    /// The data table, plain list or listing that it is part of, which is kept or dropped as one.
    pub unit: usize,
    /// It is, or is in, a landmark that HTML itself defines as not the content.
    pub furniture: bool,
    /// It is an entry of a drop-down list.
    pub option: bool,
    /// It is, or is in, a note or a warning.
    pub callout: bool,
}

pub struct Outline {
    pub containers: Vec<Container>,
    /// For each container, the words of its own markup.
    pub markup: Bags,
    /// For each block, the innermost container of all its text.
    pub homes: Vec<usize>,
}

impl Outline {
    pub fn of(html: &Html) -> Self {
        let (tree, blocks) = (&html.tree, &html.blocks.list);
        // How many blocks start before each node.
        let mut before = vec![0; tree.len() + 1];
        for block in blocks {
            before[block.nodes.start + 1] = 1;
        }
        for id in 0..tree.len() {
            before[id + 1] += before[id];
        }
        let root = Container {
            node: ROOT,
            parent: 0,
            depth: 0,
            blocks: 0..blocks.len(),
            roles: [0; ROLE_COUNT],
            path: 0,
            unit: 0,
            furniture: false,
            option: false,
            callout: false,
        };
        let (mut containers, mut markup) = (vec![root], Bags::default());
        markup.push([]);
        let (mut index_of, mut hashes) = (vec![0; tree.len()], Vec::new());
        for id in 1..tree.len() {
            let (node, index) = (&tree[id], containers.len());
            let held = before[id]..before[node.end];
            let parent = index_of[node.parent];
            index_of[id] = parent;
            // Classes on these two describe the whole site.
            if held.is_empty() || node.is_text() || is_tag!(node.name, "html" | "body") {
                continue;
            }
            index_of[id] = index;
            words::markup_words(tree, id, &mut hashes);
            markup.push(hashes.iter().copied().map(words::markup_slot));
            let outer = &containers[parent];
            let mut roles = outer.roles;
            // A warning in a manual is often an `<aside>`, and is no sidebar.
            let is_callout = is_tag!(node.name, "aside") && tree.labelled(id, CALLOUTS);
            for role in
                hashes.iter().filter(|_| !is_callout).filter_map(|hash| ROLE_OF_WORD.get(hash))
            {
                roles[*role] = index as u32;
            }
            let class = tree.attribute(id, "class").and_then(|c| c.split_ascii_whitespace().next());
            let own_path = hashes[0] ^ words::hash(class.unwrap_or_default()).rotate_left(7);
            let is_unit = || match &*node.name {
                "pre" => true,
                "table" => Grid::of(tree, id).is_some(),
                "ul" | "ol" => blocks[held.clone()].iter().all(|block| {
                    is_tag!(tree[block.element].name, "li" | "pre")
                        || is_tag!(tree[tree[block.element].parent].name, "li")
                            && is_tag!(tree[block.element].name, "p")
                }),
                _ => false,
            };
            let in_content = || {
                tree.lineage(id)
                    .any(|id| is_tag!(tree[id].name, "main" | "article" | "section" | "blockquote"))
            };
            let landmark = is_tag!(node.name, "nav")
                || is_tag!(node.name, "header" | "footer" | "aside")
                    && !is_callout
                    && !in_content()
                || tree.attribute_is(id, "role", &["navigation", "banner", "contentinfo"]);
            containers.push(Container {
                node: id,
                parent,
                depth: outer.depth + 1,
                roles,
                path: outer.path.wrapping_mul(31).wrapping_add(own_path),
                unit: if outer.unit == 0 && is_unit() { index } else { outer.unit },
                furniture: outer.furniture || landmark,
                option: is_tag!(node.name, "option"),
                callout: outer.callout || is_callout,
                blocks: held,
            });
        }
        let home = |block: &Block| {
            let mut around = tree.lineage(block.nodes.start);
            index_of[around.find(|&id| tree[id].end >= block.nodes.end).unwrap_or(ROOT)]
        };
        Self { homes: blocks.iter().map(home).collect(), containers, markup }
    }

    /// The containers of a block, innermost first, without the document.
    pub fn lineage(&self, row: usize) -> impl Iterator<Item = usize> {
        let outwards =
            std::iter::successors(Some(self.homes[row]), |&at| Some(self.containers[at].parent));
        outwards.take_while(|&at| at > 0)
    }

    /// For each container, the nearest one that passes `test`: itself, an ancestor, or the document.
    pub fn nearest(&self, test: impl Fn(&Container) -> bool) -> Vec<usize> {
        let mut nearest = vec![0; self.containers.len()];
        for (index, container) in self.containers.iter().enumerate().skip(1) {
            nearest[index] = if test(container) { index } else { nearest[container.parent] };
        }
        nearest
    }
}
