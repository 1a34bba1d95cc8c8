//! What a provider is told when it starts, before there is a job.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// The names of the variables in a provider's environment.
pub mod variable {
    /// A [`Job`](crate::Job). Without it, the provider takes its orders on stdin.
    pub const JOB: &str = "ABG_JOB";
    /// A clearance, as a [`Session`](crate::Session). Saved logins never come this way.
    pub const SESSION: &str = "ABG_SESSION";
    /// Set for a provider that is started ahead of any job, to wait in a pool.
    pub const POOLED: &str = "ABG_POOLED";
    /// The only way out: `socks5h://127.0.0.1:PORT`.
    pub const PROXY: &str = "ABG_PROXY";
    /// A [`ProviderConfig`](crate::ProviderConfig).
    pub const CONFIG: &str = "ABG_PROVIDER_CONFIG";
    /// Under the `process` runtime, the browser executables to try, separated by colons.
    pub const BROWSERS: &str = "ABG_PROVIDER_BROWSERS";
    /// Set for a browser provider that Landlock confines.
    pub const LANDLOCK: &str = "ABG_PROVIDER_LANDLOCK";
}

/// What full Chromium and Chrome are called on `PATH`, the preferred name first.
pub const FULL_BROWSERS: &[&str] =
    &["chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome"];
/// What their headless shells are called.
pub const HEADLESS_SHELLS: &[&str] = &["chromium-headless-shell", "chrome-headless-shell"];

pub struct Environment {
    /// The value of `ABG_PROXY`.
    pub proxy: String,
    pub config: ProviderConfig,
    /// No job is waiting yet, so work done now to make the first one faster is free.
    pub pooled: bool,
}

/// The operator's settings, as far as they concern a provider. No request can change them.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct ProviderConfig {
    /// The largest body, after decompression, that is read.
    pub max_body_bytes: u64,
    /// A PEM file of roots to trust besides the system's.
    pub ca_file: Option<PathBuf>,
    pub browser: BrowserConfig,
    /// Added to Chromium's command line.
    pub browser_flags: Vec<String>,
    /// False only in the one-shot image, whose container is the boundary.
    pub browser_sandbox: bool,
    /// `ABG_ALLOW_PRIVATE` lists an address, so a step may mix private and public pages.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_private_hosts: bool,
}

impl Default for ProviderConfig {
    fn default() -> Self {
        Self {
            max_body_bytes: 32 << 20,
            ca_file: None,
            browser: BrowserConfig::default(),
            browser_flags: Vec::new(),
            browser_sandbox: true,
            has_private_hosts: false,
        }
    }
}

/// How the visitor looks to a site. `provider-http` follows `user_agent` and `locale` too.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct BrowserConfig {
    pub headless: bool,
    pub viewport_width: u32,
    pub viewport_height: u32,
    pub screenshot_quality: u8,
    pub user_agent: Option<String>,
    /// A BCP 47 tag.
    pub locale: String,
    /// An IANA name.
    pub time_zone: String,
}

impl Default for BrowserConfig {
    fn default() -> Self {
        Self {
            headless: true,
            viewport_width: 1280,
            viewport_height: 720,
            screenshot_quality: 85,
            user_agent: None,
            locale: "en-US".to_owned(),
            time_zone: "UTC".to_owned(),
        }
    }
}

impl BrowserConfig {
    /// The languages that Chrome lists for this locale, the preferred one first.
    pub fn languages(&self) -> Vec<&str> {
        let base = self.locale.split('-').next().unwrap_or_default();
        let mut languages = vec![self.locale.as_str(), base];
        languages.dedup();
        languages
    }
}
