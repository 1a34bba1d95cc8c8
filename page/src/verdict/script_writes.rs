//! Finds the elements that an inline script writes to while the page loads.
//!
//! This is a scan of tokens, not an interpreter. It follows a lookup through one variable, and
//! skips the handlers of user events and the functions that nothing in the script calls.

use std::collections::HashMap;

/// Assigning to one of these replaces an element's content.
const WRITE_PROPERTIES: &[&str] = &["innerHTML", "outerHTML", "textContent", "innerText"];
/// Calling one of these with an argument adds content, in the DOM or in jQuery.
const WRITE_METHODS: &[&str] = &[
    "append",
    "appendChild",
    "prepend",
    "insertAdjacentHTML",
    "insertAdjacentText",
    "insertAdjacentElement",
    "insertRow",
    "replaceChildren",
    "replaceWith",
    "html",
    "text",
    "load",
    "write",
    "writeln",
];
const USER_EVENTS: &[&str] = &[
    "click",
    "submit",
    "change",
    "input",
    "keyup",
    "keydown",
    "keypress",
    "mouseover",
    "mouseenter",
    "focus",
    "blur",
    "copy",
    "resize",
];
/// A script that creates one of these embeds a third party's resource, and adds no text itself.
const EMBED_TAGS: &[&str] = &["script", "scr", "iframe", "link", "style", "img", "ins"];
/// A larger script is a bundle, whose variable names are reused too often to follow.
const MAX_SCRIPT_BYTES: usize = 512 * 1024;

/// What a script writes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WriteTarget<'a> {
    Id(&'a str),
    Class(&'a str),
    Tag(&'a str),
    /// The position of the script itself, through `document.write`.
    ScriptPosition,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Token<'a> {
    Name(&'a str),
    Literal(&'a str),
    Symbol(u8),
}

use Token::{Literal, Name, Symbol};

/// Returns the targets of the writes in `source` that need no user action.
pub fn find_write_targets(source: &str) -> Vec<WriteTarget<'_>> {
    if source.len() > MAX_SCRIPT_BYTES {
        return Vec::new();
    }
    let tokens = tokenize(source);
    let mut name_counts: HashMap<&str, usize> = HashMap::new();
    let mut variables = HashMap::new();
    let mut targets = Vec::new();
    // The bracket depth, and the depth at which the enclosing handler or unused function began.
    let (mut depth, mut deferred_depth) = (0_usize, None);
    let mut has_embed = false;
    for index in 0..tokens.len() {
        let (before, rest) = tokens.split_at(index);
        match rest {
            [Symbol(b'(' | b'{'), ..] => depth += 1,
            [Symbol(b')' | b'}'), ..] => depth = depth.saturating_sub(1),
            _ => {}
        }
        if deferred_depth.is_some_and(|start| match rest {
            [Symbol(b'}' | b';'), ..] => depth <= start,
            _ => depth < start,
        }) {
            deferred_depth = None;
        }
        match rest {
            [Name("function"), Name(name), ..] if depth == 0 && deferred_depth.is_none() => {
                if name_counts.is_empty() {
                    name_counts = count_names(&tokens);
                }
                deferred_depth = (name_counts[name] == 1).then_some(depth);
            }
            [Name(variable), Symbol(b'='), value @ ..]
                if let Some(target) = parse_lookup(value) =>
            {
                variables.insert(*variable, target);
            }
            _ if starts_handler(before, rest) => _ = deferred_depth.get_or_insert(depth),
            [Symbol(b'.'), member @ ..] if deferred_depth.is_none() && is_write(member) => {
                targets.extend(resolve_receiver(before, &variables));
            }
            _ => has_embed |= creates_embed(rest),
        }
    }
    if has_embed {
        // Such a script may still fill an element of its own, but what it adds to the body is the embed.
        targets.retain(|target| matches!(target, WriteTarget::Id(_) | WriteTarget::Class(_)));
    }
    targets
}

fn count_names<'a>(tokens: &[Token<'a>]) -> HashMap<&'a str, usize> {
    let mut counts = HashMap::new();
    for token in tokens {
        if let Name(name) = token {
            *counts.entry(*name).or_default() += 1;
        }
    }
    counts
}

fn starts_handler(before: &[Token], rest: &[Token]) -> bool {
    match (before, rest) {
        ([.., Symbol(b'(')], [Literal(event), Symbol(b','), ..])
        | ([.., Symbol(b'.'), Name(event), Symbol(b'(')], [Name(_) | Symbol(b'('), ..]) => {
            USER_EVENTS.contains(event)
        }
        (_, [Name(property), Symbol(b'='), ..]) => {
            property.strip_prefix("on").is_some_and(|event| USER_EVENTS.contains(&event))
        }
        _ => false,
    }
}

fn creates_embed(tokens: &[Token]) -> bool {
    match tokens {
        [Name("createElement"), Symbol(b'('), Literal(tag), ..] => EMBED_TAGS.contains(tag),
        [Name("createElement"), Symbol(b'('), Name(_), ..] => true,
        [Literal(markup), ..] => (markup.trim_start().trim_prefix("%3C").trim_prefix('<'))
            .split(|character: char| !character.is_ascii_alphabetic())
            .next()
            .is_some_and(|tag| markup.contains(['<', '%']) && EMBED_TAGS.contains(&tag)),
        _ => false,
    }
}

