//! Who the browser says it is. Every page, frame and worker is told the same.

use abg_protocol::{Brand, BrowserConfig, Identity};
use serde_json::{Value, json};

use crate::cdp::Cdp;

const BROADBAND_BYTES_PER_S: u32 = 1_250_000;

#[derive(Clone)]
pub struct Persona {
    pub user_agent: String,
    /// The installed browser's, in full.
    version: String,
    locale: String,
    /// The headless shell needs these to weigh its Accept-Language. Overriding them moves that
    /// header from its usual place, so a discreet browser goes by its command line instead.
    languages: Option<String>,
}

/// The configured User-Agent, or else that of desktop Chrome in `version`.
pub fn user_agent(config: &BrowserConfig, version: &str) -> String {
    let major = version.split('.').next().and_then(|major| major.parse().ok());
    let own = || Identity::user_agent(major.unwrap_or(Identity::CURRENT_MAJOR));
    config.user_agent.clone().unwrap_or_else(own)
}

impl Persona {
    pub fn new(config: &BrowserConfig, version: &str, discreet: bool) -> Self {
        Self {
            user_agent: user_agent(config, version),
            version: version.to_owned(),
            locale: config.locale.clone(),
            languages: (!discreet).then(|| config.languages().join(",")),
        }
    }

    /// Tells a target, before its first script runs.
    pub fn apply(&self, target: &Cdp) {
        // Workers have this command under `Network` only.
        target.tell("Network.setUserAgentOverride", self.user_agent_override());
        target.tell("Emulation.setLocaleOverride", json!({"locale": self.locale}));
        // With loopback as its only interface, Chromium thinks that it is offline. The figures slow
        // nothing; they are what `navigator.connection` reports, and a round trip of 0 is a tell.
        let speed = BROADBAND_BYTES_PER_S;
        target.tell(
            "Network.overrideNetworkState",
            json!({"offline": false, "latency": 50, "downloadThroughput": speed, "uploadThroughput": speed}),
        );
    }

    fn user_agent_override(&self) -> Value {
        let mut params = json!({"userAgent": self.user_agent});
        if let Some(languages) = &self.languages {
            params["acceptLanguage"] = languages.as_str().into();
        }
        if let Some(identity) = Identity::from_user_agent(&self.user_agent) {
            let (platform, platform_version) = match identity.platform {
                "Windows" => ("Win32", "19.0.0"),
                "macOS" => ("MacIntel", "15.5.0"),
                "Android" => ("Linux armv81", "15.0.0"),
                _ => ("Linux x86_64", ""),
            };
            let list = |version: &dyn Fn(&Brand) -> String| -> Vec<Value> {
                let entry = |brand: &Brand| json!({"brand": brand.name, "version": version(brand)});
                identity.brands.iter().map(entry).collect()
            };
            params["platform"] = platform.into();
            params["userAgentMetadata"] = json!({
                "brands": list(&|brand| brand.version.clone()),
                "fullVersionList": list(&|brand| self.in_full(&brand.version)),
                "fullVersion": self.in_full(&identity.major.to_string()),
                "platform": identity.platform,
                "platformVersion": platform_version,
                "architecture": if identity.mobile { "" } else { "x86" },
                "bitness": if identity.mobile { "" } else { "64" },
                "model": "",
                "mobile": identity.mobile,
                "formFactors": [if identity.mobile { "Mobile" } else { "Desktop" }],
            });
        }
        params
    }

    fn in_full(&self, major: &str) -> String {
        if self.version.split('.').next() == Some(major) {
            self.version.clone()
        } else {
            format!("{major}.0.0.0")
        }
    }
}
