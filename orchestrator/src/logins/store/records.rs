//! What can be read and written within one transaction.

use std::cell::RefCell;

use rusqlite::{Connection, OptionalExtension, Row, params};

use super::audit::{self, AuditRow, Event};
use super::key::{Key, KeySource};
use crate::logins::LoginError;
use crate::logins::login::{Label, Login, folded};

pub struct Records<'a> {
    connection: &'a Connection,
    source: &'a KeySource,
    key: RefCell<Option<Key>>,
}

impl<'a> Records<'a> {
    pub(super) fn new(connection: &'a Connection, source: &'a KeySource) -> Self {
        Self { connection, source, key: RefCell::default() }
    }

    /// By name. This needs no key.
    pub fn labels(&self) -> Result<Vec<Label>, LoginError> {
        let sql = "SELECT id, name, enabled, domains FROM logins ORDER BY folded_name";
        let label = |row: &Row| {
            let domains = serde_json::from_str(&row.get::<_, String>(3)?)?;
            Ok(Label { id: row.get(0)?, name: row.get(1)?, enabled: row.get(2)?, domains })
        };
        self.connection.prepare(sql)?.query_and_then([], label)?.collect()
    }

    pub fn all(&self) -> Result<Vec<Login>, LoginError> {
        self.labels()?.iter().map(|label| self.login(label.id)).collect()
    }

    pub fn login(&self, id: i64) -> Result<Login, LoginError> {
        let mut query = self.connection.prepare("SELECT * FROM logins WHERE id = ?")?;
        let mut rows = query.query([id])?;
        let row = rows.next()?.ok_or(LoginError::NotFound)?;
        let name: String = row.get("name")?;
        let secret = self.key()?.open(id, &row.get::<_, Vec<u8>>("secret")?).ok_or_else(|| {
            LoginError::Store(format!("the login \"{name}\" (id {id}) is damaged; delete it"))
        })?;
        Ok(Login {
            id,
            name,
            enabled: row.get("enabled")?,
            persist_updates: row.get("persist_updates")?,
            generation: row.get("generation")?,
            created_at: row.get("created_at")?,
            updated_at: row.get("updated_at")?,
            secret: serde_json::from_slice(&secret)?,
        })
    }

    /// An id that no login has had.
    pub fn next_id(&self) -> Result<i64, LoginError> {
        let sql = "SELECT coalesce(max(seq), 0) + 1 FROM sqlite_sequence WHERE name = 'logins'";
        Ok(self.connection.query_row(sql, [], |row| row.get(0))?)
    }

    pub fn save(&self, login: &Login) -> Result<(), LoginError> {
        let key = self.key()?;
        let sql = "SELECT name FROM logins WHERE folded_name = ? AND id != ?";
        let same_name = params![folded(&login.name), login.id];
        if let Some(name) =
            self.connection.query_row(sql, same_name, |row| row.get(0)).optional()?
        {
            return Err(LoginError::Exists(name));
        }
        self.connection.execute(
            "INSERT OR REPLACE INTO logins (id, name, folded_name, enabled, persist_updates,
                generation, created_at, updated_at, domains, secret)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                login.id,
                login.name,
                folded(&login.name),
                login.enabled,
                login.persist_updates,
                login.generation,
                login.created_at,
                login.updated_at,
                serde_json::to_string(&login.domains())?,
                key.seal(login.id, &serde_json::to_vec(&login.secret)?),
            ],
        )?;
        Ok(())
    }

    /// Returns the login's name. With a wrong key it deletes nothing.
    pub fn delete(&self, id: i64) -> Result<String, LoginError> {
        self.existing_key()?;
        let sql = "DELETE FROM logins WHERE id = ? RETURNING name";
        let name = self.connection.query_row(sql, [id], |row| row.get(0)).optional()?;
        name.ok_or(LoginError::NotFound)
    }

    pub fn record(&self, name: Option<&str>, event: Event) -> Result<(), LoginError> {
        Ok(audit::record(self.connection, name, event)?)
    }

    pub fn audit(&self, before: i64, limit: u32) -> Result<Vec<AuditRow>, LoginError> {
        Ok(audit::latest(self.connection, before, limit)?)
    }

    /// Encrypts every login with `given`, or else with a newly generated key, and counts them.
    ///
    /// The generated file gets the new key beside the old before the commit, so one of its keys
    /// fits wherever a crash falls. [`Self::drop_old_keys`] ends that.
    pub fn rotate_key(&self, given: Option<Key>) -> Result<usize, LoginError> {
        let logins = self.all()?;
        let new = match (given, self.source) {
            (Some(given), _) => given,
            (None, KeySource::Generated(_)) => {
                let new = Key::generate();
                self.source.keep(&[&new, &self.key()?])?;
                new
            }
            (None, KeySource::Variable(_) | KeySource::File(_)) => {
                return Err(LoginError::Invalid(format!(
                    "The key comes from {}, which is yours to keep. Give the new one with \
                     --new-key-file.",
                    self.source.place()
                )));
            }
        };
        self.key.replace(Some(new));
        logins.iter().try_for_each(|login| self.save(login))?;
        Ok(logins.len())
    }

    pub fn drop_old_keys(&self) -> Result<(), LoginError> {
        self.source.keep(&[&self.key()?])
    }

    fn key(&self) -> Result<Key, LoginError> {
        if let Some(key) = &*self.key.borrow() {
            return Ok(key.clone());
        }
        let key = match self.existing_key()? {
            Some(key) => key,
            None => {
                let key = Key::generate();
                self.source.keep(&[&key])?;
                key
            }
        };
        Ok(self.key.borrow_mut().insert(key).clone())
    }

    /// The key that opens the stored logins. `None` if there is neither a login nor a key yet.
    fn existing_key(&self) -> Result<Option<Key>, LoginError> {
        let mut query = self.connection.prepare("SELECT id, secret FROM logins")?;
        let mut rows = query.query([])?;
        // The first row takes the lock, and only under it is the key file sure to match the rows.
        let mut row = rows.next()?;
        let keys = self.source.keys()?;
        if row.is_none() {
            return Ok(keys.into_iter().next());
        }
        while let Some(stored) = row {
            let (id, sealed): (i64, Vec<u8>) = (stored.get(0)?, stored.get(1)?);
            if let Some(key) = keys.iter().find(|key| key.open(id, &sealed).is_some()) {
                return Ok(Some(key.clone()));
            }
            row = rows.next()?;
        }
        let place = self.source.place();
        let problem = if keys.is_empty() {
            format!(
                "The key to the saved logins is missing: ENCRYPTION_KEY is not set, and there is none in {place}."
            )
        } else {
            format!("The key in {place} does not decrypt the saved logins.")
        };
        Err(LoginError::Key(format!(
            "{problem} Nothing was changed. Give the key that they were stored with; if it is lost, \
             move logins.db out of the data folder and import them again."
        )))
    }
}
