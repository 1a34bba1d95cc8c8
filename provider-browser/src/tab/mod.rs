//! A tab with its frames and workers, and a running account of what they do.

mod data_requests;
mod head;
mod intercept;
mod login_mask;
mod navigation;
mod paused;
mod pulse;
mod script;
mod shared;
mod traffic;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use abg_protocol::Reason;
use futures_util::future::join_all;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::timeout;
use url::Url;

pub use self::head::Head;
pub use self::intercept::Interception;
pub use self::navigation::{Ending, Navigation};
pub use self::pulse::Pulse;
pub use self::script::{World, call_isolated};
pub use self::shared::{Onlooker, Shared};
use self::traffic::Excess;
pub use self::traffic::{Traffic, is_awaited_kind, is_background, signature};
use crate::cdp::{Cdp, CdpError, Event, SESSION_ENDED, text};

/// Has `parent` report each new target, and hold it until it has been set up.
pub fn auto_attach(parent: &Cdp) {
    let params = json!({"autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true});
    parent.tell("Target.setAutoAttach", params);
}

#[derive(Clone)]
pub struct Frame {
    /// The session of the process that renders it.
    pub cdp: Cdp,
    /// The session that holds its `<iframe>`, if that is another.
    pub embedder: Option<Cdp>,
}

impl Frame {
    /// Frames are read by recursion; no real page nests them nearly this deep.
    pub const MAX_DEPTH: usize = 16;

    /// The session and node of its `<iframe>`, if it has a process of its own.
    async fn owner(&self, id: &str) -> Option<(String, i64)> {
        let embedder = self.embedder.as_ref()?;
        let owner: Value = embedder.call("DOM.getFrameOwner", json!({"frameId": id})).await.ok()?;
        Some((embedder.id().to_owned(), owner["backendNodeId"].as_i64()?))
    }
}

#[derive(Default)]
pub struct TabState {
    pub navigation: Navigation,
    pub traffic: Traffic,
    /// Child frames, by id.
    pub frames: HashMap<String, Frame>,
    interception: Option<Interception>,
}

impl TabState {
    /// Its process, or the whole browser, has died.
    pub fn has_crashed(&self) -> bool {
        matches!(self.navigation.ending, Some(Ending::Crashed(_)))
    }
}

/// A handle on a tab. `Runtime.enable` is never sent to it, because a page can tell.
#[derive(Clone)]
pub struct Tab(Arc<Inner>);

struct Inner {
    cdp: Cdp,
    /// The id of the target and of its main frame.
    id: String,
    shared: Arc<Shared>,
    state: watch::Sender<TabState>,
}

impl Tab {
    /// Takes charge of a page target that is waiting to start.
    pub fn attach(cdp: Cdp, id: &str, shared: Arc<Shared>) -> Self {
        let state = watch::Sender::default();
        let tab = Self(Arc::new(Inner { cdp, id: id.to_owned(), shared, state }));
        tab.cdp().tell("Performance.enable", json!({}));
        tab.follow(tab.cdp(), true);
        tab
    }

    /// Waits until the renderer has taken the set-up. A navigation before that would go unseen.
    pub async fn ready(&self) -> Result<(), CdpError> {
        self.cdp().run("Page.getFrameTree", json!({})).await
    }

    pub fn id(&self) -> &str {
        &self.0.id
    }

    pub fn cdp(&self) -> &Cdp {
        &self.0.cdp
    }

    /// The state as it is now. No event is handled while this is held.
    pub fn state(&self) -> watch::Ref<'_, TabState> {
        self.0.state.borrow()
    }

    pub async fn until(&self, holds: impl FnMut(&TabState) -> bool) {
        // This fails only once the sender is dropped, and the tab holds it.
        drop(self.0.state.subscribe().wait_for(holds).await);
    }

    /// What `read` gives in `time` for each frame that has a process of its own, by the session and
    /// node of the frame's `<iframe>`.
    pub async fn read_remote_frames<T, F: Future<Output = Option<T>>>(
        &self,
        time: Duration,
        read: impl Fn(Frame) -> F,
    ) -> HashMap<(String, i64), T> {
        let frames = self.state().frames.clone();
        let read = &read;
        let reads = frames.into_iter().map(|(id, frame)| {
            timeout(time, async move { Some((frame.owner(&id).await?, read(frame).await?)) })
        });
        join_all(reads).await.into_iter().flatten().flatten().collect()
    }

    /// Starts to load `url`. How that goes shows in the [`Navigation`].
    pub fn navigate(&self, url: &Url) {
        self.0.state.send_modify(|state| state.navigation.begin(url));
        let started = self.cdp().run("Page.navigate", json!({"url": url}));
        let tab = self.clone();
        tokio::spawn(async move {
            if let Err(error) = started.await {
                tab.end(Ending::Crashed(error.to_string()));
            }
        });
    }

    /// Forgets the documents before the one that is showing, and how the last navigation ended.
    pub fn start_afresh(&self) {
        self.0.state.send_modify(|TabState { navigation, .. }| {
            navigation.shown.drain(..navigation.shown.len().saturating_sub(1));
            navigation.ending.take_if(|ending| !matches!(ending, Ending::Crashed(_)));
        });
    }

    /// There the document may be the answer to a form, which is not to be repeated, and the page
    /// has to go on working.
    pub fn is_in_session(&self) -> bool {
        self.0.shared.onlooker.get().is_some()
    }

    pub fn close(&self) {
        self.cdp().session("").tell("Target.closeTarget", json!({"targetId": self.id()}));
    }

    fn end(&self, ending: Ending) {
        self.0.state.send_modify(|state| state.navigation.end(ending));
    }

    /// Sets up the tab itself, or one of its frames or workers, and lets it start.
    fn follow(&self, target: &Cdp, has_documents: bool) {
        let tab = self.clone();
        target.listen(move |target, event| tab.on_event(target, &event));
        self.0.shared.prepare(target);
        if has_documents {
            target.tell("Page.enable", json!({}));
            if self.0.shared.watch_timers {
                pulse::watch_timers(target);
            }
            if let Some(interception) = self.state().interception {
                interception.enable(target);
            }
            self.0.shared.onlooker.get().inspect(|onlooker| onlooker.prepare(self, target));
        }
        auto_attach(target);
        target.tell("Runtime.runIfWaitingForDebugger", json!({}));
    }

    fn on_event(&self, target: &Cdp, event: &Event) {
        let params = event.params;
        let is_main = target.id() == self.cdp().id();
        self.0.shared.note_cookies(event);
        self.0.shared.record_storage_event(event);
        self.0.shared.guard.as_ref().inspect(|guard| guard.handle_event(target, event));
        let onlooker = self.0.shared.onlooker.get();
        onlooker.inspect(|onlooker| onlooker.on_event(self, target, event));
        match event.method {
            "Target.attachedToTarget" => self.on_child(target, params),
            "Fetch.requestPaused" => self.on_paused(target, params),
            "Fetch.authRequired" => intercept::decline_login(target, params),
            "Page.javascriptDialogOpening" if onlooker.is_none() => {
                // Nothing is confirmed, but a page may not keep its visitor from leaving.
                let accept = params["type"] == "beforeunload";
                target.tell("Page.handleJavaScriptDialog", json!({"accept": accept}));
            }
            "Inspector.targetCrashed" | SESSION_ENDED if is_main => {
                self.end(Ending::Crashed("the page's process died or its tab closed".to_owned()));
            }
            _ => {
                self.0.state.send_modify(|state| self.record(state, target, event));
                if !self.is_in_session()
                    && self.state().navigation.is_suspiciously_long(self.0.shared.max_body_bytes)
                {
                    self.reload_buffered();
                }
            }
        }
    }

    fn on_child(&self, parent: &Cdp, params: &Value) {
        let child = parent.session(text(&params["sessionId"]));
        let info = &params["targetInfo"];
        let is_frame = info["type"] == "iframe";
        self.0.state.send_modify(|state| {
            if is_frame {
                let frame = Frame { cdp: child.clone(), embedder: Some(parent.clone()) };
                state.frames.insert(text(&info["targetId"]).to_owned(), frame);
            } else if info["type"] == "worker" {
                state.traffic.start_worker(child.id());
            }
        });
        self.follow(&child, is_frame);
    }

    fn record(&self, state: &mut TabState, target: &Cdp, event: &Event) {
        let params = event.params;
        match event.method {
            "Page.frameNavigated" if params["frame"]["id"] == self.id() => {
                state.frames.clear();
                state.traffic = Traffic::new(&params["frame"]);
            }
            "Page.frameAttached" => {
                let frame = Frame { cdp: target.clone(), embedder: None };
                state.frames.insert(text(&params["frameId"]).to_owned(), frame);
            }
            // A frame that is swapped into another process lives on there.
            "Page.frameDetached" if params["reason"] == "remove" => {
                state.frames.remove(text(&params["frameId"]));
            }
            SESSION_ENDED => {
                state.frames.retain(|_, frame| frame.cdp.id() != target.id());
                state.traffic.end_worker(target.id());
            }
            _ => {}
        }
        if target.id() != self.cdp().id() || !state.navigation.record(self.id(), event) {
            self.record_traffic(state, event);
        }
    }

    fn record_traffic(&self, state: &mut TabState, event: &Event) {
        let Some(excess) = state.traffic.record(event, self.0.shared.max_body_bytes) else {
            return;
        };
        // CDP has no way to stop one request.
        self.cdp().tell("Page.stopLoading", json!({}));
        if excess == Excess::Frame {
            let failure = state.navigation.failure(Reason::TooLarge, "a frame passed the cap");
            state.navigation.end(Ending::Failed(failure));
        }
    }
}
