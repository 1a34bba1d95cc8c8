//! Converts the sheets of an .xlsx workbook to TSV, which is then read like any other table.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Cursor, Read};

use anyhow::{Context, ensure};
use calamine::{Data, Reader, SheetType, SheetVisible, Xlsx};
use zip::ZipArchive;

use super::{Hints, Rows, UrlSyntax, starts_as_url};

/// Limits the file, its uncompressed parts and its cells' text. It fits a sheet of a million URLs.
const MAX_WORKBOOK_BYTES: u64 = 256 << 20;
/// Real workbooks expand about tenfold. Up to [`MIN_LIMIT_BYTES`], any ratio is accepted.
const MAX_EXPANSION_RATIO: u64 = 100;
const MIN_LIMIT_BYTES: u64 = 16 << 20;
/// The memory that a cell takes beside its text.
const CELL_OVERHEAD_BYTES: usize = 32;

/// The text of each cell that is not empty, by row and column.
type Cells = BTreeMap<(u32, u32), String>;

pub struct Sheet {
    pub name: String,
    pub url_count: usize,
    tsv: String,
    /// The header of the only column that has absolute URLs, if there is such a column.
    link_header: Option<String>,
}

impl Sheet {
    /// Hyperlinks are usually in a column that is named after their labels, such as `Title`, so
    /// that column is used if no name indicates URLs.
    pub fn open_rows(&self, url_column: Option<&str>) -> anyhow::Result<Rows<&[u8]>> {
        let open =
            |url_column| Rows::new(self.tsv.as_bytes(), &Hints { is_table: true, url_column });
        open(url_column).or_else(|error| match (url_column, &self.link_header) {
            (None, Some(header)) => open(Some(header.as_str())),
            _ => Err(error),
        })
    }
}

/// Counts bytes, so that a small file cannot expand without bound.
struct SizeLimit {
    max_bytes: u64,
    used_bytes: u64,
}

impl SizeLimit {
    fn add(&mut self, byte_count: usize) -> anyhow::Result<()> {
        self.used_bytes += byte_count as u64;
        ensure!(
            self.used_bytes <= self.max_bytes,
            "the spreadsheet expands to more than {} MiB; save it as CSV",
            self.max_bytes >> 20
        );
        Ok(())
    }
}

/// Returns the visible sheets that contain a URL.
pub fn read_sheets(file: impl Read) -> anyhow::Result<Vec<Sheet>> {
    const NOT_XLSX: &str = "the file is not an .xlsx spreadsheet; save it as CSV, or unpack it";
    let mut bytes = Vec::new();
    file.take(MAX_WORKBOOK_BYTES + 1).read_to_end(&mut bytes)?;
    let max_bytes =
        (bytes.len() as u64 * MAX_EXPANSION_RATIO).clamp(MIN_LIMIT_BYTES, MAX_WORKBOOK_BYTES);
    let create_limit = || SizeLimit { max_bytes, used_bytes: 0 };
    create_limit().add(bytes.len())?;
    check_expansion(ZipArchive::new(Cursor::new(&bytes[..])).context(NOT_XLSX)?, create_limit())?;

    let mut workbook = Xlsx::new(Cursor::new(&bytes[..])).context(NOT_XLSX)?;
    let (mut sheets, mut has_data_rows, mut limit) = (Vec::new(), false, create_limit());
    for calamine::Sheet { name, typ, visible } in workbook.sheets_metadata().to_vec() {
        if typ != SheetType::WorkSheet || visible != SheetVisible::Visible {
            continue;
        }
        let cells = read_cells(&mut workbook, &name, &mut limit)?;
        has_data_rows |=
            cells.keys().next().map(|it| it.0) != cells.keys().next_back().map(|it| it.0);
        let url_count = cells.values().filter(|it| UrlSyntax::OptionalScheme.matches(it)).count();
        if url_count > 0 {
            let (tsv, link_header) = (format_tsv(&cells, &mut limit)?, find_link_header(&cells));
            sheets.push(Sheet { name, url_count, tsv, link_header });
        }
    }
    ensure!(
        !sheets.is_empty() || !has_data_rows,
        "no visible sheet of the spreadsheet contains a URL"
    );
    Ok(sheets)
}

/// Decompresses every part, because the sizes that an archive declares may be false.
fn check_expansion(
    mut archive: ZipArchive<Cursor<&[u8]>>,
    mut limit: SizeLimit,
) -> anyhow::Result<()> {
    for index in 0..archive.len() {
        let mut part = archive.by_index(index)?.take(limit.max_bytes + 1);
        limit.add(io::copy(&mut part, &mut io::sink())? as usize)?;
    }
    Ok(())
}

