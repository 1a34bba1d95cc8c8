//! What a part of a page is for, going by its title: "Specifications", "You may also like".
//!
//! A few hundred pages are too few to learn such titles from, so they are listed.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use super::sample::Sample;

/// A title has at most this many words, and is followed by at least this many in its section.
const MAX_TITLE_WORDS: f32 = 8.0;
const MIN_SECTION_WORDS: f32 = 15.0;
/// A title that is not marked as a heading must open its box, after at most this many words.
const MAX_LEAD_WORDS: f32 = 3.0;

pub struct Subject {
    /// 1 if such a section is usually content, -1 if it is usually not.
    pub leaning: f32,
    /// In lower case, parted by `|`. A phrase starts a word, or after `^` the title.
    phrases: &'static str,
}

pub const SUBJECTS: [Subject; 8] = [
    Subject {
        leaning: -1.0,
        phrases: "^related|^similar|^recommended|^more from|^more like|^more to|^you may|^you might|\
            also like|also love|also viewed|also bought|also purchased|^people who|^customers who|\
            recently viewed|bought together|^explore more|^explore related|^discover more|^shop the|\
            ^shop similar|^pair|^goes well|^complete the|^complete your|^read next|^keep reading|\
            ^most popular|^popular|^trending|^recent posts|^latest posts|our blog|^sponsored|\
            ^best sellers|^compare with",
    },
    Subject {
        leaning: -1.0,
        phrases: "reviews|testimonial|customers say|clients say|people say|are saying|feedback|ratings",
    },
    Subject {
        leaning: -1.0,
        phrases: "shipping|delivery|returns &|returns and|& returns|and returns|return policy|refund|\
            warranty|payment|guarantee|financing|protection plan",
    },
    Subject {
        leaning: -1.0,
        phrases: "disclaimer|^legal|disclosure|^terms|^about the author|^about the seller|^share this|\
            ^leave a|newsletter|^subscribe|^follow us|^report this|^posting rules|^cookie",
    },
    Subject {
        leaning: 0.0,
        phrases: "^ready to|^get started|^get in touch|^contact|^let's|^let’s|^sign up|^join|^need help|\
            ^request a|^book a|^schedule a|^talk to",
    },
    Subject { leaning: 0.0, phrases: "faq|frequently asked|questions" },
    Subject {
        leaning: 1.0,
        phrases: "description|details|features|overview|about this|highlights|benefits|how it works",
    },
    Subject {
        leaning: 1.0,
        phrases: "specification|specs|specifics|dimensions|ingredients|materials|in the box|included",
    },
];

/// All phrases, and for each its subject and whether it must start the title.
static PHRASES: LazyLock<(AhoCorasick, Vec<(usize, bool)>)> = LazyLock::new(|| {
    let subjects = SUBJECTS.iter().enumerate();
    let all = subjects.flat_map(|(at, subject)| subject.phrases.split('|').map(move |p| (at, p)));
    let (phrases, meanings): (Vec<_>, _) = all
        .map(|(at, phrase)| (phrase.trim_start_matches('^'), (at, phrase.starts_with('^'))))
        .unzip();
    // Most providers read one page, and a DFA takes longer to build than it would save.
    let kind = Some(AhoCorasickKind::NoncontiguousNFA);
    let finder = AhoCorasick::builder().kind(kind).ascii_case_insensitive(true).build(phrases);
    (finder.expect("a few short phrases fit"), meanings)
});

impl Sample {
    /// For each block, which of [`SUBJECTS`] the titles over it name.
    pub(super) fn subjects(&self, texts: &[&str]) -> Vec<[bool; SUBJECTS.len()]> {
        let (finder, meanings) = &*PHRASES;
        // For each subject, the rank of its last title and the end of that title's box.
        let mut open = [(0, 0); SUBJECTS.len()];
        let subjects = |(row, &text): (usize, &&str)| {
            let (rank, is_link) = (self.ranks[row], self.linked[row] > 0.5);
            // Linked headings of the same rank are the cards of a section, not its end.
            for (title, end) in &mut open {
                if rank > 0 && (rank < *title || rank == *title && !is_link) {
                    *end = 0;
                }
            }
            if self.sizes[row] <= MAX_TITLE_WORDS && !is_link && self.headline != Some(row) {
                for found in finder.find_overlapping_iter(text) {
                    let (subject, must_start) = meanings[found.pattern()];
                    let before = text[..found.start()].chars().next_back();
                    if before.is_none_or(|c| !must_start && !c.is_alphanumeric())
                        && open[subject].1 <= row
                    {
                        open[subject] = (rank, self.section_end(row));
                    }
                }
            }
            open.map(|(_, end)| row < end)
        };
        texts.iter().enumerate().map(subjects).collect()
    }

    fn section_end(&self, title: usize) -> usize {
        let mut boxes = self.outline.lineage(title).map(|at| &self.outline.containers[at].blocks);
        let section =
            boxes.find(|blocks| self.total.over(&(title + 1..blocks.end)) >= MIN_SECTION_WORDS);
        let opens =
            |start| self.ranks[title] > 0 || self.total.over(&(start..title)) <= MAX_LEAD_WORDS;
        section.filter(|blocks| opens(blocks.start)).map_or(title + 1, |blocks| blocks.end)
    }
}
