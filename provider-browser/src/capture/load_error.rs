//! Detects an application that shows an error message in place of its content.
//!
//! The text alone proves nothing, so this runs only after one of the page's requests has failed.

use super::gaps::says_wait;
use super::snapshot::{Document, Kind, Node};
use super::visibility::{Visibility, is_frame};

/// Lower-case fragments of error messages.
const ERROR_PHRASES: &[&str] = &[
    "error",
    "failed",
    "failure",
    "went wrong",
    "could not",
    "couldn't",
    "couldn’t",
    "cannot load",
    "can't load",
    "can’t load",
    "unable to",
    "unavailable",
    "not be loaded",
    "problem loading",
    "a problem",
    "trouble",
    "try again",
    "oops",
    "fehler",
    "fehlgeschlagen",
    "nicht geladen",
    "schiefgelaufen",
    "erreur",
    "échec",
    "impossible de",
    "no se pud",
    "salió mal",
    "erro ",
    "falha",
    "não foi possível",
    "impossibile",
    "mislukt",
    "misgegaan",
    "błąd",
    "nie udało",
    "ошибка",
    "не удалось",
    "失败",
    "失敗",
    "错误",
    "エラー",
    "실패",
    "오류",
];
/// A longer text is prose, even if it contains an error phrase.
const MAX_MESSAGE_CHARS: usize = 200;
/// More messages than this are the rows of a log or a status table.
const MAX_MESSAGE_COUNT: usize = 4;
/// A page with more content than this beside the message has lost only a widget.
const MAX_CONTENT_CHARS: usize = 150;
/// The same limit if the content starts with a message that the page's own data failed to load.
const MAX_STATIC_TEXT_CHARS: usize = 1000;
/// How such a message starts. The object that failed may follow.
const LOAD_FAILURE_PREFIXES: &[&str] = &[
    "failed to load",
    "failed to fetch",
    "could not load",
    "couldn't load",
    "unable to load",
    "error loading",
];
/// Words in that object that name no particular widget.
const GENERIC_OBJECT_WORDS: &[&str] =
    &["the", "this", "your", "data", "page", "content", "results"];
/// A table cell or a list item counts as this much content at least, because data can be terse.
const MIN_CELL_CHARS: usize = 30;
/// Outside `<main>`, a link with a shorter text is navigation.
const MAX_NAVIGATION_LINK_CHARS: usize = 30;
/// An element that is lower, or narrower, than this many pixels can be a bar or a side panel.
const MAX_BAR_HEIGHT: f32 = 200.0;
const MAX_PANEL_WIDTH: f32 = 500.0;

const PERIPHERAL_TAGS: &[&str] = &["nav", "header", "footer", "aside"];
const PERIPHERAL_ROLES: &[&str] = &["navigation", "banner", "contentinfo", "complementary"];
const PERIPHERAL_CLASSES: &[&str] =
    &["footer", "header", "menu", "nav", "navbar", "side", "sidebar", "topbar", "widget"];
const LABEL_TAGS: &[&str] = &["h1", "h2", "h3", "button", "label", "select", "th"];

/// What a node inherits from its ancestors.
#[derive(Clone, Copy, Default)]
struct Context {
    in_main: bool,
    in_periphery: bool,
    in_alert: bool,
    in_label: bool,
    in_link: bool,
    in_cell: bool,
}

impl Context {
    fn enter_element(self, element: Node) -> Self {
        let role = element.attribute("role").unwrap_or_default();
        let is_main = element.is_any(&["main"]) || role == "main";
        let is_small = element
            .bounds()
            .is_some_and(|bounds| bounds.height < MAX_BAR_HEIGHT || bounds.width < MAX_PANEL_WIDTH);
        let is_peripheral = element.is_any(PERIPHERAL_TAGS)
            || PERIPHERAL_ROLES.contains(&role)
            || (is_small && !element.is_any(&["body"]) && has_class(element, PERIPHERAL_CLASSES));
        Self {
            in_main: self.in_main || is_main,
            in_periphery: !is_main && (self.in_periphery || is_peripheral),
            in_alert: self.in_alert
                || role == "alert"
                || (is_small && has_class(element, &["error"])),
            in_label: self.in_label || element.is_any(LABEL_TAGS),
            in_link: self.in_link || element.is_any(&["a"]),
            in_cell: self.in_cell || element.is_any(&["td", "li", "dd"]),
        }
    }

