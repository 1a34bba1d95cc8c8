//! Batches, which must end with exactly one line a row.

use std::fs;
use std::process::Stdio;
use std::time::{Duration, Instant};

use fastrand::Rng;
use nix::sys::signal::Signal;
use serde_json::{Value, json};

use super::client::Client;
use super::ledger::{Ending, Entry, Expected};
use super::pages::Page;
use super::work::{Fetch, Work, pick};
use crate::footprint::Process;
use crate::{Run, wait_for, wait_until};

const ROWS: [Page; 5] = [Page::Plain, Page::Silent, Page::Plain, Page::Plain, Page::Plain];

fn rows(client: &Client, dice: &mut Rng) -> (Vec<Value>, Vec<Expected>) {
    let fetches = ROWS.map(|page| Fetch::varied(&client.rig.lab, page, "http", dice));
    fetches.into_iter().map(|Fetch { request, expected }| (request, expected)).unzip()
}

pub fn over_api(client: &mut Client, dice: &mut Rng) {
    let ((requests, expected), isolation) = (rows(client, dice), pick(dice, ["step", "site"]));
    let body =
        json!({"requests": requests, "isolation": isolation, "per_host_rps": 0, "retries": 0});
    let (sent, lines) = client.post("/v1/batch", &body);
    record(client, Work::ApiBatch, sent, expected, lines.map_err(Ending::from));
}

/// `abg batch`, stopped by a signal part of the way, and run again until it is done.
pub fn resumed(client: &mut Client, dice: &mut Rng) {
    let (abg, (requests, expected)) = (&client.rig.abg, rows(client, dice));
    let folder = tempfile::tempdir_in(abg.home()).unwrap();
    let input: String = requests.iter().map(|request| format!("{request}\n")).collect();
    fs::write(folder.path().join("rows"), input).unwrap();
    let mut command = abg.command(&["batch", "rows", "--output", "out", "--per-host-rps", "0"]);
    command.args(["--retries", "0", "--isolation", pick(dice, ["step", "site"])]);
    command.current_dir(&folder).stderr(Stdio::piped());
    let written = || fs::read_to_string(folder.path().join("out")).unwrap_or_default();

    let (sent, lines) = (Instant::now(), dice.usize(1..ROWS.len() - 1));
    let mut first = command.spawn().unwrap();
    wait_until(|| written().lines().count() >= lines || !Process(first.id()).is_running());
    Process(first.id()).signal(pick(dice, [Signal::SIGKILL, Signal::SIGTERM]));
    first.wait().unwrap();
    // A batch that finds the engine down does not begin.
    let found_no_engine = |run: &Run| run.code == Some(3) && run.stderr.contains("engine");
    let last =
        wait_for(|| Some(command.output().unwrap().into()).filter(|it| !found_no_engine(it)));
    let lines = match last.code {
        Some(0 | 1) => Ok(written()),
        _ => Err(Ending::Wrong(format!("{last:?}"))),
    };
    record(client, Work::ResumedBatch, sent, expected, lines);
}

fn record(
    client: &mut Client,
    work: Work,
    sent: Instant,
    expected: Vec<Expected>,
    lines: Result<String, Ending>,
) {
    let entry = |(expected, ending)| Entry::new(work, sent, expected, ending);
    match lines.and_then(|text| by_row(&text)) {
        Ok(lines) => client.entries.extend(expected.into_iter().zip(lines).map(entry)),
        Err(ending) => client.entries.push(entry((Expected::default(), ending))),
    }
}

fn by_row(text: &str) -> Result<Vec<Ending>, Ending> {
    let mut lines: Vec<Value> =
        text.lines().map(|line| serde_json::from_str(line).unwrap_or_default()).collect();
    lines.sort_by_key(|line| line["line"].as_u64());
    if !lines.iter().map(|line| line["line"].as_u64()).eq((1..).take(ROWS.len()).map(Some)) {
        return Err(Ending::Wrong(format!("not one line a row: {text}")));
    }
    // A row's budget runs only during its steps.
    let answered = |line: Value| {
        let attempts = line["attempts"].as_array().into_iter().flatten();
        let took_ms = attempts.filter_map(|attempt| attempt["elapsed_ms"].as_u64()).sum();
        Ending::Answered(line, Duration::from_millis(took_ms))
    };
    Ok(lines.into_iter().map(answered).collect())
}
