//! One visit's cookies, under the rules of RFC 6265bis.

use std::collections::HashSet;

use abg_protocol::{
    Cookie, CookieKey, Deletions, OriginStorage, PartitionKey, SameSite, Session, SetCookie,
    StorageKey, clock, matches_domain, matches_path,
};
use http::HeaderMap;
use http::header::{DATE, SET_COOKIE};
use url::{Host, Url};

use crate::headers::is_trustworthy;
use crate::transport::text;

/// What Chrome keeps for one domain. It bounds what a site can add to an outcome.
const MAX_NEW_COOKIES: usize = 180;

pub struct Jar {
    /// In order of creation.
    cookies: Vec<Cookie>,
    capacity: usize,
    /// The keys of the initial cookies that the site has not set again.
    initial_keys: HashSet<CookieKey>,
    /// No script runs in this provider, so only `Clear-Site-Data` changes localStorage.
    origins: Vec<OriginStorage>,
    deleted: Deletions,
}

impl Jar {
    pub fn new(mut cookies: Vec<Cookie>, origins: Vec<OriginStorage>) -> Self {
        cookies.retain(|cookie| !cookie.domain.strip_prefix('.').is_some_and(is_public_suffix));
        Self {
            capacity: cookies.len() + MAX_NEW_COOKIES,
            initial_keys: cookies.iter().map(Cookie::identity).collect(),
            cookies,
            origins,
            deleted: Deletions::default(),
        }
    }

    /// The `name=value` pairs for a request. `initiator` is the page that began the navigation, if
    /// one did. As in Chrome, only that counts for `SameSite`, and not the redirects on the way.
    pub fn pairs_for(&self, url: &Url, initiator: Option<&Url>) -> Vec<String> {
        let cross_site = initiator.is_some_and(|page| !is_same_site(page, url));
        let withheld = |cookie: &Cookie| cross_site && cookie.same_site == Some(SameSite::Strict);
        let mut cookies: Vec<_> = self
            .cookies
            .iter()
            .filter(|cookie| goes_to(cookie, url) && !withheld(cookie))
            .collect();
        cookies.sort_by_key(|cookie| std::cmp::Reverse(cookie.path.len()));
        let pair = |cookie: &Cookie| match cookie.name.as_str() {
            "" => cookie.value.clone(),
            name => format!("{name}={}", cookie.value),
        };
        cookies.into_iter().map(pair).collect()
    }

    /// Applies the `Set-Cookie` and `Clear-Site-Data` headers of a response from `url`.
    pub fn apply_response(&mut self, headers: &HeaderMap, url: &Url) {
        let date_header = headers.get(DATE).and_then(|date| date.to_str().ok());
        for header in headers.get_all(SET_COOKIE) {
            self.store(&text(header.as_bytes()), url, date_header);
        }
        let directives = headers.get_all("clear-site-data").into_iter();
        let directives = directives.filter_map(|it| it.to_str().ok()).flat_map(|it| it.split(','));
        for directive in directives.filter(|_| is_trustworthy(url)).map(str::trim) {
            if matches!(directive, r#""cookies""# | r#""*""#) {
                self.clear_cookies(url);
            }
            if matches!(directive, r#""storage""# | r#""*""#) {
                self.clear_local_storage(url);
            }
        }
    }

    /// Takes a `Set-Cookie` header that `url` sent, if a browser would.
    fn store(&mut self, header: &str, url: &Url, date_header: Option<&str>) {
        let Some(cookie) = create_cookie(header, url, date_header) else { return };
        if !is_trustworthy(url) && self.cookies.iter().any(|old| shadows(&cookie, old)) {
            return;
        }
        let key = cookie.identity();
        let index =
            self.cookies.iter().position(|old| old.name == key.name && old.identity() == key);
        let is_deletion = cookie.has_expired(clock::now());
        let mut has_overridden = false;
        for old in self.cookies.iter_mut().filter(|old| old.is_inferred_copy_of(&key)) {
            has_overridden |=
                old.inferred_scope.get_or_insert_default().overrides.insert(key.clone());
        }
        self.initial_keys.remove(&key);
        if is_deletion {
            if index.map(|index| self.cookies.remove(index)).is_some() || has_overridden {
                self.deleted.cookies.insert(key);
            }
            return;
        }
        self.deleted.cookies.remove(&key);
        match index {
            Some(index) => self.cookies[index] = cookie,
            None if self.cookies.len() < self.capacity => {
                self.cookies.retain(|old| {
                    !old.is_unpartitioned_copy_of(&key)
                        || !self.initial_keys.contains(&old.identity())
                });
                self.cookies.push(cookie);
            }
            None => {}
        }
    }

