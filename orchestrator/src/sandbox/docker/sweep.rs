//! Removes what was created and never started, because an orchestrator was killed or lost the
//! engine. A started container ends by itself.

use std::collections::{BTreeSet, HashMap};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use bollard::models::{ContainerSummary, ContainerSummaryStateEnum};
use bollard::query_parameters::ListContainersOptionsBuilder;
use nix::errno::Errno;
use nix::sys::signal::kill;
use nix::unistd::Pid;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::sandbox::launch::{Launch, epoch_seconds};
use crate::sync::Locked;

/// `PID@NAMESPACE` of the orchestrator that made the container.
const INSTANCE_LABEL: &str = "abg.instance";
const EXPIRES_LABEL: &str = "abg.expires";
const PROVIDER_LABEL: &str = "abg.provider";

/// The pause between sweeps doubles from the first to the second. It begins short because the
/// engine goes on with a creation whose caller has gone.
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// No living orchestrator takes this long from creating a container to starting it.
const START_TIME_S: u64 = 120;

/// The names of the containers that this process looks after. Like the label, it is the process's.
static ATTENDED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

/// Keeps sweeps away from a container until it is dropped.
pub struct Attended(String);

impl Attended {
    pub fn new(name: &str) -> Self {
        ATTENDED.locked().insert(name.to_owned());
        Self(name.to_owned())
    }
}

impl Drop for Attended {
    fn drop(&mut self) {
        ATTENDED.locked().remove(&self.0);
    }
}

pub fn labels(launch: &Launch) -> HashMap<String, String> {
    let labels = [
        (INSTANCE_LABEL, this_instance()),
        (EXPIRES_LABEL, epoch_seconds(launch.expires).to_string()),
        (PROVIDER_LABEL, launch.kind.name().to_owned()),
    ];
    labels.map(|(name, value)| (name.to_owned(), value)).into()
}

#[derive(Clone, Default)]
pub struct Sweeper {
    hurried: Arc<Notify>,
}

impl Sweeper {
    pub fn hurry(&self) {
        self.hurried.notify_one();
    }

    /// Sweeps at once, and then now and again.
    pub async fn run_until(self, closing: CancellationToken) {
        let mut pause = Duration::ZERO;
        loop {
            if sweep().await.is_none() {
                pause = Duration::ZERO;
            }
            let wait = async {
                sleep(SHORTEST_PAUSE).await;
                timeout(pause.saturating_sub(SHORTEST_PAUSE), self.hurried.notified()).await.is_ok()
            };
            pause = match closing.run_until_cancelled(wait).await {
                None => return,
                Some(true) => SHORTEST_PAUSE,
                Some(false) => (2 * pause.max(SHORTEST_PAUSE)).min(LONGEST_PAUSE),
            };
        }
    }
}

/// `None` if the engine does not answer.
async fn sweep() -> Option<()> {
    let engine = super::connect().ok()?;
    let filters = HashMap::from([("label", vec![INSTANCE_LABEL])]);
    let ours = ListContainersOptionsBuilder::new().all(true).filters(&filters).build();
    let now = epoch_seconds(SystemTime::now());
    for container in engine.list_containers(Some(ours)).await.ok()? {
        if let Some(id) = container.id.as_ref().filter(|_| is_abandoned(&container, now)) {
            super::remove(&engine, id).await;
        }
    }
    Some(())
}

fn is_abandoned(container: &ContainerSummary, now: u64) -> bool {
    let label = |name| container.labels.as_ref()?.get(name);
    let overdue = |since: u64| now > since.saturating_add(START_TIME_S);
    let expired = label(EXPIRES_LABEL).and_then(|at| at.parse().ok()).is_some_and(overdue);
    let unstarted = container.state == Some(ContainerSummaryStateEnum::CREATED);
    let forgotten = container.created.is_some_and(|at| overdue(at.unsigned_abs()));
    let is_attended = |name: &String| ATTENDED.locked().contains(name.trim_start_matches('/'));
    let given_up = container.names.as_ref().is_some_and(|names| !names.iter().any(is_attended));
    let orphaned =
        |owner: &String| if *owner == this_instance() { given_up } else { is_dead(owner) };
    expired || unstarted && (forgotten || label(INSTANCE_LABEL).is_some_and(orphaned))
}

fn this_instance() -> String {
    format!("{}@{}", std::process::id(), pid_namespace())
}

/// Known only of an orchestrator whose pid means the same here.
fn is_dead(instance: &str) -> bool {
    let Some((pid, namespace)) = instance.split_once('@') else { return false };
    let is_gone = |pid| kill(Pid::from_raw(pid), None) == Err(Errno::ESRCH);
    namespace.parse() == Ok(pid_namespace()) && pid.parse().is_ok_and(is_gone)
}

fn pid_namespace() -> u64 {
    Path::new("/proc/self/ns/pid").metadata().map_or(0, |namespace| namespace.ino())
}
