//! Which navigations from a public page to a private site are the return from a sign-on.

use std::collections::HashSet;

use url::{Origin, Url, form_urlencoded};

use crate::{Document, Failure, Reason, Zone};

/// Parameters that name where an identity provider sends the browser afterwards.
const CALLBACK_PARAMETERS: &[&str] = &["redirect_uri", "wreply"];
/// One of these fields carries the response in SAML, OpenID Connect and WS-Federation.
const RESPONSE_FIELDS: &[&str] = &["SAMLResponse", "SAMLart", "code", "id_token", "wresult"];
/// The other fields that these protocols post.
const AUXILIARY_FIELDS: &[&str] = &[
    "RelayState",
    "SigAlg",
    "Signature",
    "access_token",
    "client_info",
    "expires_in",
    "iss",
    "scope",
    "session_state",
    "state",
    "token_type",
    "user",
    "wa",
    "wctx",
];

/// The private origins to which one frame, or one chain of redirects, may return.
#[derive(Clone, Default)]
pub struct ReturnPolicy {
    get_origins: HashSet<Origin>,
    /// The origins that await the form post of a sign-on.
    post_origins: HashSet<Origin>,
}

impl ReturnPolicy {
    /// Records an authorized navigation to the private `url`, which ends any sign-on.
    pub fn record_visit(&mut self, url: &Url) {
        self.get_origins.insert(url.origin());
        self.post_origins.clear();
    }

    /// Records that the private `source` sends the browser to a public site with `request`.
    pub fn record_sign_on(&mut self, source: &Url, request: SignOnRequest) {
        let origin = request.callback.as_ref().unwrap_or(source).origin();
        if request.expects_form_post {
            self.post_origins.insert(origin.clone());
        }
        self.get_origins.insert(origin);
    }

    pub fn allows_get(&self, url: &Url) -> bool {
        self.get_origins.contains(&url.origin())
    }

    /// Whether `body` is a sign-on response, and nothing else, that the origin of `url` awaits.
    pub fn allows_post(&self, url: &Url, body: &str) -> bool {
        let names = || form_urlencoded::parse(body.as_bytes()).map(|(name, _)| name);
        let is_response = |name: &str| RESPONSE_FIELDS.contains(&name);
        self.post_origins.contains(&url.origin())
            && names().any(|name| is_response(&name))
            && names().all(|name| is_response(&name) || AUXILIARY_FIELDS.contains(&&*name))
    }
}

/// An authentication request to an identity provider.
pub struct SignOnRequest {
    callback: Option<Url>,
    expects_form_post: bool,
}

impl SignOnRequest {
    /// Returns `None` if the request for `url`, with the form `body`, starts no sign-on.
    pub fn parse(url: &Url, body: &str) -> Option<Self> {
        let mut request = Self { callback: None, expects_form_post: false };
        for (name, value) in url.query_pairs().chain(form_urlencoded::parse(body.as_bytes())) {
            match (&*name, &*value) {
                ("SAMLRequest", _) | ("response_mode", "form_post") | ("wa", "wsignin1.0") => {
                    request.expects_form_post = true;
                }
                (name, value) if CALLBACK_PARAMETERS.contains(&name) => {
                    request.callback = value.parse().ok();
                }
                _ => {}
            }
        }
        (request.expects_form_post || request.callback.is_some()).then_some(request)
    }
}

/// Returns the failure of a navigation from a public page to `url`, which is in `zone`. For an
/// unknown zone, the gate replaces it with the reason why the host is unreachable.
pub fn create_crossing_failure(url: Url, zone: Option<Zone>) -> Failure {
    let failure = match zone {
        Some(_) => {
            let origin = url.origin().ascii_serialization();
            Failure::new(Reason::AddressDenied, "from a public page to a private address")
                .with_detail(format!(
                    "A public page led to the private address {origin}, which is allowed only as \
                     the return from a sign-on. Request that URL directly."
                ))
        }
        None => Failure::new(Reason::ConnectionFailed, "the host is unreachable"),
    };
    failure.at(Document::unanswered(url))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_url(text: &str) -> Url {
        text.parse().unwrap()
    }

    fn start_sign_on(query: &str) -> ReturnPolicy {
        let (mut policy, source) = (ReturnPolicy::default(), parse_url("http://wiki.test/login"));
        policy.record_visit(&source);
        let url = parse_url(&format!("https://idp.test/?{query}"));
        if let Some(request) = SignOnRequest::parse(&url, "") {
            policy.record_sign_on(&source, request);
        }
        policy
    }

    #[test]
    fn allows_get_to_visited_origin_and_callback() {
        let policy = start_sign_on("redirect_uri=https://auth.test/callback");
        assert!(policy.allows_get(&parse_url("http://wiki.test/home")));
        assert!(policy.allows_get(&parse_url("https://auth.test/callback?code=1")));
        assert!(!policy.allows_get(&parse_url("http://wiki.test:8080/")));
    }

    #[test]
    fn allows_post_only_as_awaited_sign_on_response() {
        for (query, url, body, expected) in [
            ("SAMLRequest=a", "http://wiki.test/acs", "SAMLResponse=b&RelayState=c", true),
            ("response_mode=form_post", "http://wiki.test/callback", "code=b&state=c", true),
            ("next=a", "http://wiki.test/acs", "SAMLResponse=b", false),
            ("SAMLRequest=a", "http://router.test/acs", "SAMLResponse=b", false),
            ("SAMLRequest=a", "http://wiki.test/acs", "SAMLResponse=b&delete=all", false),
            ("SAMLRequest=a", "http://wiki.test/acs", "", false),
        ] {
            let is_allowed = start_sign_on(query).allows_post(&parse_url(url), body);
            assert_eq!(is_allowed, expected, "{query} {url} {body}");
        }
    }
}
