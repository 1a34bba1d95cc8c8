//! Finds out whether a Chromium process that has ended was killed from outside or for its memory.

use std::collections::HashMap;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use abg_init::termination::{get_termination_signal, read_oom_kill_count};
use abg_protocol::{Failure, Reason};
use nix::sys::signal::Signal;
use serde_json::json;
use tokio::process::Child;
use tokio::sync::watch;
use tokio::time::{Instant, timeout, timeout_at};

use crate::cdp::{Cdp, Event, text};
use crate::tab::Tab;

/// How long after a tab has ended the browser may take to report its renderer's exit, or to exit.
pub const EXIT_TIMEOUT: Duration = Duration::from_secs(5);
/// The same after an aborted navigation. It is shorter, because a 204 response aborts one too.
const ABORT_EXIT_TIMEOUT: Duration = Duration::from_secs(3);
const SIGTERM_EXIT_CODE: i64 = 128 + Signal::SIGTERM as i64;

/// Observes the exits of one browser and of its renderers.
#[derive(Clone)]
pub struct ExitMonitor {
    initial_oom_kill_count: u64,
    /// By the id of each tab whose renderer has exited.
    renderer_exit_codes: watch::Sender<HashMap<String, i64>>,
}

impl ExitMonitor {
    pub fn new() -> Self {
        Self {
            initial_oom_kill_count: read_oom_kill_count(),
            renderer_exit_codes: watch::Sender::default(),
        }
    }

    /// Makes the browser send `Target.targetCrashed`, the only event that has a wait status.
    pub fn subscribe(browser: &Cdp) {
        let params = json!({"discover": true, "filter": [{"type": "page"}]});
        browser.tell("Target.setDiscoverTargets", params);
    }

    pub fn record_event(&self, event: &Event) {
        if event.method == "Target.targetCrashed" {
            let wait_status = event.params["errorCode"].as_i64().unwrap_or_default() as i32;
            let exit_code = get_exit_code(ExitStatus::from_raw(wait_status));
            let tab_id = text(&event.params["targetId"]).to_owned();
            self.renderer_exit_codes
                .send_modify(|exit_codes| exit_codes.extend([(tab_id, exit_code)]));
        }
    }

    /// Replaces `failure` if its cause is a signal that ended `browser` or the renderer of `tab`.
    /// Returns by `deadline`.
    pub async fn classify_failure(
        &self,
        browser: &mut Child,
        tab: Option<&Tab>,
        failure: Failure,
        deadline: Instant,
    ) -> Failure {
        // A browser that is closing aborts the navigation, and may still answer for the tab.
        let is_aborted = failure.evidence == "net::ERR_ABORTED";
        let exit_timeout = if is_aborted { ABORT_EXIT_TIMEOUT } else { EXIT_TIMEOUT };
        let deadline = deadline.min(Instant::now() + exit_timeout);
        let may_have_ended = match tab {
            _ if is_aborted => true,
            Some(tab) if failure.reason == Reason::ConnectionFailed => {
                let response =
                    timeout_at(deadline, tab.cdp().run("Target.getTargetInfo", json!({})));
                matches!(response.await, Ok(Err(_)))
            }
            _ => failure.reason == Reason::ProviderCrashed,
        };
        if !may_have_ended {
            return failure;
        }
        let exit_code = timeout_at(deadline, self.wait_for_exit(browser, tab)).await.ok().flatten();
        // Only an orderly shutdown aborts the navigation first, and Chromium can crash late in one.
        let has_shut_down = is_aborted && matches!(browser.try_wait(), Ok(Some(_)));
        let exit_code = if has_shut_down { Some(SIGTERM_EXIT_CODE) } else { exit_code };
        match exit_code.and_then(|exit_code| self.describe_kill(exit_code)) {
            Some(kill) => Failure { document: failure.document, ..kill },
            None => failure,
        }
    }

    /// Returns the failure for a `browser` that closed its pipe during its launch, if it was killed.
    pub async fn check_launch(&self, browser: &mut Child) -> Option<Failure> {
        let status = timeout(EXIT_TIMEOUT, browser.wait()).await.ok()?.ok()?;
        self.describe_kill(get_exit_code(status))
    }

    fn describe_kill(&self, exit_code: i64) -> Option<Failure> {
        Some(match get_termination_signal(exit_code)? {
            Signal::SIGKILL if read_oom_kill_count() > self.initial_oom_kill_count => {
                Failure::new(Reason::OutOfMemory, "the kernel killed a Chromium process")
            }
            signal => Failure::new(Reason::ProviderKilled, format!("Chromium received {signal}")),
        })
    }

    /// Returns the exit code of `browser` or of the renderer of `tab`, whichever is known first.
    /// Without `tab`, any renderer counts.
    pub async fn wait_for_exit(&self, browser: &mut Child, tab: Option<&Tab>) -> Option<i64> {
        let find_exit_code = |exit_codes: &HashMap<String, i64>| match tab {
            Some(tab) => exit_codes.get(tab.id()).copied(),
            None => exit_codes.values().next().copied(),
        };
        let mut renderer_exits = self.renderer_exit_codes.subscribe();
        tokio::select! {
            biased;
            status = browser.wait() => match get_exit_code(status.ok()?) {
                // Chromium handles SIGTERM by closing normally, and abg never asks it to close.
                0 => Some(SIGTERM_EXIT_CODE),
                exit_code => Some(exit_code),
            },
            exit_codes = renderer_exits.wait_for(|it| find_exit_code(it).is_some()) => {
                find_exit_code(&*exit_codes.ok()?).filter(|&exit_code| exit_code != 0)
            }
        }
    }
}

/// Returns the exit code as a shell reports it.
fn get_exit_code(status: ExitStatus) -> i64 {
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default()).into()
}