    /// Returns how much a text of `char_count` characters adds to the page's content.
    fn count_content_chars(self, char_count: usize) -> usize {
        let is_navigation = self.in_link && !self.in_main && char_count < MAX_NAVIGATION_LINK_CHARS;
        if self.in_alert || self.in_label || is_navigation || char_count == 0 {
            0
        } else if self.in_cell {
            char_count.max(MIN_CELL_CHARS)
        } else {
            char_count
        }
    }
}

#[derive(Default)]
struct RegionSummary {
    message_count: usize,
    content_chars: usize,
    /// Only labels precede a message that the page's own data failed to load.
    starts_with_load_failure: bool,
}

/// Whether `document` shows an error or a loading message, and next to no other content.
pub fn shows_load_error(document: Document) -> bool {
    let visibility = Visibility::of(document, false);
    let mut contexts: Vec<Context> = Vec::with_capacity(document.nodes().len());
    let (mut main, mut outside_main) = (RegionSummary::default(), RegionSummary::default());
    let mut headline = String::new();
    for node in document.nodes() {
        let mut context = node.parent().map_or_default(|parent| contexts[parent.index]);
        if node.kind() == Kind::Element {
            context = context.enter_element(node);
        }
        contexts.push(context);
        let region = if context.in_main { &mut main } else { &mut outside_main };
        match node.kind() {
            _ if context.in_periphery => {}
            Kind::Text if visibility.shows_text(node) => {
                let text = node.value().trim();
                let char_count = text.chars().count();
                if char_count <= MAX_MESSAGE_CHARS && !context.in_link && is_message(text) {
                    region.message_count += 1;
                    region.starts_with_load_failure |=
                        region.content_chars == 0 && is_page_load_failure(text, &headline);
                } else {
                    if headline.is_empty() && context.in_label {
                        headline = text.to_lowercase();
                    }
                    region.content_chars += context.count_content_chars(char_count);
                }
            }
            Kind::Element if is_large_embed(node) && visibility.is_on_show(node) => {
                region.content_chars += MAX_STATIC_TEXT_CHARS + 1;
            }
            _ => {}
        }
    }
    // If `<main>` holds the message, everything outside it is the application's layout.
    let (region, content_chars) = match main.message_count {
        0 => (&outside_main, main.content_chars + outside_main.content_chars),
        _ => (&main, main.content_chars),
    };
    let max_chars = if region.starts_with_load_failure && content_chars == region.content_chars {
        MAX_STATIC_TEXT_CHARS
    } else {
        MAX_CONTENT_CHARS
    };
    (1..=MAX_MESSAGE_COUNT).contains(&region.message_count) && content_chars <= max_chars
}

/// Whether `message` says that loading failed, and names no object other than that of `headline`.
fn is_page_load_failure(message: &str, headline: &str) -> bool {
    let message = message.to_lowercase().replace('’', "'");
    let rest = LOAD_FAILURE_PREFIXES.iter().find_map(|prefix| message.split_once(prefix));
    rest.is_some_and(|(_, rest)| {
        let object = rest.split(['.', ':', ',', '(', '!']).next().unwrap_or_default();
        (object.split_whitespace())
            .all(|word| GENERIC_OBJECT_WORDS.contains(&word) || headline.contains(word))
    })
}

fn is_message(text: &str) -> bool {
    let lower_case = text.to_lowercase();
    says_wait(text) || ERROR_PHRASES.iter().any(|phrase| lower_case.contains(phrase))
}

fn is_large_embed(element: Node) -> bool {
    (is_frame(element) || element.is_any(&["canvas", "video"]))
        && element.bounds().is_some_and(|bounds| bounds.height >= MAX_BAR_HEIGHT / 2.0)
}

/// Whether a word of the element's `class` or `id` is one of `words`.
fn has_class(element: Node, words: &[&str]) -> bool {
    let values = ["class", "id"].into_iter().filter_map(|name| element.attribute(name));
    values
        .flat_map(|value| value.split(|character: char| !character.is_ascii_alphabetic()))
        .any(|word| words.contains(&word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn distinguishes_page_data_from_a_widget() {
        for (message, expected) in [
            ("Failed to load", true),
            ("We couldn’t load your orders. Try again.", true),
            ("Error loading data: 500", true),
            ("Failed to load the weather", false),
            ("Oops", false),
        ] {
            assert_eq!(is_page_load_failure(message, "recent orders"), expected, "{message}");
        }
    }
}
