//! Finds evidence that scripts will add to or change a page that already has text.
//!
//! Finished pages are full of empty elements and scripts. An element counts only if it is in the
//! content area and is not meant for a widget, and the weaker the evidence, the shorter the page
//! must be.

use std::cell::OnceCell;
use std::collections::HashSet;

use html5ever::local_name;
use url::form_urlencoded;

use super::regions::{get_blocks_within, is_main};
use super::script_writes::{WriteTarget, find_write_targets};
use super::scripts::iter_inline_scripts;
use super::shell::{SPINNERS, is_mount_point, iter_empty_elements};
use super::signs::{Signs, fold};
use super::slot_labels::{has_widget_label, is_data_label};
use super::wording::is_waiting;
use crate::tree::{Block, Id, ROOT, Tree, contains_any, is_heading, is_tag};

/// With more prose than this, only a counter, an empty table, an empty element for the main data, or
/// one that an inline script fills, shows that a page is incomplete.
const MEDIUM_PAGE_CHARS: usize = 3000;
/// The same limit for all visible text, links and boilerplate included.
const MAX_MEDIUM_PAGE_TEXT_CHARS: usize = 20_000;
/// With more visible text than this, an empty `#root` or `#app` is the mount point of a widget.
const MAX_MOUNT_PAGE_TEXT_CHARS: usize = 10_000;
/// With less prose than this, a zero value without an id is evidence enough.
const SHORT_PAGE_CHARS: usize = 1200;
/// A page with more empty containers than this, outside its boilerplate, uses them for layout.
const MAX_EMPTY_CONTAINERS: usize = 4;
/// The longest text of a value that a script replaces, such as "You have 0 orders".
const MAX_VALUE_CHARS: usize = 40;
/// A count of these is not part of the content.
const REACTION_WORDS: &[&str] = &["comment", "komment", "repl", "like", "share", "vote"];
/// A widget's label is on the element or within this many levels above it.
const WIDGET_DEPTH: usize = 3;
/// In a script whose `document.write` only adds a date or an obfuscated email address.
const INCIDENTAL_WRITES: &[&str] = &["getFullYear", "lastModified", "fromCharCode", "mailto"];
/// Attributes that tell a script where to load an element's content from.
const SOURCE_ATTRIBUTES: &[&str] = &[
    "hx-get",
    "data-hx-get",
    "data-src",
    "data-url",
    "data-endpoint",
    "data-api",
    "data-source",
    "x-init",
    "x-html",
    "x-text",
    "v-html",
    "v-text",
];
/// Attributes that make a framework repeat an element for each item of its data.
const LOOP_ATTRIBUTES: &[&str] = &["v-for", "ng-repeat", "data-ng-repeat"];
/// The longest sentence in which a zero with an id of its own counts as an initial value.
const MAX_SENTENCE_CHARS: usize = 160;

/// Returns the evidence that a browser would show more than the HTML has, if there is any.
pub fn find_dynamic_content(signs: &Signs) -> Option<&'static str> {
    if signs.tree.rendered || signs.tree.named(local_name!("script")).next().is_none() {
        return None;
    }
    let page = Page {
        signs,
        tree: signs.tree,
        empty_containers: OnceCell::new(),
        first_h1: OnceCell::new(),
        is_medium: signs.chars < MAX_MEDIUM_PAGE_TEXT_CHARS
            && signs.regions.has_prose_under(MEDIUM_PAGE_CHARS),
    };
    (page
        .find_route()
        .or_else(|| page.find_empty_slot())
        .or_else(|| page.find_placeholder())
        .or_else(|| page.find_counter()))
    .filter(|_| signs.scripts().active || signs.scripts().has_external)
    .or_else(|| page.find_inline_write())
}

