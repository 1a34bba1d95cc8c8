//! `/api/browser`: the saved logins, for their owner.

use std::sync::Arc;

use axum::Json;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{JsonBody, LARGE_BODY, Operation, Routes};
use crate::logins::{self, AuditRow, Changes, LoginError, Metadata, Rotated, Saved, Trial};
use crate::service::{ApiError, Service};

const USUAL_AUDIT_ROWS: u32 = 100;

pub fn add(routes: &mut Routes) {
    const ALL: &str = "/api/browser/sessions";
    const ONE: &str = "/api/browser/sessions/{id}";
    let get = |path, summary| Operation::get(path, summary).admin();
    let post = |path, summary| Operation::post(path, summary).admin();

    routes.add(get(ALL, "List the saved logins").gives::<Vec<Metadata>>(200), list);
    routes.add(post(ALL, "Save a login").takes::<Changes>().gives::<Saved>(201), create);
    let change = Operation::patch(ONE, "Change or replace a login").admin();
    routes.add(change.takes::<Changes>().gives::<Saved>(200), update);
    routes.add(Operation::delete(ONE, "Delete a login").admin().gives::<Deleted>(200), delete);
    let trial = post("/api/browser/sessions/{id}/test", "Open a URL with one login");
    routes.add(trial.takes::<TrialUrl>().gives::<Trial>(200), test);
    let launch = post("/api/browser/test-connection", "Start a browser and navigate");
    routes.add(launch.gives::<Connection>(200), test_connection);
    let log = get("/api/browser/audit", "The audit log, newest first; takes ?limit= and ?before=");
    routes.add(log.gives::<Vec<AuditRow>>(200), audit);
    let rotation = post("/api/browser/rotate-key", "Encrypt every login with a new key");
    routes.add(rotation.takes::<NewKey>().gives::<Rotated>(200), rotate_key);
}

impl From<LoginError> for ApiError {
    fn from(error: LoginError) -> Self {
        let detail = error.to_string();
        match error {
            LoginError::Invalid(_) => Self::unprocessable(detail),
            LoginError::Exists(_) => Self::conflict(detail),
            LoginError::NotFound => Self::not_found(detail),
            LoginError::Untested(_) => Self::not_delivered(detail),
            LoginError::Key(_) | LoginError::Store(_) => Self::internal(detail),
        }
    }
}

type Shared = State<Arc<Service>>;
type Answer<T> = Result<Json<T>, ApiError>;

#[derive(Serialize, JsonSchema)]
struct Deleted {
    status: &'static str,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct TrialUrl {
    url: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Connection {
    service_name: &'static str,
    /// `success` or `error`.
    status: &'static str,
    message: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AuditPage {
    limit: Option<u32>,
    before: Option<i64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NewKey {
    /// Without it, a generated key is replaced by another.
    new_key: Option<String>,
}

async fn list(State(service): Shared) -> Answer<Vec<Metadata>> {
    Ok(Json(service.gateway.logins.list().await?))
}

async fn create(
    State(service): Shared,
    JsonBody(body): JsonBody<Value, LARGE_BODY>,
) -> Result<(StatusCode, Json<Saved>), ApiError> {
    Ok((StatusCode::CREATED, Json(service.gateway.logins.create(read(body)?).await?)))
}

async fn update(
    State(service): Shared,
    Path(id): Path<String>,
    JsonBody(body): JsonBody<Value, LARGE_BODY>,
) -> Answer<Saved> {
    Ok(Json(service.gateway.logins.update(number(&id)?, read(body)?).await?))
}

async fn delete(State(service): Shared, Path(id): Path<String>) -> Answer<Deleted> {
    service.gateway.logins.delete(number(&id)?).await?;
    Ok(Json(Deleted { status: "deleted" }))
}

async fn test(
    State(service): Shared,
    Path(id): Path<String>,
    JsonBody(body): JsonBody<Value>,
) -> Answer<Trial> {
    let TrialUrl { url } = read(body)?;
    let _admitted = service.admit()?;
    Ok(Json(logins::try_login(&service.gateway, number(&id)?, &url.unwrap_or_default()).await?))
}

async fn test_connection(State(service): Shared) -> Answer<Connection> {
    let _admitted = service.admit()?;
    let (status, message) = match logins::try_browser(&service.gateway).await {
        Ok(()) => ("success", "A browser started and navigated.".to_owned()),
        Err(failure) => ("error", failure.sentence()),
    };
    Ok(Json(Connection { service_name: "browser", status, message }))
}

async fn audit(
    State(service): Shared,
    page: Result<Query<AuditPage>, QueryRejection>,
) -> Answer<Vec<AuditRow>> {
    let Query(page) = page.map_err(|problem| ApiError::invalid(problem.body_text()))?;
    let limit = page.limit.unwrap_or(USUAL_AUDIT_ROWS);
    Ok(Json(service.gateway.logins.audit(page.before, limit).await?))
}

async fn rotate_key(State(service): Shared, JsonBody(body): JsonBody<Value>) -> Answer<Rotated> {
    let NewKey { new_key } = read(body)?;
    Ok(Json(service.gateway.logins.rotate_key(new_key.as_deref()).await?))
}

fn number(id: &str) -> Result<i64, LoginError> {
    id.parse().map_err(|_| LoginError::NotFound)
}

/// Reads a body whose keys are all optional. Serde's own errors quote what they found, which here
/// may be a cookie in the wrong place, so these keep only what was expected.
fn read<T: DeserializeOwned>(body: Value) -> Result<T, ApiError> {
    let Value::Object(fields) = &body else {
        return Err(ApiError::invalid("The body must be a JSON object."));
    };
    T::deserialize(&body).map_err(|_| {
        let fault = |(key, value): (&String, &Value)| {
            let problem = T::deserialize(json!({key: value})).err()?.to_string();
            let expected = problem.rsplit(", expected ").next().unwrap_or_default();
            Some(if problem.starts_with("unknown field") {
                ApiError::invalid(format!(
                    "One of the body's keys is unknown; expected {expected}."
                ))
            } else {
                ApiError::unprocessable(format!("{key} must be {expected}."))
            })
        };
        fields.iter().find_map(fault).unwrap_or_else(|| ApiError::invalid("The body is not valid."))
    })
}
