//! `POST /v1/tools/{name}`: each MCP tool, for callers that speak no MCP.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use schemars::{SchemaGenerator, json_schema};
use serde_json::json;
use tracing::Span;

use super::{JsonBody, Operation, Routes};
use crate::json_line::json_line;
use crate::paging::Continuation;
use crate::service::{ApiError, Service};
use crate::tools::{Answer, Arguments, Entry, IMAGE_TYPE, TOOLS};

/// With this in `Accept`, the answer is a line for each [`crate::tools::Event`].
pub const EVENTS_TYPE: &str = "application/vnd.abg.events+jsonl";
/// How `abg mcp` says which of its calls belong together.
pub const CONNECTION_HEADER: &str = "abg-connection";

pub fn add(routes: &mut Routes) {
    for tool in TOOLS.iter() {
        let operation = Operation {
            takes: Some(Box::new(|_| tool.schema.to_json().into())),
            gives: Some(Box::new(|generator| result_schema(tool, generator))),
            ..Operation::post(&format!("/v1/tools/{}", tool.name), tool.description)
        };
        routes.add(operation, move |service, headers, body| call(tool, service, headers, body));
    }
    routes.add(
        Operation::delete("/v1/connections/{id}", "Tell that a forwarding `abg mcp` has ended"),
        async |State(service): State<Arc<Service>>, Path(id): Path<String>| {
            service.sessions.abandon(&id);
            Json(json!({}))
        },
    );
}

async fn call(
    tool: &'static Entry,
    State(service): State<Arc<Service>>,
    headers: HeaderMap,
    JsonBody(arguments): JsonBody<Arguments>,
) -> Result<Response, ApiError> {
    let text = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let connection = text(CONNECTION_HEADER).map(str::to_owned);
    if text(header::ACCEPT.as_str()) == Some(EVENTS_TYPE) {
        // The call runs while the body is sent, and by then the request's span has been left.
        let (mut events, span) =
            (tool.events(service, connection, arguments).boxed(), Span::current());
        let events = stream::poll_fn(move |task| span.in_scope(|| events.poll_next_unpin(task)));
        let lines = Body::from_stream(events.map(|event| json_line(&event)));
        return Ok(([(header::CONTENT_TYPE, EVENTS_TYPE)], lines).into_response());
    }
    let Answer { mut fields, image, .. } = tool.call(service, connection, arguments).await?;
    if let Some(data) = image {
        fields.insert("image".into(), json!({"mime_type": IMAGE_TYPE, "data": data}));
    }
    Ok(Json(fields).into_response())
}

/// The tool's own fields, and those that the table adds.
fn result_schema(tool: &Entry, generator: &mut SchemaGenerator) -> schemars::Schema {
    let text = json!({"type": "string"});
    let mut added = json!({
        "ok": {"type": "boolean"},
        "content": text,
        "image": {
            "description": "A screenshot in base64, where one was asked for.",
            "type": "object",
            "properties": {"mime_type": text, "data": text},
        },
    });
    if let Some(key) = tool.text_key {
        added[key] = text;
    }
    let mut parts = vec![
        (tool.output)(generator),
        json_schema!({"type": "object", "properties": added, "required": ["ok", "content"]}),
    ];
    parts.extend(tool.continued_by.map(|_| generator.subschema_for::<Continuation>()));
    json_schema!({"allOf": parts})
}
