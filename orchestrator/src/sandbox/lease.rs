//! Steps and leases: a provider is found, is given orders, and is held to a deadline.

use std::time::Duration;

use abg_protocol::{Answer, Failure, Job, Order, Outcome, Reading, Reason, Session, Task};

use super::image::Feature;
use super::launch::{Purpose, as_variables};
use super::worker::{Assignment, Worker, is_unexplained_disconnect, not_up};
use super::{Report, Sandbox, Step};
use crate::deadline::Deadline;
use crate::settings::ProviderKind;

/// How long before a step's deadline its job is due, so that a provider can hand in what it has.
const HAND_IN_TIME: Duration = Duration::from_millis(150);

/// A provider that one caller keeps for several orders. Dropping it has the provider removed.
pub struct Lease {
    sandbox: Sandbox,
    kind: ProviderKind,
    /// Absent before the only order of a step, and once an order has gone unanswered.
    worker: Option<Worker>,
    single_use: bool,
    warm: bool,
    /// It has had a provider, so a deadline that passes is not the runtime's doing.
    has_started: bool,
}

impl Sandbox {
    /// Answers by the step's deadline. Dropping the future stops the step.
    pub async fn run(&self, step: Step) -> Report {
        self.single_use(step.provider).ask(step).await
    }

    /// A provider that is up by `deadline`, and takes orders for at least `lifetime`.
    pub async fn lease(
        &self,
        provider: ProviderKind,
        lifetime: Duration,
        deadline: Deadline,
    ) -> Result<Lease, Failure> {
        let pooled = self.pool(provider).take(lifetime, None);
        let warm = pooled.is_some();
        let start = async {
            let image = self.image(provider, None).await?;
            let lifetime = lifetime + deadline.time_left();
            Worker::start_idle(self, provider, image, lifetime, Purpose::Stdin).await
        };
        let worker = match pooled {
            Some(worker) => worker,
            None => deadline.within(start).await.ok_or_else(not_up)??,
        };
        Ok(Lease { worker: Some(worker), single_use: false, warm, ..self.single_use(provider) })
    }

    fn single_use(&self, kind: ProviderKind) -> Lease {
        Lease {
            sandbox: self.clone(),
            kind,
            worker: None,
            single_use: true,
            warm: false,
            has_started: false,
        }
    }

    /// Has a `raw` answer judged and formatted by a provider that can reach nothing. It gets
    /// `login` and the values in `outcome`, to mask them before it evaluates the conditions.
    async fn read_raw(
        &self,
        outcome: Outcome,
        reading: Option<Reading>,
        login: Option<Session>,
        deadline: Deadline,
    ) -> Result<Outcome, Failure> {
        let (response, reading, session) = match (outcome, reading) {
            (Outcome { answer: Answer::Raw(response), session }, Some(reading)) => {
                (*response, reading, session)
            }
            (outcome, _) => return Ok(outcome),
        };
        let has_login = login.is_some();
        let mut values_to_mask = login;
        if let (Some(values), Some(reported)) = (&mut values_to_mask, session.clone()) {
            values.cookies.extend(reported.cookies);
            values.origins.extend(reported.origins);
            values.seen_values = reported.seen_values;
        }
        let job =
            Job { mask_session: has_login, ..job(Task::Read { response, reading }, deadline) };
        let order = Order { job, session: values_to_mask };
        let assignment = Assignment { order, access: None, login: has_login };
        let read = self.single_use(ProviderKind::Http).exchange(assignment, deadline).await?;
        Ok(Outcome { answer: read.answer, session })
    }
}

impl Lease {
    /// Answers by the step's deadline. An order that goes unanswered, because the deadline passed,
    /// the provider failed or the future was dropped, ends the lease.
    pub async fn ask(&mut self, step: Step) -> Report {
        let Step { provider, task, session, login, access, deadline } = step;
        debug_assert_eq!(provider, self.kind);
        let sandbox = self.sandbox.clone();
        let _busy = sandbox.0.activity.begin();
        let reading =
            if let Task::Fetch(fetch) = &task { Some(fetch.reading.clone()) } else { None };
        let order = Order { job: Job { mask_session: login, ..job(task, deadline) }, session };
        let login_session = order.get_login().cloned();
        let answer = async {
            let assignment = Assignment { order, access: Some(access), login };
            let outcome = self.exchange(assignment, deadline).await?;
            sandbox.read_raw(outcome, reading, login_session, deadline).await
        };
        let outcome = deadline.within(answer).await.unwrap_or_else(|| Err(self.too_late()));
        let outcome = outcome.unwrap_or_else(Outcome::from);
        let report = Report { outcome, runtime: sandbox.0.runtime.name(), warm: self.warm };
        self.warm = true;
        report
    }

    /// Whether it can take another order.
    pub fn is_alive(&self) -> bool {
        self.worker.as_ref().is_some_and(Worker::is_idle)
    }

    fn too_late(&self) -> Failure {
        let undone = if self.has_started { "answered" } else { "started" };
        Failure::new(Reason::TimedOut, format!("the provider had not {undone} by the deadline"))
    }

    async fn exchange(
        &mut self,
        assignment: Assignment,
        deadline: Deadline,
    ) -> Result<Outcome, Failure> {
        let is_browsing = matches!(assignment.order.job.task, Task::Browse(_));
        let mut worker = match self.worker.take() {
            Some(worker) => worker.assign(&self.sandbox, assignment).map(|()| worker)?,
            None if self.single_use => self.hire(assignment, deadline.time_left()).await?,
            None => return Err(Failure::new(Reason::ProviderCrashed, "it was stopped earlier")),
        };
        self.has_started = true;
        let mut outcome = worker.answer(&self.sandbox).await?;
        // Only the exit code shows a kill. A browsing session must survive a failed navigation.
        if !is_browsing && is_unexplained_disconnect(&outcome.answer) {
            if let Some(Some(kill)) = deadline.within(worker.stop_and_check_killed()).await {
                outcome.answer = kill.into();
            }
            return Ok(outcome);
        }
        self.worker = (!self.single_use).then_some(worker);
        Ok(outcome)
    }

    /// A worker that has been given the assignment: from the pool, or else started for it.
    async fn hire(&mut self, assignment: Assignment, time: Duration) -> Result<Worker, Failure> {
        let (sandbox, kind) = (&self.sandbox, self.kind);
        let needed = Feature::needed_for(&assignment.order.job.task);
        let pooled = sandbox.pool(kind).take(time, needed);
        self.warm = pooled.is_some();
        let worker = match pooled {
            Some(worker) => worker,
            None => {
                let image = sandbox.image(kind, needed).await?;
                // The environment shows in `docker inspect` and is written to the engine's disk, so
                // neither a login nor a response that is to be read goes into it.
                let is_secret = assignment.login || assignment.access.is_none();
                if !is_secret && let Some(order) = as_variables(&assignment.order) {
                    let (purpose, access) = (Purpose::Order(order), assignment.access);
                    return Worker::start(sandbox, kind, image, time, purpose, access).await;
                }
                Worker::start_idle(sandbox, kind, image, time, Purpose::Stdin).await?
            }
        };
        worker.assign(sandbox, assignment).map(|()| worker)
    }
}

fn job(task: Task, deadline: Deadline) -> Job {
    let time = deadline.time_left();
    Job::new(task, time - HAND_IN_TIME.min(time / 4))
}
