//! Saves a site's changes to logins, in order, and retries while the store fails.
//!
//! The site has already invalidated the old values, so an update stays queued until it is saved. The
//! queue is bounded by the calls in flight: no call can load a login while the store is failing.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use abg_protocol::clock::now;
use tokio::sync::oneshot;

use super::LoginError;
use super::credentials::Credential;
use super::refresh::Updates;
use super::store::{Event, Intent, Records, Store};
use crate::deadline::Deadline;
use crate::sync::Locked;

/// The delays between the attempts that the caller waits for.
const FOREGROUND_RETRY_DELAYS: [Duration; 3] =
    [Duration::from_millis(100), Duration::from_millis(500), Duration::from_millis(1500)];
/// The caller waits no longer than this. An attempt on a locked database takes 20 seconds to fail.
const FOREGROUND_TIMEOUT: Duration = Duration::from_secs(25);
const BACKGROUND_RETRY_DELAY: Duration = Duration::from_secs(5);

/// Updates for the login with `id`. They are discarded if its `generation` has changed.
pub struct PendingUpdate {
    pub id: i64,
    pub generation: i64,
    pub changes: LoginChanges,
}

pub enum LoginChanges {
    Values(Updates),
    /// For a read-only login, which records a logout and keeps its values.
    Credentials(Option<Vec<Credential>>),
}

#[derive(Clone)]
pub struct UpdateQueue(Arc<QueueState>);

struct QueueState {
    store: Store,
    /// By login ID. A login without unsaved updates has no entry.
    backlogs: Mutex<BTreeMap<i64, Backlog>>,
    /// Held during a flush, so that each update is saved once.
    flush_lock: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct Backlog {
    updates: Vec<Arc<PendingUpdate>>,
    /// The error of the last attempt.
    error_message: Option<String>,
}

impl UpdateQueue {
    pub fn new(store: Store) -> Self {
        let (backlogs, flush_lock) = Default::default();
        Self(Arc::new(QueueState { store, backlogs, flush_lock }))
    }

    /// Returns when `updates` are saved or the foreground attempts have failed. Retries continue in
    /// a background task, also if the caller is cancelled.
    pub async fn save_updates(&self, updates: Vec<PendingUpdate>) {
        if updates.is_empty() {
            return;
        }
        let ids: Vec<_> = updates.iter().map(|update| update.id).collect();
        for update in updates {
            self.0.backlogs.locked().entry(update.id).or_default().updates.push(update.into());
        }
        let (state, (foreground_guard, foreground_ended)) =
            (self.0.clone(), oneshot::channel::<()>());
        tokio::spawn(async move {
            let (mut delays, mut guard) =
                (FOREGROUND_RETRY_DELAYS.into_iter(), Some(foreground_guard));
            while !state.flush_logins(&ids).await {
                let delay = delays.next();
                guard.take_if(|_| delay.is_none());
                tokio::time::sleep(delay.unwrap_or(BACKGROUND_RETRY_DELAY)).await;
            }
        });
        Deadline::after(FOREGROUND_TIMEOUT).within(foreground_ended).await;
    }

    /// Attempts to save every queued update, so that a login that is loaded next is current.
    pub async fn flush(&self) {
        let ids: Vec<_> = self.0.backlogs.locked().keys().copied().collect();
        if !ids.is_empty() {
            let state = self.0.clone();
            // In a task: cancellation between the commit and the dequeue would apply an update twice.
            drop(tokio::spawn(async move { state.flush_logins(&ids).await }).await);
        }
    }

    /// Returns why the queued updates of the login `id` are not saved, if an attempt has failed.
    pub fn get_error_message(&self, id: i64) -> Option<String> {
        self.0.backlogs.locked().get(&id)?.error_message.clone()
    }
}

impl QueueState {
    /// Saves the backlog of each login in one transaction. Returns whether all succeeded.
    async fn flush_logins(&self, ids: &[i64]) -> bool {
        let _guard = self.flush_lock.lock().await;
        let mut is_saved = true;
        for id in ids {
            let Some(updates) = self.backlogs.locked().get(id).map(|it| it.updates.clone()) else {
                continue;
            };
            let update_count = updates.len();
            let save = move |records: &Records| {
                updates.iter().try_for_each(|update| save_update(records, update))
            };
            let result = self.store.transact(Intent::Change, save).await;

            let mut backlogs = self.backlogs.locked();
            let backlog = backlogs.entry(*id).or_default();
            match &result {
                Ok(()) => drop(backlog.updates.drain(..update_count)),
                Err(error) if backlog.error_message.is_none() => {
                    tracing::warn!("failed to save the site's changes to login {id}: {error}");
                }
                Err(_) => {}
            }
            is_saved &= result.is_ok();
            backlog.error_message = result.err().map(|error| error.to_string());
            if backlog.updates.is_empty() {
                backlogs.remove(id);
            }
        }
        is_saved
    }
}

fn save_update(records: &Records, update: &PendingUpdate) -> Result<(), LoginError> {
    let mut login = match records.login(update.id) {
        Ok(login) if login.generation == update.generation => login,
        Ok(_) | Err(LoginError::NotFound) => return Ok(()),
        Err(error) => return Err(error),
    };
    match &update.changes {
        LoginChanges::Credentials(credentials) => login.secret.credentials.clone_from(credentials),
        LoginChanges::Values(updates) => {
            let has_logout_changed = login.secret.track_credentials(updates, now());
            let session = updates.applied_to(&login.secret.session, now());
            if let Some(session) = session.filter(|_| login.persist_updates) {
                (login.secret.session, login.updated_at) = (session, now());
                records.record(Some(&login.name), Event::Refresh)?;
            } else if !has_logout_changed {
                return Ok(());
            }
        }
    }
    records.save(&login)
}
