//! Downloads a sitemap, which may be a gzip file, and lists its URLs.

use abg_protocol::{Failure, Reason, Sitemap};
use abg_sitemap::{MAX_SITEMAP_BYTES, parse_sitemap};
use url::Url;

use crate::content_coding::{GZIP_SIGNATURE, decode_gzip_file};
use crate::response::refusal;
use crate::visit::Visit;

/// Lists the URLs in `text`, or else in the response from `url`.
pub async fn entries(
    visit: &mut Visit<'_>,
    url: Url,
    text: Option<String>,
) -> Result<Sitemap, Failure> {
    if let Some(text) = text {
        return parse_body(text.into_bytes(), Some(&url));
    }
    let response = visit.get(url).await?;
    refusal(&response).map_or_else(|| parse_body(response.body, Some(&response.url)), Err)
}

fn parse_body(mut body: Vec<u8>, base_url: Option<&Url>) -> Result<Sitemap, Failure> {
    let unreadable = |why: String| {
        let detail = format!("The response is not a sitemap or a feed: {why}.");
        Failure::new(Reason::UnreadableDocument, why).with_detail(detail)
    };
    if body.starts_with(&GZIP_SIGNATURE) {
        let decoded = decode_gzip_file(body, MAX_SITEMAP_BYTES)
            .map_err(|error| unreadable(error.to_string()))?;
        if decoded.is_truncated {
            return Err(unreadable(format!("it inflates to over {} MiB", MAX_SITEMAP_BYTES >> 20)));
        }
        body = decoded.bytes;
    }
    parse_sitemap(&body, base_url).map_err(unreadable)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::content_coding::tests::encode_gzip;

    fn read(body: Vec<u8>) -> Result<Sitemap, Failure> {
        parse_body(body, None)
    }

    #[test]
    fn every_spelling_of_an_address_is_read_and_images_are_not() {
        let xml = "\u{feff}\n<?xml version='1.0'?><s:urlset xmlns:s='x'>
            <s:url><s:loc> http://a.test/?a=1&amp;b=&#50; </s:loc><lastmod>2020</lastmod></s:url>
            <url><image:image><image:loc>http://a.test/i.png</image:loc></image:image>
            <loc><![CDATA[http://a.test/?c&d]]></loc></url>
            <url><loc>http://a.test/?e=1&f=2</loc></url></s:urlset><!-- cached -->";
        let pages = ["http://a.test/?a=1&b=2", "http://a.test/?c&d", "http://a.test/?e=1&f=2"];
        assert_eq!(read(xml.into()).unwrap().pages, pages);
        assert_eq!(read(encode_gzip(xml.as_bytes())).unwrap().pages, pages);
        assert_eq!(read(pages.join("\r\n\r\n").into()).unwrap().pages, pages);
        assert_eq!(read("<urlset/>".into()).unwrap(), Sitemap::default());
    }

    #[test]
    fn what_is_no_whole_sitemap_is_refused() {
        let bomb = encode_gzip(&[b' '; 1 << 20]).repeat(65);
        for (body, why) in [
            (b"<!doctype html><html><p>Not found".to_vec(), "root"),
            (b"<urlset><url><loc>http://a.test/</loc></url>".to_vec(), "whole"),
            (Vec::new(), "whole"),
            (bomb, "inflates"),
        ] {
            assert!(read(body).unwrap_err().evidence.contains(why), "{why}");
        }
    }

    #[test]
    fn fuzz_sitemap() {
        abg_fuzz::run("sitemap", |body| {
            let sitemap = read(body.to_vec()).ok();
            if body.starts_with(&GZIP_SIGNATURE) {
                return;
            }
            assert_eq!(read(encode_gzip(body)).ok(), sitemap);
            let Sitemap { pages, sitemaps } = sitemap.unwrap_or_default();
            let listed = [pages, sitemaps].concat();
            // A feed's links are resolved and percent-encoded.
            if !["<rss", "feed", "RDF"].iter().any(|it| String::from_utf8_lossy(body).contains(it))
            {
                assert!(listed.concat().chars().count() <= body.len(), "no entity is expanded");
            }
            assert!(listed.iter().all(|url| url == url.trim()));
        });
    }
}
