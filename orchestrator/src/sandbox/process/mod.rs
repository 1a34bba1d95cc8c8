//! The `process` runtime: the same providers as child processes, each confined by `abg-init`.

mod browser;
mod executables;

use std::future::ready;
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use abg_init::{CONFINED, NOBODY, exit, option};
use abg_protocol::{Failure, Reason, variable};
use futures_util::{FutureExt, StreamExt, stream};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, ChildStderr, Command};
use tokio::sync::OnceCell;
use tokio_util::io::ReaderStream;

use self::browser::Needs;
use super::image::Image;
use super::launch::{Launch, SCRATCH_BYTES};
use super::runtime::{Output, Started};
use crate::gate::{CA_FILE, Gate, SOCKET};
use crate::settings::{ProviderKind, Settings};

const NAME: &str = "process";
const LANDLOCK: &str = "process-landlock";
pub const UNCONFINED: &str = "process-unconfined";

const INIT: &str = "abg-init";
/// How long `abg-init` gets to exit after its stdin has ended, before it is killed.
const EXIT_TIME: Duration = Duration::from_secs(5);
/// The size of a pipe.
const READ_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, PartialEq)]
enum Confinement {
    Namespaces,
    Landlock,
    None,
}

impl Confinement {
    fn get_runtime_name(self) -> &'static str {
        match self {
            Self::Namespaces => NAME,
            Self::Landlock => LANDLOCK,
            Self::None => UNCONFINED,
        }
    }
}

#[derive(Default)]
pub struct Processes {
    /// The strongest confinement that the kernel allows, and its reasons for refusing the stronger
    /// ones. The first successful start sets it, so a later refusal, such as for a limit that has
    /// been reached, fails a step and never weakens it.
    confinement: OnceCell<(Confinement, String)>,
}

impl Processes {
    pub fn name(&self) -> &'static str {
        self.confinement.get().map_or(NAME, |(confinement, _)| confinement.get_runtime_name())
    }

    /// Why steps run unconfined, if they do.
    pub fn refusal(&self) -> Option<&str> {
        let (confinement, refusals) = self.confinement.get()?;
        (*confinement == Confinement::None).then_some(refusals)
    }

    pub fn image(&self, kind: ProviderKind) -> Result<Image, Failure> {
        find(INIT)?;
        let (path, file) = find(&format!("abg-provider-{}", kind.name()))?;
        let id = format!("{}-{}-{}", file.ino(), file.mtime(), file.mtime_nsec());
        Ok(Image { name: path.display().to_string(), id, features: None })
    }

    pub fn check_browser(&self, settings: &Settings) -> Result<(), Failure> {
        Needs::of(ProviderKind::Browser, settings).map(drop)
    }

    pub async fn start(
        &self,
        launch: &Launch,
        settings: &Settings,
        gate: &Gate,
    ) -> Result<Started, Failure> {
        let init = find(INIT)?.0;
        let needs = Needs::of(launch.kind, settings)?;
        let start = Start { init: &init, launch, settings, gate, needs };
        let mut first_started = None;
        let select_confinement = async || {
            let (started, selected) = start.spawn_strongest().await?;
            first_started = Some(started);
            Ok::<_, Failure>(selected)
        };
        let (confinement, _) = self.confinement.get_or_try_init(select_confinement).await?;
        match first_started {
            Some(started) => Ok(started),
            None => start.spawn(*confinement).await.map_err(to_failure)?.map_err(to_failure),
        }
    }
}

fn to_failure(error: impl ToString) -> Failure {
    Failure::new(Reason::SandboxUnavailable, error.to_string())
}

/// One of the programs that are installed beside `abg`.
fn find(name: &str) -> Result<(PathBuf, std::fs::Metadata), Failure> {
    let path = std::env::current_exe().unwrap_or_default().with_file_name(name);
    let file = path.metadata().map_err(|error| {
        Failure::new(Reason::ProviderMissing, name).with_detail(format!(
            "{}: {error}. It belongs beside abg. Run `cargo install` as for abg, with {name} for \
             the package, or `cargo build --workspace` in a checkout.",
            path.display()
        ))
    })?;
    Ok((path, file))
}

struct Start<'a> {
    init: &'a Path,
    launch: &'a Launch,
    settings: &'a Settings,
    gate: &'a Gate,
    needs: Needs,
}

