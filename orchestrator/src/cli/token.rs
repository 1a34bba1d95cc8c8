//! `abg token`: prints a token of the service that runs with these settings.

use std::process::ExitCode;

use secrecy::ExposeSecret;

use super::exit;
use crate::settings::Settings;
use crate::token::{Holder, Token};

#[derive(clap::Args)]
pub struct Args {
    /// The admin token, which also opens the console and the saved logins
    #[arg(long)]
    admin: bool,
    /// Replace it first; a running service refuses the old one from then on
    #[arg(long)]
    rotate: bool,
}

pub fn run(args: Args, settings: &Settings) -> anyhow::Result<ExitCode> {
    let token = Token::of(settings, if args.admin { Holder::Admin } else { Holder::Client });
    if args.rotate {
        token.rotate()?;
    }
    exit::print(&format!("{}\n", token.ensure()?.expose_secret()))?;
    Ok(ExitCode::SUCCESS)
}