    /// Deletes the cookies of the registrable domain of `url`, except those of other partitions.
    fn clear_cookies(&mut self, url: &Url) {
        let domain = format!(".{}", get_site_host(url));
        let is_cleared = |cookie: &mut Cookie| {
            matches_domain(&domain, cookie.bare_domain()) && is_in_partition(cookie, url)
        };
        let cleared = self.cookies.extract_if(.., is_cleared);
        self.deleted.cookies.extend(cleared.map(|cookie| cookie.identity()));
    }

    fn clear_local_storage(&mut self, url: &Url) {
        let origin = url.origin().ascii_serialization();
        let storages = self.origins.iter_mut().filter(|storage| storage.origin == origin);
        let items = storages.flat_map(|storage| storage.local_storage.drain(..));
        let keys = items.map(|item| StorageKey { origin: origin.clone(), name: item.name });
        self.deleted.local_storage.extend(keys);
    }

    /// Returns the unexpired cookies, the localStorage and the deletions.
    pub fn into_session(self) -> Session {
        let Self { mut cookies, origins, deleted, .. } = self;
        cookies.retain(|cookie| !cookie.has_expired(clock::now()));
        Session { cookies, origins, deleted, ..Session::default() }
    }
}

/// Returns the registrable domain of `url`, or its host if it has none.
fn get_site_host(url: &Url) -> &str {
    url.domain().and_then(psl::domain_str).or(url.host_str()).unwrap_or_default()
}

/// Whether both URLs have one scheme and one registrable domain.
fn is_same_site(one: &Url, other: &Url) -> bool {
    one.scheme() == other.scheme() && get_site_host(one) == get_site_host(other)
}

/// Returns the partition of a top-level navigation to `url`, which every request here is.
fn get_partition_key(url: &Url) -> PartitionKey {
    let top_level_site = format!("{}://{}", url.scheme(), get_site_host(url));
    PartitionKey { top_level_site, has_cross_site_ancestor: false }
}

fn is_in_partition(cookie: &Cookie, url: &Url) -> bool {
    cookie.partition_key.as_ref().is_none_or(|key| *key == get_partition_key(url))
}

fn is_public_suffix(domain: &str) -> bool {
    psl::suffix(domain.as_bytes()).is_some_and(|suffix| suffix.is_known() && suffix == domain)
}

/// Whether `new` would replace a Secure cookie or be sent in its stead (RFC 6265bis, section 5.7).
fn shadows(new: &Cookie, old: &Cookie) -> bool {
    let dotted = |cookie: &Cookie| format!(".{}", cookie.bare_domain());
    old.secure
        && old.name == new.name
        && (dotted(new).ends_with(&dotted(old)) || dotted(old).ends_with(&dotted(new)))
        && matches_path(&old.path, &new.path)
}

fn goes_to(cookie: &Cookie, url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    matches_path(&cookie.path, url.path())
        && cookie.covers_host(host)
        && (!cookie.secure || is_trustworthy(url))
        && !cookie.has_expired(clock::now())
        && is_in_partition(cookie, url)
        && !cookie.is_overridden_for(host, url.path())
}

