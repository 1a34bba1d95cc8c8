//! One result as it was, and the parts that cursors name in it.

use std::ops::Range;

use abg_protocol::{Content, Link};
use serde_json::{Map, Value};

use super::cut::{self, Size};
use super::{Part, Portion};
use crate::random;

/// What a copy is taken to need besides its texts. It also bounds the number of copies.
const OVERHEAD_BYTES: usize = 16 << 10;
/// Ends each of a selector's matches. HTML parsers drop this character from text.
const MATCH_END: char = '\0';

/// Where a part begins: a byte of text or the number of a link, and a byte of the matches.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Position {
    content: usize,
    matches: usize,
}

pub struct Frozen {
    pub id: String,
    /// The arguments of the call that made it, as far as they shape the content.
    asked: Map<String, Value>,
    fields: Map<String, Value>,
    content: Content,
    fences: Vec<Range<usize>>,
    matches: Option<String>,
    pub size: Size,
}

/// The id of the copy and the position in it.
pub fn parse(cursor: &str) -> Option<(&str, Position)> {
    let (id, position) = cursor.split_once('-').filter(|(id, _)| id.len() == random::ID_LENGTH)?;
    let (content, matches) = position.split_once('-')?;
    Some((id, Position { content: content.parse().ok()?, matches: matches.parse().ok()? }))
}

impl Frozen {
    pub fn new(
        Portion { fields, content, matches }: Portion,
        size: Size,
        asked: Map<String, Value>,
    ) -> Self {
        let fences = if let Content::Text(text) = &content { cut::fences(text) } else { vec![] };
        let ended = |text: String| format!("{}{MATCH_END}", text.replace(MATCH_END, ""));
        let matches = matches.map(|matches| matches.into_iter().map(ended).collect());
        Self { id: random::id(), asked, fields, content, fences, matches, size }
    }

    pub fn part(&self, from: Position, size: Size) -> Part {
        let all_matches = self.matches.as_deref().unwrap_or_default();
        let share = if from.content < self.end().content { size.map(|all| all / 2) } else { size };
        let matches_end = cut::items_end(all_matches, MATCH_END, from.matches, share);
        let matches = &all_matches[from.matches..matches_end];
        let (start, size) = (from.content, size.less(matches));
        let (content, content_end) = match &self.content {
            Content::Text(text) => {
                let end = cut::text_end(text, &self.fences, start, size);
                (Content::Text(text[start..end].to_owned()), end)
            }
            Content::Links(links) => {
                let end = start + cut::link_count(&links[start..], size);
                (Content::Links(links[start..end].to_vec()), end)
            }
            Content::Meta(_) => (self.content.clone(), 0),
        };
        let (to, end) = (Position { content: content_end, matches: matches_end }, self.end());
        let matches = matches.split_terminator(MATCH_END).map(str::to_owned);
        Part {
            portion: Portion {
                fields: self.fields.clone(),
                content,
                matches: self.matches.is_some().then(|| matches.collect()),
            },
            next_cursor: (to != end).then(|| format!("{}-{}-{}", self.id, to.content, to.matches)),
            percent: 100 * (to.content + to.matches) / (end.content + end.matches).max(1),
        }
    }

    fn end(&self) -> Position {
        let content = match &self.content {
            Content::Text(text) => text.len(),
            Content::Links(links) => links.len(),
            Content::Meta(_) => 0,
        };
        Position { content, matches: self.matches.as_ref().map_or_default(String::len) }
    }

    pub fn has(&self, at: Position) -> bool {
        let in_content = match &self.content {
            Content::Text(text) => text.is_char_boundary(at.content),
            Content::Links(_) | Content::Meta(_) => at.content <= self.end().content,
        };
        in_content && self.matches.as_deref().unwrap_or_default().is_char_boundary(at.matches)
    }

    pub fn fits(&self, name: &str, argument: Option<&Value>) -> bool {
        let known = [self.asked.get(name), self.fields.get(name), self.fields.get("final_url")];
        argument.is_none_or(Value::is_null) || known.contains(&argument)
    }

    pub fn bytes(&self) -> usize {
        let of_link = |link: &Link| size_of::<Link>() + link.text.len() + link.href.len();
        let content = match &self.content {
            Content::Text(text) => text.len() + size_of_val(&self.fences[..]),
            Content::Links(links) => links.iter().map(of_link).sum(),
            Content::Meta(_) => 0,
        };
        let fields: usize = self
            .fields
            .values()
            .chain(self.asked.values())
            .filter_map(Value::as_str)
            .map(str::len)
            .sum();
        OVERHEAD_BYTES + content + fields + self.end().matches
    }
}
