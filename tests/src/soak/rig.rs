//! The lab, the relay and the gateway that a soak runs, and what on this machine is theirs.

use std::fs;
use std::sync::Mutex;
use std::time::Duration;

use nix::sys::signal::Signal;

use super::pages;
use crate::engine::{EngineRelay, docker};
use crate::footprint::{Process, all_processes};
use crate::{Abg, Lab, Runtime, Service, wait_for};

pub const BROWSING_CALL_TIME: Duration = Duration::from_secs(5);

const SETTINGS: [(&str, &str); 5] = [
    ("ABG_PROVIDER_HTTP_WARM", "2"),
    ("ABG_PROVIDER_BROWSER_WARM", "1"),
    ("ABG_BROWSER_IDLE_TIMEOUT", "3"),
    ("ABG_MAX_BODY_MIB", "4"),
    // A cache that fills would pass for a leak.
    ("ABG_CACHE_MIB", "1"),
];

pub struct Rig {
    /// `None` during a restart.
    pub gateway: Mutex<Option<Service>>,
    pub abg: Abg,
    pub relay: EngineRelay,
    pub lab: Lab,
}

impl Rig {
    pub fn start() -> Self {
        let lab = Lab::start();
        pages::serve(&lab);
        let (relay, abg) = (EngineRelay::start(&lab), lab.abg().on(Runtime::Docker));
        let tmp = abg.home().join("tmp");
        fs::create_dir(&tmp).unwrap();
        let abg = (SETTINGS.iter().fold(abg, |abg, (name, value)| abg.env(name, value)))
            .env("ABG_BROWSER_TIMEOUT", BROWSING_CALL_TIME.as_secs().to_string())
            .env("DOCKER_HOST", relay.host())
            .env("TMPDIR", tmp);
        Self { gateway: Mutex::new(Some(abg.serve())), abg, relay, lab }
    }

    /// Waits out a restart, so that nothing is sent to a port that the gateway has given up.
    pub fn with_gateway<T>(&self, look: impl Fn(&Service) -> T) -> T {
        wait_for(|| self.gateway.lock().unwrap().as_ref().map(&look))
    }

    /// Says what was wrong with its end, if anything.
    pub fn stop_gateway(&self, signal: Signal) -> Option<String> {
        let mut gateway = self.gateway.lock().unwrap().take().unwrap();
        gateway.signal(signal);
        let (code, log) = (gateway.wait(), gateway.log());
        if let Some(panic) = log.lines().find(|line| line.contains("panicked")) {
            return Some(format!("the gateway's log says: {panic}"));
        }
        let expected = (signal != Signal::SIGKILL).then_some(0);
        (code != expected).then(|| format!("the gateway exited with {code:?} at {signal}"))
    }

    pub fn start_gateway(&self) {
        let gateway = self.abg.serve();
        *self.gateway.lock().unwrap() = Some(gateway);
    }

    /// The ids of the containers of every gateway and batch of this run, living or dead.
    pub fn containers(&self) -> Vec<String> {
        let listing = ["ps", "--all", "--no-trunc", "--format", "{{.ID}} {{.Mounts}}"];
        let (listed, mark) = (docker(&listing), self.mount_mark());
        let ours = listed.lines().filter(|line| line.contains(&mark));
        ours.filter_map(|line| Some(line.split_once(' ')?.0.to_owned())).collect()
    }

    /// The processes in those containers, whether or not the engine still knows of them. Chromium's
    /// sandboxed helpers have no mounts to tell by, and end with their container's first process.
    pub fn providers(&self) -> Vec<Process> {
        let mark = self.mount_mark();
        let mounts = |it: &Process| fs::read_to_string(format!("/proc/{}/mountinfo", it.0));
        all_processes().filter(|it| mounts(it).is_ok_and(|list| list.contains(&mark))).collect()
    }

    /// Each container mounts its gate's folder, which lies under this run's random home.
    fn mount_mark(&self) -> String {
        format!("/{}/tmp/", self.abg.home().file_name().unwrap().display())
    }
}
