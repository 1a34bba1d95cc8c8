//! A browser with one context for pages, and every target that appears in it.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use abg_protocol::{BrowserConfig, Environment, Failure, GateClient, SeenValues, Session};
use serde_json::{Value, json};
use tokio::sync::{mpsc, watch};
use url::Url;

use crate::Edition;
use crate::cdp::{Cdp, CdpError, Event, text};
use crate::launch::{Chromium, ExitMonitor, launch};
use crate::persona::Persona;
use crate::private_network::PrivateNetworkGuard;
use crate::session::StorageTracker;
use crate::tab::{Onlooker, Shared, Tab, auto_attach};

pub struct Browser {
    pub chromium: Chromium,
    pub config: BrowserConfig,
    context: String,
    shared: Arc<Shared>,
    /// Each tab as it appears, whether it was asked for or a page opened it.
    appearing: mpsc::UnboundedReceiver<Tab>,
    popups: Vec<Tab>,
}

impl Browser {
    pub async fn launch<E: Edition>(environment: &Environment) -> Result<Self, Failure> {
        let config = &environment.config;
        let mut chromium = launch::<E>(config).await?;
        let guard = GateClient::new(&environment.proxy, config)
            .map(|gate| Arc::new(PrivateNetworkGuard::new(gate, chromium.cdp.clone())));
        let shared = Arc::new(Shared {
            guard,
            persona: watch::Sender::new(Persona::new(
                &config.browser,
                &chromium.version,
                E::DISCREET,
            )),
            max_body_bytes: config.max_body_bytes,
            watch_timers: !E::DISCREET,
            onlooker: OnceLock::new(),
            seen_values: watch::Sender::default(),
            login_mask: watch::Sender::default(),
            storage_tracker: Mutex::default(),
        });

        let cdp = &chromium.cdp.clone();
        let (appeared, appearing) = mpsc::unbounded_channel();
        let for_tabs = shared.clone();
        let exit_monitor = chromium.exit_monitor.clone();
        cdp.listen(move |cdp, event| {
            exit_monitor.record_event(&event);
            for_tabs.guard.as_ref().inspect(|guard| guard.handle_event(cdp, &event));
            if let Some(tab) = adopt(cdp, &event, &for_tabs) {
                let _ = appeared.send(tab);
            }
        });
        auto_attach(cdp);
        ExitMonitor::subscribe(cdp);

        // Chromium's `socks5` leaves names to the proxy, and it would bypass one for loopback.
        let proxy = match &shared.guard {
            Some(guard) => guard.get_proxy_rules(),
            None => environment.proxy.replace("socks5h:", "socks5:"),
        };
        let context = json!({"proxyServer": proxy, "proxyBypassList": "<-loopback>"});
        let created = cdp.call("Target.createBrowserContext", context).await;
        let created: Value = chromium.classify_setup_error(created).await?;
        let context = text(&created["browserContextId"]).to_owned();
        cdp.tell(
            "Browser.setDownloadBehavior",
            json!({"behavior": "deny", "browserContextId": context}),
        );
        Ok(Self {
            chromium,
            config: config.browser.clone(),
            context,
            shared,
            appearing,
            popups: Vec::new(),
        })
    }

    /// Sends a command about the pages' context to the browser.
    pub fn call_in_context(
        &self,
        method: &'static str,
        mut params: Value,
    ) -> impl Future<Output = Result<Value, CdpError>> + use<> {
        params["browserContextId"] = self.context.as_str().into();
        self.chromium.cdp.call(method, params)
    }

    /// Must precede each navigation to a URL that the caller requested.
    pub async fn authorize_navigation(&self, url: &Url) -> Result<(), CdpError> {
        match &self.shared.guard {
            Some(guard) => guard.authorize_navigation(url).await,
            None => Ok(()),
        }
    }

    /// A blank tab that is ready to navigate.
    pub async fn open_tab(&mut self) -> Result<Tab, CdpError> {
        let blank = json!({"url": "about:blank"});
        let created = self.call_in_context("Target.createTarget", blank).await?;
        loop {
            let tab = self.appearing.recv().await.ok_or(CdpError::Gone)?;
            if tab.id() == text(&created["targetId"]) {
                tab.ready().await?;
                return Ok(tab);
            }
            self.popups.push(tab);
        }
    }

    /// The tabs that pages have opened since the last call.
    pub fn take_popups(&mut self) -> Vec<Tab> {
        while let Ok(tab) = self.appearing.try_recv() {
            self.popups.push(tab);
        }
        std::mem::take(&mut self.popups)
    }

    /// Waits until the browser is gone.
    pub async fn end(&mut self) {
        while let Some(tab) = self.appearing.recv().await {
            self.popups.push(tab);
        }
    }

    /// Shows `tab`, and every tab to come, to `onlooker`.
    pub fn show_tabs_to(&self, onlooker: Arc<dyn Onlooker>, tab: &Tab) {
        self.shared.onlooker.get_or_init(|| onlooker).prepare(tab, tab.cdp());
    }

    pub fn take_seen_values(&self) -> SeenValues {
        self.shared.take_seen_values()
    }

    /// Masks the values of `login` from now on, in `open_tab` and in every tab to come.
    pub fn set_login(&self, login: Option<&Session>, open_tab: Option<&Tab>) {
        self.shared.set_login(login, &self.context);
        open_tab.inspect(|tab| self.shared.enable_storage_events(tab.cdp()));
    }

    pub fn lock_storage_tracker(&self) -> MutexGuard<'_, StorageTracker> {
        self.shared.lock_storage_tracker()
    }

    pub fn user_agent(&self) -> String {
        self.shared.persona.borrow().user_agent.clone()
    }

    /// Changes the User-Agent of `tab` and of every target to come.
    pub fn set_user_agent(&self, user_agent: &str, tab: &Tab) {
        self.shared.persona.send_modify(|persona| {
            persona.user_agent = user_agent.to_owned();
            persona.apply(tab.cdp());
        });
    }
}

/// Sets up a new target, which waits for that. Shared and service workers belong to no tab.
fn adopt(browser: &Cdp, event: &Event, shared: &Arc<Shared>) -> Option<Tab> {
    if event.method != "Target.attachedToTarget" {
        return None;
    }
    let target = browser.session(text(&event.params["sessionId"]));
    let info = &event.params["targetInfo"];
    if info["type"] == "page" {
        return Some(Tab::attach(target, text(&info["targetId"]), shared.clone()));
    }
    let listening = shared.clone();
    target.listen(move |target, event| {
        listening.note_cookies(&event);
        listening.guard.as_ref().inspect(|guard| guard.handle_event(target, &event));
    });
    shared.prepare(&target);
    target.tell("Runtime.runIfWaitingForDebugger", json!({}));
    None
}
