//! The words that tell a control from its twins, or name a field that has no label.

use std::collections::HashMap;

use super::node::{Nodes, one_line};
use super::outline::{Item, Kind};

/// In nodes. What is larger than a row or a card says little about one control.
const ROW_SIZE: usize = 60;
/// The same for a field and its caption.
const FIELD_SIZE: usize = 15;
/// More controls than this, with no text between them, are a menu and not a row.
const MAX_ROW_CONTROLS: usize = 4;
/// A control's own words lie no deeper in it than this.
const LABEL_DEPTH: usize = 4;

pub fn add_context(nodes: &Nodes, items: &mut [Item]) {
    let mut groups: HashMap<(String, String), Vec<usize>> = HashMap::new();
    for (at, Item { line, .. }) in items.iter().enumerate().filter(|(_, it)| it.kind.takes_ref()) {
        groups.entry((line.role.clone(), line.name.clone())).or_default().push(at);
    }
    for ((_, name), group) in groups {
        let members: Vec<_> = group.iter().map(|&at| items[at].node).collect();
        let url = |index: &usize| nodes[*index].url.as_ref().filter(|url| !url.ends_with('#'));
        // Links to one place are interchangeable.
        let are_twins = members.len() > 1
            && members.iter().any(|it| url(it).is_none() || url(it) != url(&members[0]));
        for (rank, &at) in group.iter().enumerate() {
            let before = at.checked_sub(1).map(|at| &items[at]);
            let caption = before.filter(|it| matches!(it.kind, Kind::Text | Kind::Heading));
            let caption = caption.map(|it| it.line.name.clone());
            let around = |size| surroundings(nodes, &members, rank, size);
            let near = match items[at].kind {
                // A checkbox stands before its words, and any other field after them.
                Kind::Field
                    if name.is_empty() && matches!(&*items[at].line.role, "checkbox" | "radio") =>
                {
                    around(FIELD_SIZE).or_else(|| around(ROW_SIZE).filter(|_| are_twins))
                }
                Kind::Field if name.is_empty() => caption.or_else(|| around(FIELD_SIZE)),
                _ if name.is_empty() && url(&members[rank]).is_some() => None,
                // Many twins make a list, whose cards may be of any size.
                _ if are_twins => around(ROW_SIZE)
                    .or(caption)
                    .or_else(|| around(usize::MAX).filter(|_| members.len() > 2)),
                _ => None,
            };
            let near = near.filter(|near| *near != name);
            items[at].line.states.extend(near.map(|near| ("near".to_owned(), Some(near))));
        }
    }
}

/// The words that `item` is near, if they are no longer those that were `seen`.
pub fn other_context(nodes: &Nodes, item: &Item, seen: &str) -> Option<String> {
    match item.state("near") {
        Some(near) => (near != seen).then(|| near.to_owned()),
        // With its last twin gone, its row has no known bounds.
        None => surroundings(nodes, &[item.node], 0, ROW_SIZE)
            .filter(|around| !seen.split(' ').all(|word| around.split(' ').any(|it| it == word))),
    }
}

/// The first words of the widest element, up to `size`, that holds one of `twins` and no other.
fn surroundings(nodes: &Nodes, twins: &[usize], rank: usize, size: usize) -> Option<String> {
    let own = nodes.subtree(twins[rank]);
    let neighbours = [rank.checked_sub(1), Some(rank + 1)].map(|rank| twins.get(rank?));
    let rows = nodes.ancestors(own.start).map(|outer| nodes.subtree(outer));
    let row = rows
        .take_while(|row| {
            row.len() <= size && !neighbours.iter().flatten().any(|it| row.contains(it))
        })
        .last()?;
    let has_words = |&index: &usize| nodes[index].is_text() && !nodes[index].name.trim().is_empty();
    let texts: Vec<_> =
        row.take(ROW_SIZE).filter(|it| has_words(it) && !own.contains(it)).collect();
    let in_control =
        |&text: &usize| nodes.ancestors(text).take(LABEL_DEPTH).any(|it| nodes[it].is_control());
    let words = match &texts[..] {
        _ if !texts.iter().all(in_control) => &texts[..],
        [title, ..] if texts.len() <= MAX_ROW_CONTROLS && *title < own.start => &texts[..1],
        _ => return None,
    };
    Some(one_line(&words.iter().map(|&it| &*nodes[it].name).collect::<Vec<_>>().join(" ")))
}
