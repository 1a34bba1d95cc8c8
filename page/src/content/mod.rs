//! The main content of a page: which blocks a reader came for.
//!
//! A small [`Model`] gives each block of text a probability, from its own [`Sample`] of features
//! and then from its neighbours' scores. [`Sample::choose`] turns those into a choice. The types
//! are public so that the `train` example learns from the very features that are used here.

mod choice;
mod claims;
mod columns;
mod companions;
mod context;
mod features;
mod model;
mod network;
mod outline;
mod repeats;
mod sample;
mod sections;
mod shape;
mod signs;
mod words;

use std::sync::LazyLock;

pub use columns::{Columns, LEVELS};
pub use model::{DEPTH, Forest, Model, Voter, probability};
pub use network::{HIDDEN, Layer, Network};
pub use sample::Sample;
pub use words::{Bags, VOCABULARY};

use crate::html::Html;
use crate::tree::ROOT;

static MODEL: LazyLock<Model> = LazyLock::new(|| {
    Model::from_bytes(include_bytes!("model.bin")).expect("the model is written by the trainer")
});

/// For each node, whether it is main content or holds some.
pub(crate) fn main_nodes(html: &Html) -> Vec<bool> {
    let (tree, blocks) = (&html.tree, &html.blocks.list);
    let sample = Sample::of(html);
    let kept = sample.choose(&MODEL.score(&sample));
    // Whether a subtree holds any text that is kept, and any that is dropped.
    let mut holds = vec![(false, false); tree.len()];
    for (block, &keep) in blocks.iter().zip(&kept) {
        for id in block.nodes.clone().filter(|&id| id == block.nodes.start || tree[id].is_text()) {
            holds[id] = (keep, !keep);
        }
    }
    for id in (1..tree.len()).rev() {
        let (own, parent) = (holds[id], &mut holds[tree[id].parent]);
        *parent = (parent.0 | own.0, parent.1 | own.1);
    }
    let mut main = vec![true; tree.len()];
    let mut next_block = 0;
    for id in ROOT + 1..tree.len() {
        let parent = tree[id].parent;
        next_block += blocks[next_block..].iter().take_while(|block| block.nodes.end <= id).count();
        // Pictures, rules and spaces go with the text around them.
        let amid_content = || {
            let inside = blocks.get(next_block).is_some_and(|block| block.nodes.start <= id);
            let before = next_block.checked_sub(1).is_some_and(|previous| kept[previous]);
            kept.get(next_block) == Some(&true) && (inside || before)
        };
        main[id] = main[parent]
            && !tree[id].hidden
            && match holds[id] {
                (false, false) => !holds[parent].1 || amid_content(),
                (keep, _) => keep,
            };
    }
    main
}
