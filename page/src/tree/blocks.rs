//! Visible text, laid out as a line per block.

use std::ops::Range;

use html5ever::local_name;

use super::{Id, Tree, code, icon, is_block};

/// A run of text between two block boundaries: a paragraph, a list item, a cell.
pub struct Block {
    /// The nearest block element around it.
    pub element: Id,
    /// From its first text node to just after its last.
    pub nodes: Range<Id>,
    pub chars: usize,
    pub link_chars: usize,
    bytes: Range<usize>,
}

#[derive(Default)]
pub struct Blocks {
    /// All blocks. Cells of one row are parted by a tab, all else by a line feed.
    pub text: String,
    pub list: Vec<Block>,
}

impl Blocks {
    pub fn of(tree: &Tree, root: Id) -> Self {
        let mut blocks = Self::default();
        // The open block elements, and where the outermost open link ends.
        let (mut open, mut link_end) = (vec![root], 0);
        let (mut in_block, mut gap) = (false, Gap::None);
        // A listing or an icon is read as a whole. This is where the last one ends.
        let mut whole_end = 0;
        for id in tree.shown(root) {
            let node = &tree[id];
            while open.pop_if(|&mut element| tree[element].end <= id).is_some() {
                in_block = false;
            }
            let element = open.last().copied().unwrap_or(root);
            if id < whole_end {
                continue;
            }
            let listing = code::is_listing(tree, id).then(|| code::source(tree, id));
            let whole = listing.or_else(|| icon::in_cell(tree, id));
            let text = if let Some(whole) = &whole {
                (whole_end, in_block) = (node.end, false);
                open.push(id);
                whole
            } else if node.is_text() {
                gap = gap.max(gap_before(tree, id));
                &*node.text
            } else {
                if is_block(&node.name) {
                    open.push(id);
                    in_block = false;
                } else if node.name == local_name!("br") {
                    gap = Gap::Line;
                } else if node.name == local_name!("a") && tree.attribute(id, "href").is_some() {
                    link_end = link_end.max(node.end);
                }
                gap = gap.max(gap_before(tree, id));
                continue;
            };
            if text.chars().all(is_blank) {
                gap = gap.max(if text.contains(char::is_whitespace) {
                    Gap::Space
                } else {
                    Gap::None
                });
                continue;
            }
            if !in_block {
                blocks.start(tree, if id < whole_end { id } else { element }, id);
            } else if gap == Gap::Line {
                blocks.text.push('\n');
            } else if gap == Gap::Space || text.starts_with(char::is_whitespace) {
                blocks.text.push(' ');
            }
            let start = blocks.text.len();
            if id < whole_end {
                blocks.text.push_str(text);
            } else {
                collapse_into(&mut blocks.text, text);
            }
            in_block = true;
            gap = if text.ends_with(char::is_whitespace) { Gap::Space } else { Gap::None };
            if let Some(block) = blocks.list.last_mut() {
                let chars = blocks.text[start..].chars().count();
                block.chars += chars;
                block.link_chars += if id < link_end { chars } else { 0 };
                (block.nodes.end, block.bytes.end) = (node.end, blocks.text.len());
            }
        }
        blocks
    }

    fn start(&mut self, tree: &Tree, element: Id, first: Id) {
        if let Some(previous) = self.list.last() {
            let (before, is_cell) =
                (previous.element, |id: Id| is_tag!(tree[id].name, "td" | "th"));
            if is_cell(element) && before < element && tree[before].parent == tree[element].parent {
                // An empty cell keeps its place, so that values stay in their columns.
                let cells = std::iter::successors(Some(before), |&cell| Some(tree[cell].end));
                let passed = cells
                    .take_while(|&cell| cell < element)
                    .filter(|&id| is_cell(id) && !tree[id].hidden);
                self.text.extend(passed.map(|_| '\t'));
            } else {
                self.text.push('\n');
            }
        }
        let bytes = self.text.len()..self.text.len();
        self.list.push(Block { element, nodes: first..first, chars: 0, link_chars: 0, bytes });
    }

    pub fn text_of(&self, block: &Block) -> &str {
        &self.text[block.bytes.clone()]
    }

    pub fn chars(&self) -> usize {
        self.list.iter().map(|block| block.chars).sum()
    }

    /// The text of the blocks that `keep` accepts.
    pub fn text_where(&self, keep: impl Fn(&Block) -> bool) -> String {
        let (mut text, mut previous_end) = (String::new(), 0);
        for block in self.list.iter().filter(|block| keep(block)) {
            if !text.is_empty() {
                let between = &self.text[previous_end..block.bytes.start];
                text.push_str(if between.bytes().all(|b| b == b'\t') { between } else { "\n" });
            }
            text.push_str(self.text_of(block));
            previous_end = block.bytes.end;
        }
        text
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Gap {
    None,
    Space,
    Line,
}

fn gap_before(tree: &Tree, id: Id) -> Gap {
    if tree.stands_apart(id) { Gap::Space } else { Gap::None }
}

/// Characters that draw nothing. Unicode's tag characters can spell out a whole hidden message.
fn is_invisible(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{200b}' | '\u{2060}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}')
        || c.is_control() && !c.is_whitespace()
}

pub fn is_blank(c: char) -> bool {
    c.is_whitespace() || is_invisible(c)
}

/// Appends `text`, trimmed, with each run of white space as one space.
pub fn collapse_into(out: &mut String, text: &str) {
    let mut rest = text.trim();
    loop {
        // Plain words with single spaces are most of any page, and are copied in one piece.
        let is_plain = |pair: &&[u8]| {
            matches!(pair[0], b' '..=b'~')
                & (pair[0].is_ascii_graphic() | pair[1].is_ascii_graphic())
        };
        let plain = rest.as_bytes().windows(2).take_while(is_plain).count();
        out.push_str(&rest[..plain]);
        let mut chars = rest[plain..].chars();
        let Some(c) = chars.next() else { return };
        rest = chars.as_str();
        if c.is_whitespace() {
            out.push(' ');
            rest = rest.trim_start();
        } else if !is_invisible(c) {
            out.push(c);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn collapsing_joins_the_visible_words(text in "[a~é \n\u{a0}\u{7f}\u{200b}]{0,12}") {
            let mut collapsed = String::new();
            collapse_into(&mut collapsed, &text);
            let words: Vec<_> = text.split_whitespace().collect();
            prop_assert_eq!(collapsed, words.join(" ").replace(is_invisible, ""));
        }
    }
}
