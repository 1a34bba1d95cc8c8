//! Every setting, with its default and its help.

mod profiles;
mod provider;
mod source;
mod value;

use std::net::{IpAddr, Ipv4Addr};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use abg_protocol::{BrowserConfig, ProviderConfig};
use clap::ArgMatches;
use secrecy::SecretString;
use serde::Deserialize;
use url::Url;

pub use self::profiles::EgressProfile;
pub use self::provider::{BrowserSettings, ProviderKind, ProviderSettings};
use self::source::{Key, Sources, section};
pub use self::source::{SettingError, read_text};
pub use self::value::choice;
use crate::gate::{HostPattern, PrivateEntry, Proxy};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RuntimeChoice {
    Auto,
    Docker,
    Process,
}

section! {
    pub struct Settings(folders: &Folders) {
        /// docker, process, or auto. serve and batch default to docker, the rest to auto.
        runtime: Option<RuntimeChoice> = None,
        /// HOST, HOST:PORT or CIDR entries that may be reached although they are not public.
        allow_private: Vec<PrivateEntry> = Vec::new(),
        /// Connect only to these hosts, such as *.example.com.
        allow_hosts: Vec<HostPattern> = Vec::new(),
        /// Never connect to these hosts.
        deny_hosts: Vec<HostPattern> = Vec::new(),
        /// HOST=ADDRESS entries that replace DNS; the address is still judged.
        resolve: Vec<(HostPattern, IpAddr)> = Vec::new(),
        /// A PEM file of extra trusted roots.
        ca_file: Option<PathBuf> = None,
        /// The largest response, after decompression (32).
        max_body_mib: u64 = 32,
        /// A proxy to try last, when a site refuses this address.
        egress_proxy: Option<Proxy> = None,
        /// A TOML file of more such proxies: [profile.NAME] with url.
        profiles_file: Option<PathBuf> = None,
        /// A proxy that every step goes through.
        upstream_proxy: Option<Proxy> = None,
        /// Where fetch keeps the clearances that it earns.
        session_dir: Option<PathBuf> = None,
        /// HOST=URL entries: the feed that may stand in for a host's pages.
        feeds: Vec<(HostPattern, Url)> = Vec::new(),
        /// 1 lets the ladder ask the Wayback Machine, which tells it the URL.
        wayback: bool = false,
        /// The Wayback Machine's availability API.
        wayback_api: Url = Url::parse("https://archive.org/wayback/available").expect("a valid URL"),
        /// How much memory cached pages may take (64).
        cache_mib: u64 = 64,
        /// How long abg remembers that a host blocks the http step; 0 is never (300).
        host_memory_s: u64 = 300,
        /// Browser steps at once; the default follows cores and memory.
        browser_limit: NonZeroUsize = default_browser_limit(),
        /// HTTP steps at once; by default 16 a core.
        http_limit: NonZeroUsize = at_least_one(16 * cores()),
        /// The tag of the default images (latest).
        image_tag: String = "latest".to_owned(),
        /// Where the gate's socket is made; by default the temporary folder.
        gate_dir: Option<PathBuf> = None,
        /// The Docker volume that is mounted at ABG_GATE_DIR, when abg itself runs in a container.
        gate_volume: Option<String> = None,
        /// 1 runs steps unconfined where the kernel allows neither namespaces nor Landlock.
        allow_unconfined: bool = false,
        /// 1 does the same, and lets those steps use saved logins.
        unconfined_logins: bool = false,
        /// The database, the key and the generated tokens; by default abg in the XDG data folder.
        data_dir: PathBuf = folders.data.clone(),
        /// The address that serve listens on (127.0.0.1).
        bind: IpAddr = Ipv4Addr::LOCALHOST.into(),
        /// The port that serve listens on (8765).
        port: u16 = 8765,
        /// Requests that may run or wait at once; more get a 503. By default 64 a core.
        request_limit: usize = 64 * cores(),
        /// A running service, for mcp and login to use.
        url: Option<Url> = None,
        /// The client token.
        token: Option<SecretString> = None,
        /// A file that holds the client token.
        token_file: Option<PathBuf> = None,
        /// The admin token.
        admin_token: Option<SecretString> = None,
        /// A file that holds the admin token.
        admin_token_file: Option<PathBuf> = None,
        /// What to log: a level, or a filter such as abg::gate=debug.
        log: Option<String> = None,
    }
    with(sources) {
        browser: BrowserSettings = BrowserSettings::read(sources, "browser.", BrowserConfig::default())?,
        providers: [ProviderSettings; 3] = read_providers(sources)?,
        egress_profiles: Vec<EgressProfile> = Vec::new(),
        config_dir: PathBuf = folders.config.clone(),
        config_file: Option<PathBuf> = sources.get("config")?,
        encryption: Encryption = Encryption::read(sources),
    }
}

/// The key to the saved logins. It comes from these two variables alone, never a flag or `abg.toml`.
pub struct Encryption {
    pub key: Option<SecretString>,
    pub key_file: Option<PathBuf>,
}

impl Encryption {
    fn read(sources: &Sources) -> Self {
        Self {
            key: sources.variable("ENCRYPTION_KEY").map(Into::into),
            key_file: sources.variable("ENCRYPTION_KEY_FILE").map(Into::into),
        }
    }
}

impl Settings {
    /// A flag for every setting, to add to the command line.
    pub fn flags() -> impl Iterator<Item = clap::Arg> {
        keys().into_iter().map(|key| key.flag())
    }

    pub fn load(flags: &ArgMatches) -> Result<Self, SettingError> {
        Self::load_with(flags, &|name| std::env::var(name).ok())
    }

