//! Parses the formats that sitemaps.org accepts: XML sitemaps and indexes, plain text, and feeds.
//! There is no I/O here: the HTTP provider passes a response body, and `abg batch` a local file.

pub mod feed;
mod xml;

use abg_protocol::Sitemap;
use url::Url;

/// The maximum uncompressed size of a sitemap. sitemaps.org allows 50 MiB; the rest is tolerance.
pub const MAX_SITEMAP_BYTES: u64 = 64 << 20;

/// Returns the URLs in `body`, or why it is not a sitemap. A feed's relative links are resolved
/// against `base_url`.
pub fn parse_sitemap(body: &[u8], base_url: Option<&Url>) -> Result<Sitemap, String> {
    let text = String::from_utf8_lossy(body);
    let text = text.trim_start_matches('\u{feff}').trim();
    let pages = if text.starts_with("http") {
        text.lines().map(str::trim).filter(|line| !line.is_empty()).map(String::from).collect()
    } else if text.starts_with('{') || xml::has_feed_root(text)? {
        let entries = feed::parse_feed(body, base_url)?.entries;
        entries.iter().filter_map(|entry| feed::get_page_urls(entry, base_url).next()).collect()
    } else {
        return xml::parse_xml(text);
    };
    Ok(Sitemap { pages, sitemaps: Vec::new() })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_pages(body: impl AsRef<[u8]>) -> Vec<String> {
        let base_url = "http://a.test/feeds/all".parse().unwrap();
        parse_sitemap(body.as_ref(), Some(&base_url)).unwrap().pages
    }

    #[test]
    fn lists_one_page_for_each_feed_entry() {
        let rss = "\n<?xml version='1.0'?><!-- cached --><rss version='2.0'><channel>
            <link>http://a.test/</link>
            <item><comments>http://forum.test/1</comments><title>Q & A &nbsp; &#xZ;</title>
            <link> http://a.test/1?a=1&b=2 </link><guid>http://a.test/?p=1</guid></item>
            <item><title>No link</title><guid isPermaLink='false'>tag:a.test,2027:3</guid></item>
            <item><guid>http://a.test/2</guid></item></channel></rss>";
        let atom = "<feed xmlns='http://www.w3.org/2005/Atom'><link href='http://a.test/'/>
            <entry><link rel='enclosure' href='/1.mp3'/><link href='/1?a=1&b=2'/></entry>
            <entry><link rel='alternate' href='../2'/></entry></feed>";
        let rdf = "<rdf:RDF xmlns:rdf='http://www.w3.org/1999/02/22-rdf-syntax-ns#'
            xmlns='http://purl.org/rss/1.0/'><channel><link>http://a.test/</link></channel>
            <item><link><![CDATA[http://a.test/1?a=1&b=2]]></link></item>
            <item><link>http://a.test/&#50;</link></item></rdf:RDF>";
        let json = r#"{"version": "https://jsonfeed.org/version/1.1", "title": "A", "items": [
            {"id": "1", "url": "http://a.test/1?a=1&b=2"}, {"id": "2", "url": "/2"}]}"#;
        for feed in [rss, atom, rdf, json] {
            assert_eq!(parse_pages(feed), ["http://a.test/1?a=1&b=2", "http://a.test/2"], "{feed}");
        }
    }

    #[test]
    fn decodes_the_declared_encoding_of_a_feed() {
        let feed = b"<?xml version='1.0' encoding='ISO-8859-1'?><rss version='2.0'><channel>
            <item><link>http://a.test/caf\xe9</link></item></channel></rss>";
        assert_eq!(parse_pages(feed), ["http://a.test/caf%C3%A9"]);
    }

    #[test]
    fn rejects_a_truncated_feed() {
        let feed = "<rss version='2.0'><channel><item><link>http://a.test/1</link></item><item>";
        assert!(parse_sitemap(feed.as_bytes(), None).unwrap_err().contains("whole"));
    }
}
