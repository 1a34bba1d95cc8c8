//! Finds Chromium and starts it.

mod executables;
mod flags;
mod termination;
mod trust;

use std::io;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use abg_protocol::{Failure, ProviderConfig, Reason};
use command_fds::{CommandFdExt, FdMapping};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::unix::pipe;
use tokio::process::{Child, ChildStderr, Command};
use tokio::time::Instant;

pub use self::termination::ExitMonitor;
use crate::cdp::{Cdp, CdpError, text};
use crate::tab::Tab;
use crate::{Edition, persona};

/// How long a browser that failed to start gets to finish saying why.
const LAST_WORDS: Duration = Duration::from_secs(1);

/// A running Chromium. Dropping this kills it and removes its files.
pub struct Chromium {
    pub cdp: Cdp,
    /// As in `156.0.8078.159`.
    pub version: String,
    pub exit_monitor: ExitMonitor,
    processes: ProcessGroup,
    _home: TempDir,
}

impl Chromium {
    /// As [`Self::classify_failure`], for the `result` of a command before the first order.
    pub async fn classify_setup_error<T>(
        &mut self,
        result: Result<T, CdpError>,
    ) -> Result<T, Failure> {
        match result {
            Ok(value) => Ok(value),
            Err(error) => {
                let deadline = Instant::now() + termination::EXIT_TIMEOUT;
                Err(self.classify_failure(None, error.into(), deadline).await)
            }
        }
    }

    /// See [`ExitMonitor::classify_failure`].
    pub async fn classify_failure(
        &mut self,
        tab: Option<&Tab>,
        failure: Failure,
        deadline: Instant,
    ) -> Failure {
        self.exit_monitor.classify_failure(&mut self.processes.0, tab, failure, deadline).await
    }

    /// See [`ExitMonitor::wait_for_exit`]. Returns `None` after [`termination::EXIT_TIMEOUT`].
    pub async fn wait_for_exit(&mut self, tab: Option<&Tab>) -> Option<i64> {
        let exit = self.exit_monitor.wait_for_exit(&mut self.processes.0, tab);
        tokio::time::timeout(termination::EXIT_TIMEOUT, exit).await.ok()?
    }
}

struct ProcessGroup(Child);

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        if let Some(leader) = self.0.id() {
            let _ = killpg(Pid::from_raw(leader.cast_signed()), Signal::SIGKILL);
        }
    }
}

/// Starts the first executable that works. If none does, the failure is that of the first.
pub async fn launch<E: Edition>(config: &ProviderConfig) -> Result<Chromium, Failure> {
    let mut first_failure = None;
    for executable in executables::list_executables(E::PREFERS_SHELL && config.browser.headless) {
        let mut launched = launch_executable::<E>(&executable, config).await;
        if launched.as_ref().is_err_and(|failure| failure.reason == Reason::SandboxUnavailable)
            && executables::is_setuid_sandbox_blocked_by_landlock(&executable)
        {
            let config = ProviderConfig { browser_sandbox: false, ..config.clone() };
            launched = launch_executable::<E>(&executable, &config).await;
        }
        match launched {
            Err(failure) if is_specific_to_executable(&failure) => {
                first_failure.get_or_insert(failure)
            }
            launched => return launched,
        };
    }
    Err(first_failure.unwrap_or_else(|| Failure::new(Reason::BrowserMissing, "nothing on PATH")))
}

fn is_specific_to_executable(failure: &Failure) -> bool {
    [Reason::BrowserMissing, Reason::ProviderCrashed, Reason::SandboxUnavailable]
        .contains(&failure.reason)
}

