//! Reads the latest snapshot of a page from the Internet Archive's Wayback Machine.

use abg_protocol::{Document, Failure, Page, RawResponse, Reading, Reason};
use jiff::civil::DateTime;
use jiff::fmt::rfc2822;
use jiff::{Timestamp, tz::TimeZone};
use serde_json::Value;
use url::{Position, Url};

use crate::age::acceptable_age;
use crate::response::parse;
use crate::visit::Visit;

/// The archive's times are in UTC.
const TIME_FORMAT: &str = "%Y%m%d%H%M%S";
/// After the time in a snapshot's URL, this asks for the bytes as captured, with no toolbar and no
/// rewritten links.
const UNCHANGED: &str = "id_";
/// The public availability API and its snapshots are on different hosts.
const PUBLIC_API_HOST: &str = "archive.org";
const PUBLIC_SNAPSHOT_HOST: &str = "web.archive.org";

pub async fn copy(
    visit: &mut Visit<'_>,
    api: Url,
    mut url: Url,
    reading: &Reading,
    max_age_hours: f64,
) -> Result<Page, Failure> {
    url.set_fragment(None);
    let now = Timestamp::now().strftime(TIME_FORMAT).to_string();
    let (response, snapshot) = match query_availability(visit, api.clone(), &url, &now).await {
        Ok(Some(listed)) => {
            acceptable_age(listed.made, max_age_hours)?;
            download_snapshot(visit, listed.unchanged).await?
        }
        // The API often lists nothing for a page that is archived, and has a rate limit of its own.
        Ok(None) => download_latest_snapshot(visit, &api, &url, &now).await?,
        Err(api_failure) => {
            download_latest_snapshot(visit, &api, &url, &now).await.map_err(|failure| {
                let status = failure.document.and_then(|document| document.status);
                let outcome = status.map_or(failure.evidence, |it| format!("status {it}"));
                let evidence = format!("{}; the snapshot URL: {outcome}", api_failure.evidence);
                Failure { evidence, ..api_failure }
            })?
        }
    };
    let age_hours = acceptable_age(snapshot.made, max_age_hours)?;
    let page = parse(&RawResponse { url: snapshot.original, ..response }).read(reading)?;
    Ok(Page { age_hours: Some(age_hours), ..page })
}

/// Returns the snapshot of `url` that the availability API lists as closest to `time`.
async fn query_availability(
    visit: &mut Visit<'_>,
    mut api: Url,
    url: &Url,
    time: &str,
) -> Result<Option<Snapshot>, Failure> {
    let secure = api.scheme() == "https";
    api.query_pairs_mut().append_pair("url", url.as_str()).append_pair("timestamp", time);
    let response = visit.get(api).await?;
    if response.status != 200 {
        return Err(create_status_failure("the availability API", &response));
    }
    let reply: Value = serde_json::from_slice(&response.body)
        .map_err(|_| Failure::new(Reason::NoCopy, "the availability API returned no JSON"))?;
    let closest = &reply["archived_snapshots"]["closest"];
    let listed = closest["url"].as_str().filter(|_| closest["available"] == true);
    // The API lists http: URLs even when it is asked over TLS.
    let listed = listed.map(|url| match url.strip_prefix("http:") {
        Some(rest) if secure => format!("https:{rest}"),
        _ => url.to_owned(),
    });
    Ok(listed.and_then(|url| Snapshot::at(&url.parse().ok()?)))
}

/// Requests the snapshot for the time `now`, which the archive redirects to the latest one.
async fn download_latest_snapshot(
    visit: &mut Visit<'_>,
    api: &Url,
    url: &Url,
    now: &str,
) -> Result<(RawResponse, Snapshot), Failure> {
    let (response, mut snapshot) =
        download_snapshot(visit, build_snapshot_url(api, url, now)).await?;
    // Without a redirect, the time in the URL is the requested one, not that of the capture.
    if snapshot.made.strftime(TIME_FORMAT).to_string() == now {
        snapshot.made = get_capture_time(&response).ok_or_else(|| {
            Failure::new(Reason::NoCopy, "the archive has none with a capture time")
        })?;
    }
    Ok((response, snapshot))
}

fn build_snapshot_url(api: &Url, url: &Url, time: &str) -> Url {
    let mut snapshot_url =
        api.join(&format!("/web/{time}{UNCHANGED}/{url}")).expect("a web URL can be a base");
    if api.host_str() == Some(PUBLIC_API_HOST) {
        snapshot_url.set_host(Some(PUBLIC_SNAPSHOT_HOST)).expect("the host is valid");
    }
    snapshot_url
}

async fn download_snapshot(
    visit: &mut Visit<'_>,
    snapshot_url: Url,
) -> Result<(RawResponse, Snapshot), Failure> {
    let response = visit.get(snapshot_url).await?;
    // A captured error page has a capture time; the archive's own error has none.
    if response.status >= 400 && get_capture_time(&response).is_none() {
        let failure = create_status_failure("the archive", &response);
        return Err(match response.status {
            404 => Failure { evidence: "the archive has none".to_owned(), ..failure },
            _ => failure,
        });
    }
    // The archive may redirect to another capture, so the final URL identifies the snapshot.
    let snapshot = Snapshot::at(&response.url)
        .ok_or_else(|| Failure::new(Reason::NoCopy, "the archive redirected to no snapshot"))?;
    Ok((response, snapshot))
}

/// Reads the `Memento-Datetime` header (RFC 7089).
fn get_capture_time(response: &RawResponse) -> Option<Timestamp> {
    let (_, value) = response.headers.iter().find(|(name, _)| name == "memento-datetime")?;
    rfc2822::DateTimeParser::new().parse_timestamp(value).ok()
}

fn create_status_failure(endpoint: &str, response: &RawResponse) -> Failure {
    let reason = match response.status {
        429 => Reason::RateLimited,
        500.. => Reason::ServerError,
        _ => Reason::NoCopy,
    };
    Failure::new(reason, format!("{endpoint} returned status {}", response.status))
        .at(Document::answered(response.url.clone(), response.status))
}

struct Snapshot {
    made: Timestamp,
    original: Url,
    unchanged: Url,
}

impl Snapshot {
    /// Reads `ARCHIVE/web/TIME/ORIGINAL`.
    fn at(url: &Url) -> Option<Self> {
        let (time, original) =
            url[Position::BeforePath..].strip_prefix("/web/")?.split_once('/')?;
        let time = time.trim_end_matches(UNCHANGED);
        let made = TimeZone::UTC.to_timestamp(DateTime::strptime(TIME_FORMAT, time).ok()?).ok()?;
        Some(Self {
            made,
            original: original.parse().ok()?,
            unchanged: url.join(&format!("/web/{time}{UNCHANGED}/{original}")).ok()?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn builds_the_snapshot_url_on_the_archive_host() {
        let url = "https://a.test/p?q=1".parse().unwrap();
        for (api, origin) in [
            ("https://archive.org/wayback/available", "https://web.archive.org"),
            ("http://mirror.test:81/available?key=1", "http://mirror.test:81"),
        ] {
            let snapshot_url = build_snapshot_url(&api.parse().unwrap(), &url, "20270101000000");
            assert_eq!(snapshot_url.as_str(), format!("{origin}/web/20270101000000id_/{url}"));
        }
    }
}
