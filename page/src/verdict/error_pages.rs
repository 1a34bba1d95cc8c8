//! Detects "not found", error and maintenance pages that are sent with a success status.
//!
//! The content area of such a page has a message and little else. A page about an error has the
//! same headline, but also an explanation, an author or inline code.

use abg_protocol::{Failure, Reason};

use super::error_messages::{classify_label, classify_message, is_runtime_error};
use super::error_phrases::{
    ADDRESS_PHRASES, APOLOGY_PHRASES, DISCUSSION_PHRASES, ERROR_TOPICS, EXPLANATION_PHRASES,
    RECOVERY_PHRASES, SEARCH_PHRASES, STACK_TRACE_LABELS,
};
use super::regions::count_prose_chars;
use super::signs::{Signs, fold, is_text_field};
use super::wording::contains_phrase;
use crate::Response;
use crate::tree::{Block, Id, ROOT, Tree, is_heading, is_preformatted, is_tag};

/// The most prose in the content area of an error page, with its suggestions and teasers.
const MAX_PROSE_CHARS: usize = 1500;
/// The most unrelated prose under a headline when nothing else suggests an error page.
const MAX_UNCONFIRMED_CHARS: usize = 100;
/// The same when the text under the headline addresses the visitor.
const MAX_CONFIRMED_CHARS: usize = 200;
/// The most text beside a message that is not a headline.
const MAX_SURROUNDING_CHARS: usize = 200;
/// The most paragraphs, list items and cells beside such a message. A dashboard has more.
const MAX_SURROUNDING_BLOCKS: usize = 2;
/// The most link text in an unmarked menu and footer, on a page without `<main>`.
const MAX_MENU_CHARS: usize = 300;
/// An error page advises its visitor within this many blocks after its headline.
const ADVICE_BLOCKS: usize = 5;
/// The site's name and a status code can be headings before the message.
const MAX_HEADINGS: usize = 3;
/// Only this much of a block is searched for a message.
const MAX_LINE_BYTES: usize = 400;
/// A debug page links to little more than its framework's documentation.
const MAX_DEBUG_PAGE_LINKS: usize = 5;
/// Parts of a class or an id that mark a post or its author.
const AUTHOR_LABELS: &[&str] =
    &["author", "byline", "username", "avatar", "comment", "reply", "answer"];

/// Returns the failure for an HTML page with a success status that only reports an error.
pub fn find_error_page(signs: &Signs) -> Option<Failure> {
    if is_debug_page(signs) {
        return Some(Failure::new(Reason::ErrorPage, "a stack trace and no site around it"));
    }
    if !signs.regions.has_prose_under(MAX_PROSE_CHARS) {
        return None;
    }
    let content = ContentArea { signs, blocks: signs.regions.iter_content_blocks().collect() };
    content.find_by_headline().or_else(|| content.find_by_body())
}

/// The same for a plain text body of one short line.
pub fn find_error_text(response: &Response, text: &str) -> Option<Failure> {
    let text = text.trim();
    let is_short_line = text.len() <= MAX_UNCONFIRMED_CHARS && !text.contains('\n');
    if !is_short_line || response.media_type()? != "text/plain" || text.starts_with(['{', '[']) {
        return None;
    }
    Some(Failure::new(classify_message(&fold(text))?, "an error message and nothing else"))
}

/// A framework's debug page is long, but starts with the error and has no navigation.
fn is_debug_page(signs: &Signs) -> bool {
    let (tree, blocks) = (signs.tree, &signs.html.blocks);
    let Some(first_block) = blocks.list.first() else { return false };
    let is_error =
        |line: &str| is_runtime_error(line) || classify_message(line) == Some(Reason::ErrorPage);
    let is_outbound_link = |&id: &Id| {
        is_tag!(tree[id].name, "a")
            && tree.attribute(id, "href").is_some_and(|href| !href.starts_with('#'))
    };
    // A runtime can print a warning as bare text above a page that is otherwise complete.
    let is_headline = is_heading(&tree[first_block.element].name)
        || blocks.list.iter().all(|block| block.element == first_block.element);
    is_headline
        && tree.shown(ROOT).filter(is_outbound_link).nth(MAX_DEBUG_PAGE_LINKS).is_none()
        && is_error(&get_line(signs, first_block))
        && contains_phrase(signs.text(), STACK_TRACE_LABELS)
        && !tree.shown(ROOT).any(|id| is_tag!(tree[id].name, "article" | "nav"))
        && !blocks.list.iter().any(|block| {
            is_tag!(tree[block.element].name, "p") && is_discussion_block(signs, block)
        })
}

struct ContentArea<'a> {
    signs: &'a Signs<'a>,
    blocks: Vec<&'a Block>,
}

