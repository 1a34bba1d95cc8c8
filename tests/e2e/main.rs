//! End-to-end tests: the real programs against the lab. One binary, because each costs a link.

#![allow(clippy::unwrap_used)]

mod batch;
mod browse;
mod browser_documents;
mod browser_executables;
mod challenges;
mod classification;
mod clearances;
mod cli;
mod compose;
mod containment;
mod copies;
mod daemons;
mod fingerprint;
mod golden;
mod hardening;
mod http;
mod http_orders;
mod images;
mod incomplete_pages;
mod kills;
mod lab;
mod ladder;
mod landlock;
mod lifecycle;
mod line_endings;
mod logins;
mod manual;
mod network;
mod package;
mod podman;
mod pools;
mod private_network;
mod proxies;
mod reading;
mod rendering;
mod service;
mod soak;
mod stealth;
mod verification;
