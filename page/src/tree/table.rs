//! Tables: which hold data and which only arrange a page, and the grid that their spans make.

use super::{Id, Tree, code, is_heading, is_preformatted};

/// Without header cells, a cell with more text or boxes than these is a column of a page.
const MAX_PLAIN_CELL_BYTES: usize = 600;
const MAX_PLAIN_CELL_BOXES: usize = 3;
/// Spans and ragged rows may make the grid this many times larger than the cells that exist.
const MAX_GROWTH: usize = 16;

pub struct Grid {
    /// Equally long. A cell that spans stands in each place that it covers.
    pub rows: Vec<Vec<Option<Id>>>,
    /// How many of the first rows are headers.
    pub header_rows: usize,
}

impl Grid {
    /// The grid of a data table; nothing for a table that is used for layout.
    pub fn of(tree: &Tree, table: Id) -> Option<Self> {
        if tree.attribute_is(table, "role", &["presentation", "none"])
            || has_stray_text(tree, table)
        {
            return None;
        }
        let rows = rows(tree, table);
        let is_header = |&&row: &&Id| {
            is_tag!(tree[tree[row].parent].name, "thead")
                || cells(tree, row).any(|cell| is_tag!(tree[cell].name, "th"))
                    && cells(tree, row)
                        .all(|cell| is_tag!(tree[cell].name, "th") || is_empty(tree, cell))
        };
        // A table of nothing but header cells has one header row and the rest are its data.
        let header_rows = match rows.iter().take_while(is_header).count() {
            all if all == rows.len() => all.min(1),
            some => some,
        };
        let mut all_cells = rows.iter().flat_map(|&row| cells(tree, row));
        let titled = header_rows > 0 && cells(tree, rows[0]).nth(1).is_some();
        // A lone row is a layout, unless a header names its value.
        let is_lone = rows.len() < 2
            && !rows
                .iter()
                .flat_map(|&row| cells(tree, row))
                .any(|cell| is_tag!(tree[cell].name, "th"));
        if !titled && (is_lone || all_cells.any(|cell| holds_layout(tree, cell))) {
            return None;
        }
        // Data fills its grid. Rows that are indented by empty, wide cells are a layout.
        let is_indented = |&&row: &&Id| {
            cells(tree, row).next().is_some_and(|cell| {
                tree.attribute(cell, "colspan").is_some() && is_empty(tree, cell)
            })
        };
        if !titled && 3 * rows.iter().filter(is_indented).count() > rows.len() {
            return None;
        }
        let rows = place(tree, &rows)?;
        (header_rows > 0 || rows[0].len() > 1).then_some(Self { rows, header_rows })
    }
}

/// The shown rows that have cells, with the footer last.
fn rows(tree: &Tree, table: Id) -> Vec<Id> {
    let rows = outermost(tree, table, |id| is_tag!(tree[id].name, "tr"));
    let mut rows: Vec<Id> = rows.filter(|&row| cells(tree, row).next().is_some()).collect();
    rows.sort_by_key(|&row| is_tag!(tree[tree[row].parent].name, "tfoot"));
    rows
}

pub fn cells(tree: &Tree, row: Id) -> impl Iterator<Item = Id> {
    outermost(tree, row, |id| is_tag!(tree[id].name, "td" | "th"))
}

/// The shown nodes under `root` that are wanted, without those inside them or in a caption. They
/// need not be its children: a script may wrap rows and cells, or leave out the `<tbody>`.
fn outermost(tree: &Tree, root: Id, is_wanted: impl Fn(Id) -> bool) -> impl Iterator<Item = Id> {
    let mut next = root + 1;
    std::iter::from_fn(move || {
        while next < tree[root].end {
            let id = next;
            let is_passed = tree[id].hidden || is_tag!(tree[id].name, "caption");
            let is_found = !is_passed && is_wanted(id);
            next = if is_passed || is_found { tree[id].end } else { id + 1 };
            if is_found {
                return Some(id);
            }
        }
        None
    })
}

/// Whether a script has put text outside the cells of the rows, where a grid would lose it.
fn has_stray_text(tree: &Tree, table: Id) -> bool {
    let is_text = |id: Id| !tree[id].text.trim().is_empty();
    let in_row =
        |row| outermost(tree, row, |id| is_text(id) || is_tag!(tree[id].name, "td" | "th"));
    outermost(tree, table, |id| is_text(id) || is_tag!(tree[id].name, "tr"))
        .any(|id| is_text(id) || in_row(id).any(is_text))
}

/// Whether the table is a code listing with its line numbers in the first column.
pub fn is_numbered(tree: &Tree, table: Id) -> bool {
    let rows = rows(tree, table);
    let numbered =
        |&row: &Id| cells(tree, row).next().is_some_and(|cell| code::is_gutter(tree, cell));
    !rows.is_empty() && rows.iter().all(numbered)
}

fn is_empty(tree: &Tree, cell: Id) -> bool {
    tree.shown(cell).all(|id| tree[id].text.trim().is_empty())
}

fn holds_layout(tree: &Tree, cell: Id) -> bool {
    let (mut bytes, mut boxes) = (0, 0);
    tree.shown(cell).any(|id| {
        let name = &tree[id].name;
        bytes += tree[id].text.trim().len();
        boxes += usize::from(is_tag!(*name, "div" | "hr"));
        bytes > MAX_PLAIN_CELL_BYTES
            || boxes > MAX_PLAIN_CELL_BOXES
            || is_heading(name)
            || is_preformatted(name)
            || is_tag!(*name, "table" | "form" | "nav" | "blockquote")
    })
}

/// Lays the cells out as a browser does, unless their spans would blow the grid up.
fn place(tree: &Tree, rows: &[Id]) -> Option<Vec<Vec<Option<Id>>>> {
    let budget = MAX_GROWTH * rows.iter().map(|&row| cells(tree, row).count()).sum::<usize>();
    let span = |cell, name| tree.attribute(cell, name).and_then(|n| n.trim().parse::<usize>().ok());
    // `colspan="100"` is a common way to say "the whole row".
    let widest = rows.iter().map(|&row| cells(tree, row).count()).max()?;
    let mut grid: Vec<Vec<Option<Id>>> = Vec::new();
    // For each column, the cell that covers it and the row at which that ends.
    let mut covers: Vec<Option<(Id, usize)>> = Vec::new();
    for (index, &row) in rows.iter().enumerate() {
        let same_section = index > 0 && tree[rows[index - 1]].parent == tree[row].parent;
        for cover in &mut covers {
            cover.take_if(|&mut (_, end)| end <= index || !same_section);
        }
        let mut column = 0;
        for cell in cells(tree, row) {
            column += covers.iter().skip(column).take_while(|cover| cover.is_some()).count();
            let width = span(cell, "colspan").unwrap_or(1).clamp(1, 2 * widest);
            let end = match span(cell, "rowspan") {
                Some(0) => usize::MAX,
                height => index.saturating_add(height.unwrap_or(1)),
            };
            if (column + width) * rows.len() > budget {
                return None;
            }
            covers.resize(covers.len().max(column + width), None);
            covers[column..column + width].fill(Some((cell, end)));
            column += width;
        }
        grid.push(covers.iter().map(|cover| cover.map(|(cell, _)| cell)).collect());
    }
    for row in &mut grid {
        row.resize(covers.len(), None);
    }
    Some(grid)
}
