//! A page as its site's RSS, Atom or JSON feed gives it.

use abg_protocol::{Failure, Page, RawResponse, Reading, Reason, Scope};
use abg_sitemap::feed::{Entry, get_page_urls, parse_feed};
use jiff::Timestamp;
use url::Url;

use crate::age::acceptable_age;
use crate::response::parse;
use crate::visit::Visit;

pub async fn entry(
    visit: &mut Visit<'_>,
    feed: Url,
    url: Url,
    reading: Reading,
    max_age_hours: f64,
) -> Result<Page, Failure> {
    let no_copy = |evidence: &str| Failure::new(Reason::NoCopy, evidence);
    let response = visit.get(feed).await?;
    if response.status != 200 {
        return Err(no_copy(&format!("the feed's status is {}", response.status)));
    }
    let feed = parse_feed(&response.body, Some(&response.url))
        .map_err(|error| no_copy(&format!("the feed is unreadable: {error}")))?;
    let entry = (feed.entries.iter())
        .find(|entry| is_about(entry, &url, &response.url))
        .ok_or_else(|| no_copy("the feed has no entry for this URL"))?;
    let made = (entry.updated.or(entry.published).or(feed.updated).or(feed.published))
        .and_then(|date| Timestamp::from_second(date.timestamp()).ok())
        .ok_or_else(|| no_copy("the feed's entry has no date"))?;
    let age_hours = acceptable_age(made, max_age_hours)?;
    let (part, html) = document(entry).ok_or_else(|| no_copy("the feed's entry has no text"))?;

    let headers = vec![("content-type".to_owned(), "text/html; charset=utf-8".to_owned())];
    let copy = RawResponse { url, status: 200, headers, body: html.into_bytes() };
    // An entry has no menus to leave out, and no script that could add to it.
    let page = parse(&copy).read(&Reading { scope: Scope::Full, ..reading })?;
    let evidence = format!("the {part} of the feed's entry");
    Ok(Page { age_hours: Some(age_hours), doubtful: false, evidence, ..page })
}

fn is_about(entry: &Entry, url: &Url, base: &Url) -> bool {
    let mut links = get_page_urls(entry, Some(base)).filter_map(|link| link.parse().ok());
    links.any(|link| is_same_page(&link, url))
}

/// Feeds often differ from the address bar in scheme, last slash and campaign parameters. A link
/// with a fragment is about a part of the page, such as one comment.
fn is_same_page(link: &Url, url: &Url) -> bool {
    let essence = |url: &Url| {
        let query = url.query_pairs().into_owned().filter(|(name, _)| !name.starts_with("utm_"));
        let path = url.path().trim_end_matches('/').to_owned();
        (url.host_str().map(str::to_owned), url.port(), path, query.collect::<Vec<_>>())
    };
    essence(link) == essence(url) && link.fragment().is_none_or(|it| url.fragment() == Some(it))
}

/// The entry as HTML, and which part of it that is: many feeds have only a summary.
fn document(entry: &Entry) -> Option<(&'static str, String)> {
    let content = (entry.content.as_ref())
        .and_then(|it| Some(("content", markup(it.body.as_ref()?, it.content_type.as_str()))));
    let summary = || {
        let summary = entry.summary.as_ref()?;
        Some(("summary", markup(&summary.content, summary.content_type.as_str())))
    };
    let (part, body) = content.into_iter().chain(summary()).find(|(_, html)| has_content(html))?;
    let title = entry.title.as_ref().map(|it| markup(&it.content, it.content_type.as_str()));
    let title = title.unwrap_or_default();
    Some((part, format!("<!doctype html><title>{title}</title><article><h1>{title}</h1>{body}")))
}

/// Returns false for markup with neither text nor an image, such as `<p>&nbsp;</p>`.
fn has_content(html: &str) -> bool {
    let fragment = dom_query::Document::fragment(html);
    !fragment.text().trim().is_empty() || fragment.select("img").exists()
}

fn markup(text: &str, media_type: &str) -> String {
    if media_type.contains("html") {
        return text.to_owned();
    }
    text.replace('&', "&amp;").replace('<', "&lt;").replace("\n\n", "<p>")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn uses_the_summary_if_the_content_is_empty() {
        for (content, expected_part) in [
            ("", "summary"),
            ("\n <![CDATA[ ]]> ", "summary"),
            ("<![CDATA[<p>&nbsp;</p>]]>", "summary"),
            ("<![CDATA[<p>Tea & cake</p>]]>", "content"),
        ] {
            let xml = format!(
                "<rss version='2.0' xmlns:content='http://purl.org/rss/1.0/modules/content/'>
                <channel><item><description>Tea & cake</description>
                <content:encoded>{content}</content:encoded></item></channel></rss>"
            );
            let feed = parse_feed(xml.as_bytes(), None).unwrap();
            let (part, html) = document(&feed.entries[0]).unwrap();
            assert_eq!((part, html.contains("Tea & cake")), (expected_part, true), "{html}");
        }
    }

    #[test]
    fn a_link_matches_its_page_and_no_other() {
        let page = Url::parse("https://example.com/post?id=1#top").unwrap();
        for (link, same) in [
            ("http://example.com/post/?id=1&utm_source=rss", true),
            ("https://example.com/post?id=2", false),
            ("https://example.com/post?id=1#comment-7", false),
            ("https://example.org/post?id=1", false),
        ] {
            assert_eq!(is_same_page(&link.parse().unwrap(), &page), same, "{link}");
        }
    }
}
