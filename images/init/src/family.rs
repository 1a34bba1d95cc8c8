//! The processes below this one, as `/proc` shows them.
//!
//! An ordinary user has no cgroup to count them in, and a limit on address space stops Chromium.

use std::fs;

use nix::sys::signal::{Signal, kill};
use nix::sys::wait::wait;
use nix::unistd::{Pid, SysconfVar, sysconf};

#[derive(Clone, Copy)]
pub struct Usage {
    /// Resident memory that no file backs.
    pub bytes: u64,
    pub threads: u64,
}

#[derive(Debug, PartialEq)]
struct Process {
    pid: Pid,
    parent: Pid,
    threads: u64,
}

pub fn usage() -> Usage {
    let page_bytes = sysconf(SysconfVar::PAGE_SIZE).ok().flatten().unwrap_or(4096) as u64;
    let family = descendants();
    let pages: u64 = family.iter().filter_map(|process| private_pages(process.pid)).sum();
    Usage { bytes: pages * page_bytes, threads: family.iter().map(|process| process.threads).sum() }
}

/// Kills and reaps until no child is left. Orphans come to this process, so none slips away.
pub fn kill_all() {
    loop {
        for process in descendants() {
            let _ = kill(process.pid, Signal::SIGKILL);
        }
        if wait().is_err() {
            return;
        }
    }
}

fn descendants() -> Vec<Process> {
    let mut others: Vec<Process> = (fs::read_dir("/proc").into_iter().flatten().flatten())
        .filter(|entry| entry.file_name().as_encoded_bytes().iter().all(u8::is_ascii_digit))
        .filter_map(|entry| parse_stat(&fs::read(entry.path().join("stat")).ok()?))
        .collect();
    let mut family = Vec::new();
    let mut parents = vec![Pid::this()];
    while let Some(parent) = parents.pop() {
        for child in others.extract_if(.., |process| process.parent == parent) {
            parents.push(child.pid);
            family.push(child);
        }
    }
    family
}

/// The format is in proc_pid_stat(5). The name between the brackets can hold any byte.
fn parse_stat(stat: &[u8]) -> Option<Process> {
    let stat = String::from_utf8_lossy(stat);
    let pid = Pid::from_raw(stat.split_once(' ')?.0.parse().ok()?);
    let mut fields = stat.rsplit_once(") ")?.1.split(' ');
    let parent = Pid::from_raw(fields.nth(1)?.parse().ok()?);
    Some(Process { pid, parent, threads: fields.nth(15)?.parse().ok()? })
}

fn private_pages(pid: Pid) -> Option<u64> {
    let statm = fs::read_to_string(format!("/proc/{pid}/statm")).ok()?;
    let mut pages = statm.split(' ').skip(1).map_while(|field| field.parse::<u64>().ok());
    let (resident, shared) = (pages.next()?, pages.next()?);
    Some(resident.saturating_sub(shared))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_pose_as_other_fields() {
        let stat = b"42 (a) S 1 \xff) S 7 42 42 0 -1 4194560 90 0 0 0 1 2 0 0 20 0 13 0 5 6 7\n";
        let process = Process { pid: Pid::from_raw(42), parent: Pid::from_raw(7), threads: 13 };
        assert_eq!(parse_stat(stat), Some(process));
    }
}
