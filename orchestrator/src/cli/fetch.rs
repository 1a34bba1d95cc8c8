//! `abg fetch`: one URL in, one line out.

use std::io::{self, IsTerminal};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use indicatif::ProgressBar;
use tokio::task::spawn_blocking;

use super::exit::{self, without_controls};
use super::signals::Signals;
use crate::gateway::{Gateway, Role};
use crate::json_line::json_line;
use crate::request::{FetchOptions, FetchRequest};
use crate::result::{FetchResult, Source, name};
use crate::settings::{RuntimeChoice, Settings};

const SPINNER_TICK: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
pub struct Args {
    /// An http or https URL; the scheme may be omitted
    url: String,
    #[command(flatten)]
    options: FetchOptions,
    /// Print the content alone, not the JSON result
    #[arg(long)]
    raw: bool,
}

pub async fn run(args: Args, settings: Arc<Settings>) -> anyhow::Result<ExitCode> {
    let mut signals = Signals::listen()?;
    let request = FetchRequest::new(&args.url, args.options, &settings)?;
    let gateway = signals
        .unless_stopped(Gateway::open(settings, Role::OneShot, RuntimeChoice::Auto))
        .await??;

    let spinner = io::stderr().is_terminal().then(ProgressBar::new_spinner);
    spinner.iter().for_each(|spinner| spinner.enable_steady_tick(SPINNER_TICK));
    let show = |source: Source| {
        spinner.iter().for_each(|spinner| spinner.set_message(format!("trying {}", name(source))));
    };
    let fetched = signals.unless_stopped(gateway.fetch(&request, &show)).await;
    spinner.iter().for_each(ProgressBar::finish_and_clear);

    // The answer goes out first: nobody should wait for a container's removal.
    let ended = async {
        let result = fetched?;
        // A reader that has stopped reading must not keep a signal waiting.
        signals.unless_stopped(spawn_blocking(move || print(&result, args.raw))).await??
    };
    let ended = ended.await;
    gateway.close().await;
    ended
}

fn print(result: &FetchResult, raw: bool) -> anyhow::Result<ExitCode> {
    match (raw, &result.detail) {
        (false, _) => exit::print(&json_line(result)?)?,
        (true, Some(detail)) => eprintln!("{}", without_controls(detail)),
        (true, None) => {
            result.describe_partial().inspect(|warning| eprintln!("{warning}"));
            let text = result.content.to_text();
            let text =
                if io::stdout().is_terminal() { without_controls(&text).into() } else { text };
            exit::print(&text)?;
            exit::print(if text.ends_with('\n') { "" } else { "\n" })?;
        }
    }
    Ok(exit::code(result.ok))
}
