//! One session: its container, its logins, and what it may reach.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::time::{Duration, Instant};

use abg_protocol::browse::{Command, Happening, Ref, Report, WaitUntil};
use abg_protocol::{Answer, Document, Failure, Reason, Task};
use tokio::sync::Mutex;
use url::Url;

use super::quoting::Quoter;
use super::telling::{Teller, Told};
use crate::deadline::Deadline;
use crate::gate::Access;
use crate::gateway::Gateway;
use crate::ladder::failure_in;
use crate::logins::{Held, LoginNotes, ProfileChoice};
use crate::sandbox::{Lease, Step};
use crate::settings::ProviderKind;

/// However busy a session is kept, its container ends after this long.
const LIFETIME: Duration = Duration::from_secs(12 * 60 * 60);
/// For a closing session to hand in its cookies.
const FAREWELL: Duration = Duration::from_secs(3);

/// What `browse_url` asks for.
pub struct Opening {
    pub url: Url,
    pub wait_until: WaitUntil,
    pub screenshot: bool,
    pub provider: Option<ProviderKind>,
    pub profile: Option<ProfileChoice>,
    /// For the whole call, the start of a container included.
    pub deadline: Deadline,
}

pub struct Session {
    id: String,
    gateway: Arc<Gateway>,
    provider: ProviderKind,
    held: Held,
    next_ref: AtomicU32,
    /// Calls that are still waiting for their turn must do nothing.
    is_closed: AtomicBool,
    /// Waited for while a call can still be cancelled.
    pub(super) turn: Arc<Mutex<()>>,
    /// Locked for as long as a command runs.
    state: Mutex<State>,
}

struct State {
    /// `None` once the session has ended.
    lease: Option<Lease>,
    /// Nothing has been sent yet.
    is_new: bool,
    access: Access,
    /// Where it was last known to be.
    url: Url,
    login: LoginNotes,
    last_used: Instant,
}

