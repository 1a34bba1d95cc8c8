//! Runs our scripts beside a page's own, where it cannot see or disturb them.

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::cdp::{Cdp, CdpError, text};

/// Calls the JavaScript `function` in the isolated world of `frame`, and awaits its result.
pub async fn call_isolated<T: DeserializeOwned>(
    target: &Cdp,
    frame: &str,
    function: &str,
    arguments: &[Value],
) -> Result<T, CdpError> {
    World::of(target, frame).await?.call(function, None, arguments).await
}

/// Our isolated world in one document.
pub struct World {
    target: Cdp,
    id: Value,
}

impl World {
    pub async fn of(target: &Cdp, frame: &str) -> Result<Self, CdpError> {
        // Asked again by the same name, Chromium gives the same world.
        let world = json!({"frameId": frame, "worldName": "abg"});
        let mut world: Value = target.call("Page.createIsolatedWorld", world).await?;
        Ok(Self { target: target.clone(), id: world["executionContextId"].take() })
    }

    /// The id of a node's object in this world.
    pub async fn object(&self, backend_id: i64) -> Result<String, CdpError> {
        let node = json!({"backendNodeId": backend_id, "executionContextId": self.id});
        let resolved: Value = self.target.call("DOM.resolveNode", node).await?;
        Ok(text(&resolved["object"]["objectId"]).to_owned())
    }

    /// `object`, if there is one, is the first argument.
    pub async fn call<T: DeserializeOwned>(
        &self,
        function: &str,
        object: Option<&str>,
        arguments: &[Value],
    ) -> Result<T, CdpError> {
        self.call_function(function, object, arguments, true).await
    }

    /// Like [`Self::call`], without awaiting a promise. It also works while scripts are paused.
    pub async fn call_sync<T: DeserializeOwned>(
        &self,
        function: &str,
        object: Option<&str>,
        arguments: &[Value],
    ) -> Result<T, CdpError> {
        self.call_function(function, object, arguments, false).await
    }

    async fn call_function<T: DeserializeOwned>(
        &self,
        function: &str,
        object: Option<&str>,
        arguments: &[Value],
        await_promise: bool,
    ) -> Result<T, CdpError> {
        const METHOD: &str = "Runtime.callFunctionOn";

        let object = object.map(|id| json!({"objectId": id}));
        let values = arguments.iter().map(|value| json!({"value": value}));
        let call = json!({
            "executionContextId": self.id,
            "functionDeclaration": function,
            "arguments": object.into_iter().chain(values).collect::<Vec<_>>(),
            "awaitPromise": await_promise,
            "returnByValue": true,
        });
        let mut answer: Value = self.target.call(METHOD, call).await?;
        let refused = |message| CdpError::Refused { method: METHOD, message };
        if answer["exceptionDetails"].is_object() {
            return Err(refused(text(&answer["result"]["className"]).to_owned()));
        }
        serde_json::from_value(answer["result"]["value"].take())
            .map_err(|error| refused(error.to_string()))
    }
}
