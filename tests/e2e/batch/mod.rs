//! Batches: what goes in, how hosts are treated, what survives a crash, and who shares a container.

mod inputs;
mod isolation;
mod manners;
mod resume;
mod service;

use std::fs;
use std::path::Path;
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use abg_tests::lab;
use abg_tests::{Abg, Fetched, Lab, Run, wait_until};
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;
use tokio::sync::watch;

const INPUT: &str = "rows.txt";
const OUTPUT: &str = "out.jsonl";
/// Without the waits that a test is not about.
const QUICKLY: [&str; 5] = ["--per-host-rps", "0", "--ignore-robots", "--isolation", "site"];
const TEXT: &str = "One of many.";

/// A lab on which every host serves an ordinary page at `/page`, and an `abg` for it.
fn lab_and_abg() -> (Lab, Abg) {
    let lab = Lab::start();
    lab.serve("/page", lab::page(TEXT));
    let abg = lab.abg();
    (lab, abg)
}

/// So many different URLs of that page.
fn pages(lab: &Lab, host: &str, count: usize) -> Vec<String> {
    (0..count).map(|number| lab.url_on(host, &format!("/page?{number}"))).collect()
}

fn write_rows(abg: &Abg, rows: &[impl ToString]) {
    abg.write(INPUT, rows.iter().map(|row| row.to_string() + "\n").collect::<String>());
}

fn arguments<'a>(flags: &[&[&'a str]]) -> Vec<&'a str> {
    [&["batch", INPUT, "--output", OUTPUT][..], &flags.concat()].concat()
}

fn spawn(abg: &Abg, flags: &[&[&str]]) -> Child {
    abg.command(&arguments(flags)).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn interrupt(child: &Child) {
    kill(Pid::from_raw(child.id() as i32), Signal::SIGINT).unwrap();
}

fn finish(child: Child) -> Run {
    child.wait_with_output().unwrap().into()
}

/// Runs a batch to its end, and gives its lines by row.
#[track_caller]
fn batch(abg: &Abg, flags: &[&[&str]]) -> Vec<Fetched> {
    finished(&abg.run(&arguments(flags)), &abg.home().join(OUTPUT))
}

/// Checks that the run's exit code is the one that its lines call for.
#[track_caller]
fn finished(run: &Run, output: &Path) -> Vec<Fetched> {
    assert!(matches!(run.code, Some(0 | 1)), "{run:?}");
    let lines = by_row(&fs::read_to_string(output).unwrap());
    assert_eq!(run.code == Some(0), lines.iter().all(Fetched::ok), "{run:?}");
    lines
}

/// Checks that there is exactly one line a row.
#[track_caller]
fn by_row(text: &str) -> Vec<Fetched> {
    let mut lines: Vec<_> =
        text.lines().map(|line| Fetched(serde_json::from_str(line).unwrap())).collect();
    lines.sort_by_key(|line| line["line"].as_u64());
    lines.iter().zip(1..).for_each(|(line, number)| assert_eq!(line["line"], number, "{line}"));
    lines
}

/// The reason of each line, or `ok`.
fn outcomes(lines: &[Fetched]) -> Vec<&str> {
    lines.iter().map(|line| line["reason"].as_str().unwrap_or("ok")).collect()
}

fn wait_for_lines(abg: &Abg, count: usize) {
    let written = || fs::read(abg.home().join(OUTPUT)).unwrap_or_default();
    wait_until(|| written().iter().filter(|&&byte| byte == b'\n').count() >= count);
}

#[track_caller]
fn assert_stopped(run: &Run, code: i32, cause: &str) {
    assert_eq!(
        (run.code, run.stderr.lines().count(), &*run.stdout),
        (Some(code), 1, ""),
        "{run:?}"
    );
    let error: Value = serde_json::from_str(&run.stderr).unwrap();
    assert!(error["detail"].as_str().unwrap().contains(cause), "{run:?}");
}

/// Serves a page at `/held` that is not sent until the test sends `true`.
fn hold(lab: &Lab) -> watch::Sender<bool> {
    let (release, released) = watch::channel(false);
    lab.serve("/held", move || async move {
        drop(released.clone().wait_for(|&released| released).await);
        lab::page(TEXT)
    });
    release
}

/// Serves `path` with what `answer` makes of how many requests came before.
fn count<R: IntoResponse + Send + 'static>(
    lab: &Lab,
    path: &str,
    answer: impl FnMut(usize) -> R + Send + 'static,
) -> String {
    let state = Arc::new(Mutex::new((answer, 0)));
    lab.serve(path, move || async move {
        let (answer, before) = &mut *state.lock().unwrap();
        *before += 1;
        answer(*before - 1)
    })
}

/// Serves `path`: first a request for a pause, then 410 to whoever comes too soon, then `answer`.
fn pausing(
    lab: &Lab,
    path: &str,
    pause: Duration,
    answer: impl IntoResponse + Clone + Send + 'static,
) -> String {
    let refusal = (StatusCode::TOO_MANY_REQUESTS, [(header::RETRY_AFTER, pause.as_secs())]);
    let mut refused_at = None;
    count(lab, path, move |_| match refused_at.replace(refused_at.unwrap_or_else(Instant::now)) {
        None => refusal.clone().into_response(),
        Some(at) if at.elapsed() < pause => StatusCode::GONE.into_response(),
        Some(_) => answer.clone().into_response(),
    })
}