impl Session {
    pub(super) async fn lease(
        gateway: Arc<Gateway>,
        opening: &Opening,
        first_ref: Ref,
    ) -> Result<Self, Failure> {
        let profile = opening.profile.as_ref().unwrap_or(&ProfileChoice::Auto);
        let held = gateway.logins.choose(profile, &opening.url, "browse_url").await?;
        let provider = opening.provider.unwrap_or(ProviderKind::Browser);
        let lease = gateway.sandbox.lease(provider, LIFETIME, opening.deadline).await?;
        let state = Mutex::new(State {
            lease: Some(lease),
            is_new: true,
            access: held.access(&opening.url),
            url: opening.url.clone(),
            login: LoginNotes::default(),
            last_used: Instant::now(),
        });
        Ok(Self {
            id: crate::random::id(),
            gateway,
            provider,
            held,
            next_ref: first_ref.into(),
            is_closed: false.into(),
            turn: Arc::default(),
            state,
        })
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    /// Whether it has the browser and the logins that `opening` names, if it names any.
    pub fn suits(&self, opening: &Opening) -> bool {
        opening.provider.is_none_or(|provider| provider == self.provider)
            && match &opening.profile {
                None | Some(ProfileChoice::Auto) => true,
                Some(ProfileChoice::None) => self.held.is_empty(),
                Some(ProfileChoice::Named(names)) => names.iter().all(|name| self.held.has(name)),
            }
    }

    /// Returns the store's error while changes to the session's logins are unsaved.
    pub fn get_save_error(&self) -> Option<String> {
        self.held.get_save_error()
    }

    pub(super) fn next_ref(&self) -> Ref {
        self.next_ref.load(Ordering::Relaxed)
    }

    pub(super) fn idle_time(&self) -> Duration {
        self.state.try_lock().map_or(Duration::ZERO, |state| state.last_used.elapsed())
    }

    pub async fn open(
        &self,
        Opening { url, wait_until, screenshot, deadline, .. }: Opening,
    ) -> Told {
        let state = &mut *self.state.lock().await;
        let earlier = state.access.clone();
        if !state.is_new
            && let Err(failure) = self.turn_to(state, &url).await
        {
            return self.tell(state, Err(failure), None, false);
        }
        state.url = url.clone();
        let command = Command::Open { url, wait_until, screenshot, first_ref: self.next_ref() };
        let told = self.run(state, command, None, deadline).await;
        // A mistyped address has shown the session nothing, and so costs it no rights.
        if !told.ok && deadline.within(self.gateway.gate.is_shut(&state.access)).await == Some(true)
        {
            state.access = earlier;
        }
        told
    }

    pub(super) async fn ask(&self, command: Command, find: Option<&str>) -> Told {
        let state = &mut *self.state.lock().await;
        let url = state.url.clone();
        if let Err(failure) = self.use_login(state, &url, tool(&command)).await {
            return self.tell(state, Err(failure), None, false);
        }
        self.run(state, command, find, call_deadline(&self.gateway)).await
    }

    pub(super) async fn close(&self) {
        self.is_closed.store(true, Ordering::Relaxed);
        let deadline = Deadline::after(FAREWELL);
        // A command that outlasts this takes the container with it when it ends.
        let Some(mut state) = deadline.within(self.state.lock()).await else { return };
        if !self.held.is_empty() {
            drop(self.exchange(&mut state, Command::Close, deadline).await);
        }
        state.lease = None;
    }

    /// Pages that the session has seen live on in other tabs and in workers. So once it has been
    /// opened on a public address, it never gets the right to a private one.
    async fn turn_to(&self, state: &mut State, url: &Url) -> Result<(), Failure> {
        self.use_login(state, url, "browse_url").await?;
        let (gate, access) = (&self.gateway.gate, self.held.access(url));
        if gate.is_private(&access).await && !gate.is_private(&state.access).await {
            return Err(Failure::new(Reason::AddressDenied, "after a public site").with_detail(
                "A session that has opened a public site cannot open a private address. Call \
                 browse_url without session_id.",
            ));
        }
        state.access = access;
        Ok(())
    }

    /// A login that its owner has disabled or deleted ends the session that holds it.
    async fn use_login(
        &self,
        state: &mut State,
        url: &Url,
        tool: &'static str,
    ) -> Result<(), Failure> {
        let visited = self.held.visit(url, tool).await;
        let is_withdrawn = visited.as_ref().is_err_and(|it| it.reason != Reason::LoginsUnreadable);
        state.lease.take_if(|_| is_withdrawn);
        visited
    }

    async fn run(
        &self,
        state: &mut State,
        command: Command,
        find: Option<&str>,
        deadline: Deadline,
    ) -> Told {
        let result = self.exchange(state, command.clone(), deadline).await;
        let (document, has_moved) = match &result {
            Ok(report) => {
                self.next_ref.fetch_max(report.next_ref, Ordering::Relaxed);
                (document(report), report.happenings.iter().any(Happening::is_move))
            }
            Err(failure) => (failure.document.as_deref().cloned(), failure.document.is_some()),
        };
        let mut has_news = matches!(command, Command::Open { .. });
        if has_moved || has_news {
            let login = self.held.get_page_notes(&state.url, document.as_ref()).await;
            has_news |= login.note != state.login.note;
            state.login = login;
        }
        if let Some(document) = document.filter(|_| result.is_ok()) {
            state.url = document.url;
        }
        self.tell(state, result.map(|report| (command, report)), find, has_news)
    }

    async fn exchange(
        &self,
        state: &mut State,
        command: Command,
        deadline: Deadline,
    ) -> Result<Report, Failure> {
        let ended =
            || Failure::new(Reason::ProviderCrashed, "closed").with_detail("It was closed.");
        let is_closed = || self.is_closed.load(Ordering::Relaxed);
        state.lease.take_if(|_| is_closed() && !matches!(command, Command::Close));
        let step = Step {
            provider: self.provider,
            task: Task::Browse(command),
            session: state.is_new.then(|| self.held.hand_out()).flatten(),
            login: !self.held.is_empty(),
            access: state.access.clone(),
            deadline,
        };
        let outcome = state.lease.as_mut().ok_or_else(ended)?.ask(step).await.outcome;
        state.is_new = false;
        state.last_used = Instant::now();
        state.lease.take_if(|lease| is_closed() || !lease.is_alive());
        self.held.absorb(outcome.session.as_ref()).await;
        match outcome.answer {
            Answer::Browsed(report)
                if !self.held.is_empty() && has_unmasked_screenshot(&report) =>
            {
                Err(Failure::new(Reason::Unsupported, "screenshot_masked is not set").with_detail(
                    "The screenshot was discarded: this provider does not mask saved logins in \
                     screenshots. Update its image, or use profile \"none\".",
                ))
            }
            Answer::Browsed(report) => Ok(*report),
            other => Err(failure_in(other)),
        }
    }

    fn tell(
        &self,
        state: &State,
        result: Result<(Command, Report), Failure>,
        find: Option<&str>,
        with_login_note: bool,
    ) -> Told {
        let teller =
            Teller { quoter: Quoter(&|text| self.held.mask(text)), provider: self.provider };
        let mut told = match result {
            Ok((command, report)) => teller.report(&command, report, find),
            Err(failure) => teller.failure(&failure, state.url.as_str()),
        };
        told.facts.login = state.login.clone();
        told.facts.login.add_save_error(self.get_save_error());
        let has_note = with_login_note || told.facts.login.login_save_error.is_some();
        told.add(told.facts.login.note.clone().filter(|_| has_note));
        if with_login_note && state.login.suggested_profile.is_some() {
            told.add(Some("Another profile takes a fresh session: leave out session_id."));
        }
        if state.lease.is_some() {
            told.facts.session_id = Some(self.id.clone());
        } else {
            told.add(Some(
                "The session has ended. Call browse_url without session_id to start another.",
            ));
        }
        told
    }
}

pub fn call_deadline(gateway: &Gateway) -> Deadline {
    Deadline::after(Duration::from_secs(gateway.settings.browser.timeout))
}

fn has_unmasked_screenshot(report: &Report) -> bool {
    report
        .result
        .as_ref()
        .is_ok_and(|shown| shown.jpeg_base64.is_some() && !shown.screenshot_masked)
}

fn document(report: &Report) -> Option<Document> {
    let url = Url::parse(&report.url).ok().filter(Url::has_host)?;
    Some(Document {
        status: report.status,
        login_wall: report.login_wall,
        ..Document::unanswered(url)
    })
}

/// For the audit log.
fn tool(command: &Command) -> &'static str {
    match command {
        Command::Open { .. } => "browse_url",
        Command::Tree(_) => "browse_get_tree",
        Command::Act(_) | Command::Close => "browse_action",
        Command::Scroll { .. } => "browse_scroll",
        Command::Extract(_) => "browse_extract",
        Command::Screenshot { .. } => "browse_screenshot",
    }
}
