//! The parts that every front end needs, put together.

use std::sync::Arc;
use std::time::Duration;

use crate::gate::Gate;
use crate::ladder::{self, Progress, Turns, Usher};
use crate::logins::Logins;
use crate::metrics::Metrics;
use crate::request::FetchRequest;
use crate::result::FetchResult;
use crate::sandbox::Sandbox;
use crate::settings::{ProviderKind, RuntimeChoice, Settings};
use crate::store::{Cache, Clearances, Hosts};

/// What a gateway is for, which decides what it keeps ready and what it remembers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// One fetch.
    OneShot,
    /// Any number of callers, for days.
    Service,
    /// One batch, which schedules its own steps and asks for no page twice.
    Batch,
}

impl Role {
    pub fn keeps_warm(self, provider: ProviderKind) -> bool {
        match self {
            Self::OneShot => false,
            Self::Service => true,
            // Most batches never need a browser, and none is in a hurry for one.
            Self::Batch => !provider.is_browser(),
        }
    }
}

pub struct Gateway {
    pub settings: Arc<Settings>,
    pub gate: Gate,
    pub sandbox: Sandbox,
    pub turns: Turns,
    pub cache: Cache,
    pub clearances: Clearances,
    pub hosts: Hosts,
    pub logins: Logins,
    pub metrics: Metrics,
}

impl Gateway {
    /// `usual_runtime` applies unless the settings name one.
    pub async fn open(
        settings: Arc<Settings>,
        role: Role,
        usual_runtime: RuntimeChoice,
    ) -> anyhow::Result<Self> {
        let gate = Gate::open(&settings)?;
        let runtime = settings.runtime.unwrap_or(usual_runtime);
        let lasts = role != Role::OneShot;
        Ok(Self {
            sandbox: Sandbox::open(settings.clone(), gate.clone(), runtime, role).await,
            turns: if role == Role::Batch { Turns::unlimited() } else { Turns::new(&settings) },
            cache: Cache::new(if role == Role::Service { settings.cache_mib << 20 } else { 0 }),
            clearances: if lasts {
                Clearances::in_memory(&settings)
            } else {
                Clearances::on_disk(&settings)
            },
            hosts: Hosts::new(Duration::from_secs(if lasts { settings.host_memory_s } else { 0 })),
            logins: Logins::new(&settings),
            metrics: Metrics::default(),
            gate,
            settings,
        })
    }

    /// Answers within the request's budget. Dropping the future stops the step that is running.
    pub async fn fetch(&self, request: &FetchRequest, progress: Progress<'_>) -> FetchResult {
        self.climb(request, progress, None).await
    }

    /// As [`Self::fetch`], but `usher` says when and where each step runs.
    pub async fn fetch_ushered(&self, request: &FetchRequest, usher: &dyn Usher) -> FetchResult {
        self.climb(request, &|_| {}, Some(usher)).await
    }

    async fn climb(
        &self,
        request: &FetchRequest,
        progress: Progress<'_>,
        usher: Option<&dyn Usher>,
    ) -> FetchResult {
        let result = ladder::fetch(self, request, progress, usher).await;
        self.metrics.count(&result);
        // The host alone: a path or a query may hold a secret.
        tracing::info!(
            host = request.url.host_str(),
            provider = ?result.provider,
            reason = ?result.reason,
            attempts = result.attempts.len(),
            elapsed_ms = result.elapsed_ms,
            "fetched"
        );
        result
    }

    /// Leaves no container, process or file behind.
    pub async fn close(&self) {
        self.sandbox.shutdown().await;
        self.gate.close();
    }
}
