//! Parses XML sitemaps and sitemap indexes.

use abg_protocol::Sitemap;
use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::Event;

const TRUNCATED: &str = "it is not a whole XML document";

fn create_reader(text: &str) -> Reader<&[u8]> {
    let mut reader = Reader::from_str(text);
    // Many generators do not escape the ampersands of a query.
    reader.config_mut().allow_dangling_amp = true;
    reader
}

/// Returns whether the root element is that of an RSS or Atom feed, or an error if such a root is
/// never closed. The feed parser would return the entries before the cut as if they were all.
pub fn has_feed_root(text: &str) -> Result<bool, String> {
    let mut reader = create_reader(text);
    loop {
        match reader.read_event() {
            Ok(Event::Start(root)) => {
                let is_feed = matches!(root.local_name().as_ref(), "rss" | "feed" | "RDF");
                let is_closed = || text.contains(&format!("</{}", root.name().as_ref()));
                return if is_feed && !is_closed() {
                    Err(TRUNCATED.to_owned())
                } else {
                    Ok(is_feed)
                };
            }
            Ok(Event::Eof) | Err(_) => return Ok(false),
            Ok(_) => {}
        }
    }
}

pub fn parse_xml(text: &str) -> Result<Sitemap, String> {
    let mut reader = create_reader(text);
    let mut sitemap = Sitemap::default();
    let mut path = Vec::new();
    let mut value = String::new();
    loop {
        match reader.read_event().map_err(|error| error.to_string())? {
            Event::Start(tag) | Event::Empty(tag)
                if path.is_empty()
                    && !matches!(tag.local_name().as_ref(), "urlset" | "sitemapindex") =>
            {
                return Err("its root is not <urlset>, <sitemapindex>, <rss> or <feed>".to_owned());
            }
            Event::Empty(_) if path.is_empty() => return Ok(sitemap),
            Event::Start(tag) => {
                path.push(tag.local_name().as_ref().to_owned());
                value.clear();
            }
            Event::Text(text) => value.push_str(&text),
            Event::CData(text) => value.push_str(&text),
            Event::GeneralRef(name) => {
                let written = format!("&{};", &*name);
                value.push_str(unescape(&written).as_deref().unwrap_or(&written));
            }
            Event::End(_) => {
                // An image's or a video's <loc> lies deeper.
                match &path[..] {
                    [_] => return Ok(sitemap),
                    [_, entry, field] if field == "loc" && entry == "url" => {
                        sitemap.pages.push(value.trim().to_owned());
                    }
                    [_, entry, field] if field == "loc" && entry == "sitemap" => {
                        sitemap.sitemaps.push(value.trim().to_owned());
                    }
                    _ => {}
                }
                path.pop();
            }
            Event::Eof => return Err(TRUNCATED.to_owned()),
            _ => {}
        }
    }
}
