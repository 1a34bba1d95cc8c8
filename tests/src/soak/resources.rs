//! What a gateway at rest takes up.

use std::fs;
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use super::rig::Rig;
use crate::footprint::{Process, descendants};
use crate::{Service, wait_until};

/// Longer than the gateway's longest pause between two sweeps.
const PATIENCE: Duration = Duration::from_secs(75);
/// What the allocator may keep of freed memory, and a cache of 1 MiB.
const SPARE_MEMORY_KIB: u64 = 16 << 10;
/// Threads for blocking calls stay for a while after their last.
const SPARE_THREADS: u64 = 4;
/// The pools' checks and the measuring itself take descriptors and tasks for a moment.
const SAMPLES: usize = 4;

#[derive(Clone, Copy, Default)]
pub struct Resources {
    pub containers: u64,
    pub processes: u64,
    pub descriptors: u64,
    pub threads: u64,
    pub tasks: u64,
    pub memory_kib: u64,
    /// In the temporary folder.
    pub temporary_files: u64,
    /// There and in the data folder.
    pub disk_bytes: u64,
}

impl Resources {
    /// Each with its name, and by how much it may exceed its first value.
    pub fn rows(self) -> [(&'static str, u64, u64); 8] {
        [
            ("containers", self.containers, 0),
            ("processes", self.processes, 0),
            ("descriptors", self.descriptors, 0),
            ("threads", self.threads, SPARE_THREADS),
            ("tasks", self.tasks, 0),
            ("memory, KiB", self.memory_kib, SPARE_MEMORY_KIB),
            ("temporary files", self.temporary_files, 0),
            ("disk, bytes", self.disk_bytes, 0),
        ]
    }

    /// The names of what has grown since `before`.
    pub fn grown_since(self, before: Self) -> Vec<&'static str> {
        let pairs = self.rows().into_iter().zip(before.rows());
        pairs
            .filter(|((_, now, spare), (_, then, _))| *now > then + spare)
            .map(|it| it.0.0)
            .collect()
    }

    /// Measures once nothing is going on and the pools are full.
    pub fn at_rest(rig: &Rig) -> Self {
        wait_until(|| rig.gateway.lock().unwrap().as_ref().is_none_or(is_at_rest));
        // How many helpers a Chromium keeps is its own affair.
        let is_counted = |it: &&Process| !it.command_line().contains("--type=");
        let home = rig.abg.home();
        let outside = Self {
            containers: rig.containers().len() as u64,
            processes: rig.providers().iter().filter(is_counted).count() as u64,
            temporary_files: sizes(&home.join("tmp")).len() as u64,
            disk_bytes: sizes(home).iter().sum(),
            ..Self::default()
        };
        rig.gateway.lock().unwrap().as_ref().map_or(outside, |gateway| outside.with(gateway))
    }

    /// Measures until nothing is above these figures, or it is plain that something stays so.
    pub fn regained(self, rig: &Rig) -> Self {
        let start = Instant::now();
        loop {
            let now = Self::at_rest(rig);
            if now.grown_since(self).is_empty() || start.elapsed() > PATIENCE {
                return now;
            }
            sleep(Duration::from_millis(200));
        }
    }

    fn with(self, gateway: &Service) -> Self {
        let number = |text: &str| text.trim_end_matches(" kB").parse::<u64>().unwrap();
        let status = |field| number(&Process(gateway.pid()).status(field).unwrap());
        let descriptors = format!("/proc/{}/fd", gateway.pid());
        let tasks = || {
            let metrics = gateway.get("/metrics").text;
            number(metrics.lines().find_map(|line| line.strip_prefix("abg_tasks ")).unwrap())
        };
        Self {
            processes: self.processes + descendants(gateway.pid()).len() as u64,
            descriptors: least(|| fs::read_dir(&descriptors).unwrap().count() as u64),
            threads: status("Threads"),
            tasks: least(tasks),
            memory_kib: status("RssAnon"),
            ..self
        }
    }
}

fn is_at_rest(gateway: &Service) -> bool {
    let status = gateway.status();
    let mut pools = status["providers"].as_object().unwrap().values();
    status["requests"] == 0
        && status["sessions"] == 0
        && pools.all(|it| it["ready"] == it["pool_size"] && it["live"] == it["pool_size"])
}

fn least(sample: impl Fn() -> u64) -> u64 {
    let spaced = |_| {
        sleep(Duration::from_millis(40));
        sample()
    };
    (0..SAMPLES).map(spaced).min().unwrap()
}

/// The length of everything below `folder`; a folder's is 0.
fn sizes(folder: &Path) -> Vec<u64> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let of = |entry: fs::DirEntry| match entry.metadata() {
        Ok(about) if !about.is_dir() => vec![about.len()],
        _ => [vec![0], sizes(&entry.path())].concat(),
    };
    entries.flat_map(of).collect()
}
