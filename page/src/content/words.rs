//! Words of a block's text and of the markup around it, hashed for a linear model.

use crate::tree::{Id, Tree, contains_any};

/// Slots for the words of text, and as many again for the words of markup.
const SLOTS: usize = 1 << 14;
pub const VOCABULARY: usize = 2 * SLOTS;

/// A block's first words tell boilerplate from prose as well as all of them would.
const TEXT_WORDS: usize = 48;
/// Utility frameworks put dozens of classes on an element, and none of them says anything.
const MARKUP_WORDS: usize = 24;

/// A list of slots for each of several things, in one allocation.
#[derive(Default)]
pub struct Bags {
    slots: Vec<u16>,
    ends: Vec<usize>,
}

impl Bags {
    pub fn get(&self, index: usize) -> &[u16] {
        &self.slots
            [index.checked_sub(1).map_or(0, |previous| self.ends[previous])..self.ends[index]]
    }

    pub(super) fn push(&mut self, slots: impl IntoIterator<Item = u16>) {
        self.slots.extend(slots);
        self.ends.push(self.slots.len());
    }
}

/// FNV-1a of a word in lower case, with all digits alike.
pub const fn hash(word: &str) -> u32 {
    let (bytes, mut hash, mut at) = (word.as_bytes(), 0x811c_9dc5_u32, 0);
    while at < bytes.len() {
        let byte = if bytes[at].is_ascii_digit() { b'0' } else { bytes[at].to_ascii_lowercase() };
        hash = (hash ^ byte as u32).wrapping_mul(0x0100_0193);
        at += 1;
    }
    hash
}

pub fn split(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

fn slot(hash: u32) -> u16 {
    ((hash ^ hash >> 15) as usize % SLOTS) as u16
}

pub fn text_slots(text: &str) -> impl Iterator<Item = u16> {
    split(text).take(TEXT_WORDS).map(|word| slot(hash(word)))
}

pub fn markup_slot(hash: u32) -> u16 {
    SLOTS as u16 + slot(hash)
}

/// The hashes of an element's tag and of the words in its names: `postBody__text` has three.
pub fn markup_words(tree: &Tree, id: Id, hashes: &mut Vec<u32>) {
    hashes.clear();
    hashes.push(hash(&tree[id].name));
    let names = tree.attributes(id).iter().filter(|attribute| {
        let name = &*attribute.name.local;
        matches!(name, "class" | "id" | "role" | "itemprop" | "itemtype" | "aria-label")
            || name.starts_with("data-")
                && contains_any(name, &["test", "component", "type", "module", "section"])
    });
    for name in names {
        let (bytes, mut start) = (name.value.as_bytes(), 0);
        for at in 0..=bytes.len() {
            let letter = bytes.get(at).is_some_and(u8::is_ascii_alphabetic);
            if letter
                && !(at > start
                    && bytes[at].is_ascii_uppercase()
                    && bytes[at - 1].is_ascii_lowercase())
            {
                continue;
            }
            if at - start > 2 || bytes[start..at] == *b"ad" {
                hashes.push(hash(&name.value[start..at]));
            }
            if hashes.len() == MARKUP_WORDS {
                return;
            }
            start = if letter { at } else { at + 1 };
        }
    }
}
