//! Which of a tree's lines a reply shows.

use std::collections::HashMap;

use abg_protocol::browse::{Changes, Line, Shown, View};

use super::outline::{Item, Kind};

/// A reply to an action has the page's new text if that is no longer than this. More is an article,
/// which the agent can ask for.
const MAX_NEW_TEXT_CHARS: usize = 2000;
/// A tree with fewer elements is sparse, unless it has at least this much text.
const SPARSE_ELEMENTS: usize = 5;
const SPARSE_CHARS: usize = 400;

pub fn show(items: &[Item], view: View) -> Shown {
    let lines = with_regions(items, items.iter().map(|item| is_in(item, view)));
    Shown { lines, sparse: is_sparse(items), ..Shown::default() }
}

pub fn is_sparse(items: &[Item]) -> bool {
    let chars = || items.iter().map(|item| item.line.name.chars().count()).sum::<usize>();
    items.iter().filter(|item| item.kind.takes_ref()).count() < SPARSE_ELEMENTS
        && chars() < SPARSE_CHARS
}

fn is_in(item: &Item, view: View) -> bool {
    match item.kind {
        Kind::Field | Kind::Notice => true,
        Kind::Control => view != View::Forms || item.line.role == "button",
        Kind::Heading | Kind::Text => view == View::Full,
        Kind::Region => false,
    }
}

/// What is new or changed in `after`, and whatever else `also` asks for.
pub fn difference(before: &[Item], after: &[Item], also: impl Fn(&Item) -> bool) -> Shown {
    let mut by_ref = HashMap::new();
    let mut texts: HashMap<(&str, &str), usize> = HashMap::new();
    for Item { line, .. } in before.iter().filter(|item| item.kind != Kind::Region) {
        match line.element {
            Some(element) => drop(by_ref.insert(element, line)),
            None => *texts.entry((&line.role, &line.name)).or_default() += 1,
        }
    }

    let mut changes = Changes::default();
    let mut wanted = Vec::with_capacity(after.len());
    for item @ Item { line, kind, .. } in after {
        let (is_new, is_changed) = match line.element.map(|element| by_ref.remove(&element)) {
            Some(Some(earlier)) => (false, !says_the_same(earlier, line)),
            Some(None) => (true, false),
            None => {
                let left = texts.get_mut(&(&line.role, &line.name)).filter(|left| **left > 0);
                (left.map(|left| *left -= 1).is_none() && *kind != Kind::Region, false)
            }
        };
        changes.new += usize::from(is_new);
        changes.changed += usize::from(is_changed);
        wanted.push(is_new || is_changed || also(item));
    }
    changes.gone = by_ref.into_keys().collect();
    changes.gone.sort_unstable();
    changes.text_gone = texts.values().sum();

    let prose =
        || after.iter().zip(&wanted).filter(|(item, wanted)| **wanted && item.kind == Kind::Text);
    let chars: usize = prose().map(|(item, _)| item.line.name.chars().count()).sum();
    let omits = chars > MAX_NEW_TEXT_CHARS;
    let wanted =
        after.iter().zip(wanted).map(|(item, it)| it && !(omits && item.kind == Kind::Text));
    Shown {
        lines: with_regions(after, wanted),
        changes: Some(changes),
        omitted_chars: if omits { chars as u64 } else { 0 },
        ..Shown::default()
    }
}

/// `near` comes and goes with an element's twins, which is no change in the element.
fn says_the_same(a: &Line, b: &Line) -> bool {
    let is_near = |(key, _): &&(String, Option<String>)| key == "near";
    let both_near = [a, b].iter().all(|line| line.states.iter().any(|it| is_near(&it)));
    let counts = |state: &&(String, Option<String>)| both_near || !is_near(state);
    (&a.role, &a.name) == (&b.role, &b.name)
        && a.states.iter().filter(counts).eq(b.states.iter().filter(counts))
}

/// The wanted lines, each under the regions that hold it.
fn with_regions(items: &[Item], wanted: impl Iterator<Item = bool>) -> Vec<Line> {
    let mut lines = Vec::new();
    let mut unwritten: Vec<&Line> = Vec::new();
    for (Item { line, kind, .. }, wanted) in items.iter().zip(wanted) {
        unwritten.retain(|region| region.depth < line.depth);
        if *kind == Kind::Region {
            unwritten.push(line);
        } else if wanted {
            lines.extend(unwritten.drain(..).chain([line]).cloned());
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::super::node::sketch;
    use super::super::outline::outline;
    use super::*;

    /// Each control's ref is its hint.
    fn items(drawing: &str) -> Vec<Item> {
        let nodes = sketch(drawing);
        let mut items = outline(&nodes);
        items.iter_mut().for_each(|item| item.line.element = nodes[item.node].hint.parse().ok());
        items
    }

    fn names(shown: &Shown) -> Vec<&str> {
        shown.lines.iter().map(|line| line.name.as_str()).collect()
    }

    #[test]
    fn a_region_shows_only_above_something_that_shows() {
        let page = items(
            "navigation: Top\n link .1: Home\nform: Order\n text: Pay now\n textbox .2: Card",
        );
        assert_eq!(names(&show(&page, View::Forms)), ["Order", "Card"]);
        assert_eq!(names(&show(&page, View::Interactive)), ["Top", "Home", "Order", "Card"]);
        assert_eq!(names(&show(&page, View::Full)), ["Top", "Home", "Order", "Pay now", "Card"]);
    }

    #[test]
    fn a_difference_has_what_is_new_or_changed_and_counts_what_is_gone() {
        let before =
            items("text: Ready\nbutton .1: Save\ntextbox .2: Name\nlink .3: Help\ntext: Sold");
        let after = items(
            "text: Sold\ntextbox .2 value=Ada: Name\nlink .3: Help\ntext: Sold\ndialog: Sure?\n button .4: Yes",
        );
        let shown = difference(&before, &after, |_| false);
        assert_eq!(names(&shown), ["Name", "Sold", "Sure?", "Yes"]);
        assert_eq!(
            shown.changes,
            Some(Changes { new: 2, changed: 1, gone: vec![1], text_gone: 1 })
        );
        assert!(difference(&after, &after, |_| false).lines.is_empty());
    }

    #[test]
    fn a_difference_leaves_out_an_article_and_says_so() {
        let after = items(&format!("heading: News\ntext: {}\nlink .1: More", "word ".repeat(500)));
        let shown = difference(&[], &after, |_| false);
        assert_eq!((names(&shown), shown.omitted_chars), (vec!["News", "More"], 2499));
    }
}
