//! Which blocks a page's known main text came from, and how well a choice of blocks matches it.

use std::collections::HashMap;

/// Lower-cased Unicode words, as the benchmark counts them.
pub fn words(text: &str) -> Vec<String> {
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
    words.filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

/// The F1 of two bags of words.
pub fn f1<'a>(truth: &[String], chosen: impl Iterator<Item = &'a String>) -> f32 {
    let mut unused: HashMap<&str, usize> = HashMap::new();
    for word in truth {
        *unused.entry(word).or_default() += 1;
    }
    let (mut shared, mut total) = (0, truth.len());
    for word in chosen {
        total += 1;
        if let Some(count @ 1..) = unused.get_mut(word.as_str()) {
            *count -= 1;
            shared += 1;
        }
    }
    2.0 * shared as f32 / total.max(1) as f32
}

/// For each block, the share of its words that are in the truth.
///
/// Long runs of words are matched first, and each word of the truth is used once, so a menu entry
/// gets no credit for repeating a heading.
pub fn align(truth: &[String], blocks: &[Vec<String>]) -> Vec<f32> {
    let page: Vec<String> = blocks.concat();
    let mut ranges = Vec::new();
    for block in blocks {
        let start = ranges.last().map_or(0, |range: &std::ops::Range<usize>| range.end);
        ranges.push(start..start + block.len());
    }
    let (mut used, mut matched) = (vec![false; truth.len()], vec![false; page.len()]);
    for length in [24, 10, 5, 4, 3, 2, 1] {
        let mut places: HashMap<&[String], Vec<usize>> = HashMap::new();
        for (at, run) in truth.windows(length).enumerate() {
            places.entry(run).or_default().push(at);
        }
        // A short run counts only as a whole block, and the nearer to matched text the sooner.
        let starts: Vec<usize> = if length >= 4 {
            (0..page.len().saturating_sub(length - 1)).collect()
        } else {
            let distance = |at: usize| {
                (0..200)
                    .find(|&d| matched[at.saturating_sub(d)] || matched.get(at + d) == Some(&true))
            };
            let whole = ranges.iter().filter(|range| range.len() == length);
            let mut near: Vec<_> =
                whole.filter_map(|r| Some((distance(r.start)?, r.start))).collect();
            near.sort_unstable();
            near.into_iter().map(|(_, start)| start).collect()
        };
        for start in starts {
            if matched[start..start + length].contains(&true) {
                continue;
            }
            let mut candidates = places.get(&page[start..start + length]).into_iter().flatten();
            let Some(&at) = candidates.find(|&&at| !used[at..at + length].contains(&true)) else {
                continue;
            };
            for (here, there) in (start..page.len()).zip(at..truth.len()) {
                if matched[here] || used[there] || page[here] != truth[there] {
                    break;
                }
                (matched[here], used[there]) = (true, true);
            }
        }
    }
    let share = |range: std::ops::Range<usize>| {
        matched[range.clone()].iter().filter(|&&hit| hit).count() as f32 / range.len().max(1) as f32
    };
    ranges.into_iter().map(share).collect()
}
