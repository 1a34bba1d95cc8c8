//! html5ever, held to linear time and memory.
//!
//! The HTML parsing algorithm is quadratic in the depth of nesting, in the number of unclosed
//! formatting elements and in the attributes of one tag. A guard between the tokenizer and the
//! tree builder bounds all three.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use dom_query::{Document, NodeId};
use encoding_rs::{Encoding, UTF_8};
use html5ever::tendril::StrTendril;
use html5ever::tokenizer::{
    BufferQueue, Tag, TagKind, Token, TokenSink, TokenSinkResult, Tokenizer, TokenizerOpts,
};
use html5ever::tree_builder::{Tracer, TreeBuilder, TreeBuilderOpts};
use html5ever::{LocalName, TokenizerResult, local_name};

use super::verbatim;

/// Deeper tags are dropped and their text is kept. Real pages stay under 100.
const MAX_OPEN_ELEMENTS: usize = 256;
/// Each new paragraph copies every unclosed `<b>`, `<font>` and the like. More are dropped.
const MAX_OPEN_FORMATTING: usize = 24;
/// Those copies include the attributes.
const MAX_FORMATTING_ATTRIBUTES: usize = 24;
/// A tag with more refuses the page. Real tags stay under 100.
const MAX_ATTRIBUTES: usize = 1000;
/// A larger tree refuses the page. The one-page HTML standard, 13 MB, has about a third of this.
const MAX_NODES: usize = 2_000_000;
/// The tokenizer gets at most this much at a time, so that a huge tag is noticed early.
const PIECE_BYTES: usize = 2048;

