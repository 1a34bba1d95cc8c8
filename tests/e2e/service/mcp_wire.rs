//! What particular MCP clients send and need, message by message.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use abg_tests::footprint::processes;
use abg_tests::{Abg, Answer, Lab, Runtime, Service, wait_until};
use reqwest::Method;
use serde_json::{Value, json};

use super::{HeldPage, LONG_BUDGET_MS};

struct Wire {
    child: Child,
    lines: BufReader<ChildStdout>,
}

impl Wire {
    fn open(abg: &Abg) -> Self {
        let mut command = abg.lasting(&["mcp"]);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { lines: BufReader::new(child.stdout.take().unwrap()), child }
    }

    fn initialized(abg: &Abg) -> Self {
        let mut wire = Self::open(abg);
        wire.ask("initialize", hello("2025-06-18"));
        wire.send(json!({"method": "notifications/initialized"}));
        wire
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        writeln!(self.child.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    /// Whatever is printed must be a message.
    fn receive(&mut self) -> Value {
        let mut line = String::new();
        self.lines.read_line(&mut line).unwrap();
        let message: Value = serde_json::from_str(&line).unwrap();
        assert_eq!(message["jsonrpc"], "2.0");
        message
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({"id": method, "method": method, "params": params}));
        let mut answer = self.receive();
        assert!(answer["id"] == method && answer["error"].is_null(), "{answer}");
        answer["result"].take()
    }

    fn start_fetch(&mut self, id: usize, arguments: &Value) {
        let params = json!({"name": "fetch_page", "arguments": arguments});
        self.send(json!({"id": id, "method": "tools/call", "params": params}));
    }

    fn fetch(&mut self, arguments: Value) -> Value {
        self.start_fetch(0, &arguments);
        self.receive()["result"].take()
    }
}

impl Drop for Wire {
    fn drop(&mut self) {
        self.child.wait().unwrap();
    }
}

fn hello(revision: &str) -> Value {
    let client = json!({"name": "test", "version": "1"});
    json!({"protocolVersion": revision, "capabilities": {}, "clientInfo": client})
}

fn newest() -> Value {
    json!({"_meta": {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": {"name": "test", "version": "1"},
        "io.modelcontextprotocol/clientCapabilities": {},
    }})
}

#[test]
fn each_way_to_begin_is_served() {
    let lab = Lab::start();
    let abg = lab.abg().env("ABG_LOG", "trace");
    for (asked, agreed) in
        [("2025-06-18", "2025-06-18"), ("2025-11-25", "2025-11-25"), ("2099-01-01", "2025-11-25")]
    {
        let mut wire = Wire::open(&abg);
        let versions = wire.ask("server/discover", newest())["supportedVersions"].take();
        assert!(versions.as_array().unwrap().contains(&json!("2026-07-28")));
        assert_eq!(wire.ask("initialize", hello(asked))["protocolVersion"], agreed);
        assert_eq!(wire.ask("logging/setLevel", json!({"level": "info"})), json!({}));
    }
    let mut wire = Wire::open(&abg);
    assert!(wire.ask("server/discover", json!({}))["supportedVersions"].is_array());
    assert_eq!(wire.ask("logging/setLevel", json!({"level": "info"})), json!({}));
    let list = wire.ask("tools/list", newest());
    assert_eq!(wire.ask("ping", newest())["resultType"], "complete");
    assert_eq!([&list["resultType"], &list["cacheScope"]], ["complete", "private"]);
    assert!(list["ttlMs"].is_u64());

    let silent = abg.lasting(&["mcp"]).output().unwrap();
    assert!(silent.status.success() && silent.stdout.is_empty());
}

#[test]
fn the_tool_list_is_short_and_its_schemas_are_flat() {
    let lab = Lab::start();
    let list = Wire::initialized(&lab.abg()).ask("tools/list", json!({}));
    let length = list.to_string().len();
    assert!(length < 8000, "{length} characters: {list}");
    for tool in list["tools"].as_array().unwrap() {
        for hint in ["readOnlyHint", "destructiveHint", "openWorldHint"] {
            assert!(tool["annotations"][hint].is_boolean(), "{tool}");
        }
        let schema = &tool["inputSchema"];
        for keyword in ["$ref", "$defs", "anyOf", "oneOf", "allOf", "exclusiveM"] {
            assert!(!schema.to_string().contains(keyword), "{tool}");
        }
        for property in schema["properties"].as_object().unwrap().values() {
            assert!(property["type"].is_string() && property["format"].is_null(), "{tool}");
        }
    }
    let format = &list["tools"][0]["inputSchema"]["properties"]["format"];
    assert_eq!(format["enum"], json!(["text", "html", "markdown", "links", "meta"]));
}

#[test]
fn loosely_typed_arguments_are_taken_as_meant() {
    let lab = Lab::start();
    let url = lab.serve("/year", abg_tests::lab::page("Founded in 1887."));
    let abg = lab.abg();
    let mut wire = Wire::initialized(&abg);
    let result = wire.fetch(json!({
        "url": url, "budget_ms": "60000", "max_age_hours": "0.5", "allow_browser": "False",
        "max_chars": 12.0, "expected_text": 1887, "selector": null, "wait_for": "", "cursor": "",
    }));
    assert_eq!(result["structuredContent"]["content"], "A lab page\n", "{result}");

    let refused = wire.fetch(json!({"url": url, "mode": "dynamic", "allow_browser": "false"}));
    assert_eq!(refused["structuredContent"]["error"], "invalid_request");
    assert_eq!(wire.fetch(json!({"url": url, "budget_ms": "soon"}))["isError"], true);

    wire.send(json!({"id": 1, "method": "tools/call", "params": {"name": "fetch"}}));
    assert_eq!(wire.receive()["error"]["code"], -32602);
}

#[test]
fn a_broken_line_gets_an_error_and_the_next_is_served() {
    let lab = Lab::start();
    let abg = lab.abg();
    let mut wire = Wire::initialized(&abg);
    for (line, id, code) in [
        ("\r\nnot JSON", json!(null), -32700),
        (
            r#"{"jsonrpc": "2.0", "id": 4, "method": "tools/call", "params": {"name": "\ud800"}}"#,
            json!(4),
            -32700,
        ),
        (r#"{"id": 5}"#, json!(5), -32600),
    ] {
        writeln!(wire.child.stdin.as_ref().unwrap(), "{line}").unwrap();
        let answer = wire.receive();
        assert_eq!([&answer["id"], &answer["error"]["code"]], [&id, &json!(code)]);
    }
    let bare = wire.ask("tools/call", json!({"name": "fetch_page", "arguments": null}));
    assert_eq!(bare["structuredContent"]["detail"], "url is missing");
}

#[test]
fn eight_calls_run_at_once_and_ping_is_answered_meanwhile() {
    let lab = Lab::start();
    let (page, abg) = (HeldPage::new(&lab), lab.abg());
    let mut wire = Wire::initialized(&abg);
    let arguments = json!({"url": page.url, "budget_ms": LONG_BUDGET_MS});
    (1..=9).for_each(|id| wire.start_fetch(id, &arguments));
    page.wait_for_requests(8);
    assert_eq!(wire.ask("ping", json!({})), json!({}));

    let hasty = wire.fetch(json!({"url": page.url, "budget_ms": 200}));
    assert_eq!(hasty["structuredContent"]["error"], "overloaded");
    assert_eq!(page.requests(), 8);
    page.release();
    for _ in 1..=9 {
        assert_eq!(wire.receive()["result"]["isError"], false);
    }
}

#[test]
fn by_itself_it_keeps_a_pool_and_leaves_nothing_when_stdin_ends() {
    let lab = Lab::start();
    let (page, abg) = (HeldPage::new(&lab), lab.abg().env("ABG_PROVIDER_HTTP_WARM", "1"));
    let mut wire = Wire::initialized(&abg);
    wait_until(|| {
        let result = wire.fetch(json!({"url": lab.url("/hello.html")}));
        result["structuredContent"]["attempts"][0]["warm"] == true
    });
    wire.start_fetch(1, &json!({"url": page.url, "budget_ms": LONG_BUDGET_MS}));
    page.wait_for_requests(1);
    let providers = processes(wire.child.id(), Runtime::Process);
    assert!(wire.child.wait().unwrap().success());
    assert!(!providers.iter().any(|process| process.is_running()));
}

#[test]
fn a_token_in_the_configuration_folder_is_enough_to_use_the_service() {
    let lab = Lab::start();
    let server = lab.abg();
    let service = server.serve();
    let abg = lab.abg().env("ABG_PORT", service.address.rsplit(':').next().unwrap());
    fs::create_dir_all(abg.home().join(".config/abg")).unwrap();
    abg.write(".config/abg/client-token", format!("{}\r\n", service.token));
    let result = Wire::initialized(&abg).fetch(json!({"url": lab.url("/hello.html")}));
    assert_eq!(result["isError"], false, "{result}");
    assert_eq!(service.status()["attempts"]["http"]["total"], 1);

    let tokenless = lab.abg().env("ABG_URL", service.url("")).run(&["mcp"]);
    assert!(tokenless.code == Some(2) && tokenless.stderr.contains("ABG_TOKEN"), "{tokenless:?}");
}

/// A request over HTTP, with one more header.
fn post(service: &Service, method: &str, (name, value): (&str, &str)) -> Answer {
    let params = if method == "initialize" { hello("2025-06-18") } else { json!({}) };
    let body = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
    let request = service.request(Method::POST, "/mcp").bearer_auth(&service.token).json(&body);
    service.send(request.header(name, value))
}

#[test]
fn over_http_any_host_name_will_do_but_no_foreign_origin() {
    let lab = Lab::start();
    let abg = lab.abg();
    let service = abg.serve();
    let status_with = |header| post(&service, "initialize", header).status;
    assert_eq!(status_with(("host", "gateway:8765")), 200);
    assert_eq!(status_with(("origin", "http://localhost:6274")), 200);
    for method in ["initialize", "ping", "server/discover", "logging/setLevel", "tools/list"] {
        for origin in ["http://site.test", "http://localhost.site.test", "null"] {
            post(&service, method, ("origin", origin)).assert_error(403, "forbidden", "Origin");
        }
    }
    let discovered = post(&service, "server/discover", ("user-agent", "test"));
    assert!(discovered["result"]["supportedVersions"].is_array(), "{}", discovered.text);
}

#[test]
fn of_too_many_sessions_the_longest_unused_is_ended() {
    let lab = Lab::start();
    let abg = lab.abg();
    let service = abg.serve();
    let begin = |_| {
        let answer = post(&service, "initialize", ("user-agent", "test"));
        answer.headers["mcp-session-id"].to_str().unwrap().to_owned()
    };
    let sessions: Vec<_> = (0..500).map(begin).collect();
    let ping = |index: usize| post(&service, "ping", ("mcp-session-id", &sessions[index])).status;
    assert_eq!(ping(0), 200);
    begin(500);
    assert_eq!([ping(0), ping(1), ping(2)], [200, 404, 200]);
}
