//! The logins that one fetch, browsing session or site lease holds.

use std::collections::HashSet;
use std::sync::Mutex;
use std::time::Duration;

use abg_mask::Mask;
use abg_protocol::clock::now;
use abg_protocol::{Cookie, Document, Failure, SameSite, Session};
use url::Url;

use super::LoginError;
use super::choice::{fitting, usable};
use super::login::{Login, folded};
use super::notes::{Facts, LoginNotes, is_signed_out};
use super::refresh::Known;
use super::scope::host_of;
use super::store::{Event, Intent, Records, Store};
use super::update_queue::{LoginChanges, PendingUpdate, UpdateQueue};
use crate::deadline::Deadline;
use crate::gate::Access;
use crate::sync::Locked;

/// Naming a login that would fit is a courtesy, and a locked or broken store must not cost a page.
const HINT_TIME: Duration = Duration::from_secs(2);
/// A page that rewrites its storage at every click would otherwise fill the gateway's memory with
/// values that are long gone. Beyond this, only the current ones are remembered.
const MAX_REMEMBERED_BYTES: usize = 32 << 20;

/// With no login in it, it sends, saves and masks nothing.
pub struct Held {
    store: Store,
    update_queue: UpdateQueue,
    /// The URL that the logins were loaded for.
    url: Url,
    names: Vec<String>,
    state: Mutex<State>,
}

struct State {
    logins: Vec<Login>,
    known: Known,
    mask: Mask,
}

impl Held {
    pub(super) fn new(
        store: Store,
        update_queue: UpdateQueue,
        logins: Vec<Login>,
        url: &Url,
    ) -> Self {
        let names = logins.iter().map(|login| login.name.clone()).collect();
        Self { store, update_queue, url: url.clone(), names, state: Mutex::new(State::new(logins)) }
    }

    pub fn names(&self) -> Vec<&str> {
        self.names.iter().map(String::as_str).collect()
    }

    pub fn has(&self, name: &str) -> bool {
        self.names.iter().any(|own| folded(own) == folded(name))
    }

    pub fn is_empty(&self) -> bool {
        self.names.is_empty()
    }

    /// What a new container is given. None of it is news when that reports it back.
    pub fn hand_out(&self) -> Option<Session> {
        self.session().inspect(|session| drop(self.state.locked().known.updates(session, now())))
    }

    /// With every value that was absorbed so far.
    pub(super) fn session(&self) -> Option<Session> {
        let (state, now) = (self.state.locked(), now());
        let sessions = || state.logins.iter().map(|login| &login.secret.session);
        let (host, path) = (self.url.host_str().unwrap_or_default(), self.url.path());
        let (mut cookies, mut origins) = (HashSet::new(), HashSet::new());
        (!self.is_empty()).then(|| Session {
            ua: sessions().find_map(|session| session.ua.clone()),
            cookies: sessions()
                .flat_map(|session| &session.cookies)
                .filter(|cookie| !cookie.has_expired(now) && !cookie.is_overridden_for(host, path))
                .filter(|cookie| cookies.insert(cookie.identity()))
                .map(|cookie| repair_same_site(cookie.clone(), &self.url))
                .collect(),
            origins: sessions()
                .flat_map(|session| &session.origins)
                .filter(|storage| origins.insert(&storage.origin))
                .cloned()
                .collect(),
            ..Session::default()
        })
    }

    /// What a container that holds these logins may reach when it is asked for `url`.
    pub fn access(&self, url: &Url) -> Access {
        let confine = |access: Access, login: &Login| match &login.secret.confine_to {
            Some(listed) => {
                let listed = listed.iter().filter_map(|hosts| hosts.parse().ok());
                access.confined_to(login.domains().patterns().chain(listed).collect())
            }
            None => access,
        };
        self.state.locked().logins.iter().fold(Access::to(url), confine)
    }

    /// Records one more use, and refuses it if a login was disabled or deleted meanwhile.
    pub async fn visit(&self, url: &Url, tool: &'static str) -> Result<(), Failure> {
        if self.is_empty() {
            return Ok(());
        }
        let ids: Vec<_> = self.state.locked().logins.iter().map(|login| login.id).collect();
        let (names, url) = (self.names.clone(), url.clone());
        let record = move |records: &Records| {
            let labels = records.labels()?;
            let still_usable = |(&id, name): (&i64, &String)| {
                usable(labels.iter().find(|label| label.id == id), name).map(|label| &*label.name)
            };
            match ids.iter().zip(&names).map(still_usable).collect::<Result<Vec<_>, _>>() {
                Ok(names) => record_use(records, names, &url, tool).map(Ok),
                Err(refusal) => Ok(Err(refusal)),
            }
        };
        self.store.transact(Intent::Change, record).await?
    }

    /// Merges the state that a container reported: its values are masked from now on, and its
    /// changes are saved. [`Self::get_save_error`] reports a failure to save.
    pub async fn absorb(&self, reported: Option<&Session>) {
        let Some(reported) = reported.filter(|_| !self.is_empty()) else { return };
        let updates = self.state.locked().absorb(reported);
        self.update_queue.save_updates(updates).await;
    }

    /// Returns the store's error while changes to one of the logins are unsaved.
    pub fn get_save_error(&self) -> Option<String> {
        let queue = &self.update_queue;
        self.state.locked().logins.iter().find_map(|login| queue.get_error_message(login.id))
    }

