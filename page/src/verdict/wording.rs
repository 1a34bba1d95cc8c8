//! What a line of text says. Lines come folded to lower case.

use super::phrases::{CHECKED, CHECKING, LOADING, NEEDS_SCRIPTS, PATIENCE, TOPICAL, VERIFYING};
use crate::tree::contains_any;

/// A notice is a short line, and comes to the point near its start.
const MAX_NOTICE_BYTES: usize = 300;
const MAX_LEAD_IN_BYTES: usize = 48;
const MAX_WAITING_WORDS: usize = 6;

/// "We are checking your browser", but not "Checking your spelling" or an article's quotation.
pub fn announces_check(line: &str) -> bool {
    let mut words = line.split(|c: char| !c.is_alphabetic());
    line.len() <= MAX_NOTICE_BYTES
        && !words.any(|word| TOPICAL.contains(&word))
        && (after_own(line, CHECKING).is_some()
            || after_own(line, VERIFYING).is_some_and(|rest| contains_any(rest, CHECKED)))
}

/// What follows one of the phrases, where the line says it in whole words and in its own voice.
fn after_own<'a>(line: &'a str, phrases: &[&str]) -> Option<&'a str> {
    phrases.iter().find_map(|phrase| {
        let (before, after) = line.split_once(phrase)?;
        let own = before.len() <= MAX_LEAD_IN_BYTES
            && !before.contains(['"', '“', '‘', '«', '„'])
            && !before.ends_with(|c: char| c == '\'' || c.is_ascii_alphabetic())
            && !after.starts_with(|c: char| c.is_ascii_alphabetic());
        own.then_some(after)
    })
}

/// The phrase that a headline consists of, apart from the site's name and punctuation.
pub fn is_just(headline: &str, phrases: &[&'static str]) -> Option<&'static str> {
    let mut parts = headline.split(['|', '-', '–', '—', '·', ':', ',']);
    parts.find_map(|part| {
        let part = part.trim_matches(|c: char| !c.is_alphanumeric());
        phrases.iter().copied().find(|phrase| *phrase == part)
    })
}

/// "Loading…" or "Please wait", but not "Loading docks for sale".
pub fn is_waiting(line: &str) -> bool {
    let line = line.trim_start_matches(|c: char| !c.is_alphanumeric());
    let words = line.split_whitespace().count();
    let Some(rest) = LOADING.iter().chain(PATIENCE).find_map(|phrase| line.strip_prefix(phrase))
    else {
        // One word that trails off is "Loading…" in some other language.
        let is_word =
            !line.trim_end_matches(['.', '…']).contains(|c: char| c.is_ascii_punctuation());
        return words == 1 && trails_off(line) && is_word;
    };
    let rest = rest.trim_start_matches(", please");
    !rest.contains(char::is_alphabetic)
        || words <= MAX_WAITING_WORDS && (trails_off(rest) || contains_any(rest, PATIENCE))
}

pub fn trails_off(line: &str) -> bool {
    line.ends_with("..") || line.ends_with('…')
}

pub fn is_script_notice(line: &str) -> bool {
    line.len() < MAX_NOTICE_BYTES
        && line.match_indices("javascript").any(|(index, word)| {
            let start = line.floor_char_boundary(index.saturating_sub(MAX_LEAD_IN_BYTES));
            let end = line.ceil_char_boundary(index + word.len() + MAX_LEAD_IN_BYTES);
            contains_any(&line[start..end], NEEDS_SCRIPTS)
        })
}

/// Whether `character` belongs to a script that puts no spaces around words or particles.
pub fn is_unspaced(character: char) -> bool {
    matches!(character, '\u{e00}'..='\u{e7f}' | '\u{3040}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}')
}

/// For each of `phrases` that starts at a word boundary in `text`, the text before and after it.
/// A phrase may end inside a word, so that a stem matches its inflections.
pub fn split_at_phrase<'a>(
    text: &'a str,
    phrases: &[&str],
) -> impl Iterator<Item = (&'a str, &'a str)> {
    // `contains` is much cheaper than setting up a search for positions.
    phrases.iter().filter(|phrase| text.contains(**phrase)).filter_map(|phrase| {
        let mut matches = text.match_indices(*phrase).map(|(index, _)| text.split_at(index));
        let (before, rest) = matches.find(|(before, rest)| {
            !before.ends_with(char::is_alphanumeric)
                || before.ends_with(is_unspaced)
                || rest.starts_with(is_unspaced)
        })?;
        Some((before, &rest[phrase.len()..]))
    })
}

/// Whether one of `phrases` starts at a word boundary in `text`.
pub fn contains_phrase(text: &str, phrases: &[&str]) -> bool {
    split_at_phrase(text, phrases).next().is_some()
}
