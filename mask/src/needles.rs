//! A growing set of byte strings, searched for in linear time.

use std::collections::HashMap;
use std::ops::Range;

/// Needles are indexed by this many leading bytes, and shorter ones are ignored. The base64 needle
/// of an 8-character value has at least 7 letters and digits.
pub const KEY_BYTES: usize = 7;
/// A site chooses both its values and its page, and could make every position a long partial match.
/// After this many comparisons per byte of text, partial matches are reported as matches.
const MAX_COMPARISONS_PER_BYTE: usize = 64;

/// The number of bytes before and after a needle that are included in its match.
#[derive(Clone, Copy)]
pub struct Margins {
    pub before: u8,
    pub after: u8,
}

impl Margins {
    pub const NONE: Self = Self { before: 0, after: 0 };
}

#[derive(Default)]
pub struct Needles {
    by_key: HashMap<[u8; KEY_BYTES], HashMap<Box<[u8]>, Margins>>,
    /// Whether any needle starts with each pair of bytes. It avoids hashing at most positions.
    first_pairs: Vec<bool>,
    byte_count: usize,
}

impl Needles {
    pub fn is_empty(&self) -> bool {
        self.by_key.is_empty()
    }

    pub fn byte_count(&self) -> usize {
        self.byte_count
    }

    pub fn insert(&mut self, needle: &[u8], margins: Margins) {
        let Some(key) = needle.first_chunk() else { return };
        self.first_pairs.resize(1 << 16, false);
        self.first_pairs[get_pair_index(key)] = true;
        if self.by_key.entry(*key).or_default().insert(needle.into(), margins).is_none() {
            self.byte_count += size_of::<Box<[u8]>>() + needle.len();
        }
    }

    pub fn contains(&self, needle: &[u8]) -> bool {
        let candidates =
            needle.first_chunk().and_then(|key| self.by_key.get::<[u8; KEY_BYTES]>(key));
        candidates.is_some_and(|candidates| candidates.contains_key(needle))
    }

    /// Returns the matches in `text`, sorted and with overlapping ones joined.
    pub fn find_ranges(&self, text: &[u8]) -> Vec<Range<usize>> {
        let mut ranges = Vec::<Range<usize>>::new();
        let mut add_range = |mut range: Range<usize>| {
            while let Some(previous) = ranges.pop_if(|previous| range.start < previous.end) {
                range = range.start.min(previous.start)..range.end.max(previous.end);
            }
            ranges.push(range);
        };
        let mut comparisons_left = MAX_COMPARISONS_PER_BYTE * (text.len() + (1 << 16));
        for (start, key) in text.array_windows::<KEY_BYTES>().enumerate() {
            if self.first_pairs.get(get_pair_index(key)) != Some(&true) {
                continue;
            }
            for (needle, margins) in self.by_key.get(key).into_iter().flatten() {
                if comparisons_left == 0 {
                    add_range(start..start + KEY_BYTES);
                    break;
                }
                let pairs = needle.iter().zip(&text[start..]);
                let equal_count = pairs.take_while(|(left, right)| left == right).count();
                comparisons_left = comparisons_left.saturating_sub(equal_count);
                if equal_count == needle.len() {
                    let end = start + equal_count + usize::from(margins.after);
                    add_range(start.saturating_sub(margins.before.into())..end.min(text.len()));
                }
            }
        }
        ranges
    }
}

fn get_pair_index(key: &[u8; KEY_BYTES]) -> usize {
    usize::from(key[0]) << 8 | usize::from(key[1])
}
