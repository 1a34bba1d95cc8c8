//! `POST /v1/fetch`.

use std::sync::Arc;

use abg_protocol::Content;
use axum::Json;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde_json::json;

use super::{JsonBody, Operation, Routes};
use crate::paging::{Continuation, Paging, Part, Portion, Size};
use crate::result::FetchResult;
use crate::service::{ApiError, Service};
use crate::tools::{self, Arguments, FetchArguments};

#[derive(JsonSchema)]
#[expect(dead_code, reason = "only its schema is used")]
struct FetchRequest {
    #[serde(flatten)]
    arguments: FetchArguments,
    #[serde(flatten)]
    paging: Paging,
}

#[derive(JsonSchema)]
#[expect(dead_code, reason = "only its schema is used")]
struct FetchResponse {
    #[serde(flatten)]
    result: FetchResult,
    #[serde(flatten)]
    continuation: Option<Continuation>,
}

pub fn add(routes: &mut Routes) {
    let summary = "Read one page. The status is 200 also when the page was not delivered.";
    let operation = Operation::post("/v1/fetch", summary);
    routes.add(operation.takes::<FetchRequest>().gives::<FetchResponse>(200), fetch);
}

async fn fetch(
    State(service): State<Arc<Service>>,
    JsonBody(mut arguments): JsonBody<Arguments>,
) -> Result<Response, ApiError> {
    let paging = tools::take_paging(&mut arguments)?;
    if let Some(part) = tools::later_part(&service, &paging, &tools::FETCH_SCHEMA, &arguments)? {
        return Ok(respond(part));
    }
    let request = tools::fetch_request(arguments.clone(), &service.gateway.settings)?;
    let _place = service.admit()?;
    let mut result = service.gateway.fetch(&request, &|_| ()).await;
    let Some(most) = paging.max_chars else {
        return Ok(Json(result).into_response());
    };
    let content = std::mem::replace(&mut result.content, Content::empty(result.format));
    let whole = Portion { fields: tools::object(&result), content, matches: None };
    Ok(respond(service.copies.first(whole, Size::Chars(most), arguments)?))
}

fn respond(Part { portion, next_cursor, .. }: Part) -> Response {
    let mut fields = portion.fields;
    fields.insert("content".into(), json!(portion.content));
    fields.extend(tools::object(&Continuation { next_cursor }));
    Json(fields).into_response()
}
