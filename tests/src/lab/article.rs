//! `/article`: 100 KB of HTML, built like a magazine's page, with menus around the text.

use std::sync::LazyLock;

use axum::Router;
use axum::response::Html;
use axum::routing::get;

pub const TITLE: &str = "A year at the tide mill";
/// The last words of the main content.
pub const LAST_WORDS: &str = "The wheel will turn again on the next ebb.";
/// Words that stand in the footer alone.
pub const FOOTER: &str = "Published by the Estuary Review";

const SIZE: usize = 100_000;

const WHO: [&str; 7] = [
    "The miller",
    "An apprentice from the village",
    "The harbour surveyor",
    "A <em>visiting</em> millwright",
    "The night watch",
    "Our oldest volunteer",
    "The carpenter's crew",
];
const DID: [&str; 5] = ["measured", "repaired", "made a drawing of", "cleaned", "took apart"];
const WHAT: [&str; 9] = [
    "the sluice gate",
    "the oak shaft of the wheel",
    "the <a href=\"/glossary/runner-stone\">runner stone</a>",
    "the sea wall behind the pond",
    "the sack hoist",
    "the <strong>great spur wheel</strong>",
    "the grain hopper",
    "the <a href=\"../glossary/tail-race\">tail race</a>",
    "the governor and its belts",
];
const WHEN: [&str; 11] = [
    "before the spring tide filled the pond",
    "while the water stood too low to grind",
    "because salt had worked into every joint",
    "after a gale had thrown weed over the causeway",
    "and wrote the result in the day book",
    "although the light was already going",
    "so that the flour would come out evenly",
    "with tools that were older than the roof",
    "as the ebb began to pull at the paddles",
    "once the last cart had left the yard",
    "and found less wear than anyone had feared",
];

static HTML: LazyLock<String> = LazyLock::new(|| {
    let links = |kind: &str, count| -> String {
        let link = |n| format!("<li class=\"item\"><a href=\"/{kind}/{n}\">{kind} {n}</a></li>\n");
        (1..=count).map(link).collect()
    };
    let mut html = format!(
        "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\"><title>{TITLE}</title>\n\
         <meta name=\"description\" content=\"Notes from a working mill.\"></head>\n\
         <body><header class=\"masthead\"><nav><ul>{}</ul></nav></header>\n\
         <main><article><h1>{TITLE}</h1>\n",
        links("Section", 30)
    );
    let end = format!(
        "<p>{LAST_WORDS}</p></article></main>\n\
         <aside class=\"related\"><h2>More stories</h2><ul>{}</ul></aside>\n\
         <footer><ul>{}</ul><p>{FOOTER}</p></footer></body></html>\n",
        links("Story", 20),
        links("Archive", 30)
    );
    let mut week = 0;
    while html.len() + end.len() < SIZE {
        week += 1;
        html += &section(week);
    }
    html + &end
});

/// The lists' lengths have no common factor, so no sentence comes twice.
fn sentence(n: usize) -> String {
    format!("{} {} {} {}.", WHO[n % 7], DID[n % 5], WHAT[n % 9], WHEN[n % 11])
}

fn section(week: usize) -> String {
    let mut sentences = (week * 20..).map(sentence);
    let mut take = |count| sentences.by_ref().take(count).collect::<Vec<_>>().join(" ");
    let paragraphs: String = (0..4).map(|_| format!("<p>{}</p>\n", take(4))).collect();
    let extra = match week % 4 {
        0 => format!("<ul><li>{}</li><li>{}</li></ul>", take(1), take(1)),
        1 => format!("<blockquote><p>{}</p></blockquote>", take(2)),
        2 => format!(
            "<table><tr><th>Tide</th><th>Sacks</th></tr><tr><td>Morning</td><td>{week}</td></tr>\
             <tr><td>Evening</td><td>{}</td></tr></table>",
            week + 3
        ),
        _ => format!("<pre><code class=\"language-sh\">tides --week {week}</code></pre>"),
    };
    format!("<section id=\"week-{week}\"><h2>Week {week}</h2>\n{paragraphs}{extra}</section>\n")
}

pub(super) fn router() -> Router {
    Router::new().route("/article", get(async || Html(HTML.as_str())))
}
