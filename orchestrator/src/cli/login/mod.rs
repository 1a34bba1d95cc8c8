//! `abg login`: the saved logins, from a terminal.

mod keeper;
mod show;

use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use reqwest::StatusCode;

use self::keeper::Keeper;
use self::show::Report;
use super::exit;
use super::signals::Signals;
use crate::json_line::json_line;
use crate::logins::{Changes, ExportFormat, MAX_PAYLOAD_BYTES, Trial};
use crate::request::InvalidRequest;
use crate::service::ApiError;
use crate::settings::{Settings, choice};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    /// Print the answer as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Save a new login from a browser's export
    Import(Export),
    /// Show each login's domains, cookie count and expiry
    List,
    /// Open a URL with one login, and say whether the site asks for a sign-in
    Test { name: String, url: String },
    /// Put a fresh export in place of a login's cookies
    Replace(Export),
    /// Change a login's settings
    Set {
        name: String,
        #[command(flatten)]
        options: Options,
    },
    /// Give a login another name
    Rename { name: String, new_name: String },
    /// Let agents use a login again
    Enable { name: String },
    /// Keep a login, but refuse it to agents
    Disable { name: String },
    /// Forget a login; this does not sign out at the site
    Delete { name: String },
    /// Show the latest changes and uses
    Audit {
        #[arg(long, default_value_t = 50)]
        limit: u32,
    },
    /// Encrypt every login with a new key
    RotateKey {
        /// A key of your own, to be set as ENCRYPTION_KEY_FILE afterwards
        #[arg(long, value_name = "FILE")]
        new_key_file: Option<PathBuf>,
    },
}

#[derive(clap::Args)]
struct Export {
    /// All that agents see of the login
    name: String,
    /// The export; - is stdin
    #[arg(default_value = "-")]
    file: PathBuf,
    /// auto (default), playwright, cookie_editor, netscape or header
    #[arg(long, value_parser = choice::<ExportFormat>)]
    format: Option<ExportFormat>,
    /// The site that a Cookie: line is for
    #[arg(long)]
    domain: Option<String>,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args)]
struct Options {
    /// Whether the values that the site changes are saved (default true)
    #[arg(long, value_name = "BOOL")]
    keep_refreshed: Option<bool>,
    /// The User-Agent to send with this login; empty for the usual one
    #[arg(long, value_name = "TEXT")]
    user_agent: Option<String>,
    /// Let a container with this login reach only its domains and these hosts
    #[arg(long, value_name = "HOSTS", num_args = 0.., value_delimiter = ',')]
    confine_to: Option<Vec<String>>,
    /// Undo --confine-to
    #[arg(long, conflicts_with = "confine_to")]
    unconfined: bool,
}

impl From<Options> for Changes {
    fn from(options: Options) -> Self {
        Self {
            persist_updates: options.keep_refreshed,
            user_agent: options.user_agent.map(Some),
            confine_to: if options.unconfined { Some(None) } else { options.confine_to.map(Some) },
            ..Self::default()
        }
    }
}

impl Export {
    async fn read(self) -> Result<(String, Changes), ApiError> {
        let payload = Some(read(self.file).await?);
        let changes =
            Changes { payload, format: self.format, domain: self.domain, ..self.options.into() };
        Ok((self.name, changes))
    }
}

pub async fn run(args: Args, settings: Arc<Settings>) -> anyhow::Result<ExitCode> {
    let mut signals = Signals::listen()?;
    let keeper = Keeper::new(settings)?;
    let done = signals.unless_stopped(act(args.action, &keeper)).await;
    keeper.close().await;
    let report = done?.map_err(|error| match error.status.is_client_error() {
        true => anyhow::Error::new(InvalidRequest(error.body.detail)),
        false => error.into(),
    })?;
    eprintln!("Using {keeper}.");
    if args.json {
        exit::print(&json_line(&report)?)?;
    } else {
        report.warnings().iter().for_each(|warning| eprintln!("Warning: {warning}"));
        exit::print(&exit::without_controls(&report.to_string()))?;
    }
    Ok(exit::code(!matches!(report, Report::Tested(trial) if !trial.ok)))
}

async fn act(action: Action, keeper: &Keeper) -> Result<Report, ApiError> {
    let nothing = Changes::default();
    let (name, changes) = match action {
        Action::Import(export) => {
            let (name, changes) = export.read().await?;
            return keeper.create(Changes { name: Some(name), ..changes }).await.map(Report::Saved);
        }
        Action::List => return keeper.list().await.map(Report::Listed),
        Action::Test { name, url } => {
            return match keeper.test(&name, &url).await {
                Err(error) if error.status == StatusCode::BAD_GATEWAY => {
                    let detail = Some(error.body.detail);
                    Ok(Report::Tested(Trial { final_url: url, detail, ..Trial::default() }))
                }
                tested => tested.map(Report::Tested),
            };
        }
        Action::Delete { name } => {
            return keeper.delete(&name).await.map(|()| Report::Deleted { status: "deleted" });
        }
        Action::Audit { limit } => return keeper.audit(limit).await.map(Report::Audit),
        Action::RotateKey { new_key_file } => {
            let new_key = match &new_key_file {
                Some(file) => Some(read(file.clone()).await?),
                None => None,
            };
            let logins = keeper.rotate_key(new_key).await?.logins;
            return Ok(Report::Rotated { logins, new_key_file });
        }
        Action::Replace(export) => export.read().await?,
        Action::Set { name, options } => (name, options.into()),
        Action::Rename { name, new_name } => (name, Changes { name: Some(new_name), ..nothing }),
        Action::Enable { name } => (name, Changes { enabled: Some(true), ..nothing }),
        Action::Disable { name } => (name, Changes { enabled: Some(false), ..nothing }),
    };
    keeper.update(&name, changes).await.map(Report::Saved)
}

/// On a thread of its own, so that a signal ends the wait for a paste.
async fn read(file: PathBuf) -> Result<String, ApiError> {
    let read = move || {
        read_bounded(&file).map_err(|error| InvalidRequest(format!("{}: {error}", file.display())))
    };
    let bytes = tokio::task::spawn_blocking(read).await.map_err(anyhow::Error::new)??;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

fn read_bounded(file: &Path) -> io::Result<Vec<u8>> {
    /// The limit, for a file in UTF-16.
    const MAX_BYTES: usize = 2 * MAX_PAYLOAD_BYTES;
    let source: Box<dyn Read> = match file.to_str() {
        Some("-") => {
            if io::stdin().is_terminal() {
                eprintln!(
                    "Paste it, then press Enter and Ctrl-D. Give a file if a line is over 4 KB."
                );
            }
            Box::new(io::stdin())
        }
        _ => Box::new(std::fs::File::open(file)?),
    };
    let mut bytes = Vec::new();
    if source.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)? > MAX_BYTES {
        return Err(io::Error::other("it is larger than 2 MB"));
    }
    Ok(bytes)
}