async fn launch_executable<E: Edition>(
    program: &Path,
    config: &ProviderConfig,
) -> Result<Chromium, Failure> {
    let cannot_start = |error: io::Error| {
        Failure::new(Reason::BrowserMissing, error.to_string())
            .with_detail(format!("{} cannot be started: {error}.", program.display()))
    };

    let home = TempDir::with_prefix("abg-").map_err(cannot_start)?;
    if let Some(roots) = &config.ca_file {
        trust::install(roots, home.path()).await?;
    }
    let has_toolbar = !executables::is_headless_shell(program);
    // Shared and service workers take their User-Agent from the command line alone. Asking for the
    // version first takes a tenth of the shell's launch, so it settles for a likely one there.
    let version = if E::DISCREET { ask_version(program).await } else { String::new() };
    let mut command = Command::new(program);
    command
        .arg(format!("--user-agent={}", persona::user_agent(&config.browser, &version)))
        .args(flags::all::<E>(config, home.path(), has_toolbar))
        .env("HOME", home.path())
        .env("TZ", &config.browser.time_zone)
        .env("DBUS_SESSION_BUS_ADDRESS", "disabled:")
        .env_remove(abg_protocol::variable::JOB)
        .env_remove(abg_protocol::variable::SESSION);
    let exit_monitor = ExitMonitor::new();
    let (mut processes, cdp) = spawn(command).map_err(cannot_start)?;
    let complaint = tokio::spawn(complaint(processes.0.stderr.take()));

    match cdp.call::<Value>("Browser.getVersion", json!({})).await {
        Ok(about) => {
            let version = text(&about["product"]).rsplit('/').next().unwrap_or_default().to_owned();
            Ok(Chromium { cdp, version, exit_monitor, processes, _home: home })
        }
        Err(_) => {
            if let Some(failure) = exit_monitor.check_launch(&mut processes.0).await {
                return Err(failure);
            }
            drop(processes);
            let said = tokio::time::timeout(LAST_WORDS, complaint).await;
            Err(start_failure(said.ok().and_then(Result::ok).unwrap_or_default()))
        }
    }
}

/// Empty if the program does not say.
async fn ask_version(program: &Path) -> String {
    let said = Command::new(program).arg("--version").output().await.map(|output| output.stdout);
    let said = String::from_utf8(said.unwrap_or_default()).unwrap_or_default();
    said.split_whitespace().find(|word| word.contains('.')).unwrap_or_default().to_owned()
}

/// Chromium reads commands from descriptor 3 and answers on 4.
fn spawn(mut command: Command) -> io::Result<(ProcessGroup, Cdp)> {
    let (its_input, to_browser) = io::pipe()?;
    let (from_browser, its_output) = io::pipe()?;
    let child = command
        .fd_mappings(vec![
            FdMapping { parent_fd: its_input.into(), child_fd: 3 },
            FdMapping { parent_fd: its_output.into(), child_fd: 4 },
        ])
        .map_err(io::Error::other)?
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .process_group(0)
        .spawn()?;
    let cdp = Cdp::connect(
        pipe::Receiver::from_owned_fd(from_browser.into())?,
        pipe::Sender::from_owned_fd(to_browser.into())?,
    );
    Ok((ProcessGroup(child), cdp))
}

/// Drains Chromium's log, and keeps its first fatal line or else its last.
async fn complaint(log: Option<ChildStderr>) -> String {
    let mut kept = String::new();
    let Some(log) = log else { return kept };
    let mut lines = BufReader::new(log).split(b'\n');
    while let Ok(Some(line)) = lines.next_segment().await {
        if !line.is_empty() && !kept.contains("FATAL") && !blames_sandbox(&kept) {
            kept = String::from_utf8_lossy(&line).into_owned();
        }
    }
    kept
}

fn blames_sandbox(line: &str) -> bool {
    ["usable sandbox", "SUID sandbox", "--no-sandbox", "namespace", "sandbox/linux", "zygote_host"]
        .iter()
        .any(|sign| line.contains(sign))
}

fn start_failure(complaint: String) -> Failure {
    if blames_sandbox(&complaint) {
        Failure::new(Reason::SandboxUnavailable, complaint).with_detail(
            "Chromium cannot set up its own sandbox, which needs a user other than root and \
             unprivileged user namespaces. `abg doctor` says what is in the way; \
             ABG_BROWSER_SANDBOX=0 runs it in the step's sandbox alone.",
        )
    } else {
        Failure::new(Reason::ProviderCrashed, format!("Chromium ended as it started: {complaint}"))
    }
}
