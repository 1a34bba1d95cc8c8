//! Cookies and localStorage, into the browser and out again.

mod tracker;

use abg_protocol::{
    Cookie, Deletions, OriginStorage, PartitionKey, Session, StorageItem, clock, is_web,
};
use futures_util::future::join_all;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};
use url::Url;

use self::tracker::CookieDiff;
pub use self::tracker::StorageTracker;
use crate::browser::Browser;
use crate::cdp::{CdpError, text};
use crate::tab::{Interception, Tab, call_isolated};

/// The domain of a cookie that is installed with a session and that no site can delete. If it is
/// missing, Chromium lost its jar, as when the network service restarts.
const SENTINEL_DOMAIN: &str = "sentinel.invalid";

impl Browser {
    /// Makes `tab`, and the tabs after it, the visitor that `session` describes.
    pub async fn install_session(&mut self, session: &Session, tab: &Tab) -> Result<(), CdpError> {
        if let Some(user_agent) = &session.ua {
            self.set_user_agent(user_agent, tab);
        }
        let mut snapshot = Vec::new();
        if !session.cookies.is_empty() {
            let sentinel = json!({"name": "sentinel", "value": "1", "domain": SENTINEL_DOMAIN});
            self.set_cookies(session.cookies.iter().map(cookie_to_cdp).chain([sentinel])).await;
            snapshot = self.get_cookies().await?;
        }
        let mut tracker = StorageTracker::new(session.cookies.clone(), &snapshot);
        tracker.target = Some(tab.cdp().clone());
        tracker.diff_items(&self.exchange_storage(&session.origins).await?);
        *self.lock_storage_tracker() = tracker;
        Ok(())
    }

    /// Returns the User-Agent, every cookie, the localStorage of `origins` if it can be read before
    /// `by`, and what the site has deleted since the previous call.
    pub async fn session(&mut self, origins: &[OriginStorage], by: Instant) -> Option<Session> {
        let mut cookies = timeout_at(by, self.get_cookies()).await.ok()?.ok()?;
        let CookieDiff { mut deleted, superseded } =
            self.lock_storage_tracker().diff_cookies(&mut cookies, clock::now());
        if deleted.iter().any(|key| key.domain == SENTINEL_DOMAIN) {
            deleted.clear();
        }
        cookies.retain(|cookie| cookie.domain != SENTINEL_DOMAIN);
        let _ =
            timeout_at(by, self.set_cookies(superseded.into_iter().map(create_deletion_params)))
                .await;

        let emptied = |given: &OriginStorage| OriginStorage {
            origin: given.origin.clone(),
            local_storage: Vec::new(),
        };
        let origins: Vec<_> = origins.iter().map(emptied).collect();
        let origins = timeout_at(by, self.exchange_storage(&origins)).await;
        let origins = origins.ok().and_then(Result::ok).unwrap_or_default();
        let local_storage = self.lock_storage_tracker().diff_items(&origins);
        Some(Session {
            ua: Some(self.user_agent()),
            cookies,
            origins,
            seen_values: self.take_seen_values(),
            deleted: Deletions { cookies: deleted, local_storage },
        })
    }

    /// Sends one command per cookie, because Chromium drops a whole list for one invalid cookie.
    async fn set_cookies(&self, cookies: impl Iterator<Item = Value>) {
        let set = |cookie| self.call_in_context("Storage.setCookies", json!({"cookies": [cookie]}));
        join_all(cookies.map(set)).await;
    }

    /// Omits cookies with an opaque partition key, which end with their frame.
    async fn get_cookies(&self) -> Result<Vec<Cookie>, CdpError> {
        let jar = self.call_in_context("Storage.getCookies", json!({})).await?;
        let cookies = jar["cookies"].as_array().into_iter().flatten();
        Ok(cookies.filter(|it| it["partitionKeyOpaque"] != true).map(cookie_from_cdp).collect())
    }

    /// Adds to each origin's localStorage and reads it back. Only a document of that origin can, so
    /// a spare tab is given an empty one, of which the site hears nothing.
    async fn exchange_storage(
        &mut self,
        origins: &[OriginStorage],
    ) -> Result<Vec<OriginStorage>, CdpError> {
        let mut exchanged = Vec::new();
        if origins.is_empty() {
            return Ok(exchanged);
        }
        let tab = self.open_tab().await?;
        tab.intercept(Interception::Everything);
        tab.cdp().run("Network.setBypassServiceWorker", json!({"bypass": true})).await?;
        for OriginStorage { origin, local_storage } in origins {
            let Some(url) = Url::parse(origin).ok().filter(is_web) else { continue };
            let local_storage = exchange_at(&tab, &url, local_storage).await?;
            exchanged.push(OriginStorage { origin: origin.clone(), local_storage });
        }
        tab.close();
        Ok(exchanged)
    }
}

async fn exchange_at(
    tab: &Tab,
    origin: &Url,
    items: &[StorageItem],
) -> Result<Vec<StorageItem>, CdpError> {
    tab.navigate(origin);
    tab.until(|state| !state.navigation.under_way).await;
    call_isolated(tab.cdp(), tab.id(), include_str!("storage.js"), &[json!(items)]).await
}

/// As in a [`Cookie`], a domain without a leading dot means that host alone.
fn cookie_to_cdp(cookie: &Cookie) -> Value {
    let mut params = json!({
        "name": cookie.name,
        "value": cookie.value,
        "domain": cookie.domain,
        "path": cookie.path,
        "secure": cookie.secure,
        "httpOnly": cookie.http_only,
    });
    if let Some(expires) = cookie.expires {
        params["expires"] = expires.into();
    }
    if let Some(same_site) = cookie.same_site {
        params["sameSite"] = json!(same_site);
    }
    if let Some(key) = &cookie.partition_key {
        params["partitionKey"] = json!({
            "topLevelSite": key.top_level_site,
            "hasCrossSiteAncestor": key.has_cross_site_ancestor,
        });
    }
    params
}

/// Returns the CDP parameters that delete `cookie` when they are set.
fn create_deletion_params(cookie: Cookie) -> Value {
    cookie_to_cdp(&Cookie { expires: Some(1), ..cookie })
}

fn parse_partition_key(key: &Value) -> Option<PartitionKey> {
    Some(PartitionKey {
        top_level_site: key["topLevelSite"].as_str()?.to_owned(),
        has_cross_site_ancestor: key["hasCrossSiteAncestor"] == true,
    })
}

fn cookie_from_cdp(cookie: &Value) -> Cookie {
    let field = |name: &str| text(&cookie[name]).to_owned();
    Cookie {
        name: field("name"),
        value: field("value"),
        domain: field("domain"),
        path: field("path"),
        expires: cookie["expires"].as_f64().filter(|&at| at > 0.0).map(|at| at as i64),
        secure: cookie["secure"] == true,
        http_only: cookie["httpOnly"] == true,
        same_site: serde_json::from_value(cookie["sameSite"].clone()).ok(),
        partition_key: parse_partition_key(&cookie["partitionKey"]),
        inferred_scope: None,
    }
}
