//! `POST /v1/batch`: a list of requests in, a line for each out, as they finish.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::State;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use futures_util::stream;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::{JsonBody, LARGE_BODY, Operation, Routes};
use crate::batch::{Batch, BatchOptions, Line, Outage, Plan, Row, Terms};
use crate::json_line::json_line;
use crate::request::FetchOptions;
use crate::service::{ApiError, Service};

const MAX_REQUESTS: usize = 1000;
/// Each may keep dozens of containers between their steps, which no other limit counts.
const MAX_BATCHES: usize = 8;
const LINES_TYPE: &str = "application/x-ndjson";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct BatchRequest {
    /// Up to 1,000: each a URL, or an object like the body of /v1/fetch with an optional id.
    #[schemars(with = "Vec<serde_json::Value>")]
    requests: Vec<Box<RawValue>>,
    #[serde(flatten)]
    options: BatchOptions,
}

/// `stop` ends the batches that are left when the service shuts down.
pub fn add(routes: &mut Routes, stop: CancellationToken) {
    let summary = "Read many pages politely. Each request gets one line, in order of completion.";
    let operation = Operation::post("/v1/batch", summary).takes::<BatchRequest>();
    let places = Arc::new(Semaphore::new(MAX_BATCHES));
    routes.add(
        operation.gives::<Line>(200).media_type(LINES_TYPE),
        async move |State(service): State<Arc<Service>>,
                    JsonBody(body): JsonBody<BatchRequest, LARGE_BODY>| {
            respond(&service, body, places, stop)
        },
    );
}

fn respond(
    service: &Service,
    body: BatchRequest,
    places: Arc<Semaphore>,
    stop: CancellationToken,
) -> Result<Response, ApiError> {
    let batch = start(service, body)?;
    let place = places.try_acquire_owned().map_err(|_| {
        ApiError::overloaded(format!("{MAX_BATCHES} batches are in progress; try again shortly"))
    })?;
    // A client that goes away drops the stream, and with it every step. An error breaks the
    // connection, so that a client cannot take part of the answers for all of them.
    let lines = stream::try_unfold(
        (batch, stop, (place, service.admit()?)),
        async |(mut batch, stop, places)| {
            let next = stop.run_until_cancelled(batch.next()).await;
            let line = next.ok_or_else(|| anyhow::anyhow!("the service is stopping"))??;
            anyhow::Ok(
                line.as_ref().map(json_line).transpose()?.map(|line| (line, (batch, stop, places))),
            )
        },
    );
    Ok(([(header::CONTENT_TYPE, LINES_TYPE)], Body::from_stream(lines)).into_response())
}

fn start(
    service: &Service,
    BatchRequest { requests, mut options }: BatchRequest,
) -> Result<Batch, ApiError> {
    if requests.len() > MAX_REQUESTS {
        let given = requests.len();
        return Err(ApiError::invalid(format!(
            "requests may hold {MAX_REQUESTS} entries, not {given}; `abg batch` takes longer lists"
        )));
    }
    let settings = &service.gateway.settings;
    options.concurrency = options.concurrency.map(|rows| rows.min(settings.http_limit.get()));
    let policy = options.check(settings)?;
    let mut plan =
        Plan::new(Terms::new(FetchOptions::default(), &options.allow_logins, settings.clone())?)?;
    for request in &requests {
        plan.add(&Row::of_json(request.get()))?;
    }
    Ok(Batch::new(plan, policy, service.gateway.clone(), Outage::Fails)?)
}
