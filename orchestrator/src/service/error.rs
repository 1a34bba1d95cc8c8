//! A request that gets no result. A page that was not delivered is a result, and not one of these.

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::request::InvalidRequest;

/// Most steps take less, so by then there is room again.
const RETRY_AFTER_S: HeaderValue = HeaderValue::from_static("2");

#[derive(Debug, thiserror::Error)]
#[error("{}", body.detail)]
pub struct ApiError {
    pub status: StatusCode,
    pub body: ErrorBody,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Error")]
pub struct ErrorBody {
    /// A stable code, such as `invalid_request`.
    pub error: String,
    /// What is wrong, and what to do.
    pub detail: String,
}

macro_rules! errors {
    ($($name:ident => $status:ident, $code:literal;)*) => {
        impl ApiError {$(
            pub fn $name(detail: impl Into<String>) -> Self {
                let body = ErrorBody { error: $code.to_owned(), detail: detail.into() };
                Self { status: StatusCode::$status, body }
            }
        )*}
    };
}

errors! {
    invalid => BAD_REQUEST, "invalid_request";
    unauthorized => UNAUTHORIZED, "unauthorized";
    forbidden => FORBIDDEN, "forbidden";
    not_found => NOT_FOUND, "not_found";
    method_not_allowed => METHOD_NOT_ALLOWED, "method_not_allowed";
    conflict => CONFLICT, "conflict";
    unprocessable => UNPROCESSABLE_ENTITY, "invalid_request";
    internal => INTERNAL_SERVER_ERROR, "internal_error";
    not_delivered => BAD_GATEWAY, "not_delivered";
    overloaded => SERVICE_UNAVAILABLE, "overloaded";
    unavailable => SERVICE_UNAVAILABLE, "unavailable";
}

impl From<InvalidRequest> for ApiError {
    fn from(InvalidRequest(problem): InvalidRequest) -> Self {
        Self::invalid(problem)
    }
}

impl From<anyhow::Error> for ApiError {
    fn from(error: anyhow::Error) -> Self {
        tracing::error!("{error:#}");
        Self::internal(format!("{error:#}"))
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let advice = match self.status {
            StatusCode::SERVICE_UNAVAILABLE => Some([(header::RETRY_AFTER, RETRY_AFTER_S)]),
            StatusCode::UNAUTHORIZED => {
                Some([(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))])
            }
            _ => None,
        };
        (self.status, advice, Json(self.body)).into_response()
    }
}
