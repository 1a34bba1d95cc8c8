//! Keeps the mask of a saved login up to date with the browser's cookies and localStorage.

use std::collections::HashMap;

use abg_page::mask::{Mask, is_token};
use abg_protocol::{SeenValues, Session};
use serde_json::{Value, json};

use super::{Shared, Tab};
use crate::cdp::{Cdp, CdpError, Event, text};

/// A page that keeps rewriting its storage would otherwise exhaust the container's memory. Above
/// this size, the mask is rebuilt from the login and the latest values.
const MAX_MASK_BYTES: usize = 32 << 20;

/// Without a login it is empty, and causes no CDP traffic.
#[derive(Default)]
pub struct LoginMask {
    login: Option<Session>,
    context_id: String,
    mask: Mask,
    /// The latest value that a script wrote to each localStorage item, by origin and name.
    storage_items: HashMap<[String; 2], String>,
    /// The tokens written to localStorage since the last report. A script may have replaced them.
    storage_tokens: SeenValues,
}

impl LoginMask {
    fn record_storage_change(&mut self, params: &Value) {
        let origin = text(&params["storageId"]["securityOrigin"]);
        let mut origins = self.login.iter().flat_map(|login| &login.origins);
        if params["storageId"]["isLocalStorage"] != true || !origins.any(|it| it.origin == origin) {
            return;
        }
        let key = [origin, text(&params["key"])].map(str::to_owned);
        let Some(value) = params["newValue"].as_str() else {
            // The item was removed, but the page may still show its value.
            if let Some(value) = self.storage_items.remove(&key) {
                self.limit_size();
                self.mask.add_value(&key[1], &value, false);
            }
            return;
        };
        if is_token(value) {
            self.storage_tokens.note(value);
        }
        self.storage_items.insert(key, value.to_owned());
    }

    fn add_observed_values(&mut self, seen_values: &SeenValues) {
        self.limit_size();
        for ([_, name], value) in &self.storage_items {
            self.mask.add_value(name, value, false);
        }
        for value in seen_values.iter().chain(self.storage_tokens.iter()) {
            self.mask.add_value("", value, false);
        }
    }

    fn limit_size(&mut self) {
        if self.mask.byte_count() > MAX_MASK_BYTES {
            self.mask = self.login.as_ref().map_or_default(Mask::from_session);
        }
    }
}

impl Shared {
    /// Replaces the mask with that of `login`, whose cookies are in the context `context_id`.
    pub fn set_login(&self, login: Option<&Session>, context_id: &str) {
        self.login_mask.send_replace(LoginMask {
            login: login.cloned(),
            context_id: context_id.to_owned(),
            mask: login.map_or_default(Mask::from_session),
            ..LoginMask::default()
        });
    }

    /// Has `target` report changes to localStorage, if the login has any.
    pub fn enable_storage_events(&self, target: &Cdp) {
        if self.login_mask.borrow().login.as_ref().is_some_and(|login| !login.origins.is_empty()) {
            target.tell("DOMStorage.enable", json!({}));
        }
    }

    pub fn record_storage_event(&self, Event { method, params }: &Event) {
        if method.starts_with("DOMStorage.domStorageItem") {
            self.login_mask.send_modify(|state| state.record_storage_change(params));
        }
    }

    /// Adds the value of a `Set-Cookie` header with its name and flags, which seen values lack.
    pub fn mask_set_cookie(&self, header: &str) {
        self.login_mask.send_modify(|state| {
            if state.login.is_some() {
                state.limit_size();
                state.mask.add_set_cookie(header);
            }
        });
    }

    /// Returns the values observed since the last call, and retains them in the mask.
    pub fn take_seen_values(&self) -> SeenValues {
        let mut seen_values = self.seen_values.send_replace(SeenValues::default());
        self.login_mask.send_modify(|state| {
            if state.login.is_some() {
                state.add_observed_values(&seen_values);
                let tokens = std::mem::take(&mut state.storage_tokens);
                tokens.iter().for_each(|token| seen_values.note(token));
            }
        });
        seen_values
    }
}

impl Tab {
    pub fn has_login(&self) -> bool {
        self.0.shared.login_mask.borrow().login.is_some()
    }

    /// Adds the browser's current values to the mask. Call it after reading the page, so that the
    /// mask has every value that the page could show at that time.
    pub async fn refresh_mask(&self) -> Result<(), CdpError> {
        if !self.has_login() {
            return Ok(());
        }
        let shared = &self.0.shared;
        let params = json!({"browserContextId": shared.login_mask.borrow().context_id});
        let jar: Value = self.cdp().session("").call("Storage.getCookies", params).await?;
        shared.login_mask.send_modify(|state| {
            for cookie in jar["cookies"].as_array().into_iter().flatten() {
                let (name, value) = (text(&cookie["name"]), text(&cookie["value"]));
                state.mask.add_value(name, value, cookie["httpOnly"] == true);
            }
            // Last, because these have no names, and the jar's names identify the preferences.
            state.add_observed_values(&shared.seen_values.borrow());
        });
        Ok(())
    }

    pub fn read_mask<T>(&self, read: impl FnOnce(&Mask) -> T) -> T {
        read(&self.0.shared.login_mask.borrow().mask)
    }
}
