//! Runs each step in a container of its own, or in what the `process` runtime has in its place.

mod activity;
mod budget;
mod docker;
mod image;
mod instance;
mod launch;
mod lease;
mod pool;
mod process;
mod runtime;
mod worker;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use abg_protocol::{Failure, Fetch, Outcome, Reading, Session, Task};
use schemars::JsonSchema;
use serde::Serialize;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use url::Url;

use self::activity::Activity;
pub use self::budget::Budget;
pub use self::launch::SCRATCH_BYTES;
pub use self::lease::Lease;
use self::pool::Pool;
use self::runtime::Runtime;
use crate::deadline::Deadline;
use crate::gate::{Access, Gate};
use crate::gateway::Role;
use crate::settings::{ProviderKind, RuntimeChoice, Settings};

/// How long a shutdown waits for the engine. Whatever it gives up on still ends with its stdin.
const SHUTDOWN_TIME: Duration = Duration::from_secs(8);

#[derive(Clone)]
pub struct Step {
    pub provider: ProviderKind,
    pub task: Task,
    pub session: Option<Session>,
    /// `session` is a saved login, which goes only by stdin and only to an isolated provider.
    pub login: bool,
    pub access: Access,
    pub deadline: Deadline,
}

impl Step {
    /// A fetch to which the gate refuses every connection, for seeing whether a provider works.
    pub fn trial(provider: ProviderKind, url: Url, deadline: Deadline) -> Self {
        Self {
            provider,
            access: Access::to(&url).confined_to(Vec::new()),
            task: Task::Fetch(Fetch {
                url,
                reading: Reading::default(),
                challenge_wait_ms: None,
                robots_rules: None,
            }),
            session: None,
            login: false,
            deadline,
        }
    }
}

pub struct Report {
    pub outcome: Outcome,
    pub runtime: &'static str,
    /// The provider was up before the step began.
    pub warm: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Status {
    pub runtime: &'static str,
    pub providers: BTreeMap<&'static str, ProviderStatus>,
}

#[derive(Serialize, JsonSchema)]
pub struct ProviderStatus {
    pub pool_size: usize,
    /// Waiting in the pool.
    pub ready: usize,
    /// Starting, waiting, working or being removed.
    pub live: usize,
}

#[derive(Clone)]
pub struct Sandbox(Arc<Shared>);

struct Shared {
    settings: Arc<Settings>,
    gate: Gate,
    runtime: Runtime,
    budget: Budget,
    role: Role,
    pools: [Pool; 3],
    activity: Activity,
    /// The instances of each provider, counted.
    live: [TaskTracker; 3],
    /// What a shutdown waits for.
    unfinished: TaskTracker,
    closing: CancellationToken,
}

impl Sandbox {
    /// Never fails: a missing engine, image or program fails each step until it is there.
    pub async fn open(
        settings: Arc<Settings>,
        gate: Gate,
        choice: RuntimeChoice,
        role: Role,
    ) -> Self {
        let pool_size = |kind| {
            let pooled = role.keeps_warm(kind) && enabled(&settings).any(|enabled| enabled == kind);
            if pooled { settings.provider(kind).warm } else { 0 }
        };
        let sandbox = Self(Arc::new(Shared {
            runtime: Runtime::choose(choice, &settings).await,
            budget: Budget::new(settings.max_body_mib << 20, role),
            role,
            pools: ProviderKind::ALL.map(|kind| Pool::new(pool_size(kind))),
            activity: Activity::default(),
            live: Default::default(),
            unfinished: TaskTracker::new(),
            closing: CancellationToken::new(),
            settings,
            gate,
        }));
        let shared = &sandbox.0;
        if let Runtime::Docker(containers) = &shared.runtime {
            shared.unfinished.spawn(containers.sweeper.clone().run_until(shared.closing.clone()));
        }
        for kind in ProviderKind::ALL.into_iter().filter(|&kind| sandbox.pool(kind).size > 0) {
            let filling = sandbox.clone().keep_filled(kind);
            tokio::spawn(shared.closing.clone().run_until_cancelled_owned(filling));
        }
        sandbox
    }

    /// Whether everything that a step needs is there. It starts nothing.
    pub async fn health(&self) -> Result<(), Failure> {
        self.0.runtime.check(&self.0.settings).await
    }

    pub fn status(&self) -> Status {
        let provider = |kind: ProviderKind| {
            let (pool, live) = (self.pool(kind), self.0.live[kind as usize].len());
            (kind.name(), ProviderStatus { pool_size: pool.size, ready: pool.ready(), live })
        };
        Status { runtime: self.0.runtime.name(), providers: ProviderKind::ALL.map(provider).into() }
    }

    /// Why the kernel refused every confinement, once the `process` runtime runs steps without one.
    pub fn unconfined_because(&self) -> Option<&str> {
        self.0.runtime.unconfined_because()
    }

    pub async fn list_daemon_warnings(&self) -> Vec<(&'static str, String)> {
        self.0.runtime.list_daemon_warnings().await
    }

    /// Where a provider would look for the gate's folder.
    pub fn gate_folder(&self) -> PathBuf {
        match self.0.runtime {
            Runtime::Docker(_) => docker::gate_mount(&self.0.settings, &self.0.gate).1,
            Runtime::Process(_) => self.0.gate.folder().to_owned(),
        }
    }

    pub fn budget(&self) -> &Budget {
        &self.0.budget
    }

    /// Stops every provider, leased ones included, and starts no more.
    pub async fn shutdown(&self) {
        self.0.closing.cancel();
        self.0.unfinished.close();
        if Deadline::after(SHUTDOWN_TIME).within(self.0.unfinished.wait()).await.is_none() {
            tracing::warn!("the engine has not confirmed that every container is gone");
        }
    }

    fn pool(&self, kind: ProviderKind) -> &Pool {
        &self.0.pools[kind as usize]
    }
}

/// The providers that these settings let run.
pub fn enabled(settings: &Settings) -> impl Iterator<Item = ProviderKind> {
    ProviderKind::ALL.into_iter().filter(|kind| settings.browser.enabled || !kind.is_browser())
}
