//! The SQLite file, and the steps that bring it to the present version.

use std::fs::OpenOptions;
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, OpenFlags, TransactionBehavior};

use crate::logins::LoginError;
use crate::private_folder;

/// Step N makes version N out of the one before. A released step is never edited.
const MIGRATIONS: [&str; 1] = [include_str!("version-1.sql")];
/// Another process holds the lock for one write, which takes milliseconds.
const LOCK_WAIT: Duration = Duration::from_secs(20);

/// Makes an empty file that only its owner can read. SQLite gives its journal the same mode.
pub fn create(file: &Path) -> io::Result<()> {
    if let Some(folder) = file.parent() {
        private_folder::create(folder)?;
    }
    OpenOptions::new().append(true).create(true).mode(0o600).open(file).map(drop)
}

/// An empty database in memory stands in for a file that is not there, so reading creates nothing.
///
/// The journal is SQLite's default, not WAL: a backup is then one file, and `secure_delete` leaves
/// no old copy of a row anywhere.
pub fn open(file: &Path) -> Result<Connection, LoginError> {
    let mut connection = match file.try_exists() {
        Ok(true) => Connection::open_with_flags(file, OpenFlags::SQLITE_OPEN_READ_WRITE)?,
        Ok(false) => Connection::open_in_memory()?,
        Err(error) => return Err(LoginError::Store(error.to_string())),
    };
    connection.busy_timeout(LOCK_WAIT)?;
    connection.execute_batch("PRAGMA secure_delete = ON; PRAGMA synchronous = EXTRA")?;
    if version(&connection)? < MIGRATIONS.len() {
        migrate(&mut connection)?;
    }
    Ok(connection)
}

fn migrate(connection: &mut Connection) -> Result<(), LoginError> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Asked again under the lock, since another process may have been first.
    for step in &MIGRATIONS[version(&transaction)?..] {
        transaction.execute_batch(step)?;
    }
    transaction.pragma_update(None, "user_version", MIGRATIONS.len() as u32)?;
    Ok(transaction.commit()?)
}

fn version(connection: &Connection) -> Result<usize, LoginError> {
    let version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    if version as usize > MIGRATIONS.len() {
        return Err(LoginError::Store(format!(
            "it is in format {version}, from a newer abg; this one knows format {}",
            MIGRATIONS.len()
        )));
    }
    Ok(version as usize)
}