/// Whether the page is one of a series of generated documents: it links to its neighbours or its
/// index by relation, marks its text as an article body, or has a permalink in its headline.
/// Such a page is often short, and its scripts are for search and navigation.
pub fn is_static_document(signs: &Signs) -> bool {
    let tree = signs.tree;
    let is_relation = |id: Id| tree.attribute_is(id, "rel", &["next", "prev", "up", "index"]);
    let has_permalink = |heading: Id| {
        let mut references = tree.subtree(heading).filter_map(|id| tree.attribute(id, "href"));
        references.any(|href| href.len() > 1 && href.starts_with('#'))
    };
    tree.named(local_name!("link")).any(is_relation)
        || tree.named(local_name!("h1")).any(has_permalink)
        || tree.shown(ROOT).any(|id| tree.attribute_is(id, "itemprop", &["articleBody"]))
}

struct Page<'a> {
    signs: &'a Signs<'a>,
    tree: &'a Tree,
    empty_containers: OnceCell<Vec<Id>>,
    first_h1: OnceCell<Option<Id>>,
    is_medium: bool,
}

impl Page<'_> {
    /// The server never sees the URL's fragment, so only a script can select a view by it.
    fn find_route(&self) -> Option<&'static str> {
        let (signs, tree) = (self.signs, self.tree);
        let fragment = signs.response.url.fragment()?.split(":~:").next()?;
        let decoded = form_urlencoded::parse(fragment.as_bytes()).next()?.0;
        let is_anchor = |id: Id| {
            let mut names = ["id", "name"].into_iter().filter_map(|name| tree.attribute(id, name));
            names.any(|name| name == fragment || name == decoded)
        };
        if fragment.trim_matches(['/', '!']).is_empty() || tree.shown(ROOT).any(is_anchor) {
            return None;
        }
        let is_route = fragment.starts_with('!')
            || fragment.contains(['/', '=']) && !fragment.starts_with("utm_")
            || contains_any(&signs.scripts().inline, &["location.hash", "hashchange"]);
        is_route.then_some("a URL fragment that selects a view")
    }

    fn find_empty_slot(&self) -> Option<&'static str> {
        let (signs, tree) = (self.signs, self.tree);
        let mut tables = tree.shown(ROOT).filter(|&id| is_tag!(tree[id].name, "table"));
        if tables.any(|id| self.lacks_rows(id) && self.is_slot(id)) {
            return Some("a table without rows");
        }
        if signs.chars >= MAX_MEDIUM_PAGE_TEXT_CHARS {
            return None;
        }
        let has_slot = |accepts: &dyn Fn(Id) -> bool| {
            self.get_empty_containers().iter().any(|&id| accepts(id) && self.is_slot(id))
        };
        let has_id = |id: Id| tree.attribute(id, "id").is_some();
        let (is_short, has_few) = (self.is_short(), self.has_few_empty_containers());
        let is_for_data = |id: Id| {
            tree.attribute(id, "id").is_some_and(is_data_label) && (is_short || has_few)
                || has_few
                    && (has_source(tree, id)
                        || tree.labels(id).any(is_data_label)
                        || is_short && tree.labelled(id, SPINNERS)
                        || is_custom_data_element(tree, id)
                        || tree.attribute_is(id, "aria-busy", &["true"]))
        };
        // An application that also sends its content in `<noscript>` has been read already.
        let is_in_noscript = |block: &Block| {
            tree.lineage(block.element).any(|id| is_tag!(tree[id].name, "noscript"))
        };
        let longest_block = signs.regions.iter_content_blocks().max_by_key(|block| block.chars);
        if longest_block.is_some_and(is_in_noscript) {
            None
        } else if signs.regions.main.is_none() && has_slot(&|id| is_main(tree, id)) {
            Some("an empty main element")
        } else if !self.is_medium {
            let is_primary = |id: Id| tree.attribute_is(id, "id", &["root", "app", "results"]);
            (signs.chars < MAX_MOUNT_PAGE_TEXT_CHARS && has_slot(&is_primary))
                .then_some("an empty element for the main data")
        } else if tree.shown(ROOT).any(|id| is_loop_template(tree, id) && self.is_slot(id)) {
            Some("an unfilled template")
        } else if has_slot(&|id| is_mount_point(tree, id)) {
            Some("an empty mount point")
        } else if has_slot(&is_for_data) {
            Some("an empty element for data")
        } else if signs.chars >= MEDIUM_PAGE_CHARS || is_static_document(signs) {
            None
        } else if has_few
            && has_slot(&|id| tree.labels(id).next().is_some() && self.is_section_body(id))
        {
            Some("an empty section")
        } else {
            let is_only_slot = |id: Id| {
                let containers = self.get_empty_containers().iter();
                tree.attribute(id, "class").is_none()
                    && containers.filter(|&&other| has_id(other)).nth(1).is_none()
            };
            has_slot(&|id| has_id(id) && (has_few || is_short && is_only_slot(id)))
                .then_some("an empty element with an id")
        }
    }

    /// Finds a zero in an element with an id, such as `<span id=count>0</span> orders`.
    fn find_counter(&self) -> Option<&'static str> {
        (self.signs.chars < MAX_MEDIUM_PAGE_TEXT_CHARS
            && self.iter_counters().next().is_some()
            && !is_static_document(self.signs))
        .then_some("a zero that a script may replace")
    }

    /// The elements with an id whose text is a zero, alone or in a short line.
    fn iter_counters(&self) -> impl Iterator<Item = Id> {
        let (signs, tree) = (self.signs, self.tree);
        let blocks = signs.regions.iter_content_blocks().filter(move |block| {
            let text = signs.html.blocks.text_of(block);
            block.chars <= MAX_SENTENCE_CHARS
                && text.contains('0')
                && !is_tag!(tree[block.element].name, "pre" | "option")
                && !is_heading(&tree[block.element].name)
                && !contains_any(&fold(text), REACTION_WORDS)
        });
        let zeros = blocks.flat_map(|block| block.nodes.clone()).filter(move |&id| {
            let text = tree[id].text.trim();
            !tree[id].hidden && text.len() <= MAX_VALUE_CHARS && text.split(' ').any(is_zero)
        });
        let elements = zeros.map(move |id| tree[id].parent);
        elements.filter(move |&id| tree.attribute(id, "id").is_some() && self.is_slot(id))
    }

    /// Finds a loading notice, or an initial value such as "0 orders".
    fn find_placeholder(&self) -> Option<&'static str> {
        if !self.is_medium {
            return None;
        }
        let (signs, tree) = (self.signs, self.tree);
        let accepts_values = self.is_short() && !is_static_document(signs);
        let mut blocks = signs.regions.iter_content_blocks().filter(|block| {
            block.chars <= MAX_VALUE_CHARS
                && block.link_chars == 0
                && !is_tag!(tree[block.element].name, "pre" | "option")
                && !is_tag!(tree[tree[block.nodes.start].parent].name, "button" | "code")
        });
        blocks.find_map(|block| {
            let line = fold(signs.html.blocks.text_of(block));
            let evidence = if is_waiting(&line) && !is_heading(&tree[block.element].name) {
                Some("a loading notice")
            } else {
                (accepts_values && self.is_initial_value(block, &line))
                    .then_some("a zero that a script may replace")
            };
            evidence.filter(|_| self.is_slot(tree[block.nodes.start].parent))
        })
    }

    fn is_initial_value(&self, block: &Block, line: &str) -> bool {
        let tree = self.tree;
        let has_id =
            || block.nodes.clone().any(|id| tree.attribute(tree[id].parent, "id").is_some());
        let is_data_cell = is_tag!(tree[block.element].name, "td" | "li");
        (line.split(' ').any(is_zero) && (!is_data_cell || has_id())
            || line.chars().all(|character| "-–—".contains(character)) && has_id())
            && !contains_any(line, REACTION_WORDS)
    }

    fn find_inline_write(&self) -> Option<&'static str> {
        const EVIDENCE: &str = "an inline script that writes into the content";
        let (signs, tree) = (self.signs, self.tree);
        let mut scripts = iter_inline_scripts(tree).peekable();
        scripts.peek()?;
        // On a long page only a few elements can count, so most scripts need not be scanned.
        let long_page_slots = (!self.is_medium).then(|| self.find_long_page_slots());
        let may_write = |source: &str| {
            long_page_slots.as_ref().is_none_or(|slots| {
                let mut names = slots.iter().filter_map(|&id| tree.attribute(id, "id"));
                names.any(|name| source.contains(name))
            })
        };
        let is_short = self.is_short();
        let mut targets = HashSet::new();
        for (script, source) in scripts.filter(|(_, source)| may_write(source)) {
            let script_targets = find_write_targets(source);
            if script_targets.contains(&WriteTarget::ScriptPosition)
                && is_short
                && self.is_slot(script)
                && !contains_any(source, INCIDENTAL_WRITES)
            {
                return Some(EVIDENCE);
            }
            targets.extend(script_targets);
        }
        if targets.is_empty() {
            return None;
        }
        let is_target = |id: Id| {
            let mut classes =
                tree.attribute(id, "class").unwrap_or_default().split_ascii_whitespace();
            (tree.attribute(id, "id"))
                .is_some_and(|name| !name.is_empty() && targets.contains(&WriteTarget::Id(name)))
                || classes.any(|class| targets.contains(&WriteTarget::Class(class)))
                || targets.contains(&WriteTarget::Tag(&tree[id].name))
        };
        let is_content_target = |id: Id| match tree[id].name {
            local_name!("") => false,
            _ if !is_target(id) => false,
            local_name!("body") => is_short && signs.is_thin(),
            _ if self.is_section_body(id) && signs.regions.is_content(id) => {
                is_short || self.is_slot(id)
            }
            _ => self.is_slot(id) && (is_short || self.has_few_empty_containers()),
        };
        match long_page_slots {
            Some(slots) => slots.into_iter().any(is_target),
            None => tree.shown(ROOT).any(is_content_target),
        }
        .then_some(EVIDENCE)
    }

    /// The empty elements and the counters of a long page that would be missed if a script filled them.
    fn find_long_page_slots(&self) -> Vec<Id> {
        let has_few = self.has_few_empty_containers();
        (self.get_empty_containers().iter().copied())
            .filter(|&id| self.tree.attribute(id, "id").is_some())
            .filter(|&id| (has_few || self.is_section_body(id)) && self.is_slot(id))
            .take(MAX_EMPTY_CONTAINERS)
            .chain(self.iter_counters().take(MAX_EMPTY_CONTAINERS))
            .collect()
    }

    fn is_short(&self) -> bool {
        self.signs.regions.has_prose_under(SHORT_PAGE_CHARS)
    }

    /// The visible containers outside the boilerplate that have nothing in them.
    fn get_empty_containers(&self) -> &[Id] {
        self.empty_containers.get_or_init(|| {
            let containers =
                iter_empty_elements(self.tree).filter(|&id| is_container(self.tree, id));
            containers.filter(|&id| !self.signs.regions.is_boilerplate(id)).collect()
        })
    }

    fn has_few_empty_containers(&self) -> bool {
        // Nested empty elements are one gap in the page.
        let containers = self.get_empty_containers();
        let is_outermost = |id: &&Id| containers.binary_search(&self.tree[**id].parent).is_err();
        containers.iter().filter(is_outermost).nth(MAX_EMPTY_CONTAINERS).is_none()
    }

    /// Whether text that a script puts in `id` would be part of the page's content.
    fn is_slot(&self, id: Id) -> bool {
        let (tree, regions) = (self.tree, &self.signs.regions);
        // ASP.NET wraps the whole page in one form.
        let has_headline = |id: Id| {
            let first_h1 = self.first_h1.get_or_init(|| tree.named(local_name!("h1")).next());
            first_h1.is_some_and(|h1| tree.subtree(id).contains(&h1))
        };
        let is_widget = |id: Id| {
            let is_form = is_tag!(tree[id].name, "form");
            (if is_form { !has_headline(id) } else { has_widget_label(tree, id) })
                || is_tag!(tree[id].name, "button" | "a" | "svg")
                || tree.attribute_is(id, "aria-hidden", &["true"])
                || tree.attribute_is(id, "role", &["dialog", "alert", "listbox", "search"])
        };
        // The classes of a page wrapper describe the layout, as in `has-sidebar`.
        let mut ancestors = tree.lineage(id).take(WIDGET_DEPTH + 1).take_while(|&ancestor| {
            ancestor == id || !is_tag!(tree[ancestor].name, "body" | "main" | "article")
        });
        let is_in_content =
            regions.is_content(id) || !regions.is_boilerplate(id) && self.signs.is_thin();
        is_in_content && !ancestors.any(is_widget)
    }

    /// Whether `table` has no data, and has column headers or an id that show it to be for data.
    fn lacks_rows(&self, table: Id) -> bool {
        let tree = self.tree;
        let is_data_cell = |&id: &Id| {
            is_tag!(tree[id].name, "td")
                && !is_tag!(tree[tree[tree[id].parent].parent].name, "thead")
        };
        let has_id = |id: Id| tree.attribute(id, "id").is_some();
        let mut data_cells = tree.subtree(table).filter(is_data_cell);
        if let Some(cell) = data_cells.next() {
            // One cell across all columns says "No data" until a script replaces it.
            return data_cells.next().is_none()
                && tree.attribute(cell, "colspan").is_some()
                && tree.lineage(cell).take_while(|&id| id >= table).any(has_id)
                && self.is_short();
        }
        let row_count = tree.shown(table).filter(|&id| is_tag!(tree[id].name, "tr")).count();
        row_count <= 2
            && (!get_blocks_within(self.signs.html, table).is_empty()
                || tree.subtree(table).take(3).any(has_id)
                || self.is_short())
    }

    /// Whether the empty element `id` is all that follows a heading, up to the next heading.
    fn is_section_body(&self, id: Id) -> bool {
        let (tree, blocks) = (self.tree, &self.signs.html.blocks.list);
        let index = blocks.partition_point(|block| block.nodes.start < id);
        let is_heading_block = |block: &Block| is_heading(&tree[block.element].name);
        blocks[..index].last().is_some_and(|block| {
            is_heading_block(block)
                && block.link_chars < block.chars
                && tree.subtree(tree[id].parent).contains(&block.element)
        }) && blocks.get(index).is_none_or(|next| {
            is_heading_block(next) || next.nodes.start >= tree[tree[id].parent].end
        })
    }
}