/// Reads the cells of a sheet. A hyperlink's target replaces its label, unless the label is an
/// absolute URL, which stays after an edit while the target does not, or is in the `id` column.
fn read_cells(
    workbook: &mut Xlsx<Cursor<&[u8]>>,
    sheet_name: &str,
    limit: &mut SizeLimit,
) -> anyhow::Result<Cells> {
    let (mut cells, mut links) = (Cells::new(), Vec::new());
    let mut reader = workbook.worksheet_cells_reader(sheet_name)?;
    while let Some(cell) = reader.next_cell_with_formula()? {
        let text = Data::from(cell.value).to_string().trim().replace(['\r', '\n'], " ");
        let target = cell.formula.as_deref().and_then(parse_hyperlink_formula);
        if !text.is_empty() || target.is_some() {
            limit.add(text.len() + target.map_or_default(str::len) + CELL_OVERHEAD_BYTES)?;
            links.extend(target.map(|target| (cell.pos, cell.pos, target.to_owned())));
            cells.insert(cell.pos, text);
        }
    }
    drop(reader);
    for link in workbook.hyperlinks_by_sheet_name(sheet_name)? {
        let Some(mut target) = link.target else { continue };
        target.extend(link.location.iter().flat_map(|fragment| ["#", fragment]));
        limit.add(target.len())?;
        links.push((link.range.start, link.range.end, target));
    }

    let id_cell = cells.iter().find(|(_, text)| text.eq_ignore_ascii_case("id"));
    let id_column = id_cell.map(|(&(_, column), _)| column);
    for (start, end, target) in links.into_iter().filter(|(.., target)| starts_as_url(target)) {
        for (&(_, column), text) in cells.range_mut(start..=end.max(start)) {
            limit.add(target.len())?;
            let is_label = Some(column) != id_column && !starts_as_url(text);
            if is_label && (start.1..=end.1).contains(&column) {
                text.clone_from(&target);
            }
        }
    }
    Ok(cells)
}

/// Returns the target of `HYPERLINK("target", "label")`, if it is a literal.
fn parse_hyperlink_formula(formula: &str) -> Option<&str> {
    let (function, arguments) = formula.split_once('(')?;
    let (target, rest) = arguments.trim_start().strip_prefix('"')?.split_once('"')?;
    let is_literal = rest.trim_start().starts_with([',', ')']);
    (function.eq_ignore_ascii_case("hyperlink") && is_literal).then_some(target)
}

fn find_link_header(cells: &Cells) -> Option<String> {
    let mut links = cells.iter().filter(|(_, text)| starts_as_url(text)).map(|(&key, _)| key);
    let (first_row, column) = links.next()?;
    let header = cells.get(&(first_row.checked_sub(1)?, column))?;
    links.all(|(_, other)| other == column).then(|| header.clone())
}

