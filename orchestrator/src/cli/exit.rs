//! How a command ends: its exit code and, for codes 2 to 4, one line of JSON on stderr.

use std::io::{self, Write};
use std::process::ExitCode;

use serde_json::json;

use crate::json_line::json_line;
use crate::request::InvalidRequest;
use crate::settings::SettingError;

#[derive(Debug, thiserror::Error)]
#[error("stopped by {0}")]
pub struct Interrupted(pub &'static str);

/// 0 if the command got what it was asked for, else 1.
pub fn code(succeeded: bool) -> ExitCode {
    ExitCode::from(u8::from(!succeeded))
}

pub fn report(error: &anyhow::Error) -> ExitCode {
    let (code, name) = if error.is::<InvalidRequest>() || error.is::<SettingError>() {
        (2, "invalid_request")
    } else if error.is::<Interrupted>() {
        (4, "interrupted")
    } else {
        (3, "internal_error")
    };
    let line =
        json_line(&json!({"error": name, "detail": format!("{error:#}")})).unwrap_or_default();
    // With stderr gone too, the code is all that is left to say it.
    let _ = io::stderr().write_all(line.as_bytes());
    ExitCode::from(code)
}

pub fn print(text: &str) -> anyhow::Result<()> {
    let mut stdout = io::stdout().lock();
    written(stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()))
}

/// Judges a write to stdout. A reader that has seen enough, as `head` does, is no error.
pub fn written(result: io::Result<()>) -> anyhow::Result<()> {
    match result {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(anyhow::Error::new(error).context("cannot write to stdout"))
        }
        Ok(()) | Err(_) => Ok(()),
    }
}

/// A page's escape sequences must not drive the reader's terminal.
pub fn without_controls(text: &str) -> String {
    text.replace(|character: char| character.is_control() && !matches!(character, '\n' | '\t'), "")
}
