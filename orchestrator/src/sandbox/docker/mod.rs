//! The `docker` runtime: a container for each provider, through the engine's API.

mod client;
mod daemon;
mod images;
mod seccomp;
mod spec;
mod sweep;

use std::future::ready;
use std::path::PathBuf;
use std::time::Duration;

use abg_protocol::{Failure, Reason};
use bollard::Docker;
use bollard::container::{AttachContainerResults, LogOutput};
use bollard::errors::Error;
use bollard::query_parameters::{
    AttachContainerOptionsBuilder, CreateContainerOptionsBuilder, RemoveContainerOptionsBuilder,
    WaitContainerOptionsBuilder,
};
use futures_util::{FutureExt, StreamExt};
use tokio::sync::{Mutex, OnceCell};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use self::client::{connect, convert_error};
use self::daemon::Daemon;
use self::images::Images;
pub use self::spec::gate_mount;
use self::sweep::{Attended, Sweeper};
use super::image::Image;
use super::launch::Launch;
use super::runtime::{Output, Started, cancelled};
use crate::gate::Gate;
use crate::settings::Settings;

pub const NAME: &str = "docker";

/// How long a container whose stdin has ended gets to go by itself, before it is removed by force.
const EXIT_TIME: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Containers {
    pub images: Images,
    pub sweeper: Sweeper,
    /// The last description of the daemon, if that was usable.
    daemon: Mutex<Option<Daemon>>,
    /// Where Podman finds the seccomp profiles.
    profile_directory: OnceCell<PathBuf>,
}

impl Containers {
    /// Looks up the image called `name`. An unusable daemon is reported in place of a missing image.
    pub async fn find_image(&self, name: String) -> Result<Image, Failure> {
        self.get_daemon().await?;
        self.images.find(name).await
    }

    async fn get_daemon(&self) -> Result<Daemon, Failure> {
        let mut cached = self.daemon.lock().await;
        if let Some(daemon) = &*cached {
            return Ok(daemon.clone());
        }
        let daemon = Daemon::detect().await?;
        daemon.require_usable()?;
        Ok(cached.insert(daemon).clone())
    }

    /// Queries the daemon, and returns whether it differs from the cached description.
    async fn refresh_daemon(&self, client: &Docker, previous: &Daemon) -> Result<bool, Failure> {
        let daemon = Daemon::query(client).await?;
        let usability = daemon.require_usable();
        let has_changed = daemon != *previous;
        *self.daemon.lock().await = usability.is_ok().then_some(daemon);
        usability.map(|()| has_changed)
    }

    pub async fn start(
        &self,
        launch: &Launch,
        settings: &Settings,
        gate: &Gate,
        wanted: impl Fn() -> bool,
    ) -> Result<Started, Failure> {
        let start = async {
            let client = connect()?;
            let name = format!("abg-{}-{}", launch.kind.name(), &crate::random::id()[..12]);
            let attended = Attended::new(&name);
            self.create(&client, &name, launch, settings, gate).await?;
            start(client, name, attended, wanted).await
        };
        start.await.inspect_err(|_| {
            self.images.forget();
            // If a call was cut off, a container may have been made and not removed.
            self.sweeper.hurry();
        })
    }

    async fn create(
        &self,
        client: &Docker,
        name: &str,
        launch: &Launch,
        settings: &Settings,
        gate: &Gate,
    ) -> Result<(), Failure> {
        let mut is_first_attempt = true;
        loop {
            let daemon = self.get_daemon().await?;
            let write_profiles = || seccomp::write_profiles(client, settings, gate);
            let profile_directory = match daemon.is_podman {
                true => Some(&**self.profile_directory.get_or_try_init(write_profiles).await?),
                false => None,
            };
            let seccomp_option = seccomp::format_option(launch, settings, profile_directory);
            let spec = spec::container(launch, settings, gate, &daemon, seccomp_option);
            let options = CreateContainerOptionsBuilder::new().name(name).build();
            let Err(error) = client.create_container(Some(options), spec).await else {
                return Ok(());
            };
            // The default socket may be Podman's, as under Compose, or the daemon was replaced.
            let is_refusal = matches!(error, Error::DockerResponseServerError { .. });
            if !(is_first_attempt && is_refusal && self.refresh_daemon(client, &daemon).await?) {
                return Err(explain_create_error(error, gate));
            }
            is_first_attempt = false;
        }
    }
}

