//! The command line: one module a command.

mod batch;
mod doctor;
mod exit;
mod fetch;
mod log;
mod login;
mod mcp;
mod serve;
mod signals;
mod token;

use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::Arc;

use clap::error::{ContextKind, ErrorKind};
use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser};
use nix::sys::resource::{Resource, getrlimit, setrlimit};

use crate::request::{InvalidRequest, parse_user_url};
use crate::settings::Settings;

/// A web gateway for AI agents: it reads a page the cheapest way that works, each step in a
/// throwaway container, and says so when it did not get the page.
#[derive(Parser)]
#[command(
    name = "abg",
    version,
    arg_required_else_help = false,
    after_help = "`abg URL` is short for `abg fetch URL`.\n\
        Exit codes: 0 delivered, 1 not delivered, 2 invalid request, 3 internal error, 4 interrupted."
)]
enum Command {
    /// Read one page, and print the result as a line of JSON
    Fetch(fetch::Args),
    /// Run the HTTP API, MCP and the console
    Serve,
    /// Speak MCP on stdin and stdout, through a service if one is configured
    Mcp,
    /// Manage the saved logins that agents use by name
    Login(login::Args),
    /// Print the service's token
    Token(token::Args),
    /// Read every URL of a file or a sitemap, politely, into a file that can be resumed
    Batch(Box<batch::Args>),
    /// Try every provider, and say what is missing and how to get it
    Doctor(doctor::Args),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

pub fn main() -> ExitCode {
    let run = || match parse(std::env::args_os().collect()) {
        Ok(matches) => run(&matches),
        Err(help) if !help.use_stderr() => exit::written(help.print()).map(|()| ExitCode::SUCCESS),
        Err(error) => Err(InvalidRequest(one_line(&error)).into()),
    };
    let ended = std::panic::catch_unwind(run)
        .unwrap_or_else(|_| Err(anyhow::anyhow!("abg panicked; this is a bug")));
    ended.unwrap_or_else(|error| exit::report(&error))
}

fn run(matches: &ArgMatches) -> anyhow::Result<ExitCode> {
    let command = Command::from_arg_matches(matches)?;
    let settings = Arc::new(Settings::load(matches)?);
    let usual_log = match command {
        // A batch says by itself when no container starts, and a warning would tear its bar.
        Command::Batch(_) => "warn,abg::sandbox::pool=error",
        Command::Serve => "info",
        _ => "warn",
    };
    log::start(settings.log.as_deref().unwrap_or(usual_log))?;
    // Each tunnel takes two descriptors, and the usual soft limit is 1,024.
    getrlimit(Resource::RLIMIT_NOFILE)
        .and_then(|(_, hard)| setrlimit(Resource::RLIMIT_NOFILE, hard, hard))
        .ok();

    let mut runtime = match command {
        Command::Fetch(_) => tokio::runtime::Builder::new_current_thread(),
        _ => tokio::runtime::Builder::new_multi_thread(),
    };
    let runtime = runtime.enable_all().build()?;
    let ended = runtime.block_on(async {
        match command {
            Command::Fetch(args) => fetch::run(args, settings).await,
            Command::Batch(args) => batch::run(*args, settings).await,
            Command::Doctor(args) => doctor::run(args, settings).await,
            Command::Serve => serve::run(settings).await,
            Command::Mcp => mcp::run(settings).await,
            Command::Login(args) => login::run(args, settings).await,
            Command::Token(args) => token::run(args, &settings),
            Command::Completions { shell } => completions(shell),
        }
    });
    // A name lookup cannot be cancelled, and must not hold up the exit.
    runtime.shutdown_background();
    ended
}

fn command_line() -> clap::Command {
    Command::command().args(Settings::flags())
}

/// Arguments that name no command are those of `fetch`, unless they look like a mistyped one.
fn parse(mut args: Vec<OsString>) -> Result<ArgMatches, clap::Error> {
    let mut command = command_line();
    let names_command = args.get(1).is_some_and(|first| command.find_subcommand(first).is_some());
    match command.try_get_matches_from_mut(&args) {
        Err(error)
            if !names_command
                && matches!(
                    error.kind(),
                    ErrorKind::InvalidSubcommand | ErrorKind::UnknownArgument
                )
                && (error.get(ContextKind::SuggestedSubcommand).is_none()
                    || args[1].to_string_lossy().contains(':')
                    || parse_user_url(&args[1].to_string_lossy()).is_ok()) =>
        {
            args.insert(1, "fetch".into());
            command.try_get_matches_from(args)
        }
        parsed => parsed,
    }
}

/// Clap's message and tips, without its usage text.
fn one_line(error: &clap::Error) -> String {
    let text = error.to_string();
    let message = text
        .lines()
        .take_while(|line| !line.starts_with("Usage:") && !line.starts_with("For more"));
    let words: Vec<_> = message.flat_map(str::split_whitespace).collect();
    format!("{}; see abg --help", words.join(" ").trim_start_matches("error: "))
}

fn completions(shell: clap_complete::Shell) -> anyhow::Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command_line(), "abg", &mut script);
    exit::print(&String::from_utf8(script)?)?;
    Ok(ExitCode::SUCCESS)
}
