//! `abg mcp`: MCP on stdin and stdout.

use std::process::ExitCode;
use std::sync::Arc;

use super::signals::Signals;
use crate::client::Client;
use crate::mcp::{Backend, Server, stdio};
use crate::service::Service;
use crate::settings::{RuntimeChoice, Settings};
use crate::token::Holder;

pub async fn run(settings: Arc<Settings>) -> anyhow::Result<ExitCode> {
    let mut signals = Signals::listen()?;
    let backend = match Client::configured(&settings, Holder::Client)? {
        Some(client) => Backend::Remote(Arc::new(client)),
        None => Backend::Own(
            signals.unless_stopped(Service::open(settings, RuntimeChoice::Auto)).await??,
        ),
    };
    let server = Server::new(backend.clone());
    let connection = server.connection.clone();
    let served = signals.unless_stopped(stdio::serve(server)).await;
    backend.close(&connection).await;
    served??;
    Ok(ExitCode::SUCCESS)
}
