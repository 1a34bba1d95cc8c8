//! Which line of a file is a table's header. The lines above it are no rows, so a wrong guess
//! would lose some: the less a name says, the more else must speak for it.

use std::cmp::Reverse;

use super::table::{Table, readings};
use super::{Hints, UrlSyntax, is_comment};
use crate::request::InvalidRequest;

/// What exports call the column, if no name has "url" in it.
const OTHER_NAMES: [&str; 8] =
    ["link", "links", "href", "uri", "loc", "address", "website", "page"];

/// What exports call a column of URLs without a scheme.
const HOST_NAMES: [&str; 5] = ["domain", "domains", "host", "hostname", "site"];

/// How surely a column's name means that it holds the URLs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Synonym,
    Suffix,
    Exact,
}

struct Candidate {
    index: usize,
    separator: Option<char>,
    cells: Vec<String>,
    fit: Fit,
    /// The columns that fit so well.
    columns: Vec<usize>,
    syntax: UrlSyntax,
}

/// The table whose header is among `lines`, with the header's index.
pub(super) fn find(
    lines: &[String],
    hints: &Hints,
    syntax: UrlSyntax,
) -> Result<Option<(usize, Table)>, InvalidRequest> {
    let candidates =
        lines.iter().enumerate().filter(|(_, line)| hints.is_table || !is_comment(line));
    let candidates = candidates.flat_map(|(index, line)| {
        readings(line)
            .filter_map(move |reading| Candidate::new(index, reading, hints.url_column, syntax))
    });
    // A title above the table may name URLs too, but it fills fewer cells.
    let best = candidates
        .filter(|it| it.is_likely(lines, hints))
        .max_by_key(|it| (it.filled() > 1, it.fit, it.filled(), Reverse(it.index), it.cells.len()));
    let Some(best) = best else { return Ok(None) };
    let rivals = best.rivals(lines);
    let Candidate { index, separator, cells, mut columns, .. } = best;
    columns.extend(rivals);
    let [url] = columns[..] else {
        let names: Vec<_> = columns.iter().map(|&column| cells[column].as_str()).collect();
        return Err(InvalidRequest(format!(
            "the URLs could be in any of the columns {}; choose one with --url-column",
            names.join(", ")
        )));
    };
    let id = cells.iter().position(|cell| cell.eq_ignore_ascii_case("id"));
    Ok(Some((index, Table { separator, width: cells.len(), url, id })))
}

impl Candidate {
    fn new(
        index: usize,
        (separator, cells): (Option<char>, Vec<String>),
        url_column: Option<&str>,
        syntax: UrlSyntax,
    ) -> Option<Self> {
        if cells.iter().any(|cell| syntax.matches(cell)) {
            return None;
        }
        let fits: Vec<_> = cells
            .iter()
            .map(|cell| rate_column_name(&cell.to_lowercase(), url_column, syntax))
            .collect();
        let fit = fits.iter().copied().max().flatten()?;
        let columns = (0..cells.len()).filter(|&column| fits[column] == Some(fit)).collect();
        Some(Self { index, separator, cells, fit, columns, syntax })
    }

    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    /// Whether one of the `rows` has a URL in `column`.
    fn heads_urls(&self, column: usize, rows: &[String]) -> bool {
        let rows = rows.iter().flat_map(|line| readings(line));
        rows.filter(|(separator, _)| *separator == self.separator)
            .any(|(_, cells)| cells.get(column).is_some_and(|cell| self.syntax.matches(cell)))
    }

    /// The columns that fit less well and are just as likely meant, as `link` beside `image_url`.
    fn rivals(&self, lines: &[String]) -> Vec<usize> {
        let is_rival = |&column: &usize| {
            self.fit == Fit::Suffix
                && rate_column_name(&self.cells[column].to_lowercase(), None, self.syntax)
                    == Some(Fit::Synonym)
                && self.heads_urls(column, &lines[self.index + 1..])
        };
        (0..self.cells.len()).filter(is_rival).collect()
    }

    fn is_likely(&self, lines: &[String], hints: &Hints) -> bool {
        let has_url = |line: &String| {
            readings(line).any(|(_, cells)| cells.iter().any(|it| self.syntax.matches(it)))
        };
        let above = &lines[..self.index];
        let is_first = above.iter().all(|line| is_comment(line) || line.starts_with("sep="));
        let next_line = lines.get(self.index + 1..self.index + 2).unwrap_or_default();
        let heads_urls = || self.columns.iter().any(|&column| self.heads_urls(column, next_line));
        match (self.fit, hints.is_table) {
            (Fit::Exact, true) => true,
            (Fit::Suffix | Fit::Synonym, true) => !above.iter().any(has_url),
            // It may as well be a list that begins with a bad row, such as "not a url".
            (Fit::Exact, false) => is_first || self.filled() > 1,
            (Fit::Suffix | Fit::Synonym, false) => is_first && self.filled() > 1 && heads_urls(),
        }
    }
}

fn rate_column_name(name: &str, url_column: Option<&str>, syntax: UrlSyntax) -> Option<Fit> {
    match url_column {
        Some(url_column) => (name == url_column.trim().to_lowercase()).then_some(Fit::Exact),
        None if matches!(name, "url" | "urls") => Some(Fit::Exact),
        None if name.ends_with("url") => Some(Fit::Suffix),
        None if syntax == UrlSyntax::OptionalScheme && HOST_NAMES.contains(&name) => {
            Some(Fit::Synonym)
        }
        None => OTHER_NAMES.contains(&name).then_some(Fit::Synonym),
    }
}
