//! A DevTools protocol client over Chromium's debugging pipe: JSON messages, each ended by NUL.
//!
//! Listeners run in the task that reads the pipe. So when a call returns, every event that the
//! browser sent before its answer has been handled.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use abg_protocol::{Failure, Reason};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::{mpsc, oneshot};

#[derive(Debug, thiserror::Error)]
pub enum CdpError {
    #[error("the browser or its tab is gone")]
    Gone,
    #[error("{method}: {message}")]
    Refused { method: &'static str, message: String },
}

impl From<CdpError> for Failure {
    fn from(error: CdpError) -> Self {
        Self::new(Reason::ProviderCrashed, error.to_string())
    }
}

/// The event that a session's listener gets last: its target, or the whole browser, has ended.
pub const SESSION_ENDED: &str = "sessionEnded";

pub struct Event<'a> {
    pub method: &'a str,
    /// Index it freely: a field that this version of Chromium lacks reads as null.
    pub params: &'a Value,
}

/// A string field of an event; empty if it is absent.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

type Listener = Arc<dyn Fn(&Cdp, Event) + Send + Sync>;
type Reply = Result<Box<RawValue>, String>;

/// A session with one target: the browser itself, a tab, a frame in its own process, or a worker.
#[derive(Clone)]
pub struct Cdp {
    connection: Arc<Connection>,
    /// Empty for the browser.
    session: String,
}

struct Connection {
    outbox: mpsc::UnboundedSender<Vec<u8>>,
    routes: Mutex<Routes>,
}

#[derive(Default)]
struct Routes {
    last_id: u64,
    /// By id: the session that was asked, and who waits.
    calls: HashMap<u64, (String, oneshot::Sender<Reply>)>,
    listeners: HashMap<String, Listener>,
    closed: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Message {
    id: Option<u64>,
    result: Option<Box<RawValue>>,
    #[serde(default)]
    error: Value,
    #[serde(default)]
    method: String,
    #[serde(default)]
    params: Value,
    #[serde(default)]
    session_id: String,
}

impl Cdp {
    /// The browser's own session.
    pub fn connect(
        from_browser: impl AsyncRead + Unpin + Send + 'static,
        mut to_browser: impl AsyncWrite + Unpin + Send + 'static,
    ) -> Self {
        let (outbox, mut queue) = mpsc::unbounded_channel::<Vec<u8>>();
        tokio::spawn(async move {
            while let Some(message) = queue.recv().await
                && to_browser.write_all(&message).await.is_ok()
            {}
        });
        let connection = Arc::new(Connection { outbox, routes: Mutex::default() });
        let browser = Self { connection, session: String::new() };
        tokio::spawn(browser.clone().read(from_browser));
        browser
    }

    /// Another session on the same pipe.
    pub fn session(&self, id: &str) -> Self {
        Self { connection: self.connection.clone(), session: id.to_owned() }
    }

    pub fn id(&self) -> &str {
        &self.session
    }

    /// Hands this session's events to `listener`, which must not block.
    pub fn listen(&self, listener: impl Fn(&Self, Event) + Send + Sync + 'static) {
        self.routes().listeners.insert(self.session.clone(), Arc::new(listener));
    }

    /// Sends a command now, so that several can be under way before the first is awaited.
    pub fn call<T: DeserializeOwned>(
        &self,
        method: &'static str,
        params: Value,
    ) -> impl Future<Output = Result<T, CdpError>> + use<T> {
        let (sender, reply) = oneshot::channel();
        self.send(method, params, Some(sender));
        async move {
            let refused = |message| CdpError::Refused { method, message };
            let result = reply.await.map_err(|_| CdpError::Gone)?.map_err(refused)?;
            serde_json::from_str(result.get()).map_err(|error| refused(error.to_string()))
        }
    }

    /// Like [`call`](Self::call), for a command whose result says nothing.
    pub fn run(
        &self,
        method: &'static str,
        params: Value,
    ) -> impl Future<Output = Result<(), CdpError>> + use<> {
        let reply = self.call::<IgnoredAny>(method, params);
        async move { reply.await.map(drop) }
    }

    /// Sends a command whose failure changes nothing, as when its target has just gone.
    pub fn tell(&self, method: &'static str, params: Value) {
        self.send(method, params, None);
    }

