//! One running provider, as lines in and lines out.
//!
//! A task of its own starts, attends and removes each one. So whoever holds the [`Instance`] can be
//! dropped at any moment, and never waits for a removal.

use std::time::Duration;

use abg_init::exit;
use abg_init::termination::get_termination_signal;
use abg_protocol::{Failure, Outcome, Reason};
use futures_util::StreamExt;
use tokio::io::AsyncWriteExt;
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout_at;
use tokio_util::bytes::Bytes;
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::budget::{Budget, SHORT_LINE_BYTES, Turn};
use super::launch::Launch;
use super::runtime::{Output, Started, cancelled};
use super::{Sandbox, Shared};
use crate::gateway::Role;

/// Enough for a panic's message or the end of a traceback.
const STDERR_TAIL_BYTES: usize = 400;
/// A removal keeps the engine busy, so the answer gets this long to go out first.
const LINGER: Duration = Duration::from_millis(10);

pub struct Instance {
    pub runtime: &'static str,
    /// Pieces of stdout, and at last why there are no more.
    stdout: mpsc::Receiver<Result<Bytes, Failure>>,
    /// Dropping it stops the provider. It is dropped after `stdout`, so that [`LINGER`] applies.
    orders: mpsc::UnboundedSender<String>,
    unread: Bytes,
}

impl Instance {
    pub async fn start(sandbox: &Sandbox, launch: Launch) -> Result<Self, Failure> {
        let (hand_over, started) = oneshot::channel();
        let awaited = sandbox.0.unfinished.token();
        let shared = sandbox.0.clone();
        let attendant = async move { attend(&shared, launch, hand_over, awaited).await };
        tokio::spawn(attendant);
        started.await.unwrap_or_else(|_| Err(cancelled()))
    }

    /// False once it has ended, or has printed something that nobody asked for.
    pub fn is_idle(&self) -> bool {
        self.unread.is_empty() && self.stdout.is_empty() && !self.orders.is_closed()
    }

    /// If it has ended, the next [`Self::read`] says why.
    pub fn write(&self, line: String) {
        let _ = self.orders.send(line + "\n");
    }

    /// Closes the provider's stdin, waits until it has exited, and returns the cause of the exit.
    pub async fn stop(self) -> Failure {
        let Self { orders, mut stdout, .. } = self;
        drop(orders);
        loop {
            if let Err(cause) = stdout.recv().await.unwrap_or_else(|| Err(cancelled())) {
                return cause;
            }
        }
    }

    pub async fn read(&mut self, budget: &Budget) -> Result<Outcome, Failure> {
        let mut line = Vec::new();
        let mut room: Option<Turn> = None;
        while line.last() != Some(&b'\n') {
            if self.unread.is_empty() {
                let next = match &room {
                    None => self.stdout.recv().await,
                    Some(turn) => (timeout_at(turn.end(line.len()), self.stdout.recv()).await)
                        .map_err(|_| {
                            Failure::new(Reason::BadOutput, "it stalled in a long line")
                        })?,
                };
                self.unread = next.unwrap_or_else(|| Err(cancelled()))?;
            }
            let newline = self.unread.iter().position(|&byte| byte == b'\n');
            let piece = self.unread.split_to(newline.map_or(self.unread.len(), |at| at + 1));
            let length = line.len() + piece.len();
            if length > budget.max_line_bytes() {
                let evidence = format!("a line of over {} MiB", budget.max_line_bytes() >> 20);
                return Err(Failure::new(Reason::BadOutput, evidence));
            }
            if length > SHORT_LINE_BYTES && room.is_none() {
                room = budget.long_line().await;
            }
            line.extend_from_slice(&piece);
        }
        match room {
            None => parse(&line),
            Some(_room) => (tokio::task::spawn_blocking(move || parse(&line)).await)
                .unwrap_or_else(|_| Err(cancelled())),
        }
    }
}

/// The evidence gives the place and not serde's message, which can quote a cookie.
fn parse(line: &[u8]) -> Result<Outcome, Failure> {
    serde_json::from_slice(line.trim_ascii_end()).map_err(|error| {
        let fault = if error.is_data() { "not an Outcome" } else { "not JSON" };
        Failure::new(Reason::BadOutput, format!("its line is {fault} at column {}", error.column()))
    })
}

async fn attend(
    shared: &Shared,
    launch: Launch,
    hand_over: oneshot::Sender<Result<Instance, Failure>>,
    awaited: TaskTrackerToken,
) {
    let _counted = shared.live[launch.kind as usize].token();
    let wanted = || !hand_over.is_closed() && !shared.closing.is_cancelled();
    if !wanted() {
        return;
    }
    let Started { runtime, mut input, mut output, end } =
        match shared.runtime.start(&launch, &shared.settings, &shared.gate, wanted).await {
            Ok(started) => started,
            Err(failure) => return drop(hand_over.send(Err(failure))),
        };
    let (orders, mut to_write) = mpsc::unbounded_channel();
    let (reader, stdout) = mpsc::channel(1);
    let _ = hand_over.send(Ok(Instance { runtime, orders, stdout, unread: Bytes::new() }));

    let mut awaited = Some(awaited);
    let mut stderr = Vec::new();
    let write = async {
        while let Some(line) = to_write.recv().await {
            let _ = input.write_all(line.as_bytes()).await;
        }
    };
    let read = async {
        while let Some(output) = output.next().await {
            match output {
                Output::Stdout(bytes) => {
                    // A provider that has answered cleans up after itself, so a one-shot command
                    // exits without waiting for it.
                    awaited.take_if(|_| shared.role == Role::OneShot && bytes.ends_with(b"\n"));
                    let _ = reader.send(Ok(bytes)).await;
                }
                Output::Stderr(bytes) => {
                    tracing::trace!(provider = launch.kind.name(), stderr = ?bytes);
                    stderr.extend_from_slice(&bytes);
                    stderr.drain(..stderr.len().saturating_sub(STDERR_TAIL_BYTES));
                }
            }
        }
    };
    tokio::select! {
        () = write => {}
        () = read => {}
        () = reader.closed() => {}
        () = shared.closing.cancelled() => {}
    }
    if reader.is_closed() {
        tokio::time::sleep(LINGER).await;
    }
    drop((to_write, input, output));
    let ended = end.await;
    drop(awaited);
    if !shared.closing.is_cancelled() {
        let memory_mib = shared.settings.provider(launch.kind).memory_mib;
        let failure = ended.map_or_else(|lost| lost, |code| cause(code, &stderr, memory_mib));
        let _ = reader.send(Err(failure)).await;
    }
}

fn cause(code: i64, stderr: &[u8], memory_mib: u64) -> Failure {
    let stderr = String::from_utf8_lossy(stderr);
    let words = stderr.split(|it: char| it.is_whitespace() || it.is_control());
    let said = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    if let Some(signal) = get_termination_signal(code) {
        return Failure::new(Reason::ProviderKilled, signal.as_str());
    }
    match u8::try_from(code) {
        Ok(exit::OUT_OF_MEMORY) => {
            Failure::new(Reason::OutOfMemory, format!("memory_mib is {memory_mib}"))
        }
        Ok(exit::EXPIRED) => Failure::new(Reason::TimedOut, "the provider's time was up"),
        _ if said.is_empty() => Failure::new(Reason::ProviderCrashed, format!("exit code {code}")),
        _ => Failure::new(Reason::ProviderCrashed, format!("exit code {code}: {said}")),
    }
}
