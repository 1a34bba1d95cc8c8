//! The source text of a code listing, out of what a syntax highlighter made of it.

use html5ever::local_name;

use super::{Id, Tree, is_block, is_preformatted, table};

const LANGUAGE_PREFIXES: &[&str] = &["language-", "lang-", "highlight-source-", "highlight-"];

/// Classes of an element that holds line numbers and nothing else.
const GUTTERS: &[&str] = &[
    "gutter",
    "lineno",
    "linenumber",
    "line-number",
    "line_number",
    "line-num",
    "line-no",
    "ln-numbers",
    "blob-num",
];

/// Whether the element's white space and line breaks are part of its text.
pub fn is_listing(tree: &Tree, id: Id) -> bool {
    let breaks_lines = |id: Id| is_break(tree, id) || is_tag!(tree[id].name, "div");
    match tree[id].name {
        local_name!("table") => table::is_numbered(tree, id),
        local_name!("code") => tree.shown(id).any(breaks_lines),
        // Editors paste code like this. `pre-wrap` is for prose.
        local_name!("div") => styled(tree, id, "white-space:pre"),
        ref name => is_preformatted(name),
    }
}

/// The language that the listing, its `<code>` or a wrapper names.
pub fn language(tree: &Tree, id: Id) -> Option<String> {
    let inner = tree.shown(id).filter(|&id| is_tag!(tree[id].name, "pre" | "code")).take(4);
    let name = inner.chain(tree.lineage(id).take(3)).find_map(|id| {
        let class = tree.attribute(id, "class").unwrap_or_default();
        let by_prefix = || {
            let mut classes = class.split_ascii_whitespace();
            classes.find_map(|class| LANGUAGE_PREFIXES.iter().find_map(|p| class.strip_prefix(p)))
        };
        let by_keyword = || {
            let (_, rest) =
                class.split_once("brush:").or_else(|| class.split_once("sourceCode "))?;
            rest.split([' ', ';']).find(|word| !word.is_empty())
        };
        let by_attribute =
            || tree.attribute(id, "data-language").or(tree.attribute(id, "data-lang"));
        by_prefix().or_else(by_keyword).or_else(by_attribute)
    })?;
    let plain = name.bytes().all(|b| b.is_ascii_alphanumeric() || b"+#-_.".contains(&b));
    (plain && !["none", "default", "auto", "plaintext"].contains(&name))
        .then(|| name.to_ascii_lowercase())
}

/// The listing under `id`, without line numbers, copy buttons or blank lines at either end.
pub fn source(tree: &Tree, id: Id) -> String {
    let mut text = String::new();
    let (mut line_ends, mut skip_to) = (Vec::new(), 0);
    // A line element ended. A line feed in the source right after it is the same break.
    let mut ended = false;
    for at in tree.shown(id).skip(1) {
        let node = &tree[at];
        while line_ends.pop_if(|end| *end <= at).is_some() {
            ended = true;
        }
        if at < skip_to {
            continue;
        }
        if is_copy_button(tree, at) || is_gutter(tree, at) {
            skip_to = node.end;
        } else if node.name == local_name!("br") {
            text.push('\n');
            ended = false;
        } else if node.is_text() {
            // White space between rows and cells only formats the HTML.
            if is_tag!(tree[node.parent].name, "table" | "tbody" | "tr") {
                continue;
            }
            if std::mem::take(&mut ended) && !node.text.starts_with('\n') {
                end_line(&mut text);
            }
            text.extend(node.text.chars().map(|c| if c == '\u{a0}' { ' ' } else { c }));
        } else if is_line(tree, at) {
            end_line(&mut text);
            ended = false;
            line_ends.push(node.end);
            let mut parts = tree
                .children(at)
                .filter(|&part| !is_gutter(tree, part))
                .flat_map(|part| tree.subtree(part));
            let empty = parts.all(|n| tree[n].text.is_empty() && !is_break(tree, n));
            let fed = node.end < tree[id].end && tree[node.end].text.starts_with('\n');
            if empty && !fed && !tree.children(at).any(|child| is_line(tree, child)) {
                text.push('\n');
            }
        }
    }
    let first_line = text.len() - text.trim_start().len();
    let start = text[..first_line].rfind('\n').map_or(0, |newline| newline + 1);
    text[start..].trim_end().to_owned()
}

fn is_copy_button(tree: &Tree, id: Id) -> bool {
    is_tag!(tree[id].name, "button")
        && tree.subtree(id).all(|n| {
            let text = tree[n].text.trim().to_lowercase();
            text.is_empty() || text.starts_with("cop")
        })
}

fn is_break(tree: &Tree, id: Id) -> bool {
    tree[id].name == local_name!("br")
}

fn styled(tree: &Tree, id: Id, declaration: &str) -> bool {
    let style = tree.attribute(id, "style").unwrap_or_default();
    style.split(';').any(|own| own.chars().filter(|c| *c != ' ').eq(declaration.chars()))
}

fn end_line(text: &mut String) {
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
}

fn is_line(tree: &Tree, id: Id) -> bool {
    is_block(&tree[id].name) && !is_tag!(tree[id].name, "td" | "th")
        || !is_tag!(tree[id].name, "code") && styled(tree, id, "display:block")
        || tree.labels(id).any(|label| ["line", "code-line", "token-line"].contains(&label))
}

/// Highlighters also put such classes on the listing itself, so the text must be numbers.
pub fn is_gutter(tree: &Tree, id: Id) -> bool {
    let named = tree.labelled(id, GUTTERS)
        || tree.labels(id).any(|label| ["ln", "lnt"].contains(&label))
        || styled(tree, id, "user-select:none")
        || tree.attribute_is(id, "aria-hidden", &["true"]);
    named
        && tree
            .subtree(id)
            .all(|n| tree[n].text.chars().all(|c| c.is_ascii_digit() || c.is_whitespace()))
}
