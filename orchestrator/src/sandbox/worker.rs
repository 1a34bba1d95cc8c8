//! A provider with its ticket: how one is started, and how it is given an order.

use std::time::{Duration, SystemTime};

use abg_protocol::{Answer, Failure, Order, Outcome, Reason};

use super::image::{Feature, Image};
use super::instance::Instance;
use super::launch::{Launch, Purpose, json};
use super::{Sandbox, process};
use crate::gate::{Access, Ticket};
use crate::settings::ProviderKind;

/// `abg-init` counts in whole seconds, and is only there for when the orchestrator is not.
const EXPIRY_MARGIN: Duration = Duration::from_secs(2);

/// Dropping it cuts its tunnels at once, and has it removed.
pub struct Worker {
    pub image: Image,
    pub expires: SystemTime,
    ticket: Ticket,
    instance: Instance,
}

/// An order with what the orchestrator keeps to itself.
pub struct Assignment {
    pub order: Order,
    /// Without it, the ticket is never opened.
    pub access: Option<Access>,
    pub login: bool,
}

impl Worker {
    /// With an order in the environment, the first line is its answer.
    pub async fn start(
        sandbox: &Sandbox,
        kind: ProviderKind,
        image: Image,
        lifetime: Duration,
        purpose: Purpose,
        access: Option<Access>,
    ) -> Result<Self, Failure> {
        let ticket = sandbox.0.gate.issue();
        if let Some(access) = access {
            ticket.open(access);
        }
        let expires = SystemTime::now() + lifetime;
        let launch = Launch {
            kind,
            image: image.clone(),
            ticket: ticket.secret().to_owned(),
            expires: expires + EXPIRY_MARGIN,
            purpose,
        };
        Ok(Self { image, expires, ticket, instance: Instance::start(sandbox, launch).await? })
    }

    /// Starts one that takes its orders on stdin, and waits until it is up.
    pub async fn start_idle(
        sandbox: &Sandbox,
        kind: ProviderKind,
        image: Image,
        lifetime: Duration,
        purpose: Purpose,
    ) -> Result<Self, Failure> {
        image.require(Some(Feature::Stdin))?;
        let mut worker = Self::start(sandbox, kind, image, lifetime, purpose, None).await?;
        match worker.instance.read(sandbox.budget()).await?.answer {
            Answer::Ready => Ok(worker),
            Answer::Failure(failure) => Err(failure),
            _ => Err(Failure::new(Reason::BadOutput, "its first line is not `ready`")),
        }
    }

    pub fn is_idle(&self) -> bool {
        self.instance.is_idle() && SystemTime::now() < self.expires
    }

    pub fn assign(&self, sandbox: &Sandbox, assignment: Assignment) -> Result<(), Failure> {
        let Assignment { order, access, login } = assignment;
        self.image.require(Feature::needed_for(&order.job.task))?;
        let is_unconfined = self.instance.runtime == process::UNCONFINED;
        if login && is_unconfined && !sandbox.0.settings.unconfined_logins {
            return Err(Failure::new(Reason::SandboxUnavailable, "a login, and no confinement")
                .with_detail(
                    "The kernel allows neither namespaces nor Landlock, so a saved login would not \
                     be isolated. `abg doctor` says why; ABG_UNCONFINED_LOGINS=1 uses it anyway.",
                ));
        }
        if let Some(access) = access {
            self.ticket.open(access);
        }
        self.instance.write(json(&order));
        Ok(())
    }

    /// An error means that the provider is of no more use.
    pub async fn answer(&mut self, sandbox: &Sandbox) -> Result<Outcome, Failure> {
        let Outcome { answer, session } = self.instance.read(sandbox.budget()).await?;
        let answer = match answer {
            Answer::Ready => return Err(Failure::new(Reason::BadOutput, "`ready` is no answer")),
            Answer::Failure(failure) => self.ticket.explain(failure).into(),
            answer => answer,
        };
        Ok(Outcome { answer, session })
    }

    /// Stops the provider, and returns the failure if it had been killed before that.
    pub async fn stop_and_check_killed(self) -> Option<Failure> {
        let cause = self.instance.stop().await;
        matches!(cause.reason, Reason::ProviderKilled | Reason::OutOfMemory).then_some(cause)
    }
}

/// Whether `answer` may be a symptom of a kill. `abg-init` relays the provider's connections, so a
/// provider that outlives it for a moment reports a broken connection. A failure with a known cause,
/// such as one that the gate saw, has a `detail`.
pub fn is_unexplained_disconnect(answer: &Answer) -> bool {
    matches!(
        answer,
        Answer::Failure(Failure {
            reason: Reason::ConnectionFailed | Reason::TlsFailed,
            detail: None,
            certificate_rejected: false,
            ..
        })
    )
}

pub fn not_up() -> Failure {
    Failure::new(Reason::SandboxUnavailable, "the provider did not start in time")
}
