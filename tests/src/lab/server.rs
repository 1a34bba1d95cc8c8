//! The lab's listeners, and their log.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::Body;
use axum::extract::Request;
use axum::http::{HeaderMap, Method, Version, header, uri::Authority};
use axum::response::Response;
use futures_util::future::BoxFuture;
use hyper::body::Incoming;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};

use super::{HOST, tls};

#[derive(Clone, Copy, Debug)]
pub struct Ports {
    pub http: u16,
    pub https: u16,
    /// Serves the same sites over HTTP, but no test allows it.
    pub denied: u16,
}

impl Ports {
    pub fn url_on(self, host: &str, path: &str) -> String {
        format!("http://{host}:{}{path}", self.http)
    }

    pub fn https_url_on(self, host: &str, path: &str) -> String {
        format!("https://{host}:{}{path}", self.https)
    }

    pub fn denied_url(self, path: &str) -> String {
        format!("http://{HOST}:{}{path}", self.denied)
    }
}

/// A request as it arrived. Handlers get it as `Extension<Seen>`.
#[derive(Clone, Debug)]
pub struct Seen {
    pub method: Method,
    /// Without the port.
    pub host: String,
    pub path: String,
    pub query: String,
    pub version: Version,
    pub headers: HeaderMap,
    pub tls: bool,
    /// Requests that shared a connection have the same number.
    pub connection: usize,
}

impl Seen {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// Each `name=value`, in order. HTTP/2 may spread them over several headers.
    pub fn cookies(&self) -> Vec<&str> {
        let lines = self.headers.get_all(header::COOKIE).into_iter();
        let lines = lines.filter_map(|line| str::from_utf8(line.as_bytes()).ok());
        lines.flat_map(|line| line.split("; ")).collect()
    }

    pub fn cookie(&self, name: &str) -> Option<&str> {
        self.cookies().into_iter().find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
    }
}

type Answer = Arc<dyn Fn(Request) -> BoxFuture<'static, Response> + Send + Sync>;

#[derive(Default)]
pub(super) struct Shared {
    pub log: Mutex<Vec<Seen>>,
    /// A test's own answers, by path.
    pub served: Mutex<HashMap<String, Answer>>,
    pub denied_connections: AtomicUsize,
    connections: AtomicUsize,
}

pub(super) async fn listen(sites: Router, shared: &Arc<Shared>) -> Ports {
    let bind = || TcpListener::bind("127.0.0.1:0");
    let listeners = [bind().await, bind().await, bind().await].map(Result::unwrap);
    let [http, https, denied] = listeners.each_ref().map(|it| it.local_addr().unwrap().port());
    let ports = Ports { http, https, denied };
    let server = Server { sites, shared: shared.clone(), ports };
    for listener in listeners {
        let server = server.clone();
        tokio::spawn(async move {
            loop {
                if let Ok((stream, _)) = listener.accept().await {
                    tokio::spawn(server.clone().accept(stream));
                }
            }
        });
    }
    ports
}

#[derive(Clone)]
struct Server {
    sites: Router,
    shared: Arc<Shared>,
    ports: Ports,
}

impl Server {
    async fn accept(self, stream: TcpStream) -> std::io::Result<()> {
        stream.set_nodelay(true)?;
        let port = stream.local_addr()?.port();
        if port == self.ports.denied {
            self.shared.denied_connections.fetch_add(1, Ordering::SeqCst);
        }
        if port == self.ports.https {
            self.converse(tls::acceptor(&["h2", "http/1.1"]).accept(stream).await?, true).await
        } else {
            self.converse(stream, false).await
        }
    }

    async fn converse<S>(self, stream: S, tls: bool) -> std::io::Result<()>
    where
        S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
    {
        let connection = self.shared.connections.fetch_add(1, Ordering::SeqCst);
        let service = service_fn(move |request| self.clone().answer(request, tls, connection));
        auto::Builder::new(TokioExecutor::new())
            .serve_connection_with_upgrades(TokioIo::new(stream), service)
            .await
            .map_err(std::io::Error::other)
    }

    async fn answer(
        self,
        request: Request<Incoming>,
        tls: bool,
        connection: usize,
    ) -> Result<Response, !> {
        let mut request = request.map(Body::new);
        let uri = request.uri();
        let named = || Authority::try_from(request.headers().get(header::HOST)?.as_bytes()).ok();
        let authority = uri.authority().cloned().or_else(named);
        let seen = Seen {
            method: request.method().clone(),
            host: authority.map(|it| it.host().to_owned()).unwrap_or_default(),
            path: uri.path().to_owned(),
            query: uri.query().unwrap_or_default().to_owned(),
            version: request.version(),
            headers: request.headers().clone(),
            tls,
            connection,
        };
        let served = self.shared.served.lock().unwrap().get(&seen.path).cloned();
        self.shared.log.lock().unwrap().push(seen.clone());
        request.extensions_mut().insert(seen);
        request.extensions_mut().insert(self.ports);
        match served {
            Some(answer) => Ok(answer(request).await),
            None => TowerToHyperService::new(self.sites).call(request).await,
        }
    }
}
