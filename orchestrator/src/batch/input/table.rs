//! CSV and TSV: the cells of a row.
//!
//! CSV libraries let a stray quote swallow the rows after it without a word. Here it spoils only
//! its own row, which says so.

use std::io::{self, Read};

use super::lines::{Lines, MAX_ROW_BYTES};
use super::{UrlSyntax, row_of_typed, starts_as_url};
use crate::batch::row::Row;

const SEPARATORS: [char; 4] = [',', '\t', ';', '|'];
/// A quote that is still open after so many lines is a stray one.
const MAX_LINES_A_ROW: usize = 1000;

pub struct Table {
    /// `None` for a single column, whose URLs may then hold any of them.
    pub separator: Option<char>,
    pub width: usize,
    pub url: usize,
    pub id: Option<usize>,
}

#[derive(Debug, PartialEq)]
enum Malformed {
    OpenQuote,
    TextAfterQuote,
}

impl Table {
    /// The table whose first row is `line`, if exactly one of its cells is a URL.
    pub(super) fn without_header(line: &str, syntax: UrlSyntax) -> Option<Self> {
        let (separator, cells) = readings(line)
            .max_by_key(|(separator, cells)| (*separator == Some('\t'), cells.len()))?;
        // What follows a comma could be the next cell, or the rest of the URL.
        if syntax.matches(line) && separator.is_some_and(|separator| separator != '\t') {
            return None;
        }
        let mut urls = (0..cells.len()).filter(|&column| syntax.matches(&cells[column]));
        let url = urls.next().filter(|_| urls.next().is_none())?;
        Some(Self { separator, width: cells.len(), url, id: None })
    }

    /// The row that starts with `line`, or `None` if that is a comment or its cells are all empty.
    pub fn row(&self, line: String, lines: &mut Lines<impl Read>) -> io::Result<Option<Row>> {
        // A cell may begin with the sign too: `#N/A`, or `# 1` before a separator.
        if line.starts_with("# ") && !self.separator.is_some_and(|it| line.contains(it)) {
            return Ok(None);
        }
        let (mut record, mut further) = (line.clone(), Vec::new());
        let mut cells = split(&record, self.separator);
        while cells == Err(Malformed::OpenQuote)
            && further.len() < MAX_LINES_A_ROW
            && record.len() <= MAX_ROW_BYTES
            && let Some(next) = lines.next()?
        {
            record.extend(["\n", &next]);
            if next.contains('"') {
                cells = split(&record, self.separator);
            }
            further.push(next);
        }
        let swallows_rows =
            further.iter().any(|it| self.looks_whole(it)) && self.looks_whole(&line);
        let Some(cells) = cells.ok().filter(|_| !swallows_rows) else {
            lines.put_back(further);
            return Ok(Some(Row::invalid(
                &line,
                "a quote in the row is not closed where its cell ends",
            )));
        };
        let Some(last) = cells.iter().rposition(|cell| !cell.is_empty()) else { return Ok(None) };
        let row = if last < self.width {
            row_of_typed(cells.get(self.url).map_or_default(String::as_str))
        } else {
            Row::invalid(
                &line,
                "the row has more cells than the table; quote a cell that holds the separator",
            )
        };
        let id = self.id.and_then(|column| cells.get(column)).filter(|id| !id.is_empty());
        Ok(Some(Row { id: id.and_then(|id| serde_json::value::to_raw_value(id).ok()), ..row }))
    }

    /// Whether the line would be a row by itself, if quotes meant nothing.
    fn looks_whole(&self, line: &str) -> bool {
        let cells = split(&line.replace('"', ""), self.separator).unwrap_or_default();
        cells.len() == self.width && starts_as_url(&cells[self.url])
    }
}

/// The line's cells under each separator that it holds, or as one cell if it holds none.
pub fn readings(line: &str) -> impl Iterator<Item = (Option<char>, Vec<String>)> {
    let held = SEPARATORS.into_iter().rev().filter(|&separator| line.contains(separator));
    let separators = held.map(Some).chain((!line.contains(SEPARATORS)).then_some(None));
    separators.filter_map(|separator| Some((separator, split(line, separator).ok()?)))
}

/// The cells of RFC 4180, less the spaces around each.
fn split(record: &str, separator: Option<char>) -> Result<Vec<String>, Malformed> {
    let is_separator = |character: char| Some(character) == separator;
    let is_padding = |character: char| character.is_whitespace() && !is_separator(character);
    let (mut cells, mut rest) = (Vec::new(), record);
    loop {
        let mut cell = String::new();
        rest = rest.trim_start_matches(is_padding);
        let is_quoted = rest.starts_with('"');
        // A doubled quote closes one part of the cell and opens the next.
        while let Some(opened) = rest.strip_prefix('"') {
            let (part, after) = opened.split_once('"').ok_or(Malformed::OpenQuote)?;
            cell.extend([part, if after.starts_with('"') { "\"" } else { "" }]);
            rest = after;
        }
        let (bare, after) =
            rest.split_once(is_separator).map_or((rest, None), |(a, b)| (a, Some(b)));
        if is_quoted && !bare.trim().is_empty() {
            return Err(Malformed::TextAfterQuote);
        }
        cells.push(if is_quoted { &cell } else { bare }.trim().to_owned());
        match after {
            Some(after) => rest = after,
            None => return Ok(cells),
        }
    }
}
