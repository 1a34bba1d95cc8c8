//! The rows of an input file. Its first lines tell a table from a list; each line of a list is a
//! URL or a JSON request.

mod header;
mod lines;
mod table;
mod workbook;

use std::io::{self, Read};

use abg_sitemap::{MAX_SITEMAP_BYTES, parse_sitemap};
use anyhow::{Context, anyhow, bail, ensure};
use encoding_rs::Encoding;

use self::lines::{Lines, MAX_ROW_BYTES};
use self::table::Table;
use super::row::Row;
use crate::request::InvalidRequest;
use crate::scheme::add_missing_scheme;

/// A table's header must come this early.
const MAX_PREAMBLE_LINES: usize = 50;
/// The format of a file is detected from this many bytes.
const SIGNATURE_BYTES: u64 = 256;
const XML_SIGNATURES: [&str; 6] =
    ["<?xml", "<urlset", "<sitemapindex", "<rss", "<feed", "<rdf:RDF"];

#[derive(Default)]
pub struct Hints<'a> {
    /// The file's name says that it is a table.
    pub is_table: bool,
    pub url_column: Option<&'a str>,
}

/// What counts as a URL when the layout of a file is detected.
#[derive(Clone, Copy, PartialEq)]
enum UrlSyntax {
    Absolute,
    OptionalScheme,
}

impl UrlSyntax {
    fn matches(self, text: &str) -> bool {
        starts_as_url(text) || self == Self::OptionalScheme && add_missing_scheme(text).is_some()
    }
}

/// Calls `add_row` with each row of `file`, and with the legacy encoding detected so far, if any.
pub fn read_rows(
    mut file: impl Read,
    hints: &Hints,
    mut add_row: impl FnMut(&Row, Option<&'static Encoding>) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let mut signature = Vec::new();
    file.by_ref().take(SIGNATURE_BYTES).read_to_end(&mut signature)?;
    let file = signature.chain(file);
    match signature[..] {
        [b'P', b'K', 3, 4, ..] => {
            let sheets = workbook::read_sheets(file)?;
            let has_table = sheets.iter().any(|sheet| sheet.open_rows(hints.url_column).is_ok());
            for sheet in &sheets {
                match sheet.open_rows(hints.url_column) {
                    // A single link outside a table, as on a cover sheet, is not a row.
                    Err(_) if sheet.url_count == 1 && has_table => {}
                    rows => rows
                        .with_context(|| format!("sheet {}", sheet.name))?
                        .drain(&mut add_row)?,
                }
            }
            Ok(())
        }
        [0xd0, 0xcf, 0x11, 0xe0, ..] => {
            bail!("the file is an .xls or encrypted spreadsheet; save it as .xlsx or CSV")
        }
        [0x1f, 0x8b, ..] => bail!("the file is a gzip archive; unpack it"),
        _ if is_xml(&signature) => {
            read_sitemap(file)?.iter().try_for_each(|url| add_row(&Row::of_url(url), None))
        }
        _ => Rows::new(file, hints)?.drain(add_row),
    }
}

fn is_xml(signature: &[u8]) -> bool {
    let text = signature.trim_prefix("\u{feff}".as_bytes()).trim_ascii_start();
    XML_SIGNATURES.iter().any(|prefix| text.starts_with(prefix.as_bytes()))
}

/// Returns the page URLs of a sitemap or a feed.
fn read_sitemap(file: impl Read) -> anyhow::Result<Vec<String>> {
    let mut xml = Vec::new();
    let byte_count = file.take(MAX_SITEMAP_BYTES + 1).read_to_end(&mut xml)? as u64;
    ensure!(byte_count <= MAX_SITEMAP_BYTES, "the XML is over {} MiB", MAX_SITEMAP_BYTES >> 20);
    let sitemap = parse_sitemap(&xml, None)
        .map_err(|cause| anyhow!("the file is not a sitemap or a feed: {cause}"))?;
    ensure!(sitemap.sitemaps.is_empty(), "the file is a sitemap index; give it by its URL");
    Ok(sitemap.pages)
}

pub(super) struct Rows<R> {
    lines: Lines<R>,
    table: Option<Table>,
}

impl<R: Read> Rows<R> {
    pub(super) fn new(file: R, hints: &Hints) -> anyhow::Result<Self> {
        let mut lines = Lines::new(file);
        let mut start = Vec::new();
        while start.len() < MAX_PREAMBLE_LINES
            && start.last().is_none_or(|last: &String| !is_request(last))
            && let Some(line) = lines.next()?
        {
            start.push(line);
        }
        let table = layout(&mut start, hints)?;
        lines.put_back(start);
        Ok(Self { lines, table })
    }

    fn drain(
        mut self,
        mut add_row: impl FnMut(&Row, Option<&'static Encoding>) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        while let Some(row) = self.next() {
            add_row(&row?, self.lines.legacy_encoding)?;
        }
        Ok(())
    }

    fn next_row(&mut self) -> io::Result<Option<Row>> {
        while let Some(line) = self.lines.next()? {
            let text = line.trim();
            let row = match &self.table {
                _ if line.len() > MAX_ROW_BYTES => Some(Row::invalid(
                    text,
                    format!("the row is longer than {MAX_ROW_BYTES} bytes"),
                )),
                Some(table) => table.row(line, &mut self.lines)?,
                None if is_comment(text) => None,
                None if text.starts_with(['{', '"']) => Some(Row::of_json(text)),
                None => Some(row_of_typed(without_note(text))),
            };
            if row.is_some() {
                return Ok(row);
            }
        }
        Ok(None)
    }
}

impl<R: Read> Iterator for Rows<R> {
    type Item = io::Result<Row>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_row().transpose()
    }
}

