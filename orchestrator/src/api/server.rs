//! Takes connections, and lets none linger that brings no request.

use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

/// For the headers of a connection's first request.
const FIRST_HEADER_TIME: Duration = Duration::from_secs(10);
/// For those of a later one, from the last answer. Longer than clients and proxies keep an idle
/// connection, 90 s at most, so that none is closed under a request.
const IDLE_TIME: Duration = Duration::from_secs(300);

/// Ends once `draining` is cancelled and the requests in progress are answered.
pub async fn serve(mut listener: TcpListener, router: Router, draining: CancellationToken) {
    let connections = TaskTracker::new();
    // axum's `accept` waits out errors such as a lack of descriptors.
    while let Some((stream, _)) =
        draining.run_until_cancelled(Listener::accept(&mut listener)).await
    {
        connections.spawn(attend(stream, router.clone(), draining.clone()));
    }
    drop(listener);
    connections.close();
    connections.wait().await;
}

async fn attend(stream: TcpStream, router: Router, draining: CancellationToken) {
    // Otherwise each event of a stream waits 40 ms for the one before it to be acknowledged.
    drop(stream.set_nodelay(true));
    let (router, has_asked) = (TowerToHyperService::new(router), AtomicBool::new(false));
    let answer = service_fn(|request| {
        has_asked.store(true, Ordering::Relaxed);
        router.call(request)
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(IDLE_TIME);
    let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), answer));
    let never_asks = async {
        tokio::time::sleep(FIRST_HEADER_TIME).await;
        if has_asked.load(Ordering::Relaxed) {
            std::future::pending().await
        }
    };
    tokio::select! {
        biased;
        _ = connection.as_mut() => return,
        () = never_asks => return,
        () = draining.cancelled() => {}
    }
    // hyper would wait for the rest of a first request that is half sent.
    if has_asked.load(Ordering::Relaxed) {
        connection.as_mut().graceful_shutdown();
        drop(connection.await);
    }
}
