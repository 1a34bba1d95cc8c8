//! Browsing sessions: a container each, found by an id that cannot be guessed.

mod quoting;
mod sentences;
mod session;
mod telling;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use abg_protocol::browse::{Command, Ref};
use futures_util::future::join_all;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::{CancellationToken, DropGuard};

pub use self::session::{Opening, Session, call_deadline};
pub use self::telling::{Facts, Told};
use crate::gateway::Gateway;
use crate::service::ApiError;
use crate::sync::Locked;

pub struct Sessions {
    gateway: Arc<Gateway>,
    places: Arc<Semaphore>,
    open: Mutex<HashMap<String, Entry>>,
}

struct Entry {
    session: Arc<Session>,
    /// The connection whose latest session this is.
    latest_of: Option<String>,
    /// That connection has ended. The id still works, until another session needs the place.
    abandoned: bool,
    _place: OwnedSemaphorePermit,
    /// Ends the task that watches for idleness.
    _watched: DropGuard,
}

impl Sessions {
    pub fn new(gateway: Arc<Gateway>) -> Arc<Self> {
        let limit = gateway.settings.browser.max_sessions;
        Arc::new(Self { gateway, places: Arc::new(Semaphore::new(limit)), open: Mutex::default() })
    }

    pub fn count(&self) -> usize {
        self.open.locked().len()
    }

    /// The session with this id or, without one, the connection's latest.
    pub fn find(
        &self,
        id: Option<&str>,
        connection: Option<&str>,
    ) -> Result<Arc<Session>, ApiError> {
        self.require_browsers()?;
        let found = match (id.map(str::trim).filter(|id| !id.is_empty()), connection) {
            (Some(id), _) => self.open.locked().get(id).map(|entry| entry.session.clone()),
            (None, Some(connection)) => self.latest_of(connection),
            (None, None) => {
                return Err(ApiError::invalid("session_id is missing; browse_url gives one"));
            }
        };
        found.ok_or_else(|| {
            ApiError::not_found(format!(
                "There is no such session: it was never opened, was closed, or sat idle for {} s. \
                 Call browse_url without session_id to start one.",
                self.gateway.settings.browser.idle_timeout
            ))
        })
    }

    /// Starts a session in the place of the connection's latest. It is kept only if it has a page.
    pub async fn start(
        self: &Arc<Self>,
        opening: Opening,
        connection: Option<String>,
    ) -> Result<Told, ApiError> {
        self.require_browsers()?;
        let mut first_ref: Ref = 1;
        if let Some(earlier) = connection.as_deref().and_then(|it| self.latest_of(it)) {
            self.close(&earlier).await;
            first_ref = earlier.next_ref();
        }
        if let Some(abandoned) =
            self.longest_abandoned().filter(|_| self.places.available_permits() == 0)
        {
            self.close(&abandoned).await;
        }
        let place = self.places.clone().try_acquire_owned().map_err(|_| {
            ApiError::overloaded(format!(
                "{} browsing sessions are open, which is all that ABG_BROWSER_MAX_SESSIONS allows. \
                 End one of yours with the action close, or try again later. fetch_page needs none.",
                self.gateway.settings.browser.max_sessions
            ))
        })?;
        let session = match Session::lease(self.gateway.clone(), &opening, first_ref).await {
            Ok(session) => Arc::new(session),
            Err(failure) => return Ok(Told::of_failure(&failure, opening.url.as_str())),
        };
        let mut told = session.open(opening).await;
        if !told.ok {
            told.facts.session_id = None;
            return Ok(told);
        }

        let mut open = self.open.locked();
        // Of two that one connection started at once, the later is its latest.
        open.values_mut().for_each(|entry| {
            drop(entry.latest_of.take_if(|it| Some(&*it) == connection.as_ref()))
        });
        let (id, ended) = (session.id().to_owned(), CancellationToken::new());
        let _watched = ended.clone().drop_guard();
        open.insert(
            id.clone(),
            Entry { session, latest_of: connection, abandoned: false, _place: place, _watched },
        );
        tokio::spawn(self.clone().close_when_idle(id, ended));
        Ok(told)
    }

    /// Gives a session more to do. Once begun, that goes on if the caller leaves: stopping it would end the
    /// session, and lose whatever the agent has filled in.
    pub async fn work<F>(
        self: &Arc<Self>,
        session: Arc<Session>,
        work: impl FnOnce(Arc<Session>) -> F,
    ) -> Result<Told, ApiError>
    where
        F: Future<Output = Told> + Send + 'static,
    {
        let turn = session.turn.clone().lock_owned().await;
        let (sessions, working) = (self.clone(), work(session.clone()));
        let done = tokio::spawn(async move {
            let told = working.await;
            drop(turn);
            if told.facts.session_id.is_none() {
                sessions.open.locked().remove(session.id());
            }
            told
        });
        Ok(done.await.map_err(anyhow::Error::from)?)
    }

    pub async fn ask(
        self: &Arc<Self>,
        session: Arc<Session>,
        command: Command,
        find: Option<String>,
    ) -> Result<Told, ApiError> {
        self.work(session, async move |session| session.ask(command, find.as_deref()).await).await
    }

    pub async fn close(&self, session: &Session) {
        self.open.locked().remove(session.id());
        session.close().await;
    }

    pub async fn close_all(&self) {
        let entries: Vec<_> = self.open.locked().drain().collect();
        join_all(entries.iter().map(|(_, entry)| entry.session.close())).await;
    }

    pub fn abandon(&self, connection: &str) {
        for entry in self.open.locked().values_mut() {
            entry.abandoned |= entry.latest_of.as_deref() == Some(connection);
        }
    }

    fn longest_abandoned(&self) -> Option<Arc<Session>> {
        let open = self.open.locked();
        let abandoned = open.values().filter(|entry| entry.abandoned).map(|entry| &entry.session);
        abandoned.max_by_key(|session| session.idle_time()).cloned()
    }

    fn latest_of(&self, connection: &str) -> Option<Arc<Session>> {
        let open = self.open.locked();
        let entry = open.values().find(|entry| entry.latest_of.as_deref() == Some(connection));
        entry.map(|entry| entry.session.clone())
    }

    async fn close_when_idle(self: Arc<Self>, id: String, ended: CancellationToken) {
        let limit = Duration::from_secs(self.gateway.settings.browser.idle_timeout);
        while let Ok(session) = self.find(Some(&id), None) {
            let left = limit.saturating_sub(session.idle_time());
            if left.is_zero() {
                return self.close(&session).await;
            }
            drop(session);
            ended.run_until_cancelled(tokio::time::sleep(left)).await;
        }
    }

    fn require_browsers(&self) -> Result<(), ApiError> {
        let refusal =
            "Browsing is switched off by `enabled` under [browser]. fetch_page still works.";
        self.gateway
            .settings
            .browser
            .enabled
            .then_some(())
            .ok_or_else(|| ApiError::invalid(refusal))
    }
}
