//! The long form of the soak, on the programs beside this one. `scripts/soak` builds and runs it.

use std::process::ExitCode;
use std::time::Duration;

use abg_tests::soak::Soak;
use clap::Parser;

#[derive(Parser)]
struct Arguments {
    #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..))]
    minutes: u32,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// How late an answer may be
    #[arg(long, default_value_t = 250)]
    slack_ms: u64,
}

fn main() -> ExitCode {
    let Arguments { minutes, seed, slack_ms } = Arguments::parse();
    println!("Soaking for {minutes} minutes with seed {seed}.");
    let (time, slack) = (Duration::from_secs(60) * minutes, Duration::from_millis(slack_ms));
    let ledger = Soak { seed, time, jobs_per_bout: 16, slack }.run();
    println!("{ledger}");
    if ledger.breaches.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
