//! Runs the real `abg`, with nothing from the machine's own configuration.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

use crate::Lab;

/// How long a condition may take to come true. Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

/// What `abg` needs to find its programs, the engine and this checkout's images.
const INHERITED: [&str; 3] = ["PATH", "DOCKER_HOST", "ABG_IMAGE_TAG"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Runtime {
    Process,
    Docker,
}

impl Runtime {
    pub fn name(self) -> &'static str {
        match self {
            Self::Process => "process",
            Self::Docker => "docker",
        }
    }

    /// False for Docker when `ABG_TEST_DOCKER=0`.
    pub fn is_tested(self) -> bool {
        self == Self::Process || std::env::var("ABG_TEST_DOCKER").as_deref() != Ok("0")
    }
}

pub fn runtimes() -> impl Iterator<Item = Runtime> {
    [Runtime::Process, Runtime::Docker].into_iter().filter(|runtime| runtime.is_tested())
}

/// Runs `test` once for each runtime, each time with a new lab.
pub fn on_each_runtime(test: impl Fn(&Lab, Abg)) {
    for runtime in runtimes() {
        println!("runtime: {}", runtime.name());
        let lab = Lab::start();
        test(&lab, lab.abg().on(runtime));
    }
}

/// The repository's top folder.
pub fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// One of the workspace's programs, from the same build as the running test or program.
pub fn binary(name: &str) -> PathBuf {
    let running = std::env::current_exe().unwrap();
    // Cargo puts a lock file into each profile's output directory, such as `target/debug`.
    let profile_directory = running.ancestors().find(|it| it.join(".cargo-lock").exists());
    let path = profile_directory.unwrap().join(name);
    assert!(path.exists(), "{} is missing: run `cargo build --workspace`", path.display());
    path
}

#[track_caller]
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    wait_for(|| condition().then_some(()));
}

/// Asks `look` until it finds something.
#[track_caller]
pub fn wait_for<T>(mut look: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(start.elapsed() < PATIENCE, "still waiting after {PATIENCE:?}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// An installation of `abg` that can reach one lab and nothing else.
pub struct Abg {
    pub runtime: Runtime,
    home: TempDir,
    environment: BTreeMap<String, OsString>,
}

impl Abg {
    pub(crate) fn new(lab: &Lab) -> Self {
        let home = tempfile::tempdir().unwrap();
        let inherited =
            INHERITED.iter().filter_map(|name| Some((name.to_string(), std::env::var_os(name)?)));
        let mut environment: BTreeMap<_, _> = inherited.collect();
        environment.extend(lab.settings().map(|(name, value)| (name.into(), value.into())));
        for (name, folder) in [
            ("HOME", ""),
            ("ABG_DATA_DIR", "data"),
            ("XDG_CONFIG_HOME", ".config"),
            ("XDG_DATA_HOME", ".local/share"),
        ] {
            environment.insert(name.into(), home.path().join(folder).into());
        }
        Self { runtime: Runtime::Process, home, environment }.on(Runtime::Process)
    }

    pub fn on(self, runtime: Runtime) -> Self {
        Self { runtime, ..self }.env("ABG_RUNTIME", runtime.name())
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.environment.insert(name.into(), value.as_ref().into());
        self
    }

    /// Gives a loaded machine more time for each browsing call. The test clients wait longer still.
    pub fn patient(self) -> Self {
        self.env("ABG_BROWSER_TIMEOUT", "110")
    }

    pub fn without_env(mut self, name: &str) -> Self {
        self.environment.remove(name);
        self
    }

    /// Gives it this `abg.toml`.
    pub fn config(self, toml: &str) -> Self {
        let path = self.write("abg.toml", toml);
        self.env("ABG_CONFIG", path)
    }

    /// Its home and working folder, which a test may use for files of its own.
    pub fn home(&self) -> &Path {
        self.home.path()
    }

    /// Puts a file into [`Self::home`].
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.home().join(name);
        std::fs::write(&path, content).unwrap();
        path
    }

    /// `abg` with these arguments, for a test that spawns it by itself.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(binary("abg"));
        command.args(arguments);
        command
    }

    /// Another program, such as a script or a client, in the same environment.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.environment).current_dir(self.home()).stdin(Stdio::null());
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        self.command(arguments).output().unwrap().into()
    }

    /// Runs `abg fetch`, and checks that it prints one result and exits as that result says.
    #[track_caller]
    pub fn fetch(&self, url: &str, flags: &[&str]) -> Fetched {
        let run = self.run(&[&["fetch", url], flags].concat());
        assert_eq!(run.stdout.lines().count(), 1, "{run:?}");
        let result = Fetched(serde_json::from_str(&run.stdout).unwrap());
        assert_eq!(run.code, Some(if result.ok() { 0 } else { 1 }), "{run:?}");
        eprint!("{}", run.stderr);
        result
    }
}

/// A finished command.
#[derive(Debug)]
pub struct Run {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        Self {
            code: output.status.code(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8_lossy_owned(output.stderr),
        }
    }
}

/// A result. Index it like any JSON value: `result["attempts"][0]["status"]`.
pub struct Fetched(pub Value);

impl Fetched {
    pub fn ok(&self) -> bool {
        self["ok"] == true
    }

    /// The content in one of the text formats.
    pub fn content(&self) -> &str {
        self["content"].as_str().unwrap()
    }

    /// The provider of each attempt, in order.
    pub fn providers(&self) -> Vec<&str> {
        let attempts = self["attempts"].as_array().unwrap();
        attempts.iter().map(|attempt| attempt["provider"].as_str().unwrap()).collect()
    }

    #[track_caller]
    pub fn assert_delivered(&self, provider: &str, text: &str) {
        assert!(self.ok(), "not delivered: {self}");
        assert_eq!(self["provider"], provider, "{self}");
        assert!(self.content().contains(text), "{text:?} is not in {self}");
    }

    #[track_caller]
    pub fn assert_failed(&self, error_type: &str, reason: &str) {
        assert!(!self.ok(), "delivered: {self}");
        assert_eq!([&self["error_type"], &self["reason"]], [error_type, reason], "{self}");
    }
}

impl Deref for Fetched {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0
    }
}

/// For failure messages, so long content is cut.
impl fmt::Display for Fetched {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let mut shown = self.0.clone();
        if let Value::String(content) = &mut shown["content"] {
            content.truncate(content.floor_char_boundary(2000));
        }
        write!(formatter, "{shown:#}")
    }
}
