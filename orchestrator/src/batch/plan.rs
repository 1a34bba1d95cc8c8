//! A batch before it starts: its rows, checked and numbered.

use encoding_rs::Encoding;
use sha2::{Digest, Sha256};

use super::ledger::Ledger;
use super::row::{Row, Terms};
use super::tally::{Mark, Tally};
use crate::request::InvalidRequest;

/// Days of work at the greatest speed, and gigabytes of temporary space.
const MAX_ROWS: u64 = 20_000_000;

pub struct Plan {
    pub(super) ledger: Ledger,
    pub(super) terms: Terms,
    pub(super) tally: Tally,
    /// Of the rows as they were understood, so that saving a file another way changes nothing.
    pub(super) digest: Sha256,
    /// For an input in a legacy encoding, the digest of its rows decoded as UTF-8 with replacement
    /// characters. Outputs that abg 0.1.0 wrote for such an input have this one.
    pub(super) lossy_digest: Option<Sha256>,
}

impl Plan {
    pub fn new(terms: Terms) -> anyhow::Result<Self> {
        Ok(Self {
            ledger: Ledger::new()?,
            terms,
            tally: Tally::default(),
            digest: Sha256::new(),
            lossy_digest: None,
        })
    }

    pub fn rows(&self) -> u64 {
        self.ledger.rows()
    }

    pub fn add(&mut self, row: &Row) -> anyhow::Result<()> {
        self.add_decoded(row, None)
    }

    /// Adds a row that was decoded from `legacy_encoding`, or from Unicode if that is `None`.
    pub fn add_decoded(
        &mut self,
        row: &Row,
        legacy_encoding: Option<&'static Encoding>,
    ) -> anyhow::Result<()> {
        if self.rows() == MAX_ROWS {
            let problem = format!("a batch takes at most {MAX_ROWS} rows; split the input");
            return Err(InvalidRequest(problem).into());
        }
        let json = serde_json::to_string(row)?;
        if let Some(encoding) = legacy_encoding {
            let lossy_digest = self.lossy_digest.get_or_insert_with(|| self.digest.clone());
            lossy_digest.update(String::from_utf8_lossy(&encoding.encode(&json).0).as_bytes());
        }
        self.digest.update(&json);
        Ok(self.ledger.add(&json, self.terms.request(row).ok())?)
    }

    /// Counts an earlier run's answer. False if there is no such row, or it has one already.
    pub(super) fn keep(&mut self, mark: &Mark) -> anyhow::Result<bool> {
        let is_new = self.ledger.skip(mark.line)?;
        if is_new {
            self.tally.earlier += 1;
            self.count(mark)?;
        }
        Ok(is_new)
    }

    pub(super) fn count(&mut self, mark: &Mark) -> anyhow::Result<()> {
        self.tally.count(mark);
        if !mark.is_delivered() {
            self.ledger.count_failure(mark.line)?;
        }
        Ok(())
    }
}