/// Whether `member`, the tokens after a dot, writes content to its receiver.
fn is_write(member: &[Token]) -> bool {
    match member {
        [_, Symbol(b'='), Symbol(b'=') | Literal(""), ..] => false,
        [Name(name), Symbol(b'='), ..] | [Name(name), Symbol(b'+'), Symbol(b'='), ..] => {
            WRITE_PROPERTIES.contains(name)
        }
        [Name(name), Symbol(b'('), argument, ..] => {
            WRITE_METHODS.contains(name) && (*argument != Symbol(b')') || *name == "insertRow")
        }
        _ => false,
    }
}

/// Returns what the expression at the end of `tokens` refers to.
fn resolve_receiver<'a>(
    tokens: &[Token<'a>],
    variables: &HashMap<&str, WriteTarget<'a>>,
) -> Option<WriteTarget<'a>> {
    let tokens = tokens.strip_suffix(&[Symbol(b'?')]).unwrap_or(tokens);
    let tokens = tokens.strip_suffix(&[Symbol(b'['), Name("0"), Symbol(b']')]).unwrap_or(tokens);
    match tokens {
        [.., Name("document")] | [.., Name("currentScript"), Symbol(b'.'), Name(_)] => {
            Some(WriteTarget::ScriptPosition)
        }
        [.., Name("document"), Symbol(b'.'), Name("body")] => Some(WriteTarget::Tag("body")),
        [.., Name(_), Symbol(b'('), Literal(_), Symbol(b')')] => {
            parse_lookup(&tokens[tokens.len() - 4..])
        }
        [.., Symbol(b'.'), Name(_)] => None,
        // An element's id is also a global variable.
        [.., Name(name)] => Some(variables.get(name).copied().unwrap_or(WriteTarget::Id(name))),
        _ => None,
    }
}

/// Parses a call such as `document.querySelector("#list")` at the start of `tokens`.
fn parse_lookup<'a>(tokens: &[Token<'a>]) -> Option<WriteTarget<'a>> {
    let tokens = tokens.strip_prefix(&[Name("document"), Symbol(b'.')]).unwrap_or(tokens);
    let [Name(function), Symbol(b'('), Literal(argument), Symbol(b')'), ..] = tokens else {
        return None;
    };
    Some(match *function {
        "getElementsByClassName" => WriteTarget::Class(argument),
        "getElementsByTagName" => WriteTarget::Tag(argument),
        "querySelector" | "querySelectorAll" | "jQuery" | "select" => parse_selector(argument),
        "$" if argument.contains(['#', '.']) => parse_selector(argument),
        // A new element has no id, so this matches nothing. It shadows a global of the same name.
        "createElement" => WriteTarget::Id(""),
        _ => WriteTarget::Id(argument.trim_prefix('#')),
    })
}

/// Reduces a CSS selector to its last id, else its last class, else its last tag.
fn parse_selector(selector: &str) -> WriteTarget<'_> {
    let get_name_after = |marker: char| {
        let (_, rest) = selector.rsplit_once(marker)?;
        rest.split([' ', '>', '.', ':', '[', ',']).next()
    };
    (get_name_after('#').map(WriteTarget::Id))
        .or_else(|| get_name_after('.').map(WriteTarget::Class))
        .unwrap_or_else(|| WriteTarget::Tag(selector.rsplit([' ', '>']).next().unwrap_or(selector)))
}

/// Splits JavaScript into tokens. A regular expression is read as symbols and names; a quote in
/// one starts a literal that ends with the line.
fn tokenize(source: &str) -> Vec<Token<'_>> {
    let bytes = source.as_bytes();
    let is_name_byte =
        |byte: u8| byte.is_ascii_alphanumeric() || b"_$".contains(&byte) || byte > 0x7f;
    let find_after = |start: usize, end: &str| {
        source[start..].find(end).map_or(source.len(), |offset| start + offset + end.len())
    };
    let (mut tokens, mut index) = (Vec::new(), 0);
    while let Some(&byte) = bytes.get(index) {
        let start = index;
        index += 1;
        match (byte, bytes.get(index)) {
            (b'/', Some(b'/')) => index = find_after(index, "\n"),
            (b'/', Some(b'*')) => index = find_after(index + 1, "*/"),
            (b'"' | b'\'' | b'`', _) => {
                while bytes
                    .get(index)
                    .is_some_and(|&next| next != byte && (next != b'\n' || byte == b'`'))
                {
                    index += if bytes[index] == b'\\' { 2 } else { 1 };
                }
                tokens.push(Literal(&source[start + 1..index.min(source.len())]));
                index += 1;
            }
            _ if is_name_byte(byte) => {
                index += bytes[index..].iter().take_while(|&&next| is_name_byte(next)).count();
                tokens.push(Name(&source[start..index]));
            }
            _ if byte.is_ascii_whitespace() => {}
            _ => tokens.push(Symbol(byte)),
        }
    }
    tokens
}
