//! `abg batch`: a file of rows in, a line for each out.

mod report;

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Context;
use tokio::task::spawn_blocking;
use url::Url;

use self::report::Progress;
use super::exit;
use super::signals::Signals;
use crate::batch::input::{Hints, read_rows};
use crate::batch::output::{Claim, Output, OutputOptions};
use crate::batch::{Batch, BatchOptions, Outage, Plan, Policy, Terms, sitemap};
use crate::gateway::{Gateway, Role};
use crate::request::{FetchOptions, InvalidRequest, parse_user_url, web_url};
use crate::settings::{RuntimeChoice, Settings};

#[derive(clap::Args)]
pub struct Args {
    /// A URL a line, CSV, TSV, .xlsx or JSON Lines (- is stdin), or a sitemap or feed by path or URL
    input: PathBuf,
    /// The column of a table that holds the URLs; by default the one called url
    #[arg(long, value_name = "NAME")]
    url_column: Option<String>,
    #[command(flatten)]
    output: OutputOptions,
    #[command(flatten)]
    fetch: FetchOptions,
    #[command(flatten)]
    batch: BatchOptions,
}

enum Input {
    File { file: File, path: PathBuf, url_column: Option<String> },
    Sitemap(Url),
}

pub async fn run(args: Args, settings: Arc<Settings>) -> anyhow::Result<ExitCode> {
    let (mut signals, started) = (Signals::listen_unattended()?, Instant::now());
    let policy = args.batch.check(&settings)?;
    let plan = Plan::new(Terms::new(args.fetch, &args.batch.allow_logins, settings.clone())?)?;
    // Opening a named pipe waits for its other end.
    let open = spawn_blocking(move || {
        let input = Input::open(args.input, args.url_column)?;
        let metadata =
            if let Input::File { file, .. } = &input { file.metadata().ok() } else { None };
        anyhow::Ok((input, Claim::new(args.output, metadata.as_ref())?))
    });
    let (input, claim) = signals.unless_stopped(open).await???;
    let gateway = Gateway::open(settings, Role::Batch, RuntimeChoice::Docker);
    let gateway = Arc::new(signals.unless_stopped(gateway).await??);

    let work = async {
        let prepared =
            prepare(input, claim, plan, policy, args.batch.ignore_robots, gateway.clone());
        let (mut batch, mut output) = signals.unless_stopped(prepared).await??;
        let mut written = batch.tally().earlier;
        let ended = signals.unless_stopped(work_off(&mut batch, &mut output, &mut written)).await;
        ended.unwrap_or_else(|signal| Err(signal.into())).with_context(|| {
            let advice = if output.is_resumable() { ", and the same command resumes" } else { "" };
            format!("{written} of {} rows are in {}{advice}", batch.rows(), output.name())
        })?;
        report::summary(&batch, started.elapsed())?;
        Ok(exit::code(batch.tally().failed() == 0))
    };
    let ended = work.await;
    gateway.close().await;
    ended
}

impl Input {
    fn open(path: PathBuf, url_column: Option<String>) -> Result<Self, InvalidRequest> {
        let file = match path.to_str() {
            Some(url) if url.contains("://") => return web_url(url).map(Self::Sitemap),
            Some("-") => io::stdin().as_fd().try_clone_to_owned().map(File::from),
            // A mistyped file name such as `urls.md` has no slash, and must not become a host.
            Some(text)
                if text.contains('/')
                    && !path.exists()
                    && let Ok(url) = parse_user_url(text) =>
            {
                return Ok(Self::Sitemap(url));
            }
            _ => File::open(&path),
        };
        Ok(Self::File { file: file.map_err(|error| unreadable(&path, error))?, path, url_column })
    }
}

fn unreadable(path: &Path, cause: impl std::fmt::Display) -> InvalidRequest {
    let name = if path == Path::new("-") { Path::new("stdin") } else { path };
    InvalidRequest(format!("cannot read {}: {cause}", name.display()))
}

/// Reads all rows, and leaves out those that the output has. Neither may keep a signal waiting.
async fn prepare(
    input: Input,
    claim: Claim,
    mut plan: Plan,
    policy: Policy,
    ignore_robots: bool,
    gateway: Arc<Gateway>,
) -> anyhow::Result<(Batch, Output)> {
    let _spinner = Progress::reading();
    match input {
        Input::Sitemap(url) => read_sitemap(&mut plan, &url, &claim, &gateway, policy).await?,
        Input::File { file, path, url_column } => {
            let read =
                move || read_file(&mut plan, file, &path, url_column.as_deref()).map(|()| plan);
            plan = spawn_blocking(read).await??;
        }
    }
    let resume = move || {
        let output = claim.resume(&mut plan, ignore_robots)?;
        Ok((Batch::new(plan, policy, gateway, Outage::Stops)?, output))
    };
    spawn_blocking(resume).await?
}

fn read_file(
    plan: &mut Plan,
    file: File,
    path: &Path,
    url_column: Option<&str>,
) -> anyhow::Result<()> {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    let hints = Hints { is_table: extension == "csv" || extension == "tsv", url_column };
    let mut plan_result = Ok(());
    let read_result = read_rows(file, &hints, |row, legacy_encoding| {
        plan_result = plan.add_decoded(row, legacy_encoding);
        anyhow::ensure!(plan_result.is_ok(), "the plan rejected a row");
        Ok(())
    });
    // A full temporary directory is not a fault of the input.
    plan_result?;
    Ok(read_result.map_err(|error| unreadable(path, format_args!("{error:#}")))?)
}

async fn read_sitemap(
    plan: &mut Plan,
    url: &Url,
    claim: &Claim,
    gateway: &Gateway,
    policy: Policy,
) -> anyhow::Result<()> {
    match claim.saved_rows() {
        Some((path, true)) if sitemap::load(plan, url, &path)? => Ok(()),
        Some((path, false)) => {
            sitemap::list(plan, url, gateway, policy).await?;
            sitemap::save(plan, url, &path)
        }
        Some((_, true)) | None => sitemap::list(plan, url, gateway, policy).await,
    }
}

async fn work_off(batch: &mut Batch, output: &mut Output, written: &mut u64) -> anyhow::Result<()> {
    let mut progress = Progress::fetching(batch, output);
    loop {
        tokio::select! {
            line = batch.next() => match line? {
                Some(line) => {
                    output.write(&line).await?;
                    *written += 1;
                }
                None => return output.finish(),
            },
            () = progress.is_due() => progress.show(batch),
        }
        // Rows that need no request follow one another without a wait, and so unseen by a signal.
        tokio::task::coop::consume_budget().await;
    }
}
