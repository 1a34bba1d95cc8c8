//! The caller's own conditions: `expected_text`, `wait_for` and `selector`.

use abg_protocol::{Failure, Format, Reading, Reason};
use dom_query::Matcher;

use crate::html::{Html, one_line};
use crate::tree::{Id, Tree, is_tag};

pub struct Met {
    pub selected: Vec<Id>,
    /// The caller said how to know the finished page, and it is there to see.
    pub settles_doubt: bool,
}

pub fn check_html(html: &Html, reading: &Reading) -> Result<Met, Failure> {
    let mut settles_doubt = false;
    if let Some(expected) = &reading.expected_text {
        settles_doubt = contains_words(&html.blocks.text, expected);
        if !settles_doubt && !html.source.contains(expected.as_str()) {
            return Err(text_missing());
        }
    }
    if let Some(css) = &reading.wait_for {
        select(&html.tree, css, Reason::WaitForUnmatched)?;
        settles_doubt = true;
    }
    let Some(css) = &reading.selector else {
        return Ok(Met { selected: Vec::new(), settles_doubt });
    };
    let selected = select(&html.tree, css, Reason::SelectorUnmatched)?;
    // An app's empty mount point matches long before it holds anything to read.
    let readable = |id: Id| {
        !html.tree[id].text.trim().is_empty()
            || reading.format == Format::Markdown && is_tag!(html.tree[id].name, "img")
    };
    if matches!(reading.format, Format::Text | Format::Markdown)
        && !selected.iter().any(|&id| html.tree.shown(id).any(readable))
    {
        let failure = Failure::new(Reason::SelectorUnmatched, "only empty elements match");
        return Err(failure.with_detail("What selector matches has no text; format html shows it."));
    }
    Ok(Met { selected, settles_doubt })
}

pub fn check_text(text: &str, reading: &Reading) -> Result<(), Failure> {
    if reading.expected_text.as_ref().is_some_and(|expected| !contains_words(text, expected)) {
        return Err(text_missing());
    }
    let reason = match (&reading.wait_for, &reading.selector) {
        (None, None) => return Ok(()),
        (Some(_), _) => Reason::WaitForUnmatched,
        (None, Some(_)) => Reason::SelectorUnmatched,
    };
    Err(Failure::new(reason, "the response is not HTML"))
}

fn text_missing() -> Failure {
    Failure::new(Reason::ExpectedTextMissing, "neither in the text nor in the source")
}

/// Where lines break is an accident of layout, so any white space matches any other.
fn contains_words(text: &str, expected: &str) -> bool {
    text.contains(expected)
        || one_line(text).zip(one_line(expected)).is_some_and(|(text, words)| text.contains(&words))
}

fn select(tree: &Tree, css: &str, unmatched: Reason) -> Result<Vec<Id>, Failure> {
    let matcher = Matcher::new(css).map_err(|_| Failure::new(unmatched, "the CSS is not valid"))?;
    let found = tree.select(&matcher);
    if found.is_empty() {
        return Err(Failure::new(unmatched, "no element matches"));
    }
    Ok(found)
}
