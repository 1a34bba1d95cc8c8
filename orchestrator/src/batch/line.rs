//! A row's answer.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

use super::ledger::Entry;
use super::tally::Mark;
use crate::result::FetchResult;

#[derive(Clone, Serialize, JsonSchema)]
pub struct Line {
    /// The row's number, from 1.
    pub line: u64,
    /// The row's own, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<serde_json::Value>")]
    id: Option<Box<RawValue>>,
    #[serde(flatten)]
    pub result: FetchResult,
    /// In UTC, as RFC 3339 has it.
    fetched_at: String,
    /// Of the content's text or, for links and meta, its JSON.
    content_sha256: String,
    /// How often the ladder was climbed; `attempts` are those of the last time.
    tries: u32,
    /// The row that made the same request, and whose answer this is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) duplicate_of: Option<u64>,
}

impl Line {
    pub(super) fn new(Entry { line, row }: Entry, result: FetchResult, tries: u32) -> Self {
        Self {
            line,
            id: row.id,
            fetched_at: format!("{:.3}", Timestamp::now()),
            content_sha256: hex::encode(Sha256::digest(result.content.to_text().as_bytes())),
            result,
            tries,
            duplicate_of: None,
        }
    }

    /// The same answer, for a row that makes the same request.
    pub(super) fn repeated_for(&self, Entry { line, row }: Entry) -> Self {
        let duplicate_of = self.duplicate_of.or(Some(self.line));
        let mut repeated = Self { line, id: row.id, duplicate_of, ..self.clone() };
        repeated.result.url = row.url;
        repeated
    }

    pub(super) fn mark(&self) -> Mark {
        let FetchResult { ok, provider, error_type, step, reason, partial, .. } = self.result;
        let session_expired_suspected = self.result.login.session_expired_suspected;
        Mark {
            line: self.line,
            ok,
            provider,
            error_type,
            step,
            reason,
            session_expired_suspected,
            partial,
        }
    }
}
