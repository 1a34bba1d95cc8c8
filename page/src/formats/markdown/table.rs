//! A data table as a rectangular pipe table, with each value under its own header.

use std::collections::HashMap;

use crate::tree::Id;
use crate::tree::table::Grid;

/// A longer cell is written once, not in each place that it spans.
const MAX_REPEATED_BYTES: usize = 300;

/// `cell` gives the Markdown of a cell, on one line. An empty table gives an empty string.
pub fn render(grid: &Grid, mut cell: impl FnMut(Id) -> String) -> String {
    let mut texts = HashMap::new();
    let mut rows: Vec<Vec<String>> = Vec::new();
    for (index, row) in grid.rows.iter().enumerate() {
        // A cell across the whole row is a subheading or a note, not a value of every column.
        let is_banner = row.iter().all(|place| *place == row[0]);
        let places = row.iter().enumerate().map(|(column, place)| {
            let Some(id) = *place else { return String::new() };
            let repeat = texts.contains_key(&id);
            let text: &String = texts.entry(id).or_insert_with(|| cell(id).replace('|', "\\|"));
            let once = is_banner && column > 0 || repeat && text.len() > MAX_REPEATED_BYTES;
            let in_header_above = repeat
                && (1..grid.header_rows).contains(&index)
                && grid.rows[index - 1][column] == *place;
            if once || in_header_above { String::new() } else { text.clone() }
        });
        rows.push(places.collect());
    }
    // Columns that are empty, or that only repeat their neighbour, come from spacers and spans.
    let adds_something = |&column: &usize| {
        rows.iter().zip(&grid.rows).any(|(texts, places)| {
            !texts[column].is_empty() && (column == 0 || places[column] != places[column - 1])
        })
    };
    let columns: Vec<usize> = (0..rows[0].len()).filter(adds_something).collect();
    if columns.is_empty() {
        return String::new();
    }
    let is_bold = |&column: &usize| rows[0][column].is_empty() || rows[0][column].starts_with("**");
    let header_rows = grid.header_rows.max(usize::from(columns.iter().all(is_bold)));
    let (header, body) = rows.split_at(header_rows);
    let line = |text: &dyn Fn(usize) -> String| {
        format!(
            "| {} |",
            columns.iter().map(|&column| text(column)).collect::<Vec<_>>().join(" | ")
        )
    };
    let title = |column: usize| {
        let parts = header.iter().map(|row| row[column].as_str()).filter(|text| !text.is_empty());
        parts.collect::<Vec<_>>().join(" / ")
    };
    let mut lines = vec![line(&title), line(&|_| "---".into())];
    let filled = body.iter().filter(|row| row.iter().any(|text| !text.is_empty()));
    lines.extend(filled.map(|row| line(&|column| row[column].clone())));
    lines.join("\n")
}
