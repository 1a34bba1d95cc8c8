//! One paragraph of Markdown: text with emphasis, code and links, escaped only where it must be.

use super::Place;
use crate::tree::{collapse_into, is_blank};

#[derive(Clone, PartialEq, Eq)]
pub enum Mark {
    /// `**`, `*` or `~~`.
    Emphasis(&'static str),
    /// `sub` or `sup`, for which Markdown has only HTML.
    Tag(&'static str),
    Link(String),
}

enum Piece {
    Text(String),
    Code(String),
    /// Finished Markdown.
    Raw(String),
    Open(Mark),
    Close(Mark),
    Break,
}

#[derive(Default)]
pub struct Inline {
    pieces: Vec<Piece>,
    /// The marks in force. They are written only once there is text for them to enclose.
    marks: Vec<Mark>,
    written: usize,
    space: bool,
    broken: bool,
}

impl Inline {
    /// Returns false, and must not be matched by `close`, if such a mark is in force already.
    pub fn open(&mut self, mark: Mark) -> bool {
        let fresh =
            !(self.marks.contains(&mark) || matches!(mark, Mark::Link(_)) && self.in_link());
        self.marks.extend(fresh.then_some(mark));
        fresh
    }

    pub fn in_link(&self) -> bool {
        self.marks.iter().any(|mark| matches!(mark, Mark::Link(_)))
    }

    pub fn close(&mut self) {
        if let Some(mark) = self.marks.pop()
            && self.written > self.marks.len()
        {
            self.written -= 1;
            self.pieces.push(Piece::Close(mark));
        }
    }

    pub fn space(&mut self) {
        self.space = true;
    }

    /// Returns true for a second break in a row, which is how some pages end a paragraph.
    pub fn line_break(&mut self) -> bool {
        std::mem::replace(&mut self.broken, true)
    }

    pub fn text(&mut self, text: &str) {
        self.spaced(text, |pieces, words| match pieces.last_mut() {
            Some(Piece::Text(last)) => *last += &words,
            _ => pieces.push(Piece::Text(words)),
        });
    }

    pub fn code(&mut self, text: &str) {
        self.spaced(text, |pieces, words| match pieces.last_mut() {
            Some(Piece::Code(last)) => *last += &words,
            _ => pieces.push(Piece::Code(words)),
        });
    }

    pub fn raw(&mut self, markdown: String) {
        self.begin();
        self.pieces.push(Piece::Raw(markdown));
    }

    /// A reader that knows no TeX must find no tag, code span or link in it.
    pub fn tex(&mut self, source: &str) {
        let source = source.replace('<', "\\lt ").replace('`', "\\grave{}").replace("](", "] (");
        self.raw(format!("${source}$"));
    }

    fn spaced(&mut self, text: &str, push: impl FnOnce(&mut Vec<Piece>, String)) {
        self.space |= text.starts_with(char::is_whitespace);
        if !text.chars().all(is_blank) {
            self.begin();
            let mut words = String::with_capacity(text.len());
            collapse_into(&mut words, text.trim_matches(is_blank));
            push(&mut self.pieces, words);
        }
        self.space |= text.ends_with(char::is_whitespace);
    }

    /// Writes the space and the marks that were waiting for something to stand before.
    fn begin(&mut self) {
        let (space, broken) = (std::mem::take(&mut self.space), std::mem::take(&mut self.broken));
        // `<b>a</b> <b>b</b>` is one run. Two links to one place are still two.
        while !broken
            && let Some(mark @ Mark::Emphasis(_)) = self.marks.get(self.written)
            && self
                .pieces
                .pop_if(|last| matches!(last, Piece::Close(closed) if closed == mark))
                .is_some()
        {
            self.written += 1;
        }
        match self.pieces.last_mut() {
            Some(_) if broken => self.pieces.push(Piece::Break),
            Some(Piece::Text(last)) if space => last.push(' '),
            Some(_) if space => self.pieces.push(Piece::Text(" ".into())),
            _ => {}
        }
        self.pieces.extend(self.marks[self.written..].iter().cloned().map(Piece::Open));
        self.written = self.marks.len();
    }

    /// The text so far, as it must be written in `place`. Marks in force carry over to the next.
    pub fn finish(&mut self, place: Place) -> String {
        let open = self.marks[..std::mem::take(&mut self.written)].iter().rev();
        self.pieces.extend(open.cloned().map(Piece::Close));
        (self.space, self.broken) = (false, false);
        let pieces = without_unreadable_emphasis(std::mem::take(&mut self.pieces));
        let escaper = Escaper::of(&pieces);
        let may_define = pieces.iter().any(|piece| {
            matches!(piece, Piece::Text(text) | Piece::Code(text) | Piece::Raw(text) if text.contains("]:"))
        });
        let (mut out, mut in_link) = (String::new(), false);
        for piece in &pieces {
            match piece {
                Piece::Text(text) => {
                    let starts_line =
                        place == Place::Page && (out.is_empty() || out.ends_with('\n'));
                    let opener = starts_line.then(|| block_opener(text, may_define)).flatten();
                    escaper.write(&mut out, text, opener, in_link);
                }
                Piece::Code(code) => out += &code_span(code),
                Piece::Raw(markdown) => out += markdown,
                Piece::Break => {
                    out += match place {
                        Place::Page => "  \n",
                        Place::Heading => " ",
                        Place::Cell => "<br>",
                    }
                }
                Piece::Open(Mark::Emphasis(sign)) | Piece::Close(Mark::Emphasis(sign)) => {
                    out += sign
                }
                Piece::Open(Mark::Tag(tag)) => out.extend(["<", tag, ">"]),
                Piece::Close(Mark::Tag(tag)) => out.extend(["</", tag, ">"]),
                Piece::Open(Mark::Link(_)) => {
                    if out.ends_with('!') {
                        out.insert(out.len() - 1, '\\');
                    }
                    out.push('[');
                    in_link = true;
                }
                Piece::Close(Mark::Link(url)) => {
                    out.extend(["](", &destination(url), ")"]);
                    in_link = false;
                }
            }
        }
        out
    }
}

/// Drops emphasis that CommonMark would print as asterisks, as in `**Note:**text`.
fn without_unreadable_emphasis(pieces: Vec<Piece>) -> Vec<Piece> {
    let is_emphasis = |piece: &Piece| {
        matches!(piece, Piece::Open(Mark::Emphasis(_)) | Piece::Close(Mark::Emphasis(_)))
    };
    // The character at one end of a piece; all markup counts as punctuation.
    let edge = |piece: Option<&Piece>, last: bool| match piece {
        Some(Piece::Text(text)) => {
            if last { text.chars().next_back() } else { text.chars().next() }.unwrap_or(' ')
        }
        Some(Piece::Break) | None => ' ',
        Some(_) => '.',
    };
    let before = |at: usize| edge(pieces[..at].iter().rfind(|piece| !is_emphasis(piece)), true);
    let after = |at: usize| edge(pieces[at..].iter().find(|piece| !is_emphasis(piece)), false);
    let (mut keep, mut open) = (vec![true; pieces.len()], Vec::new());
    for (at, piece) in pieces.iter().enumerate() {
        match piece {
            Piece::Open(Mark::Emphasis(_)) => open.push(at),
            Piece::Close(Mark::Emphasis(_)) => {
                let start = open.pop().unwrap_or(at);
                // Inside a word, or touching another run, the signs pair up in surprising ways.
                let touches =
                    start > 0 && matches!(pieces[start - 1], Piece::Close(Mark::Emphasis(_)));
                let flanks = |outer: char, inner: char| {
                    outer.is_whitespace()
                        || outer.is_ascii_punctuation()
                        || inner.is_alphanumeric() && !outer.is_ascii()
                };
                if touches || !flanks(before(start), after(start)) || !flanks(after(at), before(at))
                {
                    (keep[start], keep[at]) = (false, false);
                }
            }
            _ => {}
        }
    }
    let mut kept: Vec<Piece> = Vec::with_capacity(pieces.len());
    for (piece, _) in pieces.into_iter().zip(keep).filter(|(_, keep)| *keep) {
        match (kept.last_mut(), piece) {
            (Some(Piece::Text(last)), Piece::Text(more))
            | (Some(Piece::Code(last)), Piece::Code(more)) => *last += &more,
            (_, piece) => kept.push(piece),
        }
    }
    kept
}

/// Signs that mean something only in pairs need no escape where they stand alone.
struct Escaper {
    paired: Vec<char>,
}

impl Escaper {
    fn of(pieces: &[Piece]) -> Self {
        let count = |sign: char| -> usize {
            let in_piece = |piece: &Piece| match piece {
                Piece::Text(text) | Piece::Raw(text) => text.matches(sign).count(),
                Piece::Code(_) => usize::from(sign == '`'),
                Piece::Open(Mark::Emphasis(own)) => usize::from(own.starts_with(sign)),
                _ => 0,
            };
            pieces.iter().map(in_piece).sum()
        };
        Self { paired: ['*', '_', '`', '~'].into_iter().filter(|&sign| count(sign) > 1).collect() }
    }

    fn write(&self, out: &mut String, text: &str, opener: Option<usize>, in_link: bool) {
        let mut start = 0;
        for (at, sign) in text.char_indices().filter(|(_, c)| c.is_ascii_punctuation()) {
            let (before, rest) = (text[..at].chars().next_back(), &text[at + 1..]);
            let after = rest.chars().next();
            let between =
                |test: fn(char) -> bool| before.is_some_and(test) && after.is_some_and(test);
            let escape = match sign {
                _ if opener == Some(at) => true,
                '\\' => after.is_none_or(|c| c.is_ascii_punctuation()),
                '`' => self.paired.contains(&sign),
                '*' | '~' => self.paired.contains(&sign) && !between(char::is_whitespace),
                '_' => {
                    self.paired.contains(&sign)
                        && !between(char::is_alphanumeric)
                        && !between(char::is_whitespace)
                }
                '[' => in_link,
                ']' => in_link || after == Some('('),
                '<' => after.is_none_or(|c| c.is_ascii_alphabetic() || "/!?".contains(c)),
                '&' => {
                    let name =
                        rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '#');
                    name.len() < rest.len() && name.starts_with(';')
                }
                _ => false,
            };
            if escape {
                out.extend([&text[start..at], "\\"]);
                start = at;
            }
        }
        *out += &text[start..];
    }
}

/// The place of the sign that would make this line a heading, a list item, a quote or a rule.
/// `may_define` says that the paragraph has the `]:` of a link's definition.
fn block_opener(line: &str, may_define: bool) -> Option<usize> {
    let word = line.split(' ').next()?;
    let digits = word.len() - word.trim_start_matches(|c: char| c.is_ascii_digit()).len();
    if (1..10).contains(&digits) {
        return matches!(&word[digits..], "." | ")").then_some(digits);
    }
    let opens = matches!(word, "-" | "+" | "*")
        || word.starts_with('>')
        || word.starts_with('[') && may_define
        || !word.is_empty() && word.bytes().all(|b| b == b'#')
        || !word.is_empty() && line.bytes().all(|b| b"-=_*|: ".contains(&b));
    opens.then_some(0)
}

/// Text for the brackets of an image.
pub fn bracketed(text: &str) -> String {
    let mut out = "[".to_owned();
    Escaper { paired: vec!['*', '_', '`', '~'] }.write(&mut out, text, None, true);
    out + "]"
}

/// A URL as it can stand between round brackets.
pub fn destination(url: &str) -> String {
    let step = |depth: usize, c| match c {
        '(' => Some(depth + 1),
        ')' => depth.checked_sub(1),
        _ => Some(depth),
    };
    let encoded = [(' ', "%20"), ('\\', "%5C"), ('`', "%60"), ('<', "%3C")];
    let url = encoded.iter().fold(url.to_owned(), |url, (sign, code)| url.replace(*sign, code));
    if url.chars().try_fold(0, step) == Some(0) {
        url
    } else {
        url.replace('(', "%28").replace(')', "%29")
    }
}

/// More backticks than any run of them in `code`, and at least `least`.
pub fn fence(code: &str, least: usize) -> String {
    let longest = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

fn code_span(code: &str) -> String {
    let (fence, pad) = (fence(code, 1), if code.contains('`') { " " } else { "" });
    format!("{fence}{pad}{code}{pad}{fence}")
}
