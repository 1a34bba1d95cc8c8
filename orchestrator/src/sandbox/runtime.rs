//! The choice between containers and child processes.

use std::pin::Pin;
use std::time::Duration;

use abg_protocol::{Failure, Reason};
use futures_util::future::{BoxFuture, try_join_all};
use futures_util::stream::BoxStream;
use tokio::io::AsyncWrite;
use tokio_util::bytes::Bytes;

use super::docker::{self, Containers};
use super::enabled;
use super::image::Image;
use super::launch::Launch;
use super::process::Processes;
use crate::deadline::Deadline;
use crate::gate::Gate;
use crate::settings::{ProviderKind, RuntimeChoice, Settings};

/// An engine that takes longer to say which images it has is as good as down.
const CHECK_TIME: Duration = Duration::from_secs(5);

pub enum Runtime {
    Docker(Containers),
    Process(Processes),
}

/// A provider that has been started.
pub struct Started {
    pub runtime: &'static str,
    /// `abg-init` exits when this is dropped.
    pub input: Pin<Box<dyn AsyncWrite + Send>>,
    pub output: BoxStream<'static, Output>,
    /// Makes sure that it is gone, once `input` is dropped, and gives its exit code.
    pub end: BoxFuture<'static, Result<i64, Failure>>,
}

pub enum Output {
    Stdout(Bytes),
    Stderr(Bytes),
}

impl Runtime {
    pub async fn choose(choice: RuntimeChoice, settings: &Settings) -> Self {
        let docker = Self::Docker(Containers::default());
        match choice {
            RuntimeChoice::Docker => docker,
            RuntimeChoice::Auto if docker.check(settings).await.is_ok() => docker,
            RuntimeChoice::Auto | RuntimeChoice::Process => Self::Process(Processes::default()),
        }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Docker(_) => docker::NAME,
            Self::Process(processes) => processes.name(),
        }
    }

    pub fn unconfined_because(&self) -> Option<&str> {
        match self {
            Self::Docker(_) => None,
            Self::Process(processes) => processes.refusal(),
        }
    }

    pub async fn check(&self, settings: &Settings) -> Result<(), Failure> {
        if let Self::Docker(containers) = self {
            containers.images.forget();
        }
        let images = enabled(settings).map(|kind| self.image(kind, settings.image(kind)));
        let found = Deadline::after(CHECK_TIME).within(try_join_all(images)).await;
        found.ok_or_else(|| Failure::new(Reason::EngineUnavailable, "it does not answer"))??;
        match self {
            Self::Process(processes) if settings.browser.enabled => {
                processes.check_browser(settings)
            }
            Self::Process(_) | Self::Docker(_) => Ok(()),
        }
    }

    /// Returns the subject and the text of each way in which a Docker daemon weakens the isolation.
    pub async fn list_daemon_warnings(&self) -> Vec<(&'static str, String)> {
        let Self::Docker(_) = self else { return Vec::new() };
        let warnings = Deadline::after(CHECK_TIME).within(docker::list_warnings()).await;
        warnings.and_then(Result::ok).unwrap_or_default()
    }

    /// Looks up the image called `name`, or the program for `kind`.
    pub async fn image(&self, kind: ProviderKind, name: String) -> Result<Image, Failure> {
        match self {
            Self::Docker(containers) => containers.find_image(name).await,
            Self::Process(processes) => processes.image(kind),
        }
    }

    /// Must be driven to its end, or what it has made so far is left behind. It gives up by itself
    /// when `wanted` turns false.
    pub async fn start(
        &self,
        launch: &Launch,
        settings: &Settings,
        gate: &Gate,
        wanted: impl Fn() -> bool,
    ) -> Result<Started, Failure> {
        match self {
            Self::Docker(containers) => containers.start(launch, settings, gate, wanted).await,
            Self::Process(processes) => processes.start(launch, settings, gate).await,
        }
    }
}

pub fn cancelled() -> Failure {
    Failure::new(Reason::SandboxUnavailable, "abg is shutting down")
}
