//! Where one part of a long text ends and the next begins.

use std::ops::Range;

use abg_protocol::Link;

/// What `{"text":"","href":""},` adds to a link.
const LINK_SYNTAX: usize = 22;

/// The most that a part may hold.
#[derive(Clone, Copy)]
pub enum Size {
    Chars(usize),
    /// Follows the number of tokens more closely than characters do, in any script.
    Bytes(usize),
}

impl Size {
    pub fn map(self, change: impl FnOnce(usize) -> usize) -> Self {
        match self {
            Self::Chars(most) => Self::Chars(change(most)),
            Self::Bytes(most) => Self::Bytes(change(most)),
        }
    }

    pub fn less(self, text: &str) -> Self {
        self.map(|most| most.saturating_sub(self.measure(text)))
    }

    fn measure(self, text: &str) -> usize {
        match self {
            Self::Chars(_) => text.chars().count(),
            Self::Bytes(_) => text.len(),
        }
    }

    /// As much of `text` as fits, and at least one character, so that paging always gets on.
    fn window(self, text: &str) -> &str {
        let end = match self {
            Self::Chars(most) => text.char_indices().nth(most).map_or(text.len(), |(at, _)| at),
            Self::Bytes(most) => text.floor_char_boundary(most),
        };
        &text[..end.max(text.ceil_char_boundary(1))]
    }
}

/// The end of the part that begins at `start`: between paragraphs if it can be, else between lines
/// outside `fences`, else between any lines, else between words.
pub fn text_end(text: &str, fences: &[Range<usize>], start: usize, size: Size) -> usize {
    let window = size.window(&text[start..]);
    let limit = start + window.len();
    if limit == text.len() {
        return limit;
    }
    let after = |mark: &'static str| {
        window.rmatch_indices(mark).map(move |(at, _)| start + at + mark.len())
    };
    let outside_code = |&at: &usize| {
        let next = fences.partition_point(|fence| fence.end <= at);
        fences.get(next).is_none_or(|fence| at <= fence.start)
    };
    // A long table is better cut between rows than left to follow a part that is nearly empty.
    let far_enough = |&at: &usize| at - start >= window.len() / 4;
    let cut = after("\n\n").find(outside_code).filter(far_enough);
    cut.or_else(|| after("\n").find(outside_code))
        .or_else(|| after("\n").next())
        .or_else(|| after(" ").next())
        .unwrap_or(limit)
}

/// The same for items that each end in `separator`: only one that is too long alone is divided.
pub fn items_end(items: &str, separator: char, start: usize, size: Size) -> usize {
    match size.window(&items[start..]).rfind(separator) {
        Some(at) => start + at + separator.len_utf8(),
        None => text_end(items, &[], start, size),
    }
}

/// How many of `links` fit, counted as JSON. One always does.
pub fn link_count(links: &[Link], size: Size) -> usize {
    let (Size::Chars(most) | Size::Bytes(most)) = size;
    let mut used = 1;
    let fitting = links.iter().take_while(|link| {
        used += size.measure(&link.text) + size.measure(&link.href) + LINK_SYNTAX;
        used <= most
    });
    fitting.count().max(1).min(links.len())
}

/// The fenced code blocks of Markdown, in order.
pub fn fences(text: &str) -> Vec<Range<usize>> {
    let (mut found, mut open, mut at) = (Vec::new(), None, 0);
    for line in text.split_inclusive('\n') {
        let ticks = line.trim_start().bytes().take_while(|&byte| byte == b'`').count();
        match open {
            None if ticks >= 3 => open = Some((at, ticks)),
            Some((start, needed)) if ticks >= needed => {
                found.push(start..at + line.len());
                open = None;
            }
            None | Some(_) => {}
        }
        at += line.len();
    }
    found
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn parts(text: &str, size: Size) -> Vec<&str> {
        let (fences, mut start, mut parts) = (fences(text), 0, Vec::new());
        while start < text.len() {
            let end = text_end(text, &fences, start, size);
            parts.push(&text[start..end]);
            start = end;
        }
        parts
    }

    #[test]
    fn the_cut_falls_on_the_strongest_boundary_that_fits() {
        let cut = |text, most| parts(text, Size::Chars(most));
        assert_eq!(cut("one two\n\n- a\n- b\n- c", 17), ["one two\n\n", "- a\n- b\n- c"]);
        assert_eq!(cut("h\n\n|a|\n|b|\n|c|\n|d|", 16), ["h\n\n|a|\n|b|\n|c|\n", "|d|"]);
        assert_eq!(cut("Run:\n```\na\n\nb\n```\n", 14), ["Run:\n", "```\na\n\nb\n```\n"]);
        assert_eq!(cut("```\naaaa\nbbbb\n```", 10), ["```\naaaa\n", "bbbb\n```"]);
        assert_eq!(cut("one two three", 9), ["one two ", "three"]);
        assert_eq!(cut("日本語です", 3), ["日本語", "です"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn parts_fit_and_add_up_to_the_whole(text in "(```|[aé語 \n]){0,80}", most in 1..30usize) {
            let by_chars = parts(&text, Size::Chars(most));
            prop_assert!(by_chars.iter().all(|part| part.chars().count() <= most));
            prop_assert_eq!(&by_chars.concat(), &text);
            prop_assert_eq!(&parts(&text, Size::Bytes(most)).concat(), &text);
        }
    }
}
