//! What the owner of the logins can do with them.

use std::path::Path;

use abg_protocol::clock::now;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

use super::held::record_use;
use super::login::Login;
use super::store::{Event, Intent, Key, Records};
use super::{AuditRow, Changes, Held, LoginError, Logins, Metadata};

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Saved {
    pub session: Metadata,
    /// What the import repaired or left out.
    pub warnings: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Rotated {
    /// How many logins were encrypted anew.
    pub logins: usize,
}

impl Logins {
    pub fn file(&self) -> &Path {
        self.store.file()
    }

    pub async fn list(&self) -> Result<Vec<Metadata>, LoginError> {
        let list = |records: &Records| Ok(records.all()?.iter().map(Login::metadata).collect());
        self.store.transact(Intent::Read, list).await
    }

    pub async fn create(&self, changes: Changes) -> Result<Saved, LoginError> {
        if changes.name.is_none() || changes.payload.is_none() {
            return Err(LoginError::Invalid("A new login needs name and payload.".to_owned()));
        }
        let mut login =
            Login { enabled: true, persist_updates: true, created_at: now(), ..Login::default() };
        let warnings = changes.apply(&mut login)?;
        let create = move |records: &Records| {
            login.id = records.next_id()?;
            records.save(&login)?;
            records.record(Some(&login.name), Event::Create(&changes.for_audit()))?;
            Ok(Saved { session: login.metadata(), warnings })
        };
        self.store.transact(Intent::Create, create).await
    }

    pub async fn update(&self, id: i64, changes: Changes) -> Result<Saved, LoginError> {
        let update = move |records: &Records| {
            let mut login = records.login(id)?;
            let old_name = login.name.clone();
            let warnings = changes.apply(&mut login)?;
            records.save(&login)?;
            records.record(Some(&old_name), Event::Update(&changes.for_audit()))?;
            Ok(Saved { session: login.metadata(), warnings })
        };
        self.store.transact(Intent::Change, update).await
    }

    pub async fn delete(&self, id: i64) -> Result<(), LoginError> {
        let delete =
            move |records: &Records| records.record(Some(&records.delete(id)?), Event::Delete);
        self.store.transact(Intent::Change, delete).await
    }

    /// The latest `limit` rows of the audit log, or those before the row `before`; newest first.
    pub async fn audit(
        &self,
        before: Option<i64>,
        limit: u32,
    ) -> Result<Vec<AuditRow>, LoginError> {
        let read = move |records: &Records| records.audit(before.unwrap_or(i64::MAX), limit);
        self.store.transact(Intent::Read, read).await
    }

    /// Encrypts every login anew, with `new_key` or a generated one.
    pub async fn rotate_key(&self, new_key: Option<&str>) -> Result<Rotated, LoginError> {
        let given = new_key.map(|text| Key::new(text, "the new key's file")).transpose();
        let given = given.map_err(|error| LoginError::Invalid(error.to_string()))?;
        let rotate = move |records: &Records| {
            records.record(None, Event::RotateKey)?;
            records.rotate_key(given)
        };
        let logins = self.store.transact(Intent::Create, rotate).await?;
        if new_key.is_none() {
            self.store.transact(Intent::Change, |records| records.drop_old_keys()).await?;
        }
        Ok(Rotated { logins })
    }

    /// One login, enabled or not, for its owner to try on `url`. The site's changes are saved as
    /// in a fetch, since a rotation invalidates the stored value.
    pub async fn hold_for_trial(&self, id: i64, url: &Url) -> Result<Held, LoginError> {
        let audit_url = url.clone();
        let load = move |records: &Records| {
            let login = records.login(id)?;
            record_use(records, [&*login.name], &audit_url, "test")?;
            Ok(login)
        };
        self.update_queue.flush().await;
        let login = self.store.transact(Intent::Change, load).await?;
        Ok(Held::new(self.store.clone(), self.update_queue.clone(), vec![login], url))
    }
}
