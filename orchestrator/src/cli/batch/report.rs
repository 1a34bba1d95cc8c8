//! What a person is told about a batch, on stderr: its progress, and a summary at the end.

use std::collections::VecDeque;
use std::fmt::Write as _;
use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use indicatif::{HumanCount, ProgressBar, ProgressFinish, ProgressState, ProgressStyle};
use tokio::time::{Interval, MissedTickBehavior, interval};

use crate::batch::output::Output;
use crate::batch::{Batch, Limit};

const TICK: Duration = Duration::from_millis(200);
/// The limit changes with every row, so the one shown is the commonest of so many ticks.
const LIMIT_SAMPLES: usize = 15;
const BAR: &str = "{bar:12} {human_pos}/{human_len}, {rate} rows/s, {eta} left{wide_msg}";

/// It shows only on a terminal, and clears itself when dropped.
pub struct Progress {
    bar: ProgressBar,
    ticks: Interval,
    limits: VecDeque<Limit>,
}

impl Progress {
    pub fn reading() -> ProgressBar {
        let spinner = ProgressBar::new_spinner().with_message("reading the rows");
        spinner.enable_steady_tick(TICK);
        spinner.with_finish(ProgressFinish::AndClear)
    }

    pub fn fetching(batch: &Batch, output: &Output) -> Self {
        let rate = |state: &ProgressState, text: &mut dyn std::fmt::Write| {
            let _ = write!(text, "{:.1}", state.per_sec());
        };
        let style = ProgressStyle::with_template(BAR)
            .expect("the template is valid")
            .with_key("rate", rate);
        // Lines on the same screen are progress enough, and a bar would tear them.
        let bar = if !output.is_resumable() && io::stdout().is_terminal() {
            ProgressBar::hidden()
        } else {
            ProgressBar::new(batch.rows())
        };
        let bar = bar.with_style(style).with_position(batch.tally().earlier);
        bar.reset_eta();
        let mut ticks = interval(TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        Self { bar: bar.with_finish(ProgressFinish::AndClear), ticks, limits: VecDeque::new() }
    }

    pub async fn is_due(&mut self) {
        self.ticks.tick().await;
    }

    pub fn show(&mut self, batch: &Batch) {
        self.limits.push_front(batch.limit());
        self.limits.truncate(LIMIT_SAMPLES);
        let count = |limit: &&Limit| self.limits.iter().filter(|other| other == limit).count();
        let limit = self.limits.iter().rev().max_by_key(count).and_then(|&limit| name(limit));
        let limit = limit.map(|name| format!(", held by {name}")).unwrap_or_default();
        self.bar.set_position(batch.tally().answered());
        self.bar.set_message(format!("{limit}, {} failed", HumanCount(batch.tally().failed())));
    }
}

fn name(limit: Limit) -> Option<&'static str> {
    Some(match limit {
        Limit::Engine => "the engine, which is down",
        Limit::Concurrency => "--concurrency",
        Limit::Browsers => "--browser-limit",
        Limit::Rate => "--per-host-rps",
        Limit::CrawlDelay => "a site's Crawl-delay",
        Limit::PerHost => "--per-host",
        Limit::Pause => "a site's Retry-After",
        Limit::Backoff => "--retries",
        Limit::LastRows => return None,
    })
}

pub fn summary(batch: &Batch, time: Duration) -> anyhow::Result<()> {
    let tally = batch.tally();
    let [rows, delivered, failed, earlier] =
        [batch.rows(), tally.delivered(), tally.failed(), tally.earlier].map(HumanCount);
    let mut text = format!("Rows: {rows}; {delivered} delivered, {failed} failed");
    if tally.earlier > 0 {
        write!(text, "; {earlier} from earlier runs")?;
    }
    writeln!(text, "; {:.1} s", time.as_secs_f64())?;
    if batch.rows() == 0 {
        writeln!(text, "The input has no rows.")?;
    }
    for (heading, counts) in [
        ("Delivered by", tally.by_provider()),
        ("Failed as", tally.by_failure()),
        ("Hosts with the most failures", batch.worst_hosts()?),
    ] {
        if !counts.is_empty() {
            writeln!(text, "{heading}")?;
        }
        for (name, count) in counts {
            writeln!(text, "{:>11}  {name}", HumanCount(count).to_string())?;
        }
    }
    if tally.partial_count > 0 {
        let partial_count = HumanCount(tally.partial_count);
        writeln!(text, "Rows delivered in part: {partial_count}. Their partial_reason says why.")?;
    }
    if tally.signed_out > 0 {
        writeln!(
            text,
            "Rows that got a sign-in page: {}. Replace the login, and run the same command again.",
            HumanCount(tally.signed_out)
        )?;
    }
    // The rows are safe, so a closed stderr is no reason to fail.
    let _ = io::stderr().write_all(text.as_bytes());
    Ok(())
}
