//! Charsets, and responses that are not HTML.

use abg_protocol::{Format, Reason, Scope};
use encoding_rs::{EUC_KR, GBK, ISO_2022_JP, SHIFT_JIS, UTF_8, WINDOWS_1251, WINDOWS_1252};

use crate::site;

const PDF: &[u8] = include_bytes!("../pdfs/text.pdf");
const PDF_TEXT: &str =
    "High water comes at noon.\nCafé hours follow the tide.\n\nLow water comes at six.";

#[test]
fn a_declared_charset_is_used() {
    for (encoding, text) in
        [(SHIFT_JIS, "日本語の本"), (GBK, "中文网页"), (WINDOWS_1251, "Привет, мир")]
    {
        let name = encoding.name();
        let encoded = |head: &str| site(encoding.encode(&format!("{head}{text}")).0);
        let meta = format!("<meta charset={name}>");
        for page in [
            encoded("<meta charset=utf-8>").of_type(&format!("text/html; Charset=\"{name}\"")),
            encoded(&meta),
            encoded(&meta).of_type("text/html; charset=nonsense"),
            encoded(&format!("<!--{}-->{meta}", " ".repeat(5000))),
            encoded(&format!("<meta http-equiv=Content-Type content='text/html; charset={name}'>")),
            encoded("").of_type(&format!("text/plain; charset={name}")),
            site(format!("\u{feff}{meta}{text}")).of_type(&format!("text/html; charset={name}")),
            site(format!("{meta}{text}")).rendered(),
            site(
                format!("\u{feff}{text}")
                    .encode_utf16()
                    .flat_map(u16::to_le_bytes)
                    .collect::<Vec<_>>(),
            ),
        ] {
            assert_eq!(page.text(), text, "{name}");
        }
        let xml =
            encoded(&format!("<?xml version='1.0' encoding='{name}'?>")).of_type("application/xml");
        assert!(xml.text().ends_with(text));
    }
}

#[test]
fn detects_an_undeclared_charset() {
    for (encoding, text) in [
        (WINDOWS_1251, "Река поднялась после весенних дождей"),
        (WINDOWS_1252, "Le café coûte 3 € à côté de la rivière"),
        (SHIFT_JIS, "春の雨で川の水が増えました"),
        (ISO_2022_JP, "春の雨で川の水が増えました"),
        (GBK, "春天下雨以后河水上涨了很多"),
        (EUC_KR, "봄비가 내린 뒤 강물이 불었습니다"),
        (UTF_8, "Le café coûte 3 €"),
    ] {
        let late_text = format!("<!--{}--><p>{text}", " ".repeat(100_000));
        assert_eq!(site(encoding.encode(&late_text).0).text(), text, "{}", encoding.name());
        assert_eq!(site(encoding.encode(text).0).of_type("text/csv").text(), text);
    }
}

#[test]
fn keeps_utf8_that_is_declared_or_has_a_stray_byte() {
    let damaged = ["Река поднялась ".as_bytes(), b"\xFF"].concat();
    assert_eq!(site(damaged).text(), "Река поднялась \u{fffd}");
    assert_eq!(site(*b"<meta charset=utf-8>caf\xE9 noir").text(), "caf\u{fffd} noir");
}

#[test]
fn text_types_come_back_as_they_are() {
    for (media_type, body) in [
        ("application/json", "{\"a\": \"<b>\"}"),
        ("application/ld+json", "{}"),
        ("application/atom+xml", "<feed><title>A</title></feed>"),
        ("text/markdown", "# A\n\n*b*"),
        ("text/plain", "<p>  a\n"),
        ("application/octet-stream", "a, b"),
    ] {
        assert_eq!(site(body).of_type(media_type).string(Format::Markdown, Scope::Main), body);
    }
    for media_type in ["image/png", "text/html", "application/zip", "application/octet-stream", ""]
    {
        assert_eq!(
            site(*b"\x89PNG\0\0").of_type(media_type).verdict(),
            Err(Reason::UnsupportedType)
        );
    }
    assert_eq!(site("").of_type("image/png").status(404).verdict(), Err(Reason::NotFound));
}

#[test]
fn a_pdf_gives_its_text_whatever_its_content_type() {
    for media_type in
        ["application/pdf", "application/octet-stream", "text/html", "application/x-download", ""]
    {
        let pdf = site(PDF).of_type(media_type);
        assert_eq!(pdf.text(), PDF_TEXT);
        let document = pdf.parsed().document();
        assert_eq!(document.title.as_deref(), Some("Tide tables"));
        assert_eq!(document.content_type.as_deref(), Some("application/pdf"));
    }
    assert_eq!(site(*include_bytes!("../pdfs/restricted.pdf")).text(), PDF_TEXT);
    assert_eq!(
        site("<h1>Sign up to download</h1>").of_type("application/pdf").text(),
        "Sign up to download"
    );
}

#[test]
fn a_pdf_without_readable_text_names_the_cause() {
    assert_eq!(site(*include_bytes!("../pdfs/locked.pdf")).verdict(), Err(Reason::EncryptedPdf));
    assert_eq!(site(*include_bytes!("../pdfs/scan.pdf")).verdict(), Err(Reason::PdfWithoutText));
    assert_eq!(
        site(*include_bytes!("../pdfs/circular.pdf")).verdict(),
        Err(Reason::UnreadableDocument)
    );
    assert_eq!(site(&PDF[..200]).verdict(), Err(Reason::UnreadableDocument));
}
