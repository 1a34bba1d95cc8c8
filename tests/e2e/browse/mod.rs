//! Browsing sessions, as an agent uses them.

mod elements;
mod interruptions;
mod logins;
mod pages;
mod sessions;
mod tasks;

use std::ops::Deref;
use std::sync::Arc;

use abg_tests::{Abg, Lab, Mcp, Service, wait_until};
use serde_json::{Value, json};
use tokio::sync::Notify;

/// Holds a page's request for `/browse/poll` until the returned function is called.
fn hold_poll(lab: &Lab) -> impl Fn() + use<> {
    let release = Arc::new(Notify::new());
    let released = release.clone();
    lab.serve("/browse/poll", move || async move { released.notified().await });
    move || release.notify_one()
}

/// The page asks for `/browse/ping` once it has acted on the answer to its poll.
fn wait_for_ping(lab: &Lab) {
    wait_until(|| !lab.requests_to("/browse/ping").is_empty());
}

/// A tool's structured result.
struct Reply(Value);

impl Reply {
    fn text(&self) -> &str {
        ["tree", "text", "content"].iter().find_map(|key| self[key].as_str()).unwrap()
    }

    fn message(&self) -> &str {
        self["message"].as_str().unwrap()
    }

    #[track_caller]
    fn ok(&self) -> &Self {
        assert_eq!(self["ok"], true, "{:#}", self.0);
        self
    }

    #[track_caller]
    fn shows(&self, text: &str) -> &Self {
        assert!(
            self.ok().text().contains(text),
            "{text:?} is not in {}\n{}",
            self.message(),
            self.text()
        );
        self
    }

    #[track_caller]
    fn lacks(&self, text: &str) -> &Self {
        let all = [self.text(), self.message()].join("\n");
        assert!(!all.contains(text), "{text:?} is in {all}");
        self
    }

    #[track_caller]
    fn says(&self, text: &str) -> &Self {
        assert!(self.message().contains(text), "{text:?} is not in {:#}", self.0);
        self
    }

    #[track_caller]
    fn refuses(&self, text: &str) -> &Self {
        assert_eq!(self["ok"], false, "{:#}", self.0);
        self.says(text)
    }
}

impl Deref for Reply {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0
    }
}

enum Client<'a> {
    /// Leaves out `session_id`, as it may on stdio.
    Mcp(Box<Mcp>),
    Api(&'a Service),
}

/// Knows only what replies have told it: it finds a ref in the tree lines that it has been shown.
struct Agent<'a> {
    client: Client<'a>,
    session: Value,
    lines: Vec<String>,
}

impl<'a> Agent<'a> {
    fn over_mcp(abg: &Abg) -> Self {
        Self {
            client: Client::Mcp(Box::new(Mcp::stdio(abg))),
            session: Value::Null,
            lines: Vec::new(),
        }
    }

    fn of(service: &'a Service) -> Self {
        Self { client: Client::Api(service), session: Value::Null, lines: Vec::new() }
    }

    fn call(&mut self, tool: &str, mut arguments: Value) -> Reply {
        let tool = format!("browse_{tool}");
        let reply = Reply(match &self.client {
            Client::Mcp(mcp) => mcp.call(&tool, arguments).structured().clone(),
            Client::Api(service) => {
                arguments["session_id"] = self.session.clone();
                Value::clone(&service.tool(&tool, arguments))
            }
        });
        if reply["session_id"].is_string() {
            self.session = reply["session_id"].clone();
        }
        let tree = reply["tree"].as_str().filter(|_| reply["ok"] == true).unwrap_or_default();
        self.lines.extend(tree.lines().map(|line| line.trim().to_owned()));
        println!("{tool}: {}\n{:.1500}\n", reply["message"].as_str().unwrap_or_default(), tree);
        reply
    }

    fn open(&mut self, url: &str) -> Reply {
        self.call("url", json!({"url": url}))
    }

    fn tree(&mut self, mode: &str) -> Reply {
        self.call("get_tree", json!({"mode": mode}))
    }

    /// The ref on the latest line that holds `text`.
    #[track_caller]
    fn find(&self, text: &str) -> u64 {
        let mut lines = self.lines.iter().rev().filter(|line| line.contains(text));
        let found =
            lines.find_map(|line| line.strip_suffix(']')?.rsplit_once("[ref=")?.1.parse().ok());
        found.unwrap_or_else(|| panic!("no ref for {text} in {:#?}", self.lines))
    }

    #[track_caller]
    fn act(&mut self, action: &str, element: &str, value: &str) -> Reply {
        let element = self.find(element);
        self.call("action", json!({"action": action, "ref_id": element, "value": value}))
    }

    #[track_caller]
    fn click(&mut self, element: &str) -> Reply {
        self.act("click", element, "")
    }

    /// An action that needs no ref.
    fn just(&mut self, action: &str, value: &str) -> Reply {
        self.call("action", json!({"action": action, "value": value}))
    }
}
