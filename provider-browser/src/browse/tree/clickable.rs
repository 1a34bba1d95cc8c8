//! Elements that can be clicked although their role does not say so.

use super::node::{Lure, Nodes};

/// An element that listens for clicks and holds more text than this does so for its content.
const MAX_CLICKABLE_BYTES: usize = 300;

/// One answer for each node.
pub fn clickable(nodes: &Nodes) -> Vec<bool> {
    #[derive(Clone, Copy, Default)]
    struct Holds {
        controls: bool,
        /// Outside those controls.
        text_bytes: usize,
    }

    let mut holds = vec![Holds::default(); nodes.len()];
    let mut clickable = vec![false; nodes.len()];
    for (index, node) in nodes.iter().enumerate().rev() {
        let Holds { controls, mut text_bytes } = holds[index];
        text_bytes += if node.is_text() { node.name.trim().len() } else { 0 };
        clickable[index] = match node.lure {
            _ if node.is_control() || node.is_region() => false,
            Lure::None => false,
            Lure::Listener => !controls && text_bytes <= MAX_CLICKABLE_BYTES,
            Lure::Pointer => !controls || text_bytes > 0,
        };
        let is_control = node.is_control() || clickable[index];
        if clickable[index] && node.lure == Lure::Listener {
            // It may listen for each of several cards, and a click on any reaches it.
            let is_card = |&it: &usize| {
                nodes[it].parent == Some(index) && nodes[it].is_block && holds[it].text_bytes > 0
            };
            let cards: Vec<_> = nodes.subtree(index).filter(is_card).collect();
            if cards.len() > 1 {
                clickable[index] = false;
                cards.into_iter().for_each(|card| clickable[card] = true);
            }
        }
        if let Some(parent) = node.parent {
            holds[parent].controls |= controls || is_control;
            holds[parent].text_bytes += if is_control { 0 } else { text_bytes };
        }
    }
    clickable
}