/// Returns the cookie that `header` sets, unless `url` may not set it (RFC 6265bis, section 5.7).
fn create_cookie(header: &str, url: &Url, date_header: Option<&str>) -> Option<Cookie> {
    let parsed = SetCookie::parse(header)?;
    let host = url.host_str()?;
    let domain = match (&parsed.domain, url.host()?) {
        (Some(domain), Host::Domain(_)) if psl::domain_str(domain).is_some() => {
            format!(".{domain}")
        }
        // An address or a public suffix may set cookies for itself alone.
        (Some(domain), _) if domain != host => return None,
        _ => host.to_owned(),
    };
    let directory = url.path().rsplit_once('/').map(|(directory, _)| directory);
    let cookie = Cookie {
        name: parsed.name.to_owned(),
        value: parsed.value.to_owned(),
        domain,
        path: parsed.path.or(directory.filter(|it| !it.is_empty())).unwrap_or("/").to_owned(),
        expires: parsed.get_expiry(clock::now(), date_header),
        secure: parsed.secure,
        http_only: parsed.http_only,
        same_site: parsed.same_site,
        partition_key: parsed.partitioned.then(|| get_partition_key(url)),
        inferred_scope: None,
    };
    let name = cookie.name.to_ascii_lowercase();
    let for_host = name.starts_with("__host-");
    let needs_http_only = name.starts_with("__http-") || name.starts_with("__host-http-");
    let needs_secure = for_host
        || needs_http_only
        || name.starts_with("__secure-")
        || parsed.partitioned
        || cookie.same_site == Some(SameSite::None);
    let allowed = if cookie.secure { is_trustworthy(url) } else { !needs_secure }
        && cookie.covers_host(host)
        && (!needs_http_only || cookie.http_only)
        && (!for_host || (parsed.domain.is_none() && parsed.path == Some("/")));
    allowed.then_some(cookie)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn url(text: &str) -> Url {
        text.parse().unwrap()
    }

    fn jar(from: &str, headers: &[&str]) -> Jar {
        let mut jar = Jar::new(Vec::new(), Vec::new());
        headers.iter().for_each(|header| jar.store(header, &url(from), None));
        jar
    }

    #[test]
    fn a_cookie_goes_only_where_its_attributes_allow() {
        let site = "https://example.com/";
        for (from, header, to, sent) in [
            (site, "a=1", "http://example.com:8080/x", true),
            (site, "a=1", "https://www.example.com/", false),
            (site, "a=1; Domain=Example.com", "https://www.example.com/", true),
            (site, "a=1; Domain=example.com", "https://notexample.com/", false),
            (site, "a=1; Domain=other.com", "https://other.com/", false),
            (site, "a=1; Domain=com", "https://other.com/", false),
            (site, "a=1; Domain=com", site, false),
            ("https://a.github.io/", "a=1; Domain=github.io", "https://b.github.io/", false),
            ("https://a.test/", "a=1; Domain=test", "https://b.test/", false),
            ("http://intranet/", "a=1; Domain=intranet", "http://intranet/", true),
            ("http://192.0.2.1/", "a=1; Domain=192.0.2.1", "http://192.0.2.1/", true),
            ("http://192.0.2.1/", "a=1; Domain=2.1", "http://198.0.2.1/", false),
            (site, "a=1; Path=/app", "https://example.com/app", true),
            (site, "a=1; Path=/app", "https://example.com/app/x", true),
            (site, "a=1; Path=/app", "https://example.com/application", false),
            ("https://example.com/app/login", "a=1", site, false),
            (site, "a=1; Secure", site, true),
            (site, "a=1; Secure", "http://example.com/", false),
            ("http://example.com/", "a=1; Secure", site, false),
            ("http://localhost/", "a=1; Secure", "http://localhost/", true),
            (site, "a=1; Max-Age=60", site, true),
            (site, "a=1; Max-Age=0", site, false),
            (site, "a=1; Expires=Wed, 21 Oct 2015 07:28:00 GMT", site, false),
            (site, "a=1; SameSite=None", site, false),
            (site, "__Secure-a=1", site, false),
            (site, "__Host-a=1; Secure; Path=/", site, true),
            (site, "__Host-a=1; Secure", site, false),
            (site, "__host-a=1; Path=/", site, false),
            (site, "__Host-a=1; Secure; Path=/; Domain=example.com", site, false),
        ] {
            let pairs = jar(from, &[header]).pairs_for(&url(to), None);
            assert_eq!(pairs.len(), usize::from(sent), "{header} from {from} to {to}");
        }
    }

    #[test]
    fn cookies_are_replaced_deleted_and_sent_longest_path_first() {
        let headers = ["a=1", "b=\"x%20y\"", "c=3", "d=4; Path=/app", "a=2", "c=; Max-Age=-1"];
        let jar = jar("https://example.com/", &headers);
        let pairs = jar.pairs_for(&url("https://example.com/app"), None);
        assert_eq!(pairs, ["d=4", "a=2", "b=\"x%20y\""]);
        assert_eq!(jar.into_session().cookies.len(), 3);
    }

    #[test]
    fn plain_http_cannot_replace_a_secure_cookie() {
        let mut jar = jar("https://example.com/", &["a=1; Secure"]);
        jar.store("a=2", &url("http://example.com/"), None);
        jar.store("a=3; Domain=example.com", &url("http://www.example.com/"), None);
        assert_eq!(jar.pairs_for(&url("https://example.com/"), None), ["a=1"]);
    }

    #[test]
    fn a_strict_cookie_is_withheld_when_a_page_of_another_site_leads_there() {
        let site = "https://example.com/";
        let jar = jar(site, &["strict=1; SameSite=Strict", "lax=1; SameSite=Lax"]);
        let from = |page: Option<&str>| jar.pairs_for(&url(site), page.map(url).as_ref());
        assert_eq!(from(None), ["strict=1", "lax=1"]);
        assert_eq!(from(Some("https://www.example.com/")), ["strict=1", "lax=1"]);
        assert_eq!(from(Some("https://example.org/")), ["lax=1"]);
        assert_eq!(from(Some("http://example.com/")), ["lax=1"]);
    }

    #[test]
    fn reports_only_cookies_that_stay_deleted() {
        let headers =
            ["a=1", "b=1", "a=; Max-Age=0", "b=; Max-Age=0", "b=2", "unknown=; Max-Age=0"];
        let deleted = jar("https://example.com/", &headers).into_session().deleted.cookies;
        assert_eq!(deleted.iter().map(|key| &key.name).collect::<Vec<_>>(), ["a"]);
    }

    #[test]
    fn a_brought_cookie_for_a_public_suffix_is_dropped() {
        let mut cookies = jar("https://example.co.uk/", &["a=1"]).cookies;
        cookies[0].domain = ".co.uk".to_owned();
        assert!(Jar::new(cookies, Vec::new()).cookies.is_empty());
    }

    /// Each line of the input is a `Set-Cookie` header, as HTTP allows one.
    #[test]
    fn fuzz_cookie_jar() {
        abg_fuzz::run("cookie_jar", |input| {
            let input = String::from_utf8_lossy(input);
            let is_header = |line: &&str| http::HeaderValue::from_bytes(line.as_bytes()).is_ok();
            let headers: Vec<_> = input.lines().filter(is_header).collect();
            let stored = jar("https://www.example.co.uk/a/b", &headers);
            for other in ["https://other.co.uk/a/b", "https://notexample.co.uk/", "https://co.uk/"]
            {
                assert_eq!(stored.pairs_for(&url(other), None), [""; 0], "{other}");
            }
            for Cookie { name, value, domain, path, .. } in stored.into_session().cookies {
                let own = ["www.example.co.uk", ".www.example.co.uk", ".example.co.uk"];
                assert!(own.contains(&&*domain) && path.starts_with('/'), "{domain} {path}");
                assert!(!name.contains([';', '=']) && !value.contains(';'));
            }

            let mut signed_in = jar("https://example.com/", &["sid=1; Secure"]);
            headers
                .iter()
                .for_each(|header| signed_in.store(header, &url("http://example.com/"), None));
            let mut sent = signed_in.pairs_for(&url("https://example.com/a/b"), None);
            sent.retain(|pair| pair.starts_with("sid="));
            assert_eq!(sent, ["sid=1"], "plain http replaced a Secure cookie");
        });
    }
}
