//! The key that logins are encrypted with, and where it comes from.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use chacha20poly1305::aead::{Aead, KeyInit, Payload};
use chacha20poly1305::{XChaCha20Poly1305, XNonce};
use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest, Sha256};

use crate::logins::LoginError;
use crate::random;
use crate::settings::{Settings, read_text};

/// A key is hashed and not stretched, so it has to be too long to guess.
const MIN_KEY_CHARS: usize = 16;
const NONCE_BYTES: usize = 24;

#[derive(Clone)]
pub struct Key(SecretString);

impl Key {
    /// `place` names where `text` came from.
    pub fn new(text: &str, place: &str) -> Result<Self, LoginError> {
        let text = text.trim();
        if text.chars().count() < MIN_KEY_CHARS {
            return Err(LoginError::Key(format!(
                "The key in {place} is shorter than {MIN_KEY_CHARS} characters. \
                 `openssl rand -hex 32` makes a good one."
            )));
        }
        Ok(Self(text.into()))
    }

    pub fn generate() -> Self {
        Self([random::id(), random::id()].concat().into())
    }

    /// The result opens only as the row `id`.
    pub fn seal(&self, id: i64, plain: &[u8]) -> Vec<u8> {
        let nonce = random::bytes::<NONCE_BYTES>();
        let payload = Payload { msg: plain, aad: &id.to_be_bytes() };
        let sealed = self.cipher().encrypt(&XNonce::from(nonce), payload);
        [&nonce[..], &sealed.expect("a login is far below the cipher's limit")].concat()
    }

    pub fn open(&self, id: i64, sealed: &[u8]) -> Option<Vec<u8>> {
        let (nonce, msg) = sealed.split_first_chunk::<NONCE_BYTES>()?;
        self.cipher().decrypt(&XNonce::from(*nonce), Payload { msg, aad: &id.to_be_bytes() }).ok()
    }

    fn cipher(&self) -> XChaCha20Poly1305 {
        let hash =
            Sha256::new().chain_update("abg logins 1\0").chain_update(self.0.expose_secret());
        XChaCha20Poly1305::new(&<[u8; 32]>::from(hash.finalize()).into())
    }
}

pub enum KeySource {
    Variable(SecretString),
    File(PathBuf),
    /// A file in the data folder. It has a key on each line: two during a rotation, else one.
    Generated(PathBuf),
}

impl KeySource {
    pub fn new(settings: &Settings) -> Self {
        match (&settings.encryption.key, &settings.encryption.key_file) {
            (Some(key), _) => Self::Variable(key.clone()),
            (None, Some(file)) => Self::File(file.clone()),
            (None, None) => Self::Generated(settings.data_dir.join("logins.key")),
        }
    }

    pub fn place(&self) -> String {
        match self {
            Self::Variable(_) => "ENCRYPTION_KEY".to_owned(),
            Self::File(file) => format!("ENCRYPTION_KEY_FILE ({})", file.display()),
            Self::Generated(file) => file.display().to_string(),
        }
    }

    /// Empty if the key is a generated one and is not there.
    pub fn keys(&self) -> Result<Vec<Key>, LoginError> {
        let key = |text: &str| Key::new(text, &self.place());
        let unreadable = |error| self.trouble("read", &error);
        match self {
            Self::Variable(text) => Ok(vec![key(text.expose_secret())?]),
            Self::File(file) => Ok(vec![key(&read_text(file).map_err(unreadable)?)?]),
            Self::Generated(file) => match read_text(file) {
                Ok(text) => text.split_whitespace().map(key).collect(),
                Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
                Err(error) => Err(unreadable(error)),
            },
        }
    }

    /// Makes the generated file hold `keys`, on disk and whole. An operator's key is left alone.
    pub fn keep(&self, keys: &[&Key]) -> Result<(), LoginError> {
        match self {
            Self::Variable(_) | Self::File(_) => Ok(()),
            Self::Generated(file) => {
                write(file, keys).map_err(|error| self.trouble("write", &error))
            }
        }
    }

    fn trouble(&self, verb: &str, error: &io::Error) -> LoginError {
        LoginError::Key(format!("Cannot {verb} the key in {}: {error}.", self.place()))
    }
}

fn write(file: &Path, keys: &[&Key]) -> io::Result<()> {
    // Writers hold the database's lock. With one name, no draft that a crash left outlives the next.
    let path = file.with_extension("key.new");
    let mut draft =
        File::options().write(true).create(true).truncate(true).mode(0o600).open(&path)?;
    keys.iter().try_for_each(|key| writeln!(draft, "{}", key.0.expose_secret()))?;
    draft.sync_all()?;
    fs::rename(path, file)?;
    File::open(file.with_file_name("."))?.sync_all()
}
