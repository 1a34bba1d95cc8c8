//! Local sites that behave, and misbehave, as real ones do.
//!
//! Every name under `.test` serves every site, over HTTP and over TLS.

pub mod article;
mod browse;
pub mod challenge;
pub mod copies;
pub mod corpus;
pub mod django;
pub mod dynamic;
mod files;
mod hostile;
mod plain;
pub mod proxies;
pub mod public;
mod server;
mod signs;
pub mod tls;

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use axum::Router;
use axum::handler::Handler;
use axum::response::Html;
use futures_util::FutureExt;
use tempfile::NamedTempFile;
use tokio::runtime::Runtime;

pub use self::plain::redirect_path;
use self::server::Shared;
pub use self::server::{Ports, Seen};
use crate::Abg;

/// The host of [`Lab::url`].
pub const HOST: &str = "site.test";

/// Each family of sites. A handler can take `Extension<Ports>` to link to the other listeners.
fn sites() -> Router {
    Router::new()
        .merge(article::router())
        .merge(browse::router())
        .merge(copies::router())
        .merge(challenge::router())
        .merge(corpus::router())
        .merge(dynamic::router())
        .merge(hostile::router())
        .merge(plain::router())
        .merge(signs::router())
        .fallback(files::serve)
}

/// A small, ordinary page that says `text`, which may hold markup.
pub fn page(text: &str) -> Html<String> {
    Html(format!(
        "<!doctype html><html lang=en><meta charset=utf-8><title>A lab page</title>\
         <main><h1>A lab page</h1><p>{text}</p>\
         <p>This page is served by the lab. It is plain HTML with no script, and it is complete as \
         it arrives, so a reader has nothing to wait for and no reason to ask a browser.</p></main>"
    ))
}

/// A running lab. It stops when dropped.
pub struct Lab {
    pub ports: Ports,
    shared: Arc<Shared>,
    ca_file: NamedTempFile,
    runtime: Runtime,
}

impl Lab {
    /// Listens on free loopback ports.
    pub fn start() -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(2)
            .enable_all()
            .build()
            .unwrap();
        let shared = Arc::new(Shared::default());
        let ports = runtime.block_on(server::listen(sites(), &shared));
        let ca_file = NamedTempFile::with_suffix("-lab-ca.pem").unwrap();
        fs::write(&ca_file, tls::ca_pem()).unwrap();
        // Providers run as another user.
        fs::set_permissions(&ca_file, Permissions::from_mode(0o644)).unwrap();
        Self { ports, shared, ca_file, runtime }
    }

    /// An `abg` for this lab, on the `process` runtime.
    pub fn abg(&self) -> Abg {
        Abg::new(self)
    }

    /// The variables with which `abg` reaches this lab and nothing else.
    pub fn settings(&self) -> [(&'static str, String); 4] {
        let Ports { http, https, .. } = self.ports;
        [
            ("ABG_RESOLVE", "*.test=127.0.0.1".to_owned()),
            ("ABG_ALLOW_PRIVATE", format!("127.0.0.1:{http},127.0.0.1:{https}")),
            ("ABG_ALLOW_HOSTS", "*.test,127.0.0.1".to_owned()),
            ("ABG_CA_FILE", self.ca_file().display().to_string()),
        ]
    }

    pub fn ca_file(&self) -> &Path {
        self.ca_file.path()
    }

    pub fn url(&self, path: &str) -> String {
        self.ports.url_on(HOST, path)
    }

    pub fn https_url(&self, path: &str) -> String {
        self.ports.https_url_on(HOST, path)
    }

    pub fn url_on(&self, host: &str, path: &str) -> String {
        self.ports.url_on(host, path)
    }

    pub fn https_url_on(&self, host: &str, path: &str) -> String {
        self.ports.https_url_on(host, path)
    }

    /// A URL on the listener that [`Self::settings`] does not allow.
    pub fn denied_url(&self, path: &str) -> String {
        self.ports.denied_url(path)
    }

    pub fn denied_connections(&self) -> usize {
        self.shared.denied_connections.load(Ordering::SeqCst)
    }

    /// Answers `path`, on every host, with an axum handler or with any response that can be
    /// cloned, in place of whatever was there. Returns [`Self::url`] for it.
    pub fn serve<T: 'static>(&self, path: &str, handler: impl Handler<T, ()>) -> String {
        let answer = move |request| handler.clone().call(request, ()).boxed();
        self.shared.served.lock().unwrap().insert(path.to_owned(), Arc::new(answer));
        self.url(path)
    }

    /// Every request so far, in order of arrival.
    pub fn requests(&self) -> Vec<Seen> {
        self.shared.log.lock().unwrap().clone()
    }

    pub fn requests_to(&self, path: &str) -> Vec<Seen> {
        self.requests().into_iter().filter(|seen| seen.path == path).collect()
    }

    /// Runs a test's own server for as long as the lab lives.
    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.runtime.spawn(task);
    }

    /// Lets a synchronous test use an asynchronous client.
    pub fn block_on<F: Future>(&self, future: F) -> F::Output {
        self.runtime.block_on(future)
    }
}
