//! The OpenAPI 3.1 document, from the operations and the types that they take and give.

use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use super::Operation;
use crate::service::ErrorBody;
use crate::token::Holder;

pub fn document(operations: &[Operation]) -> Value {
    let mut generator = SchemaSettings::draft2020_12()
        .with(|settings| settings.definitions_path = "/components/schemas".into())
        .into_generator();
    let mut paths = json!({});
    for operation in operations {
        let method = operation.method.as_str().to_lowercase();
        paths[&operation.path][&method] = describe(operation, &method, &mut generator);
    }
    let bearer = |what| json!({"type": "http", "scheme": "bearer", "description": what});
    json!({
        "openapi": "3.1.0",
        "info": {
            "title": "abg",
            "summary": env!("CARGO_PKG_DESCRIPTION"),
            "version": env!("CARGO_PKG_VERSION"),
        },
        "paths": paths,
        "components": {
            "schemas": generator.take_definitions(true),
            "securitySchemes": {
                "client": bearer("What `abg token` prints."),
                "admin": bearer("What `abg token --admin` prints."),
            },
        },
    })
}

fn describe(operation: &Operation, method: &str, generator: &mut SchemaGenerator) -> Value {
    let segments = operation.path.split('/');
    let parameters = segments.filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'));
    let parameter =
        |name| json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}});
    let words = operation.path.split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty());
    let id = [method].into_iter().chain(words).collect::<Vec<_>>().join("_");
    let answer = operation.gives.as_ref().map(|describe| describe(generator)).unwrap_or_default();

    let mut described = json!({
        "operationId": id,
        "summary": operation.summary,
        "security": match operation.needs {
            None => json!([]),
            Some(Holder::Client) => json!([{"client": []}, {"admin": []}]),
            Some(Holder::Admin) => json!([{"admin": []}]),
        },
        "parameters": parameters.map(parameter).collect::<Vec<_>>(),
        "responses": {
            operation.status.as_str(): {
                "description": operation.status.canonical_reason(),
                "content": {operation.media_type: {"schema": answer}},
            },
            "default": {
                "description": "An error",
                "content": {"application/json": {"schema": generator.subschema_for::<ErrorBody>()}},
            },
        },
    });
    if let Some(describe) = &operation.takes {
        let content = json!({"application/json": {"schema": describe(generator)}});
        described["requestBody"] = json!({"required": true, "content": content});
    }
    described
}
