//! What an operator can set for each provider, and for browsers as a whole.

use std::path::PathBuf;

use abg_protocol::BrowserConfig;
use serde::Serialize;

use super::source::{Key, SettingError, Sources, section};
use crate::request::Mode;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ProviderKind {
    Http,
    Browser,
    Stealth,
}

impl ProviderKind {
    pub const ALL: [Self; 3] = [Self::Http, Self::Browser, Self::Stealth];

    pub fn name(self) -> &'static str {
        self.pick("http", "browser", "stealth")
    }

    pub fn is_browser(self) -> bool {
        self != Self::Http
    }

    fn pick<T>(self, http: T, browser: T, stealth: T) -> T {
        match self {
            Self::Http => http,
            Self::Browser => browser,
            Self::Stealth => stealth,
        }
    }
}

section! {
    /// `[provider.http]`, `[provider.browser]` and `[provider.stealth]`.
    pub struct ProviderSettings(kind: ProviderKind) {
        /// The image; by default abg-provider-NAME with the tag in ABG_IMAGE_TAG.
        image: Option<String> = None,
        /// The memory limit of one step, swap included.
        memory_mib: u64 = kind.pick(1024, 1536, 2048),
        /// How many cores one step may keep busy; 0 is no limit.
        cpus: f64 = kind.pick(1.0, 2.0, 2.0),
        /// How many processes and threads one step may have.
        pids: u64 = kind.pick(64, 512, 1024),
        /// How many a long-lived gateway keeps started and waiting; 0 turns the pool off.
        warm: usize = kind.pick(4, 2, 1),
        /// The engine's name for an OCI runtime, such as runsc.
        oci_runtime: Option<String> = None,
        /// Extra NAME=VALUE variables.
        env: Vec<(String, String)> = Vec::new(),
        /// Extra flags for Chromium.
        flags: Vec<String> = Vec::new(),
    }
}

section! {
    /// `[browser]`.
    pub struct BrowserSettings(usual: BrowserConfig) {
        /// false refuses browser steps and tools.
        enabled: bool = true,
        /// The browser to start under the process runtime; by default the first on PATH that starts.
        executable: Option<PathBuf> = None,
        /// false shows a window, under the process runtime.
        headless: bool = usual.headless,
        /// false runs Chromium without its own sandbox, as the one-shot image must.
        sandbox: bool = true,
        /// The page's width in pixels (1280).
        viewport_width: u32 = usual.viewport_width,
        /// The page's height in pixels (720).
        viewport_height: u32 = usual.viewport_height,
        /// JPEG quality, 1 to 100 (85).
        screenshot_quality: u8 = usual.screenshot_quality,
        /// Replaces Chrome's User-Agent in every provider.
        user_agent: Option<String> = usual.user_agent,
        /// The language that sites are asked for (en-US).
        locale: String = usual.locale,
        /// The time zone that pages see (UTC).
        time_zone: String = usual.time_zone,
        /// The mode of browse_fetch when it is given none (auto).
        default_mode: Mode = Mode::Auto,
        /// The time limit of browse_fetch and of each browsing call, in seconds (30).
        timeout: u64 = 30,
        /// Browsing sessions that may be open at once (8).
        max_sessions: usize = 8,
        /// Seconds without a call after which a browsing session is closed (300).
        idle_timeout: u64 = 300,
    }
}

impl BrowserSettings {
    pub(super) fn config(&self) -> BrowserConfig {
        BrowserConfig {
            headless: self.headless,
            viewport_width: self.viewport_width,
            viewport_height: self.viewport_height,
            screenshot_quality: self.screenshot_quality,
            user_agent: self.user_agent.clone(),
            locale: self.locale.clone(),
            time_zone: self.time_zone.clone(),
        }
    }
}