    fn send(&self, method: &str, params: Value, caller: Option<oneshot::Sender<Reply>>) {
        let mut routes = self.routes();
        if routes.closed {
            return;
        }
        routes.last_id += 1;
        let id = routes.last_id;
        routes.calls.extend(caller.map(|caller| (id, (self.session.clone(), caller))));
        let mut message = json!({"id": id, "method": method});
        message["params"] = params;
        if !self.session.is_empty() {
            message["sessionId"] = self.session.as_str().into();
        }
        // If the writer has stopped, the reader is about to, and it ends every call.
        let _ = self.connection.outbox.send(format!("{message}\0").into_bytes());
    }

    fn routes(&self) -> MutexGuard<'_, Routes> {
        self.connection.routes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn read(self, from_browser: impl AsyncRead + Unpin) {
        let mut messages = BufReader::with_capacity(1 << 16, from_browser).split(0);
        while let Ok(Some(mut bytes)) = messages.next_segment().await {
            replace_lone_surrogates(&mut bytes);
            match serde_json::from_str(&String::from_utf8_lossy(&bytes)) {
                Ok(message) => self.route(message),
                Err(error) => eprintln!("unreadable message from the browser: {error}"),
            }
        }
        let sessions: Vec<_> = {
            let mut routes = self.routes();
            routes.closed = true;
            routes.calls.clear();
            routes.listeners.keys().cloned().collect()
        };
        sessions.iter().for_each(|id| self.session(id).end());
    }

    fn route(&self, message: Message) {
        if let Some(id) = message.id {
            if let Some((_, caller)) = self.routes().calls.remove(&id) {
                let error = || text(&message.error["message"]).to_owned();
                let _ = caller.send(message.result.ok_or_else(error));
            }
            return;
        }
        if message.method == "Target.detachedFromTarget" {
            self.session(text(&message.params["sessionId"])).end();
        }
        self.session(&message.session_id).notify(&message.method, &message.params);
    }

    fn notify(&self, method: &str, params: &Value) {
        let listener = self.routes().listeners.get(&self.session).cloned();
        if let Some(listener) = listener {
            listener(self, Event { method, params });
        }
    }

    /// Chromium never answers the calls of a session that has ended.
    fn end(&self) {
        self.notify(SESSION_ENDED, &Value::Null);
        let mut routes = self.routes();
        routes.listeners.remove(&self.session);
        routes.calls.retain(|_, (session, _)| *session != self.session);
    }
}

/// JavaScript strings may hold half a surrogate pair. Chromium escapes it as it is, and a Rust
/// string cannot hold it.
fn replace_lone_surrogates(json: &mut [u8]) {
    let unit = |json: &[u8], at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut at = 0;
    while let Some(skipped) = json.get(at..).and_then(|rest| rest.iter().position(|&b| b == b'\\'))
    {
        at += skipped;
        match (unit(json, at), unit(json, at + 6)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => at += 6,
            (Some(0xd800..=0xdfff), _) => json[at..at + 6].copy_from_slice(b"\\ufffd"),
            _ => {}
        }
        at += 2;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_lone_surrogates_are_replaced() {
        let mut json = br#""a\ud83d \ud83d\ude00 \ude00\\ud83d \u00e9\ud83d""#.to_vec();
        replace_lone_surrogates(&mut json);
        let text: String = serde_json::from_slice(&json).unwrap();
        assert_eq!(text, "a\u{fffd} 😀 \u{fffd}\\ud83d é\u{fffd}");
    }

    #[tokio::test]
    async fn calls_end_with_their_session_and_with_the_pipe() {
        let (ours, mut theirs) = tokio::io::duplex(4096);
        let (from_browser, to_browser) = tokio::io::split(ours);
        let browser = Cdp::connect(from_browser, to_browser);
        let of_tab = browser.session("tab").run("Page.enable", json!({}));
        let of_browser = browser.run("Browser.getVersion", json!({}));

        let detached = r#"{"method":"Target.detachedFromTarget","params":{"sessionId":"tab"}}"#;
        theirs.write_all(format!("{detached}\0").as_bytes()).await.unwrap();
        assert!(matches!(of_tab.await, Err(CdpError::Gone)));

        drop(theirs);
        assert!(matches!(of_browser.await, Err(CdpError::Gone)));
        assert!(matches!(browser.run("Browser.close", json!({})).await, Err(CdpError::Gone)));
    }
}
