//! An MCP client: the official Python SDK, told what to do through `python/mcp_client.py`.

use std::io::{BufRead, BufReader, Write};
use std::ops::Deref;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::Mutex;

use serde_json::{Value, json};

use crate::{Abg, Service, binary, python};

pub struct Mcp {
    /// `protocol_version` and `instructions`.
    pub server: Value,
    bridge: Mutex<(Child, BufReader<ChildStdout>)>,
}

/// A call that has been sent.
pub struct Pending(Value);

impl Mcp {
    /// `abg mcp`, on the newest revision.
    pub fn stdio(abg: &Abg) -> Self {
        Self::launch(&abg.lasting(&["mcp"]), "auto")
    }

    /// `abg mcp` with nothing but the service's address and token, after an `initialize`.
    pub fn forwarding(service: &Service) -> Self {
        let mut command = Command::new(binary("abg"));
        command.arg("mcp").env("HOME", service.home());
        command.env("ABG_URL", service.url("")).env("ABG_TOKEN", &service.token);
        Self::launch(&command, "legacy")
    }

    /// A stateful session over streamable HTTP.
    pub fn http(service: &Service) -> Self {
        Self::connect(json!({"url": service.url("/mcp"), "token": service.token, "mode": "legacy"}))
    }

    /// Streamable HTTP on the newest revision, which has no sessions.
    pub fn stateless(service: &Service) -> Self {
        Self::connect(json!({"url": service.url("/mcp"), "token": service.token, "mode": "auto"}))
    }

    /// Any server on stdio. `mode` is the SDK's: `auto` or `legacy`.
    pub fn launch(command: &Command, mode: &str) -> Self {
        let variables = command.get_envs().filter_map(|(name, value)| {
            Some((name.to_str()?.to_owned(), Value::from(value?.to_str())))
        });
        let stdio = json!({
            "command": command.get_program().to_str(),
            "args": command.get_args().map(|argument| argument.to_str()).collect::<Vec<_>>(),
            "env": variables.collect::<serde_json::Map<_, _>>(),
        });
        Self::connect(json!({"stdio": stdio, "mode": mode}))
    }

    fn connect(target: Value) -> Self {
        let mut command = python("mcp_client.py");
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let answers = BufReader::new(child.stdout.take().unwrap());
        let mut client = Self { server: Value::Null, bridge: Mutex::new((child, answers)) };
        client.server = client.ask(target);
        client
    }

    fn ask(&self, order: Value) -> Value {
        let (child, answers) = &mut *self.bridge.lock().unwrap();
        writeln!(child.stdin.as_ref().unwrap(), "{order}").unwrap();
        let mut line = String::new();
        answers.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap_or_else(|_| panic!("the SDK failed at {order}"))
    }

    pub fn tools(&self) -> Vec<Value> {
        serde_json::from_value(self.ask(json!({"do": "list"}))["tools"].take()).unwrap()
    }

    pub fn call(&self, name: &str, arguments: Value) -> ToolResult {
        self.finish(self.start(name, arguments))
    }

    pub fn start(&self, name: &str, arguments: Value) -> Pending {
        Pending(self.ask(json!({"do": "start", "name": name, "arguments": arguments})))
    }

    pub fn finish(&self, Pending(call): Pending) -> ToolResult {
        ToolResult(self.ask(json!({"do": "finish", "call": call})))
    }

    pub fn cancel(&self, Pending(call): Pending) {
        self.ask(json!({"do": "cancel", "call": call}));
    }
}

impl Drop for Mcp {
    fn drop(&mut self) {
        let (child, _) = self.bridge.get_mut().unwrap_or_else(|poisoned| poisoned.into_inner());
        // This closes its stdin, at which it disconnects as any client would.
        child.wait().unwrap();
    }
}

/// The result as it was on the wire, with the messages of its progress reports as `progress`.
#[derive(Debug)]
pub struct ToolResult(Value);

impl ToolResult {
    pub fn is_error(&self) -> bool {
        self["isError"] == true
    }

    /// Every text block.
    pub fn text(&self) -> String {
        let blocks = self["content"].as_array().unwrap();
        blocks.iter().filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n")
    }

    pub fn structured(&self) -> &Value {
        &self["structuredContent"]
    }
}

impl Deref for ToolResult {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0
    }
}
