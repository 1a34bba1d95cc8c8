//! Detects consent walls: a consent dialog that is shown instead of the content.
//!
//! The dialog is found from its accept or reject control. What the page has outside the dialog then tells a
//! wall from a cookie banner.

use abg_protocol::{Failure, Reason};

use super::consent_phrases::{
    CONSENT_TOPICS, DECISION_PHRASES, POLICY_PHRASES, REQUIREMENT_PHRASES,
};
use super::phrases::TOPICAL;
use super::regions::{CONSENT_LABELS, count_prose_chars, get_blocks_within};
use super::signs::{Signs, fold, is_text_field};
use super::wording::contains_phrase;
use crate::tree::{Block, Id, ROOT, Tree, contains_any, is_heading, is_tag};

/// The most prose in the content area of a wall, the dialog's own list of purposes included.
const MAX_PROSE_CHARS: usize = 5000;
/// The most prose outside a dialog that says that consent is required, such as a teaser.
const MAX_TEASER_CHARS: usize = 300;
/// The most prose outside any other dialog that blocks the page, such as a tagline.
const MAX_TAGLINE_CHARS: usize = 30;
/// The most link and heading text outside a wall's dialog. A listing has more.
const MAX_LABEL_CHARS: usize = 200;
/// The most link text outside a banner that is all of a page, such as an unmarked menu.
const MAX_MENU_CHARS: usize = 60;
/// The longest label of such a control.
const MAX_CONTROL_CHARS: usize = 60;
/// The shortest text that explains what the consent is for.
const MIN_EXPLANATION_BYTES: usize = 30;
/// Only this many controls are examined, which keeps the time linear.
const MAX_CONTROLS: usize = 3;

/// Returns `consent_required` if the page has a consent dialog and next to no other content.
pub fn find_consent_wall(signs: &Signs) -> Option<Failure> {
    if !signs.regions.has_prose_under(MAX_PROSE_CHARS) {
        return None;
    }
    let tree = signs.tree;
    let controls = tree.shown(ROOT).filter(|&id| is_decision_control(tree, id)).take(MAX_CONTROLS);
    (controls.filter_map(|control| find_dialog(signs, control)))
        .any(|dialog| replaces_content(signs, dialog))
        .then(|| Failure::new(Reason::ConsentRequired, "a consent dialog and little else"))
}

fn is_decision_control(tree: &Tree, id: Id) -> bool {
    /// A control with more descendants is a card or a wrapper.
    const MAX_CONTROL_NODES: usize = 16;
    let name = &tree[id].name;
    let is_button_link = || {
        is_tag!(*name, "a")
            && (tree.attribute(id, "href").is_none_or(|href| href == "#" || href.contains('?'))
                || tree
                    .attribute(id, "href")
                    .is_some_and(|href| contains_any(href, &["accept", "agree", "consent"]))
                || tree.lineage(id).take(3).any(|id| tree.labelled(id, CONSENT_LABELS))
                || tree.labelled(id, &["btn", "button"]))
    };
    let label = if is_tag!(*name, "input") && tree.attribute_is(id, "type", &["submit", "button"]) {
        tree.attribute(id, "value").map_or_default(str::to_owned)
    } else if tree.subtree(id).len() <= MAX_CONTROL_NODES
        && (is_tag!(*name, "button")
            || tree.attribute_is(id, "role", &["button"])
            || is_button_link())
    {
        tree.line(id)
    } else {
        return false;
    };
    let label = fold(&label);
    label.chars().nth(MAX_CONTROL_CHARS).is_none()
        && contains_phrase(&label, DECISION_PHRASES)
        && !contains_any(&label, &["agreement", "acceptable"])
}

/// Returns the dialog around `control`: the outermost element that is marked as one, or else the
/// innermost that explains the consent.
fn find_dialog(signs: &Signs, control: Id) -> Option<Id> {
    let (tree, blocks) = (signs.tree, &signs.html.blocks);
    let explanations: Vec<Id> = (blocks.list.iter())
        .filter(|block| {
            count_prose_chars(block) > 0
                && blocks.text_of(block).len() >= MIN_EXPLANATION_BYTES
                && !tree.subtree(control).contains(&block.nodes.start)
                && mentions_consent(signs, block)
        })
        .map(|block| block.nodes.start)
        .collect();
    let innermost = tree.lineage(control).find(|&id| {
        let index = explanations.partition_point(|&start| start < id);
        explanations.get(index).is_some_and(|&start| start < tree[id].end)
    })?;
    let outermost = tree.lineage(innermost).filter(|&id| is_marked_dialog(signs, id)).last();
    Some(outermost.unwrap_or(innermost))
}

fn is_marked_dialog(signs: &Signs, id: Id) -> bool {
    let tree = signs.tree;
    // A wrapper of the whole page can have a class such as `cookies-not-set`.
    is_modal(tree, id) || tree.labelled(id, CONSENT_LABELS) && signs.regions.is_boilerplate(id)
}

