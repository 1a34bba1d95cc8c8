use super::*;

const A: &str = "http://a.test/x?q=1,2";
const B: &str = "https://b.test/ä";

/// Each row as its URL, or its problem, after any id.
fn read_with(file: impl AsRef<[u8]>, hints: &Hints) -> anyhow::Result<Vec<String>> {
    let show = |row: &Row| {
        let id = row.id.as_ref().map(|id| format!("{id} ")).unwrap_or_default();
        id + &row.fault().map_or(row.url.clone(), |problem| format!("! {problem}"))
    };
    let mut rows = Vec::new();
    read_rows(file.as_ref(), hints, |row, _| {
        rows.push(show(row));
        Ok(())
    })?;
    Ok(rows)
}

fn read(file: impl AsRef<[u8]>) -> Vec<String> {
    read_with(file, &Hints::default()).unwrap()
}

#[test]
fn a_list_is_the_same_however_it_was_saved() {
    let utf16 = format!("\u{feff}{A}\r\n{B}\r\n")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect::<Vec<_>>();
    assert_eq!(read(utf16), [A, B]);
    for file in [
        format!("{A}\n{B}"),
        format!("\u{feff}{A}\r{B}\r"),
        format!("```text\n# the page url\n {A} \r\n \n\n{B}\n```\n"),
        format!("{A}  # like {B}\n{B}\t# new\n"),
        format!("{A}\t# first\n{B} # second\n"),
        format!("url\n{A}\n# and then\n{B}\n"),
        format!("URL\n{A}\n\"{B}\"\n"),
        format!("\u{feff}\"{A}\"\n\u{feff}{B}\n"),
        format!("// requests\n{{\"url\": \"{A}\"}}\n{B}\n"),
    ] {
        assert_eq!(read(&file), [A, B], "{file}");
    }
}

#[test]
fn a_table_is_the_same_however_it_was_saved() {
    for file in [
        format!("id,url,note\n1,\"{A}\",\"two\nlines, \"\"quoted\"\"\"\n2,{B},5\" disk\n"),
        format!("id;url\n1;{A}\n# and \"then\n2;{B}\n"),
        format!("sep=;\r\nID ;Page URL ;\r\n1;{A};\r\n;;\r\n2;{B};\r\n"),
        format!("Links\nSource URL\thttp://c.test\n\nurl\tid\timage_url\n{A}\t1\t\n{B}\t2\n"),
        format!("\"id\", \"Address\"\n\"1\", \"{A}\"\n\"2\", \"{B}\"\n"),
    ] {
        assert_eq!(read(&file), [format!("\"1\" {A}"), format!("\"2\" {B}")], "{file}");
    }
    assert_eq!(read(format!("{A}\tone\n{B}\ttwo\n")), [A, B]);
    let table = Hints { is_table: true, url_column: None };
    assert_eq!(read_with(format!("1,\"{A}\"\n2,{B}\n"), &table).unwrap(), [A, B]);
}

#[test]
fn a_bad_row_spoils_no_other() {
    let long = "x".repeat(2 * MAX_ROW_BYTES);
    let rows = read(format!("url,note\n\"{B},a\n{B},b\n{B},\"c\"\n{A},d\n{long}\n\"{B}\n{B}\n"));
    let expected = ["quote", B, B, "more cells", "longer", "quote", B];
    assert_eq!(rows.len(), expected.len(), "{rows:?}");
    rows.iter().zip(expected).for_each(|(row, part)| assert!(row.contains(part), "{row}"));

    let rows = read(
        b"\xef\xbb\xbf{\"id\": 18446744073709551616, \"url\": 5}\n{\"url\"\nhttp://a.test/\xe4\n",
    );
    assert_eq!(rows[0], "18446744073709551616 ! url must be a string");
    assert!(rows[1].contains("not a JSON object") && rows[2].contains("UTF-8"), "{rows:?}");
}

#[test]
fn a_row_that_would_be_fetched_or_echoed_as_something_else_is_invalid() {
    for (file, cause) in [
        (&b"\xef\xbb\xbfid,url\nM\xfcnchen,http://a.test/"[..], "UTF-8"),
        (b"\xef\xbb\xbf{\"url\": \"http://a.test/\", \"expected_text\": \"M\xfcnchen\"}", "UTF-8"),
        (b"http://a.test/x http://b.test/", "more than one URL"),
        (b"id,url\n1,http://a.test/x http://b.test/", "more than one URL"),
    ] {
        assert!(matches!(&read(file)[..], [row] if row.contains(cause)), "{cause}");
    }
    assert_eq!(read(b"url,note\nhttp://a.test/,M\xfcnchen"), ["http://a.test/"]);
    assert_eq!(read("http://a.test/C# notes.pdf"), ["http://a.test/C# notes.pdf"]);
    assert_eq!(read("url\n#N/A"), ["#N/A"]);
}

