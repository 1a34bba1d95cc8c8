//! Chromium's command line.

use std::path::Path;

use abg_protocol::ProviderConfig;

use crate::Edition;

const COMMON: &[&str] = &[
    "--remote-debugging-pipe",
    "--no-startup-window",
    "--no-first-run",
    "--no-default-browser-check",
    "--password-store=basic",
    "--mute-audio",
    "--disable-breakpad",
    "--disable-extensions",
    "--disable-default-apps",
    // Containers have a small /dev/shm.
    "--disable-dev-shm-usage",
    // Chromium calls home whatever it is told. So the browser itself can look up no name, and its
    // proxy is a port that it refuses to use. Only the pages' context is given the real one.
    "--proxy-server=socks5://0.0.0.0:1",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    // WebRTC would send UDP past the proxy. Full Chromium reads one flag, the shell the other.
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    // The debugging pipe would set `navigator.webdriver`.
    "--disable-blink-features=AutomationControlled",
    // A mouse, though none is plugged in; and frames below the fold, though nobody scrolls.
    // Text that names no encoding is UTF-8, as it is over HTTP.
    "--blink-settings=primaryPointerType=4,availablePointerTypes=4,primaryHoverType=2,\
     availableHoverTypes=2,lazyLoadEnabled=false,defaultTextEncodingName=UTF-8",
    // The compositor would draw an animated element ahead of its measured position, and so outside
    // the box that covers a credential in a screenshot.
    "--disable-threaded-animation",
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-renderer-backgrounding",
];

const DISABLED_FEATURES: &[&str] = &[
    // These make requests from the pages' context that no page asked for.
    "AutofillServerCommunication",
    "HttpsUpgrades",
    "HttpsFirstBalancedModeAutoEnable",
    "HttpsFirstModeIncognito",
    "OptimizationHints",
    "Translate",
    "MediaRouter",
    // The network service sends these reports to any URL that a page names, without interception.
    "Reporting",
    "NetworkErrorLogging",
    // A restored document has no response to report.
    "BackForwardCache",
    // The size of a script that is parsed as it arrives is reported only at its end.
    "ScriptStreaming",
    "BackgroundResourceFetch",
];

/// Common desktop screens. The first that holds the window is claimed.
const SCREENS: [(u32, u32); 3] = [(1920, 1080), (2560, 1440), (3840, 2160)];
/// The height of full Chromium's tabs and address bar.
const TOOLBAR: u32 = 87;
/// The height of the desktop's top panel.
const PANEL: u32 = 32;
/// Chromium opens a window a little way from the corner.
const MARGIN: u32 = 20;

pub fn all<E: Edition>(config: &ProviderConfig, home: &Path, has_toolbar: bool) -> Vec<String> {
    let browser = &config.browser;
    let width = browser.viewport_width;
    let height = browser.viewport_height + if has_toolbar { TOOLBAR } else { 0 };

    let mut flags: Vec<_> = COMMON.iter().chain(E::FLAGS).map(|&flag| flag.to_owned()).collect();
    flags.extend([
        format!("--user-data-dir={}", home.join("profile").display()),
        format!("--disable-features={}", DISABLED_FEATURES.join(",")),
        format!("--window-size={width},{height}"),
        format!("--lang={}", browser.locale),
        // Given a list, Chromium would add English to it in a service worker's requests.
        format!("--accept-lang={}", browser.locale),
    ]);
    if browser.headless {
        let (width, height) = screen(width + MARGIN, height + MARGIN + PANEL);
        flags.push("--headless".to_owned());
        flags.push(format!("--screen-info={{{width}x{height} workAreaTop={PANEL}}}"));
    }
    if !config.browser_sandbox {
        flags.push("--no-sandbox".to_owned());
    }
    flags.extend(config.browser_flags.iter().cloned());
    flags
}

fn screen(width: u32, height: u32) -> (u32, u32) {
    SCREENS.into_iter().find(|&(w, h)| w >= width && h >= height).unwrap_or((width, height))
}
