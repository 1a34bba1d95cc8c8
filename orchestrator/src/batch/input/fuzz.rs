//! Whatever file is given as a batch's input.

use super::*;

fn rows(file: &[u8], is_table: bool) -> Option<Vec<Row>> {
    let rows = Rows::new(file, &Hints { is_table, url_column: None }).ok()?;
    Some(rows.map(Result::unwrap).collect())
}

#[test]
fn fuzz_batch_input() {
    abg_fuzz::run("batch_input", |file| {
        for is_table in [false, true] {
            let read = rows(file, is_table);
            let line_ends = file.iter().filter(|byte| b"\n\r".contains(byte)).count();
            assert!(read.as_ref().is_none_or(|rows| rows.len() <= line_ends + 1));
            let Ok(text) = str::from_utf8(file) else { continue };

            let json = |rows: &Option<_>| serde_json::to_string(rows).unwrap();
            let on_windows = format!("\u{feff}{}\r\n", text.replace('\n', "\r\n"));
            let utf16: Vec<_> = on_windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
            assert_eq!(json(&rows(on_windows.as_bytes(), is_table)), json(&read));
            assert_eq!(json(&rows(&utf16, is_table)), json(&read));
        }
        assert_spoils_no_other_row(file);
    });
}

/// Between good rows of a list or a table, the bytes leave each of those there once, in order.
fn assert_spoils_no_other_row(bytes: &[u8]) {
    let urls = ["http://first.test/", "http://second.test/", "http://third.test/"];
    let [first, second, third] = urls;
    // The fuzzer learns whatever is compared.
    if urls.iter().any(|url| String::from_utf8_lossy(bytes).contains(url)) {
        return;
    }
    for (before, after) in [
        (format!("{first}\n"), format!("\n{second}\n{third}")),
        (format!("url,note\n{first},a\n"), format!("\n{second},b\n{third},\"c\"")),
    ] {
        let read = rows(&[before.as_bytes(), bytes, after.as_bytes()].concat(), false).unwrap();
        let good = read.iter().map(|row| &*row.url).filter(|url| urls.contains(url));
        assert_eq!(good.collect::<Vec<_>>(), urls, "{before}");
    }
}