/// Why a parse ended early.
pub enum Stop {
    /// A `<meta>` names another encoding than the tentative UTF-8.
    Encoding(&'static Encoding),
    Limit(String),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// Decoded as UTF-8 because nothing outside the document named an encoding.
    Tentative,
    Decoded,
    /// Scripts have run, so `<noscript>` holds no markup.
    Rendered,
    /// That, and each element stays where its tags put it.
    Verbatim,
}

impl Origin {
    pub fn is_rendered(self) -> bool {
        matches!(self, Self::Rendered | Self::Verbatim)
    }
}

pub fn parse(html: &str, origin: Origin) -> Result<Document, Stop> {
    let options = TreeBuilderOpts { scripting_enabled: origin.is_rendered(), ..Default::default() };
    let guard = Guard::new(TreeBuilder::new(Document::default(), options), origin);
    let tokenizer =
        Tokenizer::new(guard, TokenizerOpts { discard_bom: false, ..Default::default() });
    let (source, queue) = (StrTendril::from(html), BufferQueue::default());
    let mut tentative = origin == Origin::Tentative;
    // Pieces end just after a `<`, so a tag that is still unfinished starts at `token_start`.
    let (mut fed, mut token_start, mut counted) = (0, 0, false);
    while fed < html.len() {
        let end = fed + piece(&html[fed..]);
        queue.push_back(source.subtendril(fed as u32, (end - fed) as u32));
        fed = end;
        loop {
            match tokenizer.feed(&queue) {
                TokenizerResult::Done => break,
                TokenizerResult::EncodingIndicator(label) if tentative => {
                    let named = Encoding::for_label_no_replacement(label.as_bytes());
                    match named.map(Encoding::output_encoding) {
                        Some(encoding) if encoding != UTF_8 => {
                            return Err(Stop::Encoding(encoding));
                        }
                        Some(_) => tentative = false,
                        None => {}
                    }
                }
                TokenizerResult::EncodingIndicator(_) | TokenizerResult::Script(_) => {}
            }
        }
        if tokenizer.sink.in_code.take() && html[..fed].ends_with('>') {
            // Half of a typical page is script and style, which the tokenizer would read bytewise.
            let length = plain_code(&html[fed..]);
            let code = Token::CharacterTokens(source.subtendril(fed as u32, length as u32));
            _ = tokenizer.sink.builder.process_token(code, 0);
            fed += length;
        }
        if tokenizer.sink.emitted.take() {
            (token_start, counted) = (fed, false);
        } else if !counted && fed - token_start >= PIECE_BYTES {
            counted = true;
            if count_attributes(&html[token_start..]) > MAX_ATTRIBUTES {
                return Err(Stop::Limit(format!("a tag with over {MAX_ATTRIBUTES} attributes")));
            }
        }
        if tokenizer.sink.builder.sink.tree.len() > MAX_NODES {
            return Err(Stop::Limit(format!("over {MAX_NODES} elements and texts")));
        }
    }
    tokenizer.end();
    let document = tokenizer.sink.builder.sink;
    if origin == Origin::Verbatim {
        verbatim::unmask(&document);
    }
    Ok(document)
}

/// The length of the next piece: through the next `<`, or to the end of a script's start tag.
fn piece(html: &str) -> usize {
    let window = &html.as_bytes()[..html.ceil_char_boundary(PIECE_BYTES)];
    let opens_code = html.starts_with("script") || html.starts_with("style");
    let stop = memchr::memchr2(b'<', if opens_code { b'>' } else { b'<' }, window);
    stop.map_or(window.len(), |at| at + 1)
}

/// The length of the start of a script or style sheet that can neither end it nor escape its end.
fn plain_code(code: &str) -> usize {
    let code = code.as_bytes();
    let special = |&at: &usize| matches!(code[at + 1..], [b'!', ..] | [b'/', b's' | b'S', ..]);
    memchr::memchr_iter(b'<', code).find(special).unwrap_or(code.len())
}

/// The attributes of the tag that `html` starts with. Its `<` may have been cut off.
fn count_attributes(html: &str) -> usize {
    let mut rest = html.trim_start_matches("/>").trim_start_matches('<').as_bytes();
    if matches!(rest.first(), Some(b'!' | b'?')) {
        return 0;
    }
    let skip = |bytes: &mut &[u8], stop: &dyn Fn(u8) -> bool| {
        *bytes = &bytes[bytes.iter().position(|&b| stop(b)).unwrap_or(bytes.len())..];
    };
    let mut count = 0;
    loop {
        skip(&mut rest, &|b| !b.is_ascii_whitespace() && b != b'/');
        let [first, tail @ ..] = rest else { return count };
        if *first == b'>' {
            return count;
        }
        rest = tail;
        // `=` is an ordinary character in the tag's own name.
        skip(&mut rest, &|b| {
            b.is_ascii_whitespace() || b"/>".contains(&b) || b == b'=' && count > 0
        });
        count += 1;
        if let Some(value) = rest.trim_ascii_start().strip_prefix(b"=").filter(|_| count > 1) {
            rest = value.trim_ascii_start();
            if let [quote @ (b'"' | b'\''), tail @ ..] = rest {
                rest = memchr::memchr(*quote, tail).map_or(&[], |i| &tail[i + 1..]);
            } else {
                skip(&mut rest, &|b| b.is_ascii_whitespace() || b == b'>');
            }
        }
    }
}

struct Guard {
    builder: TreeBuilder<NodeId, Document>,
    origin: Origin,
    /// A token came since this was last cleared.
    emitted: Cell<bool>,
    /// The last token began a script or a style sheet.
    in_code: Cell<bool>,
    /// Upper bounds, which are counted anew only when they reach their limit.
    open: Cell<usize>,
    formatting: Cell<usize>,
    /// The bounds are exact: the builder has seen no tag since they were counted.
    exact: Cell<bool>,
    /// Start tags that were dropped for their depth, whose end tags must go too.
    dropped: RefCell<HashMap<LocalName, usize>>,
    root_tags: Cell<usize>,
    in_noscript: Cell<bool>,
}

impl Guard {
    fn new(builder: TreeBuilder<NodeId, Document>, origin: Origin) -> Self {
        Self {
            builder,
            origin,
            emitted: Cell::default(),
            in_code: Cell::default(),
            open: Cell::default(),
            formatting: Cell::default(),
            exact: Cell::default(),
            dropped: RefCell::default(),
            root_tags: Cell::default(),
            in_noscript: Cell::default(),
        }
    }

