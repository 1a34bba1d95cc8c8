//! Commands and flags, OpenAPI, MCP tools, metrics, and the JSON of results.

use std::collections::BTreeMap;

use abg_tests::{Abg, Lab, Mcp, lab};
use reqwest::Method;
use serde_json::{Map, Value, json};

use super::{assert_matches_golden, replace_values};

/// Keys whose values differ between runs, or are prose that may be reworded.
const VARIABLE_KEYS: &[&str] = &[
    "batch",
    "created_at",
    "detail",
    "elapsed_ms",
    "evidence",
    "fetched_at",
    "final_url",
    "href",
    "message",
    "next_cursor",
    "note",
    "session_id",
    "token_estimate",
    "updated_at",
    "url",
];
const PAGE_TEXT: &str = "Tide tables, <b>daily</b>. <a href=/next>Next</a> <button>Save</button>";

/// Adds the flags of `command`, and of each command below it, to `flags_by_command`.
fn collect_flags(abg: &Abg, command: &[&str], flags_by_command: &mut Map<String, Value>) {
    let help = abg.run(&[command, &["--help"]].concat()).stdout;
    // Settings are global flags, and have a test of their own.
    let own_help = help.split("\nSettings (").next().unwrap();
    let option_lines = own_help.lines().filter(|line| line.trim_start().starts_with('-'));
    let flags: Vec<_> = option_lines
        .filter_map(|line| line.split([' ', '[']).find(|word| word.starts_with("--")))
        .collect();
    flags_by_command.insert([&["abg"], command].concat().join(" "), json!(flags));

    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names = listed.map_while(|line| line.strip_prefix("  ")?.split(' ').next());
    for name in names.filter(|name| !["", "help"].contains(name)) {
        collect_flags(abg, &[command, &[name]].concat(), flags_by_command);
    }
}

/// Removes the prose from a schema. A property that has such a name is an object, and stays.
fn remove_descriptions(schema: &mut Value) {
    match schema {
        Value::Array(items) => items.iter_mut().for_each(remove_descriptions),
        Value::Object(fields) => {
            fields.retain(|key, value| {
                !(["description", "summary"].contains(&key.as_str()) && value.is_string())
            });
            fields.values_mut().for_each(remove_descriptions);
        }
        _ => {}
    }
}

#[track_caller]
fn assert_results_match(name: &str, mut results: Value) {
    replace_values(&mut results, VARIABLE_KEYS);
    assert_matches_golden(name, &results);
}

#[test]
fn keeps_commands_and_flags() {
    let mut flags_by_command = Map::new();
    collect_flags(&Lab::start().abg(), &[], &mut flags_by_command);
    assert_matches_golden("flags.json", &flags_by_command.into());
}

#[test]
fn keeps_openapi_routes_and_schemas() {
    let lab = Lab::start();
    let abg = lab.abg();
    let mut document = Value::clone(&abg.serve().get("/openapi.json"));
    remove_descriptions(&mut document);
    replace_values(&mut document["info"], &["version"]);
    assert_matches_golden("openapi.json", &document);
}

#[test]
fn keeps_mcp_tools_and_requires_no_new_argument() {
    let lab = Lab::start();
    let abg = lab.abg();
    let mut tools = Map::new();
    for mut tool in Mcp::stdio(&abg).tools() {
        remove_descriptions(&mut tool);
        // As text, so that an addition is a difference too.
        tool["inputSchema"]["required"] = tool["inputSchema"]["required"].to_string().into();
        tools.insert(tool["name"].as_str().unwrap().to_owned(), tool);
    }
    assert_matches_golden("mcp-tools.json", &tools.into());
}

