//! A first look at each message, for what real clients send and rmcp would refuse or ignore.

use rmcp::model::{ClientJsonRpcMessage, DiscoverResult, ErrorCode, ProtocolVersion, RequestId};
use serde::Deserialize;
use serde_json::{Value, json};

const REVISION_KEY: &str = "io.modelcontextprotocol/protocolVersion";

pub enum Screened {
    /// For rmcp.
    Message(Box<ClientJsonRpcMessage>),
    /// The answer to a request that needs no handshake, which rmcp would insist on.
    Answered(Value),
    /// The error for what is no message.
    Refused(Value),
}

/// Skipping a string checks less than reading it, so this finds the id of some broken requests.
#[derive(Default, Deserialize)]
struct Envelope {
    id: Option<RequestId>,
}

pub fn screen(bytes: &[u8]) -> Screened {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let refuse = |code: ErrorCode, error: serde_json::Error| {
        let Envelope { id } = serde_json::from_slice(bytes).unwrap_or_default();
        let error = json!({"code": code, "message": error.to_string()});
        Screened::Refused(json!({"jsonrpc": "2.0", "id": id, "error": error}))
    };
    let mut message: Value = match serde_json::from_slice(bytes) {
        Ok(message) => message,
        Err(error) => return refuse(ErrorCode::PARSE_ERROR, error),
    };
    if let Some(result) = ready_result(&message).filter(|_| !message["id"].is_null()) {
        return Screened::Answered(
            json!({"jsonrpc": "2.0", "id": message["id"], "result": result}),
        );
    }
    if let Some(Value::Object(params)) = message.get_mut("params") {
        params.retain(|_, value| !value.is_null());
    }
    match serde_json::from_value(message) {
        Ok(message) => Screened::Message(message),
        Err(error) => refuse(ErrorCode::INVALID_REQUEST, error),
    }
}

fn ready_result(message: &Value) -> Option<Value> {
    let revision = message["params"]["_meta"][REVISION_KEY].as_str();
    let is_newest = revision.is_some_and(|it| it >= ProtocolVersion::V_2026_07_28.as_str());
    match message["method"].as_str()? {
        // No log is sent at any level, but some clients give up if they cannot set one.
        "ping" | "logging/setLevel" if is_newest => Some(json!({"resultType": "complete"})),
        "ping" | "logging/setLevel" => Some(json!({})),
        "server/discover" if revision.is_none() => {
            Some(json!(DiscoverResult::from_server_info(super::revisions().into(), super::about())))
        }
        _ => None,
    }
}