fn is_modal(tree: &Tree, id: Id) -> bool {
    is_tag!(tree[id].name, "dialog")
        || tree.attribute_is(id, "role", &["dialog", "alertdialog"])
        || tree.attribute_is(id, "aria-modal", &["true"])
}

fn mentions_consent(signs: &Signs, block: &Block) -> bool {
    contains_phrase(&fold(signs.html.blocks.text_of(block)), CONSENT_TOPICS)
}

fn replaces_content(signs: &Signs, dialog: Id) -> bool {
    let (tree, blocks) = (signs.tree, &signs.html.blocks);
    let dialog_nodes = tree.subtree(dialog);
    let dialog_blocks = get_blocks_within(signs.html, dialog);
    let is_marked = is_marked_dialog(signs, dialog);
    if !is_marked && is_document(signs, dialog) {
        return false;
    }
    let (mut prose_chars, mut label_chars, mut has_heading) = (0, 0, false);
    let outside = blocks.list.iter().filter(|block| {
        !dialog_nodes.contains(&block.nodes.start) && !signs.regions.is_boilerplate(block.element)
    });
    for block in outside {
        let is_label = is_heading(&tree[block.element].name) || blocks.text_of(block).contains('©');
        let block_prose_chars = if is_label { 0 } else { count_prose_chars(block) };
        has_heading |= is_heading(&tree[block.element].name);
        prose_chars += block_prose_chars;
        label_chars += block.chars - block_prose_chars;
    }
    let has_fields_or_pictures = || {
        let outside = tree.shown(ROOT).filter(|id| !dialog_nodes.contains(id));
        let elements = outside.filter(|&id| is_text_field(tree, id) || tree.is_picture(id));
        elements.filter(|&id| signs.regions.is_content(id)).nth(1).is_some()
    };
    if prose_chars > MAX_TEASER_CHARS || label_chars > MAX_LABEL_CHARS || has_fields_or_pictures() {
        return false;
    }
    let is_required = (dialog_blocks.iter().map(|block| fold(blocks.text_of(block))))
        .chain(signs.headlines.first().cloned())
        .any(|line| contains_phrase(&line, REQUIREMENT_PHRASES));
    let is_in_flow = signs.regions.main.is_some_and(|main| tree.subtree(main).contains(&dialog))
        || dialog_blocks.iter().any(|block| is_tag!(tree[block.element].name, "h1"))
        || !is_marked && signs.regions.is_content(dialog) && signs.regions.main.is_none();
    let is_blocking = is_in_flow
        || tree.lineage(dialog).any(|id| is_modal(tree, id))
        || tree.labelled(dialog, &["overlay", "wall", "modal", "interstitial"]);
    if is_blocking {
        is_required || prose_chars == 0 || prose_chars <= MAX_TAGLINE_CHARS && label_chars == 0
    } else if is_required {
        prose_chars == 0
    } else {
        // Before scripts have run, a banner on an empty page is a banner on a shell.
        prose_chars == 0
            && !has_heading
            && label_chars <= MAX_MENU_CHARS
            && (tree.rendered || !signs.scripts().active)
    }
}

/// Whether the unmarked element `root` is a cookie policy or an article, and not a dialog.
fn is_document(signs: &Signs, root: Id) -> bool {
    let tree = signs.tree;
    let (mut consent_chars, mut other_chars) = (0, 0);
    for block in get_blocks_within(signs.html, root) {
        if is_heading(&tree[block.element].name) || signs.regions.is_boilerplate(block.element) {
            continue;
        }
        let chars =
            if mentions_consent(signs, block) { &mut consent_chars } else { &mut other_chars };
        *chars += count_prose_chars(block);
    }
    let is_about_consent = |headline: &String| {
        contains_phrase(headline, POLICY_PHRASES)
            || headline.split(' ').any(|word| TOPICAL.contains(&word))
                && contains_phrase(headline, CONSENT_TOPICS)
    };
    let has_headline = |phrases| signs.headlines.iter().any(|line| contains_phrase(line, phrases));
    let has_other_topic = other_chars > consent_chars
        // A banner without a wrapper is a sibling of the content's own paragraphs.
        || is_tag!(tree[root].name, "body")
            && other_chars > MAX_TAGLINE_CHARS
            && !has_headline(CONSENT_TOPICS);
    let is_short_demand = || {
        consent_chars + other_chars <= MAX_TEASER_CHARS
            && contains_phrase(&fold(&tree.line(root)), REQUIREMENT_PHRASES)
    };
    has_other_topic && !has_headline(REQUIREMENT_PHRASES)
        || signs.headlines.iter().any(is_about_consent) && !is_short_demand()
        || tree.shown(root).any(|id| is_tag!(tree[id].name, "pre" | "code" | "time"))
}
