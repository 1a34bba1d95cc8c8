//! The HTTP API.

mod batch;
mod body;
mod fetch;
mod guard;
mod logins;
mod mcp;
mod mcp_sessions;
mod monitoring;
mod openapi;
mod routes;
mod server;
mod tools;
mod trace;

use std::sync::Arc;

use axum::{Router, middleware};
use tokio_util::sync::CancellationToken;

pub use self::body::{JsonBody, LARGE_BODY};
pub use self::guard::Tokens;
pub use self::routes::{Operation, Routes};
pub use self::server::serve;
pub use self::tools::{CONNECTION_HEADER, EVENTS_TYPE};
use crate::service::Service;

/// The two stages of a shutdown.
#[derive(Clone, Default)]
pub struct Stopping {
    /// No new request is taken, and streams that only wait are ended.
    pub draining: CancellationToken,
    /// The requests that are left get a 503.
    pub out_of_time: CancellationToken,
}

pub fn router(service: Arc<Service>, tokens: Tokens, stopping: Stopping) -> Router {
    let tracer = trace::Tracer::new(stopping.out_of_time.clone());
    let mut routes = Routes::default();
    fetch::add(&mut routes);
    batch::add(&mut routes, stopping.out_of_time.clone());
    tools::add(&mut routes);
    logins::add(&mut routes);
    crate::console::add(&mut routes);
    mcp::add(&mut routes, service.clone(), stopping);
    monitoring::add(&mut routes, tracer.clone());
    routes
        .finish(tokens)
        .layer(middleware::from_fn_with_state(tracer, trace::trace))
        .with_state(service)
}
