//! Parses RSS, Atom and JSON feeds.

use abg_protocol::is_web;
pub use feed_rs::model::{Entry, Feed};
use quick_xml::escape::unescape;
use url::Url;

/// The length of the longest reference that XML defines: `&#x0010FFFF;`.
const MAX_REFERENCE_BYTES: usize = 12;

/// Parses `body`, tolerating the unescaped ampersands that many generators write.
pub fn parse_feed(body: &[u8], base_url: Option<&Url>) -> Result<Feed, String> {
    let parser = feed_rs::parser::Builder::new().base_uri(base_url).build();
    let is_json = body.iter().find(|byte| b"<{".contains(byte)) == Some(&b'{');
    let xml = (!is_json).then(|| escape_bare_ampersands(body));
    parser.parse(xml.as_deref().unwrap_or(body)).map_err(|error| error.to_string())
}

/// Returns the URLs of the page that `entry` describes, best first: its links, then its ID if that
/// is a web URL. Links to comments and enclosures are excluded.
pub fn get_page_urls(entry: &Entry, base_url: Option<&Url>) -> impl Iterator<Item = String> {
    let links = (entry.links.iter())
        .filter(|link| link.target.is_none())
        .filter(|link| link.rel.as_deref().is_none_or(|rel| rel == "alternate"))
        .map(|link| link.href.trim())
        .filter(|href| !href.is_empty())
        .map(move |href| {
            Url::options().base_url(base_url).parse(href).map_or(href.to_owned(), String::from)
        });
    links.chain(Url::parse(&entry.id).ok().filter(is_web).map(String::from))
}

/// Escapes each `&` outside CDATA that does not start a character reference or a predefined entity.
fn escape_bare_ampersands(xml: &[u8]) -> Vec<u8> {
    let mut escaped = Vec::with_capacity(xml.len());
    let mut is_in_cdata = false;
    for (index, &byte) in xml.iter().enumerate() {
        let rest = &xml[index..];
        escaped.push(byte);
        match byte {
            b'<' if rest.starts_with(b"<![CDATA[") => is_in_cdata = true,
            b']' if rest.starts_with(b"]]>") => is_in_cdata = false,
            b'&' if !is_in_cdata && !starts_with_reference(rest) => escaped.extend(b"amp;"),
            _ => {}
        }
    }
    escaped
}

fn starts_with_reference(xml: &[u8]) -> bool {
    let end = xml.iter().take(MAX_REFERENCE_BYTES).position(|&byte| byte == b';');
    end.and_then(|end| str::from_utf8(&xml[..=end]).ok()).is_some_and(|it| unescape(it).is_ok())
}
