//! One order's way to a document: redirects and refreshes, with cookies on every hop.

mod redirect_guard;

use abg_page::mask::Mask;
use abg_protocol::{
    BrowserConfig, Document, Failure, Page, RawResponse, Reading, Reason, SeenValues, Session,
    is_redirect, is_web,
};
use http::header::{LOCATION, SET_COOKIE};
use percent_encoding::{CONTROLS, percent_encode};
use url::{Origin, Url};

use self::redirect_guard::RedirectGuard;
use crate::jar::Jar;
use crate::persona::Persona;
use crate::response::parse;
use crate::robots;
use crate::transport::{Transport, text};

/// The Fetch standard's limit. Refreshes count too.
const MAX_REDIRECTS: usize = 20;

pub struct Visit<'a> {
    transport: &'a mut Transport,
    persona: Persona,
    jar: Jar,
    seen_values: SeenValues,
    /// With a saved login, its values and those that the site has set since.
    mask: Option<Mask>,
    redirects: usize,
    /// The robots.txt rules that redirects to this origin are held to.
    robots: Option<(Origin, String)>,
    /// The last page that led on by a refresh.
    initiator: Option<Url>,
    redirect_guard: RedirectGuard,
}

impl<'a> Visit<'a> {
    pub fn new(transport: &'a mut Transport, browser: &BrowserConfig, session: Session) -> Self {
        Self {
            transport,
            persona: Persona::new(session.ua, browser),
            jar: Jar::new(session.cookies, session.origins),
            seen_values: SeenValues::default(),
            mask: None,
            redirects: 0,
            robots: None,
            initiator: None,
            redirect_guard: RedirectGuard::default(),
        }
    }

    /// Follows no redirect to the origin of `url` that its robots.txt `rules` forbid.
    pub fn obey(&mut self, url: &Url, rules: Option<String>) {
        self.robots = rules.map(|rules| (url.origin(), rules));
    }

    pub fn set_mask(&mut self, mask: Option<Mask>) {
        self.mask = mask;
    }

    /// The page at `url`, after redirects and refreshes.
    pub async fn read(&mut self, mut url: Url, reading: &Reading) -> Result<Page, Failure> {
        loop {
            let response = self.get(url).await?;
            let parsed = parse(&response);
            match parsed.refresh() {
                Some(next) => {
                    url = self.follow(&response.url, response.status, next.as_str()).await?
                }
                None if let Some(mask) = &self.mask => return parsed.with_mask(mask).read(reading),
                None => return parsed.read(reading),
            }
            self.initiator = Some(response.url.clone());
        }
    }

    /// The response at `url`, after redirects, whatever its status.
    pub async fn get(&mut self, mut url: Url) -> Result<RawResponse, Failure> {
        loop {
            let cookies = self.jar.pairs_for(&url, self.initiator.as_ref());
            let response = self.transport.send(&self.persona, &url, &cookies).await?;
            for header in response.headers().get_all(SET_COOKIE) {
                let header = text(header.as_bytes());
                self.seen_values.note_header(&header);
                if let Some(mask) = &mut self.mask {
                    mask.add_set_cookie(&header);
                }
            }
            self.jar.apply_response(response.headers(), &url);
            match (response.status().as_u16(), response.headers().get(LOCATION)) {
                (status, Some(location)) if is_redirect(status) => {
                    // As in a browser, its bytes go back to the site as they came, UTF-8 or not.
                    let location = percent_encode(location.as_bytes(), CONTROLS).to_string();
                    url = self.follow(&url, status, &location).await?;
                }
                _ => return self.transport.receive(url, response).await,
            }
        }
    }

    async fn follow(&mut self, from: &Url, status: u16, location: &str) -> Result<Url, Failure> {
        let failed = |reason, evidence: String| {
            Failure::new(reason, evidence).at(Document::answered(from.clone(), status))
        };
        self.redirects += 1;
        if self.redirects > MAX_REDIRECTS {
            return Err(failed(Reason::RedirectLoop, format!("over {MAX_REDIRECTS} redirects")));
        }
        let mut to =
            from.join(location).map_err(|error| failed(Reason::BadRedirect, error.to_string()))?;
        // Credentials in a URL would be sent, and shown in the result.
        let credentials_removed = to.set_username("").and(to.set_password(None));
        if !is_web(&to) || credentials_removed.is_err() {
            return Err(failed(Reason::BadRedirect, format!("a {}: URL", to.scheme())));
        }
        if to.fragment().is_none() {
            to.set_fragment(from.fragment());
        }
        if let Some((origin, rules)) = &self.robots
            && *origin == to.origin()
            && robots::forbids(rules, &to)
        {
            let failure = Failure::new(Reason::RobotsDenied, "a redirect leads there");
            return Err(failure.at(Document::unanswered(to)));
        }
        if let Some(gate) = &self.transport.gate {
            self.redirect_guard.check_redirect(gate, from, &to).await?;
        }
        Ok(to)
    }

    pub fn into_session(self) -> Session {
        Session {
            ua: Some(self.persona.user_agent),
            seen_values: self.seen_values,
            ..self.jar.into_session()
        }
    }
}
