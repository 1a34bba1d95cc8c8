//! Sends requests by each of the gateway's routes, and writes down how each ended.

use std::time::{Duration, Instant};

use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use super::ledger::{Ending, Entry, Expected};
use super::rig::Rig;
use super::work::Work;

/// A request that takes this long counts as never answered.
const PATIENCE: Duration = Duration::from_secs(100);
const STATELESS_REVISION: &str = "2026-07-28";

#[derive(Clone, Copy, PartialEq)]
pub enum Route {
    Fetch,
    Tool,
    Mcp,
    /// An MCP session that is begun for one call.
    McpSession,
}

pub struct Client<'a> {
    pub rig: &'a Rig,
    pub entries: Vec<Entry>,
    /// Its own, so that neither the lab nor another client can make an answer seem late.
    runtime: tokio::runtime::Runtime,
    http: reqwest::Client,
}

/// One life of the gateway.
struct Endpoint {
    http: reqwest::Client,
    base: String,
    token: String,
}

impl<'a> Client<'a> {
    pub fn new(rig: &'a Rig) -> Self {
        let http = crate::create_client_builder();
        Self {
            rig,
            entries: Vec::new(),
            runtime: tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap(),
            // The runtime rests between calls, so it could not see a kept connection close.
            http: http.pool_max_idle_per_host(0).timeout(PATIENCE).build().unwrap(),
        }
    }

    /// Gives the answer, or null. `begun` is the start of the session that the call belongs to.
    pub fn ask(
        &mut self,
        work: Work,
        route: Route,
        tool: &str,
        arguments: Value,
        expected: Expected,
        begun: Option<Instant>,
    ) -> Value {
        let (endpoint, sent) = (self.endpoint(), Instant::now());
        let text = self.runtime.block_on(endpoint.call(route, tool, arguments));
        let took = sent.elapsed();
        let answer = text.as_deref().map_or(Value::Null, result_in);
        let ending = text.map_or_else(Ending::from, |_| Ending::Answered(answer.clone(), took));
        let begun = begun.unwrap_or(sent);
        self.entries.push(Entry { begun, ..Entry::new(work, sent, expected, ending) });
        answer
    }

    /// Hangs up after `time`.
    pub fn leave(&mut self, route: Route, request: Value, time: Duration) {
        let (endpoint, sent) = (self.endpoint(), Instant::now());
        // Such a session would be left open, and is kept for hours.
        let route = if route == Route::McpSession { Route::Mcp } else { route };
        let call =
            async { tokio::time::timeout(time, endpoint.call(route, "fetch_page", request)).await };
        drop(self.runtime.block_on(call));
        // The connection's task must run once more to close it.
        self.runtime.block_on(tokio::task::yield_now());
        self.entries.push(Entry::new(Work::ClientLeaves, sent, Expected::default(), Ending::Left));
    }

    /// Gives when it was sent, and the response's body.
    pub fn post(&self, path: &str, body: &Value) -> (Instant, reqwest::Result<String>) {
        let request = self.endpoint().request(Method::POST, path).json(body);
        (Instant::now(), self.runtime.block_on(text_of(request)))
    }

    fn endpoint(&self) -> Endpoint {
        self.rig.with_gateway(|gateway| Endpoint {
            http: self.http.clone(),
            base: gateway.url(""),
            token: gateway.token.clone(),
        })
    }
}

impl Endpoint {
    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.base)).bearer_auth(&self.token)
    }

    async fn call(&self, route: Route, tool: &str, arguments: Value) -> reqwest::Result<String> {
        let post = |path: &str| self.request(Method::POST, path);
        let client = json!({"name": "soak", "version": "1"});
        let mut call = message("tools/call", json!({"name": tool, "arguments": arguments}));
        match route {
            Route::Fetch => text_of(post("/v1/fetch").json(&arguments)).await,
            Route::Tool => text_of(post(&format!("/v1/tools/{tool}")).json(&arguments)).await,
            Route::Mcp => {
                call["params"]["_meta"] = json!({
                    "io.modelcontextprotocol/protocolVersion": STATELESS_REVISION,
                    "io.modelcontextprotocol/clientInfo": client,
                    "io.modelcontextprotocol/clientCapabilities": {},
                });
                let request = post("/mcp").header("mcp-protocol-version", STATELESS_REVISION);
                let request = request.header("mcp-method", "tools/call").header("mcp-name", tool);
                text_of(request.json(&call)).await
            }
            Route::McpSession => {
                let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
                let greeting = post("/mcp").json(&message("initialize", hello)).send().await?;
                let id = greeting.headers()["mcp-session-id"].clone();
                let within = |method| self.request(method, "/mcp").header("mcp-session-id", &id);
                let ready = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
                text_of(within(Method::POST).json(&ready)).await?;
                let text = text_of(within(Method::POST).json(&call)).await?;
                // A gateway that is stopping no longer listens.
                drop(within(Method::DELETE).send().await);
                Ok(text)
            }
        }
    }
}

fn message(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
}

async fn text_of(request: RequestBuilder) -> reqwest::Result<String> {
    request.send().await?.text().await
}

/// The result in a body of JSON or of MCP's events; failing that, the body as a string.
fn result_in(body: &str) -> Value {
    let event = body.lines().filter_map(|line| line.strip_prefix("data:")).next_back();
    match serde_json::from_str::<Value>(event.unwrap_or(body)) {
        // Over MCP a screenshot comes with no structured result.
        Ok(json) if json["result"]["content"][1]["type"] == "image" => json!({"ok": true}),
        Ok(json) => json.pointer("/result/structuredContent").unwrap_or(&json).clone(),
        Err(_) => json!({"body": body}),
    }
}