fn is_container(tree: &Tree, id: Id) -> bool {
    let name = &tree[id].name;
    // An empty `<span>` with an id is a link target, unless it completes a text such as "Price: ".
    let is_value = is_tag!(*name, "p")
        || is_tag!(*name, "span") && tree[tree[id].previous].text.trim_end().ends_with(':');
    is_tag!(*name, "div" | "section" | "article" | "ul" | "ol" | "dl" | "tbody")
        || is_value && tree.attribute(id, "id").is_some()
        || is_custom_data_element(tree, id)
        || is_remote_fragment(tree, id)
        || is_mount_point(tree, id)
}

/// Whether `id` names the URL or the expression that its content comes from.
fn has_source(tree: &Tree, id: Id) -> bool {
    let is_source = |name: &str| SOURCE_ATTRIBUTES.contains(&name) || name.ends_with("-url-value");
    tree.attributes(id).iter().any(|attribute| is_source(&attribute.name.local))
        || is_remote_fragment(tree, id)
}

fn is_remote_fragment(tree: &Tree, id: Id) -> bool {
    matches!(&*tree[id].name, "turbo-frame" | "include-fragment")
        && tree.attribute(id, "src").is_some()
}

fn is_loop_template(tree: &Tree, id: Id) -> bool {
    LOOP_ATTRIBUTES.iter().any(|name| tree.attribute(id, name).is_some())
}

fn is_zero(word: &str) -> bool {
    matches!(word.trim_matches(['$', '€', '£', '(', ')', '%', '.']), "0" | "0.00" | "0,00")
}

fn is_custom_data_element(tree: &Tree, id: Id) -> bool {
    tree[id].name.contains('-') && is_data_label(&tree[id].name)
}
