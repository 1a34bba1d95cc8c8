//! How the service is doing: `/health`, `/metrics` and `/api/status`.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::registry::Registry;
use schemars::JsonSchema;
use serde::Serialize;

use super::trace::Tracer;
use super::{Operation, Routes};
use crate::metrics::Labels;
use crate::result::name;
use crate::sandbox::ProviderStatus;
use crate::service::{ApiError, ErrorBody, Service, Status};

const METRICS_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

#[derive(Serialize, JsonSchema)]
struct Health {
    ok: bool,
    #[serde(flatten)]
    missing: Option<ErrorBody>,
}

pub fn add(routes: &mut Routes, tracer: Tracer) {
    let summary = "200 if everything that a step needs is there, else 503 naming what is not";
    routes.add(Operation::get("/health", summary).public().gives::<Health>(200), health);
    routes.add(
        Operation::get("/metrics", "Counts and times, for Prometheus").media_type(METRICS_TYPE),
        move |service| metrics(service, tracer.clone()),
    );
    routes.add(
        Operation::get("/api/status", "Pools, load and recent results")
            .admin()
            .gives::<Status>(200),
        async |State(service): State<Arc<Service>>| Json(service.status().await),
    );
}

async fn health(State(service): State<Arc<Service>>) -> (StatusCode, Json<Health>) {
    let missing = service.gateway.sandbox.health().await.err();
    let missing = missing.map(|why| ErrorBody { error: name(why.reason), detail: why.sentence() });
    let ok = missing.is_none();
    (
        if ok { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE },
        Json(Health { ok, missing }),
    )
}

async fn metrics(
    State(service): State<Arc<Service>>,
    tracer: Tracer,
) -> Result<impl IntoResponse, ApiError> {
    let mut registry = Registry::with_prefix("abg");
    service.gateway.metrics.register(&mut registry);
    registry.register("http_responses", "Answers of the API", tracer.responses);
    register_status(&mut registry, &service.status().await);
    let mut text = String::new();
    encode(&mut text, &registry).map_err(anyhow::Error::from)?;
    Ok(([(header::CONTENT_TYPE, METRICS_TYPE)], text))
}

fn register_status(registry: &mut Registry, status: &Status) {
    let tasks = tokio::runtime::Handle::current().metrics().num_alive_tasks();
    for (name, help, value) in [
        ("healthy", "1 if /health is 200", usize::from(status.problem.is_none())),
        ("requests", "Requests that are running or waiting", status.requests),
        ("request_limit", "The most requests in progress", status.request_limit),
        ("tasks", "Asynchronous tasks that are alive", tasks),
    ] {
        registry.register(name, help, ConstGauge::new(value as i64));
    }

    let mut by_provider = |name, help, value: fn(&ProviderStatus) -> usize| {
        let gauges = Family::<Labels<1>, Gauge>::default();
        for (provider, status) in &status.sandbox.providers {
            gauges.get_or_create(&[("provider", provider.to_string())]).set(value(status) as i64);
        }
        registry.register(name, help, gauges);
    };
    by_provider("pool_size", "Containers that the pool should hold", |it| it.pool_size);
    by_provider("pool_ready", "Containers that wait in the pool", |it| it.ready);
    by_provider("containers", "Containers in any state", |it| it.live);

    let refusals = Family::<Labels<1>, Counter>::default();
    for (reason, count) in [
        ("address_denied", status.gate_refusals.address_denied),
        ("host_denied", status.gate_refusals.host_denied),
    ] {
        refusals.get_or_create(&[("reason", reason.to_owned())]).inc_by(count);
    }
    registry.register("gate_refusals", "Connections that the gate refused", refusals);
}
