//! A running `abg serve`, and a plain HTTP client for it.

use std::fs::{self, File};
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use reqwest::header::HeaderMap;
use reqwest::{Method, RequestBuilder};
use serde_json::Value;
use tempfile::NamedTempFile;

use crate::{Abg, Fetched, wait_for};

/// Longer than any budget that a test gives.
const PATIENCE: Duration = Duration::from_secs(150);

/// It gets SIGTERM when dropped, and a failed test shows its log.
pub struct Service {
    pub address: String,
    pub token: String,
    pub admin_token: String,
    home: PathBuf,
    process: Child,
    log: NamedTempFile,
    http: reqwest::Client,
    runtime: tokio::runtime::Runtime,
}

impl Abg {
    /// `abg serve` on a free port, once it listens. Keep this `Abg`: it owns the data folder.
    pub fn serve(&self) -> Service {
        let log = NamedTempFile::new().unwrap();
        let mut command = self.lasting(&["serve"]);
        set_unless_given(&mut command, "ABG_PORT", "0");
        let mut process = command.stderr(File::create(&log).unwrap()).spawn().unwrap();
        let address = wait_for(|| {
            let said = fs::read_to_string(&log).unwrap();
            assert!(process.try_wait().unwrap().is_none(), "abg serve ended: {said}");
            Some(said.split_once("listening on http://")?.1.split_once('\n')?.0.to_owned())
        });
        let token = |arguments| self.run(arguments).stdout.trim().to_owned();
        Service {
            address,
            token: token(&["token"]),
            admin_token: token(&["token", "--admin"]),
            home: self.home().to_owned(),
            process,
            log,
            http: create_client_builder().timeout(PATIENCE).build().unwrap(),
            runtime: tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap(),
        }
    }

    /// A command that would keep pools. They cost a browser each, so a test gets only those whose
    /// `ABG_PROVIDER_*_WARM` it sets.
    pub fn lasting(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(arguments);
        for provider in ["HTTP", "BROWSER", "STEALTH"] {
            set_unless_given(&mut command, &format!("ABG_PROVIDER_{provider}_WARM"), "0");
        }
        command
    }
}

fn set_unless_given(command: &mut Command, name: &str, value: &str) {
    if command.get_envs().all(|(given, _)| given != name) {
        command.env(name, value);
    }
}

impl Service {
    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    pub(crate) fn home(&self) -> &Path {
        &self.home
    }

    /// A request with no token yet, for [`Self::send`].
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, self.url(path))
    }

    pub fn send(&self, request: RequestBuilder) -> Answer {
        self.runtime.block_on(async {
            // The runtime rests between calls, so it could not see a kept connection close.
            let response = request.header("connection", "close").send().await.unwrap();
            let (status, headers) = (response.status().as_u16(), response.headers().clone());
            let text = response.text().await.unwrap();
            Answer { status, headers, json: serde_json::from_str(&text).unwrap_or_default(), text }
        })
    }

    pub fn get(&self, path: &str) -> Answer {
        self.send(self.request(Method::GET, path).bearer_auth(&self.token))
    }

    pub fn post(&self, path: &str, body: Value) -> Answer {
        self.send(self.request(Method::POST, path).bearer_auth(&self.token).json(&body))
    }

    pub fn admin(&self, method: Method, path: &str, body: Option<Value>) -> Answer {
        let request = self.request(method, path).bearer_auth(&self.admin_token);
        self.send(body.iter().fold(request, RequestBuilder::json))
    }

    pub fn status(&self) -> Answer {
        self.admin(Method::GET, "/api/status", None)
    }

    /// `POST /v1/fetch`, which must answer 200.
    #[track_caller]
    pub fn fetch(&self, request: Value) -> Fetched {
        let answer = self.post("/v1/fetch", request);
        assert_eq!(answer.status, 200, "{}", answer.text);
        Fetched(answer.json)
    }

    pub fn tool(&self, name: &str, arguments: Value) -> Answer {
        self.post(&format!("/v1/tools/{name}"), arguments)
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    pub fn pid(&self) -> u32 {
        self.process.id()
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.pid() as i32), signal).unwrap();
    }

    /// Waits for it to end, and gives its exit code.
    pub fn wait(&mut self) -> Option<i32> {
        self.process.wait().unwrap().code()
    }

    /// SIGTERM, then [`Self::wait`].
    pub fn stop(&mut self) -> Option<i32> {
        if self.process.try_wait().unwrap().is_none() {
            self.signal(Signal::SIGTERM);
        }
        self.wait()
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        self.stop();
        if std::thread::panicking() {
            eprintln!("the service's log:\n{}", self.log());
        }
    }
}

/// An HTTP response. Index it like its JSON, which is null if it has none.
#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
    json: Value,
}

impl Answer {
    /// Checks the status, the code, and that `detail` has `words`.
    #[track_caller]
    pub fn assert_error(&self, status: u16, code: &str, words: &str) {
        assert_eq!((self.status, self["error"].as_str()), (status, Some(code)), "{}", self.text);
        assert!(self["detail"].as_str().unwrap().contains(words), "{words:?}: {}", self.text);
    }
}

impl Deref for Answer {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.json
    }
}

/// Returns a builder for an HTTP client that uses no proxy and trusts no root certificate.
pub fn create_client_builder() -> reqwest::ClientBuilder {
    // An error means that the provider is already installed.
    let _ = crate::lab::tls::create_crypto_provider().install_default();
    reqwest::Client::builder().no_proxy().tls_certs_only([])
}
