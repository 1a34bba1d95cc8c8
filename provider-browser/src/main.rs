//! The `browser` step: the headless shell, tuned to start and render fast.

use std::process::ExitCode;

use abg_provider_browser::{BrowserProvider, Edition};

struct HeadlessShell;

impl Edition for HeadlessShell {
    const PREFERS_SHELL: bool = true;
    const FLAGS: &[&str] = &[
        // With WebGL off, all that is left of the GPU process is the compositor. That and the
        // network service, which has no sandbox on Linux anyway, start faster as threads.
        "--disable-gpu",
        "--disable-software-rasterizer",
        "--in-process-gpu",
        "--enable-features=NetworkServiceInProcess2",
        "--no-unsandboxed-zygote",
    ];
    const DISCREET: bool = false;
}

fn main() -> ExitCode {
    abg_protocol::serve::<BrowserProvider<HeadlessShell>>()
}
