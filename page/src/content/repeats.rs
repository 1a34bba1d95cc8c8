//! Text that a page carries twice: for phones and for desktops, or on both faces of a card.

use std::ops::Range;

use super::outline::QUOTE_ROLE;
use super::sample::Sample;

/// Shorter texts repeat for good reasons, such as a label or a value.
const MIN_WORDS: f32 = 8.0;
/// A title of any length is a repeat within this many blocks of its twin.
const TITLE_REACH: usize = 4;

impl Sample {
    pub(super) fn drop_repeats(&self, kept: &mut [bool]) {
        // For each text, the last block that has it and stays.
        let mut told: Vec<Option<usize>> = vec![None; self.len()];
        let mut row = 0;
        while row < self.len() {
            let mut next = row + 1;
            if let Some(twin) = told[self.originals[row]].filter(|_| kept[row]) {
                let pairs = (twin..row).zip(row..self.len());
                let length =
                    pairs.take_while(|&(a, b)| self.originals[a] == self.originals[b]).count();
                next = row + length;
                if let Some([stays, goes]) = self.needless(twin..twin + length, row..next, kept) {
                    for (stays, goes) in stays.zip(goes) {
                        kept[goes] &= !kept[stays];
                    }
                }
            }
            for row in (row..next).filter(|&row| kept[row]) {
                told[self.originals[row]] = Some(row);
            }
            row = next;
        }
    }

    /// Of two runs of blocks with the same texts, the one that stays and the one that goes.
    fn needless(
        &self,
        first: Range<usize>,
        second: Range<usize>,
        kept: &[bool],
    ) -> Option<[Range<usize>; 2]> {
        if !self.stands_alone(&first) || !self.stands_alone(&second) {
            return None;
        }
        let words: f32 = second.clone().filter(|&row| kept[row]).map(|row| self.sizes[row]).sum();
        let is_long = words >= MIN_WORDS;
        // Like entries, such as those of an API reference, may say the same.
        if self.home(first.start).path == self.home(second.start).path {
            let is_clone = is_long && first.len() > 1 && first.end == second.start;
            return is_clone.then_some([first, second]);
        }
        let is_near = second.start - first.start <= TITLE_REACH;
        match (self.ranks[first.start] > 0, self.ranks[second.start] > 0) {
            // A heading outranks its entry in a table of contents, or the link on its picture.
            (false, true) if first.len() == 1 => is_near.then_some([second, first]),
            (true, _) if first.len() == 1 => is_near.then_some([first, second]),
            _ => is_long.then_some([first, second]),
        }
    }

    /// Whether a run can go without leaving a hole in a table, a list, code or a quotation.
    fn stands_alone(&self, run: &Range<usize>) -> bool {
        let (first, last) = (self.home(run.start), self.home(run.end - 1));
        first.unit == 0
            && first.roles[QUOTE_ROLE] == 0
            && (last.unit == 0 || self.outline.containers[last.unit].blocks.end <= run.end)
    }
}
