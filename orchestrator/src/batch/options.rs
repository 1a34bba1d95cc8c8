//! How a batch treats its hosts.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::schedule::Rules;
use crate::request::InvalidRequest;
use crate::settings::{Settings, choice, cores};

/// A row mostly waits for its site, so several share a core.
const ROWS_PER_CORE: usize = 8;
/// With `--isolation site`, a host starts this many rows before others get its place. The start of
/// its container is then a small part of what each costs.
const RUN_ROWS: u32 = 500;
/// Each row at once is a container, and no engine runs more.
const MAX_AT_ONCE: usize = 4096;
/// Past these a value is a slip: a row in three hours, a week's wait, an hour and a half of backoff.
const MIN_RATE: f64 = 0.0001;
const MAX_WAIT_S: u64 = 7 * 86_400;
const MAX_RETRIES: u32 = 100;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Isolation {
    #[default]
    Step,
    Site,
}

/// These are the flags and the JSON keys, so the comments are written for callers.
#[derive(Default, Deserialize, JsonSchema, clap::Args)]
#[command(next_help_heading = "Scheduling")]
#[serde(default)]
pub struct BatchOptions {
    /// HTTP rows at once; by default 8 a core
    #[arg(long, value_name = "N")]
    pub concurrency: Option<usize>,
    /// Rows at once on one host (default 2)
    #[arg(long, value_name = "N")]
    per_host: Option<usize>,
    /// Rows a second on one host; 0 is unlimited (default 2)
    #[arg(long, value_name = "N")]
    per_host_rps: Option<f64>,
    /// Further tries after a 429, a 5xx or a timeout (default 2)
    #[arg(long, value_name = "N")]
    retries: Option<u32>,
    /// Ask no more of a host that wants a longer pause than this (default 300)
    #[arg(long, value_name = "SECONDS")]
    max_wait_s: Option<u64>,
    /// Fetch what robots.txt forbids too
    #[arg(long)]
    pub ignore_robots: bool,
    /// step (default) gives each step a container; site lets one take many steps for one site
    #[arg(long, value_parser = choice::<Isolation>)]
    isolation: Option<Isolation>,
    /// The saved logins that a row may name in its own profile
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub allow_logins: Vec<String>,
}

/// Options that have passed every check.
#[derive(Clone, Copy)]
pub struct Policy {
    pub(super) rules: Rules,
    pub(super) retries: u32,
    pub(super) isolation: Isolation,
}

impl BatchOptions {
    pub fn check(&self, settings: &Settings) -> Result<Policy, InvalidRequest> {
        let usual_concurrency = (ROWS_PER_CORE * cores()).min(settings.http_limit.get());
        let isolation = self.isolation.unwrap_or_default();
        let interval = match self.per_host_rps.unwrap_or(2.0) {
            0.0 => Duration::ZERO,
            rate => Duration::from_secs_f64(1.0 / within("per_host_rps", rate, MIN_RATE, 1e6)?),
        };
        let rules = Rules {
            concurrency: within(
                "concurrency",
                self.concurrency.unwrap_or(usual_concurrency),
                1,
                MAX_AT_ONCE,
            )?,
            browsers: settings.browser_limit.get(),
            per_host: within("per_host", self.per_host.unwrap_or(2), 1, MAX_AT_ONCE)?,
            interval,
            obey_robots: !self.ignore_robots,
            run_rows: if isolation == Isolation::Site { RUN_ROWS } else { 1 },
            max_wait: Duration::from_secs(within(
                "max_wait_s",
                self.max_wait_s.unwrap_or(300),
                1,
                MAX_WAIT_S,
            )?),
        };
        Ok(Policy {
            rules,
            retries: within("retries", self.retries.unwrap_or(2), 0, MAX_RETRIES)?,
            isolation,
        })
    }
}

fn within<T: PartialOrd + std::fmt::Display>(
    name: &str,
    value: T,
    least: T,
    most: T,
) -> Result<T, InvalidRequest> {
    if least <= value && value <= most {
        return Ok(value);
    }
    Err(InvalidRequest(format!("{name} must be between {least} and {most}, not {value}")))
}
