//! What a provider needs from this machine besides the system directories: a browser and a display.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use abg_protocol::{Failure, variable};

use super::executables::find_browsers;
use crate::settings::{ProviderKind, Settings};

/// Where Google's packages put Chrome. Some distributions start it from a script in `/usr/bin`.
const GOOGLE_CHROME: &str = "/opt/google/chrome";
/// A file that lies beside every Chromium, and so tells its folder from one like `~/bin`.
const CHROMIUM_DATA: &str = "icudtl.dat";
const X11_SOCKETS: &str = "/tmp/.X11-unix";
const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

#[derive(Default)]
pub struct Needs {
    pub variables: Vec<(&'static str, OsString)>,
    /// What must stay readable.
    pub shown: Vec<PathBuf>,
    /// The X server's socket, if the browser shows a window.
    pub display_socket: Option<PathBuf>,
}

impl Needs {
    pub fn of(kind: ProviderKind, settings: &Settings) -> Result<Self, Failure> {
        if !kind.is_browser() {
            return Ok(Self { variables: vec![("PATH", SYSTEM_PATH.into())], ..Self::default() });
        }
        let search_path = env::var_os("PATH").unwrap_or_else(|| SYSTEM_PATH.into());
        let browsers = find_browsers(settings.browser.executable.as_deref(), &search_path)?;
        let mut shown = vec![PathBuf::from(GOOGLE_CHROME)];
        for browser in browsers.iter().filter(|browser| !browser.starts_with("/usr")) {
            let installation = browser.parent().filter(|it| it.join(CHROMIUM_DATA).exists());
            shown.push(installation.unwrap_or(browser).to_owned());
        }
        let mut variables = vec![
            ("PATH", search_path),
            (variable::BROWSERS, env::join_paths(browsers).unwrap_or_default()),
        ];

        let mut display_socket = None;
        if !settings.browser.headless {
            let cookies = (env::var_os("XAUTHORITY").map(PathBuf::from))
                .or_else(|| Some(env::home_dir()?.join(".Xauthority")));
            variables.extend(env::var_os("DISPLAY").map(|display| ("DISPLAY", display)));
            variables.extend(cookies.clone().map(|file| ("XAUTHORITY", file.into())));
            shown.extend(cookies.into_iter().chain([X11_SOCKETS.into()]));
            display_socket = env::var("DISPLAY").ok().and_then(|it| get_display_socket(&it));
        }
        Ok(Self { variables, shown, display_socket })
    }
}

/// `display` is `:NUMBER` or `:NUMBER.SCREEN` for a local server.
fn get_display_socket(display: &str) -> Option<PathBuf> {
    let number = display.trim_prefix("unix").strip_prefix(':')?.split('.').next()?;
    Some(Path::new(X11_SOCKETS).join(format!("X{number}")))
}
