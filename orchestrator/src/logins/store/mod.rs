//! The logins on disk.
//!
//! Nothing is kept between transactions, not even the key, so the command line and any number of
//! gateways can share one store and each sees the others' changes at once.

mod audit;
mod database;
mod key;
mod records;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rusqlite::TransactionBehavior;
use tokio::sync::Mutex;

pub use self::audit::{AuditRow, Event};
pub use self::key::Key;
use self::key::KeySource;
pub use self::records::Records;
use super::LoginError;
use crate::settings::Settings;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Intent {
    Read,
    Change,
    /// Like `Change`, and makes the database if there is none.
    Create,
}

#[derive(Clone)]
pub struct Store(Arc<Place>);

struct Place {
    file: PathBuf,
    key: KeySource,
    /// SQLite's own waiting is by sleeps and is not fair, so this process's writers queue here.
    writer: Arc<Mutex<()>>,
}

impl Store {
    /// Touches no file.
    pub fn new(settings: &Settings) -> Self {
        let file = settings.data_dir.join("logins.db");
        Self(Arc::new(Place { file, key: KeySource::new(settings), writer: Arc::default() }))
    }

    pub fn file(&self) -> &Path {
        &self.0.file
    }

    /// Runs `work` as one transaction, which is on disk when this returns `Ok`.
    pub async fn transact<T: Send + 'static>(
        &self,
        intent: Intent,
        work: impl FnOnce(&Records) -> Result<T, LoginError> + Send + 'static,
    ) -> Result<T, LoginError> {
        let place = self.0.clone();
        let turn = match intent {
            Intent::Read => None,
            Intent::Change | Intent::Create => Some(place.writer.clone().lock_owned().await),
        };
        let done = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            place.transact(intent, work)
        });
        match done.await.unwrap_or_else(|ended| Err(LoginError::Store(ended.to_string()))) {
            Err(LoginError::Store(cause)) => {
                Err(LoginError::Store(format!("{}: {cause}", self.file().display())))
            }
            done => done,
        }
    }
}

impl Place {
    fn transact<T>(
        &self,
        intent: Intent,
        work: impl FnOnce(&Records) -> Result<T, LoginError>,
    ) -> Result<T, LoginError> {
        // Closing a descriptor drops this process's locks on the file, so an existing one is left be.
        if intent == Intent::Create && !self.file.exists() {
            database::create(&self.file).map_err(|error| LoginError::Store(error.to_string()))?;
        }
        let mut connection = database::open(&self.file)?;
        let transaction = connection.transaction_with_behavior(match intent {
            Intent::Read => TransactionBehavior::Deferred,
            Intent::Change | Intent::Create => TransactionBehavior::Immediate,
        })?;
        let done = work(&Records::new(&transaction, &self.key))?;
        transaction.commit()?;
        Ok(done)
    }
}
