//! The machine's Docker engine, and a relay to it that a test can stall, freeze or cut.

use std::pin::pin;
use std::process::Command;
use std::sync::Arc;

use serde_json::Value;
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::watch;

use crate::{Lab, Run, checkout, wait_until};

/// Runs `docker`, which must succeed, and gives what it printed.
#[track_caller]
pub fn docker(arguments: &[&str]) -> String {
    succeed(Command::new("docker").args(arguments))
}

#[track_caller]
pub fn succeed(command: &mut Command) -> String {
    let run = Run::from(command.output().unwrap());
    assert_eq!(run.code, Some(0), "{command:?}: {run:?}");
    run.stdout.trim_end().to_owned()
}

pub fn inspect(container: &str) -> Value {
    serde_json::from_str::<Value>(&docker(&["inspect", container])).unwrap()[0].take()
}

pub fn image_tag() -> String {
    std::env::var("ABG_IMAGE_TAG").unwrap_or_else(|_| "latest".to_owned())
}

/// This checkout's build of an image, such as `provider-http`.
pub fn image(name: &str) -> String {
    format!("abg-{name}:{}", image_tag())
}

/// The Debian image that the others are built on.
pub fn base_image() -> String {
    let base = || succeed(&mut Command::new(checkout().join("images/base")));
    std::env::var("ABG_BASE_IMAGE").unwrap_or_else(|_| base())
}

/// Stands in for the engine's socket, so that no test disturbs the engine itself.
pub struct EngineRelay {
    folder: TempDir,
    state: Arc<watch::Sender<State>>,
}

#[derive(Default)]
struct State {
    is_down: bool,
    is_frozen: bool,
    stalls: Option<&'static str>,
    has_stalled: bool,
}

impl EngineRelay {
    pub fn start(lab: &Lab) -> Self {
        let relay = Self { folder: tempfile::tempdir().unwrap(), state: Arc::default() };
        let socket = relay.folder.path().join("engine.sock");
        let listener = lab.block_on(async { UnixListener::bind(socket).unwrap() });
        let state = relay.state.clone();
        lab.spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(relay_one(client, state.clone()));
            }
        });
        relay
    }

    /// The value for `DOCKER_HOST`.
    pub fn host(&self) -> String {
        format!("unix://{}/engine.sock", self.folder.path().display())
    }

    /// While it is down, every connection is cut, as by an engine that restarts.
    pub fn set_down(&self, is_down: bool) {
        self.state.send_modify(|state| state.is_down = is_down);
    }

    /// While it is frozen, connections stay open and no byte passes, as with an engine that hangs.
    pub fn set_frozen(&self, is_frozen: bool) {
        self.state.send_modify(|state| state.is_frozen = is_frozen);
    }

    /// Holds back each request whose first line contains `text`; `None` lets them go.
    pub fn stall(&self, text: Option<&'static str>) {
        self.state.send_modify(|state| (state.stalls, state.has_stalled) = (text, false));
    }

    pub fn wait_until_stalled(&self) {
        wait_until(|| self.state.borrow().has_stalled);
    }
}

async fn relay_one(client: UnixStream, state: Arc<watch::Sender<State>>) {
    let (mut changes, mut passing) = (state.subscribe(), pin!(pass_on(client, &state)));
    loop {
        let State { is_down, is_frozen, .. } = *changes.borrow_and_update();
        if is_down {
            return;
        }
        tokio::select! {
            biased;
            _ = changes.changed() => {}
            _ = &mut passing, if !is_frozen => return,
        }
    }
}

/// `abg` makes a new connection for each request.
async fn pass_on(mut client: UnixStream, state: &watch::Sender<State>) -> std::io::Result<()> {
    let mut start = Vec::with_capacity(4096);
    client.read_buf(&mut start).await?;
    let line = String::from_utf8_lossy(&start).lines().next().unwrap_or_default().to_owned();
    let is_stalled = |state: &State| state.stalls.is_some_and(|text| line.contains(text));
    state.send_modify(|state| state.has_stalled |= is_stalled(state));
    drop(state.subscribe().wait_for(|state| !is_stalled(state)).await);

    let mut engine = UnixStream::connect(socket()).await?;
    engine.write_all(&start).await?;
    copy_bidirectional(&mut client, &mut engine).await.map(drop)
}

/// The path of the real engine's socket.
pub fn socket() -> String {
    let host = std::env::var("DOCKER_HOST").unwrap_or_default();
    host.strip_prefix("unix://").unwrap_or("/var/run/docker.sock").to_owned()
}
