//! The `stealth` step: full Chromium, which a page cannot tell from one on a person's desktop.

use std::process::ExitCode;

use abg_provider_browser::{BrowserProvider, Edition};

struct Desktop;

impl Edition for Desktop {
    const PREFERS_SHELL: bool = false;
    // WebGL without a graphics card.
    const FLAGS: &[&str] = &["--use-angle=swiftshader", "--enable-unsafe-swiftshader"];
    const DISCREET: bool = true;
}

fn main() -> ExitCode {
    abg_protocol::serve::<BrowserProvider<Desktop>>()
}
