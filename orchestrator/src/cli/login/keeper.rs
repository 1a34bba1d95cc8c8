//! Who keeps the logins: a running service, or the data folder itself.

use std::fmt;
use std::sync::Arc;

use reqwest::Method;
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use crate::client::Client;
use crate::gateway::{Gateway, Role};
use crate::logins::{self, AuditRow, Changes, Logins, Metadata, Rotated, Saved, Trial};
use crate::service::ApiError;
use crate::settings::{RuntimeChoice, Settings};
use crate::token::Holder;

type Result<T> = std::result::Result<T, ApiError>;

const SESSIONS: &str = "/api/browser/sessions";

pub enum Keeper {
    Service(Client),
    /// Only a test needs the gateway.
    Folder {
        logins: Logins,
        settings: Arc<Settings>,
        gateway: Box<OnceCell<Gateway>>,
    },
}

impl Keeper {
    pub fn new(settings: Arc<Settings>) -> anyhow::Result<Self> {
        Ok(match Client::configured(&settings, Holder::Admin)? {
            Some(client) => Self::Service(client),
            None => {
                Self::Folder { logins: Logins::new(&settings), settings, gateway: Box::default() }
            }
        })
    }

    pub async fn list(&self) -> Result<Vec<Metadata>> {
        Ok(match self {
            Self::Service(client) => client.json(Method::GET, SESSIONS, None).await?,
            Self::Folder { logins, .. } => logins.list().await?,
        })
    }

    pub async fn create(&self, changes: Changes) -> Result<Saved> {
        Ok(match self {
            Self::Service(client) => {
                client.json(Method::POST, SESSIONS, Some(&json!(changes))).await?
            }
            Self::Folder { logins, .. } => logins.create(changes).await?,
        })
    }

    pub async fn update(&self, name: &str, changes: Changes) -> Result<Saved> {
        let (id, path) = self.find(name).await?;
        Ok(match self {
            Self::Service(client) => {
                client.json(Method::PATCH, &path, Some(&json!(changes))).await?
            }
            Self::Folder { logins, .. } => logins.update(id, changes).await?,
        })
    }

    pub async fn delete(&self, name: &str) -> Result<()> {
        let (id, path) = self.find(name).await?;
        match self {
            Self::Service(client) => drop(client.json::<Value>(Method::DELETE, &path, None).await?),
            Self::Folder { logins, .. } => logins.delete(id).await?,
        }
        Ok(())
    }

    pub async fn test(&self, name: &str, url: &str) -> Result<Trial> {
        let (id, path) = self.find(name).await?;
        Ok(match self {
            Self::Service(client) => {
                client
                    .json(Method::POST, &format!("{path}/test"), Some(&json!({"url": url})))
                    .await?
            }
            Self::Folder { settings, gateway, .. } => {
                let open = || Gateway::open(settings.clone(), Role::OneShot, RuntimeChoice::Auto);
                logins::try_login(gateway.get_or_try_init(open).await?, id, url).await?
            }
        })
    }

    pub async fn audit(&self, limit: u32) -> Result<Vec<AuditRow>> {
        Ok(match self {
            Self::Service(client) => {
                client.json(Method::GET, &format!("/api/browser/audit?limit={limit}"), None).await?
            }
            Self::Folder { logins, .. } => logins.audit(None, limit).await?,
        })
    }

    pub async fn rotate_key(&self, new_key: Option<String>) -> Result<Rotated> {
        Ok(match self {
            Self::Service(client) => {
                let body = json!({"new_key": new_key});
                client.json(Method::POST, "/api/browser/rotate-key", Some(&body)).await?
            }
            Self::Folder { logins, .. } => logins.rotate_key(new_key.as_deref()).await?,
        })
    }

    pub async fn close(&self) {
        if let Self::Folder { gateway, .. } = self
            && let Some(gateway) = gateway.get()
        {
            gateway.close().await;
        }
    }

    /// The id of the login `name`, and its path in the API.
    async fn find(&self, name: &str) -> Result<(i64, String)> {
        let unknown = || ApiError::not_found(format!("{self} has no login named \"{name}\""));
        let login = self.list().await?.into_iter().find(|login| login.is_named(name));
        login.map(|login| (login.id, format!("{SESSIONS}/{}", login.id))).ok_or_else(unknown)
    }
}

impl fmt::Display for Keeper {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Service(client) => write!(f, "the service at {}", client.url()),
            Self::Folder { logins, .. } => write!(f, "the store {}", logins.file().display()),
        }
    }
}