impl Start<'_> {
    /// Also returns the confinement that worked, and the kernel's refusals of the stronger ones.
    async fn spawn_strongest(&self) -> Result<(Started, (Confinement, String)), Failure> {
        let allows_unconfined = self.settings.allow_unconfined || self.settings.unconfined_logins;
        let candidates = [Confinement::Namespaces, Confinement::Landlock];
        let mut refusals = Vec::new();
        for confinement in
            candidates.into_iter().chain(allows_unconfined.then_some(Confinement::None))
        {
            match self.spawn(confinement).await.map_err(to_failure)? {
                Ok(started) => return Ok((started, (confinement, refusals.join("; ")))),
                Err(refusal) => refusals.push(refusal),
            }
        }
        Err(to_failure(refusals.join("; ")).with_detail(
            "The step could not be isolated: the kernel allows neither namespaces nor Landlock with \
             seccomp. Use the docker runtime, allow user namespaces, or run Linux 5.13 or later with \
             Landlock enabled. ABG_ALLOW_UNCONFINED=1 runs steps with no isolation.",
        ))
    }

    /// The inner error is the kernel's refusal of `confinement`.
    async fn spawn(&self, confinement: Confinement) -> io::Result<Result<Started, String>> {
        let scratch =
            (confinement != Confinement::Namespaces).then(|| self.create_scratch()).transpose()?;
        let mut child = (self.build_command(confinement, scratch.as_ref().map(TempDir::path)))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        let mut stderr = BufReader::new(child.stderr.take().ok_or(io::ErrorKind::BrokenPipe)?);
        if confinement != Confinement::None {
            let mut first_line = String::new();
            stderr.read_line(&mut first_line).await?;
            match first_line.trim_end() {
                CONFINED => {}
                message if child.wait().await?.code() == Some(exit::REFUSED.into()) => {
                    return Ok(Err(message.to_owned()));
                }
                message => return Err(io::Error::other(message)),
            }
        }
        started(confinement.get_runtime_name(), child, stderr, scratch).map(Ok)
    }

    fn create_scratch(&self) -> io::Result<TempDir> {
        let private = std::fs::Permissions::from_mode(0o700);
        let scratch =
            tempfile::Builder::new().prefix("abg-step-").permissions(private).tempdir()?;
        // `nobody` cannot enter the gate's directory.
        if self.settings.ca_file.is_some() {
            std::fs::copy(self.gate.folder().join(CA_FILE), scratch.path().join(CA_FILE))?;
        }
        if nix::unistd::geteuid().is_root() {
            chown(&scratch, Some(NOBODY), Some(NOBODY))?;
        }
        Ok(scratch)
    }

    /// The `abg-init` command. `scratch` is `None` with namespaces, which have their own.
    fn build_command(&self, confinement: Confinement, scratch: Option<&Path>) -> Command {
        let Self { init, launch, settings, gate, needs } = self;
        let provider = settings.provider(launch.kind);
        let ca_file = scratch.unwrap_or(gate.folder()).join(CA_FILE);
        let mut command = Command::new(init);
        command
            .env_clear()
            .envs(needs.variables.clone())
            .envs(launch.variables(settings, &gate.folder().join(SOCKET), &ca_file))
            .args([option::MEMORY, &(provider.memory_mib << 20).to_string()])
            .args([option::PIDS, &provider.pids.to_string()]);
        if let Some(scratch) = scratch {
            command.arg(option::SCRATCH).arg(scratch);
        }
        match confinement {
            Confinement::Namespaces => {
                command.args([option::CONFINE, &SCRATCH_BYTES.to_string()]);
            }
            Confinement::Landlock => {
                command.args([option::LANDLOCK, &SCRATCH_BYTES.to_string()]);
                if launch.kind.is_browser() && settings.browser.sandbox {
                    // Chromium's own sandbox writes each new process's uid_map.
                    command.args([option::ALLOW_WRITE, "/proc"]).env(variable::LANDLOCK, "1");
                }
                if let Some(socket) = &needs.display_socket {
                    command.arg(option::ALLOW_SOCKET).arg(socket);
                }
            }
            Confinement::None => {}
        }
        for path in needs.shown.iter().chain([&ca_file, &PathBuf::from(&launch.image.name)]) {
            command.arg(option::SHOW).arg(path);
        }
        // The temporary directory holds the scratch directories of other steps.
        for path in settings.list_private_paths().chain([&std::env::temp_dir()]) {
            command.arg(option::HIDE).arg(path);
        }
        command.arg(&launch.image.name);
        command
    }
}

fn started(
    runtime: &'static str,
    mut child: Child,
    stderr: BufReader<ChildStderr>,
    scratch: Option<TempDir>,
) -> io::Result<Started> {
    let (input, stdout) =
        child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
    let stdout = ReaderStream::with_capacity(stdout, READ_BYTES).map(|it| it.map(Output::Stdout));
    let stderr = ReaderStream::new(stderr).map(|it| it.map(Output::Stderr));
    let output = stream::select(stdout, stderr).filter_map(|output| ready(output.ok()));
    let end = async move {
        if tokio::time::timeout(EXIT_TIME, child.wait()).await.is_err() {
            let _ = child.start_kill();
        }
        let status = child.wait().await;
        drop(scratch);
        let status = status.map_err(|it| Failure::new(Reason::ProviderCrashed, it.to_string()))?;
        Ok(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default()).into())
    };
    Ok(Started { runtime, input: Box::pin(input), output: output.boxed(), end: end.boxed() })
}
