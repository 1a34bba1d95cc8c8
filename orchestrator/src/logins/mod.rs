//! Saved logins: a person hands one over once, and agents use it by name without seeing it.
//!
//! [`Logins::choose`] gives the [`Held`] logins for a call, which are all that a fetch or a browsing
//! session needs. The owner's side is in `manage`.

mod changes;
mod choice;
mod credentials;
mod error;
#[cfg(test)]
mod fuzz;
mod held;
mod import;
mod login;
mod manage;
mod notes;
mod refresh;
mod scope;
mod store;
mod trial;
mod update_queue;

use std::collections::HashMap;

use abg_protocol::clock::now;
use abg_protocol::{Failure, Reason};
use url::Url;

pub use self::changes::Changes;
pub use self::choice::ProfileChoice;
pub use self::error::LoginError;
pub use self::held::Held;
pub use self::import::{ExportFormat, MAX_PAYLOAD_BYTES};
use self::login::Login;
pub use self::login::Metadata;
pub use self::manage::{Rotated, Saved};
pub use self::notes::LoginNotes;
pub use self::store::AuditRow;
use self::store::{Intent, Records, Store};
pub use self::trial::{Trial, try_browser, try_login};
use self::update_queue::UpdateQueue;
use crate::settings::Settings;

pub struct Logins {
    store: Store,
    update_queue: UpdateQueue,
}

impl Logins {
    /// Touches no file: the database and its key are made when the first login is saved.
    pub fn new(settings: &Settings) -> Self {
        let store = Store::new(settings);
        Self { update_queue: UpdateQueue::new(store.clone()), store }
    }

    /// The logins that `choice` means for `url`. Their use by `tool` goes into the audit log first.
    pub async fn choose(
        &self,
        choice: &ProfileChoice,
        url: &Url,
        tool: &'static str,
    ) -> Result<Held, Failure> {
        let hold_logins =
            |logins| Held::new(self.store.clone(), self.update_queue.clone(), logins, url);
        if *choice == ProfileChoice::None {
            return Ok(hold_logins(Vec::new()));
        }
        self.update_queue.flush().await;
        let (choice, url) = (choice.clone(), url.clone());
        let load = move |records: &Records| {
            let labels = records.labels()?;
            let logins = match choice.among(&labels, &url) {
                Ok(chosen) => chosen.into_iter().map(|label| records.login(label.id)),
                Err(refusal) => return Ok(Err(refusal)),
            };
            let logins = logins.collect::<Result<Vec<_>, _>>()?;
            if let Some(refusal) = clash(&logins, &url) {
                return Ok(Err(refusal));
            }
            held::record_use(records, logins.iter().map(|login| &*login.name), &url, tool)?;
            Ok(Ok(logins))
        };
        Ok(hold_logins(self.store.transact(Intent::Change, load).await??))
    }
}

/// Two accounts at one site cannot share a container: it would be a mixture of both.
fn clash(logins: &[Login], url: &Url) -> Option<Failure> {
    let host = scope::host_of(url)?;
    let mut values = HashMap::new();
    for login in logins {
        let cookies = login.secret.session.cookies.iter();
        for cookie in cookies.filter(|it| it.covers_host(&host) && !it.has_expired(now())) {
            let (first, value) = *values.entry(cookie.identity()).or_insert((login, &cookie.value));
            if *value != cookie.value {
                return Some(Failure::new(Reason::LoginAmbiguous, "profile").with_detail(format!(
                    "The logins {} hold the same cookie for this site. Name one in profile.",
                    choice::quoted([&first.name, &login.name], " and ")
                )));
            }
        }
    }
    None
}

#[cfg(test)]
mod tests;
