//! Distinguishes a process that was killed from outside from one that crashed or ran out of memory.

use std::fs;

use nix::sys::signal::Signal;

/// The signals that users and supervisors send. A fault of the process itself raises none of them.
const TERMINATION_SIGNALS: [Signal; 5] =
    [Signal::SIGHUP, Signal::SIGINT, Signal::SIGQUIT, Signal::SIGKILL, Signal::SIGTERM];

/// Returns the termination signal that `exit_code` stands for, as 128 plus the signal's number.
pub fn get_termination_signal(exit_code: i64) -> Option<Signal> {
    TERMINATION_SIGNALS.into_iter().find(|&signal| exit_code == 128 + signal as i64)
}

/// Returns how many processes of this process's cgroup the kernel has killed for lack of memory, or
/// 0 if the cgroup's files are not mounted. The kernel counts a kill before it sends SIGKILL.
pub fn read_oom_kill_count() -> u64 {
    let membership = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let v2_path = membership.lines().find_map(|line| line.strip_prefix("0::")).unwrap_or_default();
    let v2_file = format!("/sys/fs/cgroup{v2_path}/memory.events");
    // Under cgroup v1, a container has its own cgroup mounted at the root of each hierarchy.
    let v1_file = "/sys/fs/cgroup/memory/memory.oom_control";
    let counters = fs::read_to_string(v2_file).or_else(|_| fs::read_to_string(v1_file));
    let counters = counters.unwrap_or_default();
    counters.lines().find_map(|line| line.strip_prefix("oom_kill ")?.parse().ok()).unwrap_or(0)
}
