//! The audit log: who changed a login, and where each was used.

use abg_protocol::clock::now;
use rusqlite::{Connection, Row, params};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::logins::login::written_time;

/// Of changes, and again of uses, so that a batch cannot push the changes out. About 2 MB in all.
const MAX_ROWS: i64 = 10_000;

pub enum Event<'a> {
    /// With the fields that were given.
    Create(&'a Value),
    Update(&'a Value),
    Delete,
    RotateKey,
    Use {
        host: &'a str,
        tool: &'a str,
    },
    /// The site's new values were taken.
    Refresh,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct AuditRow {
    pub id: i64,
    pub time: String,
    /// `create`, `update`, `delete`, `rotate_key`, `use` or `refresh`.
    pub action: String,
    pub name: Option<String>,
    pub host: Option<String>,
    pub tool: Option<String>,
    /// The fields that were set, with the payload masked.
    pub changes: Option<Value>,
}

pub fn record(connection: &Connection, name: Option<&str>, event: Event) -> rusqlite::Result<()> {
    let (action, is_change, changes, used) = match event {
        Event::Create(fields) => ("create", true, Some(fields), None),
        Event::Update(fields) => ("update", true, Some(fields), None),
        Event::Delete => ("delete", true, None, None),
        Event::RotateKey => ("rotate_key", true, None, None),
        Event::Use { host, tool } => ("use", false, None, Some((host, tool))),
        Event::Refresh => ("refresh", false, None, None),
    };
    let (host, tool) = used.unzip();
    let serial: i64 = connection.query_row(
        "INSERT INTO audit (is_change, serial, time, action, name, host, tool, changes)
         VALUES (?1, (SELECT coalesce(max(serial), 0) + 1 FROM audit WHERE is_change = ?1),
                 ?2, ?3, ?4, ?5, ?6, ?7)
         RETURNING serial",
        params![is_change, now(), action, name, host, tool, changes.map(Value::to_string)],
        |row| row.get(0),
    )?;
    connection.execute(
        "DELETE FROM audit WHERE is_change = ?1 AND serial <= ?2",
        params![is_change, serial - MAX_ROWS],
    )?;
    Ok(())
}

/// The latest rows before the id `before`, newest first.
pub fn latest(connection: &Connection, before: i64, limit: u32) -> rusqlite::Result<Vec<AuditRow>> {
    let read = |row: &Row| {
        let changes: Option<String> = row.get("changes")?;
        Ok(AuditRow {
            id: row.get("id")?,
            time: written_time(row.get("time")?),
            action: row.get("action")?,
            name: row.get("name")?,
            host: row.get("host")?,
            tool: row.get("tool")?,
            changes: changes.and_then(|text| serde_json::from_str(&text).ok()),
        })
    };
    let mut query =
        connection.prepare("SELECT * FROM audit WHERE id < ? ORDER BY id DESC LIMIT ?")?;
    query.query_map(params![before, limit], read)?.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn uses_are_bounded_and_do_not_push_changes_out() {
        let folder = tempfile::tempdir().unwrap();
        let connection = super::super::database::open(&folder.path().join("absent")).unwrap();
        record(&connection, Some("old"), Event::Delete).unwrap();
        for _ in 0..MAX_ROWS + 5 {
            record(&connection, Some("busy"), Event::Use { host: "a.test", tool: "batch" })
                .unwrap();
        }
        let rows = latest(&connection, i64::MAX, u32::MAX).unwrap();
        assert_eq!(rows.len() as i64, MAX_ROWS + 1);
        assert_eq!(rows.last().unwrap().action, "delete");
    }
}
