//! Gives every request an id, an answer whatever happens, a line in the log and a count.

use std::panic::AssertUnwindSafe;
use std::time::Instant;

use axum::extract::{MatchedPath, Request, State};
use axum::http::{HeaderValue, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures_util::FutureExt;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use crate::metrics::Labels;
use crate::random;
use crate::result::millis;
use crate::service::ApiError;

/// Machines ask for these every few seconds, which would bury the rest of the log.
const POLLED: [&str; 3] = ["/health", "/metrics", "/api/status"];

#[derive(Clone)]
pub struct Tracer {
    pub responses: Family<Labels<2>, Counter>,
    out_of_time: CancellationToken,
}

impl Tracer {
    pub fn new(out_of_time: CancellationToken) -> Self {
        Self { responses: Family::default(), out_of_time }
    }
}

pub async fn trace(
    State(tracer): State<Tracer>,
    route: Option<MatchedPath>,
    request: Request,
    next: Next,
) -> Response {
    let (id, started) = (hex::encode(random::bytes::<8>()), Instant::now());
    // At this level the id stands on every line that is logged at all.
    let span = tracing::error_span!("request", %id);
    // The route and not the path: a path or a query may hold a secret.
    let route = route.as_ref().map_or("unknown", MatchedPath::as_str);
    let method = request.method().clone();

    let handled = AssertUnwindSafe(next.run(request)).catch_unwind().instrument(span.clone());
    let mut response = match tracer.out_of_time.run_until_cancelled(handled).await {
        Some(Ok(response)) => response,
        Some(Err(_)) => ApiError::internal("abg panicked; this is a bug").into_response(),
        None => ApiError::unavailable("the service is stopping").into_response(),
    };

    let status = response.status();
    if !(status.is_success() && POLLED.contains(&route)) {
        let (status, elapsed_ms) = (status.as_u16(), millis(started.elapsed()));
        tracing::info!(parent: &span, %method, route, status, elapsed_ms, "answered");
    }
    let labels = [("route", route.to_owned()), ("status", status.as_str().to_owned())];
    tracer.responses.get_or_create(&labels).inc();

    let headers = response.headers_mut();
    headers.insert("x-request-id", id.parse().expect("hexadecimal digits"));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    response
}
