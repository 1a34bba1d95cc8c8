//! `abg doctor`: examines both runtimes, and prints a line for each thing that it tried.

mod containment;
mod providers;

use std::process::ExitCode;
use std::sync::Arc;

use abg_protocol::Reason;
use anyhow::Context;

use self::containment::Stage;
use super::exit;
use super::signals::Signals;
use crate::gateway::{Gateway, Role};
use crate::settings::{RuntimeChoice, Settings};

#[derive(clap::Args)]
pub struct Args {
    /// Run a misbehaving provider against the check's own listeners and files, and say what holds it
    #[arg(long)]
    containment: bool,
}

/// What was seen, whether that is good or bad.
type Finding = Result<String, String>;

/// Exits with 0 if nothing failed on the runtime that `abg fetch` would use.
pub async fn run(args: Args, settings: Arc<Settings>) -> anyhow::Result<ExitCode> {
    let mut signals = Signals::listen()?;
    let mut settings = Arc::into_inner(settings).context("the settings are in use")?;
    let choices = match settings.runtime.take() {
        None | Some(RuntimeChoice::Auto) => vec![RuntimeChoice::Docker, RuntimeChoice::Process],
        Some(choice) => vec![choice],
    };
    settings.providers.iter_mut().for_each(|provider| provider.warm = 0);
    let stage = if args.containment { Some(Stage::set(&mut settings).await?) } else { None };

    let settings = Arc::new(settings);
    let mut gateways = Vec::new();
    for choice in choices {
        gateways.push(Gateway::open(settings.clone(), Role::Service, choice).await?);
    }
    let ended = signals.unless_stopped(examine(&gateways, stage.as_ref())).await;
    for gateway in &gateways {
        gateway.close().await;
    }
    ended?
}

async fn examine(gateways: &[Gateway], stage: Option<&Stage>) -> anyhow::Result<ExitCode> {
    let health = gateways.iter().map(|gateway| gateway.sandbox.health());
    let health = futures_util::future::join_all(health).await;
    let first_ready = health.iter().position(Result::is_ok);
    let in_use = first_ready.unwrap_or(gateways.len() - 1);
    let mut works = false;
    for (at, (gateway, health)) in gateways.iter().zip(health).enumerate() {
        if let Some(missing) = health.err().filter(|_| first_ready.is_some()) {
            let why = match missing.reason {
                Reason::ProviderMissing => "It is not installed.".to_owned(),
                _ => missing.sentence(),
            };
            exit::print(&format!("{} is not in use. {why}\n\n", gateway.sandbox.status().runtime))?;
            continue;
        }
        let findings = match stage {
            Some(stage) => containment::examine(gateway, stage).await,
            None => providers::examine(gateway).await,
        };
        let mut report = format!("{}\n", gateway.sandbox.status().runtime);
        let mut add = |mark: &str, subject: &str, text: &str| {
            let text = text.replace(char::is_control, " ");
            report += &format!("  {mark:<8} {subject:<10} {text}\n");
        };
        for (subject, finding) in &findings {
            match finding {
                Ok(text) => add("ok", subject, text),
                Err(text) => add("FAILED", subject, text),
            }
        }
        let daemon_warnings = gateway.sandbox.list_daemon_warnings().await;
        for (subject, text) in providers::warnings(gateway).into_iter().chain(daemon_warnings) {
            add("warning", subject, &text);
        }
        exit::print(&(report + "\n"))?;
        works |= at == in_use && findings.iter().all(|(_, finding)| finding.is_ok());
    }
    let name = gateways[in_use].sandbox.status().runtime;
    let state = match (stage, works) {
        (None, true) => "is ready",
        (None, false) => "is not ready",
        (Some(_), true) => "held the misbehaving provider",
        (Some(_), false) => "failed the check",
    };
    exit::print(&format!("abg fetch uses the {name} runtime, which {state}.\n"))?;
    Ok(exit::code(works))
}
