//! Signs in a page that more is to come.

use super::snapshot::{Kind, Node};
use super::visibility::{Visibility, is_frame};

/// What a short text says, in lower case, while it stands in for content.
const WAITING_TEXTS: &[&str] = &[
    "loading",
    "please wait",
    "one moment",
    "fetching",
    "redirecting",
    "cargando",
    "carregando",
    "caricamento",
    "chargement",
    "wird geladen",
    "lädt",
    "загрузка",
    "加载中",
    "読み込み中",
    "로딩",
];
const MAX_WAITING_TEXT_BYTES: usize = 60;
const WAITING_CLASSES: &[&str] = &["loading", "loader", "spinner", "skeleton", "shimmer"];

/// Elements that are there to be filled.
const CONTAINERS: &[&str] = &["main", "article", "section", "ul", "ol", "table", "tbody"];
/// Elements that are there to be filled if a script can find them by their id.
const TARGETS: &[&str] = &["div", "p", "pre", "span", "td", "h1", "h2"];

/// The strongest sign counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gaps {
    #[default]
    None,
    /// An empty container.
    Vacancy,
    /// A spinner, a skeleton or a "Loading…".
    Placeholder,
}

impl Gaps {
    pub(super) fn at(node: Node, visibility: &Visibility) -> Self {
        match node.kind() {
            Kind::Text if visibility.shows_text(node) && says_wait(node.value()) => {
                Self::Placeholder
            }
            Kind::Element if visibility.is_on_show(node) && is_placeholder(node) => {
                Self::Placeholder
            }
            Kind::Element if visibility.is_on_show(node) && is_vacant(node) => Self::Vacancy,
            _ => Self::None,
        }
    }
}

pub fn says_wait(text: &str) -> bool {
    let text = text.trim_ascii();
    if text.len() > MAX_WAITING_TEXT_BYTES {
        return false;
    }
    let text = text.to_lowercase();
    let text = text.trim_start_matches(|c: char| !c.is_alphabetic());
    // "Loading dock regulations" is a heading.
    let is_notice = text.ends_with(['.', '…']) || text.split_whitespace().count() <= 2;
    let opens_or_ends = |words: &&str| {
        text.starts_with(words) || text.trim_end_matches(['.', '…']).ends_with(&format!(" {words}"))
    };
    is_notice && WAITING_TEXTS.iter().any(opens_or_ends)
}

fn is_placeholder(element: Node) -> bool {
    let names_one = |names: &str| {
        names.split(|c: char| !c.is_ascii_alphabetic()).any(|word| WAITING_CLASSES.contains(&word))
    };
    !element.is_any(&["img"])
        && element.bounds().is_some_and(|bounds| bounds.width > 0.0 && bounds.height > 0.0)
        && element.attributes().any(|(name, value)| match name {
            "aria-busy" => value == "true",
            "class" | "id" => names_one(value),
            _ => false,
        })
}

fn is_vacant(element: Node) -> bool {
    let is_findable = || element.is_any(TARGETS) && element.attribute("id").is_some();
    let is_custom = element.name().contains('-');
    element.is_empty()
        && (element.is_any(CONTAINERS) || is_findable() || is_custom || is_frame(element))
}

#[cfg(test)]
mod tests {
    use super::says_wait;

    #[test]
    fn a_notice_is_told_from_a_heading_with_the_same_word() {
        for notice in
            ["Loading", "⏳ Loading your orders…", "Please wait", "Daten: wird geladen..."]
        {
            assert!(says_wait(notice), "{notice}");
        }
        for other in ["Downloading...", "Loading dock regulations", "How lazy loading works."] {
            assert!(!says_wait(other), "{other}");
        }
    }
}
