//! Finds values in text that is divided into fragments, such as the text nodes of a document.

use std::ops::Range;

use crate::{MASKED, Mask, extend_if_overlapping, replace_ranges};

/// The part of a value that lies in one fragment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FragmentMatch {
    pub fragment_index: usize,
    /// In bytes, on character boundaries.
    pub range: Range<usize>,
    /// The value starts in an earlier fragment.
    pub is_continuation: bool,
}

impl Mask {
    /// Searches each of `fragments` alone, and the concatenation of each of `sequences`, which list
    /// fragment indices. Returns disjoint matches, sorted by fragment and offset.
    pub fn find_in_fragments(
        &self,
        fragments: &[&str],
        sequences: &[&[usize]],
    ) -> Vec<FragmentMatch> {
        let mut matches = Vec::new();
        for sequence in sequences {
            self.find_in_sequence(fragments, sequence, &mut matches);
        }
        for (fragment_index, fragment) in fragments.iter().enumerate() {
            let to_match = |range| FragmentMatch { fragment_index, range, is_continuation: false };
            matches.extend(self.find_ranges(fragment).into_iter().map(to_match));
        }
        matches.sort_by_key(|it| (it.fragment_index, it.range.start));
        matches.dedup_by(|next, previous| {
            let is_merged = previous.fragment_index == next.fragment_index
                && extend_if_overlapping(&mut previous.range, &next.range);
            // A fragment that holds a value of its own gets a replacement of its own.
            previous.is_continuation &= !is_merged || next.is_continuation;
            is_merged
        });
        matches
    }

    fn find_in_sequence(
        &self,
        fragments: &[&str],
        sequence: &[usize],
        matches: &mut Vec<FragmentMatch>,
    ) {
        let (mut joined, mut spans) = (String::new(), Vec::with_capacity(sequence.len()));
        for &index in sequence.iter().filter(|&&index| !fragments[index].is_empty()) {
            spans.push((index, joined.len()..joined.len() + fragments[index].len()));
            joined.push_str(fragments[index]);
        }
        for range in self.find_ranges(&joined) {
            let first_index = spans.partition_point(|(_, span)| span.end <= range.start);
            let overlapping =
                spans[first_index..].iter().take_while(|(_, span)| span.start < range.end);
            matches.extend(overlapping.map(|(fragment_index, span)| FragmentMatch {
                fragment_index: *fragment_index,
                range: range.start.saturating_sub(span.start)..range.end.min(span.end) - span.start,
                is_continuation: range.start < span.start,
            }));
        }
    }
}

/// Returns the index and masked text of each fragment that has one of `matches`. The first part of
/// a value becomes [`MASKED`], and its continuations are removed.
pub fn replace_matches(fragments: &[&str], matches: &[FragmentMatch]) -> Vec<(usize, String)> {
    let replace_group = |group: &[FragmentMatch]| {
        let index = group[0].fragment_index;
        let replacements =
            group.iter().map(|it| (it.range.clone(), if it.is_continuation { "" } else { MASKED }));
        (index, replace_ranges(fragments[index], replacements))
    };
    matches.chunk_by(|a, b| a.fragment_index == b.fragment_index).map(replace_group).collect()
}
