//! The run loop that every provider shares.

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use serde::de::DeserializeOwned;
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::{Answer, Environment, Failure, Order, Outcome, Reason, VERSION, variable};

/// How long after the deadline a provider may still be putting its own answer together.
const GRACE: Duration = Duration::from_millis(60);

pub trait Provider: Sized {
    /// Gets ready for work; a browser is launched here.
    fn start(environment: Environment) -> impl Future<Output = Result<Self, Failure>>;

    /// Does one job. Only browsing sessions and site leases bring a second one.
    fn work(&mut self, order: Order) -> impl Future<Output = Outcome>;

    /// Completes if the provider becomes unusable while it waits for an order. It then exits with
    /// the returned code, so that a pool replaces it before a step fails on it.
    fn wait_until_unusable(&mut self) -> impl Future<Output = ExitCode> {
        std::future::pending()
    }
}

/// A provider's `main`: does the job in `ABG_JOB`, or else each order on stdin until it ends.
pub fn serve<P: Provider>() -> ExitCode {
    let served =
        tokio::runtime::Builder::new_current_thread().enable_all().build().and_then(|runtime| {
            let served = runtime.block_on(answer_orders::<P>());
            // A pending read of stdin would hold up an orderly shutdown for ever.
            runtime.shutdown_background();
            served
        });
    match served {
        Ok(exit_code) => exit_code,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

async fn answer_orders<P: Provider>() -> io::Result<ExitCode> {
    let job = json_variable(variable::JOB)?;
    let environment = Environment {
        proxy: std::env::var(variable::PROXY)
            .map_err(|error| io::Error::other(format!("{}: {error}", variable::PROXY)))?,
        config: json_variable(variable::CONFIG)?.unwrap_or_default(),
        pooled: std::env::var_os(variable::POOLED).is_some(),
    };
    let mut provider = match P::start(environment).await {
        Ok(provider) => provider,
        Err(failure) => return print(&failure.into()).map(|()| ExitCode::SUCCESS),
    };
    if let Some(job) = job {
        let session = json_variable(variable::SESSION)?;
        print(&answer(&mut provider, Order { job, session }).await)?;
        return Ok(ExitCode::SUCCESS);
    }

    print(&Answer::Ready.into())?;
    let mut lines = BufReader::new(tokio::io::stdin()).lines();
    loop {
        let line = tokio::select! {
            line = lines.next_line() => line?,
            exit_code = provider.wait_until_unusable() => return Ok(exit_code),
        };
        let Some(line) = line else { return Ok(ExitCode::SUCCESS) };
        print(&answer(&mut provider, parse("stdin", &line)?).await)?;
    }
}

async fn answer<P: Provider>(provider: &mut P, order: Order) -> Outcome {
    if order.job.version != VERSION {
        let evidence = format!("the job is of protocol {}, not {VERSION}", order.job.version);
        return Failure::new(Reason::Unsupported, evidence).into();
    }
    tokio::time::timeout(order.job.time_left() + GRACE, provider.work(order))
        .await
        .unwrap_or_else(|_| Failure::too_late().into())
}

fn json_variable<T: DeserializeOwned>(name: &str) -> io::Result<Option<T>> {
    std::env::var(name).ok().map(|json| parse(name, &json)).transpose()
}

/// The error gives the place and not serde's message, which can quote a cookie.
fn parse<T: DeserializeOwned>(source: &str, json: &str) -> io::Result<T> {
    serde_json::from_str(json).map_err(|error| {
        io::Error::other(format!(
            "{source} does not follow the protocol at column {}",
            error.column()
        ))
    })
}

fn print(outcome: &Outcome) -> io::Result<()> {
    let mut line = serde_json::to_vec(outcome)?;
    line.push(b'\n');
    io::stdout().lock().write_all(&line)
}