    /// What the tree builder gets in place of this tag.
    fn admit(&self, mut tag: Tag) -> Option<Token> {
        if tag.name == local_name!("noscript") {
            self.in_noscript.set(tag.kind == TagKind::StartTag);
        } else if tag.name == local_name!("iframe") && self.in_noscript.get() {
            // Trackers write `<iframe />` here. Browsers never parse it; it would swallow the page.
            return None;
        }
        if tag.kind == TagKind::EndTag {
            if let Some(count @ 1..) = self.dropped.borrow_mut().get_mut(&tag.name) {
                *count -= 1;
                return stand_in(&tag);
            }
        } else if is_formatting(&tag.name) || tag.name == local_name!("a") {
            if tag.attrs.len() > MAX_FORMATTING_ATTRIBUTES {
                tag.attrs.sort_by_key(|attribute| attribute.name.local.starts_with("data-"));
                tag.attrs.truncate(MAX_FORMATTING_ATTRIBUTES);
            }
            if is_formatting(&tag.name) && !self.reserve(&self.formatting, MAX_OPEN_FORMATTING) {
                return None;
            }
        } else if matches!(tag.name, local_name!("html") | local_name!("body")) {
            // Each repeat merges its attributes into the first, at the cost of both lists.
            self.root_tags.set(self.root_tags.get() + 1);
            if self.root_tags.get() > 4 {
                tag.attrs.clear();
            }
        }
        if tag.kind == TagKind::StartTag
            && !self.reserve(&self.open, MAX_OPEN_ELEMENTS)
            && !self.cannot_nest(&tag)
        {
            *self.dropped.borrow_mut().entry(tag.name.clone()).or_default() += 1;
            return stand_in(&tag);
        }
        self.exact.set(false);
        if self.origin == Origin::Verbatim {
            verbatim::mask(&mut tag);
        }
        Some(Token::TagToken(tag))
    }

    /// Counts one more against `bound`, if there is room.
    fn reserve(&self, bound: &Cell<usize>, limit: usize) -> bool {
        if bound.get() >= limit && !self.exact.replace(true) {
            self.open.set(0);
            self.formatting.set(0);
            self.builder.trace_handles(self);
            if self.open.get() < MAX_OPEN_ELEMENTS / 2 {
                self.dropped.borrow_mut().clear();
            }
        }
        let room = bound.get() < limit;
        bound.set(bound.get() + usize::from(room));
        room
    }

    /// These hold no elements, and without its tag a script's source would become text.
    fn cannot_nest(&self, tag: &Tag) -> bool {
        matches!(&*tag.name, "script" | "style" | "textarea" | "title" | "iframe" | "br" | "img")
            && !self.builder.adjusted_current_node_present_but_not_in_html_namespace()
    }
}

/// A dropped block still separates the words around it.
fn stand_in(tag: &Tag) -> Option<Token> {
    super::is_block(&tag.name).then(|| Token::CharacterTokens(" ".into()))
}

fn is_formatting(name: &LocalName) -> bool {
    is_tag!(
        *name,
        "b" | "big"
            | "code"
            | "em"
            | "font"
            | "i"
            | "nobr"
            | "s"
            | "small"
            | "strike"
            | "strong"
            | "tt"
            | "u"
    )
}

impl Tracer for Guard {
    type Handle = NodeId;

    fn trace_handle(&self, node: &NodeId) {
        self.open.set(self.open.get() + 1);
        if self.builder.sink.tree.get_name(node).is_some_and(|name| is_formatting(&name.local)) {
            self.formatting.set(self.formatting.get() + 1);
        }
    }
}

impl TokenSink for Guard {
    type Handle = NodeId;

    fn process_token(&self, token: Token, line: u64) -> TokenSinkResult<NodeId> {
        let opens_code =
            matches!(&token, Token::TagToken(tag) if is_tag!(tag.name, "script" | "style"));
        let token = match token {
            Token::ParseError(_) => return TokenSinkResult::Continue,
            Token::TagToken(tag) => self.admit(tag),
            other => Some(other),
        };
        self.emitted.set(true);
        token.map_or(TokenSinkResult::Continue, |token| {
            let result = self.builder.process_token(token, line);
            self.builder.sink.errors.borrow_mut().clear();
            self.in_code.set(opens_code && matches!(result, TokenSinkResult::RawData(_)));
            result
        })
    }

    fn end(&self) {
        self.builder.end();
    }

    fn adjusted_current_node_present_but_not_in_html_namespace(&self) -> bool {
        self.builder.adjusted_current_node_present_but_not_in_html_namespace()
    }
}
