//! Asks the gate to let through the WebSockets that private documents open to private addresses.
//!
//! Chromium cannot intercept a WebSocket, and reports only the session that opened it.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::{Value, json};
use tokio::time::timeout;
use url::Url;

use super::{ATTRIBUTION_TIMEOUT, PrivateNetworkGuard};
use crate::cdp::{Cdp, CdpError, Event, SESSION_ENDED, text};

/// A session id and a request id.
type WebSocketId = (String, String);

/// The WebSockets that are connecting.
pub type WebSockets = HashMap<WebSocketId, WebSocket>;

pub struct WebSocket {
    url: Url,
    is_approved: bool,
}

impl PrivateNetworkGuard {
    pub(super) fn handle_websocket_event(self: &Arc<Self>, target: &Cdp, event: &Event) {
        let get_id = || (target.id().to_owned(), text(&event.params["requestId"]).to_owned());
        let remove_session = |websockets: &mut WebSockets| {
            websockets.retain(|(session, _), _| session != target.id());
        };
        match event.method {
            "Network.webSocketCreated" => {
                let Ok(url) = Url::parse(text(&event.params["url"])) else { return };
                let websocket = WebSocket { url: url.clone(), is_approved: false };
                self.websockets.send_modify(|all| drop(all.insert(get_id(), websocket)));
                let origins = self.initiators.borrow().get_session_origins(target.id());
                tokio::spawn(self.clone().check_websocket(target.clone(), get_id(), url, origins));
            }
            "Network.webSocketHandshakeResponseReceived" | "Network.webSocketClosed" => {
                self.websockets.send_modify(|all| drop(all.remove(&get_id())));
            }
            "Page.frameNavigated" if event.params["frame"]["parentId"].is_null() => {
                self.websockets.send_modify(remove_session);
            }
            SESSION_ENDED => self.websockets.send_modify(remove_session),
            _ => {}
        }
    }

    /// `origins` are those of the documents in `target` when the WebSocket was created.
    async fn check_websocket(
        self: Arc<Self>,
        target: Cdp,
        id: WebSocketId,
        url: Url,
        origins: Vec<Url>,
    ) {
        let is_approved = self.gate.is_private(&url).await
            && (!self.has_public_document()
                || self.are_private(&origins).await
                || self.is_opened_by_private_root(&target, &url).await);
        if !is_approved {
            return;
        }
        self.websockets.send_modify(|all| {
            all.entry(id).and_modify(|websocket| websocket.is_approved = true);
        });
        // The gate cannot tell two connections to one destination apart, so another could take the
        // permit.
        let is_competitor = |other: &WebSocket| {
            !other.is_approved
                && other.url.host() == url.host()
                && other.url.port_or_known_default() == url.port_or_known_default()
        };
        let mut receiver = self.websockets.subscribe();
        let uncontested = receiver.wait_for(|all| !all.values().any(is_competitor));
        if timeout(ATTRIBUTION_TIMEOUT, uncontested).await.is_ok() {
            self.gate.permit_websocket(&url).await;
        }
    }

    /// The headless shell renders a private page and its public frames in one session. Returns
    /// whether that page owns every WebSocket in `target` that is connecting to `url`.
    async fn is_opened_by_private_root(&self, target: &Cdp, url: &Url) -> bool {
        let root_origin = self.initiators.borrow().get_root_origin(target.id());
        if !self.are_private(root_origin.as_slice()).await {
            return false;
        }
        let owned_count = count_connecting_websockets(target, url).await.unwrap_or(0);
        let is_match = |((session, _), websocket): &(&WebSocketId, &WebSocket)| {
            session == target.id() && websocket.url == *url
        };
        (1..=owned_count).contains(&self.websockets.borrow().iter().filter(is_match).count())
    }
}

/// Counts the WebSocket objects of the outermost document in `target` that are connecting to `url`.
async fn count_connecting_websockets(target: &Cdp, url: &Url) -> Result<usize, CdpError> {
    // A wrapper of the constructor, as monitoring scripts install, keeps this prototype.
    let expression = json!({"expression": "WebSocket.prototype"});
    let prototype: Value = target.call("Runtime.evaluate", expression).await?;
    let query = json!({"prototypeObjectId": prototype["result"]["objectId"]});
    let instances: Value = target.call("Runtime.queryObjects", query).await?;
    let list_id = &instances["objects"]["objectId"];
    let call = json!({
        "objectId": list_id,
        "functionDeclaration": include_str!("count_websockets.js"),
        "arguments": [{"objectId": list_id}, {"value": url}],
    });
    let count: Value = target.call("Runtime.callFunctionOn", call).await?;
    target.tell("Runtime.releaseObject", json!({"objectId": list_id}));
    Ok(count["result"]["value"].as_u64().unwrap_or(0) as usize)
}
