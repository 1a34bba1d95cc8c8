//! Recognizes a line of text that reports a missing page or a failure. Lines are in lower case.

use abg_protocol::Reason;

use super::error_phrases::{
    CLAUSE_SUFFIXES, ERROR_PREDICATES, ERROR_PREFIXES, ERROR_SUBJECTS, FUNCTION_WORDS,
    INTERJECTIONS, NOT_FOUND_PREDICATES, NOT_FOUND_SUBJECTS, NOT_FOUND_VERBS,
    RUNTIME_ERROR_PREFIXES, SECONDARY_RESOURCES,
};
use super::phrases::TOPICAL;
use super::wording::{contains_phrase, is_unspaced, split_at_phrase};

/// A longer clause is prose, whatever it contains.
const MAX_CLAUSE_CHARS: usize = 120;
/// A message is among the first clauses of its line.
const MAX_CLAUSES: usize = 6;
/// Scripts without spaces attach inflections and particles to a phrase.
const MAX_INFLECTION_CHARS: usize = 6;
/// The subject of a message has at most this many words: "the page that you are looking for".
const MAX_SUBJECT_WORDS: usize = 10;
const CLAUSE_SEPARATORS: &[char] = &[
    '|', '–', '—', '·', '•', '»', ':', ',', ';', '!', '(', ')', '\n', '。', '！', '，', '：', '、',
    '｜',
];

/// Returns `SoftNotFound` or `ErrorPage` if a clause of `line` is such a message.
pub fn classify_message(line: &str) -> Option<Reason> {
    if is_runtime_error(line) {
        return Some(Reason::ErrorPage);
    }
    // The default response of Express for an unknown route.
    if line.starts_with("cannot get /") {
        return Some(Reason::SoftNotFound);
    }
    // A clause that follows a question or a topic is quoted: "How to fix: page not found".
    let mut clauses = split_clauses(line).take_while(|clause| !is_topical(clause));
    clauses.find_map(|clause| {
        let clause = strip_interjections(clause);
        if clause.chars().nth(MAX_CLAUSE_CHARS).is_some() {
            None
        } else if states_not_found(clause) {
            Some(Reason::SoftNotFound)
        } else {
            states_error(clause).then_some(Reason::ErrorPage)
        }
    })
}

/// Returns the reason that `headline` suggests if it starts with only a status code or a word
/// such as "Error". Manuals have such headlines too, so this is weaker than a message.
pub fn classify_label(headline: &str) -> Option<Reason> {
    let clause = split_clauses(headline).next()?;
    let reason = if clause.contains("404") { Reason::SoftNotFound } else { Reason::ErrorPage };
    strip_interjections(clause).is_empty().then_some(reason)
}

/// Whether `line` starts as the output of a language runtime, a framework or a database does.
pub fn is_runtime_error(line: &str) -> bool {
    let line = line.trim_start_matches(|character: char| !character.is_alphanumeric());
    let (first_word, rest) = line.split_once(' ').unwrap_or_default();
    let is_exception_name =
        ["error", "exception"].iter().any(|suffix| first_word.trim_suffix(':').ends_with(suffix));
    RUNTIME_ERROR_PREFIXES.iter().any(|prefix| line.starts_with(prefix))
        || is_exception_name && (rest.starts_with("at /") || rest.contains("    at "))
}

fn split_clauses(line: &str) -> impl Iterator<Item = &str> {
    (line.split(CLAUSE_SEPARATORS))
        .flat_map(|part| part.split(" - "))
        .flat_map(|part| part.split(". "))
        .map(str::trim)
        .filter(|clause| clause.contains(char::is_alphanumeric))
        .take(MAX_CLAUSES)
}

fn is_topical(clause: &str) -> bool {
    clause.ends_with(['?', '？'])
        || clause.split(' ').next().is_some_and(|word| TOPICAL.contains(&word))
}

/// Removes punctuation, and leading words such as "oops", "error" and "404".
fn strip_interjections(clause: &str) -> &str {
    let is_punctuation = |character: char| !character.is_alphanumeric() && character != '#';
    let mut rest = clause.trim_matches(is_punctuation);
    // The limit keeps the time linear in a line that repeats one word.
    for _ in 0..MAX_SUBJECT_WORDS {
        let remainders = INTERJECTIONS.iter().filter_map(|word| rest.strip_prefix(word));
        let Some(remainder) = remainders
            .filter(|remainder| {
                !remainder.starts_with(|next: char| next.is_alphanumeric() && !is_unspaced(next))
            })
            .min_by_key(|remainder| remainder.len())
        else {
            break;
        };
        rest = remainder.trim_start_matches(is_punctuation);
    }
    rest
}

fn states_not_found(clause: &str) -> bool {
    let has_subject = |text: &str| contains_phrase(text, NOT_FOUND_SUBJECTS);
    has_predicate(clause, NOT_FOUND_PREDICATES, has_subject)
        || split_at_phrase(clause, NOT_FOUND_VERBS)
            .any(|(before, after)| before.split_whitespace().count() <= 2 && has_subject(after))
}

fn states_error(clause: &str) -> bool {
    // A first word that is unknown can be the site's name. "The bridge is down" has another subject.
    let is_site = |subject: &str| {
        contains_phrase(subject, ERROR_SUBJECTS)
            || subject.split_whitespace().skip(1).all(|word| FUNCTION_WORDS.contains(&word))
    };
    has_predicate(clause, ERROR_PREDICATES, is_site) && !is_secondary(clause)
        || split_at_phrase(clause, ERROR_PREFIXES).any(|(before, after)| {
            (before.is_empty() || before == "we ")
                && after.split_whitespace().count() <= MAX_SUBJECT_WORDS
                && !is_secondary(after)
        })
}

fn is_secondary(text: &str) -> bool {
    contains_phrase(text, SECONDARY_RESOURCES)
}

/// Whether `clause` ends with one of `predicates`, alone or after text that `is_subject` accepts.
fn has_predicate(clause: &str, predicates: &[&str], is_subject: impl Fn(&str) -> bool) -> bool {
    split_at_phrase(clause, predicates).any(|(before, after)| {
        let after = after.trim_start();
        // A number after `#` is that of an issue.
        let ends_clause = !after.contains(char::is_alphabetic) && !after.starts_with('#')
            || CLAUSE_SUFFIXES.iter().any(|suffix| after.starts_with(suffix))
            || after.starts_with(is_unspaced) && after.chars().nth(MAX_INFLECTION_CHARS).is_none();
        let has_subject =
            before.split_whitespace().count() <= MAX_SUBJECT_WORDS && is_subject(before);
        ends_clause && (before.is_empty() || has_subject)
    })
}
