//! What a site sent, and what its headers say about it.

use std::time::SystemTime;

use encoding_rs::Encoding;
use memchr::memmem;
use url::Url;

/// The last response of a step.
#[derive(Clone, Copy)]
pub struct Response<'a> {
    /// The URL after redirects.
    pub url: &'a Url,
    pub status: u16,
    pub headers: &'a [(String, String)],
    pub body: Body<'a>,
}

#[derive(Clone, Copy)]
pub enum Body<'a> {
    /// As HTTP delivered it, with the content coding removed.
    Bytes(&'a [u8]),
    /// A browser's composed DOM, serialised. Shadow roots are flattened, frames are inlined under
    /// [`FRAME_ATTRIBUTE`](crate::FRAME_ATTRIBUTE), and what CSS hides carries
    /// [`HIDDEN_ATTRIBUTE`](crate::HIDDEN_ATTRIBUTE). It is HTML, whatever the headers say.
    Rendered(&'a str),
    /// The same with every end tag written. Nesting that only a script can build is kept as it is.
    Verbatim(&'a str),
}

/// How a body is to be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Html,
    Text,
    Pdf,
    Unsupported,
}

/// PDF readers look for the signature, and browsers for the type of a body, in this many bytes.
const PROLOGUE_BYTES: usize = 1024;

/// Words in a media type's subtype that mean text, as in `application/ld+json`.
const TEXT_SUBTYPES: &[&str] = &[
    "json",
    "ndjson",
    "jsonl",
    "xml",
    "javascript",
    "ecmascript",
    "yaml",
    "toml",
    "markdown",
    "csv",
    "sql",
    "sh",
    "tex",
];

impl<'a> Response<'a> {
    /// The value of the last header of this name.
    pub(crate) fn header(&self, name: &str) -> Option<&'a str> {
        let (_, value) = self.headers.iter().rfind(|(key, _)| key.eq_ignore_ascii_case(name))?;
        Some(value.trim())
    }

    pub(crate) fn media_type(&self) -> Option<String> {
        let essence = self.header("content-type")?.split([';', ',']).next()?.trim();
        essence.contains('/').then(|| essence.to_ascii_lowercase())
    }

    /// The encoding that a byte order mark, the header or an XML declaration names, in that order.
    pub(crate) fn encoding(&self, bytes: &[u8]) -> Option<&'static Encoding> {
        let by_header = || labelled(self.header("content-type")?, "charset");
        let by_declaration = || {
            let declaration =
                prologue(bytes).strip_prefix(b"<?xml")?.split(|&b| b == b'>').next()?;
            // A declaration that can be read as ASCII is not in UTF-16, whatever it claims.
            labelled(str::from_utf8(declaration).ok()?, "encoding").map(Encoding::output_encoding)
        };
        Encoding::for_bom(bytes).map(|(found, _)| found).or_else(by_header).or_else(by_declaration)
    }

    pub(crate) fn retry_after_s(&self) -> Option<u64> {
        let value = self.header("retry-after")?;
        value.parse().ok().or_else(|| {
            // The site's own clock, where it tells it, is immune to skew.
            let sent = self.header("date").and_then(|date| httpdate::parse_http_date(date).ok());
            let due = httpdate::parse_http_date(value).ok()?;
            Some(
                due.duration_since(sent.unwrap_or_else(SystemTime::now)).map_or(0, |d| d.as_secs()),
            )
        })
    }

    /// Text has next to no control characters, but for the zeros of UTF-16.
    fn is_binary(&self, bytes: &[u8]) -> bool {
        let start = prologue(bytes);
        let controls = start.iter().filter(|&&b| matches!(b, 0..=8 | 14..=26)).count();
        controls * 32 > start.len()
            && self.encoding(bytes).is_none_or(Encoding::is_ascii_compatible)
    }

    pub(crate) fn kind(&self, bytes: &[u8]) -> Kind {
        let start = prologue(bytes).trim_ascii_start();
        if start.starts_with(b"%PDF-") {
            return Kind::Pdf;
        }
        let media_type = self.media_type().unwrap_or_default();
        let (top, subtype) = media_type.split_once('/').unwrap_or_default();
        match (top, subtype) {
            // Servers label what they do not know as text.
            ("text", _) if self.is_binary(bytes) => Kind::Unsupported,
            ("text", "html") | ("application", "xhtml+xml") => Kind::Html,
            ("text", _) => Kind::Text,
            // The type says nothing, or promised a PDF where a site sent a wall or an error page.
            ("", _) | (_, "octet-stream" | "pdf") => {
                if memmem::find(start, b"%PDF-").is_some() {
                    Kind::Pdf
                } else if start.starts_with(b"<") && !start.starts_with(b"<?xml") {
                    Kind::Html
                } else if subtype == "pdf" {
                    Kind::Pdf
                } else if self.is_binary(bytes) {
                    Kind::Unsupported
                } else {
                    Kind::Text
                }
            }
            ("application", _) if is_text_subtype(subtype) => Kind::Text,
            _ => Kind::Unsupported,
        }
    }
}

fn is_text_subtype(subtype: &str) -> bool {
    subtype.rsplit(['+', '-']).next().is_some_and(|last| TEXT_SUBTYPES.contains(&last))
}

fn prologue(bytes: &[u8]) -> &[u8] {
    let bytes = bytes.trim_prefix(b"\xEF\xBB\xBF");
    &bytes[..bytes.len().min(PROLOGUE_BYTES)]
}

/// The encoding in `key=label`, with or without quotes.
pub(crate) fn labelled(text: &str, key: &str) -> Option<&'static Encoding> {
    let text = text.to_ascii_lowercase();
    let value = text.split_once(key)?.1.trim_start().strip_prefix('=')?;
    let label = value.split([' ', '"', '\'', ';', ',']).find(|part| !part.is_empty())?;
    Encoding::for_label_no_replacement(label.as_bytes())
}
