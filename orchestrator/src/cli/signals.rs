//! The signals that ask a command to stop.

use tokio::signal::unix::{Signal, SignalKind, signal};

use super::exit::Interrupted;

/// From its making on, these signals no longer kill the process: the command must listen.
pub struct Signals {
    terminate: Signal,
    interrupt: Signal,
    hangup: Option<Signal>,
}

impl Signals {
    pub fn listen() -> std::io::Result<Self> {
        Self::new(true)
    }

    /// For a command that is left to run by itself: under `nohup`, it outlives its terminal.
    pub fn listen_unattended() -> std::io::Result<Self> {
        Self::new(!is_ignored(SignalKind::hangup()))
    }

    fn new(hears_hangup: bool) -> std::io::Result<Self> {
        Ok(Self {
            terminate: signal(SignalKind::terminate())?,
            interrupt: signal(SignalKind::interrupt())?,
            hangup: hears_hangup.then(|| signal(SignalKind::hangup())).transpose()?,
        })
    }

    pub async fn next(&mut self) -> Interrupted {
        let hangup = async { self.hangup.as_mut()?.recv().await };
        Interrupted(tokio::select! {
            _ = self.terminate.recv() => "SIGTERM",
            _ = self.interrupt.recv() => "SIGINT",
            Some(()) = hangup => "SIGHUP",
        })
    }

    /// The work's output, unless a signal comes first and drops it.
    pub async fn unless_stopped<T>(
        &mut self,
        work: impl Future<Output = T>,
    ) -> Result<T, Interrupted> {
        tokio::select! {
            biased;
            signal = self.next() => Err(signal),
            output = work => Ok(output),
        }
    }
}

fn is_ignored(signal: SignalKind) -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let mask = mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok());
    mask.is_some_and(|mask| mask >> (signal.as_raw_value() - 1) & 1 == 1)
}