/// Returns the subject and the text of each way in which the daemon weakens the isolation.
pub async fn list_warnings() -> Result<Vec<(&'static str, String)>, Failure> {
    Ok(Daemon::query(&connect()?).await?.list_warnings())
}

/// Adds the remedy if the daemon cannot mount the gate's directory.
fn explain_create_error(error: Error, gate: &Gate) -> Failure {
    let mut failure = convert_error(error);
    if failure.evidence.contains(&*gate.folder().to_string_lossy()) {
        failure.evidence += "; set ABG_GATE_DIR to a directory that the daemon sees at the same \
                             path, and also ABG_GATE_VOLUME if abg runs in a container";
    }
    failure
}

async fn start(
    engine: Docker,
    name: String,
    attended: Attended,
    wanted: impl Fn() -> bool,
) -> Result<Started, Failure> {
    // Asked for before the start, because a container that has removed itself has no exit code.
    let mut gone = AbortOnDropHandle::new(tokio::spawn(removal(engine.clone(), name.clone())));
    let attached = match attach_and_start(&engine, &name, wanted).await {
        Ok(attached) => attached,
        Err(failure) => {
            remove(&engine, &name).await;
            return Err(failure);
        }
    };
    let output = attached.output.take_while(|frame| ready(frame.is_ok())).filter_map(|frame| {
        ready(match frame {
            Ok(LogOutput::StdOut { message }) => Some(Output::Stdout(message)),
            Ok(LogOutput::StdErr { message }) => Some(Output::Stderr(message)),
            Ok(LogOutput::StdIn { .. } | LogOutput::Console { .. }) | Err(_) => None,
        })
    });
    let end = async move {
        let ended = match timeout(EXIT_TIME, &mut gone).await {
            Ok(ended) => ended,
            Err(_) => tokio::join!(remove(&engine, &name), gone).1,
        };
        drop(attended);
        ended.unwrap_or_else(|_| Err(cancelled()))
    };
    Ok(Started { runtime: NAME, input: attached.input, output: output.boxed(), end: end.boxed() })
}

async fn attach_and_start(
    engine: &Docker,
    name: &str,
    wanted: impl Fn() -> bool,
) -> Result<AttachContainerResults, Failure> {
    let streams =
        AttachContainerOptionsBuilder::new().stream(true).stdin(true).stdout(true).stderr(true);
    let attached =
        engine.attach_container(name, Some(streams.build())).await.map_err(convert_error)?;
    if !wanted() {
        return Err(cancelled());
    }
    engine.start_container(name, None).await.map_err(convert_error)?;
    Ok(attached)
}

/// Waits until the container is gone, and gives its exit code.
async fn removal(engine: Docker, name: String) -> Result<i64, Failure> {
    let until = WaitContainerOptionsBuilder::new().condition("removed").build();
    match engine.wait_container(&name, Some(until)).next().await {
        Some(Ok(ended)) => Ok(ended.status_code),
        Some(Err(Error::DockerContainerWaitError { code, .. })) => Ok(code),
        Some(Err(error)) => Err(convert_error(error)),
        None => Err(Failure::new(Reason::EngineUnavailable, "it closed the connection")),
    }
}

async fn remove(engine: &Docker, name: &str) {
    let by_force = RemoveContainerOptionsBuilder::new().force(true).v(true).build();
    if let Err(error) = engine.remove_container(name, Some(by_force)).await {
        // Usually it is already gone or going. If not, a sweep finds it.
        tracing::debug!(name, %error, "not removed");
    }
}
