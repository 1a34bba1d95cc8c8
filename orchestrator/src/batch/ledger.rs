//! Every row and how far it has come, in a temporary database.
//!
//! With all rows at hand, hosts can take turns and duplicates be found however the input is
//! sorted. What outgrows the cache goes to an unnamed file, so memory stays flat.

use std::sync::Arc;
use std::time::Duration;

use rusqlite::types::{Assign, FromSql, FromSqlResult, ValueRef};
use rusqlite::{Connection, OptionalExtension, Params, ToSql, params};
use sha2::{Digest, Sha256};
use url::Url;

use super::robots;
use super::row::Row;
use super::schedule::Backlog;
use crate::gate::Destination;
use crate::request::{FetchRequest, parse_user_url};

/// Nothing here outlives the process, so nothing is journalled. The cache is in KiB.
const SCHEMA: &str = "
    PRAGMA journal_mode = OFF; PRAGMA temp_store = FILE; PRAGMA cache_size = -8192;
    CREATE TABLE rows (line INTEGER PRIMARY KEY, state, host, scheme, request, row);
    CREATE TABLE hosts (host, fresh, deferred, interval_us);
    CREATE TABLE failures (host PRIMARY KEY, count) WITHOUT ROWID;";

#[derive(Debug, thiserror::Error)]
#[error("cannot keep the list of rows in the temporary folder (TMPDIR): {0}")]
pub struct LedgerError(#[from] rusqlite::Error);

type Result<T> = std::result::Result<T, LedgerError>;

#[derive(Clone, Copy)]
pub enum State {
    Fresh,
    /// It waits for a browser.
    Deferred,
    /// An earlier row makes the same request.
    Duplicate,
    Invalid,
    /// It is under way, or answered.
    Taken,
}

pub struct Ledger {
    database: Connection,
    rows: u64,
    /// Those of the input. Hosts that the schedule gives back come after them.
    hosts: u64,
    hosts_opened: u64,
}

/// A row with its number.
pub struct Entry {
    pub line: u64,
    pub row: Row,
}

/// Some of a host's next rows, which one robots.txt decides on.
pub struct Unchecked {
    pub robots_txt: Url,
    pub lines: Vec<u64>,
    pub paths: Vec<String>,
}

impl Ledger {
    pub fn new() -> Result<Self> {
        let database = Connection::open("")?;
        database.execute_batch(SCHEMA)?;
        Ok(Self { database, rows: 0, hosts: 0, hosts_opened: 0 })
    }

    pub fn rows(&self) -> u64 {
        self.rows
    }

    /// Adds the next row. It has no request if it is invalid.
    pub fn add(&mut self, json: &str, request: Option<FetchRequest>) -> Result<()> {
        self.rows += 1;
        let state = if request.is_some() { State::Fresh } else { State::Invalid };
        let url = request.as_ref().map(|request| &request.url);
        let (host, scheme) = (url.and_then(host_name), url.map(|url| url.scheme().to_owned()));
        // How the URL was spelled is all that may differ between duplicates.
        let request = request.map(|request| FetchRequest { given_url: String::new(), ..request });
        let digest = request.map(|request| Sha256::digest(format!("{request:?}"))[..16].to_vec());
        let values = params![self.rows as i64, state, host, scheme, digest, json];
        self.change("INSERT INTO rows VALUES (?, ?, ?, ?, ?, ?)", values).map(drop)
    }

    /// Leaves out a row that an earlier run answered. False if there is none, or it is out already.
    pub fn skip(&self, line: u64) -> Result<bool> {
        let sql = "UPDATE rows SET state = ?2 WHERE line = ?1 AND state != ?2";
        Ok(self.change(sql, (line as i64, State::Taken))? == 1)
    }

    /// Finds the duplicates and the hosts, once all rows are in.
    pub fn seal(&mut self) -> Result<()> {
        let (fresh, duplicate) = (State::Fresh as i64, State::Duplicate as i64);
        self.database.execute_batch(&format!(
            "UPDATE rows SET state = {duplicate} WHERE line IN (
                SELECT line FROM (
                    SELECT line, row_number() OVER (PARTITION BY request ORDER BY line) AS place
                    FROM rows WHERE state = {fresh})
                WHERE place > 1);
            CREATE INDEX duplicates ON rows (request) WHERE state = {duplicate};
            CREATE INDEX queues ON rows (state, host, scheme);
            INSERT INTO hosts SELECT host, count(*), 0, 0 FROM rows
                WHERE state = {fresh} GROUP BY host ORDER BY min(line);"
        ))?;
        self.hosts = self.database.changes();
        Ok(())
    }

    /// The next host in the order of the input.
    pub fn next_host(&mut self) -> Result<Option<(Arc<str>, Backlog)>> {
        let read = |columns: &rusqlite::Row| {
            let number = |at| columns.get::<_, i64>(at).map(|number| number as u64);
            let (fresh, deferred) = (number(1)?, number(2)?);
            let interval = Duration::from_micros(number(3)?);
            Ok((columns.get(0)?, Backlog { fresh, deferred, interval }))
        };
        let mut statement = self.database.prepare_cached("SELECT * FROM hosts WHERE rowid = ?")?;
        let host = statement.query_row([self.hosts_opened as i64 + 1], read).optional()?;
        self.hosts_opened += u64::from(host.is_some());
        Ok(host)
    }

    pub fn has_untried_hosts(&self) -> bool {
        self.hosts_opened < self.hosts
    }

    /// Puts a host behind all others.
    pub fn requeue(
        &self,
        host: &str,
        Backlog { fresh, deferred, interval }: Backlog,
    ) -> Result<()> {
        let values = (host, fresh as i64, deferred as i64, interval.as_micros() as i64);
        self.change("INSERT INTO hosts VALUES (?, ?, ?, ?)", values).map(drop)
    }

    /// The next row in this state. Invalid rows have no host.
    pub fn take_next(&self, state: State, host: Option<&str>) -> Result<Option<Entry>> {
        let sql = "SELECT line, row FROM rows WHERE state = ? AND host IS ? ORDER BY scheme, line";
        self.take_first(sql, (state, host))
    }

    pub fn take(&self, line: u64) -> Result<Option<Entry>> {
        self.take_first("SELECT line, row FROM rows WHERE line = ?", [line as i64])
    }

    /// The next row that makes the same request as the one at `line`.
    pub fn take_duplicate(&self, line: u64) -> Result<Option<Entry>> {
        let sql = format!(
            "SELECT line, row FROM rows INDEXED BY duplicates
            WHERE state = {} AND request = (SELECT request FROM rows WHERE line = ?)",
            State::Duplicate as i64
        );
        self.take_first(&sql, [line as i64])
    }

    pub fn set(&self, line: u64, state: State) -> Result<()> {
        self.change("UPDATE rows SET state = ? WHERE line = ?", (state, line as i64)).map(drop)
    }

    /// The host's next fresh rows, as far as they share an origin and their paths fit `max_bytes`.
    pub fn unchecked(&self, host: &str, max_bytes: usize) -> Result<Option<Unchecked>> {
        let sql = "SELECT line, row FROM rows WHERE state = ? AND host = ? ORDER BY scheme, line";
        let mut statement = self.database.prepare_cached(sql)?;
        let (mut unchecked, mut bytes) = (None, 0);
        for entry in statement.query_map((State::Fresh, host), pair::<i64, Row>)? {
            let (line, row) = entry?;
            let url = parse_user_url(&row.url).expect("a fresh row is a valid request");
            let Unchecked { robots_txt, lines, paths } =
                unchecked.get_or_insert_with(|| Unchecked {
                    robots_txt: robots::file_for(&url),
                    lines: Vec::new(),
                    paths: Vec::new(),
                });
            if robots_txt.scheme() != url.scheme() || bytes >= max_bytes {
                break;
            }
            let path = robots::path_of(&url);
            bytes += path.len() + size_of::<String>();
            lines.push(line as u64);
            paths.push(path.to_owned());
        }
        Ok(unchecked)
    }

    /// Goes through the rows in order, each as it was added.
    pub fn for_each_json(
        &self,
        mut visit: impl FnMut(&str) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let mut statement = self.database.prepare("SELECT row FROM rows ORDER BY line")?;
        statement.query_map([], |row| row.get::<_, String>(0))?.try_for_each(|json| visit(&json?))
    }

    pub fn count_failure(&self, line: u64) -> Result<()> {
        let sql = "INSERT INTO failures SELECT host, 1 FROM rows WHERE line = ? AND host NOT NULL
            ON CONFLICT DO UPDATE SET count = count + 1";
        self.change(sql, [line as i64]).map(drop)
    }

    /// The hosts with the most failures, and how many each has.
    pub fn worst_hosts(&self, most: u32) -> Result<Vec<(String, i64)>> {
        let sql = "SELECT host, count FROM failures ORDER BY count DESC, host LIMIT ?";
        let mut statement = self.database.prepare(sql)?;
        Ok(statement.query_map([most], pair)?.collect::<rusqlite::Result<_>>()?)
    }

    fn take_first(&self, sql: &str, values: impl Params) -> Result<Option<Entry>> {
        let first = self.database.prepare_cached(sql)?.query_row(values, pair::<i64, Row>);
        let Some((line, row)) = first.optional()? else { return Ok(None) };
        self.set(line as u64, State::Taken)?;
        Ok(Some(Entry { line: line as u64, row }))
    }

    fn change(&self, sql: &str, values: impl Params) -> Result<usize> {
        Ok(self.database.prepare_cached(sql)?.execute(values)?)
    }
}

