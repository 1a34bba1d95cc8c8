//! Words in the class or id of an element that tell what a script will put there.

use crate::tree::{Id, Tree};

/// The element is for the data that the page exists to show.
#[rustfmt::skip]
const DATA_LABELS: &[&str] = &[
    "result", "results", "list", "listing", "listings", "items", "products", "orders", "posts",
    "articles", "entries", "records", "rows", "table", "product", "feed", "catalog", "catalogue",
    "data", "jobs", "events", "schedule", "report", "dashboard", "output", "outlet", "view",
];

/// The element is for an advertisement, a widget, a decoration, feedback on an action, or an index
/// of text that the page already has.
#[rustfmt::skip]
const WIDGET_LABELS: &[&str] = &[
    "teaser", "teasers",
    "ad", "ads", "adv", "advert", "advertisement", "adsense", "gpt", "dfp", "sponsor", "sponsors",
    "promo", "banner", "billboard", "leaderboard", "sky", "skyscraper", "rectangle", "placement",
    "taboola", "outbrain", "widget", "widgets", "sidebar", "secondary", "header", "footer", "nav",
    "navbar", "navigation", "subnav", "menu", "breadcrumb", "breadcrumbs", "toc", "footnotes",
    "pagination", "pager", "toolbar", "modal", "dialog", "popup", "overlay", "lightbox", "backdrop",
    "tooltip", "toast", "drawer", "dropdown", "autocomplete", "suggestions", "comment", "comments",
    "disqus", "respond", "share", "sharing", "social", "like", "likes", "follow", "fb", "facebook",
    "twitter", "instagram", "newsletter", "subscribe", "signup", "form", "related",
    "recommendations", "recommended", "reviews", "rating", "carousel", "slider", "gallery",
    "thumbs", "player", "video", "map", "chat", "cart", "error", "errors", "alert", "notification",
    "feedback", "response", "progress", "countdown", "clock", "year", "copyright", "spacer",
    "divider", "separator", "clear", "clearer", "clearfix", "anchor", "top", "bottom", "print",
    "icon", "logo", "button", "btn", "captcha", "recaptcha", "analytics", "tracking", "pixel",
    "script",
];

/// The first word of a class that sets a style or a layout, as in `border-top` or `has-sidebar`.
const UTILITY_PREFIXES: &[&str] =
    &["border", "margin", "padding", "align", "rounded", "has", "with"];

/// Whether any word of the element's id or classes names a widget.
pub fn has_widget_label(tree: &Tree, id: Id) -> bool {
    let is_utility_class = |label: &str| {
        split_words(label).next().is_some_and(|word| is_listed(word, UTILITY_PREFIXES))
    };
    let labels =
        tree.labels(id).filter(|label| !is_utility_class(label) && !is_discussion_label(label));
    labels.flat_map(split_words).any(|word| is_listed(word, WIDGET_LABELS))
}

/// Whether `label` names the list of a page's comments or reviews, and not a form or a counter for them.
fn is_discussion_label(label: &str) -> bool {
    let noun = label.trim_suffix("-list").trim_suffix("-container").trim_suffix("-section");
    ["comments", "reviews"].contains(&noun)
}

/// Whether the last noun of an id or a class names data, as in `search-results` or `orderListBox`.
pub fn is_data_label(label: &str) -> bool {
    let nouns = split_words(label)
        .filter(|word| !is_listed(word, &["container", "wrapper", "box", "grid"]));
    nouns.last().is_some_and(|word| is_listed(word, DATA_LABELS))
}

/// Splits `label` at punctuation, digits and capital letters.
fn split_words(label: &str) -> impl Iterator<Item = &[u8]> {
    let parts = label.as_bytes().chunk_by(|previous, next| {
        previous.is_ascii_alphabetic() && next.is_ascii_lowercase()
            || previous.is_ascii_uppercase() && next.is_ascii_uppercase()
    });
    parts.filter(|part| part[0].is_ascii_alphabetic())
}

fn is_listed(word: &[u8], list: &[&str]) -> bool {
    list.iter().any(|entry| entry.as_bytes().eq_ignore_ascii_case(word))
}