    pub fn mask(&self, text: &mut String) {
        self.state.locked().mask.apply_in_place(text);
    }

    /// Whether `document` might be another if a script had read the logins' localStorage.
    pub fn needs_scripts(&self, asked: &Url, document: &Document) -> bool {
        let Some(session) = self.session().filter(|it| !it.origins.is_empty()) else {
            return false;
        };
        let (origin, host) = (document.url.origin().ascii_serialization(), host_of(&document.url));
        let covers = |cookie: &&Cookie| host.as_ref().is_some_and(|host| cookie.covers_host(host));
        // A session that lives in a cookie is HttpOnly, and the storage then holds only preferences.
        let lives_in_storage = session.origins.iter().any(|storage| storage.origin == origin)
            && !session.cookies.iter().filter(covers).any(|cookie| cookie.http_only)
            && document.content_type.as_deref() == Some("text/html");
        lives_in_storage || is_signed_out(asked, document)
    }

    pub fn covers(&self, url: &Url) -> bool {
        self.state.locked().logins.iter().any(|login| login.domains().cover(url))
    }

    /// What to tell the caller who asked for `asked` and got `document`.
    pub async fn notes(&self, asked: &Url, document: Option<&Document>) -> LoginNotes {
        let mut notes = self.get_page_notes(asked, document).await;
        notes.add_save_error(self.get_save_error());
        notes
    }

    /// Returns [`Self::notes`] without the save error, which can change while the page does not.
    pub async fn get_page_notes(&self, asked: &Url, document: Option<&Document>) -> LoginNotes {
        let urls = [asked, document.map_or(asked, |document| &document.url)];
        let covered = urls.iter().any(|url| self.covers(url));
        let signed_out = document.is_some_and(|document| {
            // With no login at stake, only the page itself is reason enough for a note.
            if self.is_empty() { document.login_wall } else { is_signed_out(asked, document) }
        });
        let fitting = if covered && !signed_out { Vec::new() } else { self.others(urls).await };
        Facts { used: self.names(), covered, signed_out, fitting }.into()
    }

    /// The names of the logins that cover one of `urls` and are not held.
    async fn others(&self, urls: [&Url; 2]) -> Vec<String> {
        if !self.store.file().exists() {
            return Vec::new();
        }
        let reading = self.store.transact(Intent::Read, |records| records.labels());
        let Some(Ok(labels)) = Deadline::after(HINT_TIME).within(reading).await else {
            return Vec::new();
        };
        let mut names = Vec::new();
        for label in urls.into_iter().flat_map(|url| fitting(&labels, url)) {
            if !self.names.contains(&label.name) && !names.contains(&label.name) {
                names.push(label.name.clone());
            }
        }
        names
    }
}

/// Chromium refuses `SameSite=None` without `Secure`, which Firefox and WebKit export. For an https
/// `url` the cookie becomes `Secure`. For an http one, which would never get it then, it loses `SameSite`.
fn repair_same_site(cookie: Cookie, url: &Url) -> Cookie {
    match (cookie.same_site, cookie.secure, url.scheme()) {
        (Some(SameSite::None), false, "https") => Cookie { secure: true, ..cookie },
        (Some(SameSite::None), false, _) => Cookie { same_site: None, ..cookie },
        _ => cookie,
    }
}

impl State {
    fn new(logins: Vec<Login>) -> Self {
        let (mut known, mut mask) = (Known::default(), Mask::default());
        // Backwards, since of two logins with the same cookie the first one's is sent.
        for session in logins.iter().rev().map(|login| &login.secret.session) {
            known.updates(session, now());
            mask.add_session(session);
        }
        Self { logins, known, mask }
    }

    fn absorb(&mut self, reported: &Session) -> Vec<PendingUpdate> {
        self.mask.add_session(reported);
        let updates = self.known.updates(reported, now());
        let sessions: Vec<_> = self.logins.iter().map(|login| &login.secret.session).collect();
        let shares = updates.shared_out(&sessions);
        let mut pending = Vec::new();
        for (login, updates) in self.logins.iter_mut().zip(shares) {
            if updates.is_empty() {
                continue;
            }
            let has_logout_changed = login.secret.track_credentials(&updates, now());
            if let Some(session) = updates.applied_to(&login.secret.session, now()) {
                login.secret.session = session;
            }
            let changes = match login.persist_updates {
                true => LoginChanges::Values(updates),
                false if has_logout_changed => {
                    LoginChanges::Credentials(login.secret.credentials.clone())
                }
                false => continue,
            };
            pending.push(PendingUpdate { id: login.id, generation: login.generation, changes });
        }
        if self.known.bytes() + self.mask.byte_count() > MAX_REMEMBERED_BYTES {
            *self = Self::new(std::mem::take(&mut self.logins));
            self.known.updates(reported, now());
            self.mask.add_session(reported);
        }
        pending
    }
}

pub(super) fn record_use<'a>(
    records: &Records,
    names: impl IntoIterator<Item = &'a str>,
    url: &Url,
    tool: &str,
) -> Result<(), LoginError> {
    let host = &host_of(url).unwrap_or_default();
    names.into_iter().try_for_each(|name| records.record(Some(name), Event::Use { host, tool }))
}