#[test]
fn no_row_is_lost_to_a_header_or_a_quote() {
    for junk in ["not a url", "page", "junk\nurl", "oh, not a url", "[\"junk\"]", "{"] {
        let rows = read(format!("{junk}\n{A}\n"));
        assert_eq!((rows.len(), rows.last().unwrap().as_str()), (junk.lines().count() + 1, A));
    }
    let table = Hints { is_table: true, url_column: None };
    for header in ["type,url", "type,link"] {
        let rows = read_with(format!("{header}\npage,n/a\nx,{B}\nlink,none\n"), &table);
        assert_eq!(rows.unwrap(), ["n/a", B, "none"]);
    }
    let rows = read(format!("note,url\n\"x,{B}\nfoo,{B}\n5\",{B}\n\"two\nlines\",{B}\n"));
    assert!(rows[0].contains("quote") && rows[1..] == [B, B, B], "{rows:?}");
}

#[test]
fn a_file_that_could_be_misread_is_refused() {
    let table = Hints { is_table: true, url_column: None };
    for (file, cause) in [
        (&b"page_url,image_url\n"[..], "page_url, image_url"),
        (b"link,image_url\nhttp://a.test/,http://a.test/1.png\n", "image_url, link"),
        (b"h\0t\0t\0p\0", "UTF-16"),
        (b"name,target\nx,http://a.test/\npage,none\n", "--url-column"),
        (b"http://a.test/?q=1,2\n", "add a header"),
        (b"[{\"url\": \"http://a.test/\"}]", "JSON"),
        (b"PK\x03\x04\x14", "spreadsheet"),
        (b"\x1f\x8b\x08", "unpack"),
        (b"\xd0\xcf\x11\xe0", ".xls"),
        (b"<?xml version='1.0'?><html/>", "not a sitemap"),
        (b"<sitemapindex><sitemap><loc>x</loc></sitemap></sitemapindex>", "by its URL"),
        (b"a.test/?q=1,2\n", "add a header"),
    ] {
        assert!(read_with(file, &table).unwrap_err().to_string().contains(cause), "{cause}");
    }
    assert_eq!(read_with(format!("page,page_url\n7,{B}\n"), &table).unwrap(), [B]);
    let named = Hints { is_table: true, url_column: Some("Target") };
    assert_eq!(read_with(format!("url,target\nx,{B}\n"), &named).unwrap(), [B]);
}

#[test]
fn decodes_legacy_encodings() {
    use encoding_rs::{SHIFT_JIS, WINDOWS_1251, WINDOWS_1252};
    for (encoding, name) in [
        (WINDOWS_1252, "München"),
        (WINDOWS_1252, "café"),
        (WINDOWS_1252, "España"),
        (WINDOWS_1251, "Новости"),
        (SHIFT_JIS, "東京のお知らせ"),
    ] {
        let text = format!("{}http://a.test/{name}\r\n", format!("{A}\r\n").repeat(100));
        assert_eq!(read(encoding.encode(&text).0), read(&text), "{name}");
    }
}

#[test]
fn keeps_utf8_lines_beside_legacy_lines() {
    let file = [b"http://a.test/M\xfcnchen\n", B.as_bytes()].concat();
    assert_eq!(read(file), ["http://a.test/München", B]);
}

#[test]
fn finds_the_column_of_urls_without_a_scheme() {
    let table = Hints { is_table: true, url_column: None };
    for (file, hints) in [
        ("a.test\nb.test/x\n", &table),
        ("Acme,a.test\nBolt,b.test/x\n", &table),
        ("Domain\na.test\nb.test/x\n", &table),
        ("name;website\nAcme;a.test\nBolt;b.test/x\n", &Hints::default()),
        ("a.test\tAcme\nb.test/x\tBolt\n", &Hints::default()),
        ("a.test\nb.test/x\n", &Hints::default()),
    ] {
        assert_eq!(read_with(file, hints).unwrap(), ["a.test", "b.test/x"], "{file}");
    }
}
