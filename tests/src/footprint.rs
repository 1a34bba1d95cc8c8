//! The containers and processes that one running `abg` has on this machine.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::process::Command;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::engine::docker;
use crate::{Run, Runtime};

/// The ids of its containers, in whatever state.
pub fn containers(abg: u32) -> Vec<String> {
    let namespace = fs::metadata("/proc/self/ns/pid").unwrap().ino();
    let filter = format!("label=abg.instance={abg}@{namespace}");
    docker(&["ps", "--all", "--quiet", "--filter", &filter]).lines().map(Into::into).collect()
}

/// The processes of its running providers.
pub fn processes(abg: u32, runtime: Runtime) -> Vec<Process> {
    match runtime {
        Runtime::Process => descendants(abg),
        Runtime::Docker => (containers(abg).iter())
            .filter_map(|id| first_process(id))
            .flat_map(descendants)
            .collect(),
    }
}

/// `None` if the container is not running, or is gone by now.
fn first_process(container: &str) -> Option<u32> {
    let arguments = ["inspect", "--format", "{{.State.Pid}}", container];
    let run = Run::from(Command::new("docker").args(arguments).output().unwrap());
    run.stdout.trim().parse().ok().filter(|&pid| pid > 0)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Process(pub u32);

impl Process {
    /// A field of `/proc/PID/status`.
    pub fn status(self, field: &str) -> Option<String> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.0)).ok()?;
        let value = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'))?;
        Some(value.trim().to_owned())
    }

    /// From files and pipes.
    pub fn bytes_read(self) -> u64 {
        let counts = fs::read_to_string(format!("/proc/{}/io", self.0)).unwrap();
        counts.lines().find_map(|line| line.strip_prefix("rchar: ")).unwrap().parse().unwrap()
    }

    pub fn command_line(self) -> String {
        let line = fs::read_to_string(format!("/proc/{}/cmdline", self.0));
        line.unwrap_or_default().replace('\0', " ")
    }

    /// The main process of a Chromium, as opposed to its renderers and other helpers.
    pub fn is_browser(self) -> bool {
        let line = self.command_line();
        line.contains("--remote-debugging-pipe") && !line.contains("--type=")
    }

    /// One of abg's provider programs. The kernel cuts a name at 15 bytes.
    pub fn is_provider(self) -> bool {
        self.status("Name").is_some_and(|name| name.starts_with("abg-provider-"))
    }

    /// It may have ended already.
    pub fn signal(self, signal: Signal) {
        let _ = kill(Pid::from_raw(self.0.cast_signed()), signal);
    }

    pub fn is_running(self) -> bool {
        self.status("State").is_some_and(|state| !state.starts_with('Z'))
    }
}

pub(crate) fn all_processes() -> impl Iterator<Item = Process> {
    (fs::read_dir("/proc").unwrap().flatten())
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok().map(Process))
}

pub(crate) fn descendants(ancestor: u32) -> Vec<Process> {
    let with_parents: Vec<(Process, u32)> = all_processes()
        .filter_map(|process| Some((process, process.status("PPid")?.parse().ok()?)))
        .collect();
    let mut found = vec![Process(ancestor)];
    let mut next = 0;
    while let Some(&Process(pid)) = found.get(next) {
        found.extend(with_parents.iter().filter(|(_, parent)| *parent == pid).map(|it| it.0));
        next += 1;
    }
    found.split_off(1)
}