impl ContentArea<'_> {
    /// Matches a page whose title or first headings report the error.
    fn find_by_headline(&self) -> Option<Failure> {
        let headlines = self.collect_headlines();
        let find = |classify: fn(&str) -> Option<Reason>| {
            headlines.iter().find_map(|(line, index)| Some((classify(line)?, line, *index)))
        };
        let message = find(classify_message);
        let (mut reason, headline, body_index) = message.or_else(|| find(classify_label))?;
        let body = self.get_body(body_index);
        let opening = &body[..body.len().min(ADVICE_BLOCKS)];
        let restatement =
            opening.iter().find_map(|block| Some((self.classify_block(block)?, block)));
        let is_generic_label = message.is_none() && reason == Reason::ErrorPage;
        if is_generic_label && let Some((body_reason, _)) = restatement {
            reason = body_reason;
        }
        let has_advice = opening.iter().any(|block| self.is_advice(block));
        let addresses_visitor = || {
            let mut lines = opening.iter().map(|block| get_line(self.signs, block));
            lines.any(|line| contains_phrase(&line, ADDRESS_PHRASES))
        };
        let max_unrelated_chars = if restatement.is_some_and(|(_, block)| self.is_advice(block)) {
            MAX_PROSE_CHARS
        } else if restatement.is_some() || has_advice || is_runtime_error(headline) {
            MAX_CONFIRMED_CHARS
        } else if is_generic_label {
            return None;
        } else if addresses_visitor() {
            MAX_CONFIRMED_CHARS
        } else {
            MAX_UNCONFIRMED_CHARS
        };
        let blocks = &self.blocks[..body_index + body.len()];
        let section = self.get_message_section(headline, body_index, body);
        (self.count_unrelated_chars(section) <= max_unrelated_chars
            && !self.is_about_errors(headline, reason, blocks))
        .then(|| Failure::new(reason, "an error message as the headline, and little else"))
    }

    /// Returns the first headings and the title, each with the index of the block after it.
    fn collect_headlines(&self) -> Vec<(String, usize)> {
        let (signs, tree) = (self.signs, self.signs.tree);
        let (mut headlines, mut prose_chars) = (Vec::new(), 0);
        for (index, block) in self.blocks.iter().enumerate() {
            if is_heading(&tree[block.element].name) {
                headlines.push((get_line(signs, block), index + 1));
            } else if is_body_text(tree, block) {
                prose_chars += count_prose_chars(block);
            }
            // A heading that comes after prose belongs to a section of the page.
            if headlines.len() == MAX_HEADINGS || prose_chars > MAX_UNCONFIRMED_CHARS {
                break;
            }
        }
        // The page's only heading can be in its `<header>`.
        let (outer_count, body_index) = headlines.first().map_or((usize::MAX, 0), |it| (1, it.1));
        let outer_headlines = signs.headlines.iter().take(outer_count);
        headlines.extend(outer_headlines.map(|line| (fold_start(line), body_index)));
        headlines
    }

    /// Returns the blocks from `start_index` on, up to a list of teasers: a later heading that is
    /// followed by a link or an `<article>`.
    fn get_body(&self, start_index: usize) -> &[&Block] {
        let (tree, body) = (self.signs.tree, &self.blocks[start_index..]);
        let starts_teasers = |pair: &[&Block]| {
            let is_new_article = |id: Id| is_tag!(tree[id].name, "article") && id > pair[0].element;
            is_heading(&tree[pair[0].element].name)
                && (pair
                    .iter()
                    .any(|block| block.link_chars * 2 > block.chars && block.link_chars > 1)
                    || tree.lineage(pair[1].element).any(is_new_article))
        };
        let advice_index = body.iter().take(ADVICE_BLOCKS).position(|block| self.is_advice(block));
        let end_index = advice_index.and_then(|index| {
            Some(index + 1 + body[index + 1..].windows(2).position(starts_teasers)?)
        });
        &body[..end_index.unwrap_or(body.len())]
    }

    /// Returns `body` without the site's other text, which follows the element or the section that
    /// holds the message. `headline` is in the block before `body_index`, or is the title.
    fn get_message_section<'b>(
        &self,
        headline: &str,
        body_index: usize,
        body: &'b [&'b Block],
    ) -> &'b [&'b Block] {
        let (signs, tree) = (self.signs, self.signs.tree);
        let Some(heading) = self.blocks[..body_index].last() else { return body };
        let mut ancestors = tree.lineage(heading.element);
        let container =
            ancestors.find(|&id| is_tag!(tree[id].name, "article")).unwrap_or_else(|| {
                let mut parents = tree.lineage(heading.element).skip(1);
                parents.find(|&id| !is_tag!(tree[id].name, "header" | "hgroup")).unwrap_or(ROOT)
            });
        let container_end = body.partition_point(|block| block.nodes.start < tree[container].end);
        let contained = &body[..container_end];
        let has_status_code = contains_phrase(headline, &["404", "500", "502", "503"])
            && classify_message(headline).is_some();
        let confirms =
            |block: &&Block| self.classify_block(block).is_some() || self.is_advice(block);
        let end_index = match contained.iter().take(ADVICE_BLOCKS).position(confirms) {
            Some(index) => (index + 1..container_end)
                .find(|&next| is_heading(&tree[body[next].element].name))
                .unwrap_or(container_end),
            None if has_status_code => container_end,
            None => return body,
        };
        let (section, remainder) = body.split_at(end_index);
        let mentions_error = |block: &&Block| {
            is_body_text(tree, block)
                && contains_phrase(&fold(signs.html.blocks.text_of(block)), ERROR_TOPICS)
        };
        if remainder.iter().any(mentions_error) { body } else { section }
    }

    /// Counts the characters of the sentences in `blocks` that are neither a message nor advice.
    fn count_unrelated_chars(&self, blocks: &[&Block]) -> usize {
        let body_text = blocks.iter().filter(|block| is_body_text(self.signs.tree, block));
        let count_block = |block: &&Block| {
            let text = fold(self.signs.html.blocks.text_of(block));
            let sentences = text.split(['。', '\n']).flat_map(|line| line.split(". "));
            sentences
                .filter(|it| {
                    !contains_phrase(it, RECOVERY_PHRASES) && classify_message(it).is_none()
                })
                .map(|sentence| sentence.chars().count())
                .sum::<usize>()
        };
        body_text.map(count_block).sum()
    }

    /// Matches a page whose content area has a message and next to nothing else.
    fn find_by_body(&self) -> Option<Failure> {
        let (signs, tree) = (self.signs, self.signs.tree);
        let link_chars: usize = self.blocks.iter().map(|block| block.link_chars).sum();
        let max_link_chars =
            if signs.regions.main.is_some() { MAX_UNCONFIRMED_CHARS } else { MAX_MENU_CHARS };
        if link_chars > max_link_chars {
            return None;
        }
        let (mut message, mut block_count, mut char_count) = (None, 0, 0);
        for block in self.blocks.iter().filter(|block| is_body_text(tree, block)) {
            if let Some(reason) = self.classify_block(block) {
                message.get_or_insert((reason, block));
            } else if signs.html.blocks.text_of(block) != "404"
                && (message.is_none() || !self.is_advice(block))
            {
                (block_count, char_count) = (block_count + 1, char_count + block.chars);
            }
            if block_count > MAX_SURROUNDING_BLOCKS || char_count > MAX_SURROUNDING_CHARS {
                return None;
            }
        }
        let (reason, block) = message?;
        let line = get_line(signs, block);
        let is_list_entry =
            is_tag!(tree[block.element].name, "li" | "td" | "dd") && block_count > 0;
        let is_paragraph = block.chars > MAX_SURROUNDING_CHARS && !is_runtime_error(&line);
        // A page that describes a product and says that it is gone is not missing.
        let describes_subject = reason == Reason::SoftNotFound && block_count > 0;
        if is_list_entry
            || is_paragraph
            || describes_subject
            || self.has_form()
            || self.is_about_errors(&line, reason, &self.blocks)
        {
            return None;
        }
        // Applications ship such a message in their HTML, and hide or replace it once they start.
        Some(if !tree.rendered && signs.scripts().active && !is_runtime_error(&line) {
            Failure::new(Reason::JavascriptShell, "an error message that a script may replace")
        } else {
            Failure::new(reason, "an error message and little else")
        })
    }

    /// Whether the content area has a text field other than a search box.
    fn has_form(&self) -> bool {
        let (signs, tree) = (self.signs, self.signs.tree);
        tree.shown(ROOT).any(|id| {
            is_text_field(tree, id)
                && !tree.attribute_is(id, "name", &["q", "s", "query", "search"])
                && signs.regions.is_content(id)
        })
    }

    /// Whether the page, with `message` in `blocks`, is an article, a thread, a status page or a
    /// search result.
    fn is_about_errors(&self, message: &str, reason: Reason, blocks: &[&Block]) -> bool {
        let (signs, tree) = (self.signs, self.signs.tree);
        let first_heading = blocks.iter().find(|block| is_heading(&tree[block.element].name));
        let first_heading = first_heading.map(|block| get_line(signs, block));
        let headlines = || signs.headlines.first().into_iter().chain(&first_heading);
        let is_status_page = headlines().any(|headline| {
            contains_phrase(headline, &["status"]) && !headline.starts_with("http status")
        });
        let is_search_page = || {
            contains_phrase(message, SEARCH_PHRASES)
                || headlines().any(|headline| contains_phrase(headline, SEARCH_PHRASES))
        };
        let nodes = blocks.first().zip(blocks.last()).map(|(a, b)| a.element..b.nodes.end);
        // A link to the home page above the headline is a breadcrumb or a logo.
        let body = blocks.iter().skip_while(|block| !is_heading(&tree[block.element].name));
        let has_apology = body.take(ADVICE_BLOCKS).any(|block| {
            links_to_home_page(tree, block)
                && contains_phrase(&get_line(signs, block), RECOVERY_PHRASES)
        }) || blocks
            .iter()
            .any(|block| contains_phrase(&get_line(signs, block), APOLOGY_PHRASES));
        let is_explanation = |block: &&Block| {
            is_body_text(tree, block)
                && contains_phrase(&fold(signs.html.blocks.text_of(block)), EXPLANATION_PHRASES)
        };
        is_status_page
            || !has_apology && blocks.iter().any(is_explanation)
            || reason == Reason::SoftNotFound && is_search_page()
            || blocks.iter().any(|block| is_discussion_block(signs, block))
            || nodes.unwrap_or_default().any(|id| {
                !tree[id].hidden
                    && (is_author_markup(tree, id) || !has_apology && is_citation(tree, id))
                    && signs.regions.is_content(id)
            })
    }

    fn classify_block(&self, block: &Block) -> Option<Reason> {
        (block.link_chars < block.chars).then(|| classify_message(&get_line(self.signs, block)))?
    }

    /// Whether `block` apologizes, suggests what to do, or links to the home page.
    fn is_advice(&self, block: &Block) -> bool {
        contains_phrase(&get_line(self.signs, block), RECOVERY_PHRASES)
            || links_to_home_page(self.signs.tree, block)
    }
}

