//! Finds a cookie banner, and the button in it that refuses.
//!
//! A wrong click costs more than a banner that stays. So the words, the markup and the buttons must
//! all say "cookie banner", and a button counts only if its whole name is a known answer.

mod wording;

pub use self::wording::speaks_of_cookies;
use self::wording::{Answer, answer, is_mark, is_notice, mentions_cookies};
use super::node::{Lure, Node, Nodes};

/// Banners that list every purpose and partner stay below these; whole pages mostly do not.
const MAX_TEXT_BYTES: usize = 6000;
const MAX_NODES: usize = 1500;

#[derive(Debug, PartialEq, Eq)]
pub enum Banner {
    /// This node refuses.
    Refusable(usize),
    /// It offers no refusal, and this node floats above a page that works without it.
    Hideable(usize),
    /// It offers no refusal, and the page waits for an answer.
    Blocking,
}

/// Where a box may be the answer to an action, `needs_mark`: its words alone do not make it one.
pub fn find(nodes: &Nodes, needs_mark: bool) -> Option<Banner> {
    let notices = (0..nodes.len())
        .filter(|&index| nodes[index].is_text() && mentions_cookies(&nodes[index].name));
    let mut boxes: Vec<_> = notices
        .flat_map(|notice| {
            nodes.ancestors(notice).take_while(|&it| nodes.subtree(it).len() <= MAX_NODES)
        })
        .filter(|&index| is_overlay(&nodes[index]) || is_marked(&nodes[index]))
        .collect();
    boxes.sort_unstable();
    boxes.dedup();
    boxes.retain(|&index| is_banner(nodes, index));
    if needs_mark {
        let marked: Vec<_> = boxes.iter().copied().filter(|&it| is_marked(&nodes[it])).collect();
        let nest = |a: usize, b: usize| nodes.subtree(a.min(b)).contains(&a.max(b));
        boxes.retain(|&index| marked.iter().any(|&marked| nest(index, marked)));
    }

    // The innermost first: it is the least likely to hold a button of something else.
    let refusal = boxes.iter().rev().find_map(|&index| button(nodes, index, Answer::Refuse));
    if let Some(refusal) = refusal {
        return Some(Banner::Refusable(refusal));
    }
    let floating = boxes.into_iter().find(|&index| is_overlay(&nodes[index]))?;
    let banner = nodes.subtree(floating);
    let is_beside = |(index, node): (usize, &Node)| node.is_text() && !banner.contains(&index);
    let has_page = nodes.iter().enumerate().any(is_beside);
    Some(if has_page { Banner::Hideable(floating) } else { Banner::Blocking })
}

/// Returns the refusal button of a page that is known to be a consent wall. Unlike a banner, a wall
/// can be the whole document.
pub fn find_wall_refusal(nodes: &Nodes) -> Option<usize> {
    match find(nodes, false) {
        Some(Banner::Refusable(index)) => Some(index),
        Some(Banner::Hideable(_) | Banner::Blocking) => None,
        None if nodes.is_empty() => None,
        None => button(nodes, 0, Answer::Refuse),
    }
}

fn is_overlay(node: &Node) -> bool {
    node.floats || node.role.ends_with("dialog")
}

fn is_marked(node: &Node) -> bool {
    // The document's own elements often carry the state of consent as a class.
    node.parent.is_some() && !node.is_control() && is_mark(&node.hint)
}

fn is_banner(nodes: &Nodes, index: usize) -> bool {
    let inside = &nodes[nodes.subtree(index)];
    let is_more =
        |node: &Node| matches!(node.role.as_str(), "main" | "article" | "textbox" | "searchbox");
    let text = nodes.text(index);
    let is_plainly_one = is_marked(&nodes[index]) && is_overlay(&nodes[index]);
    // One that waits outside the window has yet to slide in.
    (nodes[index].in_view || !nodes[index].floats)
        && !inside.iter().any(is_more)
        && text.len() <= MAX_TEXT_BYTES
        && (is_plainly_one || has_notice(nodes, index))
        && (is_overlay(&nodes[index]) || !is_whole_page(nodes, index))
        && [Answer::Refuse, Answer::Accept].iter().any(|&it| button(nodes, index, it).is_some())
}

/// Whether one of its sentences says that the site uses cookies.
fn has_notice(nodes: &Nodes, index: usize) -> bool {
    let texts =
        nodes.subtree(index).filter(|&it| nodes[it].is_text() && mentions_cookies(&nodes[it].name));
    let mut blocks = texts.filter_map(|text| nodes.ancestors(text).find(|&it| nodes[it].is_block));
    blocks.any(|block| nodes.text(block).split(['.', '!', '?']).any(is_notice))
}

fn is_whole_page(nodes: &Nodes, index: usize) -> bool {
    let own = nodes.subtree(index);
    nodes.iter().enumerate().all(|(at, node)| own.contains(&at) || !node.is_text())
}

fn button(nodes: &Nodes, banner: usize, wanted: Answer) -> Option<usize> {
    // In reverse, so that a button is found before a clickable element around it.
    nodes.subtree(banner).rev().find(|&index| {
        let node = &nodes[index];
        let name = match node.role.as_str() {
            "button" | "link" => node.name.clone(),
            "" if node.lure != Lure::None => nodes.text(index),
            _ => return false,
        };
        answer(&name) == Some(wanted)
    })
}

#[cfg(test)]
mod tests {
    use super::super::node::sketch;
    use super::*;

    fn verdict(outer: &str, text: &str, buttons: [&str; 2]) -> Option<Banner> {
        let [first, second] = buttons;
        find(
            &sketch(&format!(
                "-\n text: An offer\n button: Decline\n {outer}\n  text: {text}\n  button: {first}\n  button: {second}"
            )),
            false,
        )
    }

    #[test]
    fn the_refusal_is_the_banners_own() {
        let notice = "We use cookies.";
        assert_eq!(verdict("- floats", notice, ["Accept", "Reject"]), Some(Banner::Refusable(6)));
        assert_eq!(verdict("- .cookie-bar", notice, ["Deny", "OK"]), Some(Banner::Refusable(5)));
        assert_eq!(verdict("dialog", notice, ["Accept", "Settings"]), Some(Banner::Hideable(3)));
    }

    #[test]
    fn after_an_action_only_a_marked_box_is_answered() {
        let choice = "  text: We use cookies.\n  button: Accept\n  button: Decline";
        let page = sketch(&format!("-\n - .cookie-bar\n{choice}\n dialog\n{choice}"));
        assert_eq!(find(&page, true), Some(Banner::Refusable(4)));
    }

    #[test]
    fn other_talk_of_cookies_is_no_banner() {
        assert_eq!(verdict("-", "We use cookies.", ["Accept", "Reject"]), None);
        assert_eq!(verdict("dialog", "Add cookies to your order?", ["OK", "No thanks"]), None);
        assert_eq!(verdict("dialog", "Ada asks for your consent.", ["Accept", "Reject"]), None);
        assert_eq!(
            verdict("dialog", "Update the cookie policy and privacy link", ["Approve", "Reject"]),
            None
        );
        assert_eq!(
            verdict("- floats", "Ann invited you. Privacy, Cookies", ["Accept", "Decline"]),
            None
        );
        assert_eq!(verdict("- floats", "Cookie policy", ["Top", "Menu"]), None);
    }
}
