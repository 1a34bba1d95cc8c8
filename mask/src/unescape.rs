//! One spelling for a text that URLs, HTML, JSON or Markdown may have escaped, even several times.
//!
//! It is for comparing only. Backslashes, whitespace, `+`, `|` (which separates table cells) and
//! zero-width characters are removed, and ASCII letters become lower case, as in a host or a media type.

use std::ops::Range;

/// HTML's names for ASCII punctuation; some template engines use them all.
#[rustfmt::skip]
const ENTITIES: &[(&str, u8)] = &[
    ("amp;", b'&'), ("lt;", b'<'), ("gt;", b'>'), ("quot;", b'"'), ("apos;", b'\''),
    ("nbsp;", b' '), ("excl;", b'!'), ("num;", b'#'), ("dollar;", b'$'), ("percnt;", b'%'),
    ("lpar;", b'('), ("rpar;", b')'), ("ast;", b'*'), ("plus;", b'+'), ("comma;", b','),
    ("period;", b'.'), ("sol;", b'/'), ("colon;", b':'), ("semi;", b';'), ("equals;", b'='),
    ("quest;", b'?'), ("commat;", b'@'), ("lbrack;", b'['), ("bsol;", b'\\'), ("rsqb;", b']'),
    ("lowbar;", b'_'), ("lbrace;", b'{'), ("vert;", b'|'), ("rcub;", b'}'),
];
/// `#x10FFFF;`
const MAX_REFERENCE_BYTES: usize = 9;

pub struct Unescaped<'a> {
    text: &'a str,
    /// Retain only ASCII letters and digits.
    is_alphanumeric: bool,
}

#[derive(Clone, Copy)]
enum Unit {
    Byte(u8),
    Wide(char),
}

impl<'a> Unescaped<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, is_alphanumeric: false }
    }

    pub fn new_alphanumeric(text: &'a str) -> Self {
        Self { text, is_alphanumeric: true }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(self.text.len());
        self.for_each_byte(|byte, _| bytes.push(byte));
        bytes
    }

    /// Maps sorted, disjoint `ranges` of [`Self::to_bytes`] to ranges of the original text.
    pub fn map_to_source(&self, ranges: &[Range<usize>]) -> Vec<Range<usize>> {
        let mut sources = Vec::with_capacity(ranges.len());
        let (mut index, mut start) = (0, 0);
        if !ranges.is_empty() {
            self.for_each_byte(|_, source| {
                let Some(range) = ranges.get(sources.len()) else { return };
                if index == range.start {
                    start = source.start;
                }
                index += 1;
                if index == range.end {
                    sources.push(start..source.end);
                }
            });
        }
        sources
    }

    /// Calls `emit` with each normalized byte and its range in the original text.
    fn for_each_byte(&self, mut emit: impl FnMut(u8, Range<usize>)) {
        let mut end = 0;
        while let Some(first) = self.text[end..].chars().next() {
            let start = end;
            let mut unit = Unit::from(first);
            end += first.len_utf8();
            while let Some((inner, length)) = escape(unit, &self.text.as_bytes()[end..]) {
                (unit, end) = (inner, end + length);
            }
            match unit {
                Unit::Byte(byte) if byte.is_ascii_alphanumeric() => {
                    emit(byte.to_ascii_lowercase(), start..end);
                }
                _ if self.is_alphanumeric => {}
                Unit::Byte(b'\\' | b'+' | b'|' | b' ' | b'\t'..=b'\r') => {}
                Unit::Byte(byte) => emit(byte, start..end),
                Unit::Wide(wide) if wide.is_whitespace() || is_zero_width(wide) => {}
                Unit::Wide(wide) => {
                    wide.encode_utf8(&mut [0; 4]).bytes().for_each(|byte| emit(byte, start..end));
                }
            }
        }
    }
}

impl From<char> for Unit {
    fn from(character: char) -> Self {
        if character.is_ascii() { Self::Byte(character as u8) } else { Self::Wide(character) }
    }
}

/// Pages insert these into long tokens to allow line breaks or to fix the text direction.
fn is_zero_width(character: char) -> bool {
    matches!(
        character,
        '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}'
    )
}

/// What `lead` and the start of `rest` stand for, and how much of `rest` that takes.
fn escape(lead: Unit, rest: &[u8]) -> Option<(Unit, usize)> {
    match (lead, rest) {
        (Unit::Byte(b'%'), _) => Some((Unit::Byte(number(rest.get(..2)?, 16)? as u8), 2)),
        (Unit::Byte(b'\\'), [b'u', digits @ ..]) => Some((unit(number(digits.get(..4)?, 16)?)?, 5)),
        (Unit::Byte(b'\\'), [b'x', digits @ ..]) => Some((unit(number(digits.get(..2)?, 16)?)?, 3)),
        (Unit::Byte(b'\\'), [b'n' | b'r' | b't', ..]) => Some((Unit::Byte(b' '), 1)),
        (Unit::Byte(b'&'), [b'#', ..]) => {
            let end = rest.iter().take(MAX_REFERENCE_BYTES).position(|&byte| byte == b';')?;
            let code = match &rest[1..end] {
                [b'x' | b'X', digits @ ..] => number(digits, 16),
                digits => number(digits, 10),
            };
            Some((unit(code?)?, end + 1))
        }
        (Unit::Byte(b'&'), _) => {
            let (name, byte) =
                ENTITIES.iter().find(|(name, _)| rest.starts_with(name.as_bytes()))?;
            Some((Unit::Byte(*byte), name.len()))
        }
        (Unit::Byte(_) | Unit::Wide(_), _) => None,
    }
}

fn number(digits: &[u8], radix: u32) -> Option<u32> {
    let add = |sum, &digit: &u8| Some(sum * radix + char::from(digit).to_digit(radix)?);
    digits.iter().try_fold(0, add)
}

fn unit(code: u32) -> Option<Unit> {
    char::from_u32(code).map(Unit::from)
}
