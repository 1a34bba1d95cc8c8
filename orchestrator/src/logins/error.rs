//! Why something could not be done with a login. No message quotes a stored or pasted value.

use abg_protocol::{Failure, Reason};

#[derive(Debug, thiserror::Error)]
pub enum LoginError {
    #[error("{0}")]
    Invalid(String),
    #[error("A login named \"{0}\" exists already. Replace it, or choose another name.")]
    Exists(String),
    #[error("There is no such login.")]
    NotFound,
    #[error("The login was not tested. {0}")]
    Untested(String),
    /// The key is missing, or is not the one that the logins were stored with.
    #[error("{0}")]
    Key(String),
    #[error("The store of logins cannot be used: {0}.")]
    Store(String),
}

impl From<rusqlite::Error> for LoginError {
    fn from(error: rusqlite::Error) -> Self {
        Self::Store(error.to_string())
    }
}

impl From<serde_json::Error> for LoginError {
    /// Serde's own message could quote what was decrypted.
    fn from(_: serde_json::Error) -> Self {
        Self::Store("a record is damaged".to_owned())
    }
}

impl From<LoginError> for Failure {
    fn from(error: LoginError) -> Self {
        Self::new(Reason::LoginsUnreadable, "the store of logins").with_detail(error.to_string())
    }
}