#[test]
fn keeps_metric_names_and_labels() {
    let lab = Lab::start();
    let abg = lab.abg();
    let service = abg.serve();
    service.fetch(json!({"url": lab.url("/hello.html")}));
    service.fetch(json!({"url": lab.denied_url("/")}));
    let metrics = service.get("/metrics").text;
    let mut labels_by_metric = BTreeMap::new();
    for sample in metrics.lines().filter(|line| !line.starts_with('#')) {
        let (series, _value) = sample.rsplit_once(' ').unwrap();
        let (name, labels) = series.split_once('{').unwrap_or((series, ""));
        let labels = labels.split(',').filter_map(|label| Some(label.split_once('=')?.0));
        labels_by_metric.insert(name, labels.collect::<Vec<_>>());
    }
    assert_matches_golden("metrics.json", &json!(labels_by_metric));
}

#[test]
fn keeps_command_line_results() {
    let lab = Lab::start();
    let abg = lab.abg();
    let url = lab.serve("/page", lab::page(PAGE_TEXT));
    let fetch = |url: &str, flags| abg.fetch(url, flags).0;
    let invalid = abg.run(&["fetch", &url, "--budget-ms", "0"]);
    abg.write("rows.jsonl", format!("{}\n{url}\nnot a URL\n", json!({"url": url, "id": "first"})));
    let batch = abg.run(&["batch", "rows.jsonl", "--pages", "pages", "--output", "out.jsonl"]);
    let output = std::fs::read_to_string(abg.home().join("out.jsonl")).unwrap();
    let mut lines: Value = output.lines().map(|it| it.parse::<Value>().unwrap()).collect();
    replace_values(&mut lines, &["file"]);
    let results = json!({
        "text": fetch(&url, &[]),
        "markdown": fetch(&url, &["--format", "markdown", "--selector", "b"]),
        "html": fetch(&url, &["--format", "html"]),
        "links": fetch(&url, &["--format", "links"]),
        "meta": fetch(&url, &["--format", "meta"]),
        "rate_limited": fetch(&lab.url("/status/429?retry-after=7"), &["--format", "links"]),
        "denied": fetch(&lab.denied_url("/"), &["--format", "meta"]),
        "invalid": {"exit_code": invalid.code, "stderr": invalid.stderr.parse::<Value>().unwrap()},
        "batch_run": {"exit_code": batch.code, "lines": lines},
    });
    assert_results_match("command-line-results.json", results);
}

#[test]
fn keeps_service_results() {
    let lab = Lab::start();
    let abg = lab.abg().patient();
    let service = abg.serve();
    let url = lab.serve("/page", lab::page(PAGE_TEXT));
    let login = json!({"name": "member", "payload": "sid=golden", "domain": lab.url("")});
    let mut results = json!({
        "create_login": *service.admin(Method::POST, "/api/browser/sessions", Some(login)),
        "fetch": *service.fetch(json!({"url": url, "max_chars": 20, "profile": "member"})),
        "invalid": *service.post("/v1/fetch", json!({"url": url, "unknown": 1})),
        "health": *service.get("/health"),
        "fetch_page": *service.tool("fetch_page", json!({"url": url})),
        "browse_fetch": *service.tool("browse_fetch", json!({"url": url, "selector": "b"})),
        "browse_url": *service.tool("browse_url", json!({"url": url})),
    });
    let session_id = results["browse_url"]["session_id"].clone();
    for (tool, mut arguments) in [
        ("browse_get_tree", json!({"mode": "forms"})),
        ("browse_scroll", json!({"direction": "down"})),
        ("browse_extract", json!({"selector": "b"})),
        ("browse_screenshot", json!({})),
        ("browse_action", json!({"action": "focus", "ref_id": 2})),
    ] {
        arguments["session_id"] = session_id.clone();
        results[tool] = Value::clone(&service.tool(tool, arguments));
    }
    replace_values(&mut results, &["data"]);
    replace_values(&mut results["browse_screenshot"], &["content"]);
    results["mcp_fetch_page"] =
        Mcp::http(&service).call("fetch_page", json!({"url": url})).structured().clone();
    assert_results_match("service-results.json", results);
}
