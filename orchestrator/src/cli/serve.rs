//! `abg serve`: the HTTP API, MCP and the console, until a signal says to stop.

use std::net::SocketAddr;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpListener;

use super::signals::Signals;
use crate::api::{self, Stopping, Tokens};
use crate::deadline::Deadline;
use crate::request::DEFAULT_BUDGET_MS;
use crate::service::Service;
use crate::settings::{RuntimeChoice, SettingError, Settings};

/// Every request with the usual budget gets to finish.
const DRAIN_TIME: Duration = Duration::from_millis(DEFAULT_BUDGET_MS + 1000);
/// For sending the 503s of those that did not.
const FAREWELL_TIME: Duration = Duration::from_millis(500);

pub async fn run(settings: Arc<Settings>) -> anyhow::Result<ExitCode> {
    let mut signals = Signals::listen_unattended()?;
    let tokens = Tokens::ensure(&settings)?;
    let address = SocketAddr::new(settings.bind, settings.port);
    let listener = TcpListener::bind(address).await.map_err(|error| SettingError {
        place: "ABG_BIND and ABG_PORT".to_owned(),
        problem: format!("cannot listen on {address}: {error}"),
    })?;
    let service = signals.unless_stopped(Service::open(settings, RuntimeChoice::Docker)).await??;
    tracing::info!("listening on http://{}", listener.local_addr()?);
    tokio::spawn(warn_if_unhealthy(service.clone()));

    let stopping = Stopping::default();
    let router = api::router(service.clone(), tokens, stopping.clone());
    let mut serving = tokio::spawn(api::serve(listener, router, stopping.draining.clone()));

    let signal = signals.next().await;
    tracing::info!("{signal}; finishing the requests in progress");
    stopping.draining.cancel();
    let drained = signals.unless_stopped(Deadline::after(DRAIN_TIME).within(&mut serving)).await;
    stopping.out_of_time.cancel();
    if !matches!(drained, Ok(Some(_))) {
        tracing::warn!("some requests did not finish");
        Deadline::after(FAREWELL_TIME).within(serving).await;
    }
    service.close().await;
    Ok(ExitCode::SUCCESS)
}

async fn warn_if_unhealthy(service: Arc<Service>) {
    if let Err(missing) = service.gateway.sandbox.health().await {
        tracing::warn!("{}", missing.sentence());
    }
}
