//! The headers of a navigation, in each browser's order and spelling.

use http::header::{HOST, HeaderMap, HeaderName, HeaderValue, InvalidHeaderValue};
use url::{Host, Url};
use wreq_proto::ext::OnPreserveHeaderCallback;

use crate::persona::{Family, Persona};

#[rustfmt::skip]
fn order(family: Family) -> &'static [&'static str] {
    match family {
        Family::Chrome => &[
            "Connection", "sec-ch-ua", "sec-ch-ua-mobile", "sec-ch-ua-platform",
            "Upgrade-Insecure-Requests", "User-Agent", "Accept", "Sec-Fetch-Site", "Sec-Fetch-Mode",
            "Sec-Fetch-User", "Sec-Fetch-Dest", "Accept-Encoding", "Accept-Language", "Cookie",
            "Priority",
        ],
        Family::Firefox => &[
            "User-Agent", "Accept", "Accept-Language", "Accept-Encoding", "Connection", "Cookie",
            "Upgrade-Insecure-Requests", "Sec-Fetch-Dest", "Sec-Fetch-Mode", "Sec-Fetch-Site",
            "Sec-Fetch-User", "Priority", "TE",
        ],
        Family::Safari => &[
            "Sec-Fetch-Dest", "User-Agent", "Accept", "Sec-Fetch-Site", "Sec-Fetch-Mode",
            "Accept-Language", "Priority", "Accept-Encoding", "Cookie", "Connection",
        ],
    }
}

const DOCUMENT_TYPES: &str = "text/html,application/xhtml+xml,application/xml;q=0.9";
const CHROME_TYPES: &str =
    "image/avif,image/webp,image/apng,*/*;q=0.8,application/signed-exchange;v=b3;q=0.7";
/// The oldest Chrome that was seen to ask for JPEG XL.
const JPEG_XL_SINCE: usize = 156;

/// Browsers keep some headers, codings and cookies for TLS and for the machine itself.
pub fn is_trustworthy(url: &Url) -> bool {
    url.scheme() == "https"
        || url.host().is_some_and(|host| match host {
            Host::Domain(name) => name.rsplit('.').next() == Some("localhost"),
            Host::Ipv4(address) => address.is_loopback(),
            Host::Ipv6(address) => address.is_loopback(),
        })
}

/// The version of HTTP is known only after the handshake, so both forms are made beforehand.
pub struct Headers {
    http1: Vec<(&'static str, HeaderValue)>,
    http2: HeaderMap,
}

impl Headers {
    /// `cookies` are `name=value` pairs.
    pub fn new(
        persona: &Persona,
        url: &Url,
        cookies: &[String],
    ) -> Result<Self, InvalidHeaderValue> {
        let mut headers = Self { http1: Vec::new(), http2: HeaderMap::new() };
        for &name in order(persona.family) {
            let (http1, http2) = match name {
                "Cookie" if cookies.is_empty() => continue,
                "Cookie" => (Some(cookies.join("; ")), cookies.to_vec()),
                "Connection" => (Some("keep-alive".to_owned()), Vec::new()),
                "Priority" => (None, vec!["u=0, i".to_owned()]),
                "TE" => (None, vec!["trailers".to_owned()]),
                _ => match value(name, persona, is_trustworthy(url)) {
                    Some(value) => (Some(value.clone()), vec![value]),
                    None => continue,
                },
            };
            if let Some(value) = http1 {
                headers.http1.push((name, HeaderValue::from_bytes(value.as_bytes())?));
            }
            let lower_case = HeaderName::try_from(name).expect("the names above are valid");
            for value in http2 {
                headers.http2.append(&lower_case, HeaderValue::from_bytes(value.as_bytes())?);
            }
        }
        Ok(headers)
    }
}

/// The value of a header that is the same in both versions, if it is sent.
fn value(name: &str, persona: &Persona, trustworthy: bool) -> Option<String> {
    let hints = persona.hints.as_ref();
    let value = match (name, persona.family) {
        ("User-Agent", _) => &persona.user_agent,
        ("Accept", Family::Chrome) if hints.is_some_and(|it| it.major < JPEG_XL_SINCE) => {
            &format!("{DOCUMENT_TYPES},{CHROME_TYPES}")
        }
        ("Accept", Family::Chrome) => &format!("{DOCUMENT_TYPES},image/jxl,{CHROME_TYPES}"),
        ("Accept", _) => &format!("{DOCUMENT_TYPES},*/*;q=0.8"),
        ("Accept-Language", _) => &persona.accept_language,
        ("Upgrade-Insecure-Requests", _) => "1",
        ("Accept-Encoding", _) if !trustworthy => "gzip, deflate",
        ("Accept-Encoding", Family::Safari) => "gzip, deflate, br",
        ("Accept-Encoding", _) => "gzip, deflate, br, zstd",
        _ if !trustworthy => return None,
        ("sec-ch-ua", _) => &hints?.sec_ch_ua(),
        ("sec-ch-ua-mobile", _) => &format!("?{}", u8::from(hints?.mobile)),
        ("sec-ch-ua-platform", _) => &format!("\"{}\"", hints?.platform),
        ("Sec-Fetch-Site", _) => "none",
        ("Sec-Fetch-Mode", _) => "navigate",
        ("Sec-Fetch-User", _) => "?1",
        ("Sec-Fetch-Dest", _) => "document",
        _ => return None,
    };
    Some(value.to_owned())
}

/// wreq calls the first method for HTTP/2 and the second for HTTP/1.
impl OnPreserveHeaderCallback for Headers {
    fn call(&self, headers: &mut HeaderMap) {
        headers.clone_from(&self.http2);
    }

    fn call_visit(
        &self,
        headers: &mut HeaderMap,
        write: &mut dyn FnMut(&dyn AsRef<[u8]>, &HeaderValue),
    ) {
        headers.get(HOST).into_iter().for_each(|host| write(&"Host", host));
        self.http1.iter().for_each(|(name, value)| write(name, value));
    }
}
