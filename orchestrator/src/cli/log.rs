//! Logs, on stderr.

use std::io::{self, IsTerminal};

use tracing::Level;
use tracing_subscriber::filter::{Targets, filter_fn};
use tracing_subscriber::prelude::*;

use crate::settings::SettingError;

pub fn start(filter: &str) -> Result<(), SettingError> {
    let targets: Targets = filter.parse().map_err(|error| SettingError {
        place: "ABG_LOG".to_owned(),
        problem: format!("{error}"),
    })?;
    // Below `error`, libraries log whole messages: a container's environment, a tool's arguments.
    let no_secrets =
        filter_fn(|event| event.target().starts_with("abg") || *event.level() == Level::ERROR);
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(io::stderr)
        .with_ansi(io::stderr().is_terminal());
    tracing_subscriber::registry().with(lines).with(targets).with(no_secrets).init();
    Ok(())
}
