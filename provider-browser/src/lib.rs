//! Drives Chromium over the DevTools protocol (CDP).
//!
//! From the bottom up: `cdp` is the wire; `launch` starts the process; `browser` and `tab` follow
//! its targets; `capture` serializes a tab; `settle` waits until there is a page to deliver;
//! `browse` keeps a session; and `provider` turns orders into all that.

mod browse;
mod browser;
mod capture;
mod cdp;
mod edition;
mod launch;
mod persona;
mod private_network;
mod provider;
mod session;
mod settle;
mod tab;

pub use edition::Edition;
pub use provider::BrowserProvider;
