//! Process 1 of every provider container: `abg-init [OPTION VALUE]... PROGRAM [ARGUMENT]...`
//!
//! It starts the provider, relays its connections to the gate, reaps, and exits when the provider
//! does, when the time is up, or when stdin ends. So nothing outlives the orchestrator, whatever the
//! provider does. Under the `process` runtime it also sets up what an engine otherwise would.

mod broker;
mod confine;
mod family;
mod landlock_isolation;
mod options;
mod relay;
mod scratch;
mod seccomp;
mod supervise;
mod view;
mod visible_paths;

use std::io;
use std::process::{Command, ExitCode};

use abg_init::{exit, variable};
use nix::sys::prctl;

use crate::options::{Isolation, Options};
use crate::relay::{Gate, Relay};

fn main() -> ExitCode {
    ExitCode::from(Options::read().and_then(run).unwrap_or_else(|error| {
        eprintln!("abg-init: {error}");
        exit::FAILED
    }))
}

fn run(mut options: Options) -> io::Result<u8> {
    if !matches!(options.isolation, Isolation::Container) {
        confine::detach()?;
        options.gate = options.gate.map(Gate::pinned).transpose()?;
    }
    match &options.isolation {
        Isolation::Container => host(Command::new(&options.program), &options),
        Isolation::Namespaces { scratch_bytes } => confine::run(&options, *scratch_bytes),
        Isolation::Landlock { scratch, scratch_bytes } => {
            scratch::run_and_clean_up(scratch, || {
                landlock_isolation::run(&options, scratch, *scratch_bytes)
            })
        }
        Isolation::None { scratch } => scratch::run_and_clean_up(scratch, || {
            host(scratch::prepare_provider(&options.program, scratch)?, &options)
        }),
    }
}

/// Runs the provider to its end, and gives the code to exit with.
fn host(mut provider: Command, options: &Options) -> io::Result<u8> {
    let relay = connect_to_relay(&mut provider, options)?;
    let child = provider.spawn().map_err(about(options.program.display()))?;
    // After the spawn, so that the provider inherits no mask; before the relay, so that it does.
    let signals = supervise::catch_signals()?;
    relay.start(options.gate.clone())?;
    supervise::until_the_end(&child, &signals, options)
}

/// Binds the relay, and gives `provider` its arguments and its environment.
fn connect_to_relay(provider: &mut Command, options: &Options) -> io::Result<Relay> {
    // The provider has the same user, and could otherwise trace this process and stop its clock.
    prctl::set_dumpable(false)?;
    let relay = Relay::listen()?;
    provider.args(&options.arguments).env("ABG_PROXY", relay.url()?);
    for name in [variable::TICKET, variable::GATE, variable::EXPIRES] {
        provider.env_remove(name);
    }
    Ok(relay)
}

/// Puts what failed in front of an error.
fn about<E: Into<io::Error>>(what: impl std::fmt::Display) -> impl FnOnce(E) -> io::Error {
    move |error| {
        let error = error.into();
        io::Error::new(error.kind(), format!("{what}: {error}"))
    }
}
