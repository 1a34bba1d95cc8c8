//! What `abg serve` and a stand-alone `abg mcp` have in common: a gateway that many callers share.

mod error;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use schemars::JsonSchema;
use serde::Serialize;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

pub use self::error::{ApiError, ErrorBody};
use crate::browse::Sessions;
use crate::gate::Refusals;
use crate::gateway::{Gateway, Role};
use crate::metrics::Record;
use crate::paging::Copies;
use crate::sandbox;
use crate::settings::{RuntimeChoice, Settings};

pub struct Service {
    pub gateway: Arc<Gateway>,
    pub copies: Copies,
    pub sessions: Arc<Sessions>,
    places: Arc<Semaphore>,
    started: Instant,
}

#[derive(Serialize, JsonSchema)]
pub struct Status {
    pub version: &'static str,
    pub uptime_s: u64,
    /// What `/health` finds missing; null when nothing is.
    pub problem: Option<String>,
    /// Requests that are running or waiting for their turn.
    pub requests: usize,
    pub request_limit: usize,
    /// Browsing sessions that are open.
    pub sessions: usize,
    pub session_limit: usize,
    #[serde(flatten)]
    pub sandbox: sandbox::Status,
    /// The attempts since the start, by provider.
    pub attempts: BTreeMap<String, Record>,
    pub gate_refusals: Refusals,
}

impl Service {
    pub async fn open(
        settings: Arc<Settings>,
        usual_runtime: RuntimeChoice,
    ) -> anyhow::Result<Arc<Self>> {
        let places = Arc::new(Semaphore::new(settings.request_limit));
        let gateway = Arc::new(Gateway::open(settings, Role::Service, usual_runtime).await?);
        let copies = Copies::new(gateway.sandbox.budget().clone());
        let sessions = Sessions::new(gateway.clone());
        Ok(Arc::new(Self { gateway, copies, sessions, places, started: Instant::now() }))
    }

    /// A place among the requests in progress, kept until the permit is dropped.
    pub fn admit(&self) -> Result<OwnedSemaphorePermit, ApiError> {
        self.places.clone().try_acquire_owned().map_err(|_| {
            ApiError::overloaded(format!(
                "{} requests are in progress, which is all that ABG_REQUEST_LIMIT allows; \
                 try again shortly",
                self.gateway.settings.request_limit
            ))
        })
    }

    pub async fn status(&self) -> Status {
        let Gateway { settings, sandbox, metrics, gate, .. } = &*self.gateway;
        Status {
            version: env!("CARGO_PKG_VERSION"),
            uptime_s: self.started.elapsed().as_secs(),
            problem: sandbox.health().await.err().map(|failure| failure.sentence()),
            requests: settings.request_limit - self.places.available_permits(),
            request_limit: settings.request_limit,
            sessions: self.sessions.count(),
            session_limit: settings.browser.max_sessions,
            sandbox: sandbox.status(),
            attempts: metrics.records(),
            gate_refusals: gate.refusals(),
        }
    }

    pub async fn close(&self) {
        self.sessions.close_all().await;
        self.gateway.close().await;
    }
}
