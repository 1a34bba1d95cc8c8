//! `/mcp`: MCP's streamable HTTP transport.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::Request;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio_util::sync::CancellationToken;
use tracing::Span;
use url::Url;

use super::body::{self, USUAL_BODY};
use super::mcp_sessions::Sessions;
use super::{Operation, Routes, Stopping};
use crate::mcp::{Backend, Carrier, Screened, Server, screen};
use crate::service::{ApiError, Service};

/// The hosts of the only `http` origins whose pages may call `/mcp`.
const LOCAL_HOSTS: [&str; 3] = ["localhost", "127.0.0.1", "[::1]"];

const BOTH_TYPES: HeaderValue = HeaderValue::from_static("application/json, text/event-stream");

type Transport = StreamableHttpService<Server, LocalSessionManager>;

pub fn add(routes: &mut Routes, service: Arc<Service>, stopping: Stopping) {
    let sessions = Arc::new(Sessions::default());
    // The token stops DNS rebinding, so the service may go by any name.
    let mut config =
        StreamableHttpServerConfig::default().disable_allowed_hosts().with_sse_retry(None);
    config.cancellation_token = stopping.out_of_time;
    let server = move || Ok(Server::new(Backend::Own(service.clone())));
    let transport = Transport::new(server, sessions.manager.clone(), config);

    let handler = move |request| {
        handle(transport.clone(), sessions.clone(), stopping.draining.clone(), request)
    };
    for operation in [
        Operation::post("/mcp", "Send an MCP message"),
        Operation::get("/mcp", "Keep an MCP session open"),
        Operation::delete("/mcp", "End an MCP session"),
    ] {
        routes.add(operation.media_type("text/event-stream"), handler.clone());
    }
}

async fn handle(
    transport: Transport,
    sessions: Arc<Sessions>,
    draining: CancellationToken,
    mut request: Request,
) -> Result<Response, ApiError> {
    validate_origin(request.headers())?;
    let session_is_open = sessions.note_use(request.headers()).await;
    if request.method() == Method::POST {
        let bytes = body::read(std::mem::take(request.body_mut()), USUAL_BODY).await?;
        *request.body_mut() = match screen(&bytes) {
            Screened::Message(message) => {
                serde_json::to_vec(&message).map_err(anyhow::Error::from)?
            }
            // rmcp says that the session has ended, which is what a ping is to find out.
            Screened::Answered(_) if session_is_open == Some(false) => bytes,
            Screened::Answered(reply) => return Ok(Json(reply).into_response()),
            Screened::Refused(error) => {
                return Ok((StatusCode::BAD_REQUEST, Json(error)).into_response());
            }
        }
        .into();
    }
    // rmcp wants both types spelled out, which curl and its like do not do.
    if request.headers().get(header::ACCEPT).is_none_or(|types| types == "*/*") {
        request.headers_mut().insert(header::ACCEPT, BOTH_TYPES);
    }

    let gone = CancellationToken::new();
    request.extensions_mut().insert(Carrier { gone: gone.clone(), span: Span::current() });
    let present = gone.drop_guard();
    // A GET only waits, and must not hold up a shutdown.
    let end = if request.method() == Method::GET { draining } else { CancellationToken::new() };
    let end = async move {
        let _until_the_body_is_dropped = present;
        end.cancelled().await;
    };
    let ends_session = request.method() == Method::DELETE;
    let mut response = transport.handle(request).await;
    // The Python SDK takes rmcp's 202 for a failure, and warns of it at every disconnection.
    if ends_session && response.status().is_success() {
        *response.status_mut() = StatusCode::OK;
    }
    sessions.note_use(response.headers()).await;
    Ok(response.map(|body| Body::from_stream(Body::new(body).into_data_stream().take_until(end))))
}

/// Rejects a request from a foreign page. rmcp's own check would miss the messages that
/// [`screen`] answers.
fn validate_origin(headers: &HeaderMap) -> Result<(), ApiError> {
    let is_local = |origin: &HeaderValue| {
        let url = origin.to_str().ok().and_then(|origin| Url::parse(origin).ok());
        url.is_some_and(|url| {
            url.scheme() == "http" && url.host_str().is_some_and(|it| LOCAL_HOSTS.contains(&it))
        })
    };
    let is_allowed = headers.get_all(header::ORIGIN).iter().all(is_local);
    is_allowed.ok_or_else(|| ApiError::forbidden("the Origin header must name this machine"))
}
