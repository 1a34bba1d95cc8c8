//! The two bearer tokens: where each is kept, and how one is made.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use secrecy::{ExposeSecret, SecretString};
use subtle::ConstantTimeEq;
use tempfile::NamedTempFile;

use crate::settings::{SettingError, Settings, read_text};
use crate::{private_folder, random};

/// Whose token it is. The admin may do all that a client may.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Holder {
    Client,
    Admin,
}

impl Holder {
    pub fn variable(self) -> &'static str {
        match self {
            Self::Client => "ABG_TOKEN",
            Self::Admin => "ABG_ADMIN_TOKEN",
        }
    }

    /// In the data folder of a service, and in the configuration folder of its clients.
    pub fn file_name(self) -> &'static str {
        match self {
            Self::Client => "client-token",
            Self::Admin => "admin-token",
        }
    }
}

/// A file is read at each use, so that a new token counts at once.
pub struct Token {
    holder: Holder,
    place: Place,
}

enum Place {
    Setting(SecretString),
    OperatorsFile(PathBuf),
    OwnFile(PathBuf),
}

impl Token {
    /// The token that a service with these settings accepts.
    pub fn of(settings: &Settings, holder: Holder) -> Self {
        let (value, file) = match holder {
            Holder::Client => (&settings.token, &settings.token_file),
            Holder::Admin => (&settings.admin_token, &settings.admin_token_file),
        };
        let place = match (value, file) {
            (Some(value), _) => Place::Setting(value.clone()),
            (None, Some(file)) => Place::OperatorsFile(file.clone()),
            (None, None) => Place::OwnFile(settings.data_dir.join(holder.file_name())),
        };
        Self { holder, place }
    }

    /// The token that the user has set up for calling a service, if any.
    pub fn given(settings: &Settings, holder: Holder) -> Option<Self> {
        let copy = settings.config_dir.join(holder.file_name());
        match Self::of(settings, holder) {
            Self { place: Place::OwnFile(_), .. } => {
                copy.exists().then_some(Self { holder, place: Place::OperatorsFile(copy) })
            }
            set => Some(set),
        }
    }

    pub fn read(&self) -> Result<SecretString, SettingError> {
        let text = match &self.place {
            Place::Setting(value) => value.clone(),
            Place::OperatorsFile(path) | Place::OwnFile(path) => read_text(path)
                .map_err(|error| self.error(format!("cannot read the token: {error}")))?
                .into(),
        };
        match text.expose_secret().trim() {
            "" => Err(self.error("the token is empty")),
            token if token.bytes().all(|byte| byte.is_ascii_graphic()) => Ok(token.into()),
            _ => Err(self.error("a token is one word of printable ASCII")),
        }
    }

    /// The token, made now if it is ours to make and there is none.
    pub fn ensure(&self) -> anyhow::Result<SecretString> {
        if let Place::OwnFile(path) = &self.place
            && !path.exists()
        {
            write_new(path, |draft| match draft.persist_noclobber(path) {
                // Of two that start at once, both use the first one's.
                Err(lost) if lost.error.kind() != io::ErrorKind::AlreadyExists => Err(lost.error),
                Ok(_) | Err(_) => Ok(()),
            })?;
        }
        Ok(self.read()?)
    }

    pub fn rotate(&self) -> anyhow::Result<()> {
        let Place::OwnFile(path) = &self.place else {
            return Err(self.error("abg did not make this token; replace it there").into());
        };
        write_new(path, |draft| Ok(draft.persist(path).map(drop)?))
    }

    pub fn accepts(&self, shown: &str) -> bool {
        self.read()
            .inspect_err(|error| tracing::error!("{error}"))
            .is_ok_and(|token| token.expose_secret().as_bytes().ct_eq(shown.as_bytes()).into())
    }

    pub fn error(&self, problem: impl Into<String>) -> SettingError {
        let place = match &self.place {
            Place::Setting(_) => self.holder.variable().to_owned(),
            Place::OperatorsFile(path) | Place::OwnFile(path) => path.display().to_string(),
        };
        SettingError { place, problem: problem.into() }
    }
}

/// Writes a token beside `path`, with mode 0600, for `put_in_place` to rename.
fn write_new(
    path: &Path,
    put_in_place: impl FnOnce(NamedTempFile) -> io::Result<()>,
) -> anyhow::Result<()> {
    let write = || {
        let folder = path.parent().unwrap_or(path);
        private_folder::create(folder)?;
        let mut draft = NamedTempFile::new_in(folder)?;
        writeln!(draft, "abg_{}", hex::encode(random::bytes::<24>()))?;
        draft.as_file().sync_all()?;
        put_in_place(draft)
    };
    write().with_context(|| format!("cannot write {}; check ABG_DATA_DIR", path.display()))
}