fn pair<A: FromSql, B: FromSql>(columns: &rusqlite::Row) -> rusqlite::Result<(A, B)> {
    Ok((columns.get(0)?, columns.get(1)?))
}

/// What the limits for one host apply to. Its http and https pages share them.
fn host_name(url: &Url) -> Option<String> {
    let at = Destination::of(url)?;
    Some(if url.port().is_some() { at.to_string() } else { at.host.to_string() })
}

impl ToSql for State {
    fn to_sql(&self, parameter: Assign) -> rusqlite::Result<()> {
        parameter.assign_int(*self as i64)
    }
}

impl FromSql for Row {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?).map_err(rusqlite::types::FromSqlError::other)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::tests::settings;

    #[test]
    fn a_host_that_is_given_back_comes_after_the_untried_ones() {
        let mut ledger = Ledger::new().unwrap();
        for url in ["http://b.test/1", "http://a.test/", "http://b.test/2"] {
            let request = FetchRequest::new(url, Default::default(), &settings(&[]));
            ledger.add("{}", request.ok()).unwrap();
        }
        ledger.seal().unwrap();
        let fresh = |fresh| Backlog { fresh, ..Backlog::default() };
        assert_eq!(ledger.next_host().unwrap(), Some(("b.test".into(), fresh(2))));

        let left = Backlog { fresh: 0, deferred: 2, interval: Duration::from_millis(1500) };
        ledger.requeue("b.test", left).unwrap();
        assert!(ledger.has_untried_hosts());
        assert_eq!(ledger.next_host().unwrap(), Some(("a.test".into(), fresh(1))));
        assert!(!ledger.has_untried_hosts());
        assert_eq!(ledger.next_host().unwrap(), Some(("b.test".into(), left)));
        assert_eq!(ledger.next_host().unwrap(), None);
    }
}
