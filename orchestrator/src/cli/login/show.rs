//! What `abg login` prints: the API's answer as JSON, or the same for a person.

use std::fmt::{self, Display};
use std::path::PathBuf;

use serde::Serialize;
use serde_json::Value;

use crate::logins::{AuditRow, Metadata, Saved, Trial};

const MAX_DOMAINS_SHOWN: usize = 3;

#[derive(Serialize)]
#[serde(untagged)]
pub enum Report {
    Saved(Saved),
    Listed(Vec<Metadata>),
    Tested(Trial),
    Deleted {
        status: &'static str,
    },
    Audit(Vec<AuditRow>),
    Rotated {
        logins: usize,
        #[serde(skip)]
        new_key_file: Option<PathBuf>,
    },
}

impl Report {
    pub fn warnings(&self) -> &[String] {
        if let Self::Saved(saved) = self { &saved.warnings } else { &[] }
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        const LOGIN_COLUMNS: [&str; 5] = ["NAME", "STATE", "COOKIES", "EXPIRES", "DOMAINS"];
        match self {
            Self::Saved(saved) => table(f, LOGIN_COLUMNS, [login_row(&saved.session)]),
            Self::Listed(logins) if logins.is_empty() => {
                writeln!(f, "No logins yet. Add one with: abg login import NAME FILE")
            }
            Self::Listed(logins) => table(f, LOGIN_COLUMNS, logins.iter().map(login_row)),
            Self::Tested(Trial { message, title, final_url, .. }) => {
                writeln!(f, "{message}\nTitle: {title}\nURL:   {final_url}")
            }
            Self::Deleted { .. } => writeln!(f, "Deleted. This did not sign out at the site."),
            Self::Audit(rows) => {
                table(f, ["TIME", "ACTION", "NAME", "DETAILS"], rows.iter().map(audit_row))
            }
            Self::Rotated { logins, new_key_file } => {
                writeln!(f, "Logins encrypted with the new key: {logins}.")?;
                new_key_file.iter().try_for_each(|file| {
                    let file = file.display();
                    writeln!(f, "Now set ENCRYPTION_KEY_FILE={file} in place of the old key, and restart abg.")
                })
            }
        }
    }
}

fn login_row(login: &Metadata) -> [String; 5] {
    let state = [
        Some(if login.enabled { "enabled" } else { "disabled" }),
        login.logged_out_at.as_ref().map(|_| "logged out"),
        (!login.persist_updates).then_some("not refreshed"),
        login.confine_to.as_ref().map(|_| "confined"),
    ];
    let contents = [
        Some(login.cookie_count.to_string()),
        (login.expired_count > 0).then(|| format!("({} expired)", login.expired_count)),
        login.has_local_storage.then(|| "+ localStorage".to_owned()),
    ];
    let others = login.domains.len().saturating_sub(MAX_DOMAINS_SHOWN);
    let domains = login.domains.iter().take(MAX_DOMAINS_SHOWN).cloned().map(Some);
    [
        login.name.clone(),
        joined(state, ", "),
        joined(contents, " "),
        login.latest_expiry.clone().unwrap_or_else(|| "-".to_owned()),
        joined(domains.chain([(others > 0).then(|| format!("{others} more"))]), ", "),
    ]
}

fn audit_row(row: &AuditRow) -> [String; 4] {
    let details = [row.host.clone(), row.tool.clone(), row.changes.as_ref().map(Value::to_string)];
    [
        row.time.clone(),
        row.action.clone(),
        row.name.clone().unwrap_or_default(),
        joined(details, " "),
    ]
}

fn joined(parts: impl IntoIterator<Item = Option<impl Into<String>>>, between: &str) -> String {
    parts.into_iter().flatten().map(Into::into).collect::<Vec<_>>().join(between)
}

fn table<const N: usize>(
    f: &mut fmt::Formatter,
    head: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> fmt::Result {
    let rows: Vec<_> = [head.map(String::from)].into_iter().chain(rows).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let widths: [_; N] = std::array::from_fn(|column| width(column).unwrap_or_default());
    rows.iter().try_for_each(|row| {
        let cells = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  "));
        writeln!(f, "{}", cells.collect::<String>().trim_end())
    })
}