    fn load_with(
        flags: &ArgMatches,
        variables: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Self, SettingError> {
        let folders = Folders::by_xdg(variables);
        let mut sources = Sources::new(flags, variables);
        // A broken link is an error: without its file, traffic might go past the proxy.
        let is_there = |path: &PathBuf| path.symlink_metadata().is_ok();
        let usual_file = Some(folders.config.join("abg.toml")).filter(is_there);
        if let Some(path) = sources.get::<PathBuf>("config")?.or(usual_file) {
            sources.read_file(&path, &keys())?;
        }

        let mut settings = Self::read(&sources, "", &folders)?;
        let unnamed = settings.egress_proxy.clone();
        settings
            .egress_profiles
            .extend(unnamed.map(|proxy| EgressProfile { name: "proxy".into(), proxy }));
        if let Some(path) = &settings.profiles_file {
            settings.egress_profiles.extend(profiles::read(path)?);
        }
        settings.check_ranges()?;
        Ok(settings)
    }

    fn check_ranges(&self) -> Result<(), SettingError> {
        let browser = &self.browser;
        let ranges = [
            ("max_body_mib", self.max_body_mib, 1, 1024),
            ("cache_mib", self.cache_mib, 0, 1 << 20),
            ("host_memory_s", self.host_memory_s, 0, 86_400),
            ("request_limit", self.request_limit as u64, 1, 1 << 20),
            ("browser.viewport_width", browser.viewport_width.into(), 200, 8192),
            ("browser.viewport_height", browser.viewport_height.into(), 200, 8192),
            ("browser.screenshot_quality", browser.screenshot_quality.into(), 1, 100),
            ("browser.timeout", browser.timeout, 1, 180),
            ("browser.max_sessions", browser.max_sessions as u64, 1, 10_000),
            ("browser.idle_timeout", browser.idle_timeout, 1, 43_200),
        ];
        match ranges.into_iter().find(|(_, value, least, most)| !(least..=most).contains(&value)) {
            Some((name, value, least, most)) => Err(SettingError {
                place: format!("`{name}` ({})", source::variable(name)),
                problem: format!("{value} is not between {least} and {most}"),
            }),
            None => Ok(()),
        }
    }

    /// The files and directories that can hold a secret, which no provider may read.
    pub fn list_private_paths(&self) -> impl Iterator<Item = &PathBuf> {
        let optional = [
            &self.config_file,
            &self.profiles_file,
            &self.session_dir,
            &self.token_file,
            &self.admin_token_file,
            &self.encryption.key_file,
        ];
        optional.into_iter().flatten().chain([&self.data_dir, &self.config_dir])
    }

    pub fn provider(&self, kind: ProviderKind) -> &ProviderSettings {
        &self.providers[kind as usize]
    }

    pub fn image(&self, kind: ProviderKind) -> String {
        self.provider(kind).image.clone().unwrap_or_else(|| self.stock_image(kind))
    }

    pub fn stock_image(&self, kind: ProviderKind) -> String {
        format!("abg-provider-{}:{}", kind.name(), self.image_tag)
    }

    /// What a provider is told at its start, but for `ca_file`, whose path the runtime decides.
    pub fn provider_config(&self, kind: ProviderKind) -> ProviderConfig {
        ProviderConfig {
            max_body_bytes: self.max_body_mib << 20,
            ca_file: None,
            browser: self.browser.config(),
            browser_flags: self.provider(kind).flags.clone(),
            browser_sandbox: self.browser.sandbox,
            has_private_hosts: !self.allow_private.is_empty(),
        }
    }
}

fn read_providers(sources: &Sources) -> Result<[ProviderSettings; 3], SettingError> {
    let [http, browser, stealth] =
        ProviderKind::ALL.map(|kind| ProviderSettings::read(sources, &prefix(kind), kind));
    Ok([http?, browser?, stealth?])
}

fn prefix(kind: ProviderKind) -> String {
    format!("provider.{}.", kind.name())
}

fn keys() -> Vec<Key> {
    let help = "The settings file; by default abg/abg.toml in the XDG configuration folder.";
    let mut keys = vec![Key { name: "config".to_owned(), help }];
    keys.extend(Settings::own_keys(""));
    keys.extend(BrowserSettings::own_keys("browser."));
    keys.extend(
        ProviderKind::ALL.into_iter().flat_map(|kind| ProviderSettings::own_keys(&prefix(kind))),
    );
    keys
}

pub(super) struct Folders {
    config: PathBuf,
    data: PathBuf,
}

impl Folders {
    fn by_xdg(variables: &dyn Fn(&str) -> Option<String>) -> Self {
        let home =
            variables("HOME").map(PathBuf::from).or_else(std::env::home_dir).unwrap_or_default();
        let folder = |variable, in_home| {
            let given = variables(variable).filter(|path| Path::new(path).is_absolute());
            given.map_or_else(|| home.join(in_home), PathBuf::from).join("abg")
        };
        Self {
            config: folder("XDG_CONFIG_HOME", ".config"),
            data: folder("XDG_DATA_HOME", ".local/share"),
        }
    }
}

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

fn at_least_one(count: usize) -> NonZeroUsize {
    NonZeroUsize::new(count).unwrap_or(NonZeroUsize::MIN)
}

/// A browser step mostly waits for the site, so two share a core; each may need a GiB.
fn default_browser_limit() -> NonZeroUsize {
    let gibs = nix::sys::sysinfo::sysinfo().map_or(u64::MAX, |system| system.ram_total() >> 30);
    at_least_one((2 * cores()).min(gibs as usize))
}

#[cfg(test)]
pub mod tests;
