//! What a soak breaks.

use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use fastrand::Rng;
use nix::sys::signal::Signal;

use super::rig::Rig;
use crate::footprint::Process;
use crate::{wait_for, wait_until};

/// For the gateway to hear from the engine that a container has ended.
const NOTICE_TIME: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    KillContainers,
    KillChromium,
    CutEngine,
    FreezeEngine,
    KillGateway,
    StopGateway,
}

impl Fault {
    /// Those that the gateway lives through.
    pub const SURVIVED: [Self; 4] =
        [Self::KillContainers, Self::KillChromium, Self::CutEngine, Self::FreezeEngine];
    pub const FATAL: [Self; 2] = [Self::KillGateway, Self::StopGateway];
}

/// A fault that has been made and undone.
pub struct Strike {
    pub fault: Fault,
    pub begun: Instant,
    /// From here on, every new request must be served as if nothing had happened.
    pub over: Instant,
    pub complaint: Option<String>,
}

impl Strike {
    pub fn make(fault: Fault, rig: &Rig, dice: &mut Rng) -> Self {
        let (begun, mut complaint) = (Instant::now(), None);
        match fault {
            Fault::KillContainers => kill_containers(rig, dice),
            Fault::KillChromium => kill_chromium(rig, dice),
            Fault::CutEngine => {
                rig.relay.set_down(true);
                sleep(Duration::from_millis(dice.u64(20..3000)));
                rig.relay.set_down(false);
            }
            Fault::FreezeEngine => {
                rig.relay.set_frozen(true);
                sleep(Duration::from_millis(dice.u64(500..7000)));
                rig.relay.set_frozen(false);
            }
            Fault::KillGateway | Fault::StopGateway => {
                let is_kill = fault == Fault::KillGateway;
                complaint =
                    rig.stop_gateway(if is_kill { Signal::SIGKILL } else { Signal::SIGTERM });
                rig.start_gateway();
            }
        }
        sleep(NOTICE_TIME);
        Self { fault, begun, over: Instant::now(), complaint }
    }
}

/// At least one of what `list` finds, be it waiting in a pool or at work.
fn some_of<T>(list: impl Fn() -> Vec<T>, dice: &mut Rng) -> Vec<T> {
    let mut found = wait_for(|| Some(list()).filter(|found| !found.is_empty()));
    let mut dice = dice.fork();
    dice.shuffle(&mut found);
    found.truncate(dice.usize(1..=found.len()));
    found
}

fn kill_containers(rig: &Rig, dice: &mut Rng) {
    // The engine names those that it killed. The others had not started, or have just ended.
    let killed = wait_for(|| {
        let victims = some_of(|| rig.containers(), dice);
        let said = Command::new("docker").arg("kill").args(victims).output().unwrap().stdout;
        String::from_utf8(said).ok().filter(|killed| !killed.is_empty())
    });
    wait_until(|| !rig.containers().iter().any(|id| killed.contains(id)));
}

/// It picks by container, because a starting Chromium's forks look like Chromium itself.
fn kill_chromium(rig: &Rig, dice: &mut Rng) {
    let browsers = || rig.providers().into_iter().filter(|it| it.is_browser());
    let containers = some_of(|| browsers().filter_map(container_of).collect(), dice);
    let is_victim = |it: &Process| container_of(*it).is_some_and(|it| containers.contains(&it));
    browsers().filter(is_victim).for_each(|browser| browser.signal(Signal::SIGKILL));
    wait_until(|| !rig.containers().iter().any(|id| containers.iter().any(|it| it.contains(id))));
}

/// Its control groups, whose names hold the container's id.
fn container_of(process: Process) -> Option<String> {
    std::fs::read_to_string(format!("/proc/{}/cgroup", process.0)).ok()
}
