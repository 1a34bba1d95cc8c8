//! The fields that an owner sets on a login, and their checks.

use abg_mask::MASKED;
use abg_protocol::clock::now;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::LoginError;
use super::choice::is_reserved;
use super::import::{ExportFormat, import};
use super::login::{Login, MAX_NAME_CHARS};
use crate::gate::HostPattern;

const MAX_USER_AGENT_BYTES: usize = 1024;
const MAX_CONFINED_HOSTS: usize = 100;

/// A new login needs `name` and `payload`. In an update, what is absent stays as it is.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Changes {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The export, as text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub payload: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub format: Option<ExportFormat>,
    /// The site that a `Cookie:` line is for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub domain: Option<String>,
    /// Whether the values that the site changes are saved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub persist_updates: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enabled: Option<bool>,
    /// The User-Agent to send with this login; null for the usual one.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub user_agent: Option<Option<String>>,
    /// The hosts that a container with this login may reach besides its domains; null for all.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub confine_to: Option<Option<Vec<String>>>,
}

/// Tells null, which clears a field, from absence.
fn given<'de, T: Deserialize<'de>, D: Deserializer<'de>>(from: D) -> Result<Option<T>, D::Error> {
    T::deserialize(from).map(Some)
}

impl Changes {
    /// The fields for the audit log. Text that may have been pasted into the wrong one is left out.
    pub(super) fn for_audit(&self) -> Value {
        let masked = |text: &Option<String>| text.as_ref().map(|_| MASKED.to_owned());
        let shown = Self {
            name: self.name.clone(),
            payload: masked(&self.payload),
            domain: masked(&self.domain),
            user_agent: self.user_agent.as_ref().map(masked),
            confine_to: self.confine_to.clone(),
            ..*self
        };
        serde_json::to_value(shown).unwrap_or_default()
    }

    /// Returns the import's warnings.
    pub(super) fn apply(&self, login: &mut Login) -> Result<Vec<String>, LoginError> {
        let domain = self.domain.as_deref().filter(|domain| !domain.trim().is_empty());
        let mut warnings = Vec::new();
        if let Some(name) = &self.name {
            login.name = checked_name(name)?;
        }
        if let Some(payload) = &self.payload {
            let imported = import(payload, self.format.unwrap_or_default(), domain, now())
                .map_err(LoginError::Invalid)?;
            let session = &mut login.secret.session;
            (session.cookies, session.origins) = (imported.cookies, imported.origins);
            login.secret.credentials = None;
            login.generation += 1;
            warnings = imported.warnings;
        } else if domain.is_some() || self.format.is_some() {
            return Err(invalid("domain and format say how to read payload, so they need one."));
        }
        if let Some(user_agent) = &self.user_agent {
            login.secret.session.ua = checked_user_agent(user_agent.as_deref())?;
        }
        if let Some(hosts) = &self.confine_to {
            login.secret.confine_to = hosts.as_deref().map(checked_hosts).transpose()?;
        }
        login.persist_updates = self.persist_updates.unwrap_or(login.persist_updates);
        login.enabled = self.enabled.unwrap_or(login.enabled);
        login.updated_at = now();
        Ok(warnings)
    }
}

fn invalid(problem: impl Into<String>) -> LoginError {
    LoginError::Invalid(problem.into())
}

fn checked_name(name: &str) -> Result<String, LoginError> {
    let name = name.trim();
    if !(1..=MAX_NAME_CHARS).contains(&name.chars().count()) {
        Err(invalid(format!("name must have 1 to {MAX_NAME_CHARS} characters.")))
    } else if name.contains(|it: char| it == ',' || it.is_control()) {
        Err(invalid("name must be one line with no comma, since profile lists names with commas."))
    } else if is_reserved(name) {
        Err(invalid("name cannot be auto or none, which mean something else in profile."))
    } else {
        Ok(name.to_owned())
    }
}

fn checked_user_agent(given: Option<&str>) -> Result<Option<String>, LoginError> {
    let text = given.unwrap_or_default().trim();
    if text.len() > MAX_USER_AGENT_BYTES || !text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        return Err(invalid(format!(
            "user_agent must be one line of at most {MAX_USER_AGENT_BYTES} ASCII characters."
        )));
    }
    Ok((!text.is_empty()).then(|| text.to_owned()))
}

fn checked_hosts(given: &[String]) -> Result<Vec<String>, LoginError> {
    if given.len() > MAX_CONFINED_HOSTS {
        return Err(invalid(format!("confine_to lists more than {MAX_CONFINED_HOSTS} hosts.")));
    }
    let hosts = given.iter().map(|host| host.trim()).filter(|host| !host.is_empty());
    let checked = |(number, host): (usize, &str)| match host.parse::<HostPattern>() {
        Ok(_) => Ok(host.to_owned()),
        Err(problem) => Err(invalid(format!("confine_to, entry {number}: {problem}."))),
    };
    (1..).zip(hosts).map(checked).collect()
}