fn links_to_home_page(tree: &Tree, block: &Block) -> bool {
    block.nodes.clone().any(|id| tree.attribute(tree[id].parent, "href") == Some("/"))
}

fn get_line(signs: &Signs, block: &Block) -> String {
    fold_start(signs.html.blocks.text_of(block))
}

fn fold_start(text: &str) -> String {
    fold(&text[..text.floor_char_boundary(MAX_LINE_BYTES)])
}

/// Whether `block` is running text or data, and not a heading, a link or the label of a control.
fn is_body_text(tree: &Tree, block: &Block) -> bool {
    let name = &tree[block.element].name;
    block.link_chars * 2 < block.chars
        && !is_heading(name)
        && !is_tag!(*name, "th" | "option")
        && !is_tag!(tree[tree[block.nodes.start].parent].name, "button" | "label")
}

fn is_discussion_block(signs: &Signs, block: &Block) -> bool {
    is_body_text(signs.tree, block)
        && !is_preformatted(&signs.tree[block.element].name)
        && contains_phrase(
            &fold(signs.html.blocks.text_of(block)).replace("my account", ""),
            DISCUSSION_PHRASES,
        )
}

/// Whether `id` is an author's name or an article's date.
fn is_author_markup(tree: &Tree, id: Id) -> bool {
    let name = &tree[id].name;
    is_tag!(*name, "time") && tree.lineage(id).any(|id| is_tag!(tree[id].name, "article"))
        || !is_tag!(*name, "html" | "body") && tree.labelled(id, AUTHOR_LABELS)
}

/// Whether `id` is a quotation, or an identifier in a sentence other than an error message.
fn is_citation(tree: &Tree, id: Id) -> bool {
    /// A paragraph with more nodes is not searched for a message, which keeps the time linear.
    const MAX_MESSAGE_NODES: usize = 16;
    let (name, parent) = (&tree[id].name, tree[id].parent);
    // An error page shows the requested path, a request id or an error code in this way.
    let is_identifier = |code: &str| {
        !code.starts_with('/')
            && !code.contains("://")
            && code.contains(char::is_lowercase)
            && code.matches(|character: char| character.is_ascii_digit()).count() <= 3
    };
    let is_in_message = |code: &str| {
        tree.subtree(parent).len() <= MAX_MESSAGE_NODES
            && (fold_start(&tree.line(parent)).split(". ")).any(|sentence| {
                sentence.contains(&fold(code)) && classify_message(sentence).is_some()
            })
    };
    is_tag!(*name, "blockquote")
        || is_tag!(*name, "code") && is_tag!(tree[parent].name, "p" | "li" | "a") && {
            let code = tree.line(id);
            is_identifier(&code) && !is_in_message(&code)
        }
}
