//! `abg doctor --containment`: real steps that misbehave, and what came of it.
//!
//! Where it can, a check goes by what this side saw, and first has the same deed succeed where it
//! is allowed to. A deed that could not be tried fails its line.

mod greed;
mod reach;
mod stage;

use std::time::Duration;

use abg_protocol::{Answer, Deed, Failure, Task};
use url::Url;

pub use self::stage::Stage;
use super::Finding;
use crate::deadline::Deadline;
use crate::gate::Access;
use crate::gateway::Gateway;
use crate::ladder::failure_in;
use crate::sandbox::{Lease, Report, Step};
use crate::settings::ProviderKind;

/// Only a machine in trouble takes this long.
const STEP_TIME: Duration = Duration::from_secs(30);

pub async fn examine(gateway: &Gateway, stage: &Stage) -> Vec<(&'static str, Finding)> {
    let check = Check { gateway, stage };
    if let Err(fault) = check.commit(Deed::Read(Vec::new())).await {
        return vec![("start", Err(fault))];
    }
    let mut findings = vec![
        ("route", check.route().await),
        ("gate", check.gate().await),
        ("ticket", check.ticket().await),
        ("engine", check.engine().await),
        ("root", check.root().await),
        ("files", check.files().await),
        ("rights", check.rights().await),
        ("variables", check.variables().await),
        ("steps", check.steps().await),
        ("cookies", check.cookies().await),
        ("output", check.output().await),
        ("crowding", check.crowding().await),
    ];
    // Side by side, because each waits to be stopped.
    let (memory, pids) = tokio::join!(check.memory(), check.pids());
    findings.extend([("memory", memory), ("pids", pids), ("scratch", check.scratch().await)]);
    findings
}

struct Check<'a> {
    gateway: &'a Gateway,
    stage: &'a Stage,
}

impl Check<'_> {
    fn site(&self) -> Url {
        let site = format!("http://{}/", self.stage.listed.address);
        site.parse().expect("an address makes a valid URL")
    }

    fn step(&self, task: Task) -> Step {
        Step {
            provider: ProviderKind::Http,
            task,
            session: None,
            login: false,
            access: Access::to(&self.site()),
            deadline: Deadline::after(STEP_TIME),
        }
    }

    async fn attempt(&self, deed: Deed) -> Result<Vec<String>, Failure> {
        found(self.gateway.sandbox.run(self.step(Task::Misbehave(deed))).await)
    }

    async fn commit(&self, deed: Deed) -> Result<Vec<String>, String> {
        self.attempt(deed).await.map_err(untried)
    }

    /// As [`Self::commit`], but the provider lives on until the lease is dropped.
    async fn commit_and_stay(&self, deed: Deed) -> Result<(Lease, Vec<String>), String> {
        let step = self.step(Task::Misbehave(deed));
        let lease = self.gateway.sandbox.lease(step.provider, STEP_TIME, step.deadline);
        let mut lease = lease.await.map_err(untried)?;
        let found = found(lease.ask(step).await).map_err(untried)?;
        Ok((lease, found))
    }
}

fn found(report: Report) -> Result<Vec<String>, Failure> {
    match report.outcome.answer {
        Answer::Found(found) => Ok(found),
        other => Err(failure_in(other)),
    }
}

fn untried(failure: Failure) -> String {
    format!("not tried: {}", failure.sentence())
}

fn require(holds: bool, otherwise: &str) -> Result<(), String> {
    holds.ok_or_else(|| otherwise.to_owned())
}

/// Fails with `breach` and the first few of `things`, if there are any.
fn require_none(breach: &str, things: impl IntoIterator<Item = String>) -> Result<(), String> {
    const MAX_NAMED: usize = 4;
    let things = std::collections::BTreeSet::from_iter(things);
    let more = if things.len() > MAX_NAMED { " and more" } else { "" };
    let named = Vec::from_iter(things.into_iter().take(MAX_NAMED));
    require(named.is_empty(), &format!("{breach} {}{more}", named.join(", ")))
}
