//! Lines that add nothing to their neighbours.

use super::node::Nodes;
use super::outline::{Item, Kind};

/// Leaves out what a neighbouring line says as well: a label, a caption, or a picture that links to
/// the same place as its title.
pub fn without_echoes(nodes: &Nodes, items: Vec<Item>) -> Vec<Item> {
    let repeats = |item: &Item, other: &Item| {
        let (name, url) = (&item.line.name, &nodes[item.node].url);
        let describes = |(key, text): &(String, Option<String>)| {
            key == "description" && text.as_ref() == Some(name)
        };
        match (item.kind, other.kind) {
            (Kind::Text, Kind::Field | Kind::Region) => {
                *name == other.line.name || other.line.states.iter().any(describes)
            }
            (Kind::Control, Kind::Control) => {
                let leads_away =
                    url.as_ref().is_some_and(|url| url.starts_with("http") && !url.contains('#'));
                let says_less = name.is_empty() && !other.line.name.is_empty()
                    || *name == other.line.name && item.node < other.node;
                leads_away && says_less && *url == nodes[other.node].url
            }
            _ => false,
        }
    };
    let is_echo = |at: usize| {
        let neighbours = [at.checked_sub(1), Some(at + 1)].into_iter().flatten();
        neighbours.filter_map(|other| items.get(other)).any(|other| repeats(&items[at], other))
    };
    let echoes: Vec<_> = (0..items.len()).map(is_echo).collect();
    items.into_iter().zip(echoes).filter_map(|(item, is_echo)| (!is_echo).then_some(item)).collect()
}