/// The table that the file is, if it is one. Its header and what is above that leave `start`.
fn layout(start: &mut Vec<String>, hints: &Hints) -> Result<Option<Table>, InvalidRequest> {
    let refuse = |problem: &str| Err(InvalidRequest(problem.to_owned()));
    let Some(first) = start.first().map(|line| line.trim()) else { return Ok(None) };
    if first.starts_with("h\0t\0") || first.starts_with("\0h\0t") {
        return refuse("the file is UTF-16 without a byte order mark; save it as UTF-8");
    }
    let opens_json = first == "{" || ["[{", "[\"", "[ "].iter().any(|it| first.starts_with(it));
    if first == "[" || opens_json && !start.iter().any(|line| is_request(line)) {
        return refuse(
            "the file is one JSON value, not one a line; `jq -c '.[]'` converts an array",
        );
    }
    if first.starts_with("<?xml") || first.starts_with("<urlset") {
        return refuse("the file is XML in UTF-16; save it as UTF-8");
    }
    // Text without a scheme is weak evidence, so it never turns a list of URLs into a table.
    let is_list = !hints.is_table && start.iter().any(|line| is_request(line));
    let syntax_count = if is_list { 1 } else { 2 };
    let may_lack_header = hints.is_table || without_note(first).contains('\t');
    for syntax in [UrlSyntax::Absolute, UrlSyntax::OptionalScheme].into_iter().take(syntax_count) {
        if let Some((header, table)) = header::find(start, hints, syntax)? {
            start.drain(..=header);
            return Ok(Some(table));
        }
        if may_lack_header
            && hints.url_column.is_none()
            && let Some(table) = Table::without_header(start[0].trim(), syntax)
        {
            return Ok(Some(table));
        }
    }
    match hints.url_column {
        Some(name) => refuse(&format!("--url-column: the file has no column called {name}")),
        None if hints.is_table => refuse(
            "no column is called url; add a header line, or name the column with --url-column",
        ),
        None => Ok(None),
    }
}

fn starts_as_url(text: &str) -> bool {
    let starts =
        |scheme: &str| text.get(..scheme.len()).is_some_and(|it| it.eq_ignore_ascii_case(scheme));
    starts("http://") || starts("https://")
}

/// A URL may hold spaces, so a second one would pass for the rest of its path.
fn row_of_typed(url: &str) -> Row {
    if starts_as_url(url) && url.split_whitespace().skip(1).any(starts_as_url) {
        return Row::invalid(url, "the row holds more than one URL; give each a line of its own");
    }
    Row::of_url(url)
}

/// Less a comment at its end.
fn without_note(line: &str) -> &str {
    let starts_note = |&at: &usize| line[..at].ends_with(char::is_whitespace);
    let note = line.match_indices("# ").map(|(at, _)| at).find(starts_note);
    note.map_or(line, |at| line[..at].trim_end())
}

fn is_request(line: &str) -> bool {
    starts_as_url(line.trim_start())
        || line.starts_with('{') && Row::of_json(line).problem.is_none()
}

fn is_comment(line: &str) -> bool {
    line.starts_with('#') || line.starts_with("// ")
}

#[cfg(test)]
mod fuzz;
#[cfg(test)]
mod tests;
