//! Waiting for whichever end comes first.

use std::io;
use std::os::fd::AsFd;
use std::process::Child;
use std::time::{Duration, SystemTime};

use abg_init::exit;
use abg_init::termination::read_oom_kill_count;
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{SigSet, Signal};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;

use crate::family::{self, Usage};
use crate::options::{Isolation, Options};
use crate::scratch;

/// How often limits are checked. A decompression bomb grows by about 100 MB in this time.
const WATCH_INTERVAL: Duration = Duration::from_millis(100);

/// Makes the kernel kill the provider before this process, which has to report that kill. It equals
/// the value that Chromium gives its renderers.
const PROVIDER_OOM_SCORE_ADJ: &str = "300";

pub fn catch_signals() -> io::Result<SignalFd> {
    let caught = [Signal::SIGCHLD, Signal::SIGTERM, Signal::SIGINT, Signal::SIGHUP];
    let caught = SigSet::from_iter(caught);
    caught.thread_block()?;
    Ok(SignalFd::with_flags(&caught, SfdFlags::SFD_NONBLOCK | SfdFlags::SFD_CLOEXEC)?)
}

pub fn until_the_end(provider: &Child, signals: &SignalFd, options: &Options) -> io::Result<u8> {
    let provider = Pid::from_raw(provider.id().cast_signed());
    // Only a container has a cgroup of its own, in which the kernel enforces the memory limit.
    let has_own_cgroup = options.limits.is_none();
    if has_own_cgroup {
        // This fails only if the provider has already exited.
        let _ = std::fs::write(format!("/proc/{provider}/oom_score_adj"), PROVIDER_OOM_SCORE_ADJ);
    }
    let stdin = io::stdin();
    let interval = options.limits.map_or(Duration::MAX, |_| WATCH_INTERVAL);
    loop {
        if let Some(code) = reap(provider) {
            let is_oom_kill = code == exit::KILLED && has_own_cgroup && read_oom_kill_count() > 0;
            return Ok(if is_oom_kill { exit::OUT_OF_MEMORY } else { code });
        }
        let left =
            options.expires.map_or(Ok(Duration::MAX), |at| at.duration_since(SystemTime::now()));
        let Ok(left) = left else { return Ok(exit::EXPIRED) };

        // What is on stdin belongs to the provider, so only its hang-up is awaited.
        let hang_up = PollFlags::from_bits_retain(nix::libc::POLLRDHUP);
        let mut awaited =
            [PollFd::new(stdin.as_fd(), hang_up), PollFd::new(signals.as_fd(), PollFlags::POLLIN)];
        let timeout = PollTimeout::try_from(left.min(interval)).unwrap_or(PollTimeout::MAX);
        match poll(&mut awaited, timeout) {
            Ok(_) | Err(Errno::EINTR) => {}
            Err(errno) => return Err(errno.into()),
        }
        if awaited[0].any() != Some(false) {
            return Ok(0);
        }
        match signals.read_signal()?.map(|signal| signal.ssi_signo.cast_signed()) {
            None | Some(nix::libc::SIGCHLD) => {}
            Some(signal) => return Ok(128 + signal as u8),
        }
        if let Some(code) = options.limits.and_then(check) {
            return Ok(code);
        }
        if let Isolation::Landlock { scratch, scratch_bytes } = &options.isolation
            && scratch::measure_bytes(scratch) > *scratch_bytes
        {
            eprintln!(
                "abg-init: the provider passed its limit of {scratch_bytes} bytes of scratch"
            );
            return Ok(exit::FAILED);
        }
    }
}

/// Reaps every child that has ended, and gives the provider's code if it is among them.
fn reap(provider: Pid) -> Option<u8> {
    loop {
        match waitpid(None, Some(WaitPidFlag::WNOHANG)) {
            Ok(WaitStatus::StillAlive) | Err(_) => return None,
            Ok(status) if status.pid() == Some(provider) => return Some(exit_code(status)),
            Ok(_) => {}
        }
    }
}

/// The code as a shell gives it.
pub fn exit_code(status: WaitStatus) -> u8 {
    match status {
        WaitStatus::Exited(_, code) => code as u8,
        WaitStatus::Signaled(_, signal, _) => 128 + signal as u8,
        _ => exit::FAILED,
    }
}

fn check(limits: Usage) -> Option<u8> {
    let usage = family::usage();
    if usage.threads > limits.threads {
        eprintln!("abg-init: the provider passed its limit of {} pids", limits.threads);
        return Some(exit::FAILED);
    }
    (usage.bytes > limits.bytes).then_some(exit::OUT_OF_MEMORY)
}