/// Quotes every cell, and omits the rows and columns that are empty.
fn format_tsv(cells: &Cells, limit: &mut SizeLimit) -> anyhow::Result<String> {
    let (rows, columns): (BTreeSet<_>, BTreeSet<_>) = cells.keys().copied().unzip();
    limit.add(rows.len() * columns.len() * "\"\"\t".len())?;
    let format_row = |&row: &u32| {
        let texts = columns.iter().map(|&column| cells.get(&(row, column)).map_or("", |it| it));
        let quoted: Vec<_> = texts.map(|it| format!("\"{}\"", it.replace('"', "\"\""))).collect();
        quoted.join("\t") + "\n"
    };
    Ok(rows.iter().map(format_row).collect())
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use zip::ZipWriter;
    use zip::write::SimpleFileOptions;

    use crate::batch::input::{Hints, read_rows};

    const RELATIONSHIPS: &str =
        "http://schemas.openxmlformats.org/officeDocument/2006/relationships";

    fn format_relationships(entries: &[(&str, &str, &str)]) -> String {
        let format_entry = |(id, kind, target): &(&str, &str, &str)| {
            format!(r#"<Relationship Id="{id}" Type="{RELATIONSHIPS}/{kind}" Target="{target}"/>"#)
        };
        let entries: String = entries.iter().map(format_entry).collect();
        format!("<Relationships>{entries}</Relationships>")
    }

    /// A value that starts with `=` is a formula whose result is `Open`.
    fn format_sheet(cells: &[(&str, &str)], hyperlinks: &str) -> String {
        let format_cell = |(name, value): &(&str, &str)| match value.strip_prefix('=') {
            Some(formula) => format!(r#"<c r="{name}" t="str"><f>{formula}</f><v>Open</v></c>"#),
            None if value.parse::<u32>().is_ok() => format!(r#"<c r="{name}"><v>{value}</v></c>"#),
            None => format!(r#"<c r="{name}" t="inlineStr"><is><t>{value}</t></is></c>"#),
        };
        let cells: String = cells.iter().map(format_cell).collect();
        format!(
            r#"<worksheet xmlns:r="{RELATIONSHIPS}"><sheetData><row>{cells}</row></sheetData>
            <hyperlinks>{hyperlinks}</hyperlinks></worksheet>"#
        )
    }

    /// Each sheet has a state and its XML. In each, the hyperlink `link` leads to one URL.
    fn build_workbook(sheets: &[(&str, String)]) -> Vec<u8> {
        let mut archive = ZipWriter::new(std::io::Cursor::new(Vec::new()));
        let mut add_part = |path: &str, xml: &str| {
            archive.start_file(path, SimpleFileOptions::default()).unwrap();
            archive.write_all(xml.as_bytes()).unwrap();
        };
        let (mut list, mut paths) = (String::new(), Vec::new());
        for (index, (state, xml)) in sheets.iter().enumerate() {
            let path = format!("worksheets/{index}.xml");
            list += &format!(r#"<sheet name="S{index}" state="{state}" r:id="{path}"/>"#);
            add_part(&format!("xl/{path}"), xml);
            let links = format_relationships(&[("link", "hyperlink", "https://linked.test/")]);
            add_part(&format!("xl/worksheets/_rels/{index}.xml.rels"), &links);
            paths.push(path);
        }
        let entries: Vec<_> = paths.iter().map(|path| (&**path, "worksheet", &**path)).collect();
        add_part("xl/_rels/workbook.xml.rels", &format_relationships(&entries));
        add_part(
            "_rels/.rels",
            &format_relationships(&[("1", "officeDocument", "xl/workbook.xml")]),
        );
        add_part(
            "xl/workbook.xml",
            &format!(r#"<workbook xmlns:r="{RELATIONSHIPS}"><sheets>{list}</sheets></workbook>"#),
        );
        archive.finish().unwrap().into_inner()
    }

    /// Returns each row as its ID and URL.
    fn read_workbook(sheets: &[(&str, String)]) -> anyhow::Result<Vec<String>> {
        let mut rows = Vec::new();
        read_rows(&build_workbook(sheets)[..], &Hints::default(), |row, _| {
            rows.push(format!("{}{}", row.id.as_ref().map_or("", |id| id.get()), row.url));
            Ok(())
        })?;
        Ok(rows)
    }

    #[test]
    fn reads_text_hyperlinks_and_formulas() {
        let cells = [
            ("B1", "Pages, \"new\""),
            ("B3", "ID"),
            ("C3", "URL"),
            ("B4", "1"),
            ("C4", "http://a.test/?q=1,2"),
            ("B5", "2"),
            ("C5", "Home page"),
            ("B6", "3"),
            ("C6", r#"=HYPERLINK("https://formula.test/","Open")"#),
            ("C1048576", "b.test/ä"),
            ("XFD1048576", "two\nlines"),
        ];
        let hyperlinks = r#"<hyperlink ref="B4:C5" r:id="link" location="top"/>"#;
        let rows = read_workbook(&[("visible", format_sheet(&cells, hyperlinks))]);
        let expected = [
            "\"1\"http://a.test/?q=1,2",
            "\"2\"https://linked.test/#top",
            "\"3\"https://formula.test/",
            "b.test/ä",
        ];
        assert_eq!(rows.unwrap(), expected);
    }

    #[test]
    fn reads_every_visible_sheet_that_has_urls() {
        let sheets = [
            ("visible", "Instructions"),
            ("visible", "http://a.test/"),
            ("hidden", "http://hidden.test/"),
            ("visible", "b.test"),
        ];
        let sheets = sheets.map(|(state, text)| (state, format_sheet(&[("A1", text)], "")));
        assert_eq!(read_workbook(&sheets).unwrap(), ["http://a.test/", "b.test"]);
    }

    #[test]
    fn reads_the_only_column_with_hyperlinks_and_skips_a_cover_sheet() {
        let cover = [("A1", "Export"), ("A2", "Help"), ("B2", "http://help.test/")];
        let table = [("A1", "Title"), ("B1", "Price"), ("A2", "Widget"), ("B2", "3")];
        let sheets = [
            ("visible", format_sheet(&cover, "")),
            ("visible", format_sheet(&table, r#"<hyperlink ref="A2" r:id="link"/>"#)),
        ];
        assert_eq!(read_workbook(&sheets).unwrap(), ["https://linked.test/"]);
        assert!(read_workbook(&sheets[..1]).is_err());
    }

    #[test]
    fn rejects_workbooks_that_expand_too_much() {
        let padded = format_sheet(&[("A1", &" ".repeat(17 << 20))], "");
        let names: Vec<_> = (0..26 * 26 * 4u32)
            .map(|index| {
                let [first, second, third] = [index / 676, index / 26 % 26, index % 26]
                    .map(|digit| char::from(b'A' + digit as u8));
                format!("{first}{second}{third}{}", index + 1)
            })
            .collect();
        let diagonal: Vec<_> = names.iter().map(|name| (&**name, "http://a.test/")).collect();
        for sheet in [padded, format_sheet(&diagonal, "")] {
            let error = read_workbook(&[("visible", sheet)]).unwrap_err();
            assert!(error.to_string().contains("expands to more than 16 MiB"), "{error}");
        }
    }
}
